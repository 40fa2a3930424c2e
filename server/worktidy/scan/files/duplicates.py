"""Finds out whether a file's bytes exist outside its checkout, or for a `.env`, all but its ports."""

import contextlib
import functools
import hashlib
import os
import re
import stat
import threading
import time
from codecs import BOM_UTF8
from collections.abc import Callable
from pathlib import Path

from worktidy.git.checkouts import index
from worktidy.git.checkouts.index import Blob
from worktidy.git.runner import Git, GitError
from worktidy.scan.files import shapes
from worktidy.scan.files.rules import FileRules
from worktidy.system.files import fs, own_folders, path_identity

_VERSION = 1
_MIN_CACHED_SIZE = 4 * 1024 * 1024
_SETTLED_NS = 2 * 10**9  # within one tick of a coarse clock, a second write would not show
_CHUNK = 256 * 1024
_LARGEST_HASHED = 16 * 1024 * 1024
_TREES_KEPT = 4
_trees: dict[str, tuple[dict[str, Blob], frozenset[str]]] = {}  # by commit, so every worktree shares them
_trees_lock = threading.Lock()

_HOST = (
    rb"(?:(?:[a-z0-9-]{1,63}\.){0,3}localhost|127(?:\.\d{1,3}){3}|0\.0\.0\.0|\[::1\]|host\.docker\.internal)"
)
_PORT_OF_HOST = rb"(?<![\w.-])(%s):\d{1,5}\b" % _HOST
# A password, a query or a long part of a path could be a secret, so an address that has one does not match.
_ADDRESS = rb"(?:[a-z0-9+]{1,20}://)?%s(?::\d{1,5})?(?:/[a-z0-9_.-]{0,20}){0,3}" % _HOST
_SETS_AN_ADDRESS = rb"""(?xi)(?:export\s+)?(?:
        (?:\w*_|PG|DB|HTTP)?PORT(?:_\w*|\d*)\s*=\s*(["']?)\d{1,5}\1
        |\w+\s*=\s*(["']?)%s(?:,\s*%s)*\2
    )""" % (_ADDRESS, _ADDRESS)
_LONGEST_ADDRESS_LINE = 300


