"""Undo overwrites nothing newer. It names the clash, and works once that is out of the way."""

import shlex
import subprocess

import pytest

from support import faults, snapshot, trash
from support.repo import Repo, Tree
from worktidy.present import hints


def follow_advice(repo, item):
    for command in hints.command(item.hint).split(" && "):
        program, *arguments = shlex.split(command)
        if program == "worktidy":
            run = repo.run(*arguments)
            assert run.code == 0, run
        else:
            subprocess.run(["sh", "-c", command], cwd=repo.path, check=True)


@pytest.fixture
def removed(repo):
    """A worktree in the trash, and how it was."""
    tree = trash.add_work(repo.worktree("cart"))
    before = snapshot.worktree(repo, tree)
    trash.remove_all(repo, tree)
    return tree, before


@pytest.mark.parametrize(
    "make",
    [lambda path: path.mkdir(), lambda path: path.write_text("new"), lambda path: path.symlink_to("nowhere")],
    ids=["empty folder", "file", "dangling link"],
)
def test_path_is_taken(repo, removed, make):
    tree, before = removed
    make(tree.path)
    newer = snapshot.files(tree.path)

    [kept] = trash.undo(repo).kept

    assert kept.reasons[0].message == f"{tree.path} exists again"
    assert snapshot.files(tree.path) == newer
    snapshot.collect_garbage(repo, expire_reflogs=False)
    follow_advice(repo, kept)
    assert snapshot.worktree(repo, tree) == before
    snapshot.assert_sound(tree)


@pytest.mark.parametrize("stage", trash.STAGES)
def test_a_stub_that_an_editor_saved_is_moved_aside(repo, stage):
    tree = trash.add_work(repo.worktree("cart"))
    before, taken = snapshot.contents(tree.path), tree.path.with_name("cart-new")
    trash.take_to(stage, repo, tree)
    tree.write("README.md", "saved too late\n"), taken.mkdir()
    assert repo.run("undo", "--move-aside", "--dry-run").code == 0 and not (tree.path / ".git").exists()

    [kept] = trash.undo(repo).kept
    assert hints.command(kept.hint) == "worktidy undo --move-aside 1"
    follow_advice(repo, kept)

    assert snapshot.contents(tree.path) == before and list(taken.iterdir()) == []
    assert (tree.path.with_name("cart-new1") / "README.md").read_text() == "saved too late\n"


def test_a_stub_stays_where_it_is_if_the_worktree_cannot_return(repo, removed):
    tree, _ = removed
    repo.git("branch", "--force", tree.branch, repo.git("commit-tree", "-m", "Other", "HEAD^{tree}"))
    tree.write("README.md", "saved too late\n")
    assert [repo.run("undo", "--move-aside", *flag).code for flag in (["--dry-run"], [])] == [3, 3]
    assert (tree.path / "README.md").exists() and not tree.path.with_name("cart-new").exists()


def test_an_undo_killed_after_it_moved_a_stub_aside_is_finished_by_the_next(repo, removed):
    tree, before = removed
    tree.write("README.md", "saved too late\n")
    assert faults.killed_at(repo, "/entry-", "undo", "--move-aside")
    trash.undo_all(repo)
    assert snapshot.worktree(repo, tree) == before
    assert (tree.path.with_name("cart-new") / "README.md").read_text() == "saved too late\n"


def test_a_checkout_is_never_moved_aside(repo, removed):
    tree, _ = removed
    inner = repo.worktree("inner", at=tree.path / "inner")
    assert repo.run("undo", "--move-aside").code == 3 and (inner.path / ".git").exists()


def test_clash_exits_3_and_the_rest_is_restored(repo):
    cart, login = repo.worktree("cart"), repo.worktree("login")
    trash.remove_all(repo, cart, login)
    cart.path.mkdir()
    run = repo.run("undo", "--json")
    assert (run.code, run.names("kept"), run.names("restored")) == (3, ["cart"], ["cart", "login", "login"])


