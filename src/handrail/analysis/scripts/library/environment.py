"""The environment, and the libraries that load `.env` into it."""

import re

from handrail.analysis.programs.runners.project import env_file
from handrail.analysis.scripts import operators
from handrail.analysis.scripts.library.use import Use, means
from handrail.analysis.scripts.program import Program
from handrail.analysis.scripts.values import Object, Partial, Ref, Value, as_text
from handrail.core.flow import UNKNOWN, is_known


@means("os.getenv getenv Environment.get Environment.fetch")
def _get_variable(use: Use) -> Value:
    value = operators.item(use.program, use.program.env, use.text(0))
    default = use.arg(1, "default")
    return default if default is not None and use.program.is_unset(value) else value


@means("dotenv.load_dotenv dotenv.config dotenv.dotenv_values process.loadEnvFile @dotenvx.dotenvx.config Dotenv.load")
def _load_dotenv(use: Use) -> Value:
    given = use.option("path dotenv_path") or use.arg(0)
    settings = env_file(use.invocation, given if isinstance(given, str) and is_known(given) else ".env")
    if use.method != "dotenv_values":
        use.program.env |= settings if use.option("override") is True else settings | use.program.env
    return settings if use.method == "dotenv_values" else {"parsed": settings} if use.method == "config" else True


@means("dotenv.set_key dotenv.unset_key")
def _edit_dotenv(use: Use) -> Value:
    path, name = use.text(0, "dotenv_path"), use.text(1, "key_to_set key_to_unset")
    if is_known(path):
        line = f"{name}='{use.text(2, 'value_to_set')}'\n" if use.method == "set_key" else ""
        old = use.invocation.peek(path) or ""
        new, count = re.subn(rf"(?m)^\s*(export +)?{re.escape(name)} *=.*\n?", lambda _: line, old)
        use.invocation.write(path, new if count else "".join(f"{kept}\n" for kept in old.splitlines()) + line, "edit")
    return UNKNOWN


@means("dotenv.find_dotenv")
def _find_dotenv(use: Use) -> Value:
    return use.text(0, "filename", default=".env")


@means("decouple.config")
def _decouple(use: Use) -> Value:
    settings = env_file(use.invocation, ".env") | use.program.env
    return settings.get(use.text(0), UNKNOWN if use.option("default") is None else use.option("default"))


@means("dotenv.parse")
def _parse_dotenv(use: Use) -> Value:
    text = as_text(use.arg(0))
    files = [source.name for source in use.invocation.flow.sources(text) if source.kind == "file"]
    return env_file(use.invocation, files[0]) if files else use.carried(text)


def settings_fields(program: Program, model: Object) -> dict[str, Value]:
    """The fields of an instance of pydantic's `BaseSettings`, and its methods that show them."""
    config = model.fields.get("model_config") or model.fields.get("Config")
    options = config.settings if isinstance(config, Ref) else config.fields if isinstance(config, Object) else config
    name = options.get("env_file") if isinstance(options, dict) else None
    variables = (env_file(program.invocation, name) if isinstance(name, str) and is_known(name) else {}) | program.env
    fields = {field: variables.get(field.upper(), model.fields.get(field, UNKNOWN)) for field in model.declared}
    shown = {field: value for field, value in fields.items() if "Secret" not in model.declared[field]}
    return fields | dict.fromkeys(("model_dump", "model_dump_json", "dict"), Partial(Ref(("dict",)), [shown], {}))
