"""A trash that the release wrote, with every kind of item. tests/fixtures/README.md lists its operations."""

import json
import stat
import subprocess
from pathlib import Path

import pytest

from contract import sample, shapes
from contract.shapes import codes, find, labels, printed
from support import snapshot
from support.repo import Repo, Tree

FIXTURE = Path(__file__).parents[1] / "fixtures/trash-v1-every-kind.tar.gz"
CART = {"worktree cart", "branch cart"}
TRASHED = {
    "9": {"worktree wishlist", "branch wishlist", "state wishlist.txt", "state add_wishlist.md"},
    "8": {"entry of 7"},
    "7": {"entry of 6", "state old.txt"},
    "6": sample.CYCLE | sample.MEMORY | {"state memory"},
    "5": {"worktree vanished", "branch vanished"},
    "4": {"folder forgotten"},
    "3": CART | {"worktree login", "branch login", "state phase-3-complete", "state merge-rollback.json"},
    "2": {"worktree lost"},
    "1": {"state worktree-registry.json"},
}
WORK = CART | TRASHED["4"] | TRASHED["1"]


@pytest.fixture
def old(tmp_path):
    subprocess.run(["tar", "-xpzf", FIXTURE, "--no-same-owner", "-C", tmp_path], check=True)
    sample.user_settings("trash_days = 1000000\n")  # the fixture grows older, and must not expire
    return Repo((tmp_path / "shop").resolve())


def operations(repo):
    listed = printed(repo.run("trash", "list", "--json"), shapes.TRASH)["operations"]
    return {operation["id"]: operation for operation in listed}


def in_state(listed, state):
    found = {n: labels(i for i in each["items"] if i["state"] == state) for n, each in listed.items()}
    return {number: items for number, items in found.items() if items}


def text(repo, name):
    return (repo.path / name).read_text()


def assert_halfway_is_back(repo):
    halfway = Tree(repo.path / ".worktrees/halfway")
    assert halfway.git("status", "--porcelain", "--branch").splitlines() == ["## halfway", "?? notes.md"]
    assert halfway.git("log", "-1", "--format=%s") == "Add halfway"
    assert printed(repo.run("status", "--json"), shapes.STATUS)["problems"] == []


def test_it_is_listed(old):
    listed = operations(old)
    items = [item for operation in listed.values() for item in operation["items"]]

    assert list(listed) == [str(number) for number in range(11, 0, -1)]
    assert in_state(listed, "trashed") == TRASHED
    assert in_state(listed, "restored") == {"10": {"branch returned"}}
    assert in_state(listed, "deleted") == {"11": {"worktree erased", "branch erased"}}
    assert [number for number, operation in listed.items() if operation["automatic"]] == ["2"]
    assert labels(item for item in items if item["work"]) == WORK
    assert labels(item for item in items if item["gone"]) == {
        "worktree lost",
        "worktree vanished",
        "entry of 6",
    }
    assert {item["role"] for item in items} == {None, "follows-unit", "stale", "cycle", "memory"}
    shapes.checked(
        find(items, "worktree cart"),
        {"owner": {"harness": "gsd-ralph", "unit": "3"}},
        id="worktree-0e0a819f56",
        path=str(old.path / ".worktrees/cart"),
        verdict="has-work",
    )
    [interrupted] = printed(old.run("status", "--json"), shapes.STATUS)["problems"]
    assert Path(interrupted["path"]).is_relative_to(old.path / ".git/worktidy")


def test_it_is_restored(old):
    printed(old.run("undo", "--json"), shapes.UNDO, operation="12")
    assert_halfway_is_back(old)
    for number, items in TRASHED.items():
        if number == "1":
            whole = old.registry_file.read_text()
        assert labels(printed(old.run("undo", number, "--json"), shapes.UNDO)["restored"]) == items

    assert list(json.loads(whole)) == ["version", "1", "3", "6", "7", "8"]
    assert old.registry_file.read_text() == whole.removesuffix("}\n")  # as damaged as it was
    cart = Tree(old.path / ".worktrees/cart")
    assert cart.git("status", "--porcelain", "--ignored").splitlines() == [
        "MM README.md",
        "?? notes.md",
        "!! .env",
    ]
    assert (cart.git("show", ":README.md"), text(cart, "README.md")) == ("staged in cart", "edited in cart\n")
    assert stat.S_IMODE((cart.path / ".env").stat().st_mode) == 0o600
    assert old.git("config", "branch.cart.description") == "The cart"
    assert old.git("log", "-g", "-1", "--format=%gs", "refs/heads/cart") == "commit: Add cart"
    for name in ("login", "wishlist"):
        assert Tree(old.path / ".worktrees" / name).git("status", "--porcelain", "--branch") == f"## {name}"
    assert [text(old, f".git/worktrees/{name}/HEAD") for name in ("lost", "vanished")] == [
        "ref: refs/heads/lost\n",
        "ref: refs/heads/vanished\n",
    ]
    assert text(old, ".worktrees/forgotten/notes.md") == "notes on forgotten\n"
    assert text(old, ".ralph/memory/cart.md") == "Lessons of cart\n"
    assert {path.name for path in (old.path / ".ralph").rglob("*")} >= {
        *("state.json", "implementation_plan.json", "injections.json", "MEMORY.md"),
        *("merge-rollback.json", "phase-3-complete", "phase-8-complete"),
    }
    plans = old.path / ".pilot/plan"
    assert {str(path.relative_to(plans)) for path in plans.glob("*/*")} == {
        *("in_progress/add_wishlist.md", "active/wishlist.txt", ".locks/add_wishlist.md.lock"),
        *("done/add_coupons.md", "active/old.txt", ".locks/add_coupons.md.lock"),
    }
    assert "deleted" in codes(printed(old.run("undo", "11", "--json"), shapes.UNDO, 1)["failed"][0])
    assert in_state(operations(old), "trashed") == {}
    assert snapshot.pins(old) == []
    snapshot.assert_sound(old, cart)


def test_an_interrupted_undo_is_finished(old):
    assert old.run("undo").code == 0
    folder = old.path / ".git/worktidy"
    (folder / "journal/4.json").rename(folder / "pending/undo-4-99999999.json")  # an undo's first step

    printed(old.run("undo", "--json"), shapes.UNDO, operation="4")

    assert text(old, ".worktrees/forgotten/notes.md") == "notes on forgotten\n"


def test_it_is_emptied_and_its_work_only_by_force(old):
    emptied = printed(old.run("trash", "empty", "--yes", "--json"), shapes.DISK, failed=[])
    assert labels(emptied["removed"]) >= {"worktree login", "branch login", "worktree wishlist"}
    assert labels(emptied["kept"]) >= WORK
    assert set().union(*in_state(operations(old), "trashed").values()) >= WORK
    assert_halfway_is_back(old)

    forced = printed(old.run("trash", "empty", "--force", "--json"), shapes.DISK, failed=[], kept=[])
    assert labels(forced["removed"]) >= WORK
    # The plan was only moved, so whether it still counts as trashed is left open.
    assert set().union(*in_state(operations(old), "trashed").values()) <= {"state add_wishlist.md"}
    assert not [path for path in (old.path / ".git/worktidy").rglob("*") if path.name == "notes.md"]
    assert text(old, ".pilot/plan/done/add_wishlist.md").startswith("# Add wishlist")
    assert list(old.registry) == ["version", "1", "8"]
    assert snapshot.pins(old) == []
    snapshot.assert_sound(old)
