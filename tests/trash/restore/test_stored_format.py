"""A trash of each stored format can still be listed, restored, packed and expired."""

import dataclasses
import json
import stat
import subprocess
import time
import typing
from pathlib import Path

import pytest

from support import snapshot, trash
from support.repo import Repo, Tree
from worktidy.core.changes import Change
from worktidy.trash.store import codec, journal

FIXTURES = Path(__file__).parents[2] / "fixtures"


def unpacked(name, folder):
    """As if each operation had been made just now."""
    subprocess.run(["tar", "-xpzf", FIXTURES / name, "--no-same-owner", "-C", folder], check=True)
    for file in folder.glob("shop/.git/worktidy/journal/*.json"):
        file.write_text(json.dumps(json.loads(file.read_text()) | {"time": time.time()}))
    return Repo((folder / "shop").resolve())


@pytest.fixture
def old(tmp_path):
    return unpacked("trash-v1.tar.gz", tmp_path)


def test_it_is_listed(old):
    operations = old.run("trash", "list", "--json").json["operations"]
    assert [(o["id"], o["title"], [(i["kind"], i["verdict"]) for i in o["items"]]) for o in operations] == [
        ("2", "cleanup 3 --force", [("worktree", "has-work"), ("branch", "has-work"), ("state", "safe")]),
        ("1", "remove login", [("worktree", "safe"), ("branch", "safe")]),
    ]


@pytest.mark.parametrize("is_packed", [False, True])
def test_it_is_restored(old, is_packed):
    if is_packed:
        assert trash.names(trash.slim(old).removed) == ["worktree cart", "worktree login"]
        snapshot.collect_garbage(old)
    assert trash.undo_all(old).notes == trash.undo_all(old).notes == ()

    cart = Tree(old.path / ".worktrees/cart")
    assert cart.git("status", "--porcelain", "--ignored").splitlines() == [
        *("MM README.md", "?? notes.md", "!! .env", "!! node_modules/"),
    ]
    assert stat.S_IMODE((cart.path / ".env").stat().st_mode) == 0o600
    assert cart.git("show", ":README.md", "cart@{1}:dropped.txt") == "staged in cart\ndropped in cart"
    assert cart.git("cat-file", "-p", "refs/worktree/note").endswith("A note")
    assert old.git("config", "branch.cart.description") == "The cart"
    assert Tree(old.path / ".worktrees/login").git("log", "-1", "--format=%s") == "Add login"
    assert (old.path / ".ralph/merge-signals/phase-3-complete").exists()
    assert (list(old.registry), old.registry["3"][0]["branch"]) == (["version", "3", "4"], "cart")
    assert snapshot.pins(old) == []
    snapshot.assert_sound(old, cart)


def test_what_is_safe_in_it_is_emptied(old):
    run = old.run("trash", "empty", "--yes", "--json")
    assert (run.names("removed"), run.names("kept")) == (["login", "login", "phase-3-complete"], ["cart"] * 2)


def test_what_is_safe_in_it_expires(old):
    assert trash.expire(old, 6).removed == ()
    expired = trash.names(trash.expire(old, 2).removed)
    assert expired == ["branch login", "state merge signals of phase 3", "worktree login"]
    assert trash.get(old, "login", ".git/HEAD") == b"ref: refs/heads/login\n"
    trash.expire(old, 1000)
    assert trash.names(trash.undo_all(old).restored) == ["branch cart", "worktree cart"]


def test_every_kind_of_version_1_is_packed_and_expires_but_for_its_work(tmp_path):
    old = unpacked("trash-v1-every-kind.tar.gz", tmp_path)
    packed = trash.slim(old)
    assert trash.names(packed.removed) == [
        "folder forgotten",
        *(f"worktree {n}" for n in ("cart", "login", "wishlist")),
    ]
    trash.undo_all(old, "9")
    assert Tree(old.path / ".worktrees/wishlist").git("status", "--porcelain", "--branch") == "## wishlist"

    assert trash.expire(old, 91).failed == ()

    assert sorted(name for name, state in trash.states(old).items() if state == "trashed") == [
        *("branch cart", "folder forgotten", "state the damaged registry", "worktree cart"),
    ]
    snapshot.collect_garbage(old)
    trash.undo_all(old, "4"), trash.undo_all(old, "3")
    assert Tree(old.path / ".worktrees/cart").git("show", ":README.md") == "staged in cart"
    assert (old.path / ".worktrees/forgotten/notes.md").read_text() == "notes on forgotten\n"


