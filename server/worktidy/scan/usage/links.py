"""Finds the links, and the paths in files, by which a checkout or a Python environment uses another place."""

import contextlib
import itertools
import json
import os
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from pathlib import Path

from worktidy.core.value import Value
from worktidy.scan.files.elsewhere import poetry_hash
from worktidy.scan.files.tool_lookup import folders_of, look_up
from worktidy.system.files import fs, macos_privacy, path_identity

_MAX_ENTRIES = 5000
_MAX_FOLDERS = 200
_PACKAGE_PARENTS = ("packages", "apps", "libs", "services", "plugins", "modules", "crates", "vendor")
# pnpm, its relatives and Homebrew link every package to their own store. Following them all would be slow.
_INTO_OWN_STORE = r"(\.\./)*((node_modules/)?\.(pnpm|bun|deno|store)|Cellar)/"
_PLAIN_PTH_FILES = ("_virtualenv.pth", "distutils-precedence.pth")  # every environment has one

# Where a person points the main checkout at a local copy of something.
_MANIFESTS = "go.work go.mod Cargo.toml .cargo/config.toml pyproject.toml package.json .mcp.json .envrc"
_HOME = r"""(?:"?\$(?:HOME|\{(?:HOME|env:HOME|userHome)\})"?|%h)(?=/)"""
_COMMENT = r"^\s*(?:#(?!!)|//).*|\s#\s.*"
# A path, as far as a shell would read it, and then all up to a quote, in case it has spaces.
_PATH_START = r"~/|\.{0,2}/(?!/\w)|\w:[/\\](?!/)"
_PATH = rf"""(?<![\w./}}$)~])(?=((?:{_PATH_START})(?:\\ |[^\s"'`;,:()\[\]{{}}<>|&])*)([^"'`]*))"""
_VARIABLE_PART = r"/[^/]*[$*?].*"
# A relative path: what follows a variable, the folder after a `cd`, or a word with a slash.
_RELATIVE_PATH = r"""(?:\$\{?\w+\}?"?/|\bcd +|(?<![\w./$~@+{}-])(?=[\w.@+-]+/))([\w.@+-][\w./@+-]*)"""
_MAX_BASES = 10


class Link(Value):
    source: str  # the link, or the file that names a path
    target: str  # absolute, and not yet resolved
    verb: str = "links"  # a file "points"
    project: str | None = None  # the folder that the source only serves, if it lies outside that


ResolvedLink = tuple[Link, list[str]]  # with the places along its target


