"""One simple command: its assignments, then the function, builtin or program that it names."""

import re
from collections.abc import Sequence

from handrail.analysis.bash import conditions, syntax
from handrail.analysis.bash.builtins import BUILTINS, DECLARERS, DONE, assign, declare
from handrail.analysis.bash.expand import Expander
from handrail.analysis.bash.reading import run_code
from handrail.analysis.bash.redirects import Redirection
from handrail.analysis.bash.state import Outcome, Shell, Value
from handrail.analysis.invocation import Invocation
from handrail.core.effects import Destroy, Opaque, Print
from handrail.core.flow import HOLE, is_known

_TRANSPARENT = ("command", "builtin", "noglob", "nocorrect")


def run_simple(command: syntax.Simple, expander: Expander) -> Outcome:
    shell = expander.shell
    arrays: dict[str, Value] = {}
    argv = _arguments(command.words, expander, arrays)
    if shell.is_zsh and not (command.words or command.assignments) and command.redirects[-1].operator[0] == "<":
        argv = ["cat"]  # `< file` alone shows the file
    own_env: dict[str, str] = {}
    for assignment in command.assignments:
        value = expander.value(assignment.value)
        if assignment.subscript is not None:
            _assign_element(shell, assignment.name, expander.text(assignment.subscript), value)
        elif not argv:
            assign(shell, assignment.name, value, assignment.append)
        elif isinstance(value, str):
            own_env[assignment.name] = value
    if "xtrace" in shell.options:
        assigned = [shell.get(assignment.name) or "" for assignment in command.assignments]
        expander.invocation.emit(Print(" ".join(map(str, [*assigned, *own_env.values(), *argv]))))
    redirection = Redirection(command.redirects, expander) if command.redirects else None
    outcome = Outcome()
    if argv:
        env = {**shell.env, **own_env} if own_env else shell.env
        stdin = shell.input.rest() if shell.input and argv[0] != "read" else None
        invocation = redirection.applied(expander.invocation) if redirection else expander.invocation
        outcome = _run(shell, invocation.but(argv=argv, env=env, stdin=stdin), arrays, own_env)
    output = redirection.finish(outcome.output, keep=argv == ["exec"]) if redirection else outcome.output
    return Outcome(output + expander.drain(), None if expander.may_fail else outcome.status)


def _assign_element(shell: Shell, name: str, subscript: str, value: Value) -> None:
    """An element whose place we cannot tell is added at the end."""
    old, items = shell.get(name), [value] if isinstance(value, str) else value
    first = 1 if shell.is_zsh and "ksharrays" not in shell.options else 0
    index = int(subscript[:9]) - first if subscript.isdecimal() else -1
    if isinstance(old, list) and 0 <= index < len(old):
        shell.set(name, [*old[:index], *items, *old[index + 1 :]])
    else:
        assign(shell, name, items, append=True)


def _arguments(words: Sequence[syntax.Word], expander: Expander, arrays: dict[str, Value]) -> list[str]:
    shell, first = expander.shell, getattr(words[0][0], "text", "") if words else ""
    if first == "noglob" and shell.is_zsh:
        outer, shell.options = shell.options, shell.options | {"noglob"}
        argv = expander.words(words)
        shell.options = outer
        return argv
    if first not in DECLARERS:
        argv = expander.words(words)
        while len(argv) > 1 and expander.invocation.flow.unset_variable(argv[0]) and not argv[1].startswith("-"):
            del argv[0]  # $SUDO rm ...
        return argv
    argv = []
    for word in words:
        # An assignment given to `export` is neither split nor matched against files.
        if not (name := re.match(r"(\w+)\+?=", getattr(word[0], "text", ""))):
            argv += expander.words([word])
        elif isinstance(value := expander.value(word), list):
            arrays[name[1]] = value
            argv.append(name[0])
        else:
            argv.append(value)
    return argv


def _run(shell: Shell, invocation: Invocation, arrays: dict[str, Value], own_env: dict[str, str]) -> Outcome:
    name = invocation.argv[0]
    if name in shell.aliases and name not in shell.calls:
        import shlex

        return _evaluate(f"{shell.aliases[name]} {shlex.join(invocation.args)}", name, shell, invocation)
    if name in shell.functions:
        return _call_function(shell, invocation, own_env)
    while name in _TRANSPARENT and invocation.args and not invocation.args[0].startswith("-"):
        invocation = invocation.but(argv=invocation.args)
        name = invocation.argv[0]
    if shell.is_zsh:
        from handrail.analysis.bash.zsh.builtins import ZSH_BUILTINS

        if name in ZSH_BUILTINS:
            invocation.trace.count_command()
            return ZSH_BUILTINS[name](shell, invocation)
    if name in BUILTINS:
        invocation.trace.count_command()
        return BUILTINS[name](shell, invocation)
    if name in DECLARERS:
        return declare(shell, invocation, arrays)
    if name in ("test", "["):
        return test(invocation.args[:-1] if name == "[" else invocation.args, shell, invocation)
    if name == "eval":
        return _evaluate(invocation.code(" ".join(invocation.args), "the shell"), "", shell, invocation)
    if name in (".", "source"):
        return _source(shell, invocation)
    if name == "printf" and invocation.args[:1] == ["-v"] and len(invocation.args) > 2:
        shell.set(invocation.args[1], invocation.run(["printf", *invocation.args[2:]]))
        return DONE
    return Outcome(invocation.run(invocation.argv), True if name in ("echo", "printf") else None)


