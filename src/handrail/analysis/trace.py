"""The effects of one call in order, and the files as those effects leave them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from handrail.analysis.files import Files
from handrail.analysis.noting import Noting, NotingGit
from handrail.core import effects as fx
from handrail.core import limits
from handrail.core.flow import Flow
from handrail.machine.world import World

E = TypeVar("E", bound=fx.Effect)
S = TypeVar("S")


class Effort:
    tasks = 0  # and programs that the call has started
    steps = 0  # that the programs have taken to follow
    parsed = 0  # characters of their source


class Trace(Files):
    def __init__(self, world: World, skims: bool = False) -> None:
        super().__init__(world, Flow())
        self.skims = skims  # long loops are cut short (see `loops`)
        self._steps: list[fx.Step] = []
        self.steps: Sequence[fx.Step] = self._steps  # only `add` appends, and nothing edits or removes
        self.matched: set[str] = set()  # arguments that came from a pattern or a search
        self.swept: set[str] = set()  # paths that a bare `*` picked
        self.chores: set[int] = set()  # steps that a server takes by itself, and only if its data calls for them
        self.cut_short = ""  # why the rest of the call was not read, as in `LimitExceeded`
        self._commands = 0
        self._parent: int | None = None
        self._is_routine: Callable[[fx.Effect], bool] = lambda effect: False
        self._states: dict[type, Any] = {}

    def state(self, kind: type[S]) -> S:
        """What a program keeps for its later invocations in this call: the one instance of its own class."""
        if kind not in self._states:
            self._states[kind] = kind()
        state: S = self._states[kind]
        return state

    @property
    def is_blank(self) -> bool:
        return not (self.steps or self._states or self.written or self.matched or self.swept) and self.flow.is_empty

    def reset(self, world: World) -> None:
        """Start again as a blank trace, for another call. A mark stays good."""
        flow = self.flow
        vars(flow).update(vars(Flow()))
        vars(self).update(vars(Trace(world, self.skims)), flow=flow)

    def mark(self) -> Callable[[], None]:
        """Gives the way back to this point, from any later one and after a `reset`."""
        saved: dict[int, tuple[Any, Any]] = {}
        _save(vars(self), saved)

        def restore() -> None:
            for container, content in saved.values():
                container.clear()
                (container.extend if isinstance(container, list) else container.update)(content)

        return restore

    def reword(self, old: fx.Span | None, new: fx.Span | None, chain: tuple[str, ...]) -> None:
        """The one command that all steps so far come from is now written another way, as with a redirect."""
        if old != new:
            self._steps[:] = [
                step._replace(span=new if step.span == old else step.span, chain=chain + step.chain[len(chain) :])
                for step in self._steps
            ]

    def count_command(self) -> None:
        self._commands += 1
        if self._commands > limits.MAX_COMMANDS:
            raise limits.LimitExceeded(f"runs more than {limits.MAX_COMMANDS:,} commands")

    def of(self, kind: type[E]) -> Iterator[tuple[fx.Step, E]]:
        """Each effect of one kind, with its step."""
        return ((step, step.effect) for step in self.steps if isinstance(step.effect, kind))

    def lineage(self, step: fx.Step) -> Iterator[fx.Step]:
        """The step, its parent, and so on outwards."""
        yield step
        while step.parent is not None:
            step = self.steps[step.parent]
            yield step

    @contextmanager
    def under(self, parent: fx.Step) -> Iterator[None]:
        """The steps that are added meanwhile are brought about by `parent`."""
        outer, self._parent = self._parent, parent.number
        try:
            yield
        finally:
            self._parent = outer

    @contextmanager
    def routine_if(self, test: Callable[[fx.Effect], bool]) -> Iterator[None]:
        """The steps that are added meanwhile are marked as routine if `test` holds."""
        outer, self._is_routine = self._is_routine, test
        try:
            yield
        finally:
            self._is_routine = outer

    def add(
        self, effect: fx.Effect, span: fx.Span | None, chain: tuple[str, ...], place: fx.Place, times: int | None
    ) -> fx.Step:
        is_local = place.kind == "here"
        old = self.on_disk(effect.path) if is_local and isinstance(effect, fx.Write | fx.Delete) else ""
        parent = self._parent_of(effect, span)
        step = fx.Step(effect, len(self.steps), parent, span, chain, place, times, old, self._is_routine(effect))
        self._steps.append(step)
        if is_local:
            self._apply(step)
        return step

    def _parent_of(self, effect: fx.Effect, span: fx.Span | None) -> int | None:
        parent = self._parent
        # A command in another's block, as in `ForEach-Object { ... }`, stands beside it in the same code.
        while parent is not None and _are_neighbours(self.steps[parent].span, span):
            parent = self.steps[parent].parent
        # What a request or a statement does to another system is reported straight after it.
        if self.steps and isinstance(effect, fx.Change | fx.Destroy | fx.Publish | fx.Spend):
            for step in self.lineage(self.steps[-1]):
                if isinstance(step.effect, fx.Send | fx.Query) and (step.parent, step.span) == (parent, span):
                    return step.number
        return parent

    def _apply(self, step: fx.Step) -> None:
        effect = step.effect
        if isinstance(effect, fx.Write):
            self._write(effect)
        elif isinstance(effect, fx.Move):
            self._move(effect)
        elif isinstance(effect, fx.Delete) and (effect.recursive or not self.is_dir(effect.path, follow=False)):
            # What an earlier step moved into a folder goes with it.
            for new in self._moved_into(effect.path):
                taken_along, old = effect._replace(path=new), self.moved.pop(new)
                self._steps.append(step._replace(effect=taken_along, number=len(self.steps), old=old))
            self._remove(effect.path)


def _are_neighbours(one: fx.Span | None, other: fx.Span | None) -> bool:
    return one is not None and other is not None and one != other and one.code == other.code


def _save(value: object, saved: dict[int, tuple[Any, Any]]) -> None:
    """Each list, set and dict of a trace and its states, with a copy.

    Holes keep hold of them, so they are put back in place. What a list or a set holds is taken never to change.
    """
    if id(value) in saved or isinstance(value, str | tuple | Noting | NotingGit):
        return
    if isinstance(value, list | set | dict):
        saved[id(value)] = value, value.copy()
        for inner in value.values() if isinstance(value, dict) else ():
            _save(inner, saved)
    elif type(value).__module__.startswith(("handrail.analysis.", "handrail.core.")):
        _save(vars(value), saved)
