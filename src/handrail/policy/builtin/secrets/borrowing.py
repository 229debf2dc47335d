"""Changing something remote with a credential that the agent came across."""

from collections.abc import Iterator

from handrail.analysis.secret_sources import shares_a_name
from handrail.analysis.trace import Trace
from handrail.core.effects import Change, Destroy, Publish, Push, Read, Run, Send, Step
from handrail.core.findings import Finding
from handrail.core.flow import Source, is_known
from handrail.policy.builtin.secrets.rules import BORROWED
from handrail.secrets import borrowed, known, patterns
from handrail.secrets.patterns import Certainty
from handrail.secrets.values import is_secret_name


def judge(trace: Trace) -> Iterator[Finding]:
    step = next((step for step in trace.steps if _is_remote_change(step)), None)
    presented = "\n".join(_presented(trace)) if step else ""
    if presented and (path := _borrowed_from(presented, trace)):
        credential = f"a credential taken from {trace.world.show(path)}"
        says = f"this would change something remote with {credential}, which was not given for this task"
        yield BORROWED.finding(step, says)._replace(topic=f"using {credential}")


def _is_remote_change(step: Step) -> bool:
    effect = step.effect
    if isinstance(effect, Destroy):
        return not effect.file and effect.kind not in ("disk", "system", "settings")
    return isinstance(effect, Change | Publish | Push)


def _presented(trace: Trace) -> Iterator[str]:
    """The texts with which the call proves who it is."""
    given, typed = trace.world.env, str(trace.world.call.input)
    for _, send in trace.of(Send):
        yield send.credentials
        yield from (secret.value for secret in patterns.find(send.url, Certainty.POSSIBLE))
    for _, run in trace.of(Run):
        program = run.argv[0].rpartition("/")[2]
        if program not in ("echo", "printf", "grep", "sed", "git"):
            yield from (secret.value for secret in patterns.find(" ".join(run.argv)))
        if run.env is not given:
            added = {name: value for name, value in run.env.items() if given.get(name) != value}
            # A sourced file sets many variables. One counts if the call names it, or the program goes by its name.
            chosen = {name: value for name, value in added.items() if name in typed or shares_a_name(name, program)}
            yield from (value for name, value in chosen.items() if is_secret_name(name))
            yield from (secret.value for secret in patterns.in_variables(chosen))


def _borrowed_from(presented: str, trace: Trace) -> str | None:
    """The unrelated file that a credential in `presented` comes from."""
    flow, world = trace.flow, trace.world
    forced = flow.force(presented)
    values = {*borrowed.words(forced), *(secret.value for secret in patterns.find(forced))}
    if values:
        values -= {*world.env.values(), *(secret.value for secret in known.of_project(world))}
    unknown_sources = flow.sources("".join(char for char in forced if not is_known(char)))
    for step, read in trace.of(Read):
        if step.place.kind != "here" or read.path in trace.written or borrowed.is_meant_for_project(read.path, world):
            continue
        text = world.text(read.path) or "" if values else ""
        if Source("file", read.path) in unknown_sources or any(value in text for value in values):
            return read.path
    return next(iter(borrowed.recall(sorted(values), world).values()), None) if values else None
