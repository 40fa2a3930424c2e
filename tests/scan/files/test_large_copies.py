"""A large file that equals the main checkout's is read once, until either of them changes."""

import os

import pytest

from support.verdicts import exclude, finished
from worktidy.app.project import Project
from worktidy.scan.files import duplicates


@pytest.mark.parametrize("edited", ["the copy", "the original"])
def test_an_edit_shows_even_with_its_time_put_back(repo, monkeypatch, edited):
    exclude(repo, "model.bin")
    tree = finished(repo)
    files = {"the copy": tree.path / "model.bin", "the original": repo.path / "model.bin"}
    for file in files.values():
        file.write_bytes(b"weights " * 2**20)
    reads, read_both = [], duplicates._compare_bytes
    monkeypatch.setattr(duplicates, "_compare_bytes", lambda *pair: reads.append(pair) or read_both(*pair))
    monkeypatch.setattr(duplicates, "_SETTLED_NS", -(10**9))

    def holds_work():
        return bool(next(i for i in Project.open(repo.path).status().items if i.path == tree.path).work)

    assert (holds_work(), holds_work(), len(reads)) == (False, False, 1)
    then = files[edited].stat()
    with files[edited].open("r+b") as file:
        file.write(b"W")
    os.utime(files[edited], ns=(then.st_atime_ns, then.st_mtime_ns))
    assert holds_work()
