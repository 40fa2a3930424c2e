"""Tells the files that an install wrote from those that were changed or added since."""

import base64
import bisect
import csv
import functools
import glob
import json
import os
import posixpath
import re
import stat
from collections import Counter, defaultdict
from collections.abc import Iterator

from worktidy.scan.files import shapes
from worktidy.scan.files.tools import Tool
from worktidy.system import fs, storage

_SECOND = 10**9
_PAUSE = _SECOND // 10  # an installer that is silent for longer may have ended
_NANOSECONDS_PER_BYTE = 200  # but it takes time to unpack a large file
_LONGEST_INSTALL = 600 * _SECOND
_LONGEST_STALL = 60 * _SECOND
_MANY_FILES = 30
_SITE_PACKAGES = ("lib/*/site-packages", "Lib/site-packages")
_PACKAGE = re.compile(r"(?:.*/)?node_modules/(?:@[^/]+/)?[^/.@][^/]*(?=/)", re.DOTALL)
# Brought back without the packages, these would tell the installer that it has nothing to do.
_BOOKKEEPING = (".pnpm/lock.yaml", ".pnpm-workspace-state.json", ".pnpm-workspace-state-v1.json")

_Files = dict[str, os.stat_result]


class Install:
    """One folder of dependencies. Names are relative to it."""

    def __init__(self, path: str, name: str, tool: Tool) -> None:
        self._path = path
        self._is_node = name.rpartition("/")[2] == "node_modules"
        self._markers = {m: s for m in tool.installed.split() if (s := _regular(f"{path}/{m}"))}
        self._recorded = {} if self._is_node else dict(_records(path))
        self._untouched = self._by_time() if self._markers else {}
        self.has_evidence = bool(self._markers or self._recorded)
        self._lost_evidence = not self.has_evidence and bool(tool.installed or not tool.beside)

    def wrote(self, name: str, status: os.stat_result) -> bool:
        """Whether there is proof that it is as the install left it."""
        if name in self._markers or (self._markers and name in _BOOKKEEPING):
            return True
        if name in self._recorded:
            return stat.S_ISREG(status.st_mode) and self._is_as_recorded(name, status)
        return self._untouched.get(name) == (status.st_mtime_ns, status.st_size)

    def may_drop_large(self, status: os.stat_result) -> bool:
        """With no evidence, size decides. But an undo brings a saved edit back without the evidence."""
        if self._lost_evidence:
            return not (_was_put_back(status) or self._is_unpacked)
        return not self.has_evidence

    @functools.cached_property
    def _is_unpacked(self) -> bool:
        """A file that is edited again no longer shows it, but the folders do."""
        with os.scandir(self._path) as members:
            folders = [self._path, *(each.path for each in members if each.is_dir(follow_symlinks=False))]
        return any(_was_put_back(storage.lstat(folder)) for folder in folders)

    def _is_as_recorded(self, name: str, status: os.stat_result) -> bool:
        checksum, size, recorded_at = self._recorded[name]
        algorithm, _, expected = checksum.partition("=")
        if algorithm not in ("sha256", "sha384", "sha512"):
            return name.endswith(".dist-info/RECORD")
        if size != str(status.st_size):
            return False
        if max(status.st_mtime_ns, status.st_ctime_ns) < recorded_at:
            return True
        actual = shapes.digest(f"{self._path}/{name}", status.st_size, algorithm)
        return base64.urlsafe_b64encode(actual).rstrip(b"=").decode() == expected

    def _by_time(self) -> dict[str, tuple[int, int]]:
        """The marker dates only the last install, so a file must also be as old as its own package."""
        marker = min(self._markers.values(), key=lambda status: status.st_mtime_ns)
        # A copy of the whole folder keeps each mtime, and sets each ctime in no particular order.
        is_copy = marker.st_nlink > 1 or abs(marker.st_ctime_ns - marker.st_mtime_ns) > 2 * _SECOND
        last_change = marker.st_ctime_ns + (_LONGEST_STALL if is_copy else 0)
        files, folders = _tree(self._path)
        packages = self._packages(files)
        found = {n for n, s in files.items() if fs.is_link_status(s) and self._is_installers_link(n)}
        links_here = Counter(status.st_ino for status in files.values() if status.st_nlink > 1)

        def is_in_a_store(status: os.stat_result) -> bool:
            return marker.st_nlink == 1 and status.st_nlink > max(links_here[status.st_ino], 1)

        written: list[_Files] = []
        for package, members in packages.items():
            linked = {n: s for n, s in members.items() if is_in_a_store(s)}
            found.update(name for name in linked if _predates_its_link(name, package, linked[name], folders))
            if len(linked) * 2 <= len(members) or not self._is_node:  # else the others have replaced links
                written.append({name: status for name, status in members.items() if name not in linked})
        found.update(_written_together([members for members in written if members], is_copy))
        return {
            name: (status.st_mtime_ns, status.st_size)
            for name, status in files.items()
            if name in found and _is_before(status.st_mtime_ns, marker.st_mtime_ns, status)
            # Each new link to a store changes the ctime of all the others.
            if status.st_nlink > 1 or _is_before(status.st_ctime_ns, last_change, status)
        }

    def _is_installers_link(self, name: str) -> bool:
        parent = f"/node_modules/{name}".rpartition("/")[0]
        return not self._is_node or re.search(r"/node_modules(/\.bin|/@[^/]+)?$", parent) is not None

    def _packages(self, files: _Files) -> dict[str, _Files]:
        packages: dict[str, _Files] = defaultdict(dict)
        for name, status in files.items():
            if not stat.S_ISREG(status.st_mode):
                continue
            if not self._is_node:
                if "/" in name:
                    packages[name.partition("/")[0]][name] = status
            elif match := _PACKAGE.match(f"node_modules/{name}"):
                packages[match[0].removeprefix("node_modules/")][name] = status
        if not self._is_node:
            return packages
        listed = self._listed_by_npm()
        return {
            package: members
            for package, members in packages.items()
            if f"{package}/package.json" in members and (not listed or package in listed)
        }

    def _listed_by_npm(self) -> set[str]:
        if ".package-lock.json" not in self._markers:
            return set()
        try:
            with storage.open_plain(f"{self._path}/.package-lock.json") as file:
                return {str(key).partition("node_modules/")[2] for key in json.load(file)["packages"]}
        except (ValueError, LookupError, TypeError, RecursionError):
            return set()


