"""Moves a checkout's files and index from one commit to another, and tells how far a failed move got."""

import os
from collections.abc import Collection, Iterable

from worktidy.core.value import Value
from worktidy.git.commits import history
from worktidy.git.runner import LONG, Git, quoted, stdin_lines
from worktidy.system.files import fs, path_identity

_LITERAL = {"GIT_LITERAL_PATHSPECS": "1"}


class PartialSwitch(Value):
    """The paths that an interrupted switch left different from HEAD. None holds work of the user's."""

    staged: list[str]
    files: list[str]
    wanted: list[str]  # the paths to check out from HEAD, once `files` are out of the way


def switch_files(git: Git, old: str, new: str) -> None:
    git.run("update-index", "-q", "--refresh", ok=(0, 1), timeout_factor=LONG)
    git.run("read-tree", "-m", "-u", "--no-recurse-submodules", old, new, timeout_factor=LONG)


def deleted_files(git: Git) -> tuple[str, ...]:
    """Return the tracked files that are missing from the disk."""
    missing = differing(git, "diff-files", "--diff-filter=D")
    return tuple(sorted(name for name in missing if not os.path.lexists(git.folder / name)))


def differing(git: Git, command: str, *args: str) -> frozenset[str]:
    """Return the paths that a command of git's `diff-*` family lists."""
    listed = git.text(command, "-z", "--name-only", "--no-renames", *args, "--", timeout_factor=LONG)
    return frozenset(listed.split("\0")[:-1])


def name_on_disk(git: Git, name: str, changed: Collection[str]) -> str:
    """Return the spelling that a file has on the disk, where a rename changed only its letter case."""
    path = fs.canonical(git.folder / name)
    stored = path.relative_to(git.folder).as_posix() if fs.is_inside(path, git.folder) else name
    return (
        stored
        if stored in changed and path_identity.fold_name(stored) == path_identity.fold_name(name)
        else name
    )


def find_partial_switch(git: Git, old: str, new: str, absent: Collection[str]) -> PartialSwitch:
    """Find what a switch from `old` to `new` left half done. The `absent` files are to stay missing."""
    changed = history.changed_paths(git, [f"{new} {old}"])[0]
    versions = [_blobs(git, commit, changed) for commit in ("HEAD", old, new)]
    from_head, from_old, from_new = (differing(git, "diff-index", "--cached", c) for c in ("HEAD", old, new))
    staged_by_user = from_head & from_old & from_new
    names = [name for name in changed if name not in staged_by_user]
    on_disk = _hash_files(git, (name for name in names if name_on_disk(git, name, changed) == name))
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
        git.run(
            "reset", *options, "HEAD", input=_zero_ended(half_way.staged), env=_LITERAL, timeout_factor=LONG
        )
    if half_way.wanted:  # without --force, it overwrites nothing
        git.run("checkout-index", "-z", "--stdin", input=_zero_ended(half_way.wanted), timeout_factor=LONG)


def _blobs(git: Git, commit: str, names: Collection[str]) -> dict[str, str]:
    rows = (
        row.partition("\t")
        for row in git.text("ls-tree", "-r", "-z", commit, timeout_factor=LONG).split("\0")
    )
    return {name: about.split()[2] for about, _, name in rows if name in names and " blob " in about}


def _hash_files(git: Git, names: Iterable[str]) -> dict[str, str]:
    """Return the blob id that git would give each of the paths that is a file or a link."""
    paths = {name: git.folder / name for name in names}
    links = {name: fs.encode(os.readlink(path)) for name, path in paths.items() if path.is_symlink()}
    files = [name for name, path in paths.items() if name not in links and path.is_file()]
    oids = git.rows(
        "hash-object", "--stdin-paths", input=stdin_lines(map(quoted, files)), timeout_factor=LONG
    )
    linked = {name: git.text("hash-object", "--stdin", input=target) for name, target in links.items()}
    return dict(zip(files, oids, strict=True)) | linked


def _is_written_from(git: Git, name: str, oid: str, blob: str) -> bool:
    """Return whether a file holds this blob, or just its beginning, as a full disk leaves it."""
    path = git.folder / name
    if oid == blob or path.is_symlink():
        return oid == blob
    return git.run("cat-file", "--filters", f"--path={name}", blob, timeout_factor=LONG).startswith(
        path.read_bytes()
    )


def _zero_ended(names: Iterable[str]) -> bytes:
    return fs.encode("".join(f"{name}\0" for name in names))
