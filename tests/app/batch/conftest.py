import shutil

import pytest

from support.repo import Repo, worktidy
from support.verdicts import backdate_files
from worktidy import agents


@pytest.fixture(autouse=True)
def only_the_temporary_home(home):
    """A sweep here must never reach the worktrees of whoever runs the tests."""
    if any(f.exists() and not f.is_relative_to(home.resolve()) for f in agents.home_worktree_folders()):
        pytest.skip("an agent app keeps worktrees outside the home folder")


@pytest.fixture
def run(home):
    return lambda *args, **options: worktidy(*args, **{"cwd": home} | options)


@pytest.fixture
def finished(home):
    """Make a repository in the home folder, and return it with its one merged worktree."""

    def make(place):
        repo = Repo.create(home / place)
        return repo, repo.worktree(
            "fix", "worktree-fix", at=repo.path / ".claude/worktrees/fix", merged="squash"
        )

    return make


@pytest.fixture
def stray(home):
    """Make a worktree with a file of its own, and delete its repository."""

    def make(place):
        repo = Repo.create(home / "gone")
        tree = repo.worktree("idea", at=home.resolve() / place)
        tree.write("notes.md", "only here\n")
        shutil.rmtree(repo.path)
        backdate_files(tree.path, days=2)
        return tree.path

    return make
