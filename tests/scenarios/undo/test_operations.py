"""Which operation an undo takes, and what it does with a journal that it cannot trust."""

import json
import shutil

import pytest

from support import snapshot, trash
from worktidy.app import automatic
from worktidy.app.project import Project


def test_undos_go_back_one_operation_at_a_time(repo):
    cart, login = repo.worktree("cart"), repo.worktree("login")
    trash.remove_all(repo, cart)
    trash.remove_all(repo, login)
    assert {item.branch for item in trash.undo_all(repo).restored} == {"login"}
    assert {item.branch for item in trash.undo_all(repo).restored} == {"cart"}
    assert trash.undo(repo).notes == ("nothing to undo",)


def test_older_operation_is_undone_by_its_number(repo):
    cart, login = repo.worktree("cart"), repo.worktree("login")
    first = trash.remove_all(repo, cart)
    trash.remove_all(repo, login)
    trash.undo_all(repo, first)
    assert (cart.path.exists(), login.path.exists()) == (True, False)
    assert trash.undo(repo, first).notes == ("operation 1 has been undone already",)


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


def lead_out_of_the_trash(journal):
    journal["records"][0]["moves"][0]["places"] = ["root:README.md"]
    return json.dumps(journal)


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda journal: json.dumps(journal)[:200], "damaged"),
        (lambda journal: json.dumps(journal | {"records": [None]}), "damaged"),
        (lambda journal: json.dumps(journal | {"version": 2}), "needs a newer worktidy"),
        (lead_out_of_the_trash, "not in a trash folder"),
    ],
    ids=["cut short", "wrong shape", "newer", "leads outside"],
)
def test_journal_that_cannot_be_trusted_is_named_and_nothing_is_touched(repo, damage, complaint):
    trash.remove_all(repo, repo.worktree("cart"))
    file = trash.folder(repo) / "journal/1.json"
    file.write_text(damage(json.loads(file.read_text())))
    before = snapshot.contents(repo.path)

    run = repo.run("undo")
    emptied = repo.run("trash", "empty", "--force")

    assert (run.code, complaint in run.err, str(file) in run.err) == (2, True, True)
    assert complaint in emptied.err
    assert snapshot.contents(repo.path) == before


def test_what_was_restored_is_not_removed_automatically_again(repo):
    tree = repo.worktree("cart", phase=3)
    shutil.rmtree(tree.path)
    operation = automatic.clear_deleted(Project.open(repo.path)).operation

    assert f"`worktidy undo {operation}`" in trash.undo(repo).notes[0]
    trash.undo_all(repo, operation)

    assert automatic.clear_deleted(Project.open(repo.path)).removed == ()
    assert str(tree.path) in repo.git("worktree", "list")
