"""The one way from a tool call to a decision."""

from collections.abc import Sequence

from handrail.analysis import edits, loops
from handrail.analysis.dispatch import dispatch
from handrail.analysis.invocation import Handler, Invocation, Runner
from handrail.analysis.kept import Reading
from handrail.analysis.trace import Trace
from handrail.core.calls import ToolCall
from handrail.core.limits import LimitExceeded, reason
from handrail.machine import git_answers
from handrail.machine.world import World
from handrail.policy import judging
from handrail.policy.decision import Decision
from handrail.policy.owner import Policy
from handrail.policy.unfinished import Unfinished


def _run_shell(invocation: Invocation, code: str, args: Sequence[str], file: str) -> str:
    from handrail.analysis.bash.walk import run_shell

    return run_shell(invocation, code, args, file)


def _edits_matter(trace: Trace, policy: Policy | None) -> bool:
    if not (left_out := edits.left_out(trace)):
        return False
    from handrail.policy.owner.naming import may_name

    names = [name for names in left_out.values() for name in names]
    return policy is None or edits.is_followed_by_more(trace) or may_name(policy, names, trace.world)


def _follow(skimming: Reading, describe_undo: Handler | None, policy: Policy | None = None) -> Trace:
    """Long loops are skimmed first, and read in full only if what was left out bears on a loss."""
    runner = Runner(dispatch, _run_shell, describe_undo)
    trace = skimming.finish(runner)
    if trace.skims and (loops.left_out_too_much(trace) or _edits_matter(trace, policy)):
        return Reading(trace.world, skims=False).finish(runner)
    return trace


def trace_call(call: ToolCall, world: World, describe_undo: Handler | None = None) -> Trace:
    """What the call would do."""
    return _follow(Reading(world, skims=True), describe_undo)


@git_answers.kept()
def decide(call: ToolCall, world: World, policy: Policy, describe_undo: Handler | None = None) -> Decision:
    """Reads the machine, and changes nothing on it. Raises Unfinished on an internal error or at the deadline."""
    judgement = judging.Judgement(Trace(world), policy)
    try:
        skimming = Reading(world, skims=True)
        judgement = judging.Judgement(skimming.trace, policy)
        trace = _follow(skimming, describe_undo, policy)
        judgement = judging.Judgement(trace, policy)
        rewrite = judging.rewrite(trace, policy)
        if not (rewrite and rewrite.new_input):
            return judgement.decide()
        # The result is judged like any other call, and is not rewritten again.
        call = call._replace(input=rewrite.new_input)
        judgement = judging.Judgement(trace_call(call, World(call), describe_undo), policy)
        decision = judgement.decide()
        # As strict as the result and no stricter, so that an `allow` stands.
        credits = [finding._replace(verdict=min(decision.verdict, finding.verdict)) for finding in rewrite.findings]
        notices = decision.notices + rewrite.notices
        return decision._replace(findings=(*decision.findings, *credits), new_input=call.input, notices=notices)
    except (LimitExceeded, RecursionError) as error:
        return judging.too_large(reason(error), world, policy)
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        raise Unfinished(judgement.decide) from error
