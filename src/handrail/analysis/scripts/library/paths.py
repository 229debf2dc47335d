"""Building paths, and looking at the disk."""

import os
import re
from collections.abc import Iterator

from handrail.analysis import loops
from handrail.analysis.programs.runners.project import existing
from handrail.analysis.scripts.library.use import Use, means
from handrail.analysis.scripts.values import Doubt, FilePath, Handle, Value, as_text, tidy_path
from handrail.core.flow import UNKNOWN, is_known
from handrail.core.paths import join, normalise, parent

NOT_WALKED = (".git", ".venv", "node_modules")  # huge, and made by tools
_VARIABLE = re.compile(r"\$\{?(\w+)\}?")


def operands(use: Use) -> Use:
    """`path.unlink()` as `unlink(path)`."""
    subject = use.subject.state.get("path") if isinstance(use.subject, Handle) else use.subject
    return use if subject is None else use._replace(args=[subject, *use.args])


def _parent(path: str) -> str:
    folder = parent(path.rstrip("/") or "/")
    return folder if folder or is_known(path) else UNKNOWN


def part(path: FilePath, name: str) -> Value:
    """A property of a `pathlib.Path`."""
    base = os.path.basename(path.rstrip("/"))
    match name:
        case "parent":
            return FilePath(_parent(path) or ".")
        case "parents":
            return [path := FilePath(_parent(path) or ".") for _ in range(max(path.count("/"), 1))]
        case "name":
            return "" if base == "." else base
        case "parts":
            names = [name for name in path.split("/") if name not in ("", ".")]
            return ["/", *names] if path.startswith("/") else names
        case "path":
            return str(path)
        case "stem" | "suffix":
            stem, suffix = os.path.splitext("" if base == "." else base)
            return UNKNOWN if not is_known(suffix or stem) else suffix if name == "suffix" else stem
    return None


def _like(use: Use, path: str) -> str:
    return FilePath(path) if use.package in ("pathlib", "FilePath") else path


@means("Pathname.new pathlib.Path pathlib.PurePath pathlib.PosixPath FilePath.joinpath FilePath.join os.path.join")
def _join(use: Use) -> Value:
    joined = join("", *(as_text(use.program.concrete(arg)) for arg in operands(use).args))
    return tidy_path(joined) if use.package != "os" else joined


@means("path.join File.join")
def _concatenate(use: Use) -> Value:
    joined = "/".join(filter(None, map(as_text, use.args)))
    path = normalise(re.sub("^/+", "/", joined))
    return path.rstrip("/") + "/" if joined.endswith("/") else path


@means("path.resolve os.path.abspath os.path.realpath FilePath.resolve FilePath.absolute fs.realpath")
def _absolute(use: Use) -> Value:
    path = join("", *(as_text(arg) for arg in operands(use).args if not isinstance(arg, bool)))
    return _like(use, normalise(join(use.invocation.cwd, path)) if is_known(path[:1]) else path)


@means("os.path.normpath path.normalize FilePath.as_posix url.fileURLToPath")
def _normal(use: Use) -> Value:
    return normalise(operands(use).text(0).removeprefix("file://"))


@means("os.path.dirname path.dirname File.dirname dirname")
def _folder(use: Use) -> Value:
    path = use.text(0)
    if use.package == "os":
        return parent(path) or ("" if is_known(path) else UNKNOWN)
    return _parent(path) or "." if path else "."


@means("os.path.basename path.basename File.basename basename path.extname")
def _base(use: Use) -> Value:
    if use.method == "extname":
        return part(FilePath(use.text(0)), "suffix")
    name, suffix = (
        os.path.basename(use.text(0) if use.package == "os" else use.text(0).rstrip("/")),
        use.text(1, default=""),
    )
    return name.removesuffix(suffix) if is_known(suffix) and suffix != ".*" else use.carried(name)


@means("os.path.splitext os.path.split")
def _split(use: Use) -> Value:
    path = use.text(0)
    return list(getattr(os.path, use.method)(path)) if is_known(path) else UNKNOWN


@means("FilePath.with_suffix FilePath.with_name")
def _renamed(use: Use) -> Value:
    kept = os.path.splitext(use.subject)[0] if use.method == "with_suffix" else join(_parent(use.subject), "")
    return FilePath(kept + use.text(0))


@means("os.getcwd pathlib.Path.cwd process.cwd Deno.cwd Dir.pwd getcwd")
def _working_folder(use: Use) -> Value:
    return _like(use, use.invocation.cwd)


@means("pathlib.Path.home os.homedir Dir.home")
def _home(use: Use) -> Value:
    return _like(use, as_text(use.program.env.get("HOME", use.invocation.world.home)))


@means("os.path.expanduser FilePath.expanduser")
def _expand_home(use: Use) -> Value:
    path = operands(use).text(0)
    return _like(use, _home(use) + path[1:] if path == "~" or path.startswith("~/") else path)


@means("File.expand_path")
def _expand_path(use: Use) -> Value:
    return _absolute(use._replace(args=[*use.args[1:], _expand_home(use)]))


@means("os.path.expandvars")
def _expand_variables(use: Use) -> Value:
    return _VARIABLE.sub(lambda found: as_text(use.program.env.get(found[1], found[0])), use.text(0))


