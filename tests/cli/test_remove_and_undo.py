import os
import subprocess
import sys

import pytest

from support.repo import WORKTIDY


def test_a_worktree_is_named_by_path_name_or_id_and_brings_its_branch(repo):
    trees = [repo.worktree(name, f"feature/{name}", merged="merge") for name in "abcdef"]
    (repo.path.parent / "link").symlink_to(trees[4].path)
    names = ["../a", "../b/", trees[2].path, "d", "../link", repo.item(trees[5])["id"]]

    run = repo.run("remove", "--yes", "--json", *names)

    assert (run.code, run.names("removed")) == (0, sorted([*"abcdef", *(tree.branch for tree in trees)]))


def test_a_branch_alone_does_not_take_its_worktree(repo):
    tree = repo.worktree("login", "feature/login", merged="merge")
    run = repo.run("remove", "--force", "--json", "feature/login")
    assert (run.code, run.json["kept"][0]["next_command"]) == (3, f"worktidy remove {tree.path}")


def test_an_unknown_name_changes_nothing_and_suggests_one(repo):
    tree = repo.worktree("login", merged="merge")
    run = repo.run("remove", "--force", tree.path, "logni")
    assert run.code == 2 and "did you mean login?" in run.err
    assert tree.path.exists()


def test_an_ambiguous_name_is_refused(repo):
    repo.worktree("login", "other", at=repo.path / "login")
    repo.git("branch", "login")
    run = repo.run("remove", "--force", "login")
    assert run.code == 2 and "more than one" in run.err


@pytest.mark.parametrize("name", [".", "main"])
def test_the_main_checkout_and_the_target_are_never_removed(repo, name):
    run = repo.run("remove", "--force", "--even-if-in-use", "--json", name)
    assert (run.code, run.json["removed"], run.json["kept"][0]["verdict"]) == (3, [], "protected")


def test_a_shell_can_remove_the_worktree_it_stands_in_and_undo_from_there(repo):
    tree = repo.worktree("login", merged="merge")
    script = '"$@" remove --yes . | cat && test ! -e "$TREE" && "$@" undo'
    env = {**os.environ, "TREE": str(tree.path)}
    done = subprocess.run(["sh", "-c", script, "sh", *WORKTIDY], cwd=tree.path, env=env, capture_output=True)
    assert done.returncode == 0, done
    assert b"Restored 1 worktree and 1 branch" in done.stdout


def test_it_runs_from_any_folder_of_any_worktree_or_with_dash_c(repo, tmp_path):
    tree = repo.worktree("login")
    deep = tree.write("src/deep/file.txt").parent
    runs = [repo.run("status", "--json", cwd=deep), repo.run("-C", "login/src", "--json", cwd=tmp_path)]
    assert [run.json["repository"] for run in runs] == [str(repo.path)] * 2


def test_undo_goes_back_one_operation_at_a_time_or_to_the_one_named(repo):
    trees = [repo.worktree(name) for name in ("one", "two", "three")]
    first, *_ = (repo.run("remove", "--force", "--json", tree.path).json["operation"] for tree in trees)

    assert repo.run("undo", "--json").names("restored") == ["three", "three"]
    assert repo.run("undo", first, "--json").names("restored") == ["one", "one"]
    listed = repo.run("trash", "list", "--json").json["operations"]
    assert [each["items"][0]["state"] for each in listed] == ["restored", "trashed", "restored"]
    assert "Force remove two" in repo.run("trash", "list").out
    assert repo.run("undo", "--json").names("restored") == ["two", "two"]
    assert repo.run("undo").out == "Nothing to undo.\n"
    assert repo.run("undo", "99").code == 2


def test_undo_of_an_emptied_operation_names_one_that_can_still_be_restored_and_a_bare_undo_takes_it(repo):
    repo.run("remove", "--force", repo.worktree("unmerged").path)
    repo.run("remove", "--yes", repo.worktree("merged", merged="merge").path)
    repo.run("trash", "empty", "--yes")
    run = repo.run("undo", "2")
    assert run.code == 1 and "`worktidy undo 1` can still restore" in run.err
    assert "unmerged" in repo.run("undo", "--yes", "--json").names("restored")


def test_json_has_the_promised_fields(repo):
    tree = repo.worktree("login", phase=3, merged="squash")
    tree.write("notes.md")
    status = repo.run("status", "--json").json

    assert (status["schema"], status["repository"], status["problems"]) == (1, str(repo.path), [])
    [item] = [each for each in status["items"] if each["path"] == str(tree.path)]
    assert (item["kind"], item["branch"], item["verdict"]) == ("worktree", "login", "has-work")
    assert item["owner"] == {"harness": "gsd-ralph", "unit": "3"}
    assert item["reasons"][0] == {"code": "untracked-files", "message": "1 untracked file: notes.md"}
    assert item["landed"] == {"target": "main", "commit": repo.git("rev-parse", "main")}
    assert item["id"] == repo.item(tree)["id"]


@pytest.mark.parametrize("command", ["--json", "cleanup --yes --quiet"])
def test_status_and_a_hook_do_not_load_what_they_do_not_use(repo, command):
    script = "import sys, worktidy.cli\ntry: worktidy.cli.main()\nfinally: print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script, *command.split()], cwd=repo.path, capture_output=True, text=True
    ).stdout.split()
    assert "worktidy.core.judge" in loaded
    assert not {
        *("pygls", "rich", "yaml", "sqlite3", "markdown_it", "filelock", "asyncio", "cattrs", "git"),
        *("tarfile", "gzip", "decimal", "pickle", "multiprocessing", "concurrent.futures.process"),
    } & set(loaded)
