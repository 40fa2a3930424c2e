"""Finds the files whose times show no change since their own package was installed.

An installer writes its files in bursts, with hardly a pause, and an edit stands alone in time. Most
installers end by writing a marker file, and nothing after that is theirs. But the next install writes the
marker anew, and Bun writes none, so each file must also fit the install of its own package.
"""

import bisect
import posixpath
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from worktidy.core.value import Value
from worktidy.scan.files.tool_lookup import ancestors

_SECOND = 10**9
PAUSE = _SECOND // 10  # an installer that is silent for longer may have ended
_NANOSECONDS_PER_BYTE = 200  # but it takes time to download a large file
_LONGEST_STALL = 60 * _SECOND
_LONGEST_INSTALL = 600 * _SECOND
_MANY_FILES = 30  # more than a person writes at once


class Status(Value):
    """The part of a file's `os.stat_result` that matters here, in under half of the memory."""

    st_mode: int
    st_size: int
    st_ino: int
    st_nlink: int
    st_mtime_ns: int
    st_ctime_ns: int


class Package(Value):
    """One installed package."""

    folder: str
    files: Mapping[str, Status]
    is_listed: bool  # a lock file or the marker names it
    has_script: bool  # it runs one when it is installed


def unchanged_files(
    packages: Sequence[Package],
    folder_times: Mapping[str, int],
    *,
    marker: Status | None,
    links: Iterable[Status],
    shares_files: bool,
) -> set[str]:
    """Return the names of the files that are as they were installed.

    `links` are those that the installer made for packages and their programs. `shares_files` says that the
    installer's cache holds equal files only once, so that a package's files may differ in age.
    """
    statuses = {name: status for package in packages for name, status in package.files.items()}
    from_store = _linked_from_a_store(statuses) if marker is None or marker.st_nlink == 1 else set()
    is_linked_install = len(from_store) * 2 >= len(statuses)
    unchanged: set[str] = set()
    written = []
    for package in packages:
        linked = from_store & package.files.keys()
        unchanged.update(_older_than_their_links(package, linked, folder_times))
        # Among links, a file of its own has replaced one or was added, unless an install can be dated.
        if len(linked) * 2 < len(package.files) and (marker or not is_linked_install):
            written.append(package)
    if written:
        unchanged.update(
            set(_Timeline(written, folder_times, marker, links).written_by_installs()) - from_store
        )
    if not shares_files:
        for package in (each for each in packages if not (marker and each.has_script)):
            unchanged -= set(_of_another_age(package, _LONGEST_INSTALL if marker else _SECOND))
    return unchanged


def _linked_from_a_store(files: Mapping[str, Status]) -> set[str]:
    """Return the files that have a hard link outside the folder of dependencies."""
    links_here = Counter(status.st_ino for status in files.values())
    return {name for name, status in files.items() if status.st_nlink > max(links_here[status.st_ino], 1)}


def _older_than_their_links(package: Package, linked: set[str], folder_times: Mapping[str, int]) -> list[str]:
    """Return the linked files that were last written before any folder of their package was filled."""
    folders = {folder for name in linked for folder in ancestors(name) if folder.startswith(package.folder)}
    linked_at = min(folder_times[folder] for folder in (*folders, posixpath.dirname(package.folder)))
    return [name for name in linked if package.files[name].st_mtime_ns <= linked_at]


def _of_another_age(package: Package, gap: int) -> Iterator[str]:
    """Yield the files whose mtime lies apart from the rest of their package's, by more than `gap`."""
    by_age = sorted(package.files.items(), key=lambda each: each[1].st_mtime_ns)
    middle = (len(by_age) - 1) // 2
    for side in (by_age[middle:], by_age[middle::-1]):
        last = side[0][1].st_mtime_ns
        for name, status in side:
            if abs(status.st_mtime_ns - last) > gap + status.st_size * _NANOSECONDS_PER_BYTE // 10:
                yield name
            else:
                last = status.st_mtime_ns