def _was_put_back(status: os.stat_result) -> bool:
    return status.st_ctime_ns - status.st_mtime_ns > _PAUSE


def _is_before(moment: int, end: int, status: os.stat_result) -> bool:
    """Clocks tick coarsely. In a tie, saving a small file costs nothing."""
    return moment < end or (moment == end and status.st_size > shapes.LARGE)


def _predates_its_link(name: str, package: str, status: os.stat_result, folders: dict[str, int]) -> bool:
    """A file was in the store before it was linked into a folder, and that folder put in its place."""
    linked_at = min(folders[name.rpartition("/")[0]], folders[package.rpartition("/")[0]])
    return status.st_mtime_ns <= linked_at


def _written_together(packages: list[_Files], is_copy: bool) -> Iterator[str]:
    """An installer writes files without a pause. An edit stands alone in time, after its package."""
    statuses = [status for members in packages for status in members.values()]
    # Some installers keep the mtimes that the files have in their cache.
    kept_times = sum(s.st_ctime_ns - s.st_mtime_ns > _PAUSE for s in statuses) * 2 > len(statuses)

    def time_of(status: os.stat_result) -> int:
        return status.st_ctime_ns if kept_times and not is_copy else status.st_mtime_ns

    starts: list[int] = []
    previous = None
    for moment, size in sorted((time_of(status), status.st_size) for status in statuses):
        if previous is None or moment - previous > _PAUSE + size * _NANOSECONDS_PER_BYTE:
            starts.append(moment)
        previous = moment

    def burst_of(moment: int) -> int:
        return bisect.bisect_right(starts, moment)

    births = []
    for members in packages:
        times = sorted(map(time_of, members.values()))
        usual = times[(len(times) - 1) // 2]
        manifests = (time_of(status) for name, status in members.items() if name.endswith("/package.json"))
        born = min(usual, min(manifests, default=usual))
        births.append(next(moment for moment in times if born - moment <= _LONGEST_STALL))
    installs = set(map(burst_of, births))
    sizes = Counter(burst_of(time_of(status)) for status in statuses)
    for members, born in zip(packages, births, strict=True):
        for name, status in members.items():
            burst, age = burst_of(time_of(status)), time_of(status) - born
            resumed = sizes[burst] >= _MANY_FILES and age <= _LONGEST_STALL
            if 0 <= age <= _LONGEST_INSTALL and (burst in installs or resumed):
                yield name


def _tree(top: str) -> tuple[_Files, dict[str, int]]:
    """Its files and links, and each folder's mtime."""
    start = storage.lstat(top)
    files, folders, pending = {}, {"": start.st_mtime_ns}, [""]
    while pending:
        prefix = pending.pop()
        with os.scandir(fs.reachable(f"{top}/{prefix}")) as entries:
            for entry in entries:
                status = storage.lstat(entry.path)
                if not fs.is_folder_status(status):
                    files[prefix + entry.name] = status
                elif status.st_dev == start.st_dev and not getattr(status, "st_reparse_tag", 0):
                    folders[prefix + entry.name] = status.st_mtime_ns
                    pending.append(f"{prefix}{entry.name}/")
    return files, folders


def _records(top: str) -> Iterator[tuple[str, tuple[str, str, int]]]:
    """What each Python distribution's RECORD says of a file: its hash and size, and when it said so."""
    for pattern in _SITE_PACKAGES:
        for record in glob.glob(f"{pattern}/*.dist-info/RECORD", root_dir=top):
            if status := _regular(f"{top}/{record}"):
                base = record.replace(os.sep, "/").rsplit("/", 2)[0]
                with storage.open_plain(f"{top}/{record}") as file:
                    text = fs.decode(file.read())
                try:
                    rows = [row for row in csv.reader(text.splitlines()) if len(row) == 3]
                except csv.Error:
                    continue
                for name, checksum, size in rows:
                    yield posixpath.normpath(f"{base}/{name}"), (checksum, size, status.st_mtime_ns)


def _regular(path: str) -> os.stat_result | None:
    try:
        status = storage.lstat(path)
    except OSError:
        return None
    return status if stat.S_ISREG(status.st_mode) else None
