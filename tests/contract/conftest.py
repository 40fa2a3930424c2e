import pytest

from contract import sample
from lsp.conftest import editor  # noqa: F401
from support.repo import AFRESH, Repo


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


@pytest.fixture(autouse=True)
def afresh(monkeypatch):
    monkeypatch.setenv(AFRESH, "1")
