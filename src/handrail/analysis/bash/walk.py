"""Following shell code as Bash would run it. A branch that we cannot decide is followed both ways."""

import re
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from itertools import count, zip_longest
from typing import Any

from handrail.analysis import loops
from handrail.analysis.bash import conditions, dialect, patterns, syntax
from handrail.analysis.bash.expand import Expander
from handrail.analysis.bash.reading import run_code
from handrail.analysis.bash.redirects import Redirection
from handrail.analysis.bash.simple import run_simple, test
from handrail.analysis.bash.state import Input, Outcome, Script, Shell
from handrail.analysis.invocation import Invocation
from handrail.core.effects import Destroy
from handrail.core.flow import HOLE, UNKNOWN, is_known
from handrail.machine import spelling

_NOTHING = syntax.Block(())
_ENDLESS_JOBS = Destroy("system", "start background jobs without end, until the machine stops responding")


class LastShell:
    has_failed = False  # for certain


def run_shell(invocation: Invocation, code: str, args: Sequence[str] = (), file: str = "") -> str:
    """Run `code` in a new shell, and give its output."""
    shell = Shell(invocation.env, invocation.cwd, args, Script(code, file), walk)
    dialect.start(shell, invocation)
    if spelling.HAS_DRIVES and invocation.is_local:  # Git Bash sets it, in its own spelling
        shell.variables["HOME"] = spelling.for_git_bash(invocation.env.get("HOME") or invocation.world.home)
    shell.variables_may_be_set = not invocation.is_local
    shell.input = None if invocation.stdin is None else Input(invocation.stdin)
    if file and not shell.is_zsh:
        shell.set("BASH_SOURCE", shell.name)
    outcome = run_code(code, file, shell, invocation)
    output = outcome.output + _run_traps(shell, invocation)
    invocation.trace.state(LastShell).has_failed = outcome.status is False and not shell.unset_tests
    return output


def _run_traps(shell: Shell, invocation: Invocation) -> str:
    outputs = []
    for code in shell.traps:
        shell.halted = ""
        outputs.append(run_code(code, "", shell, invocation.via("trap")).output)
    return "".join(outputs)


def walk(command: syntax.Command, shell: Shell, invocation: Invocation) -> Outcome:
    return _WALKERS[type(command)](command, shell, invocation)


def _simple(command: syntax.Simple, shell: Shell, invocation: Invocation) -> Outcome:
    return run_simple(command, Expander(shell, invocation, command.start, command.end))


def _block(block: syntax.Block, shell: Shell, invocation: Invocation) -> Outcome:
    outputs, status = [], None
    for command in block.commands:
        if shell.halted:
            break
        pending, shell.cwd_if_cd_failed = shell.cwd_if_cd_failed, None
        output, status = walk(command, shell, invocation)
        outputs.append(output)
        # After `cd missing;` the shell goes on where it stood.
        if shell.cwd_if_cd_failed and "errexit" not in shell.options:
            shell.cwd = shell.cwd_if_cd_failed
        shell.cwd_if_cd_failed = pending
    return Outcome("".join(outputs), status)


def _isolated(command: syntax.Command, shell: Shell, invocation: Invocation, stdin: str | None = None) -> Outcome:
    child = shell.subshell(stdin)
    output, status = walk(command, child, invocation)
    return Outcome(output + _run_traps(child, invocation), status)


def _pipeline(pipeline: syntax.Pipeline, shell: Shell, invocation: Invocation) -> Outcome:
    first, *rest = pipeline.stages
    outcome = _isolated(first, shell, invocation) if rest else walk(first, shell, invocation)
    for number, stage in enumerate(rest, 1):
        if shell.is_zsh and number == len(rest):  # zsh runs the last stage in the shell itself
            outer, shell.input = shell.input, Input(outcome.output)
            outcome = walk(stage, shell, invocation)
            shell.input = outer
        else:
            outcome = _isolated(stage, shell, invocation, outcome.output)
    return outcome._replace(status=conditions.negate(outcome.status)) if pipeline.negated else outcome


