"""Other cleanups, and other programs, at work at the same time."""

import shlex
import shutil
import signal
import subprocess

import pytest

from support import faults, snapshot, trash
from support.repo import WORKTIDY, Tree
from worktidy.app import expiry
from worktidy.app.project import Project
from worktidy.core.model import Control, Owner
from worktidy.core.selection import OfUnit, Selection

pytestmark = pytest.mark.slow


def test_second_cleanup_queues_up_and_finds_nothing_left(repo):
    trees = trash.finished_phase(repo)
    before = snapshot.project(repo, *trees)
    second = Project.open(repo.path)
    plan = second.plan(Selection(OfUnit(Owner("gsd-ralph", "3")), force=True))
    first = faults.paused_at(repo, "worktrees/login ->", "cleanup", "3", "--force", "--json")
    told = []

    def let_the_first_go_on(message, done, total):
        told.append(message)
        first.process.send_signal(signal.SIGCONT)

    outcome = second.apply(plan, lambda _: "second", Control(let_the_first_go_on))
    first.process.send_signal(signal.SIGCONT)

    assert len(first.finish().json["removed"]) == 5
    assert set(told) == {"Waiting for another cleanup"}
    assert (outcome.operation, outcome.removed, outcome.failed) == (None, (), ())
    trash.undo_all(repo)
    assert snapshot.project(repo, *trees) == before


def test_cleanups_of_different_phases_lose_no_registry_edit(repo):
    trees = [repo.worktree(f"tree-{phase}", phase=phase) for phase in (1, 2, 3)]
    processes = [faults.start(repo, 0, 0, "cleanup", phase, "--force", "--json") for phase in (1, 2, 3)]
    runs = [process.finish() for process in processes]

    assert sorted((run.code, run.json["operation"]) for run in runs) == [(0, "1"), (0, "2"), (0, "3")]
    assert repo.registry == {"version": 1}
    for _ in trees:
        trash.undo_all(repo)
    assert all(tree.path.exists() for tree in trees)
    assert sorted(repo.registry) == ["1", "2", "3", "version"]


def test_git_hook_that_calls_worktidy_is_refused_instead_of_waiting_for_ever(repo, tmp_path):
    repo.git("branch", "one")
    repo.git("branch", "two")
    log = tmp_path / "hook.log"
    inner = shlex.join([*WORKTIDY, "-C", str(repo.path), "remove", "--yes", "two"])
    hook = f"#!/bin/sh\ntest -e '{log}' || {inner} 2>'{log}'\nexit 0\n"
    repo.write(".git/hooks/reference-transaction", hook).chmod(0o755)

    assert repo.run("remove", "--yes", "one").code == 0

    assert "holds the lock" in log.read_text()
    assert repo.branches() == ["main", "two"]


def test_commit_after_the_last_check_is_saved(any_repo):
    tree = any_repo.worktree("cart", merged="squash")
    with faults.before_step(
        "worktrees/cart ->", lambda _: trash.add_work(tree).commit({"late.txt": "late\n"})
    ):
        outcome = trash.remove(any_repo, tree, force=False)

    assert trash.names(outcome.kept) == ["branch cart"]
    snapshot.collect_garbage(any_repo)
    trash.undo_all(any_repo)
    assert tree.git("show", "HEAD:late.txt", "HEAD@{2}:dropped.txt") == "late\ndropped in cart"
    snapshot.assert_sound(tree)


def test_work_that_git_wrote_after_the_last_check_never_expires(repo):
    tree = repo.worktree("cart", merged="squash")

    def commit_detached(step):
        tree.git("switch", "-q", "--detach")
        tree.commit({"late.txt": "late\n"})

    with faults.before_step("worktrees/cart ->", commit_detached):
        trash.remove_all(repo, tree, force=False)
    trash.age(repo, 100)
    expiry.expire(Project.open(repo.path))
    snapshot.collect_garbage(repo)

    trash.undo_all(repo)
    assert tree.git("show", "HEAD:late.txt") == "late"


def test_index_refreshed_after_the_last_check_is_no_work(repo):
    tree = repo.worktree("cart", merged="squash")
    with faults.before_step("worktrees/cart ->", lambda _: tree.git("update-index", "--force-write-index")):
        trash.remove_all(repo, tree, force=False)
    trash.age(repo, 8)
    assert len(expiry.expire(Project.open(repo.path)).removed) == 2


def test_commit_that_reaches_the_branch_after_its_worktree_has_left_is_no_clash(repo):
    tree = repo.worktree("cart")
    tree.git("add", tree.write("late.txt"))
    late = tree.git("commit-tree", "-p", "HEAD", "-m", "Late", tree.git("write-tree"))
    with faults.before_step("os.rename " + str(tree.path), lambda _: repo.git("branch", "-f", "cart", late)):
        assert trash.names(trash.remove(repo, tree).kept) == ["branch cart"]
    trash.undo_all(repo)
    assert (tree.git("rev-parse", "HEAD"), tree.git("status", "--porcelain")) == (late, "")


