"""What `show` found in an item, as the two texts of each file, for a diff editor."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from worktidy.app.project import Project
from worktidy.app.strays import Strays
from worktidy.core import wording
from worktidy.core.details import Details, FileState
from worktidy.core.model import Kind
from worktidy.git import versions, worktrees
from worktidy.git.runner import Git

_BYTES_OF_A_FILE = 1_000_000
_BYTES_IN_ALL = 16_000_000
_Version = Path | str | None  # a file, a blob, or nothing


class Comparison(NamedTuple):
    """What is binary or too long has a line that says so for its text."""

    layer: str  # "not committed", "staged" or "committed"
    name: str
    before: str | None
    after: str | None


def of(project: Project, shown: Details) -> list[Comparison]:
    """Every file, with those that git does not have first."""
    git = project.repository.git
    pairs = list(_pairs(project, shown))
    reader = _Texts(git, [version for _, _, *both in pairs for version in both])
    return [Comparison(layer, name, reader.of(old), reader.of(new)) for layer, name, old, new in pairs]


def _pairs(project: Project, shown: Details) -> Iterator[tuple[str, str, _Version, _Version]]:
    item, repository = shown.item, project.repository
    folder = project.root if item.kind is Kind.STATE else item.path
    has_git = item.kind is Kind.WORKTREE and not isinstance(project, Strays)
    entry = worktrees.entry_of(folder) if has_git and folder and shown.files else None
    own = Git.of(entry, folder) if entry else None
    indexed = versions.in_index(own) if own else {}
    for file in shown.files if folder and not item.gone else ():
        if folder and file.state is not FileState.STAGED:
            now = None if file.state is FileState.DELETED else folder / file.name
            yield "not committed", file.name, indexed.get(file.name), now
    if own:
        yield from (("staged", *pair) for pair in versions.staged(own))
    spans = versions.spans(repository.git, [commit.id for commit in shown.commits]) if shown.commits else []
    for base, tip in spans:
        layer = "committed" if len(spans) == 1 else f"committed in {tip[:7]}"
        yield from ((layer, *pair) for pair in versions.committed(repository.git, base, tip))


class _Texts:
    def __init__(self, git: Git, wanted: list[_Version]) -> None:
        blobs = {each for each in wanted if isinstance(each, str)}
        self._sizes: dict[_Version, int] = {each: _size(each) for each in wanted if isinstance(each, Path)}
        self._sizes.update(versions.sizes(git, blobs).items() if blobs else ())
        self._fitting: set[_Version] = set()
        room = _BYTES_IN_ALL
        for version, size in sorted(self._sizes.items(), key=lambda each: each[1]):
            if size <= min(room, _BYTES_OF_A_FILE):
                self._fitting.add(version)
                room -= size
        small = [blob for blob in blobs if blob in self._fitting]
        self._blobs = versions.contents(git, small) if small else {}

    def of(self, version: _Version) -> str | None:
        if version is None:
            return None
        if version not in self._sizes:
            return "(not in this clone)"
        size = wording.size(self._sizes[version])
        if version not in self._fitting:
            return f"(too long to show: {size})"
        try:
            content = _read(version) if isinstance(version, Path) else self._blobs[version]
        except OSError as error:
            return f"(not read: {wording.printable(wording.cause(error))})"
        return f"(binary: {size})" if b"\0" in content else content.decode(errors="replace")


def _size(path: Path) -> int:
    try:
        return os.lstat(path).st_size
    except OSError:
        return 0  # reading it says why


def _read(path: Path) -> bytes:
    mode = os.lstat(path).st_mode
    if stat.S_ISLNK(mode):
        return os.fsencode(os.readlink(path))
    if not stat.S_ISREG(mode):
        return b"(a folder)" if stat.S_ISDIR(mode) else b"(no ordinary file)"
    with path.open("rb") as file:
        return file.read(_BYTES_OF_A_FILE)
