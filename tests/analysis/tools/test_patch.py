"""What a patch is said to write, against what really comes of it."""

import random
import subprocess

import pytest
from support.undo import git, shell, tree

from handrail.analysis.invocation import Invocation
from handrail.analysis.programs.local import patches, unpacking
from handrail.analysis.trace import Trace
from handrail.core.effects import Delete, Move, Write
from handrail.core.options import parse
from handrail.engine import trace_call
from handrail.machine.world import World


def start(machine, *argv, stdin=None):
    world = World(machine.call("true"))
    return Invocation(Trace(world), argv, world.cwd, {}, stdin)


def outcome(machine, trace):
    """Each path that changes, with its new text or None."""
    paths = {step.effect.path for step in trace.steps if isinstance(step.effect, Write | Delete | Move)}
    texts = {path: trace.flow.force(trace.content(path)) if trace.exists(path) else None for path in paths}
    return {path.removeprefix(f"{machine.project}/"): text for path, text in texts.items()}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_codex_patch(shared_machine, newline):
    text = """*** Begin Patch
*** Add File: new file.txt
+one
+*** Delete File: README.md
*** Delete File: notes/plan.md
*** Update File: src/old.py
*** Move to: src/new.py
@@
-LEGACY = True
+LEGACY = False

*** Update File: tests/test_app.py
@@ def test_main():
-  assert True
+    assert 1
*** End of File
*** Update File: docs/guide.md
@@
+Appended.
*** End Patch
"""
    call = shared_machine.call({"tool": "apply_patch", "input": {"command": text.replace("\n", newline)}})
    assert outcome(shared_machine, trace_call(call, World(call))) == {
        "new file.txt": "one\n*** Delete File: README.md\n",
        "notes/plan.md": None,
        "src/old.py": None,
        "src/new.py": "LEGACY = False\n",
        "tests/test_app.py": "def test_main():\n    assert 1\n",
        "docs/guide.md": "# Guide\nAppended.\n",
    }


@pytest.mark.parametrize("seed", range(4))
def test_a_diff_gives_what_git_gives(machine, seed):
    rng = random.Random(seed)
    pool = ["", "-- a", "++ b", "@@ x", "same", "same", *map(str, range(20))]
    files = {name: [rng.choice(pool) for _ in range(40)] for name in ("a b.txt", "ü.txt", "moved.txt", "gone.txt")}
    machine.write({name: "\n".join(lines) + "\n" for name, lines in files.items()})
    shell(machine, "git add -A && git commit -qm before && git mv moved.txt here.txt && git rm -q gone.txt")
    for name in ("a b.txt", "ü.txt"):
        for _ in range(4):
            at = rng.randrange(40)
            files[name][at : at + rng.randrange(3)] = rng.choices([*pool, "new"], k=rng.randrange(3))
        machine.write({name: "\n".join(files[name]) + "\nend\n"})
    shell(machine, "echo fresh > fresh.txt && git add -A && git commit -qm after")
    diff = git(machine, "diff", "HEAD~1")
    names = [*files, "here.txt", "fresh.txt"]

    def on_disk():
        return {name: machine.path(name).read_text() if machine.path(name).exists() else None for name in names}

    after, backwards = on_disk(), start(machine, "git", stdin=diff)
    patches.git_apply(backwards, ["-R"])
    undone = outcome(machine, backwards.trace)
    git(machine, "checkout", "-q", "HEAD~1")
    assert undone == on_disk()
    forwards = start(machine, "patch", "-p1", stdin=diff)
    patches.patch(forwards)
    assert outcome(machine, forwards.trace) == after


@pytest.mark.parametrize(
    "argv",
    [
        ["tar", "-xf", "a.tgz"],
        ["tar", "-xf", "a.tgz", "--exclude=ideas.md"],
        ["tar", "-xf", "a.tgz", "-C", "src", "--strip-components=1", "src"],
        ["tar", "-xf", "a.tgz", "--skip-old-files"],
    ],
)
def test_unpacking_writes_the_files_that_it_really_replaces(machine, argv):
    shell(machine, "mkdir x && cp -r notes src x && cd x && sed -i 1d notes/* src/*.py && touch notes/new")
    shell(machine, "cd x && tar czf ../a.tgz notes src/*.py")
    call, before = start(machine, *argv), tree(machine.project, times=False)
    unpacking.untar(call, parse(argv[1:], "-f -C --exclude --strip-components"))
    subprocess.run(argv, cwd=machine.project, check=True)
    after = tree(machine.project, times=False)
    assert set(outcome(machine, call.trace)) == {name for name in before if before[name] != after[name]}


@pytest.mark.parametrize(
    ("args", "written"),
    [
        (["-o", "a.zip"], {"notes/plan.md", "notes/ideas.md", "notes/meeting.md"}),
        (["-oj", "a", "notes/*", "-x", "notes/ideas.md", "-d", "notes"], {"notes/plan.md", "notes/meeting.md"}),
        (["a.zip"], set()),
        (["-o", "README.md"], set()),
    ],
)
def test_unzip(machine, args, written):
    shell(machine, "python -m zipfile -c a.zip notes")
    call = start(machine, "unzip", *args)
    unpacking.unzip(call)
    assert set(outcome(machine, call.trace)) == written
