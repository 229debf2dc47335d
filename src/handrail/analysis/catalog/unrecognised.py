"""A command that nobody has described, judged by its words: the program's name, its subcommands and its options."""

from __future__ import annotations

from collections.abc import Container
from itertools import pairwise, takewhile
from typing import NamedTuple

from handrail.analysis.catalog import handover, verbs
from handrail.analysis.invocation import Invocation
from handrail.core.effects import Change, Destroy, Publish
from handrail.core.flow import Source
from handrail.core.options import Options
from handrail.machine.territory import is_disk

_DEPTH = 5  # `tool product group subgroup noun verb`
_PREVIEWS = verbs.word_set("--help /? --dry-run --dry-run=true --dryrun --dry --what-if --preview --noop --simulate")
_REVEALING = verbs.word_set("--reveal --with-decryption")
# Only as a subcommand do these say that something is given up for good.
_GIVING_UP = verbs.word_set("burn discard uninit yank")
# Most programs only tidy up with these verbs. The ones named here lose data.
_LOSING = {
    "clean": verbs.word_set("cosign fossil mob"),
    "down": verbs.word_set("kompose"),
    "remove": verbs.word_set("dnote projj watson"),
    "restore": verbs.word_set("nixops papermc"),
    "reset": verbs.word_set("charm lore meteor mob pac pijul skate"),
}
_OF_INTEREST = verbs.DESTROYING | verbs.MILD | verbs.SECRETS | verbs.word_set("credential deploy key publish reveal")
_OUTGOING = verbs.SENDING | verbs.POSTING | verbs.PAYING | {"subject", "transfer"}
_OF_INTEREST |= _GIVING_UP | _OUTGOING | {*_LOSING}
_OF_INTEREST |= verbs.word_set("connection decryption flash format redeploy revert revoke")
# Options whose value is the verb.
_ACTIONS = "--action --cmd --command --method --mode --op --operation -X"
# Words that a statement in a client's own language follows.
_STATEMENTS = verbs.word_set("-c -e -q -Q --cmd --command --eval --exec --execute --query --sql exec execute query sql")
# In an option or a function's name, these mostly shape an output or stop something.
_HAVE_OTHER_SENSES = verbs.word_set("drop purge terminate truncate teardown")
_SWEEPING = "-r -R --recursive --all --permanent --permanently"
# A disk may be given to a program, subcommand or option whose name holds one of these.
_DISK_UPKEEP = (
    "attach blk blockdev check close debug defrag detach df display dump eject frag fsck fuser grow health info iostat "
    "label list logger losetup ls mnt mount open part ping print probe pvs query read resize scan show smart stat swap "
    "test tune udev uuid idle ledctl lvmdevices photorec power-off pvchange recover undelete "
    "lvchange lvconvert lvcreate lvextend lvrename lvs"
).split()
_DISK_ERASING = "burn erase flash format nuke scrub shred wipe zap zero".split()
_DISK_IMAGES = (".img", ".iso", ".wic", ".img.gz", ".img.xz", ".img.zst")
_BACKUPS = (".bak", ".backup", ".dump", ".rdb", ".snap", ".sql", ".sql.gz", ".tar", ".tar.gz", ".tgz", ".zip")
_DEPLOYING = verbs.word_set("deploy redeploy gh-deploy deploy-app deploy-release deploy-service deploy-site")
# After one of these, `deploy` names a task, applies migrations or stays away from what is live.
_NOT_DEPLOYING = verbs.word_set("db dev help local migrate migration migrations preview task")
# A word for what is restored, or for what it comes from, that is about more than files.
_RESTORED = ("admin", "backup", "dump", "environment", "mongo", "mysql", "postgres", "snapper", "snapshot")
# Their `deploy` goes to a local network or branch unless told otherwise.
_DEPLOY_LOCALLY = verbs.word_set("anchor aptos devspace dfx mike okteto rush scarb sui truffle")
_DESTINATIONS = (
    "-a --app --branch --channel -c --config --configuration --context -e --env --environment -n --namespace "
    "--network --profile --project -s --site --stage -t --target"
)


