"""A trash of release 8e71233, with an item at each stage. tests/fixtures/README.md lists its operations."""

import base64
import stat

import pytest

from contract import shapes, stored
from contract.shapes import codes, find, label, labels, printed
from lsp.client import until
from support import snapshot
from support.repo import Repo, Tree

pytestmark = pytest.mark.needs("modes", "symlinks")

LOGO = b"\x89PNG\r\n\x1a\n\xff\x00"


def with_branch(name):
    return {f"worktree {name}", f"branch {name}"}


RESTORABLE = {
    "1": with_branch("login"),
    "2": with_branch("cart"),
    "3": with_branch("search"),
    "4": with_branch("wishlist"),
    "5": {"worktree spike"},
    "8": {"branch coupons", "branch upper"},
}
WORK = RESTORABLE["2"] | RESTORABLE["4"] | RESTORABLE["5"] | {"branch upper"}


def unpacked(folder, days_old=0):
    return Repo(stored.unpack("trash-v2-pins.tar.gz", folder, days_old=days_old) / "shop")


@pytest.fixture
def old(tmp_path):
    return unpacked(tmp_path)


def listed(repo):
    operations = printed(repo.run("trash", "list", "--all", "--json"), shapes.TRASH)["operations"]
    return {operation["id"]: operation["items"] for operation in operations}


def those(operations, key, value=True):
    return labels(item for items in operations.values() for item in items if item[key] == value)


def undo(repo, *numbers):
    for number in numbers:
        done = printed(repo.run("undo", number, "--json"), shapes.UNDO, kept=[], failed=[])
        assert labels(done["restored"]) == RESTORABLE[number]


def saved(repo, name, file):
    run = repo.run("trash", "get", name, file)
    assert run.code == 0, run
    return run.out


def worktree(repo, name):
    return Tree(repo.path / ".worktrees" / name)


def assert_merged_is_back(repo, name):
    tree = worktree(repo, name)
    assert tree.git("status", "--porcelain", "--branch") == f"## {name}"
    assert tree.git("log", "-1", "--format=%s") == f"Add {name}"
    assert tree.git("show", f"{name}@{{1}}:dropped.txt") == f"dropped in {name}"
    assert (tree.path / "debug.log").read_text() == f"log of {name}\n"
    snapshot.assert_sound(tree)


def assert_files_are_back(tree):
    name = tree.path.name
    assert tree.git("status", "--porcelain").splitlines() == [
        *("MM README.md", "?? latest.md", "?? logo.png", "?? notes.md", "?? run.sh"),
    ]
    assert tree.git("show", ":README.md", "HEAD@{1}:dropped.txt") == f"staged in {name}\ndropped in {name}"
    assert [(tree.path / file).read_text() for file in ("README.md", "notes.md", ".env")] == [
        *(f"edited in {name}\n", f"notes on {name}\n", f"NAME={name}\n"),
    ]
    assert (tree.path / "logo.png").read_bytes() == LOGO
    assert str((tree.path / "latest.md").readlink()) == "notes.md"
    assert [stat.S_IMODE((tree.path / file).stat().st_mode) for file in (".env", "run.sh")] == [0o600, 0o755]
    snapshot.assert_sound(tree)


def assert_unmerged_is_back(repo, name):
    assert_files_are_back(tree := worktree(repo, name))
    assert tree.git("log", "-1", "--format=%D: %s") == f"HEAD -> {name}: Add {name}"
    assert tree.git("cat-file", "tag", "refs/worktree/note").endswith(f"A note on {name}")
    assert repo.git("config", f"branch.{name}.description") == f"The {name}"


def assert_work_is_back(repo):
    for name in ("cart", "wishlist"):
        assert_unmerged_is_back(repo, name)
    assert_files_are_back(spike := worktree(repo, "spike"))
    assert spike.git("show", "HEAD:loose.txt") == "loose"
    assert repo.git("show", "upper:lower.txt", "upper:upper.txt") == "lower\nupper"


def collect_garbage(repo):
    """Run git's gc, after a command has rolled back the killed cleanup."""
    assert_unmerged_is_back(repo, "halfway")
    # Git's gc overlooks the private refs of a linked worktree, and would leave this one broken.
    worktree(repo, "halfway").git("update-ref", "-d", "refs/worktree/note")
    snapshot.collect_garbage(repo, expire_reflogs=False)


def restore_work_after_gc(repo):
    collect_garbage(repo)
    undo(repo, "2", "4", "5")
    printed(repo.run("undo", "8", "--only", "upper", "--json"), shapes.UNDO, failed=[])
    assert_work_is_back(repo)


