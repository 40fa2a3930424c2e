"""Moves a checkout's files and index from one commit to another, and tells how far a failed move got."""

import os
from collections.abc import Collection, Iterable

from worktidy.core.value import Value
from worktidy.git import history
from worktidy.git.runner import LONG, Git, lines, quoted
from worktidy.system import fs, spelling

_LITERAL = {"GIT_LITERAL_PATHSPECS": "1"}


class HalfSwitched(Value):
    """What differs from HEAD, and holds nothing but one of the two commits' content."""

    staged: list[str]
    files: list[str]
    wanted: list[str]  # those that HEAD has, once the files are out of the way


def switch_files(git: Git, old: str, new: str) -> None:
    git.run("update-index", "-q", "--refresh", ok=(0, 1), patience=LONG)
    git.run("read-tree", "-m", "-u", "--no-recurse-submodules", old, new, patience=LONG)


def deleted_files(git: Git) -> tuple[str, ...]:
    missing = differing(git, "diff-files", "--diff-filter=D")
    return tuple(sorted(name for name in missing if not os.path.lexists(git.folder / name)))


def differing(git: Git, command: str, *args: str) -> frozenset[str]:
    listed = git.text(command, "-z", "--name-only", "--no-renames", *args, "--", patience=LONG)
    return frozenset(listed.split("\0")[:-1])


def name_on_disk(git: Git, name: str, changed: Collection[str]) -> str:
    """After a rename that changes only case, both names may lead to one file. This gives the one it has."""
    path = fs.canonical(git.folder / name)
    stored = path.relative_to(git.folder).as_posix() if fs.inside(path, git.folder) else name
    return stored if stored in changed and spelling.fold(stored) == spelling.fold(name) else name


def half_switched(git: Git, old: str, new: str, absent: Collection[str]) -> HalfSwitched:
    """`absent` files were missing before, and are to stay so."""
    changed = history.changed_paths(git, [f"{new} {old}"])[0]
    versions = [_blobs(git, commit, changed) for commit in ("HEAD", old, new)]
    from_head, from_old, from_new = (differing(git, "diff-index", "--cached", c) for c in ("HEAD", old, new))
    names = [
        name for name in changed if name not in from_head & from_old & from_new
    ]  # else the user staged it
    on_disk = _hashes(git, (name for name in names if name_on_disk(git, name, changed) == name))
    files = [
        name
        for name, oid in on_disk.items()
        if (oid != versions[0].get(name) or name in absent)
        and any(_is_from(git, name, oid, each[name]) for each in versions[1:] if name in each)
    ]
    missing = [*files, *(name for name in names if name not in on_disk)]
    wanted = [name for name in missing if name in versions[0] and name not in absent]
    return HalfSwitched([name for name in names if name in from_head], files, wanted)


def finish_at_head(git: Git, half_way: HalfSwitched) -> None:
    if half_way.staged:
        options = ("--quiet", "--pathspec-from-file=-", "--pathspec-file-nul")
        git.run("reset", *options, "HEAD", input=_zero_ended(half_way.staged), env=_LITERAL, patience=LONG)
    if half_way.wanted:  # without --force, it overwrites nothing
        git.run("checkout-index", "-z", "--stdin", input=_zero_ended(half_way.wanted), patience=LONG)


def _blobs(git: Git, commit: str, names: Collection[str]) -> dict[str, str]:
    rows = (row.partition("\t") for row in git.text("ls-tree", "-r", "-z", commit, patience=LONG).split("\0"))
    return {name: about.split()[2] for about, _, name in rows if name in names and " blob " in about}


def _hashes(git: Git, names: Iterable[str]) -> dict[str, str]:
    """Of those that are files or links, as git would store them."""
    paths = {name: git.folder / name for name in names}
    links = {name: fs.encode(os.readlink(path)) for name, path in paths.items() if path.is_symlink()}
    files = [name for name, path in paths.items() if name not in links and path.is_file()]
    oids = git.rows("hash-object", "--stdin-paths", input=lines(map(quoted, files)), patience=LONG)
    linked = {name: git.text("hash-object", "--stdin", input=target) for name, target in links.items()}
    return dict(zip(files, oids, strict=True)) | linked


def _is_from(git: Git, name: str, oid: str, blob: str) -> bool:
    """A full disk leaves the beginning of a file."""
    path = git.folder / name
    if oid == blob or path.is_symlink():
        return oid == blob
    return git.run("cat-file", "--filters", f"--path={name}", blob, patience=LONG).startswith(
        path.read_bytes()
    )


def _zero_ended(names: Iterable[str]) -> bytes:
    return fs.encode("".join(f"{name}\0" for name in names))
