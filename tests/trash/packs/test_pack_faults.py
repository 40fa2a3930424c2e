"""Files that change, disks that fail, and packs that are damaged or were not written by worktidy."""

import io
import json
import os
import tarfile

import pytest

from support.packs import picture, sort, tracked, unpack, write
from worktidy.core.errors import DamagedFile, WorktidyError
from worktidy.system.files import storage
from worktidy.trash import packs

pytestmark = pytest.mark.slow


def edit_and_hide(file):
    status = storage.lstat(file)
    while storage.lstat(file).st_ctime_ns == status.st_ctime_ns:
        file.write_bytes(file.read_bytes().upper())
        os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.parametrize("name", ["notes.md", "README.md"])
@pytest.mark.parametrize("change", [edit_and_hide, os.unlink, lambda file: file.chmod(0o700)])
def test_change_after_sorting(repo, tmp_path, name, change):
    tree = repo.worktree("cart")
    tree.write("notes.md")
    files = list(sort(tree.path, tracked(tree)))
    assert packs.unchanged(tree.path, files)
    change(tree.path / name)
    assert not packs.unchanged(tree.path, files)
    if name == "notes.md":  # what git holds is not read, and may have been dropped to make room
        with pytest.raises(packs.ChangedMeanwhile, match=name):
            write(tree.path, files=files)
        assert not os.listdir(tmp_path / "packs")


def test_new_file_among_dropped_ones_is_a_change(repo):
    tree = repo.worktree("cart")
    tree.write("node_modules/a/index.js")
    files = list(sort(tree.path))
    tree.write("node_modules/a/patch.js")
    assert not packs.unchanged(tree.path, files)


@pytest.mark.needs("posix")
def test_write_that_fails_leaves_no_draft(repo, tmp_path):
    import resource

    tree = repo.worktree("cart")
    tree.write("noise", os.urandom(600_000))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            write(tree.path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not os.listdir(tmp_path / "packs")


def test_draft_that_does_not_read_back_is_refused(repo, tmp_path):
    tree = repo.worktree("cart")
    tree.write("noise", os.urandom(900_000))

    def spoil():
        [draft] = (tmp_path / "packs").iterdir()
        if draft.stat().st_size > 200_000:
            with draft.open("r+b") as file:
                file.seek(100_000)
                file.write(b"spoilt")

    with pytest.raises(WorktidyError, match="read back"):
        write(tree.path, on_progress=spoil)
    assert not os.listdir(tmp_path / "packs")


@pytest.mark.parametrize(
    "damage",
    [lambda b: b"", lambda b: b[:-3], lambda b: b[: len(b) // 2], lambda b: b[:9000] + b"flip" + b[9004:]],
)
def test_damage_is_named(repo, damage):
    tree = repo.worktree("cart")
    tree.write("noise", os.urandom(300_000))
    path, _ = write(tree.path)
    path.write_bytes(damage(path.read_bytes()))
    for read in (packs.listing, lambda path: unpack(repo, path)):
        with pytest.raises(DamagedFile, match=r"item\.tar\.gz"):
            read(path)


def made_up(path, members, rows=(), version=b"1\n"):
    manifest = "".join(json.dumps(row) + "\n" for row in rows).encode()
    first = [("worktidy-pack-version", tarfile.REGTYPE, version), ("worktree", tarfile.DIRTYPE, "")]
    path.parent.mkdir()
    with tarfile.open(path, "w:gz") as archive:
        for name, kind, content in (*first, *members, ("manifest.jsonl", tarfile.REGTYPE, manifest)):
            member = tarfile.TarInfo(name)
            member.type, member.mode = kind, 0o777
            if kind == tarfile.REGTYPE:
                member.size = len(content)
            else:
                member.linkname = content
            archive.addfile(member, io.BytesIO(content) if member.size else None)
    return path


def test_nothing_is_written_outside(repo, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "precious").write_text("precious")
    before = picture(outside)
    link = ("worktree/link", tarfile.SYMTYPE, str(outside))
    to_file = ("worktree/link", tarfile.SYMTYPE, str(outside / "precious"))
    blob = repo.git("rev-parse", "HEAD:README.md")
    held = {"mode": 0o100644, "mtime_ns": 0, "size": 5, "blob": blob, "module": ""}
    cases = [
        ([("worktree/../../outside/new", tarfile.REGTYPE, b"x")], []),
        ([("worktree/..", tarfile.DIRTYPE, "")], []),
        ([(str(outside / "new"), tarfile.REGTYPE, b"x")], []),
        ([link, ("worktree/link/new", tarfile.REGTYPE, b"x")], []),
        ([link, ("worktree/link", tarfile.DIRTYPE, "")], []),
        ([to_file, ("worktree/link", tarfile.REGTYPE, b"x")], []),
        ([to_file, ("worktree/hard", tarfile.LNKTYPE, "worktree/link")], []),
        ([("worktree/hard", tarfile.LNKTYPE, str(outside / "precious"))], []),
        ([link, ("worktree/hard", tarfile.LNKTYPE, "worktree/link/precious")], []),
        ([("worktree/device", tarfile.CHRTYPE, "")], []),
        ([link], [{"git": {**held, "name": "link/new"}}]),
        ([], [{"git": {**held, "name": "../../outside/new"}}]),
        ([], [{"git": {**held, "name": "new", "blob": "HEAD:README.md"}}]),
        ([], [{"git": {**held, "name": "new", "mode": "text"}}]),
        ([], [{"git": {**held, "name": "new", "blob": repo.git("rev-parse", "HEAD")}}]),
    ]
    for number, case in enumerate(cases):
        with pytest.raises(DamagedFile, match="damaged"):
            unpack(repo, made_up(tmp_path / str(number) / "pack", *case))
        assert picture(outside) == before and (outside / "precious").stat().st_nlink == 1


def test_newer_version_is_refused_before_anything_is_made(repo, tmp_path):
    path = made_up(tmp_path / "new/pack", [], version=b"2\n")
    with pytest.raises(DamagedFile, match="newer worktidy"):
        unpack(repo, path)
    assert os.listdir(path.parent) == ["pack"]