def test_it_is_listed_and_read(old):
    operations = listed(old)

    assert {number: labels(operations[number]) for number in RESTORABLE} == RESTORABLE
    assert those(operations, "state", "trashed") >= set().union(*RESTORABLE.values())
    assert those(operations, "state", "deleted") >= with_branch("erased")
    assert those(operations, "packed") >= {"worktree search", "worktree wishlist", "worktree spike"}
    assert those(operations, "packed", False) >= {"worktree login", "worktree cart"}
    assert those(operations, "archived") == {"worktree spike"}
    assert those(operations, "expires", None) >= WORK
    assert find(operations["8"], "branch coupons")["expires"]
    assert find(operations["6"], "worktree erased")["kept_until"]
    assert printed(old.run("status", "--json"), shapes.STATUS)["problems"], "the killed cleanup is named"

    for name, number in {"cart": "2", "wishlist": "4", "spike": "5"}.items():
        shown = printed(old.run("trash", "show", name, "--all", "--json"), shapes.CONTENTS, operation=number)
        files = {file["name"]: file for file in shown["files"]}
        assert (label(shown["item"]), bool(shown["commit"])) == (f"worktree {name}", True)
        assert files.keys() >= {"README.md", "notes.md", "logo.png", ".env", "debug.log"}
        shapes.checked(files["logo.png"], {"kind": "work", "size": len(LOGO), "from_git": False})
        assert saved(old, name, "notes.md") == f"notes on {name}\n"
        logo = printed(old.run("trash", "get", name, "logo.png", "--json"), shapes.FILE, encoding="base64")
        assert base64.b64decode(logo["content"]) == LOGO
    assert shown["dropped"] == [{"path": str(old.path / ".worktrees/spike/target"), "remake": "cargo build"}]
    assert saved(old, "search", "search.txt") == "search\n"  # the pack leaves it to git
    for name in ("login", "search", "erased"):
        assert saved(old, name, "debug.log") == f"log of {name}\n"
        assert saved(old, name, "target/by-hand.txt") == f"by hand in {name}\n"
    assert saved(old, ".worktrees/slimmed/target", "by-hand.txt") == "by hand in slimmed\n"


@pytest.mark.parametrize("first", ["as it is", "after another cleanup and gc"])
def test_it_is_restored(old, first):
    if first == "as it is":
        printed(old.run("undo", "--json"), shapes.UNDO, operation="9")
        assert_unmerged_is_back(old, "halfway")
    else:
        old.git("branch", "another")
        printed(old.run("remove", "another", "--yes", "--json"), shapes.REMOVAL)
        collect_garbage(old)

    undo(old, *RESTORABLE)
    printed(old.run("undo", "7", "--json"), shapes.UNDO, failed=[])

    assert_work_is_back(old)
    for name in ("login", "search"):
        assert_merged_is_back(old, name)
    assert worktree(old, "early").git("status", "--porcelain", "--branch") == "## early"
    assert old.git("log", "-1", "--format=%s", "coupons") == "Add coupons"
    for name in ("login", "cart"):  # nothing of these was dropped
        assert (worktree(old, name).path / "target/debug/app").read_bytes() == bytes(300_000)
        assert (worktree(old, name).path / "target/by-hand.txt").read_text() == f"by hand in {name}\n"
    assert [entry["branch"] for entry in old.registry["8"]] == ["early", "halfway"]
    assert "deleted" in codes(printed(old.run("undo", "6", "--json"), shapes.UNDO, 1)["failed"][0])
    printed(old.run("status", "--json"), shapes.STATUS, problems=[])


def test_emptying_it_leaves_the_work_and_the_saved_files(old):
    emptied = printed(old.run("trash", "empty", "--yes", "--json"), shapes.DISK, failed=[])

    # Whether `login` and `search` go is left open: their by-hand.txt may count as work.
    assert "branch coupons" in labels(emptied["removed"])
    assert labels(emptied["kept"]) >= WORK
    restore_work_after_gc(old)
    for name in ("login", "search", "erased"):
        assert saved(old, name, "debug.log") == f"log of {name}\n"
        assert saved(old, name, "target/by-hand.txt") == f"by hand in {name}\n"


async def test_its_work_outlasts_expiry(tmp_path):
    old = unpacked(tmp_path, days_old=400)
    old.git("branch", "another")

    printed(old.run("remove", "another", "--yes", "--json"), shapes.REMOVAL)
    await until(lambda: "branch coupons" not in those(listed(old), "state", "trashed"))

    restore_work_after_gc(old)


def test_force_deletes_its_work(old):
    printed(old.run("trash", "empty", "--force", "--json"), shapes.DISK, failed=[])
    assert those(listed(old), "state", "trashed") == {"worktree spike"}  # an archive goes only by its number
    printed(old.run("trash", "empty", "--force", "5", "--json"), shapes.DISK, failed=[], kept=[])

    assert those(listed(old), "state", "trashed") == set()
    assert old.run("trash", "get", "wishlist", "notes.md").code != 0
    assert list((old.path / ".git").rglob("notes.md")) == []
    collect_garbage(old)
    assert old.git("log", "--all", "--format=%s", "--grep=Add cart") == ""
