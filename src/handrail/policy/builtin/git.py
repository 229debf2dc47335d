"""Throwing away work that only git holds, here or on a remote."""

from collections.abc import Iterator

from handrail.analysis.trace import Trace
from handrail.core import text
from handrail.core.effects import Discard, Push, Step
from handrail.core.findings import Finding, Rule, Verdict
from handrail.core.flow import is_known
from handrail.machine.territory import is_temporary
from handrail.policy.builtin.settings import Settings

CHANGES = Rule(
    "git.discard",
    Verdict.ASK,
    "Discarding uncommitted or untracked work, other than in a few named files",
    "set the work aside with git stash -u, which keeps it",
)
COMMITS = Rule(
    "git.commits",
    Verdict.ASK,
    "Deleting or resetting a branch whose commits are on no other branch, tag or remote, nor squashed or rebased in",
    "leave the branch, and start a new one",
)
STASH = Rule("git.stash", Verdict.ASK, "Dropping a stash", "leave it; a stash does no harm")
HISTORY = Rule(
    "git.history",
    Verdict.ASK,
    "Rewriting all history, or expiring the reflog and pruning what it holds",
    "try it on a clone in the temporary folder",
)
FORCE_PUSH = Rule(
    "git.force-push",
    Verdict.ASK,
    "A plain `--force` to another branch or a tag, or deleting a remote branch whose commits are nowhere else",
    "use --force-with-lease, which refuses to overwrite other people's commits",
)
DEFAULT_BRANCH = Rule(
    "git.default-branch",
    Verdict.DENY,
    "Force-pushing or deleting the remote's default branch",
    "push to a new branch, or undo a commit with git revert",
)
RULES = (CHANGES, COMMITS, STASH, HISTORY, FORCE_PUSH, DEFAULT_BRANCH)


def judge(trace: Trace, settings: Settings) -> Iterator[Finding]:
    named: set[str] = set()
    for step, discard in trace.of(Discard):
        if step.place.kind != "sandbox" and not is_temporary(discard.repo, trace.world):
            yield from _discard(trace, step, discard, named)
    for step, push in trace.of(Push):
        yield from _push(trace, step, push)


def _discard(trace: Trace, step: Step, discard: Discard, named: set[str]) -> Iterator[Finding]:
    if discard.kind == "changes":
        yield from _changes(trace, step, discard, named)
    elif discard.kind == "commits" and discard.commits and not _is_merged(trace, discard.repo, discard.refs[0]):
        branch = discard.refs[0].removeprefix("refs/heads/")
        says = f"this would drop {text.count(discard.commits, 'commit')} that only {branch} holds"
        yield COMMITS.finding(step, says)
    elif discard.kind == "stash":
        says = (
            f"this would delete {text.count(len(discard.refs), 'stash', 'stashes')} of work that is saved nowhere else"
        )
        yield STASH.finding(step, says)
    elif discard.kind == "history":
        yield HISTORY.finding(step, "this would rewrite the repository's history")
    elif discard.kind == "reflog":
        yield HISTORY.finding(step, "this would erase the records from which git recovers lost commits")


def _changes(trace: Trace, step: Step, discard: Discard, named: set[str]) -> Iterator[Finding]:
    from handrail.analysis.losses import irreplaceable, made_by_run
    from handrail.machine.disposable import is_database, is_tool_litter
    from handrail.policy.builtin.files import FEW
    from handrail.secrets.locations import is_env_file

    world = trace.world

    def holds_work(path: str) -> bool:
        repository = world.repository(path)
        if repository and path in repository.tracked(path):
            return not is_tool_litter(path) and not made_by_run(trace, path)
        return bool(irreplaceable(trace, path))

    paths = [path for path in discard.paths if holds_work(path)]
    if discard.named and not any(is_database(path) or is_env_file(path) for path in paths):
        named.update(paths)
        paths = sorted(named) if len(named) > FEW else []
    if paths:
        shown = text.listing([world.show(path) for path in paths])
        says = f"this would discard uncommitted work in {shown}, which git cannot restore"
        repository = world.repository(paths[0])
        if repository and repository.ignored(paths):
            yield CHANGES.finding(
                step, says, "move the ignored files to safety first, since git stash -u leaves them out"
            )
        else:
            yield CHANGES.finding(step, says)


def _push(trace: Trace, step: Step, push: Push) -> Iterator[Finding]:
    branch = "every branch" if push.branch == "*" else trace.flow.show(push.branch.removeprefix("refs/"))
    target = f"{branch} on {trace.flow.show(push.remote)}"
    if is_temporary(push.remote, trace.world):
        return
    if push.default and (push.force or not push.source):
        verb = "overwrite" if push.source else "delete"
        yield DEFAULT_BRANCH.finding(step, f"this would {verb} {target}, the history that everyone builds on")
    elif not push.source:
        if _holds_commits(trace, push):
            says = f"this would delete {target}, which may hold the only copy of its commits"
            yield FORCE_PUSH.finding(step, says, "leave it until its commits are merged")
    elif push.force == "force":
        yield FORCE_PUSH.finding(step, f"this would overwrite {target}, with any commits that others pushed to it")


def _holds_commits(trace: Trace, push: Push) -> bool:
    repository = trace.world.repository(push.repo) if is_known(push.repo + push.branch) else None
    tracking = f"refs/remotes/{push.remote}/{push.branch}"
    if repository is None or repository.problem or push.branch.startswith("refs/tags/"):
        return True
    tip = next((ref for ref in (tracking, f"refs/heads/{push.branch}") if ref in repository.refs), None)
    if tip is None or push.branch == repository.branch:
        return True
    is_alone = repository.commits_only_on(tip, [tracking, f"refs/heads/{push.branch}"]) > 0
    return is_alone and not _is_merged(trace, push.repo, tip)


def _is_merged(trace: Trace, root: str, tip: str) -> bool:
    from handrail.machine.merges import is_merged

    repository = trace.world.repository(root)
    going = {ref for _, discard in trace.of(Discard) for ref in discard.refs}
    return repository is not None and is_merged(repository, tip, going)
