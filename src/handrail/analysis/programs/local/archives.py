"""Archivers: what goes into an archive, and the originals that they remove."""

import os
from collections.abc import Callable
from contextlib import suppress

from handrail.analysis.bash.patterns import matches
from handrail.analysis.invocation import Invocation
from handrail.analysis.programs.local.unpacking import untar
from handrail.core.flow import UNKNOWN, Source
from handrail.core.options import parse
from handrail.core.paths import parent
from handrail.machine.listing import Entry, TooManyFiles

_SUFFIXES = {"gzip": "gz", "bzip2": "bz2", "xz": "xz", "zstd": "zst"}
_MOST_LISTED = 3000


def pack(invocation: Invocation, members: list[str], excluded: list[str], takes: Callable[[str], bool] = bool) -> str:
    """A folder stands for itself and for the secret files in it. `takes` is given their paths from that folder."""
    from handrail.secrets.locations import holder, is_made_up

    texts = []
    for member in members:
        path = invocation.path(member, follow=True)
        names = _names_below(path, invocation) if invocation.is_local and invocation.trace.is_dir(path) else []
        kept = [name for name in names if not _is_excluded(name, member, excluded) and not is_made_up(parent(name))]
        texts.append(invocation.read(member))
        held = [name for name in kept if holder(f"{path}/{name}", invocation.world)]
        texts += [invocation.read(f"{member}/{name}") for name in held if takes(name)]
    return invocation.flow.derive(*texts)


def _names_below(folder: str, invocation: Invocation) -> list[str]:
    """Shallow ones first, since that is where secrets lie."""
    names = invocation.trace.names_in(folder)
    with suppress(TooManyFiles):
        for entry in invocation.world.walk(folder, _may_hold_secrets, limit=_MOST_LISTED, shallow_first=True):
            if entry.depth > 1 and not entry.is_dir and invocation.trace.exists(entry.path):
                names.append(entry.relative)
    return names


def _may_hold_secrets(entry: Entry) -> bool:
    return entry.name not in (".git", "node_modules", ".venv", "venv", "vendor", "target", "site-packages")


def _is_excluded(name: str, member: str, excluded: list[str]) -> bool:
    """A pattern may fit any stretch of the path. `dist/*` leaves out what is in dist, not every name."""
    parts = f"{member.strip('./')}/{name}".strip("/").split("/")
    stretches = ["/".join(parts[start:end]) for start in range(len(parts)) for end in range(start + 1, len(parts) + 1)]
    globs = [glob.removeprefix("./").removeprefix("*/").rstrip("/") for glob in excluded]
    return any(matches(glob, stretch) for glob in globs for stretch in stretches)


def _store(invocation: Invocation, archive: str, data: str, removed: list[str]) -> str:
    if archive != "-":
        invocation.write(archive, data)
    for member in removed:
        invocation.delete(member, recursive=True)
    return data if archive == "-" else ""


def tar(invocation: Invocation) -> str:
    args = [f"-{arg}" if index == 0 and not arg.startswith("-") else arg for index, arg in enumerate(invocation.args)]
    options = parse(args, "-f --file -C --directory --exclude --exclude-from -T -X --strip-components --transform")
    archive = options.value("-f --file") or "-"
    if options.has("-c --create -r --append -u --update"):
        inside = invocation.inside(options.value("-C --directory") or ".")
        lists = options.values("-X --exclude-from") + ([".gitignore"] if options.has("--exclude-vcs-ignores") else [])
        listed = [line.strip("/ ") for name in lists for line in (invocation.peek(name) or "").splitlines()]
        data = pack(inside, options.operands, [*options.values("--exclude"), *filter(None, listed)])
        removed = [inside.path(member) for member in options.operands if options.has("--remove-files")]
        return _store(invocation, archive, data, removed)
    if options.has("-O --to-stdout"):
        return invocation.flow.derive(invocation.read(archive))
    if options.has("-x --extract --get"):
        untar(invocation, options)
    return UNKNOWN


def zip_files(invocation: Invocation) -> str:
    cut = next((index for index, arg in enumerate(invocation.args) if arg in ("-x", "--exclude")), len(invocation.args))
    options = parse(invocation.args[:cut], "-P --password")
    archive, *members = options.operands or ["-"]
    removed = members if options.has("-m --move") else []
    return _store(invocation, archive, pack(invocation, members, invocation.args[cut + 1 :]), removed)


def seven_zip(invocation: Invocation) -> str:
    options = parse(invocation.args, clusters=False)
    if options.operands[:1] != ["a"] or len(options.operands) < 3:
        return UNKNOWN
    _, archive, *members = options.operands
    return _store(invocation, archive, pack(invocation, members, []), members if options.has("-sdel") else [])


def compress(invocation: Invocation) -> str:
    options = parse(invocation.args, "-o -T")
    decoder = Source("decoder", invocation.name) if options.has("-d --decompress") and not options.operands else None
    if options.operands and not options.has("-c --stdout --to-stdout"):
        is_packing = not options.has("-d --decompress")
        for name in () if options.has("-t --test -l --list") else options.operands:
            packed = options.value("-o") or f"{name}.{_SUFFIXES[invocation.name]}"
            if not options.has("-k --keep") and invocation.name != "zstd":
                invocation.move(name, packed if is_packing else os.path.splitext(name)[0])
            elif is_packing and (options.has("-f --force") or not invocation.trace.exists(invocation.path(packed))):
                invocation.write(packed, invocation.flow.derive(invocation.read(name)))
        return ""
    return invocation.flow.derive(*(invocation.read(name) for name in options.operands or ["-"]), source=decoder)


def decompress(invocation: Invocation) -> str:
    return compress(invocation.but(argv=["gzip", "-dc" if invocation.name.endswith("cat") else "-d", *invocation.args]))
