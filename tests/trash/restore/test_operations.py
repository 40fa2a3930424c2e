"""Which operation an undo takes, and what it does with a journal that it cannot trust."""

import json
import shutil

import pytest

from support import faults, snapshot, trash
from worktidy.app import automatic
from worktidy.app.commands.cleanup import CleanUp, Remove, scope_from_options
from worktidy.app.project import Project
from worktidy.core.hints import Note, UndoHint
from worktidy.core.model import Control


def test_undos_go_back_one_operation_at_a_time(repo):
    cart, login = repo.worktree("cart"), repo.worktree("login")
    trash.remove_all(repo, cart)
    trash.remove_all(repo, login)
    assert {item.branch for item in trash.undo_all(repo).restored} == {"login"}
    assert {item.branch for item in trash.undo_all(repo).restored} == {"cart"}
    assert trash.undo(repo).notes == (Note("nothing to undo"),)


def test_older_operation_is_undone_by_its_number(repo):
    cart, login = repo.worktree("cart"), repo.worktree("login")
    first = trash.remove_all(repo, cart)
    trash.remove_all(repo, login)
    trash.undo_all(repo, first)
    assert (cart.path.exists(), login.path.exists()) == (True, False)
    assert trash.undo(repo, first).notes == (Note("operation 1 has been undone already"),)


def test_cleanup_that_did_nothing_is_no_operation(repo):
    cart, login = repo.worktree("cart"), trash.add_work(repo.worktree("login"))
    trash.remove_all(repo, cart)
    assert trash.remove(repo, login, force=False).operation is None
    assert trash.cleanup(repo, 9).operation is None
    trash.undo_all(repo)
    assert cart.path.exists()


def test_undo_with_no_trash_writes_nothing(repo):
    before = snapshot.files(repo.path)
    assert repo.run("undo").code == 0
    unknown = repo.run("undo", "7")
    assert (unknown.code, "no operation 7" in unknown.err) == (2, True)
    assert snapshot.files(repo.path) == before


def test_detached_worktree_has_nothing_to_do_with_a_branch_called_none(repo):
    tree = repo.worktree("cart")
    tree.git("switch", "-q", "--detach")
    repo.git("branch", "None")
    trash.remove_all(repo, tree)
    repo.git("branch", "-D", "None")
    trash.undo_all(repo)
    assert repo.branches() == ["cart", "main"]


def test_files_are_pointed_out_when_the_entry_was_deleted_from_the_trash(repo):
    trash.remove_all(repo, repo.worktree("cart"))
    shutil.rmtree(*trash.folder(repo).glob("entry-*"))
    [failed] = trash.undo(repo).failed
    assert str(trash.trashed_tree(repo)) in failed.reasons[0].message


@pytest.mark.parametrize("gone", ["entry-*", "files/*"])
def test_dry_run_foresees_what_is_missing_from_the_trash(repo, gone):
    trash.remove_all(repo, repo.worktree("cart"))
    shutil.rmtree(*trash.folder(repo).glob(gone))
    foreseen, real = (repo.run("undo", "--json", *flag).json["failed"] for flag in (["--dry-run"], []))
    assert foreseen == real != []


def lead_out_of_the_trash(journal):
    journal["records"][0]["moves"][0]["places"] = ["root:README.md"]
    return trash.journal_text(journal)


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda journal: json.dumps(journal)[:200], "damaged"),
        (lambda journal: json.dumps(journal | {"records": [None]}), "damaged"),
        (lambda journal: json.dumps(journal | {"version": 4}), "needs a newer worktidy"),
        (lead_out_of_the_trash, "not in a trash folder"),
    ],
    ids=["cut short", "wrong shape", "newer", "leads outside"],
)
def test_journal_that_cannot_be_trusted_is_named_and_nothing_is_touched(repo, damage, complaint):
    trash.remove_all(repo, repo.worktree("cart"))
    file = trash.folder(repo) / "journal/1.json"
    file.write_bytes(damage(json.loads(file.read_text())).encode())
    before = snapshot.contents(repo.path)

    run = repo.run("undo")
    emptied = repo.run("trash", "empty", "--force")

    assert (run.code, complaint in run.err, str(file) in run.err) == (2, True, True)
    assert complaint in emptied.err
    assert snapshot.contents(repo.path) == before


def test_what_was_restored_is_not_removed_automatically_again(repo):
    tree = repo.worktree("cart", phase=3)
    shutil.rmtree(tree.path)
    operation = automatic.trash_deleted_worktrees(Project.open(repo.path)).operation

    assert UndoHint(operation) in trash.undo(repo).notes[0].hints
    trash.undo_all(repo, operation)

    assert automatic.trash_deleted_worktrees(Project.open(repo.path)).removed == ()
    assert str(tree.path) in repo.git("worktree", "list")


@pytest.mark.parametrize("free", [False, True])
def test_one_branch_in_two_worktrees_of_which_one_stays(repo, tmp_path, free):
    clean = repo.worktree("cart", merged="squash")
    repo.git("worktree", "add", "-q", "--force", tmp_path / "twin", "cart")
    (tmp_path / "twin/notes.md").write_text("notes\n")
    assert trash.perform(repo, CleanUp(scope_from_options(unowned=True), free=free)).removed
    assert repo.run("undo").code == 0
    assert clean.git("status", "--porcelain", "--branch") == "## cart"


def test_cancelled_cleanup_is_called_by_what_really_went(repo):
    trees = [repo.worktree(name) for name in ("one", "two", "three")]
    control = Control(cancelled=lambda: not all(tree.path.exists() for tree in trees))
    trash.perform(repo, Remove(trash.names_of(trees), repo.path, force=True), control=control)
    [gone] = [tree.branch for tree in trees if not tree.path.exists()]
    assert trash.operations(repo)[0].title == f"Remove {gone}"


def test_plan_that_was_only_moved_is_not_called_deleted(repo):
    repo.write(".pilot/plan/pending/add_cart.md", "# Add cart\n")
    assert repo.run("start", "--plan", "add_cart").code == 0
    assert repo.run("close", "add_cart", "--yes").code == 0
    [plan] = (repo.path / ".pilot/plan/done").iterdir()
    for force in (False, True):
        assert not [item for item in trash.empty(repo, force=force).removed if item.name == plan.name]
    assert plan.exists() and "deleted" in trash.states(repo).values()


def test_undo_of_one_item_that_was_killed_at_once_does_not_narrow_the_next(repo):
    cart, login = repo.worktree("cart"), repo.worktree("login")
    trash.remove_all(repo, cart, login)
    assert faults.died_at("pending/undo", lambda: trash.undo(repo, only=[cart]))
    assert faults.died_at("update-ref", lambda: trash.undo(repo))
    assert len(trash.undo_all(repo).restored) == 4
