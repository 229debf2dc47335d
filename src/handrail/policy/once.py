"""Asking once. After a yes, the same question is not put again in that run, if little can come of it.

That holds for skipping git's hooks, for setting up one server, for using one file's credential, and for a local loss of
the same paths that is fully saved. Money, messages, releases, production and remote losses ask each time.
"""

import os
from hashlib import sha256

from handrail.analysis.trace import Trace
from handrail.core.effects import Delete, Destroy, Discard, Write
from handrail.core.findings import Finding, Verdict
from handrail.core.flow import is_known
from handrail.policy.decision import Decision

_KIND = "asked once"
_LOCAL_LOSSES = ("files.unrecoverable", "files.database", "files.outside", "database.destroy", "git.discard")
_TOPICS = {"guard.git-hooks": "skipping git's hooks"}
_SAME_LOSS = "the same loss, as long as it can be undone,"


def apply(decision: Decision) -> Decision:
    """Lifts the asks that this run has had a yes to. The rest are noted, and count once the call has run."""
    trace = decision.trace
    if trace is None or decision.verdict is not Verdict.ASK:
        return decision
    memory = trace.world.memory
    # A yes from a phone or `handrail approve` is for that one call.
    narrow = {record["call"] for record in memory.recall("approved alone")}
    approved = {key for record in memory.recall_ran(_KIND) if record["call"] not in narrow for key in record["keys"]}
    losses = _losses(trace) if decision.is_saved else set()
    findings, topics, new = [], [], set()
    for finding in decision.findings:
        topic, keys = _question(finding, losses)
        if keys and keys <= approved:
            finding = finding._replace(verdict=Verdict.PASS, origin="a yes earlier in this run")
        elif finding.verdict is Verdict.ASK:
            topics.append(topic if keys else "")
            new |= keys
        findings.append(finding)
    if new:
        memory.note(_KIND, trace.world.call.call_id, keys=sorted(new))
    # Nothing is promised if another question about the same call would come again.
    promise = " and ".join(dict.fromkeys(topics)) if all(topics) else ""
    return decision._replace(findings=tuple(findings), remembered=promise)


def _question(finding: Finding, losses: set[str]) -> tuple[str, set[str]]:
    # An ask that the owner has set is the owner's to lift.
    if finding.verdict is not Verdict.ASK or finding.origin or finding.step is None:
        return "", set()
    if topic := finding.topic or _TOPICS.get(finding.rule):
        return topic, {_digest(topic)}
    if finding.rule in _LOCAL_LOSSES and finding.step.place.kind == "here":
        return _SAME_LOSS, {_digest(finding.rule, loss) for loss in losses}
    return "", set()


def _losses(trace: Trace) -> set[str]:
    """Each path or database that loses something. Empty if one is unknown."""
    found: set[str] = set()
    for step in trace.steps:
        effect = step.effect
        if step.old and (isinstance(effect, Delete) or (isinstance(effect, Write) and effect.mode == "replace")):
            found.add(step.old)
        elif isinstance(effect, Discard):
            found.update(effect.paths, (f"{effect.repo} {ref}" for ref in effect.refs))
        elif isinstance(effect, Destroy):
            found.add(" ".join((effect.file, *effect.targets, effect.says)))
    return found if all(map(is_known, found)) else set()


def _digest(*parts: str) -> str:
    """A path or an address may hold a secret."""
    return sha256(os.fsencode("\0".join(parts))).hexdigest()[:16]
