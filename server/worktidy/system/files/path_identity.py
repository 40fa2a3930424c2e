"""Tells whether two paths name one place, despite links, letter case, Unicode forms and bind mounts.

Mounts are known from the mount table alone, so a dead network disk cannot hang it.
"""

import contextlib
import functools
import os
import re
import sys
import time
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path

from worktidy.system.files import macos_privacy

Key = Callable[[str], str]  # gives equal results for two names of one file
_Mounts = dict[str, tuple[str, str]]  # by mount point: its device, and the folder of that which it shows

# macOS shows its data volume twice. Every folder in a mount table ends in "/".
_FIRMLINKS = {"/System/Volumes/Data/": ("data", "/"), "/Users/": ("data", "/Users/")}
_LONG_PREFIX = r"[\\/]{2}\?[\\/](?:(UNC[\\/])|(?=[A-Za-z]:))"
_LINK_HOPS = 40


class MountTable:
    """The mounts as one process sees them. The table is empty if the system has none."""

    def __init__(self, process: int | str = "self") -> None:
        self._by_point = _FIRMLINKS if sys.platform == "darwin" else _read_mounts(process)
        self._by_device: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for point, (device, source) in self._by_point.items():
            self._by_device[device].append((point, source))

    def locate(self, path: str) -> tuple[str, str]:
        """Return a resolved path's device and its path on that device."""
        point = path = path.rstrip("/") + "/"
        while point and point not in self._by_point:
            point = point[: point.rfind("/", 0, -1) + 1]
        device, source = self._by_point.get(point, ("", ""))
        return device, source + path[len(point) :]

    def showing(self, device: str, place: str) -> Iterator[str]:
        """Yield each mounted path that leads to `place` on the device."""
        for point, source in self._by_device.get(device, ()):
            if place.startswith(source):
                path = (point + place[len(source) :]).rstrip("/") or "/"
                if self.locate(path) == (device, place):
                    yield path

    def showing_parts_of(self, device: str, place: str) -> Iterator[str]:
        """Yield each mount point, except the root, that shows something inside `place` on the device."""
        for point, source in self._by_device.get(device, ()):
            if source.startswith(place) and source != place and point != "/":
                yield point.rstrip("/")


def own_mount_table() -> MountTable:
    """Return this process's mount table, which is read again at most once a second."""
    return _own_table_at(int(time.monotonic()))


@functools.lru_cache(maxsize=1)
def _own_table_at(second: int) -> MountTable:
    return MountTable()


def _read_mounts(process: int | str) -> _Mounts:
    if sys.platform == "linux":
        with contextlib.suppress(OSError), open(f"/proc/{process}/mountinfo", "rb") as file:
            rows = (row.split(b" ", 5) for row in file)  # of two at one point, the later hides the earlier
            return {_unescape_folder(row[4]): (row[2].decode(), _unescape_folder(row[3])) for row in rows}
    return {}


def _unescape_folder(escaped: bytes) -> str:
    raw = re.sub(rb"\\([0-3][0-7]{2})", lambda match: bytes([int(match[1], 8)]), escaped)
    return os.fsdecode(raw).rstrip("/") + "/"


def fold_name(text: str) -> str:
    """Normalize case and Unicode form, so that names which a file system may confuse become equal."""
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", text).casefold())


def ignores_case(path: Path | str) -> bool:
    """Return whether the file system ignores case at this path, which need not exist."""
    folder, name = os.path.split(path)
    if name.swapcase() == name or not os.path.lexists(path):
        return ignores_case(folder) if name else sys.platform == "win32"
    return _is_one_entry(path, os.path.join(folder, name.swapcase()))


def key_at(path: Path) -> Key:
    """Return the function by which to compare names in the folder that contains `path`."""
    return fold_name if ignores_case(path) else str


def real(path: Path | str) -> Path:
    """Return the path with all links resolved, and each name spelled as it is on disk."""
    if sys.platform == "win32":  # which looks the names up
        return Path(without_prefix(os.path.realpath(path)))
    return Path(_as_stored(os.path.realpath(path)))


def canonical(path: Path) -> Path:
    """Resolve a path like `real`, but do not follow a link in its last part."""
    if path.name in ("", "..") or (sys.platform == "win32" and not link_target(path)):
        return real(path)
    folder = real(path.parent)
    return folder / _stored_name(os.path.join(folder, ""), path.name)


