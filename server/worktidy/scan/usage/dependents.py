"""Finds what would break without a worktree or branch: links into it, git config, tracking branches."""

import contextlib
import functools
import glob
import itertools
import json
import os
import re
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from worktidy.core.facts import Dependent, Facts, item_id
from worktidy.core.model import Kind
from worktidy.core.reasons import Why
from worktidy.git import config_files
from worktidy.git.checkouts.worktrees import read_small_file
from worktidy.git.refs import HEADS
from worktidy.git.repository import Repository
from worktidy.git.runner import GitError
from worktidy.scan.git_state import GitState
from worktidy.scan.watch import Memo
from worktidy.system import traits
from worktidy.system.files import fs, macos_privacy, path_identity

_MAX_ENTRIES = 5000
_MAX_FOLDERS = 200
_PACKAGE_PARENTS = ("packages", "apps", "libs", "services", "plugins", "modules", "crates", "vendor")
_LISTED_PACKAGE = re.compile(r"""^\s*-\s*["']?([\w@.*/-]+)["']?\s*(?:#.*)?$""", re.MULTILINE)
# pnpm and its relatives link every package to a store in the same install. Following them all would be slow.
_INTO_OWN_STORE = re.compile(r"(\.\./)*(node_modules/)?\.(pnpm|bun|deno|store)/")
_PLAIN_PTH_FILES = ("_virtualenv.pth", "distutils-precedence.pth")  # every environment has one

# Where a person points the main checkout at a local copy of something.
_FILES_WITH_PATHS = (
    "go.work go.mod Cargo.toml .cargo/config.toml pyproject.toml package.json .mcp.json .envrc"
)
_PATH_IN_TEXT = re.compile(
    r"""(?<![\w./}$)])(?:(?<=")(?:\.{0,2}/|\w:[/\\])[^"\n]+(?=")|(?:\.{0,2}/|\w:[/\\](?!/))[^\s"'`;,:()]+)"""
)
_COMMENT = re.compile(r"(?m)^\s*(?:#|//).*")
_USERS_FOLDERS = "bin .local/bin .config .claude .claude/skills .claude/agents .claude/commands .codex/skills"
_USERS_ENVIRONMENTS = ".local/share/uv/tools .local/share/pipx/venvs .local/pipx/venvs .virtualenvs"
_NO_ITEM = "outside"  # the id of a dependent that no cleanup can take
_LINK_HOPS = 40


class Link(NamedTuple):
    source: str  # the link, or the file that names a path
    target: str  # absolute, and not yet resolved
    is_text: bool = False


