"""One call to a library, and the table of what such calls mean."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeVar

from handrail.analysis.invocation import Invocation
from handrail.analysis.scripts.program import Program
from handrail.analysis.scripts.values import Function, Ref, Value, as_text, holes
from handrail.core.flow import UNKNOWN

DISCARDED = ";"  # as `then`: the call is a statement of its own


class Use(NamedTuple):
    program: Program
    invocation: Invocation
    callee: Ref
    args: list[Value]
    keywords: Mapping[str, Value]
    then: str  # the method that the program goes on to call on the result
    is_inline: bool

    @property
    def method(self) -> str:
        return self.callee.names[-1]

    @property
    def package(self) -> str:
        return self.callee.names[0]

    @property
    def subject(self) -> Value:
        return self.callee.subject

    @property
    def options(self) -> dict[str, Value]:
        """Python's keyword arguments and JavaScript's option objects alike."""
        tables = [arg for arg in self.args if isinstance(arg, dict)] if self.program.language != "Python" else []
        return {name: value for table in (*tables, self.keywords) for name, value in table.items()}

    def option(self, names: str) -> Value:
        options = self.options
        return next((options[name] for name in names.split() if name in options), None) if options else None

    def setting(self, names: str) -> Value:
        """An option of this call, or of one that made the object it is called on."""
        settings = {**self.callee.settings, **self.options}
        return next((settings[name] for name in names.split() if settings.get(name) is not None), None)

    def arg(self, index: int, names: str = "") -> Value:
        return self.args[index] if index < len(self.args) else self.option(names)

    def text(self, index: int, names: str = "", default: str = UNKNOWN) -> str:
        value = self.arg(index, names)
        return default if value is None or isinstance(value, Function) else as_text(self.program.concrete(value))

    def carried(self, *values: Value) -> str:
        """Unknown text that may hold any of `values`."""
        return self.program.flow.derive(*map(as_text, values))

    def traced(self, *values: Value) -> str:
        """Unknown text that comes from where `values` came from."""
        return self.program.flow.derive(*map(holes, values))

    def result(self) -> Ref:
        """The value of a call that we know nothing more about."""
        settings = {**self.callee.settings, **self.options}
        return Ref(self.callee.names, (*self.callee.given[:20], *self.args), settings, self.subject)


Meaning = Callable[[Use], Value]
M = TypeVar("M", bound=Meaning)

FUNCTIONS: dict[str, Meaning] = {}
"""By dotted name. `Python:exec` holds for one language; `str.split` is a method of one kind of value."""


def means(names: str) -> Callable[[M], M]:
    def register(meaning: M) -> M:
        FUNCTIONS.update(dict.fromkeys(names.split(), meaning))
        return meaning

    return register


def text_of(value: Value) -> str:
    """An optional argument."""
    return "" if value is None or isinstance(value, Function) else as_text(value)
