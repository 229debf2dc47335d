"""Facts about one git work tree. Asking never writes to it, and never runs a hook, filter or monitor.

Every git process that handrail starts is started here.
"""

from __future__ import annotations

import os
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from handrail.core.limits import LimitExceeded
from handrail.core.paths import join, parent, relative, upwards
from handrail.machine import git_answers, git_programs

if TYPE_CHECKING:
    from subprocess import Popen

_TIMEOUT_SECONDS = 4
_QUERIES_BEFORE_LISTING_ALL = 3
# Before 2.35 the monitor is a program's name, so it is left empty rather than set to false.
_INERT = ("core.fsmonitor=", "core.quotePath=false", "diff.relative=false")
_NO_HOOKS = f"core.hooksPath={os.devnull}"
_PASSED_ON = ("HOME", "XDG_CONFIG_HOME", "USERPROFILE", "HOMEDRIVE", "HOMEPATH", "SYSTEMROOT", "TMPDIR", "TEMP")
# These never look at the work tree, so no filter can run, and the configuration need not be read first.
_UNFILTERED = (
    "rev-parse rev-list for-each-ref symbolic-ref branch merge-base check-ignore cat-file diff-tree config".split()
)
_PROBE = ("ls-files", "--", ".git")  # lists nothing, but reads the settings and the index
_TOO_SLOW = "depends on a git repository that does not answer"
_NO_FILTER = ("clean=", "smudge=", "process=", "required=0")


class GitError(Exception):
    """Git cannot be started or has failed. The text says why."""


class GitUnreadable(GitError, LimitExceeded):
    """Git cannot say what a repository holds. Unless a caller knows better, the call cannot be checked."""

    def __init__(self, cause: str) -> None:
        self.cause = cause.partition("\n")[0].removeprefix("fatal: ").rstrip(":")
        super().__init__(f"depends on a repository that git cannot read ({self.cause})")


class GitTimeout(LimitExceeded):
    """Git does not answer in time."""


class Status(NamedTuple):
    """Absolute paths."""

    staged: frozenset[str] = frozenset()
    unstaged: frozenset[str] = frozenset()  # changed in the work tree; a deleted file has nothing left to lose
    untracked: frozenset[str] = frozenset()


class _Tracked(NamedTuple):
    is_held: dict[str, bool]
    in_order: list[str] | None  # None if git cannot say


def _as_options(settings: Sequence[str]) -> list[str]:
    return [word for setting in settings for word in ("-c", setting)]


