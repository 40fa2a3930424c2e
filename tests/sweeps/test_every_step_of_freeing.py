"""Wherever freeing space is killed, `status` says so, and the next undo restores all work."""

import pytest

from support.interruptions import FREEING, Freeing


@pytest.mark.parametrize("command", FREEING)
def test_killed(repo, command):
    freeing = Freeing(repo, command)
    assert len(freeing.steps) > 15
    for number, step in enumerate(freeing.steps, 1):
        print(number, step)
        freeing.kill(number)
