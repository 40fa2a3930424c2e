"""Lists and creates linked worktrees, and reads the two pointers that tie git's entry to its folder."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from worktidy.core.changes import CreateWorktree, WriteFile
from worktidy.core.errors import BadInput
from worktidy.core.results import Started
from worktidy.core.value import Value
from worktidy.git import refs
from worktidy.git.refs import HEADS, Ref, read_refs, short_name
from worktidy.git.repository import Repository
from worktidy.git.runner import OBJECT_ID, Git, require_output, stdin_lines
from worktidy.system import traits
from worktidy.system.files import fs, macos_privacy, path_identity

_PAUSED = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "MERGE_AUTOSTASH": "merge",
    "BISECT_LOG": "bisect",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick or revert",
}
_PSEUDO_REFS = ("MERGE_AUTOSTASH", "CHERRY_PICK_HEAD", "REVERT_HEAD")  # with reftable, these are no files
_Head = Mapping[str, str]  # "HEAD" and "branch", as `git worktree list` gives them


class Worktree(Value):
    path: Path
    entry: Path  # .git/worktrees/<id>, or .git itself for the main checkout
    head: str | None  # None before the first commit
    branch: str | None
    lock_reason: str | None  # empty for a lock that gives none
    paused: str | None  # "rebase", "merge", ...
    returns_to: frozenset[str]  # branches that a paused operation will update or check out
    recorded_path: str  # as the entry spells it
    listed_path: Path  # in git's letter case, and through git's mount; its id is made of this

    @property
    def branches(self) -> frozenset[str]:
        return self.returns_to | {self.branch} if self.branch else self.returns_to

    @property
    def head_ref(self) -> str:
        return f"worktrees/{self.entry.name}/HEAD"

    @property
    def git(self) -> Git:
        return Git.for_git_dir(self.entry, self.path)


def list_worktrees(
    repository: Repository, known: Mapping[str, Ref] | None = None
) -> tuple[Worktree, list[Worktree]]:
    """Return the main checkout and the linked worktrees. Given the `known` refs, it seldom runs git."""
    root, git_dir = repository.root, repository.git_dir
    entries = sorted(Path(child.path) for child in fs.children(git_dir / "worktrees"))
    recorded = {entry: text for entry in entries if (text := fs.read_small_file(entry / "gitdir"))}
    for entry, text in recorded.items():
        macos_privacy.allow_checkout(os.path.normpath(os.path.join(entry, text, "..")))
    paths = {entry: _resolve_parents((entry / text).parent) for entry, text in recorded.items()}
    folders = _true_folders(root, paths)
    heads = _heads_in_files([git_dir, *paths], known or {}) or _heads_from_git(repository, paths)
    prefixes = {git_dir: "", **{entry: f"worktrees/{entry.name}/" for entry in paths}}
    pseudo_refs = _pseudo_refs(repository.git, prefixes.values()) if repository.reftable else set()
    branches = read_refs(repository.git, HEADS) if refs.branch_names_ignore_case(repository) else ()
    as_listed = refs.branch_name_resolver(repository, map(short_name, branches))

    def describe(entry: Path) -> Worktree:
        head, paused = heads[entry].get("HEAD", ""), _paused(entry, pseudo_refs, prefixes[entry])
        return Worktree(
            path=folders.get(entry, root),
            entry=entry,
            head=head if head.strip("0") else None,
            branch=as_listed(heads[entry].get("branch", "").removeprefix(HEADS)) or None,
            lock_reason=lock_reason(entry),
            paused=paused,
            returns_to=frozenset(map(as_listed, _returns_to(entry) if paused else ())),
            recorded_path=recorded.get(entry, str(root)),
            listed_path=paths.get(entry, root),
        )

    return describe(git_dir), [describe(entry) for entry in paths]


def _true_folders(root: Path, paths: Mapping[Path, Path]) -> dict[Path, Path]:
    """Spell each entry's folder as the disk does, and a nested one through the mount of the outer one."""
    folders = {entry: fs.canonical(path) for entry, path in paths.items()}
    checkouts = {root, *folders.values()}
    for entry, path in folders.items():
        if aliases := path_identity.aliases(path):
            nested = (alias for alias in (path, *aliases) if not checkouts.isdisjoint(alias.parents))
            folders[entry] = next(nested, path)
    return folders


