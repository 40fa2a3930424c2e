"""Reads the paths that git's config names, and drops and restores its `branch.<name>` sections."""

import contextlib
import os
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from worktidy.git.repository import Config, Repository, read_config
from worktidy.git.runner import GitError, stdin_lines
from worktidy.system.files import fs

MANY_SECTIONS = 10  # git rewrites its whole config for each, so these are better changed at once

Section = list[tuple[str, str]]  # variable names with their values, in file order

# Not every value that is a path is a need: safe.directory and maintenance.repo only mention one.
_INCLUDE = r"include\.path|includeif\..*\.path"
_PATH = (
    r"core\.(hookspath|excludesfile|attributesfile)|commit\.template|init\.templatedir|lfs\.(storage|url)"
    r"|(remote|submodule)\..*\.(url|pushurl)|blame\.ignorerevsfile|mailmap\.file|diff\.orderfile"
    r"|user\.signingkey|gpg\.ssh\.(allowedsigners|revocation)file|http\.(.*\.)?ssl(cainfo|capath|cert|key)"
)
_COMMAND = (
    r"core\.(editor|pager|sshcommand|askpass|fsmonitor)|sequence\.editor|diff\.external|(alias|pager)\..*"
    r"|(filter|diff|merge|difftool|mergetool|hook|gpg|credential)\.(.*\.)?"
    r"(clean|smudge|process|command|textconv|driver|cmd|path|program|helper)"
)


def config_file(repository: Repository) -> Path:
    """Return the path of the config file, with links resolved so that rewriting it keeps them."""
    return Path(os.path.realpath(repository.git_dir / "config"))


def read_sections(repository: Repository) -> dict[str, Section]:
    """Return each branch's section, by branch name."""
    sections: dict[str, Section] = defaultdict(list)
    for key, value in read_config(repository.git, "--local").rows:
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
    before, after = (read_config(repository.git, "--file", "-", input=each).rows for each in (text, rest))
    sections = {f"branch.{branch}" for branch in doomed}
    if after != [row for row in before if row[0].rpartition(".")[0] not in sections]:
        raise GitError("the config is not laid out as git writes it")
    return rest


def as_text(sections: Mapping[str, Section]) -> bytes:
    """Return the sections in the syntax of a config file."""
    rows = []
    for branch, section in sections.items():
        rows.append(f"[branch {_quoted(branch)}]")
        for name, value in section:
            is_plain = re.fullmatch(r"[\w./-]+", value)
            rows.append(f"\t{name} = {value if is_plain else _quoted(value)}")
    return stdin_lines(["", *rows])


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def restore_section(repository: Repository, branch: str, saved: Section, current: Section) -> None:
    """Add what is missing, and leave alone a variable that has been given another value since."""
    changed = {variable for variable, value in current if (variable, value) not in saved}
    for variable, value in saved:
        if variable not in changed and (variable, value) not in current:
            repository.git.run("config", "--local", "--add", "--", f"branch.{branch}.{variable}", value)


def paths_in(config: Config, checkout: Path, config_folder: Path) -> Iterator[tuple[str, str]]:
    """Yield each key with each path that it needs. A path may be a `file:` URL, and need not exist."""
    for key, value in config.rows:
        if not value or key.startswith("branch."):
            continue
        if re.fullmatch(_INCLUDE, key):
            yield key, os.path.join(config_folder, os.path.expanduser(value))
        elif re.fullmatch(_PATH, key):
            yield key, value if "://" in value else os.path.join(checkout, os.path.expanduser(value))
        elif re.fullmatch(_COMMAND, key):
            with contextlib.suppress(ValueError):  # a quote is not closed
                paths = [word for word in shlex.split(value.removeprefix("!")) if "/" in word]
                yield from ((key, os.path.join(checkout, os.path.expanduser(path))) for path in paths)


def read_worktree_config(repository: Repository, entry: Path) -> Config:
    """Return a worktree's own config, or an empty one without running git if it can name no path."""
    file = entry / "config.worktree"
    has_path = "/" in (fs.read_small_file(file) or "")
    return read_config(repository.git, f"--file={file}") if has_path else Config()


def alternates(repository: Repository) -> list[str]:
    """Return the other object stores that the repository borrows from."""
    objects = repository.objects
    rows = (fs.read_small_file(objects / "info" / "alternates") or "").splitlines()
    return [os.path.join(objects, row.strip('"')) for row in rows if row and not row.startswith("#")]