class _Timeline:
    """The moments at which packages' files were written, grouped into bursts."""

    def __init__(
        self,
        packages: Sequence[Package],
        folder_times: Mapping[str, int],
        marker: Status | None,
        links: Iterable[Status],
    ) -> None:
        self._packages, self._folder_times = packages, folder_times
        statuses = {name: status for package in packages for name, status in package.files.items()}
        # A copy of the whole folder may keep each mtime, and sets each ctime in no particular order.
        is_copy = marker is not None and (marker.st_nlink > 1 or _has_kept_its_mtime(marker, 2 * _SECOND))
        # Some installers keep the mtimes that the files have in their cache.
        by_ctime = not is_copy and sum(_has_kept_its_mtime(s, PAUSE) for s in statuses.values()) * 2 > len(
            statuses
        )
        self._times = {name: s.st_ctime_ns if by_ctime else s.st_mtime_ns for name, s in statuses.items()}
        self._births = {package.folder: self._birth(package) for package in packages}
        self._marker = None if marker is None or self._was_copied_first(marker) else marker
        self._ctime_margin = _LONGEST_STALL if is_copy else 0

        own_moments = [status.st_mtime_ns for status in (*links, *filter(None, [marker]))]
        moments = sorted((*self._times.values(), *own_moments))
        pairs = list(zip([None, *moments], [*moments, None], strict=True))
        self._starts = [b for a, b in pairs if b is not None and (a is None or b - a > PAUSE)]
        self._ends = [a for a, b in pairs if a is not None and (b is None or b - a > PAUSE)]
        self._sizes = Counter(map(self._burst_at, self._times.values()))
        self._installs = set(map(self._burst_at, (*self._births.values(), *own_moments)))

    def written_by_installs(self) -> Iterator[str]:
        """Yield each file that was written while its own package was being installed."""
        packages = list(filter(self._was_installed, self._packages))
        self._installs |= {burst for package in packages for burst in self._bursts_while_unpacking(package)}
        for package in packages:
            ran_script = self._ran_script(package)
            for name, status in package.files.items():
                age = self._times[name] - self._births[package.folder]
                is_in_time = 0 <= age <= _LONGEST_INSTALL and self._is_before_marker(status)
                if is_in_time and (ran_script or self._is_in_an_install(name, status, age)):
                    yield name

    def _bursts_while_unpacking(self, package: Package) -> range:
        """Return the bursts up to the last in which an installer was still at work on this package.

        A busy machine holds an installer up, and leaves some of its files alone in time. No install had ended
        then, if a package that was begun earlier was finished later.
        """
        born = self._births[package.folder]
        soon = (self._times[name] for name in package.files if self._times[name] - born <= _LONGEST_STALL)
        last = max((b for b in map(self._burst_at, soon) if self._sizes[b] >= _MANY_FILES), default=0)
        return range(self._burst_at(born), last + 1)

    def _burst_at(self, moment: int) -> int:
        return bisect.bisect_right(self._starts, moment) - 1

    def _birth(self, package: Package) -> int:
        """Return when the install of a package began, even if most of its files have been replaced since."""
        times = sorted(self._times[name] for name in package.files)
        usual = times[(len(times) - 1) // 2]  # the median; `statistics` is slow to import
        known = min(usual, self._times.get(f"{package.folder}/package.json", usual))
        return next(moment for moment in times if known - moment <= _LONGEST_STALL)

    def _was_copied_first(self, marker: Status) -> bool:
        """Return whether a package was made just after the marker, as `cp -r` does. It then dates nothing."""
        return any(
            0 <= born - marker.st_mtime_ns <= PAUSE and self._folder_times[folder] > marker.st_mtime_ns
            for folder, born in self._births.items()
        )

    def _was_installed(self, package: Package) -> bool:
        """Return whether there is a sign that an installer made a package, and not a person."""
        burst = self._burst_at(self._births[package.folder])
        if package.is_listed or self._sizes[burst] >= _MANY_FILES:
            return True
        return self._marker is not None and (
            f"{package.folder}/package.json" in package.files
            or burst == self._burst_at(self._marker.st_mtime_ns)
        )

    def _is_before_marker(self, status: Status) -> bool:
        if self._marker is None:
            return True
        # Each new hard link changes the ctime of all the others.
        is_unmoved = (
            status.st_nlink > 1 or status.st_ctime_ns <= self._marker.st_ctime_ns + self._ctime_margin
        )
        return is_unmoved and status.st_mtime_ns <= self._marker.st_mtime_ns

    def _is_in_an_install(self, name: str, status: Status, age: int) -> bool:
        burst = self._burst_at(self._times[name])
        if burst in self._installs or (self._sizes[burst] >= _MANY_FILES and age <= _LONGEST_STALL):
            return True
        # A large file may be finished long after it was begun. Its folder shows when that was.
        begun = self._folder_times[posixpath.dirname(name)]
        was_begun_in_one = (before := self._burst_at(begun)) < 0 or (
            begun <= self._ends[before] + PAUSE
            and (before in self._installs or self._sizes[before] >= _MANY_FILES)
        )
        silence = self._times[name] - self._ends[burst - 1]
        return bool(self._marker) and was_begun_in_one and silence <= status.st_size * _NANOSECONDS_PER_BYTE

    def _ran_script(self, package: Package) -> bool:
        """Return whether a package's install script was still writing when the last install ended."""
        if not (package.has_script and self._marker):
            return False
        end = self._marker.st_mtime_ns
        scripted = (each for each in self._packages if each.has_script)
        return self._burst_at(self._births[package.folder]) == self._burst_at(
            max(self._births.values())
        ) and any(0 <= end - self._times[name] <= 3 * PAUSE for each in scripted for name in each.files)


def _has_kept_its_mtime(status: Status, tolerance: int) -> bool:
    return abs(status.st_ctime_ns - status.st_mtime_ns) > tolerance
