"""Renames into and out of the trash. Nothing is ever copied, and nothing is replaced."""

import contextlib
import errno
import os
from pathlib import Path

from worktidy.system.files import folder_users, fs
from worktidy.trash.store.journal import HIDDEN, SIDE_TRASH, Move


def place_of(move: Move | None) -> Path | None:
    """Return where a moved file or folder lies, or None if it is not in the trash."""
    return next((place for place in move.places if os.path.lexists(place)), None) if move else None


def take(move: Move) -> Path:
    """Rename a file or folder to the first of its places that is on its file system."""
    *first, last = move.places
    for place in first:
        try:
            return rename(move.origin, place)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
    try:
        make_folder_for(last)
        return rename(move.origin, last)
    except OSError:
        tidy(last)
        raise


def put_back(move: Move) -> None:
    if place := place_of(move):
        rename(place, move.origin)
        tidy(place)


def rename(source: Path, target: Path) -> Path:
    # A rename would silently replace a file or an empty folder.
    if os.path.lexists(target):
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), os.fspath(target))
    if not target.parent.is_dir():
        target.parent.mkdir(parents=True)
    old, new = fs.long_path_if_needed(str(source)), fs.long_path_if_needed(str(target))
    folder_users.retry_while_open(lambda: os.rename(old, new), source)
    return target


def tidy(place: Path) -> None:
    """Remove the side trash in which a place lies, if it has become empty."""
    if (folder := _trash_of(place)).name != SIDE_TRASH:
        return
    with contextlib.suppress(OSError):
        (folder / HIDDEN).rmdir()
    if {child.name for child in fs.children(folder)} <= {".gitignore"}:
        with contextlib.suppress(OSError):
            (folder / ".gitignore").unlink(missing_ok=True)
            folder.rmdir()


def make_folder_for(place: Path) -> None:
    """Make the side trash and the hidden folder in which a place lies, if it lies in those."""
    if (folder := _trash_of(place)).name == SIDE_TRASH:
        _make_folder(folder)
        with contextlib.suppress(OSError), (folder / ".gitignore").open("x") as file:
            file.write("*\n")
    if place.parent.name == HIDDEN:
        _make_folder(place.parent, 0o700)


def _trash_of(place: Path) -> Path:
    return place.parent.parent if place.parent.name == HIDDEN else place.parent


def _make_folder(folder: Path, mode: int = 0o777) -> None:
    folder.mkdir(mode, exist_ok=True)
    if not fs.is_folder(folder):
        raise NotADirectoryError(errno.ENOTDIR, os.strerror(errno.ENOTDIR), os.fspath(folder))
