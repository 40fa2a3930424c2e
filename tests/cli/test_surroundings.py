"""Each of these works, or gets one clear sentence."""

import os
import shutil
import subprocess

import pytest

from support.repo import WORKTIDY, Repo, worktidy


def assert_refused(run, cause, code=2):
    assert (run.code, run.out, run.err.count("\n")) == (code, "", 1), run
    assert cause in run.err


@pytest.fixture
def wrapped_git(tmp_path):
    """The PATH with a git that runs some shell code first."""

    def wrap(code):
        program = tmp_path / "bin" / "git"
        program.parent.mkdir()
        program.write_text(f'#!/bin/sh\n{code}\nexec {shutil.which("git")} "$@"\n')
        program.chmod(0o755)
        return {"PATH": f"{program.parent}{os.pathsep}{os.environ['PATH']}"}

    return wrap


def test_no_git(repo, tmp_path):
    assert_refused(repo.run(env={"PATH": str(tmp_path)}), "needs git")


def test_a_git_that_is_too_old(repo, wrapped_git):
    assert_refused(repo.run(env=wrapped_git("echo git version 2.30.2; exit")), "needs git 2.39 or newer")


def test_no_repository(tmp_path):
    assert_refused(worktidy(cwd=tmp_path), "not inside a git repository")
    assert_refused(worktidy("-C", "nowhere", cwd=tmp_path), "is not a folder")


def test_a_deleted_current_folder(repo):
    script = 'mkdir gone && cd gone && rmdir ../gone && exec "$@"'
    done = subprocess.run(
        ["sh", "-c", script, "sh", *WORKTIDY], cwd=repo.path, capture_output=True, text=True
    )
    assert done.returncode == 2 and "has been deleted" in done.stderr


@pytest.mark.parametrize(
    "command", ["status", "cleanup", "cleanup 3", "undo", "trash list", "trash empty", "slim"]
)
def test_a_repository_with_no_commit(tmp_path, command):
    repo = Repo(tmp_path / "new")
    repo.path.mkdir()
    repo.git("init", "-q")
    assert repo.run(*command.split()).code == 0


def test_dubious_ownership(repo):
    run = repo.run(env={"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"})
    assert_refused(run, f"safe.directory {repo.path}")


@pytest.mark.slow
def test_a_git_call_that_hangs(repo, wrapped_git):
    env = wrapped_git('case "$*" in *for-each-ref*) sleep 600;; esac')
    assert_refused(repo.run(env={**env, "WORKTIDY_GIT_TIMEOUT": "3"}), "gave no answer in 3 seconds", code=1)


@pytest.mark.slow
def test_a_hang_in_one_worktree_keeps_only_that_one(repo, wrapped_git):
    stuck, sound = (repo.worktree(name, phase=3, merged="merge") for name in ("stuck", "sound"))
    env = wrapped_git('case "$*" in *stuck*" status "*) sleep 600;; esac')
    run = repo.run("cleanup", "3", "--force", env={**env, "WORKTIDY_GIT_TIMEOUT": "3"})
    assert run.code == 3 and stuck.path.exists() and not sound.path.exists()


def test_called_from_a_git_hook(repo):
    done, dirty, caller = (repo.worktree(name, merged="merge") for name in ("done", "dirty", "caller"))
    dirty.write("notes.md")
    for tree in (done, dirty):
        repo.register(3, tree.path, tree.branch)
    hook = f'#!/bin/sh\ntest -n "$GIT_DIR" && {subprocess.list2cmdline(WORKTIDY)} cleanup 3 --yes\n'
    repo.write(".git/hooks/post-commit", hook).chmod(0o755)

    caller.commit({"more.txt": "more"})

    assert dirty.path.exists() and not done.path.exists()
    assert caller.git("status", "--porcelain") == ""
