"""Where a command's input comes from and its output goes."""

from collections.abc import Sequence

from handrail.analysis.bash.expand import Expander
from handrail.analysis.bash.state import Channel, Input
from handrail.analysis.bash.syntax import Redirect
from handrail.analysis.invocation import Invocation
from handrail.core.effects import Print, Send
from handrail.core.flow import UNKNOWN, Source

_STANDARD = {"1": Channel("output"), "2": Channel("terminal")}


class Redirection:
    """Opens a command's redirects. `finish` delivers its output and puts the shell's descriptors back."""

    def __init__(self, redirects: Sequence[Redirect], expander: Expander) -> None:
        self._expander = expander
        self._shell = shell = expander.shell
        self._before = shell.input, shell.descriptors
        self._opened: list[tuple[Channel, bool]] = []  # each file, and whether it is appended to
        self._copies: list[Channel] = []  # zsh sends the output to every place that is named for it
        self._table = _STANDARD | dict(shell.descriptors)
        for redirect in redirects:
            self._open(redirect)
        shell.descriptors = {name: channel for name, channel in self._table.items() if name not in _STANDARD}

    def _open(self, redirect: Redirect) -> None:
        operator, invocation = redirect.operator, self._expander.invocation
        descriptor = redirect.descriptor or ("0" if operator[0] == "<" else "1")
        if operator == "|":
            self._copies.append(_STANDARD["1"])
            return
        if descriptor[0] == "{":
            name, descriptor = descriptor[1:-1], str(10 + len(self._table))
            self._shell.set(name, descriptor)
        if operator.startswith("<<"):
            text = self._expander.text(redirect.target)
            self._attach(descriptor, Channel("text", text + "\n" if operator == "<<<" else text))
            return
        for target in self._expander.words([redirect.target]):
            if operator[-1] == "&" and (target.rstrip("-").isdigit() or target == "-"):
                self._attach(descriptor, self._table.get(target.rstrip("-"), Channel("file", "/dev/null")))
                continue
            if target.startswith(("/dev/tcp/", "/dev/udp/")):
                channel = Channel("socket", target[len("/dev/tcp/") :].replace("/", ":"))
                invocation.emit(Send(channel.value))
            elif operator[0] == "<":
                channel = Channel("text", invocation.read(target))
            else:
                channel = Channel("file", target)
                self._opened.append((channel, ">>" in operator))
                if self._shell.is_zsh and descriptor == "1":
                    self._copies.append(channel)
            self._attach(descriptor, channel)

    def _attach(self, descriptor: str, channel: Channel) -> None:
        self._table[descriptor] = channel
        invocation = self._expander.invocation
        text = channel.value if channel.kind == "text" else ""
        if channel.kind == "socket":
            text = invocation.flow.derive(source=Source("network", channel.value))
        if descriptor == "0":
            self._shell.input = Input(text)
        elif text:
            invocation.trace.fill_descriptor(f"/dev/fd/{descriptor}", text)

    def applied(self, invocation: Invocation) -> Invocation:
        """With where its error messages go."""
        if self._table["2"] is _STANDARD["2"]:
            return invocation
        is_merged = self._table["2"] is _STANDARD["1"]
        return invocation.but(shows_errors=False, is_captured=invocation.is_captured and not is_merged)

    def finish(self, output: str, keep: bool = False) -> str:
        """Gives what is left for the caller's output. `keep` is for `exec`, whose redirects last."""
        invocation, sink = self._expander.invocation, self._table["1"]
        if not keep:
            self._shell.input, self._shell.descriptors = self._before
        for channel, append in self._opened:
            gets_output = channel is sink or channel in self._copies
            invocation.write(channel.value, output if gets_output else UNKNOWN, "append" if append else "replace")
        if sink.kind == "socket":
            invocation.emit(Send(sink.value, output))
        elif sink.kind == "terminal":
            invocation.emit(Print(output))
        elif sink.kind == "file" and not any(channel is sink for channel, _ in self._opened):
            invocation.write(sink.value, output, "append")
        return output if sink.kind == "output" or _STANDARD["1"] in self._copies else ""
