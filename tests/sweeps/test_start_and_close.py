"""`start` and `close`, disturbed before every one of their steps."""

import itertools
from functools import partial

import pytest

from support import start_and_close
from support.repo import Repo

DISTURBANCES = {
    "kill-start-plan": lambda repo, step: start_and_close.kill_start(repo, "plan", step),
    "kill-start-phase": lambda repo, step: start_and_close.kill_start(repo, "phase", step),
    "kill-close-and-retry": partial(start_and_close.kill_close, undo_first=False),
    "kill-close-and-undo": partial(start_and_close.kill_close, undo_first=True),
    "commit-during-close": start_and_close.commit_during_close,
}


@pytest.mark.parametrize("disturb", DISTURBANCES.values(), ids=DISTURBANCES.keys())
def test_at_every_step(tmp_path, disturb):
    for step in itertools.count(1):
        print("step", step)
        if not disturb(Repo.create(tmp_path / str(step) / "shop"), step):
            break
    assert step > 10


@pytest.mark.parametrize("command", start_and_close.ON_A_FULL_DISK)
def test_with_each_amount_of_room(tmp_path, command):
    """Page by page while little is free, and then in strides until the command fits."""
    for kilobytes in itertools.chain(range(0, 64, 4), itertools.count(64, 48)):
        print(kilobytes, "kB")
        if not start_and_close.fill_the_disk(
            Repo.create(tmp_path / str(kilobytes) / "shop"), command, kilobytes
        ):
            break
    assert kilobytes > 100
