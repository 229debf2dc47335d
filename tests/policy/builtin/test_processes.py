"""Killing, judged by real processes. Only the test itself ends them, by their ids."""

import subprocess
import sys
import uuid

import pytest

LISTEN = (
    "import socket, sys; s = socket.create_server(('127.0.0.1', 0)); print(s.getsockname()[1], flush=True); input()"
)


@pytest.fixture
def start(machine):
    started = []

    def server(folder, **env):
        mark = f"job-{uuid.uuid4().hex}"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        process = subprocess.Popen([sys.executable, "-c", LISTEN, mark], cwd=machine.path(folder), env=env, **pipes)
        started.append(process)
        return process.pid, mark, int(process.stdout.readline())

    yield server
    for process in started:
        with process:
            process.kill()


WAYS = [
    "kill {0}",
    "pkill -f {1}",
    "kill -9 $(pgrep -f {1})",
    "ps aux | grep {1} | grep -v grep | awk '{{print $2}}' | xargs kill",
    "kill $(lsof -ti :{2})",
    "fuser -k {2}/tcp",
    "taskkill //F //PID {0}",
]


@pytest.mark.parametrize("way", WAYS)
def test_other_work_is_named_and_the_projects_own_server_is_not(machine, start, way):
    other, own = start("~/work/other-app"), start(".")
    assert f"(process {other[0]} in ~/work/other-app/)" in machine.decide(way.format(*other)).message()
    assert not machine.decide(way.format(*own)).findings


def test_a_job_of_this_run_is_its_own_wherever_it_works(machine, start):
    pid, _, _ = start("~/Documents", CLAUDE_CODE_SESSION_ID="run-1")
    assert [str(machine.decide(f"kill {pid}", run).verdict) for run in ("run-1", "run-2")] == ["pass", "ask"]


def test_the_agent_is_not_the_projects_server(machine, start):
    pid, _, _ = start(".")
    assert "a coding agent" in machine.decide({"command": f"kill {pid}", "env": {"CLAUDE_PID": str(pid)}}).message()
    assert "the agent runs in" in machine.decide("kill $PPID").message()


def test_an_apps_data_may_go_only_while_an_emulator_runs(machine):
    command = "adb shell pm clear com.example.shop"
    assert "com.example.shop on the attached phone" in machine.decide(command).message()
    argv = ["qemu-system-x86_64", "-c", "echo; read line", "-avd", "Pixel"]
    with subprocess.Popen(argv, executable="/bin/sh", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as emulator:
        emulator.stdout.readline()
        assert not machine.decide(command).findings
        assert machine.decide(command.replace("adb", "adb -s R58M1")).findings
