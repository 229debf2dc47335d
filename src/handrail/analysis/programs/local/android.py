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


def run_as(invocation: Invocation) -> str | None:
    if invocation.place.kind != "device":
        return catalog.run(invocation)
    return invocation.run(parse(invocation.args, "--user", stop=True).operands[1:])


def pm(invocation: Invocation) -> str | None:
    """On any other machine, it is some other program."""
    if invocation.place.kind != "device":
        return catalog.run(invocation)
    options = parse(invocation.args, "--user --versionCode")
    match options.operands:
        case ["clear" | "uninstall", app, *_] if not app.endswith(".test") and not options.has("-k --cache-only"):
            says = f"delete all data of the app {app} on {invocation.place.name}"
            instead = "install over it with `adb install -r`, which keeps the data, or use an emulator"
            invocation.emit(Destroy("resource", says, (app,), instead=instead))
    return None
