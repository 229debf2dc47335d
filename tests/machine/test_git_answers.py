"""Real git is the oracle for what is kept of its answers."""

import contextlib
import random
import subprocess
import time

import pytest

from handrail.machine import git_answers
from handrail.machine.repository import Repository

QUESTIONS = [
    ("branch", "--show-current"),
    ("for-each-ref",),
    ("rev-parse", "-q", "--verify", "@{upstream}^{commit}"),
    ("rev-parse", "-q", "--verify", "ORIG_HEAD"),
    ("merge-base", "HEAD", "main"),
    ("log", "--format=%H %gs", "--walk-reflogs", "refs/stash"),
    ("log", "--format=%H", "--tags", "HEAD", "--not", "--remotes"),
]
CHANGES = [
    "commit --allow-empty -m step",
    "commit --amend --allow-empty -m other",
    "reset --soft HEAD~1",
    "checkout -B a/b/c",
    "checkout feature/cart",
    "tag -f deep/v1",
    "tag -d deep/v1",
    "pack-refs --all",
    "push -f origin HEAD",
    "branch --set-upstream-to=origin/main",
    "branch --unset-upstream",
    "update-ref refs/remotes/origin/main HEAD",
    "stash store -m saved HEAD",
    "reflog expire --expire=now --all",
    "replace --graft HEAD",
    "gc --prune=now",
]


@pytest.fixture
def started(monkeypatch):
    monkeypatch.setattr(git_answers, "_SETTLED_NS", 20_000_000)
    found, start = [], Repository.start
    monkeypatch.setattr(Repository, "start", lambda *args, **more: found.append(args[1]) or start(*args, **more))
    return found


def answers(machine, questions=QUESTIONS):
    repository = Repository(str(machine.project), machine.env)
    return [repository.git(*question) for question in questions]


def kept_answers(machine, questions=QUESTIONS):
    with git_answers.kept():
        return answers(machine, questions)


@pytest.mark.parametrize("seed", range(2))
def test_an_answer_is_gits_own_after_any_change(machine, started, seed):
    rng = random.Random(seed)
    for change in rng.sample(CHANGES, len(CHANGES)):
        time.sleep(0.03)
        kept_answers(machine)
        with contextlib.suppress(subprocess.CalledProcessError):
            machine.git(*change.split())
        time.sleep(rng.choice((0, 0.03)))
        assert kept_answers(machine) == answers(machine), change


def test_only_a_decision_is_spared_the_question_and_only_about_history(machine, started):
    always = [("rev-list", "--since=1.second.ago", "HEAD"), ("rev-list", "HEAD@{1.second.ago}"), ("ls-files", "-m")]
    time.sleep(0.03)
    first = kept_answers(machine, [("for-each-ref",), *always])
    started.clear()
    assert kept_answers(machine, [("for-each-ref",), *always])[0] == first[0]
    assert "for-each-ref" not in started
    assert started.count("rev-list") == 2
    answers(machine, [("for-each-ref",)])
    assert "for-each-ref" in started
