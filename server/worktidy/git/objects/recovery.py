"""Brings objects back from a copy, and takes those that are lost out of an index or a reftable.

Only objects whose whole history is there enter the repository. Any other would fail `git fsck` once a ref
reached it, so a commit gets a stand-in, and the rest is lost.
"""

import functools
import graphlib
import os
import re
import stat
from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path

from worktidy.core.value import Value
from worktidy.git import refs
from worktidy.git.checkouts import index
from worktidy.git.commits.history import breadth_first
from worktidy.git.objects import reachability, stores
from worktidy.git.repository import Repository
from worktidy.git.runner import GITLINK, Git, ignoring_failure, stdin_fields
from worktidy.system.files import fs

_LINK = rb"(?m)^(?:tree|parent|object) ([0-9a-f]+)$"
_REPLACED_HEADERS = rb"(?m)^(?:tree|parent|gpgsig\S*|mergetag) .*\n(?: .*\n)*"


class ObjectRecovery:
    """Restores objects that git has pruned, from the copy that a cleanup saved."""

    def __init__(
        self, repository: Repository, copy: Path | None, ancestry: Mapping[str, list[str]], scratch: Path
    ) -> None:
        """`ancestry` has the parents of commits below the copy. `scratch` is a temporary folder."""
        self._repository = repository
        self._scratch = scratch
        self._git = stores.git_for_store(repository, repository.objects, scratch, *filter(None, [copy]))
        self._kinds = stores.verified_objects(repository, copy) if copy else {}
        self._bodies: dict[str, bytes] = {}
        self._cut: set[str] = set()
        if copy:
            linking = [oid for oid, kind in self._kinds.items() if kind != "blob"]
            found = stores.contents(stores.git_for_store(repository, copy), linking)
            self._bodies = dict(zip(linking, (b"".join(pieces or ()) for pieces in found), strict=True))
        commits = (oid for oid, kind in self._kinds.items() if kind == "commit")
        self._parents = {**ancestry, **{oid: self._links(oid)[1:] for oid in commits}}
        self._whole: set[str] = set()
        self._made: set[str] = set()
        self._entries_of = functools.lru_cache(4)(self._read_entries)

    def cut_history(self, ends: Collection[str]) -> set[str]:
        """Take those of these commits whose parents are gone as having none, and return them."""
        parents = {oid: self._parents[oid] for oid in ends if oid in self._kinds}
        outside = {parent for each in parents.values() for parent in each} - self._kinds.keys()
        gone = outside - self._present(outside)
        self._cut = {oid for oid, each in parents.items() if not gone.isdisjoint(each)}
        return self._cut

    def bring_back(self, missing: Collection[str]) -> tuple[dict[str, str], set[str]]:
        """Copy objects into the repository. Return the stand-ins for lost commits, and other lost ids."""
        links = {oid: self._links(oid) for oid in self._kinds}
        commits = {*missing, *self._parents, *(p for parents in self._parents.values() for p in parents)}
        rewritten = self._rewritten(commits)
        users = defaultdict(list)
        for oid, linked in links.items():
            for link in linked:
                users[link].append(oid)
        present = self._present({*links, *users, *commits, *rewritten.values()})
        absent = users.keys() - present - links.keys()
        if absent.isdisjoint(commits) and any((self._repository.objects / "pack").glob("*.promisor")):
            absent = set()  # a partial clone never had them
        broken = breadth_first(absent, lambda oid: users[oid])
        self._whole = present | (links.keys() - broken)
        stand_ins = self._stand_ins(missing, rewritten)
        if new := (self._whole | self._made) - present:
            stores.write_pack(self._git, sorted(new), self._repository.objects)
        gone = set(missing) - self._whole
        return {oid: stand_ins[oid] for oid in gone & stand_ins.keys()}, gone - stand_ins.keys()

    def _present(self, ids: set[str]) -> set[str]:
        return set(reachability.resolve_objects(self._repository.git, ids))

    def _links(self, oid: str) -> list[str]:
        """Return the objects that an object of the copy names. A commit's tree comes first."""
        body = self._bodies.get(oid, b"")
        if self._kinds[oid] == "tree":
            return [member for mode, _, member in _members(body, len(oid)) if mode != GITLINK]
        links = [link.decode() for link in re.findall(_LINK, body.partition(b"\n\n")[0])]
        return links[:1] if oid in self._cut else links

    def _rewritten(self, commits: Collection[str]) -> dict[str, str]:
        """Return the new id of each of these commits that git-filter-repo has rewritten."""
        # It keeps its map in the entry of the checkout where it ran.
        found: dict[str, str] = {}
        for pattern in ("worktrees/*/filter-repo/commit-map", "filter-repo/commit-map"):
            for file in self._repository.git_dir.glob(pattern):
                with file.open(encoding="latin-1") as rows:
                    pairs = (re.match(r"([0-9a-f]{40,64}) ([0-9a-f]{40,64})$", row) for row in rows)
                    found |= {pair[1]: pair[2] for pair in pairs if pair and pair[1] in commits}
        return found

    def _stand_ins(self, missing: Collection[str], rewritten: Mapping[str, str]) -> dict[str, str]:
        """Return a commit with a whole history for each missing commit that can have one."""
        usable = {oid: new for oid, new in rewritten.items() if new in self._whole}
        ends = self._whole | usable.keys()
        parents_of = {oid: parents for oid, parents in self._parents.items() if oid not in ends}
        needed = breadth_first(missing, lambda oid: parents_of.get(oid, ()))
        graph = {oid: parents_of.get(oid, []) for oid in needed}
        found: dict[str, str] = {}
        bases: dict[str, str | None] = {}  # of a new commit, the surviving one that it builds on
        for oid in graphlib.TopologicalSorter(graph).static_order():
            parents = list(dict.fromkeys(found[parent] for parent in graph[oid] if parent in found))
            if oid in ends:
                found[oid] = oid if oid in self._whole else usable[oid]
            elif self._kinds.get(oid) == "commit":
                base = bases.get(parents[0], parents[0]) if parents else None
                found[oid] = self._commit_again(oid, parents, base)
                bases[found[oid]] = base
            elif parents:
                found[oid] = parents[0]
        return found

    def _commit_again(self, oid: str, parents: list[str], base: str | None) -> str:
        tree = self._mended_tree(self._links(oid)[0], "", base)
        if tree is None:
            tree = self._git.text("rev-parse", f"{base}^{{tree}}") if base else self._write("tree", b"")
        headers, _, message = self._bodies[oid].partition(b"\n\n")
        links = f"tree {tree}\n" + "".join(f"parent {parent}\n" for parent in parents)
        kept = re.sub(_REPLACED_HEADERS, b"", headers + b"\n")
        return self._write("commit", links.encode() + kept + b"\n" + message)

    def _mended_tree(self, oid: str, prefix: str, base: str | None) -> str | None:
        """Rebuild a tree, taking each lost member from the commit `base`. Return None if none is left."""
        if oid in self._whole:
            return oid
        if self._kinds.get(oid) != "tree":
            return None
        body = b""
        for mode, name, member in _members(self._bodies[oid], len(oid)):
            kept = member if mode == GITLINK else self._mended_tree(member, f"{prefix}{name}/", base)
            if kept is None and base:
                kept = self._entries_of(base).get((prefix + name, _file_type(mode)))
            if kept:
                body += fs.encode(f"{mode} {name}\0") + bytes.fromhex(kept)
        return self._write("tree", body) if body else None

    def _read_entries(self, commit: str) -> dict[tuple[str, int], str]:
        """Return the id of each file and folder in a commit, by its path and its type."""
        entries = self._git.entries("ls-tree", "-r", "-t", "--full-tree", commit)
        return {(path, _file_type(mode)): oid for mode, _, oid, path in entries}

    def _write(self, kind: str, body: bytes) -> str:
        oid = stores.write_loose(self._repository, self._scratch, kind, body)
        self._made.add(oid)
        return oid


