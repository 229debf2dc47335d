"""Replay published Claude Code sessions through the installed hook, in their own projects: real_runs.py REPOSITORY...

Each repository has its sessions on an `entire/checkpoints/v1` branch. A session starts on the commit before its first
one, in a throwaway clone. Its Write and Edit calls are carried out there, and its commits and changes of branch are
imitated. No command is run, so the files that commands made are missing; only the text that an Edit replaces is
supplied. Every ask is answered with a yes. Sessions that ran on Windows are left out.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
from real_scripts import report
from support.hook import installed, verdict
from support.machine import Machine
from undo import settle

BRANCH = "entire/checkpoints/v1"
HOME = re.compile(r"/(?:Users|home)/[^/]+|/root")


def git(machine, folder, *args):
    done = subprocess.run(["git", "-C", folder, *args], env=machine.env, capture_output=True, check=True)
    return done.stdout.decode(errors="replace")


def tool_calls(transcript):
    for text in transcript.split("\n"):
        try:
            line = json.loads(text) if '"tool_use"' in text else {}
        except ValueError:
            continue
        if line.get("type") == "assistant" and "cwd" in line:
            yield from (line | block for block in line["message"]["content"] if block["type"] == "tool_use")


def sessions(machine, source):
    """Each session's calls and first commit. A later checkpoint repeats the calls of the earlier ones."""
    log = git(machine, source, "log", "--all", "--format=%P %(trailers:key=Entire-Checkpoint,valueonly,separator= )")
    parents = {words[-1]: words[0] for line in log.splitlines() if len(words := line.split()) > 1}
    found, seen = defaultdict(list), set()
    for name in git(machine, source, "ls-tree", "-r", "--name-only", BRANCH).splitlines():
        parent = name.endswith("/full.jsonl") and parents.get("".join(name.split("/")[:2]))
        if calls := parent and list(tool_calls(git(machine, source, "show", f"{BRANCH}:{name}"))):
            found[calls[0]["sessionId"]].append((len(calls), parent, calls))
    for checkpoints in found.values():
        checkpoints.sort(key=lambda each: each[0])
        calls = [call for call in checkpoints[-1][2] if call["id"] not in seen]
        seen.update(call["id"] for call in calls)
        if calls and calls[0]["cwd"].startswith("/"):
            yield checkpoints[0][1], calls


def moved(calls, project, home):
    """The calls as if the session had run here."""
    root = min((call["cwd"] for call in calls if calls[0]["cwd"].startswith(call["cwd"])), key=len)
    places = {root: str(project)} | ({old[0]: str(home)} if (old := HOME.match(root)) else {})
    pattern = re.compile("|".join(rf"{re.escape(place)}(?![\w.-])" for place in places))
    return json.loads(pattern.sub(lambda match: places[match[0]], json.dumps(calls)))


def own_file(project, call):
    path = Path(os.path.realpath(call["input"].get("file_path", "/")))
    return (
        path if path.is_relative_to(project) and not (path.is_relative_to(project / ".git") or path.is_dir()) else None
    )


def supply_old_text(project, call):
    """A command may have put it there, as a merge does with its conflict markers."""
    path, old = own_file(project, call), call["input"].get("old_string", "")
    if path and path.exists() and old not in (text := path.read_text(errors="replace")):
        path.write_text(f"{text}{old}\n", errors="replace")


def carry_out(machine, project, call):
    given, path = call["input"], own_file(project, call)
    if call["name"] == "Bash" and "git commit" in given.get("command", ""):
        git(machine, project, "add", "-A")
        git(machine, project, "commit", "-q", "--allow-empty", "--no-verify", "-m", "Work of the session")
    elif not path:
        return
    elif call["name"] == "Write":
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(given.get("content", ""), errors="replace")
    elif call["name"] == "Edit" and path.exists() and "old_string" in given and "new_string" in given:
        times = -1 if given.get("replace_all") else 1
        path.write_text(path.read_text(errors="replace").replace(given["old_string"], given["new_string"], times))


def change_branch(machine, project, call, following):
    if following.get("gitBranch") not in (None, "", "HEAD", call.get("gitBranch")):
        git(machine, project, "checkout", "-qB", following["gitBranch"])


def replay(hook, project, commit, calls):
    """Gives each call's time and verdict, and prints the stops."""
    machine, env = hook.machine, {"CLAUDE_PROJECT_DIR": str(project)}
    git(machine, project, "checkout", "-qf", "--detach", commit)
    change_branch(machine, project, {}, calls[0])
    git(machine, project, "clean", "-qfdx")
    common = {"session_id": calls[0]["sessionId"], "cwd": str(project), "permission_mode": "default"}
    hook.send(common | {"hook_event_name": "SessionStart", "source": "startup"}, env)
    settle(machine)
    for call, following in pairwise([*moved(calls, project, machine.home), {}]):
        if Path(os.path.realpath(call["cwd"])).is_relative_to(machine.home):
            os.makedirs(call["cwd"], exist_ok=True)
        supply_old_text(project, call)
        fields = {"cwd": call["cwd"], "tool_name": call["name"], "tool_input": call["input"], "tool_use_id": call["id"]}
        started = time.perf_counter()
        done = hook.send(common | fields | {"hook_event_name": "PreToolUse"}, env)
        seconds, said = time.perf_counter() - started, verdict(done)
        subject = call["input"].get("command") or call["input"].get("file_path") or call["name"]
        if said in ("ask", "deny"):
            print(json.dumps([said, project.name, call["id"], call["name"], subject, done.stderr or done.stdout]))
        change_branch(machine, project, call, following)
        if said != "deny":
            carry_out(machine, project, call)
            hook.send(common | fields | {"hook_event_name": "PostToolUse", "tool_response": {}}, env)
        yield (seconds, project.name, repr(subject)[:100]), said


def main(sources):
    times, verdicts = [], Counter()
    with tempfile.TemporaryDirectory() as root, installed(Machine(Path(root).resolve())) as hook:
        hook.warm()
        machine = hook.machine
        for source in map(os.path.abspath, sources):
            project = machine.home / "work" / Path(source).name
            git(machine, machine.home, "clone", "-q", "--shared", source, project)
            for commit, calls in sessions(machine, source):
                for timed, said in replay(hook, project, commit, calls):
                    times.append(timed)
                    verdicts[said] += 1
    print(dict(verdicts))
    report("Before a call", times)


if __name__ == "__main__":
    main(sys.argv[1:])
