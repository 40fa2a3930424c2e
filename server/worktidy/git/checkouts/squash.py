"""Builds a squash commit off to the side, and moves a branch and its checkout to it."""

import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import PurePosixPath

from worktidy.core.changes import AdvanceBranch
from worktidy.core.value import Value
from worktidy.git.checkouts import index
from worktidy.git.checkouts.worktrees import Worktree
from worktidy.git.refs import HEADS
from worktidy.git.repository import Repository
from worktidy.git.runner import GITLINK, LITERAL_PATHS, Git, GitError, stdin_fields
from worktidy.system.files import fs, own_folders, path_identity


class PartialSwitch(Value):
    """The paths that an interrupted switch left different from HEAD. None holds work of the user's."""

    staged: list[str]
    files: list[str]
    wanted: list[str]  # the paths to check out from HEAD, once `files` are out of the way


def switch_files(git: Git, old: str, new: str) -> None:
    """Change a checkout's files and index from one commit to another, keeping uncommitted edits."""
    git.run("update-index", "-q", "--refresh", ok=(0, 1))
    git.run("read-tree", "-m", "-u", "--no-recurse-submodules", old, new)


def _differing(git: Git, command: str, *args: str) -> frozenset[str]:
    """Return the paths that a command of git's `diff-*` family lists."""
    return frozenset(git.fields(command, "-z", "--name-only", "--no-renames", *args, "--"))


def _name_on_disk(git: Git, name: str, changed: Collection[str]) -> str:
    """Return the spelling that a file has on the disk, where a rename changed only its letter case."""
    path = fs.canonical(git.folder / name)
    stored = path.relative_to(git.folder).as_posix() if fs.is_inside(path, git.folder) else name
    is_respelled = stored in changed and path_identity.fold_name(stored) == path_identity.fold_name(name)
    return stored if is_respelled else name


def find_partial_switch(git: Git, old: str, new: str, absent: Collection[str]) -> PartialSwitch:
    """Find what a switch from `old` to `new` left half done. The `absent` files are to stay missing."""
    changed = _differing(git, "diff-tree", "-r", "--ignore-submodules=none", old, new)
    versions = [_blobs(git, commit) for commit in ("HEAD", old, new)]
    from_head, from_old, from_new = (_differing(git, "diff-index", "--cached", c) for c in ("HEAD", old, new))
    staged_by_user = from_head & from_old & from_new
    names = sorted(changed - staged_by_user)
    on_disk = index.hash_files(git, (name for name in names if _name_on_disk(git, name, changed) == name))
    files = [
        name
        for name, oid in on_disk.items()
        if (oid != versions[0].get(name) or name in absent)
        and any(_is_written_from(git, name, oid, each[name]) for each in versions[1:] if name in each)
    ]
    missing = [*files, *(name for name in names if name not in on_disk)]
    wanted = [name for name in missing if name in versions[0] and name not in absent]
    return PartialSwitch([name for name in names if name in from_head], files, wanted)


def finish_at_head(git: Git, half_way: PartialSwitch) -> None:
    """Reset the index entries that a switch left behind, and check out the files that are missing."""
    if half_way.staged:
        options = ("--quiet", "--pathspec-from-file=-", "--pathspec-file-nul")
        git.run("reset", *options, "HEAD", "--", input=stdin_fields(half_way.staged), env=LITERAL_PATHS)
    if half_way.wanted:  # without --force, it overwrites nothing
        git.run("checkout-index", "-z", "--stdin", input=stdin_fields(half_way.wanted))


def _blobs(git: Git, commit: str) -> dict[str, str]:
    return {name: oid for name, (mode, oid) in index.files_of_commit(git, commit).items() if mode != GITLINK}


def _is_written_from(git: Git, name: str, oid: str, blob: str) -> bool:
    """Return whether a file holds this blob, or just its beginning, as a full disk leaves it."""
    path = git.folder / name
    if oid == blob or path.is_symlink():
        return oid == blob
    return git.run("cat-file", "--filters", f"--path={name}", blob).startswith(path.read_bytes())


class SquashPreview(Value):
    """What a squash would do."""

    changed: frozenset[str] = frozenset()
    conflicts: tuple[str, ...] = ()
    in_the_way: tuple[str, ...] = ()  # uncommitted files in the base branch's checkout


class Commit(Value):
    author: str
    message: str