def test_version_2_is_listed_read_and_restored(tmp_path):
    repo = unpacked("trash-v2.tar.gz", tmp_path)
    firsts = [operation.items[0] for operation in trash.operations(repo)]
    assert [(each.item.name, each.state, each.packed, each.archived) for each in firsts] == [
        ("slimmed/target", "trashed", True, False),
        ("erased", "deleted", False, False),
        ("spike", "trashed", True, True),
        ("cart", "trashed", True, False),
        ("login", "trashed", False, False),
    ]
    for name in ("slimmed", "erased", "spike", "cart", "login"):
        assert trash.get(repo, name, "target/by-hand.txt") == f"by hand in {name}\n".encode()
    for pin in snapshot.pins(repo)[1:]:  # what is packed has its copy
        repo.git("update-ref", "-d", pin)
    repo.git("gc", "-q", "--prune=now")

    assert [trash.undo_all(repo, number).notes for number in "5321"] == [()] * 4

    for name, subject in (("cart", "Add cart"), ("spike", "An idea")):
        tree = Tree(repo.path / ".worktrees" / name)
        assert tree.git("status", "--porcelain") == "MM README.md"
        assert tree.git("show", "-s", "--format=%s", "HEAD", ":README.md") == f"{subject}\nstaged in {name}"
        assert stat.S_IMODE((tree.path / ".env").stat().st_mode) == 0o600
        snapshot.assert_sound(tree)
    assert repo.branches() == ["cart", "login", "main", "slimmed", "spike"]


def test_version_2_expires(tmp_path):
    repo = unpacked("trash-v2.tar.gz", tmp_path)
    outcome = trash.expire(repo, 91)
    assert trash.names(outcome.removed) == ["folder slimmed/target"]
    assert trash.names(outcome.kept) == ["branch login", "worktree login"]  # for its target/by-hand.txt
    assert {name.removeprefix("entry-")[0] for name in trash.stored(repo)} == {"1", "2", "3"}


RECORD = "item state moves entries objects packs dependencies archived merged_by"
FIELDS_OF_VERSION_3 = {
    "Operation": "id token time title automatic git_dir root records registry_before is_slim only agent",
    "Record": RECORD,
    "WorktreeRecord": f"{RECORD} entry tip loose_tips targets litter sharers new_branches borrowed",
    "BranchRecord": f"{RECORD} tip targets reflog config",
    "FilesRecord": RECORD,
    "ToolFolderRecord": f"{RECORD} tool worktree",
    "MoveRecord": RECORD,
    "RewriteRecord": f"{RECORD} replacement",
    "EntryRecord": RECORD,
    "RecordedItem": (
        "id kind name verdict reasons work path branch owner merged touched gone files role title"
        " pull_request"
    ),
    "Move": "origin places",
    "Packed": "sha256 place dropped",
    "SavedDependencies": "folders work",
    "Borrowed": "name blob mode mtime_ns",
    "Reason": "code message",
    "Owner": "tool unit",
    "Merged": "target commit by_ancestry",
    "PullRequest": "number state title url base head merged_as tip is_proof",
    "RegistryEntry": "key fields",
    "Litter": "untracked modified by_repository",
    "MakeFolder": "path",
    "Rename": "source destination",
    "WriteFile": "path content before",
    "CreateWorktree": "path branch base commit",
    "AdvanceBranch": "branch old new subject checkout entry absent",
}


def test_version_3_still_has_the_same_fields():
    """The journal is these classes as they are. A change needs a new version, a reader and a fixture."""
    found, pending = {}, [journal.Operation, *journal.Record.__subclasses__(), Change]
    while pending:
        kind = pending.pop()
        pending += typing.get_args(kind)
        if dataclasses.is_dataclass(kind):
            found[kind.__name__] = " ".join(field.name for field in dataclasses.fields(kind))
            pending += typing.get_type_hints(kind).values()
    assert (codec.VERSION, found) == (3, FIELDS_OF_VERSION_3)
