"""Programs that convert documents, pictures and films, and replace a file without a question."""

import os
import re
from collections.abc import Iterable

from handrail.analysis import loops
from handrail.analysis.bash.globbing import glob
from handrail.analysis.bash.patterns import escape
from handrail.analysis.invocation import Invocation
from handrail.core.options import parse
from handrail.core.paths import join

# Of ImageMagick's options, those whose value matters here or may be the name of a file that is only read.
_MAGICK_VALUED = "-format -path -font -profile -mask -remap -texture -tile -clip-mask"
_TAGGED = "arw avif cr2 cr3 dng gif heic jpeg jpg m4v mov mp4 nef orf pdf png psd raf rw2 tif tiff webp xmp"  # commonly
_EDITS_IMAGE = "-s --setProperty -r --rotate -f --flip -c --cropToHeightWidth -p --padToHeightWidth -z -Z"
_EDITS_IMAGE += " --resampleHeightWidth --resampleHeightWidthMax --resampleWidth --resampleHeight"


def _replace(invocation: Invocation, names: Iterable[str]) -> None:
    """Only files that are there, since an option's value cannot always be told from a name."""
    trace = invocation.trace
    for name in names if invocation.is_local else ():
        path = invocation.path(name, follow=True)
        # Writing to what a skimmed loop left out is what gets that loop read in full.
        if loops.is_rest(trace, path) or (trace.exists(path) and not trace.is_dir(path)):
            invocation.write(name)


def _renamed(name: str, folder: str | None, extension: str | None) -> str:
    name = join(folder, os.path.basename(name)) if folder else name
    return f"{os.path.splitext(name)[0]}.{extension}" if extension else name


def to_option(invocation: Invocation) -> None:
    options = parse(invocation.args, "-o --output", clusters=invocation.name == "pandoc")
    _replace(invocation, options.values("-o --output"))


def to_last(invocation: Invocation) -> None:
    if len(parse(invocation.args, clusters=False).operands) > 1:
        _replace(invocation, [re.sub(r"^\w{3,}:", "", invocation.args[-1])])  # without a format such as `png8:`


def ffmpeg(invocation: Invocation) -> None:
    """Without `-y` it stops at its own question."""
    if "-y" in invocation.args:
        _replace(invocation, parse(invocation.args, "-i", clusters=False).operands[-1:])


def magick(invocation: Invocation) -> None:
    if invocation.args[:1] == ["mogrify"]:
        mogrify(invocation.but(argv=invocation.args))
    elif invocation.args[:1] not in (["identify"], ["compare"], ["display"], ["animate"]):
        to_last(invocation)


def mogrify(invocation: Invocation) -> None:
    options = parse(invocation.args, _MAGICK_VALUED, clusters=False)
    folder, extension = options.value("-path"), options.value("-format")
    names = (name for word in options.operands for name in (glob(invocation, word) if "*" in word else [word]))
    _replace(invocation, (_renamed(name, folder, extension) for name in names))


def exiftool(invocation: Invocation) -> None:
    """Unless told otherwise, it keeps each original beside the new file."""
    valued = "-tagsFromFile -TagsFromFile -tagsfromfile -@ -config -geotag -ext -extension"
    options = parse(invocation.args, valued, clusters=False)
    if not options.has("-overwrite_original -overwrite_original_in_place"):
        return
    endings = tuple(f".{name.lower().lstrip('.')}" for name in options.values("-ext -extension") or _TAGGED.split())
    for name in options.operands:
        below = glob(invocation, escape(name) + ("/**/*" if options.has("-r -recurse") else "/*"))
        _replace(invocation, [name, *(path for path in below if path.lower().endswith(endings))])


def jpegoptim(invocation: Invocation) -> None:
    options = parse(invocation.args, "-d --dest")
    if not options.has("-d --dest -n --noaction --stdout"):
        _replace(invocation, options.operands)


def sips(invocation: Invocation) -> None:
    """Without `--out`, it changes the originals."""
    options = parse(invocation.args, "-o --out")
    if output := options.value("-o --out"):
        if not invocation.trace.is_dir(invocation.path(output)):
            invocation.write(output)
    elif not set(_EDITS_IMAGE.split()).isdisjoint(invocation.args):
        _replace(invocation, options.operands)


def office(invocation: Invocation) -> None:
    options = parse(invocation.args, "--convert-to --outdir")
    if extension := (options.value("--convert-to") or "").partition(":")[0]:
        _replace(invocation, (_renamed(name, options.value("--outdir") or ".", extension) for name in options.operands))
