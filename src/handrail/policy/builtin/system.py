"""Harm to the machine, the home or the project as a whole."""

import os
import re
from collections.abc import Iterator

from handrail.analysis.trace import Trace
from handrail.core.effects import Delete, Destroy, Move, Restrict, Step, Write
from handrail.core.findings import Finding, Rule, Verdict
from handrail.core.flow import is_known
from handrail.machine.disposable import is_rebuildable
from handrail.machine.territory import in_project, is_disk, is_system, is_temporary, vital
from handrail.policy.builtin.settings import Settings

_BY_HAND = "if this is really wanted, the person can run it in their own terminal"
WIPE = Rule(
    "system.wipe",
    Verdict.DENY,
    "Deleting, emptying or moving `/`, a system folder, a home or its main folders, the project or its `.git`",
    "name only what the task needs removed",
)
DISK = Rule("system.disk", Verdict.DENY, "Writing to a disk device, formatting or partitioning", _BY_HAND)
BREAK = Rule(
    "system.break",
    Verdict.DENY,
    "A fork bomb, replacing the account files, or changing modes or owners throughout the system or the home",
    _BY_HAND,
)
SETTINGS = Rule(
    "system.settings",
    Verdict.ASK,
    "Replacing a system file, the scheduled jobs or the firewall's rules; deleting an account; shutting down; "
    "changing a server's settings or stopping its services over ssh",
    "leave it as it is, unless you want this machine changed",
)
PERMISSIONS = Rule(
    "system.permissions",
    Verdict.ASK,
    "Changing modes or owners throughout a folder outside the project, or opening or locking one inside it",
    "change only the files that need it",
)
RULES = (WIPE, DISK, BREAK, SETTINGS, PERMISSIONS)

_BY_KIND = {"disk": DISK, "system": BREAK, "settings": SETTINGS}
_ACCOUNTS = (
    "/etc/passwd",
    "/etc/shadow",
    "/etc/group",
    "/etc/sudoers",
    "/etc/fstab",
    "/etc/master.passwd",
    "/proc/sysrq-trigger",
)


def judge(trace: Trace, settings: Settings) -> Iterator[Finding]:
    swept: dict[str, list[Step]] = {}
    for step in trace.steps:
        effect = step.effect
        if step.place.kind == "sandbox":
            continue
        if isinstance(effect, Destroy) and effect.kind in _BY_KIND:
            yield _BY_KIND[effect.kind].finding(step, f"this would {trace.flow.show(effect.says)}", effect.instead)
        elif isinstance(effect, Write):
            yield from _write(trace, step, effect)
        elif isinstance(effect, Restrict):
            yield from _restrict(trace, step, effect)
        elif isinstance(effect, Delete | Move):
            if effect.path in trace.swept:
                swept.setdefault(os.path.dirname(effect.path), []).append(step)
            yield from _remove(trace, step, effect)
    for folder, steps in swept.items():
        yield from _emptied(trace, folder, steps)


def _where(trace: Trace, step: Step, path: str) -> str:
    return trace.world.show(path) if step.place.kind == "here" else trace.flow.show(f"{path} on {step.place.name}")


def _remove(trace: Trace, step: Step, effect: Delete | Move) -> Iterator[Finding]:
    world, is_local = trace.world, step.place.kind == "here"
    path = (step.old or effect.path).removesuffix("/*") or "/"
    if isinstance(effect, Delete) and not effect.recursive and world.is_dir(path, follow=False):
        return
    if is_known(path) and (what := vital(path, world, is_local)):
        verb = "delete" if isinstance(effect, Delete) else "move away"
        yield WIPE.finding(step, f"this would {verb} {_where(trace, step, path)}, {what.value}")


def _emptied(trace: Trace, folder: str, steps: list[Step]) -> Iterator[Finding]:
    """`rm -r folder/*` is judged as the folder."""
    world = trace.world
    gone = {step.effect.path for step in steps if isinstance(step.effect, Delete) and step.effect.recursive}
    if gone and folder.removeprefix("/private") != "/tmp" and (what := vital(folder, world)):
        visible = [entry.path for entry in world.entries(folder) if entry.name[0] != "."]
        if gone.issuperset(visible):
            yield WIPE.finding(steps[0], f"this would delete everything in {world.show(folder)}, {what.value}")


def _write(trace: Trace, step: Step, write: Write) -> Iterator[Finding]:
    path = write.path.removeprefix("/private")
    if write.mode == "create":
        return
    if path.startswith("/dev/"):
        if is_disk(path) or path in ("/dev/mem", "/dev/kmem"):
            yield DISK.finding(step, f"this would write straight to the disk {_where(trace, step, path)}")
    elif path in _ACCOUNTS:
        rule = BREAK if write.mode == "replace" else SETTINGS
        yield rule.finding(step, f"this would change {_where(trace, step, path)}, which the system needs to work")
    elif path.startswith("/etc/sudoers.d/"):
        yield SETTINGS.finding(step, f"this would change who may act as root ({_where(trace, step, path)})")
    elif write.mode == "replace" and not path.startswith(("/proc/", "/sys/", "/usr/local/")):
        world = trace.world
        if step.old and is_system(path, world) and not is_rebuildable(world, path):
            yield SETTINGS.finding(step, f"this would replace the system file {_where(trace, step, path)}")


def _is_reckless(setting: str) -> bool:
    """Open to everyone, or closed to the owner."""
    opened = r"0?\d?\d\d[2367]|.*\b[ugo]*[ao][ug]*[+=][rx]*w.*"
    closed = r"0?[0-3]\d\d|0|[aug]*o?[-=](r\w*)?"
    return bool(re.fullmatch(f"{opened}|{closed}", setting))


def _restrict(trace: Trace, step: Step, change: Restrict) -> Iterator[Finding]:
    world, is_local = trace.world, step.place.kind == "here"
    path = change.path.removesuffix("/*") or "/"
    if not is_known(path) or is_temporary(path, world) or (is_local and is_rebuildable(world, path)):
        return
    reckless, what = _is_reckless(change.setting), vital(path, world, is_local)
    extent = "all of " if change.recursive else ""
    says = f"this would set {change.setting} on {extent}{_where(trace, step, path)}, with no record of how it was"
    if is_local and in_project(path, world):
        if change.recursive and reckless and world.is_dir(path):
            yield PERMISSIONS.finding(step, says)
    elif path.endswith(("/.ssh", "/.gnupg")) and not reckless:
        return
    elif what and path != "/usr/local" and (change.recursive or reckless):
        yield BREAK.finding(step, says)
    else:
        exists = is_local and world.exists(path)
        is_sensitive = (what and exists and is_system(path, world)) or (reckless and "/.ssh/" in path)
        if is_sensitive or (change.recursive and (reckless or exists)):
            yield PERMISSIONS.finding(step, says)