def test_ref_lock_that_the_move_took_from_a_running_git_does_not_come_back(any_repo):
    tree = any_repo.worktree("cart")
    lock = tree.entry / ("reftable/tables.list.lock" if (tree.entry / "reftable").exists() else "HEAD.lock")
    with faults.before_step("worktrees/cart ->", lambda _: lock.touch()):
        trash.remove_all(any_repo, tree)
    trash.undo_all(any_repo)
    tree.commit({"next.txt": "next\n"})
    snapshot.collect_garbage(any_repo)


def test_commit_made_and_reset_away_during_the_cleanup_stays_in_the_reflog(repo):
    tree = repo.worktree("cart")
    repo.git("branch", "spare")
    passing = repo.git("commit-tree", "-m", "Passing", "HEAD^{tree}")

    def there_and_back(step):
        repo.git("branch", "-f", "spare", passing)
        repo.git("branch", "-f", "spare", "main")

    with faults.before_step("worktrees/cart ->", there_and_back):
        trash.remove_all(repo, tree, "spare")
    snapshot.collect_garbage(repo)
    trash.undo_all(repo)
    assert repo.git("rev-parse", "spare@{1}") == passing


def test_branch_checked_out_during_the_cleanup_stays(repo):
    tree = repo.worktree("cart")
    with faults.before_step("os.rename " + str(tree.path), lambda _: repo.git("switch", "-q", "cart")):
        [kept] = trash.remove(repo, tree).kept
    assert kept.reasons[0].code == "checked-out"
    assert "cart" in repo.branches()


def test_folder_made_anew_by_a_running_program_is_reported(repo):
    tree = repo.worktree("cart")
    with faults.before_step(f"os.rename {repo.path}/.ralph/merge-signals", lambda _: tree.write("log.txt")):
        repo.register(3, tree.path, "cart")
        repo.complete(3)
        [failed] = trash.cleanup(repo, 3).failed
    assert "made its path anew" in failed.reasons[0].message
    assert (trash.trashed_tree(repo) / "cart.txt").exists()


def test_process_that_commits_without_pause(repo):
    loop = 'n=0; while n=$((n+1)); echo $n >count.txt; git add count.txt && git commit -qm "$n"; do :; done'
    for number in range(3):
        tree = repo.worktree(f"busy-{number}")
        with subprocess.Popen(["sh", "-c", loop], cwd=tree.path, stderr=subprocess.DEVNULL) as committer:
            try:
                trash.wait_until(lambda: repo.git("log", "-1", "--format=%s", tree.branch).isdigit())  # noqa: B023
                trash.wait_until(lambda: trash.remove(repo, tree, even_if_in_use=True).operation)  # noqa: B023
                committer.wait(120)  # its next git fails
            finally:
                committer.kill()
        snapshot.collect_garbage(repo)

        trash.undo_all(repo)

        restored = Tree(tree.path)
        assert restored.git("branch", "--show-current") == tree.branch
        assert int(restored.git("show", ":count.txt")) - int(restored.git("show", "HEAD:count.txt")) in (0, 1)
        snapshot.assert_sound(restored)


@pytest.mark.parametrize("moment", ["-objects", ".tar.gz", "os.rmdir"])
@pytest.mark.parametrize("command", ["slim", "expiry"])
def test_undo_while_space_is_being_freed(repo, command, moment):
    tree = trash.with_build(repo.worktree("cart", merged="squash"))
    tree.write("target/build.log")
    before = snapshot.contents(tree.path, skip=[tree.path / "target/debug"])
    trash.remove_all(repo, tree)
    if moment == "-objects":  # so that it has to be written again
        shutil.rmtree(trash.folder(repo) / "packs")
    undos = []

    with faults.before_step(moment, lambda _: undos.append(repo.run("undo").code)):
        outcome = trash.slim(repo) if command == "slim" else trash.expire(repo, 8)

    assert (undos, outcome.failed) == ([0], ())
    assert snapshot.contents(tree.path, skip=[tree.path / "target/debug"]) == before
    assert set(trash.states(repo).values()) == {"restored"} and trash.stored(repo) == []
    snapshot.assert_sound(tree)


def test_file_written_while_it_is_being_packed_is_not_lost(repo):
    tree = repo.worktree("cart", merged="squash")
    trash.remove_all(repo, tree)
    with faults.before_step(
        ".tar.gz", lambda _: (trash.trashed_tree(repo) / "late.txt").write_text("late\n")
    ):
        assert trash.empty(repo).removed == ()
    trash.undo_all(repo)
    assert (tree.path / "late.txt").exists()
