"""adb, and what it runs on a phone. An app's data there often exists nowhere else."""

import re

from handrail.analysis import catalog
from handrail.analysis.invocation import Invocation
from handrail.core.effects import ANY_PHONE, Destroy, Place
from handrail.core.flow import UNKNOWN
from handrail.core.options import parse


def adb(invocation: Invocation) -> str | None:
    options = parse(invocation.args, "-s -t -H -P -L", stop=True)
    verb, *args = options.operands or [""]
    serial = options.value("-s") or invocation.env.get("ANDROID_SERIAL")
    is_chosen = options.has("-d -t -H -L")  # `-e` is any device on the network, a real phone too
    phone = invocation.at(Place("device", serial or ("a phone" if is_chosen else ANY_PHONE)))
    if verb == "uninstall":
        return phone.run(["pm", verb, *args])
    if verb not in ("shell", "exec-out"):
        return None
    code = " ".join(parse(args, "-e", stop=True).operands) or invocation.stdin
    return phone.but(stdin=None).shell(re.sub(r"\bcmd package\b", "pm", code)) if code else UNKNOWN


def on_phone(invocation: Invocation) -> str | None:
    """`pm` and `run-as`. On any other machine, they are some other program."""
    if invocation.place.kind != "device":
        return catalog.run(invocation)
    options = parse(invocation.args, "--user --versionCode", stop=invocation.name == "run-as")
    first, *rest = options.operands or [""]
    if invocation.name == "run-as":
        return invocation.run(rest)
    is_test_package = all(name.endswith(".test") for name in rest[:1])
    if first in ("clear", "uninstall") and not is_test_package and not options.has("-k --cache-only"):
        says = f"delete all data of the app {rest[0]} on {invocation.place.name}"
        instead = "install over it with `adb install -r`, which keeps the data, or use an emulator"
        invocation.emit(Destroy("resource", says, tuple(rest[:1]), instead=instead))
    return None
