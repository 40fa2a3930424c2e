"""A refused write or a full disk fails an item, leaves it whole, and loses nothing."""

import contextlib
import itertools

import pytest

from support import faults, snapshot, trash

each_fault = pytest.mark.parametrize(
    "fault", [faults.refusal_at, faults.full_disk_from], ids=["refusal", "full disk"]
)


@each_fault
def test_cleanup_fails_at_each_step(repo, fault):
    trees = trash.finished_phase(repo)
    trash.cleanup(repo, 3)
    trash.undo_all(repo)  # the trash's own folders exist from here on
    before = snapshot.project(repo, *trees)
    failures = 0
    for step in itertools.count(1):
        outcome = None
        # Only putting the finished journal in its place can fail the whole command.
        with fault(step) as hit, contextlib.suppress(PermissionError):
            outcome = trash.cleanup(repo, 3)
        assert outcome or "/journal/" in hit[0]
        for tree in trees if outcome else ():
            if any(item.path == tree.path for item in outcome.removed):
                assert not tree.path.exists()
            else:
                assert snapshot.worktree(repo, tree) == before[str(tree.path)], hit
        failures += bool(outcome and outcome.failed)
        trash.undo(repo)
        assert snapshot.project(repo, *trees) == before, hit
        if not hit:
            break
    assert failures > 10


@each_fault
def test_undo_fails_at_each_step_and_a_second_one_finishes(repo, fault):
    trees = trash.finished_phase(repo)
    before = snapshot.project(repo, *trees)
    failures = 0
    for step in itertools.count(1):
        operation = trash.cleanup(repo, 3).operation
        with fault(step) as hit, contextlib.suppress(PermissionError):
            failures += bool(trash.undo(repo).failed)
        trash.undo(repo, operation)
        after = snapshot.project(repo, *trees)
        # A pin that could not be dropped goes at the next sweep.
        after["refs"] = "\n".join(row for row in after["refs"].split("\n") if "refs/worktidy/" not in row)
        assert after == before, hit
        if not hit:
            break
    assert failures > 8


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
