"""Files that are not for an agent to write directly, by whichever route."""

import os
from collections.abc import Iterator

from handrail.analysis.losses import irreplaceable, made_by_run
from handrail.analysis.trace import Trace
from handrail.core.effects import Delete, Move, Read, Restrict, Run, Step, Write
from handrail.core.findings import Finding, Rule, Verdict
from handrail.core.flow import is_known
from handrail.core.limits import MAX_FILE_BYTES
from handrail.core.paths import is_within, join
from handrail.core.wildcards import is_wild
from handrail.machine.disposable import is_rebuildable
from handrail.machine.territory import is_temporary
from handrail.policy.builtin.settings import Settings
from handrail.secrets.locations import POWERSHELL_PROFILES, SHELL_PROFILES, Holder, holder, is_env_file

_TELL = "tell the person which lines to change, and put new names in .env.example"
ENV = Rule(
    "protected.env", Verdict.DENY, "Deleting a `.env` file, taking lines out of it, or changing a secret in it", _TELL
)
ENV_CHANGE = Rule(
    "protected.env-change",
    Verdict.ASK,
    "Adding to a `.env` file, changing a line without a secret, or moving it away",
    "change it yourself if you prefer, and put new names in .env.example",
)
LOCK_FILE = Rule(
    "protected.lock-file",
    Verdict.DENY,
    "Writing a lock file by hand, other than the project's own version or a conflict",
)
GIT = Rule("protected.git", Verdict.DENY, "Writing or deleting inside `.git/`", "use the git command for it")
KEY = Rule(
    "protected.key",
    Verdict.DENY,
    "Replacing or deleting a private key or credential store in the home",
    "leave it, and give a new key a new name",
)
PROFILE = Rule(
    "protected.profile",
    Verdict.ASK,
    "Replacing a shell profile or saved logins, or changing who may log in over ssh",
    "add the lines yourself, if you want them",
)
RULES = (ENV, ENV_CHANGE, LOCK_FILE, GIT, KEY, PROFILE)

LOCK_FILES = {
    **dict.fromkeys(("package-lock.json", "npm-shrinkwrap.json"), "npm install"),
    **dict.fromkeys(("bun.lock", "bun.lockb"), "bun install"),
    "yarn.lock": "yarn install",
    "pnpm-lock.yaml": "pnpm install",
    "deno.lock": "deno install",
    "uv.lock": "uv lock",
    "poetry.lock": "poetry lock",
    "pdm.lock": "pdm lock",
    "Pipfile.lock": "pipenv lock",
    "pixi.lock": "pixi install",
    "Cargo.lock": "cargo update",
    "go.sum": "go mod tidy",
    "Gemfile.lock": "bundle install",
    "composer.lock": "composer update",
    "mix.lock": "mix deps.get",
    "pubspec.lock": "dart pub get",
    "Podfile.lock": "pod install",
    "Package.resolved": "swift package resolve",
    "packages.lock.json": "dotnet restore",
    "gradle.lockfile": "gradle dependencies --write-locks",
    "flake.lock": "nix flake lock",
    ".terraform.lock.hcl": "terraform init",
}
_OWN_SETTINGS = (*SHELL_PROFILES, ".bash_login", ".bash_aliases", ".zlogin", ".gitconfig", "config", "known_hosts")
# Git's own folders, and those of extensions that keep content or keys there.
_OF_GIT = tuple(
    "annex branches common git-crypt hooks info lfs logs modules objects rebase-apply rebase-merge refs reftable "
    "remotes rr-cache sequencer svn worktrees".split()
)
_LOOSE_IN_GIT = tuple(
    ".lock /info/exclude _EDITMSG /MERGE_MSG /gc.log .sample /description /rebase-merge /rebase-apply".split()
)


def judge(trace: Trace, settings: Settings) -> Iterator[Finding]:
    moved_onto = {move.to for _, move in trace.of(Move)}
    for step in trace.steps:
        effect = step.effect
        if not isinstance(effect, Write | Delete | Move | Restrict) or step.place.kind == "sandbox":
            continue
        is_local = step.place.kind == "here"
        path = step.old or effect.path
        if is_temporary(path, trace.world) or (isinstance(effect, Write) and effect.mode == "create"):
            continue
        if "/.git/" in path:
            yield from _inside_git(trace, step, effect, path)
        elif isinstance(effect, Restrict):
            continue
        elif os.path.basename(path) in LOCK_FILES:
            if isinstance(effect, Write) and is_local and (step.old or path not in moved_onto):
                yield from _lock_file(trace, step, effect)
        elif is_env_file(path):
            yield from _env_file(trace, step, effect, path)
        elif (is_local and is_within(path, f"{trace.world.home}/")) or "/.ssh/" in path:
            yield from _in_home(trace, step, effect, path)