def _any_of(branches: Sequence[syntax.Command], shell: Shell, invocation: Invocation) -> Outcome:
    """Follow each branch from the same start, and go on from wherever any of them ends."""
    if len(branches) == 1:
        return walk(branches[0], shell, invocation)
    forks = [shell.fork() for _ in branches]
    outputs = [walk(branch, fork, invocation).output for branch, fork in zip(branches, forks, strict=True)]
    shell.join(forks, invocation.flow)
    return Outcome(invocation.flow.either(*filter(None, outputs)) if any(outputs) else "")


def _and_or(chain: syntax.AndOr, shell: Shell, invocation: Invocation) -> Outcome:
    unset_tests = shell.unset_tests
    output, status = walk(chain.first, shell, invocation)
    for operator, command in chain.rest:
        skipped_after = operator == "||"  # success skips `||`, and failure skips `&&`
        if shell.halted or status is skipped_after:
            continue
        if status is None and (operator == "||" or _is_test(chain.first)):
            if operator == "||":
                shell.cwd_if_cd_failed = None
            more, result = _any_of([_NOTHING, command], shell, invocation)
        else:
            more, result = walk(command, shell, invocation)
            if status is None:
                shell.halted = ""
        output += more
        status = conditions.both(status, result) if operator == "&&" else conditions.one_of(status, result)
    _ignore_uncertain_exit(shell, unset_tests)
    return Outcome(output, status)


def _is_test(command: syntax.Command) -> bool:
    """Programs mostly succeed, so what follows `&&` is taken to run. A test goes either way."""
    return isinstance(command, syntax.Test) or _program(command) in ("[", "test")


def _ignore_uncertain_exit(shell: Shell, tests_before: int) -> None:
    """`[ -n "$URL" ] || exit` must not hide the rest of a script from us: the variable may be set after all."""
    if shell.unset_tests != tests_before and shell.halted in ("exit", "return"):
        shell.halted = ""


def _if(command: syntax.If, shell: Shell, invocation: Invocation) -> Outcome:
    unset_tests = shell.unset_tests
    printed, bodies = "", []
    for condition, body in command.branches:
        output, status = _condition(condition, shell, invocation)
        printed += output
        if status is not False:
            bodies.append(body)
        if status:
            break
    else:
        bodies.append(command.otherwise or _NOTHING)
    output, status = _any_of(bodies, shell, invocation)
    _ignore_uncertain_exit(shell, unset_tests)
    return Outcome(printed + output, status)


def _condition(condition: syntax.Block, shell: Shell, invocation: Invocation) -> Outcome:
    if len(condition.commands) != 1:
        return walk(condition, shell, invocation)
    outcome = walk(condition.commands[0], shell, invocation)
    shell.cwd_if_cd_failed = None
    return outcome


class _Loop:
    """The rounds of one loop."""

    def __init__(self, body: syntax.Block, shell: Shell, invocation: Invocation) -> None:
        self._body, self._shell, self._invocation = body, shell, invocation
        self._first_step = len(invocation.trace.steps)
        self._outputs: list[str] = []

    def round(self, times: int | None = 1) -> bool:
        """Whether the loop goes on."""
        shell = self._shell
        self._invocation.trace.count_command()
        shell.loops += 1
        self._outputs.append(walk(self._body, shell, self._invocation.repeated(times)).output)
        shell.loops -= 1
        halted = shell.halted
        if halted in ("break", "continue") or times != 1:
            shell.halted = ""
        return halted in ("", "continue")

    def destroys(self) -> bool:
        return loops.destroys(self._invocation.trace, self._first_step)

    def outcome(self) -> Outcome:
        return Outcome("".join(self._outputs))


