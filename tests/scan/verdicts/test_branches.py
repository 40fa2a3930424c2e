"""Branches on which plain git makes the wrong call."""

import pytest

from support.repo import days_ago
from support.verdicts import clean_up, clone, find, verdict


def loose_branch(repo, name):
    repo.git("switch", "-qc", name, env=days_ago(9))
    tip = repo.commit({f"{name}.txt": "work\n"}, env=days_ago(9))
    repo.git("switch", "-q", "main")
    return tip


def test_being_pushed_or_part_of_another_branch_is_not_landing(repo):
    local = clone(repo, "local")
    loose_branch(local, "pushed")
    local.git("push", "-qu", "origin", "pushed")
    local.git("branch", "twin", loose_branch(local, "part"), env=days_ago(9))
    local.git("switch", "-q", "--detach", loose_branch(local, "under-head"))
    run = clean_up(local, "--unowned")
    assert run.json["removed"] == []
    for name in ("pushed", "part", "twin", "under-head"):
        assert verdict(find(run.json["kept"], name)) == ("has-work", "unmerged-commits")


def test_a_tag_cannot_stand_in_for_a_branch_or_the_target(repo):
    tip = loose_branch(repo, "topic")
    repo.git("tag", "topic", "main")
    repo.git("tag", "main", tip)
    assert verdict(repo.item("topic")) == ("has-work", "unmerged-commits")


def test_a_replace_ref_cannot_make_a_branch_look_merged(repo):
    repo.git("replace", "--graft", repo.commit({"a": "a\n"}), loose_branch(repo, "topic"))
    assert verdict(repo.item("topic")) == ("has-work", "unmerged-commits")


def test_both_ends_of_a_symbolic_branch_are_protected(repo):
    loose_branch(repo, "topic")
    repo.git("symbolic-ref", "refs/heads/alias", "refs/heads/topic")
    repo.git("symbolic-ref", "refs/heads/master", "refs/heads/main")
    assert repo.run("remove", "--force", "alias", "topic", "master").code == 3
    assert repo.branches() == ["alias", "main", "master", "topic"]


@pytest.mark.parametrize("name", ["-D", "-r", "@", "naïve/ünïcode"])
def test_an_odd_name_is_only_a_name(repo, name):
    loose_branch(repo, "other")
    repo.git("update-ref", f"refs/heads/{name}", "main", env=days_ago(9))
    assert clean_up(repo, "--unowned").names("removed") == [name]
    assert repo.branches() == ["main", "other"]


def test_the_main_checkout_and_default_branches_are_protected(repo):
    repo.git("branch", "develop")
    on_master = repo.worktree("old", "master", merged="merge")
    run = repo.run(
        "remove", "--force", "--even-if-in-use", "--json", repo.path, "main", "develop", on_master.path
    )
    assert (run.code, run.json["removed"]) == (3, [])
    assert {item["verdict"] for item in run.json["kept"]} == {"protected"}
    assert len(run.json["kept"]) == 5


def test_an_inherited_git_dir_does_not_redirect_the_scan(repo):
    other = clone(repo, "other")
    loose_branch(repo, "topic")
    hook = {"GIT_DIR": str(other.path / ".git"), "GIT_INDEX_FILE": str(other.path / ".git/index")}
    status = repo.run("status", "--json", env=hook).json
    assert status["repository"] == str(repo.path)
    assert find(status["items"], "topic")["verdict"] == "has-work"
