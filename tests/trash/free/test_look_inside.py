"""`trash list`, `show` and `get` at every stage, and undoing a part or nothing."""

import shutil

import pytest

from support import faults, snapshot, trash
from support.repo import Tree
from worktidy.core.errors import BadInput

pytestmark = pytest.mark.slow

each_stage = pytest.mark.parametrize("stage", [*trash.STAGES, "deleted"])


@each_stage
def test_files_are_listed_and_read(repo, tmp_path, stage):
    repo.git("clone", "-q", repo.path, tmp_path / "library")
    repo.git("submodule", "add", "-q", tmp_path / "library", "library")
    repo.commit({".gitignore": "*.log\n"})
    tree = trash.with_build(repo.worktree("cart", "feature/cart", merged="squash"))
    tree.git("submodule", "update", "-q", "--init")
    tree.write("debug.log", b"\xff\0\r\n")
    (tree.path / "link.log").symlink_to(repo.path / "README.md")
    (tree.entry / "NOTE").write_text("in the entry\n")
    trash.take_to(stage, repo, tree)

    kinds = trash.show(repo, tree)
    assert [kinds[name] for name in ("debug.log", "cart.txt", ".git/NOTE")] == [
        "incidental",
        "re-creatable",
        None,
    ]
    assert ("target/debug/app" in kinds) == (stage == "trashed")
    for name in (tree.path, "../cart", "cart", "feature/cart"):
        assert trash.get(repo, name, "debug.log") == b"\xff\0\r\n"
    assert trash.get(repo, tree, str(tree.path / "cart.txt")) == b"cart\n"
    assert trash.get(repo, tree, "library/README.md") == b"shop\n"
    assert trash.get(repo, tree, ".git/NOTE") == b"in the entry\n"
    assert trash.get(repo, tree, "link.log") == bytes(repo.path / "README.md")
    for name in ("missing", "library", "../shop/README.md", "link.log/x", str(repo.path / "README.md"), ""):
        with pytest.raises(BadInput):
            trash.get(repo, tree, name)

    listed = trash.operations(repo)[0].items[0]
    assert (listed.state == "deleted", listed.packed, listed.expires is None, listed.kept_until is None) == {
        "trashed": (False, False, False, True),
        "packed": (False, True, False, True),
        "archived": (False, True, True, True),
        "deleted": (True, False, True, False),
    }[stage]


def test_through_the_command_line(repo):
    tree = trash.with_modules(trash.add_work(repo.worktree("cart")))
    trash.take_to("packed", repo, tree)
    shown, dropped = (
        repo.run("trash", "show", "cart"),
        repo.run("trash", "get", "cart", "node_modules/left-pad/index.js"),
    )
    assert "notes.md" in shown.out and "npm install" in shown.out
    assert repo.run("trash", "get", tree.path, ".env").out == "SECRET=cart\n"
    assert (dropped.code, dropped.out, "npm install" in dropped.err) == (2, "", True)
    assert "cart" in repo.run("trash", "show", "crat").err


def test_state_file_before_and_after_its_deletion(repo):
    signal = repo.complete(3)
    content = signal.read_bytes()
    trash.cleanup(repo, 3)
    for _ in range(2):
        assert list(trash.show(repo, signal)) == [signal.name]
        for name in (signal.name, f".ralph/merge-signals/{signal.name}"):
            assert trash.get(repo, signal, name) == content
        trash.empty(repo)
    assert set(trash.states(repo).values()) == {"deleted"}
    trash.empty(repo, force=True)
    with pytest.raises(BadInput, match="none of its files is left"):
        trash.get(repo, signal, signal.name)


def test_slimmed_folders_of_one_name_are_told_apart(repo):
    repo.commit({"web/package.json": "{}"})
    tree = trash.with_modules(repo.worktree("cart"))
    for top in (tree, trash.with_modules(Tree(tree.path / "web"))):
        top.write("node_modules/mine.txt", top.path.name)
    trash.slim(repo, tree)
    assert trash.get(repo, tree, "node_modules/mine.txt") == b"cart"
    assert trash.get(repo, tree, "web/node_modules/mine.txt") == b"web"


def test_forgotten_folder_is_packed_and_restored(repo):
    tree = trash.with_modules(repo.worktree("cart", at=repo.path / ".worktrees/cart"))
    tree.write("notes.md", "notes\n")
    shutil.rmtree(tree.entry)
    assert trash.remove(repo, tree, free=True).freed > 900_000
    assert trash.show(repo, tree)["cart.txt"] == "work"
    assert trash.get(repo, tree, "notes.md") == b"notes\n"
    trash.expire(repo, 1000)
    trash.undo_all(repo)
    assert (tree.path / "cart.txt").read_text() == "cart\n"


@pytest.mark.parametrize("stage", ["trashed", "packed"])
def test_worktree_on_another_file_system(repo, stage):
    with trash.other_file_system(repo.path) as top:
        tree = trash.add_work(repo.worktree("cart", at=top / "cart"))
        before = snapshot.contents(top)
        trash.take_to(stage, repo, tree)
        assert bool(list(top.iterdir())) == (stage == "trashed")
        assert trash.get(repo, tree, "notes.md") == b"notes of cart\n"
        trash.undo_all(repo)
        assert snapshot.contents(top) == before