class LinkSearch:
    """Collects links from the places that its `in_...` methods are given."""

    def __init__(self, checkouts: Collection[str] = ()) -> None:
        self._checkouts = checkouts  # each gets a search of its own
        self._subfolders: list[str] = []  # all that were come across, but for installs and checkouts
        self._listed: set[str] = set()
        self.links: list[Link] = []
        self.read: dict[str, None] = {}  # the files and folders whose change outdates the links

    def resolved(self) -> list[ResolvedLink]:
        """Return the links that lead somewhere now."""
        places = {each: path_identity.places_along(each) for each in {link.target for link in self.links}}
        return [(link, places[link.target]) for link in self.links if places[link.target]]

    @property
    def is_complete(self) -> bool:
        """Whether every subfolder that was come across has been searched too."""
        return self._listed.issuperset(self._subfolders)

    def in_checkout(self, root: str) -> None:
        """Search a checkout's top two levels and its monorepo packages."""
        self._in_project(root)
        self._descend(lambda folder: os.path.dirname(folder) == root)
        self._descend(lambda folder: os.path.basename(os.path.dirname(folder)) in _PACKAGE_PARENTS)

    def in_main_checkout(self, root: str) -> None:
        """Search the main checkout more deeply, and its manifests too, since it outlasts every worktree."""
        self.in_checkout(root)
        self._descend(lambda folder: True)
        for name in _MANIFESTS.split():
            self.in_file(os.path.join(root, name), root)

    def in_uncommitted(self, root: str, names: Collection[str]) -> None:
        """Go on from a checkout's top to what git lists as uncommitted or ignored, however deep that lies.

        A folder's name ends in "/". Of a folder that a tool fills, only the top is searched.
        """
        names = [name for name in names if not name.endswith("__pycache__/")]  # every package has one
        on_the_way = {os.path.normpath(os.path.join(root, folder)) for folder in folders_of(names)}
        self._descend(on_the_way.__contains__, limit=len(on_the_way))
        own = (name for name in names if name.endswith("/") and not any(look_up(name[:-1], is_folder=True)))
        tops = tuple(os.path.normpath(os.path.join(root, name)) + os.sep for name in own)
        self._descend(lambda folder: folder.startswith(tops))

    def _descend(self, is_wanted: Callable[[str], bool], limit: int = _MAX_FOLDERS) -> None:
        """Search the wanted ones of the subfolders, including those that this comes across."""
        wanted = (folder for folder in self._subfolders if folder not in self._listed and is_wanted(folder))
        for folder in itertools.islice(wanted, limit):
            self._in_project(folder)

    def in_hooks(self, folder: str, root: str) -> "LinkSearch":
        if os.path.islink(folder):
            self.links.append(Link(folder, folder))
        for entry in self.in_folder(folder):
            # Lefthook names the checkout that installed it last, but finds itself without that.
            if "." not in entry.name and "lefthook" not in self._text(entry.path):
                self.in_file(entry.path, root)
        return self

    def in_folder(self, folder: str) -> list[os.DirEntry[str]]:
        """Note the links among a folder's entries, and return the entries. None are read twice."""
        if folder in self._listed or macos_privacy.is_off_limits(folder):
            return []
        self._listed.add(folder)
        self.read[folder] = None
        try:
            with os.scandir(folder) as listing:
                entries = list(itertools.islice(listing, _MAX_ENTRIES))
        except OSError:
            return []
        for entry in fs.links_among(entries):
            with contextlib.suppress(OSError):  # it has just gone
                target = path_identity.without_prefix(os.readlink(entry.path))
                if not re.match(_INTO_OWN_STORE, target):
                    self.links.append(Link(entry.path, os.path.join(folder, target)))
        return entries

    def _in_project(self, folder: str) -> None:
        """Search a folder and the installs in it, and note its other subfolders."""
        entries = self.in_folder(folder)
        if "pyvenv.cfg" in [entry.name for entry in entries]:
            self.in_environment(folder)
            return
        folders = []
        for entry in entries:
            if entry.name == "node_modules":
                self.in_node_modules(entry.path)
            elif "env" in entry.name and os.path.isfile(os.path.join(entry.path, "pyvenv.cfg")):
                self.in_environment(entry.path)
            elif entry.is_dir(follow_symlinks=False) and entry.name != ".git":
                folders.append(entry)
        paths = (entry.path for entry in set(folders).difference(fs.links_among(folders)))  # no junctions
        others = (path for path in paths if path not in self._checkouts)
        self._subfolders += sorted(itertools.filterfalse(macos_privacy.is_off_limits, others))

    def in_file(self, file: str, base: str = "") -> None:
        self.in_text(self._text(file), file, base)

    def in_text(self, text: str, source: str, base: str = "", project: str | None = None) -> None:
        """Note the paths in a script or command. `base` is where its `./` and `../` start, if that is known.

        A `cd`, a working folder or a variable may make any folder that the text names the start of its
        relative paths, so each of those is tried, and so is the `project` that the text serves.
        """
        with_paths = (row for row in text.splitlines() if "/" in row or ":\\" in row)
        rows = [re.sub(_HOME, "~", re.sub(_COMMENT, "", row)) for row in with_paths]
        found = dict.fromkeys(each for row in rows for each in re.findall(_PATH, row))
        named = [_whole_path(word, rest, base) for word, rest in found]
        targets = [os.path.join(base, path) for path in named]
        if folders := list(filter(_may_hold_worktrees, dict.fromkeys((project or "", *named)))):
            relative = dict.fromkeys(path for row in rows for path in re.findall(_RELATIVE_PATH, row))
            targets += (os.path.join(folder, path) for folder in folders[:_MAX_BASES] for path in relative)
        self.links += (Link(source, each, "points", project) for each in targets)

    def in_node_modules(self, folder: str) -> None:
        for entry in self.in_folder(folder):
            if entry.name.startswith("@"):
                self.in_folder(entry.path)

    def in_environment(self, folder: str) -> None:
        """Note the editable installs of a Python environment."""
        first = len(self.links)
        for site in filter(os.path.isdir, _package_folders(folder)):
            self._in_site_packages(site)
        installs = self.links[first:]
        self.links[first:] = [replace(each, project=_project_of(folder, each.target)) for each in installs]

    def _in_site_packages(self, site: str) -> None:
        entries = self.in_folder(site)
        has_import_hook = False
        for entry in entries:
            if not entry.name.endswith((".pth", ".egg-link")) or entry.name in _PLAIN_PTH_FILES:
                continue
            for row in self._text(entry.path).splitlines():
                if row.startswith(("import ", "import\t")):
                    has_import_hook = True
                elif row.strip() and not row.startswith("#"):
                    self.links.append(Link(entry.path, os.path.join(site, row.rstrip()), "points"))
        # An install that uses an import hook names its source only in its metadata.
        for entry in entries if has_import_hook else ():
            if entry.name.endswith(".dist-info") and (source := _editable_source(entry.path)):
                self.links.append(Link(entry.path, source, "points"))

    def _text(self, file: str) -> str:
        self.read[file] = None
        return fs.read_small_file(file) or ""


