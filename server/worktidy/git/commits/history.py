"""Reads commits and what they changed, for merge proofs and for people."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from worktidy.core import wording
from worktidy.core.results import OwnCommit, Stash
from worktidy.git.runner import LITERAL_PATHS, OBJECT_ID, Git, parsing, require_output, stdin_lines
from worktidy.system.files import fs

NO_GRAFTS = {"GIT_GRAFT_FILE": os.devnull}  # like a replace ref, a graft can make up ancestry
_DIFF = ("diff-tree", "--stdin", "-r", "--root", "--always", "--no-renames", "--ignore-submodules=none")
# With the usual signs, a removed line such as "-- comment" would look like a file's header.
_HUNKS = ("--patch", "--unified=0", "--histogram", "--output-indicator-old=<", "--output-indicator-new=>")
_LIST = ("rev-list", "--no-commit-header", "--format=%H%x00%an%x00%at%x00%s", "--topo-order", "--stdin")
_PATHSPEC_LIMIT = 20_000  # characters: a command line on Windows holds 32,767

Hunk = list[bytes]  # its removed lines, each after a "<", and its added lines, each after a ">"


class PathChange(NamedTuple):
    status: str  # A, M, D or T
    content: str  # the mode and the blob afterwards


class GraphNode(NamedTuple):
    parents: list[str]
    subject: str


class Graph(dict[str, GraphNode]):
    """A part of the history, which answers questions about ancestry without running git."""

    def reachable_from(self, tips: Iterable[str], stop: Collection[str] = ()) -> tuple[list[str], set[str]]:
        """Walk back from the tips, but not into `stop`. Return the commits met, and their other parents."""
        commits = breadth_first(
            (tip for tip in tips if tip in self),
            lambda oid: [parent for parent in self[oid].parents if parent in self and parent not in stop],
        )
        return commits, {parent for oid in commits for parent in self[oid].parents}.difference(commits)

    def fork_point(self, tip: str) -> str:
        """Follow a tip's first parents, and return the first commit outside the graph, or else the root."""
        while tip in self and self[tip].parents:
            tip = self[tip].parents[0]
        return tip

    def descendants(self, tips: Iterable[str], among: Collection[str]) -> dict[str, list[str]]:
        """Return, for each tip, those of the commits `among` that contain it, nearest first."""
        children = defaultdict(list)
        for oid, node in self.items():
            for parent in node.parents:
                children[parent].append(oid)
        above = ((tip, breadth_first([tip], lambda oid: children[oid])[1:]) for tip in tips)
        return {tip: [oid for oid in commits if oid in among] for tip, commits in above}


