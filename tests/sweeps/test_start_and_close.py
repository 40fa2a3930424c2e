"""`start` and `close`, disturbed before every one of their steps."""

import itertools
from functools import partial

import pytest

from support import start_and_close
from support.repo import Repo
from sweeps.steps import lasting_step

DURING_A_CLOSE = {
    "kill-and-retry": partial(start_and_close.kill_close, undo_first=False),
    "kill-and-undo": partial(start_and_close.kill_close, undo_first=True),
    "commit": start_and_close.commit_during_close,
}


@pytest.mark.parametrize("noun", start_and_close.STARTS)
def test_a_start_is_killed(tmp_path, noun):
    for step in itertools.count(1):
        print("step", step)
        if not start_and_close.kill_start(Repo.create(tmp_path / str(step) / "shop"), noun, step):
            break
    assert step > 10


@pytest.mark.parametrize("name", DURING_A_CLOSE)
def test_a_close_is_disturbed(tmp_path, name):
    for step in itertools.count(1):
        print("step", step)
        if not DURING_A_CLOSE[name](Repo.create(tmp_path / str(step) / "shop"), lasting_step(step)):
            break
    assert step > 15


@pytest.mark.parametrize("command", start_and_close.ON_A_FULL_DISK)
def test_with_each_amount_of_room(repo, command):
    """Page by page while little is free, and then in strides until the command fits."""
    amounts = [*range(0, 64, 4), *range(64, 2000, 96)]
    assert amounts.index(64) < start_and_close.fill_the_disk(repo, command, *amounts) < len(amounts)
