"""A trash that stored format version 1 wrote can still be listed, restored and emptied."""

import json
import stat
import subprocess
from pathlib import Path

import pytest

from support import snapshot, trash
from support.repo import Repo, Tree

FIXTURE = Path(__file__).parents[2] / "fixtures/trash-v1.tar.gz"


@pytest.fixture
def old(tmp_path):
    subprocess.run(["tar", "-xpzf", FIXTURE, "--no-same-owner", "-C", tmp_path], check=True)
    return Repo((tmp_path / "shop").resolve())


def test_it_is_listed(old):
    operations = old.run("trash", "list", "--json").json["operations"]
    assert [(o["id"], o["title"], [(i["kind"], i["verdict"]) for i in o["items"]]) for o in operations] == [
        ("2", "cleanup 3 --force", [("worktree", "has-work"), ("branch", "has-work"), ("state", "safe")]),
        ("1", "remove login", [("worktree", "safe"), ("branch", "safe")]),
    ]


def test_it_is_restored(old):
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


def test_journal_of_the_same_version_still_has_the_same_fields(old):
    def fields(number):
        journal = json.loads((trash.folder(old) / f"journal/{number}.json").read_text())
        worktree = journal["records"][0]
        return journal["version"], *map(sorted, (journal, worktree, worktree["item"], worktree["entry"]))

    assert fields(trash.remove_all(old, old.worktree("new"))) == fields(2)
