"""One round of random steps. tests/sweeps has longer runs."""

import pytest

from support.sequences import EVERYTHING, Sequence

pytestmark = pytest.mark.slow


def test_nothing_made_by_hand_is_ever_out_of_reach(repo):
    assert Sequence(repo, seed=0).run(rounds=1) == EVERYTHING