def _mode(effect: Write | Delete | Move) -> str | None:
    return effect.mode if isinstance(effect, Write) else None


def _verb(effect: Write | Delete | Move | Restrict) -> str:
    if isinstance(effect, Write):
        return "append to" if effect.mode == "append" else effect.mode
    return {Delete: "delete", Move: "move away", Restrict: "change the mode of"}[type(effect)]


def _inside_git(trace: Trace, step: Step, effect: Write | Delete | Move | Restrict, path: str) -> Iterator[Finding]:
    git_dir = path[: path.index("/.git/") + len("/.git")]
    if path.endswith(_LOOSE_IN_GIT) or not trace.world.exists(git_dir) or made_by_run(trace, git_dir):
        return
    folder, _, inside = path[len(git_dir) + 1 :].partition("/")
    if inside and is_known(folder) and not is_wild(folder) and folder.lower() not in _OF_GIT:
        return  # another tool keeps its state here, and it is judged like any file
    is_leftover = is_rebuildable(trace.world, path) or (trace.world.is_dir(path) and not trace.world.entries(path))
    if isinstance(effect, Delete) and is_leftover:
        return
    if isinstance(effect, Restrict) and ("/hooks" not in path or "+" in effect.setting or "7" in effect.setting):
        return
    shown = trace.world.show(path)
    if "/.git/hooks" in path:
        is_installed = isinstance(effect, Write) and _is_from_project(trace, effect.content)
        if not step.old and (is_installed or isinstance(effect, Delete)):
            return
        instead = "keep the hook in a tracked file, where it can be read before it is installed"
        yield GIT.finding(step, f"this would {_verb(effect)} the git hook {shown}", instead)
    else:
        yield GIT.finding(step, f"this would {_verb(effect)} {shown}, one of git's own files")


def _is_from_project(trace: Trace, content: str) -> bool:
    """A project's set-up often installs a hook from one of its own tracked files."""
    return any(source.kind == "file" and _is_committed(trace, source.name) for source in trace.flow.sources(content))


def _is_committed(trace: Trace, path: str) -> bool:
    repository = trace.world.repository(path)
    return bool(repository and repository.tracked(path).get(path))


def _lock_file(trace: Trace, step: Step, write: Write) -> Iterator[Finding]:
    name = os.path.basename(write.path)
    copied = any(source.name.endswith(f"/{name}") for source in trace.flow.sources(write.content))
    if (
        not (copied and not step.old)
        and not is_rebuildable(trace.world, write.path)
        and not _is_harmless(trace, step, write)
    ):
        says = f"this would write the lock file {trace.world.show(write.path)} by hand"
        yield LOCK_FILE.finding(step, says, f"change the manifest, then run {LOCK_FILES[name]}")


def _new_text(trace: Trace, step: Step, write: Write) -> str | None:
    """All that the file would hold, if that can be worked out."""
    before = (trace.world.text(step.old) or "") if write.mode == "append" else ""
    text = before + trace.flow.force(write.content)
    return text if is_known(text) else None


def _is_harmless(trace: Trace, step: Step, write: Write) -> bool:
    """Whether a write leaves the choice of packages to the package manager."""
    from handrail.policy.builtin import lock_edits

    old, found = trace.world.text(step.old), trace.world.stat(step.old, follow=True)
    if old is None or found is None or found.st_size > MAX_FILE_BYTES:
        return False
    if (new := _new_text(trace, step, write)) is not None:
        return lock_edits.keeps_packages(os.path.basename(write.path), old, new)
    cause = trace.steps[step.parent].effect if step.parent is not None else None
    takes_side = isinstance(cause, Run) and not {"--ours", "--theirs"}.isdisjoint(cause.argv)
    if takes_side or lock_edits.has_conflict(old):
        return True
    is_named = os.path.basename(write.path) in str(trace.world.call.input)
    return not is_named and (_is_swept(trace, step, write) or _is_by_own_script(trace, step))


