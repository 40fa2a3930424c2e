"""A forced removal, git's worst housekeeping, and an undo leave every file as it was."""

import os
import shutil

import pytest

from support import snapshot, trash
from support.repo import Repo


def assert_round_trip(repo, *trees):
    before = {tree.branch: snapshot.worktree(repo, tree) for tree in trees}
    trash.remove_all(repo, *trees)
    assert not any(tree.path.exists() for tree in trees)
    assert repo.branches() == ["main"]
    snapshot.collect_garbage(repo)
    trash.undo_all(repo)
    assert {tree.branch: snapshot.worktree(repo, tree) for tree in trees} == before
    assert snapshot.pins(repo) == []
    snapshot.assert_sound(repo, *trees)


def test_common_work_comes_back_through_the_command_line(any_repo):
    tree = trash.add_work(any_repo.worktree("cart"))
    before = snapshot.worktree(any_repo, tree)

    assert any_repo.run("remove", "--force", tree.path).code == 0
    snapshot.collect_garbage(any_repo)
    run = any_repo.run("undo", "--json")

    assert (run.code, run.names("restored")) == (0, ["cart", "cart"])
    assert snapshot.worktree(any_repo, tree) == before
    assert tree.git("show", ":README.md") == "staged in cart"
    assert tree.git("show", "HEAD@{1}:dropped.txt") == "dropped in cart"
    snapshot.assert_sound(any_repo, tree)


def add_what_git_cannot_store(tree):
    tree.write("private.key").chmod(0o400)
    os.link(tree.write("linked.txt"), tree.path / "twin.txt")
    os.mkfifo(tree.path / "pipe")
    (tree.path / "empty").mkdir(0o700)
    (tree.path / "dangling").symlink_to("nowhere")
    tree.write(os.fsdecode(b"caf\xe9 \n.txt"))
    os.truncate(tree.write("sparse.bin"), 2**20)
    tree.write(".gitattributes", "*.bat text\n")
    tree.write("run.bat", b"one\r\ntwo\r\n")
    tree.git("add", "run.bat")


def test_what_git_cannot_store_comes_back(repo):
    tree = repo.worktree("cart")
    add_what_git_cannot_store(tree)
    assert_round_trip(repo, tree)


def test_nested_repositories_come_back(repo):
    tree = repo.worktree("cart")
    nested = Repo.create(tree.path / "node_modules/fork")
    tree.git("init", "-q", "uncommitted")
    assert_round_trip(repo, tree)
    snapshot.assert_sound(nested)


def test_worktree_on_another_file_system_is_renamed_there(repo):
    with trash.other_file_system(repo.path) as disk:
        tree = trash.add_work(repo.worktree("cart", at=disk / "cart"))
        add_what_git_cannot_store(tree)
        assert_round_trip(repo, tree)
        assert os.listdir(disk) == ["cart"]


def test_undo_waits_for_a_disk_that_is_away(repo):
    with trash.other_file_system(repo.path) as disk:
        tree = trash.add_work(repo.worktree("cart", at=disk / "mounted/cart"))
        before = snapshot.worktree(repo, tree)
        trash.remove_all(repo, tree)
        (disk / "mounted").rename(disk / "away")

        [failed] = trash.undo(repo).failed
        assert "unmounted" in failed.reasons[0].message

        snapshot.collect_garbage(repo, expire_reflogs=False)
        (disk / "away").rename(disk / "mounted")
        trash.undo_all(repo)
        assert snapshot.worktree(repo, tree) == before


@pytest.mark.parametrize(
    "names", [("with space", "-dash", "zoë", "None"), ('quo"te', "dot.ted/sla.sh")], ids=["anywhere", "posix"]
)
def test_odd_names_come_back(repo, names):
    trees = []
    for name in names:
        tree = repo.worktree("cart", at=repo.path.parent / name.replace("/", "\n"))
        tree.branch = name.replace(" ", "_").replace("-", "x-")
        tree.git("branch", "--move", tree.branch)
        repo.git("config", f"branch.{tree.branch}.description", "two\nlines")
        trees.append(trash.add_work(tree))
    assert_round_trip(repo, *trees)


def test_nested_worktrees_come_back_outer_first(repo):
    outer = repo.worktree("outer")
    inner = trash.add_work(repo.worktree("inner", at=outer.path / "node_modules/inner"))
    before = snapshot.project(repo, outer, inner)
    trash.remove_all(repo, outer, inner)
    trash.undo_all(repo)
    assert snapshot.project(repo, outer, inner) == before


def test_missing_parent_folders_are_made_again(repo):
    tree = repo.worktree("cart", at=repo.path / ".worktrees/deep/cart")
    before = snapshot.worktree(repo, tree)
    trash.remove_all(repo, tree)
    shutil.rmtree(repo.path / ".worktrees")
    trash.undo_all(repo)
    assert snapshot.worktree(repo, tree) == before


def test_folder_that_git_has_forgotten_comes_back(repo):
    tree = trash.add_work(repo.worktree("cart"))
    shutil.rmtree(tree.entry)
    before = snapshot.files(tree.path)
    trash.remove_all(repo, tree)
    assert not tree.path.exists()
    trash.undo_all(repo)
    assert snapshot.files(tree.path) == before


def test_entry_is_tied_again_to_a_folder_that_only_seemed_deleted(repo, tmp_path):
    tree = trash.add_work(repo.worktree("cart"))
    before = snapshot.worktree(repo, tree)
    (tmp_path / "far/away").mkdir(parents=True)
    tree.path.rename(tmp_path / "far/away/cart")
    trash.remove_all(repo, tree)
    snapshot.collect_garbage(repo)
    (tmp_path / "far/away/cart").rename(tree.path)

    trash.undo_all(repo)

    assert snapshot.worktree(repo, tree) == before
    snapshot.assert_sound(tree)


def test_shell_that_stood_in_the_worktree_can_undo(repo):
    tree = repo.worktree("cart")
    trash.remove_all(repo, tree)
    assert repo.run("undo", cwd=trash.trashed_tree(repo)).code == 0
    assert tree.git("branch", "--show-current") == "cart"
