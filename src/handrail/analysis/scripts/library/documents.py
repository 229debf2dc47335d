"""Libraries that write files of their own kind: tables, pictures, documents and what an archive holds."""

import re

from handrail.analysis import loops
from handrail.analysis.programs.local.unpacking import unpack
from handrail.analysis.scripts.library.use import Use, means
from handrail.analysis.scripts.program import is_unclear_write
from handrail.analysis.scripts.values import FilePath, Value, as_text, flattened, is_certain
from handrail.core.flow import UNKNOWN, is_known
from handrail.core.paths import join

_FORMATS = (
    "csv|tsv|excel|json|ndjson|parquet|pickle|feather|hdf|html|xml|markdown|latex|stata|netcdf|ipc|avro|orc|table|image"
    "|png|pdf|(video|audio)?file"
)
_SAVING = re.compile(rf"(to|write|sink|save)_?({_FORMATS})(sync)?|save(_?as|fig|txt|mat|z\w*)?|im(write|save)")
# Elsewhere these words take the text itself, or name a file that is only read.
_SAVING_IN = {
    "write": ("pypdf", "PyPDF2", "xml", "lxml", "soundfile", "scipy"),
    "dump": ("joblib",),
    "export": ("pydub", "trimesh"),
    "output": ("fpdf",),
    "Workbook": ("xlsxwriter",),
    "ExcelWriter": ("pandas",),
    "Canvas": ("reportlab",),
    "SimpleDocTemplate": ("reportlab",),
}
_PATH_KEYWORDS = "path filename fname file fp path_or_buf excel_writer".split()
_FILE_NAME = re.compile(r"(?!.*://)[^\n]*\.\w{1,8}")
_ARCHIVE_ENDINGS = {"gztar": "tar.gz", "bztar": "tar.bz2", "xztar": "tar.xz"}


def use_writer(use: Use) -> None:
    """`table.to_csv(path)`, `torch.save(model, path)`: the first argument that reads as a file's name is written."""
    saves = _SAVING.fullmatch(use.method.lower()) or use.package in _SAVING_IN.get(use.method, ())
    if not saves or use.package == "wandb":  # its `save` uploads
        return
    given = [arg for arg in (*map(use.keywords.get, _PATH_KEYWORDS), *use.args[:2]) if isinstance(arg, str)]
    if (use.package, use.method) == ("numpy", "save"):
        given = [path.removesuffix(".npy") + ".npy" for path in given[:1]]
    if path := next((path for path in given if _names_file(use, path)), None):
        _save(use, path, appends=use.option("mode") == "a")


def _names_file(use: Use, text: str) -> bool:
    trace = use.invocation.trace
    if not is_known(text):
        return loops.is_rest(trace, text)
    is_path = isinstance(text, FilePath) or (len(text) < 1000 and _FILE_NAME.fullmatch(text))
    return bool(is_path) and not trace.is_dir(use.invocation.path(text, follow=True))


def _save(use: Use, path: str, appends: bool = False) -> None:
    use.program.flush(path)
    with use.invocation.trace.routine_if(is_unclear_write):
        use.invocation.write(str(path), UNKNOWN, "append" if appends else "replace")


@means("fileinput.input fileinput.FileInput")
def _edit_in_place(use: Use) -> Value:
    if use.arg(1, "inplace"):
        for path in flattened([use.arg(0, "files") or use.program.argv[1:]]):
            _save(use, as_text(path))
    return use.result()


@means("shutil.make_archive")
def _make_archive(use: Use) -> Value:
    kind = use.text(1, "format")
    _save(use, path := f"{use.text(0, 'base_name')}.{_ARCHIVE_ENDINGS.get(kind, kind)}")
    return path


def _unpack(use: Use, archive: Value, folder: Value, members: Value = None) -> None:
    """Members that are picked by code we cannot follow are left out."""
    wanted = [] if members is None else flattened([members])
    if isinstance(archive, str) and is_certain(wanted) and (wanted or members is None):
        unpack(use.invocation, archive, as_text(folder or "."), list(map(as_text, wanted)))


def _opened(use: Use) -> Value:
    return use.setting("file name") or next(iter(use.callee.given), None)


@means("shutil.unpack_archive extract-zip")
def _unpack_named(use: Use) -> None:
    _unpack(use, use.arg(0, "filename"), use.option("dir") or use.arg(1, "extract_dir"))


@means("zipfile.ZipFile.extractall tarfile.open.extractall")
def _extract_all(use: Use) -> None:
    _unpack(use, _opened(use), use.arg(0, "path"), use.arg(1, "members"))


@means("zipfile.ZipFile.extract tarfile.open.extract")
def _extract_one(use: Use) -> Value:
    _unpack(use, _opened(use), folder := use.arg(1, "path"), use.text(0, "member"))
    return join(as_text(folder or "."), use.text(0, "member"))


@means("adm-zip.extractAllTo")
def _extract_if_told(use: Use) -> None:
    if use.arg(1) is True:
        _unpack(use, _opened(use), use.arg(0))


@means("tar.x tar.extract")
def _extract_as_tar(use: Use) -> Value:
    if not use.option("keep k strip filter"):
        members = next((arg for arg in use.args if isinstance(arg, list)), None)
        _unpack(use, use.option("file f"), use.option("cwd C"), members)
    return use.result()
