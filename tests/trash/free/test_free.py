"""`--free`, `archive` and `slim` give the space back, and an undo still restores the work."""

import os
import stat
import subprocess

import pytest

from support import snapshot, trash
from support.packs import files_for
from support.verdicts import backdate, backdate_files
from worktidy.app.commands.cleanup import CleanUp, scope_from_options
from worktidy.app.commands.empty_trash import EmptyTrash
from worktidy.app.commands.free_space import Slim

MB = 1_000_000


def used(folder):
    return (
        int(subprocess.run(["du", "-sk", folder], capture_output=True, check=True).stdout.split()[0]) * 1024
    )


def work_of(tree):
    return {name: facts for name, facts in files_for("packed", tree).items() if "target" not in name}


@pytest.mark.parametrize(
    "command", ["cleanup 3 --force --free", "remove cart --force --free", "archive cart -y"]
)
def test_space_is_back_when_the_command_returns(repo, tmp_path, command):
    repo.commit({"assets/film.bin": os.urandom(3 * MB)})
    tree = trash.with_build(trash.add_work(repo.worktree("cart", phase=3)), 3 * MB)
    before, size, disk = work_of(tree), used(tree.path), used(tmp_path)

    foreseen = repo.run(*command.split(), "--dry-run", "--json").json
    run = repo.run(*command.split(), "--json")

    assert run.code == 0 and disk - used(tmp_path) > 0.95 * size
    assert run.json["freed"] == pytest.approx(disk - used(tmp_path), rel=0.03)
    assert foreseen["freed"] == pytest.approx(run.json["freed"], rel=0.03)
    assert [each["path"] for each in run.json["dropped"]] == [str(tree.path / "target")]
    snapshot.collect_garbage(repo)
    undone = repo.run("undo")
    assert (undone.code, "target" in undone.out + undone.err) == (0, True)
    assert work_of(tree) == before and tree.git("show", ":README.md") == "staged in cart"
    assert trash.stored(repo) == []


@pytest.mark.parametrize("has_work", [False, True])
def test_large_file_that_was_squashed_into_main_is_not_copied(repo, has_work):
    tree = repo.worktree("cart")
    tree.commit({"film.bin": os.urandom(3 * MB)})
    repo.land("cart")
    outcome = trash.remove(repo, trash.add_work(tree) if has_work else tree, free=True)
    assert outcome.freed > 2.9 * MB and outcome.held < 0.1 * MB


def test_copy_of_unmerged_commits_is_not_called_freed(repo):
    tree = repo.worktree("cart")
    tree.commit({"film.bin": os.urandom(3 * MB)})
    repo.git("repack", "-adq")  # a loose object would only be linked
    assert trash.remove(repo, tree, free=True, dry_run=True).freed < 0.1 * MB
    outcome = trash.remove(repo, tree, free=True)
    assert outcome.freed < 0.1 * MB and outcome.held > 3 * MB


@pytest.mark.parametrize("is_in_main", [False, True])
@pytest.mark.parametrize("how", ["slim", "free", "empty"])
@pytest.mark.slow
def test_hard_links_count_only_when_the_last_goes(repo, tmp_path, how, is_in_main):
    trees = [trash.with_build(repo.worktree(name, merged="squash"), 2 * MB) for name in ("cart", "login")]
    (trees[1].path / "target/debug/app").unlink()
    for link in [trees[1].path / "target/debug/app", *[repo.path / "app"] * is_in_main]:
        os.link(trees[0].path / "target/debug/app", link)
    if how == "empty":
        trash.remove_all(repo, *trees)
    run = {
        "slim": lambda dry: trash.perform(repo, Slim(None, repo.path, dry_run=dry)),
        "free": lambda dry: trash.remove(repo, *trees, free=True, dry_run=dry),
        "empty": lambda dry: trash.perform(repo, EmptyTrash(dry_run=dry)),
    }[how]

    foreseen, done = run(True), run(False)

    assert foreseen.freed // MB == done.freed // MB == (0 if is_in_main else 2)
    assert done.held < 0.1 * MB


def test_archive_keeps_branches_and_goes_only_when_forced_by_number(repo):
    dirty, loose = trash.add_work(repo.worktree("cart")), repo.worktree("spike", merged="squash")
    loose.git("switch", "-q", "--detach")
    tip = loose.commit({"idea.txt": "idea\n"})
    clean = repo.worktree("clean", merged="squash")
    result = repo.run("archive", "--yes", "--json", dirty.path, "spike", clean.path).json
    operation = result["operation"]
    assert "the new branch archive/spike holds the commits of spike" in result["notes"]
    assert repo.branches() == ["archive/spike", "cart", "clean", "main", "spike"]
    assert repo.git("rev-parse", "archive/spike") == tip

    assert trash.expire(repo, 10_000).removed == ()
    for arguments, code in ((["--yes"], 0), (["--force"], 0), (["--yes", operation], 3)):
        run = repo.run("trash", "empty", *arguments, "--json")
        assert (run.code, run.json["removed"], len(run.json["kept"])) == (code, [], 3)
    [listed] = repo.run("trash", "list", "--json").json["operations"]
    assert {(i["state"], i["packed"], i["archived"], i["expires"]) for i in listed["items"]} == {
        ("trashed", True, True, None)
    }

    trash.undo_all(repo, only=[loose])
    assert loose.git("rev-parse", "HEAD") == tip and "archive/spike" not in repo.branches()
    assert repo.run("trash", "empty", "--force", operation).code == 0
    assert trash.stored(repo) == [] and "cart" in repo.branches()


