"""Decides where each item will lie in the trash, and writes down all that its return will need.

Test runners must not find a trashed test. Most skip a folder whose name begins with a dot, but `node --test`
before Node 21 walks even `.git`, and Jest and Vitest walk a side trash. The only name that all of them skip
is `node_modules`, so a folder with JavaScript tests is hidden in one of that name.

People delete every `node_modules` to free space. So each hidden file that git does not hold, and that lies in
no folder of dependencies, gets a hard link outside it, with a suffix that no runner takes for a test.
"""

import contextlib
import itertools
import os
import re
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from worktidy import agents
from worktidy.core.model import EntryDrop, FileMove, FileRewrite, Verdict
from worktidy.core.plan import DeleteBranch, Step, TrashFiles, TrashWorktree
from worktidy.core.reasons import Reason, Why
from worktidy.git import config_files, refs
from worktidy.git.checkouts import index, worktrees
from worktidy.git.objects import reachability
from worktidy.git.refs import HEADS
from worktidy.git.repository import Repository
from worktidy.git.runner import Git, GitError
from worktidy.scan.files import tool_lookup
from worktidy.scan.files.elsewhere import TrashToolFolder
from worktidy.system.files import fs, path_identity
from worktidy.system.threads import PoolTasks
from worktidy.trash.store import journal, moves
from worktidy.trash.store.journal import HIDDEN, SIDE_TRASH, BranchRecord, Move, Part, Record, WorktreeRecord
from worktidy.trash.store.trash_folder import Store


def prepare(
    store: Store, repository: Repository, operation_name: str, steps: Sequence[Step]
) -> tuple[dict[str, Record], dict[str, str]]:
    """Return each step's record by item id, and the reason for each step that could get none."""
    tips = {name: ref.tip for name, ref in refs.read_refs(repository.git, HEADS).items()}
    doomed = {HEADS + step.branch for step in steps if isinstance(step, DeleteBranch)}
    with PoolTasks() as tasks:
        needs = {
            step.id: tasks.begin(reachability.needed_by, repository, step.entry, step.facts.tip)
            for step in steps
            if isinstance(step, TrashWorktree)
        }
        tasks.finish()
    records, failures, homes = {}, {}, agents.home_worktree_folders()
    for number, step in enumerate(steps, 1):
        record = _record(store, f"{operation_name}-{number}", step, homes)
        record.archived = step.is_archive
        record.objects += step.facts.merged_with  # expiry judges it again
        record.merged_by += step.facts.merged_by
        if isinstance(record, WorktreeRecord):
            record.tip = tips.get(record.ref or "")
            try:
                record.objects += [*needs[step.id].result(), *filter(None, [record.tip])]
            except (GitError, OSError) as error:
                failures[step.id] = f"its commits could not be saved: {error}"
                continue
            if record.archived:
                _name_loose_commits(repository, record, tips, doomed)
        records[step.id] = record
    note_branches(repository, records.values())
    named = {name for record in records.values() for name in record.objects}
    found = reachability.resolve_objects(repository.git, named)
    for record in records.values():
        record.objects = sorted({found[name][0] for name in record.objects if name in found})
    return records, failures


def _record(store: Store, name: str, step: Step, homes: Container[Path]) -> Record:
    facts, item = step.facts, journal.RecordedItem.of(step.item)
    entries, targets = [claim.entry for claim in facts.claims if claim.entry], list(facts.targets)
    match step:
        case TrashWorktree():
            return WorktreeRecord(
                item=item,
                entries=entries,
                moves=[] if facts.gone else [to_trash(store, step.path, name, homes)],
                # Two levels below .git, its `commondir` still resolves, so git can read it there.
                entry=Move(step.entry, (store.folder / f"entry-{name}",)),
                loose_tips=list(facts.loose_tips),
                targets=targets,
                litter=facts.litter,
                sharers=list(step.sharers),
            )
        case DeleteBranch():
            return BranchRecord(item=item, entries=entries, tip=step.tip, objects=[step.tip], targets=targets)
        case TrashToolFolder():
            move = to_trash(store, step.paths[0], name, may_hide=False)
            return journal.ToolFolderRecord(item=item, moves=[move], tool=step.tool, worktree=step.worktree)
    assert isinstance(step, TrashFiles)
    match state := facts.state:
        case FileMove():
            return journal.MoveRecord(item=item, moves=[Move(state.paths[0], (state.destination,))])
        case FileRewrite():
            move = to_trash(store, state.paths[0], f"{name}-0")
            return journal.RewriteRecord(item=item, moves=[move], replacement=journal.digest(state.content))
        case EntryDrop():
            return journal.EntryRecord(item=item, entries=[state.entry])
    planned = [to_trash(store, path, f"{name}-{number}", homes) for number, path in enumerate(step.paths)]
    return journal.FilesRecord(item=item, entries=entries, moves=planned)


def _name_loose_commits(
    repository: Repository, record: WorktreeRecord, taken: dict[str, str], doomed: set[str]
) -> None:
    """Plan a branch for each of an archive's commits that no ref will hold, and add it to `taken`."""
    folder = "archive-" if f"{HEADS}archive" in taken else "archive/"
    stem = HEADS + folder + (re.sub(r"[^\w-]+", "-", record.item.name).strip("-") or "worktree")
    # A private ref may be an annotated tag, and a branch can only be at a commit.
    commits = (refs.resolve(repository.git, f"{tip}^{{commit}}") for tip in record.loose_tips)
    for tip in dict.fromkeys(filter(None, commits)):
        if doomed.issuperset(refs.refs_containing(repository.git, tip)):
            names = (f"{stem}-{number}" if number > 1 else stem for number in itertools.count(1))
            name = next(n for n in names if not any(f"{other}/".startswith(f"{n}/") for other in taken))
            taken[name] = record.new_branches[name] = tip


