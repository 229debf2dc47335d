"""Built-in functions: printing, evaluating, importing, encoding and the environment."""

import binascii
import json
from contextlib import suppress

from handrail.analysis.scripts import operators
from handrail.analysis.scripts.library.use import Use, means
from handrail.analysis.scripts.values import EXIT, Function, Handle, Object, Ref, Value, as_text, truth
from handrail.core.flow import UNKNOWN, Source, is_known

_MAX_SETTINGS = 8_000


@means(
    "print pprint.pprint pprint.pp rich.print click.echo typer.echo console.log console.error console.info console.warn"
    " console.dir console.table console.debug puts p pp say echo print_r var_dump printf"
)
def _print(use: Use) -> None:
    end = use.keywords.get("end", "\n")
    line = as_text(use.keywords.get("sep", " ")).join(map(as_text, use.args)) + as_text(end)
    if isinstance(target := use.keywords.get("file"), Handle):
        use.program.invoke(use.program.attribute(target, "write"), [line])
    elif use.method in ("error", "warn") or use.package in ("logging", "loguru") or use.keywords.get("err"):
        use.program.errors.append(line)
    else:
        use.program.output.append(line)


@means(
    " ".join(
        f"{logger}.{level}"
        for logger in ("logging", "logging.getLogger", "loguru.logger", "rich.console.Console")
        for level in ("info", "warning", "error", "print")
    )
)
def _log(use: Use) -> None:
    _print(use._replace(keywords={}))


@means("dataclasses.field pydantic.Field")
def _field(use: Use) -> Value:
    if factory := use.option("default_factory"):
        return use.program.invoke(factory, [])
    return use.arg(0, "default") if use.args or "default" in use.keywords else UNKNOWN


@means(
    "sys.exit os._exit Python:exit Python:quit Ruby:exit Ruby:abort Perl:exit Perl:die PHP:exit PHP:die"
    " process.exit Deno.exit parser.error parser.exit"
)
def _exit(use: Use) -> Value:
    return EXIT


@means("eval Python:exec vm.runInThisContext vm.runInNewContext vm.runInContext Function instance_eval")
def _evaluate(use: Use) -> Value:
    return (
        use.program.run_text(as_text(use.args[-1] if use.method == "Function" else use.args[0])) if use.args else None
    )


@means("JavaScript:require JavaScript:import __import__ importlib.import_module runpy.run_module")
def _import(use: Use) -> Value:
    name = use.text(0)
    if name.startswith(("https://", "http://")):
        return use.program.run_text(as_text(use.program.invoke(Ref(("fetch",)), [name])))
    return use.program.require(name.partition(".")[0] if use.method == "__import__" else name)


@means("module.createRequire")
def _create_require(use: Use) -> Value:
    return Ref(("require",))


@means("vars")
def _fields(use: Use) -> Value:
    return owner.fields if isinstance(owner := use.arg(0), Object) else UNKNOWN


@means("getattr")
def _get_attribute(use: Use) -> Value:
    return use.program.attribute(use.arg(0), name) if is_known(name := use.text(1)) else UNKNOWN


@means(
    "compile Python:bytes bytearray iter copy.copy copy.deepcopy asyncio.run asyncio.create_task asyncio.wait_for"
    " tqdm.tqdm"
    " tqdm.tqdm.tqdm contextlib.closing Promise.resolve Promise.all Promise.allSettled util.promisify structuredClone"
    " Object.freeze typing.cast os.fspath os.fsdecode sqlalchemy.text sqlalchemy.sql.text psycopg2.sql.SQL"
    " psycopg.sql.SQL textwrap.dedent io.StringIO io.BytesIO io.TextIOWrapper instructor.from_openai"
    " instructor.from_anthropic instructor.patch langsmith.wrappers.wrap_openai"
)
def _same(use: Use) -> Value:
    return use.arg(use.method == "cast")


@means("str repr String JSON.stringify json.dumps json_encode yaml.safe_dump toml.dumps util.inspect URLSearchParams")
def _to_text(use: Use) -> str:
    if use.method == "repr" and isinstance(use.arg(0), str):
        return operators.formatted(use.program, "r", use.arg(0), "")
    if use.method in ("dumps", "stringify", "json_encode"):
        return as_text(use.arg(0))
    return operators.shown(use.program, use.args[0]) if use.args else ""


@means("int Number parseInt")
def _to_number(use: Use) -> Value:
    text = use.text(0).strip()
    return int(text) if text.isdecimal() and len(text) < 19 and use.args[1:] in ([], [10]) else UNKNOWN


@means("bool Boolean")
def _to_truth(use: Use) -> Value:
    value = use.arg(0)
    holds = False if use.program.is_off(value) else truth(value)
    return UNKNOWN if holds is None else holds


@means("json.loads json.load JSON.parse json_decode file.json")
def _from_json(use: Use) -> Value:
    text = as_text(use.program.concrete(as_text(use.subject or use.arg(0))))
    try:
        return json.loads(text) if is_known(text) else use.carried(text)
    except ValueError:
        return use.carried(text)


@means("yaml.safe_load yaml.load yaml.parse js-yaml.load tomllib.load tomllib.loads")
def _from_settings(use: Use) -> Value:
    """Only a short text, and one without YAML's anchors, which can multiply it."""
    import tomllib

    import yaml

    text = use.program.concrete(as_text(use.arg(0)))
    if is_known(text) and len(text) < _MAX_SETTINGS and "&" not in text:
        with suppress(ValueError, yaml.YAMLError):
            data = tomllib.loads(text) if use.package == "tomllib" else yaml.safe_load(text)
            return json.loads(json.dumps(data, default=str, skipkeys=True))
    return use.carried(text)


@means("json.dump yaml.dump pickle.dump toml.dump tomli_w.dump")
def _dump(use: Use) -> Value:
    text = as_text(use.arg(0)) if use.package == "json" else use.carried(use.arg(0))
    target = use.arg(1, "fp stream")
    return use.program.invoke(use.program.attribute(target, "write"), [text]) if target else text


@means(
    "base64.b64encode base64.urlsafe_b64encode binascii.hexlify"
    " btoa base64_encode urllib.parse.urlencode urllib.parse.quote encodeURIComponent zlib.compress gzip.compress"
    " pickle.dumps re.finditer csv.reader csv.DictReader"
)
def _transform(use: Use) -> Value:
    return use.carried(*(use.args[1:] if use.package == "re" else use.args))


@means(
    "base64.b64decode base64.urlsafe_b64decode base64.b32decode base64.b85decode base64.decodebytes codecs.decode"
    " bytes.fromhex binascii.unhexlify zlib.decompress gzip.decompress marshal.loads atob base64_decode decode_base64"
    " Base64.decode64 Buffer.from"
)
def _decode(use: Use) -> Value:
    text, name = use.text(0), ".".join(use.callee.names)
    if name == "Buffer.from" and use.text(1) not in ("base64", "hex"):
        return use.arg(0)
    form = name + use.text(1, default="")

    def decoded() -> str | None:
        try:
            data = binascii.a2b_hex(text) if "hex" in form else binascii.a2b_base64(text)
        except ValueError:
            return None
        return data.decode(errors="replace") if "hex" in form or "64" in form or name == "atob" else None

    return use.program.flow.later(decoded, text, source=Source("decoder", name))


@means("Promise")
def _promise(use: Use) -> Value:
    return Ref(("?",)) if isinstance(use.arg(0), Function) else UNKNOWN