def test_archive_refuses_what_is_in_use_or_is_no_worktree(repo, sleeper):
    sleeper(repo.worktree("cart").path)
    repo.git("branch", "spare")
    assert [repo.run("archive", "--yes", name).code for name in ("cart", "spare", "unknown")] == [3, 2, 2]
    assert not trash.folder(repo).exists()


def test_cleanup_archives_what_is_finished_but_holds_work(repo):
    cart, login = trash.finished_phase(repo)
    backdate_files(cart.path, days=2)
    backdate(cart.git("rev-parse", "--path-format=absolute", "--git-path", "index").strip(), days=2)
    active, before = trash.add_work(repo.worktree("active")), work_of(cart)

    run = repo.run("cleanup", "--archive", "--yes", "--json")

    assert (run.code, run.json["failed"]) == (0, [])
    assert [tree.path.exists() for tree in (cart, login, active)] == [False, False, True]
    assert repo.branches() == ["active", "cart", "main"]
    trash.empty(repo, force=True)
    assert trash.names(trash.undo_all(repo).restored) == ["worktree cart"]
    assert work_of(cart) == before


def test_named_worktree_is_slimmed_though_it_is_not_finished(repo):
    tree = trash.with_modules(trash.with_build(trash.add_work(repo.worktree("cart"))))
    tree.write("target/by-hand.txt", "by hand\n")
    tree.write("node_modules/by-hand.js")
    assert trash.slim(repo).removed == ()

    assert trash.slim(repo, tree).freed > 2 * MB

    assert sorted(os.listdir(tree.path)) == [
        ".env",
        ".git",
        ".gitignore",
        "README.md",
        "cart.txt",
        "notes.md",
    ]
    assert {"target/by-hand.txt", "node_modules/by-hand.js"} <= trash.show(repo, tree).keys()
    assert trash.get(repo, tree, "target/by-hand.txt") == b"by hand\n"
    undone = trash.undo_all(repo, only=[tree])
    assert [item.name for item in undone.restored] == ["cart/target"]
    assert {each.folder for each in undone.dropped} == {"target", "node_modules"}
    assert (tree.path / "target/by-hand.txt").exists()


def test_slimmed_folder_does_not_replace_a_new_build(repo):
    tree = trash.with_build(repo.worktree("cart"))
    trash.slim(repo, tree)
    before = snapshot.files(trash.with_build(tree).path)
    assert trash.undo(repo).kept
    assert snapshot.files(tree.path) == before


def test_named_worktree_that_is_in_use_is_not_slimmed(repo, sleeper):
    tree = trash.with_build(repo.worktree("cart"))
    sleeper(tree.path)
    assert repo.run("slim", "--yes", "cart").code == 3
    assert (tree.path / "target/debug/app").exists()


def test_paused_rebase_and_submodule_outlast_packing(repo, tmp_path):
    repo.git("clone", "-q", repo.path, tmp_path / "library")
    repo.git("submodule", "add", "-q", tmp_path / "library", "library")
    repo.git("commit", "-qm", "Add a library")
    tree = repo.worktree("cart")
    tree.git("submodule", "update", "-q", "--init")
    tree.git("-C", "library", "commit", "-q", "--allow-empty", "-m", "Only here")
    repo.commit({"cart.txt": "theirs\n"})
    tree.git("rebase", "main", check=False)
    before = work_of(tree), snapshot.contents(tree.entry)

    trash.remove_all(repo, tree, free=True)
    snapshot.collect_garbage(repo)
    trash.undo_all(repo)

    assert (work_of(tree), snapshot.contents(tree.entry)) == before
    assert tree.git("-C", "library", "log", "-1", "--format=%s") == "Only here"
    assert "AA cart.txt" in tree.git("status", "--short")


def test_packs_are_as_private_as_the_trash(repo):
    trash.take_to("packed", repo, trash.add_work(repo.worktree("cart")))
    packs = trash.folder(repo) / "packs"
    assert [stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (packs, *packs.iterdir())] == [0, 0, 0]


@pytest.mark.parametrize("has_history", [False, True])
def test_command_with_nothing_to_do_creates_no_file(repo, has_history):
    tree = repo.worktree("cart")
    if has_history:
        trash.remove_all(repo, tree)
        trash.undo_all(repo)
    before = snapshot.contents(repo.path)
    trash.slim(repo), trash.slim(repo, tree), trash.empty(repo), trash.empty(repo, force=True)
    trash.undo(repo), trash.expire(repo), trash.perform(repo, CleanUp(scope_from_options(), archive=True))
    assert snapshot.contents(repo.path) == before


def test_deleted_item_keeps_its_logs_and_old_commits_for_ninety_days(repo):
    repo.commit({".gitignore": "*.log\n"})
    tree = repo.worktree("cart", merged="squash")
    reset_away = tree.commit({"tried.txt": "tried\n"})
    tree.git("reset", "-q", "--hard", "HEAD~")
    tree.write("debug.log", "a clue\n")
    trash.remove_all(repo, tree, force=False)
    trash.expire(repo, 8), trash.expire(repo, 81)
    snapshot.collect_garbage(repo)

    assert set(trash.states(repo).values()) == {"deleted"} and trash.undo(repo).failed
    assert trash.get(repo, tree, "debug.log") == b"a clue\n"
    [copy] = trash.folder(repo).glob("packs/*-objects")
    assert not snapshot.has_object(repo, reset_away)
    assert repo.git("show", f"{reset_away}:tried.txt", env={"GIT_ALTERNATE_OBJECT_DIRECTORIES": str(copy)})

    trash.expire(repo, 2)
    assert trash.stored(repo) == []
