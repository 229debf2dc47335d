"""Reading, writing, moving and deleting files."""

import os
from fnmatch import fnmatch
from functools import partial

from handrail.analysis.programs.local.copying import copy
from handrail.analysis.scripts.library import containers, paths
from handrail.analysis.scripts.library.callbacks import call_back
from handrail.analysis.scripts.library.paths import operands
from handrail.analysis.scripts.library.use import Use, means
from handrail.analysis.scripts.values import Handle, Ref, Value, as_text, flattened, is_certain, truth
from handrail.core.effects import Restrict
from handrail.core.flow import UNKNOWN, is_known
from handrail.core.paths import join, normalise

_PATH = "path file src"


def _path(use: Use) -> str:
    path = use.text(0, _PATH)
    use.program.flush(path)
    return path


def _delete(use: Use, recursive: bool) -> None:
    use = operands(use)
    given = use.args if use.program.language in ("Perl", "Ruby") else [use.arg(0, _PATH)]
    for target in flattened(given):
        if target is not None and not isinstance(target, int | dict):
            path = as_text(use.program.concrete(target))
            use.program.flush(path)
            is_pattern = use.package in ("rimraf", "del") and "*" in path
            for found in paths.matches(use, path) if is_pattern else [path]:
                use.invocation.delete(found, recursive, named=os.path.basename(found) not in use.program.listed)


@means(
    "os.remove os.unlink FilePath.unlink ?.unlink fs.unlink unlink File.delete File.unlink FileUtils.rm FileUtils.rm_f"
    " FileUtils.remove FileUtils.remove_file File.rm Ruby:rm Ruby:rm_f file.delete file.unlink"
)
def _delete_file(use: Use) -> None:
    """R's `unlink` and Julia's `rm` take `recursive`; with no such flag they leave a folder alone."""
    _delete(use, recursive=use.option("recursive") not in (None, False))


@means(
    "shutil.rmtree fs.remove rimraf rimraf.sync rimraf.rimraf del del.deleteAsync del.delete FileUtils.rm_rf"
    " FileUtils.rm_r FileUtils.remove_dir FileUtils.remove_entry FileUtils.remove_entry_secure FileUtils.rmtree rmtree"
    " Ruby:rm_rf Ruby:rm_r remove_tree FilePath.rmtree"
    " File.Path.rmtree File.Path.remove_tree distutils.dir_util.remove_tree File.deleteDirectory File.rm_rf"
)
def _delete_tree(use: Use) -> None:
    _delete(use, recursive=True)


@means("fs.rm fs.rmdir Deno.remove")
def _delete_as_told(use: Use) -> None:
    recursive = use.option("recursive") not in (None, False)
    if recursive or use.method.startswith(("rmS", "remove")) or use.method == "rm":
        _delete(use, recursive)


@means("fs.emptyDir")
def _empty(use: Use) -> None:
    _delete(use, recursive=True)
    use.invocation.make_folder(use.text(0))


@means("os.mkdir os.makedirs FilePath.mkdir fs.mkdir fs.ensureDir Deno.mkdir FileUtils.mkdir_p")
def _make_folder(use: Use) -> None:
    use.invocation.make_folder(operands(use).text(0, "name path"))


def _destination(use: Use, source: str) -> str:
    target = use.text(1, "dst target")
    may_go_inside = use.package in ("shutil", "FileUtils", "copy", "move")  # the last two are Perl's
    goes_inside = may_go_inside and use.invocation.trace.is_dir(use.invocation.path(target))
    return join(target, os.path.basename(source.rstrip("/"))) if goes_inside else target


@means(
    "os.rename os.replace shutil.move FilePath.rename FilePath.replace fs.rename fs.move Deno.rename File.rename"
    " os.renames FilePath.move FileUtils.mv FileUtils.move rename Perl:move"
)
def _move(use: Use) -> Value:
    use = operands(use)
    source = _path(use)
    use.invocation.move(source, target := _destination(use, source))
    return target


@means(
    "shutil.copy shutil.copy2 shutil.copyfile FilePath.copy fs.copyFile Deno.copyFile FileUtils.cp FileUtils.copy"
    " FileUtils.copy_file PHP:copy Perl:copy"
)
def _copy(use: Use) -> Value:
    use = operands(use)
    source = _path(use)
    target = _destination(use, source)
    if not use.invocation.trace.is_dir(use.invocation.path(source)):
        use.invocation.write(target, use.invocation.read(source))
    return target