def _package_folders(environment: str) -> Iterator[str]:
    """Yield the folders in which a Python environment may keep its packages."""
    for lib in ("lib", os.path.join("local", "lib")):
        for entry in fs.children(os.path.join(environment, lib)):
            if "py" in entry.name:  # such as python3.12 or pypy3.10
                yield from (os.path.join(entry.path, name) for name in ("site-packages", "dist-packages"))
    yield os.path.join(environment, "Lib", "site-packages")


def _whole_path(word: str, rest: str, base: str) -> str:
    """Return the path that begins with a word. It goes on into `rest` if such a path exists."""
    short, long = (
        os.path.expanduser(re.sub(_VARIABLE_PART, "/", each.replace("\\ ", " ")))
        for each in (word, word + rest.rstrip())
    )
    # A variable in the rest, as in `DIR:$PATH`, cuts the long path back to a folder above the word.
    return long if long.startswith(short) and os.path.exists(os.path.join(base, long)) else short


def _may_hold_worktrees(path: str) -> bool:
    """Return whether the path is a checkout or a folder in the home, unlike the system's many folders."""
    if fs.is_inside(path, os.path.expanduser("~")):
        return os.path.isdir(path)
    return os.path.isabs(path) and os.path.exists(os.path.join(path, ".git"))


def _project_of(environment: str, installed: str) -> str | None:
    """Return the project that Pipenv or Poetry made an environment for, by that tool's own record."""
    if recorded := fs.read_small_file(os.path.join(environment, ".project")):
        return recorded
    source, name = Path(os.path.realpath(installed)), os.path.basename(environment)
    return next((str(each) for each in (source, *source.parents) if f"-{poetry_hash(each)}-py" in name), None)


def _editable_source(metadata: str) -> str | None:
    with contextlib.suppress(ValueError, TypeError, KeyError, AttributeError, RecursionError):
        origin = json.loads(fs.read_small_file(os.path.join(metadata, "direct_url.json")) or "")
        if origin["dir_info"]["editable"]:
            return fs.path_of_url(origin["url"])
    return None
