"""Tells where a file came from, by rules that the quick check and the full classification share."""

import contextlib
import functools
import os
import posixpath
import re
import stat
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from worktidy.core.facts import ToolOutput
from worktidy.core.value import Value
from worktidy.git.checkouts import worktrees
from worktidy.scan.files import shapes, tool_lookup
from worktidy.scan.files.duplicates import Copies
from worktidy.scan.files.rules import FileRules
from worktidy.scan.files.tool_lookup import Purpose, ancestors, any_among, glob_pattern, matches
from worktidy.scan.files.tools import PROGRAM, Tool
from worktidy.system.files import fs, path_identity

# The endings of what is made, and of the sources that it is made from.
_MADE_FROM = {
    ".js .mjs .cjs .js.map .mjs.map .cjs.map .d.ts .d.mts .d.cts .d.ts.map": ".ts .tsx .mts .cts .coffee",
    ".css .css.map": ".scss .sass .less",
    ".mo": ".po",
    ".c .cpp": ".pyx",
    "Makefile Makefile.in": "Makefile.am",
    ".elc": ".el",
    ".pdf .dvi .out .bcf .run.xml .nav .snm .lof .lot .xdv": ".tex .typ",
}
_SOURCES = {made: sources.split() for endings, sources in _MADE_FROM.items() for made in endings.split()}
_SCRIPTS = (".js", ".jsx")  # a build that only transpiles keeps the ending
_OUTPUT_FOLDERS = {"lib", "es", "esm", "cjs", "umd", "out", "dist", "build", "types"}
_HEADER_BYTES = 600
_SAYS_GENERATED = rb"(?im)^\W*(?:#|//|/?\*|<!--|--|;).*generated"
_FORBIDS_EDITS = (
    rb"(?i)@generated|(?:do not|don't|not be|should not|never)(?: \w+)? (?:edit|modif|change|make any change)"
)
USERS_TOOL = Tool("rebuildable", remake="the project's build")
_CACHE_SIGNATURE = "Signature: 8a477f597d28d172789f06886806bc55"
_PLACEHOLDERS = (".gitignore", ".gitkeep", ".keep")


def _sources(name: str) -> Iterator[str]:
    """Yield the names that the file's source may have, beside it or at the same place under `src`."""
    # For example, `lib/esm/a/b.js` may be made from `src/a/b.ts`.
    for ending in (ending for ending in _SOURCES if name.endswith(ending)):
        parts = name.removesuffix(ending).split("/")
        yield from ("/".join(parts) + source for source in _SOURCES[ending])
        sources = [*_SOURCES[ending], *(_SCRIPTS if "js" in ending else ())]
        for start in (at for at, part in enumerate(parts[:-1]) if part in _OUTPUT_FOLDERS):
            for end in range(start + 1, min(start + 3, len(parts))):
                yield from ("/".join([*parts[:start], "src", *parts[end:]]) + source for source in sources)


def is_repository(path: str) -> bool:
    marker = f"{path}{os.sep}.git"
    if not os.access(marker, os.F_OK):
        return False
    return os.path.lexists(os.path.join(marker, "HEAD")) or worktrees.entry_of(path) is not None


def is_bare_repository(members: Collection[str]) -> bool:
    return "HEAD" in members and "objects" in members and "refs" in members


class ToolFolder(Value):
    """A folder that a build tool or package manager fills, such as node_modules."""

    name: str
    tool: Tool
    purpose: Purpose
    has_sign: bool  # the tool's marker is in it, or its manifest beside it
    is_exclusive: bool  # no person uses its name
    members: tuple[str, ...] = ()  # if there are any, anything else at its top is a person's
    writes: str = ""  # globs of the files of every tool with a sign here: several share names such as dist
    own: str = ""  # globs of the subfolders that only those tools use

    @functools.cached_property
    def output(self) -> ToolOutput | None:
        if not self.has_sign or self.purpose is Purpose.INCIDENTAL:
            return None
        return ToolOutput(self.name, None if self.purpose is Purpose.CACHE else self.tool.remake)

    def covers(self, member: str) -> bool:
        """Return whether a file or folder is the tool's, given that its parent folder is."""
        parent, _, last = member.rpartition("/")
        if self.members and parent == self.name and last not in self.members:
            return False
        return not (self.tool.state and matches(member, (f"*{p}" for p in self.tool.state.split())))

    def is_in_own_subfolder(self, name: str) -> bool:
        """Return whether a file in this folder lies where only its tools write."""
        return bool(glob_pattern(self.own, "{}/*").match(self._from_here(name) + "/"))

    def is_of_a_written_type(self, name: str, start: bytes) -> bool:
        """Return whether a file, by its name or first bytes, is of a type that its tools write here."""
        is_program = PROGRAM in self.writes and start.startswith(shapes.PROGRAM_STARTS)
        by_path = glob_pattern(" ".join(glob for glob in self.writes.split() if "/" in glob))
        by_name = glob_pattern(self.writes)
        return is_program or bool(
            by_name.match(posixpath.basename(name)) or by_path.match(self._from_here(name))
        )

    def _from_here(self, name: str) -> str:
        """Return a file's path so that it begins with this folder's own name."""
        return name[self.name.rfind("/") + 1 :]

    def is_precious(self, name: str, start: bytes = b"") -> bool:
        """Return whether the tool would not make this file again. `start` is its first bytes.

        That holds for a key, a database, notes, and a script or document at the folder's top.
        """
        is_at_top = name.rpartition("/")[0] == self.name
        if is_at_top and self.purpose is not Purpose.INCIDENTAL and shapes.is_written_by_hand(name):
            return True
        return (
            shapes.is_precious(name, start)
            and not self.is_own_database(name)
            and not shapes.is_among_samples(name[len(self.name) + 1 :])
        )

    def is_own_database(self, name: str) -> bool:
        patterns = (f"*{pattern}" for pattern in self.tool.databases.split())
        return matches(name, patterns) and not shapes.is_key_or_notes(name)


