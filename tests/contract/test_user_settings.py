"""The settings that only the user can give, and the environment variables."""

import re
import shutil

import pytest

from contract import sample, shapes
from contract.shapes import codes, find, labels, printed
from support.files import settled
from support.terminal import at_terminal

pytestmark = pytest.mark.needs("scripts")

COLOUR = re.compile(r"\x1b\[(\d+;)*[39][0-8]")
RECORD = 'echo "$PWD $WORKTIDY_PATH $WORKTIDY_BRANCH" >> ~/ran'


def test_before_remove_runs_in_each_worktree_that_goes(repo, home):
    tree = sample.unowned(repo)
    repo.worktree("kept")
    sample.user_settings(f"before_remove = '{RECORD}'\n")

    assert repo.run("cleanup", "--unowned", "--dry-run").code == 0
    assert not (home / "ran").exists()
    assert repo.run("cleanup", "--unowned", "--yes").code == 0
    assert (home / "ran").read_text() == f"{tree.path} {tree.path} spike\n"


@pytest.mark.parametrize("command", ["exit 1", "sleep 60"])
def test_a_before_remove_that_fails_or_times_out_keeps_the_worktree(repo, monkeypatch, command):
    tree = sample.unowned(repo)
    sample.user_settings(f"before_remove = '{command}'\n")
    monkeypatch.setenv("WORKTIDY_HOOK_TIMEOUT", "0.2")

    failed = printed(repo.run("remove", "spike", "--yes", "--json"), shapes.REMOVAL, 1, removed=[])["failed"]

    assert ("failed" in codes(find(failed, "worktree spike")), tree.path.exists()) == (True, True)


@pytest.mark.parametrize(
    "line", ["fetch = true", "pull_requests = true", "before_remove = ':'", "roots = ['~']"]
)
def test_a_repository_cannot_give_them(repo, line):
    file = settled(repo.write(".worktidy.toml", f"{line}\n"))
    problems = printed(repo.run("status", "--json"), shapes.STATUS)["problems"]
    assert [(problem["path"], problem["line"]) for problem in problems] == [(str(file), 1)]


@pytest.mark.parametrize("is_trusted", [False, True])
async def test_only_a_trusted_editor_can_give_them(repo, home, editor, is_trusted):
    sample.unowned(repo)
    env = {"WORKTIDY_TRUST_EDITOR": "1"} if is_trusted else {}
    user = await editor(repo, settings={"beforeRemove": RECORD}, env=env)

    await user.run("remove", ids=["spike"])

    assert (home / "ran").exists() == is_trusted


def test_the_git_to_run(repo, home, monkeypatch):
    (git := home / "my-git").write_text(f'#!/bin/sh\ntouch ~/ran\nexec "{shutil.which("git")}" "$@"\n')
    git.chmod(0o755)
    monkeypatch.setenv("WORKTIDY_GIT", str(git))
    assert "branch main" in labels(printed(repo.run("status", "--json"), shapes.STATUS)["items"])
    assert (home / "ran").exists()


def test_no_color(repo):
    sample.unowned(repo)
    assert COLOUR.search(at_terminal("status", cwd=repo.path).out)
    assert not COLOUR.search(at_terminal("status", cwd=repo.path, env={"NO_COLOR": "1"}).out)
