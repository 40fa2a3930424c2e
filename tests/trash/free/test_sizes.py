"""Users are told what takes space, and that a cleanup alone frees none."""

import os
import stat

from support import trash


def test_status_counts_hard_links_once_and_follows_no_link(repo):
    tree = repo.worktree("cart")
    os.link(tree.write("node_modules/big.bin", os.urandom(1_000_000)), tree.path / "node_modules/twin.bin")
    (tree.path / "node_modules/shared").symlink_to(repo.write("huge/data.bin", os.urandom(3_000_000)).parent)

    sizes = {item["path"]: item["size"] for item in repo.run("status", "--sizes", "--json").json["items"]}

    assert sizes[str(tree.path)] // 10**6 == 1
    assert sizes[str(repo.path)] is None
    assert repo.item(tree)["size"] is None


def test_cleanup_says_that_the_space_is_held_and_its_advice_frees_it(repo):
    tree = trash.with_build(repo.worktree("cart"))

    said = repo.run("remove", "--force", tree.path).err
    [operation] = repo.run("trash", "list", "--sizes", "--json").json["operations"]
    advice = " ".join(said.split()).partition("still held; `worktidy ")[2].partition("`")[0]
    done = repo.run(*advice.split(), "--yes", "--json").json

    assert operation["held"] // 10**6 == done["freed"] // 10**6 == 1
    assert done["freed"] + done["held"] == operation["held"]


def test_the_estimate_allows_for_the_copy_of_what_is_staged(repo):
    tree = repo.worktree("cart")
    tree.write("photo.jpg", os.urandom(500_000))
    tree.git("add", "photo.jpg")

    foreseen, done = (repo.run("archive", "cart", "--json", flag).json for flag in ("--dry-run", "--yes"))

    assert done["removed"] and abs(foreseen["freed"] - done["freed"]) < 100_000


def test_trashed_files_are_closed_to_other_users(repo):
    trash.remove_all(repo, repo.worktree("cart"))
    assert (trash.folder(repo) / "files").stat().st_mode & stat.S_IRWXO == 0
