"""A pack gives back what went into it."""

import hashlib
import os
import socket
import tracemalloc

import pytest

from support.packs import picture, tar, tracked, unpack, write
from support.repo import Repo, Tree
from worktidy.core.errors import BadInput, WorktidyError
from worktidy.core.facts import ClassifiedFile, FileKind
from worktidy.git.repository import discover
from worktidy.trash.packs import reading
from worktidy.trash.packs.contents import Contents

MB = 1024 * 1024


def get(repo, path, name):
    return b"".join(reading.stream(path, name, discover(repo.path)))


def odd_tree(repo):
    tree = repo.worktree("cart")
    (tree.path / "to-readme").symlink_to("README.md")
    tree.git("add", "to-readme")
    tree.commit({"src/deep/run.sh": "run\r\n", "src/empty": ""})
    tree.commit({".gitattributes": "*.sh text eol=crlf\n*.md eol=crlf\n"})  # no filter may run on return
    (tree.path / "src/deep/run.sh").chmod(0o700)
    tree.write(".env", "KEY=1\n").chmod(0o600)
    for name in ("manifest.jsonl", "git-entry/HEAD", "caf\udce9\n" + "long" * 40, "run.log", "noise"):
        tree.write(name, os.urandom(MB if name == "noise" else 10))
    os.link(tree.path / "noise", tree.path / "src/same-noise")
    os.utime(tree.write("ancient"), ns=(0, -1_500_000_001))
    (tree.path / "dangling").symlink_to("/no/such/\udcff")
    (tree.path / "hollow").mkdir(0o750)
    os.mkfifo(tree.path / "pipe")
    (tree.path / "src").chmod(0o555)
    tree.path.chmod(0o710)
    return tree


def test_everything_returns_exactly(any_repo):
    tree = odd_tree(any_repo)
    path, checksum = write(tree.path, tracked(tree), tree.entry)
    new_tree, new_entry, lost = unpack(any_repo, path)

    assert (picture(new_tree), picture(new_entry), lost) == (picture(tree.path), picture(tree.entry), [])
    assert (new_tree / "noise").samefile(new_tree / "src/same-noise")
    assert path.stat().st_mode & 0o777 == 0o600 and path.stat().st_size < 1.1 * MB
    assert checksum == hashlib.sha256(path.read_bytes()).hexdigest()
    assert sum(file.from_git for file in reading.listing(path)) == len(tracked(tree))


def test_plain_tar_opens_it(repo, tmp_path):
    tree = odd_tree(repo)
    path, _ = write(tree.path, entry=tree.entry)
    tar("-xpf", path, "-C", path.parent)
    ours, theirs = picture(tree.path), picture(path.parent / "worktree")
    assert {name: facts[0] for name, facts in theirs.items()} == {name: f[0] for name, f in ours.items()}
    assert (path.parent / "git-entry/HEAD").read_text() == "ref: refs/heads/cart\n"


def test_listing_and_single_files(repo):
    tree = odd_tree(repo)
    for name in ("node_modules/a/index.js", "node_modules/b/index.js", "node_modules/b/npm.log", "x.pyc"):
        tree.write(name, "12345")
    path, _ = write(tree.path, tracked(tree), tree.entry)

    with reading.read(path) as pack:
        assert list(pack.members())
        manifest = pack.manifest
    files = {file.name: (file.kind, file.size, file.from_git) for file in reading.listing(path)}
    assert files["noise"] == files["src/same-noise"] == (FileKind.WORK, MB, False)
    assert files["node_modules/b/npm.log"] == (FileKind.INCIDENTAL, 5, False)
    assert files["README.md"] == (FileKind.RECREATABLE, 5, True) and files[".git/HEAD"][0] is None
    dropped = [["node_modules", "npm install"]]
    assert (manifest.output, manifest.dropped) == (dropped, ["x.pyc"])
    for name in ("noise", "src/same-noise", "README.md", "src/empty", ".git"):
        assert get(repo, path, name) == (tree.path / name).read_bytes()
    assert (get(repo, path, "to-readme"), get(repo, path, "dangling")) == (b"README.md", b"/no/such/\xff")
    assert get(repo, path, ".git/index") == (tree.entry / "index").read_bytes()
    refusals = {
        "node_modules/a/index.js": "npm install",
        "x.pyc": "deleted to free space",
        "src": "folder",
        "no": "no file",
    }
    for name, said in refusals.items():
        with pytest.raises(BadInput, match=said):
            get(repo, path, name)
    assert os.listdir(unpack(repo, path)[0] / "node_modules") == ["b"]


