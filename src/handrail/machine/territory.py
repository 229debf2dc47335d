"""Where a path lies: in the project, in a temporary folder, or among what no task may wipe."""

import re
from enum import Enum

from handrail.core import wildcards
from handrail.core.paths import is_absolute, is_within, share_of
from handrail.machine import spelling
from handrail.machine.world import World

_TEMPORARY = tuple("/tmp /var/tmp /private/tmp /private/var/tmp /var/folders /private/var/folders /dev/shm".split())
_OWN_FILES = ("desktop", "documents", "downloads", "pictures", "photos", "music", "movies", "videos")
# From the home, in lower case. `*` stays within one name.
_MAIN_FOLDERS = (
    *_OWN_FILES,
    *(".ssh", ".gnupg", ".config", ".local", "appdata", "appdata/local", "appdata/locallow", "appdata/roaming"),
    *("library", "library/application support", "library/preferences", "library/keychains", "library/containers"),
    *("library/group containers", "library/mail", "library/messages", "pictures/*.photoslibrary", "ntuser.dat"),
)
_SYNCED_FOLDERS = (
    *("library/mobile documents", "library/mobile documents/*", "library/cloudstorage", "library/cloudstorage/*"),
    *("library/cloudstorage/*/my drive", "library/cloudstorage/*/shared drives", "iclouddrive", "icloud drive*"),
    *("onedrive", "onedrive - *", "dropbox", "dropbox (*)", "* dropbox", "google drive", "google drive/my drive"),
    *("my drive", "box", "box sync", "nextcloud", "owncloud", "pcloud drive", "proton drive"),
)
# As Linux, macOS and the BSDs name them. LVM's are /dev/GROUP/VOLUME, and a group's name tends to hold "vg".
_DISKS = (
    r"/dev/(sd|hd|x?vd|nvme|mmcblk|r?disk|md|dm-|mapper/|nbd|root|zvol/|[^/]*vg[^/]*/"
    r"|(a?da|nda|rbd|drbd|bcache|pmem|mtd|mtdblock)\d)"
)
_HOME_PARENTS = ("home", "users")
# How many levels of each top folder belong to the system itself.
_SYSTEM_DEPTH = {
    **dict.fromkeys(
        "bin sbin boot lib lib32 lib64 libx32 etc system windows sys proc dev usr var library nix".split(), 2
    ),
    **dict.fromkeys("opt srv mnt media volumes applications snap run tmp private home users programdata".split(), 1),
    **dict.fromkeys(("program files", "program files (x86)", "recovery", "system volume information"), 1),
}
_SYSTEM_SUBTREES = frozenset(
    "usr/bin usr/sbin usr/lib usr/lib64 usr/libexec system/library system/volumes "
    "windows/system32 windows/syswow64".split()
)


class Vital(Enum):
    """What no task may wipe. Each value is how a message names it."""

    DISK = "the whole disk"
    PROJECT = "the whole project"
    HISTORY = "the project's whole history"
    HOME = "the home folder"
    ABOVE_HOME = "the folder that holds the home"
    ABOVE_PROJECT = "the folder that holds the project"
    MAIN_FOLDER = "a main folder of the home"
    SYNCED = "a whole synced folder, here and on the person's other devices"
    OTHER_HOME = "a home folder"
    OTHER_MAIN_FOLDER = "a main folder of a home"
    SYSTEM = "part of the operating system"


def is_disk(path: str) -> bool:
    return path.startswith("/dev/") and bool(re.match(_DISKS, path))


def _parts(path: str) -> list[str]:
    """In lower case, from the top of its drive: /c/Users, /mnt/c/Users and /Users are alike."""
    parts = [part for part in spelling.without_drive(path).lower().split("/") if part]
    if parts[:3] == ["system", "volumes", "data"]:
        del parts[:3]
    return parts[1:] if parts[:1] == ["private"] and len(parts) > 1 else parts


def _projects(world: World) -> list[str]:
    """The project, and each other folder that is open beside it in the editor."""
    roots = [root for root in map(world.real, world.call.workspace) if not is_within(world.home, root)]
    return [world.project, *roots] if world.project else roots


