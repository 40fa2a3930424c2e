"""Reads, drops and puts back the `branch.<name>` sections of the repository's own config file."""

import re
from collections import defaultdict
from collections.abc import Mapping

from worktidy.git.repository import Repository, read_config
from worktidy.git.runner import lines

_PLAIN = re.compile(r"[\w./-]+")

Section = list[tuple[str, str]]  # variable names with their values, in file order


def read_sections(repository: Repository) -> dict[str, Section]:
    sections: dict[str, Section] = defaultdict(list)
    for key, value in read_config(repository.git, "--local"):
        branch, _, variable = key.removeprefix("branch.").rpartition(".")
        if key.startswith("branch.") and branch:
            sections[branch].append((variable, "true" if value is None else value))
    return dict(sections)


def drop_section(repository: Repository, branch: str) -> None:
    repository.git.run("config", "--local", "--remove-section", f"branch.{branch}")


def as_text(sections: Mapping[str, Section]) -> bytes:
    """As git-config's syntax has them."""
    rows = []
    for branch, section in sections.items():
        rows.append(f"[branch {_quoted(branch)}]")
        rows += [
            f"\t{name} = {value if _PLAIN.fullmatch(value) else _quoted(value)}" for name, value in section
        ]
    return lines(["", *rows])


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def restore_section(repository: Repository, branch: str, saved: Section, current: Section) -> None:
    """Add what is missing, and leave alone a variable that has been given another value since."""
    changed = {variable for variable, value in current if (variable, value) not in saved}
    for variable, value in saved:
        if variable not in changed and (variable, value) not in current:
            repository.git.run("config", "--local", "--add", "--", f"branch.{branch}.{variable}", value)
