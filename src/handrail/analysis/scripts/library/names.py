"""What a name or an attribute stands for, where the program does not define it."""

from __future__ import annotations

import os

from handrail.analysis.scripts import operators
from handrail.analysis.scripts.library import containers, node_arguments, paths
from handrail.analysis.scripts.library.use import FUNCTIONS
from handrail.analysis.scripts.program import Program
from handrail.analysis.scripts.values import JSON_FILE, FilePath, Handle, Module, Ref, Scope, Value
from handrail.core.flow import UNKNOWN
from handrail.core.paths import parent

PROMISE_METHODS = ("then", "catch", "finally")
_SKIPPED = frozenset(("default", "promises", "posix", "globalThis"))
_CONSTANTS: dict[str, Value] = {
    **dict.fromkeys(("os.sep", "os.path.sep", "path.sep"), "/"),
    "os.curdir": ".",
    "os.pardir": "..",
    **{f"os.{name}": flag for name, flag in vars(os).items() if name.startswith("O_")},
    "sys.executable": "python",
    "process.execPath": "node",
    "typing.TYPE_CHECKING": False,
}


def named(program: Program, ref: Ref, scope: Scope | None = None) -> Value:
    """The value of a name that a runtime provides, such as `sys.argv`. `scope` is where the name is read."""
    match name := ".".join(ref.names):
        case "sys.argv" | "process.argv" | "Bun.argv" | "ARGV" | "@ARGV" | "@_" | "$ARGV" | "$argv":
            return program.argv
        case "commander.program":
            return node_arguments.commander()
        case "Rails.root":
            return FilePath(program.invocation.world.project or program.invocation.cwd)
        case _ if ref.names[0] == "yargs" and ref.names[-1] == "argv":
            return node_arguments.yargs_values(program, ref)
        case "Deno.args":
            return program.argv[2:]
        case "os.environ" | "process.env" | "Bun.env" | "Deno.env" | "import.meta.env" | "ENV" | "$ENV" | "$_ENV":
            return program.env
        case "sys.stdin" | "process.stdin" | "Bun.stdin" | "STDIN" | "$stdin":
            return Handle("file", path="-", text=program.invocation.stdin or UNKNOWN)
        case "sys.stdout" | "sys.stderr" | "process.stdout" | "process.stderr":
            return Handle("file", path="-", pending=program.errors if name.endswith("err") else program.output)
        case "sys.path":
            return program.search_path
    if name in _CONSTANTS:
        return _CONSTANTS[name]
    return _of_module(program, ref, scope.module) if scope else ref


def _of_module(program: Program, ref: Ref, module: Module) -> Value:
    """The names by which a module learns about itself."""
    match name := ".".join(ref.names):
        case "__name__":
            return "__main__" if module.is_main else os.path.basename(module.path).removesuffix(".py")
        case "__is_main__":
            return module.is_main
        case "__file__" | "__filename" | "__FILE__" | "$PROGRAM_NAME" | "$0":
            return module.path or UNKNOWN
        case "__dirname" | "__dir__" | "__DIR__" | "$FindBin.Bin" | "$Bin":
            return parent(module.path) or program.invocation.cwd
        case "import.meta":
            folder = parent(module.path) or program.invocation.cwd
            location = {"url": f"file://{module.path}", "filename": module.path, "path": module.path}
            return {**location, "dir": folder, "dirname": folder, "env": program.env}
        case "module" | "exports" if program.language == "JavaScript":
            own = module.scope.names.setdefault("module", {"exports": {}, "parent": None if module.is_main else True})
            return own if name == "module" else attribute(program, own, "exports")
    return ref


def attribute(program: Program, value: Value, name: str) -> Value:
    if isinstance(value, Ref) and value.names == JSON_FILE and name != "default":
        value = program.invoke(Ref(("JSON", "parse")), [value.subject])
    if isinstance(value, Ref):
        inner = Ref((*value.names[:30], name), value.given, value.settings, value.subject)
        return value if name in _SKIPPED else named(program, inner)
    if isinstance(value, FilePath) and (part := paths.part(value, name)) is not None:
        return part
    if isinstance(value, str) and name in ("hostname", "host", "port", "protocol"):  # of a `URL`
        return UNKNOWN
    if name == "length" and isinstance(value, str | list):
        return containers.length(program, value)
    if isinstance(value, Handle) and name in value.state.get("fields", ()):
        return value.state["fields"][name]
    if isinstance(value, Handle) and name == "buffer":
        return value
    kinds = [value.kind] if isinstance(value, Handle) else [kind.__name__ for kind in type(value).__mro__[:-1]]
    kind = next((kind for kind in kinds if f"{kind}.{name}" in FUNCTIONS), "?")
    is_field = isinstance(value, dict) and program.language != "Python" and name not in PROMISE_METHODS
    if is_field and (kind == "?" or name in value):
        return operators.item(program, value, name)
    return Ref((kind, name), subject=value)