def breadth_first(starts: Iterable[str], successors: Callable[[str], Iterable[str]]) -> list[str]:
    """Return the starts, and then all that can be reached from them, nearest first."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for each in found:
        for successor in successors(each):
            if successor not in seen:
                seen.add(successor)
                found.append(successor)
    return found


def commits_outside(git: Git, tips: Iterable[str], *heads: str) -> Graph:
    """Return the commits in the history of these tips that none of the heads contains."""
    text = git.text(
        *("rev-list", "--no-commit-header", "--format=%H %P%x00%s", "--stdin"),
        input=stdin_lines([*tips, *(f"^{head}" for head in heads)]),
        env=NO_GRAFTS,
    )
    graph, only_ids = Graph(), re.compile(f"(?:{OBJECT_ID}(?: |$))+")
    for ids, separator, subject in (row.partition("\0") for row in text.split("\n") if text):
        require_output(separator and only_ids.fullmatch(ids), "rev-list")
        oid, *parents = ids.split()
        graph[oid] = GraphNode(parents, wording.shortened(subject))
    return graph


def parents(git: Git, commit: str) -> list[str]:
    return git.text("rev-parse", f"{commit}^@").split()


def committer_emails(git: Git, commits: Collection[str]) -> dict[str, str]:
    rows = git.rows("rev-list", "--no-walk", "--no-commit-header", "--format=%H %ce", *commits, "--")
    emails = {oid: email for oid, _, email in (row.partition(" ") for row in rows)}
    require_output(emails.keys() == set(commits), "rev-list")
    return emails


def commit_time(git: Git, commit: str) -> int:
    with parsing("rev-list"):
        return int(git.text("rev-list", "--no-walk", "--no-commit-header", "--format=%ct", commit, "--"))


def own_identity(git: Git, role: str) -> str:
    """Return who would be the AUTHOR or COMMITTER here, as "name <email>", or "" if git does not know."""
    name, bracket, _ = git.text("var", f"GIT_{role}_IDENT", ok=(0, 128)).rpartition(">")
    return name + bracket


def former_tip(git: Git, ref: str, updates_ago: int) -> str:
    """Return where a ref stood that many reflog entries ago, or "" if it did not exist."""
    return git.text("rev-parse", "--quiet", "--verify", f"{ref}@{{{updates_ago}}}", ok=(0, 1, 128))


def merge_base(git: Git, one: str, *others: str) -> str:
    base = git.text("merge-base", one, *others)
    require_output(re.fullmatch(OBJECT_ID, base), "merge-base")
    return base


def independent_heads(git: Git, heads: Sequence[str]) -> set[str]:
    """Return those of the heads that no other one contains."""
    if len(set(heads)) < 2:
        return set(heads)
    newest = set(git.rows("merge-base", "--independent", *heads))
    require_output(newest and newest <= set(heads), "merge-base")
    return newest


def changed_paths(git: Git, requests: Sequence[str]) -> list[dict[str, PathChange]]:
    """Return the changes by path for each request, which is "commit" or "commit older-commit"."""
    if not requests:
        return []
    answers: list[dict[str, PathChange]] = []
    fields = iter(git.fields(*_DIFF, "--raw", "-z", input=stdin_lines(requests)))
    with parsing("diff-tree"):
        for field in fields:
            if field[0] == ":":
                _, mode, _, blob, status = field.split(" ")
                answers[-1][next(fields)] = PathChange(status, mode + blob)
            else:
                require_output(requests[len(answers)].startswith(field), "diff-tree")
                answers.append({})
    require_output(len(answers) == len(requests), "diff-tree")
    return answers


def vanished_paths(git: Git, old: str, new: str) -> dict[str, str | None]:
    """Return each path that went between two commits, with its new name, or None if it was deleted."""
    options = ("-r", "-z", "--name-status", "--find-renames", "--diff-filter=DR")
    fields = iter(git.fields("diff-tree", *options, old, new))
    return {next(fields, ""): None if status == "D" else next(fields, None) for status in fields}


def changed_hunks(
    git: Git, requests: Sequence[str], *options: str, paths: Collection[str] = ()
) -> list[list[Hunk]]:
    """Return the hunks of each request's patch, as a merge finds them. A binary or mode change is empty."""
    pathspec = list(paths) if sum(len(path) + 3 for path in paths) < _PATHSPEC_LIMIT else []
    output = git.run(
        *(*_DIFF, *_HUNKS, "--format=tformat:@@@", *options, "--", *pathspec),
        input=stdin_lines(requests),
        env=LITERAL_PATHS,
    )
    answers: list[list[Hunk]] = []
    with parsing("diff-tree"):
        for row in output.split(b"\n"):
            if row == b"@@@":
                answers.append([])
            elif row.startswith((b"@@ ", b"Binary files ", b"old mode ")):
                answers[-1].append([])
            elif row.startswith((b"<", b">")):
                answers[-1][-1].append(row)
    require_output(len(answers) == len(requests), "diff-tree")
    return answers


class FirstParentLine:
    """A commit and its first parents, newest first. A position is an index into them."""

    def __init__(self, git: Git, head: str) -> None:
        self.git = git
        self.head = head
        rows = _first_parent_rows(git, head)
        require_output(rows and all(rows) and rows[0][0] == head, "rev-list")
        self.commits = [row[0] for row in rows]
        self.parents = [row[1:] for row in rows]
        self.position = {commit: index for index, commit in enumerate(self.commits)}
        self.changes: list[dict[str, PathChange]] = []
        self._touches: dict[str, list[int]] = defaultdict(list)

    def depth(self, base: str) -> int:
        """Return how many of the commits are not in the history of `base`."""
        if base in self.position:
            return self.position[base]
        with parsing("rev-list"):
            return int(self.git.text("rev-list", "--first-parent", "--count", self.head, f"^{base}", "--"))

    def after(self, commit: str) -> int:
        """Return how many of the commits descend from `commit`, which the head must contain."""
        if commit in self.position:
            return self.position[commit]
        return len(self.position.keys() & _commits_after(self.git, commit, self.head))

    def request(self, position: int) -> str:
        """Return the request that makes `changed_paths` compare a commit with its first parent."""
        return " ".join([self.commits[position], *self.parents[position][:1]])

    def load_changes(self, depth: int, others: Sequence[str] = ()) -> list[dict[str, PathChange]]:
        """Read what the newest `depth` commits changed, and return the answers to the requests `others`."""
        missing = range(len(self.changes), depth)
        answers = changed_paths(self.git, [*others, *map(self.request, missing)])
        self.changes += answers[len(others) :]
        for position in missing:
            for path in self.changes[position]:
                self._touches[path].append(position)
        return answers[: len(others)]

    def touched_since(self, path: str, depth: int) -> bool:
        """Return whether one of the newest `depth` commits changed the path."""
        return path in self._touches and self._touches[path][0] < depth

    def following(self, paths: Iterable[str], depth: int) -> tuple[list[int], set[str]]:
        """Return the positions that change these paths or their possible new names, and all the names."""
        watched = set(paths)
        pending = list(watched)
        positions = set()
        while pending:
            path = pending.pop()
            for position in self._touches.get(path, ()):
                if position >= depth:
                    break
                positions.add(position)
                if self.changes[position][path].status == "D":
                    added = {name for name, change in self.changes[position].items() if change.status == "A"}
                    pending += added - watched
                    watched |= added
        return sorted(positions), watched

    def merged_in(self, depth: int) -> list[str]:
        """Return the ordinary commits that the merges among the newest `depth` commits brought in."""
        if all(len(parents) < 2 for parents in self.parents[:depth]):
            return []
        floor = [f"^{commit}" for commit in self.commits[depth : depth + 1]]
        every = self.git.rows("rev-list", "--no-merges", self.head, *floor, "--")
        return [commit for commit in every if commit not in self.position]


