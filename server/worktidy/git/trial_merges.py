"""Trial merges, in batches, whose objects never reach the repository."""

import contextlib
import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import Enum, auto
from pathlib import Path

from worktidy.git import stores
from worktidy.git.history import NO_GRAFTS
from worktidy.git.output import require
from worktidy.git.repository import Repository
from worktidy.git.runner import LONG, Git, GitError, GitTimeout, lines, quoted
from worktidy.system import scratch, storage, threads

log = logging.getLogger(__name__)

Pair = tuple[str, str]  # the commit merged into, and the commit merged
_WORTH_A_PROCESS = 40
_ROOM_FOR_MERGES = 2 * 2**30  # a container often has far less


class Effect(Enum):
    CHANGES_NOTHING = auto()
    CHANGES_SOMETHING = auto()
    CONFLICTS = auto()
    UNKNOWN = auto()  # objects are missing


class Merger:
    def __init__(self, repository: Repository, drivers: Sequence[str], folder: Path) -> None:
        self._scratch = folder
        self._repository = repository
        self._trees: dict[str, str] = {}
        # A driver could call any conflict clean. An empty work tree has no .gitattributes to ask for one,
        # and takes the temporary files of those that are asked for elsewhere, which are made to fail.
        git = Git.of(repository.git_dir, folder).configured(
            *(f"{key}=false" for key in (*drivers, "merge.union.driver")),
            *("merge.default=text", "merge.renormalize=false", "core.fsync=none", "core.looseCompression=0"),
        )
        alternates = quoted(repository.git_dir / "objects")
        self._git = replace(
            git,
            env={
                "GIT_OBJECT_DIRECTORY": str(folder),
                "GIT_ALTERNATE_OBJECT_DIRECTORIES": alternates,
                **NO_GRAFTS,
            },
        )

    def merge(self, pairs: Sequence[Pair]) -> list[Effect]:
        unknown = {ours for ours, _ in pairs} - self._trees.keys()
        if len(unknown) == 1 and len(pairs) < _WORTH_A_PROCESS:
            # Merged with itself, a commit gives its tree, which saves a process.
            [ours] = unknown
            return self._merge_in_order([(ours, ours), *pairs])[1:]
        self._learn_trees(unknown)
        workers = max(1, min(os.cpu_count() or 1, 8, len(pairs) // _WORTH_A_PROCESS))
        shares = threads.each(self._merge_in_order, (pairs[start::workers] for start in range(workers)))
        return [shares[index % workers][index // workers] for index in range(len(pairs))]

    def graft(self, commit: str, parent: str) -> str:
        """A copy of a commit on a parent that then is the merge base. Git 2.39 has no --merge-base."""
        self._learn_trees({commit})
        author = "worktidy <worktidy@localhost> 4000000000 +0000"
        body = f"tree {self._trees[commit]}\nparent {parent}\nauthor {author}\ncommitter {author}\n\n"
        oid = stores.write_loose(self._repository, self._scratch, "commit", body.encode())
        self._trees[oid] = self._trees[commit]
        return oid

    def _learn_trees(self, commits: set[str]) -> None:
        if unknown := list(commits - self._trees.keys()):
            trees = self._git.rows(
                "cat-file", "--batch-check=%(objectname)", input=lines(f"{c}^{{tree}}" for c in unknown)
            )
            require(len(trees) == len(unknown), "cat-file")
            self._trees.update(zip(unknown, trees, strict=True))

    def _merge_in_order(self, pairs: Sequence[Pair]) -> list[Effect]:
        results: list[Effect] = []
        while rest := pairs[len(results) :]:
            try:
                output = self._git.run(
                    *("merge-tree", "--stdin", "--name-only", "--no-messages", "--allow-unrelated-histories"),
                    input=lines(f"{ours} {theirs}" for ours, theirs in rest),
                    patience=LONG,
                )
            except GitTimeout:
                raise
            except GitError as error:
                log.debug("%s", error)
                output = error.stdout  # git stops at the first merge that lacks an object
            answers = output.split(b"\0\0")[:-1]
            for (ours, theirs), answer in zip(rest, answers, strict=False):
                clean, _, rest_of_answer = answer.partition(b"\0")
                tree = rest_of_answer.partition(b"\0")[0].decode("latin-1")
                require(clean in (b"0", b"1") and len(tree) == len(ours), "merge-tree")
                if clean == b"0":
                    results.append(Effect.CONFLICTS)
                else:
                    if ours == theirs:
                        self._trees[ours] = tree
                    self._learn_trees({ours})
                    same = tree == self._trees[ours]
                    results.append(Effect.CHANGES_NOTHING if same else Effect.CHANGES_SOMETHING)
            if len(answers) < len(rest):
                results.append(Effect.UNKNOWN)
        return results


@contextlib.contextmanager
def merger(repository: Repository, drivers: Sequence[str]) -> Iterator[Merger]:
    memory = storage.folder_in_memory(_ROOM_FOR_MERGES)  # on a disk, writing takes longer than merging
    with scratch.folder(memory) as folder:
        yield Merger(repository, drivers, folder)
