"""The one policy for long loops, in every language.

A call is first skimmed: a loop is followed for its first rounds, and one more round, with an unknown item, stands for
the rest. If what was left out bears on a loss, the call is read again in full. Where even that runs out of rounds, the
rest stays unknown.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from handrail.analysis.trace import Trace
from handrail.core import effects as fx
from handrail.core.flow import HOLE, Source, is_known
from handrail.core.paths import join, parent
from handrail.machine.territory import is_temporary

T = TypeVar("T")

SKIMMED_ROUNDS = 64  # of one loop
_MAX_SKIMMED, _MAX_ROUNDS = 5_000, 30_000  # of all loops in one call
_REST = Source("rest", "")
_NEED_NO_DETAIL = (fx.Run, fx.Read, fx.Print, fx.Send, fx.Spend, fx.Query, fx.Swap)


class _Loops:
    def __init__(self) -> None:
        self.rounds = 0
        self.is_cut = False
        self.first_gap: int | None = None  # the number of the first step after something was left out
        self.rests: list[tuple[range, Sequence[object]]] = []  # the steps of each round that stood for many, and those


def may_follow(trace: Trace, done: int) -> bool:
    """Whether a loop that has had `done` rounds gets one more of its own."""
    loops = trace.state(_Loops)
    loops.rounds += 1
    if trace.skims:
        return done < SKIMMED_ROUNDS and loops.rounds <= _MAX_SKIMMED
    return loops.rounds <= _MAX_ROUNDS and not trace.flow.is_half_full


def rounds(
    trace: Trace, items: Sequence[T], stand_in: Callable[[Sequence[T]], T], has_budget: Callable[[], bool] | None = None
) -> Iterator[tuple[T, int]]:
    """The item of each round to follow, and how many rounds it stands for."""
    for done, item in enumerate(items):
        if done == len(items) - 1 or (may_follow(trace, done) and (not has_budget or has_budget())):
            yield item, 1
        else:
            with standing_for(trace, rest := items[done:]):
                yield stand_in(rest), len(rest)
            return


@contextmanager
def standing_for(trace: Trace, rest: Sequence[object]) -> Iterator[None]:
    """The steps that are added meanwhile belong to one round that stands for all of `rest`."""
    loops, start = trace.state(_Loops), len(trace.steps)
    if loops.first_gap is None:
        loops.first_gap = start
    try:
        yield
    finally:
        loops.rests.append((range(start, len(trace.steps)), rest))


def destroys(trace: Trace, since: int) -> bool:
    """Whether a step from that number on takes something away."""
    return any(isinstance(step.effect, fx.Delete | fx.Move | fx.Discard) for step in trace.steps[since:])


def leave_out(trace: Trace) -> None:
    """Work is not followed that may be like the call's earlier work, such as one more of many tasks."""
    trace.state(_Loops).is_cut = True


def unknown_among(trace: Trace, texts: Sequence[str]) -> str:
    """Any one of the texts that a loop leaves out. A folder or an extension that they share stays known."""
    first, last = min(texts, default=""), max(texts, default="")
    shared = HOLE.split(first[: next((n for n, char in enumerate(first) if char != last[n]), None)])[0]
    extension = os.path.splitext(texts[0])[1] if texts else ""
    if not all(text.endswith(extension) for text in texts):
        extension = ""
    return shared[: shared.rfind("/") + 1] + trace.flow.derive("\n".join(texts), source=_REST) + extension


def is_rest(trace: Trace, text: str) -> bool:
    """Whether `text` comes from items that a loop left out."""
    return trace.state(_Loops).first_gap is not None and not is_known(text) and trace.flow.comes_from(text, _REST)


def left_out_too_much(trace: Trace) -> bool:
    """Whether a skimmed call has to be read again in full."""
    loops = trace.state(_Loops)
    if loops.is_cut and destroys(trace, 0):
        return True
    if loops.first_gap is None:
        return False
    # More files than could ever be followed are being generated, and another reading would leave them unknown too.
    writes_matter = all(len(items) <= _MAX_ROUNDS for _, items in loops.rests)
    for numbers, items in loops.rests:
        effects = [trace.steps[number].effect for number in numbers if not _is_scratch(trace, trace.steps[number])]
        if any(_needs_detail(effect, writes_matter) for effect in effects):
            return True
        if any(isinstance(effect, fx.Read) for effect in effects) and _may_hold_secrets(trace, items):
            return True
    return any(_lacks_target(trace, step, writes_matter) for step in trace.steps[loops.first_gap :])


def _needs_detail(effect: fx.Effect, writes_matter: bool) -> bool:
    if isinstance(effect, fx.Write):
        return writes_matter and not (effect.mode == "append" and is_known(effect.path))
    return not isinstance(effect, _NEED_NO_DETAIL)


def _lacks_target(trace: Trace, step: fx.Step, writes_matter: bool) -> bool:
    effect = step.effect
    if isinstance(effect, fx.Delete | fx.Move) and not step.is_routine:
        return not is_known(effect.path)
    is_left_out = writes_matter and isinstance(effect, fx.Write | fx.Restrict) and is_rest(trace, effect.path)
    return is_left_out and not _is_scratch(trace, step)


def _is_scratch(trace: Trace, step: fx.Step) -> bool:
    """A program's write into a temporary folder that is not there yet, as a test's. Its name changes nothing."""
    if not (isinstance(step.effect, fx.Write) and step.is_routine and step.place.kind == "here"):
        return False
    path = step.effect.path
    gap = next((hole.start() for hole in HOLE.finditer(path) if is_rest(trace, hole[0])), len(path))
    folder = parent(path[:gap] + "name")
    is_new = is_temporary(folder, trace.world) and not trace.world.exists(folder)
    return is_new and not any(".." in text for text in trace.flow.ingredients(path))


def _may_hold_secrets(trace: Trace, items: Sequence[object]) -> bool:
    from handrail.secrets.locations import holder

    parts = (part for item in items for part in (item if isinstance(item, list) else [item]))
    return any(holder(join(trace.world.cwd, part), trace.world) for part in parts if isinstance(part, str))
