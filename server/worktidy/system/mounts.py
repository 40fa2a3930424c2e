"""Where bind mounts show a folder. Only text is read, so no dead network disk can hang it."""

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
    """As one process sees the mounts. It is empty where the system has no such table."""

    def __init__(self, process: int | str = "self") -> None:
        mounts = _FIRMLINKS if sys.platform == "darwin" else tuple(_read(process))
        self._at = {mount.point: mount for mount in mounts}  # the later hides the earlier
        self._of_device: dict[str, list[Mount]] = defaultdict(list)
        for mount in self._at.values():
            self._of_device[mount.device].append(mount)

    def locate(self, path: str) -> tuple[str, str]:
        """A resolved path's device, and its place on that device."""
        point = path = path.rstrip("/") + "/"
        while point and point not in self._at:
            point = point[: point.rfind("/", 0, -1) + 1]
        mount = self._at.get(point)
        return (mount.device, mount.source + path[len(point) :]) if mount else ("", path)

    def showing(self, device: str, place: str) -> Iterator[str]:
        """Each path that leads to a place on a device."""
        for mount in self._of_device.get(device, ()):
            if place.startswith(mount.source):
                path = (mount.point + place[len(mount.source) :]).rstrip("/") or "/"
                if self.locate(path) == (device, place):
                    yield path

    def parts_of(self, device: str, place: str) -> Iterator[Mount]:
        """The mounts that show something inside a place."""
        mounts = self._of_device.get(device, ())
        return (mount for mount in mounts if mount.source.startswith(place) and mount.source != place)


def own() -> MountTable:
    return _own_in(int(time.monotonic()))


@functools.lru_cache(maxsize=1)
def _own_in(second: int) -> MountTable:
    return MountTable()


def _read(process: int | str) -> Iterator[Mount]:
    if sys.platform != "linux":
        return
    try:
        with open(f"/proc/{process}/mountinfo", "rb") as file:
            rows = [row.split(b" ", 5) for row in file]
    except OSError:
        return
    yield from (Mount(row[2].decode(), _folder(row[3]), _folder(row[4])) for row in rows)


def _folder(escaped: bytes) -> str:
    if b"\\" in escaped:
        escaped = re.sub(rb"\\([0-3][0-7]{2})", lambda match: bytes([int(match[1], 8)]), escaped)
    return os.fsdecode(escaped).rstrip("/") + "/"