def in_project(path: str, world: World) -> bool:
    """In the project, in another work tree of its repository, or in another root of the workspace."""
    if any(is_within(path, root) for root in _projects(world)):
        return True
    if world.project is None:
        return False
    repository = world.repository(path)
    return repository is not None and _common_git_dir(world, world.project) == _common_git_dir(world, repository.root)


def _common_git_dir(world: World, root: str) -> str:
    pointer = (world.text(f"{root}/.git") or "").removeprefix("gitdir:").strip()
    return world.real(pointer.rpartition("/worktrees/")[0]) if "/worktrees/" in pointer else f"{root}/.git"


def is_temporary(path: str, world: World) -> bool:
    """Below a temporary folder. A home or a project that lives in one is not temporary."""
    env = world.env
    given = [env.get(name, "") for name in ("TMPDIR", "TEMP", "TMP")]
    named = [world.real(folder) for folder in given if is_absolute(spelling.canonical(folder))]
    folders = [folder for folder in (*_TEMPORARY, *named) if path != folder and is_within(path, folder)]
    if not folders:
        return "/appdata/local/temp/" in path.lower() or _parts(path)[:-1][:2] in (["windows", "temp"], ["temp"])
    kept = [world.home, *_projects(world)]
    deepest = max(folders, key=len)
    return deepest != "/" and not any(
        is_within(folder, path) or (is_within(path, folder) and len(folder) >= len(deepest)) for folder in kept
    )


def is_system(path: str, world: World) -> bool:
    """Anywhere in the operating system's own folders."""
    top = _parts(path)[:1]
    if not top or top[0] not in _SYSTEM_DEPTH or top[0] in (*_HOME_PARENTS, "tmp", "mnt", "media", "volumes"):
        return False
    return not (is_within(path, world.home) or in_project(path, world) or is_temporary(path, world))


def _fits(relative: str, patterns: tuple[str, ...]) -> bool:
    depth = relative.count("/")
    return wildcards.matches_any((pattern for pattern in patterns if pattern.count("/") == depth), relative)


def _in_home(relative: str) -> Vital | None:
    if _fits(relative, _SYNCED_FOLDERS):
        return Vital.SYNCED
    folder, _, name = relative.rpartition("/")
    # iCloud and OneDrive take over the Desktop and Documents.
    is_taken_over = name in _OWN_FILES and _fits(folder, _SYNCED_FOLDERS)
    return Vital.MAIN_FOLDER if is_taken_over or _fits(relative, _MAIN_FOLDERS) else None


def vital(path: str, world: World, is_local: bool = True) -> Vital | None:
    """What `path` is, if wiping it can never be an agent's task."""
    parts = _parts(path)
    if not parts or path == share_of(path):
        return Vital.DISK
    if is_local:
        projects = _projects(world)
        if path in projects:
            return Vital.PROJECT
        if path.endswith("/.git") and path.removesuffix("/.git") in projects:
            return Vital.HISTORY
        if is_within(world.home, path):
            return Vital.HOME if path == world.home else Vital.ABOVE_HOME
        if any(is_within(root, path) for root in projects):
            return Vital.ABOVE_PROJECT
        if is_within(path, world.home):
            return _in_home(path[len(world.home) + 1 :].lower())
        if in_project(path, world) or is_temporary(path, world):
            return None
    if parts[0] in ("root", *_HOME_PARENTS):
        below = parts[1 if parts[0] == "root" else 2 :]
        if not below:
            return Vital.OTHER_HOME
        return Vital.OTHER_MAIN_FOLDER if _in_home("/".join(below)) else None
    if parts[:2] == ["windows", "temp"]:
        return None
    if parts[0] in ("var", "library") and parts[1:2] in (["cache"], ["caches"], ["tmp"], ["www"]):
        return None
    depth = 3 if "/".join(parts[:2]) in _SYSTEM_SUBTREES else _SYSTEM_DEPTH.get(parts[0], 0)
    return Vital.SYSTEM if len(parts) <= depth else None
