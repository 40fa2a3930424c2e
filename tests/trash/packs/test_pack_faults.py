"""Files that change, disks that fail, and packs that are damaged or were not written by worktidy."""

import io
import json
import os
import tarfile

import pytest

from support import trash
from support.packs import picture, sort, tracked, unpack, write
from worktidy.core.errors import BadInput, DamagedFile
from worktidy.core.model import Control
from worktidy.git.repository import discover
from worktidy.system.files import storage
from worktidy.trash.packs import VERSION, reading
from worktidy.trash.packs.contents import Contents
from worktidy.trash.packs.stamps import ChangedMeanwhile

pytestmark = pytest.mark.slow


def edit_and_hide(file):
    status = storage.lstat(file)
    while storage.lstat(file).st_ctime_ns == status.st_ctime_ns:
        file.write_bytes(file.read_bytes().upper())
        os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.parametrize("name", ["notes.md", "README.md"])
@pytest.mark.parametrize("change", [edit_and_hide, os.unlink, lambda file: file.chmod(0o700)])
def test_change_after_sorting(repo, name, change):
    tree = repo.worktree("cart")
    tree.write("notes.md")
    files = list(sort(tree.path, tracked(tree)))
    contents = Contents(tree.path, None, files)
    assert contents.stamps.is_unchanged()
    change(tree.path / name)
    assert not contents.stamps.is_unchanged()
    if name == "notes.md":  # what git holds is not read, and may have been dropped to make room
        with pytest.raises(ChangedMeanwhile, match=name):
            write(tree.path, files=files)


@pytest.mark.parametrize("gone", ["", "unexpected", "dropped early"])
def test_new_file_among_dropped_ones_is_a_change(repo, gone):
    tree, name = repo.worktree("cart"), "node_modules/a/index.js"
    file = tree.write(name)
    stamps, early = Contents(tree.path, None, sort(tree.path)).stamps, [name] * (gone == "dropped early")
    if gone:
        file.unlink()
    assert stamps.is_unchanged(early) == (gone != "unexpected")
    tree.write("node_modules/a/patch.js")
    assert not stamps.is_unchanged(early)


@pytest.fixture
def noisy(repo):
    """A trashed worktree with a file that does not compress. It must come back, and leave no draft."""
    noise = os.urandom(900_000)
    file = repo.worktree("cart").write("noise", noise)
    trash.remove_all(repo, file.parent)
    yield trash.folder(repo) / "packs"
    assert not [name for name in trash.stored(repo) if ".tar.gz" in name]
    trash.undo_all(repo)
    assert file.read_bytes() == noise


@pytest.mark.needs("posix")
def test_write_that_fails_leaves_no_draft(repo, noisy):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        [failed] = trash.slim(repo).failed
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "too large" in failed.reasons[0].message


def test_draft_that_does_not_read_back_is_refused(repo, noisy):
    def spoil(*progress):
        for draft in noisy.glob(".*.tar.gz.*"):
            if draft.stat().st_size > 200_000:
                with draft.open("r+b") as file:
                    file.seek(100_000)
                    file.write(b"spoilt")

    [failed] = trash.slim(repo, control=Control(spoil)).failed
    assert "read back" in failed.reasons[0].message


@pytest.mark.parametrize(
    "damage",
    [lambda b: b"", lambda b: b[:-3], lambda b: b[: len(b) // 2], lambda b: b[:9000] + b"flip" + b[9004:]],
)
def test_damage_is_named(repo, damage):
    tree = repo.worktree("cart")
    tree.write("noise", os.urandom(300_000))
    path, _ = write(tree.path)
    path.write_bytes(damage(path.read_bytes()))
    for read in (reading.listing, lambda path: unpack(repo, path)):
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
    cases += [
        ([link], [{"folder": [["link/new", 0o40755, 0]]}], b"2\n"),
        ([], [{"folder": [["../../outside/new", 0o40755, 0]]}], b"2\n"),
        ([link], [{"git": [["link/new", *held.values()]]}], b"2\n"),
        ([], [{"git": [["new"]]}], b"2\n"),
        ([], [["git"]], b"2\n"),
    ]
    for number, case in enumerate(cases):
        with pytest.raises(DamagedFile, match="damaged"):
            unpack(repo, made_up(tmp_path / str(number) / "pack", *case))
        assert picture(outside) == before and (outside / "precious").stat().st_nlink == 1


def test_version_1_opens(repo, tmp_path):
    blob = repo.git("rev-parse", "HEAD:README.md")
    held = {
        "name": "src/README.md",
        "mode": 0o100600,
        "mtime_ns": 7000,
        "size": 5,
        "blob": blob,
        "module": "",
    }
    output = {"folder": "dist", "remake": "make", "count": 1, "bytes": 9}
    members = [("worktree/src", tarfile.DIRTYPE, "")]
    path = made_up(tmp_path / "old/pack", members, [{"git": held}, {"output": output}, {"dropped": "a.pyc"}])

    file = unpack(repo, path)[0] / "src/README.md"

    assert (file.read_bytes(), file.stat().st_mtime_ns) == ((repo.path / "README.md").read_bytes(), 7000)
    for name, said in (("dist/app.js", "`make` makes it again"), ("a.pyc", "deleted to free space")):
        with pytest.raises(BadInput, match=said):
            next(reading.stream(path, name, discover(repo.path)))


def test_newer_version_is_refused_before_anything_is_made(repo, tmp_path):
    path = made_up(tmp_path / "new/pack", [], version=b"%d\n" % (VERSION + 1))
    with pytest.raises(DamagedFile, match="newer worktidy"):
        unpack(repo, path)
    assert os.listdir(path.parent) == ["pack"]
