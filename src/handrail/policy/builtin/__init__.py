"""The built-in rules. Each subject is a module with `RULES` and `judge(trace, settings)`, loaded when it has work."""

from collections.abc import Iterator
from importlib import import_module

from handrail.analysis.trace import Trace
from handrail.core import effects as fx
from handrail.core.findings import Finding, Rule, Verdict
from handrail.core.limits import LimitExceeded, reason
from handrail.policy.builtin.settings import Settings

TOO_LARGE = Rule(
    "call.too-large",
    Verdict.ASK,
    "A call beyond the limits on size, nesting or expansion",
    "split it into smaller commands",
)
NO_SNAPSHOT = Rule(
    "undo.no-snapshot",
    Verdict.ASK,
    "Destroying local work of which no snapshot can be taken: too large, too slow, unreadable, or no room",
    "leave it in place, unless you can do without it",
)
LOSS = Rule(
    "undo.loss",
    Verdict.PASS,
    "Work that a call turned out to have destroyed. It is reported afterwards, with the command that brings it back",
)

_FILE_CHANGES = {fx.Write, fx.Delete, fx.Move, fx.Restrict}
_REMOTE_CHANGES = {fx.Change, fx.Destroy, fx.Publish}
_SUBJECTS: dict[str, set[type]] = {
    "system": {*_FILE_CHANGES, fx.Destroy},
    "processes": {fx.Kill, fx.Service},
    "servers": {*_FILE_CHANGES, fx.Kill, fx.Service},
    "guard": {*_FILE_CHANGES, fx.Disarm, fx.Read},
    "hooks": {*_FILE_CHANGES},
    "protected": {*_FILE_CHANGES},
    "files": {fx.Write, fx.Delete},
    "git": {fx.Discard, fx.Push},
    "code": {fx.Execute, fx.Opaque},
    "remote": {fx.Destroy, fx.Publish},
    "production": {*_FILE_CHANGES, *_REMOTE_CHANGES},
    "secrets": {fx.Run, fx.Read, fx.Print, fx.Send, fx.Serve, fx.Write, fx.Commit, fx.Push, *_REMOTE_CHANGES},
    "spending": {fx.Spend},
}


def rules() -> list[Rule]:
    subjects = [import_module(f"{__name__}.{name}") for name in _SUBJECTS]
    return [*(rule for subject in subjects for rule in subject.RULES), TOO_LARGE, NO_SNAPSHOT]


def too_large(why: str) -> Finding:
    return TOO_LARGE.finding(None, f"this call {why}, so it cannot be checked")


def subjects(trace: Trace) -> list[str]:
    """Those that have something to say of this trace."""
    present = {type(step.effect) for step in trace.steps}
    found = [name for name, kinds in _SUBJECTS.items() if not kinds.isdisjoint(present)]
    if "servers" in found and all(step.place.kind != "remote" for step in trace.steps):
        found.remove("servers")
    return found


def judge(subject: str, trace: Trace, settings: Settings) -> Iterator[Finding]:
    try:
        for finding in import_module(f"{__name__}.{subject}").judge(trace, settings):
            if not (finding.step and (finding.step.is_routine or _is_routine_on_phone(trace, finding.step))):
                yield finding
    except (LimitExceeded, RecursionError) as error:
        yield too_large(reason(error))


class _Emulator:
    """The process table is read once for a call, which may clear many apps."""

    def __init__(self) -> None:
        from handrail.machine.processes import runs_emulator

        self.is_running = runs_emulator()


def _is_routine_on_phone(trace: Trace, step: fx.Step) -> bool:
    """A restart, or any loss on an emulator. adb will not choose between two devices, so one that runs is meant."""
    if step.place.kind != "device" or not isinstance(step.effect, fx.Delete | fx.Destroy):
        return False
    if isinstance(step.effect, fx.Destroy) and step.effect.kind == "settings":
        return True
    name = step.place.name
    return trace.state(_Emulator).is_running if name == fx.ANY_PHONE else name.startswith("emulator")
