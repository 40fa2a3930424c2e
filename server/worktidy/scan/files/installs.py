"""Tells the packages that are as their installer left them from those that somebody has changed."""

import base64
import csv
import fnmatch
import os
import posixpath
import re
import stat
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping

from worktidy.core.facts import FileKind
from worktidy.scan.files import install_times, shapes
from worktidy.scan.files.install_times import PAUSE, Package, Status
from worktidy.scan.files.tool_lookup import ancestors, any_among
from worktidy.scan.files.tools import Tool
from worktidy.system.files import fs, storage

_NODE_PACKAGE = re.compile(r"(?:.*/)?node_modules/(?:@[^/]+/)?[^/.@][^/]*(?=/)", re.DOTALL)
_NODE_LINK = re.compile(r"(?:.*/)?node_modules/(?:\.bin/|@[^/]+/)?[^/]+", re.DOTALL)
_PACKAGE_NAME = r"(?:@[\w.-]+/)?[\w.-]+"
_INSTALL_SCRIPT = r'"(?:pre|post)?install"\s*:|"gypfile"'
_PROGRAM_SHIM = r"basedir=|%~dp0"
_RECORD = re.compile(r"(?:lib/[^/]+|Lib)/site-packages/[^/]+\.dist-info/RECORD")


class Install:
    """One folder of dependencies, such as node_modules. File names are relative to that folder."""

    def __init__(self, folder: str, tool: Tool, path_of: Callable[[str], str]) -> None:
        """Read the whole folder. `folder` and the argument of `path_of` are relative to the checkout."""
        self._folder, self._tool, self._path_of = folder, tool, path_of
        self._is_node = posixpath.basename(folder) == "node_modules"
        self._folder_times: dict[str, int] = {}
        self._files: dict[str, Status] = {}
        self._links: set[str] = set()
        for name, s in storage.statuses_at(path_of(folder)):
            if fs.is_folder_status(s):
                self._folder_times[name] = s.st_mtime_ns
                continue
            self._files[name] = Status(
                s.st_mode, s.st_size, s.st_ino, s.st_nlink, s.st_mtime_ns, s.st_ctime_ns
            )
            if fs.is_link_status(s):
                self._links.add(name)
        self._kinds: dict[str, FileKind] = {}
        if "pyvenv.cfg" in self._files:
            self._check_python_environment()
        else:
            self._check_by_times()

    def kind_of(self, name: str, status: os.stat_result) -> FileKind | None:
        """Return what becomes of a file, or None if it belongs to no package.

        A changed file is work, and the rest of its package is saved with it.
        """
        kind, then = self._kinds.get(name), self._files.get(name)
        if kind and then and (then.st_mtime_ns, then.st_size) != (status.st_mtime_ns, status.st_size):
            return FileKind.WORK
        return kind

    def _add_package(self, kinds: Mapping[str, FileKind]) -> None:
        """Note the kinds of one package's files. If one of them was changed, none is dropped."""
        kinds = {
            n: kind for n, kind in kinds.items() if kind is not FileKind.WORK or not shapes.is_side_effect(n)
        }
        if FileKind.WORK in kinds.values():
            kinds |= {name: FileKind.INCIDENTAL for name, kind in kinds.items() if kind is not FileKind.WORK}
        self._kinds |= kinds

    def _read(self, name: str) -> str:
        """Return the text of a file of the checkout, or "" if there is no such plain file."""
        try:
            with storage.open_plain(self._path_of(name)) as file:
                return fs.decode(file.read())
        except OSError:
            return ""

    def _check_python_environment(self) -> None:
        """Compare each distribution with the checksums in its RECORD."""
        packages = [dict(self._check_record(name)) for name in self._files if _RECORD.fullmatch(name)]
        recorded = {name for package in packages for name in package}
        by_folder = {
            folder: package
            for package in packages
            for folder in map(posixpath.dirname, package)
            if "/site-packages/" in folder
        }
        scaffolding = {}
        for name in self._files.keys() - recorded:
            if owner := next(filter(None, map(by_folder.get, ancestors(name))), None):
                owner[name] = FileKind.WORK
            elif any_among(self._tool.writes, [posixpath.basename(name)]):
                scaffolding[name] = self._files[name]
        for package in packages:
            self._add_package(package)
        # No checksum covers these, so they are saved. They are written in groups, and an edit stands alone.
        for name, status in scaffolding.items():
            nearby = sum(abs(s.st_mtime_ns - status.st_mtime_ns) < 5 * PAUSE for s in scaffolding.values())
            if stat.S_ISREG(status.st_mode) and status.st_size:
                self._kinds[name] = (
                    FileKind.INCIDENTAL if nearby >= min(2, len(scaffolding)) else FileKind.WORK
                )

    def _check_record(self, record: str) -> Iterator[tuple[str, FileKind]]:
        """Yield each existing file that a RECORD lists, with its kind."""
        site_packages, installed_at = record.rsplit("/", 2)[0], self._files[record].st_ctime_ns
        try:
            rows = list(csv.reader(self._read(f"{self._folder}/{record}").splitlines()))
        except csv.Error:
            return
        for listed, checksum, _ in (row for row in rows if len(row) == 3):
            name = posixpath.normpath(posixpath.join(site_packages, listed))
            # Poetry lists the project's own files by where the folder was then.
            if posixpath.isabs(name):
                tails = (name[at + 1 :] for at, character in enumerate(name) if character == "/")
                name = next(filter(self._files.__contains__, tails), name)
            if (status := self._files.get(name)) is None:
                continue
            if name == record or self._has_checksum(name, checksum):
                yield name, FileKind.RECREATABLE
            else:
                # A wheel may ship with a wrong checksum, and virtualenv lists what it writes next with none.
                is_from_install = status.st_ctime_ns < installed_at + (0 if checksum else 10 * PAUSE)
                yield name, FileKind.INCIDENTAL if is_from_install else FileKind.WORK

    def _has_checksum(self, name: str, checksum: str) -> bool:
        algorithm, _, expected = checksum.partition("=")
        status = self._files[name]
        if algorithm not in ("sha256", "sha384", "sha512") or not stat.S_ISREG(status.st_mode):
            return False
        digest = shapes.digest(self._path_of(f"{self._folder}/{name}"), status.st_size, algorithm)
        return expected in (base64.urlsafe_b64encode(digest).decode().rstrip("="), digest.hex())

    def _check_by_times(self) -> None:
        """Compare the times of each package's files, since these installers keep no checksums of files."""
        markers = {
            name: self._files[name]
            for pattern in self._tool.installed.split()
            for name in fnmatch.filter(self._files, pattern)
        }
        links = {name: status for name, status in self._files.items() if self._is_installers_link(name)}
        others = (name for name in self._files if name not in markers and name not in links)
        packages = self._packages(others, self._listed_names(markers))
        unchanged = install_times.unchanged_files(
            packages,
            self._folder_times,
            marker=max(markers.values(), key=lambda status: status.st_mtime_ns, default=None),
            links=links.values(),
            shares_files=not self._is_node or ".modules.yaml" in markers,
        )
        for package in packages:
            self._add_package(
                {n: FileKind.RECREATABLE if n in unchanged else FileKind.WORK for n in package.files}
            )
        if unchanged:
            self._kinds |= dict.fromkeys(
                (*markers, *filter(self._holds_only_a_target, links)), FileKind.RECREATABLE
            )

    def _holds_only_a_target(self, link: str) -> bool:
        """Return whether a file is a symbolic link, or the script that an installer writes instead of one."""
        if link in self._links:
            return True
        return bool(re.search(_PROGRAM_SHIM, self._read(f"{self._folder}/{link}")))

    def _is_installers_link(self, name: str) -> bool:
        """Return whether a file is a link to a package, or stands for a package's program in .bin."""
        is_link = name in self._links
        if not self._is_node:
            return is_link
        return (is_link or "/.bin/" in f"/{name}") and bool(_NODE_LINK.fullmatch(f"node_modules/{name}"))

    def _listed_names(self, markers: Mapping[str, Status]) -> set[str]:
        """Return every word of the markers and the lock files. The names of the packages are among them."""
        lock_files = (
            posixpath.join(above, lock)
            for above in ancestors(self._folder)
            for lock in self._tool.locks.split()
        )
        texts = map(self._read, (*lock_files, *(f"{self._folder}/{marker}" for marker in markers)))
        return {word for text in texts for word in re.findall(_PACKAGE_NAME, text)}

    def _packages(self, names: Iterable[str], listed: set[str]) -> list[Package]:
        """Group files by package. Where a lock file lists Node's packages, any other is a person's."""
        members: dict[str, dict[str, Status]] = defaultdict(dict)
        for name in names:
            if folder := self._package_folder(name):
                members[folder][name] = self._files[name]
        known = {folder for folder in members if self._package_name(folder) in listed}
        return [
            Package(folder, members[folder], is_listed=folder in known, has_script=self._has_script(folder))
            for folder in (known if known and self._is_node else members)
        ]

    def _package_folder(self, name: str) -> str | None:
        if not self._is_node:
            return "/".join(name.split("/")[:-1][: self._tool.package_depth])
        match = _NODE_PACKAGE.match(f"node_modules/{name}")
        return match[0].removeprefix("node_modules/") if match else None

    def _package_name(self, folder: str) -> str:
        if self._is_node:
            return folder.rpartition("node_modules/")[2]
        return re.sub(r"-\d.*", "", posixpath.basename(folder))  # a gem's folder ends in its version

    def _has_script(self, folder: str) -> bool:
        """Return whether a Node package runs a script, or a compiler, when it is installed."""
        manifest = self._read(f"{self._folder}/{folder}/package.json") if self._is_node else ""
        return f"{folder}/binding.gyp" in self._files or bool(re.search(_INSTALL_SCRIPT, manifest))