class Explainer(Value):
    """Decides which files are not work. Names are relative to the checkout, and use "/"."""

    rules: FileRules
    copies: Copies
    path_of: Callable[[str], str]
    members_of: Callable[[str], Collection[str]]
    holds_unignored: Callable[[str], bool]  # whether a folder has files that git neither tracks nor ignores
    holds_sources: Callable[[str], bool]  # whether a folder has tracked files

    def tool_folder(self, name: str) -> ToolFolder | None:
        """Return which tool fills this folder, by the best sign, or None if no tool does."""
        members = self.members_of(name)
        rows = list(tool_lookup.look_up(name, is_folder=True))
        mark = next(
            (mark for mark in tool_lookup.marks() if mark in members and self._is_valid_marker(name, mark)),
            None,
        )
        is_users = self.rules.calls_rebuildable(name)
        if not (rows or mark or is_users):
            return None
        is_exclusive = any(row.is_exclusive for row, _ in rows)
        by_marker = [(row.tool, row.purpose) for row, _ in rows if any_among(row.tool.inside, members)]
        if mark and any_among(tool_lookup.marks()[mark][0].beside, members):
            mark = None  # the project was built in place, so this is its source folder
        if mark:
            by_marker.append(tool_lookup.marks()[mark])
        if self.holds_unignored(name):
            if not (is_exclusive or by_marker) or self.holds_sources(name):
                return None
            if shapes.is_fixture(name) and not any(row.purpose is Purpose.CACHE for row, _ in rows):
                return None
            is_users = False
        by_manifest = self._signs_by_manifest(rows)
        if mark == "CACHEDIR.TAG" and len(by_marker) == 1:  # it does not say which tool left it
            by_marker = [*by_manifest, *by_marker]
        signs = [*by_marker, *by_manifest]
        if is_users and (not signs or signs[0][1] is Purpose.INCIDENTAL):
            signs = [(USERS_TOOL, Purpose.BUILD)]
        if not signs:
            unsigned = [(row.tool, row.purpose) for row, _ in reversed(rows) if row.is_exclusive]
            return _tool_folder(name, unsigned, has_sign=False, is_exclusive=True) if unsigned else None
        if not (is_exclusive or is_users) and self.holds_sources(name):
            return None
        found = _tool_folder(name, signs, has_sign=True, is_exclusive=is_exclusive)
        # A venv's marker shows what it is, and a lock file what would make it again.
        return replace(found, tool=by_manifest[0][0]) if found.members and by_manifest else found

    def _signs_by_manifest(
        self, rows: Iterable[tuple[tool_lookup.ToolName, str]]
    ) -> list[tuple[Tool, Purpose]]:
        return [
            (row.tool, row.purpose)
            for row, base in rows
            if any_among(row.tool.beside, self.members_of(base))
            or (row.purpose is Purpose.INCIDENTAL and not row.tool.beside)
        ]

    def is_shared(self, folder: str) -> bool:
        """Return whether the main checkout has only a link to this folder."""
        in_main = self.rules.main and os.path.join(self.rules.main, folder)
        return bool(
            in_main
            and os.path.islink(in_main)
            and path_identity.is_within(path_identity.real(in_main), self.rules.home)
        )

    def explains(self, name: str, status: os.stat_result, *, is_ignored: bool, compare: bool = True) -> bool:
        """Return whether an untracked file outside the tools' folders is not work."""
        is_link = stat.S_ISLNK(status.st_mode)
        if not (is_link or stat.S_ISREG(status.st_mode)):
            return True  # sockets and pipes hold nothing
        if matches(name, self.rules.litter.untracked) or (is_ignored and self.rules.calls_rebuildable(name)):
            return True
        path = self.path_of(name)
        with contextlib.suppress(OSError):  # what cannot be read is not explained
            if self._is_known_tool_file(name, is_link=is_link, is_ignored=is_ignored):
                return True
            if is_link:
                replaces_tool_folder = self.rules.calls_rebuildable(name) or any(
                    tool_lookup.look_up(name, is_folder=True)
                )
                return (
                    replaces_tool_folder
                    or (is_ignored and self._leads_outside(name))
                    or self.copies.has_link(name, path)
                )
            if self._is_compiled(name, status, is_ignored=is_ignored):
                return True
            if compare and is_ignored and self._is_generated(name):
                return True
        return compare and not is_link and self.copies.has_file(name, path, status)

    def explains_precious(self, owner: ToolFolder, name: str, status: os.stat_result) -> bool:
        """Return whether a key, a database or notes in a tool's folder are not work after all."""
        # A build copies .env and the like from beside its manifest, and fills in templates such as run.sh.in.
        original = posixpath.join(posixpath.dirname(owner.name), posixpath.basename(name))
        is_output = shapes.is_written_by_hand(name) and (
            self.rules.calls_rebuildable(owner.name) or os.path.isfile(self.path_of(f"{original}.in"))
        )
        return (
            not stat.S_ISREG(status.st_mode)
            or matches(name, self.rules.litter.untracked)
            or self.copies.has_file(name, self.path_of(name), status)
            or self.copies.is_in_main(original, self.path_of(name))
            or self._is_generated(name)
            or (is_output and not shapes.is_precious(name))
        )

    def explains_edit(self, name: str, *, compare: bool = True) -> bool:
        """Return whether a change to a tracked file is not work."""
        rows = tool_lookup.look_up(name, is_folder=False)
        if matches(name, self.rules.litter.modified) or any(r.purpose is Purpose.REWRITES for r, _ in rows):
            return True
        try:
            status = os.lstat(path := self.path_of(name))
        except OSError:
            return False
        return compare and stat.S_ISREG(status.st_mode) and self.copies.has_edit(name, path, status)

    def _is_known_tool_file(self, name: str, *, is_link: bool, is_ignored: bool) -> bool:
        rows = list(tool_lookup.look_up(name, is_folder=False))
        if rows and not is_ignored and shapes.is_fixture(name):
            return any(row.purpose is Purpose.REWRITES for row, _ in rows) or name.endswith((".pyc", ".swp"))
        for row, base in rows:
            if row.is_exclusive:
                return True
            may_count = is_ignored or row.purpose is Purpose.UNIGNORED
            is_plain_glob = row.parts[-1].endswith("-*") and not is_link  # `bazel-*` and `result-*` are links
            if may_count and not is_plain_glob and row.purpose is not Purpose.REWRITES:
                places = ancestors(name) if row.parts[0].startswith("*.") and row.tool.compiles else (base,)
                if not row.tool.beside or self._has_manifest(row.tool.beside, places):
                    return is_link or not shapes.belies_its_name(name, self.path_of(name))
        return False

    def _leads_outside(self, link: str) -> bool:
        """Return whether a link leads to something outside the checkout, such as a shared .env."""
        target = os.path.normpath((self.rules.home / link).parent / os.readlink(self.path_of(link)))
        return not fs.is_inside(target, self.rules.home) and os.path.exists(target)

    def _is_compiled(self, name: str, status: os.stat_result, *, is_ignored: bool) -> bool:
        if not (status.st_mode & stat.S_IXUSR or name.endswith(".exe")):
            return False
        places = ancestors(name) if is_ignored else (name.rpartition("/")[0],)
        has_compiler = self._has_manifest(tool_lookup.compiler_manifests(), places)
        return has_compiler and shapes.first_bytes(self.path_of(name)).startswith(shapes.PROGRAM_STARTS)

    def _is_generated(self, name: str) -> bool:
        """Return whether a file has a source nearby, or a first comment that forbids editing it."""
        if shapes.is_precious(name):
            return False
        if any(os.path.isfile(self.path_of(source)) for source in _sources(name)):
            return True
        try:
            header = shapes.first_bytes(self.path_of(name), _HEADER_BYTES)
        except OSError:
            return False
        return bool(re.search(_FORBIDS_EDITS, header) and re.search(_SAYS_GENERATED, header))

    def _has_manifest(self, manifests: str, folders: Iterable[str]) -> bool:
        return any(any_among(manifests, self.members_of(folder)) for folder in folders)

    def _is_valid_marker(self, folder: str, mark: str) -> bool:
        if mark != "CACHEDIR.TAG":
            return True
        content = fs.read_small_file(self.path_of(f"{folder}/{mark}")) or ""
        return content.startswith(_CACHE_SIGNATURE)


def _tool_folder(
    name: str, signs: Sequence[tuple[Tool, Purpose]], *, has_sign: bool, is_exclusive: bool
) -> ToolFolder:
    """Describe a folder by the first of the tools that may have filled it, with the types of them all."""
    tool, purpose = signs[0]
    writes, own = " ".join(each.writes for each, _ in signs), " ".join(each.own for each, _ in signs)
    members = tuple(tool.members.split()) if has_sign else ()
    return ToolFolder(name, tool, purpose, has_sign, is_exclusive, members, writes, own)


def is_source(tracked_file: str) -> bool:
    """Return whether a tracked file is more than a placeholder that keeps an empty folder in git."""
    return tracked_file.rpartition("/")[2] not in _PLACEHOLDERS