def _resolve_parents(path: Path) -> Path:
    """Resolve the links among a path's parents, but not the path itself."""
    if path.name in ("", ".."):
        return Path(os.path.realpath(path))
    return Path(os.path.realpath(path.parent), path.name)


def _heads_in_files(entries: Iterable[Path], known: Mapping[str, Ref]) -> dict[Path, _Head] | None:
    """Read each entry's HEAD file. Return None unless all are detached, or on a branch with commits."""
    heads: dict[Path, _Head] = {}
    for entry in entries:
        text = fs.read_small_file(file := os.path.join(entry, "HEAD")) or ""
        name = text.removeprefix("ref: ")
        if text.startswith(f"ref: {HEADS}") and name in known and not known[name].points_to:
            heads[entry] = {"HEAD": known[name].tip, "branch": name}
        elif known and re.fullmatch(OBJECT_ID, text) and not os.path.islink(file):
            heads[entry] = {"HEAD": text}
        else:
            return None
    return heads


def _heads_from_git(repository: Repository, paths: Mapping[Path, Path]) -> dict[Path, _Head]:
    """Ask git for each entry's HEAD.

    `git worktree list` gives none for a bare repository, and cannot tell apart entries with the same path.
    Each of those takes a call of its own.
    """
    blocks = repository.git.text("worktree", "list", "--porcelain", "-z").split("\0\0")[:-1]
    main, *linked = [dict(field.partition(" ")[::2] for field in block.split("\0")) for block in blocks]
    by_path = defaultdict(list)
    for fields in linked:
        by_path[_resolve_parents(Path(fields["worktree"]))].append(fields)
    listed = {entry: by_path[path][0] for entry, path in paths.items() if len(by_path[path]) == 1}
    listed |= {} if "bare" in main else {repository.git_dir: main}
    return {e: listed.get(e) or _ask_for_head(e) for e in (repository.git_dir, *paths)}


def _ask_for_head(entry: Path) -> _Head:
    git = Git.for_git_dir(entry)
    return {
        "HEAD": git.text("rev-parse", "--quiet", "--verify", "HEAD", ok=(0, 1, 128)),
        "branch": git.text("symbolic-ref", "--quiet", "HEAD", ok=(0, 1, 128)),
    }


def lock_reason(entry: Path) -> str | None:
    """Return why a worktree is locked, "" if no reason was given, or None if it is not locked."""
    return (fs.read_small_file(entry / "locked") or "") if os.path.lexists(entry / "locked") else None


def paused_operation(entry: Path) -> str | None:
    """Return the operation, such as "rebase", that is paused in a worktree's entry or any git folder."""
    git = Git.for_git_dir(entry, entry)  # the one in its config may be gone
    return _paused(entry, _pseudo_refs(git, [""]) if os.path.isdir(entry / "reftable") else set(), "")


def paused_at(entry: Path) -> float | None:
    """Return when the operation that is paused in a worktree's entry last moved on, if there is one."""
    return max(filter(None, (fs.modified_at(entry / name) for name in _PAUSED)), default=None)


def _paused(entry: Path, pseudo_refs: set[str], prefix: str) -> str | None:
    files = {child.name for child in fs.children(entry)}
    under_way = (what for name, what in _PAUSED.items() if name in files or prefix + name in pseudo_refs)
    return next(under_way, None)


def _pseudo_refs(git: Git, prefixes: Iterable[str]) -> set[str]:
    """Return the refs of paused operations that exist. Each prefix selects one worktree's."""
    names = [prefix + name for prefix in prefixes if "\n" not in prefix for name in _PSEUDO_REFS]
    rows = git.rows("cat-file", "--batch-check=%(objectname)", input=stdin_lines(names))
    require_output(len(rows) == len(names), "cat-file")
    return {name for name, row in zip(names, rows, strict=True) if row != f"{name} missing"}


