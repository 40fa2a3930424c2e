"""Verdicts that depend on what else stays, or goes."""

import pytest

from support.verdicts import clean_up, exclude, find, finished, reasons, verdict


@pytest.mark.parametrize("place", ["node_modules/deep/down/inner", "ignored/inner", "inner"])
def test_a_worktree_that_holds_one_which_stays_is_never_moved(repo, place):
    exclude(repo, "ignored/")
    outer = finished(repo)
    inner = repo.worktree("inner", at=outer.path / place)
    run = repo.run("remove", "--force", "--even-if-in-use", "--json", outer.path)
    assert verdict(find(run.json["kept"], outer)) == ("protected", "holds-worktree")
    assert run.code == 3
    assert (inner.path / "inner.txt").exists()


def test_nested_worktrees_go_together_or_not_at_all(repo):
    outer = finished(repo, "outer")
    middle = finished(repo, "middle", at=outer.path / "middle")
    notes = finished(repo, "inner", at=middle.path / "inner").write("notes.md")
    assert clean_up(repo).json["removed"] == []
    notes.unlink()
    assert clean_up(repo).json["kept"] == []
    assert not outer.path.exists()


def test_a_detached_commit_is_work_once_its_only_branch_goes_too(repo):
    holder, viewer = finished(repo, "holder", merged=None), finished(repo, "viewer")
    viewer.git("switch", "-q", "--detach", "holder")
    assert repo.item(viewer)["verdict"] == "safe"
    run = clean_up(repo, "--force", "--dry-run")
    assert find(run.json["removed"], "holder")
    assert verdict(find(run.json["removed"], viewer)) == ("has-work", "detached-commits")
    holder.commit({"holder.txt": "rewritten\n"})
    repo.land("holder")
    assert find(clean_up(repo).json["removed"], viewer)["work"] == []  # it is part of what was merged


def test_a_branch_stays_while_the_main_checkout_has_it(repo):
    tree = finished(repo)
    repo.git("worktree", "remove", tree.path)
    repo.git("switch", "-q", "done")
    item = find(clean_up(repo, "1", "--force").json["kept"], "done")
    assert (item["verdict"], reasons(item)) == ("in-use", {"checked-out": "checked out in the main checkout"})


@pytest.mark.parametrize("operation", ["rebase", "bisect", "update-refs"])
def test_a_branch_stays_while_a_paused_operation_will_return_to_it(repo, operation):
    tree = repo.worktree("topic")
    tree.git("branch", "stacked")
    tree.commit({"two.txt": "two\n"})
    tree.commit({"three.txt": "three\n"})
    if operation == "bisect":
        tree.git("bisect", "start", "HEAD", "main")
    else:
        tree.git("rebase", "--update-refs", "--exec", "false", "main", check=False)
    assert tree.git("branch", "--show-current") == ""
    branch = "stacked" if operation == "update-refs" else "topic"
    run = repo.run("remove", "--force", "--json", f"refs/heads/{branch}")
    assert verdict(find(run.json["kept"], branch)) == ("in-use", "checked-out")


def test_a_phases_signal_stays_until_its_last_item_goes(repo):
    notes = finished(repo).write("notes.md")
    signal = repo.complete(1)
    clean_up(repo)
    assert signal.exists()
    notes.unlink()
    clean_up(repo)
    assert not signal.exists()
