"""Puts worktrees, folders and state files back. Each step can be repeated after a crash."""

import itertools
import os
import re
from collections.abc import Sequence
from pathlib import Path

from worktidy import fs, wording
from worktidy.errors import WorktidyError
from worktidy.git import worktrees
from worktidy.git.worktrees import Worktree
from worktidy.trash import moves
from worktidy.trash.journal import Move, Record
from worktidy.trash.registry_edits import digest
from worktidy.trash.restore_branches import Branches, Clash

_MODULE_OF_A_WORKTREE = re.compile(r"gitdir: .*/worktrees/[^/]+/modules/(.+)")


def restore_files(record: Record) -> None:
    """Of a leftover folder or a state item."""
    away = [move for move in record.moves if _is_away(move)]
    for move in away:
        if (
            record.replacement
            and move.origin.is_file()
            and digest(move.origin.read_bytes()) == record.replacement
        ):
            move.origin.unlink()
        _require_free(move.origin)
    for move in away:
        moves.put_back(move)


def restore_worktree(record: Record, branches: Branches | None, checkouts: Sequence[Worktree]) -> None:
    """`branches` is None when a crash is rolled back: then it belongs where it was, whatever has changed."""
    assert record.entry and record.item.path
    path, entry = record.item.path, moves.place_of(record.entry)
    tree = next((move for move in record.moves if _is_away(move)), None)
    if entry is None:
        if tree or not (record.moves or record.entry.origin.exists()):
            raise WorktidyError(f"git's entry for it is missing from the trash ({record.entry.places[0]})")
        return
    if tree or not record.moves:
        _require_free(path)
    elif not _lacks_entry(path):
        raise WorktidyError(f"its folder is missing from the trash ({record.moves[0].places[-1]})")
    for other in checkouts:
        if other.path == path:
            raise Clash(f"git has a newer entry for {path}", wording.command("worktidy", "remove", path))
        if branches and record.item.branch in other.branches:
            leave = wording.command("git", "-C", other.path, "switch", "--detach")
            raise Clash(f"its branch {record.item.branch} is now checked out in {other.path}", leave)
    if branches:
        branches.require(record)
    if tree:
        moves.put_back(tree)
    try:
        home = _free_id(record.entry.origin)
        if record.moves:
            _relink(path, entry, home)
        moves.rename(entry, home)
    except OSError:
        if tree:
            moves.take(tree)
        raise


def _is_away(move: Move) -> bool:
    if moves.place_of(move):
        return True
    if not os.path.lexists(move.origin):
        raise WorktidyError(f"it is no longer at {' or '.join(map(str, move.places))}; is a disk unmounted?")
    return False


def _require_free(path: Path) -> None:
    if os.path.lexists(path):
        mover = ("git", "worktree", "move") if worktrees.entry_of(path) else ("mv",)
        raise Clash(f"{path} exists again", wording.command(*mover, path, f"{path}-new"))


def _lacks_entry(path: Path) -> bool:
    entry = worktrees.entry_of(path)
    return entry is not None and not (entry.exists() and worktrees.folder_of(entry) == path)


def _free_id(wanted: Path) -> Path:
    numbered = (wanted.with_name(f"{wanted.name}{number}") for number in itertools.count(1))
    return next(each for each in itertools.chain([wanted], numbered) if not os.path.lexists(each))


def _relink(tree: Path, entry: Path, home: Path) -> None:
    """Make the pointers right for an entry that is about to move to `home`.

    `git worktree repair` would rewrite the pointer of whichever worktree has taken the old id.
    """
    recorded = worktrees.first_text(entry / "gitdir") or ""
    if fs.canonical((home / recorded).parent) != tree:
        fs.write_atomically(entry / "gitdir", os.fsencode(f"{(tree / '.git').as_posix()}\n"))
    if worktrees.entry_of(tree) == home:
        return
    for file in fs.walk(tree) if (entry / "modules").is_dir() else ():
        if file.name == ".git" and not file.is_symlink():
            match = _MODULE_OF_A_WORKTREE.fullmatch(worktrees.first_text(file.path) or "")
            if match and (entry / "modules" / match[1]).is_dir():
                _point(
                    Path(file.path),
                    Path(os.path.relpath(home / "modules" / match[1], Path(file.path).parent)),
                )
    _point(tree / ".git", home)


def _point(git_file: Path, target: Path) -> None:
    fs.write_atomically(git_file, os.fsencode(f"gitdir: {target.as_posix()}\n"))
