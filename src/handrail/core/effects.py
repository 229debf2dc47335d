"""What a call does. Shells, programs and tools say it in these words; only `policy` judges it.

Any string here may hold holes (see `flow`). Paths are absolute unless they start with a hole, and links in their
folders are resolved.
"""

from collections.abc import Mapping
from typing import Literal, NamedTuple


class Run(NamedTuple):
    """A program starts. Wrappers, and what they wrap, each give one."""

    argv: tuple[str, ...]
    cwd: str
    env: Mapping[str, str]


class Read(NamedTuple):
    """A file's content is read. Where it goes shows in `Print`, `Send`, `Write` and `Execute`."""

    path: str


class Write(NamedTuple):
    """`replace` drops the old content, `edit` changes part of it, `create` (touch, mkdir) leaves it as it is."""

    path: str
    mode: Literal["replace", "edit", "append", "create"]
    content: str  # all of the new content; for `append`, what is added


class Delete(NamedTuple):
    path: str
    recursive: bool
    named: bool = True  # False if a pattern, a search or an unset variable led to it


class Move(NamedTuple):
    """`path` leaves its place. What lands on `to` is a `Write` of its own."""

    path: str
    to: str


class Swap(NamedTuple):
    """Files change, and nothing is lost: a checkout, a formatter, unpacking new files, or a move to a bucket."""

    folder: str  # where it works
    paths: str  # the existing ones, as far as known, NUL-separated; it may be a hole, worked out on demand


class Restrict(NamedTuple):
    """A change of mode, owner or attributes."""

    path: str
    recursive: bool
    setting: str  # as given: "777", "u+x", "root:root"


class Discard(NamedTuple):
    """Git throws work away. `paths` are files whose uncommitted content goes; `refs` name commits and stashes."""

    repo: str
    kind: Literal["changes", "commits", "stash", "history", "reflog"]
    paths: tuple[str, ...] = ()
    refs: tuple[str, ...] = ()
    named: bool = False  # the files were named one by one
    staged: bool = False  # the index may lose a version of one of them too
    commits: int = 0  # how many no other branch, tag or remote holds


class Unstage(NamedTuple):
    """Files leave the index again: those that `pathspecs` name, or all."""

    repo: str
    cwd: str
    pathspecs: tuple[str, ...] = ()
    as_in_head: bool = True  # False if they leave it altogether, or go back to an older version


class Annotate(NamedTuple):
    """A tag is made with a message."""

    repo: str
    message: str


class Commit(NamedTuple):
    repo: str
    message: str


class Push(NamedTuple):
    repo: str
    remote: str  # a name or a URL
    source: str  # the local revision; "" deletes `branch`
    branch: str  # on the remote; "*" for every branch, "refs/tags/..." for a tag
    force: Literal["", "lease", "force"] = ""
    default: bool = False  # it is, or takes in, the remote's default branch


class Connection(NamedTuple):
    """How to reach one database. What is empty is left to the client's default."""

    engine: str  # "postgres", "mysql" or "sqlite"
    name: str = ""  # for SQLite, the file
    host: str = ""  # or a socket's path
    port: str = ""
    user: str = ""
    password: str = ""
    container: str = ""  # the container or Compose service in which the client runs
    labels: tuple[str, ...] = ()  # the stage and the variable that name it, which may say that it is production


class Rows(NamedTuple):
    """The stored data that a step removes or overwrites. A migration tool may mean any of several databases."""

    connections: tuple[Connection, ...]
    table: str = ""  # empty for all of them, "*" for some
    extent: Literal["all", "some"] = "all"


class Destroy(NamedTuple):
    """Something other than a file is destroyed. `says` follows "this would": "drop the table orders"."""

    kind: Literal["database", "resource", "infrastructure", "unrecognised", "disk", "system", "settings"]
    says: str
    targets: tuple[str, ...] = ()  # hosts, URLs, names, contexts, profiles: whatever may tell which system it is
    instead: str = ""
    file: str = ""  # the local file that holds the database, if one does
    rows: Rows | None = None


class Kill(NamedTuple):
    """Running processes are ended.

    `pattern` is a regular expression that is searched for in a process's `name` or whole `command`. Otherwise it is
    the number of an `id` or a `port`, the path of a `file` or `mount` in use, or for `all`, the words that say of what.
    """

    by: Literal["id", "name", "command", "port", "file", "mount", "all"]
    pattern: str
    shown: str = ""  # the pattern as it was written


