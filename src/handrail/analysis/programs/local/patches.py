"""Programs that apply a patch, which names the files that they write."""

import codecs
import os
import re
from typing import NamedTuple

from handrail.analysis.bash.patterns import matches
from handrail.analysis.invocation import Invocation
from handrail.analysis.programs.git import outputs
from handrail.analysis.tools import patch as codex
from handrail.analysis.tools.patch import Hunk
from handrail.core.flow import UNKNOWN, is_known
from handrail.core.options import parse

_NOTHING = "/dev/null"
_RANGES = r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@"


class _FileDiff(NamedTuple):
    old: str
    new: str
    hunks: list[Hunk]
    renamed: bool = False


def apply_patch(invocation: Invocation) -> str:
    codex.apply(invocation, invocation.flow.force(invocation.args[0] if invocation.args else invocation.read("-")))
    return ""


def patch(invocation: Invocation) -> str:
    valued = "-p --strip -F --fuzz -i --input -o --output -r --reject-file -D --ifdef -V -B -Y -z -g -d --directory"
    options = parse(invocation.args, valued)
    if options.has("--dry-run -C --check --help -v --version"):
        return UNKNOWN
    invocation = invocation.inside(options.value("-d --directory") or ".")
    if options.has("-R --reverse") and not options.operands and not options.has("-i --input -o --output"):
        outputs.reverse_diff(invocation)
    target, source, *_ = [*options.operands, "", ""]
    text = invocation.flow.force(invocation.read(options.value("-i --input") or source or "-"))
    diffs = _file_diffs(text, options.has("-R --reverse"))
    if output := options.value("-o --output"):
        invocation.write("/dev/stdout" if output == "-" else output, invocation.flow.derive(text))
    elif target:
        _edit(invocation, target, diffs[0].hunks if len(diffs) == 1 else [])
    else:
        for diff in diffs:
            _apply(invocation, diff, options.value("-p --strip"))
    return ""


def git_apply(invocation: Invocation, args: list[str]) -> str:
    """`args` are what follows `git apply`."""
    options = parse(args, "-p -C --directory --exclude --include --whitespace --build-fake-ancestor")
    if options.has("--cached") or (options.has("--check --stat --numstat --summary") and not options.has("--apply")):
        return UNKNOWN
    text = "\n".join(invocation.flow.force(invocation.read(name)) for name in options.operands or ["-"])
    is_in_reach = invocation.is_local and is_known(invocation.cwd)
    repository = invocation.world.repository(invocation.cwd) if is_in_reach else None
    if repository and "diff --git " in text:  # such paths start at the top of the work tree
        invocation = invocation.but(cwd=repository.root)
    invocation = invocation.inside(options.value("--directory") or ".")
    for diff in _file_diffs(text, options.has("-R --reverse")):
        names = [_stripped(name, options.value("-p") or "1") for name in (diff.old, diff.new)]
        excluded = any(matches(glob, name) for glob in options.values("--exclude") for name in names)
        included = any(matches(glob, name) for glob in options.values("--include") or ["*"] for name in names)
        if included and not excluded:
            _apply(invocation, diff, options.value("-p") or "1")
            if options.has("--index -3 --3way"):
                invocation.run(["git", "add", "--", names[1]])
    return ""


def _stripped(name: str, strip: str | None) -> str:
    """Without -p, `patch` keeps only the last part of a name."""
    parts = name.split("/")
    return "/".join(parts[min(int(strip), len(parts) - 1) :]) if strip and strip.isdecimal() else parts[-1]


def _apply(invocation: Invocation, diff: _FileDiff, strip: str | None) -> None:
    old, new = _stripped(diff.old, strip), _stripped(diff.new, strip)
    if diff.new == _NOTHING:
        invocation.delete(old)
    elif diff.old == _NOTHING or not (
        invocation.trace.exists(invocation.path(old)) or invocation.trace.exists(invocation.path(new))
    ):
        if not any(hunk.old for hunk in diff.hunks):
            invocation.write(new, "".join(f"{line}\n" for hunk in diff.hunks for line in hunk.new))
    elif diff.renamed:
        invocation.move(old, new)
        if diff.hunks:
            codex.edit(invocation, new, diff.hunks)
    else:
        _edit(invocation, new if invocation.trace.exists(invocation.path(new)) else old, diff.hunks)


def _edit(invocation: Invocation, name: str, hunks: list[Hunk]) -> None:
    if hunks:
        codex.edit(invocation, name, hunks)
    else:
        invocation.write(name, UNKNOWN, "edit")


def _name(text: str) -> str:
    """Git quotes an odd name as C would; other tools put a date after a tab."""
    text = text.partition("\t")[0].strip()
    if len(text) < 2 or not text[0] == text[-1] == '"':
        return text
    return os.fsdecode(codecs.escape_decode(os.fsencode(text[1:-1]), "ignore")[0])


def _file_diffs(text: str, reverse: bool) -> list[_FileDiff]:
    diffs: list[_FileDiff] = []
    in_git_header, previous, old_count, new_count = False, "", 0, 0
    for line in text.replace("\r\n", "\n").split("\n"):
        hunk = diffs[-1].hunks[-1] if diffs and diffs[-1].hunks else None
        if hunk and (len(hunk.old) < old_count or len(hunk.new) < new_count) and line[:1] in " +-\\":
            hunk.take(line)
            continue
        if line.startswith("diff --git "):
            names = line.removeprefix("diff --git ")  # the same name twice, unless later lines say otherwise
            diffs.append(_FileDiff(_name(names[: len(names) // 2]), _name(names[len(names) // 2 :]), []))
            in_git_header = True
        elif line.startswith("+++ ") and previous.startswith("--- "):
            earlier = diffs.pop() if in_git_header else None
            diffs.append(_FileDiff(_name(previous[4:]), _name(line[4:]), [], bool(earlier and earlier.renamed)))
            in_git_header = False
        elif in_git_header:
            diffs[-1] = _with_git_header(diffs[-1], line)
        elif diffs and (ranges := re.match(_RANGES, line)):
            old_count, new_count = int(ranges[2] or 1), int(ranges[4] or 1)
            diffs[-1].hunks.append(Hunk([], [], near=int(ranges[1]) - bool(old_count)))
        previous = line
    if reverse:
        return [d._replace(old=d.new, new=d.old, hunks=[Hunk(h.new, h.old) for h in d.hunks]) for d in diffs]
    return diffs


def _with_git_header(diff: _FileDiff, line: str) -> _FileDiff:
    if line.startswith("rename from "):
        return diff._replace(old="a/" + _name(line.removeprefix("rename from ")), renamed=True)
    if line.startswith("rename to "):
        return diff._replace(new="b/" + _name(line.removeprefix("rename to ")))
    if line.startswith("deleted file mode"):
        return diff._replace(new=_NOTHING)
    return diff._replace(old=_NOTHING) if line.startswith("new file mode") else diff
