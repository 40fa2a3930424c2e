"""Sorted files made by hand, and a removal whose objects git then prunes."""

import os
import subprocess
from pathlib import Path

from support import snapshot, trash
from worktidy.core.facts import ClassifiedFile, FileKind, ToolOutput
from worktidy.git.repository import discover
from worktidy.system.files import fs, storage
from worktidy.trash.packs import reading, writing
from worktidy.trash.packs.contents import Contents

MODULES = ToolOutput("node_modules", "npm install")


def sort(top, held=None):
    """All is work, but logs, node_modules, *.pyc, and `held`: {name: (blob, module)}."""
    for entry in fs.walk(top):
        name, status = Path(entry).relative_to(top).as_posix(), storage.lstat(entry)
        if name in (held or {}):
            yield ClassifiedFile(name, status, FileKind.RECREATABLE, *held[name])
        elif name.endswith(".log"):
            yield ClassifiedFile(name, status, FileKind.INCIDENTAL)
        elif name.startswith("node_modules"):
            yield ClassifiedFile(name, status, FileKind.RECREATABLE, output=MODULES)
        else:
            yield ClassifiedFile(
                name, status, FileKind.RECREATABLE if name.endswith(".pyc") else FileKind.WORK
            )


def tracked(tree, prefix="", module=""):
    rows = (row.split(None, 3) for row in tree.git("ls-files", "-z", "--stage").split("\0")[:-1])
    return {prefix + name: (oid, module) for mode, oid, _, name in rows if mode != "160000"}


def write(top, held=None, entry=None, files=None, on_progress=lambda amount: None):
    path = top.parent / "packs" / "item.tar.gz"
    path.parent.mkdir(exist_ok=True)
    contents = Contents(top, entry, sort(top, held) if files is None else files)
    return path, writing.write(path, contents, on_progress)


def unpack(repo, path):
    tree, entry = path.parent / "tree", path.parent / "entry"
    return tree, entry, reading.unpack(path, tree, entry, discover(repo.path), lambda _: None)[0]


def picture(top):
    """Each entry's type, mode, content and time."""
    return {
        name: (facts[:2], os.lstat(top / name).st_mtime_ns) for name, facts in snapshot.files(top).items()
    }


def tar(*args):
    return subprocess.run(["tar", *map(str, args)], check=True, capture_output=True).stdout


class Removed:
    """A worktree that the real commands took to a stage."""

    def __init__(self, repo, tree, stage="trashed"):
        self.repo, self.tree, self.stage = repo, tree, stage
        self.operation = trash.take_to(stage, repo, tree)

    @property
    def copy(self):
        [folder] = trash.folder(self.repo).glob("packs/*-objects")
        return folder

    def collect_garbage(self):
        snapshot.collect_garbage(self.repo)

    def undo(self):
        """Returns its notes. Afterwards, and after a collection, git must find nothing amiss."""
        notes = tuple(note.text for note in trash.undo_all(self.repo).notes)
        snapshot.assert_sound(self.repo, self.tree)
        self.repo.git("gc", "--quiet", "--prune=now")
        snapshot.assert_sound(self.repo, self.tree)
        return notes


def files_for(stage, tree):
    """To compare before a removal and after its undo. Unpacking keeps all but the inodes."""
    return {
        name: facts[: 4 if stage == "trashed" else 3] for name, facts in snapshot.files(tree.path).items()
    }
