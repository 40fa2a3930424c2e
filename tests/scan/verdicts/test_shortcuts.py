"""Each shortcut that a scan takes for speed gives what the long way would."""

import os
import signal
import subprocess
import sys
import threading
import time
from functools import partial

import pytest

from support.trash import wait_until
from worktidy.git import refs
from worktidy.git.checkouts import worktrees
from worktidy.git.objects import reachability
from worktidy.git.repository import discover
from worktidy.scan.files import shapes
from worktidy.system import processes, threads

HEADS = {
    "on a branch": lambda repo, tree: None,
    "detached": lambda repo, tree: tree.git("switch", "-q", "--detach"),
    "unborn": lambda repo, tree: tree.git("switch", "-q", "--orphan", "new"),
    "packed": lambda repo, tree: repo.git("pack-refs", "--all"),
    "through another name": lambda repo, tree: (
        repo.git("symbolic-ref", "refs/heads/alias", "refs/heads/cart"),
        tree.git("symbolic-ref", "HEAD", "refs/heads/alias"),
    ),
    "stray bare": lambda repo, tree: repo.git("config", "core.bare", "true"),
}


@pytest.mark.parametrize("head", HEADS)
def test_worktrees_from_their_files_are_as_git_lists_them(any_repo, head):
    HEADS[head](any_repo, any_repo.worktree("cart"))
    repository = discover(any_repo.path)
    known = refs.read_refs(repository.git, refs.HEADS)
    assert worktrees.list_worktrees(repository, known) == worktrees.list_worktrees(repository)


@pytest.mark.needs("sh")
def test_many_ids_fetch_nothing_in_a_partial_clone(repo, tmp_path):
    repo.commit({f"far/{number}.txt": f"{number}\n" for number in range(60)})
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "-q", "--filter=blob:none", "--sparse", repo.path.as_uri(), tmp_path / "partial")
    ids = repo.git("ls-tree", "-r", "--object-only", "HEAD").split()
    assert len(reachability.resolve_objects(discover(repo.path).git, ids)) == len(ids) > 60
    assert len(reachability.resolve_objects(discover(tmp_path / "partial").git, ids)) == len(ids) - 60


def test_status_asks_git_once_and_not_about_what_is_protected(repo):
    repo.worktree("cart").write("notes.md")
    repo.worktree("kept")
    repo.write(".worktidy.toml", 'protect = ["kept"]\n')
    asked = [row for row in repo.run("status", "--verbose").err.splitlines() if " status " in row]
    assert len(asked) == 1 and "cart" in asked[0]


def test_chores_that_hang_keep_no_others_waiting():
    release = threading.Event()
    with threads.PoolTasks() as hanging:
        for _ in range(20):
            hanging.begin(release.wait, 60)
        squares = threads.map_in_pool(lambda n: sum(threads.map_in_pool(abs, [-n] * n)), range(5))
        release.set()
    assert squares == [0, 1, 4, 9, 16]


def test_no_chore_outlasts_a_failure():
    running = []

    def work(number):
        running.append(number)
        time.sleep(0.01)
        running.remove(number)
        return 1 / number

    with pytest.raises(ZeroDivisionError):
        threads.map_in_pool(work, range(8))
    assert running == []


@pytest.mark.parametrize("size", [0, 5, 64 * 1024])
def test_a_file_that_has_grown_does_not_hash_as_it_was(repo, size):
    file = repo.write("log.txt", "x" * size)
    before = repo.git("hash-object", "log.txt")
    assert shapes.blob_id(str(file), size, before) == before
    repo.write("log.txt", "x" * size + "more")
    assert shapes.blob_id(str(file), size, before) != before


# A busy machine can hold up a thread at any point. These make it certain.
HELD_UP = {
    "nowhere": "",
    "once git has started": "hold_up(subprocess.Popen)",
    "once a chore is offered": "hold_up(worktidy.system.threads.PoolTask)",
}
HOLD_UP = """
import subprocess, time, worktidy.cli, worktidy.system.threads
def hold_up(kind):
    make = kind.__init__
    kind.__init__ = lambda *args, **options: make(*args, **options) or time.sleep(0.3)
"""


@pytest.mark.needs("scripts", "posix")
@pytest.mark.parametrize("word", ["rev-parse", "for-each-ref"])
@pytest.mark.parametrize("where", HELD_UP)
@pytest.mark.slow
def test_no_git_outlasts_ctrl_c(repo, tmp_path, word, where):
    mark, slow = tmp_path / "pid", tmp_path / "slow-git"
    hang = f'case " $* " in *" {word} "*) echo $$ > {mark}.new; mv {mark}.new {mark}; exec sleep 60;; esac'
    slow.write_text(f'#!/bin/sh\n{hang}\nexec git "$@"\n')
    slow.chmod(0o755)
    env = {**os.environ, "WORKTIDY_GIT": str(slow)}
    command = [sys.executable, "-c", f"{HOLD_UP}{HELD_UP[where]}\nworktidy.cli.main()", "status"]
    default_signal = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job ignores it
    with subprocess.Popen(command, cwd=repo.path, env=env, preexec_fn=default_signal) as run:
        wait_until(mark.exists)
        run.send_signal(signal.SIGINT)
        try:
            run.wait(20)
        except subprocess.TimeoutExpired:  # Python drops a Ctrl-C that comes as an import frees its lock
            run.send_signal(signal.SIGINT)
    assert (run.returncode, processes.is_alive(int(mark.read_text()))) == (130, False)


def test_ctrl_c_while_an_import_makes_a_class_is_no_crash(repo):
    script = """
import functools, worktidy.cli, worktidy.cli.root_command
def press(*args):
    raise KeyboardInterrupt
functools.cached_property.__set_name__ = press
worktidy.cli.main()
"""
    command = [sys.executable, "-c", script, "cleanup"]  # it imports Summary, which has such properties
    run = subprocess.run(command, cwd=repo.path, capture_output=True, text=True, check=False)
    assert (run.returncode, run.stderr.strip()) == (130, "")
