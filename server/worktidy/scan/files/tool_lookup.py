"""Looks names up in the table of tools."""

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from enum import Enum
from fnmatch import fnmatchcase, translate
from typing import NamedTuple

from worktidy.scan.files.tools import TOOLS, Tool


class Purpose(Enum):
    """Each value names a field of `Tool`."""

    DEPENDENCIES = "dependencies"
    BUILD = "build"
    CACHE = "cache"
    INCIDENTAL = "incidental"
    UNIGNORED = "unignored"
    REWRITES = "rewrites"


class ToolName(NamedTuple):
    """One file or folder name from the table of tools, split into its path parts."""

    order: int
    tool: Tool
    purpose: Purpose
    parts: list[str]
    is_exclusive: bool  # only the tool uses this name, never a person


def matches(name: str, patterns: Iterable[str]) -> bool:
    """Return whether a pattern matches the name, or a folder above it, as in a .gitignore."""
    return any(_matcher(pattern)(name) for pattern in patterns)


@functools.lru_cache(1024)
def _matcher(pattern: str) -> Callable[[str], object]:
    if not re.search(r"[*?\[]", pattern):
        folder = pattern.rstrip("/") + "/"
        return lambda name: name == pattern or name.startswith(folder)
    return re.compile(f"{translate(pattern)}|{translate(pattern.rstrip('/') + '/*')}").match


def ancestors(name: str) -> Iterator[str]:
    """Yield the folders above a relative name: the nearest first, and the top folder, "", last."""
    while name:
        name = name.rpartition("/")[0]
        yield name


def folders_of(files: Iterable[str]) -> set[str]:
    """Return every folder above any of these relative names."""
    found: set[str] = set()
    for file in files:
        while file and (file := file.rpartition("/")[0]) not in found:
            found.add(file)
    return found


@functools.cache
def glob_pattern(globs: str, each: str = "{}") -> re.Pattern[str]:
    """Return one pattern for these space-separated globs, after each has been put into the template."""
    return re.compile("|".join(translate(each.format(glob)) for glob in globs.split()) or "(?!)")


def any_among(globs: str, names: Collection[str]) -> bool:
    """Return whether any of the space-separated globs matches one of the names."""
    return any(
        any(fnmatchcase(name, glob) for name in names) if _is_glob(glob) else glob in names
        for glob in globs.split()
    )


def look_up(name: str, *, is_folder: bool) -> Iterator[tuple[ToolName, str]]:
    """Yield the table's rows that match this path, each with the folder where its manifest would be."""
    rows, parts = _index(is_folder=is_folder), name.split("/")
    last = parts[-1]
    keys = {last, f"{last[0]}*", f"*{last[-1]}", "*"}
    for row in sorted(row for key in keys for row in rows.get(key, ())):
        depth = len(row.parts)
        if depth <= len(parts) and all(map(fnmatchcase, parts[-depth:], row.parts)):
            yield row, "/".join(parts[:-depth])


@functools.cache
def marks() -> dict[str, tuple[Tool, Purpose]]:
    """Map each marker file to the tool that leaves it, and to the purpose of the folder that has it."""
    return {
        mark: (tool, next(purpose for purpose in Purpose if getattr(tool, purpose.value)))
        for tool in TOOLS
        for mark in tool.marks.split()
    }


@functools.cache
def compiler_manifests() -> str:
    return " ".join(tool.beside for tool in TOOLS if tool.compiles)


@functools.cache
def _index(*, is_folder: bool) -> dict[str, list[ToolName]]:
    """Index the rows by name, or by a glob's first or last letter, so that few globs need trying."""
    rows = defaultdict(list)
    words = ((t, each, word) for t in TOOLS for each in Purpose for word in getattr(t, each.value).split())
    for order, (tool, purpose, word) in enumerate(words):
        if word.endswith(("/", "/!")) == is_folder:
            parts = word.rstrip("/!").split("/")
            rows[_index_key(parts[-1])].append(ToolName(order, tool, purpose, parts, word.endswith("!")))
    return rows


def _index_key(glob: str) -> str:
    if not _is_glob(glob):
        return glob
    if glob[0] not in "*[":
        return f"{glob[0]}*"
    return "*" if glob[-1] in "*]" else f"*{glob[-1]}"


def _is_glob(word: str) -> bool:
    return "*" in word or "[" in word
