"""Random steps, in each of git's storage formats."""

from support.sequences import EVERYTHING, Sequence


def test_nothing_made_by_hand_is_ever_out_of_reach(any_repo, init_options):
    assert Sequence(any_repo, seed=" ".join(init_options)).run(rounds=2) == EVERYTHING