def _returns_to(entry: Path) -> list[str]:
    """Return the branches that a paused rebase or bisect will update or check out."""
    files = ("rebase-merge/head-name", "rebase-apply/head-name", "rebase-merge/update-refs", "BISECT_START")
    rows = (row for name in files for row in (fs.read_small_file(entry / name) or "").split("\n"))
    return [row.removeprefix(HEADS) for row in rows if row]


def folder_of(entry: Path) -> Path:
    """Return the folder where an entry says that its worktree is."""
    return fs.canonical((entry / (fs.read_small_file(entry / "gitdir") or "")).parent)


def entry_of(folder: Path | str) -> Path | None:
    """Return the entry that a folder's .git file points to, if it has such a file."""
    text = fs.read_small_file(os.path.join(folder, ".git"))
    if text is None or not text.startswith("gitdir: "):
        return None
    return path_identity.real(os.path.join(folder, text.removeprefix("gitdir: ")))


def is_in_place(path: Path, entry: Path) -> bool:
    """Return whether a real folder and an entry of this repository point at each other."""
    if not fs.is_folder(path):
        return False
    pointers = fs.read_small_file(f"{path}/.git"), fs.read_small_file(f"{entry}/gitdir")
    if pointers == (f"gitdir: {entry.as_posix()}", f"{path.as_posix()}/.git"):  # as git writes them
        return True
    return path_identity.is_same(entry_of(path), entry) and path_identity.is_same(folder_of(entry), path)


def is_from_another_system(recorded_path: str) -> bool:
    """Return whether a path was written on Windows and is read elsewhere, or the other way round."""
    if traits.HAS_DRIVES:
        return recorded_path.startswith("/") and not recorded_path.startswith("//")
    return re.match(r"[A-Za-z]:[/\\]|//|\\\\", recorded_path) is not None


def check_new_worktree(repository: Repository, new: Started) -> CreateWorktree:
    """Return the step that creates this branch and worktree, or raise BadInput if it cannot be done."""
    git = repository.git
    if "\0" in new.branch or not git.text("check-ref-format", "--normalize", HEADS + new.branch, ok=(0, 1)):
        raise BadInput(f"git does not allow the branch name {new.branch}")
    branches = read_refs(git, HEADS)
    if HEADS + new.base not in branches:
        raise BadInput(f"there is no commit on a local branch {new.base} to start from")
    key = refs.branch_key(repository)
    for name in (name.removeprefix(HEADS) for name in branches):
        if key(f"{name}/").startswith(key(f"{new.branch}/")) or key(new.branch).startswith(key(f"{name}/")):
            clash = "" if name == new.branch else f", which rules out {new.branch}"
            raise BadInput(f"there is a branch {name} already{clash}")
    if os.path.lexists(new.path):
        raise BadInput(f"{new.path} exists already")
    return CreateWorktree(new.path, new.branch, new.base, branches[HEADS + new.base].tip)


def create_worktree(repository: Repository, new: CreateWorktree) -> None:
    said = f"branch: Created from {new.base}"
    repository.git.run("update-ref", "-m", said, HEADS + new.branch, new.commit, "")
    # A post-checkout hook is the user's, and may fetch submodules.
    repository.git_for_hooks.run("worktree", "add", "--quiet", "--", str(new.path), new.branch)


def create_bare_repository(git_dir: Path) -> None:
    """Create an empty repository that only its owner may read, unless it exists."""
    git_dir.mkdir(0o700, parents=True, exist_ok=True)
    Git(git_dir).run("init", "--quiet", "--bare", "--template=", "--object-format=sha1", "-b", "main")


def exclude_file_change(repository: Repository, paths: Sequence[Path]) -> WriteFile | None:
    """Return the write that makes git ignore these paths of the main checkout, or None if none is needed."""
    if repository.bare:
        return None
    file = repository.git_dir / "info" / "exclude"
    old = file.read_bytes() if file.exists() else b""
    names = (fs.encode(path.relative_to(repository.root).as_posix()) for path in paths)
    lines = (b"/" + re.sub(rb"[\\*?\[ ]", rb"\\\g<0>", name) for name in names)  # so that none is a pattern
    new = b"".join(line + b"\n" for line in lines if line not in old.splitlines())
    return WriteFile(file, old + (b"" if old[-1:] in (b"", b"\n") else b"\n") + new) if new else None