def note_branches(repository: Repository, records: Iterable[Record]) -> bool:
    """Note the reflogs and config of the branches among these. Return whether any of it has changed."""
    if not (branches := [record for record in records if isinstance(record, BranchRecord)]):
        return False
    sections = config_files.read_sections(repository)
    logs = refs.read_reflogs(repository, [record.ref for record in branches])
    has_changed = False
    for record in branches:
        reflog = refs.raw_reflog(repository, record.ref) or refs.format_reflog(logs[record.ref])
        config = sections.get(record.item.branch or "", [])
        if (reflog, config) != (record.reflog, record.config):
            logged = (oid for entry in logs[record.ref] for oid in (entry.old, entry.new) if oid.strip("0"))
            record.objects = sorted({*record.objects, *logged})
            record.reflog, record.config, has_changed = reflog, config, True
    return has_changed


def signature(entry: Path) -> list[tuple[str, fs.Stamp]]:
    """Return a value that changes when git writes in a worktree's entry, but not when the entry moves."""
    files = [*reachability.state_files(entry), *(os.path.join(entry, name) for name in ("index", "reftable"))]
    return sorted((os.path.relpath(file, entry), fs.stamp(file)) for file in files)


def note_late_writes(repository: Repository, record: WorktreeRecord, entry: Path) -> None:
    """Add what git wrote in a worktree between the last look at it and its move to the trash."""
    head = refs.resolve(Git.for_git_dir(entry), "HEAD")
    found = reachability.resolve_objects(repository.git, reachability.needed_by(repository, entry, head))
    new = {oid for oid, _ in found.values()} - {*record.objects}
    record.objects = sorted({*record.objects, *new})
    ref = refs.head_ref(Git.for_git_dir(entry))
    record.item = replace(record.item, branch=ref.removeprefix(HEADS) or None)
    record.tip = head if ref else None
    if new:  # nobody has judged these, so it must not expire
        late = Reason(Why.CHANGED, "git wrote in it while it was being removed")
        record.item = replace(record.item, verdict=Verdict.HAS_WORK, work=(*record.item.work, late))


def to_trash(
    store: Store, path: Path, name: str, homes: Container[Path] = (), *, may_hide: bool = True
) -> Move:
    """Plan a move to the repository's own trash or, from another file system, to a side trash."""
    outermost = wrapper_of(path, homes) or path
    for folder in path.parents:  # a side trash inside another worktree would go wherever that one goes
        entry = worktrees.entry_of(folder)
        if entry and path_identity.is_same(entry.parent, store.repository.git_dir / "worktrees"):
            outermost = folder
    own, side = store.folder / "files", outermost.parent / SIDE_TRASH
    if may_hide and _has_tests(path):
        own, side = store.folder / HIDDEN, side / HIDDEN
        store.make_private(own)
    return Move(path, (own / name, side / name))


def wrapper_of(worktree: Path, homes: Container[Path]) -> Path | None:
    """Return the folder that an app made round a worktree in one of its `homes`: ~/.codex/worktrees/b2c3."""
    is_wrapper = worktree.parent.parent in homes and worktree.parent not in homes
    return worktree.parent if is_wrapper and not os.path.ismount(worktree.parent) else None


def _has_tests(folder: Path) -> bool:
    """Return whether a folder has JavaScript or TypeScript that a runner could take for a test."""
    names = _files_in(folder, lambda name: os.path.basename(name) == HIDDEN)
    scripts = (name for name in names if name.endswith(("js", "jsx", "ts", "tsx")))
    return fs.is_folder(folder) and any(re.search(r"(?:test|spec).*\.[cm]?[jt]sx?$", s) for s in scripts)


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
    links = part.files.link_folders[part.files.places.index(place)]
    for name in (name for name in names if not os.path.islink(place / name)):
        with contextlib.suppress(OSError):  # the file system may have no hard links
            links.mkdir(0o700, exist_ok=True)
            (links / name).parent.mkdir(parents=True, exist_ok=True)
            os.link(place / name, links / f"{name}.saved")


def _holds_dependencies(top: Path, name: str) -> bool:
    """Return whether a folder may hold packages, whose edits a new link would hide by changing its times."""
    named = (row.purpose for row, _ in tool_lookup.look_up(name, is_folder=True))
    marked = (use for mark, (_, use) in tool_lookup.marks().items() if os.path.exists(top / name / mark))
    return tool_lookup.Purpose.DEPENDENCIES in (*named, *marked)


def _files_in(top: Path, is_skipped: Callable[[str], bool]) -> Iterator[str]:
    """Yield the relative name of all that is not a folder, leaving out what lies in the skipped folders."""
    pending = [""]
    while pending:
        prefix = pending.pop()
        for child in fs.children(f"{top}/{prefix}"):
            if not child.is_dir(follow_symlinks=False):
                yield prefix + child.name
            elif fs.is_folder(child.path) and not is_skipped(prefix + child.name):
                pending.append(f"{prefix}{child.name}/")
