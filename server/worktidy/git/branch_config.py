"""Reads, drops and puts back the `branch.<name>` sections of the repository's own config file."""

from collections import defaultdict

from worktidy.git.repository import Repository, read_config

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


def restore_section(repository: Repository, branch: str, saved: Section, current: Section) -> None:
    """Add what is missing, and leave alone a variable that has been given another value since."""
    changed = {variable for variable, value in current if (variable, value) not in saved}
    for variable, value in saved:
        if variable not in changed and (variable, value) not in current:
            repository.git.run("config", "--local", "--add", "--", f"branch.{branch}.{variable}", value)