def test(words: Sequence[str], shell: Shell, invocation: Invocation, with_patterns: bool = False) -> Outcome:
    unset = {name for word in words for char in HOLE.findall(word) if (name := invocation.flow.unset_variable(char))}
    if unset:
        shell.unset_tests += 1
        shell.required |= unset
        if not shell.variables_may_be_set:
            words = [conditions.without_unset(word, invocation) for word in words]
    return Outcome("", conditions.evaluate(words, invocation, with_patterns))


def _evaluate(code: str, alias: str, shell: Shell, invocation: Invocation) -> Outcome:
    shell.variables_may_be_set |= not is_known(code)
    outer, shell.calls = shell.calls, (*shell.calls, alias) if alias else shell.calls
    outcome = run_code(code, "", shell, invocation)
    shell.calls = outer
    return outcome


def _source(shell: Shell, invocation: Invocation) -> Outcome:
    if not invocation.args:
        return Outcome()
    name, *args = invocation.args
    path = invocation.path(name, follow=True)
    code = invocation.code(invocation.read(name), "the shell")
    if len(code) == 1 and not is_known(code):
        # An `activate` script sets nothing that a later command would delete by.
        shell.variables_may_be_set |= not name.endswith("activate")
        invocation.emit(Opaque(f"run {name}, which cannot be read"))
        return Outcome()
    if path in shell.calls:
        return Outcome()
    outer_calls, outer_args, outer_source = shell.calls, shell.args, shell.get("BASH_SOURCE")
    shell.calls, shell.args = (*shell.calls, path), args or shell.args
    shell.set("BASH_SOURCE", name)
    outer_name, shell.name = shell.name, name if shell.is_zsh else shell.name
    output = run_code(code, invocation.world.show(path), shell, invocation).output
    shell.name = outer_name
    shell.calls, shell.args = outer_calls, outer_args if args else shell.args
    _restore(shell, {"BASH_SOURCE": outer_source})
    if shell.halted == "return":
        shell.halted = ""
    return Outcome(output)


def _call_function(shell: Shell, invocation: Invocation, own_env: dict[str, str]) -> Outcome:
    name = invocation.argv[0]
    body, script = shell.functions[name]
    invocation.trace.count_command()
    if name in shell.calls:
        if _forks_itself(body, name, forked=False):
            invocation.emit(
                Destroy("system", "start a fork bomb, which copies itself until the machine stops responding")
            )
        return Outcome()
    outer = shell.calls, shell.args, shell.script, shell.shadowed, shell.loops
    shell.calls, shell.args, shell.script, shell.loops = (*shell.calls, name), invocation.args, script, 0
    shell.shadowed = {variable: shell.get(variable) for variable in own_env}
    shell.env, options = invocation.env, shell.options
    outcome = shell.walk(body, shell, invocation)
    if "localoptions" in shell.options:
        shell.options = options
    _restore(shell, shell.shadowed)
    shell.calls, shell.args, shell.script, shell.shadowed, shell.loops = outer
    if shell.halted == "return":
        shell.halted = ""
    # With several ways out, the last command that we walked says little about the status.
    return outcome if isinstance(body, syntax.Block) and len(body.commands) == 1 else Outcome(outcome.output)


def _restore(shell: Shell, values: dict[str, Value | None]) -> None:
    for name, value in values.items():
        if value is None:
            shell.unset(name)
        else:
            shell.set(name, value)


def _forks_itself(command: syntax.Command, name: str, forked: bool) -> bool:
    """Whether a function always calls itself in a new process."""
    match command:
        case syntax.Simple(words=words):
            return forked and bool(words) and getattr(words[0][0], "text", "") == name
        case syntax.Block(commands=commands):
            return any(_forks_itself(inner, name, forked) for inner in commands[:2])
        case syntax.Pipeline(stages=stages):
            return any(_forks_itself(stage, name, True) for stage in stages)
        case syntax.Background(command=inner):
            return _forks_itself(inner, name, True)
        case syntax.Subshell(body=body):
            return _forks_itself(body, name, forked)
    return False
