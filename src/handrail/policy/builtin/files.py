"""Deleting and overwriting files, judged by what git and the disk could not give back."""

import os
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from handrail.analysis.invocation import Invocation
from handrail.analysis.losses import Loss, irreplaceable, is_unreadable
from handrail.analysis.trace import Trace
from handrail.core import limits, text
from handrail.core.effects import Delete, Move, Step, Write
from handrail.core.findings import Finding, Rule, Verdict
from handrail.core.flow import HOLE, is_known
from handrail.core.paths import common_folder, is_within, upwards
from handrail.machine.disposable import is_database, is_generated_name, is_rebuildable, is_scratch
from handrail.machine.territory import Vital, in_project, is_temporary, vital
from handrail.policy.builtin.settings import Settings

FEW = 5  # files that may go without a question

_LEAVE = "leave it in place, unless you want these files gone"
UNRECOVERABLE = Rule(
    "files.unrecoverable",
    Verdict.ASK,
    f"Deleting a folder, or more than {FEW} files, that git cannot restore. Deletions in one folder add up over a run",
    _LEAVE,
)
DATABASE = Rule(
    "files.database",
    Verdict.ASK,
    "Deleting or overwriting a database file that git cannot restore",
    "work on a copy in the temporary folder",
)
OUTSIDE = Rule(
    "files.outside", Verdict.ASK, "Deleting outside the project, other than caches and temporary files", _LEAVE
)
UNKNOWN_TARGET = Rule(
    "files.unknown-target",
    Verdict.ASK,
    "Deleting something whose path cannot be worked out",
    "print the path first, then name it in full",
)
COLLISION = Rule(
    "files.collision",
    Verdict.ASK,
    "Moving several files onto one name, so that only the last is left",
    "print each new name first, make the folder, and move without overwriting (mv -n)",
)
RULES = (UNRECOVERABLE, COLLISION, DATABASE, OUTSIDE, UNKNOWN_TARGET)


def measure(losses: list[Loss]) -> str:
    if any(loss.is_unreadable for loss in losses):
        return "with files that cannot be listed"
    more = "at least " if len(losses) >= limits.MAX_LISTED_FILES else ""
    return f"{more}{text.count(len(losses), 'file')}, {text.size(sum(loss.size for loss in losses))}"


def judge(trace: Trace, settings: Settings) -> Iterator[Finding]:
    for step in trace.steps:
        effect = step.effect
        if isinstance(effect, Delete) and step.number not in _single_steps(trace):
            yield from _delete(trace, step, effect)
        elif isinstance(effect, Write) and effect.mode in ("replace", "edit") and is_database(step.old):
            yield from _overwrite_database(trace, step)
    if collisions := list(_collisions(trace)):
        yield from collisions
    elif singles := single_losses(trace):
        yield from _add_up(trace, singles)


def _collisions(trace: Trace) -> Iterator[Finding]:
    """A move that lands on what an earlier one has just put there."""
    landed: set[str] = set()
    buried: dict[str, dict[Loss, Step]] = {}
    for before, step in pairwise(trace.steps):
        if not isinstance(move := step.effect, Move) or step.place.kind != "here" or not is_known(move.to):
            continue
        if move.to in landed and before.old not in ("", move.to) and trace.world.is_file(before.old):
            buried.setdefault(move.to, {}).update(dict.fromkeys(irreplaceable(trace, before.old), step))
        landed.add(move.to)
    for name, losses in buried.items():
        if losses:
            shown = text.listing([trace.world.show(loss.path) for loss in losses])
            says = f"this would move several files onto {trace.world.show(name)}, and so destroy {shown}"
            yield COLLISION.finding(next(iter(losses.values())), f"{says}, which git cannot restore")


class _Singles:
    """Worked out once for a call, which may delete tens of thousands."""

    steps: set[int] | None = None
    losses: dict[Loss, Step] | None = None


def _single_steps(trace: Trace) -> set[int]:
    singles = trace.state(_Singles)
    if singles.steps is None:
        singles.steps = {step.number for step in trace.steps if _loses_one_file(trace, step)}
    return singles.steps