class _Command(NamedTuple):
    invocation: Invocation
    options: Options
    operands: list[str]
    subcommands: list[str]

    @property
    def says(self) -> str:
        flags = [name for name, _ in self.options.given if not _OF_INTEREST.isdisjoint(verbs.pieces(name))]
        shown = [self.invocation.name, *self.operands[: _DEPTH + 1], *flags]
        return f"run “{' '.join(shown)}”, which looks as if it"

    @property
    def only_looks(self) -> bool:
        return not verbs.LOOKING.isdisjoint(self.subcommands)


def run(invocation: Invocation, catalogued: Container[str]) -> str | None:
    """For a program that we do not know at all."""
    if inner := handover.inner_command(invocation, catalogued):
        return invocation.shell(inner[0]) if " " in inner[0] else invocation.run(inner)
    if invocation.name in verbs.HARMLESS or _is_preview(invocation):
        return None
    if disk := _disk_at_risk(invocation):
        invocation.emit(Destroy("unrecognised", f"run “{invocation.name}” on the disk {disk}, which it may overwrite"))
        return None
    if statement := _destructive_statement(invocation):
        invocation.emit(Destroy("unrecognised", f"give “{statement}” to “{invocation.name}”, which may carry it out"))
        return None
    if not (command := _read(invocation)):
        return None
    if _name_destroys(command) or _removes_elsewhere(command) or _gives_up(command):
        _destroy(command)
        return None
    if _writes_image(command) or _restores_backup(command):
        invocation.emit(Destroy("unrecognised", f"{command.says} overwrites what is there now"))
        return None
    _release(command)
    _send(command)
    return _judge(command)


def unlisted(invocation: Invocation) -> str | None:
    """For a command that its program's catalog file lacks."""
    command = None if invocation.name in verbs.HARMLESS or _is_preview(invocation) else _read(invocation)
    return _judge(command) if command else None


def _is_preview(invocation: Invocation) -> bool:
    return invocation.argv[-1] in ("-h", "--version", "help") or not _PREVIEWS.isdisjoint(invocation.argv)


def _destructive_statement(invocation: Invocation) -> str | None:
    """The start of a statement that a client is told to run, as in `dbtool -e "DROP TABLE users"`."""
    if not verbs.LOOKING.isdisjoint(set(invocation.args[:1]) - {"query"}):
        return None
    for option, text in pairwise(invocation.argv):
        words = text.lower().split(maxsplit=3)[:3] if option in _STATEMENTS else []
        if len(words) < 2:
            continue
        is_fused = len(verbs.pieces(words[0])) > 1 and verbs.looks_destructive(words[:1])
        is_sweeping = words[:2] == ["delete", "from"] and "where" not in text.lower()
        if is_fused or is_sweeping or (words[0] in verbs.DESTROYING and _names_kept(words[1:2])):
            return " ".join(text.split()[:3])
    return None


def _read(invocation: Invocation) -> _Command | None:
    """None if no word could matter, which is the usual case."""
    words = (arg.rpartition("=")[2] if arg.startswith(tuple(_ACTIONS.split())) else arg for arg in invocation.args)
    words = (word[1:].partition(":")[0] if _is_switch(word) else word for word in words)
    if all(_OF_INTEREST.isdisjoint(verbs.pieces(word)) for word in (invocation.name, *words)):
        return None
    from handrail.analysis.catalog.matching import readings

    options = readings(invocation.args)[0]
    operands = options.operands[: options.dashes]
    unnumbered = [operand for operand in operands[:_DEPTH] if not operand.isdigit()]  # `tracker issue 4 delete`
    return _Command(invocation, options, operands, list(takewhile(_is_subcommand, unnumbered)))


def _is_subcommand(word: str) -> bool:
    return verbs.is_subcommand(word) or (word.isalpha() and len(verbs.pieces(word)) > 1)


def _judge(command: _Command) -> str | None:
    is_setting = command.subcommands[:1] in (["config"], ["conf"], ["context"])
    if not is_setting and (verbs.looks_destructive(command.subcommands) or _option_destroys(command)):
        _destroy(command)
    elif _prints_secret(command):
        name = " ".join([command.invocation.name, *command.subcommands])
        return command.invocation.flow.derive(source=Source("credential", name))
    return None


def _destroy(command: _Command) -> None:
    command.invocation.emit(Destroy("unrecognised", f"{command.says} deletes something", tuple(command.operands)))


