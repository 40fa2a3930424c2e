"""A file that the target keeps editing must not cost a trial merge for each edit, nor hide a revert."""

import pytest

from worktidy.git.commits.trial_merges import Merger
from worktidy.git.repository import Config, discover
from worktidy.proofs.offline import OfflineProofs

pytestmark = pytest.mark.slow

EDITS = 30
BASE = "first\nsecond\n\n\n\nlast\n"
BRANCHES = {
    "replaces": "mine\nsecond\n\n\n\nlast\n",
    "inserts": "first\nmine\nsecond\n\n\n\nlast\n",
    "deletes": "second\n\n\n\nlast\n",
}


@pytest.fixture
def prove(repo, monkeypatch):
    """Gives the landing, and the number of trial merges that it took."""
    pairs = []
    merge = Merger.merge
    monkeypatch.setattr(Merger, "merge", lambda self, asked: pairs.extend(asked) or merge(self, asked))

    def prove():
        tip, head = repo.git("rev-parse", "topic", "main").split()
        return OfflineProofs(discover(repo.path), Config()).prove([tip], head)[tip].merged_at, len(pairs)

    return prove


def branch_off(repo, content):
    repo.commit({"busy": BASE})
    repo.worktree("topic", commit=False).commit({"busy": content})
    repo.commit({"busy": BASE.replace("last", "end")})


def keep_editing(repo):
    text = (repo.path / "busy").read_text()
    for number in range(EDITS):
        repo.commit({"busy": text.replace("second", f"edit {number}")})


@pytest.mark.parametrize("content", BRANCHES.values(), ids=BRANCHES)
def test_a_landing_under_many_edits_takes_few_merges(repo, prove, content):
    branch_off(repo, content)
    squash = repo.land("topic")
    keep_editing(repo)
    landing, merges = prove()
    assert landing == squash and merges < EDITS / 3


@pytest.mark.parametrize("content", BRANCHES.values(), ids=BRANCHES)
def test_a_branch_that_never_landed_takes_one(repo, prove, content):
    branch_off(repo, content)
    keep_editing(repo)
    assert prove() == (None, 1)


@pytest.mark.parametrize("content", BRANCHES.values(), ids=BRANCHES)
def test_a_revert_under_many_edits_is_seen(repo, prove, content):
    branch_off(repo, content)
    repo.git("revert", "--no-edit", repo.land("topic"))
    keep_editing(repo)
    assert prove()[0] is None


def test_a_line_that_was_edited_and_then_dropped_counts_as_reverted(repo, prove):
    branch_off(repo, BRANCHES["inserts"])
    repo.land("topic")
    repo.commit({"busy": BRANCHES["inserts"].replace("mine", "reworded")})
    repo.commit({"busy": BASE})
    keep_editing(repo)
    assert prove()[0] is None


def test_a_reverted_mode_is_seen(repo, prove):
    branch_off(repo, BRANCHES["replaces"])
    topic = repo.path.parent / "topic"
    (topic / "busy").chmod(0o755)
    repo.git("-C", topic, "commit", "-qam", "Make it a program")
    repo.land("topic")
    (repo.path / "busy").chmod(0o644)
    repo.git("commit", "-qam", "Make it text again")
    keep_editing(repo)
    assert prove()[0] is None


@pytest.mark.parametrize("content", BRANCHES.values(), ids=BRANCHES)
def test_a_revert_that_met_a_conflict_is_seen_and_so_is_a_second_landing(repo, prove, content):
    branch_off(repo, content)
    squash = repo.land("topic")
    edited = (repo.path / "busy").read_text().replace("second", "edited")
    repo.commit({"busy": edited})
    assert prove()[0] == squash

    repo.commit({"busy": BASE.replace("last", "end").replace("second", "edited")}, "Take it back")
    assert prove()[0] is None

    repo.commit({"busy": edited}, "Bring it back")
    assert prove()[0] == squash