def single_losses(trace: Trace) -> dict[Loss, Step]:
    """The files that go one by one. They are judged together, and with those of the run's earlier calls."""
    singles = trace.state(_Singles)
    if singles.losses is None:
        steps = (trace.steps[number] for number in sorted(_single_steps(trace)))
        singles.losses = {loss: step for step in steps for loss in irreplaceable(trace, step.old)}
    return singles.losses


def _loses_one_file(trace: Trace, step: Step) -> bool:
    world, effect, path = trace.world, step.effect, step.old
    if not path or is_database(path) or not world.is_file(path):
        return False
    if isinstance(effect, Write):
        # Emptying a file, or burying one that was just moved here, is a deletion by another name.
        is_emptied = not effect.content and world.call.tool != "Write"
        return effect.mode in ("replace", "edit") and (is_emptied or path != effect.path)
    return (in_project(path, world) or is_temporary(path, world)) and not vital(path, world)


def _overwrite_database(trace: Trace, step: Step) -> Iterator[Finding]:
    for loss in irreplaceable(trace, step.old) if trace.world.is_file(step.old) else ():
        if loss.size:
            shown = f"{trace.world.show(loss.path)} ({text.size(loss.size)})"
            yield DATABASE.finding(step, f"this would overwrite the database {shown}, which git cannot restore")


def _delete(trace: Trace, step: Step, delete: Delete) -> Iterator[Finding]:
    world = trace.world
    if step.place.kind != "here":
        yield from _elsewhere(trace, step, delete)
    elif not is_known(delete.path):
        if _may_lose(trace, step, delete):
            shown = trace.flow.show(world.show(delete.path))
            what = "something" if shown == "…" else shown
            yield UNKNOWN_TARGET.finding(step, f"this would delete {what}, whose path cannot be worked out")
    elif not step.old:
        if _is_behind_closed_folder(trace, delete.path):
            yield UNKNOWN_TARGET.finding(
                step, f"this would delete {world.show(delete.path)}, which cannot be looked at"
            )
        elif delete.named and _is_out_of_sight(trace, delete.path):
            yield OUTSIDE.finding(step, f"this would delete {delete.path}, which is outside the project")
    elif (delete.recursive or not world.is_dir(step.old, follow=False)) and not vital(step.old, world):
        yield from _delete_existing(trace, step)


def _delete_existing(trace: Trace, step: Step) -> Iterator[Finding]:
    world, losses = trace.world, irreplaceable(trace, step.old)
    if losses and losses[0].path != step.old and (away := trace.moved_away()):
        losses = [loss for loss in losses if away.isdisjoint(upwards(loss.path))]
    if not losses:
        return
    shown = f"{world.show(step.old)} ({measure(losses)})"
    if not in_project(step.old, world) and not is_temporary(step.old, world):
        if not all(_is_marker(trace, loss) for loss in losses):
            yield OUTSIDE.finding(step, f"this would delete {shown}, which is outside the project")
    elif losses[0].path != step.old or losses[0].is_unreadable:
        yield UNRECOVERABLE.finding(step, f"this would delete {shown} that git cannot restore")
    elif is_database(step.old):
        yield DATABASE.finding(step, f"this would delete the database {shown}, which git cannot restore")


def _is_marker(trace: Trace, loss: Loss) -> bool:
    """An empty file in a tool's own folder in the home, such as a lock or a time stamp."""
    return not (loss.size or loss.is_unreadable) and os.path.dirname(loss.path).startswith(f"{trace.world.home}/.")


def _is_behind_closed_folder(trace: Trace, path: str) -> bool:
    world = trace.world
    nearest = next(filter(world.exists, upwards(path)), path)
    return nearest != path and is_unreadable(nearest) and bool(irreplaceable(trace, nearest))


def _is_out_of_sight(trace: Trace, path: str) -> bool:
    """A missing path in the home is simply missing. Elsewhere it may be hidden from us, or not mounted yet."""
    world = trace.world
    if is_within(path, world.home) or in_project(path, world) or is_temporary(path, world):
        return False
    made = any(is_within(path, write.path) for _, write in trace.of(Write))
    return not (made or vital(path, world) or is_rebuildable(world, path))


