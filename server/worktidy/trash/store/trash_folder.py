"""The folder `.git/worktidy`: its lock, and where each operation's journal is.

A journal is one file. It lies in `pending/` while its operation is applied or undone, and otherwise in
`journal/`. It changes place by a rename, which works on a full disk too.

`lock` is held by the one command that changes a journal or the repository, and `lock-freeing` by the one that
packs or deletes, so that no cleanup waits for it. A pending name is KIND-OPERATION-PID; an empty `free-PID`
says that space is being freed. A name that ends in `.gone-XXXXXXXX` is being erased, as is all in version 1's
`slimmed/`. Only the owner, or a shared repository's group, may enter the folders that hold files.
"""

import contextlib
import hashlib
import os
import re
import stat
import time
from collections.abc import Callable, Iterator
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING

from worktidy.core.errors import BadInput, DamagedFile, WorktidyError
from worktidy.core.hints import CommandHint
from worktidy.core.model import Control, Problem
from worktidy.core.value import Value
from worktidy.git.repository import Repository
from worktidy.system import processes
from worktidy.system.files import folder_users, fs, own_folders, path_identity
from worktidy.trash import FOLDER
from worktidy.trash.store import atomic_writes, codec
from worktidy.trash.store.journal import HIDDEN, BranchRecord, Operation, Part, Record, WorktreeRecord

if TYPE_CHECKING:
    from filelock import BaseFileLock

DEPENDENCIES_PACK = "-dependencies.tar.gz"
_LOCK, _FREEING_LOCK = "lock", "lock-freeing"
_UNWATCHED = Control()


class Action(StrEnum):
    APPLY = "apply"
    UNDO = "undo"
    START = "start"
    CLOSE = "close"


class Pending(Value):
    path: Path
    action: Action
    id: str
    pid: int