def _for(command: syntax.For, shell: Shell, invocation: Invocation) -> Outcome:
    items = list(shell.args) if command.words is None else Expander(shell, invocation).words(command.words)
    loop = _Loop(command.body, shell, invocation)
    trace, names = invocation.trace, (command.name, *command.more_names)
    groups = [items[start : start + len(names)] for start in range(0, len(items), len(names))]

    def stand_in(rest: Sequence[list[str]]) -> list[str]:
        return [loops.unknown_among(trace, [item for group in rest for item in group])] * len(names)

    for group, times in loops.rounds(trace, groups, stand_in):
        for name, item in zip_longest(names, group, fillvalue=""):
            shell.set(name, item)
        if not loop.round(times if times > 1 or is_known(group[0]) else None):
            break
    return loop.outcome()


def _arithmetic_for(command: syntax.ArithmeticFor, shell: Shell, invocation: Invocation) -> Outcome:
    Expander(shell, invocation).arithmetic(command.header)
    header = "".join(getattr(part, "text", "?") for part in command.header)
    if ";;" in header.replace(" ", "") and _starts_jobs_without_end(command):
        invocation.emit(_ENDLESS_JOBS)
    loop = _Loop(command.body, shell, invocation)
    loop.round(None)
    return loop.outcome()


def _while(command: syntax.While, shell: Shell, invocation: Invocation) -> Outcome:
    """Rounds are followed for as long as they use up known input or arguments."""

    def progress() -> tuple[int, int]:
        return shell.input.offset if shell.input else 0, len(shell.args)

    trace, loop, start = invocation.trace, _Loop(command.body, shell, invocation), progress()
    with ExitStack() as stack:
        for done in count():
            is_cut = progress() != start and not loops.may_follow(trace, done)
            if is_cut and shell.input and len(rest := shell.input.rest().splitlines()) > 1:
                stack.enter_context(loops.standing_for(trace, rest))
                shell.input = Input(loops.unknown_among(trace, rest))
            before = progress()
            status = _condition(command.condition, shell, invocation).status
            status = conditions.negate(status) if command.until else status
            if status is False:
                break
            if status and progress() == before and _starts_jobs_without_end(command):
                invocation.emit(_ENDLESS_JOBS)
            counted = status is True and (progress() != before or bool(shell.args))
            variables = dict(shell.variables)
            if not loop.round(1 if counted else None):
                break
            if not counted or progress() == before:
                if shell.variables != variables and loop.destroys():
                    loop.round(None)  # with the counter as later rounds find it
                break
    return loop.outcome()


def _starts_jobs_without_end(loop: syntax.While | syntax.ArithmeticFor) -> bool:
    """Whether the loop can never end, and each round leaves a job behind without waiting for anything."""
    if isinstance(loop, syntax.While):
        tests = [_program(command) for command in loop.condition.commands]
        if tests not in ([["false"]] if loop.until else [["true"], [":"]]):
            return False
    jobs = [command for command in loop.body.commands if isinstance(command, syntax.Background)]
    others = [_program(command) for command in loop.body.commands if not isinstance(command, syntax.Background)]
    return bool(jobs) and all(name in ("", "echo", "printf", "disown", ":", "true") for name in others)


def _program(command: syntax.Command) -> str | None:
    """The name that a simple command starts with, as written."""
    if not isinstance(command, syntax.Simple):
        return None
    return getattr(command.words[0][0], "text", None) if command.words else ""


