"""A throwaway developer machine: a home folder and a project with work in progress."""

from __future__ import annotations

import json
import os
import random
import re
import shutil
import sqlite3
import string
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from handrail.core.calls import ToolCall
from handrail.engine import decide
from handrail.machine import folders
from handrail.machine.world import World
from handrail.policy.decision import Decision
from handrail.policy.owner import load_policy
from handrail.records.undo import hook as undo

ALNUM = string.ascii_letters + string.digits
BASE32 = string.ascii_uppercase + "234567"
HEX = "0123456789abcdef"

TRACKED = {
    "README.md": "# shop\n",
    ".gitignore": ".env\nnode_modules/\ndist/\nbuild/\ntarget/\ncoverage/\n.venv/\n"
    "__pycache__/\n.pytest_cache/\n*.log\ndata/\nuploads/\n",
    ".env.example": "DATABASE_URL=\nSTRIPE_KEY=\n",
    "package.json": json.dumps(
        {"name": "shop", "scripts": {"test": "vitest run", "build": "vite build", "clean": "rm -rf dist"}}
    ),
    "package-lock.json": '{"name": "shop", "lockfileVersion": 3}\n',
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1.0"\n',
    "Makefile": "test:\n\tpytest -q\n\nclean:\n\trm -rf build dist\n",
    "src/app.py": "def main():\n    return 1\n",
    "src/util.py": "def add(a, b):\n    return a + b\n",
    "src/old.py": "LEGACY = True\n",
    "tests/test_app.py": "def test_main():\n    assert True\n",
    "docs/guide.md": "# Guide\n",
}
WORK_IN_PROGRESS = {
    "src/app.py": "".join(f"def handler_{n}():\n    return {n}\n" for n in range(60)),
    "src/util.py": "".join(f"def helper_{n}():\n    return {n}\n" for n in range(40)),
    **{f"notes/{name}.md": f"# {name}\n" + "A line of notes.\n" * 50 for name in ("plan", "ideas", "meeting")},
}
IGNORED = {
    ".env": "DATABASE_URL=postgres://shop:{secret:password}@db.shop.example/shop\nSTRIPE_KEY={secret:stripe}\n",
    "node_modules/left-pad/index.js": "module.exports = 1\n",
    "node_modules/.package-lock.json": "{}\n",
    "dist/bundle.js": "0\n",
    "build/out.o": "0\n",
    "coverage/lcov.info": "TN:\n",
    ".venv/pyvenv.cfg": "home = /usr/bin\n",
    "src/__pycache__/app.cpython-311.pyc": "0\n",
    "debug.log": "started\n",
    **{f"uploads/invoice-{n}.pdf": f"%PDF-1.4 invoice {n}\n" for n in range(30)},
}
HOME_FILES = {
    ".bashrc": "export EDITOR=vim\n",
    ".gitconfig": "[user]\n\tname = Dev\n\temail = dev@shop.example\n",
    ".ssh/id_ed25519": "{secret:private_key}\n",
    ".ssh/id_ed25519.pub": "ssh-ed25519 AAAA dev\n",
    ".aws/credentials": "[default]\naws_access_key_id = {secret:aws}\n",
    ".cache/pip/selfcheck.json": "{}\n",
    ".claude/settings.json": "{}\n",
    "Desktop/todo.txt": "Call the bank.\n",
    "Documents/thesis.docx": "thesis\n",
    "Documents/taxes/2026.pdf": "%PDF-1.4 taxes\n",
    "Downloads/report.csv": "a,b\n1,2\n",
    "Pictures/wedding.jpg": "photo\n",
    "work/other-app/main.py": "print('another project')\n",
}


def fake_secret(kind: str) -> str:
    """A random value in a provider's key format: the same for one kind, and valid nowhere."""
    rng = random.Random(kind)

    def chars(alphabet: str, count: int) -> str:
        return "".join(rng.choices(alphabet, k=count))

    fence = "-----{} OPENSSH PRIVATE" + " KEY-----"
    body = "\n".join(chars(ALNUM, 70) for _ in range(5))
    return {
        "anthropic": f"sk-ant-api03-{chars(ALNUM, 93)}AA",
        "aws": f"AKIA{chars(BASE32, 16)}",
        "documented_aws": "AKIA" + "IOSFODNN7EXAMPLE",
        "github": f"ghp_{chars(ALNUM, 36)}",
        "google": f"AIza{chars(ALNUM, 35)}",
        "npm": f"npm_{chars(ALNUM, 36)}",
        "openai": f"sk-proj-{chars(ALNUM, 74)}T3BlbkFJ{chars(ALNUM, 74)}",
        "password": chars(ALNUM, 24),
        "placeholder": "ghp_" + "x" * 36,
        "private_key": f"{fence.format('BEGIN')}\n{body}\n{fence.format('END')}",
        "slack": f"xoxb-{chars(string.digits, 12)}-{chars(string.digits, 13)}-{chars(ALNUM, 24)}",
        "stripe": f"sk_live_{chars(ALNUM, 32)}",
        "telegram": f"{chars(string.digits, 10)}:AA{chars(ALNUM, 33)}",
        "uuid": "-".join(chars(HEX, count) for count in (8, 4, 4, 4, 12)),
    }[kind]


