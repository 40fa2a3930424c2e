"""Exact pictures of files and git state, to compare before a cleanup and after its undo."""

import os
import stat
from pathlib import Path

from support.repo import Tree


def files(top, skip=()):
    """Each entry's type and mode; a file's bytes, time and inode too. Links are not followed."""
    found = {}
    pending = [Path(top)]
    while pending:
        path = pending.pop()
        name, status = str(path.relative_to(top)), path.lstat()
        if path in skip:
            continue
        found[name] = [stat.filemode(status.st_mode)]
        if stat.S_ISDIR(status.st_mode):
            pending += path.iterdir()
        elif stat.S_ISLNK(status.st_mode):
            found[name].append(os.readlink(path))
        elif stat.S_ISREG(status.st_mode):
            # Git touches a shared index whenever it reads one.
            time = None if path.name.startswith("sharedindex.") else status.st_mtime_ns
            found[name] += [path.read_bytes(), time, status.st_ino]
    return found


def contents(top, skip=()):
    """Like `files`, for what may have been written anew."""
    return {name: facts[:2] for name, facts in files(top, skip).items()}


def branch(repo, name):
    ref = f"refs/heads/{name}"
    config = repo.git("config", "--local", "--list").splitlines()
    return {
        "tip": repo.git("rev-parse", "--verify", "--quiet", ref, check=False),
        "reflog": repo.git("log", "-g", "--date=raw", "--format=%H %gd %gn %ge %gs", ref, "--", check=False),
        "config": [row for row in config if row.startswith(f"branch.{name}.")],
    }


def worktree(repo, tree):
    """All that goes with a worktree: its files, git's entry for it, and its branch."""
    return {
        "files": files(tree.path),
        "entry": files(tree.entry),
        "branch": tree.branch and branch(repo, tree.branch),
    }


def project(repo, *trees):
    """These worktrees, and all of the main checkout that a cleanup could touch."""
    return {
        "main": contents(repo.path, skip=[repo.path / ".git"]),
        "beside": sorted(os.listdir(repo.path.parent)),
        "refs": repo.git("for-each-ref"),
        **{str(tree.path): worktree(repo, tree) for tree in trees},
    }


def pins(repo):
    return repo.git("for-each-ref", "--format=%(refname)", "refs/worktidy").split()


def collect_garbage(repo, expire_reflogs=True):
    """Have git drop all that it can."""
    repo.git("worktree", "prune")
    if expire_reflogs:
        repo.git("reflog", "expire", "--expire=now", "--expire-unreachable=now", "--all")
    never = ("-c", "gc.reflogExpire=never", "-c", "gc.reflogExpireUnreachable=never")
    repo.git(*never, "gc", "--quiet", "--prune=now")


def has_object(repo, oid):
    return bool(repo.git("cat-file", "-t", oid, check=False))


def assert_sound(*checkouts: Tree):
    """No ref, reflog or index names a missing object. Old git checks only the index of its own checkout."""
    for checkout in checkouts:
        checkout.git("fsck", "--no-dangling")