@pytest.mark.parametrize("free", [False, True])
def test_one_item_is_undone_with_its_branch(repo, free):
    cart, login = trash.add_work(repo.worktree("cart")), trash.add_work(repo.worktree("login"))
    trash.remove_all(repo, cart, login, free=free)
    trash.remove_all(repo, repo.worktree("later"))

    run = repo.run("undo", "--only", "../cart", "--json")

    assert (run.code, run.names("restored"), login.path.exists()) == (0, ["cart", "cart"], False)
    with pytest.raises(BadInput, match="nothing was restored"):
        trash.undo(repo, only=[login, "later"])
    snapshot.collect_garbage(repo)
    trash.undo_all(repo, "1")
    assert login.git("show", ":README.md") == "staged in login"


def test_dry_run_foresees_a_clash_and_changes_nothing(repo, tmp_path):
    cart, login = repo.worktree("cart"), trash.with_modules(repo.worktree("login"))
    trash.remove_all(repo, cart, login, free=True)
    cart.path.mkdir()
    before = snapshot.files(tmp_path, skip=[tmp_path / "home"])

    foreseen = repo.run("undo", "--dry-run", "--json")

    assert snapshot.files(tmp_path, skip=[tmp_path / "home"]) == before
    done = repo.run("undo", "--json")
    assert foreseen.names("kept") == ["cart"] and foreseen.json["dry_run"]
    assert [foreseen.json[key] for key in ("restored", "dropped")] == [
        done.json["restored"],
        done.json["dropped"],
    ]


def test_dry_run_foresees_that_the_outer_worktree_must_come_first(repo):
    outer = repo.worktree("cart")
    inner = repo.worktree("login", at=outer.path / "login")
    trash.remove_all(repo, outer, inner)
    foreseen, done = (trash.undo(repo, only=[inner], dry_run=dry_run) for dry_run in (True, False))
    assert foreseen.kept == done.kept != ()


@pytest.mark.parametrize("stage", ["trashed", "archived"])
def test_staged_file_and_detached_commit_are_shown(repo, stage):
    tree = repo.worktree("cart")
    tree.git("switch", "-q", "--detach")
    tip = tree.commit({"alone.txt": "on no branch\n"})
    tree.write("new.py", "only staged\n")
    tree.git("add", "new.py")
    trash.take_to(stage, repo, tree)
    assert [name for name, kind in trash.show(repo, tree).items() if kind == "work"] == ["new.py"]
    assert f"Commit: {tip[:7]}" in repo.run("trash", "show", tree.path).out


def test_what_will_not_expire_is_not_said_to(repo):
    cart, login = (repo.worktree(name, merged="squash") for name in ("cart", "login"))
    trash.remove_all(repo, cart)
    (trash.trashed_tree(repo) / "late.py").write_text("written in the trash\n")
    login.write("draft.py", "a draft\n")
    trash.remove_all(repo, login)
    assert "never expires" in repo.run("trash", "show", "cart").out
    assert [each.expires for each in trash.operations(repo)[0].items] == [None, None]


def test_undo_of_one_item_says_what_became_of_it(repo):
    cart, login = (repo.worktree(name, merged="squash") for name in ("cart", "login"))
    trash.remove_all(repo, cart, login)
    trash.undo_all(repo, only=[cart]), trash.empty(repo)
    for tree, said in ((cart, "restored already"), (login, "deleted")):
        with pytest.raises(BadInput, match=f"has been {said}"):
            trash.undo(repo, only=[tree])


def test_list_fits_the_terminal(repo):
    trash.remove_all(repo, *(repo.worktree(f"a-branch-with-a-rather-long-name-{n}") for n in range(3)))
    assert max(map(len, repo.run("trash", "list", env={"COLUMNS": "80"}).out.splitlines())) <= 80


def test_large_log_is_saved_and_comes_back(repo):
    repo.commit({".gitignore": "*.log\n"})
    tree = repo.worktree("cart")
    content = tree.write("train.log", "loss 0.1\n" * 50_000).read_bytes()
    assert repo.run("archive", "cart", "--yes").code == 0
    assert trash.get(repo, tree, "train.log") == content
    trash.undo_all(repo)
    assert (tree.path / "train.log").read_bytes() == content


def test_file_that_slim_dropped_is_called_by_the_name_that_was_asked_for(repo):
    tree = trash.with_modules(repo.worktree("cart"))
    trash.slim(repo, tree)
    with pytest.raises(BadInput, match=r"^node_modules/left-pad/index\.js was not kept.*npm install"):
        trash.get(repo, tree, "node_modules/left-pad/index.js")


def test_a_tracked_file_that_cannot_be_read_is_listed_and_keeps_the_space(repo):
    tree = repo.worktree("cart")
    tree.write("README.md", "edited\n").chmod(0)
    trash.remove_all(repo, tree)

    shown = faults.run_bound_by_permissions(repo, "trash", "show", "cart")
    freed = faults.run_bound_by_permissions(repo, "slim", "--yes")

    assert (shown.code, "README.md" in shown.out, freed.code) == (0, True, 1)
    trash.undo_all(repo)
    (tree.path / "README.md").chmod(0o600)
    assert (tree.path / "README.md").read_text() == "edited\n"
