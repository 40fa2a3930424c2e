"""A scan writes nothing in the repository, and its cost does not grow with what it need not read."""

import logging
import os
import shutil

import pytest

from support.verdicts import add_submodule, check_out_submodule, find, finished, text
from worktidy.app.project import Project


def footprint(folder):
    """Git itself renews the time of a stored object that a trial merge makes again."""
    found = {}
    for path in folder.rglob("*"):
        if not path.is_relative_to(folder / "home"):
            status = path.lstat()
            is_object = "objects" in path.parts and path.is_file()
            found[path] = (status.st_ino, status.st_size, None if is_object else status.st_mtime_ns)
    return found


def test_a_scan_and_a_dry_run_write_nothing(any_repo, tmp_path):
    repo = any_repo
    add_submodule(repo)
    repo.commit({"app.txt": text(), "lock.txt": text(), ".gitattributes": "lock.txt merge=mine\n"})
    repo.git("config", "merge.mine.driver", "touch ran")
    squashed, unmerged, rebasing = (finished(repo, name, merged=None) for name in ("a", "b", "c"))
    check_out_submodule(squashed)
    repo.land("a")
    unmerged.commit({"app.txt": text(l1="b"), "lock.txt": text(l1="b")})
    repo.commit({"app.txt": text(l20="main"), "lock.txt": text(l20="main")})
    rebasing.git("rebase", "--exec", "false", "main", check=False)
    for checkout in (repo, squashed):
        os.utime(checkout.path / "README.md", (1e9, 1e9))  # a plain `git status` would rewrite the index
    before = footprint(tmp_path)
    assert find(repo.run("status", "--sizes", "--json").json["items"], "a")["landed"]
    assert find(repo.run("cleanup", "--force", "--dry-run", "--json").json["removed"], rebasing)
    assert repo.run("remove", "--dry-run", squashed.path).code == 0
    assert footprint(tmp_path) == before


def git_commands(caplog, action):
    caplog.clear()
    with caplog.at_level(logging.DEBUG, "worktidy.git.runner"):
        action()
    return [record.args[1].split()[0] for record in caplog.records if record.name == "worktidy.git.runner"]


def test_a_worktree_costs_one_git_process_and_a_branch_none(repo, caplog, home):
    def scan_with(numbers):
        for number in numbers:
            repo.worktree(f"squashed-{number}", merged="squash", phase=1)
            repo.worktree(f"merged-{number}", merged="merge")
            repo.worktree(f"open-{number}")
        shutil.rmtree(home / ".cache", ignore_errors=True)
        return git_commands(caplog, Project.open(repo.path).status)

    few, many = scan_with([1]), scan_with([2, 3])
    assert (few.count("status"), many.count("status")) == (3, 9)
    assert len(many) - len(few) == 6
    assert "merge-tree" in many and "cat-file" not in many
    assert "merge-tree" not in git_commands(caplog, Project.open(repo.path).status)


@pytest.mark.parametrize("folder", ["node_modules", "web/node_modules"])
def test_a_scan_does_not_walk_a_rebuildable_folder(repo, monkeypatch, folder):
    tree = finished(repo)
    tree.write(f"{folder}/package/lib/deep/index.js")
    finished(repo, "other")
    listed = []
    scandir = os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: listed.append(str(path)) or scandir(path))
    Project.open(repo.path).status()
    assert {path for path in listed if path.startswith(str(tree.path / folder))} == {str(tree.path / folder)}
