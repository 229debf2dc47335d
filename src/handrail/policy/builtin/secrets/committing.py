"""Secrets in what a commit or a push would add to history."""

from collections.abc import Iterator

from handrail.analysis.programs.git.branch import Branch
from handrail.analysis.programs.git.index import Contents, Index, text_at
from handrail.analysis.programs.git.state import Repositories
from handrail.analysis.trace import Trace
from handrail.core.effects import Annotate, Push, Step
from handrail.core.findings import Finding
from handrail.core.flow import is_known
from handrail.core.limits import LimitExceeded
from handrail.machine.repository import GitError
from handrail.machine.world import World
from handrail.policy.builtin.secrets import rewriting
from handrail.policy.builtin.secrets.rules import COMMIT, PUSH, UNCHECKED
from handrail.secrets import history
from handrail.secrets.leaks import MESSAGE, TAG_MESSAGE, AcceptedError, Leak, Passage, find_leaks

_MOST_NAMED = 20
_MAX_ADDED_CHARS = 60_000_000  # about what can be scanned before the hook's deadline


def judge(trace: Trace) -> Iterator[Finding]:
    try:
        for step, tag in trace.of(Annotate):
            if step.place.kind == "here":
                message = Passage(TAG_MESSAGE, trace.flow.reveal(tag.message))
                yield from _findings(step, list(find_leaks([message], trace.world)))
        for index in trace.state(Repositories).indexes.values():
            yield from _in_repository(trace, index)
    except GitError:
        yield UNCHECKED.finding(None, "what this would add to git's history cannot be read, and may hold a secret")
    except AcceptedError as error:
        yield COMMIT.finding(None, f"this would add a secret to git's history, and {error}")


def _in_repository(trace: Trace, index: Index) -> Iterator[Finding]:
    index.catch_up(needs_losses=False)
    staged = history.staged(index.repository) if index.repository and index.commits else []
    for step, commit, contents in index.commits:
        passages = [*_added(index, contents), *(passage for passage in staged if contents.keeps_staged(passage.path))]
        if index.repository:
            for stash in rewriting.before(step, index.repository, trace).stashes:
                passages += history.stashed(index.repository, stash) if index.pushes else []
        found = find_leaks([*passages, Passage(MESSAGE, trace.flow.reveal(commit.message))], trace.world)
        if index.repository:
            found = history.not_yet_committed(found, index.repository, contents.gone)
        yield from _findings(step, [*found, *_still_to_be_made(index, contents)])
    for step, push, branch in index.pushes:
        rewrites = rewriting.before(step, branch.repository, trace)
        with_tags = rewriting.has_flag(step, "--follow-tags", trace)
        leaks = [
            leak
            for leak in _pushed(push, branch, rewrites, with_tags, trace.world)
            if leak.commit not in rewrites.dropped
        ]
        if leaks and rewrites.is_open:
            says = f"this would push {leaks[0]}, unless the rewrite before it takes that out"
            yield UNCHECKED.finding(
                step, says, "rewrite the commits in one call and push in the next, which is checked"
            )
        else:
            yield from _findings(step, leaks)
    if index.has_failed:
        raise GitError


def _added(index: Index, contents: Contents) -> Iterator[Passage]:
    size = 0
    for path, files in contents.added.items():
        text = text_at(files, f"{index.root}/{path}")
        if (size := size + len(text)) > _MAX_ADDED_CHARS:
            raise LimitExceeded(f"adds more than {_MAX_ADDED_CHARS // 1_000_000} MB of text to git")
        yield Passage(path, text)


def _still_to_be_made(index: Index, contents: Contents) -> Iterator[Leak]:
    """Files that the call fills with a credential, whose value nobody knows yet."""
    for path, files in contents.added.items():
        for source in sorted(files.flow.sources(files.written.get(f"{index.root}/{path}", ""))):
            if source.kind == "credential":
                yield Leak(path, 1, f"the credential from `{source.name}`", "", "", "")


def _pushed(push: Push, branch: Branch, rewrites: rewriting.Rewrites, with_tags: bool, world: World) -> list[Leak]:
    """The call's own commits are judged as they are made, so only the old ones matter here."""
    repository = branch.repository
    if "*" in push.source:
        tip = "--tags" if "tags/" in push.source else "--branches"
    else:
        found = _is_revision(push.source) and repository.git("rev-parse", "-q", "--verify", push.source)
        tip = found.strip() if found else "HEAD"  # a branch or tag that this very call makes starts from there
    remote = push.remote if is_known(push.remote) else ""
    with_tags = with_tags or repository.config.get("push.followtags") == "true"
    passages = history.unpushed(repository, [tip, *rewrites.merged], remote, with_tags=with_tags)
    if rewrites.picked:
        passages += history.in_commits(repository, ["--ignore-missing", "--no-walk", *rewrites.picked])
    leaks = list(find_leaks(passages, world))
    if not leaks or not branch.rewinds or push.source not in ("HEAD", "@", repository.branch):
        return leaks
    undone, paths = branch.undone(), branch.undone_files() if branch.is_recommitted else []
    carried = "".join(word for path in paths for word in _last_committed(branch, path).split())
    return [
        leak
        for leak in leaks
        if leak.commit not in undone
        or (branch.reuses_message if leak.is_in_message else "".join(leak.value.split()) in carried)
    ]


def _is_revision(word: str) -> bool:
    return is_known(word) and not word.startswith("-")


def _last_committed(branch: Branch, path: str) -> str:
    """The file as the call's last commit holds it."""
    if path in branch.recorded:
        return text_at(branch.recorded[path], f"{branch.repository.root}/{path}")
    if any(is_chosen(path) for is_chosen in branch.left_out):
        return ""
    old = history.blob(branch.repository, f"HEAD:{path}") if branch.keeps_old_versions else ""
    return old + history.blob(branch.repository, f":0:{path}")


def _findings(step: Step, leaks: list[Leak]) -> Iterator[Finding]:
    rule, verb = (PUSH, "push") if isinstance(step.effect, Push) else (COMMIT, "commit")
    for leak in leaks[:_MOST_NAMED]:
        way_out = f". If it is no real secret, the person can accept its fingerprint, {leak.fingerprint}"
        yield rule.finding(step, f"this would {verb} {leak}", leak.fix + way_out if leak.fingerprint else leak.fix)
