"""Takes lost objects out of a worktree's index, and out of the refs that a reftable holds for it."""

import os
from collections.abc import Collection, Mapping
from typing import NamedTuple

from worktidy.git import refs
from worktidy.git.objects import reachability, stores
from worktidy.git.runner import LONG, Git, GitError, GitTimeout
from worktidy.system.files import fs

_PRIVATE = ("refs/worktree/", "refs/bisect/", "refs/rewritten/")
_FOLDER, _GITLINK = b"40000", b"160000"


class _IndexEntry(NamedTuple):
    mode: bytes
    oid: str
    stage: bytes
    name: bytes


def head_commit(git: Git) -> str | None:
    return git.text("rev-parse", "--quiet", "--verify", "HEAD^{commit}", ok=(0, 1, 128)) or None


def repair_reftable(git: Git, stand_ins: Mapping[str, str], lost: Collection[str]) -> None:
    """A reftable's log cannot be rewritten, so entries that name a missing commit go."""
    rows = git.rows("for-each-ref", "--include-root-refs", "--format=%(refname) %(objectname) %(symref)")
    tips = {
        name: tip
        for name, tip, points_to in (row.split(" ") for row in rows)
        if not points_to and (name.startswith(_PRIVATE) or "/" not in name)
    }
    refs.update(git, {name: stand_ins[tip] for name, tip in tips.items() if tip in stand_ins})
    refs.delete(git, {name: "" for name, tip in tips.items() if tip in lost and name != "HEAD"})
    git.run("reflog", "expire", "--stale-fix", "--expire=never", "--expire-unreachable=never", "HEAD")


def repair_index(git: Git, staged: Collection[str] | None) -> list[str]:
    """Returns the files whose content left the index. Each is now as in HEAD there, or absent.

    If HEAD was rewritten, `staged` has the blobs that the index held beyond the old HEAD. Any other that the
    new HEAD lacks was taken out on purpose, such as a secret, and the next commit must not bring it back.
    """
    if staged is None and _is_sound(git):
        return []
    commit = head_commit(git)
    in_head = stores.tree_entries(git, commit) if commit else {}
    files = {name: facts for name, facts in in_head.items() if facts[0] != _FOLDER}
    sparse = [entry for entry in _entries(git, "--stage", "--sparse") if entry.name.endswith(b"/")]
    present = reachability.resolve_objects(git, {folder.oid for folder in sparse})
    vanished = tuple(folder.name for folder in sparse if folder.oid not in present)
    # Git now spells out a sparse index, but for the folders whose tree it lacks.
    git = git.configured("index.sparse=false")
    entries, undone = _entries(git, "--stage"), _entries(git, "--resolve-undo")
    ids = {entry.oid for entry in (*entries, *undone) if entry.mode != _GITLINK}
    missing = ids - reachability.resolve_objects(git, ids).keys()
    if staged is not None:
        missing |= ids.difference(staged, (oid for _, oid in files.values()))
    # HEAD's own blob may be one that a partial clone has yet to fetch.
    bad = {e for e in entries if e.oid in missing and files.get(e.name) != (e.mode, e.oid)}
    harmed = {entry.name for entry in bad}
    refilled = {name for name in files if name.startswith(vanished)}
    reset = refilled | {entry.name for entry in bad if entry.stage == b"0" and entry.name in files}
    tagged = git.run("ls-files", "-z", "-t").split(b"\0") if reset else []
    skipped = refilled | reset.intersection(row[2:] for row in tagged if row[:1] == b"S")

    # Removing a name, though there is none such, makes git forget the cached trees of the folders above it.
    unused = os.urandom(8).hex().encode()
    folders = {b"", *vanished, *(entry.name[: entry.name.rfind(b"/") + 1] for entry in entries)}
    empty_tree = reachability.empty_tree(git)
    removed = harmed | {folder + unused for folder in folders}
    if sparse:  # git 2.39 garbles an index that it makes sparse again while a file is marked by `add -N`
        added = git.run("diff-index", "--cached", "--ita-invisible-in-index", "--name-only", "-z", empty_tree)
        removed |= {entry.name for entry in entries}.difference(added.split(b"\0"))
    changes = [
        *(_IndexEntry(b"0", "0" * len(empty_tree), b"0", name) for name in removed),
        *(entry for entry in entries if entry.name in harmed and entry not in bad),  # sides of a conflict
        *(_IndexEntry(*files[name], b"0", name) for name in sorted(reset)),
    ]
    rows = b"".join(b"%s %s %s\t%s\0" % (e.mode, e.oid.encode(), e.stage, e.name) for e in changes)
    forget = ["--clear-resolve-undo"] if any(entry.oid in missing for entry in undone) else []
    git.run(
        "update-index", "--force-write-index", *forget, "-z", "--index-info", input=rows, timeout_factor=LONG
    )
    if skipped:  # or a sparse checkout would show them as deleted
        git.run("update-index", "--skip-worktree", "-z", "--stdin", input=b"\0".join([*skipped, b""]))
    return sorted(map(fs.decode, harmed))


def _entries(git: Git, *options: str) -> list[_IndexEntry]:
    rows = (row.partition(b"\t") for row in git.run("ls-files", "-z", *options).split(b"\0")[:-1])
    split = ((facts.split(), name) for facts, _, name in rows)
    return [_IndexEntry(mode, oid.decode(), stage, name) for (mode, oid, stage), name in split]


def _is_sound(git: Git) -> bool:
    try:
        walk = ("--single-worktree", "--objects", "--indexed-objects", "--missing=allow-promisor")
        git.run("rev-list", "--quiet", *walk, timeout_factor=LONG)
    except GitTimeout:
        raise
    except GitError:
        return False
    return True