@means("shutil.copytree distutils.dir_util.copy_tree fs.cp fs.copy FileUtils.cp_r FileUtils.copy_entry")
def _copy_tree(use: Use) -> Value:
    source = _path(use)
    target = _destination(use, source) if use.method == "cp_r" else use.text(1, "dst")
    if use.invocation.trace.is_dir(use.invocation.path(source)):
        use.program.flush_below(source)
    keeps_old = not use.option("dirs_exist_ok") if use.method == "copytree" else use.option("force overwrite") is False
    copy(use.invocation, source, target, not keeps_old, partial(_surely_copied, use))
    return target


def _surely_copied(use: Use, source: str, target: str, names: list[str]) -> list[str]:
    """A filter is asked only about the names that would replace something."""
    program, chooser = use.program, use.option("ignore filter")
    if chooser is None:
        return names
    present = set(use.invocation.trace.names_in(use.invocation.path(target, follow=True)))
    clashing = [name for name in names if name in present]
    if program.language == "JavaScript":
        pairs = {name: [normalise(join(source, name)), normalise(join(target, name))] for name in clashing}
        return [name for name in clashing if program.is_thorough and truth(program.invoke(chooser, pairs[name]))]
    if isinstance(chooser, Ref) and chooser.names == ("shutil", "ignore_patterns"):
        if not is_certain(globs := list(chooser.given)):
            return []
        return [name for name in clashing if not any(fnmatch(name, as_text(glob)) for glob in globs)]
    ignored = program.invoke(chooser, [source, list(names)]) if clashing and program.is_thorough else None
    if not (isinstance(ignored, list) and is_certain(ignored)):
        return []
    return [name for name in clashing if name not in ignored]


@means("os.chmod FilePath.chmod fs.chmod")
def _change_mode(use: Use) -> None:
    use = operands(use)
    mode = use.arg(1, "mode")
    for path in use.invocation.paths(use.text(0), follow=True):
        use.invocation.emit(Restrict(path, False, f"{mode:o}" if isinstance(mode, int) else as_text(mode)))


@means(
    "FilePath.read_text FilePath.read_bytes fs.readFile fs.createReadStream fs.readJson Deno.readTextFile File.read"
    " File.readlines IO.read file_get_contents readfile"
)
def _read(use: Use) -> Value:
    use = operands(use)
    path = "-" if use.arg(0) == 0 or isinstance(use.arg(0), Handle) else _path(use)
    if "://" in path and use.program.language == "PHP":
        from handrail.analysis.programs.network.http import request

        return use.invocation.read("-") if path == "php://stdin" else request(use.invocation, "GET", path)
    text = use.invocation.read(path) or UNKNOWN
    use.program.output += [text] if use.method == "readfile" else []
    return text


@means(
    "FilePath.write_text FilePath.write_bytes fs.writeFile fs.outputFile fs.writeJson fs.appendFile Deno.writeTextFile"
    " fs.writeJSON fs.outputJson fs.outputJSON Bun.write write-file-atomic write-file-atomic.sync"
    " File.write File.binwrite IO.write file_put_contents"
)
def _write(use: Use) -> None:
    use = operands(use)
    flags = as_text(use.option("flag mode") or "")
    appends = "append" in use.method or flags.startswith("a") or use.option("append") is True
    if not _is_refused(use, path := _path(use), flags):
        use.invocation.write(path, as_text(use.arg(1, "data")), "append" if appends else "replace")


def _is_refused(use: Use, path: str, mode: str) -> bool:
    """`x` makes a file only where there is none."""
    is_exclusive = "x" in mode and set(mode) <= set("xwabt+") and use.invocation.is_local and is_known(path)
    return is_exclusive and use.invocation.trace.exists(use.invocation.path(path))


@means("os.truncate fs.truncate File.truncate Perl:truncate")
def _truncate(use: Use) -> None:
    use.invocation.write(_path(use), UNKNOWN if use.arg(1) else "")


