"""Whether a branch was merged by squashing or rebasing, which leaves its own commits on no other branch."""

import re
from collections.abc import Container

from handrail.machine.repository import Repository

_PATCH = ("-p", "-U0", "--no-renames", "--no-color", "--no-ext-diff", "--no-textconv", "--binary", "--no-prefix")
_PLACES = re.compile(r"^(?:@@|index) .*\n", re.MULTILINE)  # they shift with what else has been merged
_MOST_FILES, _MOST_COMMITS = 300, 100


def is_merged(repository: Repository, tip: str, going: Container[str]) -> bool:
    """Into a default branch that stays. False if that cannot be told."""
    names = sorted(repository.default_branches("origin"))
    mains = (f"{place}/{name}" for place in ("refs/remotes/origin", "refs/heads") for name in names)
    kept = {repository.refs[main]: main for main in mains if main in repository.refs and main not in going}
    return any(_is_rebased(repository, tip, main) or _is_squashed(repository, tip, main) for main in kept.values())


def _is_rebased(repository: Repository, tip: str, main: str) -> bool:
    return repository.git("rev-list", "--cherry-pick", "--right-only", f"{main}...{tip}", "--") == ""


def _is_squashed(repository: Repository, tip: str, main: str) -> bool:
    base = "".join(repository.lines("merge-base", main, tip))
    files = repository.entries("diff-tree", "-r", "-z", "--name-only", base, tip, "--") if base else []
    if not 0 < len(files) <= _MOST_FILES:
        return False
    own = repository.git("diff-tree", "-r", *_PATCH, base, tip, "--")
    listing = ("log", "--no-show-signature", "--no-notes", "--format=%x00", f"--max-count={_MOST_COMMITS}", *_PATCH)
    log = repository.git(*listing, f"{base}..{main}", "--", *(f":(literal){name}" for name in files)) or ""
    return own is not None and _PLACES.sub("", own).strip("\n") in {
        _PLACES.sub("", patch).strip("\n") for patch in log.split("\0")[1:]
    }
