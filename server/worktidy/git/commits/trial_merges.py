"""Makes trial merges in batches. Their objects never reach the repository."""

import contextlib
import logging
import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from enum import Enum, auto
from pathlib import Path

from worktidy.git.commits.history import NO_GRAFTS
from worktidy.git.objects import stores
from worktidy.git.repository import Repository
from worktidy.git.runner import Git, GitError, GitTimeout, require_output, stdin_fields, stdin_lines
from worktidy.system import threads
from worktidy.system.files import own_folders, storage

log = logging.getLogger(__name__)

Pair = tuple[str, str]  # the commit merged into, and the commit merged
_MERGE_TREE = ("merge-tree", "--stdin", "--name-only", "--no-messages", "--allow-unrelated-histories")
_MERGES_PER_PROCESS = 40
_SCRATCH_BYTES = 2 * 2**30  # a container often has far less


class MergeEffect(Enum):
    """What a merge does to the commit that is merged into."""

    CHANGES_NOTHING = auto()
    CHANGES_SOMETHING = auto()
    CONFLICTS = auto()
    UNKNOWN = auto()  # objects are missing


class Merger:
    """Tries merges without a checkout. The objects that they make go to a temporary folder."""

    def __init__(self, repository: Repository, drivers: Sequence[str], folder: Path) -> None:
        self._scratch = folder
        self._repository = repository
        self._trees: dict[str, str] = {}
        # A driver could call any conflict clean. An empty work tree has no .gitattributes to ask for one,
        # and takes the temporary files of those that are asked for elsewhere, which are made to fail.
        git = Git.for_git_dir(repository.git_dir, folder).configured(
            *(f"{key}=false" for key in (*drivers, "merge.union.driver")),
            *("merge.default=text", "merge.renormalize=false", "core.fsync=none", "core.looseCompression=0"),
        )
        # It sees the commits that are made here, too.
        self.git = replace(git, env=NO_GRAFTS).writing_to(folder).reading_from(repository.stores)

    def merge(self, pairs: Sequence[Pair]) -> list[MergeEffect]:
        """Return the effect of each merge, in order."""
        # Merging a commit into itself gives its tree, which saves the process that would look that up.
        unknown = list({ours for ours, _ in pairs} - self._trees.keys())
        asked = [*((commit, commit) for commit in unknown), *pairs]
        workers = max(1, min(os.cpu_count() or 1, 8, len(pairs) // _MERGES_PER_PROCESS))
        shares = threads.map_in_pool(self._merge_in_order, (asked[n::workers] for n in range(workers)))
        results = [shares[index % workers][index // workers] for index in range(len(asked))]
        self._trees |= {c: tree for c, tree in zip(unknown, results, strict=False) if isinstance(tree, str)}
        merged = zip(pairs, results[len(unknown) :], strict=True)
        return [self._effect(ours, result) for (ours, _), result in merged]

    def _effect(self, ours: str, result: str | MergeEffect) -> MergeEffect:
        if isinstance(result, MergeEffect):
            return result
        if ours not in self._trees:
            return MergeEffect.UNKNOWN
        return MergeEffect.CHANGES_NOTHING if result == self._trees[ours] else MergeEffect.CHANGES_SOMETHING

    def graft(self, commit: str, parent: str) -> str:
        """Return a copy of `commit` on `parent`, in place of --merge-base, which git 2.39 lacks."""
        tree = self._trees.get(commit) or self.git.text("rev-parse", "--verify", f"{commit}^{{tree}}")
        self._trees[commit] = tree
        return self._commit(tree, parent)

    def graft_without(self, commit: str, parent: str, files: Collection[str]) -> str:
        """Like `graft`, but leave these files out of the copy."""
        return self._commit(self._tree_without(commit, files) or self.git.text("mktree"), parent)

    def _tree_without(self, tree: str, files: Collection[str]) -> str | None:
        """Write a copy of a tree without these files, and return its id, or None if nothing is left."""
        kept = []
        for mode, kind, oid, name in self.git.entries("ls-tree", tree):
            inner = [file.removeprefix(f"{name}/") for file in files if file.startswith(f"{name}/")]
            if name not in files and (rest := self._tree_without(oid, inner) if inner else oid):
                kept.append(f"{mode} {kind} {rest}\t{name}")
        return self.git.text("mktree", "-z", "--missing", input=stdin_fields(kept)) if kept else None

    def _commit(self, tree: str, parent: str) -> str:
        author = "worktidy <worktidy@localhost> 4000000000 +0000"
        body = f"tree {tree}\nparent {parent}\nauthor {author}\ncommitter {author}\n\n"
        oid = stores.write_loose(self._repository, self._scratch, "commit", body.encode())
        self._trees[oid] = tree
        return oid

    def _merge_in_order(self, pairs: Sequence[Pair]) -> list[str | MergeEffect]:
        """Return each merge's tree, or why there is none. A merge that lacks an object ends a git process."""
        results: list[str | MergeEffect] = []
        while rest := pairs[len(results) :]:
            try:
                output = self.git.run(*_MERGE_TREE, input=stdin_lines(map(" ".join, rest)))
            except GitTimeout:
                raise
            except GitError as error:
                log.debug("%s", error)
                output = error.stdout
            for answer in output.decode("latin-1").split("\0\0")[:-1]:
                is_clean, tree = answer[:1], answer[2:].partition("\0")[0]
                require_output(is_clean in ("0", "1") and len(tree) == len(rest[0][0]), "merge-tree")
                results.append(tree if is_clean == "1" else MergeEffect.CONFLICTS)
            if len(results) < len(pairs):
                results.append(MergeEffect.UNKNOWN)
        return results


@contextlib.contextmanager
def merger(repository: Repository, drivers: Sequence[str]) -> Iterator[Merger]:
    """Give a Merger whose objects go to a temporary folder. `drivers` are the config keys to disable."""
    memory = storage.folder_in_memory(_SCRATCH_BYTES)  # on a disk, writing takes longer than merging
    with own_folders.temporary(memory) as folder:
        yield Merger(repository, drivers, folder)
