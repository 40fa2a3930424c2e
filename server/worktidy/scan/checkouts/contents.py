"""Finds the work in a checkout's files."""

import contextlib
import itertools
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from worktidy.core import wording
from worktidy.core.facts import Facts, Obstacle
from worktidy.core.hints import ShellHint
from worktidy.core.reasons import Reason, Why
from worktidy.core.value import Value
from worktidy.git import refs
from worktidy.git.checkouts import index, worktrees
from worktidy.git.commits import history
from worktidy.git.objects import reachability
from worktidy.git.repository import Repository
from worktidy.git.runner import Git, GitError
from worktidy.scan.commits import reflogs
from worktidy.scan.files.quick_check import QuickCheck
from worktidy.scan.files.rules import FileRules
from worktidy.scan.files.tool_lookup import folders_of, look_up
from worktidy.system.files import fs

_MAX_LEFTOVER_FILES = 20_000
_SET_UP_SECONDS = 600  # a new worktree's set-up may copy old files into it


class Contents(Value):
    work: tuple[Reason, ...] = ()
    files: tuple[str, ...] = ()  # those that hold the work, relative to the checkout
    rebuildable: tuple[str, ...] = ()  # folders of tools' output, confirmed by a marker or manifest
    head: str | None = None
    compared: tuple[str, ...] = ()  # files whose verdict depends on the main checkout or the target branch
    touched: float | None = None
    uncommitted: tuple[str, ...] = ()  # all that git lists as changed, untracked or ignored, work or not
    fingerprint: int = 0
    # When the newest of `files` was written or staged, or a paused operation moved on.
    work_touched: float | None = None
    private_tips: tuple[str, ...] = ()  # the commits of refs that only this worktree has
    failure: str | None = None  # why it could not be read


def read(repository: Repository, facts: Facts, rules: FileRules) -> Contents:
    """Read a worktree, the entry of a deleted one, or a forgotten folder."""
    try:
        if facts.entry is None:
            return read_leftover(rules.home)
        if facts.gone:
            staged = _reason_for(Why.STAGED_FILES, "staged file", staged_in_deleted(facts.entry, facts.tip))
            work = (*staged, *_work_in_git_dir(facts.entry))
            found = Contents(work, head=facts.tip, fingerprint=hash(work))
        else:
            found = read_worktree(facts.entry, rules.home, rules)
        return replace(found, private_tips=tuple(reachability.private_refs(repository, facts.entry)))
    except (GitError, OSError) as error:
        return Contents(failure=str(error))


def add_to(facts: Facts, found: Contents) -> Facts:
    if found.failure:
        return as_unreadable(facts, found.failure)
    return replace(
        facts,
        work=found.work,
        work_files=found.files,
        work_touched=found.work_touched,
        rebuildable=found.rebuildable,
        touched=_latest(facts.touched, found.touched),
        fingerprint=found.fingerprint,
    )


def as_unreadable(facts: Facts, cause: str) -> Facts:
    """Return a checkout's facts with the protection of one that could not be read."""
    is_there = facts.path and fs.is_folder(facts.path)
    hint = ShellHint.from_words("git", "-C", facts.path, "status") if is_there else None
    obstacle = Obstacle(Reason(Why.UNREADABLE, f"it could not be read: {cause}"), hint)
    return replace(facts, protections=(*facts.protections, obstacle))


def read_worktree(entry: Path, folder: Path, rules: FileRules) -> Contents:
    found = _read_checkout(Git.for_git_dir(entry, folder), entry, rules)
    # Staging a file and pausing an operation change only git's own files.
    is_staged = any(reason.code is Why.STAGED_FILES for reason in found.work)
    changed_at = _latest(worktrees.paused_at(entry), fs.modified_at(entry / "index") if is_staged else None)
    work = (*found.work, *_work_in_git_dir(entry))
    return _with_fingerprint(replace(found, work=work, work_touched=changed_at), folder)


