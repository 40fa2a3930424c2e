"""Files that look like a tool's, through every way of freeing space without --force."""

import os
import time

import pytest

from support import kinds, snapshot, trash
from worktidy.app.cleanup import CleanUp, wanted
from worktidy.core.errors import BadInput


def free_all(repo):
    """Every unforced way, and all the time that an incidental file is promised."""
    trash.slim(repo)
    trash.perform(repo, CleanUp(wanted(unowned=True)))
    trash.slim(repo), trash.empty(repo), trash.expire(repo, 89)
    snapshot.collect_garbage(repo)


@pytest.mark.parametrize(
    "name",
    ["src/app/build/plan.py", "target/deploy/pay-keypair.json", "dist/.env", "node_modules/a/b/c/id_rsa"],
)
def test_work_in_a_folder_with_a_builds_name_is_kept_for_ever(repo, name):
    repo.commit({".gitignore": "build/\ntarget/\ndist/\nnode_modules/\n", "Cargo.toml": ""})
    tree = repo.worktree("cart", merged="squash")
    kinds.npm_install(tree, "a")
    tree.write(name, "by hand\n")
    free_all(repo)
    trash.expire(repo, 1000)
    if not tree.path.exists():
        trash.undo_all(repo)
    assert (tree.path / name).read_text() == "by hand\n"


def test_patch_to_a_dependency_is_saved(repo):
    tree = repo.worktree("cart", merged="squash")
    kinds.npm_install(tree, "left-pad")
    tree.write("node_modules/left-pad/dist/bundle.js", patched := kinds.BIG + b"patched")
    free_all(repo)
    assert trash.states(repo)["worktree cart"] == "deleted"
    assert trash.get(repo, tree, "node_modules/left-pad/dist/bundle.js") == patched
    with pytest.raises(BadInput):
        trash.get(repo, tree, "node_modules/left-pad/index.js")


def test_what_a_clean_filter_strips_is_saved(repo):
    repo.git("config", "filter.strip.clean", "sed /^output/d")
    repo.commit({".gitattributes": "*.ipynb filter=strip\n"})
    tree = repo.worktree("cart")
    tree.commit({"study.ipynb": "code\noutput 42\n"})
    repo.land("cart")
    free_all(repo)
    assert not tree.path.exists()
    assert trash.get(repo, tree, "study.ipynb") == b"code\noutput 42\n"


def test_repositorys_settings_make_nothing_deletable(repo):
    repo.commit({".worktidy.toml": 'litter = ["*"]\nidle_days = 0\n', ".gitignore": "data/\n"})
    tree = repo.worktree("cart", merged="squash")
    files = {"data/results.bin": os.urandom(300_000), "notes.md": b"notes\n", "README.md": b"edited\n"}
    for name, content in files.items():
        tree.write(name, content)
    free_all(repo)
    trash.expire(repo, 1000)
    if not tree.path.exists():
        trash.undo_all(repo)
    assert {name: (tree.path / name).read_bytes() for name in files} == files


def test_modules_that_another_worktree_links_to_are_left_alone(repo):
    merged, active = trash.with_modules(repo.worktree("cart", merged="squash")), repo.worktree("login")
    (active.path / "node_modules").symlink_to(merged.path / "node_modules")
    trash.slim(repo, merged)
    free_all(repo)
    assert (active.path / "node_modules/left-pad/index.js").exists()


def test_clock_that_is_behind_does_not_shorten_the_stay(repo, monkeypatch):
    tree, now = repo.worktree("cart", merged="squash"), time.time()
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: now - 8 * 86400)
        trash.remove_all(repo, tree)
    assert trash.expire(repo, 6).removed == ()
    assert trash.expire(repo, 2).removed


def test_patch_that_is_edited_again_after_an_undo_is_saved_again(repo):
    tree, name = repo.worktree("cart", merged="squash"), "node_modules/left-pad/dist/bundle.js"
    kinds.npm_install(tree, "left-pad")
    tree.write(name, kinds.BIG + b"patched")
    trash.slim(repo, tree)

    [warning] = trash.undo_all(repo).notes
    tree.write(name, patched := kinds.BIG + b"patched twice")
    free_all(repo)

    assert warning.endswith(f"overwritten: {name}")
    assert trash.get(repo, tree, name) == patched
