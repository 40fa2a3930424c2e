"""`slim` packs the trash, and takes tools' output from finished worktrees, and no more."""

import os
import shutil

import pytest

from support import faults, snapshot, trash
from support.packs import files_for
from support.repo import Repo
from support.trash import slim, with_modules
from worktidy.app import expiry
from worktidy.app.commands.free_space import Slim
from worktidy.app.project import Project


def test_trashed_worktree_comes_back_whole_but_for_its_modules(any_repo):
    tree = with_modules(trash.add_work(any_repo.worktree("cart")))
    before = {n: facts for n, facts in files_for("packed", tree).items() if "node_modules" not in n}
    trash.remove_all(any_repo, tree)

    run = any_repo.run("slim", "--yes", "--json")

    assert (run.code, run.json["freed"] // 10**6) == (0, 1)
    assert 0 < run.json["held"] < 10**6
    assert [(each.folder, each.remake) for each in trash.undo_all(any_repo).dropped] == [
        ("node_modules", "npm install")
    ]
    assert {n: facts for n, facts in files_for("packed", tree).items() if "node_modules" not in n} == before
    assert not (tree.path / "node_modules/left-pad/index.js").exists()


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
def test_folder_that_holds_a_repository_stays_or_is_packed_as_work(repo, options):
    tree = with_modules(repo.worktree("cart", merged="squash"))
    tree.git("init", "-q", *options, fork := tree.path / "node_modules/a/b/c/fork")
    before = snapshot.contents(fork)
    outcome = slim(repo, tree)
    assert (outcome.removed, outcome.kept[0].reasons[0].code) == ((), "nested-repository")

    trash.remove_all(repo, tree)
    assert slim(repo).freed > 1_000_000
    trash.expire(repo, 1000)
    trash.undo_all(repo)
    assert snapshot.contents(fork) == before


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
    tree.write("results/run.bin", os.urandom(1_000_000))
    trash.remove_all(repo, tree)
    dry_run = Slim(None, repo.path, dry_run=True)
    assert trash.perform(repo, dry_run, {"rebuildable": ["results"]}).freed > 1_000_000
    assert trash.perform(repo, dry_run).freed < 100_000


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


@pytest.mark.parametrize(
    ("change", "code"), [(become_a_link, "changed"), (gain_a_repository, "nested-repository")]
)
def test_folder_that_changed_after_the_preview_stays(repo, change, code):
    tree = with_modules(repo.worktree("cart", merged="squash"))

    outcome = slim(repo, meanwhile=lambda: change(repo, tree))

    assert (outcome.removed, outcome.kept[0].reasons[0].code) == ((), code)
    assert (tree.path / "node_modules/left-pad/index.js").exists()


def test_killed_slim_leaves_no_half_of_a_folder_in_use(repo):
    tree = with_modules(repo.worktree("cart", merged="squash"))
    assert faults.killed_at(repo, "index.js", "slim", "--yes")
    assert not (tree.path / "node_modules").exists()
    expiry.expire(Project.open(repo.path))
    assert os.listdir(trash.folder(repo) / "files") == []


def test_worktree_on_another_file_system(repo):
    with trash.other_file_system(repo.path) as top:
        tree = with_modules(repo.worktree("cart", at=top / "cart", merged="squash"))
        assert len(slim(repo).removed) == 1
        assert tree.git("status", "--porcelain", "--ignored") == ""