class Store:
    """One repository's trash."""

    def __init__(self, repository: Repository, lock_timeout: float | None = None) -> None:
        self.repository = repository
        self.folder = repository.git_dir / FOLDER
        self.journals = self.folder / "journal"
        self.pending_folder = self.folder / "pending"
        self.packs = self.folder / "packs"
        self.lock_timeout = lock_timeout
        self._locks: dict[str, BaseFileLock] = {}

    @contextlib.contextmanager
    def locked(self, control: Control = _UNWATCHED, name: str = _LOCK) -> Iterator[bool]:
        """Lock the journals and the repository. Yield whether this is the thread's outermost hold."""
        import filelock

        lock = self._locks.setdefault(name, filelock.FileLock(self.folder / name))
        try:
            for folder in (self.folder, self.journals, self.pending_folder):
                folder.mkdir(exist_ok=True)
            self.make_private(self.folder / "files")
            began = time.monotonic()
            while True:
                with contextlib.suppress(filelock.Timeout):
                    lock.acquire(timeout=0.25, poll_interval=0.01)
                    break
                if processes.is_under_a_worktidy():  # the lock's holder waits for this process
                    fact = "a hook ran worktidy while the worktidy that ran the hook holds the lock"
                    raise WorktidyError(f"{fact}; nothing was changed")
                if self.lock_timeout is not None and time.monotonic() - began > self.lock_timeout:
                    raise WorktidyError("another cleanup holds its lock")
                if control.cancelled():
                    raise WorktidyError("stopped while waiting for another cleanup; nothing was changed")
                control.progress("Waiting for another cleanup", 0, 0)
        except OSError as error:
            fact = f"cannot write in {self.folder}: {error.strerror}; nothing was changed"
            raise WorktidyError(fact) from None
        try:
            yield lock.lock_counter == 1
        finally:
            lock.release()

    @contextlib.contextmanager
    def locked_for_freeing(self, control: Control) -> Iterator[None]:
        """Lock out other packing and deleting, but no cleanup. Take it before the other lock."""
        with self.locked(control, _FREEING_LOCK) as is_outermost:
            if not is_outermost:
                yield
                return
            self.forget_interrupted_freeing()
            mark = self.pending_folder / f"free-{os.getpid()}"  # empty, so that it fits on a full disk
            mark.touch()
            try:
                yield
            except Exception:
                mark.unlink()
                raise
            mark.unlink()

    def forget_interrupted_freeing(self) -> None:
        for mark in self.interrupted_freeing():
            mark.unlink(missing_ok=True)

    def interrupted_freeing(self) -> list[Path]:
        marks = _matching(self.pending_folder, r"free-([0-9]+)")
        return [mark for mark, match in marks if self._is_abandoned(mark, int(match[1]), _FREEING_LOCK)]

    def interrupted(self) -> list[Pending]:
        return [each for each in self.pending() if self._is_abandoned(each.path, each.pid, _LOCK)]

    def _is_abandoned(self, file: Path, pid: int, lock: str) -> bool:
        # The lock decides, since a sandbox hides the process that is at work, and a pid can be reused.
        if pid == os.getpid():
            return False
        is_ours = lock in self._locks and self._locks[lock].is_locked
        return (is_ours or not own_folders.is_locked(self.folder / lock)) and file.exists()

    def make_private(self, folder: Path) -> None:
        """Make a folder that others cannot enter, since a worktree may be more private than `.git`."""
        is_shared = self.folder.stat().st_mode & stat.S_ISGID
        folder.mkdir(0o770 if is_shared else 0o700, exist_ok=True)

    def pack_of(self, part: Part) -> Path:
        return self.packs / f"{part.moves[0].places[0].name}.tar.gz"

    def packs_of(self, record: Record) -> list[Path]:
        return [self.pack_of(part) for part in record.parts] if record.packs else []

    def dependencies_pack_of(self, record: Record) -> Path:
        return self.packs / f"{record.parts[0].moves[0].places[0].name}{DEPENDENCIES_PACK}"

    def all_packs_of(self, record: Record) -> list[Path]:
        """Return every pack of files that a record counts on."""
        return [*self.packs_of(record), *([self.dependencies_pack_of(record)] if record.dependencies else [])]

    def require_sound_packs(self, record: Record) -> None:
        """Raise DamagedFile unless each of a record's packs matches its checksum."""
        for path, packed in zip(self.packs_of(record), record.packs, strict=True):
            try:
                with path.open("rb") as file:
                    is_sound = hashlib.file_digest(file, "sha256").hexdigest() == packed.sha256
            except OSError as error:
                raise DamagedFile(path, f"this saved copy cannot be read ({error.strerror})") from None
            if not is_sound:
                raise DamagedFile(path, "this saved copy is damaged; `tar -xzf` may still get some files out")

    def object_pack_of(self, operation: Operation) -> Path:
        """Return the folder of an operation's object pack."""
        return self.objects_named(operation.name)

    def has_commits_of(self, operation: Operation, record: Record) -> bool:
        """Return whether the object pack of a worktree or branch is still there."""
        return isinstance(record, BranchRecord | WorktreeRecord) and self.object_pack_of(operation).is_dir()

    def objects_named(self, name: str) -> Path:
        return self.packs / f"{name}-objects"

    def contents(self) -> dict[Path, str]:
        """Return every trashed folder, entry and pack on the disk, each with the name of its operation."""
        tops = (self.packs, self.folder / "files", self.folder / HIDDEN, self.folder)
        pattern = r"(?:entry-)?([0-9]+-[0-9a-f]{8})-.+"
        return {path: match[1] for top in tops for path, match in _matching(top, pattern)}

    def new_operation(self, title: str, *, not_before: float = 0) -> Operation:
        # What a missing journal left behind keeps its number.
        numbers = [name.partition("-")[0] for name in self.contents().values()]
        numbers += [number for number, _ in self.all_journals()]
        number, token = str(max(map(int, numbers), default=0) + 1), os.urandom(4).hex()
        git_dir, root = self.repository.git_dir, self.repository.root
        # It is the latest time that there is a sign of, since a slow clock would hasten expiry.
        now = max(time.time(), not_before, *(fs.modified_at(each.path) or 0 for each in fs.children(git_dir)))
        return Operation(number, token, now, title, automatic=False, git_dir=git_dir, root=root)

    def ids(self) -> list[str]:
        """Return the numbers of the filed journals, newest first."""
        numbers = (match[1] for _, match in _matching(self.journals, r"([0-9]+)\.json"))
        return sorted(numbers, key=int, reverse=True)

    def journal_of(self, identity: str) -> Path:
        return self.journals / f"{identity}.json"

    def all_journals(self) -> list[tuple[str, Path]]:
        """Return the number and the file of every journal, the pending ones too."""
        filed = [(identity, self.journal_of(identity)) for identity in self.ids()]
        return [*filed, *((each.id, each.path) for each in self.pending())]

    def read(self, path: Path) -> Operation:
        return codec.decode(read_journal(path), path, self.repository)

    def find(self, identity: str) -> Operation:
        if identity not in self.ids():
            show = CommandHint(("trash", "list"), effect="shows them all")
            raise BadInput(f"there is no operation {identity}", show)
        return self.read(self.journal_of(identity))

    def operations(self, on_problem: Callable[[Problem], None] = lambda _: None) -> list[Operation]:
        """Return the operations whose journals can be read, newest first."""
        operations = []
        for path in map(self.journal_of, self.ids()):
            try:
                operations.append(self.read(path))
            except DamagedFile as error:
                if path.exists():  # else it is being undone
                    on_problem(Problem.from_error(error))
        return operations

    def save(self, operation: Operation, path: Path | None = None) -> None:
        atomic_writes.write(path or self.journal_of(operation.id), codec.encode(operation, self.repository))

    def pending(self) -> list[Pending]:
        found = _matching(self.pending_folder, r"(apply|undo|start|close)-([0-9]+)-([0-9]+)\.json")
        return [Pending(path, Action(match[1]), match[2], int(match[3])) for path, match in found]

    def pending_path(self, action: Action, identity: str = "0") -> Path:
        return self.pending_folder / f"{action}-{identity}-{os.getpid()}.json"

    def begin_undo(self, operation: Operation) -> Path:
        """Move an operation's journal to `pending/`, and return its path there."""
        if operation.only != self.find(operation.id).only:  # also one that a kill left there
            self.save(operation)
        journal, pending = self.journal_of(operation.id), self.pending_path(Action.UNDO, operation.id)
        return folder_users.retry_while_open(lambda: journal.rename(pending), journal)

    def finish(self, operation: Operation, pending: Path) -> None:
        """File a pending journal, or delete it if its operation took nothing."""
        operation.only = []
        if not operation.records:
            folder_users.retry_while_open(pending.unlink, pending)
            return
        # If this write fails, the journal lists more as trashed than is, and undo finds those in place.
        with contextlib.suppress(OSError):
            self.save(operation, pending)
        folder_users.retry_while_open(lambda: pending.replace(self.journal_of(operation.id)), pending)

    def belongs_to_original(self, operation: Operation, record: Record) -> bool:
        """Return whether this repository is a copy, and the item lay outside what was copied."""
        if path_identity.is_same(operation.git_dir, self.repository.git_dir):
            return False
        is_within = all(fs.is_inside(move.origin, self.repository.root) for move in record.moves)
        return not is_within and _has_journal(operation.git_dir / FOLDER, operation)

    def places_of(self, operation: Operation, record: Record) -> list[Path]:
        """Return the places where this repository's trash holds something of an item."""
        places = [place for place in record.trash_places if os.path.lexists(place)]
        if places and self.belongs_to_original(operation, record):
            return [place for place in places if fs.is_inside(place, self.folder)]
        return places


def read_journal(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise DamagedFile(path, f"it cannot be read ({error.strerror})") from None


def _matching(folder: Path, pattern: str) -> list[tuple[Path, re.Match[str]]]:
    """Return the paths in a folder whose names fit a pattern, in falling order, each with its match."""
    names = sorted((child.name for child in fs.children(folder)), reverse=True)
    return [(folder / name, match) for name in names if (match := re.fullmatch(pattern, name))]


def _has_journal(folder: Path, operation: Operation) -> bool:
    """Return whether a trash has this very operation. A new repository at that path has other tokens."""
    for path in (folder / "journal" / f"{operation.id}.json", *map(Path, fs.children(folder / "pending"))):
        try:
            if operation.token.encode() in path.read_bytes():
                return True
        except PermissionError:
            return True
        except OSError:
            continue
    return False