def staged_in_deleted(entry: Path, head: str | None) -> Sequence[str]:
    """Return the files that are still staged in the entry of a worktree whose folder is gone."""
    has_index = (entry / "index").exists()
    return index.staged_without_folder(Git.for_git_dir(entry), head) if head and has_index else []


def read_leftover(folder: Path) -> Contents:
    """Return the contents of a folder that git has forgotten, all of which count as work."""
    files = sorted(itertools.islice(_files_outside_output(folder), _MAX_LEFTOVER_FILES))
    held = f"; it holds {wording.short_list(files)}" if files else ""
    work = Reason(Why.LEFTOVER_FOLDER, f"git has forgotten it, so its files cannot be compared{held}")
    return _with_fingerprint(Contents((work,), tuple(files)), folder)


def _read_checkout(git: Git, entry: Path, rules: FileRules) -> Contents:
    special, changes = index.read_special_entries(git, entry), index.read_status(git)
    found = _read_files(git, changes, special, rules)
    for name in special.submodules:
        inner = _read_submodule(git.folder / name, rules.inside(name))
        work = (Reason(Why.SUBMODULE_WORK, f"submodule {name}: {reason.message}") for reason in inner.work)
        found = replace(
            found,
            work=(*found.work, *work),
            files=(*found.files, *(f"{name}/{file}" for file in inner.files)),
            touched=_latest(found.touched, inner.touched),
        )
    return found


def _read_files(git: Git, listed: index.Status, special: index.SpecialEntries, rules: FileRules) -> Contents:
    check = QuickCheck(git, rules, listed)
    staged = [name for name, blob in listed.staged.items() if not check.copies.has_staged(name, blob)]
    modified = check.edits_among(listed.modified)
    hidden = check.edits_among(index.hidden_edits(git, special.unwatched))
    work = (
        *_reason_for(Why.STAGED_FILES, "staged file", staged),
        *_reason_for(Why.MODIFIED_FILES, "modified file", modified),
        *_reason_for(Why.HIDDEN_EDITS, "edit", hidden, " that git status hides"),
        *_reason_for(Why.UNTRACKED_FILES, "untracked file", check.untracked),
        *_reason_for(
            Why.IGNORED_FILES, "ignored file", check.ignored, " found only here", more=check.is_cut_short
        ),
        *(Reason(Why.NESTED_REPOSITORY, f"a nested repository: {name}") for name in check.repositories),
    )
    edits = (*staged, *modified, *hidden, *check.untracked)
    files = tuple(dict.fromkeys((*edits, *check.ignored, *check.repositories)))
    outputs = sorted(set(check.outputs) - folders_of(edits))
    # These date the worktree, but stay out of its fingerprint.
    touched = _latest(check.built_at, *(fs.modified_at(git.folder / name) for name in check.excused))
    uncommitted = (*listed.staged, *listed.modified, *listed.untracked, *listed.ignored)
    compared = tuple(check.copies.compared)
    return Contents(work, files, tuple(outputs), listed.head, compared, touched, uncommitted)


def _read_submodule(folder: Path, rules: FileRules) -> Contents:
    if not fs.is_folder(folder):
        return Contents()
    if not os.path.lexists(folder / ".git"):
        names = sorted(child.name for child in fs.children(folder))
        work = _reason_for(Why.UNTRACKED_FILES, "file", names, " in its uninitialised folder")
        return Contents(work, tuple(names))
    module = worktrees.entry_of(folder) or folder / ".git"
    git = Git.for_git_dir(module, folder)
    found = _read_checkout(git, module, rules)
    if module == folder / ".git":  # any other is under the worktree's entry, and is checked there
        found = replace(found, work=(*found.work, *_unpushed(module), *_work_in_git_dir(module)))
    return found


def _work_in_git_dir(entry: Path) -> Iterator[Reason]:
    if paused := worktrees.paused_operation(entry):
        yield Reason(Why.PAUSED_OPERATION, f"a {paused} is under way")
    for module in _submodule_git_dirs(entry / "modules"):
        for reason in _unpushed(module):
            name = module.relative_to(entry / "modules").as_posix().replace("/modules/", "/")
            yield Reason(Why.SUBMODULE_WORK, f"submodule {name}: {reason.message}")