def _first_parent_rows(git: Git, *revisions: str) -> list[list[str]]:
    """Return the id and the parents of each commit along the first parents, newest first."""
    rows = git.rows("rev-list", "--first-parent", "--parents", "--stdin", input=stdin_lines(revisions))
    return [row.split() for row in rows]


def _commits_after(git: Git, commit: str, head: str) -> set[str]:
    return set(git.rows("rev-list", "--ancestry-path", head, f"^{commit}", "--"))


def before_merge(git: Git, tip: str, head: str) -> str | None:
    """Return where `head` stood before a merge commit brought `tip` in, or None after a fast-forward."""
    later = _commits_after(git, tip, head)
    parents = [ids[1] for ids in _first_parent_rows(git, head, f"^{tip}") if ids[0] in later]
    return parents[-1] if parents and parents[-1] != tip else None


def is_first_parent_of(git: Git, commit: str, heads: Collection[str]) -> bool:
    """Return whether following first parents from one of the heads meets the commit."""
    return commit in heads or any(commit in ids[1:2] for ids in _first_parent_rows(git, *heads, f"^{commit}"))


def commits(git: Git, tip: str, known: Iterable[str]) -> list[OwnCommit]:
    """Return the commits of `tip` that none of `known` contains, newest first."""
    return _list_commits(git, [tip, *(f"^{each}" for each in known)])


def first_parents(git: Git, tip: str, most: int) -> list[OwnCommit]:
    return _list_commits(git, [tip], "--first-parent", f"--max-count={most}")


def unreferenced_commits(git: Git, tips: Collection[str], ignoring: Iterable[str] = ()) -> list[OwnCommit]:
    """Return the commits of these tips that are on no branch or tag. `ignoring` names remote branches."""
    remotes = (*(f"--exclude={name}" for name in ignoring), "--remotes")
    return _list_commits(git, tips, "--not", "--branches", "--tags", *remotes, is_loose=True) if tips else []


def _list_commits(git: Git, tips: Iterable[str], *options: str, is_loose: bool = False) -> list[OwnCommit]:
    rows = git.rows(*_LIST, *options, "--", input=stdin_lines(tips))
    with parsing("rev-list"):
        return [
            OwnCommit(oid, wording.shortened(subject), wording.shortened(author), float(time or 0), is_loose)
            for oid, author, time, subject in (row.split("\0", 3) for row in rows)
        ]


def unpushed_commits(git: Git, other_tips: Iterable[str]) -> list[str]:
    """Return the commits of a submodule that came from none of its remotes, as "id subject"."""
    # A commit that was fetched by its id, as in a shallow submodule, is on no remote-tracking branch.
    fetched = re.findall(r"(?m)^([0-9a-f]+)\t", fs.read_small_file(git.folder / "FETCH_HEAD") or "")
    return git.rows(
        *("rev-list", "--oneline", "--no-color", "--ignore-missing", "--stdin", "HEAD", "refs/stash"),
        *("--branches", "--not", "--remotes", "--"),
        input=stdin_lines([*other_tips, *(f"^{oid}" for oid in fetched)]),
    )


def stashes(git: Git) -> list[Stash]:
    """Return all the stashes. Git keeps one list for all worktrees."""
    rows = git.rows(
        *("log", "--walk-reflogs", "--no-show-signature", "--no-color", "--ignore-missing"),
        *("--format=%H%x00%P%x00%ct%x00%gs", "refs/stash", "--"),
    )
    found = []
    with parsing("log"):
        for number, row in enumerate(rows):
            oid, parents, time, message = row.split("\0", 3)
            name, parent = f"stash@{{{number}}}", parents.partition(" ")[0]
            found.append(Stash(name, oid, parent, wording.shortened(message), float(time)))
    return found