class LinkSearch:
    def __init__(self, checkouts: Collection[str] = ()) -> None:
        self._checkouts = checkouts  # each gets a search of its own
        self._subfolders: list[str] = []
        self.links: list[Link] = []
        self.read: dict[str, None] = {}  # the files and folders whose change outdates the links

    def in_checkout(self, root: str) -> "LinkSearch":
        """Search a checkout's top two levels and its monorepo packages."""
        tops = self._in_project(root)
        packages = [*self._workspaces(root)]
        for top in tops[:_MAX_FOLDERS]:
            inner = self._in_project(top)
            if os.path.basename(top) in _PACKAGE_PARENTS:
                packages += inner
        for package in list(dict.fromkeys(packages))[:_MAX_FOLDERS]:
            self._in_project(package)
        return self

    def in_main_checkout(self, root: str) -> "LinkSearch":
        """Search the main checkout more deeply, and its manifests too, since it outlasts every worktree."""
        self.in_checkout(root)
        pending = deque(folder for folder in self._subfolders if folder not in self.read)
        for _ in range(_MAX_FOLDERS):
            if pending:
                pending += self._in_project(pending.popleft())
        for name in _FILES_WITH_PATHS.split():
            self._in_text(os.path.join(root, name), root)
        return self

    def in_hooks(self, folder: str, root: str) -> None:
        if os.path.islink(folder):
            self.links.append(Link(folder, folder))
        for entry in self.in_folder(folder):
            # Lefthook names the checkout that installed it last, but finds itself without that.
            if "." not in entry.name and "lefthook" not in self._text(entry.path):
                self._in_text(entry.path, root)

    def in_installs_of_user(self) -> "LinkSearch":
        """Search the user's dotfiles, programs, Python environments and `npm link` packages."""
        home = os.path.expanduser("~")
        self.in_folder(home)
        # Any other link there is only a short cut.
        self.links = [link for link in self.links if os.path.basename(link.source).startswith(".")]
        for name in _USERS_FOLDERS.split():
            self.in_folder(os.path.join(home, name))
        self._in_environment(os.path.join(home, ".local"))
        for name in _USERS_ENVIRONMENTS.split():
            for entry in self.in_folder(os.path.join(home, name))[:_MAX_FOLDERS]:
                self._in_environment(entry.path)
        prefixes = [os.environ.get(name) for name in ("NPM_CONFIG_PREFIX", "npm_config_prefix")]
        prefixes += re.findall(
            r"(?m)^prefix\s*=\s*(.+?)\s*$", read_small_file(os.path.join(home, ".npmrc")) or ""
        )
        prefixes += [
            os.path.dirname(p) for p in os.get_exec_path() if os.path.lexists(os.path.join(p, "npm"))
        ]
        folders = [os.path.join(os.path.expanduser(p), "lib", "node_modules") for p in prefixes if p]
        folders.append(os.path.join(home, "AppData", "Roaming", "npm", "node_modules"))
        folders += [os.path.join(home, p) for p in (".config/yarn/link", ".bun/install/global/node_modules")]
        for folder in filter(os.path.isabs, folders):
            self._in_node_modules(folder)
        if os.path.isabs(environment := os.environ.get("VIRTUAL_ENV", "")):
            self._in_environment(environment)
        return self

    def in_folder(self, folder: str) -> list[os.DirEntry[str]]:
        """Note the links among a folder's entries, and return the entries. None are read twice."""
        if folder in self.read or macos_privacy.is_off_limits(folder):
            return []
        self.read[folder] = None
        try:
            with os.scandir(folder) as listing:
                entries = list(itertools.islice(listing, _MAX_ENTRIES))
        except OSError:
            return []
        for entry in fs.links_among(entries):
            try:
                if not _INTO_OWN_STORE.match(target := os.readlink(entry.path)):
                    self.links.append(
                        Link(entry.path, os.path.join(folder, path_identity.without_prefix(target)))
                    )
            except OSError:  # it has just gone
                continue
        return entries

    def _in_project(self, folder: str) -> list[str]:
        """Look at a folder and the installs in it, and return its other subfolders."""
        if os.path.basename(folder) == "node_modules":
            return []
        entries = self.in_folder(folder)
        if "pyvenv.cfg" in [entry.name for entry in entries]:
            self._in_environment(folder)
            return []
        folders = []
        for entry in entries:
            if entry.name == "node_modules":
                self._in_node_modules(entry.path)
            elif "env" in entry.name and os.path.isfile(os.path.join(entry.path, "pyvenv.cfg")):
                self._in_environment(entry.path)
            elif entry.is_dir(follow_symlinks=False) and entry.name != ".git":
                folders.append(entry)
        junctions = fs.links_among(folders)
        others = sorted(e.path for e in folders if e.path not in self._checkouts and e not in junctions)
        self._subfolders += others
        return others

    def _in_text(self, file: str, base: str) -> None:
        for path in dict.fromkeys(_PATH_IN_TEXT.findall(_COMMENT.sub("", self._text(file)))):
            self.links.append(Link(file, os.path.join(base, path), is_text=True))

    def _in_node_modules(self, folder: str) -> None:
        for entry in self.in_folder(folder):
            if entry.name.startswith("@"):
                self.in_folder(entry.path)

    def _in_environment(self, folder: str) -> None:
        pattern = os.path.join(glob.escape(folder), "lib", "*", "site-packages")
        for site in (*glob.glob(pattern), os.path.join(folder, "Lib", "site-packages")):
            self._in_site_packages(site)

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
                    self.links.append(Link(entry.path, os.path.join(site, row.rstrip()), is_text=True))
        # An install that uses an import hook names its source only in its metadata.
        for entry in entries if has_import_hook else ():
            if entry.name.endswith(".dist-info") and (source := _editable_source(entry.path)):
                self.links.append(Link(entry.path, source, is_text=True))

    def _workspaces(self, root: str) -> Iterator[str]:
        patterns = _LISTED_PACKAGE.findall(self._text(os.path.join(root, "pnpm-workspace.yaml")))
        with contextlib.suppress(ValueError, TypeError, KeyError, RecursionError):
            listed = json.loads(self._text(os.path.join(root, "package.json")))["workspaces"]
            patterns += map(str, listed["packages"] if isinstance(listed, dict) else listed)
        for pattern in patterns[:_MAX_FOLDERS]:
            if os.path.isabs(pattern) or ".." in pattern or "\0" in pattern or pattern.count("*") > 3:
                continue
            for expanded in dict.fromkeys(pattern.replace("**", stars) for stars in ("*", "*/*")):
                for name in itertools.islice(glob.iglob(f"{expanded}/", root_dir=root), _MAX_FOLDERS):
                    path = os.path.normpath(os.path.join(root, name))
                    if "node_modules" not in Path(name).parts and path not in self._checkouts:
                        yield path

    def _text(self, file: str) -> str:
        self.read[file] = None
        return read_small_file(file) or ""


