"""`start` and `close`, disturbed before every one of their steps."""

import itertools
from functools import partial

import pytest

from support import lifecycle_interruptions
from support.repo import Repo

DISTURBANCES = {
    "kill-start-plan": lambda repo, step: lifecycle_interruptions.kill_start(repo, "plan", step),
    "kill-start-phase": lambda repo, step: lifecycle_interruptions.kill_start(repo, "phase", step),
    "kill-close-and-retry": partial(lifecycle_interruptions.kill_close, undo_first=False),
    "kill-close-and-undo": partial(lifecycle_interruptions.kill_close, undo_first=True),
    "commit-during-close": lifecycle_interruptions.commit_during_close,
}


@pytest.mark.parametrize("disturb", DISTURBANCES.values(), ids=DISTURBANCES.keys())
def test_at_every_step(tmp_path, disturb):
    for step in itertools.count(1):
        print("step", step)
        if not disturb(Repo.create(tmp_path / str(step) / "shop"), step):
            break
    assert step > 10


@pytest.mark.parametrize("command", lifecycle_interruptions.ON_A_FULL_DISK)
def test_with_each_amount_of_room(tmp_path, command):
    """Page by page while little is free, and then in strides until the command fits."""
    for kilobytes in itertools.chain(range(0, 64, 4), itertools.count(64, 48)):
        print(kilobytes, "kB")
        if not lifecycle_interruptions.fill_the_disk(
            Repo.create(tmp_path / str(kilobytes) / "shop"), command, kilobytes
        ):
            break
    assert kilobytes > 100
