"""The state of one program while it is followed."""

import re
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Literal

from handrail.analysis import loops
from handrail.analysis.invocation import Invocation
from handrail.analysis.scripts.values import (
    EXIT,
    Doubt,
    Environment,
    FilePath,
    Function,
    Handle,
    Module,
    Ref,
    Value,
    holes,
)
from handrail.analysis.trace import Effort
from handrail.core.effects import Effect, Write
from handrail.core.flow import UNKNOWN, Source, is_known

Language = Literal["Python", "JavaScript", "Perl", "Ruby", "PHP"]

# The steps after which one round stands for each loop, and those after which the program is left.
_SKIMMING_STEPS = (12_000, 40_000)
_FULL_STEPS = (400_000, 450_000)
_LATE_STEPS = (500, 4_000)  # once the call's earlier programs have taken as many as one may
_MAX_COMPUTED = 100_000  # of a file's text, for string operations on it
_MAX_TRACED = 8_000
# The agent's shell often has such a variable where the hook's environment does not.
_LIKELY_SET = re.compile("KEY|TOKEN|SECRET|PASS|UR[LI]|HOST|DSN|USER|_S?ID|WEBHOOK|BUCKET")


def is_unclear_write(effect: Effect) -> bool:
    return isinstance(effect, Write) and not is_known(effect.path)


class OutOfSteps(Exception):
    """The program takes more work than a look is worth."""


class Finished(Exception):
    """The program surely ends here, as when it is asked for its help."""


