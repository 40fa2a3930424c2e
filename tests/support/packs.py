"""Sorted files made by hand, and a cleanup and undo with a copy of the objects around them."""

import json
import os
import subprocess
from pathlib import Path

from support import snapshot, trash
from worktidy.core.files import FileKind, Output, SortedFile
from worktidy.git import refs
from worktidy.git.repository import discover
from worktidy.system import fs
from worktidy.trash import copies, packs

MODULES = Output("node_modules", "npm install")


def sort(top, held=None):
    """All is work, but logs, node_modules, *.pyc, and `held`: {name: (blob, module)}."""
    for entry in fs.walk(top):
        name, status = Path(entry).relative_to(top).as_posix(), os.lstat(entry)
        if name in (held or {}):
            yield SortedFile(name, status, FileKind.RECREATABLE, *held[name])
        elif name.endswith(".log"):
            yield SortedFile(name, status, FileKind.INCIDENTAL)
        elif name.startswith("node_modules"):
            yield SortedFile(name, status, FileKind.RECREATABLE, output=MODULES)
        else:
            yield SortedFile(name, status, FileKind.RECREATABLE if name.endswith(".pyc") else FileKind.WORK)


def tracked(tree, prefix="", module=""):
    rows = (row.split(None, 3) for row in tree.git("ls-files", "-z", "--stage").split("\0")[:-1])
    return {prefix + name: (oid, module) for mode, oid, _, name in rows if mode != "160000"}


def write(top, held=None, entry=None, files=None, on_progress=lambda: None):
    path = top.parent / "packs" / "item.tar.gz"
    path.parent.mkdir(exist_ok=True)
    return path, packs.write(path, top, sort(top, held) if files is None else files, entry, on_progress)


def unpack(repo, path, **options):
    tree, entry = path.parent / "tree", path.parent / "entry"
    return tree, entry, packs.unpack(path, tree, entry, discover(repo.path), lambda: None, **options)


def picture(top):
    """Each entry's type, mode, content and time."""
    return {
        name: (facts[:2], os.lstat(top / name).st_mtime_ns) for name, facts in snapshot.files(top).items()
    }


def tar(*args):
    return subprocess.run(["tar", *map(str, args)], check=True, capture_output=True).stdout


class Removed:
    """A forced removal of a worktree and its branch, with a copy of what the pins hold."""

    def __init__(self, repo, tree):
        self.repo, self.tree, self.repository = repo, tree, discover(repo.path)
        self.folder = trash.folder(repo) / "copy"
        self.journal = trash.folder(repo) / "journal" / f"{trash.remove_all(repo, tree, tree.branch)}.json"
        self.objects = {
            o for record in json.loads(self.journal.read_text())["records"] for o in record["objects"]
        }
        copies.save(self.repository, self.folder, self.objects, [f"refs/heads/{tree.branch}"])

    def drop_pins(self):
        for pin in snapshot.pins(self.repo):
            self.repo.git("update-ref", "-d", pin)
        snapshot.collect_garbage(self.repo)

    def restore(self):
        return copies.restore(self.repository, self.folder, self.objects)

    def undo(self):
        """Afterwards, and after a collection, git must find nothing amiss."""
        restored = self.restore()
        journal = json.loads(self.journal.read_text())
        for record in journal["records"]:
            record["tip"] = record["tip"] and restored.current(record["tip"])
            record["objects"] = list(filter(None, map(restored.current, record["objects"])))
            record["reflog"] = restored.reflog(record["reflog"])
        self.journal.write_text(json.dumps(journal))
        [tip] = [record["tip"] for record in journal["records"] if record["item"]["kind"] == "branch"]
        refs.create(self.repository.git, {f"refs/heads/{self.tree.branch}": tip})
        [entry] = trash.folder(self.repo).glob("entry-*")
        self.unstaged = copies.mend_entry(self.repository, entry, self.objects, restored)
        assert not copies.mend_entry(self.repository, entry, self.objects, restored)
        trash.undo_all(self.repo)
        snapshot.assert_sound(self.repo, self.tree)
        self.repo.git("gc", "--quiet", "--prune=now")
        snapshot.assert_sound(self.repo, self.tree)
        return restored
