"""Each kind of loss is really caused, undone, and compared."""

import os
import random
import shlex
import shutil
import sqlite3
import sys
from contextlib import closing

import pytest
from support.undo import git, run, shell, store, tree, undo

from handrail.analysis.loops import SKIMMED_ROUNDS
from handrail.core.findings import Verdict

pytestmark = pytest.mark.usefixtures("both_ways")

ODD_NAMES = [
    "with space",
    "-dash",
    "new\nline",
    "üñí",
    os.fsdecode(b"\xff\xfe"),
    "*",
    "a'b\"c",
    "\x1b[2J",
    "back\\slash",
]


@pytest.mark.parametrize(
    "command",
    [
        "rm notes/plan.md",
        "rm -rf uploads notes",
        "rm -rf docs",
        "rm -rf src",
        "echo gone > src/app.py",
        "truncate -s 0 notes/plan.md",
        "cp README.md notes/ideas.md",
        "mv notes/plan.md notes/ideas.md",
        "mv notes old && rm -rf old",
        "sed -i s/return/yield/ src/app.py",
        "find uploads -name '*1*' -delete",
        "ln -sf ../README.md notes/plan.md",
        "rm -rf notes && ln -s docs notes",
        "rm notes/plan.md && mkdir notes/plan.md && touch notes/plan.md/inner",
        "chmod -R 700 notes",
        "git checkout --ours src/app.py",
        "git reset --hard",
        "git clean -fd",
        "rm data/app.db",
        "rm debug.log",
    ],
)
def test_a_loss_is_undone_and_so_is_the_undo(machine, command):
    before = tree(machine.project)
    assert run(machine, command).is_saved
    after = tree(machine.project)
    assert after != before
    result = undo(machine, "--yes", "--json")
    assert tree(machine.project) == before
    undo(machine, result["undo"], "--yes")
    assert tree(machine.project) == after


@pytest.mark.parametrize(
    "code",
    [
        "import openpyxl; book = openpyxl.Workbook(); book.active['A1'] = 5; book.save('budget.xlsx')",
        "import glob, xml.etree.ElementTree as E\nfor name in glob.glob('maps/*'): E.parse(name).write(name, 'utf-16')",
        "import fileinput\nfor line in fileinput.input('letter.txt', inplace=True): print(line.upper())",
        "import os; os.write(os.open('letter.txt', os.O_WRONLY | os.O_TRUNC), b'x')",
        "import shutil; shutil.unpack_archive('old.zip')",
        "import zipfile\nwith zipfile.ZipFile('old.zip') as old: old.extract('letter.txt')",
        "import shutil; shutil.make_archive('old', 'zip', 'maps')",
        "import shutil; shutil.copytree('old', '.', ignore=lambda folder, names: ['maps'], dirs_exist_ok=True)",
    ],
)
def test_what_a_library_overwrites_outside_the_project_comes_back(machine, code):
    files = {"budget.xlsx": "sums", "letter.txt": "new", "old/letter.txt": "old"}
    files |= {f"maps/{number}.xml": f"<map n='{number}'/>" for number in range(SKIMMED_ROUNDS + 10)}
    machine.write({f"~/Documents/{name}": text for name, text in files.items()})
    folder = machine.path("~/Documents")
    shutil.make_archive(folder / "old", "zip", folder / "old")
    before = tree(folder)
    assert run(machine, f"cd ~/Documents && {shlex.join([sys.executable, '-c', code])}").verdict is Verdict.PASS
    assert tree(folder) != before
    undo(machine, "--yes")
    assert tree(folder) == before


def test_a_write_tool_call(machine):
    before, path = tree(machine.project), machine.path("src/app.py")
    run(machine, {"tool": "Write", "input": {"file_path": str(path), "content": "x"}}, lambda: path.write_text("x"))
    undo(machine, "--yes")
    assert tree(machine.project) == before


def test_a_file_with_two_names_comes_back_under_both(machine):
    shell(machine, "ln notes/plan.md twin.md")
    before = tree(machine.project)
    run(machine, "echo new > twin.md")
    undo(machine, "--yes")
    assert tree(machine.project) == before


def test_a_file_that_the_run_made_is_saved(machine):
    run(machine, "echo mine > made.txt")
    run(machine, "rm made.txt")
    undo(machine, "--yes")
    assert machine.path("made.txt").read_text() == "mine\n"


