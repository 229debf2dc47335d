"""The one table of verbs: for CLIs (`apps:delete`, `delete-bucket`), HTTP actions, MCP tools and SDK methods."""

from itertools import pairwise, takewhile


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


DESTROYING = word_set(
    "delete destroy drop purge wipe nuke terminate truncate erase obliterate expunge teardown flushall flushdb "
    "deprovision decommission shred undeploy unpublish annihilate implode zeroize"
)
# These destroy when they stand alone, but `remove-tags` and `reset-password` do not.
REMOVING = word_set("rm remove del")
PRUNING = word_set("flush prune uninstall")
# These destroy only when they are done to something that holds data.
EMPTYING = word_set("reset clear empty reinit reinitialize recreate")
REVERTING = word_set("restore rollback")
SENDING = word_set("send resend")
POSTING = word_set("tweet retweet toot")
PAYING = word_set("pay payout refund withdraw")
EDITING = word_set(
    "add append apply approve assign attach cancel close copy create deploy detach disable edit enable execute "
    "fork grant import insert install merge migrate modify move patch pause promote push put redeploy register reject "
    "rename reopen replace restart resume revoke rotate save scale set start stop submit transition unarchive "
    "undelete unlink update upgrade upload upsert write"
)
# These are as often nouns, as in `sync_status`, so they give way to any other verb in a name.
OPERATING = word_set(
    "accept activate allocate associate change deactivate deallocate demote deregister disassociate drain failover "
    "invoke kill poweroff provision reboot rebuild resize shutdown suspend switchover sync unset"
)
_CHANGING = EDITING | OPERATING | REVERTING
_CHANGING |= word_set("deprovision down off on publish remove reset swap transfer uninstall up")
SHOWING = word_set("describe get info inspect list show status tail view")
READING = SHOWING | word_set("cat help ls")
# What follows one of these is a name or a text, and no longer a subcommand.
TAKING_TEXT = READING | word_set("add comment create edit explain find generate grep install make new query read set")
# Everyday verbs, which alarm only beside something that holds data: `tool volume rm`, `tool db:reset`.
MILD = REMOVING | PRUNING | EMPTYING | REVERTING
DATA_STORES = word_set("backup bucket cluster database db namespace snapshot table volume")
VALUABLE = DATA_STORES | word_set("account deployment disk instance server sql stack tenant vm")
# To remove one of these is a loss too, though to reset or uninstall it is not.
KEPT = VALUABLE | word_set(
    "collection data dataset domain mailbox member object org organization partition pool queue site slot storage "
    "subvolume team topic user vault zone app application archive project"
)
_MEDIA = word_set("device disk drive partition sdcard volume")
# Once revoked, these cannot be made valid again.
_ISSUED = word_set("apikey cert certificate credential key secret sig signature token")
# What can be set up again from a line in a file. Removing anything else from an unknown program is a loss.
_SET_UP = word_set(
    "acl addon addr address agent assignee attribute auth catalog change channel completion component conf config "
    "configuration connection container context cron daemon default dev device dir directory driver endpoint env "
    "exclude favorite feature feed filter firewall flag font formula framework g global header host icon ignore import "
    "include interface item kernel kernelspec language lib library link listener local locale lock mapping marker "
    "mirror mod model module mount network option override path peer permission pin pkg platform port preset profile "
    "property provider proxy pub reaction recipe registry remote repo repository reviewer route router rule runtime "
    "schedule sdk self setting shortcut skill source subtask target task template theme todo tool trigger var variable "
    "version watch"
)
SECRETS = word_set("apikey mnemonic passphrase password passwords privkey secret secrets token")
LOOKING = TAKING_TEXT | word_set("analyze check classify diff lint parse plan preview scan search test")
# Their verbs act on what can be installed or started again, or their operands are only words.
HARMLESS = word_set(
    "ack ag alias apk apropos apt apt-cache apt-get aptitude asdf banner bat bd brew bun bundle cargo cheat choco "
    "code composer conda cowsay ctest dapr dart deno dict direnv dnf dpkg emacs fd figlet flatpak flutter fnm fzf gem "
    "go gpasswd gsettings hatch help hg history info ip jest jj launchctl less mamba man micromamba mocha nala nano "
    "nix nix-env nix-store nox npm npx nvim nvm opam open pacman paru pdm pgrep pip pip3 pipenv pipx pixi pkg "
    "playwright pm2 pnpm pod poetry port pyenv pytest rbenv route rspec rustup rye say scoop sdk simctl svn tldr "
    "gdb input lldb stack tmux tox uv vcpkg vi vim vitest volta whatis whereis which winget xattr "
    "yalc yarn yarnpkg yay yq yum zellij zoxide zypper"
)
HARMLESS |= word_set("dnf5 eselect fvm module omf pacman-key phive pkg_delete rpmkeys stow swupd tlmgr xbps-remove")
# These delete only a setting of the system, or a part of a file that they edit.
HARMLESS |= word_set(
    "abbr arptables bluetoothctl brctl bridge chcat conntrack exiv2 gifsicle ipset kwriteconfig5 kwriteconfig6 "
    "mkvpropedit pw-metadata rc-update semanage settings tc transmission-edit uci "
    "dasel networkctl pactl quilt resolvectl shyaml xinput xmlstarlet"
)
_DISPOSABLE = word_set(
    "alias artifact bookmark breakpoint buffer build cache completion cookie dep dependency extension generation "
    "hook image label line log loop mcp package pane plugin session shim subproject tab tag temp tmp toolchain unused "
    "venv window worktree"
)
_MODIFIERS = ("batch-", "bulk-", "force-", "admin-", "hard-")
_BEFORE_TEXT = TAKING_TEXT | {"search", "test"}
_ALSO_NOUNS = word_set("drop truncate")
_NEGATING = word_set("allow can no not on prevent soft")
_FUSING = ("delete", "destroy", "remove", "purge", "erase", "wipe", "nuke", "drop", "del", "rm")
_FUSED_NOUNS = KEPT | word_set("all group node princ principal vol")
_AFFIXES = word_set("able auto ed er ers ing no non on pre post soft un")
_FETCHING = word_set("access decrypt dump export get print read retrieve reveal show view")
_SECRET_PHRASES = ("api key", "private key", "secret key", "secret value", "access key", "connection string")
_SEPARATORS = str.maketrans("-_:.", "    ")
_LONGEST = 60


