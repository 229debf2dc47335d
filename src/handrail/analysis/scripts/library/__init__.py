"""What the calls that leave a program mean, said once for every language."""

from handrail.analysis import loops
from handrail.analysis.scripts.library import (  # noqa: F401 - importing them fills FUNCTIONS
    arguments,
    basics,
    containers,
    documents,
    environment,
    files,
    mocks,
    node_arguments,
    paths,
    patterns,
    processes,
    rake,
    servers,
    strings,
    web,
)
from handrail.analysis.scripts.library.callbacks import call_back
from handrail.analysis.scripts.library.databases import use_database
from handrail.analysis.scripts.library.names import PROMISE_METHODS, attribute, named
from handrail.analysis.scripts.library.services import use_service
from handrail.analysis.scripts.library.use import DISCARDED, FUNCTIONS, Meaning, Use
from handrail.analysis.scripts.values import Doubt, Value, flattened
from handrail.core.effects import Delete, Disarm, Effect, Opaque, Write
from handrail.core.flow import HOLE, is_known

__all__ = ["DISCARDED", "FUNCTIONS", "Use", "apply", "attribute", "named"]

# Kinds of value that have methods. A program's own variable named `file` or `parser` must not be taken for one.
_KINDS = frozenset("str list dict FilePath Environment file parser pattern child link request outgoing ssh cli".split())
_SHAPING_TEXT = ("str.", "path.basename", "path.dirname", "path.extname", "os.path.basename", "os.path.dirname")


def apply(use: Use) -> Value:
    """Say what a call does, and give its value."""
    if use.is_inline:
        return _meaning(use)
    trace = use.invocation.trace
    first_step = len(trace.steps)
    with trace.routine_if(lambda effect: _is_routine(use, effect)):
        result = _meaning(use)
    if len(trace.steps) > first_step or use.method in servers.LISTENING:
        servers.note_chores(use, range(first_step, len(trace.steps)))
    return result


def _meaning(use: Use) -> Value:
    program, names = use.program, use.callee.names
    if use.method in PROMISE_METHODS:
        settled = use.subject if names[:-1] == ("?",) else use.callee._replace(names=names[:-1] or ("?",))
        outcomes = [program.invoke(arg, [settled]) for arg in use.args[:1] if use.method != "catch"]
        return outcomes[0] if outcomes and use.method == "then" else settled
    if names[0] == "str" and names[1:] and use.subject is None and isinstance(use.arg(0), str):  # `str.strip(text)`
        use = use._replace(callee=use.callee._replace(subject=use.args[0]), args=use.args[1:])
    name = ".".join(names).removesuffix("Sync")
    meaning = FUNCTIONS.get(f"{program.language}:{name}") or FUNCTIONS.get(name)
    if meaning and (use.subject is not None or not names[1:] or names[0] not in _KINDS):
        result = _for_each_reading(use, meaning) if name.startswith(_SHAPING_TEXT) else meaning(use)
        if names[0] in ("fs", "child_process", "https", "http", "Promise"):
            call_back(use, result)
        return result
    if names[0] == "yargs":
        return node_arguments.use_yargs(use)
    if names[0] == "handrail":
        use.invocation.emit(Disarm("guard", "run handrail's own code"))
    result = strings.unknown_call(use)
    if not mocks.use_mock(use):
        documents.use_writer(use)
        result = web.use_client(use) or processes.use_git(use) or use_service(use) or use_database(use) or result
    call_back(use, result)
    return result


def _for_each_reading(use: Use, meaning: Meaning) -> Value:
    """A text that is one of a few gives one of a few results."""
    text, flow = use.arg(0) if use.subject is None else use.subject, use.program.flow
    readings = flow.readings(text) if isinstance(text, str) else []
    if len(readings) < 2 or not any(map(is_known, readings)):
        return meaning(use)
    if use.subject is None:
        results = [meaning(use._replace(args=[reading, *use.args[1:]])) for reading in readings]
    else:
        results = [meaning(use._replace(callee=use.callee._replace(subject=reading))) for reading in readings]
    if all(isinstance(result, list) for result in results):
        return use.program.marked(flattened(results), Doubt.MEMBERS)
    return use.program.either(results)


def _is_routine(use: Use, effect: Effect) -> bool:
    """Build tools and servers are full of deletes and writes whose target only shows when they run."""
    if isinstance(effect, Opaque):
        return effect.alarming
    if not isinstance(effect, Delete | Write) or is_known(effect.path):
        return False
    if isinstance(effect, Delete) and loops.is_rest(use.invocation.trace, effect.path):
        return False  # it is one of a list that we saw, and could not follow to its end
    is_wide = HOLE.split(effect.path)[0].rstrip("/") == use.invocation.world.home
    is_fetched = any(source.kind == "network" for source in use.invocation.flow.sources(effect.path[:1]))
    return not (isinstance(effect, Delete) and effect.recursive and (is_wide or is_fetched))