def _submodule_git_dirs(folder: Path) -> Iterator[Path]:
    for child in sorted(Path(child.path) for child in fs.children(folder) if child.is_dir()):
        if (child / "HEAD").is_file():
            yield child
            yield from _submodule_git_dirs(child / "modules")
        else:
            yield from _submodule_git_dirs(child)


def _unpushed(module: Path) -> tuple[Reason, ...]:
    git = Git.for_git_dir(module, module)  # the work tree in its config may be gone
    # `git submodule update` leaves a commit that was made on the detached HEAD in the reflog alone.
    abandoned = reflogs.abandoned_commits(refs.read_reflogs_through_git(git, ["HEAD"])["HEAD"])
    return _reason_for(Why.SUBMODULE_WORK, "unpushed commit", history.unpushed_commits(git, abandoned))


def _reason_for(
    code: Why, noun: str, names: Sequence[str], rest: str = "", *, more: bool = False
) -> tuple[Reason, ...]:
    """Return one reason that counts and lists the names, or none if there are no names."""
    amount = f"{'at least ' if more else ''}{wording.count(len(names), noun)}"
    return (Reason(code, f"{amount}{rest}: {wording.short_list(names)}"),) if names else ()


def _files_outside_output(folder: Path) -> Iterator[str]:
    pending = [""]
    while pending:
        prefix = pending.pop()
        for child in fs.children(folder / prefix):
            name = prefix + child.name
            if child.name == ".git" or any(row.is_exclusive for row, _ in look_up(name, is_folder=True)):
                continue
            if child.is_dir(follow_symlinks=False):
                pending.append(f"{name}/")
            else:
                yield name


def _with_fingerprint(found: Contents, folder: Path) -> Contents:
    """Add when the work was last written, and a hash that changes when it does."""
    stamps = [(name, _stamp_or_parents(os.path.join(folder, name))) for name in found.files]
    times = {name: stamp[0] / 1e9 for name, stamp in stamps if stamp}
    written = _latest(*times.values(), *_times_of_arrival(folder, times))
    touched = _latest(found.touched, written)
    work_touched = _latest(found.work_touched, written, *_times_in_folders(folder, found.files))
    return replace(found, touched=touched, work_touched=work_touched, fingerprint=hash((found.work, *stamps)))


def _latest(*times: float | None) -> float | None:
    return max(filter(None, times), default=None)


def _times_of_arrival(top: Path, written: Mapping[str, float]) -> Iterator[float]:
    """Yield when the files that are older than their worktree were moved or copied into it.

    That changes the ctime of the file, or of a folder that it came in, and the mtime of the folder above.
    Either also changes alone, as by a chmod or a new neighbour, so the earlier of the two counts.
    """
    made_at = fs.modified_at(top / ".git") or 0  # git writes that file once
    older = [name for name, moment in written.items() if moment < made_at - _SET_UP_SECONDS]
    for path in (top / name for name in {*older, *folders_of(older)} if name):
        with contextlib.suppress(OSError):
            arrived_at = min(path.lstat().st_ctime, path.parent.lstat().st_mtime)
            if arrived_at > made_at + _SET_UP_SECONDS:
                yield arrived_at


def _times_in_folders(top: Path, names: Sequence[str]) -> Iterator[float | None]:
    """Yield when the files were written in each nested repository, which counts as one piece of work."""
    for folder in (top / name for name in names if os.path.lexists(f"{top}/{name}/.git")):
        files = itertools.islice(_files_outside_output(folder), _MAX_LEFTOVER_FILES)
        yield from (fs.modified_at(folder / file) for file in files)


def _stamp_or_parents(path: str) -> tuple[int, int] | None:
    """Return the mtime and size of the path, or of its nearest parent that exists."""
    # That parent's time shows when the path was deleted.
    while path != os.path.dirname(path):
        with contextlib.suppress(OSError):
            found = os.lstat(path)
            return found.st_mtime_ns, found.st_size
        path = os.path.dirname(path)
    return None
