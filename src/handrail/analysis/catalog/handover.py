"""The command that a program we do not know is given to run, as by a sandbox or a profiler."""

from collections.abc import Container

from handrail.analysis.catalog import verbs
from handrail.analysis.dispatch import handler_for
from handrail.analysis.invocation import Invocation

# What hands a command over, and how many words may stand in between: `tool exec --env dev NAME psql`.
_HANDOVERS = {**dict.fromkeys("-- run do tool -c --command --cmd --run --exec --execute".split(), 0), "exec": 3}
# Programs whose names are also ordinary subcommands or values. Only a handover makes them a command.
_ORDINARY = verbs.word_set(
    "ace ack anaconda ant arch at atlas barman bat batch black bundle cap cast cat chamber changeset cipher claude cmd "
    "codex column command composer console cp cut dart date debrelease defaults del df diff dig dotenv dput drill du "
    "echo ed env erase ex exec expand file find flux fly fmt fold forge format gh-pages goose goreleaser grep halt "
    "head hive host http https hub init install invoke just k keyring kill kind less lin llm ln ls mail make migrate "
    "mix mkdir modal more mv neon net nice np op openai orb parallel pass paste patch ping pod poweroff print ps pwd R "
    "rd reboot reg release-it rename render replicate resend rev rimraf rm rmdir sail sam sanity sc screen script sd "
    "security semantic-release seq service sgpt shred shutdown sky sleep sort ssh stat strings surge swift tail tar "
    "task tee tf time timeout touch tr trash truncate type unlink unzip vault vi watch which whoami wipe zip "
    "composite convert gm montage pm"
)
# These are also what a linter or a highlighter is told that a file is written in.
_LANGUAGES = verbs.word_set(
    "ash awk bash bun csh dash deno elixir fish groovy java jq julia ksh lua node perl php powershell pwsh py python "
    "ruby sh tsx zsh"
)


def inner_command(invocation: Invocation, catalogued: Container[str]) -> list[str]:
    """The arguments from where a program that we know is named, with arguments of its own."""
    args = invocation.args
    reach = -1
    unannounced: list[str] = []
    for index, arg in enumerate(args):
        program, *own = arg.split(maxsplit=1) or [""]
        name = program.rpartition("/")[2].partition("@")[0]
        # A program that starts with a dot is the project's own, whatever it is called.
        if (own or index + 1 < len(args)) and program[:1] != "." and (handler_for(name) or name in catalogued):
            if index <= reach:
                return [arg] if own else [name, *args[index + 1 :]]
            if not own and not unannounced and _stands_alone(invocation, name, index):
                unannounced = [name, *args[index + 1 :]]
        if arg in verbs.LOOKING:
            break
        if arg in _HANDOVERS and (arg == "--" or not unannounced):
            reach = max(reach, index + 1 + _HANDOVERS[arg])
    return unannounced


def _stands_alone(invocation: Invocation, name: str, index: int) -> bool:
    """Whether the argument at `index` starts a command, though nothing announces one: `jail --quiet rm -rf data`."""
    before, (program, *after) = invocation.args[:index], invocation.args[index:]
    if invocation.name in verbs.HARMLESS or ("/" in program and not program.startswith(("/bin/", "/usr/", "/opt/"))):
        return False
    if (
        "deploy" in before[-1:]
        or verbs.looks_destructive(before)
        or (handler_for(name) and verbs.looks_destructive(after[:1]))
    ):
        return False  # in `dbtool mysql drop shop`, the verb is the outer program's
    if name == "rm":  # other programs have an `rm` too, but for things that are not on this disk
        is_forced = after[0].startswith("-") and {"r", "f"} <= set(after[0].lower()) <= set("-rfv")
        return is_forced and any(invocation.trace.exists(invocation.path(arg)) for arg in after[1:])
    if name.rstrip("0123456789.") in _LANGUAGES:
        return after[0] in ("-c", "-lc") or all("=" in arg for arg in before)
    return name not in _ORDINARY