@means("JavaScript:URL urllib.parse.urljoin")
def _url(use: Use) -> Value:
    from urllib.parse import urljoin

    first, second = use.text(0), use.text(1, default="")
    base, relative = (first, second) if use.method == "urljoin" else (second, first)
    try:
        return urljoin(base, relative).removeprefix("file://")
    except ValueError:
        return UNKNOWN


@means("tempfile.gettempdir os.tmpdir Dir.tmpdir sys_get_temp_dir")
def _temporary_root(use: Use) -> Value:
    return as_text(use.program.env.get("TMPDIR", "/tmp"))


@means(
    "tempfile.mkdtemp tempfile.mktemp tempfile.mkstemp tempfile.TemporaryDirectory tempfile.NamedTemporaryFile"
    " fs.mkdtemp Deno.makeTempDir Deno.makeTempFile Dir.mktmpdir"
)
def _temporary(use: Use) -> Value:
    start = use.text(0) if use.package == "fs" else f"{_temporary_root(use)}/tmp"
    path = f"{start}XXXXXX{len(use.invocation.trace.steps)}"
    if "dtemp" in use.method or "dir" in use.method.lower():
        use.invocation.make_folder(path)
    if use.method == "TemporaryDirectory":
        return Handle("folder", name=path, fields={"name": path})
    if use.method == "NamedTemporaryFile":
        return use.program.open_for_writing(use.invocation, path, "replace")
    return [UNKNOWN, path] if use.method == "mkstemp" else path


@means(
    "os.path.exists os.path.lexists os.path.isdir os.path.isfile FilePath.exists FilePath.is_dir FilePath.is_file"
    " FilePath.isDirectory FilePath.isFile fs.exists fs.pathExists"
)
def _exists(use: Use) -> Value:
    """Never "no" for a missing path, since a program that we do not follow may have made it by then."""
    trace, path = use.invocation.trace, use.invocation.path(operands(use).text(0))
    if not use.invocation.is_local or not is_known(path) or not trace.exists(path):
        return UNKNOWN
    kind = use.method.lower()
    return "exists" in kind or trace.is_dir(path) == ("dir" in kind)


@means("fs.stat fs.lstat")
def _status(use: Use) -> Value:
    return FilePath(use.text(0))


def _names(use: Use, folder: str) -> list[str] | None:
    path = use.invocation.path(folder, follow=True)
    if not use.invocation.is_local or not is_known(path):
        return None
    use.program.flush_below(folder)
    names = use.invocation.trace.names_in(path)
    use.program.listed.update(names)
    return names


@means("os.listdir os.scandir FilePath.iterdir fs.readdir Deno.readDir Dir.children")
def _list(use: Use) -> Value:
    folder = operands(use).text(0, "path", default=".")
    names = _names(use, folder)
    if use.option("recursive"):
        names = None
    if use.method in ("scandir", "iterdir", "readDir") or use.option("withFileTypes"):
        names = [FilePath(join(folder, name)) for name in ([UNKNOWN] if names is None else names)]
    # Only Node sorts a listing.
    return UNKNOWN if names is None else use.program.marked(names, Doubt.NONE if use.package == "fs" else Doubt.ORDER)


@means("os.walk")
def _walk(use: Use) -> Value:
    """Each folder is listed when the loop gets to it, since the loop may prune the ones below."""
    trace, program, top = use.invocation.trace, use.program, use.text(0, "top")

    def levels() -> Iterator[tuple[list[Value], int | None]]:
        pending = [top]
        for done, folder in enumerate(pending):
            if not (loops.may_follow(trace, done) and program.is_thorough):
                with loops.standing_for(trace, pending[done:]):
                    unknown = loops.unknown_among(trace, [])
                    yield [program.stand_in([f"{rest}/" for rest in pending[done:]]), unknown, unknown], None
                return
            names = _names(use, folder) or []
            here = use.invocation.path(folder, follow=True)
            inner = [name for name in names if trace.is_dir(join(here, name))]
            files = sorted(set(names).difference(inner))
            yield [folder, program.marked(inner, Doubt.ORDER), program.marked(files, Doubt.ORDER)], 1
            below = (join(folder, as_text(name)) for name in inner if name not in NOT_WALKED)
            pending += [path for path in below if trace.is_dir(use.invocation.path(path), follow=False)]

    return UNKNOWN if _names(use, top) is None else Handle("walk", levels=levels)


@means(
    "glob.glob glob.iglob FilePath.glob FilePath.rglob glob glob.sync fs.glob fast-glob fast-glob.sync Dir.glob"
    " globby globby.globby"
)
def _glob(use: Use) -> Value:
    if isinstance(patterns := use.arg(0), list) and len(patterns) == 1:
        use = use._replace(args=[*patterns, *use.args[1:]])
    pattern = use.text(0, "pathname pattern")
    if use.subject is not None:
        pattern = join(use.subject, "**" if use.method == "rglob" else "", pattern)
    elif use.program.language == "Perl" and pattern.startswith("~"):
        pattern = _home(use) + pattern[1:]
    if (
        not use.invocation.is_local
        or not is_known(pattern)
        or use.option("cwd root_dir ignore")
        or isinstance(use.arg(0), list)
    ):
        return UNKNOWN
    return use.program.marked([_like(use, path) for path in matches(use, pattern)], Doubt.ORDER)


def matches(use: Use, pattern: str) -> list[str]:
    """pathlib's `*` also matches a leading dot."""
    found = existing(use.invocation, pattern, {"dotglob"} if use.package == "FilePath" else ())
    use.program.listed.update(map(os.path.basename, found))
    return found
