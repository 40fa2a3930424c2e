"""A submodule's git folder lies in the worktree's entry, and would go with it."""

import shutil

import pytest

from support.verdicts import add_submodule, cases, check_out_submodule, clean_up, find, finished, reasons

WORK = {}
work = cases(WORK)


@pytest.fixture
def tree(repo):
    add_submodule(repo)
    return finished(repo)


@work("README.md")
def edit_that_config_hides(repo, tree):
    repo.git("config", "submodule.lib.ignore", "all")
    check_out_submodule(tree).write("README.md", "edited\n")


@work(".env")
def ignored_file(repo, tree):
    check_out_submodule(tree).write(".env")


@work("notes.md")
def file_in_an_uninitialised_folder(repo, tree):
    tree.write("lib/notes.md")


@work("Fix the library")
def unpushed_commit_that_the_merged_branch_records(repo, tree):
    check_out_submodule(tree).commit({"fix.py": "fix\n"}, "Fix the library")
    tree.git("commit", "-qam", "Use the fix")
    repo.land(tree.branch, "merge")


@work("Fix the library")
def unpushed_commit_of_a_deleted_folder(repo, tree):
    unpushed_commit_that_the_merged_branch_records(repo, tree)
    shutil.rmtree(tree.path)


@work("Fix the library")
def unpushed_commit_that_an_update_left_behind(repo, tree):
    check_out_submodule(tree).commit({"fix.py": "fix\n"}, "Fix the library")
    check_out_submodule(tree)


@work("Fix the library")
def unpushed_branch(repo, tree):
    library = check_out_submodule(tree)
    library.git("switch", "-qc", "fix")
    library.commit({"fix.py": "fix\n"}, "Fix the library")
    check_out_submodule(tree)


@work("Set aside")
def stash(repo, tree):
    library = check_out_submodule(tree)
    library.write("README.md", "edited\n")
    library.git("stash", "-qm", "Set aside")


@pytest.mark.parametrize("name", WORK)
def test_work_in_a_submodule_keeps_the_worktree(repo, tree, name):
    arrange, named = WORK[name]
    arrange(repo, tree)
    item = find(clean_up(repo).json["kept"], tree)
    assert item["verdict"] == "has-work"
    assert reasons(item)["submodule-work"].startswith("submodule lib: ")
    assert named in reasons(item)["submodule-work"]


@pytest.mark.parametrize("state", ["uninitialised", "clean", "pushed"])
def test_a_submodule_without_work_goes(repo, tree, state):
    if state == "clean":
        check_out_submodule(tree).write("node_modules/a/index.js")
    elif state == "pushed":
        unpushed_commit_that_the_merged_branch_records(repo, tree)
        tree.git("-C", "lib", "push", "-q", "origin", "HEAD:refs/heads/fix")
    assert find(clean_up(repo).json["removed"], tree)["verdict"] == "safe"