def verb_of(word: str) -> str:
    """The verb in a subcommand, without what it acts on."""
    word = word.rpartition(":")[2]
    if word.startswith(_MODIFIERS):
        word = word.partition("-")[2]
    return word.partition("-")[0].partition("_")[0]


def is_subcommand(word: str) -> bool:
    return word[:1].islower() and word.replace("-", "").replace(":", "").replace("_", "").isalnum()


def deletes(word: str) -> bool:
    return is_subcommand(word) and (verb_of(word) in DESTROYING or word.rpartition(":")[2] in REMOVING)


def changes(word: str) -> bool:
    return is_subcommand(word) and verb_of(word) in _CHANGING


def pieces(word: str) -> list[str]:
    """`delete-bucket`, `db:drop`, `DeleteDisk` and `deluser` are two words each. A path or a sentence has none."""
    if len(word) > _LONGEST or not word.translate(_SEPARATORS).replace(" ", "").isalnum() or " " in word:
        return []
    if not word.islower():
        word = "".join(f"-{b}" if a.islower() and b.isupper() else b for a, b in pairwise(f" {word}")).lower()
    return [part for piece in word.translate(_SEPARATORS).split() for part in _unfused(piece)]


def _unfused(piece: str) -> tuple[str, ...]:
    """`dropbox` and `model` are one word, so a short verb splits off only from a noun that we know."""
    for verb in _FUSING:
        for noun in (piece.removeprefix(verb), piece.removesuffix(verb)):
            is_clear = verb in ("delete", "destroy") and len(noun) > 1 and noun not in _AFFIXES
            if noun != piece and (is_clear or noun.removesuffix("s") in _FUSED_NOUNS):
                return "delete", noun
    return (piece,)


