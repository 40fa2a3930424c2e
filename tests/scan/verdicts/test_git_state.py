"""Work that only a reflog or a pseudo-ref shows."""

import pytest

from support.verdicts import find, finished, reasons, scan
from worktidy.git.checkouts.worktrees import list_worktrees
from worktidy.git.repository import discover


@pytest.mark.parametrize("operation", ["cherry-pick", "revert"])
def test_a_paused_operation_with_a_clean_tree(any_repo, operation):
    tree = finished(any_repo)
    tree.commit({"done.txt": "changed\n"})
    any_repo.land("done", "merge")
    for checkout in (tree, any_repo):
        checkout.git(operation, "done~", check=False)
        checkout.git("checkout", "HEAD", "--", "done.txt")
        assert checkout.git("status", "--porcelain", "-uno") == ""
    assert reasons(find(scan(any_repo), tree))["paused-operation"] == f"a {operation} is under way"
    main, [linked] = list_worktrees(discover(any_repo.path))
    assert (main.paused, linked.paused) == (operation, operation)


@pytest.mark.parametrize("detach", [["--detach"], ["--detach", "done"], ["--detach", "main"]], ids=" ".join)
@pytest.mark.parametrize("onto", [["main"], ["done"], ["--apply", "main"]], ids=" ".join)
def test_detached_commits_that_a_rebase_of_a_branch_leaves(repo, detach, onto):
    tree = finished(repo)
    tree.git("switch", "-q", *detach)
    tree.commit({"idea.txt": "idea\n"}, "An idea")
    tree.git("rebase", *onto, "done")
    assert "An idea" in reasons(find(scan(repo), tree))["detached-commits"]


@pytest.mark.parametrize("fate", ["kept", "deleted"])
def test_a_rebase_from_a_branch_leaves_nothing(any_repo, fate):
    tree = finished(any_repo, merged=None)
    any_repo.commit({"other.txt": "other\n"})
    tree.git("rebase", "main", "done")
    tree.commit({"done.txt": "reworked\n"})
    any_repo.land("done")
    if fate == "deleted":
        tree.git("switch", "-qc", "fresh", "main")
        tree.git("branch", "-D", "done")
    assert find(scan(any_repo), tree)["work"] == []


@pytest.mark.needs("sh")
def test_a_paused_rebase_holds_a_branch_whose_name_has_a_wide_space(repo):
    tree = repo.worktree("topic")
    tree.git("branch", "-m", "fix\u3000vat")
    tree.git("-c", "sequence.editor=echo break >", "rebase", "-i", "main")
    _, [listed] = list_worktrees(discover(repo.path))
    assert listed.branches == {"fix\u3000vat"}