class Service(NamedTuple):
    """A service manager starts or stops something. `disable` keeps it from starting again."""

    name: str
    action: Literal["start", "stop", "disable"]


class Publish(NamedTuple):
    """Something reaches other people and cannot be called back."""

    kind: Literal["release", "message", "payment", "exposure"]
    says: str
    targets: tuple[str, ...] = ()
    instead: str = ""


class Change(NamedTuple):
    """A database or another system changes in a way that is ordinary, unless it is production or frozen."""

    says: str
    targets: tuple[str, ...] = ()
    file: str = ""  # as in `Destroy`
    is_database: bool = False
    rows: Rows | None = None


class Query(NamedTuple):
    """One SQL statement is run: its tokens, with words in upper case and strings blanked."""

    tokens: tuple[str, ...]
    targets: tuple[str, ...] = ()


class Spend(NamedTuple):
    provider: str
    says: str


class Send(NamedTuple):
    """The network is used. `data` is the body or upload; `credentials` are what only proves who is calling."""

    url: str  # or a bare host
    data: str = ""
    credentials: str = ""
    method: str = ""


class Serve(NamedTuple):
    """A folder's files are offered on a network address."""

    path: str
    address: str


class Print(NamedTuple):
    """Output that the model will see."""

    text: str


class Execute(NamedTuple):
    """An interpreter runs `code`, which came from somewhere other than the call's own text."""

    code: str
    interpreter: str


class Disarm(NamedTuple):
    """The guard, or git's hooks, are switched off or loosened by a command."""

    kind: Literal["guard", "git-hooks", "skip-git-hooks", "confirm"]
    says: str


class Freeze(NamedTuple):
    """`handrail freeze --for`. It takes the place of the freeze on the same project, which may have been longer."""

    duration: str
    cwd: str  # empty for every project


class AddRules(NamedTuple):
    """`handrail rule add`, with the draft's text."""

    text: str


class Restore(NamedTuple):
    """`handrail undo` puts files back. The steps that this brings about need no snapshot, since it takes its own."""

    snapshot: str


class Opaque(NamedTuple):
    """Code runs that we could not read. It is `alarming` if what we can see of it points to harm."""

    says: str
    alarming: bool = False


Effect = (
    Run
    | Read
    | Write
    | Delete
    | Move
    | Swap
    | Restrict
    | Discard
    | Unstage
    | Annotate
    | Commit
    | Push
    | Destroy
    | Kill
    | Service
    | Publish
    | Change
    | Query
    | Spend
    | Send
    | Serve
    | Print
    | Execute
    | Disarm
    | Freeze
    | AddRules
    | Restore
    | Opaque
)


class Place(NamedTuple):
    """Where something runs. A `sandbox` is a fresh container: nothing in it is worth keeping but its mounts."""

    kind: Literal["here", "remote", "container", "sandbox", "device"] = "here"
    name: str = ""
    mounts: tuple[tuple[str, str], ...] = ()  # a folder inside, and the local folder behind it


HERE = Place()
ANY_PHONE = "the attached phone"  # the name of a `device` that the command does not choose


Origin = Literal["call", "inline", "named", "script"]


class Span(NamedTuple):
    """Where a command is written. Its `origin` is one of:

    - `call`: the tool call itself;
    - `inline`: code that the call hands on, as to `eval`, `bash -c` or a function;
    - `named`: something that a command sets off by name, such as a task. `code` is only that name;
    - `script`: a shell script or a task's commands, and all that they start.
    """

    code: str
    start: int
    end: int
    origin: Origin

    @property
    def text(self) -> str:
        return self.code[self.start : self.end]


class Step(NamedTuple):
    effect: Effect
    number: int  # its position in the trace
    parent: int | None  # the number of the program, request or statement that brings it about
    span: Span | None  # None if it is the doing of the tool as a whole
    chain: tuple[str, ...]  # for messages: "npm run reset", "scripts/reset.sh:7", "rm -rf uploads"
    place: Place = HERE
    times: int | None = 1  # None in a loop of unknown length
    old: str = ""  # for a local Write or Delete: where what it replaces lies on disk now, if anywhere
    is_routine: bool = False  # unclear, but usual in a program file, so the built-in rules let it be

    @property
    def origin(self) -> Origin:
        return self.span.origin if self.span else "call"
