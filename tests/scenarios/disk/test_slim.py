"""`slim` deletes ignored rebuildable folders from the trash and from finished worktrees, and no more."""

import os
import shutil

import pytest

from support import faults, snapshot, trash
from support.repo import Repo
from worktidy.app import disk, expiry
from worktidy.app.project import Project


def slim(repo):
    project = Project.open(repo.path)
    return disk.free(project, disk.plan_slim(project))


def with_modules(tree):
    tree.write("node_modules/left-pad/index.js", os.urandom(1_000_000))
    return tree


def test_trashed_worktree_comes_back_whole_but_for_its_modules(any_repo):
    tree = with_modules(trash.add_work(any_repo.worktree("cart")))
    before = snapshot.files(tree.path, skip=[tree.path / "node_modules"])
    trash.remove_all(any_repo, tree)

    run = any_repo.run("slim", "--yes", "--json")

    assert (run.code, run.json["freed"] // 10**6) == (0, 1)
    assert 0 < run.json["held"] < 10**6
    trash.undo_all(any_repo)
    assert snapshot.files(tree.path) == before


def test_only_finished_worktrees_that_nobody_uses_are_slimmed(repo, sleeper):
    finished = with_modules(trash.add_work(repo.worktree("finished", phase=3)))
    used = with_modules(repo.worktree("used", phase=3))
    active = with_modules(repo.worktree("active"))
    with_modules(repo)
    repo.complete(3)
    sleeper(used.path)

    assert [item.path for item in slim(repo).removed] == [finished.path / "node_modules"]

    assert all((tree.path / "node_modules").exists() for tree in (used, active, repo))
    assert (finished.path / ".env").exists()


@pytest.mark.parametrize("options", [(), ("--bare",)], ids=["checkout", "bare"])
def test_folder_that_holds_a_repository_stays(repo, options):
    tree = with_modules(repo.worktree("cart"))
    tree.git("init", "-q", *options, "node_modules/a/b/c/fork")
    trash.remove_all(repo, tree)
    outcome = slim(repo)
    assert (outcome.removed, outcome.kept[0].reasons[0].code) == ((), "nested-repository")


def test_tracked_and_merely_untracked_folders_stay(repo):
    tree = with_modules(repo.worktree("cart", phase=3))
    tree.commit({"node_modules/patched/index.js": "ours\n"})
    tree.write("build/source.py")
    repo.complete(3)
    before = snapshot.files(tree.path)
    assert slim(repo).removed == ()
    assert snapshot.files(tree.path) == before


def test_todays_settings_say_what_is_rebuildable_in_the_trash(repo):
    tree = repo.worktree("cart")
    tree.commit({".gitignore": "results/\n"})
    tree.write("results/run.csv")
    trash.remove_all(repo, tree)
    assert disk.plan_slim(Project.open(repo.path, {"rebuildable": ["results"]})).preview.removed
    assert slim(repo).removed == ()


def test_links_are_never_followed(repo):
    with_modules(repo)
    linked, holder = repo.worktree("linked", phase=3), with_modules(repo.worktree("holder", phase=3))
    (linked.path / "node_modules").symlink_to(repo.path / "node_modules")
    (holder.path / "node_modules/shared").symlink_to(repo.path / "node_modules")
    repo.complete(3)
    before = snapshot.files(repo.path / "node_modules")

    assert [item.path for item in slim(repo).removed] == [holder.path / "node_modules"]

    assert snapshot.files(repo.path / "node_modules") == before


def become_a_link(repo, tree):
    shutil.rmtree(tree.path / "node_modules")
    (tree.path / "node_modules").symlink_to(with_modules(repo).path / "node_modules")


def gain_a_repository(repo, tree):
    Repo.create(tree.path / "node_modules/a/b/fork")


@pytest.mark.parametrize("change", [become_a_link, gain_a_repository])
def test_folder_that_changed_after_the_preview_stays(repo, change):
    tree = with_modules(repo.worktree("cart", merged="squash"))
    project = Project.open(repo.path)
    approved = disk.plan_slim(project)
    change(repo, tree)

    outcome = disk.free(project, approved)

    assert (outcome.removed, outcome.kept[0].reasons[0].code) == ((), "changed")
    assert (tree.path / "node_modules/left-pad/index.js").exists()


def test_killed_slim_leaves_no_half_of_a_folder_in_use(repo):
    tree = with_modules(repo.worktree("cart", merged="squash"))
    assert faults.killed_at(repo, "index.js", "slim", "--yes")
    assert not (tree.path / "node_modules").exists()
    expiry.expire(Project.open(repo.path))
    assert os.listdir(trash.folder(repo) / "slimmed") == []


def test_worktree_on_another_file_system(repo):
    with trash.other_file_system(repo.path) as top:
        tree = with_modules(repo.worktree("cart", at=top / "cart", merged="squash"))
        assert len(slim(repo).removed) == 1
        assert tree.git("status", "--porcelain", "--ignored") == ""
