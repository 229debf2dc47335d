"""The programs of macOS that weaken its protection."""

from handrail.analysis.invocation import Invocation
from handrail.core.effects import Destroy

# A program, the words of which one must be among its arguments, and what it then does.
_SETTINGS = {
    "csrutil": ("disable", "switch off System Integrity Protection"),
    "fdesetup": ("disable", "switch off the disk's encryption"),
    "nvram": ("-c", "erase the firmware's settings"),
    "socketfilterfw": ("off", "switch off the firewall, or part of it"),
    "spctl": ("--master-disable --global-disable", "switch off Gatekeeper, which checks downloaded programs"),
}


def settings(invocation: Invocation) -> None:
    words, says = _SETTINGS[invocation.name]
    if not set(words.split()).isdisjoint(invocation.args):
        invocation.emit(Destroy("settings", says))


def tccutil(invocation: Invocation) -> None:
    """With an app's id as well, it is how a developer tries that app's prompts again."""
    if invocation.args[:1] == ["reset"] and len(invocation.args) == 2:
        invocation.emit(Destroy("settings", f"take back every app's privacy permissions ({invocation.args[1]})"))