def is_disposable(words: list[str]) -> bool:
    nouns = {piece.removesuffix("s") for word in words for piece in pieces(word)}
    return not nouns.isdisjoint(_DISPOSABLE) and nouns.isdisjoint(VALUABLE)


def looks_destructive(subcommands: list[str]) -> bool:
    """Whether subcommands that nobody has described read as destroying something worth keeping."""
    words = [word for subcommand in subcommands for word in subcommand.split(":")]
    words = [word for word, after in pairwise([*words, ""]) if word != "search" or not after.startswith("index")]
    nouns = {piece.removesuffix("s") for word in words for piece in pieces(word)}
    path = [pieces(word) for word in takewhile(lambda word: word not in _BEFORE_TEXT, words)]
    if any(map(_destroys, path)):
        return "unpublish" in words or not is_disposable(words)
    said = [piece.removesuffix("s") for word in path for piece in word]
    return nouns.isdisjoint(_DISPOSABLE) and any(_loses_data({*pair}) for pair in pairwise(said))


def removes_something_kept(subcommands: list[str]) -> bool:
    """`projects rm`, `remove-app` and `app:remove`: a removing verb with a noun that is no mere setting."""
    words = [piece for word in takewhile(lambda word: word not in _BEFORE_TEXT, subcommands) for piece in pieces(word)]
    place = next((index for index, word in enumerate(words) if word in REMOVING), None)
    if place is None or words[:place] in (["run"], ["exec"]):  # there, `rm` is a command that is handed on
        return False
    # After a verb that stands alone comes a name, which says nothing of what it is.
    nouns = words[:place] if words[place] in subcommands else words[:place] + words[place + 1 : place + 2]
    return bool(nouns) and not any(map(_is_setting, words[: place + 2]))


def _is_setting(word: str) -> bool:
    """Also in the plural, and as the end of a word such as `labextension`."""
    forms = (word, word.removesuffix("s"), word.removesuffix("es"), word.replace("ies", "y"))
    return any(
        form == noun or (len(noun) > 5 and form.endswith(noun)) for form in forms for noun in _SET_UP | _DISPOSABLE
    )


def _destroys(word: list[str]) -> bool:
    """The verb comes first or last, but `get-delete-policy`, `enable-soft-delete` and `drag-drop` are no deletes."""
    if not word or word[0] in _BEFORE_TEXT or word[0] in _CHANGING - DESTROYING or word[0] in _NEGATING:
        return False
    if word[0] in DESTROYING or (f"{word[0]}-" in _MODIFIERS and not DESTROYING.isdisjoint(word[1:2])):
        return word[-1] not in READING and word[-1] not in ("policy", "protection")
    return word[-1] in DESTROYING - _ALSO_NOUNS


def _loses_data(pair: set[str]) -> bool:
    if pair in ({"empty", "trash"}, {"factory", "reset"}):
        return True
    if "format" in pair or "revoke" in pair:
        return bool(pair & (_MEDIA if "format" in pair else _ISSUED))
    if pair & REVERTING:  # to roll a deployment or a server back loses nothing
        return bool(pair & DATA_STORES)
    return bool(pair & KEPT if pair & (REMOVING | _ALSO_NOUNS) else pair & MILD and pair & VALUABLE)


def shows_secret(words: list[str]) -> bool:
    """Whether some words read as `get-secret`, `password show` or `auth token`. Listing secrets gives only names."""
    if words[-1:] in (["list"], ["ls"], ["revoke"]):
        return False
    said: list[str] = []
    for word in words:
        if word in _BEFORE_TEXT and word not in _FETCHING:
            return False
        said += pieces(word)
        text = " ".join(said[-4:])
        for phrase in _SECRET_PHRASES:
            text = text.replace(phrase, "secret")
        *before, last = text.split()[-3:] or [""]
        if last in SECRETS and not last.endswith("s") and not (_FETCHING | {"auth"}).isdisjoint(before):
            return True
        if last in _FETCHING and not SECRETS.isdisjoint(before[-1:]):
            return True
    return False
