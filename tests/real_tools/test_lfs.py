"""Needs git-lfs on the PATH."""

import os

import pytest

from support import trash
from support.packs import Removed


@pytest.mark.parametrize("stage", trash.STAGES)
@pytest.mark.parametrize("committed", [True, False])
def test_unpushed_file_survives_lfs_prune(repo, tmp_path, committed, stage):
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
    removed = Removed(repo, tree, stage)

    repo.git("lfs", "prune")
    left = [path for path in (repo.path / ".git/lfs/objects").rglob("*") if path.is_file()]
    assert len(left) == (committed and stage == "archived")  # only a branch keeps it from git-lfs
    removed.undo()

    assert file.read_bytes() == content
    file.unlink()
    tree.git("checkout", "--", "model.bin")
    assert file.read_bytes() == content
    tree.git("lfs", "fsck")
