"""Following a program's statements without running them. A branch that we cannot decide is followed both ways."""

import ast
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import partial
from typing import Literal

from handrail.analysis import loops
from handrail.analysis.invocation import Invocation
from handrail.analysis.programs.runners.project import bounded
from handrail.analysis.scripts import operators, syntax, values
from handrail.analysis.scripts.expressions import MAX_DEPTH
from handrail.analysis.scripts.imports import Imports
from handrail.analysis.scripts.library import DISCARDED, arguments, containers, environment
from handrail.analysis.scripts.library.paths import NOT_WALKED
from handrail.analysis.scripts.program import Finished, Language, OutOfSteps
from handrail.analysis.trace import Effort
from handrail.core.effects import Opaque, Print, Read
from handrail.core.flow import UNKNOWN, is_known

_MAX_SOURCE = 1_000_000  # of the program itself

_BRANCHING = ast.If | ast.Try | ast.With | ast.ExceptHandler
_BRANCHES = ("body", "orelse", "handlers")

_Jump = Literal["", "break", "continue", "return"]


def follow(
    invocation: Invocation,
    language: Language,
    code: str,
    argv: Sequence[str],
    path: str = "",
    echo: bool = False,
    names: dict[str, values.Value] | None = None,
) -> str:
    """Say what a program would do, and give its output. `path` is its file, unless it is inline.

    `names` holds its global variables, and keeps what the program leaves in them.
    """

    def look() -> str:
        main = values.Module(path, is_main=True)
        main.scope.names = names or {}
        evaluator = Evaluator(invocation, language, argv, main)
        try:
            result = evaluator.run_text(code)
            evaluator.output += [values.as_text(result), "\n"] if echo else []
        except Finished:
            pass
        except (OutOfSteps, RecursionError):
            invocation.emit(Opaque(f"run {language} code that is too long to follow to its end"))
            evaluator.output.append(UNKNOWN)
        if evaluator.has_skipped:
            invocation.emit(Opaque(f"call more {language} functions than can be followed"))
        evaluator.flush()
        if invocation.is_captured and invocation.shows_errors and evaluator.errors:
            invocation.emit(Print("".join(evaluator.errors)))
        return "".join(evaluator.output) or UNKNOWN

    return bounded(invocation, f"{path or code} {argv}", look)


def _may_break(body: Sequence[ast.stmt]) -> bool:
    inner = (getattr(node, part, ()) for node in body if isinstance(node, _BRANCHING) for part in _BRANCHES)
    return any(isinstance(node, ast.Break) for node in body) or any(map(_may_break, inner))


