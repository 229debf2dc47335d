"""A server's chores: what it does as it starts and on timers, if its data calls for it.

To follow those branches is to take each migration as pending and each queue as full. They are the server's daily work,
like its request handlers.
"""

from handrail.analysis.scripts.library.use import Use

LISTENING = frozenset("listen serve serve_forever run_app run".split())
_RUN_SERVES = ("flask", "uvicorn", "bottle", "flask_socketio")


def note_chores(use: Use, steps: range) -> None:
    """After a library's call, which took these steps. What follows `listen` may be a script that imports the server."""
    program = use.program
    chores = use.invocation.trace.chores
    if program.is_uncertain:
        program.uncertain.update(steps)
    elif use.method in LISTENING and (use.method != "run" or use.package in _RUN_SERVES):
        program.is_server = True
        chores.update(program.uncertain)
    if use.method == "setInterval" and program.is_server:
        chores.update(program.uncertain.intersection(steps))
