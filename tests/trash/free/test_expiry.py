"""What is safe leaves the trash after a while, by itself. What holds work never does."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import worktidy
from support import faults, snapshot, trash
from support.repo import Repo
from worktidy.app import expiry
from worktidy.app.project import Project
from worktidy.core.model import Control


def expire(repo, days, **settings):
    return trash.names(trash.expire(repo, days, **settings).removed)


@pytest.fixture
def landed(repo):
    """A safe worktree and its branch, in the trash."""
    tree = repo.worktree("cart", merged="squash")
    trash.remove_all(repo, tree, force=False)
    return tree


def test_safe_items_go_after_seven_days(any_repo):
    tree = any_repo.worktree("cart", merged="squash")
    tip = tree.git("rev-parse", "HEAD")
    trash.with_modules(tree, 10)
    trash.remove_all(any_repo, tree, force=False)

    assert expire(any_repo, 6.9) == []
    assert expire(any_repo, 0.2) == ["branch cart", "worktree cart"]

    snapshot.collect_garbage(any_repo)
    assert not snapshot.has_object(any_repo, tip)
    assert [*(trash.folder(any_repo) / "files").iterdir(), *trash.folder(any_repo).glob("entry-*")] == []
    assert {item.reasons[0].code for item in trash.undo(any_repo).failed} == {"deleted"}


def test_trash_days_sets_the_time(repo, landed):
    assert expire(repo, 20, trash_days=30) == []
    assert expire(repo, 0, trash_days=10) != []


def test_work_never_expires_and_keeps_its_branch(repo):
    tree = trash.add_work(repo.worktree("cart", merged="squash"))
    before = snapshot.worktree(repo, tree)
    trash.remove_all(repo, tree, repo.worktree("login", merged="squash"))

    assert expire(repo, 1000) == ["branch login", "worktree login"]

    snapshot.collect_garbage(repo)
    assert "no longer restorable" in trash.undo_all(repo).notes[0].text
    assert snapshot.worktree(repo, tree) == before


def test_entry_of_a_deleted_folder_stays_for_ninety_days(repo):
    tree = repo.worktree("cart", merged="squash")
    shutil.rmtree(tree.path)
    trash.remove_all(repo, tree, force=False)
    assert expire(repo, 89) == ["branch cart"]
    assert expire(repo, 2) == ["worktree cart"]


def test_branch_that_is_no_longer_landed_stays(repo, landed):
    repo.git("reset", "-q", "--hard", "HEAD~")
    assert expire(repo, 8) == ["worktree cart"]
    snapshot.collect_garbage(repo)
    trash.undo_all(repo)
    assert repo.git("show", "cart:cart.txt") == "cart"


@pytest.mark.parametrize("name", ["cart.txt", "new.txt", ".env"])
def test_file_that_a_program_wrote_into_the_trash_keeps_the_worktree(repo, landed, name):
    (trash.trashed_tree(repo) / name).write_text("written late\n")
    assert expire(repo, 8) == []
    assert "never expires" in repo.run("trash", "list").out
    trash.undo_all(repo)
    assert (landed.path / name).read_text() == "written late\n"


def test_repository_deep_in_a_rebuildable_folder_keeps_the_worktree(repo):
    tree = repo.worktree("cart", merged="squash")
    Repo.create(tree.path / "node_modules/a/node_modules/b/fork")
    trash.remove_all(repo, tree)
    assert expire(repo, 8) == []


def test_new_worktree_with_the_same_id_does_not_sway_the_second_look(repo, landed):
    newer = trash.add_work(repo.worktree("other", at=landed.path))
    before = snapshot.worktree(repo, newer)
    assert expire(repo, 8) == ["branch cart", "worktree cart"]
    assert snapshot.worktree(repo, newer) == before


def test_worktree_on_a_disk_that_is_away_expires_once_it_is_back(repo):
    with trash.other_file_system(repo.path) as top:
        trash.remove_all(repo, repo.worktree("cart", at=top / "mounted/cart", merged="squash"))
        (top / "mounted").rename(top / "away")
        assert expire(repo, 8) == []
        (top / "away").rename(top / "mounted")
        assert expire(repo, 0) == ["branch cart", "worktree cart"]
        assert os.listdir(top / "mounted") == []


def test_interrupted_delete_is_finished_and_never_restored_in_part(repo, landed):
    assert faults.killed_at(repo, "cart.txt", "trash", "empty", "--force")
    assert trash.names(trash.undo_all(repo).restored) == ["branch cart"]
    expiry.expire(Project.open(repo.path))
    assert [name.rpartition("-")[2] for name in trash.stored(repo)] == ["objects"]
    expire(repo, 91)
    assert trash.stored(repo) == []


@pytest.mark.slow
def test_old_history_is_forgotten_but_not_what_was_restored(repo, landed):
    trash.remove_all(repo, repo.worktree("restored"))
    trash.undo_all(repo)
    trash.remove_all(repo, repo.worktree("login", merged="squash"))
    expire(repo, 91)
    assert [operation.id for operation in trash.operations(repo)] == ["3", "2"]


def test_long_delete_holds_no_lock(repo, landed):
    done_meanwhile = []

    def clean_up_meanwhile(message, done, total):
        if not done_meanwhile:
            repo.git("branch", "spare")
            done_meanwhile.append(repo.run("remove", "--yes", "spare").code)

    trash.age(repo, 3)
    expiry.expire(trash.project(repo, {"trash_days": 2}), Control(clean_up_meanwhile))
    assert done_meanwhile == [0]


def test_cleanup_starts_expiry_in_the_background_and_does_not_wait_for_it(repo, landed):
    def expirers():
        everyone = psutil.process_iter(["cmdline"])
        return [p for p in everyone if (p.info["cmdline"] or [])[-2:] == [expiry.__name__, str(repo.path)]]

    trash.age(repo, 8)
    # Expiry cannot finish while the lock is held, and a cleanup with nothing to do does not need it.
    with Project.open(repo.path).locked():
        assert repo.run("cleanup", "--yes").code == 0
        assert expirers()
        assert set(trash.states(repo).values()) == {"trashed"}

    trash.wait_until(lambda: not expirers())
    assert set(trash.states(repo).values()) == {"deleted"}
    assert snapshot.pins(repo) == []


def test_status_and_dry_runs_expire_nothing(repo, landed):
    trash.age(repo, 8)
    before = snapshot.files(repo.path)
    for command in ("status", "cleanup -n", "trash empty -n", "slim -n", "trash list --sizes"):
        assert repo.run(*command.split()).code == 0
    assert snapshot.files(repo.path) == before


def test_branch_that_returns_with_its_worktree_is_not_called_lost(repo):
    tree = repo.worktree("cart", merged="squash")
    shutil.rmtree(tree.path)
    trash.remove_all(repo, tree, force=False)
    assert expire(repo, 8) == ["branch cart"]
    assert trash.undo_all(repo).notes == ()
    assert repo.git("branch", "--list", "cart")


@pytest.mark.needs("posix")
@pytest.mark.slow
def test_it_starts_from_a_python_that_finds_worktidy_only_in_the_editors_bundle(repo, tmp_path):
    trash.remove_all(repo, repo.worktree("done", merged="squash"))
    trash.age(repo, 8)
    bundle = tmp_path / "libs"
    shutil.copytree(Path(worktidy.__file__).parent, bundle / "worktidy")
    for library in Path(psutil.__file__).parent.parent.iterdir():
        if library.name != "worktidy":
            (bundle / library.name).symlink_to(library)
    script = (
        "import pathlib, sys; sys.path.insert(0, sys.argv[1]); from worktidy.app import expiry, project; "
        "expiry.expire_in_background(project.Project.open(pathlib.Path.cwd()))"
    )
    python = os.path.realpath(sys.executable)  # outside the virtual environment

    subprocess.run([python, "-I", "-S", "-c", script, bundle], cwd=repo.path, check=True)

    trash.wait_until(lambda: trash.states(repo)["worktree done"] == "deleted")


def test_an_expired_branch_says_that_its_commits_stay(repo):
    tree = repo.worktree("cart", merged="squash")
    repo.git("worktree", "remove", tree.path)
    trash.remove_all(repo, "cart", force=False)
    trash.expire(repo, 8)
    assert "its commits stay for" in " ".join(repo.run("trash", "list").out.split())
    assert "still has its saved commits" in trash.undo(repo).failed[0].reasons[-1].message
    trash.expire(repo, 90)
    assert trash.undo(repo).failed[0].reasons[0].message == "it was deleted for good"