def test_branch_is_at_another_commit(any_repo):
    tree = trash.add_work(any_repo.worktree("cart"))
    before = snapshot.worktree(any_repo, tree)
    trash.remove_all(any_repo, tree)
    any_repo.git("branch", "cart", "main")

    outcome = trash.undo(any_repo)

    assert ["is now at" in item.reasons[0].message for item in outcome.kept] == [True, True]
    assert not outcome.restored and not tree.path.exists()
    assert any_repo.git("rev-parse", "cart") == any_repo.git("rev-parse", "main")
    snapshot.collect_garbage(any_repo)
    follow_advice(any_repo, outcome.kept[0])
    assert snapshot.worktree(any_repo, tree) == before


def test_branch_name_has_become_a_folder_of_branches(repo, removed):
    tree, before = removed
    repo.git("branch", "cart/next")
    kept = trash.undo(repo).kept
    assert "cart/next" in kept[0].reasons[0].message
    follow_advice(repo, kept[0])
    assert snapshot.worktree(repo, tree) == before


def test_branch_is_checked_out_elsewhere(repo, removed):
    tree, before = removed
    repo.git("switch", "-q", "-c", "cart", before["branch"]["tip"])
    [kept] = trash.undo(repo).kept
    assert "checked out" in kept.reasons[0].message
    follow_advice(repo, kept)
    assert snapshot.files(tree.path) == before["files"]


def test_branch_made_again_at_the_same_commit_gets_its_reflog_and_keeps_newer_config(any_repo):
    tree = trash.add_work(any_repo.worktree("cart"))
    any_repo.git("branch", "--set-upstream-to=main", "cart")
    before = snapshot.branch(any_repo, "cart")
    trash.remove_all(any_repo, tree)
    any_repo.git("branch", "cart", before["tip"])
    any_repo.git("config", "branch.cart.remote", "upstream")

    trash.undo_all(any_repo)

    after = snapshot.branch(any_repo, "cart")
    assert set(after["reflog"].splitlines()) > set(before["reflog"].splitlines())
    assert after["config"] == ["branch.cart.remote=upstream", "branch.cart.merge=refs/heads/main"]


def test_unborn_branch_has_got_commits(repo):
    tree = repo.worktree("cart")
    tree.git("switch", "-q", "--orphan", "unborn")
    trash.remove_all(repo, tree)
    repo.git("branch", "unborn")
    [kept] = trash.undo(repo).kept
    assert "had no commit" in kept.reasons[0].message


def test_entry_id_has_gone_to_a_new_worktree(any_repo, tmp_path, init_options):
    any_repo.git("submodule", "add", "-q", Repo.create(tmp_path / "library", *init_options).path, "lib")
    any_repo.git("commit", "-qm", "Add the library")
    tree = trash.add_work(any_repo.worktree("cart"))
    tree.git("submodule", "update", "-q", "--init")
    module = Tree(tree.path / "lib")
    unpushed = module.commit({"fix.txt": "fix\n"})
    status, entry = tree.git("status", "--porcelain=v2", "--branch"), tree.entry
    trash.remove_all(any_repo, tree)
    newer = any_repo.worktree("other", at=tmp_path / "elsewhere/cart")
    assert newer.entry == entry
    untouched = snapshot.worktree(any_repo, newer)

    trash.undo_all(any_repo)

    assert snapshot.worktree(any_repo, newer) == untouched
    assert tree.git("status", "--porcelain=v2", "--branch") == status
    assert module.git("rev-parse", "HEAD", "--show-toplevel").split() == [unpushed, str(module.path)]
    assert "prunable" not in any_repo.git("worktree", "list")


def test_new_worktree_stands_at_the_same_path(repo, removed):
    tree, before = removed
    repo.worktree("other", at=tree.path)
    [kept] = trash.undo(repo).kept
    follow_advice(repo, kept)
    assert tree.git("show", ":README.md") == "staged in cart"
    assert snapshot.branch(repo, "cart") == before["branch"]
    assert Tree(tree.path.with_name("cart-new")).git("branch", "--show-current") == "other"


def test_inner_worktree_waits_for_the_outer_one(repo):
    outer = repo.worktree("outer")
    inner = repo.worktree("inner", at=outer.path / "node_modules/inner")
    before = snapshot.project(repo, outer, inner)
    first = trash.remove_all(repo, inner)
    trash.remove_all(repo, outer)

    [kept] = trash.undo(repo, first).kept

    assert not outer.path.exists()
    follow_advice(repo, kept)
    assert snapshot.project(repo, outer, inner) == before
