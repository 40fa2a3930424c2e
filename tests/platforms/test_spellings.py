"""On a file system that ignores letter case and Unicode form, one folder or branch is one item."""

import hashlib
import os
import shutil
import unicodedata

import pytest

from support import systems
from support.repo import Repo, Tree, days_ago
from support.verdicts import find, finished, reasons, verdict

pytestmark = pytest.mark.skipif(
    not (systems.LIKE_A_MAC or systems.WINDOWS), reason="this file system tells letter cases apart"
)
_FORMS = unicodedata.normalize("NFC", "café"), unicodedata.normalize("NFD", "café")


@pytest.fixture(params=[("Code", "code"), *([] if systems.WINDOWS else [_FORMS])], ids=ascii)
def misspelled(request, tmp_path):
    """A repository, and a merged worktree that git lists under another spelling of their folder."""
    stored, other = request.param
    repo = Repo.create(tmp_path / stored / "shop")
    tree = repo.worktree("login", merged="merge")
    listed = tmp_path / other / "login"
    (tree.entry / "gitdir").write_bytes(f"{listed.as_posix()}/.git\n".encode())
    with open(tree.path / ".git", "r+b") as pointer:
        pointer.write(f"gitdir: {tmp_path.as_posix()}/{other}/shop/.git/worktrees/login\n".encode())
        pointer.truncate()
    return repo, tree, listed


def test_it_is_one_item_and_keeps_its_id(misspelled):
    repo, tree, listed = misspelled
    repo.register(1, listed, "LOGIN")
    repo.complete(1)

    run = repo.run("status", "--json", cwd=listed.with_name("SHOP"))

    [item] = [each for each in run.json["items"] if each["kind"] != "branch" and "login" in each["name"]]
    assert (item["path"], item["verdict"], item["owner"]["unit"]) == (str(tree.path), "safe", "1")
    assert find(run.json["items"], "login")["owner"] == item["owner"]
    released = os.path.join(os.path.realpath(listed.parent), "login")
    assert item["id"] == f"worktree-{hashlib.sha256(os.fsencode(released)).hexdigest()[:10]}"


@pytest.mark.parametrize("spelled", ["as on disk", "as git has it"])
def test_a_process_is_seen_in_either_spelling(misspelled, sleeper, spelled):
    repo, tree, listed = misspelled
    sleeper(tree.path if spelled == "as on disk" else listed)

    run = repo.run("cleanup", "--unowned", "--force", "--json")

    assert (run.json["removed"], verdict(find(run.json["kept"], tree))) == ([], ("in-use", "live-process"))


def test_a_lock_holds_under_either_name(misspelled):
    repo, tree, listed = misspelled
    (tree.entry / "locked").write_text("mine")

    assert [repo.run("remove", "--force", name).code for name in (tree.path, listed)] == [3, 3]


def test_it_goes_and_comes_back_by_any_name(misspelled):
    repo, tree, listed = misspelled
    pointers = [tree.path / ".git", tree.entry / "gitdir"]
    before = [file.read_bytes() for file in pointers]

    assert repo.run("remove", "--yes", listed.with_name("LOGIN")).code == 0
    assert not tree.path.exists()
    assert repo.run("trash", "show", listed.with_name("Login")).code == 0
    assert repo.run("undo").code == 0

    assert [file.read_bytes() for file in pointers] == before
    assert repo.run("remove", "--yes", "--json", "Login").names("removed") == ["login", "login"]


def test_the_machine_has_it_once(misspelled, tmp_path):
    repo, _, listed = misspelled
    repo.run("status", cwd=listed)

    run = repo.run("status", "--json", "--under", listed.parent)

    assert [each["repository"] for each in run.json["repositories"]] == [str(repo.path)]


@pytest.mark.parametrize("pattern", ["LOGIN", "Log*", "../LOGIN", "../../*/LOG*"])
def test_a_protect_pattern_holds_in_any_case(repo, pattern):
    tree = finished(repo, "login", branch="topic")
    repo.write(".worktidy.toml", f'protect = ["{pattern}"]\n')

    assert verdict(repo.item(tree)) == ("protected", "protected-by-setting")


