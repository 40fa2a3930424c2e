"""Makes the changes of a `start` or a `close` whole or not at all. The caller holds the lock.

The journal lists them before the first is made. Each is taken back by looking at the disk, so taking back one
that was never made does nothing.
"""

import contextlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from worktidy.core import wording
from worktidy.core.changes import AdvanceBranch, Change, CreateWorktree, MakeFolder, Rename, WriteFile
from worktidy.core.errors import WorktidyError
from worktidy.core.hints import UndoHint
from worktidy.git import refs
from worktidy.git.checkouts import squash, worktrees
from worktidy.git.refs import HEADS
from worktidy.git.repository import Repository
from worktidy.git.runner import Git
from worktidy.system.files import fs
from worktidy.trash.store import atomic_writes, codec, moves
from worktidy.trash.store.trash_folder import Action, Pending, Store, read_journal


class Discard(Protocol):
    def __call__(self, worktree: Path, *, force: bool) -> bool:
        """Trash a worktree, by force or only if it holds nothing, and return whether it went."""


@contextlib.contextmanager
def all_or_nothing(
    store: Store, action: Action, wanted: Sequence[Change], discard: Discard
) -> Iterator[None]:
    """Make all the changes, or take back those that were made. The journal stays until the block ends."""
    repository, journal = store.repository, store.pending_path(action)
    changes = _completed(wanted)
    atomic_writes.write(journal, codec.encode_changes(changes, repository))
    for made, change in enumerate(changes):
        try:
            _make(repository, change)
        except (Exception, KeyboardInterrupt) as error:
            is_atomic = isinstance(change, MakeFolder | Rename)  # and the folder may be another's lock
            try:
                _take_back(repository, changes[: made + (not is_atomic)], discard)
            except (WorktidyError, OSError) as second:
                fact = f"{wording.cause(error)}; taking it back failed too ({wording.cause(second)})"
                raise WorktidyError(fact, UndoHint(effect="tries again")) from None
            journal.unlink()
            raise
    try:
        yield
    except Exception:
        journal.unlink()
        raise
    journal.unlink()


def recover(store: Store, pending: Pending, discard: Discard) -> str:
    """Roll back or finish an interrupted `start` or `close`, and say what was done."""
    repository, git = store.repository, store.repository.git
    changes = codec.decode_changes(read_journal(pending.path), pending.path, repository)
    try:
        match changes[-1]:
            case CreateWorktree() as new if _is_at_work(repository, new, discard):
                said = f"the interrupted start had made {new.path}, which is in use and stays"
            case AdvanceBranch() as last if HEADS + last.branch in refs.refs_containing(git, last.new):
                _settle(last)
                said = f"the interrupted close had merged into {last.branch}; close again if anything is left"
            case _:
                _take_back(repository, changes, discard)
                said = f"rolled back the interrupted {pending.action}"
        pending.path.unlink()
    except (WorktidyError, OSError) as error:
        return f"the interrupted {pending.action} could not be rolled back yet: {wording.cause(error)}"
    return said


def _is_at_work(repository: Repository, new: CreateWorktree, discard: Discard) -> bool:
    """Return whether someone has begun to work in a new worktree. If not, send it to the trash."""
    entry = worktrees.entry_of(new.path)
    if entry is None or not (entry / "index").exists():
        return False
    has_commits = refs.resolve(repository.git, HEADS + new.branch) != new.commit
    return has_commits or not discard(new.path, force=False)


def _completed(wanted: Sequence[Change]) -> list[Change]:
    """Return the changes with the folders that they need, and the bytes that they replace."""
    changes: list[Change] = []
    moved = {change.destination: change.source for change in wanted if isinstance(change, Rename)}
    for change in wanted:
        if isinstance(change, WriteFile):
            path = Path(os.path.realpath(change.path))  # a link stays a link
            sources = (old / path.relative_to(new) for new, old in moved.items() if path.is_relative_to(new))
            now = next(sources, path)
            change = replace(change, path=path, before=now.read_bytes() if now.exists() else None)
        if isinstance(change, MakeFolder | WriteFile | Rename):
            place = change.destination if isinstance(change, Rename) else change.path
            missing = (each for each in reversed(place.parents) if not each.is_dir() and each not in moved)
            changes += [each for each in map(MakeFolder, missing) if each not in changes]
        changes.append(change)
    return changes


def _make(repository: Repository, change: Change) -> None:
    match change:
        case MakeFolder():
            change.path.mkdir()
        case Rename():
            moves.rename(change.source, change.destination)
        case WriteFile():
            atomic_writes.write(change.path, change.content)
        case CreateWorktree():
            worktrees.create_worktree(repository, change)
        case AdvanceBranch():
            _advance(repository, change)


def _take_back(repository: Repository, changes: Sequence[Change], discard: Discard) -> None:
    """Reverse the changes, overwriting nothing newer."""
    for change in reversed(changes):
        match change:
            case MakeFolder():
                with contextlib.suppress(OSError):
                    change.path.rmdir()
            case Rename() if os.path.lexists(change.destination) and not os.path.lexists(change.source):
                moves.rename(change.destination, change.source)
            case WriteFile():
                _unwrite(change)
            case CreateWorktree():
                # Git clears a checkout that failed, but not one whose hook did. That may have made files.
                if os.path.lexists(change.path / ".git") and not discard(change.path, force=True):
                    raise WorktidyError(f"{change.path} was left")
                if refs.resolve(repository.git, HEADS + change.branch) == change.commit:
                    refs.delete(repository.git, {HEADS + change.branch: change.commit})
            case AdvanceBranch():
                _settle(change)


def _unwrite(change: WriteFile) -> None:
    atomic_writes.clear(change.path.parent)
    if change.path.is_file() and change.path.read_bytes() == change.content:
        if change.before is None:
            change.path.unlink()
        else:
            atomic_writes.write(change.path, change.before)


def _advance(repository: Repository, change: AdvanceBranch) -> None:
    """Move a branch to a squash commit, with the files of its checkout."""
    git = _git_in(change)
    if git:
        squash.switch_files(git, change.old, change.new)
    squash.move_branch(git or repository.git, change)
    # Git writes a deleted file anew if it changed. A plan that has left `pending/` must not reappear there.
    for name in change.absent if git else ():
        with contextlib.suppress(OSError):
            _unlink(name, change)


def _settle(change: AdvanceBranch) -> None:
    """Make the checkout agree with its branch, wherever that is now: someone may have committed meanwhile.

    Only what git can write again is touched, so the user's own edits stay.
    """
    git = _git_in(change)
    if git is None or not git.folder.is_dir() or refs.head_ref(git) != HEADS + change.branch:
        return
    half_way = squash.find_partial_switch(git, change.old, change.new, change.absent)
    for name in half_way.files:  # first, since the disk may be full
        _unlink(name, change)
    squash.finish_at_head(git, half_way)


def _git_in(change: AdvanceBranch) -> Git | None:
    return Git.for_git_dir(change.entry, change.checkout) if change.entry else None


def _unlink(name: str, change: AdvanceBranch) -> None:
    assert change.checkout
    path = change.checkout / name
    if fs.canonical(path) == path and os.path.lexists(path):
        path.unlink()
        with contextlib.suppress(OSError):
            for folder in Path(name).parents[:-1]:
                (change.checkout / folder).rmdir()