@pytest.mark.parametrize(
    "command", ["rm -rf node_modules src/__pycache__", "echo x >> debug.log", "touch notes/*", "ls"]
)
def test_nothing_is_saved_where_nothing_is_lost(machine, command):
    assert not run(machine, command).snapshot
    assert not store(machine).snapshots()


def test_many_clean_files_are_left_to_git_and_still_come_back(machine):
    machine.write({f"lib/{n}.txt": f"{n}\n" * 2000 for n in range(150)} | {"lib/model.obj": "v 0 0 0\n"})
    machine.write({".gitattributes": "crlf.txt text eol=crlf\n", "lib/crlf.txt": "a\r\nb\r\n"})
    shell(machine, "git add lib .gitattributes && git commit -qm more && echo changed > lib/1.txt")
    shell(machine, "echo staged > lib/2.txt && git add lib/2.txt")
    before = tree(machine.project)
    run(machine, "rm -rf lib")
    assert store(machine).usage() < 500_000  # of 1 MB
    shell(machine, "git commit -qam gone && git gc -q --prune=now")
    undo(machine, "--yes")
    assert tree(machine.project) == before


def test_a_nested_repository_comes_back_with_its_history(machine):
    shell(machine, "git init -q inner && cd inner && echo a > a && git add a && git commit -qm a")
    before = tree(machine.project)
    run(machine, "rm -rf inner")
    undo(machine, "--yes")
    assert tree(machine.project) == before


def git_state(machine):
    queries = (["for-each-ref"], ["stash", "list", "--format=%H %gs"], ["ls-files", "--stage"], ["rev-parse", "HEAD"])
    return [git(machine, *query) for query in queries], tree(machine.project, times=False)


@pytest.mark.parametrize(
    ("setup", "command"),
    [
        ("true", "git stash drop"),
        ("true", "git rm -qrf src"),
        ("git stash -q -u", "git stash clear"),
        ("true", "git branch -D unmerged-spike"),
        ("git branch twin unmerged-spike", "git branch -D unmerged-spike twin"),
        ("true", "git branch -f unmerged-spike main"),
        ("git add src notes && echo later >> src/app.py && git rm -q src/old.py", "git reset --hard"),
        ("git add src && echo later >> src/app.py && git restore --staged src/util.py", "git reset"),
        ("git add notes src/app.py && git commit -qm work && echo later >> src/app.py", "git reset --hard HEAD~1"),
        ("git checkout -q --detach && git commit -qam work", "git reset --hard HEAD~1"),
    ],
)
def test_git_work_comes_back_after_a_gc(machine, setup, command):
    shell(machine, setup)
    before, git_files = git_state(machine), tree(machine.path(".git"))

    def act():
        assert tree(machine.path(".git")) == git_files
        shell(machine, command)

    run(machine, command, act)
    machine.path(".git/ORIG_HEAD").unlink(missing_ok=True)
    branches = git(machine, "for-each-ref", "--format=%(refname)", "refs/heads").split()
    git(machine, "reflog", "expire", "--expire-unreachable=now", "HEAD", *branches)
    shell(machine, "git gc -q --prune=now")
    after = git_state(machine)
    assert after != before
    result = undo(machine, "--yes", "--json")
    assert git_state(machine) == before
    git(machine, "fsck", "--connectivity-only")
    if "stash" not in command:
        undo(machine, result["undo"], "--yes")
        assert git_state(machine) == after


def test_taking_one_side_of_a_conflict_passes_and_saves_the_work_on_it(machine):
    shell(machine, "git commit -qam ours; git checkout -q main; echo x > src/app.py; git commit -qam theirs")
    shell(machine, "git merge feature/cart; echo resolved > src/app.py")
    assert not run(machine, "git checkout --theirs .").message()
    undo(machine, "--yes")
    assert machine.path("src/app.py").read_text() == "resolved\n"


def test_moving_a_branch_back_spares_later_work(machine):
    shell(machine, "git commit -qam work")
    run(machine, "git reset --hard HEAD~1")
    machine.write({"src/app.py": "newer\n"})
    undo(machine, "--yes")
    assert git(machine, "log", "-1", "--format=%s") == "work\n"
    assert machine.path("src/app.py").read_text() == "newer\n"
    assert "helper_39" in machine.path("src/util.py").read_text()