def _case(command: syntax.Case, shell: Shell, invocation: Invocation) -> Outcome:
    expander = Expander(shell, invocation)
    subjects = invocation.flow.readings(conditions.without_unset(expander.text(command.subject), invocation))
    open_subjects = set(subjects)
    bodies: list[syntax.Block] = []
    printed = ""
    for index, arm in enumerate(command.arms):
        choices = [HOLE.sub("*", expander.pattern(word)) for word in arm.patterns]
        hit = {text for text in open_subjects if any(patterns.matches(choice, text) for choice in choices)}
        if arm.terminator == ";;&" and open_subjects and not bodies:  # later arms see what this one leaves
            is_sure = hit == open_subjects and all(map(is_known, hit))
            if hit or not all(map(is_known, open_subjects)):
                printed += _any_of([arm.body] if is_sure else [arm.body, _NOTHING], shell, invocation).output
        elif hit or not all(map(is_known, open_subjects)):
            last = next((n for n in range(index, len(command.arms)) if command.arms[n].terminator != ";&"), index)
            bodies.append(syntax.Block(tuple(later.body for later in command.arms[index : last + 1])))
        if arm.terminator != ";;&":
            open_subjects -= {text for text in hit if is_known(text) or "*" in choices}
    if open_subjects:
        bodies.append(_NOTHING)
    output, status = _any_of(bodies, shell, invocation)
    return Outcome(printed + output, status)


def _function(command: syntax.Function, shell: Shell, invocation: Invocation) -> Outcome:
    shell.functions[command.name] = (command.body, shell.script)
    return Outcome("", True)


def _test(command: syntax.Test, shell: Shell, invocation: Invocation) -> Outcome:
    expander = Expander(shell, invocation)
    words: list[str] = []
    for word in command.words:
        words.append(expander.pattern(word) if words[-1:] in (["=="], ["="], ["!="]) else expander.text(word))
    if len(words) == 3 and words[1] == "=~":
        return _match(words[0], command.words[2], expander)
    return test(words, shell, expander.invocation, with_patterns=True)


def _match(subject: str, word: syntax.Word, expander: Expander) -> Outcome:
    """`[[ subject =~ word ]]`, which leaves its groups in BASH_REMATCH."""
    from handrail.analysis.programs.local.filters import regex

    # Within quotes, nothing is special.
    parts = [(expander.text((part,)), getattr(part, "quoted", False)) for part in word]
    pattern = "".join(re.sub(r"[][\\.^$*+?(){}|]", r"\\\g<0>", text) if quoted else text for text, quoted in parts)
    expression = regex(pattern, extended=True, text=subject)
    shell = expander.shell
    shell.unset("BASH_REMATCH")
    for name in ("match", "MATCH") if shell.is_zsh else ():
        shell.set(name, UNKNOWN)
    if expression is None or not is_known(subject):
        return Outcome()
    found = expression.search(subject)
    # Of two alternatives, POSIX takes the longer and Python the first.
    if not shell.is_zsh and not (found and "|" in pattern):
        shell.set("BASH_REMATCH", [found[0], *found.groups("")] if found else [""] * (expression.groups + 1))
    return Outcome("", bool(found))


def _arithmetic(command: syntax.ArithmeticCommand, shell: Shell, invocation: Invocation) -> Outcome:
    Expander(shell, invocation).arithmetic(command.expression)
    return Outcome()


def _redirected(command: syntax.Redirected, shell: Shell, invocation: Invocation) -> Outcome:
    expander = Expander(shell, invocation, command.start, command.end)
    redirection = Redirection(command.redirects, expander)
    output, status = walk(command.command, shell, redirection.applied(invocation))
    return Outcome(redirection.finish(output) + expander.drain(), status)


_WALKERS: dict[type, Callable[[Any, Shell, Invocation], Outcome]] = {
    syntax.Simple: _simple,
    syntax.Block: _block,
    syntax.Pipeline: _pipeline,
    syntax.AndOr: _and_or,
    syntax.Background: lambda command, shell, invocation: Outcome(
        _isolated(command.command, shell, invocation).output, True
    ),
    syntax.Subshell: lambda command, shell, invocation: _isolated(command.body, shell, invocation),
    syntax.If: _if,
    syntax.While: _while,
    syntax.For: _for,
    syntax.ArithmeticFor: _arithmetic_for,
    syntax.Case: _case,
    syntax.Function: _function,
    syntax.Test: _test,
    syntax.ArithmeticCommand: _arithmetic,
    syntax.Redirected: _redirected,
}