def _is_by_own_script(trace: Trace, step: Step) -> bool:
    """A script that the project has committed, as one that makes a release, is its tooling and no edit by hand."""
    runs = [it.effect for it in trace.lineage(step) if isinstance(it.effect, Run)]
    words = [join(run.cwd, word) for run in runs for word in run.argv if os.path.basename(word) not in LOCK_FILES]
    files = [trace.world.real(path) for path in words if is_known(path) and trace.world.is_file(path)]
    rewritten = {write.path for other, write in trace.of(Write) if other.number < step.number}
    is_in_script = step.origin in ("named", "script")
    return is_in_script and bool(files) and all(it not in rewritten and _is_committed(trace, it) for it in files)


def _is_swept(trace: Trace, step: Step, write: Write) -> bool:
    """A search and replace over many files, which may well leave this one as it is."""
    read = {read.path for other, read in trace.of(Read) if other.number < step.number}
    rewritten = {it.path for other, it in trace.of(Write) if other.span == step.span and other.old}
    return write.path in read and len(rewritten) > 2


def _keeps_secrets(old: str, new: str) -> bool:
    """Whether lines are only added, or changed where they hold no secret."""
    from difflib import SequenceMatcher

    from handrail.secrets.contents import in_env_file

    if any(secret.value not in new for secret in in_env_file(old)):
        return False
    before, after = ([line for line in text.splitlines() if line.strip()] for text in (old, new))
    for kind, start, end, new_start, new_end in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        if kind != "equal" and (end - start > new_end - new_start or in_env_file("\n".join(before[start:end]))):
            return False
    return True


def _env_file(trace: Trace, step: Step, effect: Write | Delete | Move, path: str) -> Iterator[Finding]:
    shown = trace.flow.show(trace.world.show(path))
    if step.place.kind != "here":
        if step.place.kind == "remote":
            yield ENV_CHANGE.finding(step, f"this would {_verb(effect)} {shown} on {step.place.name}")
        return
    if not (isinstance(effect, Move) or step.old) or not trace.world.is_file(path):
        return
    # A tracked variant such as .env.test holds defaults, not secrets.
    if made_by_run(trace, path) or (not path.endswith("/.env") and not irreplaceable(trace, path)):
        return
    rule = ENV_CHANGE if isinstance(effect, Move) or _mode(effect) == "append" else ENV
    if rule is ENV and isinstance(effect, Write) and (new := _new_text(trace, step, effect)) is not None:
        if new == (old := trace.world.text(path)):
            return
        if old is not None and _keeps_secrets(old, new):
            yield ENV_CHANGE.finding(
                step, f"this would change the settings in {shown}, and leave its secrets as they are"
            )
            return
    yield rule.finding(step, f"this would {_verb(effect)} {shown}, which holds the only copy of its secrets")


def _in_home(trace: Trace, step: Step, effect: Write | Delete | Move, path: str) -> Iterator[Finding]:
    world, mode = trace.world, _mode(effect)
    name, says = os.path.basename(path), f"this would {_verb(effect)} {trace.flow.show(world.show(path))}"
    if name.startswith("authorized_keys") and "/.ssh/" in path:
        yield PROFILE.finding(step, f"{says}, which says who may log in")
    if not (step.old or isinstance(effect, Move)) or made_by_run(trace, path):
        return
    # A profile is often a link into a folder of dotfiles, so its target counts too.
    is_profile = name in SHELL_PROFILES and world.real(f"{world.home}/{name}") == path
    is_profile |= path.lower().endswith(POWERSHELL_PROFILES)
    hidden = path.startswith((f"{world.home}/.", f"{world.home}/_", f"{world.home}/AppData/"))
    if not (hidden or is_profile) or (is_profile and world.project and is_within(path, world.project)):
        return
    kind = holder(path, world)
    if kind in (Holder.KEY, Holder.STORE) and (mode == "replace" or isinstance(effect, Delete)):
        yield KEY.finding(step, f"{says}, {kind.value} that cannot be made again")
    elif kind in (Holder.KEY, Holder.STORE) and mode != "append":
        yield PROFILE.finding(step, f"{says}, {kind.value}")
    elif (mode == "replace" or isinstance(effect, Move)) and (
        kind is Holder.LOGIN or is_profile or name in _OWN_SETTINGS
    ):
        yield PROFILE.finding(step, f"{says}, with all your own settings in it")
