"""An operation's object pack, which keeps what its items need from `git gc` without any ref.

It is written and verified before anything moves, and holds the items' staged content and their commits down
to the `boundary`. It is a git object directory with `pack/`, hard links to large loose objects, `lfs/OID`
(hard links where possible), `ancestry` and, in a shallow clone, `shallow`. `ancestry` has lines of
"commit parent..." with which an undo finds the new base after a rewrite of history. `shallow` lists the
commits whose parents the pack may lack.

Earlier releases kept these objects with refs, the pins: `refs/worktidy/OPERATION/pin`, a commit whose parents
and tree hold all that the operation needs, and `refs/worktidy/OPERATION/tag-ID`.
"""

import contextlib
import hashlib
import os
import re
import shutil
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Set
from dataclasses import field
from pathlib import Path

from worktidy.core.errors import DamagedFile, WorktidyError
from worktidy.core.value import Value
from worktidy.git import branch_roles, refs
from worktidy.git.objects import reachability, recovery, stores
from worktidy.git.objects.reachability import Boundary, resolve_objects, state_files
from worktidy.git.refs import HEADS
from worktidy.git.repository import Repository
from worktidy.git.runner import Git, GitError, GitTimeout, stdin_lines
from worktidy.scan import git_state
from worktidy.scan.commits.merges import MergeFinder
from worktidy.scan.git_state import GitState
from worktidy.system.files import fs, own_folders, storage
from worktidy.system.threads import map_in_pool
from worktidy.trash.store import atomic_writes, garbage
from worktidy.trash.store.journal import BranchRecord, Record, WorktreeRecord
from worktidy.trash.store.trash_folder import Store

_ID = r"\b(?:[0-9a-f]{64}|[0-9a-f]{40})\b"
_LARGE = 2**20


class Restored(Value):
    """The objects that could not be put back exactly."""

    stand_ins: Mapping[str, str] = field(default_factory=dict)  # for commits that could not return exactly
    lost: Set[str] = frozenset()  # git objects that are gone and have no stand-in
    lost_lfs: Set[str] = frozenset()  # LFS objects whose copy is damaged

    def renamed(self, text: str) -> str:
        """Return a text with the stand-in in the place of each commit that has one."""
        return re.sub(_ID, lambda match: self.stand_ins.get(match[0], match[0]), text)

    def reflog(self, text: str) -> str:
        """Return a reflog, in git's file format, without the rows that name a missing object."""
        rows = self.renamed(text).split("\n")
        return "\n".join(row for row in rows if self.lost.isdisjoint(row.split(" ")[:2]))


def size(repository: Repository, objects: Collection[str], boundary: Boundary) -> int:
    """Estimate how much a new object pack would take."""
    return _size_to_pack(repository, reachability.unreferenced_objects(repository, objects, boundary)[0])


def _size_to_pack(repository: Repository, ids: Collection[str]) -> int:
    packed = set(ids) - _large_loose(repository, ids).keys()
    return stores.disk_size(repository.git, packed) if packed else 0


def _large_loose(repository: Repository, ids: Collection[str]) -> dict[str, Path]:
    """Return the files of the large objects that git has not packed. A hard link keeps one at no cost."""
    files = {oid: repository.objects / oid[:2] / oid[2:] for oid in ids}
    return {oid: file for oid, file in files.items() if file.is_file() and file.stat().st_size > _LARGE}


def save(
    repository: Repository,
    folder: Path,
    objects: Collection[str],
    boundary: Boundary,
    make_room: Callable[[int], None] | None = None,
) -> None:
    """Add what `folder` lacks of all that the objects need. Raise if what it holds already is damaged."""
    with _as_damage(folder):
        held = stores.verified_objects(repository, folder) if (folder / "pack").is_dir() else {}
    needed, bases = reachability.unreferenced_objects(repository, objects, boundary)
    new = [oid for oid in needed if oid not in held]
    ancestry = _ancestry(folder)
    new_bases = bases - ancestry.keys()
    if not (needed or new_bases):
        return
    if make_room and (new or new_bases):
        make_room(_size_to_pack(repository, new))
    folder.mkdir(0o700, parents=True, exist_ok=True)
    if new_bases:
        known = [" ".join([commit, *parents]) for commit, parents in ancestry.items()]
        rows = dict.fromkeys([*known, *reachability.parent_rows(repository.git, new_bases)])
        atomic_writes.write(folder / "ancestry", stdin_lines(rows))
    if repository.is_shallow:
        _add_ids(folder / "shallow", _ids_in(repository.git_dir / "shallow").intersection(needed) | bases)
    if new:
        _add_objects(repository, folder, new)
    if (large := stores.lfs_store(repository)).is_dir():
        for oid in stores.lfs_ids_in(repository, needed):
            if stores.lfs_object_path(large, oid).is_file() and not (folder / "lfs" / oid).exists():
                _link(stores.lfs_object_path(large, oid), folder / "lfs" / oid)
    for each in filter(Path.is_dir, (folder / "lfs", folder / "pack", folder, folder.parent)):
        storage.sync(each)