@means("gzip.open gzip.GzipFile bz2.open lzma.open tarfile.open zipfile.ZipFile h5py.File CSV.open")
def _open_encoded(use: Use) -> Value:
    """What is written into it is not followed."""
    if use.text(1, "mode", default="r").startswith("w") and isinstance(use.arg(0, "filename name file"), str):
        use.invocation.write(use.text(0, "filename name file"), UNKNOWN)
    call_back(use, result := use.result())
    return result


@means(
    "open io.open codecs.open FilePath.open aiofiles.open File.open Ruby:File.new fopen fs.open fs.createWriteStream"
    " Bun.file"
)
def _open(use: Use) -> Value:
    if use.subject is None and use.program.language == "Python" and isinstance(use.arg(0), Handle):
        return _same_file(use)
    use = operands(use)
    if use.program.language == "Perl":  # open(HANDLE, ">", path) or open(HANDLE, ">path")
        spec = "".join(map(as_text, use.args[1:]))
        mode = "a" if spec.startswith(">>") else "w" if spec.startswith(">") else "r"
        use = use._replace(args=[spec.lstrip("<> "), mode])
    path = "-" if use.arg(0) == 0 else _path(use)
    if use.method == "createWriteStream":
        mode = as_text(use.option("flags") or "w")
    else:
        mode = use.text(1, "mode", default="r")
    if not {"w", "a", "x"} & set(mode):
        return Handle("file", path=path, text=use.invocation.read(path) or UNKNOWN, updates="+" in mode)
    if _is_refused(use, path, mode):
        return Handle("file", path=path)
    handle = use.program.open_for_writing(use.invocation, path, "append" if "a" in mode else "replace")
    if use.program.language in ("Perl", "Ruby", "PHP"):  # their writes are not followed
        handle.state["pending"].append(UNKNOWN)
    return handle


@means("os.open")
def _open_descriptor(use: Use) -> Value:
    """The descriptor stands for the open file."""
    flags = use.arg(1, "flags")
    modes = ((os.O_EXCL, "x"), (os.O_TRUNC, "w"), (os.O_APPEND, "a"), (os.O_WRONLY | os.O_RDWR, "r+"))
    mode = next((mode for flag, mode in modes if flags & flag), None) if isinstance(flags, int) else None
    return _open(use._replace(args=[use.arg(0, _PATH), mode], keywords={})) if mode else UNKNOWN


@means("os.fdopen")
def _same_file(use: Use) -> Value:
    return use.arg(0)


@means("os.write")
def _write_descriptor(use: Use) -> None:
    if isinstance(use.arg(0), Handle):
        use.program.invoke(use.program.attribute(use.arg(0), "write"), use.args[1:])


@means("file.read file.text file.readline file.readlines input")
def _read_open(use: Use) -> Value:
    if use.subject is None:
        return use.carried(use.invocation.stdin or UNKNOWN)
    if use.method.startswith("readline"):
        lines = containers.listed(use.program, use.subject)
        if use.method == "readlines":
            return lines
        place = use.subject.state["line"] = use.subject.state.get("line", -1) + 1
        is_exact = use.invocation.times is not None and not use.program.doubt_of(lines)
        return "".join(lines[place : place + 1]) if is_exact else use.carried(use.subject)
    return use.subject.state.get("text", UNKNOWN)


@means("file.write file.writelines file.end file.truncate")
def _write_open(use: Use) -> None:
    state, given = use.subject.state, use.arg(0)
    if state.pop("updates", False):
        state = use.subject.state = use.program.open_for_writing(use.invocation, state["path"], "edit").state
    if "pending" in state and given is not None and use.method != "truncate":
        state["pending"] = [] if state["pending"] is None else state["pending"]
        state["pending"] += map(as_text, given if isinstance(given, list) else [given])


@means("file.close file.flush")
def _close(use: Use) -> None:
    use.program.flush(use.subject.state["path"])


@means("configparser.ConfigParser.read configparser.RawConfigParser.read")
def _read_settings(use: Use) -> None:
    use.invocation.read(_path(use))


@means("csv.writer csv.DictWriter")
def _wrap(use: Use) -> Value:
    use.program.invoke(use.program.attribute(use.arg(0), "write"), [UNKNOWN])
    return UNKNOWN


@means("os.chdir process.chdir Deno.chdir Dir.chdir chdir")
def _change_folder(use: Use) -> None:
    use.program.invocation = use.program.invocation.inside(use.text(0))
