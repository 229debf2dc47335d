"""Programs that format, partition or erase disks."""

from handrail.analysis import catalog
from handrail.analysis.invocation import Invocation
from handrail.core.effects import Destroy
from handrail.core.flow import is_known
from handrail.core.options import parse
from handrail.core.paths import is_absolute

# The arguments with which each of these changes a disk. With others it only reports.
_WRITING = {
    "wipefs": "-a --all -o --offset -af -fa",
    "sgdisk": "-Z --zap-all -z --zap -o --clear -d --delete -n --new -R --replicate -og -l --load-backup",
    "sfdisk": "--delete --wipe",
    "parted": "mklabel mktable mkpart rm resizepart",
    "badblocks": "-w -wsv -wv -svw -ws",
    "hdparm": "--security-erase --security-erase-enhanced --trim-sector-ranges",
    "nvme": "format sanitize delete-ns",
    "cryptsetup": "luksFormat luksErase erase luksHeaderRestore",
    "mdadm": "--zero-superblock --create -C",
    "diskutil": "eraseDisk eraseVolume zeroDisk randomDisk secureErase partitionDisk reformat deleteVolume "
    "deleteContainer deleteVolumeGroup resetFusion delete",
}
_SCRIPTABLE = ("fdisk", "sfdisk", "gdisk")


def _erase(invocation: Invocation, operands: list[str]) -> None:
    devices = [name for name in operands if name.startswith(("/dev/", "disk")) or not is_known(name[:1])]
    for device in devices:
        invocation.emit(Destroy("disk", f"erase the disk {device}"))
    if not devices and invocation.name == "diskutil":
        invocation.emit(Destroy("disk", f"erase the disk {operands[-1]}"))


def erase(invocation: Invocation) -> None:
    options = parse(invocation.args, "-t --type -L -b -E -O -U -N -i -m -I")
    if options.has("-V --help --version") or (options.has("-n") and invocation.name.startswith(("mke2fs", "mkfs.ext"))):
        return
    _erase(invocation, [invocation.path(name, follow=True) if is_absolute(name) else name for name in options.operands])
    for name in options.operands[-1:]:
        if not name.startswith("/dev/") and invocation.trace.exists(invocation.path(name)):
            invocation.write(name)


def by_arguments(invocation: Invocation) -> None:
    given = {
        arg.partition("=")[0].lower() if invocation.name == "diskutil" else arg.partition("=")[0]
        for arg in invocation.args
    }
    writing = _WRITING.get(invocation.name, "")
    scripted = invocation.name in _SCRIPTABLE and invocation.stdin is not None
    dry = not given.isdisjoint({"--no-act", "--pretend", "-P"}) or (invocation.name == "wipefs" and "-n" in given)
    if not dry and (
        scripted or not given.isdisjoint((writing.lower() if invocation.name == "diskutil" else writing).split())
    ):
        _erase(invocation, [arg for arg in invocation.args if not arg.startswith("-")])
    elif not given.isdisjoint({"luksRemoveKey", "luksKillSlot"}):
        invocation.emit(Destroy("resource", "remove a key of an encrypted disk, which cannot be opened without one"))


def zpool(invocation: Invocation) -> str | None:
    options = parse(invocation.args, "-o -O -m -R")
    if options.operands[:1] in (["create"], ["labelclear"]) and not options.has("-n --help"):
        _erase(invocation, [name for name in options.operands if name.startswith("/dev/")])
    return catalog.run(invocation)


def remove_volume(invocation: Invocation) -> None:
    options = parse(invocation.args, "--reportformat --config --devices -S --select")
    if options.operands and not options.has("-t --test -h --help"):
        invocation.emit(Destroy("resource", f"remove the volume {options.operands[0]} and all that it holds"))
