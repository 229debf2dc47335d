"""A repository's index as the call's earlier steps would leave it: what a discard loses, and what a commit holds.

When the hook runs, none of those steps has happened. Each is queued, and applied on top of git's own answers only
once somebody asks. Paths are relative to the root, apart from those of a `Status`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from functools import partial
from itertools import pairwise, takewhile
from typing import Concatenate, Literal, NamedTuple, ParamSpec

from handrail.analysis.files import Files
from handrail.analysis.programs.git.branch import Branch, Matcher
from handrail.analysis.programs.git.pathspecs import Pathspecs
from handrail.analysis.trace import Trace
from handrail.core.effects import Commit, Push, Read, Step, Write
from handrail.core.flow import Source, is_known
from handrail.core.limits import MAX_FILE_BYTES
from handrail.core.paths import is_within, upwards
from handrail.machine.repository import GitError, Repository, Status
from handrail.secrets import tree

P = ParamSpec("P")


class Contents(NamedTuple):
    """What one of the call's commits holds."""

    added: dict[str, Files]  # each path that the call staged, with the files as they were then
    keeps_staged: Matcher  # which of the changes that are staged now it holds as well
    gone: list[str]


def text_at(files: Files, path: str) -> str:
    """The most that git could store of a file at one point of the call."""
    origin = files.on_disk(path)
    if path not in files.written:
        return tree.text_of(origin, files.world) if origin else ""
    written, found = files.written[path], files.world.stat(origin)
    # Of a large file that is moved or appended to, the trace holds only the start.
    if found and found.st_size > MAX_FILE_BYTES and Source("file", origin) in files.flow.sources(written):
        written = f"{tree.text_of(origin, files.world)}\n{written}"
    return files.flow.reveal(written)


