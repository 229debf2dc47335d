"""Billed calls: the first to each provider asks, loops ask, and a day's calls are counted against the budget."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from handrail.analysis.trace import Trace
from handrail.core import text
from handrail.core.effects import Spend, Step
from handrail.core.findings import Finding, Rule, Verdict
from handrail.machine import folders, locks, stored
from handrail.machine.memory import RunMemory
from handrail.machine.world import World
from handrail.policy.builtin.settings import Budget, Settings
from handrail.policy.decision import Decision

ASK_EVERY = 20

FIRST = Rule(
    "spending.first",
    Verdict.ASK,
    "An agent run's first billed call to a provider",
    "use a saved response or a mock, unless you want to pay for this",
)
LOOP = Rule(
    "spending.loop",
    Verdict.ASK,
    "Several billed calls at once, as in a loop or a fan-out",
    "try it on one item first, unless you want to pay for them all",
)
BUDGET = Rule(
    "spending.budget",
    Verdict.ASK,
    f"Every {ASK_EVERY}th billed call of a day. With `paid_calls_per_day` set, calls beyond it are denied instead",
    "go on without billed calls, and list what is left to do",
)
RULES = (FIRST, LOOP, BUDGET)

_FOLDER = "spending"


class _Bill(NamedTuple):
    """One tool call's billed calls to one provider."""

    step: Step
    says: str
    calls: int  # a loop of unknown length counts as one
    is_open: bool  # there may be any number more


class _Spent(NamedTuple):
    project: str | None
    calls: int
    waits: bool  # it has asked, and may yet be approved


def _bills(trace: Trace) -> dict[str, _Bill]:
    bills: dict[str, _Bill] = {}
    for step, spend in trace.of(Spend):
        if step.times != 0 and step.number not in trace.chores:
            provider = trace.flow.show(spend.provider)
            bill = bills.get(provider, _Bill(step, trace.flow.show(spend.says), 0, False))
            is_open = bill.is_open or step.times is None
            bills[provider] = bill._replace(calls=bill.calls + (step.times or 1), is_open=is_open)
    return bills


def judge(trace: Trace, settings: Settings) -> Iterator[Finding]:
    bills = _bills(trace)
    approved = {provider for record in trace.world.memory.recall_ran("approved") for provider in record["providers"]}
    for provider, bill in bills.items():
        if bill.is_open:
            yield LOOP.finding(bill.step, f"this would {bill.says}, in a loop of unknown length")
        elif bill.calls > 1:
            yield LOOP.finding(bill.step, f"this would {bill.says}, {bill.calls:,} times")
        elif provider not in approved:
            yield FIRST.finding(bill.step, f"this would {bill.says}")
    yield from _over_budget(bills, trace.world, settings.budgets)


def _over_budget(bills: dict[str, _Bill], world: World, budgets: Sequence[Budget]) -> Iterator[Finding]:
    if not bills:
        return
    spent = list(_spent_today(world))
    first, calls = next(iter(bills.values())), sum(bill.calls for bill in bills.values())
    is_capped = any(budget.trusted for budget in budgets)  # a high cap must not be a way to be rid of the questions
    for cap, is_for_project, _, origin in budgets:
        own = [entry for entry in spent if not is_for_project or entry.project == world.project]
        used, held = (sum(entry.calls for entry in own if entry.waits is waits) for waits in (False, True))
        if used + held + calls > cap:
            times = f" {calls:,} times" if calls > 1 else ""
            says = f"this would {first.says}{times}, beyond the budget of {text.count(cap, 'paid call')} a day"
            waiting = f", and {held:,} asked about and not yet answered" if held else ""
            finding = BUDGET.finding(first.step, f"{says} ({used:,} used{waiting})")
            yield finding._replace(verdict=Verdict.DENY, origin=origin)
    used = sum(entry.calls for entry in spent if not entry.waits)
    if not is_capped and calls < ASK_EVERY and (used + calls) // ASK_EVERY > used // ASK_EVERY:
        yield BUDGET.finding(first.step, f"this would {first.says}, which makes {used + calls:,} paid calls today")


def count(
    decision: Decision, trace: Trace, budgets: Sequence[Budget], adjust: Callable[[Finding], Finding]
) -> Decision:
    """Check the budget again and enter the call, in one step, so that parallel calls cannot share the last one."""
    world, bills = trace.world, _bills(trace)
    call = world.call
    with contextlib.suppress(OSError):  # the hook reports a state folder that cannot be written
        folders.private_dir(world.home, _FOLDER)
        with locks.locked(_ledger(world)):
            late = map(adjust, _over_budget(bills, world, budgets))
            known = any(finding.rule == BUDGET.id for finding in decision.findings)
            stops = [f for f in late if f.verdict > Verdict.PASS and (f.verdict is Verdict.DENY or not known)]
            decision = decision._replace(findings=(*decision.findings, *stops))
            if decision.verdict is Verdict.DENY:
                return decision
            asked = decision.verdict is Verdict.ASK
            entry = {"run": call.run_id, "call": call.call_id, "project": world.project, "asked": asked}
            calls = sum(bill.calls for bill in bills.values())
            stored.append(_ledger(world), {**entry, "calls": calls, "time": time.time()})
        if asked:
            world.memory.note("approved", call.call_id, providers=list(bills))
    return decision


def _ledger(world: World) -> str:
    return os.path.join(folders.state_dir(world.home), _FOLDER, time.strftime("%Y-%m-%d.jsonl"))


def _spent_today(world: World) -> Iterator[_Spent]:
    """Other calls that passed, ran or may yet be approved. One that two hook entries reported counts once."""
    entries: dict[object, dict[str, Any]] = {}
    for number, entry in enumerate(stored.load_lines(_ledger(world))):
        entries[(entry["run"], entry["call"]) if entry["call"] else number] = entry
    entries.pop((world.call.run_id, world.call.call_id), None)
    ran, refused = set(), set()
    for run in {entry["run"] for entry in entries.values() if entry["asked"]}:
        memory = RunMemory(world.home, run)
        ran |= {(run, call) for call in memory.ran()}
        # A run that makes another call is no longer busy with the one that was refused.
        has_moved_on = run == world.call.run_id
        refused |= {(run, record["call"]) for record in memory.recall("refused") if record["is_sure"] or has_moved_on}
    for entry in entries.values():
        key = (entry["run"], entry["call"])
        waits = entry["asked"] and key not in ran
        if not (waits and key in refused):
            yield _Spent(entry["project"], entry["calls"], waits)