class Repository:
    def __init__(self, root: str, env: Mapping[str, str]) -> None:
        self.root = root
        self.timeout: float | None = _TIMEOUT_SECONDS
        self._outer_env = env
        self._env = {name: env[name] for name in _PASSED_ON if name in env}
        self._env |= {
            "PATH": os.pathsep.join(git_programs.SYSTEM_FOLDERS),
            "LC_ALL": "C",
            "GIT_NO_LAZY_FETCH": "1",
            "GIT_ALLOW_PROTOCOL": "none",
        }
        self._program = next(git_programs.installed(env), "")
        self._is_foreign = False  # another user owns it, so git does not find it unless told where it is
        self._is_slow = False
        self._tracked: dict[str, _Tracked] = {}
        self._ignore_queries = 0

    def start(
        self, *args: str, cwd: str | None = None, env: Mapping[str, str] | None = None, **streams: Any
    ) -> Popen[bytes]:
        """Hooks and monitors are off, but filters are not. Input and output are pipes unless `streams` has them."""
        import subprocess

        if not self._program:
            raise GitError("git is not installed")
        # These two start no hook, and are how we learn where the hooks are.
        options = _as_options(_INERT if args[0] in ("config", "rev-parse") else (*_INERT, _NO_HOOKS))
        if self._is_foreign:
            options += [f"--git-dir={self.root}/.git", f"--work-tree={self.root}"]
            options += self._without_filters(args)  # they are that user's programs
        try:
            return subprocess.Popen(
                [self._program, "--no-optional-locks", "--no-pager", *options, *map(os.fsencode, args)],
                cwd=cwd or self.root,
                env={**self._env, **(env or {})},
                **{"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, **streams},
            )
        except (OSError, ValueError) as error:
            raise GitError(str(error)) from None

    def run(self, *args: str, **options: Any) -> str:
        """`start`, and wait for the output. Raises `GitError` or `GitTimeout`."""
        tried = self._program, self._is_foreign
        try:
            return self._wait(*args, **options)
        except GitError as error:
            # Git says no without a word. If it complains, another git may do better.
            if not str(error) or self.problem or tried == (self._program, self._is_foreign):
                raise
        return self._wait(*args, **options)

    def _wait(self, *args: str, input: str = "", seconds: float | None = None, **options: Any) -> str:
        import subprocess

        if self._is_slow and seconds is None:
            raise GitTimeout(_TOO_SLOW)
        with self.start(*args, stderr=subprocess.PIPE, **options) as process:
            try:
                output, errors = process.communicate(os.fsencode(input), self.timeout if seconds is None else seconds)
            except subprocess.TimeoutExpired:
                self._is_slow = seconds is None  # so that one call does not wait again and again
                raise GitTimeout(_TOO_SLOW) from None
            finally:
                process.kill()
        if process.returncode:
            silent = "" if process.returncode == 1 else f"git ended with status {process.returncode}"
            raise GitError(os.fsdecode(errors).strip() or silent)
        return os.fsdecode(output or b"")

    @cached_property
    def problem(self) -> str:
        """Why no git can read the repository. Empty if one can, and that one is used from here on."""
        complaints = []
        self._env["PATH"] = os.pathsep.join(git_programs.search_path(self._outer_env))
        for program in git_programs.installed(self._outer_env):
            for is_foreign in (False, True):
                self._program, self._is_foreign = program, is_foreign
                try:
                    self._wait(*_PROBE)
                except GitError as error:
                    complaints.append(str(error) or "git failed")
                else:
                    return ""
        self._is_foreign = False
        return complaints[0] if complaints else "git is not installed"

    def _without_filters(self, args: Sequence[str]) -> list[str]:
        if args[0] in _UNFILTERED or tuple(args[:2]) == ("diff-index", "--cached") or args == _PROBE:
            return []
        filters = {key.rpartition(".")[0] for key in self.config if key.startswith("filter.")}
        return _as_options([f"{name}.{key}" for name in filters for key in _NO_FILTER])

    def query(self, *args: str, **options: Any) -> str:
        """`run` for a read-only command, with filters off."""
        return git_answers.recall(
            self.root, args, repr(options), lambda: self.run(*self._without_filters(args), *args, **options)
        )

    def answer(self, *args: str, **options: Any) -> str:
        """`query`, for a question about what would be lost. A failure must never pass for "nothing"."""
        try:
            return self.query(*args, **options)
        except GitError as error:
            raise GitUnreadable(str(error) or f"git {args[0]} failed") from None

    def git(self, *args: str, **options: Any) -> str | None:
        """`query`, but None if it fails. Only for questions where no answer is the cautious one."""
        try:
            return self.query(*args, **options)
        except GitError:
            return None

    def names(self, *args: str, **options: Any) -> list[str]:
        """`entries`, but a failure raises."""
        return self.answer(*args, **options).split("\0")[:-1]

    def lines(self, *args: str, **options: Any) -> list[str]:
        """Empty if git fails."""
        return (self.git(*args, **options) or "").splitlines()

    def entries(self, *args: str, **options: Any) -> list[str]:
        """`lines`, for entries that end with a NUL."""
        return (self.git(*args, **options) or "").split("\0")[:-1]

    @cached_property
    def config(self) -> dict[str, str]:
        entries = self.entries("config", "--list", "-z")
        # A git that refuses the repository lists the user's settings alone, without complaint.
        if not any(entry.startswith("core.repositoryformatversion\n") for entry in entries) and not self.problem:
            entries = self.entries("config", "--list", "-z")
        return dict(entry.partition("\n")[::2] for entry in entries)

    @cached_property
    def branch(self) -> str:
        """Empty if HEAD is detached."""
        return self.answer("branch", "--show-current").rstrip("\n")

    @cached_property
    def refs(self) -> dict[str, str]:
        """Each full name, and its commit or the name that it points to."""
        rows = map(str.split, self.answer("for-each-ref", "--format=%(refname) %(symref) %(objectname)").splitlines())
        return {row[0]: row[1] for row in rows}

    def stashes(self) -> list[tuple[str, str]]:
        """Each one's commit and message, newest first."""
        if "refs/stash" not in self.refs and not self.commit("refs/stash"):
            return []
        log = self.answer("log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "refs/stash", "--")
        return [row.partition(" ")[::2] for row in log.splitlines()]

    def commit(self, revision: str) -> str | None:
        if revision.startswith("-"):
            return None
        found = self.git("rev-parse", "-q", "--verify", f"{revision}^{{commit}}")
        return found and found.strip()

    def own_path(self, name: str) -> str:
        """Where git keeps one of its own files, such as `hooks` or `MERGE_HEAD`."""
        return join(self.root, self.answer("rev-parse", "--git-path", name).rstrip("\n"))

    def default_branches(self, remote: str) -> set[str]:
        head = self.refs.get(f"refs/remotes/{remote}/HEAD", "").removeprefix(f"refs/remotes/{remote}/")
        return {"main", "master", head or "trunk"}

    def commits_only_on(self, tip: str, going: Sequence[str], kept: Sequence[str] = ()) -> int:
        """How many commits of `tip` nothing holds once the `going` refs are gone, apart from the `kept` revisions."""
        held = [f"^{name}" for name in self.refs if name not in going and name != "refs/stash"]
        revisions = "".join(f"{revision}\n" for revision in (tip, *held, *(f"^{revision}" for revision in kept)))
        return int(self.answer("rev-list", "--count", "--stdin", input=revisions))

    def changes(self, pathspecs: Sequence[str], *selection: str, cwd: str | None = None) -> list[str]:
        """Rows of `git status`: a letter for the index, one for the work tree, a blank and the name."""
        options = ("--porcelain", "-z", "--no-renames", "--ignore-submodules=all")
        return self.names("status", *options, *selection, "--", *pathspecs, cwd=cwd)

    def status(self, pathspecs: Sequence[str] = (), cwd: str | None = None) -> Status:
        output = self.changes(pathspecs, "-unormal", cwd=cwd)
        rows = [(row[0], row[1], f"{self.root}/{row[3:].rstrip('/')}") for row in output]
        return Status(
            frozenset(path for index, _, path in rows if index in "MAT"),
            frozenset(path for index, tree, path in rows if tree in "MTAU" or index == "U"),
            frozenset(path for index, _, path in rows if index == "?"),
        )

    def untracked(self, pathspecs: Sequence[str], cwd: str, selection: Sequence[str]) -> list[str]:
        """Untracked files, and folders that hold nothing else. `selection` is options of `git ls-files`."""
        listing = ("ls-files", "-z", "--full-name", "--others", "--directory", *selection, "--", *pathspecs)
        return [f"{self.root}/{name.rstrip('/')}" for name in self.names(*listing, cwd=cwd)]

    def tracked(self, path: str) -> Mapping[str, bool]:
        """Tracked files, at least those at or under `path`, and whether git holds each one's present content.

        If git cannot say, it holds none.
        """
        return self._listing(path).is_held

    def _listing(self, path: str) -> _Tracked:
        if self.root in self._tracked or len(self._tracked) >= _QUERIES_BEFORE_LISTING_ALL:
            path = self.root
        if path not in self._tracked:
            try:
                # A changed file is listed twice, and its second row wins. Git does not watch files with other tags.
                is_held = {f"{self.root}/{row[2:]}": row[0] == "H" for row in self._tagged(path)}
                self._tracked[path] = _Tracked(is_held, sorted(is_held))
            except GitError:
                self._tracked[path] = _Tracked({}, None)
        return self._tracked[path]

    def _tagged(self, path: str) -> list[str]:
        pathspec = f":(literal){relative(path, self.root)}"
        # Given a name with no folder before it, `--modified` looks at every file in the repository.
        if parent(path) != self.root:
            return self.names("ls-files", "-z", "-v", "--cached", "--modified", "--", pathspec)
        rows = self.names("ls-files", "-z", "-v", "--cached", "--", pathspec)
        changes = self.changes([pathspec], "-uno", "--ignore-submodules=dirty") if rows else []
        return rows + [f"C {row[3:]}" for row in changes if row[1] != " "]

    def tracked_within(self, path: str) -> list[str] | None:
        """The tracked files at or under `path`. None if git cannot say."""
        (tracked, files), folder = self._listing(path), path.removesuffix("/")
        if files is None:
            return None
        below = files[bisect_left(files, f"{folder}/") : bisect_left(files, f"{folder}0")]
        return [path, *below] if path in tracked else below

    def is_ignored(self, path: str) -> bool:
        """The first few are asked one by one. After that, one listing answers for all."""
        self._ignore_queries += 1
        if self._ignore_queries <= _QUERIES_BEFORE_LISTING_ALL:
            return path in self.ignored([path])
        return not self._all_ignored.isdisjoint(upwards(path))

    @cached_property
    def _all_ignored(self) -> set[str]:
        try:
            return set(self.untracked((), self.root, ["--ignored", "--exclude-standard"]))
        except GitError:
            return set()

    def ignored(self, paths: Sequence[str]) -> set[str]:
        return set(self.entries("check-ignore", "-z", "--stdin", input="\0".join(paths)))
