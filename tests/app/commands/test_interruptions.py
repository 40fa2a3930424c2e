"""A few of the steps that tests/sweeps/ tries all of, and a disk that is really full."""

import pytest

from support import start_and_close

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("noun", "step"), [("plan", "pending/login.md ->"), ("plan", "worktree add"), ("phase", "update-ref")]
)
def test_a_start_that_was_killed_is_reported_and_can_be_repeated(repo, noun, step):
    assert start_and_close.kill_start(repo, noun, step)


@pytest.mark.parametrize(
    ("step", "undo_first"),
    [("commit (squash)", True), ("shop-wt-login ->", False), ("in_progress/login.md ->", False)],
)
def test_a_close_that_was_killed_is_reported_and_can_be_repeated(repo, step, undo_first):
    assert start_and_close.kill_close(repo, step, undo_first=undo_first)


@pytest.mark.parametrize("step", ["read-tree", "commit (squash)"])
def test_a_commit_in_main_during_a_close_never_reverts_the_feature(repo, step):
    assert start_and_close.commit_during_close(repo, step)


@pytest.mark.parametrize("command", start_and_close.ON_A_FULL_DISK)
@pytest.mark.parametrize("kilobytes", [0, 100])
def test_a_full_disk_leaves_no_truncated_file(repo, command, kilobytes):
    assert start_and_close.fill_the_disk(repo, command, kilobytes)
