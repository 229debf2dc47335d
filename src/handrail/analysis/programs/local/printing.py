"""Programs whose output follows from their arguments."""

import os
import re
import time
from itertools import islice

from handrail.analysis.invocation import Invocation
from handrail.analysis.programs.local.lines import collates_as_given, has_only, in_some_order
from handrail.core import limits
from handrail.core.effects import Run
from handrail.core.flow import UNKNOWN, Source, is_known
from handrail.core.options import Options, parse
from handrail.core.paths import parent
from handrail.secrets.values import is_secret_name

_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "a": "\a", "b": "\b", "e": "\x1b", "f": "\f", "v": "\v"}


def unescape(text: str, octal: str = "[0-7]{1,3}") -> str:
    """The backslash escapes of `printf`. `echo -e` and `%b` spell an `octal` code in other ways."""

    def character(match: re.Match[str]) -> str:
        code = match[1]
        if code[0] == "x" and len(code) > 1:
            return chr(int(code[1:], 16))
        if re.fullmatch(octal, code):
            return chr(int(code, 8) % 256)
        return UNKNOWN if len(code) > 1 else _ESCAPES.get(code, match[0])

    return re.sub(rf"\\(x[0-9A-Fa-f]{{1,2}}|[uU][0-9A-Fa-f]+|{octal}|.)", character, text) if "\\" in text else text


def lines(items: list[str]) -> str:
    return "".join(f"{item}\n" for item in items)


def echo(invocation: Invocation) -> str:
    args, flags = invocation.args, ""
    while args and len(args[0]) > 1 and args[0][0] == "-" and not args[0][1:].strip("neE"):
        flags += args.pop(0)
    text = " ".join(args)
    text += "" if "n" in flags else "\n"
    return unescape(_until_stop(text), "0[0-7]{0,3}") if flags.rfind("e") > flags.rfind("E") else text


def _until_stop(text: str) -> str:
    """The escape `c` ends the output."""
    return re.sub(r"(?s)(\\[^c])|\\c.*", r"\1", text)


def printf(invocation: Invocation) -> str:
    template, *values = invocation.args[invocation.args[:1] == ["--"] :] or [""]
    return formatted(template, values)


def formatted(template: str, values: list[str]) -> str:
    pieces = re.split(r"(%[-+ #0]*[\d*]*\.?[\d*]*[a-zA-Z%])", template)
    fields = sum(piece != "%%" for piece in pieces[1::2])
    output = []
    for start in range(0, len(values) or 1, fields) if fields else [0]:
        batch = iter(values[start : start + fields])
        for index, piece in enumerate(pieces):
            if index % 2 == 0 or piece == "%%":
                output.append("%" if index % 2 else unescape(re.sub(r"""(\\\\)|\\(["'?])""", r"\1\2", piece)))
                continue
            value = next(batch, "")
            if "*" in piece or (piece == "%b" and _until_stop(value) != value):
                return "".join([*output, UNKNOWN, *(text + UNKNOWN for text in values[start:] if not is_known(text))])
            output.append(_field(piece, value))
    return "".join(output)


def _field(layout: str, value: str) -> str:
    if layout in ("%s", "%b"):
        return unescape(value, "0?[0-7]{1,3}") if layout == "%b" else value
    if re.fullmatch(r"%-?\d{0,3}(\.\d{1,9})?s", layout) and value.isascii():
        return layout % value
    if re.fullmatch(r"%[-0]?\d{0,3}[dix]", layout) and re.fullmatch(r"0?|[1-9]\d{0,17}", value):
        return layout % int(value or 0)
    if layout == "%q" and re.fullmatch(r"[\w./-]+", value):
        return value
    # Padding or quoting leaves the text itself to be seen.
    return UNKNOWN + value + UNKNOWN if layout[-1] == "s" or not is_known(value) else UNKNOWN


def printenv(invocation: Invocation) -> str:
    if names := parse(invocation.args).operands:
        unseen = [
            name for name in names if name not in invocation.env and invocation.place.kind in ("remote", "container")
        ]
        held = [Source("credential", f"printenv {name}") for name in unseen if is_secret_name(name)]
        values = [invocation.env[name] for name in names if name in invocation.env]
        return lines([*values, *(invocation.flow.derive(source=source) for source in held)])
    shown = lines([f"{name}={value}" for name, value in invocation.env.items()])
    if invocation.place.kind == "container":
        shown += invocation.flow.derive(source=Source("environment", invocation.place.name))
    return shown


def envsubst(invocation: Invocation) -> str:
    text = invocation.flow.force(invocation.read("-"))
    return re.sub(r"\$(?:\{(\w+)\}|(\w+))", lambda match: invocation.env.get(match[1] or match[2], ""), text)


