"""The processes that are running now."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import psutil

from handrail.core.paths import is_within
from handrail.machine import spelling

_COMMAND_NAME_CHARS = 15  # Linux keeps no more of a name, and that is what pkill sees


class Process(NamedTuple):
    pid: int
    parent: int
    name: str
    argv: tuple[str, ...]
    cwd: str  # empty if we may not see it

    @property
    def names(self) -> set[str]:
        """Each name by which a program may pick it."""
        return {self.name, self.name[:_COMMAND_NAME_CHARS], spelling.program_name(self.argv[0])}

    def uses(self, path: str) -> bool:
        with suppress(psutil.Error, OSError):
            return self.cwd == path or any(
                spelling.canonical(file.path) == path for file in psutil.Process(self.pid).open_files()
            )
        return False

    def is_in(self, folder: str) -> bool:
        """Whether it works in the folder, or runs something from it."""
        return is_within(self.cwd, folder) or any(is_within(spelling.canonical(word), folder) for word in self.argv)

    def has_in_environment(self, value: str) -> bool:
        with suppress(psutil.Error, OSError):
            return value in psutil.Process(self.pid).environ().values()
        return False


def table(of_all_users: bool) -> dict[int, Process]:
    """Those that a signal would reach, by id. The kernel's threads and dead processes have no command."""
    return {process.pid: process for process in _processes(of_all_users)}


def _processes(of_all_users: bool) -> Iterator[Process]:
    for pid in psutil.pids():
        with suppress(psutil.NoSuchProcess, OSError):  # Windows will not describe some of its own
            found = psutil.Process(pid).as_dict(["ppid", "name", "cmdline", "cwd"])
            # Only the user's own processes show their folder, and only those take the user's signals.
            if found["cmdline"] and (found["cwd"] or of_all_users):
                cwd = spelling.canonical(found["cwd"] or "")
                yield Process(pid, found["ppid"] or 0, found["name"] or "", tuple(found["cmdline"]), cwd)


def runs_emulator() -> bool:
    """Android's, which is started with the name of a virtual device."""
    return any(
        spelling.program_name(process.argv[0]).startswith(("qemu-system-", "emulator"))
        and any(word == "-avd" or word.startswith("@") for word in process.argv)
        for process in _processes(of_all_users=False)
    )


def lineage(pid: int, processes: dict[int, Process]) -> Iterator[Process]:
    """A process, its parent, and so on."""
    seen = set()
    while pid in processes and pid not in seen:
        seen.add(pid)
        yield processes[pid]
        pid = processes[pid].parent


def listening(kind: Any) -> Iterator[tuple[int | None, Any]]:
    """The addresses of psutil's `kind` that wait for callers, each with its process if we may see that."""
    try:
        found: list[tuple[int | None, Any]] = [(it.pid, it) for it in psutil.net_connections(kind)]
    except psutil.AccessDenied:  # macOS shows each user only their own
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                found += [(process.pid, it) for it in process.net_connections(kind)]
    waiting = [(pid, it.laddr) for pid, it in found if it.laddr and (kind == "unix" or not it.raddr)]
    # A connection that waits to be accepted bears the socket's name, and belongs to no process yet.
    held = {address for pid, address in waiting if pid and kind == "unix"}
    return ((pid, address) for pid, address in waiting if pid or address not in held)