def are_equal(first: str, second: str, *, from_memory: bool = False) -> bool:
    """Return whether two files have the same bytes.

    With `from_memory`, the answer for large files is cached until either gets a new inode, size or time.
    """
    statuses = os.stat(first), os.stat(second)
    if statuses[0].st_size != statuses[1].st_size:
        return False
    is_settled = all(time.time_ns() - max(s.st_mtime_ns, s.st_ctime_ns) > _SETTLED_NS for s in statuses)
    if not (from_memory and is_settled and statuses[0].st_size >= _MIN_CACHED_SIZE):
        return _compare_bytes(first, second)
    stamps = [(s.st_dev, s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in statuses]
    name = hashlib.sha256(fs.encode(f"{first}\0{second}")).hexdigest()[:32]
    cache_file, key = own_folders.in_home("cache") / "copies" / name, repr((_VERSION, stamps)).encode()
    with contextlib.suppress(OSError):
        if (known := cache_file.read_bytes()) in (key + b" True", key + b" False"):
            return known.endswith(b"True")
    answer = _compare_bytes(first, second)
    with contextlib.suppress(OSError):
        cache_file.parent.mkdir(parents=True, exist_ok=True)
        fs.write_atomically(cache_file, b"%s %r" % (key, answer), durable=False)
    return answer


def _compare_bytes(first: str, second: str) -> bool:
    with open(first, "rb") as ours, open(second, "rb") as theirs:
        while chunk := ours.read(_CHUNK):
            if chunk != theirs.read(_CHUNK):
                return False
        return not theirs.read(1)


class Copies:
    """Looks for a checkout's files in the main checkout, in their templates and on the target branch."""

    def __init__(self, git: Git, rules: FileRules, *, from_memory: bool = False) -> None:
        """`from_memory` allows cached comparisons: enough for a verdict, but not for destroying bytes."""
        self._are_equal = functools.partial(are_equal, from_memory=from_memory)
        self._git = git
        self._rules = rules
        self.compared: list[str] = []

    def has_staged(self, name: str, blob: Blob) -> bool:
        """Return whether the target branch has this blob under this name."""
        self.compared.append(name)
        return any(files.get(name) == blob for files, _ in self._targets)

    def has_edit(self, name: str, path: str, status: os.stat_result) -> bool:
        """Return whether the target branch has the edited file under the same name, with the same mode."""
        self.compared.append(name)
        mode = "100755" if status.st_mode & stat.S_IXUSR else "100644"
        theirs = [blob for files, _ in self._targets if (blob := files.get(name)) and blob.mode == mode]
        return bool(theirs) and self._blob_id(path, status) in {blob.oid for blob in theirs}

    def has_file(self, name: str, path: str, status: os.stat_result) -> bool:
        """Return whether the file is empty, or is a copy from the main checkout, a template or the target."""
        self.compared.append(name)
        if status.st_size == 0 or self.is_in_main(name, path) or _equals_its_original(path, self._are_equal):
            return True
        if shapes.is_environment(name) and (
            _adds_only_addresses(path) or _equals_its_original(path, _adds_only_addresses)
        ):
            return True
        oid = self._blob_id(path, status) if self._targets else None
        return any(oid in ids for _, ids in self._targets)

    def has_link(self, name: str, path: str) -> bool:
        """Return whether the link leads to the main checkout's file of that name, or equals its link."""
        if self._rules.main is None or not os.path.lexists(in_main := self._rules.main / name):
            return False
        link = os.readlink(path)
        same_target = os.path.realpath((self._rules.home / name).parent / link) == os.path.realpath(in_main)
        return same_target or (in_main.is_symlink() and os.readlink(in_main) == link)

    def is_in_main(self, name: str, path: str) -> bool:
        if self._rules.main is None or not os.path.isfile(in_main := os.path.join(self._rules.main, name)):
            return False
        real = os.path.realpath(in_main)
        if real == os.path.realpath(path) or path_identity.is_within(
            path_identity.real(real), self._rules.home
        ):
            return False  # a link into this checkout would be left with nothing
        try:
            return (os.path.isfile(path) and self._are_equal(path, in_main)) or (
                shapes.is_environment(name) and _adds_only_addresses(path, in_main)
            )
        except OSError:
            return False

    def _blob_id(self, path: str, status: os.stat_result) -> str | None:
        if status.st_size > _LARGEST_HASHED:
            return None
        try:
            return shapes.blob_id(path, status.st_size, self._rules.targets[0])
        except OSError:
            return None

    @functools.cached_property
    def _targets(self) -> list[tuple[dict[str, Blob], frozenset[str]]]:
        try:
            return [_tree(self._git, commit) for commit in dict.fromkeys(self._rules.targets)]
        except GitError:  # a partial clone may lack the trees
            return []


def _tree(git: Git, commit: str) -> tuple[dict[str, Blob], frozenset[str]]:
    with _trees_lock:
        if commit not in _trees:
            files = index.files_of_commit(git, commit)
            if len(_trees) >= _TREES_KEPT:
                del _trees[next(iter(_trees))]
            _trees[commit] = files, frozenset(blob.oid for blob in files.values())
        return _trees[commit]


def _equals_its_original(path: str, are_equal: Callable[[str, str], bool]) -> bool:
    """Return whether the file equals the template beside it, or the file that it is a backup of."""
    stem, ending = os.path.splitext(path)
    originals = [stem] if ending in (".bak", ".orig", ".old") else []
    for word in ("example", "sample", "template", "dist"):
        originals += [f"{path}.{word}", f"{stem}.{word}{ending}"]
        if ending == ".local":
            originals.append(f"{stem}.{word}")
    with contextlib.suppress(OSError):
        return any(
            os.path.isfile(each) and not os.path.islink(each) and are_equal(path, each) for each in originals
        )
    return False


def _adds_only_addresses(path: str, original: str | None = None) -> bool:
    """Return whether each line is the original's but for a local port, or sets a port or a local address."""
    ours, theirs = _lines(path), _lines(original) if original else set()
    if ours is None or theirs is None:
        return False
    # A comment may be a person's note or an old key, so it is held to the same rule as a setting.
    added = {line.lstrip(b"# ") for line in ours - theirs} - theirs - {b""}
    return all(len(line) < _LONGEST_ADDRESS_LINE and re.fullmatch(_SETS_AN_ADDRESS, line) for line in added)


def _lines(path: str) -> set[bytes] | None:
    """Return a file's lines without the ports of local hosts, or None if it is large or unreadable."""
    try:
        if not os.path.isfile(path) or os.path.getsize(path) > shapes.LARGE:
            return None
        content = Path(path).read_bytes().removeprefix(BOM_UTF8)
    except OSError:
        return None
    return {line.strip() for line in re.sub(_PORT_OF_HOST, rb"\1", content).splitlines()} - {b""}
