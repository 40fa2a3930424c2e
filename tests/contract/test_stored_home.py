"""The home folder's files of release 8e71233, with two repositories. tests/fixtures/README.md has more."""

import pytest

from contract import shapes, stored
from contract.shapes import by_repository, label, outcomes, printed
from support import snapshot
from support.repo import Tree

STRAYS = {"draft": "home/.codex/worktrees/0a1f/draft", "idea": "home/.codex/worktrees/b2c3/idea"}


@pytest.fixture
def top(tmp_path):
    return stored.unpack("home-v1.tar.gz", tmp_path)


def assert_stray_is_back(top, name):
    assert {file.name: file.read_text() for file in (top / STRAYS[name]).iterdir()} == {
        ".git": f"gitdir: /srv/gone/.git/worktrees/{name}\n",
        ".gitignore": "node_modules/\n.env\n",
        "README.md": "shop\n",
        f"{name}.txt": f"{name}\n",
        "notes.md": f"notes on {name}\n",
    }


def assert_worktree_is_back(repository, name):
    tree = Tree(repository / ".claude/worktrees" / name)
    assert tree.git("status", "--porcelain", "--branch") == f"## worktree-{name}"
    assert tree.git("log", "-1", "--format=%s") == f"Add {name}"
    snapshot.assert_sound(tree)


def test_it_is_listed_and_read(top, at_home):
    run = at_home("trash", "list", "--everywhere", "--json")
    listed = printed(run, shapes.many(shapes.TRASH, shapes.TRASHED_ITEM), problems=[])

    assert {each["repository"]: [o["id"] for o in each["operations"]] for each in listed["repositories"]} == {
        str(top / "shop"): ["2", "1"],
        str(top / "blog"): ["1"],
    }
    assert {(label(s), s["operation"], s["state"], s["archived"]) for s in listed["strays"]} == {
        ("folder draft", "1", "trashed", False),
        ("folder idea", "2", "trashed", True),
    }
    for name, place in STRAYS.items():
        run = at_home("trash", "show", name, "--everywhere", "--json")
        [stray] = printed(run, shapes.many(shapes.CONTENTS, {"contents": shapes.CONTENTS}))["strays"]
        assert "notes.md" in [file["name"] for file in stray["contents"]["files"]]
        assert at_home("trash", "get", top / place, "notes.md").out == f"notes on {name}\n"
    assert at_home("trash", "get", "feed", "feed.txt", "--everywhere").out == "feed\n"


def test_it_is_restored(top, at_home):
    undone = printed(at_home("undo", "--everywhere", "--json"), shapes.many(shapes.UNDO), problems=[])

    assert outcomes(undone) == {"folder idea": "restored"}
    assert by_repository(undone, "restored") == {
        "shop": {"worktree vat", "branch worktree-vat"},
        "blog": {"worktree feed", "branch worktree-feed"},
    }
    assert_worktree_is_back(top / "shop", "vat")
    assert_worktree_is_back(top / "blog", "feed")
    assert_stray_is_back(top, "idea")

    assert at_home("undo", "--only", top / STRAYS["draft"]).code == 0
    assert at_home("-C", top / "shop", "undo", "1").code == 0
    assert_stray_is_back(top, "draft")
    assert_worktree_is_back(top / "shop", "coupons")


def test_it_is_emptied_and_its_strays_only_by_force(top, at_home):
    run = at_home("trash", "empty", "--everywhere", "--yes", "--json")
    emptied = printed(run, shapes.many(shapes.DISK), problems=[])

    assert by_repository(emptied, "removed") == {
        "shop": {"worktree vat", "branch worktree-vat", "worktree coupons", "branch worktree-coupons"},
        "blog": {"worktree feed", "branch worktree-feed"},
    }
    assert outcomes(emptied) == {"folder draft": "kept", "folder idea": "kept"}

    store = top / "home/.local/share/worktidy/strays.git"
    assert at_home("-C", store, "trash", "empty", "--force", "2").code == 0
    assert at_home("trash", "get", top / STRAYS["idea"], "notes.md").code != 0
    assert at_home("undo", "--only", top / STRAYS["draft"]).code == 0
    assert_stray_is_back(top, "draft")
