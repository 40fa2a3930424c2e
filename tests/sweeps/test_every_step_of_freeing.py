"""Wherever freeing space is killed, `status` says so, and the next undo restores all work."""

import pytest

from support.interruptions import FREEING, Freeing
from sweeps.steps import distinct_steps


@pytest.mark.parametrize("command", FREEING)
def test_killed(repo, command):
    freeing = Freeing(repo, command)
    freeing.reset()
    numbers = distinct_steps(freeing.run)
    assert len(numbers) > 15
    for number in numbers:
        print(number, freeing.steps[number - 1])
        freeing.kill(number)
