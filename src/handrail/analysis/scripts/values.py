"""What a program's expressions stand for. Strings may hold holes; numbers, lists and dicts are Python's own."""

from __future__ import annotations

import ast
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple

from handrail.core.flow import HOLE, UNKNOWN, is_known

Value = Any
MAX_LENGTH = 1_000_000  # of a string or list that a program builds
_MAX_SHOWN_ITEMS = 5_000


class FilePath(str):
    """A `pathlib.Path`, or a directory entry."""


def tidy_path(path: str) -> FilePath:
    """Without the `.` and spare slashes that pathlib drops."""
    names = "/".join(name for name in path.split("/") if name not in ("", "."))
    return FilePath(f"/{names}" if path.startswith("/") else names or ".")


class Environment(dict[str, Value]):
    """`os.environ`, `process.env`."""


class Groups(dict[str, Value]):
    """A `defaultdict(list)`."""


class Ref(NamedTuple):
    """Something from a library, known only by the way to it: `boto3.client("s3").delete_bucket`."""

    names: tuple[str, ...]
    given: tuple[Value, ...] = ()  # the arguments of the calls along the way
    settings: Mapping[str, Value] = {}  # their keyword arguments and option objects
    subject: Value = None  # the value that the first name was looked up on
    is_object: bool = False  # made by JavaScript's `new`, so never null


class Handle:
    """An object that `library` models, such as an open file. Its methods are listed as `kind.method`."""

    def __init__(self, kind: str, **state: Value) -> None:
        self.kind = kind
        self.state = state


class Module:
    def __init__(self, path: str, is_main: bool = False) -> None:
        self.path = path  # "" for inline code
        self.is_main = is_main
        self.is_loaded = is_main
        self.scope = Scope(self)

    @property
    def exported(self) -> list[str]:
        """Its own names, without those that it imports from libraries or other modules."""
        names = self.scope.names.items()
        return [n for n, v in names if not isinstance(v, Imported | Module) and (not isinstance(v, Ref) or v.given)]


class Imported(NamedTuple):
    """A name from a module that is read only if the name is used."""

    module: Module
    name: str


class Scope:
    def __init__(self, module: Module, parent: Scope | None = None) -> None:
        self.module = module
        self.parent = parent
        self.names: dict[str, Value] = {}
        self.outer_names: set[str] = set()  # declared `global` or `nonlocal`
        self.results: list[Value] = []

    def owner(self, name: str) -> Scope | None:
        scope: Scope | None = self
        while scope and name not in scope.names:
            scope = scope.parent
        return scope


class Closure(ast.expr):
    """A function of another language. Its body is translated only if it is called."""

    def __init__(self, translate: Callable[[], list[ast.stmt]], arity: int) -> None:
        self._translate = translate
        self.arity = arity

    @cached_property
    def statements(self) -> list[ast.stmt]:
        return self._translate()


class New(ast.Call):
    """JavaScript's `new`."""


class Coalesce(ast.Or):
    """JavaScript's `??`."""


class Function(NamedTuple):
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda | Closure
    scope: Scope
    decorators: Sequence[Value] = ()
    receiver: Value = None

    def is_marked(self, *names: str) -> bool:
        return any(isinstance(mark, Ref) and mark.names[-1] in names for mark in self.decorators)


class Partial(NamedTuple):
    function: Value
    args: Sequence[Value]
    keywords: Mapping[str, Value]


class Object:
    """A class of the program's own, or an instance, whose only base is its class."""

    def __init__(self, fields: dict[str, Value], bases: Sequence[Value] = (), name: str = "") -> None:
        self.fields = fields
        self.bases = bases
        self.name = name  # only a class has one
        self.declared: dict[str, str] = {}  # its fields' annotations, in the order that a dataclass takes them

    def lineage(self) -> Iterator[Value]:
        pending: list[Value] = [self]
        for ancestor in pending:
            yield ancestor
            pending += [base for base in getattr(ancestor, "bases", ()) if all(base is not seen for seen in pending)]


class Span(NamedTuple):
    """A long `range`, or one of unknown length."""

    numbers: range | None


class Doubt(IntEnum):
    """What is not known of a list whose items are."""

    NONE = 0
    ORDER = 1
    MEMBERS = 2  # some may be absent, as after a test that we cannot decide


JSON_FILE = ("?", "(json)")  # the names of a `Ref` to an imported JSON file, whose text is its subject
MOCK = Ref(("mock",))
EXIT = Handle("exit")  # the value of a call that never returns


def as_text(value: Value) -> str:
    """`value` as it would be printed or sent."""
    if isinstance(value, str):
        return str(value)
    remaining = _MAX_SHOWN_ITEMS

    def plain(item: Value, depth: int) -> Value:
        nonlocal remaining
        remaining -= 1 + (len(item) // 200 if isinstance(item, str) else 0)
        if remaining < 0 or depth > 20:
            return UNKNOWN
        if isinstance(item, dict):
            return {key: plain(field, depth + 1) for key, field in item.items() if remaining > 0}
        if isinstance(item, list):
            shown = [plain(part, depth + 1) for part in item if remaining > 0]
            return shown if len(shown) == len(item) else [*shown, UNKNOWN]
        if isinstance(item, Object) and isinstance(dump := item.fields.get("model_dump"), Partial):
            return plain(dump.args[0], depth + 1)
        if isinstance(item, Ref):
            return item.subject if isinstance(item.subject, str) else UNKNOWN
        if isinstance(item, Handle):
            return item.state.get("text", UNKNOWN)
        return item if item is None or isinstance(item, str | int | float) else UNKNOWN

    shown = plain(value, 0)
    return shown if isinstance(shown, str) else json.dumps(shown, ensure_ascii=False)


def flattened(values: Iterable[Value]) -> list[Value]:
    """With the items of each list in its place."""
    return [item for value in values for item in (value if isinstance(value, list) else [value])]


def holes(value: Value) -> str:
    """What is unknown in `value`, which is all that can tell where it came from."""
    return "".join(dict.fromkeys(HOLE.findall(as_text(value))))


def is_certain(value: Value) -> bool:
    if isinstance(value, list):
        return not any(isinstance(item, list) or not is_certain(item) for item in value)
    return is_known(value) if isinstance(value, str) else value is None or isinstance(value, int | float)


def truth(value: Value) -> bool | None:
    if isinstance(value, str):
        return bool(value) if is_known(value) or HOLE.sub("", value) else None
    if isinstance(value, list | dict):
        return bool(value) or None  # code that we do not follow may have filled it
    if isinstance(value, Ref):
        return value.is_object or None
    return None if isinstance(value, Span) else bool(value)
