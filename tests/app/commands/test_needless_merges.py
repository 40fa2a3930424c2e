"""A squash commit cannot be undone, so `close` makes none that was not meant."""

import shutil

import pytest

from support import pilot
from support.repo import Tree


@pytest.mark.parametrize("fate", ["closed", "moved", "forgotten"])
def test_a_close_in_a_former_worktree_takes_no_other_plan(repo, tmp_path, fate):
    running = pilot.started(repo)
    mine = repo.worktree("mine", at=repo.path / "inner")
    folder = mine.path
    if fate == "closed":
        assert repo.run("close", "--yes", cwd=folder).code == 0
        [folder] = (file.parent for file in (repo.path / ".git/worktidy").rglob(".git"))
    elif fate == "moved":
        folder = folder.rename(tmp_path / "moved")
    else:
        shutil.rmtree(mine.entry)
    base = repo.git("rev-parse", "main")

    run = repo.run("close", "--yes", cwd=folder)

    assert (run.code, repo.git("rev-parse", "main"), running.path.exists()) == (2, base, True)
    assert "name the one to close" in run.err


@pytest.fixture
def upstream(repo, tmp_path):
    repo.git("clone", "--quiet", repo.path, tmp_path / "upstream")
    repo.git("remote", "add", "origin", tmp_path / "upstream")
    return Tree(tmp_path / "upstream")


def test_a_merged_pull_request_that_is_not_pulled_yet_is_not_merged_again(repo, upstream):
    tree = pilot.started(repo, files={"login.py": "pass\n"})
    upstream.commit({"login.py": "pass\n"}, "Add login, squashed")
    repo.git("fetch", "origin")
    base = repo.git("rev-parse", "main")

    run = repo.run("close", "--yes")

    assert (run.code, repo.git("rev-parse", "main"), tree.path.exists()) == (0, base, False)
    assert "nothing to merge: origin/main has" in run.out


def test_commits_of_the_upstream_are_not_squashed_along(repo, upstream):
    tree = pilot.started(repo, files={"login.py": "pass\n"})
    upstream.commit({"theirs.py": "pass\n"})
    repo.git("fetch", "origin")
    assert repo.run("close", "--dry-run").code == 0
    tree.git("rebase", "origin/main")
    base = repo.git("rev-parse", "main")

    run = repo.run("close", "--yes")

    assert (run.code, repo.git("rev-parse", "main")) == (2, base)
    assert "1 commit of origin/main that main lacks; pull main first" in run.err
    repo.git("merge", "--ff-only", "origin/main")
    assert repo.run("close", "--yes").code == 0
    assert repo.git("show", "--name-only", "--format=").split() == ["login.py"]
