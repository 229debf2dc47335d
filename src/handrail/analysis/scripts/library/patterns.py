"""Regular expressions and wildcards, which decide what a loop over a folder touches and what of a file is shown."""

import fnmatch
import re
import warnings
from itertools import pairwise

from handrail.analysis.scripts.library.use import Use, means
from handrail.analysis.scripts.values import FilePath, Handle, Ref, Value, as_text
from handrail.core.flow import UNKNOWN, is_known

_MAX_TRIES = 20_000_000  # that backtracking could take at worst
_LEADING_TEXT = re.compile(r"(?:\\b|\^)*((?:[\w/ =:-](?![?*{]))+)[^|]*")
_REPEATED_GROUP = re.compile(r"\)[*+{]")
_ATOM = re.compile(r"\[\^?\]?(?:\\.|[^]\\])*\]|\\.|.", re.DOTALL)
_CLASSES = (".", r"\d", r"\D", r"\s", r"\S", r"\w", r"\W")
_LOCAL_FLAGS = re.compile(r"\(\?[a-z#L-]")
_FLAGS = {"i": re.IGNORECASE, "m": re.MULTILINE, "s": re.DOTALL, "d": re.DOTALL, "x": re.VERBOSE, "v": re.VERBOSE}
_METHODS = "match search fullmatch findall sub subn split"


def _compile(use: Use, pattern: str, flags: str, text: str) -> re.Pattern[str] | None:
    """None unless matching is sure to be quick."""
    if not is_known(pattern + flags + text) or _REPEATED_GROUP.search(pattern):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            compiled = re.compile(pattern, sum({_FLAGS[letter] for letter in flags if letter in _FLAGS}))
            tries = _most_tries(compiled, text)
    except (re.error, OverflowError):
        return None
    if tries > _MAX_TRIES:
        return None
    use.program.step(tries // 100_000)
    return compiled


def _most_tries(compiled: re.Pattern[str], text: str) -> int:
    """From each place in the text, a repeated class of characters can give back at most its longest run."""
    pattern = compiled.pattern
    tries = (len(text) + 1) << min(sum(map(pattern.count, "?|")), 30)
    is_plain = not (compiled.flags & re.VERBOSE or _LOCAL_FLAGS.search(pattern))
    for before, atom in pairwise(["", *_ATOM.findall(pattern)]):
        if atom in ("*", "+", "{") and tries <= _MAX_TRIES:
            is_class = is_plain and (before in _CLASSES or before.startswith("["))
            runs = re.findall(f"{before}+", text, compiled.flags) if is_class else [text]
            tries *= 1 + max(map(len, runs), default=0)
    return tries


@means("re.compile RegExp")
def _pattern(use: Use) -> Handle:
    given = use.arg(1, "flags")
    if isinstance(given, Ref) and given.names[0] == "re":
        flags = given.names[-1][0].lower()
    else:
        flags = "" if not given else UNKNOWN if use.package == "re" else as_text(given)
    return Handle("pattern", pattern=use.text(0), flags=flags)


@means(" ".join(f"re.{method}" for method in _METHODS.split()))
def _apply_at_once(use: Use) -> Value:
    count = {"sub": 4, "subn": 4, "split": 3}.get(use.method, 2)
    pattern = _pattern(use._replace(args=use.args[:1] + use.args[count:]))
    return _apply(use._replace(callee=use.callee._replace(subject=pattern), args=use.args[1:count]))


@means(" ".join(f"pattern.{method}" for method in f"{_METHODS} test exec".split()))
def _apply(use: Use) -> Value:
    method = "search" if use.method in ("test", "exec") else use.method
    place = int(method.startswith("sub"))
    texts = [use.text(n) for n in range(place + 1)]
    pattern, flags = use.subject.state["pattern"], use.subject.state["flags"]
    if _is_absent(pattern, flags, use.program.whole(texts[-1])):
        unchanged = use.arg(place)
        return {"sub": unchanged, "subn": [unchanged, 0], "split": [unchanged], "findall": []}.get(method)
    compiled = _compile(use, pattern, flags, texts[-1])
    limit = use.arg(place + 1, "count maxsplit") or 0
    if compiled is None or len(texts[0]) * len(texts[-1]) > _MAX_TRIES or not isinstance(limit, int):
        return UNKNOWN if use.method == "test" else use.carried(*texts)
    try:
        name = {"sub": "count", "subn": "count", "split": "maxsplit"}.get(method, "pos")
        result = getattr(compiled, method)(*texts, **{name: limit})
    except (re.error, IndexError):
        return use.carried(*texts)
    if isinstance(result, re.Match):
        return use.method == "test" or [result[0], *result.groups()]
    if isinstance(result, list | tuple):
        return [list(item) if isinstance(item, tuple) else item for item in result]
    return result


def _is_absent(pattern: str, flags: str, text: str) -> bool:
    """Whether the plain text that `pattern` starts with is missing, which is quick to tell of a file of any size."""
    start = _LEADING_TEXT.fullmatch(pattern)
    return start is not None and not flags.strip("gmsd") and start[1] not in text and is_known(pattern + text)


@means("str.match")
def _match(use: Use) -> Value:
    if not isinstance(pattern := use.arg(0), Handle) or pattern.kind != "pattern":
        return use.carried(use.subject)
    method = "findall" if "g" in pattern.state["flags"] else "search"
    return _apply(use._replace(callee=Ref(("pattern", method), subject=pattern), args=[use.subject])) or None


def replace(use: Use, pattern: Handle) -> Value:
    """JavaScript's `text.replace(/pattern/, new)`."""
    if re.search(r"\$[`'<]", use.text(1)):
        return use.carried(use.subject, use.text(1))
    marks = {"$$": "$", "$&": r"\g<0>", "\\": "\\\\"}
    new = re.sub(r"\$[$&\d]|\\", lambda mark: marks.get(mark[0], rf"\g<{mark[0][1:]}>"), use.text(1))
    once = {"count": int("g" not in pattern.state["flags"])}
    return _apply(use._replace(callee=Ref(("pattern", "sub"), subject=pattern), args=[new, use.subject], keywords=once))


@means("list.group")
def _group(use: Use) -> Value:
    index = use.arg(0) or 0
    return use.subject[index] if index in range(len(use.subject)) else use.carried(use.subject)


@means("fnmatch.fnmatch fnmatch.fnmatchcase fnmatch.filter FilePath.match")
def _wildcard(use: Use) -> Value:
    names, pattern = (use.subject, use.text(0)) if isinstance(use.subject, FilePath) else (use.arg(0), use.text(1))
    if not is_known(as_text(names) + pattern):
        return names if use.method == "filter" else UNKNOWN
    if isinstance(names, list):
        return [name for name in names if fnmatch.fnmatchcase(as_text(name), pattern)]
    return fnmatch.fnmatchcase(as_text(names), pattern) or fnmatch.fnmatchcase(as_text(names), f"*/{pattern}")
