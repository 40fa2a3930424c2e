"""Wherever a cleanup or an undo is killed, the next undo leaves all as it was."""

import random
import signal
import time

import pytest

from support import faults, snapshot, trash
from support.interruptions import FREEING, Freeing, Phase
from worktidy.core.hints import Note

pytestmark = pytest.mark.slow

CLEANUP = ("cleanup", "3", "--force")


def assert_undo_restores(repo, trees, before):
    # The object pack must do without the entry, which git prunes if it can.
    snapshot.collect_garbage(repo, expire_reflogs=False)
    outcome = trash.undo(repo)
    assert (outcome.kept, outcome.failed) == ((), ())
    assert snapshot.project(repo, *trees) == before
    snapshot.assert_sound(trees[0])


def test_cleanup_and_undo_killed_midway(repo):
    """tests/sweeps tries every step."""
    phase = Phase(repo)
    assert phase.kill_cleanup("/files/") and phase.kill_cleanup("--remove-section")
    assert phase.kill_undo(f"-> {phase.trees[0].entry}")


@pytest.mark.parametrize("command", FREEING)
def test_freeing_space_killed_midway(repo, command):
    freeing = Freeing(repo, command)
    if command == "undo":
        freeing.kill(freeing.number_of("by-hand.log"))
    else:
        freeing.kill(freeing.number_of(".gone-") - 1)
        freeing.kill(freeing.number_of(".gone-"), then_slim=True)


def test_killed_at_random_moments_even_while_git_runs(any_repo):
    trees = trash.finished_phase(any_repo)
    before = snapshot.project(any_repo, *trees)
    chance = random.Random(3)
    for command in (CLEANUP, ("undo",)) * 2:
        if command != CLEANUP:
            trash.cleanup(any_repo, 3)
        running = faults.paused_at(any_repo, chance.randint(1, 10), *command)
        running.process.send_signal(signal.SIGCONT)
        time.sleep(chance.uniform(0, 0.02))  # any moment must do
        running.process.kill()
        running.finish()
        trash.undo(any_repo)
        assert snapshot.project(any_repo, *trees) == before


def test_rollback_can_be_killed_too(repo):
    trees = trash.finished_phase(repo)
    before = snapshot.project(repo, *trees)
    assert faults.killed_at(repo, "merge-signals", *CLEANUP)
    for step in (2, 3, 3):
        assert faults.killed_at(repo, step, "undo")
    assert_undo_restores(repo, trees, before)


def test_status_tells_of_the_interruption_and_the_next_cleanup_rolls_it_back(repo):
    trees = trash.finished_phase(repo)
    before = snapshot.project(repo, *trees)
    assert faults.killed_at(repo, "merge-signals", *CLEANUP)

    [problem] = repo.run("status", "--json").json["problems"]
    run = repo.run("cleanup", "9", "--yes")

    assert "interrupted" in problem["message"]
    assert (run.code, "Rolled back" in run.err) == (0, True)
    assert snapshot.project(repo, *trees) == before


def test_rollback_leaves_alone_what_was_never_moved_and_has_changed_since(repo):
    cart, login = trash.finished_phase(repo)
    assert faults.killed_at(repo, "worktrees/cart ->", *CLEANUP)
    newer = cart.commit({"newer.txt": "newer\n"})
    repo.git("worktree", "remove", login.path)
    repo.complete(3).unlink()

    trash.undo_all(repo)

    assert cart.git("rev-parse", "HEAD") == newer
    assert trash.undo(repo).notes == (Note("nothing to undo"),)


def test_kill_before_the_object_pack_brings_back_no_reflog_entry_for_a_pruned_commit(repo):
    tree = trash.add_work(repo.worktree("cart"))
    assert faults.killed_at(repo, "-objects", "remove", "--force", tree.path)
    snapshot.collect_garbage(repo)
    assert len(trash.undo_all(repo).notes) == 1  # that it was rolled back, and no alarm
    snapshot.assert_sound(repo, tree)


def test_work_on_a_branch_that_a_killed_undo_had_restored_is_no_clash(repo):
    tree = repo.worktree("cart")
    trash.remove_all(repo, tree)
    assert faults.killed_at(repo, "pending/.undo", "undo")
    newer = tree.commit({"newer.txt": "newer\n"})
    trash.undo_all(repo)
    assert repo.git("rev-parse", "cart") == newer


def test_folder_never_points_at_the_entry_of_another_worktree(repo, tmp_path):
    tree = trash.add_work(repo.worktree("cart"))
    trash.remove_all(repo, tree)
    newer = repo.worktree("other", at=tmp_path / "elsewhere/cart")

    assert faults.killed_at(repo, f"-> {newer.entry}1", "undo")

    assert tree.git("branch", "--show-current", check=False) == ""
    trash.undo_all(repo)
    assert tree.git("show", ":README.md") == "staged in cart"
