"""The temporary folder of a killed scan goes with the next scan, and nothing else does."""

import shutil
import subprocess
import sys

import pytest

HOLDER = """
from worktidy.system.files import own_folders
with own_folders.temporary() as folder: print(folder); input()
"""


@pytest.fixture
def temp(tmp_path, monkeypatch):
    (folder := tmp_path / "temp").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


@pytest.fixture
def holder(temp):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-uc", HOLDER], **pipes) as process:
        assert process.stdout.readline()
        yield process
        process.kill()


def scan(repo, name):
    """A new squash merge, with a commit after it, needs a trial merge."""
    tree = repo.worktree(name, merged="squash")
    repo.commit({f"after-{name}.txt": "text"})
    assert repo.item(tree)["verdict"] == "safe"


def test_it_stays_while_its_process_lives(repo, temp, holder):
    [held] = temp.iterdir()
    scan(repo, "first")
    assert list(temp.iterdir()) == [held]

    holder.kill()
    holder.wait()
    scan(repo, "second")
    assert list(temp.iterdir()) == []


@pytest.mark.needs("symlinks")
def test_a_name_is_no_proof(repo, temp, holder):
    [abandoned] = temp.iterdir()
    holder.kill()
    holder.wait()
    shutil.copytree(abandoned, temp / "a-copy")
    (temp / "worktidy-link").symlink_to(temp / "a-copy")
    (temp / "worktidy-notes").mkdir()
    (temp / "worktidy-notes/worktidy.lock").touch()

    scan(repo, "first")

    assert sorted(path.name for path in temp.iterdir()) == ["a-copy", "worktidy-link", "worktidy-notes"]


@pytest.mark.needs("posix")
def test_it_stays_if_its_lock_cannot_be_tested(temp, holder):
    [held] = temp.iterdir()
    without_locks = "import fcntl, os\nfcntl.flock = lambda *_: os.close(-1)\n"
    subprocess.run([sys.executable, "-c", without_locks + HOLDER], input=b"\n", check=True)
    assert list(temp.iterdir()) == [held]
