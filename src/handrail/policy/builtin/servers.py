"""Changing how another machine is set up, or what runs on it. It has no snapshot, and others depend on it."""

import re
from collections.abc import Iterator

from handrail.analysis.trace import Trace
from handrail.core.effects import Kill, Move, Restrict, Service, Step, Write
from handrail.core.findings import Finding, Rule
from handrail.core.flow import HOLE
from handrail.policy.builtin.settings import Settings
from handrail.policy.builtin.system import SETTINGS

RULES: tuple[Rule, ...] = ()

_INSTEAD = "read the server's state first, and keep a copy of any file that is to change"
_CONFIGURATION = re.compile(
    r"^/(?:private/)?(?:etc|usr/local/etc|opt/homebrew/etc|boot|var/spool/cron|Library/LaunchDaemons)/"
    r"|/systemd/(?:system|user)/|/\.ssh/(?:authorized_keys|config)$|/(?:Caddyfile|\.htaccess|\.env(?:\.\w+)?)$"
    r"|\.(?:conf|cnf)$"
)
# A copy that is put aside in such a place, or under such a name, replaces nothing that is in use.
_ASIDE = re.compile(
    r"(?i)^(?:/var)?/tmp/|"
    rf"(?:[._-](?:bak|backup|bkp|old|orig|saved?|prev|new|next|tmp|{HOLE.pattern}|\d{{8}})(?![a-z])|~)[^/.]*(?:/|$)"
)
_PROCESSES = {"id": "process", "port": "what listens on port", "file": "what uses"}


def judge(trace: Trace, settings: Settings) -> Iterator[Finding]:
    for step in trace.steps:
        if step.place.kind == "remote" and (says := _change(trace, step)):
            server = trace.flow.show(step.place.name)
            finding = SETTINGS.finding(step, f"this would {trace.flow.show(says)} on {server}", _INSTEAD)
            # A server whose name is unknown may be another one the next time.
            topic = "" if HOLE.search(step.place.name) else f"other changes to how {server} is set up"
            yield finding._replace(topic=topic)


def _change(trace: Trace, step: Step) -> str:
    effect = step.effect
    if isinstance(effect, Write | Move | Restrict):
        is_kept = isinstance(effect, Write) and effect.mode == "create"
        if is_kept or not _CONFIGURATION.search(effect.path) or _ASIDE.search(effect.path):
            return ""
        return f"{'move away' if isinstance(effect, Move) else 'change'} {effect.path}"
    if isinstance(effect, Service) and effect.action != "start" and not _starts_again(trace, step, effect):
        return f"{effect.action} {effect.name}"
    if isinstance(effect, Kill) and effect.by not in ("all", "mount"):
        return f"end {_PROCESSES.get(effect.by, 'every process like')} {effect.shown or effect.pattern}"
    return ""


def _starts_again(trace: Trace, step: Step, stop: Service) -> bool:
    later = [each.effect for each in trace.steps[step.number :] if each.place == step.place]
    return stop.action == "stop" and Service(stop.name, "start") in later