def _members(tree: bytes, digits: int) -> list[tuple[str, str, str]]:
    """Return the mode, name and id of each member of a raw tree."""
    found = re.findall(rb"(\d+) ([^\0]+)\0(.{%d})" % (digits // 2), tree, re.DOTALL)
    return [(mode.decode(), fs.decode(name), oid.hex()) for mode, name, oid in found]


def _file_type(mode: str) -> int:
    return stat.S_IFMT(int(mode, 8))


class _IndexEntry(Value):
    mode: str
    oid: str
    stage: str
    name: str


def head_commit(git: Git) -> str | None:
    """Return the commit at HEAD, or None if there is none or it is lost."""
    return git.text("rev-parse", "--quiet", "--verify", "HEAD^{commit}", ok=(0, 1, 128)) or None


def repair_reftable(git: Git, stand_ins: Mapping[str, str], lost: Collection[str]) -> None:
    """Move a worktree's own refs to the stand-ins, and drop the refs and log entries of lost commits."""
    rows = git.rows("for-each-ref", "--include-root-refs", "--format=%(refname) %(objectname) %(symref)")
    tips = {
        name: tip
        for name, tip, points_to in (row.split(" ") for row in rows)
        if not points_to and (name.startswith(refs.PRIVATE) or "/" not in name)
    }
    refs.update(git, {name: stand_ins[tip] for name, tip in tips.items() if tip in stand_ins})
    refs.delete(git, {name: "" for name, tip in tips.items() if tip in lost and name != "HEAD"})
    git.run("reflog", "expire", "--stale-fix", "--expire=never", "--expire-unreachable=never", "HEAD")


def repair_index(git: Git, staged: Collection[str] | None) -> list[str]:
    """Reset the index entries whose blobs are lost to HEAD, and return their names.

    If HEAD was rewritten, `staged` has the blobs that the index held beyond the old HEAD. Any other that the
    new HEAD lacks was taken out on purpose, such as a secret, and the next commit must not bring it back.
    """
    if staged is None:
        with ignoring_failure():  # it succeeds if the index names no missing object
            walk = ("--single-worktree", "--objects", "--indexed-objects", "--missing=allow-promisor")
            git.run("rev-list", "--quiet", *walk)
            return []
    commit = head_commit(git)
    in_head = index.files_of_commit(git, commit) if commit else {}
    collapsed = git.entries("ls-files", "--stage", "--sparse")
    sparse = {name: oid for _, oid, _, name in collapsed if name.endswith("/")}
    present = reachability.resolve_objects(git, set(sparse.values()))
    vanished = tuple(folder for folder, tree in sparse.items() if tree not in present)
    # Git now spells out a sparse index, but for the folders whose tree it lacks.
    git = git.configured("index.sparse=false")
    entries, undone = (
        [_IndexEntry(*each) for each in git.entries("ls-files", option)]
        for option in ("--stage", "--resolve-undo")
    )
    ids = {entry.oid for entry in (*entries, *undone) if entry.mode != GITLINK}
    missing = ids - reachability.resolve_objects(git, ids).keys()
    if staged is not None:
        missing |= ids.difference(staged, (file.oid for file in in_head.values()))
    # HEAD's own blob may be one that a partial clone has yet to fetch.
    bad = {e for e in entries if e.oid in missing and in_head.get(e.name) != (e.mode, e.oid)}
    harmed = {entry.name for entry in bad}
    refilled = {name for name in in_head if name.startswith(vanished)}
    reset = refilled | {entry.name for entry in bad if entry.stage == "0" and entry.name in in_head}
    tagged = git.fields("ls-files", "-z", "-t") if reset else []
    skipped = refilled | reset.intersection(row[2:] for row in tagged if row.startswith("S"))

    # Removing a name, though there is none such, makes git forget the cached trees of the folders above it.
    unused = os.urandom(8).hex()
    folders = {"", *vanished, *(entry.name[: entry.name.rfind("/") + 1] for entry in entries)}
    empty_tree = reachability.empty_tree(git)
    removed = harmed | {folder + unused for folder in folders}
    if sparse:  # git 2.39 garbles an index that it makes sparse again while a file is marked by `add -N`
        options = ("--cached", "--ita-invisible-in-index", "--name-only", "-z")
        removed |= {e.name for e in entries}.difference(git.fields("diff-index", *options, empty_tree))
    changes = [
        *(_IndexEntry("0", "0" * len(empty_tree), "0", name) for name in removed),
        *(entry for entry in entries if entry.name in harmed and entry not in bad),  # sides of a conflict
        *(_IndexEntry(*in_head[name], "0", name) for name in sorted(reset)),
    ]
    rows = stdin_fields(f"{e.mode} {e.oid} {e.stage}\t{e.name}" for e in changes)
    forget = ["--clear-resolve-undo"] if any(entry.oid in missing for entry in undone) else []
    git.run("update-index", "--force-write-index", *forget, "-z", "--index-info", input=rows)
    if skipped:  # or a sparse checkout would show them as deleted
        git.run("update-index", "--skip-worktree", "-z", "--stdin", input=stdin_fields(skipped))
    return sorted(harmed)
