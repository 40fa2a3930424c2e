import os
from types import SimpleNamespace

import psutil

from worktidy.system.files import disk_space, fs


def test_file_counts_once_and_only_with_all_its_links(tmp_path):
    one, two = tmp_path / "one", tmp_path / "two"
    one.mkdir(), two.mkdir()
    (one / "big").write_bytes(os.urandom(100_000))
    os.link(one / "big", two / "big")
    folder, big = fs.allocated_bytes(one.stat()), fs.allocated_bytes((one / "big").stat())
    assert (
        disk_space.freed_by_deleting([one])
        == disk_space.freed_by_deleting([one, one, one / "big", tmp_path / "none"])
        == folder
    )
    assert disk_space.freed_by_deleting([one, two]) == 2 * folder + big and big >= 100_000


def test_innermost_mount_decides_whether_blocks_may_be_shared(tmp_path, monkeypatch):
    kinds = {tmp_path.anchor: "ext4", tmp_path / "pool": "ZFS", tmp_path / "pool/tmp": "tmpfs"}
    mounts = [SimpleNamespace(mountpoint=str(place), fstype=kind) for place, kind in kinds.items()]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    answers = [disk_space.may_share_blocks(tmp_path / name) for name in ("pool/a", "pool/tmp/a", "pool2")]
    assert answers == [True, False, False]