class Evaluator(Imports):
    def __init__(self, invocation: Invocation, language: Language, argv: Sequence[str], main: values.Module) -> None:
        super().__init__(invocation, language, argv, main)
        self._entered: set[tuple[ast.AST, str]] = set()  # the folders that a function has called itself on
        self.has_skipped = False

    def run_text(self, text: str) -> values.Value:
        code = self.invocation.code(text, self.language)
        if len(code) > _MAX_SOURCE or len(self._active) > MAX_DEPTH:
            raise OutOfSteps
        self.invocation.trace.state(Effort).parsed += len(code)
        statements, is_whole = syntax.parse(self.language, code, self.scope.module.path)
        if not is_whole or not is_known(code.strip()[:1]):
            self.invocation.emit(Opaque(f"run {self.language} code that cannot be read in full"))
        with self._inside(self.scope, text):
            last = statements[-1] if statements else None
            if not isinstance(last, ast.Expr):
                self._block(statements)
                return UNKNOWN
            return UNKNOWN if self._block(statements[:-1]) else self.value(last.value, DISCARDED)

    def _block(self, statements: Sequence[ast.stmt]) -> _Jump:
        for statement in statements:
            if jump := self._statement(statement):
                return jump
        return ""

    def _statement(self, node: ast.stmt) -> _Jump:
        match node:
            case ast.Expr(value=value):
                if self.value(value, DISCARDED) is values.EXIT:
                    return self._leave(values.EXIT)
            case ast.Return(value=result):
                return self._leave(self.value(result))
            case ast.Raise(exc=error):
                self.value(error)
                return self._leave(values.EXIT)
            case ast.Break():
                return "break"
            case ast.Continue():
                return "continue"
            case ast.If(test=test, body=body, orelse=orelse):
                holds = self.holds(self.value(test))
                if holds is not None:
                    return self._block(body if holds else orelse)
                return self._any_of(lambda: self._block(body), lambda: self._block(orelse))
            case ast.Match():
                return self._match(node)
            case ast.For() | ast.AsyncFor():
                self._loop(node.target, self.value(node.iter), node.body)
                return self._any_of(lambda: self._block(node.orelse), lambda: "") if node.orelse else ""
            case ast.While(test=test, body=body):
                self._while(test, body)
            case ast.With() | ast.AsyncWith():
                return self._with(node)
            case ast.Try() | ast.TryStar():
                return self._try(node)
            case _:
                self._assignment(node)
        return ""

    def _assignment(self, node: ast.stmt) -> None:
        match node:
            case ast.Assign(targets=targets, value=value):
                result = self.value(value)
                for target in targets:
                    self.assign(target, result)
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                self.assign(target, self.value(value))
            case ast.AugAssign(target=target, op=op, value=value):
                self.assign(target, operators.combine(self, op, self.value(target), self.value(value)))
            case ast.Delete(targets=targets):
                for target in targets:
                    if isinstance(target, ast.Subscript):
                        containers.remove_at(self, self.value(target.value), self.value(target.slice))
            case _:
                self._declare(node)

    def _declare(self, node: ast.stmt) -> None:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                function = values.Function(node, self.scope, [self.value(mark) for mark in node.decorator_list])
                self.scope.names[node.name] = function
                self.commands += [function] if function.is_marked("command") else []
            case ast.ClassDef():
                self.scope.names[node.name] = self._class(node)
            case ast.Import(names=aliases):
                for alias in aliases:
                    module, top = self.require(alias.name), alias.name.partition(".")[0]
                    self.scope.names[alias.asname or top] = module if alias.asname else self.require(top)
            case ast.ImportFrom(module=source, names=aliases, level=level):
                self._import_from(self.require(source or "", level), aliases)
            case ast.Global(names=names) | ast.Nonlocal(names=names):
                self.scope.outer_names.update(names)
            case ast.Assert(test=test):
                self.value(test)

    def _class(self, node: ast.ClassDef) -> values.Object:
        bases = [self.value(base) for base in node.bases]
        around, members = values.Scope(self.scope.module, self.scope), values.Scope(self.scope.module, self.scope)
        around.names["(base)"] = bases[0] if bases else UNKNOWN
        with self._inside(members, node):
            self._block(node.body)
        fields = {
            k: v._replace(scope=around) if isinstance(v, values.Function) else v for k, v in members.names.items()
        }
        made = values.Object(fields, bases, node.name)
        made.declared = {
            ast.unparse(field.target): ast.unparse(field.annotation)
            for field in node.body
            if isinstance(field, ast.AnnAssign)
        }
        return made

    def _leave(self, result: values.Value) -> _Jump:
        self.scope.results.append(result)
        return "return"

    def _any_of(self, *branches: Callable[[], _Jump]) -> _Jump:
        """Follow each branch from the same start, and keep every value that a variable may then have."""
        names = self.scope.names
        before = dict(names)
        self.step(len(names) // 50)
        endings: list[tuple[_Jump, dict[str, values.Value]]] = []
        for branch in branches:
            names.update(before)
            with self.doubting(values.Doubt.MEMBERS):
                jump = branch()
            endings.append((jump, {name: value for name, value in names.items() if before.get(name) is not value}))
        names.update(before)
        reaching = [changed for jump, changed in endings if jump != "return"]
        for name in {name for changed in reaching for name in changed}:
            names[name] = self.either([changed.get(name, before.get(name)) for changed in reaching])
        jumps = {jump for jump, _ in endings}
        self.open_jumps += len(jumps) > 1
        return jumps.pop() if len(jumps) == 1 else "" if "" in jumps else "continue"

    def _loop(self, target: ast.expr, items: values.Value, body: Sequence[ast.stmt]) -> None:
        """A `return` only ends its round, since it often follows a test of a variable that we may not see."""
        times, outer = self.invocation.times, (self.open_jumps, self.jumps_before_round)
        is_ordered = isinstance(items, list | dict) and not self.doubt_of(items)
        stops: list[values.Value] = []  # the items that the loop may have ended on
        with closing(self.each(items)) as rounds:
            for item in rounds:
                self.assign(target, item)
                before = self.jumps_before_round = self.open_jumps
                if isinstance(items, list | dict | values.Handle) and self.invocation.times == times and not stops:
                    jump = self._block(body)
                else:
                    jump = self._any_of(lambda: self._block(body), lambda: "")
                if jump == "break" and is_ordered and self.open_jumps == before:
                    break
                if (jump == "break" or self.open_jumps != before) and _may_break(body):
                    stops.append(item)
        if stops and isinstance(target, ast.Name):
            self.assign(target, operators.any_one(self, [*stops, item]))
        self.open_jumps, self.jumps_before_round = outer

    def _while(self, test: ast.expr, body: Sequence[ast.stmt]) -> None:
        """One round stands for all. If it destroys something, another follows, with the values that it changed."""
        first_step, open_jumps = len(self.invocation.trace.steps), self.open_jumps
        before = dict(self.scope.names), self.list_changes
        if self.holds(self.value(test)) is False:
            return
        with self.repeating(None):
            self._any_of(lambda: self._block(body), lambda: "")
            has_moved = any(self.scope.names[name] is not value for name, value in before[0].items())
            if (has_moved or self.list_changes != before[1]) and loops.destroys(self.invocation.trace, first_step):
                self._any_of(lambda: self._block(body), lambda: "")
        self.open_jumps = open_jumps

    def _match(self, node: ast.Match) -> _Jump:
        subject = self.value(node.subject)
        possible: list[list[ast.stmt]] = []
        for case in node.cases:
            pattern, fits = case.pattern, None
            if isinstance(pattern, ast.MatchValue):
                fits = operators.compare(self, ast.Eq(), subject, self.value(pattern.value))
            possible += [] if fits is False else [case.body]
            if fits and not case.guard:
                break
        else:
            possible.append([])
        return self._any_of(*(partial(self._block, body) for body in possible))

    def _with(self, node: ast.With | ast.AsyncWith) -> _Jump:
        entered = []
        for item in node.items:
            value = self.value(item.context_expr)
            if isinstance(value, list) and value:  # what a generator yields
                value = value[0]
            elif isinstance(value, values.Handle) and value.kind == "folder":
                value = value.state["name"]
            entered.append(value)
            if item.optional_vars:
                self.assign(item.optional_vars, value)
        jump = self._block(node.body)
        for value in entered:
            if isinstance(value, values.Handle) and "mode" in value.state:
                self.flush(value.state["path"])
        return jump

    def _try(self, node: ast.Try | ast.TryStar) -> _Jump:
        """A handler's effects count, but what follows sees the values of a run without errors."""
        jump = self._block(node.body) or self._block(node.orelse)
        for handler in node.handlers:
            kept = dict(self.scope.names)
            if handler.name:
                self.scope.names[handler.name] = UNKNOWN
            with self.doubting(values.Doubt.MEMBERS):
                other = self._block(handler.body)
            self.open_jumps += other != jump
            jump = jump if other else ""
            self.scope.names.update(kept)
        return self._block(node.finalbody) or jump

    def call_own(
        self, callee: values.Value, args: Sequence[values.Value], keywords: Mapping[str, values.Value]
    ) -> values.Value:
        if isinstance(callee, values.Object):
            instance = values.Object({}, [callee])
            constructor = self.attribute(instance, "__init__" if self.language == "Python" else "constructor")
            if isinstance(constructor, values.Function):
                self.call_own(constructor, args, keywords)
            elif isinstance(constructor, values.Ref) and "BaseSettings" in constructor.names:
                instance.fields |= environment.settings_fields(self, callee) | dict(keywords)
            elif callee.declared or (isinstance(constructor, values.Ref) and constructor.names[0] == "?"):
                instance.fields |= dict(zip(callee.declared, args, strict=False)) | dict(keywords)
            return instance
        if callee.is_marked("command", "group") and not args and not keywords:
            return arguments.run_commands(self, callee)
        node = callee.node
        if node in self._active:
            return self._recurse(callee, args, keywords)
        if len(self._active) > MAX_DEPTH or (node in self.idle and not self.is_thorough):
            self.has_skipped = True
            return UNKNOWN
        steps, open_jumps = self.invocation.trace.steps, self.open_jumps
        first_step = len(steps)
        scope = values.Scope(callee.scope.module, callee.scope)
        with self._inside(scope, node):
            if isinstance(node, values.Closure):
                scope.names = {"arguments": list(args)} | ({"this": callee.receiver} if callee.receiver else {})
                body = node.statements
            else:
                self._bind(node.args, [callee.receiver, *args] if callee.receiver else args, keywords)
                body = [ast.Return(node.body)] if isinstance(node, ast.Lambda) else node.body
            if self._block(body) != "return":
                scope.results.append(None)
        self.open_jumps = open_jumps
        if all(isinstance(step.effect, Read) for step in steps[first_step:]):
            self.idle.add(node)
        else:
            self.idle.discard(node)
        return scope.names.get("(yielded)") or self.either(scope.results)

    def _recurse(
        self, callee: values.Function, args: Sequence[values.Value], keywords: Mapping[str, values.Value]
    ) -> values.Value:
        """A function is followed into itself only down a tree of folders, which has an end."""
        paths = [self.invocation.path(arg) for arg in args if isinstance(arg, str) and arg and is_known(arg)]
        folders = {(callee.node, path) for path in paths if self.invocation.trace.is_dir(path, follow=False)}
        if folders <= self._entered or any(os.path.basename(path) in NOT_WALKED for path in paths):
            return UNKNOWN
        outer = self._active, self._entered
        self._active, self._entered = self._active[: self._active.index(callee.node)], self._entered | folders
        self.idle.discard(callee.node)
        result = self.call_own(callee, args, keywords)
        self._active, self._entered = outer
        return result

    def _bind(
        self, parameters: ast.arguments, args: Sequence[values.Value], keywords: Mapping[str, values.Value]
    ) -> None:
        positional = [parameter.arg for parameter in (*parameters.posonlyargs, *parameters.args)]
        defaults: dict[str, ast.expr | None] = dict(zip(positional[::-1], parameters.defaults[::-1], strict=False))
        defaults |= {p.arg: default for p, default in zip(parameters.kwonlyargs, parameters.kw_defaults, strict=True)}
        given = dict(zip(positional, args, strict=False)) | dict(keywords)
        names = self.scope.names
        for name in (*positional, *defaults):
            default = None if UNKNOWN in given else defaults.get(name)
            if name not in names:
                names[name] = given[name] if name in given else self.value(default) if default else UNKNOWN
        if parameters.kwarg:
            names[parameters.kwarg.arg] = {name: value for name, value in keywords.items() if name not in names}
        if parameters.vararg:
            names[parameters.vararg.arg] = list(args[len(positional) :])
