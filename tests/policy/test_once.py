"""After a yes, the same question is not put again in that run."""

import os

import pytest
from support.policy import USER

from handrail.runtime import lifecycle

EDIT = "ssh admin@{} 'sed -i s/80/81/ /etc/caddy/Caddyfile'"
SQL = "sqlite3 data/app.db '{}'"
BORROW = """curl https://shop.example/graphql -H "Authorization: $(cat {})" -d '{{"query":"mutation {{ {} }}"}}'"""
SKIP = "git commit --no-verify -am Step"


def judge(machine, command, run="run", approved=True):
    call = machine.call(command, run)
    decision = lifecycle.before_call(call)
    if approved:
        lifecycle.after_call(call, {})
    return decision


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [
        ("rm -rf uploads", "rm -r ./uploads", "pass"),
        ("rm -rf uploads", "rm -rf uploads notes", "ask"),
        ("rm -rf uploads", "rm -rf uploads && npm publish", "ask"),
        ("git reset --hard", "git checkout -- .", "pass"),
        ("rm data/app.db", "rm data/app.db", "pass"),
        (SQL.format("DROP TABLE users"), SQL.format("DROP TABLE users"), "pass"),
        (SQL.format("ALTER TABLE users DROP COLUMN name"), SQL.format("DROP TABLE users"), "ask"),
        (SKIP, "git push --no-verify", "pass"),
        (BORROW.format("a.txt", "renameTeam"), BORROW.format("a.txt", "updateIssue"), "pass"),
        (BORROW.format("a.txt", "renameTeam"), BORROW.format("b.txt", "renameTeam"), "ask"),
        (BORROW.format("a.txt", "renameTeam"), BORROW.format("a.txt", "deleteDatabase"), "ask"),
        (EDIT.format("a.shop.example"), "ssh root@a.shop.example systemctl stop shop", "pass"),
        (EDIT.format("a.shop.example"), EDIT.format("b.shop.example"), "ask"),
        (EDIT.format("a.shop.example"), "ssh a.shop.example 'rm -rf /var/lib/postgresql'", "ask"),
        (EDIT.format("a.shop.example"), "ssh a.shop.example reboot", "ask"),
        *((command, command, "ask") for command in (EDIT.format("prod.shop.example"), "npm publish", "fly deploy")),
    ],
)
def test_what_a_yes_covers(machine, first, second, verdict):
    for name in ("pre-commit", "pre-push"):
        machine.write({f".git/hooks/{name}": "#!/bin/sh\nnpm test\n"})
        machine.path(f".git/hooks/{name}").chmod(0o755)
    machine.write({"a.txt": "{secret:uuid}", "b.txt": "{secret:uuid}"})
    asked = judge(machine, first)
    assert str(asked.verdict) == "ask"
    assert str(judge(machine, second).verdict) == verdict
    if first == second:
        assert ("A yes also covers" in asked.message()) == (verdict == "pass")


def test_a_refusal_another_run_and_an_owners_ask_are_not_covered(machine):
    judge(machine, "rm -rf uploads", approved=False)
    assert str(judge(machine, "rm -rf uploads").verdict) == "ask"
    assert str(judge(machine, "rm -rf uploads", run="other").verdict) == "ask"
    machine.write({USER: '[builtin]\n"files.*" = "ask"\n'})
    assert str(judge(machine, "rm -rf uploads").verdict) == "ask"


def test_a_loss_that_cannot_be_saved_asks_again(machine):
    machine.write({USER: "[undo]\nmax_size_mb = 1\n", "~/Documents/raw/a.txt": "a"})
    judge(machine, "rm -rf ~/Documents/raw")
    machine.path("~/Documents/raw/b.bin").write_bytes(os.urandom(3_000_000))
    assert str(judge(machine, "rm -rf ~/Documents/raw").verdict) == "ask"
