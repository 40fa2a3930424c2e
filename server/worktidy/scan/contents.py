"""Finds the work in a checkout's files."""

import itertools
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from worktidy.core import wording
from worktidy.core.reasons import Reason, Why
from worktidy.core.value import Value
from worktidy.git import index, refs, status, worktrees
from worktidy.git.runner import Git
from worktidy.scan import activity
from worktidy.scan.files.glance import Glance
from worktidy.scan.files.names import folders_of, look_up
from worktidy.scan.files.rules import Rules
from worktidy.system import fs

_FILES_OF_A_LEFTOVER = 20_000


class Contents(Value):
    work: tuple[Reason, ...] = ()
    files: tuple[str, ...] = ()  # those that hold the work, relative to the checkout
    rebuildable: tuple[str, ...] = ()  # the folders of tools' output that have a sign
    head: str | None = None
    compared: tuple[str, ...] = ()  # files whose verdict depends on the main checkout or the target branch
    touched: float | None = None
    fingerprint: int = 0


def of_worktree(entry: Path, folder: Path, rules: Rules) -> Contents:
    git = Git.of(entry, folder)
    found = _of_checkout(git, entry, rules)
    return _stamped(replace(found, work=(*found.work, *_of_entry(entry))), folder)


def of_deleted_worktree(entry: Path, head: str | None) -> Contents:
    has_index = head and (entry / "index").exists()
    staged = status.staged_without_folder(Git.of(entry), head) if head and has_index else []
    work = (*_named(Why.STAGED_FILES, "staged file", staged), *_of_entry(entry))
    return Contents(work, head=head, fingerprint=hash(work))


def of_leftover(folder: Path) -> Contents:
    files = sorted(itertools.islice(_files_outside_output(folder), _FILES_OF_A_LEFTOVER))
    held = f"; it holds {wording.listing(files)}" if files else ""
    work = Reason(Why.LEFTOVER_FOLDER, f"git has forgotten it, so its files cannot be compared{held}")
    return _stamped(Contents((work,), tuple(files)), folder)


def _of_checkout(git: Git, entry: Path, rules: Rules) -> Contents:
    oddities, changes = index.read_oddities(git, entry), status.read_status(git)
    found = _of_files(git, changes, oddities, rules)
    for name in oddities.submodules:
        inner = _of_submodule(git.folder / name, rules.inside(name))
        found = replace(
            found,
            work=(
                *found.work,
                *(Reason(Why.SUBMODULE_WORK, f"submodule {name}: {r.message}") for r in inner.work),
            ),
            files=(*found.files, *(f"{name}/{file}" for file in inner.files)),
            touched=max(filter(None, (found.touched, inner.touched)), default=None),
        )
    return found


def _of_files(git: Git, listed: status.Status, oddities: index.IndexOddities, rules: Rules) -> Contents:
    glance = Glance(git, rules, listed)
    staged = [name for name in listed.staged if not glance.copies.has_staged(name, listed.staged_blobs[name])]
    modified = glance.edits_among(listed.modified)
    hidden = glance.edits_among(index.hidden_edits(git, oddities.unwatched))
    work = (
        *_named(Why.STAGED_FILES, "staged file", staged),
        *_named(Why.MODIFIED_FILES, "modified file", modified),
        *_named(Why.HIDDEN_EDITS, "edit", hidden, " that git status hides"),
        *_named(Why.UNTRACKED_FILES, "untracked file", glance.untracked),
        *_named(Why.IGNORED_FILES, "ignored file", glance.ignored, " found only here", glance.is_cut_short),
        *(Reason(Why.NESTED_REPOSITORY, f"a nested repository: {name}") for name in glance.repositories),
    )
    edits = (*staged, *modified, *hidden, *glance.untracked)
    files = tuple(dict.fromkeys((*edits, *glance.ignored, *glance.repositories)))
    outputs = sorted(set(glance.outputs) - folders_of(edits))
    # These date the worktree, but stay out of its fingerprint.
    times = (glance.built_at, *(fs.modified_at(git.folder / name) for name in glance.excused))
    touched = max(filter(None, times), default=None)
    return Contents(work, files, tuple(outputs), listed.head, tuple(glance.copies.compared), touched)


def _of_submodule(folder: Path, rules: Rules) -> Contents:
    if not fs.is_folder(folder):
        return Contents()
    if not os.path.lexists(folder / ".git"):
        names = sorted(child.name for child in fs.children(folder))
        return Contents(
            _named(Why.UNTRACKED_FILES, "file", names, " in its uninitialised folder"), tuple(names)
        )
    module = worktrees.entry_of(folder) or folder / ".git"
    git = Git.of(module, folder)
    found = _of_checkout(git, module, rules)
    if module == folder / ".git":  # any other is under the worktree's entry, and is checked there
        found = replace(found, work=(*found.work, *_unpushed(module), *_of_entry(module)))
    return found


def _of_entry(entry: Path) -> Iterator[Reason]:
    if paused := worktrees.paused_operation(entry):
        yield Reason(Why.PAUSED_OPERATION, f"a {paused} is under way")
    for module in _modules(entry / "modules"):
        for reason in _unpushed(module):
            name = module.relative_to(entry / "modules").as_posix().replace("/modules/", "/")
            yield Reason(Why.SUBMODULE_WORK, f"submodule {name}: {reason.message}")


def _modules(folder: Path) -> Iterator[Path]:
    for child in sorted(Path(child.path) for child in fs.children(folder) if child.is_dir()):
        if (child / "HEAD").is_file():
            yield child
            yield from _modules(child / "modules")
        else:
            yield from _modules(child)


def _unpushed(module: Path) -> tuple[Reason, ...]:
    # `git submodule update` leaves a commit that was made on the detached HEAD in the reflog alone.
    abandoned = activity.abandoned_commits(refs.ask_for_reflogs(_git_in(module), ["HEAD"])["HEAD"])
    return _named(Why.SUBMODULE_WORK, "unpushed commit", status.unpushed_commits(_git_in(module), abandoned))


def _git_in(module: Path) -> Git:
    """With a work tree of its own, since the one in its config may be gone."""
    return Git.of(module, module)


def _named(
    code: Why, noun: str, names: Sequence[str], rest: str = "", more: bool = False
) -> tuple[Reason, ...]:
    amount = f"{'at least ' if more else ''}{wording.count(len(names), noun)}"
    return (Reason(code, f"{amount}{rest}: {wording.listing(names)}"),) if names else ()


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


def _stamped(found: Contents, folder: Path) -> Contents:
    stamps = [(name, _stamp_or_parents(os.path.join(folder, name))) for name in found.files]
    times = (found.touched, *(stamp[0] / 1e9 for _, stamp in stamps if stamp))
    touched = max(filter(None, times), default=None)
    return replace(found, touched=touched, fingerprint=hash((found.work, *stamps)))


def _stamp_or_parents(path: str) -> tuple[int, int] | None:
    """A deletion leaves its time on the nearest folder that is still there."""
    while path != os.path.dirname(path):
        try:
            found = os.lstat(path)
        except OSError:
            path = os.path.dirname(path)
        else:
            return found.st_mtime_ns, found.st_size
    return None
