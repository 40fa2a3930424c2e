import pytest

from worktidy.git.runner import Git, GitError, GitTimeout


def test_failure_raises_where_the_output_ends(repo):
    with pytest.raises(GitError, match="nothing"), Git(repo.path).stream("cat-file", "-p", "nothing") as out:
        out.read(10)


@pytest.mark.slow
def test_silence_times_out(repo, monkeypatch):
    monkeypatch.setenv("WORKTIDY_GIT_TIMEOUT", "0.2")
    with pytest.raises(GitTimeout), Git(repo.path).configured("alias.nap=!sleep 600").stream("nap") as out:
        out.line()


def test_reader_that_gives_up_stops_git(repo):
    endless = iter(lambda: b"HEAD\n", None)
    with pytest.raises(KeyError), Git(repo.path).stream("cat-file", "--batch", input=endless) as out:
        raise KeyError(out.line())