def test_sparse_files_stay_sparse_and_sockets_are_skipped(repo, tmp_path):
    (top := tmp_path / "top").mkdir()
    for name, size in {"disk-\udce9.img": 200 * 1024 * MB, "small.img": 3 * MB}.items():
        with open(top / name, "wb") as file:
            file.seek(size // 2)
            file.write(b"middle")
            file.truncate(size)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("top/socket")
    path, _ = write(top)
    tar("-xf", path, "-C", path.parent)

    for made in (unpack(repo, path)[0], path.parent / "worktree"):
        assert sorted(os.listdir(made)) == ["disk-\udce9.img", "small.img"]
        with open(made / "disk-\udce9.img", "rb") as file:
            assert file.seek(0, os.SEEK_END) == 200 * 1024 * MB and os.fstat(file.fileno()).st_blocks < 10_000
            file.seek(100 * 1024 * MB)
            assert file.read(7) == b"middle\0"
    assert get(repo, path, "small.img") == (top / "small.img").read_bytes()


@pytest.mark.parametrize("make", [lambda p: p.write_text("done\n"), lambda p: p.symlink_to("shop")])
def test_single_file_or_link(repo, tmp_path, make):
    make(signal := tmp_path / "signal")
    files = [ClassifiedFile("", signal.lstat(), FileKind.WORK)]
    path, _ = write(signal, files=files)
    assert picture(unpack(repo, path)[0]) == picture(signal)
    assert Contents(signal, None, files).stamps.is_unchanged()


def test_entry_alone(repo, tmp_path):
    entry = repo.worktree("cart").entry
    tree, new_entry, _ = unpack(repo, write(tmp_path / "gone", entry=entry)[0])
    assert not tree.exists() and picture(new_entry) == picture(entry)
    assert Contents(tmp_path / "gone", None, []).stamps.is_unchanged()


def test_submodule_files_come_from_the_entry(repo, tmp_path):
    library = Repo.create(tmp_path / "library")
    library.commit({"lib.py": "only in the library\n"})
    tree = repo.worktree("cart")
    tree.git("submodule", "add", "-q", library.path, "vendor/lib")
    held = tracked(Tree(tree.path / "vendor/lib"), "vendor/lib/", "modules/vendor/lib")
    path, _ = write(tree.path, held, tree.entry)
    assert get(repo, path, "vendor/lib/lib.py") == b"only in the library\n"
    assert picture(unpack(repo, path)[0]) == picture(tree.path)


def test_lost_blob_costs_only_its_file(repo):
    tree = repo.worktree("cart")
    path, _ = write(tree.path, tracked(tree) | {"README.md": ("1" * 40, "")})
    made, _, lost = unpack(repo, path)
    assert lost == ["README.md"] and sorted(os.listdir(made)) == [".git", ".gitignore", "cart.txt"]
    with pytest.raises(WorktidyError, match="no longer has"):
        get(repo, path, "README.md")


@pytest.mark.slow
def test_large_files_stream(repo):
    tree = repo.worktree("cart")
    tree.commit({"held.bin": b"held" * 6 * MB})
    tree.write("saved.bin", os.urandom(24 * MB))
    tracemalloc.start()
    try:
        path, _ = write(tree.path, tracked(tree))
        made = unpack(repo, path)[0]
        for name in ("held.bin", "saved.bin"):
            assert sum(map(len, reading.stream(path, name, discover(repo.path)))) == 24 * MB
        assert tracemalloc.get_traced_memory()[1] < 8 * MB
    finally:
        tracemalloc.stop()
    assert picture(made) == picture(tree.path)
