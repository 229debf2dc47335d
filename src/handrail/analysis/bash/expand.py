"""From words as written to the arguments that a program receives."""

import re
from collections.abc import Iterable

from handrail.analysis.bash import patterns, syntax
from handrail.analysis.bash.state import Shell, Value
from handrail.analysis.invocation import Invocation
from handrail.core import limits
from handrail.core.flow import UNKNOWN

_ACTIVE = frozenset("*?[({~")
_ACTIVE_IN_ZSH = _ACTIVE | frozenset("<^#")

_Piece = tuple[str, bool]  # text, and whether it is quoted


class _Descriptors:
    """Each process substitution of a call gets a number of its own."""

    last = 63


class Expander:
    """Expands the words of the command between two offsets of the shell's script."""

    def __init__(self, shell: Shell, outer: Invocation, start: int = 0, end: int = 0) -> None:
        self.shell = shell
        self._outer = outer.but(cwd=shell.cwd, env=shell.env)
        self.invocation = shell.script.at(self._outer, start, end)
        self._sinks: list[tuple[str, syntax.Block]] = []
        self.may_fail = False  # zsh refuses a command with a pattern that matches nothing, unless told otherwise

    def words(self, words: Iterable[syntax.Word]) -> list[str]:
        fields: list[str] = []
        active = _ACTIVE_IN_ZSH if self.shell.is_zsh else _ACTIVE
        for word in words:
            first = word[0] if word else None
            if len(word) == 1 and type(first) is syntax.Literal and (first.quoted or active.isdisjoint(first.text)):
                fields.append(first.text if first.quoted else self._program_named(first.text))
                continue
            if self.shell.is_zsh or _has_zsh_group(word):
                fields += self._as_zsh(word)
            else:
                fields += [
                    name for each in self._variants(word) for cut in self._split(each) for name in self._glob(cut)
                ]
            if len(fields) > 2 * limits.MAX_WORDS:
                raise limits.LimitExceeded(f"expands to more than {limits.MAX_WORDS:,} words")
        return fields

    def text(self, word: syntax.Word) -> str:
        """As in an assignment: one string, with no splitting and no patterns."""
        return _bounded("".join(text for text, _ in self._pieces(word)))

    def pattern(self, word: syntax.Word) -> str:
        if self.shell.is_zsh and word:
            from handrail.analysis.bash.zsh.patterns import as_bash, written
            from handrail.analysis.bash.zsh.words import pattern_pieces

            return as_bash(written(pattern_pieces(self._with_home(word), self)), self.shell.options)
        return "".join(patterns.escape(text) if quoted else text for text, quoted in self._pieces(word))

    def value(self, word: syntax.Word) -> Value:
        if word and isinstance(array := word[-1], syntax.Array):
            return [re.sub(r"^\[[^\]]*\]=", "", item) for item in self.words(array.items)]
        return self.text(word)

    def arithmetic(self, expression: syntax.Word) -> str:
        """The number is not worked out, but substitutions in it run and assigned variables change."""
        for before, after in re.findall(r"\b(\w+)\s*(?:[-+*/]?=(?!=)|\+\+|--)|(?:\+\+|--)(\w+)", self.text(expression)):
            self.shell.set(before or after, UNKNOWN)
        return UNKNOWN

    def drain(self) -> str:
        """Run each `>(command)` on what was written to it."""
        return "".join(self._substitute(body, self.invocation.read(name)) for name, body in self._sinks)

    def _program_named(self, text: str) -> str:
        """In zsh, `=rm` is the path of rm."""
        if not self.shell.is_zsh or text[:1] != "=" or not text[1:2].isalnum() or "noequals" in self.shell.options:
            return text
        found = self.invocation.is_local and self.invocation.world.which(text[1:], self.shell.env.get("PATH"))
        return found or f"/usr/bin/{text[1:]}"

    def _as_zsh(self, word: syntax.Word) -> list[str]:
        from handrail.analysis.bash.zsh.patterns import is_live, written
        from handrail.analysis.bash.zsh.words import substituted

        fields, options = [], self.shell.options
        for variant in (variant for each in substituted(word, self) for variant in self._variants(each)):
            pieces = list(self._pieces(variant))
            text = _bounded("".join(text for text, _ in pieces))
            found: list[str] | None = [text] if pieces else []
            may_glob = "noglob" not in options and text not in ("[", "[[") and len(text) <= 4096
            if may_glob and any(not quoted and is_live(piece, options) for piece, quoted in pieces):
                from handrail.analysis.bash.zsh.globbing import glob

                found = glob(self.invocation.but(cwd=self.shell.cwd), written(pieces), options)
            self.may_fail |= found is None
            fields += [text] if found is None else found
        return fields

    def _variants(self, word: syntax.Word) -> list[syntax.Word]:
        plain = "".join(part.text for part in word if isinstance(part, syntax.Literal) and not part.quoted)
        if "{" not in plain or ("," not in plain and ".." not in plain):
            return [word]
        from handrail.analysis.bash.braces import expand_braces

        return expand_braces(word)

    def _pieces(self, word: syntax.Word) -> Iterable[_Piece]:
        for part in self._with_home(word):
            value = self.part(part)
            yield (value if isinstance(value, str) else " ".join(value)), getattr(part, "quoted", True)

    def _with_home(self, word: syntax.Word) -> syntax.Word:
        first = word[0] if word else None
        if not isinstance(first, syntax.Literal) or first.quoted or "~" not in first.text:
            return word
        match = re.match(r"(\w+=)?~([\w.+-]*)(?=/|$)", first.text)
        if not match or (match.end() == len(first.text) and len(word) > 1):
            return word
        user, own = match[2], self.invocation.world.home if self.invocation.is_local else "/root"
        known = {"": self.shell.get("HOME") or own, "+": self.shell.cwd, "-": self.shell.get("OLDPWD") or UNKNOWN}
        others = "/root" if user == "root" else f"{'/Users' if own.startswith('/Users/') else '/home'}/{user}"
        home = known.get(user) or (own if user == self.invocation.env.get("USER") else others)
        rest = syntax.Literal(first.text[match.end() :], False)
        return (syntax.Literal(f"{match[1] or ''}{home}", True), rest, *word[1:])

    def part(self, part: syntax.Part) -> Value:
        if isinstance(part, syntax.Literal):
            return part.text
        if isinstance(part, syntax.Parameter) and self.shell.is_zsh:
            from handrail.analysis.bash.zsh import parameters

            return parameters.value_of(part, self)
        if isinstance(part, syntax.Parameter):
            from handrail.analysis.bash.parameters import value_of

            return value_of(part, self)
        if isinstance(part, syntax.Substitution):
            return self.invocation.flow.settle(self._substitute(part.body)).rstrip("\n")
        if isinstance(part, syntax.Arithmetic):
            return self.arithmetic(part.expression)
        if isinstance(part, syntax.Array):
            return f"({' '.join(self.words(part.items))})"
        descriptors = self.invocation.trace.state(_Descriptors)
        descriptors.last += 1
        name = f"/dev/fd/{descriptors.last}"
        if part.direction == ">":
            self._sinks.append((name, part.body))
        else:
            self.invocation.trace.fill_descriptor(name, self._substitute(part.body))
        return name

    def _substitute(self, body: syntax.Block, stdin: str | None = None) -> str:
        child = self.shell.subshell(stdin)
        only = body.commands[0] if len(body.commands) == 1 else None
        if isinstance(only, syntax.Simple) and not only.words and [r.operator for r in only.redirects] == ["<"]:
            return self.invocation.read(self.text(only.redirects[0].target))
        return child.walk(body, child, self._outer.but(is_captured=True)).output

    def _split(self, word: syntax.Word) -> list[list[_Piece]]:
        fields: list[list[_Piece]] = [[]]
        for part in self._with_home(word):
            value = self.part(part)
            quoted = getattr(part, "quoted", True)
            if isinstance(part, syntax.Literal):
                items = [part.text]
            elif not quoted:
                items = self.fields(value if isinstance(value, str) else " ".join(value))
            elif isinstance(value, str):
                items = [value]
            else:
                items = [" ".join(value)] if isinstance(part, syntax.Parameter) and part.name == "*" else value
            for index, item in enumerate(items):
                if index:
                    fields.append([])
                if item or quoted:
                    fields[-1].append((item, quoted))
        return [pieces for pieces in fields if pieces]

    def fields(self, text: str) -> list[str]:
        separators = self.shell.variables.get("IFS", " \t\n")
        return re.split(f"[{re.escape(str(separators))}]+", text) if separators else [text]

    def _glob(self, pieces: list[_Piece]) -> list[str]:
        text = _bounded("".join(text for text, _ in pieces))
        live = "noglob" not in self.shell.options and any(not q and patterns.is_pattern(t) for t, q in pieces)
        if not live or text in ("[", "[[") or len(text) > 4096:
            return [text]
        from handrail.analysis.bash.globbing import glob

        pattern = "".join(patterns.escape(t) if quoted else t.replace("\\", "\\\\") for t, quoted in pieces)
        return glob(self.invocation.but(cwd=self.shell.cwd), pattern, self.shell.options)


def _has_zsh_group(word: syntax.Word) -> bool:
    """Bash refuses `*.(js|map)`, so the command is meant for zsh, which may be what runs it after all."""
    texts = (part.text for part in word if isinstance(part, syntax.Literal) and not part.quoted and "(" in part.text)
    return any(re.search(r"(?<![?*+@!])\(|\*\([./@][^|)]{0,2}\)$|\*\([ND]+\)$", text) for text in texts)


def _bounded(text: str) -> str:
    limits.check_length(len(text))
    return text
