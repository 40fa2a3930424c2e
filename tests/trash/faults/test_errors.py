"""A refused write or a full disk fails an item, leaves it whole, and loses nothing."""

import pytest

from support import faults, snapshot, trash
from support.interruptions import Freeing, Phase

pytestmark = pytest.mark.slow

each_fault = pytest.mark.parametrize(
    "fault", [faults.refusal_at, faults.full_disk_from], ids=["refusal", "full disk"]
)


@each_fault
def test_cleanup_and_undo_fail_midway(repo, fault):
    """tests/sweeps tries every step."""
    phase = Phase(repo)
    assert phase.fail_cleanup(fault, "worktrees/login ->") == (True, True)
    assert phase.fail_undo(fault, ".worktree-registry") == (True, True)


@each_fault
@pytest.mark.parametrize("command", ["slim in place", "remove --free", "undo"])
def test_freeing_space_fails_midway(repo, command, fault):
    freeing = Freeing(repo, command)
    freeing.fail(fault, freeing.number_of("by-hand.log" if command == "undo" else ".tar.gz"))


def test_folder_that_may_not_be_moved_fails_alone(repo, tmp_path):
    stuck = trash.add_work(repo.worktree("cart", at=tmp_path / "read-only/cart", phase=3))
    free = repo.worktree("login", phase=3)
    before = snapshot.worktree(repo, stuck)
    stuck.path.parent.chmod(0o555)

    run = faults.run_bound_by_permissions(repo, "cleanup", "3", "--force", "--json")

    stuck.path.parent.chmod(0o755)
    assert (run.code, run.names("failed"), run.names("removed")) == (1, ["cart"], ["login", "login"])
    assert "Permission denied" in run.json["failed"][0]["reasons"][0]["message"]
    assert snapshot.worktree(repo, stuck) == before
    assert [entry["branch"] for entry in repo.registry["3"]] == ["cart"]
    assert not free.path.exists()


def test_git_folder_that_may_not_be_written_changes_nothing(repo):
    tree = repo.worktree("cart")
    before = snapshot.project(repo, tree)
    (repo.path / ".git").chmod(0o555)

    run = faults.run_bound_by_permissions(repo, "remove", "--force", tree.path)

    (repo.path / ".git").chmod(0o755)
    assert (run.code, "nothing was changed" in run.err) == (1, True)
    assert snapshot.project(repo, tree) == before


def test_locked_branch_fails_alone(repo):
    for name in ("one", "two", "three"):
        repo.git("branch", name)
    repo.write(".git/refs/heads/two.lock", "")
    outcome = trash.remove(repo, "one", "two", "three")
    assert trash.names(outcome.failed) == ["branch two"]
    assert repo.branches() == ["main", "two"]