def places_along(path: str) -> list[str]:
    """Return the canonical paths of each link on the way to a path, and of its target, if that exists."""
    if not os.path.isabs(path) or not os.path.exists(path):
        return []
    here, *rest = Path(path).parts
    links_passed: list[str] = []
    while rest and len(links_passed) < _LINK_HOPS:
        step = os.path.normpath(os.path.join(here, rest.pop(0)))
        if target := link_target(step):
            links_passed.append(step)
            here, *rest = Path(here, without_prefix(target), *rest).parts
        else:
            here = step
    places = (*links_passed, here)
    return [str(canonical(Path(each))) if sys.platform == "win32" else _as_stored(each) for each in places]


def link_target(path: Path | str) -> str:
    """Return where a symlink or a junction points, or "" if the path is neither or cannot be read."""
    try:
        return os.readlink(path)
    except (OSError, ValueError):
        return ""


def is_same(one: Path | None, other: Path | None) -> bool:
    """Return whether two canonical paths are one place, even if nothing is there now."""
    if one is None or other is None or one == other:
        return one == other
    if fold_name(one.name) != fold_name(other.name):  # only a mount gives a folder another name
        return os.fspath(other) in all_paths_to(one)
    if os.path.lexists(one) or os.path.lexists(other) or one == one.parent:
        return _is_one_entry(one, other)
    return (one.name == other.name or ignores_case(one)) and is_same(one.parent, other.parent)


def by_name(paths: Iterable[Path]) -> dict[str, list[Path]]:
    """Group paths by their folded last name, as `find_same` expects them."""
    found: dict[str, list[Path]] = {}
    for path in paths:
        found.setdefault(fold_name(path.name), []).append(path)
    return found


def find_same(path: Path, known: Mapping[str, list[Path]]) -> Path | None:
    """Return the known path that is the same place as `path`, if there is one."""
    alike = [each for name in all_paths_to(path) for each in known.get(fold_name(os.path.basename(name)), ())]
    return path if path in alike else next((each for each in alike if is_same(path, each)), None)


def all_paths_to(path: Path | str) -> tuple[str, ...]:
    """Return a canonical path, followed by the others at which mounts show the same place."""
    return _paths_in(own_mount_table(), os.fspath(path))


@functools.lru_cache(maxsize=4096)
def _paths_in(table: MountTable, path: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys((path, *table.showing(*table.locate(path)))))


def aliases(path: Path) -> list[Path]:
    """Return the other paths at which mounts show a canonical path."""
    return list(map(Path, all_paths_to(path)[1:]))


def is_within(path: Path, folder: Path) -> bool:
    """Return whether a canonical path is the folder or lies under it, through any mount."""
    outer = os.path.normcase(os.path.join(folder, ""))
    return any(os.path.normcase(each + os.sep).startswith(outer) for each in all_paths_to(path))


def innermost(path: Path, folders: Collection[Path]) -> Path | None:
    """Return the deepest of the folders that contains a canonical path, through any mount."""
    ways = (enumerate((each, *each.parents)) for each in (path, *aliases(path)))
    return min((step for way in ways for step in way if step[1] in folders), default=(0, None))[1]


def without_prefix(path: str) -> str:
    r"""Remove Windows's `\\?\` prefix, which only lifts the limit on a path's length."""
    prefix = re.match(_LONG_PREFIX, path) if "?" in path else None
    return ("\\\\" if prefix[1] else "") + path[prefix.end() :] if prefix else path


def _as_stored(path: str) -> str:
    """Return a POSIX path that leads through no link, with each name spelled as it is on disk."""
    found = ""
    for name in filter(None, path.split("/")):
        found += "/" + _stored_name(found + "/", name)
    return found or "/"


def _stored_name(folder: str, name: str) -> str:
    """Return `name` as it is spelled on disk in `folder`, which must end in a separator."""
    # The folder is listed only if another spelling of the name exists too.
    if not _has_variant(folder, name) or macos_privacy.is_off_limits(folder[:-1]):
        return name
    try:
        status = os.stat(folder)
        names, by_fold = _names_in(folder, status.st_ino, status.st_mtime_ns)
    except OSError:
        return name
    return name if name in names or not os.path.lexists(folder + name) else by_fold.get(fold_name(name), name)


def _has_variant(folder: str, name: str) -> bool:
    """Return whether the name exists in another case or Unicode form."""
    variants = {name.swapcase()}
    if not name.isascii():
        variants |= {unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name), name.lower()}
    return any(os.path.lexists(folder + other) for other in variants - {name})


@functools.lru_cache(maxsize=256)
def _names_in(folder: str, *stamp: int) -> tuple[frozenset[str], dict[str, str]]:
    names = os.listdir(folder)
    return frozenset(names), {fold_name(name): name for name in names}


def _is_one_entry(one: Path | str, other: Path | str) -> bool:
    try:
        status = os.lstat(one)
        return bool(status.st_ino) and os.path.samestat(status, os.lstat(other))
    except (OSError, ValueError):
        return False