def _is_throwaway(trace: Trace, path: str) -> bool:
    """By its name alone."""
    names = path.split("/")
    return is_temporary(path, trace.world) or any(map(is_generated_name, names)) or path.endswith((".log", ".tmp"))


def _may_lose(trace: Trace, step: Step, delete: Delete) -> bool:
    from handrail.analysis.bash.globbing import glob
    from handrail.analysis.bash.patterns import escape

    world, path = trace.world, delete.path
    folder = os.path.dirname(HOLE.split(path)[0])
    relative = path.removeprefix(world.project) if world.project and is_within(path, world.project) else path
    if _is_throwaway(trace, relative):
        return False
    if not folder.strip("/"):
        # Scripts tidy away their own single files all the time.
        return delete.recursive or step.origin != "script"
    if is_temporary(path, world) or is_rebuildable(world, folder) or is_scratch(world, path):
        return False
    if _is_out_of_sight(trace, folder) or vital(folder, world) is Vital.SYSTEM:
        return True
    # The disk is judged as it is now, so the call's own deletions must not hide anything.
    looking = Invocation(Trace(world), (), world.cwd, {})
    first, _, rest = path[len(folder) + 1 :].partition("/")
    if not HOLE.sub("", first) and not is_known(rest):
        path = f"{folder}/{first}"  # it may be anything in the folder
    pattern = HOLE.sub("*", escape(path))
    return any(irreplaceable(trace, match) for match in glob(looking, pattern, {"nullglob"}))


def _elsewhere(trace: Trace, step: Step, delete: Delete) -> Iterator[Finding]:
    path, place = delete.path, step.place
    if place.kind == "sandbox" or _is_throwaway(trace, path) or "/cache/" in f"{path}/":
        return
    if place.kind == "device" and is_within(path, "/data/local/tmp"):
        return
    # The call has put that file there itself, or sends a new one in its place.
    writes = (write for other, write in trace.of(Write) if other.place[:2] == place[:2] and write.mode == "replace")
    if is_known(path) and not (delete.recursive or is_database(path)) and any(it.path == path for it in writes):
        return
    if place.kind == "remote" or delete.recursive or is_database(path) or "*" in path:
        where = f"in the container {place.name}" if place.kind == "container" else f"on {place.name}"
        shown = trace.flow.show(f"{path} {where}").removeprefix("…/")
        yield OUTSIDE.finding(step, f"this would delete {shown}, where no snapshot can be taken")


def _add_up(trace: Trace, singles: dict[Loss, Step]) -> Iterator[Finding]:
    """Single files pass, unless they are many or they finish off a folder."""
    world = trace.world
    losses = list(singles)
    step = singles[losses[0]]
    now = Counter(os.path.dirname(loss.path) for loss in losses)
    earlier: set[str] = set()
    for record in world.memory.recall_ran("deleted"):
        earlier = set() if record["asked"] else earlier | set(record["paths"])
    paths = {loss.path for loss in losses}
    earlier -= paths
    before = Counter(map(os.path.dirname, earlier))
    by_pattern = any(isinstance(step.effect, Delete) and not step.effect.named for step in singles.values())

    def is_finished(folder: str) -> bool:
        if folder == world.project or now[folder] + before[folder] < (2 if by_pattern else 3):
            return False
        going = earlier | paths
        return (by_pattern or bool(before[folder])) and all(left.path in going for left in irreplaceable(trace, folder))

    crowded = [folder for folder in now if now[folder] + before[folder] > FEW or is_finished(folder)]
    if crowded or len(losses) > FEW or (by_pattern and len(losses) > 2):
        where = common_folder(list(now))
        says = f"this would delete {text.count(len(losses), 'file')} ({text.size(sum(loss.size for loss in losses))})"
        says += f" in {'the project' if where == world.project else world.show(where)} that git cannot restore"
        if already := sum(before[folder] for folder in crowded):
            says += f", on top of {already:,} deleted there earlier in this run"
        yield UNRECOVERABLE.finding(step, says)
