"""Keeping the trace of a call that was slow to read, until something that it rests on changes.

Reading a call is a function of the call and of the answers that the disk gave. So the questions are noted, and the
next time they are only asked again. Judging is never kept: it always sees the machine as it is.

A trace is kept at two points. One is the end of the call. The other is the end of its first program, which serves every
command that starts the same way, whatever it then does with the output.
"""

import re
from collections import OrderedDict
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, cast

from handrail.analysis import edits
from handrail.analysis.dispatch import dispatch
from handrail.analysis.invocation import Invocation, Runner
from handrail.analysis.noting import Notes, Noting
from handrail.analysis.tools import describe
from handrail.analysis.trace import Effort, Trace
from handrail.core import effects as fx
from handrail.machine.world import World

_MAX_KEPT_BYTES = 100_000_000
_BYTES_PER_STEP = 15  # about what a step of the evaluator leaves behind
_WORTH_KEEPING = 400  # steps of the script evaluator, or other work that takes as long
# Judging these takes longer than reading them, and running them changes what git would answer.
_RECORDED_BY_GIT = (fx.Annotate, fx.Commit, fx.Push)
# Up to the first pipe, redirect or further command. It only finds a candidate, which is then compared exactly.
_OPENING = re.compile(r"(?:\s*cd [^&;]*(?:&&|;))?(?:(?!\d>)[^|&;<>\n])*")


class _Kept(NamedTuple):
    trace: Trace
    noting: Noting  # the world of the trace's holes
    notes: Notes
    restore: Callable[[], None]
    size: int
    program: Invocation | None = None  # if it was kept at the end of the first one
    output: str = ""


_kept: OrderedDict[tuple[str, bool, str, bool], _Kept] = OrderedDict()


class Reading:
    """One reading of a call. `trace` holds what has been read so far, also if `finish` raises."""

    def __init__(self, world: World, skims: bool) -> None:
        self._world, self._kept_work = world, 0
        # Where a full reading was needed and still holds, there is no point in skimming first.
        for self._skims in dict.fromkeys((False, skims)):
            self._whole = self._recall(is_whole=True)
            self._opening = None if self._whole else self._recall(is_whole=False)
            if self._whole or self._opening:
                break
        if known := self._whole or self._opening:
            self.trace, self._noting = known.trace, known.noting
            self.trace.reset(world)
        else:
            self.trace, self._noting = Trace(world, skims), Noting()

    def finish(self, runner: Runner) -> Trace:
        trace, world, noting = self.trace, self._world, self._noting
        noting.open(world)
        trace.world = cast(World, noting)
        try:
            if self._whole:
                self._whole.restore()
            else:
                runner = runner._replace(program=self._program)
                describe(world.call, Invocation(trace, (), world.cwd, world.call.env, runner=runner))
                self._keep()
        finally:
            trace.world = world
            noting.close()
        return trace

    @cached_property
    def _setting(self) -> str:
        """The call without its command."""
        call = self._world.call
        given = {name: value for name, value in call.input.items() if name not in ("command", "description", "timeout")}
        return repr(call._replace(input=given, call_id="", run_id=""))

    def _key(self, is_whole: bool) -> tuple[str, bool, str, bool]:
        command = str(self._world.call.input["command"])
        if not is_whole and (opening := _OPENING.match(command)):
            command = opening[0].strip()
        return command, is_whole, self._setting, self._skims

    def _recall(self, is_whole: bool) -> _Kept | None:
        if not _kept or "command" not in self._world.call.input:
            return None
        known = _kept.pop(key := self._key(is_whole), None)
        if not known or not known.notes.hold_in(self._world):
            return None
        _kept[key] = known
        return known

    def _program(self, invocation: Invocation) -> str:
        """A program that the call itself starts."""
        assert invocation.runner
        invocation = invocation.but(runner=invocation.runner._replace(program=dispatch))
        if not self.trace.is_blank or len(invocation.chain) != 1 or invocation.stdin is not None:
            return dispatch(invocation)
        known = self._opening
        if known and known.program and _start(known.program) == _start(invocation):
            self._noting.notes.add(known.notes)
            known.restore()
            self.trace.reword(known.program.span, invocation.span, invocation.chain)
            self._kept_work = self._work()
            return known.output
        output = dispatch(invocation)
        self._keep(invocation, output)
        return output

    def _work(self) -> int:
        effort, steps = self.trace.state(Effort), self.trace.steps
        if not effort.tasks:  # what only works on files is seldom repeated
            return 0
        return effort.steps + effort.parsed // 50 + 100 * effort.tasks + 3 * len(self._noting.notes) + 10 * len(steps)

    def _keep(self, program: Invocation | None = None, output: str = "") -> None:
        trace, notes, work = self.trace, self._noting.notes, self._work()
        if work - self._kept_work < _WORTH_KEEPING or "command" not in self._world.call.input:
            return
        if not notes.is_complete or edits.left_out(trace):
            return
        if any(isinstance(step.effect, _RECORDED_BY_GIT) for step in trace.steps):
            return
        if program and any(step.span == program.span for step, _ in trace.of(fx.Send)):
            return  # what curl shows depends on the redirects that are written after it
        notes = notes.condensed(self._world)
        size = notes.size + _BYTES_PER_STEP * trace.state(Effort).steps + 2_000 * len(trace.steps)
        key = self._key(is_whole=program is None)
        _kept[key] = _Kept(trace, self._noting, notes, trace.mark(), size, program, output)
        self._kept_work = work
        while sum(kept.size for kept in _kept.values()) > _MAX_KEPT_BYTES:
            _kept.popitem(last=False)


def _start(invocation: Invocation) -> tuple[object, ...]:
    """All that a program's reading depends on, apart from the disk."""
    origin = invocation.span and invocation.span.origin
    errors = invocation.is_captured and ("shown" if invocation.shows_errors else "hidden")
    return tuple(invocation.argv), invocation.cwd, invocation.env, invocation.place, invocation.times, origin, errors
