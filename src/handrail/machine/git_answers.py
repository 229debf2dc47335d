"""Git's answers about history, kept from one decision to the next while nothing in its own folder changes."""

import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice

# These read neither the work tree nor, as we call them, the user's settings.
_OF_HISTORY = re.compile(
    r"(for-each-ref|merge-base|diff-tree|rev-list|log|branch --show-current|rev-parse -q --verify)\b"
)
_OF_THE_CLOCK = re.compile(r"@\{(?!upstream)|--(since|until|after|before|m..-age)")
_ENTERED = ("refs", "logs", "reftable", "info", "objects", "pack")
_MOST_FILES = 1_500  # beyond this, git is quicker
_MOST_CHARS = 10_000_000
_SETTLED_NS = 2_000_000_000  # the coarsest clock of a file system; a newer file may change and keep its time

_answers: dict[tuple[object, ...], str] = {}
_versions: ContextVar[dict[str, int | None] | None] = ContextVar("versions", default=None)


@contextmanager
def kept() -> Iterator[None]:
    """For code that changes no repository. Undo asks anew, since it looks for what has gone missing."""
    token = _versions.set({})
    try:
        yield
    finally:
        _versions.reset(token)


def recall(root: str, args: Sequence[str], setting: str, ask: Callable[[], str]) -> str:
    versions, question = _versions.get(), " ".join(args)
    if versions is None or not _OF_HISTORY.match(question) or _OF_THE_CLOCK.search(question):
        return ask()
    if root not in versions:
        versions[root] = _version(root)
    if versions[root] is None:
        return ask()
    if (key := (root, versions[root], tuple(args), setting)) not in _answers:
        answer = ask()
        if len(answer) + sum(len(other) + 1_000 for other in _answers.values()) > _MOST_CHARS:
            _answers.clear()
            return answer
        _answers[key] = answer
    return _answers[key]


def _version(root: str) -> int | None:
    """None if it cannot be told, as in a linked work tree, whose `.git` is a file."""
    try:
        stamps = list(islice(_stamps(f"{root}/.git"), _MOST_FILES))
    except OSError:
        return None
    newest = max((max(stamp[-2:]) for stamp in stamps), default=0)
    return hash(tuple(stamps)) if len(stamps) < _MOST_FILES and time.time_ns() - newest > _SETTLED_NS else None


def _stamps(folder: str, enters_all: bool = False) -> Iterator[tuple[str, int, int, int, int]]:
    """A folder of loose objects stands for them all."""
    for entry in list(os.scandir(folder)):
        found = os.stat(entry.path)
        yield entry.path, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
        if entry.is_dir() and (enters_all or entry.name in _ENTERED):
            yield from _stamps(entry.path, entry.name != "objects")