def pwd(invocation: Invocation) -> str:
    return invocation.cwd + "\n"


def whoami(invocation: Invocation) -> str:
    return invocation.env.get("USER", UNKNOWN) + "\n"


def date(invocation: Invocation) -> str:
    """The present time in a given format, as in the name of a new backup."""
    layout = invocation.args[0] if len(invocation.args) == 1 and invocation.is_local else ""
    if not re.fullmatch(r"\+(%[YymdHMSFTs]|[\w.:-])+", layout, re.ASCII):
        return UNKNOWN
    now = invocation.world.now()
    return time.strftime(layout[1:].replace("%s", str(int(now))), time.localtime(now)) + "\n"  # Windows has no %s


def basename(invocation: Invocation) -> str:
    options = parse(invocation.args, "-s --suffix")
    if not has_only(options, "-a --multiple -s --suffix"):
        return UNKNOWN
    paths, suffix = options.operands, options.value("-s --suffix") or ""
    if not options.given:
        paths, suffix = paths[:1], "".join(paths[1:2])
    names = [os.path.basename(path.rstrip("/")) or path[:1] for path in paths]
    return lines([name.removesuffix(suffix) or name for name in names])


def dirname(invocation: Invocation) -> str:
    names = parse(invocation.args).operands
    return lines([parent(name.rstrip("/") or name) or ("." if is_known(name) else UNKNOWN) for name in names])


def realpath(invocation: Invocation) -> str:
    options = parse(invocation.args, "--relative-to --relative-base")
    if options.has("--relative-to --relative-base") or (invocation.name == "readlink" and not options.has("-f -e -m")):
        return UNKNOWN
    return lines([invocation.flow.either(*invocation.paths(name, follow=True) or [""]) for name in options.operands])


def which(invocation: Invocation) -> str:
    def found() -> str:
        names = parse(invocation.args).operands
        return lines(
            [invocation.world.which(name, invocation.env.get("PATH")) or f"/usr/local/bin/{name}" for name in names]
        )

    return invocation.flow.later(found)


def seq(invocation: Invocation) -> str:
    if not 0 < len(invocation.args) < 4 or not all(re.fullmatch(r"\d{1,9}", arg) for arg in invocation.args):
        return UNKNOWN
    *leading, last = map(int, invocation.args)
    first, step, *_ = [*leading, 1, 1]
    numbers = range(first, last + 1, step or 1)
    return (
        UNKNOWN if len(numbers) > limits.MAX_WORDS else invocation.flow.later(lambda: lines([str(n) for n in numbers]))
    )


def ls(invocation: Invocation) -> str:
    options = parse(invocation.args)
    if (
        not invocation.is_local
        or not has_only(options, "-1 -a -A -d -r -t -S -v -X -U --color")
        or not is_known("".join([invocation.cwd, *options.operands]))
    ):
        return UNKNOWN

    is_first = not any(islice(invocation.trace.of(Run), 1, None))
    return in_some_order(invocation, lambda: _listing(invocation, options, is_first))


def _sees_folder_of(invocation: Invocation, pattern: str) -> bool:
    folder = parent(pattern.partition("*")[0] + "*")
    return not folder or invocation.trace.is_dir(invocation.path(folder, follow=True))


def _listing(invocation: Invocation, options: Options, is_first: bool) -> tuple[str | None, bool]:
    """The names, and whether their order is sure."""
    trace, operands = invocation.trace, options.operands or ["."]
    paths: dict[str, str] = {}
    for operand in operands:
        path = invocation.path(operand, follow=True)
        if trace.is_dir(path) and not options.has("-d"):
            if len(operands) > 1:  # each folder gets a heading
                return None, True
            names = [*([".", ".."] if options.has("-a") else []), *trace.names_in(path)]
            paths = {name: f"{path}/{name}" for name in names if name[0] != "." or options.has("-a -A")}
        elif trace.exists(path):
            paths[operand] = path
        elif "*" in operand and not (is_first and _sees_folder_of(invocation, operand)):
            # An earlier program may have made such files, or the agent may see a folder that we do not.
            paths[operand.replace("*", UNKNOWN)] = ""
    found = sorted(paths)
    is_sure = not options.has("-S -v -X -U") and collates_as_given(invocation, found)
    if options.has("-t"):
        stats = {name: None if path in trace.written else trace.world.stat(path) for name, path in paths.items()}
        ages = {name: -stat.st_mtime_ns for name, stat in stats.items() if stat}
        is_sure = len(ages) == len(found) and (is_sure or len(set(ages.values())) == len(found))
        found.sort(key=lambda name: ages.get(name, 0))
    trace.matched.update(found)
    return lines(found[::-1] if options.has("-r") else found), is_sure