class Index:
    def __init__(self, root: str, trace: Trace) -> None:
        self.root, self._trace, self._world = root, trace, trace.world
        repository = trace.world.repository(root)
        self.repository: Repository | None = repository if repository and repository.root == root else None
        self._branch = Branch(self.repository) if self.repository else None  # the call may make the repository
        self._queue: list[Callable[[], object]] = []
        self._needs_losses = True
        self.has_failed = False  # git could not answer for one of the steps
        self.commits: list[tuple[Step, Commit, Contents]] = []
        self.pushes: list[tuple[Step, Push, Branch]] = []
        self.new_commits: dict[str, list[str]] = {}  # branch: the files whose changes this call commits on it
        self.new_stashes: list[list[str]] = []  # the files that each holds, newest first
        self._added: dict[str, Files] = {}  # all that may have been staged
        self._surely_added: set[str] = set()  # with the folders that went in whole
        self._unwound: set[str] = set()  # unchanged as git sees them now, but by then `git add` takes them in again
        self._untracked: set[str] = set()  # the same, but not for `git add -u`
        self._readded: dict[str, Files] = {}  # those of both that it has taken
        self._reset: list[Matcher] = []  # unstaged, with the files left as they are
        self._dropped: list[Matcher] = []  # changes that are staged now, and by then not, for whatever reason
        self._saved: set[str] = set()  # committed or stashed; absolute
        self._saved_ignored: set[str] = set()  # by `git stash --all`
        self._gone: list[str] = []

    def later(self, change: Callable[Concatenate[Index, P], None], *args: P.args, **named: P.kwargs) -> None:
        """Queue one of the methods below that change the index."""
        self._queue.append(partial(change, self, *args, **named))

    def catch_up(self, needs_losses: bool = True) -> None:
        """Working out what each commit saves costs a `git status`, which only a later discard needs."""
        queue, self._queue = self._queue, []
        self._needs_losses = needs_losses
        for change in queue:
            try:
                change()
            except GitError:
                self.has_failed = True

    def status(self, pathspecs: Sequence[str] = (), cwd: str | None = None) -> Status:
        """What is still uncommitted by now."""
        self.catch_up()
        if cwd and not self._world.is_dir(cwd):  # the call makes it, so git cannot be started there
            pathspecs, cwd = Pathspecs(pathspecs, cwd, self.root, self._world).rooted, None
        staged, unstaged, untracked = self.repository.status(pathspecs, cwd) if self.repository else Status()
        changed, new = (staged & {f"{self.root}/{path}" for path in self._reset_files(kinds)} for kinds in ("MT", "A"))
        staged, unstaged, untracked = staged - changed - new, unstaged | changed, untracked | new
        sure = {f"{self.root}/{path}" for path in self._surely_added}
        added = sure & (unstaged | untracked)
        # Git lists an untracked folder as one entry, though only some of its files may have been added.
        if folders := untracked - added:
            added |= {path for path in sure if not folders.isdisjoint(upwards(path)) and self._world.exists(path)}
        return Status((staged | added) - self._saved, unstaged - added - self._saved, untracked - added - self._saved)

    def _reset_files(self, kinds: str) -> list[str]:
        """Changes that are staged now, and by then only in the work tree. `kinds` is as for `--diff-filter`."""
        if not (self._reset and self.repository):
            return []
        listing = ("diff", "--cached", "--name-only", "-z", "--no-renames", f"--diff-filter={kinds}")
        return [path for path in self.repository.names(*listing) if any(match(path) for match in self._reset)]

    def is_saved(self, path: str, is_ignored: bool = False) -> bool:
        """Whether an earlier step has staged, committed or stashed an untracked file or folder."""
        self.catch_up()
        if not self._saved_ignored.isdisjoint(upwards(path)) or path[len(self.root) + 1 :] in self._surely_added:
            return True
        return not is_ignored and not self._saved.isdisjoint(upwards(path))

    def no_longer_tracked(self) -> list[str]:
        """Files that the index has now, and that the call takes out of it and leaves on disk."""
        self.catch_up()
        names = {*self._reset_files("A"), *self._untracked} - self._readded.keys()
        return [path for name in names if not self.is_saved(path := f"{self.root}/{name}")]

    def pop_stash(self) -> list[str] | None:
        """The files of the newest stash, if this call made it. They are uncommitted again."""
        self.catch_up()
        if not self.new_stashes:
            return None
        self._saved -= set(self.new_stashes[0])
        self._saved_ignored -= set(self.new_stashes[0])
        return self.new_stashes.pop(0)

    def stash(self, specs: Pathspecs, untracked: bool, ignored: bool) -> None:
        if specs.are_known and specs.rooted and self._needs_losses:
            status = self.status(specs.rooted)
            kept = status.staged | status.unstaged | (status.untracked if untracked else set())
            if ignored and self.repository:
                self._saved_ignored.update(self.repository.untracked(specs.rooted, self.root, ()))
                kept |= self._saved_ignored
            self._saved |= kept
            self.new_stashes.insert(0, sorted(kept))

    def unstage(self, specs: Pathspecs, as_in_head: bool, keeps_files: bool) -> None:
        self._drop(specs.match)
        if keeps_files:
            self._reset.append(specs.match)
            self._surely_added -= {it for path in filter(specs.match, self._surely_added) for it in upwards(path)}
        if self._branch:
            self._branch.unstage(specs.match, as_in_head)
            if as_in_head:
                self._unwound.update(filter(specs.match, self._branch.undone_files()))
            else:
                self._untracked.update(filter(specs.match, self._list("--cached")))

    def rewind(self, to: str, keeps: Literal["index", "files", "nothing"]) -> None:
        if self._branch:
            self._branch.rewind(to, keeps == "index")
            self._unwound.update(self._branch.undone_files() if keeps == "files" else ())

    def commit(self, step: Step, commit: Commit, specs: Pathspecs, branch: str | None) -> None:
        added = {path: files for path, files in self._added.items() if specs.match(path)}
        superseded, dropped = set(self._added), list(self._dropped)

        def keeps_staged(path: str) -> bool:
            return specs.match(path) and path not in superseded and not any(match(path) for match in dropped)

        self.commits.append((step, commit, Contents(added, keeps_staged, list(self._gone))))
        if self._branch:
            readded = {path: files for path, files in self._readded.items() if specs.match(path)}
            self._branch.commit(readded | added, bool(commit.message), specs.are_given)
        if self.repository and specs.are_known and specs.rooted and self._needs_losses:
            kept = self.status(specs.rooted).staged
            self._saved |= kept
            self.new_commits.setdefault(branch or self.repository.branch, []).extend(sorted(kept))
        self._drop(specs.match)

    def push(self, step: Step, push: Push) -> None:
        if self._branch:
            self.pushes.append((step, push, copy(self._branch)))

    def _drop(self, is_chosen: Matcher) -> None:
        self._added = {path: files for path, files in self._added.items() if not is_chosen(path)}
        self._readded = {path: files for path, files in self._readded.items() if not is_chosen(path)}
        self._dropped.append(is_chosen)

    def add(
        self, specs: Pathspecs, files: Files, untracked: bool = False, forced: bool = False, is_sure: bool = True
    ) -> None:
        """What may be added counts for a commit. Only what surely is counts as safe from a discard."""
        self._spell_out_folders(files)
        is_ignored = tree.ignore_test(lambda path: None if forced else text_at(files, f"{self.root}/{path}"))
        changed, new = self._on_disk(specs, untracked, forced, is_ignored)
        if written := list(filter(specs.match, self._relative(files.written))):
            tracked = {*self._list("--cached", "--", *(f":(top,literal){path}" for path in written)), *self._added}
            changed += [path for path in written if path in tracked]
            fresh = [path for path in written if path not in tracked] if untracked else []
            ignored = self.repository.ignored(fresh) if self.repository and fresh and not forced else set()
            new += [path for path in fresh if path not in ignored and (self.repository or not is_ignored(path))]
        if untracked and not forced and any(path.endswith("/.gitignore") for path in (*files.written, *files.removed)):
            new += filter(specs.match, self._no_longer_ignored(files, is_ignored))
            new = [path for path in new if not is_ignored(path)]
        reset = filter(specs.match, self._reset_files("AMT" if untracked else "MT"))
        new += [path for path in reset if (untracked or path not in self._untracked) and not is_ignored(path)]
        again = self._unwound | self._untracked if untracked else self._unwound
        self._readded |= {path: files for path in again if specs.match(path) and not is_ignored(path)}
        self._added |= dict.fromkeys([*changed, *new], files)
        self._gone += self._relative(files.removed)
        self._gone += [path for path in changed if not files.exists(f"{self.root}/{path}")]
        if is_sure and specs.are_known:
            for path in (*changed, *new):
                name, *folders = upwards(path.rstrip("/"))
                self._surely_added.update([name, *takewhile(specs.match, folders)])

    def _relative(self, paths: Iterable[str]) -> list[str]:
        return [path[len(self.root) + 1 :] for path in paths if is_within(path, self.root)]

    def _spell_out_folders(self, files: Files) -> None:
        """The trace does not list the files of a folder that the call moves or copies, but git would add each."""
        for folder, origin in (*files.moved.items(), *self._copied_folders()):
            if files.is_dir(folder) and (is_within(folder, self.root) or is_within(self.root, folder)):
                for name in tree.walk(origin, self._world, lambda name: name.endswith("node_modules/")):
                    if (path := f"{folder}/{name}") not in files.removed:
                        read = partial(tree.text_of, f"{origin}/{name}", self._world)
                        files.written.setdefault(path, files.flow.later(read))

    def _copied_folders(self) -> Iterator[tuple[str, str]]:
        """A command that makes a folder and then reads another is copying that one into it."""
        for made, read in pairwise(step.effect for step in self._trace.steps if step.place.kind == "here"):
            if isinstance(made, Write) and made.mode == "create" and isinstance(read, Read):
                yield made.path, read.path

    def _on_disk(
        self, specs: Pathspecs, untracked: bool, forced: bool, is_ignored: Matcher
    ) -> tuple[list[str], list[str]]:
        """The tracked files that have changed, and the untracked ones."""
        if self.repository is None:
            return [], list(filter(specs.match, tree.walk(self.root, self._world, is_ignored))) if untracked else []
        selection = (["-uall", "--ignored"] if forced else ["-uall"]) if untracked else ["-uno"]
        rows = self.repository.changes(specs.rooted, *selection) if specs.rooted else []
        return [row[3:] for row in rows if row[1] not in " ?!"], [row[3:] for row in rows if row[1] in "?!"]

    def _no_longer_ignored(self, files: Files, is_ignored: Matcher) -> list[str]:
        """The files that the call's change to a .gitignore lets in, if we can tell what that change is."""
        rules = [text for path, text in files.written.items() if path.endswith("/.gitignore")]
        if not is_known(files.flow.force("".join(rules))):
            return []
        was_ignored = tree.ignore_test(lambda path: self._world.text(f"{self.root}/{path}"))
        ignored = self._list("--others", "--ignored", "--exclude-standard", "--directory")
        freed = [f":(literal){path}" for path in ignored if was_ignored(path) and not is_ignored(path)]
        return self._list("--others", "--", *freed) if freed else []

    def _list(self, *args: str) -> list[str]:
        return self.repository.names("ls-files", "-z", *args) if self.repository else []
