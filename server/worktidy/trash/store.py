"""The folder `.git/worktidy`: its lock, and where each operation's journal is.

A journal is one file. It lies in `pending/` while its operation is applied or undone, and otherwise in
`journal/`. It changes place by a rename, which works on a full disk too.
"""

import contextlib
import functools
import os
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from worktidy import fs
from worktidy.errors import DamagedFile, WorktidyError
from worktidy.git.repository import Repository
from worktidy.model import Control, Problem
from worktidy.trash.journal import Codec, Operation, Record

if TYPE_CHECKING:
    from filelock import BaseFileLock

_PENDING = re.compile(r"(apply|undo)-([0-9]+)-([0-9]+)\.json")
_JOURNAL = re.compile(r"([0-9]+)\.json")


@dataclass(frozen=True)
class Pending:
    path: Path
    is_undo: bool
    id: str
    pid: int


class Store:
    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self.folder = repository.git_dir / "worktidy"
        self.journals = self.folder / "journal"
        self.pending_folder = self.folder / "pending"
        self._codec = Codec(repository)

    @functools.cached_property
    def _lock(self) -> "BaseFileLock":
        import filelock

        return filelock.FileLock(self.folder / "lock")

    @contextlib.contextmanager
    def locked(self, control: Control) -> Iterator[bool]:
        """Yields whether this is the thread's outermost hold."""
        import filelock

        try:
            for folder in (self.folder, self.journals, self.pending_folder, self.folder / "files"):
                folder.mkdir(exist_ok=True)
            while True:
                with contextlib.suppress(filelock.Timeout):
                    self._lock.acquire(timeout=0.25, poll_interval=0.01)
                    break
                if control.cancelled():
                    raise WorktidyError("stopped while waiting for another cleanup; nothing was changed")
                control.progress("Waiting for another cleanup", 0, 0)
        except OSError as error:
            raise WorktidyError(
                f"cannot write in {self.folder}: {error.strerror}; nothing was changed"
            ) from None
        try:
            yield self._lock.lock_counter == 1
        finally:
            self._lock.release()

    def new_operation(self, title: str, automatic: bool) -> Operation:
        number = max(map(int, self.ids()), default=0) + 1
        return Operation(
            str(number), os.urandom(4).hex(), time.time(), title, automatic, self.repository.git_dir
        )

    def ids(self) -> list[str]:
        """Newest first."""
        matches = (_JOURNAL.fullmatch(child.name) for child in fs.children(self.journals))
        return sorted((match[1] for match in matches if match), key=int, reverse=True)

    def journal_of(self, identity: str) -> Path:
        return self.journals / f"{identity}.json"

    def read(self, path: Path) -> Operation:
        try:
            return self._codec.decode(path.read_bytes(), path)
        except OSError as error:
            raise DamagedFile(path, f"it cannot be read ({error.strerror})") from None

    def operations(self) -> tuple[list[Operation], list[Problem]]:
        """Newest first, and the journals that cannot be read."""
        operations, problems = [], []
        for path in map(self.journal_of, self.ids()):
            try:
                operations.append(self.read(path))
            except DamagedFile as error:
                if path.exists():  # else it is being undone
                    problems.append(Problem.of(error))
        return operations, problems

    def save(self, operation: Operation, path: Path | None = None) -> None:
        fs.write_atomically(path or self.journal_of(operation.id), self._codec.encode(operation))

    def pending(self) -> list[Pending]:
        matches = (_PENDING.fullmatch(child.name) for child in fs.children(self.pending_folder))
        return [Pending(self.pending_folder / m[0], m[1] == "undo", m[2], int(m[3])) for m in matches if m]

    def begin_apply(self, operation: Operation) -> Path:
        path = self.pending_folder / f"apply-{operation.id}-{os.getpid()}.json"
        self.save(operation, path)
        return path

    def begin_undo(self, operation: Operation) -> Path:
        return self.journal_of(operation.id).rename(
            self.pending_folder / f"undo-{operation.id}-{os.getpid()}.json"
        )

    def finish(self, operation: Operation, pending: Path) -> None:
        # If this write fails, the journal lists more as trashed than is, and undo finds those in place.
        with contextlib.suppress(OSError):
            self.save(operation, pending)
        pending.replace(self.journal_of(operation.id))

    def is_anothers(self, operation: Operation, record: Record) -> bool:
        """In a copy of a repository, what lies outside the copy is still the original's."""
        here = self.repository
        original = operation.git_dir / "worktidy" / "journal" / f"{operation.id}.json"
        if operation.git_dir == here.git_dir or not original.exists():
            return False
        origins = (move.origin for move in record.moves)
        return not all(fs.inside(path, here.root) or fs.inside(path, here.git_dir) for path in origins)
