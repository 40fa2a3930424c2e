"""Unpacks worktrees, folders and state files, and puts them back. Each step can be repeated."""

import itertools
import os
import posixpath
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from worktidy.core import wording
from worktidy.core.errors import WorktidyError
from worktidy.core.hints import CommandHint, Note, RemoveHint, ShellHint
from worktidy.core.results import DroppedFolder
from worktidy.git.checkouts import worktrees
from worktidy.git.checkouts.worktrees import Worktree
from worktidy.git.objects import reachability
from worktidy.system import shell
from worktidy.system.files import folder_users, fs, path_identity
from worktidy.trash import packs
from worktidy.trash.restore.branches import Branches, Clash, PathTaken
from worktidy.trash.store import atomic_writes, garbage, moves
from worktidy.trash.store.erase import erase
from worktidy.trash.store.journal import (
    BranchRecord,
    Move,
    Operation,
    Record,
    RewriteRecord,
    SavedDependencies,
    WorktreeRecord,
    digest,
)
from worktidy.trash.store.trash_folder import Store

_MODULE_OF_A_WORKTREE = re.compile(r".*?/worktrees/[^/]+/modules/(.+)")
_IN_A_PACKAGE = re.compile(r"(?:.*/)?(?:node_modules|site-packages)/[^./][^/]*/(?!.*\.bin/).*", re.DOTALL)


def restore_files(record: Record, *, recovering: bool) -> None:
    """Put back a folder that is no worktree, or the files of a state item."""
    away = [move for move in record.moves if moves.place_of(move)]
    for move in record.moves:
        # After a crash it may never have been moved, and have been deleted since.
        was_left_alone = recovering and move.origin.parent.is_dir()
        if move not in away and not os.path.lexists(move.origin) and not was_left_alone:
            raise _missing(move)
    replaced = [move.origin for move in away if _is_replacement(move.origin, record)]
    for move in away:
        if move.origin not in replaced:
            _require_free(move.origin)
    for path in replaced:
        folder_users.retry_while_open(path.unlink, path)
    for move in away:
        moves.put_back(move)
        if isinstance(record, RewriteRecord):
            atomic_writes.clear(move.origin.parent)


def restore_worktree(
    record: WorktreeRecord,
    branches: Branches | None,
    checkouts: Sequence[Worktree],
    mend_entry: Callable[[Path], None],
    *,
    recovering: bool,
) -> None:
    """Put back a worktree and its entry. `branches` is None in a rollback, which checks no branch."""
    assert record.item.path
    path, entry = record.item.path, moves.place_of(record.entry)
    tree = moves.place_of(record.moves[0]) if record.moves else None
    if entry is None:  # it is the first to leave and the last to return, so all should be in place
        if tree:
            raise WorktidyError(f"git's entry for it is missing from the trash; its files are in {tree}")
        if not recovering and not any(path_identity.is_same(other.path, path) for other in checkouts):
            raise _missing(record.entry)
        return
    # After a crash, or when a folder that seemed deleted has come back.
    is_waiting = tree is None and _lacks_entry(path)
    if record.moves and not tree and not is_waiting:
        raise _missing(record.moves[0])
    if not is_waiting:
        _require_free(path)
    _require_no_rival(record, checkouts, branches)
    if branches:
        branches.require(record)
    _drop_ref_locks(entry)
    mend_entry(entry)
    home = _free_name(record.entry.origin)
    if tree or is_waiting:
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


def require_free_way(
    record: Record, checkouts: Sequence[Worktree], branches: Branches, stub: Path | None
) -> None:
    """Raise Clash if something newer is in an item's way, other than a `stub` that will be moved aside."""
    if isinstance(record, BranchRecord | WorktreeRecord):
        branches.check(record)
    for move in record.moves:
        if move.origin != stub and not _is_replacement(move.origin, record):
            _require_free(move.origin)
    if isinstance(record, WorktreeRecord):
        _require_no_rival(record, checkouts, branches)


def _require_no_rival(
    record: WorktreeRecord, checkouts: Sequence[Worktree], branches: Branches | None
) -> None:
    branch = branches and record.item.branch and branches.as_listed(record.item.branch)
    for other in checkouts:
        if path_identity.is_same(other.path, record.item.path):
            raise Clash(f"git has a newer entry for {other.path}", RemoveHint(record.id, str(other.path)))
        if branch in other.branches and other.path not in record.sharers:
            leave = ShellHint.from_words("git", "-C", other.path, "switch", "--detach")
            raise Clash(f"its branch {record.item.branch} is now checked out in {other.path}", leave)


def _is_replacement(path: Path, record: Record) -> bool:
    return (
        isinstance(record, RewriteRecord)
        and path.is_file()
        and digest(path.read_bytes()) == record.replacement
    )


def _missing(move: Move) -> WorktidyError:
    places = " or ".join(map(str, move.places))
    if links := next(filter(Path.is_dir, move.link_folders), None):
        return WorktidyError(f"it is no longer at {places}, but its files of work are in {links}")
    return WorktidyError(f"it is no longer at {places}: was it deleted, or is a disk unmounted?")


def _require_free(path: Path) -> None:
    if os.path.lexists(path):
        mover = ("git", "worktree", "move") if worktrees.entry_of(path) else (shell.MOVE,)
        raise PathTaken(f"{path} exists again", ShellHint.from_words(*mover, path, f"{path}-new"))


