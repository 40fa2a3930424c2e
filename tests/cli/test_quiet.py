import pytest

from support.dialogue import converse
from support.repo import Run

SILENCE = Run(0, "", "")


@pytest.fixture
def done(repo):
    return repo.worktree("done", phase=3, merged="squash")


@pytest.mark.parametrize("reach", [(), ("--under", "..")])
def test_success_prints_nothing_though_something_is_kept(repo, done, reach):
    repo.worktree("running", phase=4)
    for call, is_there in (("status", True), ("cleanup -n", True), ("cleanup -y", False), ("undo", True)):
        assert (repo.run(*call.split(), "-q", *reach), done.path.exists()) == (SILENCE, is_there)


def test_only_a_quiet_cleanup_is_content_outside_a_repository(repo, home):
    assert repo.run("cleanup", "--quiet", cwd=home) == repo.run("-q", "cleanup", "-y", cwd=home) == SILENCE
    assert repo.run("cleanup", "-q", "--json", cwd=home).json["removed"] == []
    for call in ("cleanup", "undo -q", "-C missing cleanup -q"):
        assert repo.run(*call.split(), cwd=home).code == 2


def test_a_named_item_that_stays_is_told(repo, done):
    done.write("notes.md")

    run = repo.run("remove", "done", "-yq")

    assert (run.code, run.out, "notes.md" in run.err) == (3, "", True)


def test_a_skipped_repository_is_told(repo):
    repo.write(".worktidy.toml", "= nonsense")

    run = repo.run("cleanup", "--under", "..", "-yq")

    assert (run.code, run.out, ".worktidy.toml" in run.err) == (1, "", True)


def test_it_is_no_consent(repo, done):
    run = repo.run("cleanup", "-q")
    assert (run.code, run.out, "--yes" in run.err, done.path.exists()) == (2, "", True, True)

    run = converse(repo, "cleanup", "-q", answers=["y"])
    assert ("Will go" in run.out, "Removed" in run.out, done.path.exists()) == (True, False, False)


def test_what_a_script_reads_is_still_printed(repo, done):
    assert repo.run("cleanup", "-yq", "--json").names("removed") == ["done", "done"]
    assert repo.run("trash", "get", "-q", done.path, "done.txt") == Run(0, "done\n", "")
    run = repo.run("start", "-q", "next")
    assert (run.out.strip().endswith("next"), run.err) == (True, "")