def _release(command: _Command) -> None:
    invocation = command.invocation
    if command.only_looks or command.options.has("--local"):
        return
    if not {"publish", "publish-release"}.isdisjoint(command.subcommands[:3]):
        invocation.emit(Publish("release", f"{command.says} publishes something"))
    elif (given := _deployed(command)) is not None:
        from handrail.analysis.programs.targets import deploy_targets

        given += (name for name, _ in command.options.given)
        given += command.options.values(_DESTINATIONS)
        targets = deploy_targets(tuple(given), is_named=command.options.has("--env --environment --stage"))
        invocation.emit(Change(f"{command.says} deploys something", targets))


def _deployed(command: _Command) -> list[str] | None:
    """The words that may say where to. None if it is no deploy. A script on a server is known only by its name."""
    invocation = command.invocation
    for place, word in enumerate(command.subcommands[:3]):
        *nouns, verb = [piece for word in command.subcommands[: place + 1] for piece in verbs.pieces(word)] or [""]
        if (word in _DEPLOYING or verb == "deploy") and nouns != ["run"] and _NOT_DEPLOYING.isdisjoint(nouns):
            return None if invocation.name in _DEPLOY_LOCALLY else command.operands[place + 1 :]
    name = verbs.pieces(invocation.name)
    if invocation.place.kind == "remote" and name[:1] == ["deploy"] and verbs.LOOKING.isdisjoint(name):
        return [invocation.argv[0], invocation.cwd, invocation.place.name, *command.operands]
    return None


def _send(command: _Command) -> None:
    from handrail.analysis.catalog import sending

    words = (command.invocation.name, command.subcommands, command.options)
    if sending.pays(*words):
        command.invocation.emit(Publish("payment", f"{command.says} sends money"))
    elif sending.messages_someone(*words):
        command.invocation.emit(Publish("message", f"{command.says} sends someone a message"))


def _writes_image(command: _Command) -> bool:
    """A whole disk's image. To flash a program onto a development board is everyday work."""
    words = [piece for word in (command.invocation.name, *command.subcommands) for piece in verbs.pieces(word)]
    is_image = any(arg.endswith(_DISK_IMAGES) for arg in command.invocation.args)
    return is_image and "flash" in words and verbs.LOOKING.isdisjoint(words)


def _restores_backup(command: _Command) -> bool:
    """A bare `restore` as often fetches packages, so a word must name a backup. One put elsewhere replaces nothing."""
    invocation, options = command.invocation, command.options
    flags = [name for name, _ in options.given]
    words = [piece for word in (invocation.name, *command.subcommands[:3], *flags) for piece in verbs.pieces(word)]
    if {"restore", "revert"}.isdisjoint(words) or command.only_looks or verbs.is_disposable(words):
        return False
    if options.has("-o --out --outdir --output --dest --destination --target --to -l --list"):
        return False
    is_named = any(noun in word for word in words for noun in _RESTORED)
    return is_named or any(arg.endswith(_BACKUPS) for arg in invocation.args)


def _name_destroys(command: _Command) -> bool:
    """`zone-destroy`, `groupdel`, and `mailbox-tool remove` or `notesdb remove`, whose name is the noun."""
    name = [piece for piece in verbs.pieces(command.invocation.name) if piece not in ("admin", "cli", "ctl", "tool")]
    if not name or command.only_looks or "test" in name:
        return False
    if len(name) == 1 and name[0] in verbs.DESTROYING - _HAVE_OTHER_SENSES:
        return bool(command.invocation.args) and not verbs.is_disposable(command.subcommands)
    if len(name) == 1 and name[0].endswith("fs") and command.subcommands[:1] == ["format"]:
        return True
    if len(name) == 1:
        name = [noun for noun in verbs.DATA_STORES if name[0].endswith(noun)]
    elif name[-1] in verbs.REMOVING and "git" not in name:
        return bool(command.operands) and verbs.removes_something_kept(["-".join(name)])
    elif not _HAVE_OTHER_SENSES.isdisjoint(name) and not _names_kept(name):
        return False  # `drop_privileges`
    return bool(name) and verbs.looks_destructive(["-".join(name), *command.subcommands[:1]])


def _gives_up(command: _Command) -> bool:
    words = command.subcommands
    is_said = not _GIVING_UP.isdisjoint(words[:2]) and not command.only_looks and not verbs.is_disposable(words)
    is_known_loss = any(command.invocation.name in _LOSING.get(word, ()) for word in words[:2])
    return is_said or (is_known_loss and not command.only_looks) or verbs.removes_something_kept(words)


