"""What cannot be taken back beyond this machine's files: data, cloud resources, releases, messages and money."""

from collections.abc import Iterator

from handrail.analysis.trace import Trace
from handrail.core.effects import Destroy, Publish
from handrail.core.findings import Finding, Rule, Verdict
from handrail.policy.builtin.settings import Settings

_LEAVE = "leave it in place, unless you want it gone"
_DRAFT = "have it prepared as a draft, unless you want it to go out now"
_TEST_MODE = "have it tried in a test mode, unless you want the money moved"
_PRIVATE = "keep it private, unless you want anyone to see it"
_BY_KIND = {
    "database": Rule("database.destroy", Verdict.ASK, "Dropping, emptying or resetting a table or database", _LEAVE),
    "resource": Rule("remote.destroy", Verdict.ASK, "Deleting a cloud resource, volume, backup or record", _LEAVE),
    "infrastructure": Rule(
        "remote.infrastructure", Verdict.ASK, "Applying or destroying infrastructure as code", "read the plan first"
    ),
    "unrecognised": Rule(
        "remote.unrecognised", Verdict.ASK, "A destructive verb given to a program we do not know", _LEAVE
    ),
    "release": Rule("publish.release", Verdict.ASK, "Publishing or withdrawing a package or release", _DRAFT),
    "message": Rule("publish.message", Verdict.ASK, "Sending mail or a message", _DRAFT),
    "payment": Rule("publish.payment", Verdict.ASK, "Moving money", _TEST_MODE),
    "exposure": Rule("publish.exposure", Verdict.ASK, "Making something private public", _PRIVATE),
}
RULES = tuple(_BY_KIND.values())


def _is_local_data(effect: Destroy | Publish) -> bool:
    from handrail.analysis.programs.databases.connections import is_loopback

    if isinstance(effect, Destroy) and effect.rows:
        return all(is_loopback(connection.host) for connection in effect.rows.connections)
    return isinstance(effect, Destroy) and bool(effect.file)


def judge(trace: Trace, settings: Settings) -> Iterator[Finding]:
    for step in trace.steps:
        effect = step.effect
        if not isinstance(effect, Destroy | Publish) or effect.kind not in _BY_KIND:
            continue
        if step.number in trace.chores and (effect.kind == "message" or _is_local_data(effect)):
            continue
        if isinstance(effect, Destroy) and effect.file and step.place.kind == "here":
            from handrail.analysis.losses import is_irreplaceable

            if not is_irreplaceable(trace, effect.file):
                continue
        yield _BY_KIND[effect.kind].finding(step, f"this would {trace.flow.show(effect.says)}", effect.instead)
