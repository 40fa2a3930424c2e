"""Finds the paths at which bind mounts show a folder.

Only the mount table is read, so a dead network disk cannot hang it.
"""

import functools
import os
import re
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple


class Mount(NamedTuple):
    device: str
    source: str  # the folder of its file system that it shows; this and `point` end in "/"
    point: str


# macOS shows its data volume twice.
_FIRMLINKS = (Mount("data", "/", "/System/Volumes/Data/"), Mount("data", "/Users/", "/Users/"))


class MountTable:
    """The mounts as one process sees them. The table is empty if the system has none."""

    def __init__(self, process: int | str = "self") -> None:
        mounts = _FIRMLINKS if sys.platform == "darwin" else tuple(_read(process))
        self._by_point = {mount.point: mount for mount in mounts}  # the later hides the earlier
        self._by_device: dict[str, list[Mount]] = defaultdict(list)
        for mount in self._by_point.values():
            self._by_device[mount.device].append(mount)

    def locate(self, path: str) -> tuple[str, str]:
        """Return a resolved path's device and its path on that device."""
        point = path = path.rstrip("/") + "/"
        while point and point not in self._by_point:
            point = point[: point.rfind("/", 0, -1) + 1]
        mount = self._by_point.get(point)
        return (mount.device, mount.source + path[len(point) :]) if mount else ("", path)

    def showing(self, device: str, place: str) -> Iterator[str]:
        """Yield each mounted path that leads to `place` on the device."""
        for mount in self._by_device.get(device, ()):
            if place.startswith(mount.source):
                path = (mount.point + place[len(mount.source) :]).rstrip("/") or "/"
                if self.locate(path) == (device, place):
                    yield path

    def parts_of(self, device: str, place: str) -> Iterator[Mount]:
        """Return the mounts whose source lies inside `place` on the device."""
        mounts = self._by_device.get(device, ())
        return (mount for mount in mounts if mount.source.startswith(place) and mount.source != place)


def own_mount_table() -> MountTable:
    """Return this process's mount table, which is read again at most once a second."""
    return _own_table_at(int(time.monotonic()))


@functools.lru_cache(maxsize=1)
def _own_table_at(second: int) -> MountTable:
    return MountTable()


def _read(process: int | str) -> Iterator[Mount]:
    if sys.platform != "linux":
        return
    try:
        with open(f"/proc/{process}/mountinfo", "rb") as file:
            rows = [row.split(b" ", 5) for row in file]
    except OSError:
        return
    yield from (Mount(row[2].decode(), _unescape_folder(row[3]), _unescape_folder(row[4])) for row in rows)


def _unescape_folder(escaped: bytes) -> str:
    if b"\\" in escaped:
        escaped = re.sub(rb"\\([0-3][0-7]{2})", lambda match: bytes([int(match[1], 8)]), escaped)
    return os.fsdecode(escaped).rstrip("/") + "/"
