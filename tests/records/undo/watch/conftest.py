import hashlib
import os
import sqlite3
import subprocess
from contextlib import closing

import pytest

from handrail.core.findings import Verdict
from handrail.machine.world import World
from handrail.runtime import lifecycle, start

HELPERS = r"""
set -e
# Long words, so that two texts share none by chance.
text() { head -c 900 /dev/urandom | base64 | sed -E 's/[+/]/_/g; s/(.{19})./\1 /g; s/^/# /'; }
work() { for f; do mkdir -p "$(dirname "$f")"; text >> "$f"; done; }
big() { head -c "${2:-3000000}" /dev/urandom > "$1"; }
sqlite3() { python -S -c 'import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])' "$@"; }
table() { mkdir -p "$(dirname "$1")"; sqlite3 "$1" 'create table orders(id, total);
  with n(i) as (select 1 union all select i + 1 from n where i < 500) insert into orders select i, i from n'; }
commit() { git add -A; git commit -qm work; }
ignore() { printf '%s\n' "$@" >> .gitignore; git add .gitignore; git commit -qm ignore; }
unread() { { declare -f sqlite3; printf '%s\n' "$1"; } > ~/job.sh; ln -sf ~/job job; }
"""
GITCONFIG = (
    '[user]\nname = Dev\nemail = dev@shop.example\n[init]\ndefaultBranch = main\n[protocol "file"]\nallow = always\n'
)
# Its first line names an interpreter that handrail has no reader for.
JOB = '#!{home}/opaque\nexec bash "$HOME/job.sh"\n'


def fingerprint(path):
    """A file's blob id. A SQLite file is known by its rows."""
    data = path.read_bytes()
    if data.startswith(b"SQLite format 3\0"):
        with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as db:
            data = "\n".join(db.iterdump()).encode()
    return hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()


class Project:
    """An empty repository in the machine's home, and an agent at work in it."""

    def __init__(self, machine):
        self.machine, self.root = machine, machine.home / "code" / "app"
        self.root.mkdir(parents=True)
        machine.project = self.root
        machine.env["CLAUDE_PROJECT_DIR"] = str(self.root)
        machine.write({"~/.gitconfig": GITCONFIG, "~/job": JOB.format(home=machine.home)})
        self.do(
            "chmod +x ~/job; ln -s /bin/sh ~/opaque; git init -q; echo job > .git/info/exclude; work README.md; commit"
        )

    def shell(self, script):
        argv = ["bash", "-c", script]
        return subprocess.run(argv, cwd=self.root, env=self.machine.env, capture_output=True, errors="replace")

    def do(self, script):
        done = self.shell(HELPERS + script)
        assert done.returncode == 0, done.stderr

    def start(self, run="run"):
        return " ".join(start.begin(World(self.machine.call("true", run))).notices)

    def begin(self, command, run="run"):
        call = self.machine.call(command, run)
        decision = lifecycle.before_call(call)
        assert decision.verdict is not Verdict.DENY, decision.message()
        return call

    def end(self, call, failed=False, began=0):
        return " ".join(lifecycle.after_call(call, {}, failed, began)[0].notices)

    def call(self, command, run="run"):
        """Really run it between its hooks. Gives what the agent is told afterwards."""
        call = self.begin(command, run)
        return self.end(call, failed=self.shell(command).returncode != 0)

    def contents(self):
        files = (path for path in self.root.parent.rglob("*") if ".git" not in path.parts)
        return {path: fingerprint(path) for path in files if path.is_file() and not path.is_symlink()}

    def missing(self, before):
        """The files whose content is neither on disk nor in the project's history."""
        listed = self.shell("git rev-list --objects --all --reflog").stdout.splitlines()
        kept = {*self.contents().values(), *(line[:40] for line in listed)}
        return sorted(os.path.relpath(path, self.root) for path, content in before.items() if content not in kept)


@pytest.fixture
def project(both_ways, machine, monkeypatch):
    monkeypatch.setattr(machine, "project", machine.project)
    monkeypatch.setattr(machine, "env", dict(machine.env))
    return Project(machine)
