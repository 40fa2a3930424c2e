"""Every scenario, through every front end. Each must give what is expected, and agree on the rest."""

import re
import shutil

import pytest

from contract import shapes
from front_ends.adapters import ADAPTERS
from front_ends.scenarios import SCENARIOS
from front_ends.steps import Refusal, Step
from support import snapshot
from support.repo import Repo, days_ago
from support.tables import slow_but

# A reason's message may say how long ago something was, and each front end titles its own operations.
_INCIDENTAL = {"reasons": "message", "operations": "title"}
# A pack has a random name, and the times in it change its size.
_VARYING = ("pack", "freed", "held", "size")


@pytest.mark.parametrize(
    "name",
    slow_but(
        SCENARIOS,
        "cleanup of a phase or a task",
        "remove, and an undo that meets a clash",
        "freeing space, and looking into the trash",
        "bad requests",
    ),
)
async def test_every_front_end_gives_the_same(name, tmp_path, monkeypatch, editor):
    scenario, world, original = SCENARIOS[name], tmp_path / "now/world", tmp_path / "before/world"
    repo = Repo.create(world / "shop")
    for piece in scenario.given:
        piece(repo)
    # With the same paths and dates, each front end meets the same ids and makes the same commits.
    shutil.copytree(world, original, symlinks=True)
    for variable, date in days_ago(0).items():
        monkeypatch.setenv(variable, date)

    records = {}
    for adapter in ADAPTERS:
        shutil.rmtree(world)
        shutil.copytree(original, world, symlinks=True)
        front_end = adapter()
        await front_end.open(repo, editor)
        records[adapter.__name__] = await play(scenario, front_end, repo)

    (first, reference), *others = records.items()
    for other, record in others:
        for (moment, expected), (_, found) in zip(reference, record, strict=True):
            assert found == expected, f"{other} and {first} differ in {moment}"


async def play(scenario, front_end, repo):
    """Check what the scenario expects, and return all that was seen."""
    who, record = type(front_end).__name__, []
    on_disk = disk(repo)
    for step in scenario.steps:
        before = on_disk
        if not isinstance(step, Step):
            step(repo)
            on_disk = disk(repo)
            continue
        result, on_disk = await front_end.perform(step), disk(repo)
        if isinstance(step.expected, Refusal):
            assert result == front_end.REFUSALS[step.expected], f"{who} did not refuse {step} as it should"
        else:
            assert isinstance(result, dict), f"{who} refused {step}"
            assert fields(result, step.expected) == step.expected, f"{who}: {step}"
            record.append((f"the result of {step}", normalised(result)))
        assert on_disk == before or not step.changes_nothing, f"{who} changed something in {step}"
        record.append((f"the disk after {step}", on_disk))

    await front_end.settle(lambda listing: scenario.trashed in (None, trashed(listing)))
    listing = repo.run("trash", "list", "--json").json
    if scenario.trashed is not None:
        assert trashed(listing) == scenario.trashed, f"{who} left the wrong items in the trash"
    return [*record, ("the trash", normalised(listing))]


def trashed(listing):
    items = (item for operation in listing["operations"] for item in operation["items"])
    return shapes.labels(item for item in items if item["state"] == "trashed")


def fields(result, expected):
    return {
        key: shapes.labels(result[key]) if isinstance(value, set) else result.get(key)
        for key, value in expected.items()
    }


def normalised(value, within=None):
    if within in _VARYING:
        return bool(value)
    if isinstance(value, list):
        return [normalised(each, within) for each in value]
    if isinstance(value, dict):
        # The server counts leaving a conflict alone as declining. A terminal need not even ask.
        dropped = "declined" if value.get("conflicts") else _INCIDENTAL.get(within)
        return {key: normalised(each, key) for key, each in value.items() if key != dropped}
    return shapes.TIME.sub("TIME", value) if isinstance(value, str) else value


def disk(repo):
    """All files but git's own, and what git says of its branches, its worktrees and the main index."""
    files = snapshot.contents(repo.path.parent, skip=[repo.path / ".git"])
    any_time = re.compile(shapes.TIME.pattern.encode())
    return {
        **{
            name: [any_time.sub(b"TIME", fact) if isinstance(fact, bytes) else fact for fact in facts]
            for name, facts in files.items()
        },
        "git's branches": repo.git("for-each-ref", "refs/heads"),
        "git's worktrees": sorted(repo.git("worktree", "list", "--porcelain").split("\n\n")),
        "git's index": repo.git("ls-files", "--stage"),
    }