def stub_of(record: Record, checkouts: Sequence[Worktree]) -> Path | None:
    """Return a trashed worktree's path, if something that holds no checkout stands there.

    An editor makes such a folder when it saves a file of a worktree that has been removed.
    """
    path = record.item.path
    if not (isinstance(record, WorktreeRecord) and record.moves and path and os.path.lexists(path)):
        return None
    is_trashed = bool(record.packs) or moves.place_of(record.moves[0]) is not None
    has_checkout = os.path.lexists(path / ".git") or any(fs.is_inside(each.path, path) for each in checkouts)
    return path if is_trashed and not has_checkout else None


def place_aside(path: Path) -> Path:
    return _free_name(path.with_name(f"{path.name}-new"))


def _lacks_entry(path: Path) -> bool:
    entry = worktrees.entry_of(path)
    return entry is not None and not (
        entry.exists() and path_identity.is_same(worktrees.folder_of(entry), path)
    )


def _drop_ref_locks(entry: Path) -> None:
    """Delete the ref locks that git held when the entry moved, since they would make `git gc` fail.

    The index's lock stays: a commit that waits for its editor still needs it.
    """
    for file in (
        *reachability.state_files(entry),
        *(child.path for child in fs.children(entry / "reftable")),
    ):
        if file.endswith(".lock"):
            os.unlink(file)


def _free_name(wanted: Path) -> Path:
    numbered = (wanted.with_name(f"{wanted.name}{number}") for number in itertools.count(1))
    return next(each for each in itertools.chain([wanted], numbered) if not os.path.lexists(each))


def _relink(tree: Path, path: Path, entry: Path, home: Path) -> None:
    """Make the pointers right for a `tree` that is about to move to `path`, and an `entry` to `home`.

    `git worktree repair` would rewrite the pointer of whichever worktree has taken the old id.
    """
    listed = fs.canonical((home / (worktrees.read_small_file(entry / "gitdir") or "")).parent)
    if not path_identity.is_same(listed, fs.canonical(path)):
        atomic_writes.write(entry / "gitdir", fs.encode(f"{(path / '.git').as_posix()}\n"))
    if path_identity.is_same(path_identity.real(path / _pointer_in(tree / ".git")), home):
        return
    for file in fs.walk(tree) if (entry / "modules").is_dir() else ():
        if file.name == ".git" and not file.is_symlink():
            match = _MODULE_OF_A_WORKTREE.fullmatch(_pointer_in(Path(file.path)))
            if match and (entry / "modules" / match[1]).is_dir():
                folder = path / Path(file.path).parent.relative_to(tree)
                _point(Path(file.path), Path(os.path.relpath(home / "modules" / match[1], folder)))
    _point(tree / ".git", home)


def _pointer_in(git_file: Path) -> str:
    return (worktrees.read_small_file(git_file) or "").removeprefix("gitdir: ")


def _point(git_file: Path, target: Path) -> None:
    atomic_writes.write(git_file, fs.encode(f"gitdir: {target.as_posix()}\n"))


def unpack(
    store: Store, record: Record, save_journal: Callable[[], None], on_dropped: Callable[[str], None]
) -> list[str]:
    """Unpack an item into the trash, save its record, and only then delete its packs.

    Return the files whose content git no longer has. If it fails, the item stays packed.
    """
    store.require_sound_packs(record)
    packed, files, lost = record.packs, store.packs_of(record), []
    try:
        for part, pack, facts in zip(record.parts, files, packed, strict=True):
            for place in (place for move in part.moves for place in move.places if os.path.lexists(place)):
                erase(place)  # what a kill left
            tree = part.files.places[facts.place] if part.files else store.packs / "none"
            moves.make_folder_for(tree)
            entry = part.entry.places[0] if part.entry else None
            lost += packs.unpack(pack, tree, entry, store.repository, on_dropped)
        record.packs = []
        save_journal()
    except (WorktidyError, OSError):
        record.packs = packed
        for place in record.trash_places:
            garbage.discard(place)
            moves.tidy(place)
        raise
    for pack in files:
        garbage.discard(pack)
    return lost


def note_on_dependencies(operation: Operation, record: Record, saved: SavedDependencies) -> Note:
    """Say which changed files of dependencies an undo leaves in the trash, and how to get them."""
    name, _, prefix = record.item.name.partition("/") if operation.is_slim else (record.item.name, "", "")
    files = [posixpath.join(prefix, file) for file in saved.work]
    return Note(
        f"what you changed in {name} stays in the trash, since {wording.short_list(saved.folders)} must be "
        f"installed again: {wording.short_list(files)}",
        (CommandHint(("trash", "get", name, files[0]), effect="prints it"),),
    )


def saved_in_packages(dropped: Iterable[DroppedFolder]) -> list[str]:
    """Return the files that an older release's pack brings back without the rest of their package."""
    names = (
        f"{each.folder}/{Path(member).relative_to(each.path).as_posix()}"
        for each in dropped
        for member in fs.walk(each.path)
        if member.is_file(follow_symlinks=False)
    )
    return sorted(filter(_IN_A_PACKAGE.fullmatch, names))
