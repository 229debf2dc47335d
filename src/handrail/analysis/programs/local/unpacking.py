"""Unpacking an archive, and the files that it replaces."""

import os

from handrail.analysis.bash.patterns import matches
from handrail.analysis.invocation import Invocation
from handrail.analysis.programs.git import outputs
from handrail.core.flow import UNKNOWN, is_known
from handrail.core.options import Options, parse

_MOST_MEMBERS = 20_000
_MOST_UNPACKED_BYTES = 200_000_000  # of a compressed tar, which has no index and must be read through


def unpack(invocation: Invocation, archive: str, folder: str, wanted: list[str]) -> None:
    """A library's way: the wanted members, or else all, replace what is there."""
    invocation.inside(folder).swap(())
    _overwrite(invocation, archive, folder, _chosen(_members(invocation, archive), wanted, []))


def unzip(invocation: Invocation) -> str:
    cut = invocation.args.index("-x") if "-x" in invocation.args else len(invocation.args)
    options, after = parse(invocation.args[:cut], "-d -P"), parse(invocation.args[cut + 1 :], "-d")
    if not options.operands:
        return UNKNOWN
    archive, *wanted = options.operands
    if options.has("-p -c"):
        return invocation.flow.derive(invocation.read(archive))
    if options.has("-l -t -v -z -Z"):
        return UNKNOWN
    folder = options.value("-d") or after.value("-d") or "."
    invocation.inside(folder).swap(())
    # Without -o it stops at its own question, unless an answer is piped in.
    if (options.has("-o") or invocation.stdin is not None) and not options.has("-n"):
        names = _chosen(_members(invocation, archive) or _members(invocation, f"{archive}.zip"), wanted, after.operands)
        _overwrite(
            invocation, archive, folder, [os.path.basename(name) if options.has("-j") else name for name in names]
        )
    return UNKNOWN


def untar(invocation: Invocation, options: Options) -> None:
    """For `tar` in its extracting mode."""
    if options.has("-O --to-stdout"):
        return
    archive, folder = options.value("-f --file"), options.value("-C --directory") or "."
    invocation.inside(folder).swap(())
    if archive in (None, "-") and not options.has("-k --keep-old-files --skip-old-files --to-command"):
        outputs.unpack_archive(invocation.inside(folder))
    if not archive or options.has("-k --keep-old-files --skip-old-files --transform"):
        return
    strip = options.value("--strip-components") or "0"
    names = _chosen(_members(invocation, archive), options.operands, options.values("--exclude"))
    kept = ["/".join(name.split("/")[int(strip) :]) for name in names] if strip.isdecimal() else []
    _overwrite(invocation, archive, folder, kept)


def _chosen(names: list[str], wanted: list[str], excluded: list[str]) -> list[str]:
    def is_wanted(name: str) -> bool:
        return any(matches(glob, name) or matches(f"{glob.rstrip('/')}/*", name) for glob in wanted)

    def is_excluded(name: str) -> bool:
        return any(matches(f"*/{glob.rstrip('/')}/*", f"/{name}/") for glob in excluded)

    return [name for name in names if (not wanted or is_wanted(name)) and not is_excluded(name)]


def _members(invocation: Invocation, archive: str) -> list[str]:
    """The files in an archive that is on disk now, as far as they can be listed quickly."""
    path = invocation.path(archive, follow=True)
    is_on_disk = invocation.is_local and path not in invocation.trace.written
    if not is_on_disk or not invocation.world.is_file(path := invocation.trace.on_disk(path)):
        return []
    import tarfile
    import zipfile

    names: list[str] = []
    try:
        if invocation.world.head(path, 2) == b"PK":
            with zipfile.ZipFile(path) as zipped:
                return [name for name in zipped.namelist()[:_MOST_MEMBERS] if not name.endswith("/")]
        with tarfile.open(path) as tar:
            most = _MOST_UNPACKED_BYTES // (1 if invocation.world.head(path, 2) == b"\x1f\x8b" else 20)
            for member in tar:
                names += [] if member.isdir() else [member.name]
                if len(names) >= _MOST_MEMBERS or member.offset_data + member.size > most:
                    break
    except Exception:  # each decompressor has errors of its own, and a broken archive unpacks no further either
        return names
    return names


def _overwrite(invocation: Invocation, archive: str, folder: str, names: list[str]) -> None:
    """New files are no loss, and there may be thousands, so only those that replace one are listed."""
    inside = invocation.inside(folder)
    if not names or not is_known(inside.cwd):
        return
    present = {".", *invocation.trace.names_in(inside.cwd)}
    content = invocation.flow.derive(invocation.read(archive))
    for name in (name.lstrip("/") for name in names):
        is_safe = name and ".." not in name.split("/")  # both programs refuse to leave the folder
        if is_safe and name.partition("/")[0] in present and invocation.trace.exists(inside.path(name)):
            inside.write(name, content)