def _editable_source(metadata: str) -> str | None:
    with contextlib.suppress(ValueError, TypeError, KeyError, AttributeError, RecursionError):
        origin = json.loads(read_small_file(os.path.join(metadata, "direct_url.json")) or "")
        if origin["dir_info"]["editable"]:
            return path_of_url(origin["url"])
    return None


def path_of_url(url: str) -> str:
    """Return the path of a `file:` URL, and any other text unchanged."""
    if not url.startswith("file://"):
        return url
    path = unquote(url.removeprefix("file://").removeprefix("localhost"), errors="surrogateescape")
    return path.removeprefix("/") if traits.HAS_DRIVES else path


class DependentFinder:
    """Finds dependents, and caches each checkout's links between scans."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._searches: dict[str, Memo[LinkSearch]] = defaultdict(Memo)

    def find(
        self, wanted: Sequence[Facts], every: Sequence[Facts], state: GitState, *, reuse: bool
    ) -> dict[str, tuple[Dependent, ...]]:
        """Return, by item id, what depends on the wanted items, whether it is an item or not."""
        found: dict[str, list[Dependent]] = defaultdict(list)
        for identity, dependent in _tracking_branches(state):
            found[identity].append(dependent)
        checkouts = {str(facts.path): facts for facts in every if _is_checkout(facts)}
        if needed := {facts.id for facts in wanted if _is_checkout(facts)}:
            for folder in self._searches.keys() - checkouts.keys() - {_NO_ITEM}:
                del self._searches[folder]
            references = itertools.chain(
                self._references_from_checkouts(checkouts, needed, reuse=reuse),
                self._references_from_outside(checkouts, state, reuse=reuse),
            )
            for target, dependent in references:
                for facts in _checkouts_along(target, checkouts):
                    if facts.id != dependent.id:
                        found[facts.id].append(dependent)
        return {identity: tuple(dict.fromkeys(each)) for identity, each in found.items()}

    def _links(
        self, key: str, checkouts: Mapping[str, Facts], search: Callable[[], LinkSearch], *, reuse: bool
    ) -> list[Link]:
        found, _ = self._searches[key].get(frozenset(checkouts), search, lambda done: done.read, reuse=reuse)
        return found.links

    def _references_from_checkouts(
        self, checkouts: Mapping[str, Facts], needed: set[str], *, reuse: bool
    ) -> Iterator[tuple[str, Dependent]]:
        """Yield each path that a checkout's links or git config lead to."""
        repository, folders = self._repository, frozenset(checkouts)
        for folder, facts in checkouts.items():
            if needed == {facts.id} or any(o.reason.code == Why.NOT_A_WORKTREE for o in facts.protections):
                continue
            look = (
                LinkSearch.in_checkout
                if facts.entry or facts.kind is Kind.FOLDER
                else LinkSearch.in_main_checkout
            )
            search = functools.partial(look, LinkSearch(folders), folder)
            for link in self._links(folder, checkouts, search, reuse=reuse):
                name = link.source.removeprefix(folder + os.sep)
                yield link.target, Dependent(facts.id, f"{facts.name}'s {name} {_verb(link)} into it")
            if facts.entry:
                with contextlib.suppress(GitError):  # then the worktree cannot be read either
                    own = config_files.read_worktree_config(repository, facts.entry)
                    for key, path in config_files.paths_in(own, Path(folder), facts.entry):
                        yield path_of_url(path), Dependent(facts.id, f"{facts.name}'s {key} points into it")

    def _references_from_outside(
        self, checkouts: Mapping[str, Facts], state: GitState, *, reuse: bool
    ) -> Iterator[tuple[str, Dependent]]:
        """Yield each path that the user's installs, git's hooks or the repository's config lead to."""
        repository = self._repository
        for link in self._links(_NO_ITEM, checkouts, self._search_outside, reuse=reuse):
            # An environment that lies in a checkout goes with that checkout.
            holder = _innermost(link.source, checkouts)
            if not (holder and holder.entry):
                yield link.target, Dependent(_NO_ITEM, f"{link.source} {_verb(link)} into it")
        for key, path in config_files.paths_in(state.config_rows, repository.root, repository.git_dir):
            yield path_of_url(path), Dependent(_NO_ITEM, f"git's {key} points into it")
        for path in config_files.alternates(repository):
            yield (
                path,
                Dependent(_NO_ITEM, "the repository borrows objects from it (objects/info/alternates)"),
            )

    def _search_outside(self) -> LinkSearch:
        search = LinkSearch().in_installs_of_user()
        search.in_hooks(str(self._repository.git_dir / "hooks"), str(self._repository.root))
        return search


