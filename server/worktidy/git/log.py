"""Lists commits, diffstats and stashes for people to read."""

from collections.abc import Collection, Iterable

from worktidy.core.details import FileStat, OwnCommit, Stash
from worktidy.git.objects import reachability
from worktidy.git.output import parsing
from worktidy.git.runner import LONG, Git, stdin_lines

_LIST = ("rev-list", "--no-commit-header", "--format=%H%x00%an%x00%at%x00%s", "--topo-order", "--stdin")


def commits(git: Git, tip: str, known: Iterable[str]) -> list[OwnCommit]:
    """Return the commits of `tip` that none of `known` contains, newest first."""
    return _list_commits(git, [tip, *(f"^{each}" for each in known)])


def first_parents(git: Git, tip: str, most: int) -> list[OwnCommit]:
    return _list_commits(git, [tip], "--first-parent", f"--max-count={most}")


def unreferenced_commits(git: Git, tips: Iterable[str]) -> list[OwnCommit]:
    """Return the commits of these tips that no branch, tag or remote branch contains."""
    return _list_commits(git, tips, "--not", "--branches", "--tags", "--remotes", is_loose=True)


def _list_commits(
    git: Git, revisions: Iterable[str], *options: str, is_loose: bool = False
) -> list[OwnCommit]:
    rows = git.rows(*_LIST, *options, "--", input=stdin_lines(revisions), timeout_factor=LONG)
    with parsing("rev-list"):
        return [
            OwnCommit(oid, subject, author, float(time or 0), is_loose)
            for oid, author, time, subject in (row.split("\0", 3) for row in rows)
        ]


def before_merge(git: Git, tip: str, head: str) -> str | None:
    """Return where `head` stood before a merge commit brought `tip` in, or None after a fast-forward."""
    later = set(git.rows("rev-list", "--ancestry-path", head, f"^{tip}", "--", timeout_factor=LONG))
    line = git.rows("rev-list", "--first-parent", "--parents", head, f"^{tip}", "--", timeout_factor=LONG)
    parents = [ids[1] for ids in map(str.split, line) if ids[0] in later]
    return parents[-1] if parents and parents[-1] != tip else None


def diffstat(git: Git, tip: str, known: Collection[str]) -> list[FileStat]:
    """Return the lines that `tip` has added and removed in each file since it parted from `known`."""
    base = git.text("merge-base", tip, *known, ok=(0, 1), timeout_factor=LONG) if known else ""
    base = base or reachability.empty_tree(git)
    text = git.text(
        "diff-tree", "-r", "--numstat", "-z", "--no-renames", base, tip, "--", timeout_factor=LONG
    )
    with parsing("diff-tree"):
        return [
            FileStat(name, None, None) if added == "-" else FileStat(name, int(added), int(removed))
            for added, removed, name in (row.split("\t", 2) for row in text.split("\0")[:-1])
        ]


def stashes(git: Git) -> list[Stash]:
    """Return all the stashes. Git keeps one list for all worktrees."""
    rows = git.rows(
        *("log", "--walk-reflogs", "--no-show-signature", "--no-color", "--ignore-missing"),
        *("--format=%H%x00%P%x00%ct%x00%gs", "refs/stash", "--"),
    )
    with parsing("log"):
        return [
            Stash(f"stash@{{{number}}}", oid, parents.partition(" ")[0], message, float(time))
            for number, (oid, parents, time, message) in enumerate(row.split("\0", 3) for row in rows)
        ]
