"""`trash empty` deletes for good what the trash holds, and nothing else."""

import os
import re

import pytest

from support import faults, snapshot, trash
from support.trash import empty
from worktidy.app.commands.cleanup import Remove
from worktidy.app.commands.empty_trash import EmptyTrash
from worktidy.app.commands.undo import Undo
from worktidy.app.flow import Batch
from worktidy.app.project import Context
from worktidy.core.model import Control


def test_work_stays_until_forced_and_freed_is_told_apart_from_held(repo):
    cart, login = trash.add_work(repo.worktree("cart")), repo.worktree("login", merged="squash")
    cart.write("data.bin", os.urandom(2_000_000))
    trash.with_modules(login)
    staged = cart.git("rev-parse", ":README.md")
    trash.remove_all(repo, cart, login)

    first = repo.run("trash", "empty", "--yes", "--json")
    assert (first.code, first.names("removed"), first.names("kept")) == (0, ["login"] * 2, ["cart"] * 2)
    assert (first.json["freed"] // 10**6, first.json["held"] // 10**6) == (1, 2)

    second = repo.run("trash", "empty", "--force", "--json")
    assert (second.json["freed"], second.json["held"]) == (first.json["held"], 0)
    snapshot.collect_garbage(repo)
    assert not snapshot.has_object(repo, staged)


def test_nothing_goes_without_a_yes(repo):
    trash.remove_all(repo, repo.worktree("cart", merged="squash"))
    assert repo.run("trash", "empty").code == 2
    trash.undo_all(repo)


def test_one_operation_is_emptied_by_its_number(repo):
    first = trash.remove_all(repo, repo.worktree("cart"))
    trash.remove_all(repo, repo.worktree("login"))
    assert empty(repo, first).named_kept
    empty(repo, first, force=True)
    assert trash.names(trash.undo_all(repo).restored) == ["branch login", "worktree login"]


def test_what_was_restored_or_added_after_the_preview_stays(repo):
    cart, login = repo.worktree("cart"), repo.worktree("login")
    trash.remove_all(repo, cart)

    def meanwhile():
        trash.undo_all(repo)
        trash.remove_all(repo, cart, login)

    assert empty(repo, force=True, meanwhile=meanwhile).removed == ()
    assert len(trash.undo_all(repo).restored) == 4


def test_work_that_arrives_after_the_preview_stays(repo):
    tree = repo.worktree("cart", merged="squash")
    trash.remove_all(repo, tree)

    outcome = empty(repo, meanwhile=lambda: (trash.trashed_tree(repo) / "late.txt").write_text("late\n"))

    assert trash.names(outcome.kept) == ["branch cart", "worktree cart"]
    trash.undo_all(repo)
    assert (tree.path / "late.txt").exists()


def test_links_are_never_followed(repo, tmp_path):
    outside = tmp_path / "outside"
    (outside / "folder").mkdir(parents=True)
    (outside / "folder/precious.txt").write_text("precious\n")
    (outside / "folder").chmod(0o555)
    tree = repo.worktree("cart")
    for place in (tree.path, tree.write("a/b/c/d/e/deep.txt").parent, tree.entry):
        (place / "to-folder").symlink_to(outside)
        (place / "to-file").symlink_to(outside / "folder/precious.txt")
        os.link(outside / "folder/precious.txt", place / "hard-link")
    before = snapshot.files(outside)
    trash.remove_all(repo, tree)

    assert len(empty(repo, force=True).removed) == 2

    assert snapshot.files(outside) == before
    assert os.listdir(trash.folder(repo) / "files") == []


def test_link_in_the_place_of_a_trashed_folder_is_not_followed(repo, tmp_path):
    trash.remove_all(repo, repo.worktree("cart"))
    place = trash.trashed_tree(repo)
    place.symlink_to(place.rename(tmp_path / "rescued"))
    empty(repo, force=True)
    assert not place.is_symlink()
    assert (tmp_path / "rescued/cart.txt").exists()


def test_read_only_folders_are_deleted(repo):
    tree = repo.worktree("cart", merged="squash")
    file = tree.write("node_modules/a/b/c/d/index.js")
    file.chmod(0o444)
    tree.write("node_modules/.package-lock.json", '{"packages": {"node_modules/a": {}}}')
    for folder in file.parents[:5]:
        folder.chmod(0o555)
    trash.remove_all(repo, tree)
    assert faults.run_bound_by_permissions(repo, "trash", "empty", "--yes").code == 0
    assert os.listdir(trash.folder(repo) / "files") == []


def test_failed_delete_is_reported_and_offered_again(repo):
    tree = repo.worktree("cart")
    tree.write("data.bin", os.urandom(1_000_000))
    trash.remove_all(repo, tree)
    with faults.refusal_at("data.bin"):
        outcome = empty(repo, force=True)
    assert trash.names(outcome.failed) == ["worktree cart"]
    assert outcome.freed < 1_000_000 < outcome.held
    assert trash.operations(repo)[0].items[0].remains

    assert trash.names(empty(repo).removed) == ["worktree cart"]
    assert os.listdir(trash.folder(repo) / "files") == []


def test_room_is_made_on_a_full_disk(repo):
    trash.remove_all(repo, repo.worktree("cart"))
    with faults.no_room_at("journal/.1.json") as hit:
        outcome = empty(repo, force=True)
    assert hit and len(outcome.removed) == 2
    assert set(trash.states(repo).values()) == {"deleted"}


def test_journal_that_may_not_be_written_keeps_the_item_whole(repo):
    tree = repo.worktree("cart")
    trash.remove_all(repo, tree)
    (trash.folder(repo) / "journal").chmod(0o555)
    run = faults.run_bound_by_permissions(repo, "trash", "empty", "--force")
    (trash.folder(repo) / "journal").chmod(0o755)
    assert run.code == 1
    trash.undo_all(repo)
    assert (tree.path / "cart.txt").exists()


def test_progress_is_told_while_a_folder_is_deleted(repo):
    tree = repo.worktree("cart", merged="squash")
    for number in range(20):
        tree.write(f"package-{number}/__pycache__/a.pyc")
    trash.remove_all(repo, tree)
    told = []
    empty(repo, control=Control(lambda *progress: told.append(progress)))
    deleting = [re.fullmatch(r"Deleting cart: (.+) of (.+ kB)", said) for said, *_ in told]
    sizes = [match.groups() for match in deleting if match]
    assert len(set(sizes)) > 20 and sizes[0][0] == "0 B"
    assert {tuple(count) for _, *count in told} == {(0, 2)}


@pytest.mark.parametrize("is_trashed", [False, True])
def test_a_preview_tells_how_many_bytes_are_checked(repo, is_trashed):
    tree, told = trash.with_build(repo.worktree("cart", merged="squash")), []
    request = Remove(["cart"], repo.path, force=True, free=True, dry_run=True)
    if is_trashed:
        trash.remove_all(repo, tree)
        request = EmptyTrash(dry_run=True)
    Batch.of_one(trash.project(repo), request).begin(Context(), Control(lambda said, *_: told.append(said)))
    assert "Checking cart: 1.0 MB" in told


def test_an_undo_tells_how_many_bytes_are_unpacked(repo):
    tree, told = repo.worktree("cart"), []
    for name in ("one", "two"):
        tree.write(f"{name}.bin", bytes(1_000_000))
    trash.remove_all(repo, tree, free=True)
    trash.perform(repo, Undo(), control=Control(lambda *progress: told.append(progress)))
    assert {("Restoring cart: 1.0 MB", 0, 1), ("Restoring cart: 2.0 MB", 0, 1)} < set(told)


def test_a_large_state_file_that_is_saved_is_named(repo):
    repo.worktree("cart", phase=3, merged="squash")
    signal = repo.complete(3)
    signal.write_text(signal.read_text() + " " * 2_000_000)
    trash.cleanup(repo, 3)
    [note] = [note.text for note in empty(repo).notes if "cannot be made again" in note.text]
    assert note.endswith("it is saved: merge signals of phase 3")


@pytest.mark.skipif(os.name == "nt" or os.geteuid() != 0, reason="only root can give a file away")
@pytest.mark.parametrize("command", ["slim --yes", "trash empty --yes", "trash empty --force"])
@pytest.mark.slow
def test_another_users_files_are_listed_until_they_are_gone(repo, command):
    tree = trash.with_modules(repo.worktree("cart", merged="squash"))
    os.chown(tree.path / "node_modules/left-pad", 12345, 12345)
    trash.remove_all(repo, tree)

    for _ in range(2):
        run = faults.run_bound_by_permissions(repo, *command.split(), "--json")
        assert (run.code, run.names("failed"), run.json["held"] // 10**6) == (1, ["cart"], 1)
    [remains] = trash.operations(repo)[0].items[0].remains
    assert str(remains) in repo.run("trash", "list").out

    assert trash.slim(repo).freed > 10**6 and not remains.exists()
