"""One program about to start, and the ways to say what it would do."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Literal, NamedTuple

from handrail.analysis.trace import Trace
from handrail.core import effects as fx
from handrail.core.flow import HOLE, NOWHERE, UNKNOWN, Flow, Source, is_known
from handrail.core.paths import is_absolute, is_within, join, normalise
from handrail.machine import spelling
from handrail.machine.world import World

_TERMINAL = ("/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/fd/1", "/dev/fd/2")
_STDIN = ("-", "/dev/stdin", "/dev/fd/0", "/proc/self/fd/0")


class Runner(NamedTuple):
    """How to follow a program and a shell. The engine hands these in, since both are built on `Invocation`."""

    program: Callable[[Invocation], str]
    shell: Callable[[Invocation, str, Sequence[str], str], str]
    undo: Handler | None = None  # says what `handrail undo` would restore, which takes the stored snapshots


class Invocation(NamedTuple):
    """Arguments, `stdin` and `cwd` may hold holes (see `flow`). Tools and inline code use one with no `argv`."""

    trace: Trace
    argv: Sequence[str]
    cwd: str
    env: Mapping[str, str]
    stdin: str | None = None  # None if nothing is piped or redirected in
    place: fx.Place = fx.HERE
    chain: tuple[str, ...] = ()
    times: int | None = 1
    span: fx.Span | None = None
    runner: Runner | None = None  # None in one that only looks at files
    is_captured: bool = False  # its output becomes a value, as in `$(...)`, and its error messages do not
    shows_errors: bool = True  # False once they are redirected

    @property
    def name(self) -> str:
        """The program, without its folder or Windows suffix."""
        return spelling.program_name(self.argv[0])

    @property
    def args(self) -> list[str]:
        return list(self.argv[1:])

    @property
    def flow(self) -> Flow:
        return self.trace.flow

    @property
    def world(self) -> World:
        return self.trace.world

    @property
    def is_local(self) -> bool:
        return self.place.kind == "here"

    def but(self, **changes: Any) -> Invocation:
        return self._replace(**changes)

    def via(self, link: str) -> Invocation:
        """By way of something with a name, such as a task or a line of a program. Messages show it in the chain."""
        origin: fx.Origin = "call"
        if self.span:
            origin = "script" if self.span.origin == "script" else "named"
        return self._replace(chain=(*self.chain, link), span=fx.Span(link, 0, len(link), origin))

    def inside(self, folder: str) -> Invocation:
        return self._replace(cwd=self.flow.either(*self.paths(folder, follow=True) or [self.cwd]))

    def at(self, place: fx.Place, cwd: str = UNKNOWN) -> Invocation:
        """On another machine or in a container, where our environment does not reach."""
        return self._replace(place=place, cwd=cwd, env={"HOME": "/root" if place.kind != "remote" else "/home/user"})

    def repeated(self, count: int | None) -> Invocation:
        return self._replace(times=None if count is None or self.times is None else self.times * count)

    def run(self, argv: Sequence[str]) -> str:
        """Start another program from this one. Gives its output."""
        assert self.runner
        return self.runner.program(self._replace(argv=argv)) if argv else ""

    def shell(self, code: str, args: Sequence[str] = (), file: str = "") -> str:
        """Hand code to a new shell, with `args` as `$0`, `$1`... `file` names it in the chain. Gives its output."""
        assert self.runner
        return self.runner.shell(self, self.code(code, "a shell"), args, file)

    def code(self, text: str, interpreter: str) -> str:
        """`text` as an interpreter's program, worked out as far as it can be. Downloaded or decoded code is noted."""
        code = self.flow.force(text)
        if not is_known(code):
            # In the middle of a statement, as in `ssh host "ping $ip"`, a download is only a value.
            statements = "".join(re.findall(rf"(?:^|;)[ \t]*({HOLE.pattern}+)", code, re.MULTILINE))
            if any(source.kind in ("network", "decoder") for source in self.flow.sources(statements)):
                self.emit(fx.Execute(statements, interpreter))
        return code

    def emit(self, effect: fx.Effect) -> None:
        self.trace.add(effect, self.span, self.chain, self.place, self.times)

    def doing(self, effect: fx.Effect) -> AbstractContextManager[None]:
        """Emit `effect`, as the parent of the steps that are added within the `with` block."""
        return self.trace.under(self.trace.add(effect, self.span, self.chain, self.place, self.times))

    def _locate(self, arg: str, follow: bool) -> list[tuple[Invocation, str]]:
        """Each path that `arg` may mean, with where it is: a container's mount leads back here."""
        located = []
        for reading in self.flow.readings(arg):
            if not reading:
                continue
            reading = spelling.canonical(reading, spelling.HAS_DRIVES and self.is_local)
            rooted = is_absolute(reading) or not is_known(reading[0])
            for path in [reading] if rooted else [join(cwd or "/", reading) for cwd in self.flow.readings(self.cwd)]:
                if self.is_local:
                    located.append((self, self.trace.resolve(path, follow)))
                    continue
                path = normalise(path)
                for inner, outer in self.place.mounts:
                    if is_within(path, inner):
                        located.append(
                            (self._replace(place=fx.HERE), normalise(outer.rstrip("/") + path[len(inner) :] or "/"))
                        )
                        break
                else:
                    located.append((self, path))
        return located

    def paths(self, arg: str, follow: bool = False) -> list[str]:
        """Each absolute path that `arg` may mean: one, unless the shell left a choice open."""
        unmounted = self._replace(place=self.place._replace(mounts=())) if self.place.mounts else self
        return [path for _, path in unmounted._locate(arg, follow)]

    def path(self, arg: str, follow: bool = False) -> str:
        """The absolute path, or a hole if there is no single one."""
        paths = self.paths(arg, follow)
        return paths[0] if len(paths) == 1 else UNKNOWN

    def peek(self, arg: str) -> str | None:
        """A local file's text for our own understanding, such as a package.json. None if there is none to read."""
        located = self._locate(arg, follow=True)
        return self.trace.text(located[0][1]) if located and located[0][0].is_local else None

    def read(self, arg: str) -> str:
        """The program reads a file, or its input for `-`. Gives the text, to be forced by whoever needs it."""
        if arg in _STDIN:
            return self.stdin or ""
        if arg.startswith("/dev/fd/"):
            return self.trace.written.get(arg, UNKNOWN)
        texts = []
        for where, path in self._locate(arg, follow=True):
            where.emit(fx.Read(path))
            remote = Source("file", f"{self.place.name}:{path}")
            texts.append(self.trace.content(path) if where.is_local else self.flow.derive(source=remote))
        return "".join(texts) or UNKNOWN

    def write(
        self, arg: str, content: str = UNKNOWN, mode: Literal["replace", "edit", "append", "create"] = "replace"
    ) -> None:
        if arg in _TERMINAL:
            self.emit(fx.Print(content))
        elif arg.startswith("/dev/fd/"):
            self.trace.fill_descriptor(arg, content)
        elif arg != "/dev/null":
            for where, path in self._locate(arg, follow=True):
                where.emit(fx.Write(path, mode, content))

    def make_folder(self, arg: str) -> None:
        for where, path in self._locate(arg, follow=True):
            if where.is_local and not self.trace.exists(path):
                where.emit(fx.Write(path, "create", ""))
                self.trace.add_folder(path)

    def delete(self, arg: str, recursive: bool = False, named: bool = True) -> None:
        named = named and arg not in self.trace.matched and not self.flow.unset_variable(arg[:1])
        for where, path in self._locate(arg, follow=False):
            if NOWHERE not in path:
                where.emit(fx.Delete(path, recursive, named))

    def swap(self, args: Sequence[str]) -> None:
        self.emit(fx.Swap(self.cwd, "\0".join(path for arg in args for path in self.paths(arg, follow=True))))

    def move(self, arg: str, to: str) -> None:
        """Rename to exactly `to`."""
        target = self.path(to.replace(UNKNOWN, self.flow.derive(arg)) if UNKNOWN in to else to)  # each may be another
        for where, path in self._locate(arg, follow=False):
            if path != target and not (is_known(path) and is_within(target, path)):  # nothing moves into itself
                where.emit(fx.Write(target, "replace", self.trace.content(path) if where.is_local else UNKNOWN))
                where.emit(fx.Move(path, target))


Handler = Callable[[Invocation], str | None]
"""Says what a program does, and gives its output: None for output that is unknown and may repeat its input."""