def test_a_worktree_inside_another_is_seen_there(repo):
    outer = finished(repo, "outer")
    inner = repo.worktree("inner", at=outer.path / "inner")
    (inner.entry / "gitdir").write_text(f"{outer.path.parent.as_posix()}/OUTER/inner/.git\n")
    (inner.entry / "locked").write_text("mine")

    assert repo.run("remove", "--force", outer.path).code == 3


@pytest.mark.parametrize("is_packed", [False, True])
def test_a_branch_that_is_checked_out_in_another_case_stays(repo, is_packed):
    repo.git("branch", "feature/old", env=days_ago(20))
    tree = repo.worktree("login", "Feature/login", merged="merge")
    (tree.entry / "locked").write_text("mine")
    if is_packed:
        repo.git("pack-refs", "--all")

    run = repo.run("cleanup", "--unowned", "--force", "--json")

    assert run.names("removed") == ["feature/old"]
    assert verdict(find(run.json["kept"], "feature/login")) == ("in-use", "checked-out")


def test_such_a_branch_goes_with_its_worktree_and_comes_back(repo):
    repo.git("branch", "feature/old")
    tree = repo.worktree("login", "Feature/login", merged="squash")
    tip = tree.git("rev-parse", "HEAD")

    run = repo.run("remove", "--yes", "--json", "login")
    assert run.names("removed") == ["feature/login", "login"], run.out
    assert repo.run("undo").code == 0
    assert (tree.git("rev-parse", "HEAD"), tree.git("status", "--porcelain")) == (tip, "")


def test_two_branches_that_the_disk_cannot_tell_apart_both_stay(repo):
    repo.git("branch", "fix")
    repo.git("pack-refs", "--all")
    repo.git("branch", "Fix")

    assert "cannot tell" in reasons(repo.item("fix"))["symbolic-branch"]
    assert repo.run("remove", "--force", "Fix").code == 3


def test_an_undo_does_not_hide_a_newer_branch_in_another_case(repo):
    repo.git("branch", "fix")
    repo.run("remove", "--yes", "fix")
    newer = repo.commit({"a.txt": "a\n"})
    repo.git("branch", "Fix")
    repo.git("pack-refs", "--all")

    assert repo.run("undo").code == 3
    assert (repo.branches(), repo.git("rev-parse", "Fix")) == (["Fix", "main"], newer)


def test_a_deleted_worktree_is_named_in_any_case(repo):
    tree = repo.worktree("login", "topic", merged="merge")
    shutil.rmtree(tree.path)

    assert repo.run("remove", "--yes", tree.path.with_name("Login")).code == 0


@pytest.mark.parametrize(("old", "new"), [("button.js", "Button.js"), ("src/a.js", "Src/a.js")])
def test_close_merges_a_rename_that_changes_only_case(repo, old, new):
    repo.commit({old: "button\n"})
    tree = renaming(repo, old, new)

    run = repo.run("close", "--yes", tree.path)

    assert run.code == 0, run.err
    assert (repo.git("status", "--porcelain"), (repo.path / new).read_text()) == ("", "button\n")
    assert new in repo.git("ls-files").split()


def test_close_still_spares_an_edit_to_the_renamed_file(repo):
    repo.commit({"button.js": "button\n"})
    tree = renaming(repo, "button.js", "Button.js")
    file = repo.write("button.js", "mine\n")

    assert (repo.run("close", "--yes", tree.path).code, file.read_text()) == (1, "mine\n")


def test_a_failed_close_of_such_a_rename_leaves_the_file(repo):
    repo.commit({"button.js": "button\n"})
    tree = renaming(repo, "button.js", "Button.js")
    repo.write(".git/refs/heads/main.lock")

    assert repo.run("close", "--yes", tree.path).code == 1
    assert (repo.git("status", "--porcelain"), "button.js" in os.listdir(repo.path)) == ("", True)


def renaming(repo, old, new) -> Tree:
    tree = repo.worktree("login")
    tree.git("mv", old.partition("/")[0], "between")
    tree.git("mv", "between", new.partition("/")[0])
    tree.git("commit", "-qm", "Rename")
    return tree
