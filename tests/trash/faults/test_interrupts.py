"""Ctrl-C stops between items, and reports what was done."""

import signal

import pytest

from support import faults, snapshot, trash

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["SIGINT", "SIGTERM"])
def test_cleanup_finishes_the_item_in_hand(repo, number):
    cart, login = trees = trash.finished_phase(repo)
    before = snapshot.project(repo, *trees)

    run = faults.start(repo, number, "worktrees/cart ->", "cleanup", "3", "--force", "--json").finish()

    assert (run.code, run.json["cancelled"], run.names("removed")) == (130, True, ["cart"])
    assert len(run.json["kept"]) == 4
    assert not cart.path.exists()
    assert snapshot.worktree(repo, login) == before[str(login.path)]
    trash.undo_all(repo)
    assert snapshot.project(repo, *trees) == before


def test_undo_finishes_the_item_in_hand_and_the_next_one_does_the_rest(repo):
    cart, login = trees = trash.finished_phase(repo)
    before = snapshot.project(repo, *trees)
    trash.cleanup(repo, 3)

    run = faults.start(repo, signal.SIGINT, f"-> {login.path}", "undo", "--json").finish()

    assert (run.code, run.names("kept")) == (130, ["cart"])
    assert (login.path.exists(), cart.path.exists()) == (True, False)
    trash.undo_all(repo)
    assert snapshot.project(repo, *trees) == before


def test_emptying_the_trash_leaves_the_other_worktrees_whole(repo):
    cart, login = repo.worktree("cart"), trash.add_work(repo.worktree("login"))
    before = snapshot.worktree(repo, login)
    trash.remove_all(repo, cart, login)

    run = faults.start(repo, signal.SIGINT, "cart.txt", "trash", "empty", "--force", "--json").finish()

    assert (run.code, run.names("removed")) == (130, ["cart"])
    snapshot.collect_garbage(repo)
    trash.undo_all(repo)
    assert snapshot.worktree(repo, login) == before


def test_slim_leaves_the_other_folders_whole(repo):
    trees = [repo.worktree(name, merged="squash") for name in ("cart", "login")]
    modules = [trash.with_modules(tree).path / "node_modules/left-pad/index.js" for tree in trees]
    run = faults.start(repo, signal.SIGINT, "index.js", "slim", "--yes", "--json").finish()
    assert (run.code, len(run.json["removed"])) == (130, 1)
    assert sorted(module.exists() for module in modules) == [False, True]


def test_undo_of_many_branches_stops_between_items(repo):
    branches = [f"spare-{number}" for number in range(120)]
    repo.git("update-ref", "--stdin", input="".join(f"create refs/heads/{name} main\n" for name in branches))
    trash.remove_all(repo, *branches)

    run = faults.start(repo, signal.SIGTERM, "update-ref", "undo", "--json").finish()

    assert run.code == 130 and 1 < len(repo.branches()) < 100
    trash.undo_all(repo)
    assert len(repo.branches()) == 121
