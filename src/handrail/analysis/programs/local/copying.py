"""Copying, moving and linking."""

import os
from collections.abc import Callable, Iterator

from handrail.analysis.invocation import Invocation
from handrail.core import limits
from handrail.core.flow import is_known
from handrail.core.options import Options, parse
from handrail.core.paths import parent

Filter = Callable[[str, str, list[str]], list[str]]  # of the names in a folder, those that go to the other one
_VALUED = "-t --target-directory -S --suffix"


def copy(invocation: Invocation, source: str, target: str, overwrite: bool = True, takes: Filter | None = None) -> None:
    """Copy a file or a folder to exactly `target`."""
    trace = invocation.trace
    pending = [(source, target)]
    for source, target in pending:
        exists = invocation.is_local and trace.exists(invocation.path(target, follow=True))
        if not (invocation.is_local and trace.is_dir(invocation.path(source, follow=True))):
            if overwrite or not exists:
                invocation.write(target, "" if source == "/dev/null" else invocation.read(source))
        elif not exists:
            # Nothing can be overwritten in a new folder, so its files are not listed.
            invocation.make_folder(target)
            invocation.read(source)
        else:
            names = trace.names_in(invocation.path(source, follow=True))
            names = takes(source, target, names) if takes else names
            pending += [(f"{source}/{name}", f"{target}/{name}") for name in names]
            if len(pending) > limits.MAX_LISTED_FILES:
                raise limits.LimitExceeded(f"copies over more than {limits.MAX_LISTED_FILES:,} files")


def _pairs(invocation: Invocation, options: Options) -> Iterator[tuple[str, str]]:
    """Each source, and the exact name that it gets."""
    folder = options.value("-t --target-directory")
    if folder is None and len(options.operands) < 2:
        return
    *sources, target = [*options.operands, folder] if folder else options.operands
    is_folder = invocation.is_local and invocation.trace.is_dir(invocation.path(target, follow=True))
    # A name that is unknown altogether may be a folder's. One such as `notes.saved-$(date +%s)` is new.
    into = folder or len(sources) > 1 or is_folder or not is_known(os.path.basename(target)[:1])
    for source in sources:
        if not into and target.endswith("/"):
            into = not invocation.trace.is_dir(invocation.path(source))
        name = os.path.basename(source.rstrip("/"))
        yield source, f"{target}/{name}" if into and not options.has("-T --no-target-directory") else target


def _keeps_old(options: Options) -> bool:
    return options.has("-n --no-clobber -i --interactive -b --backup") or options.value("--update") == "none"


def cp(invocation: Invocation) -> str:
    options = parse(invocation.args, _VALUED)
    for source, target in _pairs(invocation, options):
        copy(invocation, source, target, overwrite=not _keeps_old(options))
    return ""


def install(invocation: Invocation) -> str:
    options = parse(invocation.args, f"{_VALUED} -m --mode -o --owner -g --group")
    for source, target in () if options.has("-d --directory") else _pairs(invocation, options):
        copy(invocation, source, target)
    return ""


def mv(invocation: Invocation) -> str:
    options = parse(invocation.args, _VALUED)
    if options.operands[-1:] == ["/dev/null"]:
        for source in options.operands[:-1]:
            invocation.delete(source, recursive=True)
        return ""
    if options.operands and not options.has("-t --target-directory"):
        options.operands[-1] = _as_if_unset(invocation, options.operands[-1])
    for source, target in _pairs(invocation, options):
        folder = invocation.path(parent(target) or ".", follow=True)
        is_missing = invocation.is_local and is_known(folder) and not invocation.trace.is_dir(folder)
        if len(options.operands) > 2 and is_missing:
            break  # it fails, and leaves the files where a later `rm` finds them
        if not (_keeps_old(options) and invocation.trace.exists(invocation.path(target))):
            invocation.move(source, target)
    return ""


def _as_if_unset(invocation: Invocation, target: str) -> str:
    """A variable that the environment lacks may be empty, and then each file of a loop gets the same name."""
    name, flow = os.path.basename(target), invocation.flow
    emptied = "".join(char for char in name if not (flow.unset_variable(char) and "" in flow.readings(char)))
    return target.removesuffix(name) + emptied if emptied.strip(".") else target


def rename(invocation: Invocation) -> str:
    """Perl's takes a substitution, and util-linux's the old and the new text."""
    options = parse(invocation.args)
    if options.has("-n --nono --no-act --dry-run") or len(options.operands) < 2:
        return ""
    first, second, *rest = options.operands
    for name in [second, *rest] if first.startswith(("s/", "s|", "y/")) else rest:
        edited = invocation.but(stdin=name).run(["sed", "-E", first]) if "/" in first or "|" in first else None
        target = invocation.flow.force(edited).rstrip("\n") if edited else name.replace(first, second, 1)
        if options.has("-f --force") or not invocation.trace.exists(invocation.path(target)):
            invocation.move(name, target)
    return ""


def ln(invocation: Invocation) -> str:
    options = parse(invocation.args, _VALUED)
    if len(options.operands) == 1:
        options.operands.append(".")
    last = options.operands[-1] if options.operands else "."
    if options.has("-n -h --no-dereference") and not invocation.trace.is_dir(invocation.path(last), follow=False):
        options.given.append(("-T", None))
    for source, target in _pairs(invocation, options):
        link = invocation.path(target)
        if invocation.trace.exists(link):
            if not options.has("-f --force"):
                continue
            invocation.delete(target)
        if invocation.is_local and is_known(link):
            start = invocation.inside(parent(link)) if options.has("-s --symbolic") else invocation
            linked = start.path(source, follow=True)
            invocation.write(target, invocation.trace.content(linked))
            invocation.trace.add_link(link, linked)
    return ""