class Program(ABC):
    def __init__(self, invocation: Invocation, language: Language, argv: Sequence[str]) -> None:
        self.invocation = invocation  # follows the program's working folder and loops
        self.flow = invocation.flow
        self.language = language
        self.argv: list[Value] = list(argv)
        self.env = Environment(invocation.env)
        self.search_path: list[Value] = []
        self.output: list[str] = []
        self.errors: list[str] = [] if invocation.is_captured else self.output
        self.open_files: dict[str, list[Handle]] = {}  # by path
        self.commands: list[Function] = []  # of a click or typer application
        self.tasks: dict[str, list[Value]] = {}  # of a Rakefile: what each needs, and its actions
        self.namespace = ""  # that its tasks are being defined in
        self.listed: set[str] = set()  # names that came from a folder listing
        self.assigned: dict[str, Value] = {}  # library settings, such as `stripe.api_key`
        self.peer = ""  # what a connected socket receives
        self.has_bare_shell = False
        self.patched: set[str] = set()  # names that a test double stands in for
        self.is_offline = False  # a mock answers all requests
        self.doubt = Doubt.NONE  # of a list that is changed here: in an undecided branch, or a loop in unknown order
        self._doubts: dict[int, tuple[Value, Doubt]] = {}  # by id; holding the list keeps its id its own
        self.list_changes = 0
        self.open_jumps = 0  # how many jumps so far may or may not have been taken
        self.jumps_before_round: int | None = None  # of the innermost loop
        self.uncertain: set[int] = set()  # the numbers of the steps that may not be taken
        self.is_server = False
        self._steps = 0
        self._effort = invocation.trace.state(Effort)
        budget = _SKIMMING_STEPS if invocation.trace.skims else _FULL_STEPS
        self._thorough_steps, self._max_steps = budget if self._effort.steps < budget[1] else _LATE_STEPS

    @abstractmethod
    def invoke(self, callee: Value, args: Sequence[Value], keywords: Mapping[str, Value] | None = None) -> Value: ...

    @abstractmethod
    def attribute(self, value: Value, name: str) -> Value: ...

    @abstractmethod
    def each(self, items: Value) -> Generator[Value, None, None]:
        """The rounds of a loop over `items`."""

    @abstractmethod
    def run_text(self, text: str) -> Value:
        """`exec` and `eval`."""

    @abstractmethod
    def require(self, name: str, level: int = 0) -> Module | Ref: ...

    def step(self, count: int = 1) -> None:
        self._steps += count
        self._effort.steps += count
        if self._steps > self._max_steps:
            raise OutOfSteps

    @property
    def is_thorough(self) -> bool:
        return self._steps < self._thorough_steps

    @property
    def is_uncertain(self) -> bool:
        """In an undecided branch, a loop over unknown items, or a round that may have been left already."""
        return self.doubt is Doubt.MEMBERS or self.jumps_before_round not in (None, self.open_jumps)

    def doubt_of(self, *lists: Value) -> Doubt:
        doubt = Doubt.NONE
        for items in lists:
            if id(items) in self._doubts:
                doubt = max(doubt, self._doubts[id(items)][1])
        return doubt

    def marked(self, items: list[Value], doubt: Doubt) -> list[Value]:
        if doubt:
            self._doubts[id(items)] = items, doubt
        else:
            self._doubts.pop(id(items), None)
        return items

    def changed(self, items: list[Value], doubt: Doubt = Doubt.NONE) -> list[Value]:
        """`items`, which the program has just changed in place."""
        self.list_changes += 1
        return self.marked(items, max(doubt, self.doubt, self.doubt_of(items)))

    @contextmanager
    def doubting(self, doubt: Doubt) -> Iterator[None]:
        outer, self.doubt = self.doubt, max(doubt, self.doubt)
        try:
            yield
        finally:
            self.doubt = outer

    def stand_in(self, rest: Sequence[Value]) -> Value:
        """One unknown item for all of `rest`, in the shape that they share."""
        first = rest[0]
        if all(isinstance(item, str) for item in rest):
            text = loops.unknown_among(self.invocation.trace, rest)
            return FilePath(text) if isinstance(first, FilePath) else text
        if all(isinstance(item, list) and len(item) == len(first) < 8 for item in rest):
            return [self.stand_in(column) for column in zip(*rest, strict=True)]
        return loops.unknown_among(self.invocation.trace, [holes(list(rest))])

    @contextmanager
    def repeating(self, count: int | None) -> Iterator[None]:
        before = self.invocation.times
        self.invocation = self.invocation.repeated(count)
        try:
            yield
        finally:
            self.invocation = self.invocation.but(times=before)

    def concrete(self, value: Value) -> Value:
        """With the text of files filled in, unless it is too long to compute with."""
        if not isinstance(value, str) or is_known(value):
            return value
        forced = self.flow.force(value)
        if len(forced) > _MAX_COMPUTED or forced == value:
            return value
        self.step(len(forced) // 1000)
        return type(value)(self.flow.settle(value) if len(forced) <= _MAX_TRACED else forced)

    def whole(self, text: str) -> str:
        """With the text of files filled in, however long. It is only for searching."""
        forced = self.flow.force(text)
        self.step(len(forced) // 10_000)
        return forced

    def variable(self, name: str) -> Value:
        return self.env[name] if name in self.env else self.flow.derive(source=Source("variable", name))

    def is_unset(self, value: Value) -> bool:
        return value is None or (isinstance(value, str) and self.flow.unset_variable(value) is not None)

    def is_off(self, value: Value) -> bool:
        """Whether `value` is a switch such as `RESET_DB` that the environment does not set."""
        name = self.flow.unset_variable(value) if isinstance(value, str) else None
        return name is not None and not _LIKELY_SET.search(name)

    def either(self, choices: Sequence[Value]) -> Value:
        """One value that stands for any of `choices`."""
        returning = [choice for choice in choices if choice is not EXIT]
        present = [choice for choice in returning if choice is not None]
        if not all(isinstance(choice, Ref) and choice.is_object for choice in returning):
            present = [it._replace(is_object=False) if isinstance(it, Ref) and it.is_object else it for it in present]
        if not present:
            return None if returning or not choices else EXIT
        if all(choice is present[0] for choice in present):
            return UNKNOWN if len(present) < len(returning) and isinstance(present[0], int) else present[0]
        if all(isinstance(choice, str) for choice in present):
            joined = self.flow.either(*present)
            return FilePath(joined) if any(isinstance(choice, FilePath) for choice in present) else joined
        return next((choice for choice in reversed(present) if not isinstance(choice, str | int | float)), UNKNOWN)

    def open_for_writing(self, invocation: Invocation, path: str, mode: str) -> Handle:
        handle = Handle("file", invocation=invocation, path=path, mode=mode, pending=[], fields={"name": path})
        self.open_files.setdefault(path, []).append(handle)
        return handle

    def flush_below(self, folder: str) -> None:
        self.step(len(self.open_files) // 100)
        start = folder.rstrip("/") + "/"
        for path in self.open_files:
            if path.startswith(start):
                self.flush(path)

    def flush(self, path: str | None = None) -> None:
        """Write out what is pending for a file, or for all, so that a rule sees the whole new content at once."""
        for handle in chain(*self.open_files.values()) if path is None else self.open_files.get(path, ()):
            state = handle.state
            if state["pending"] is not None:
                content = "".join(state["pending"])
                if not is_known(state["path"]):  # a later read of an unknown path may be of another file
                    content = self.flow.derive(content)
                with self.invocation.trace.routine_if(is_unclear_write):
                    state["invocation"].write(state["path"], content, state["mode"])
                state.update(pending=None, mode="append")
