"""Keeps trashed JavaScript tests out of the sight of test runners.

Most runners skip a folder whose name begins with a dot. `node --test` before Node 21 walks even `.git`, Jest
and Vitest walk a side trash, and the only name that all of them skip is `node_modules`. So a folder with
tests in it is trashed into one of that name.

People delete every `node_modules` to free space. So each file there that git does not hold, and that lies in
no folder of dependencies, gets a hard link outside it, with a suffix that no runner takes for a test.
"""

import contextlib
import os
import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from worktidy.git.checkouts import index
from worktidy.git.runner import Git, GitError
from worktidy.scan.files import tool_lookup
from worktidy.scan.files.tool_lookup import Purpose
from worktidy.system.files import fs
from worktidy.trash.store import moves
from worktidy.trash.store.journal import HIDDEN, Part

_TEST = re.compile(r"(?:test|spec).*\.[cm]?[jt]sx?$")
_LINK_SUFFIX = ".saved"


def has_tests(folder: Path) -> bool:
    """Return whether a folder has JavaScript or TypeScript that a runner could take for a test."""
    names = _files_in(folder, lambda name: os.path.basename(name) == HIDDEN)
    return fs.is_folder(folder) and any(map(_TEST.search, names))


def link_own_files(part: Part, work: Collection[str]) -> None:
    """Hard-link the files of a hidden item that exist nowhere else. `work` names those that a scan found."""
    place, entry = moves.place_of(part.files), moves.place_of(part.entry)
    if not (part.files and place and place.parent.name == HIDDEN):
        return
    names = set(_files_in(place, lambda name: _holds_dependencies(place, name))) - {".git"}
    with contextlib.suppress(GitError):
        names -= set(index.tracked(Git.for_git_dir(entry, place)) if entry else ())
    for top in work:
        inner = _files_in(place / top, lambda _: False)
        names.update((f"{top}/{name}" for name in inner) if fs.is_folder(place / top) else [top])
    links = part.files.links_of(place)
    for name in (name for name in names if not os.path.islink(place / name)):
        with contextlib.suppress(OSError):  # the file system may have no hard links
            links.mkdir(0o700, exist_ok=True)
            (links / name).parent.mkdir(parents=True, exist_ok=True)
            os.link(place / name, links / f"{name}{_LINK_SUFFIX}")


def _holds_dependencies(top: Path, name: str) -> bool:
    """Return whether a folder may hold packages, whose edits a new link would hide by changing its times."""
    purposes = [row.purpose for row, _ in tool_lookup.look_up(name, is_folder=True)]
    purposes += [
        purpose for mark, (_, purpose) in tool_lookup.marks().items() if os.path.exists(top / name / mark)
    ]
    return Purpose.DEPENDENCIES in purposes


def _files_in(top: Path, is_skipped: Callable[[str], bool]) -> Iterator[str]:
    """Yield the relative name of all that is not a folder, leaving out what lies in the skipped folders."""
    pending = [""]
    while pending:
        prefix = pending.pop()
        for child in fs.children(top / prefix):
            if not child.is_dir(follow_symlinks=False):
                yield prefix + child.name
            elif fs.is_folder(child.path) and not is_skipped(prefix + child.name):
                pending.append(f"{prefix}{child.name}/")
