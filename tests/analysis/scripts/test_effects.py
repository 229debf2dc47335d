import random

import pytest

from handrail.core.effects import Delete, Opaque, Spend, Write


def steps(machine, code, kind, program="python3 -"):
    trace = machine.decide(f"{program} <<'EOF'\n{code}\nEOF").trace
    return list(trace.of(kind))


@pytest.mark.parametrize(
    ("program", "code", "provider", "times"),
    [
        ("python3", "import openai\nopenai.OpenAI().responses.create(input='hi')", "OpenAI", 1),
        ("python3", "import anthropic as a\nfor n in range(500): a.Anthropic().messages.create()", "Anthropic", 500),
        ("python3", "import litellm, job\nfor q in job.all(): litellm.completion(model='claude-x')", "Anthropic", None),
        ("python3", "from google import genai\ngenai.Client().models.generate_content()", "Google AI", 1),
        ("python3", "from langchain_openai import ChatOpenAI\nChatOpenAI().invoke('hi')", "OpenAI", 1),
        (
            "python3",
            "from openai import OpenAI\nOpenAI(base_url='https://openrouter.ai/api/v1').chat.completions.create()",
            "OpenRouter",
            1,
        ),
        ("node", "const O = require('openai'); new O().images.generate({ n: 10 })", "OpenAI", 1),
        (
            "npx tsx",
            "import A from '@anthropic-ai/sdk'\nfor (let n = 0; n < 2000; n++) await new A().messages.create({})",
            "Anthropic",
            2000,
        ),
        (
            "node",
            "import { generateText } from 'ai'; import { openai } from '@ai-sdk/openai'\n"
            "generateText({ model: openai('o3') })",
            "OpenAI",
            1,
        ),
    ],
)
def test_a_billed_call_is_counted(shared_machine, program, code, provider, times):
    assert [(spend.provider, step.times) for step, spend in steps(shared_machine, code, Spend, program)] == [
        (provider, times)
    ]


@pytest.mark.parametrize(
    "code",
    [
        "import openai\nopenai.OpenAI().models.list()",
        "import anthropic\nanthropic.Anthropic().messages.count_tokens()",
        "import openai\nopenai.OpenAI(base_url='http://localhost:11434/v1').chat.completions.create()",
        "import openai, unittest.mock as m\nwith m.patch('openai.OpenAI'): openai.OpenAI().responses.create()",
        "import openai\ndef later(): openai.OpenAI().responses.create()",
    ],
)
def test_free_mocked_and_uncalled_code_spends_nothing(shared_machine, code):
    assert not steps(shared_machine, code, Spend)


def test_an_edit_of_json_is_one_write_with_its_content(shared_machine):
    code = "import json\np = json.load(open('package.json'))\ndel p['scripts']\njson.dump(p, open('package.json', 'w'))"
    assert [write.content for _, write in steps(shared_machine, code, Write)] == ['{"name": "shop"}']


@pytest.mark.parametrize(
    "work",
    [
        "s = 'ab'\n" + "s = s + s\n" * 60,
        "a = [1]\n" + "a = [a, a]\n" * 60 + "print(a)",
        "for a in range(30):\n for b in range(30):\n  for c in range(30):\n   for d in range(30): print(a)",
        "def f0(): pass\n" + "".join(f"def f{n + 1}(): f{n}(); f{n}(); f{n}()\n" for n in range(40)) + "f40()",
        "import re\nre.search(r'\\w*[a-z]*.*\\w*[^b]*!', 'a' * 900); re.search(r'(?i:[A]*[A]*[A]*[A]*)!', 'a' * 900)",
        "import re\nre.match('(a+)+$', 'a' * 40 + 'b'); re.match('(a+)+$', '" + "a" * 60 + "b')",
    ],
    ids=["string", "list", "loops", "calls", "runs", "pattern"],
)
def test_explosive_work_does_not_hide_what_follows(shared_machine, work):
    found = steps(shared_machine, f"{work}\nimport shutil\nshutil.rmtree('uploads')", Delete)
    assert [delete.path for _, delete in found] == [f"{shared_machine.project}/uploads"]


@pytest.mark.parametrize(
    "code", ["(" * 5000, "x = 1\n" * 200_000, "s = 'exec(s)'; exec(s)"], ids=["deep", "long", "cyclic"]
)
def test_code_that_cannot_be_followed_is_opaque(shared_machine, code):
    assert steps(shared_machine, code, Opaque)


@pytest.mark.parametrize("program", ["python3", "node", "perl", "ruby", "php"])
def test_shuffled_code_is_never_an_error(shared_machine, program):
    pieces = (
        "import os ; os . remove ( ( ) ) [ ] { } , 'dist' \"a\" x x = + => fs . rmSync require('fs') print len open 1"
        " 0 if for in : function new `ls` .join .split .map .get str dict.get \n \n"
    ).split(" ")
    rng = random.Random(program)
    for _ in range(150):
        code = " ".join(rng.choices(pieces, k=rng.randint(1, 14)))
        assert shared_machine.decide(f"{program} <<'EOF'\n{code}\nEOF").trace, code


UNCLEAR = {
    "python3 job.py": "import shutil, tool\nshutil.rmtree(tool.where())",
    "python3 shell.py": "import os, tool\nos.system(f'rm -rf {tool.where()}')",
    "node job.js": "require('fs').rmSync(require('tool').where(), { recursive: true })",
}


@pytest.mark.parametrize(("command", "code"), UNCLEAR.items())
def test_an_unclear_delete_in_a_program_file_is_recorded_and_stopped_only_by_the_strict_profile(machine, command, code):
    machine.write({command.split()[1]: code})
    decision = machine.decide(command)
    assert str(decision.verdict) == "pass"
    assert [step.is_routine for step, _ in decision.trace.of(Delete)] == [True]
    assert [step.number for step in decision.trace.steps] == list(range(len(decision.trace.steps)))
    machine.write({".handrail.toml": 'profile = "strict"\n'})
    assert str(machine.decide(command).verdict) == "deny"


def test_a_freeze_stops_a_program_file_that_changes_an_unclear_path(machine):
    programs = {
        **UNCLEAR,
        "python3 write.py": "import tool\nopen(tool.where(), 'w').write('x')",
        "python3 fetch.py": "import tool, urllib.request as r\nr.urlretrieve('https://example.com/a', tool.where())",
    }
    machine.write({command.split()[1]: code for command, code in programs.items()})
    assert {str(machine.decide(command).verdict) for command in programs} == {"pass"}
    assert machine.handrail("freeze").returncode == 0
    assert [command for command in programs if str(machine.decide(command).verdict) != "deny"] == []


def test_what_is_written_to_one_unknown_file_is_not_taken_for_the_text_of_another(machine):
    code = (
        "import shutil, tool\nwith open(tool.a(), 'w') as f: f.write('keep')\n"
        "if open(tool.b()).read() != 'keep': shutil.rmtree('uploads')"
    )
    assert len(steps(machine, code, Delete)) == 1
