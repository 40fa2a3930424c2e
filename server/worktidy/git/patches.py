"""Patches for people to read, whatever the user's diff config."""

from worktidy.git.runner import LONG, Git

_PLAIN = ("--no-color", "--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/")
_COMMITS_SHOWN = 50


def of_commits(git: Git, tip: str, *known: str) -> str:
    """The commits that lead to `tip`, and to none of `known`."""
    return git.text(
        *(
            "log",
            "--patch",
            "--format=medium",
            "--no-show-signature",
            *_PLAIN,
            f"--max-count={_COMMITS_SHOWN}",
        ),
        *("--ignore-missing", tip, "--not", *known, "--"),
        patience=LONG,
    )


def staged(git: Git, head: str) -> str:
    return git.text("diff-index", "--cached", "--patch", *_PLAIN, head, "--", patience=LONG)


def unstaged(git: Git) -> str:
    return git.text("diff-files", "--patch", *_PLAIN, patience=LONG)
