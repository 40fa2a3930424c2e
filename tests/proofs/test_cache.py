"""The proof cache saves time, and never changes an answer."""

import pytest

from support.verdicts import scan, text


@pytest.fixture
def cache(repo, home):
    """The cache's file, with proofs that `topic` has landed and that `open` has not."""
    repo.commit({"app.txt": text()})
    repo.worktree("open")
    repo.worktree("topic", commit=False).commit({"app.txt": text(l5="topic")})
    repo.land("topic")
    assert landed(repo) == ["topic"]
    [file] = home.rglob("proofs/*")
    return file


def landed(repo):
    return [item["branch"] for item in scan(repo) if item["kind"] == "branch" and item["landed"]]


DAMAGE = {
    "empty": lambda content: b"",
    "cut short": lambda content: content[:-9],
    "not text": lambda content: b"\xff\0\n" * 9,
    "another shape": lambda content: content.partition(b"\n")[0] + b"\n[1]",
    "a false proof": lambda content: content.replace(b"null", b'"' + b"1" * 40 + b'"'),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_cache_is_a_miss_and_is_written_anew(repo, cache, damage):
    sound = cache.read_bytes()
    cache.write_bytes(DAMAGE[damage](sound))
    assert cache.read_bytes() != sound
    assert landed(repo) == ["topic"]
    assert cache.read_bytes() == sound


def test_a_cache_that_cannot_be_written_is_no_error(repo, cache):
    cache.unlink()
    cache.parent.rmdir()
    cache.parent.write_text("a file in the way")
    assert landed(repo) == ["topic"]


def test_a_proof_follows_the_target(repo, cache):
    repo.commit({"app.txt": text(l5="later")})
    assert landed(repo) == ["topic"]
    repo.commit({"app.txt": text()})
    repo.commit({"app.txt": text(l5="another way")})
    repo.land("open")
    assert landed(repo) == ["open"]
    repo.git("reset", "-q", "--hard", "HEAD~5")
    assert landed(repo) == []