def test_commits_that_only_the_reflog_held(machine):
    shell(machine, "git commit -qam work")
    commit = git(machine, "rev-parse", "HEAD").strip()
    shell(machine, "git reset -q --hard HEAD~1 && rm .git/ORIG_HEAD")
    run(machine, "git reflog expire --expire=now --all && git gc -q --prune=now")
    assert commit in undo(machine, "--yes")
    assert "handler_59" in git(machine, "show", commit)
    assert git(machine, "stash", "list")


def test_a_force_pushed_branch_comes_back_as_a_local_one(machine):
    shell(machine, "git commit -qam work && git push -q && git reset -q --hard HEAD~1")
    commit = git(machine, "rev-parse", "origin/feature/cart")
    run(machine, "git push --force")
    undo(machine, "--yes")
    assert git(machine, "rev-parse", "recovered/origin/feature/cart") == commit
    assert git(machine, "rev-parse", "origin/feature/cart") != commit


def sql(machine, statement):
    def act():
        with closing(sqlite3.connect(machine.path("data/app.db"))) as db:
            db.executescript(statement)

    return run(machine, f"sqlite3 data/app.db {shlex.quote(statement)}", act)


def test_a_database_at_rest_comes_back_byte_for_byte(machine):
    before = tree(machine.project)
    assert sql(machine, "DROP TABLE users").snapshot
    undo(machine, "--yes")
    assert tree(machine.project) == before


@pytest.mark.parametrize("deleted", [False, True])
def test_a_database_in_use_keeps_the_rows_in_its_log(machine, deleted):
    path = machine.path("data/app.db")
    with closing(sqlite3.connect(path, isolation_level=None)) as app:
        app.executescript("pragma journal_mode=wal; pragma wal_autocheckpoint=0; insert into users values (3, 'c');")
        command = "rm data/app.db" if deleted else "sqlite3 data/app.db 'DELETE FROM users'"
        run(machine, command, None if deleted else lambda: app.execute("delete from users"))
        assert machine.handrail("undo", "--yes").returncode == 0
        assert deleted or app.execute("select count(*) from users").fetchone() == (3,)
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("select count(*) from users").fetchone() == (3,)


def grow(folder, rng, depth=0):
    folder.mkdir()
    for name in rng.sample([*ODD_NAMES, *"abcdefgh"], rng.randint(0 if depth else 4, 7)):
        path, kind = folder / name, rng.random()
        if kind < 0.25 and depth < 3:
            grow(path, rng, depth + 1)
        elif kind < 0.35:
            path.symlink_to(rng.choice(["a", "..", "nowhere"]))
        else:
            path.write_bytes(rng.choice([b"", b"same\n", rng.randbytes(rng.choice([1, 900, 40_000]))]))
            path.chmod(rng.choice([0o600, 0o644, 0o755, 0o664]))
            os.utime(path, ns=(0, rng.randrange(10**18)))
    folder.chmod(rng.choice([0o700, 0o755]))


def random_command(machine, rng):
    found = tree(machine.path("wild"))
    files = [f"wild/{name}" for name, (mode, *_) in sorted(found.items()) if mode >> 12 == 0o10] or ["notes/plan.md"]
    anything = shlex.quote(f"wild/{rng.choice(sorted(found) or ['none'])}")
    one, other = (shlex.quote(rng.choice(files)) for _ in range(2))
    return rng.choice(
        [
            f"rm -rf {anything}",
            f"rm -f {one} {other}",
            f"echo new > {one}",
            f"cp README.md {one}",
            f"mv {one} {other} || true",
            f"sed -i d {one}",
            "rm -rf wild/*",
            "find wild -name 'a*' -type f -delete",
            "git clean -fdq wild",
            "git reset -q --hard",
        ]
    )


@pytest.mark.parametrize("seed", range(12))
def test_random_commands_on_a_random_tree_are_undone_in_turn(machine, seed):
    rng = random.Random(seed)
    grow(machine.path("wild"), rng)
    if seed % 2:
        shell(machine, "git add wild && git commit -qm wild")
    history = []
    for _ in range(4):
        before, command = tree(machine.project), random_command(machine, rng)
        history.append((command, run(machine, command).snapshot, before))
    for command, snapshot, before in reversed(history):
        if snapshot:
            undo(machine, snapshot, "--yes")
        now = tree(machine.project)
        # A reset also brings deleted files back and rewrites clean ones, which is no loss.
        assert {name: now.get(name, ())[:2] for name in before} == {name: it[:2] for name, it in before.items()}, (
            command
        )
