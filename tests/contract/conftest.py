from pathlib import Path

import pytest

from contract import sample
from lsp.conftest import editor  # noqa: F401
from support.repo import AFRESH, Repo, worktidy


@pytest.fixture
def shop(repo):
    return sample.everything(repo)


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("shared").resolve() / "shop"


@pytest.fixture
def shared_shop(shared_folder, home):
    """For tests that change nothing. The first of them builds it."""
    if not shared_folder.exists():
        sample.everything(Repo.create(shared_folder))
    return Repo(shared_folder, "main")


@pytest.fixture
def at_home(home):
    """Run the command line in the home folder, which is in no repository."""
    if Path("/var/tmp/vibe-kanban").exists():  # --everywhere would reach real worktrees
        pytest.skip("an agent app keeps worktrees outside the home folder")
    return lambda *args: worktidy(*args, cwd=home)


@pytest.fixture(params=["forked", pytest.param("afresh", marks=pytest.mark.slow)])
def forked_or_afresh(request, monkeypatch):
    """Repeat a test among the slow ones with a new Python for each command, which tests its imports."""
    if request.param == "afresh":
        monkeypatch.setenv(AFRESH, "1")
