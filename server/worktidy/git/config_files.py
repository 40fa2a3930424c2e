"""Reads, drops and puts back the `branch.<name>` sections of the repository's own config file."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from worktidy.git.repository import Repository, parse_config, read_config
from worktidy.git.runner import GitError, stdin_lines
from worktidy.system.files import fs

MANY_SECTIONS = 10  # git rewrites its whole config for each, so these are better changed at once
_PLAIN = re.compile(r"[\w./-]+")

Section = list[tuple[str, str]]  # variable names with their values, in file order


def config_file(repository: Repository) -> Path:
    """Return the path of the config file, with links resolved so that rewriting it keeps them."""
    return Path(os.path.realpath(repository.git_dir / "config"))


def read_sections(repository: Repository) -> dict[str, Section]:
    """Return each branch's section, by branch name."""
    sections: dict[str, Section] = defaultdict(list)
    for key, value in read_config(repository.git, "--local"):
        branch, _, variable = key.removeprefix("branch.").rpartition(".")
        if key.startswith("branch.") and branch:
            sections[branch].append((variable, "true" if value is None else value))
    return dict(sections)


def drop_section(repository: Repository, branch: str) -> None:
    repository.git.run("config", "--local", "--remove-section", f"branch.{branch}")


def without_sections(repository: Repository, branches: Iterable[str], text: bytes) -> bytes:
    """Return a config file's text without these branches' sections.

    Raise GitError if git would read the result as anything but that.
    """
    doomed = set(branches)
    headers = {fs.encode(f"[branch {_quoted(branch)}]") for branch in doomed}
    blocks = re.split(rb"(?m)^(?=[ \t]*\[)", text)
    rest = b"".join(block for block in blocks if block.partition(b"\n")[0].strip() not in headers)
    before, after = (
        parse_config(repository.git.run("config", "-z", "--file", "-", "--list", input=each))
        for each in (text, rest)
    )
    sections = {f"branch.{branch}" for branch in doomed}
    if after != [row for row in before if row[0].rpartition(".")[0] not in sections]:
        raise GitError("the config is not laid out as git writes it")
    return rest


def as_text(sections: Mapping[str, Section]) -> bytes:
    """Return the sections in the syntax of a config file."""
    rows = []
    for branch, section in sections.items():
        rows.append(f"[branch {_quoted(branch)}]")
        rows += [
            f"\t{name} = {value if _PLAIN.fullmatch(value) else _quoted(value)}" for name, value in section
        ]
    return stdin_lines(["", *rows])


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def restore_section(repository: Repository, branch: str, saved: Section, current: Section) -> None:
    """Add what is missing, and leave alone a variable that has been given another value since."""
    changed = {variable for variable, value in current if (variable, value) not in saved}
    for variable, value in saved:
        if variable not in changed and (variable, value) not in current:
            repository.git.run("config", "--local", "--add", "--", f"branch.{branch}.{variable}", value)