def _is_checkout(facts: Facts) -> bool:
    return facts.kind in (Kind.WORKTREE, Kind.FOLDER) and facts.path is not None and not facts.gone


def _verb(link: Link) -> str:
    return "points" if link.is_text else "links"


def _tracking_branches(state: GitState) -> Iterator[tuple[str, Dependent]]:
    for key, remote in state.config.items():
        if remote == "." and key.startswith("branch.") and key.endswith(".remote"):
            branch = key.removeprefix("branch.").removesuffix(".remote")
            tracked = (state.config.get(f"branch.{branch}.merge") or branch).removeprefix(HEADS)
            if HEADS + branch in state.refs and tracked != branch:
                dependent = Dependent(item_id(Kind.BRANCH, branch), f"the branch {branch} tracks it")
                yield item_id(Kind.BRANCH, tracked), dependent


def _checkouts_along(path: str, checkouts: Mapping[str, Facts]) -> Iterator[Facts]:
    """Yield the checkouts that hold the path's target or a link on the way to it, if it exists."""
    if not os.path.isabs(path) or not os.path.exists(path):
        return
    here, *rest = Path(path).parts
    links_passed: list[str] = []
    while rest and len(links_passed) < _LINK_HOPS:
        step = os.path.normpath(os.path.join(here, rest.pop(0)))
        try:
            here, *ahead = Path(here, path_identity.without_prefix(os.readlink(step))).parts
        except (OSError, ValueError):
            here = step
        else:
            links_passed.append(step)
            rest = [*ahead, *rest]
    yield from filter(None, (_innermost(place, checkouts) for place in (*links_passed, here)))


def _innermost(path: str, checkouts: Mapping[str, Facts]) -> Facts | None:
    found = []
    for alias in path_identity.all_paths_to(path_identity.canonical(Path(path))):
        folder = alias
        while folder not in checkouts and folder != os.path.dirname(folder):
            folder = os.path.dirname(folder)
        if folder in checkouts:
            found.append((len(alias) - len(folder), folder))
    return checkouts[min(found)[1]] if found else None