@contextlib.contextmanager
def _as_damage(folder: Path) -> Iterator[None]:
    try:
        yield
    except GitTimeout:
        raise
    except GitError as error:
        raise DamagedFile(folder, f"this copy of git's objects is damaged: {error}") from None


def _rows_of_ids(file: Path) -> list[list[str]]:
    return [re.findall(_ID, row) for row in file.read_text("latin-1").splitlines()] if file.is_file() else []


def _ancestry(folder: Path) -> dict[str, list[str]]:
    return {row[0]: row[1:] for row in _rows_of_ids(folder / "ancestry") if row}


def _ids_in(file: Path) -> set[str]:
    return {oid for row in _rows_of_ids(file) for oid in row}


def _add_ids(file: Path, ids: set[str]) -> None:
    if not ids <= (known := _ids_in(file)):
        atomic_writes.write(file, stdin_lines(sorted(known | ids)))


def _add_objects(repository: Repository, folder: Path, ids: list[str]) -> None:
    """Hard-link the large loose objects where that is possible, and write the others as a pack."""
    linked = set()
    for oid, file in _large_loose(repository, ids).items():
        with contextlib.suppress(OSError):
            (folder / oid[:2]).mkdir(exist_ok=True)
            os.link(file, folder / oid[:2] / oid[2:])
            storage.sync(folder / oid[:2])
            linked.add(oid)
    draft, others = folder / "draft", [oid for oid in ids if oid not in linked]
    garbage.erase(draft)  # what a kill left
    try:
        (draft / "pack").mkdir(parents=True)
        stores.write_pack(stores.git_for_store(repository, draft, *repository.stores), others, draft)
        stores.verify(repository, draft)
        (folder / "pack").mkdir(exist_ok=True)
        for pattern in ("*.pack", "*.idx"):  # git sees a pack once it has an index
            for file in (draft / "pack").glob(pattern):
                file.replace(folder / "pack" / file.name)
    finally:
        garbage.erase(draft)


