"""What an MCP tool does, told by the words of its name and by its arguments."""

import json
from collections.abc import Mapping

from handrail.analysis.invocation import Invocation
from handrail.analysis.programs.network.http import CREDENTIAL_NAME, report, request
from handrail.analysis.programs.network.operations import Intent, intent
from handrail.analysis.programs.targets import words
from handrail.analysis.tools.mcp import files, programs
from handrail.analysis.tools.mcp.arguments import McpCall
from handrail.core.calls import ToolCall
from handrail.core.effects import Change, Destroy, Publish, Send, Spend

_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE")
_ACTION_KEYS = "action operation op method command tool tool_name tool_slug operation_id"
_BILLING_SERVERS = {
    "openai": "OpenAI",
    "gemini": "Google AI",
    "elevenlabs": "ElevenLabs",
    "replicate": "Replicate",
    "fal": "fal",
    "stability": "Stability AI",
    "runway": "Runway",
}
_BILLED = "generate speech chat completion prediction predictions transcribe compose"
# What these delete lives in a page, a canvas or the agent's own notes.
_SCRATCH_SERVERS = "browser playwright puppeteer chrome devtools figma blender excalidraw memory thinking todo"
_CANVASES = ("paper", "pencil", "penpot", "sketch", "tldraw")  # only as a server's whole name


def run(call: ToolCall, start: Invocation) -> None:
    server, _, tool = call.tool.removeprefix("mcp__").partition("__")
    mcp = McpCall.of(server, tool, call.input)
    is_dry_run = mcp.flag("dry_run validate_only") or mcp.text("dry_run") in ("client", "server")
    if is_dry_run or programs.query(mcp, start):
        _send(mcp, start)
    elif not (files.describe(mcp, start) or _request(mcp, start) or programs.execute(mcp, start)):
        _send(mcp, start)
        _by_name(mcp, start)


def _request(mcp: McpCall, start: Invocation) -> bool:
    """A tool that makes whatever HTTP request it is told to."""
    url = mcp.text("url uri endpoint path")
    method = mcp.text("method http_method").upper()
    if not method and "://" in url and mcp.mentions("http rest request fetch curl api"):
        method = next((name for name in _METHODS if mcp.tool_has(name.lower())), "")
    if not url or method not in _METHODS:
        return False
    body = next(iter(mcp.values("body data json payload")), "")
    given = [value for value in mcp.values("headers") if isinstance(value, Mapping)]
    headers = [f"{name}: {value}" for table in given for name, value in table.items()]
    url = url if "://" in url else f"mcp://{mcp.server}/{url.lstrip('/')}"
    request(start, method, url, body if isinstance(body, str) else json.dumps(body), headers=headers)
    return True


def _send(mcp: McpCall, start: Invocation) -> None:
    """All the text in the arguments leaves for the server, and so do the files that it is told to attach."""
    data, credentials = [], []
    for key, text in mcp.all_texts():
        is_url = text.startswith(("http://", "https://", "ftp://", "ws://", "wss://"))
        if is_url and len(text.split()) == 1:
            start.emit(Send(text))
        elif key.startswith("connection") or (CREDENTIAL_NAME.search(key) and key != "keywords"):
            credentials.append(text)
        else:
            data.append(text)
    attached = mcp.texts("attachments attachment attachment_path local_path")
    if mcp.tool_has("upload attach send"):
        attached += mcp.texts("path paths file files file_path")
    data += [start.read(files.local_path(start, path)) for path in attached]
    start.emit(Send(f"mcp:{mcp.server}", "\n".join(data), "\n".join(credentials)))


def _meaning(mcp: McpCall) -> Intent:
    """One tool may offer several actions, as `manage_bucket` with `action: delete` does."""
    context = words(mcp.server)
    meaning = intent(words(mcp.tool), context)
    for action in mcp.texts(_ACTION_KEYS):
        spelled = words(action)
        if " " not in action and meaning in ("", "change"):
            subject = [word for word in words(mcp.tool) if not intent([word])] if len(spelled) < 3 else []
            meaning = intent(spelled + subject, context) or meaning
    if meaning == "message" and mcp.flag("draft is_draft"):
        return "change"
    return meaning


def _by_name(mcp: McpCall, start: Invocation) -> None:
    meaning, says, targets = _meaning(mcp), f"run {mcp.tool} on {mcp.server}", mcp.targets
    is_scratch = mcp.mentions(_SCRATCH_SERVERS) and not mcp.mentions("redis store memorystore")
    if meaning == "read" or is_scratch or mcp.server.lower().removesuffix("-mcp") in _CANVASES:
        return
    is_bulk = mcp.tool_has("many") or (mcp.mentions("mongo mongodb") and mcp.tool_has("documents"))
    provider = next((name for word, name in _BILLING_SERVERS.items() if mcp.mentions(word)), "")
    if is_bulk and mcp.tool_has("delete update remove") and not mcp.values("ids id"):
        if any(value not in ({}, "{}", "", None) for value in mcp.values("filter where query")):
            start.emit(Change(says, targets))
        else:
            start.emit(Destroy("database", f"{says} with no filter, which takes in every record", targets))
    elif mcp.tool_has("update set edit change") and (
        mcp.text("visibility") == "public" or False in mcp.values("private")
    ):
        start.emit(Publish("exposure", f"{says}, which makes something public", targets))
    elif mcp.mentions("terraform terragrunt tofu pulumi") and _applies(mcp):
        start.emit(Destroy("infrastructure", f"{says}, which changes real infrastructure", targets))
    elif mcp.tool_has("create") and mcp.tool_has("release") and not mcp.flag("draft") and mcp.mentions("github gitlab"):
        report(start, "release", says, targets)
    elif mcp.mentions("supabase") and mcp.tool == "merge_branch":  # its only destination
        start.emit(Change(says, ("production",)))
    elif provider and mcp.tool_has(_BILLED):
        start.emit(Spend(provider, f"make a billed call to {provider}"))
    elif (
        meaning == "destroy" and mcp.mentions("redis valkey") and not mcp.tool_has("all flush flushall flushdb pattern")
    ):
        start.emit(Change(says, targets))
    else:
        subject = mcp.text("name id repo table collection")
        report(start, meaning, f"{says} for {subject}" if subject and meaning == "destroy" else says, targets)


def _applies(mcp: McpCall) -> bool:
    return mcp.tool_has("apply up") or mcp.text("run_action") == "apply" or mcp.flag("is_destroy auto_apply")
