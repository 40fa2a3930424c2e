"""The part of freeing space that touches every file, and so may run in a worker process.

It changes no journal, and writes only drafts. So it harms nothing if its parent is killed.
"""

import functools
import itertools
import stat
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from worktidy.core.facts import ClassifiedFile, FileKind
from worktidy.core.value import Value
from worktidy.git.checkouts.tracked_files import KnownRows
from worktidy.git.runner import Git
from worktidy.scan.files import classify
from worktidy.scan.files.rules import FileRules
from worktidy.system.files import disk_space, storage
from worktidy.system.files.disk_space import SpaceCounter
from worktidy.system.processes.workers import OnProgress
from worktidy.trash.packs.contents import Contents
from worktidy.trash.store import garbage
from worktidy.trash.store.journal import SavedDependencies

_BYTES_PER_REPORT = 2**18
_NAMES_NOTED = 20
_OUTPUTS_NAMED = 50


class Source(Value):
    """Where the files of one pack lie, and how to classify them."""

    top: Path
    entry: Path | None = None
    rules: FileRules | None = None  # without any, every file is of this `kind`
    kind: FileKind = FileKind.WORK
    tool: str = ""  # the one that keeps this folder outside a worktree
    under: str = ""  # only this folder of the worktree is packed, and not its entry
    stores: tuple[Path, ...] = ()  # further folders of git objects

    @property
    def tree(self) -> Path:
        return self.top / self.under

    def files(self, known: KnownRows | None = None) -> Iterator[ClassifiedFile]:
        """Classify its files, and name them from `tree`."""
        if not self.rules:
            return (ClassifiedFile(name, s, self.kind) for name, s in storage.statuses_at(self.top))
        if self.tool:
            return classify.classify_elsewhere(self.top, self.tool, self.rules)
        if not self.entry:
            return classify.classify_leftover(self.top, self.rules)
        git = Git.for_git_dir(self.entry, self.top).reading_from(self.stores)
        files = classify.classify_files(git, self.entry, self.rules, self.under, known)
        if self.under:  # that folder itself comes first
            return (replace(f, name=f.name[len(self.under) + 1 :]) for f in itertools.islice(files, 1, None))
        return files


class Survey(Value):
    """What was found among an item's files."""

    work: list[str]
    saved_bytes: int
    largest: list[str]  # the saved files and folders of dependencies, the largest first
    outputs: tuple[tuple[str, str | None], ...]  # the tools' folders that go, each with what makes it again
    dropped: list[str]  # the other files that go for good
    room: int  # the most that its packs can take


class FileWork:
    """Works on one item at a time. It keeps the files that it classified last, for the calls that follow."""

    def __init__(self, on_progress: OnProgress) -> None:
        self._on_progress = on_progress
        self._parts: list[Contents] = []
        self._others: list[disk_space.Usage] = []
        self._known_in = functools.lru_cache(1)(lambda stores: KnownRows())

    def classify(
        self, sources: Sequence[Source], dropped_early: Iterable[ClassifiedFile], links: Iterable[Path]
    ) -> Survey:
        """Classify an item's parts. `links` are folders of hard links to its files, which go with it."""
        self._parts = []
        for source in sources:
            files = itertools.chain(source.files(self._known_in(source.stores)), dropped_early)
            entry = None if source.under else source.entry
            self._parts.append(Contents(source.tree, entry, self._reported(files)))
        first = self._parts[0]  # only state files have more, and those are all saved
        self._others = list(disk_space.usage_under([*links, *filter(None, [first.entry])]))
        own = [file for file in first.saved if file.name != ".git" and not stat.S_ISDIR(file.status.st_mode)]
        own.sort(key=lambda file: -file.status.st_size)
        outputs = sorted(first.outputs, key=lambda each: (not each[1], -first.outputs[each]))
        return Survey(
            work=[file.name for file in first.saved if file.kind is FileKind.WORK],
            saved_bytes=sum(file.status.st_size for file in own),
            largest=list(dict.fromkeys(file.dependencies or file.name for file in own)),
            outputs=tuple(outputs[:_OUTPUTS_NAMED]),
            dropped=first.dropped,
            room=sum(part.largest_size() for part in self._parts),
        )

    def _reported(self, files: Iterable[ClassifiedFile]) -> Iterator[ClassifiedFile]:
        unreported = 0
        for file in files:
            yield file
            if (unreported := unreported + file.status.st_size) > _BYTES_PER_REPORT:
                self._on_progress(unreported)
                unreported = 0

    def likely_size_of_packs(self) -> int:
        return sum(part.likely_size() for part in self._parts)

    def write(self, drafts: list[Path], extra: Path | None) -> tuple[list[str], SavedDependencies | None]:
        """Pack each part, and return the checksums. Incomplete folders of dependencies go to `extra`."""
        from worktidy.trash.packs.writing import write

        dependencies = None
        if extra and (apart := self._parts[0].split_off_dependencies()).saved:
            write(extra, apart, self._on_progress)
            folders = dict.fromkeys(file.dependencies for file in apart.saved)
            work = [file.name for file in apart.saved if file.kind is FileKind.WORK]
            dependencies = SavedDependencies(tuple(folders), tuple(work[:_NAMES_NOTED]))
        checksums = [write(*each, self._on_progress) for each in zip(drafts, self._parts, strict=True)]
        return checksums, dependencies

    def is_unchanged(self, dropped_early: Collection[str]) -> bool:
        return all(part.stamps.is_unchanged(dropped_early) for part in self._parts)

    def count(self, counter: SpaceCounter, paths: Sequence[Path] | None) -> tuple[int, SpaceCounter]:
        """Return what deleting these paths, or else the classified item, would free. And the counter."""
        if paths is not None:
            return counter.add_paths(paths), counter
        return counter.add(self._others) + sum(part.stamps.count_in(counter) for part in self._parts), counter

    def erase(self, places: Sequence[Path]) -> None:
        garbage.collect(places, self._on_progress)
