"""Working out expressions, and following the calls in them."""

import ast
from abc import abstractmethod
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager

from handrail.analysis import loops
from handrail.analysis.invocation import Invocation
from handrail.analysis.scripts import library, operators, values
from handrail.analysis.scripts.program import Language, Program
from handrail.analysis.scripts.values import Doubt, Value
from handrail.core.flow import UNKNOWN, is_known

MAX_DEPTH = 14  # of calls and imports inside one another

_Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp
_PLAIN = str | int | float | None
_LITERALS = frozenset(
    (values.Closure, ast.Lambda, ast.JoinedStr, ast.FormattedValue, ast.List, ast.Tuple, ast.Set, ast.Dict, type(None))
)


class Expressions(Program):
    def __init__(self, invocation: Invocation, language: Language, argv: Sequence[str], main: values.Module) -> None:
        super().__init__(invocation, language, argv)
        self.scope = main.scope
        self.line = 0
        self._active: list[object] = []
        self.idle: set[ast.AST] = set()  # functions whose last call did nothing but compute
        self._at_line: dict[tuple[str, int], tuple[Invocation, Invocation]] = {}

    @abstractmethod
    def member(self, module: values.Module, name: str) -> Value: ...

    @abstractmethod
    def call_own(self, callee: Value, args: Sequence[Value], keywords: Mapping[str, Value]) -> Value: ...

    @contextmanager
    def _inside(self, scope: values.Scope, what: object) -> Iterator[None]:
        outer, self.scope = self.scope, scope
        self._active.append(what)
        yield
        self._active.pop()
        self.scope = outer

    def value(self, node: ast.expr | None, then: str = "") -> Value:
        """`then` is the method that the program goes on to call on the result."""
        self.step()
        # Most nodes are of these kinds, and `match` is several times slower.
        if type(node) is ast.Name:
            return self.look_up(node.id)
        if type(node) is ast.Attribute:
            return self.attribute(self.value(node.value, node.attr), node.attr)
        if type(node) is ast.Call:
            return self._call(node, then)
        if type(node) is ast.Constant:
            if isinstance(node.value, bytes):
                return node.value.decode("latin-1")
            return node.value if isinstance(node.value, _PLAIN) else UNKNOWN
        if type(node) is values.New:
            made = self._call(node, then)
            return made._replace(is_object=True) if isinstance(made, values.Ref) else made
        return self._literal(node) if type(node) in _LITERALS else self._operation(node)

    def _literal(self, node: ast.expr | None) -> Value:
        match node:
            case values.Closure() | ast.Lambda():
                return values.Function(node, self.scope)
            case ast.JoinedStr(values=parts):
                return operators.join_text(self, [operators.shown(self, self.value(part)) for part in parts])
            case ast.FormattedValue(value=inner, conversion=conversion, format_spec=spec):
                letter = chr(conversion) if conversion > 0 else ""
                return operators.formatted(self, letter, self.value(inner), self.value(spec) or "")
            case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
                listed = self._spread(items)
                return operators.distinct(self, listed) if isinstance(node, ast.Set) else listed
            case ast.Dict(keys=keys, values=operands):
                names = [values.as_text(self.value(key)) if key else None for key in keys]
                return self._fields(list(zip(names, operands, strict=True)))
        return None

    def _operation(self, node: ast.expr | None) -> Value:
        match node:
            case ast.Subscript(value=container, slice=key):
                return operators.item(self, self.value(container), self.value(key))
            case ast.Slice(lower=lower, upper=upper, step=stride):
                bounds = [self.value(bound) for bound in (lower, upper, stride)]
                is_exact = all(bound is None or isinstance(bound, int) for bound in bounds) and bounds[2] != 0
                return slice(*bounds) if is_exact else operators.UNKNOWN_SLICE
            case ast.BinOp(left=left, op=op, right=right):
                return operators.combine(self, op, self.value(left), self.value(right))
            case ast.UnaryOp(op=op, operand=operand):
                inner = self.value(operand)
                if isinstance(op, ast.Not):
                    return UNKNOWN if (holds := self.holds(inner)) is None else not holds
                return -inner if isinstance(op, ast.USub) and isinstance(inner, int) else UNKNOWN
            case ast.Compare(left=left, ops=ops, comparators=rights):
                sides = [self.value(side) for side in (left, *rights)]
                results = {operators.compare(self, op, *sides[n : n + 2]) for n, op in enumerate(ops)}
                return False if False in results else UNKNOWN if None in results else True
            case ast.BoolOp(op=op, values=operands):
                return self._first_set(*operands) if isinstance(op, values.Coalesce) else self._first_decisive(node)
            case ast.IfExp(test=test, body=body, orelse=orelse):
                holds = self.holds(self.value(test))
                if holds is None:
                    return self.either([self.value(body), self.value(orelse)])
                return self.value(body if holds else orelse)
            case ast.NamedExpr(target=target, value=source):
                self.assign(target, result := self.value(source), declares=False)
                return result
            case ast.Await(value=inner) | ast.Starred(value=inner):
                return self.value(inner)
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                return self._comprehension(node)
            case ast.Yield(value=produced) | ast.YieldFrom(value=produced):
                given, yielded = self.value(produced), self.changed(self.scope.names.setdefault("(yielded)", []))
                yielded += given if isinstance(node, ast.YieldFrom) and isinstance(given, list) else [given]
        return UNKNOWN

    def holds(self, value: Value) -> bool | None:
        return False if self.is_off(value) else values.truth(self.concrete(value))

    def look_up(self, name: str) -> Value:
        if name in self.patched:
            return values.MOCK
        owner = self.scope.owner(name)
        if owner is None:
            return library.named(self, values.Ref((name,)), self.scope)
        found = owner.names[name]
        if isinstance(found, values.Imported):
            owner.names[name] = UNKNOWN  # to itself, in a cycle of imports
            found = owner.names[name] = self.member(*found)
        return found

    def attribute(self, value: Value, name: str) -> Value:
        if name in self.patched:
            return values.MOCK
        if isinstance(value, values.Module):
            return self.member(value, name)
        if not isinstance(value, values.Object):
            return library.attribute(self, value, name)
        for ancestor in value.lineage():
            if isinstance(ancestor, values.Object) and name in ancestor.fields:
                found = ancestor.fields[name]
                if not isinstance(found, values.Function) or found.is_marked("staticmethod"):
                    return found
                if value.name and self.language == "Python" and not found.is_marked("classmethod"):
                    return found
                method = found._replace(receiver=value)
                return self.invoke(method, []) if found.is_marked("property", "cached_property") else method
        inherited = next(
            (ancestor for ancestor in value.lineage() if isinstance(ancestor, values.Ref)), values.Ref(("?",))
        )
        return inherited._replace(names=(*inherited.names, value.name or "?", name))

    def assign(self, target: ast.expr, value: Value, declares: bool = True) -> None:
        match target:
            case ast.Name(id=name):
                is_local = declares and name not in self.scope.outer_names
                (self.scope if is_local else self.scope.owner(name) or self.scope).names[name] = value
            case ast.Tuple(elts=targets) | ast.List(elts=targets):
                for n, part in enumerate(targets):
                    if isinstance(part, ast.Starred):
                        self.assign(part.value, operators.item(self, value, slice(n, None)), declares)
                    else:
                        beyond = self.language != "Python" and isinstance(value, list) and n >= len(value)
                        self.assign(part, None if beyond else operators.item(self, value, n), declares)
            case ast.Dict(keys=keys, values=targets):  # JavaScript's `{a, b: c} = value`
                for key, part in zip(keys, targets, strict=True):
                    self.assign(
                        part, self.attribute(value, values.as_text(self.value(key))) if key else value, declares
                    )
            case ast.BoolOp(values=[inner, default]):  # and its `name = default` in a pattern
                self.assign(inner, self.value(default) if self.is_unset(value) else value, declares)
            case ast.Attribute(value=owner, attr=name):
                self._store(self.value(owner), name, value)
            case ast.Subscript(value=owner, slice=key):
                self._store(self.value(owner), self.value(key), value)

    def _store(self, owner: Value, key: Value, value: Value) -> None:
        if isinstance(owner, values.Object | dict):
            (owner if isinstance(owner, dict) else owner.fields)[values.as_text(key)] = value
        elif isinstance(owner, list) and isinstance(key, int) and 0 <= key < len(owner):
            self.changed(owner)[key] = value
        elif isinstance(owner, list) and isinstance(key, slice) and isinstance(value, list) and key.step is None:
            self.changed(owner, self.doubt_of(value))[key] = value
        elif isinstance(owner, values.Ref):
            self.assigned[f"{owner.names[0]}.{values.as_text(key)}"] = value

    def each(self, items: Value) -> Generator[Value, None, None]:
        if isinstance(items, values.Handle) and "text" in items.state:
            text = self.concrete(items.state["text"])
            items = text.splitlines(keepends=True) if is_known(text) else text
        trace = self.invocation.trace
        if isinstance(items, values.Handle) and items.kind == "walk":
            for item, times in items.state["levels"]():
                yield from self._round(item, times, Doubt.ORDER)
        elif isinstance(items, list | dict):
            began_thorough = self.is_thorough
            for item, times in loops.rounds(trace, list(items), self.stand_in, lambda: self.is_thorough):
                if times > 1 and began_thorough:
                    self.idle.clear()  # a function may do more for the items that this round stands for
                is_open = times == 1 and isinstance(item, str) and loops.is_rest(trace, item)
                yield from self._round(item, None if is_open else times, self.doubt_of(items))
        elif isinstance(items, values.Span) and items.numbers is not None:
            numbers: Sequence[Value] = items.numbers
            for item, times in loops.rounds(
                trace,
                numbers,
                lambda rest: loops.unknown_among(trace, []),
                lambda: self.is_thorough and not trace.skims,
            ):
                yield from self._round(item, times, Doubt.NONE)
        else:
            item = items if isinstance(items, values.Ref) else self.flow.derive(values.holes(items))
            yield from self._round(item, None, Doubt.NONE)

    def _round(self, item: Value, times: int | None, doubt: Doubt) -> Iterator[Value]:
        if times == 1 and not doubt:
            yield item
            return
        with self.repeating(times), self.doubting(doubt if times == 1 else Doubt.MEMBERS):
            yield item

    def invoke(self, callee: Value, args: Sequence[Value], keywords: Mapping[str, Value] | None = None) -> Value:
        return self._invoke(callee, args, keywords or {}, "")

    def _invoke(self, callee: Value, args: Sequence[Value], keywords: Mapping[str, Value], then: str) -> Value:
        if isinstance(callee, values.Module):
            callee = self.member(callee, "default")
        if isinstance(callee, values.Object) and not callee.name:
            callee = self.attribute(callee, "__call__")
        if isinstance(callee, values.Partial):
            return self._invoke(callee.function, [*callee.args, *args], {**callee.keywords, **keywords}, then)
        if isinstance(callee, values.Function | values.Object):
            return self.call_own(callee, args, keywords)
        path = self.scope.module.path
        invocation = self._from_line(path) if path else self.invocation
        ref = callee if isinstance(callee, values.Ref) else values.Ref(("?",))
        return library.apply(library.Use(self, invocation, ref, list(args), keywords, then, is_inline=not path))

    def _from_line(self, path: str) -> Invocation:
        """The program's invocation, by way of the present line. A line is often reached again."""
        outer, inner = self._at_line.get((path, self.line), (None, self.invocation))
        if outer is not self.invocation:
            inner = self.invocation.via(f"{self.invocation.world.show(path)}:{self.line}")
            self._at_line[path, self.line] = self.invocation, inner
        return inner

    def _call(self, node: ast.Call, then: str) -> Value:
        callee = self._inherited(node.func) or self.value(node.func)
        args = self._spread(node.args)
        keywords = self._fields([(keyword.arg, keyword.value) for keyword in node.keywords]) if node.keywords else {}
        self.line = getattr(node, "lineno", self.line)
        return self._invoke(callee, args, keywords, then)

    def _inherited(self, callee: ast.expr) -> Value:
        """The base class's method, for `super().method`, and for JavaScript's `super.method` and `super`."""
        match callee:
            case ast.Attribute(value=ast.Call(func=ast.Name(id="super")) | ast.Name(id="super"), attr=name):
                pass
            case ast.Name(id="super") if self.language == "JavaScript":
                name = "constructor"
            case _:
                return None
        instance = self.look_up("self" if self.language == "Python" else "this")
        method = self.attribute(self.look_up("(base)"), name)
        return method._replace(receiver=instance) if isinstance(method, values.Function) else method

    def _spread(self, nodes: Sequence[ast.expr]) -> list[Value]:
        items: list[Value] = []
        for node in nodes:
            value = self.value(node)
            if isinstance(node, ast.Starred) and isinstance(value, list):
                items += value
                self.marked(items, self.doubt_of(items, value))
            else:
                items.append(value)
        self.step(len(items) // 20)
        return items

    def _fields(self, pairs: Sequence[tuple[str | None, ast.expr]]) -> dict[str, Value]:
        """A pair without a key spreads another table. The key UNKNOWN marks a table that is only partly known."""
        fields: dict[str, Value] = {}
        for key, node in pairs:
            value = self.value(node)
            fields |= {key: value} if key is not None else value if isinstance(value, dict) else {UNKNOWN: value}
        return fields

    def _first_set(self, left: ast.expr, right: ast.expr) -> Value:
        value = self.value(left)
        if self.is_unset(value):
            return self.value(right)
        return value if values.is_certain(value) or self.holds(value) else self.either([value, self.value(right)])

    def _first_decisive(self, node: ast.BoolOp) -> Value:
        decisive = isinstance(node.op, ast.Or)
        open_choices: list[Value] = []
        for operand in node.values:
            value = self.value(operand)
            holds = self.holds(value)
            if operand is not node.values[-1] and decisive and self.is_unset(value):
                continue
            if holds is decisive or operand is node.values[-1]:
                if not open_choices or (holds is decisive and isinstance(value, bool)):
                    return value
                return self.either([*open_choices, value]) if decisive else UNKNOWN if holds is not False else value
            if holds is None:
                open_choices.append(value)
        return UNKNOWN

    def _comprehension(self, node: _Comprehension) -> Value:
        produced = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        results: list[list[Value]] = []
        doubts = {Doubt.NONE}

        def generate(depth: int) -> None:
            if depth == len(node.generators):
                results.append(self._spread(produced))
                return
            generator = node.generators[depth]
            for item in self.each(self.value(generator.iter)):
                self.assign(generator.target, item)
                doubts.add(self.doubt)
                for test in generator.ifs:
                    if (holds := self.holds(self.value(test))) is False:
                        break
                    doubts.add(Doubt.NONE if holds else Doubt.MEMBERS)
                else:
                    generate(depth + 1)

        # Its variables are its own, and so is the new list, even in a branch that may not be taken.
        outer = self.scope, self.doubt
        self.scope, self.doubt = values.Scope(self.scope.module, self.scope), Doubt.NONE
        generate(0)
        self.scope, self.doubt = outer
        if isinstance(node, ast.DictComp):
            return {values.as_text(key): value for key, value in results}
        items = self.marked([value for operands in results for value in operands], max(doubts))
        return operators.distinct(self, items) if isinstance(node, ast.SetComp) else items
