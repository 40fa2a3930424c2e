"""The refs with which earlier releases kept trashed commits give way to object packs."""

import json
import subprocess
from pathlib import Path

import pytest

from support import faults, snapshot, trash
from support.repo import Repo, Tree

pytestmark = pytest.mark.slow
FIXTURE = Path(__file__).parents[2] / "fixtures/trash-v1.tar.gz"


@pytest.fixture
def old(tmp_path):
    """Only pins hold its trashed commits. Operation 2 has the worktree `cart`, with staged work."""
    subprocess.run(["tar", "-xpzf", FIXTURE, "--no-same-owner", "-C", tmp_path], check=True)
    repo = Repo((tmp_path / "shop").resolve())
    repo.git("branch", "unrelated")
    return repo


def assert_work_returns(repo):
    snapshot.collect_garbage(repo)
    trash.undo_all(repo, "2")
    cart = Tree(repo.path / ".worktrees/cart")
    assert cart.git("show", ":README.md", "cart@{1}:dropped.txt") == "staged in cart\ndropped in cart"
    snapshot.assert_sound(repo, cart)


def test_looking_changes_nothing(old):
    before = snapshot.contents(old.path)
    for command in ("status", "trash list", "trash show cart", "undo --dry-run", "trash empty --dry-run"):
        assert old.run(*command.split()).code == 0
    assert snapshot.contents(old.path) == before


@pytest.mark.parametrize(
    "command",
    [
        lambda repo: trash.remove_all(repo, "unrelated"),
        lambda repo: trash.undo_all(repo, "1"),
        trash.slim,
        trash.empty,
        trash.expire,
    ],
    ids=["remove", "undo", "slim", "trash empty", "expiry"],
)
def test_first_command_that_changes_anything_replaces_them(old, command):
    command(old)
    assert snapshot.pins(old) == trash.problems(old) == []
    assert json.loads((trash.folder(old) / "journal/2.json").read_text())["version"] == 3
    assert_work_returns(old)


@pytest.mark.parametrize("step", ["pack-objects", ".2.json", "update-ref"])
def test_it_may_be_killed(old, step):
    assert faults.died_at(step, lambda: trash.remove(old, "unrelated"))
    snapshot.collect_garbage(old)
    trash.remove_all(old, "unrelated")
    assert snapshot.pins(old) == trash.problems(old) == []
    assert_work_returns(old)


def test_pin_stays_while_its_pack_cannot_be_written(old):
    with faults.no_room_at("pack-objects"):
        trash.remove_all(old, "unrelated")
    assert snapshot.pins(old) == ["refs/worktidy/1-8fd0a31c/pin"]


@pytest.mark.parametrize(
    "damage", [Path.unlink, lambda file: file.write_text("{")], ids=["missing", "damaged"]
)
def test_what_the_pins_of_an_unreadable_journal_hold_is_saved(old, damage):
    journal = trash.folder(old) / "journal/2.json"
    whole = journal.read_bytes()
    damage(journal)
    trash.remove_all(old, "unrelated"), trash.empty(old, force=True)
    [problem] = trash.problems(old)
    assert snapshot.pins(old) == [] and "2-5c6db28b-objects" in problem
    journal.write_bytes(whole)
    assert_work_returns(old)
