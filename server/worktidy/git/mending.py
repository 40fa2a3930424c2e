"""Takes lost objects out of a worktree's index, and out of the refs that a reftable holds for it."""

import os
from collections.abc import Collection, Mapping

from worktidy.git import objects, refs, stores
from worktidy.git.runner import LONG, Git, GitError, GitTimeout

_PRIVATE = ("refs/worktree/", "refs/bisect/", "refs/rewritten/")


def head(git: Git) -> str | None:
    return git.text("rev-parse", "--quiet", "--verify", "HEAD^{commit}", ok=(0, 1, 128)) or None


def mend_reftable(git: Git, stand_ins: Mapping[str, str], lost: Collection[str]) -> None:
    """A reftable's log cannot be rewritten, so entries that name a missing commit go."""
    rows = git.rows("for-each-ref", "--include-root-refs", "--format=%(refname) %(objectname) %(symref)")
    tips = {
        name: tip
        for name, tip, points_to in (row.split(" ") for row in rows)
        if not points_to and (name.startswith(_PRIVATE) or "/" not in name)
    }
    refs.point(git, {name: stand_ins[tip] for name, tip in tips.items() if tip in stand_ins})
    refs.delete(git, {name: "" for name, tip in tips.items() if tip in lost and name != "HEAD"})
    git.run("reflog", "expire", "--stale-fix", "--expire=never", "--expire-unreachable=never", "HEAD")


def mend_index(git: Git, staged: Collection[str] | None) -> list[str]:
    """Returns the files whose content left the index. Each is now as in HEAD there, or absent.

    If HEAD was rewritten, `staged` has the blobs that the index held beyond the old HEAD. Any other that the
    new HEAD lacks was taken out on purpose, such as a secret, and the next commit must not bring it back.
    """
    if staged is None and _is_sound(git):
        return []
    entries = _entries(git, "--stage")
    undone = _entries(git, "--resolve-undo")
    ids = {oid for mode, oid, _, _ in (*entries, *undone) if mode != b"160000"}
    missing = ids - objects.identify(git, ids).keys()
    commit = head(git)
    in_head = stores.tree_entries(git, commit) if commit else {}
    if staged is not None:
        missing |= ids.difference(staged, (oid for _, oid in in_head.values()))
    script, harmed = [], []
    nothing = b"0" * max(map(len, ids), default=0)
    for _, oid, stage, name in entries:
        mode, other = in_head.get(name, (b"40000", ""))
        if oid in missing and oid != other:  # HEAD's own may be one that a partial clone has yet to fetch
            harmed.append(name)
            script.append(b"0 %s\t%s" % (nothing, name))
            if stage != b"0":  # that took the other sides of the conflict too
                sides = (e for e in entries if e[3] == name and e[1] not in missing)
                script += [b"%s %s %s\t%s" % (m, o.encode(), s, name) for m, o, s, _ in sides]
            elif mode != b"40000":
                script.append(b"%s %s 0\t%s" % (mode, other.encode(), name))
    # Removing a name, though there is none such, makes git forget the cached trees of the folders above it.
    unused = os.urandom(8).hex().encode()
    folders = {name[: name.rfind(b"/") + 1] for *_, name in entries}
    script += [b"0 %s\t%s%s" % (nothing, folder, unused) for folder in folders]
    forget = ["--clear-resolve-undo"] if any(oid in missing for _, oid, _, _ in undone) else []
    rows = b"".join(row + b"\0" for row in script)
    tagged = git.run("ls-files", "-z", "-t").split(b"\0") if harmed else []
    git.run("update-index", "--force-write-index", *forget, "-z", "--index-info", input=rows, patience=LONG)
    # A replaced entry has lost its mark, so a sparse checkout would show the file as deleted.
    if skipped := {row[2:] for row in tagged if row[:1] == b"S"}.intersection(harmed, in_head):
        git.run("update-index", "--skip-worktree", "-z", "--stdin", input=b"\0".join([*skipped, b""]))
    return list(dict.fromkeys(map(os.fsdecode, harmed)))


def _entries(git: Git, which: str) -> list[tuple[bytes, str, bytes, bytes]]:
    rows = (row.partition(b"\t") for row in git.run("ls-files", "-z", which).split(b"\0")[:-1])
    split = ((facts.split(), name) for facts, _, name in rows)
    return [(mode, oid.decode(), stage, name) for (mode, oid, stage), name in split]


def _is_sound(git: Git) -> bool:
    try:
        walk = ("--single-worktree", "--objects", "--indexed-objects", "--missing=allow-promisor")
        git.run("rev-list", "--quiet", *walk, patience=LONG)
    except GitTimeout:
        raise
    except GitError:
        return False
    return True
