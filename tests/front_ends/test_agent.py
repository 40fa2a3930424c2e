"""An agent may do less, and is told less. In what it may do, it gets what the terminal gets."""

import shutil

import pytest

from contract import sample
from front_ends.adapters import Terminal
from front_ends.steps import do
from front_ends.test_scenarios import disk
from support.agent import agent_of
from support.repo import Repo

pytestmark = pytest.mark.slow

# Each step at the terminal, and the arguments of the same tool. Notes speak to each in its own terms.
STEPS = [
    (do("status"), {}),
    (do("show", item="../search", diff=True), {"item": "../search", "diff": True}),
    (do("undo"), {}),
    (do("cleanup", dry_run=True), {"dry_run": True}),
    (do("cleanup"), {}),
    (do("archive", items=["../search"]), {"ids": ["../search"]}),
    (do("undo", operation="1"), {"operation": "1"}),
    (do("undo"), {}),
]
_NOT_COMPARED = ("notes", "summary", "message", "freed", "counts", "repository")


async def test_an_agent_gets_a_part_of_the_same_result_and_leaves_the_same_disk(tmp_path):
    world, original = tmp_path / "now/world", tmp_path / "before/world"
    repo, terminal = Repo.create(world / "shop"), Terminal()
    sample.everything(repo)
    shutil.copytree(world, original, symlinks=True)

    def start_again():
        shutil.rmtree(world)
        shutil.copytree(original, world, symlinks=True)

    start_again()
    await terminal.open(repo, None)
    expected = [(await terminal.perform(step), disk(repo)) for step, _ in STEPS]
    start_again()
    async with agent_of(repo) as agent:
        for (step, arguments), (whole, on_disk) in zip(STEPS, expected, strict=True):
            assert_is_part(await agent(step.use_case, **arguments), whole)
            assert disk(repo) == on_disk, str(step)


def assert_is_part(part, whole):
    if isinstance(whole, dict):
        for key in part.keys() - _NOT_COMPARED:
            assert_is_part(part[key], whole[key])
    elif isinstance(whole, list):
        for pair in zip(sorted(part, key=identity), sorted(whole, key=identity), strict=True):
            assert_is_part(*pair)
    else:
        assert part == whole


def identity(entry):
    return entry.get("id", "") if isinstance(entry, dict) else ""