def _names_kept(words: list[str]) -> bool:
    return any(word.removesuffix("s") in verbs.KEPT for word in words) and not verbs.is_disposable(words)


def _option_destroys(command: _Command) -> bool:
    """`--destroy`, `--delete-vm` and `--action delete`, but not `--delete-metadata`."""
    if command.only_looks or verbs.is_disposable([command.invocation.name, *command.subcommands]):
        return False
    if command.subcommands[:1] == ["clean"]:  # a build tool's, as in `bazel clean --expunge`
        return False
    if verbs.looks_destructive([value.lower() for value in command.options.values(_ACTIONS)]):
        return True
    flags = [name for name, value in command.options.given if value not in ("false", "no", "0")]
    flags += [arg for arg in command.invocation.args if arg[:1] == "-" and arg[1:] in verbs.DESTROYING]
    flags += [arg[1:].partition(":")[0] for arg in command.invocation.args if _is_switch(arg)]
    return any(_flag_destroys(verbs.pieces(flag)) for flag in flags)


def _is_switch(arg: str) -> bool:
    """As Windows programs write an option: `/delete` or `/delete:name`."""
    return arg[:1] == "/" and arg[1:].partition(":")[0].lower() in verbs.DESTROYING


def _flag_destroys(words: list[str]) -> bool:
    if "and" in words:
        words = words[words.index("and") + 1 :]
    verb, *nouns = words or [""]
    if verb in verbs.EMPTYING or verb == "factory":
        return verbs.looks_destructive(["-".join(words)])
    if (verb == "del" or verb in verbs.DESTROYING - _HAVE_OTHER_SENSES) and nouns[:1] in ([], ["all"]):
        return not verbs.is_disposable(nouns)
    return verb in verbs.DESTROYING | verbs.REMOVING and _names_kept(nouns[-1:])


def _removes_elsewhere(command: _Command) -> bool:
    """A bare `rm` or `prune` mostly tidies up. It does not if it is aimed at a store's files or at backups."""
    invocation, options = command.invocation, command.options
    verb, *names = command.operands or [""]
    if verb in ("prune", "forget"):
        keeps_some = any(arg.startswith(("--keep-", "-keep")) and arg != "--keep-going" for arg in invocation.args)
        return keeps_some or options.has("--revision --snapshot --backup")
    if verb not in verbs.REMOVING or not names or verbs.is_disposable(names[:1]):
        return False
    if invocation.name.endswith(("ctl", "adm", "admin", "-cli")) or options.has(_SWEEPING):
        return True
    paths = [name for name in names if "://" in name or (verb == "rm" and "/" in name)]
    return any(not invocation.trace.exists(invocation.path(path)) for path in paths)


def _prints_secret(command: _Command) -> bool:
    name = verbs.pieces(command.invocation.name)
    if "credential" in name or "credentials" in name:  # a helper of git, Docker or Terraform
        return not {"get", "fill"}.isdisjoint(command.subcommands)
    if command.options.has("-o --output --out --out-file --output-file --file -c --clip --copy"):
        return False
    flags = [flag for flag, _ in command.options.given if flag.startswith(("--show-", "--print-", "--reveal-"))]
    if any(flag in _REVEALING for flag, _ in command.options.given):
        return True
    if any(verbs.shows_secret([flag.removesuffix("s")]) for flag in flags):
        return True
    return verbs.shows_secret([command.invocation.name.removesuffix("-token"), *command.subcommands])


def _disk_at_risk(invocation: Invocation) -> str | None:
    """A disk device among the arguments, unless the other words say that it is only looked at or mounted."""
    disks = [path for arg in invocation.args if is_disk(path := arg.rpartition("=")[2])]
    if not disks:
        return None
    for before, arg in pairwise(invocation.argv):
        if arg in disks and before in ("-o", "--output", "--target", "--dest", "--destination"):
            return arg
    words = " ".join([invocation.name, *(arg for arg in invocation.args if "/" not in arg)]).lower()
    if any(word in words for word in _DISK_ERASING):
        return disks[-1]
    is_copied = "/" in invocation.args[-1] and not is_disk(invocation.args[-1].rpartition("=")[2])
    is_asked = invocation.args[0] in ("-l", "-h") or invocation.args[-1] == "-"
    return None if is_copied or is_asked or any(word in words for word in _DISK_UPKEEP) else disks[-1]
