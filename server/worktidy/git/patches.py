"""Patches for people to read, whatever the user's diff config."""

from collections.abc import Sequence

from worktidy.git.runner import LONG, Git, lines

_PLAIN = ("--no-color", "--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/")


def of_commits(git: Git, commits: Sequence[str]) -> str:
    if not commits:
        return ""
    return git.text(
        *("log", "--no-walk=unsorted", "--patch", "--root", "--format=medium", "--no-show-signature"),
        *(*_PLAIN, "--stdin", "--"),
        input=lines(commits),
        patience=LONG,
    )


def staged(git: Git, head: str) -> str:
    return git.text("diff-index", "--cached", "--patch", *_PLAIN, head, "--", patience=LONG)


def unstaged(git: Git) -> str:
    return git.text("diff-files", "--patch", *_PLAIN, patience=LONG)
