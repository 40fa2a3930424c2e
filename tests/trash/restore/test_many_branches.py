"""The config of many branches is dropped, and put back, in one write, under git's own lock."""

import pytest

from support import faults, systems

FOLDER = "topic" if systems.WINDOWS else 'to"pic'
ODD = 'a "quoted" \\ line ; # \nand\tanother '


@pytest.fixture
def branches(repo):
    for number in range(12):
        name = f"{FOLDER}/{number}"
        repo.git("branch", name)
        repo.git("config", f"branch.{name}.remote", "origin")
        repo.git("config", f"branch.{name}.description", ODD)
    repo.git("config", "branch.main.description", f'stays\n[branch "{FOLDER}/1"]')
    return [f"{FOLDER}/{number}" for number in range(12)]


@pytest.fixture
def before(repo, branches):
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


@pytest.mark.parametrize(
    ("by_hand", "processes"),
    [
        ("", 0),
        ('# a comment\n[branch "%s/3"]\r\n\tmerge = again\r\n[user]\n\tname = Stays\n', 0),
        ('[branch "%s/3"] merge = on its line\n', 12),
        ('[alias]\n\tlong = first \\\n[branch "%s/3"]\n\tnext = stays\n', 12),
    ],
    ids=["as git writes it", "twice", "on one line", "in a value"],
)
@pytest.mark.slow
def test_what_is_left_is_what_git_would_leave(repo, branches, by_hand, processes):
    config = repo.path / ".git/config"
    config.write_bytes(config.read_bytes() + by_hand.replace("%s", FOLDER.replace('"', '\\"')).encode())
    twin = repo.write(".git/twin", config.read_bytes())
    for name in branches:
        repo.git("config", "--file", twin, "--remove-section", f"branch.{name}")

    run = repo.run("remove", "--force", "--verbose", f"{FOLDER}/*")

    assert (run.code, run.err.count("--remove-section")) == (0, processes)
    assert config.read_bytes() == twin.read_bytes()


def test_a_lock_that_a_killed_cleanup_left_is_taken_back(repo, branches):
    before = settings(repo)
    assert faults.killed_at(repo, "config.lock ->", "remove", "--force", f"{FOLDER}/*")
    assert (repo.path / ".git/config.lock").exists()
    repo.run("undo")
    assert (settings(repo), set(branches) - set(repo.branches())) == (before, set())
    assert not list(repo.path.glob(".git/*config.*"))