class SquashMerge(Value):
    """The changes of the commit `tip`, made into one commit on top of the commit `base`."""

    repository: Repository
    base: str
    tip: str
    checkout: Worktree | None  # where the base is checked out
    since: str | None  # the part of the branch that an earlier squash took

    def commits(self) -> list[Commit]:
        """Return the commits that it takes, oldest first and without merges."""
        span = (self.tip, f"^{self.base}", f"^{self.since or self.base}")
        options = ("--reverse", "--no-merges", "--no-commit-header", "--encoding=UTF-8")
        text = self.repository.git.text("rev-list", *options, "--format=%aN <%aE>%n%B%x00", *span, "--")
        entries = (entry.strip().partition("\n") for entry in text.split("\0")[:-1])
        return [Commit(author, message.strip()) for author, _, message in entries]

    def preview(self) -> SquashPreview:
        """Find out what it would do, without writing."""
        with own_folders.temporary() as folder:
            git = self._git.writing_to(folder).reading_from(self.repository.stores)
            tree, conflicts = self._merge(git)
            if conflicts:
                return SquashPreview(conflicts=conflicts)
            changed = _differing(git, "diff-tree", "-r", self.base, tree)
            in_the_way = _files_in_the_way(git, self.base, tree, changed) if self.checkout else ()
            return SquashPreview(changed, in_the_way=in_the_way)

    def commit(self, branch: str, message: str) -> AdvanceBranch:
        """Write the commit, and return the step that moves the branch to it."""
        git, checkout = self._git, self.checkout
        tree, conflicts = self._merge(git)
        if conflicts:
            raise GitError(f"the merge conflicts in {conflicts[0]}")
        # Unlike `git commit`, commit-tree does not look at this setting.
        signs = git.text("config", "--type=bool", "--default=false", "commit.gpgSign") == "true"
        output = git.configured("i18n.commitEncoding=UTF-8").run(
            *("commit-tree", *(["-S"] if signs else []), "-p", self.base, tree),
            input=fs.encode(f"{message}\n"),
            interactive=signs,
        )
        new, subject = output.decode().strip(), message.partition("\n")[0]
        if checkout is None:
            return AdvanceBranch(branch, self.base, new, subject, None, None, ())
        deleted = _differing(git, "diff-files", "--diff-filter=D")
        absent = tuple(sorted(name for name in deleted if not os.path.lexists(checkout.path / name)))
        return AdvanceBranch(branch, self.base, new, subject, checkout.path, checkout.entry, absent)

    @property
    def _git(self) -> Git:
        return self.checkout.git if self.checkout else self.repository.git

    def _merge(self, git: Git) -> tuple[str, tuple[str, ...]]:
        """Return the tree that the merge gives, and the paths that conflict."""
        base, since = self.base, self.since
        if since:  # as a parent of a stand-in for the base, it lets only later changes be merged
            anybody = git.configured("user.name=worktidy", "user.email=worktidy@invalid")
            base = anybody.text("commit-tree", "-m", "Stand-in", "-p", base, "-p", since, f"{base}^{{tree}}")
        options = ("--write-tree", "-z", "--name-only", "--no-messages")
        try:
            return git.text("merge-tree", *options, base, self.tip).rstrip("\0"), ()
        except GitError as error:
            if not error.stdout:
                raise
            tree, *names = fs.decode(error.stdout).rstrip("\0").split("\0")
            return tree, tuple(dict.fromkeys(names)) or ("a renamed folder",)


def earlier_tips(git: Git, base: str, tip: str, most: int) -> list[str]:
    """Return up to `most` first parents of `tip` that `base` lacks, newest first."""
    return git.rows("rev-list", "--first-parent", "--skip=1", f"--max-count={most}", tip, f"^{base}", "--")


def count_shared(git: Git, one: str, other: str, base: str) -> int:
    """Return how many commits `one` and `other` have in common that `base` lacks."""
    forks = git.text("merge-base", "--all", one, other, ok=(0, 1)).split()
    return int(git.text("rev-list", "--count", *forks, f"^{base}", "--")) if forks else 0


def move_branch(git: Git, change: AdvanceBranch) -> None:
    said = f"commit (squash): {change.subject}"
    git.run("update-ref", "-m", said, HEADS + change.branch, change.new, change.old)


def merge_into(worktree: Worktree, branch: str) -> None:
    """Merge a branch as the user would, and leave any conflicts in the worktree's files."""
    options = ("--ff", "--no-overwrite-ignore", "-m", f"Merge branch '{branch}'")
    worktree.git.run("merge", *options, HEADS + branch, ok=(0, 1))


def _files_in_the_way(git: Git, base: str, tree: str, changed: frozenset[str]) -> tuple[str, ...]:
    """Return the uncommitted files that checking out `tree` would overwrite.

    Git would refuse most of these itself, but it overwrites ignored files without a word.
    """
    local = index.read_status(git, submodules=False)
    # What is staged exactly as it would be committed is left from a close that was cut short.
    pending = changed & _differing(git, "diff-index", "--cached", tree)
    added = pending & _differing(git, "diff-tree", "-r", "--diff-filter=A", base, tree)
    edited = (name for name in local.modified if os.path.lexists(git.folder / name))
    strays = (name.rstrip("/") for name in (*local.untracked, *local.ignored))
    found = {
        *pending.intersection((*local.staged, *edited)),
        *(name for name in strays if _parent_folders([name]) & added),
        *_occupied_paths(git, added, changed),
    }
    return tuple(sorted(found))


def _occupied_paths(git: Git, added: frozenset[str], changed: frozenset[str]) -> Iterator[str]:
    """Yield the paths that the added files or their folders need, and at which something else lies."""
    # A tracked folder may give way to a file, and a tracked file or link to a folder.
    emptied = _parent_folders(changed)
    for name in added | (_parent_folders(added) - changed):
        path = git.folder / name
        if not os.path.lexists(path) or _parent_folders([name]) & changed:
            continue
        gives_way = name in emptied and fs.is_folder(path)
        if not gives_way and _name_on_disk(git, name, changed) == name:
            yield name


def _parent_folders(names: Iterable[str]) -> set[str]:
    return {str(parent) for name in names for parent in PurePosixPath(name).parents[:-1]}
