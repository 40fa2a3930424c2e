"""Undo in repositories that are bare, partial, shallow, laid out apart, moved or copied."""

import os
import shutil

import pytest

from support import snapshot, trash
from support.repo import Repo, Tree

pytestmark = pytest.mark.slow


def clone(source, target, *options):
    source.git("config", "uploadpack.allowFilter", "true")
    source.git("clone", "-q", *options, source.path.as_uri(), target)
    return Repo(target, "main")


def assert_round_trip(repo, tree):
    before = snapshot.worktree(repo, tree)
    trash.remove_all(repo, tree)
    snapshot.collect_garbage(repo)
    assert trash.undo_all(repo).notes == ()
    assert snapshot.worktree(repo, tree) == before
    assert tree.git("show", ":README.md") == "staged in cart"
    snapshot.assert_sound(tree)


def test_bare(any_repo, tmp_path, init_options):
    options = [option for option in init_options if option.startswith("--ref-format")]
    bare = clone(any_repo, tmp_path / "shop.git", "--bare", *options)
    assert_round_trip(bare, trash.add_work(bare.worktree("cart")))


def test_shallow(repo, tmp_path):
    repo.commit({"second.txt": "second\n"})
    shallow = clone(repo, tmp_path / "shallow", "--depth=1")
    assert_round_trip(shallow, trash.add_work(shallow.worktree("cart")))


@pytest.mark.parametrize("kind", ["blob:none", "tree:0"])
def test_partial_clone_fetches_nothing(repo, tmp_path, kind):
    repo.commit({"big/old.txt": "never fetched\n"})
    absent = repo.git("rev-parse", "HEAD:big/old.txt")
    repo.commit({"big/old.txt": "not fetched either\n"})
    partial = clone(repo, tmp_path / "partial", f"--filter={kind}", "--sparse")
    tree = trash.add_work(partial.worktree("cart"))
    # Ids of absent objects in git's own files, and in the index where it differs from HEAD.
    tree.git("commit", "-q", "--allow-empty", "--only", "-m", f"See {absent} and {'a' * 40}")
    tree.git("update-index", "--info-only", "--cacheinfo", f"100644,{absent},big/old.txt")
    tree.git("update-index", "--skip-worktree", "big/old.txt")
    before = snapshot.worktree(partial, tree)
    packs = sorted(os.listdir(partial.path / ".git/objects/pack"))

    trash.remove_all(partial, tree)
    assert sorted(os.listdir(partial.path / ".git/objects/pack")) == packs
    snapshot.collect_garbage(partial)
    assert trash.undo_all(partial).notes == ()

    assert snapshot.worktree(partial, tree) == before
    assert tree.git("show", ":README.md") == "staged in cart"


def test_relative_pointers_stay_as_they_are(repo):
    repo.git("config", "worktree.useRelativePaths", "true")  # older git ignores it
    assert_round_trip(repo, trash.add_work(repo.worktree("cart")))


def test_git_folder_kept_apart_is_undone_from_any_worktree(tmp_path):
    repo = Repo.create(tmp_path / "shop", f"--separate-git-dir={tmp_path / 'store'}")
    tree = repo.worktree("cart", at=repo.path / ".worktrees/cart", phase=3)
    other = repo.worktree("login")
    before = snapshot.contents(repo.path)
    assert trash.cleanup(repo, 3).removed
    trash.undo_all(other)
    assert snapshot.contents(repo.path) == before
    assert tree.git("branch", "--show-current") == "cart"


def test_trash_moves_with_the_repository(repo, tmp_path):
    inside = trash.add_work(repo.worktree("cart", at=repo.path / ".worktrees/cart"))
    outside = trash.add_work(repo.worktree("login"))
    trash.remove_all(repo, inside, outside)
    moved = Repo(repo.path.rename(tmp_path / "renamed"))
    newcomer = Repo.create(repo.path)  # it has an operation 1 too
    trash.remove_all(newcomer, newcomer.worktree("other"))

    trash.undo_all(moved)

    assert Tree(moved.path / ".worktrees/cart").git("show", ":README.md") == "staged in cart"
    assert outside.git("show", ":README.md") == "staged in login"
    assert outside.entry.parent == moved.path / ".git/worktrees"
    assert "prunable" not in moved.git("worktree", "list")


def test_copy_restores_only_what_lies_within_it(repo, tmp_path):
    inside = trash.add_work(repo.worktree("cart", at=repo.path / ".worktrees/cart"))
    outside = trash.add_work(repo.worktree("login"))
    before = [snapshot.worktree(repo, tree) for tree in (inside, outside)]
    trash.remove_all(repo, inside, outside)
    copy = Repo(shutil.copytree(repo.path, tmp_path / "copy", symlinks=True))

    [kept] = trash.undo(copy).kept

    assert (kept.path, "is a copy" in kept.reasons[0].message) == (outside.path, True)
    assert Tree(copy.path / ".worktrees/cart").entry.parent == copy.path / ".git/worktrees"
    trash.undo_all(repo)
    assert [snapshot.worktree(repo, tree) for tree in (inside, outside)] == before


def test_copy_empties_its_own_trash_and_never_the_originals(repo, tmp_path):
    with trash.other_file_system(repo.path) as disk:
        near, far = repo.worktree("cart"), trash.add_work(repo.worktree("login", at=disk / "login"))
        trash.remove_all(repo, near, far)
        copy = Repo(shutil.copytree(repo.path, tmp_path / "copy", symlinks=True))

        assert copy.run("trash", "empty", "--force").code == 0
        assert os.listdir(trash.folder(copy) / "files") == []
        moved = Repo(repo.path.rename(tmp_path / "renamed"))
        assert copy.run("trash", "empty", "--force").code == 0

        trash.undo_all(moved)
        assert (far.path / "notes.md").exists()
