"""The config of many branches is put back in one write, under git's own lock."""

import pytest

from support import faults, systems

FOLDER = "topic" if systems.WINDOWS else 'to"pic'
ODD = 'a "quoted" \\ line ; # \nand\tanother '


@pytest.fixture
def before(repo):
    for number in range(12):
        name = f"{FOLDER}/{number}"
        repo.git("branch", name)
        repo.git("config", f"branch.{name}.remote", "origin")
        repo.git("config", f"branch.{name}.description", ODD)
    config = settings(repo)
    assert len(repo.run("remove", "--force", "--json", f"{FOLDER}/*").json["removed"]) == 12
    assert settings(repo) != config
    return config


def settings(repo):
    return sorted(repo.git("config", "--local", "--list", "-z").split("\0"))


def test_git_reads_what_was_there_before(repo, before):
    run = repo.run("undo", "--verbose")
    assert (run.code, settings(repo)) == (0, before)
    assert "--add" not in run.err


def test_a_lock_that_a_kill_left_is_taken_back(repo, before):
    assert faults.killed_at(repo, "config.lock ->", "undo")
    assert (repo.path / ".git/config.lock").exists()
    repo.run("undo")
    assert settings(repo) == before
    assert not list(repo.path.glob(".git/*config.*"))


def test_a_lock_of_gits_own_is_respected(repo, before):
    lock = repo.path / ".git/config.lock"
    lock.write_text("theirs")
    assert repo.run("undo").code == 1
    assert lock.read_text() == "theirs"
    lock.unlink()
    assert (repo.run("undo").code, settings(repo)) == (0, before)
