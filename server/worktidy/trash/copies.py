"""An operation's own copy of what only it has. Other tools rewrite and delete pins, and LFS ignores them.

It holds what no branch, remote-tracking branch or tag does: from the cleanup on for items with work, and for
the others once they are packed or deleted. It is a git object directory with `pack/`, `lfs/OID` (hard links
where possible) and `ancestry`: lines of "commit parent..." with which an undo finds the new base after a
rewrite of history. It goes when nothing of the operation is kept any more.
"""

import hashlib
import os
import re
import shutil
from collections.abc import Callable, Collection, Mapping
from dataclasses import field
from pathlib import Path

from worktidy.core.errors import DamagedFile
from worktidy.core.value import Value
from worktidy.git import lfs, mending, reach, refs, stores
from worktidy.git.objects import identify, state_files
from worktidy.git.repository import Repository
from worktidy.git.runner import Git, GitError, GitTimeout, lines
from worktidy.git.salvage import Salvage
from worktidy.system import fs, scratch, storage
from worktidy.trash import drafts
from worktidy.trash.erase import erase

_ID = re.compile(r"\b(?:[0-9a-f]{64}|[0-9a-f]{40})\b")


class Restored(Value):
    stand_ins: Mapping[str, str] = field(default_factory=dict)  # for commits that could not return exactly
    lost: frozenset[str] = frozenset()  # git objects that are gone and have no stand-in
    lost_lfs: frozenset[str] = frozenset()  # LFS objects whose copy is damaged

    def current(self, oid: str) -> str | None:
        return None if oid in self.lost else self.stand_ins.get(oid, oid)

    def renamed(self, text: str) -> str:
        return _ID.sub(lambda match: self.stand_ins.get(match[0], match[0]), text)

    def reflog(self, text: str) -> str:
        """A reflog in git's file format that names no missing object."""
        rows = self.renamed(text).split("\n")
        return "\n".join(row for row in rows if self.lost.isdisjoint(row.split(" ")[:2]))


def size(repository: Repository, objects: Collection[str], doomed_refs: Collection[str]) -> int:
    """About how much a new copy would take."""
    unheld = reach.unheld(repository.git, objects, doomed_refs).objects
    return stores.disk_size(repository.git, unheld) if unheld else 0


def save(
    repository: Repository,
    folder: Path,
    objects: Collection[str],
    doomed_refs: Collection[str],
    make_room: Callable[[int], None] | None = None,
) -> None:
    """`doomed_refs` are full names. It adds to what `folder` holds, and makes it only if it is needed."""
    unheld = reach.unheld(repository.git, objects, doomed_refs)
    if not unheld.objects:
        return
    held = stores.inventory(stores.view(repository, folder)) if (folder / "pack").is_dir() else {}
    if new := [oid for oid in unheld.objects if oid not in held]:
        if make_room:
            make_room(stores.disk_size(repository.git, new))
        folder.mkdir(0o700, parents=True, exist_ok=True)
        known = [" ".join([commit, *parents]) for commit, parents in _ancestry(folder).items()]
        rows = dict.fromkeys([*known, *reach.ancestry(repository.git, unheld.bases)])
        drafts.write(folder / "ancestry", lines(rows))
        _add_pack(repository, folder, new)
    if (large := lfs.store(repository)).is_dir():
        for oid in lfs.pointed_to(repository, unheld.objects):
            if lfs.place(large, oid).is_file() and not (folder / "lfs" / oid).exists():
                _link(lfs.place(large, oid), folder / "lfs" / oid)
    for each in (folder / "lfs", folder / "pack", folder, folder.parent):
        if each.is_dir():
            storage.sync(each)


def _add_pack(repository: Repository, folder: Path, ids: list[str]) -> None:
    draft = folder / "draft"
    erase(draft)  # what a kill left
    try:
        (draft / "pack").mkdir(parents=True)
        stores.write_pack(stores.view(repository, draft, stores.own(repository)), ids, draft)
        (folder / "pack").mkdir(exist_ok=True)
        for pattern in ("*.pack", "*.idx"):  # git sees a pack once it has an index
            for file in (draft / "pack").glob(pattern):
                file.replace(folder / "pack" / file.name)
    finally:
        erase(draft)


def _link(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(source, target)
    except OSError:
        with drafts.becoming(target) as draft:
            shutil.copy(source, draft)
            storage.sync(draft)


def _ancestry(folder: Path) -> dict[str, list[str]]:
    file = folder / "ancestry"
    rows = map(_ID.findall, file.read_text("latin-1").splitlines()) if file.is_file() else ()
    return {row[0]: row[1:] for row in rows if row}


def restore(repository: Repository, folder: Path, objects: Collection[str]) -> Restored:
    """`folder` need not exist. No ref holds what returns, so make the refs before dropping the pins."""
    lost_lfs = _restore_lfs(repository, folder)
    missing = set(objects) - identify(repository.git, objects).keys()
    if not missing:
        return Restored(lost_lfs=lost_lfs)
    copy = folder if (folder / "pack").is_dir() else None
    with scratch.folder() as workspace:
        try:
            salvage = Salvage(repository, copy, _ancestry(folder), workspace)
        except GitTimeout:
            raise
        except GitError as error:
            raise DamagedFile(folder, f"this copy of git's objects is damaged: {error}") from None
        stand_ins, lost = salvage.bring_back(missing)
    return Restored(stand_ins, frozenset(lost), lost_lfs)


def _restore_lfs(repository: Repository, folder: Path) -> frozenset[str]:
    damaged = set()
    if kept := [Path(each) for each in fs.children(folder / "lfs") if _ID.fullmatch(each.name)]:
        large = lfs.store(repository)
        for file in (each for each in kept if not lfs.place(large, each.name).exists()):
            with file.open("rb") as content:
                if hashlib.file_digest(content, "sha256").hexdigest() == file.name:
                    _link(file, lfs.place(large, file.name))
                else:
                    damaged.add(file.name)
    return frozenset(damaged)


def mend_entry(
    repository: Repository, entry: Path, objects: Collection[str], restored: Restored
) -> list[str]:
    """Make a worktree's entry name no missing object. It can be repeated.

    Its branch must be back, and the entry still two levels below .git, where it cannot trouble git.
    `objects` are those that were pinned for it. Returns the files whose content left the index. The
    worktree's own files are not touched.
    """
    git = Git.of(entry)
    is_adrift = not refs.current(git) and refs.resolve(git, "HEAD") in restored.lost
    if is_adrift and (main := mending.head(repository.git)):
        if repository.reftable:
            refs.point(git, {"HEAD": main})
        else:  # git would log the move from the lost commit
            drafts.write(entry / "HEAD", lines([main]))
    if repository.reftable:
        mending.mend_reftable(git, restored.stand_ins, restored.lost)
    for file in map(Path, state_files(entry)):
        text = fs.decode(file.read_bytes())
        top = file.relative_to(entry).parts[0]
        if text.strip() in restored.lost and top != "HEAD":
            file.unlink()
        elif (mended := restored.reflog(text) if top == "logs" else restored.renamed(text)) != text:
            drafts.write(file, fs.encode(mended))
    was_rewritten = bool(restored.stand_ins) and mending.head(git) in restored.stand_ins.values()
    return mending.mend_index(git, objects if was_rewritten else None)
