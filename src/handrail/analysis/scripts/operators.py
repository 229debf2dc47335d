"""Arithmetic, comparison and indexing, as far as the operands are known."""

import ast
import operator
import re
from collections.abc import Callable
from contextlib import suppress

from handrail.analysis.scripts import values
from handrail.analysis.scripts.program import Program
from handrail.analysis.scripts.values import Doubt, Value
from handrail.core.flow import HOLE, UNKNOWN, is_known
from handrail.core.paths import join

_ARITHMETIC: dict[type, Callable[[Value, Value], Value]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
}
_ORDER: dict[type, Callable[[Value, Value], bool]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_PLACEHOLDER = re.compile(r"%(?:\((\w+)\))?([-+ #\d.]*[a-zA-Z%])")
_MOST_CHOICES = 32

UNKNOWN_SLICE = slice(None)


def join_text(program: Program, parts: list[str], separator: str = "") -> str:
    total = sum(map(len, parts)) + len(separator) * len(parts)
    program.step(total // 10_000)
    return separator.join(parts) if total <= values.MAX_LENGTH else program.flow.derive(*parts)


def interpolate(program: Program, template: str, operands: Value) -> str:
    """`template % operands`, and `sprintf`."""
    rest = iter(operands if isinstance(operands, list) else [operands])

    def filled(field: re.Match[str]) -> str:
        if field[2] == "%":
            return "%"
        value = item(program, operands, field[1]) if field[1] else next(rest, UNKNOWN)
        if field[2] == "s":
            return shown(program, value)
        if _is_plain(value) and not re.search(r"\d{4}", field[2]):
            with suppress(TypeError, ValueError, OverflowError):
                return str(f"%{field[2]}" % value)
        return program.flow.derive(values.as_text(value))

    return join_text(program, [_PLACEHOLDER.sub(filled, template)])


def _is_plain(value: Value) -> bool:
    return values.is_certain(value) and not isinstance(value, list | values.FilePath)


def shown(program: Program, value: Value) -> str:
    """`value` within a text."""
    is_word = program.language == "Python" and (value is None or isinstance(value, bool))
    return str(value) if is_word else values.as_text(value)


def formatted(program: Program, conversion: str, value: Value, spec: str) -> str:
    """The field `{value!conversion:spec}` of a Python format."""
    if conversion in ("", "s") and not spec:
        return shown(program, value)
    if _is_plain(value) and is_known(spec) and not re.search(r"\d{4}", spec):
        with suppress(TypeError, ValueError, OverflowError):
            return format({"r": repr, "a": ascii, "s": str}[conversion](value) if conversion else value, spec)
    return program.flow.derive(values.as_text(value))


def distinct(program: Program, items: list[Value]) -> list[Value]:
    """The members of a set. Only JavaScript keeps them in order."""
    kept = {(item,) if _is_plain(item) else n: item for n, item in enumerate(items)}
    doubt = Doubt.NONE if program.language == "JavaScript" else Doubt.ORDER
    return program.marked(list(kept.values()), max(doubt, program.doubt_of(items)))


def any_one(program: Program, items: list[Value]) -> Value:
    if not items:
        return UNKNOWN
    if len(items) < _MOST_CHOICES:
        return program.either(items)
    program.step(len(items) // 100)
    return program.stand_in(items)


def combine(program: Program, op: ast.operator, left: Value, right: Value) -> Value:
    match op, left, right:
        case _, int(), int() if type(op) in _ARITHMETIC and abs(left) + abs(right) < 2**62:
            return _ARITHMETIC[type(op)](left, right)
        case ast.Add(), list(), list() if len(left) + len(right) < values.MAX_LENGTH // 10:
            program.step((len(left) + len(right)) // 100)
            return program.marked(left + right, program.doubt_of(left, right))
        case ast.Add(), list(), _:
            return program.marked([*left, program.flow.derive(values.holes(right))], Doubt.MEMBERS)
        case (ast.Add(), str() as text, int()) | (ast.Add(), int(), str() as text) if HOLE.fullmatch(text):
            return program.flow.derive(text)  # it may be a number
        case (ast.Add(), str(), _) | (ast.Add(), _, str()):
            return join_text(program, [values.as_text(left), values.as_text(right)])
        case (ast.Div(), values.FilePath(), _) | (ast.Div(), _, str()) if isinstance(
            left, values.FilePath
        ) or values.is_certain(right):
            return values.tidy_path(join(values.as_text(left), values.as_text(right)))
        case ast.Mod(), str(), _:
            return interpolate(program, left, right)
        case (ast.BitOr(), dict(), dict()) | (ast.BitOr(), int(), int()):
            return left | right
        case ast.BitOr(), values.Ref(), values.Ref():  # a LangChain pipeline stands for its model
            return right if right.names[0].startswith("langchain_") and right.names[0] != "langchain_core" else left
    return UNKNOWN


def compare(program: Program, op: ast.cmpop, left: Value, right: Value) -> bool | None:
    if isinstance(op, ast.NotEq | ast.IsNot | ast.NotIn):
        result = compare(program, ast.In() if isinstance(op, ast.NotIn) else ast.Eq(), left, right)
        return None if result is None else not result
    if isinstance(op, ast.Eq | ast.Is) and isinstance(left, str) and left is right and UNKNOWN not in left:
        return True
    left, right = (None if program.is_off(side) else program.concrete(side) for side in (left, right))
    if isinstance(op, ast.In):
        found = _contains(program.whole(right) if isinstance(right, str) else right, left)
        return None if found and program.doubt_of(right) is Doubt.MEMBERS else found
    if type(op) in _ORDER:
        return _ORDER[type(op)](left, right) if isinstance(left, int) and isinstance(right, int) else None
    if values.is_certain(left) and values.is_certain(right):
        is_converted = program.language != "Python" and {type(left), type(right)} == {int, str}  # as in `1 == "1"`
        return None if is_converted or program.doubt_of(left, right) else bool(left == right)
    sides = (left, right)
    is_present = any(isinstance(side, list | dict | values.Object | values.FilePath) for side in sides)
    return False if is_present and any(side is None for side in sides) else None


def _contains(container: Value, member: Value) -> bool | None:
    if not values.is_certain(member) or isinstance(member, list) or not isinstance(container, str | list | dict):
        return None
    if isinstance(container, str):
        return True if values.as_text(member) in container else False if is_known(container) else None
    if member in list(container):
        return True
    return False if values.is_certain(list(container)) and not isinstance(container, values.Environment) else None


def _part(program: Program, sequence: str | list[Value], key: Value) -> Value:
    is_exact = key is not UNKNOWN_SLICE and not program.doubt_of(sequence)
    if is_exact and isinstance(key, slice):
        return sequence[key]
    if is_exact and isinstance(key, int):
        beyond = None if values.is_certain(sequence) and program.language != "Python" else UNKNOWN
        return sequence[key] if -len(sequence) <= key < len(sequence) else beyond
    if isinstance(sequence, str):
        return program.flow.derive(sequence) if isinstance(key, slice) else UNKNOWN
    return program.marked(list(sequence), Doubt.MEMBERS) if isinstance(key, slice) else any_one(program, sequence)


def item(program: Program, container: Value, key: Value) -> Value:
    container = program.concrete(container)
    if isinstance(container, dict):
        name = values.as_text(key)
        if isinstance(container, values.Groups):
            return container.setdefault(name, [])
        if isinstance(container, values.Environment):
            return program.variable(name) if is_known(name) else UNKNOWN
        absent = None if program.language != "Python" and is_known(name) and UNKNOWN not in container else UNKNOWN
        return container.get(name, absent)
    if isinstance(container, list) or (isinstance(container, str) and is_known(container)):
        return _part(program, container, key)
    if isinstance(container, values.Ref):
        return container._replace(given=(*container.given, key))  # `client["shop"]["users"]`
    if isinstance(container, values.Object) and isinstance(key, str):
        return program.attribute(container, key)
    if isinstance(container, values.Object) and isinstance(key, int) and container.bases:  # a NamedTuple
        names = list(getattr(container.bases[0], "declared", ()))
        return program.attribute(container, names[key]) if 0 <= key < len(names) else UNKNOWN
    return program.flow.derive(values.holes(container))
