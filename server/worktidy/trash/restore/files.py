"""Puts worktrees, folders and state files back in their places. Each step can be repeated."""

import itertools
import os
import re
from collections.abc import Sequence
from pathlib import Path

from worktidy.core.errors import WorktidyError
from worktidy.core.hints import RemoveHint, ShellHint
from worktidy.git.checkouts import worktrees
from worktidy.git.checkouts.worktrees import Worktree
from worktidy.git.objects import reachability
from worktidy.system import shell
from worktidy.system.files import folder_users, fs, path_identity
from worktidy.trash.restore.branches import Clash
from worktidy.trash.store import atomic_writes, moves
from worktidy.trash.store.journal import Move, Record, RewriteRecord, WorktreeRecord, digest


def is_in_trash(record: Record, move: Move) -> bool:
    return bool(record.packs or moves.place_of(move))


def stub_of(record: Record, checkouts: Sequence[Worktree]) -> Path | None:
    """Return a trashed worktree's path, if something that holds no checkout stands there.

    An editor makes such a folder when it saves a file of a worktree that has been removed.
    """
    path = record.item.path
    if not (isinstance(record, WorktreeRecord) and record.moves and path and os.path.lexists(path)):
        return None
    has_checkout = os.path.lexists(path / ".git") or any(fs.is_inside(each.path, path) for each in checkouts)
    return path if is_in_trash(record, record.moves[0]) and not has_checkout else None


def check(record: Record, *, recovering: bool) -> None:
    """Raise unless a folder that is no worktree, or the files of a state item, can be put back."""
    for move in record.moves:
        if is_in_trash(record, move):
            if not _is_replacement(move.origin, record):
                _require_free(move.origin)
        # After a crash it may never have been moved, and have been deleted since.
        elif not os.path.lexists(move.origin) and not (recovering and move.origin.parent.is_dir()):
            raise _missing(move)


def put_back(record: Record) -> None:
    for move in filter(moves.place_of, record.moves):
        if _is_replacement(move.origin, record):
            folder_users.retry_while_open(move.origin.unlink, move.origin)
        moves.put_back(move)
        if isinstance(record, RewriteRecord):
            atomic_writes.clear(move.origin.parent)


def check_worktree(record: WorktreeRecord, checkouts: Sequence[Worktree], *, recovering: bool) -> None:
    """Raise unless a worktree can be put back, or is back. A stub in its place is for the caller to judge."""
    assert record.item.path
    path, has_tree = record.item.path, any(is_in_trash(record, move) for move in record.moves)
    is_listed = any(path_identity.is_same(other.path, path) for other in checkouts)
    if not is_in_trash(record, record.entry):  # it leaves first and returns last, so all should be in place
        if tree := moves.place_of(record.parts[0].files):
            raise WorktidyError(f"git's entry for it is missing from the trash; its files are in {tree}")
        if not (recovering or is_listed):
            raise _missing(record.entry)
        return
    if has_tree or not _lacks_entry(path):
        if record.moves and not has_tree:
            raise _missing(record.moves[0])
        if not stub_of(record, checkouts):
            _require_free(path)
    if is_listed:
        raise Clash(f"git has a newer entry for {path}", RemoveHint(record.id, str(path)))


def put_worktree_back(record: WorktreeRecord, entry: Path) -> None:
    """Move a worktree's folder to its place, and then its `entry`."""
    assert record.item.path
    path, tree = record.item.path, moves.place_of(record.parts[0].files)
    home = free_name(record.entry.origin)
    if tree or _lacks_entry(path):
        # First, so that the folder never stands in its place while it points at another's entry.
        _relink(tree or path, path, entry, home)
    if tree:
        moves.put_back(record.moves[0])
    try:
        moves.rename(entry, home)
    except OSError:
        if tree:
            moves.take(record.moves[0])
        raise


def _is_replacement(path: Path, record: Record) -> bool:
    """Return whether a file is still the one that the operation wrote in the place of the trashed one."""
    if not isinstance(record, RewriteRecord):
        return False
    return path.is_file() and digest(path.read_bytes()) == record.replacement


def _missing(move: Move) -> WorktidyError:
    places = " or ".join(map(str, move.places))
    if links := next(filter(Path.is_dir, move.link_folders), None):
        return WorktidyError(f"it is no longer at {places}, but its files of work are in {links}")
    return WorktidyError(f"it is no longer at {places}: was it deleted, or is a disk unmounted?")


def _require_free(path: Path) -> None:
    if os.path.lexists(path):
        mover = ("git", "worktree", "move") if worktrees.entry_of(path) else (shell.MOVE,)
        aside = free_name(path.with_name(f"{path.name}-new"))  # a move would overwrite a file of that name
        raise Clash(f"{path} exists again", ShellHint.from_words(*mover, path, aside))


def _lacks_entry(path: Path) -> bool:
    """Return whether a worktree waits for its entry: after a crash, or as it only seemed deleted."""
    if (entry := worktrees.entry_of(path)) is None:
        return False
    return not (entry.exists() and path_identity.is_same(worktrees.folder_of(entry), path))


def drop_ref_locks(entry: Path) -> None:
    """Delete the ref locks that git held when the entry moved, since they would make `git gc` fail."""
    # The index's lock stays: a commit that waits for its editor still needs it.
    for file in (*reachability.state_files(entry), *(each.path for each in fs.children(entry / "reftable"))):
        if file.endswith(".lock"):
            os.unlink(file)


def free_name(wanted: Path) -> Path:
    numbered = (wanted.with_name(f"{wanted.name}{number}") for number in itertools.count(1))
    return next(each for each in itertools.chain([wanted], numbered) if not os.path.lexists(each))


def _relink(tree: Path, path: Path, entry: Path, home: Path) -> None:
    """Make the pointers right for a `tree` that is about to move to `path`, and an `entry` to `home`."""
    # `git worktree repair` would rewrite the pointer of whichever worktree has taken the old id.
    listed = fs.canonical((home / (fs.read_small_file(entry / "gitdir") or "")).parent)
    if not path_identity.is_same(listed, fs.canonical(path)):
        atomic_writes.write(entry / "gitdir", fs.encode(f"{(path / '.git').as_posix()}\n"))
    if path_identity.is_same(path_identity.real(path / _pointer_in(tree / ".git")), home):
        return
    for file in fs.walk(tree) if (entry / "modules").is_dir() else ():
        if file.name == ".git" and not file.is_symlink():
            match = re.fullmatch(r".*?/worktrees/[^/]+/modules/(.+)", _pointer_in(Path(file.path)))
            if match and (entry / "modules" / match[1]).is_dir():
                folder = path / Path(file.path).parent.relative_to(tree)
                _point(Path(file.path), Path(os.path.relpath(home / "modules" / match[1], folder)))
    _point(tree / ".git", home)


def _pointer_in(git_file: Path) -> str:
    return (fs.read_small_file(git_file) or "").removeprefix("gitdir: ")


def _point(git_file: Path, target: Path) -> None:
    atomic_writes.write(git_file, fs.encode(f"gitdir: {target.as_posix()}\n"))
