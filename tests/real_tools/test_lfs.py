"""Needs git-lfs on the PATH."""

import os

import pytest

from support.packs import Removed


@pytest.mark.parametrize("committed", [True, False])
def test_unpushed_file_survives_lfs_prune(repo, tmp_path, committed):
    repo.git("lfs", "install")
    repo.commit({".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n"})
    repo.git("init", "-q", "--bare", tmp_path / "origin.git")
    repo.git("remote", "add", "origin", (tmp_path / "origin.git").as_uri())
    repo.git("push", "-q", "origin", "main")
    tree, content = repo.worktree("feat"), os.urandom(50_000)
    file = tree.write("model.bin", content)
    tree.git("add", "model.bin")
    if committed:
        tree.git("commit", "-qm", "Add the model")
    removed = Removed(repo, tree)

    repo.git("lfs", "prune")
    assert not [path for path in (repo.path / ".git/lfs/objects").rglob("*") if path.is_file()]
    removed.undo()

    file.unlink()
    tree.git("checkout", "--", "model.bin")
    assert file.read_bytes() == content
    tree.git("lfs", "fsck")