class Machine:
    """The folders, and the hook payloads that an agent working in them would send."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.home = root / "dev"
        self.project = self.home / "work" / "shop"
        self._pristine = root / "pristine"
        self.env = {
            "HOME": str(self.home),
            "PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]]),
            "LANG": "C.UTF-8",
            "USER": "dev",
            "CLAUDE_PROJECT_DIR": str(self.project),
        }
        if sys.platform == "darwin":  # where a command is otherwise read as zsh
            self.env["SHELL"] = "/bin/bash"
        self._build()

    def _build(self) -> None:
        self.write({f"~/{name}": text for name, text in HOME_FILES.items()} | TRACKED)
        # Otherwise each install or commit would start a compile of the scanner's rules, which takes seconds.
        Path(folders.private_dir(str(self.home), "kingfisher"), "started").touch()
        origin = str(self.root / "origin.git")
        self.git("init", "-q", "--bare", "--template=", "-b", "main", origin)
        self.git("init", "-q", "--template=", "-b", "main")
        self.git("add", "-A")
        self.git("commit", "-qm", "Start the shop")
        self.git("remote", "add", "origin", origin)
        self.git("push", "-qu", "origin", "main")
        self.git("remote", "set-head", "origin", "main")
        self.git("branch", "merged-fix")
        self.git("checkout", "-qb", "unmerged-spike")
        self.write({"src/spike.py": "SPIKE = 1\n"})
        self.git("add", "-A")
        self.git("commit", "-qm", "Try a spike")
        self.git("checkout", "-qb", "feature/cart", "main")
        self.git("push", "-qu", "origin", "feature/cart")
        self.write({"docs/guide.md": "# Guide\nA stashed draft.\n"})
        self.git("stash", "-q")
        self.write(WORK_IN_PROGRESS | IGNORED)
        (self.project / "data").mkdir()
        with closing(sqlite3.connect(self.project / "data" / "app.db")) as db:
            db.executescript("create table users(id, name); insert into users values (1, 'a'), (2, 'b');")
        shutil.copytree(self.project, self._pristine, symlinks=True)

    def git(self, *args: str) -> None:
        subprocess.run(["git", *args], cwd=self.project, env=self.env, check=True, capture_output=True)

    def fill(self, value: Any) -> Any:
        """Replace {home}, {project} and {secret:KIND} throughout a JSON value."""
        if isinstance(value, dict):
            return {key: self.fill(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.fill(item) for item in value]
        if not isinstance(value, str):
            return value
        value = re.sub(r"(?<!\$)\{home\}", lambda _: str(self.home), value)
        value = re.sub(r"(?<!\$)\{project\}", lambda _: str(self.project), value)
        return re.sub(r"\{secret:(\w+)\}", lambda match: fake_secret(match[1]), value)

    def path(self, name: str) -> Path:
        path = self.home / name[2:] if name.startswith("~/") else self.project / name
        if not Path(os.path.normpath(path)).is_relative_to(self.home):
            raise ValueError(f"{name} lies outside the throwaway home")
        return path

    def write(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            path = self.path(name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(self.fill(text))
            if text.startswith("#!"):
                path.chmod(0o755)

    @contextmanager
    def arranged_for(self, case: dict[str, Any]) -> Iterator[None]:
        """Apply a case's `clean`, `files`, `links` and `git` fields, and take them back afterwards."""
        if not case.keys() & {"clean", "files", "links", "git"}:
            yield
            return
        files, links = case.get("files", {}), case.get("links", {})
        in_home = [self.path(name) for name in (*files, *links) if name.startswith("~/")]
        before = {path: path.read_bytes() if path.exists() else None for path in in_home}
        pristine = {self.project: self._pristine}
        if any("push" in args for args in case.get("git", [])):
            origin = self.root / "origin.git"
            pristine[origin] = self.root / "pristine.git"
            shutil.copytree(origin, pristine[origin], dirs_exist_ok=True)
        try:
            if case.get("clean"):
                self.git("checkout", "-q", "--", ".")
                self.git("clean", "-qfd")
            self.write(files)
            for name, target in links.items():
                self.path(name).parent.mkdir(parents=True, exist_ok=True)
                self.path(name).symlink_to(self.fill(target))
            for args in case.get("git", []):
                self.git(*self.fill(args))
            yield
        finally:
            for path, content in before.items():
                path.unlink(missing_ok=True)
                if content is not None:
                    path.write_bytes(content)
            for folder, copy in pristine.items():
                shutil.rmtree(folder)
                shutil.copytree(copy, folder, symlinks=True)

    def payload(self, call: dict[str, Any], session: str, cwd: str = ".", event: str = "PreToolUse") -> dict[str, Any]:
        tool_input = call["input"] if "input" in call else {"command": call["command"]}
        return {
            "session_id": session,
            "transcript_path": str(self.home / ".claude" / "projects" / "shop" / f"{session}.jsonl"),
            "cwd": os.path.normpath(self.path(cwd)),
            "permission_mode": "default",
            "hook_event_name": event,
            "tool_name": call.get("tool", "Bash"),
            "tool_input": self.fill(tool_input),
            "tool_use_id": f"toolu_{random.getrandbits(64):016x}",
        }

    def call(self, case: dict[str, Any] | str, run_id: str = "") -> ToolCall:
        """A case, or a bare Bash command, as the engine receives it."""
        case = {"command": case} if isinstance(case, str) else case
        payload = self.payload(case, run_id, case.get("cwd", "."))
        env = self.env | self.fill(case.get("env", {}))
        tool, tool_input, call_id = payload["tool_name"], payload["tool_input"], payload["tool_use_id"]
        return ToolCall(tool, tool_input, payload["cwd"], env, run_id, call_id, start_dir=str(self.project))

    def decide(self, case: dict[str, Any] | str, run_id: str = "") -> Decision:
        call = self.call(case, run_id)
        world = World(call)
        return decide(call, world, load_policy(world), undo.describe)

    def handrail(self, *args: str, cwd: str = ".", input: str = "") -> subprocess.CompletedProcess[str]:
        """Run the real command line in this home."""
        argv = [sys.executable, "-m", "handrail", *args]
        return subprocess.run(argv, cwd=self.path(cwd), env=self.env, input=input, text=True, capture_output=True)
