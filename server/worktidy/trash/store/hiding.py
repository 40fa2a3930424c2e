"""Keeps trashed JavaScript out of the sight of test runners.

Most runners skip a folder whose name begins with a dot. `node --test` before Node 21 walks even `.git`, Jest
and Vitest walk a side trash, and the only name that all of them skip is `node_modules`. So a folder with
scripts in it is trashed into one of that name.

People delete every `node_modules` to free space. So each file of work in such a folder gets a second name
outside it: a hard link, with a suffix that no runner takes for a test.
"""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from worktidy.system.files import fs
from worktidy.trash.store import moves
from worktidy.trash.store.journal import HIDDEN, Move

_SCRIPT = re.compile(r"\.[cm]?[jt]sx?$")
_LINK_SUFFIX = ".saved"


def has_scripts(folder: Path) -> bool:
    """Say whether a folder has JavaScript or TypeScript that a test runner could come upon."""
    return fs.is_folder(folder) and any(map(_SCRIPT.search, _files_in(folder)))


def link_work(move: Move, names: Iterable[str]) -> None:
    """Give a second name to these files and folders of a hidden item, as far as the file system allows."""
    place = moves.place_of(move)
    if place is None or place.parent.name != HIDDEN:
        return
    links = move.links_of(place)
    for top in (place / name for name in names):
        for file in _files_in(top) if fs.is_folder(top) else [os.fspath(top)]:
            with contextlib.suppress(OSError):
                if not os.path.islink(file):
                    link = links / f"{os.path.relpath(file, place)}{_LINK_SUFFIX}"
                    links.mkdir(0o700, exist_ok=True)
                    link.parent.mkdir(parents=True, exist_ok=True)
                    os.link(file, link)


def _files_in(top: Path) -> Iterator[str]:
    """Yield the path of all that is not a folder, leaving out what lies in a `node_modules`."""
    pending = [os.fspath(top)]
    while pending:
        for child in fs.children(pending.pop()):
            if not child.is_dir(follow_symlinks=False):
                yield child.path
            elif child.name != HIDDEN and fs.is_folder(child.path):
                pending.append(child.path)