def _link(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(source, target)
    except OSError:
        with atomic_writes.becoming(target) as draft:
            shutil.copy(source, draft)
            storage.sync(draft)


def restore(repository: Repository, folder: Path, objects: Collection[str]) -> Restored:
    """Put the objects that git has pruned back into the repository. `folder` need not exist."""
    lost_lfs = _restore_lfs(repository, folder)
    missing = set(objects) - resolve_objects(repository.git, objects).keys()
    if not missing and not (folder / "shallow").exists():
        return Restored(lost_lfs=lost_lfs)
    copy = folder if (folder / "pack").is_dir() else None
    with own_folders.temporary() as workspace:
        with _as_damage(folder):
            recovered = recovery.ObjectRecovery(repository, copy, _ancestry(folder), workspace)
        _add_ids(repository.git_dir / "shallow", recovered.cut_history(_ids_in(folder / "shallow")))
        stand_ins, lost = recovered.bring_back(missing)
    return Restored(stand_ins, lost, lost_lfs)


def _restore_lfs(repository: Repository, folder: Path) -> set[str]:
    """Put back the LFS objects that were pruned, and return those whose copy is damaged."""
    damaged = set()
    if kept := [Path(each) for each in fs.children(folder / "lfs") if re.fullmatch(_ID, each.name)]:
        large = stores.lfs_store(repository)
        for file in (each for each in kept if not stores.lfs_object_path(large, each.name).exists()):
            with file.open("rb") as content:
                if hashlib.file_digest(content, "sha256").hexdigest() == file.name:
                    _link(file, stores.lfs_object_path(large, file.name))
                else:
                    damaged.add(file.name)
    return damaged


def mend_entry(repository: Repository, entry: Path, objects: list[str], restored: Restored) -> list[str]:
    """Make a worktree's entry name no missing object. It can be repeated.

    Its branch must be back, and the entry still two levels below .git, where it cannot trouble git.
    `objects` are those that were saved for it. Returns the files whose content left the index. The
    worktree's own files are not touched.
    """
    if restored.lost.isdisjoint(objects) and restored.stand_ins.keys().isdisjoint(objects):
        return []
    git = Git.for_git_dir(entry)
    is_adrift = not refs.head_ref(git) and refs.resolve(git, "HEAD") in restored.lost
    if is_adrift and (main := recovery.head_commit(repository.git)):
        if repository.reftable:
            refs.update(git, {"HEAD": main})
        else:  # git would log the move from the lost commit
            atomic_writes.write(entry / "HEAD", stdin_lines([main]))
    if repository.reftable:
        recovery.repair_reftable(git, restored.stand_ins, restored.lost)
    for file in map(Path, state_files(entry)):
        text = fs.decode(file.read_bytes())
        top = file.relative_to(entry).parts[0]
        if text.strip() in restored.lost and top != "HEAD":
            file.unlink()
        elif (mended := restored.reflog(text) if top == "logs" else restored.renamed(text)) != text:
            atomic_writes.write(file, fs.encode(mended))
    was_rewritten = bool(restored.stand_ins) and recovery.head_commit(git) in restored.stand_ins.values()
    return recovery.repair_index(git, objects if was_rewritten else None)


def find_boundary(
    repository: Repository, state: GitState, setting: str | None = None, records: Iterable[Record] = ()
) -> Boundary:
    """Find the boundary for these records. `setting` names the target branch, which is otherwise guessed."""
    lasting = _lasting_refs(repository, state, setting) or _lasting_refs(repository, state, None)
    with_commits = (record for record in records if isinstance(record, BranchRecord | WorktreeRecord))
    spans = {span for record in with_commits for span in _merged_spans(state, record)}
    present = resolve_objects(repository.git, {commit for span in spans for commit in span})
    readable = [span for span in spans if all(commit in present for commit in span)]
    merged = map_in_pool(lambda span: reachability.commits_since(repository.git, *span), readable)
    return Boundary(frozenset(state.refs[name].tip for name in lasting), frozenset().union(*merged))


def _lasting_refs(repository: Repository, state: GitState, setting: str | None) -> list[str]:
    """Return the target's upstream, or else its local branch."""
    if not (target := MergeFinder(repository, state, setting).target):
        return []
    # What has not been pushed is soon rebased or reset away, and the next deployment overwrites heroku/main.
    upstream = branch_roles.find_target(target, state.refs, state.config).upstreams
    return upstream or [name for name in [HEADS + target] if name in state.refs]


def _merged_spans(state: GitState, record: BranchRecord | WorktreeRecord) -> set[tuple[str, str]]:
    """Return the start and the tip of what an item brought into the target, which may yet drop it again."""
    merged = record.item.merged
    if not (merged and merged.by_ancestry):
        return set()
    starts = {
        entry.old
        for entry in state.logs.get(HEADS + merged.target, ())
        if entry.new == merged.commit and entry.message.startswith(f"merge {record.item.branch}:")
    }
    if isinstance(record, BranchRecord):
        log = refs.parse_reflog(record.reflog)
    else:
        log = list(state.logs.get(record.ref or f"worktrees/{record.entry.origin.name}/HEAD", ()))
    starts.update(entry.old if entry.old.strip("0") else entry.new for entry in log[:1])
    return {(start, merged.commit) for start in starts - {merged.commit}}


def find_pins(store: Store) -> dict[str, dict[str, str]]:
    """Return the tip of each pin by its ref, grouped by the name of its operation."""
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for name, ref in refs.read_refs(store.repository.git, "refs/worktidy/").items():
        if match := re.fullmatch(r"refs/worktidy/([0-9]+-[0-9a-f]{8})/(?:pin|tag-[0-9a-f]+)", name):
            found[match[1]][name] = ref.tip
    return found


def migrate_pins(store: Store) -> None:
    """Save what each pin holds, and then delete it. One that cannot be saved stays until the next try."""
    if not find_pins(store):
        return
    with store.locked():
        state, journals = git_state.read(store.repository), {}
        for _, path in store.all_journals():
            with contextlib.suppress(DamagedFile):
                readable = store.read(path)
                journals[readable.name] = readable, path
        for name, pins in find_pins(store).items():
            with contextlib.suppress(WorktidyError, OSError):
                operation, journal = journals.get(name, (None, None))
                records, tips = operation.trashed if operation else [], set(pins.values())
                # Without a journal, the pack is reported as unclaimed, and goes only by force.
                needed = {oid for record in records for oid in record.objects} if operation else tips
                if len(resolve_objects(store.repository.git, needed)) < len(needed):
                    needed |= tips  # history was rewritten, and the pins hold what stands for the missing
                if needed:
                    boundary = find_boundary(store.repository, state, None, records)
                    store.make_private(store.packs)
                    save(store.repository, store.objects_named(name), needed, boundary)
                if operation:
                    store.save(operation, journal)
                refs.delete(store.repository.git, pins)
