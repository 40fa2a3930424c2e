"""Finds the paths that the user's own set-up runs things from: jobs, hooks, servers, scripts and Pythons.

A file that merely mentions a path, such as a history or a list of trusted projects, has no row here. Only
paths leave this module, and never anything else that a file holds.
"""

import contextlib
import fnmatch
import json
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from operator import itemgetter
from pathlib import Path

from worktidy.scan.usage.links import Link, LinkSearch, ResolvedLink
from worktidy.scan.watch import Memo
from worktidy.system import threads
from worktidy.system.files import fs, moved_folders, textfile
from worktidy.system.processes import programs

Reader = Callable[[LinkSearch, str], object]  # notes the links of one file or folder

_MAX_SETTINGS_BYTES = 64 * 2**20
_NOT_RUN = r"(?m)^\s*(;|(Description|Documentation|Comment|Name)=|alias \S+=.cd [^;&\n]*$).*"
_UNREADABLE = (OSError, ValueError, RecursionError)  # such a file runs nothing
_PYTHONS = ("python", "python3", "python.exe")
_CRON_SPOOLS = ("/var/spool/cron", "/var/spool/cron/crontabs", "/var/at/tabs")


def _dotfiles(search: LinkSearch, folder: str) -> None:
    first = len(search.links)
    search.in_folder(folder)  # any other link there is only a short cut
    search.links[first:] = [each for each in search.links[first:] if Path(each.source).name.startswith(".")]


def _scripts(search: LinkSearch, folder: str) -> None:
    first = len(search.links)
    files = [entry.path for entry in search.in_folder(folder) if not entry.is_symlink()]
    for file in (*files, *(link.source for link in search.links[first:])):
        search.in_file(file)


def _commands(search: LinkSearch, file: str) -> None:
    search.in_text(re.sub(_NOT_RUN, "", fs.read_small_file(file) or ""), file)


class _Settings:
    """Reads a JSON, TOML or plist file, in which only some keys run things."""

    def __init__(self, keys: str) -> None:
        self._keys = keys.split()  # each is dotted

    def __call__(self, search: LinkSearch, file: str, project: str | None = None) -> None:
        if not os.path.isfile(file) or os.path.getsize(file) > _MAX_SETTINGS_BYTES:
            return
        raw = Path(file).read_bytes()
        text = raw.decode(json.detect_encoding(raw), "surrogateescape")
        try:
            stored = _parse(file, raw, text)
        except Exception:  # the parsers raise errors of many kinds
            search.in_text(text, file, project=project)  # it may be mended soon, so any path in it counts
            return
        texts = defaultdict(list)
        for key in self._keys:
            for each, folder in _texts_under(stored, key.split("."), project):
                texts[folder].append(each)
        for folder, rows in texts.items():
            search.in_text(fs.as_name("\n".join(rows)), file, project=folder)


def _parse(file: str, raw: bytes, text: str) -> object:
    if file.endswith(".plist"):
        import plistlib

        return plistlib.loads(raw)
    if file.endswith(".toml"):
        import tomllib

        return tomllib.loads(text)
    try:
        return json.loads(text)
    except ValueError:
        return json.loads(textfile.without_json_comments(text))


def _texts_under(value: object, keys: Sequence[str], project: str | None) -> Iterator[tuple[str, str | None]]:
    """Yield each string below these keys, with its project. `*` stands for a project's path."""
    if isinstance(value, str) and not keys:
        yield value, project
    elif isinstance(value, list) and not keys:
        for each in value:
            yield from _texts_under(each, keys, project)
    elif isinstance(value, dict):
        for key, each in value.items():
            if not keys or keys[0] in (key, "*"):
                yield from _texts_under(each, keys[1:], key if keys and keys[0] == "*" else project)


_JOB = _Settings("Program ProgramArguments WorkingDirectory EnvironmentVariables WatchPaths")
_CLAUDE = _Settings("hooks mcpServers statusLine fileSuggestion apiKeyHelper env extraKnownMarketplaces")
_SERVERS_AND_HOOKS = _Settings("mcpServers hooks")
_links, _python, _npm = LinkSearch.in_folder, LinkSearch.in_environment, LinkSearch.in_node_modules

# Patterns, separated by commas, and what reads their matches. `*` matches within one name.
_PLACES: dict[str, Reader] = {
    # Jobs and services
    "~/Library/LaunchAgents/*.plist, /Library/LaunchAgents/*.plist, /Library/LaunchDaemons/*.plist": _JOB,
    "~/.config/systemd/user/*, ~/.local/share/systemd/user/*, /etc/systemd/system/*.service": _commands,
    "~/.config/systemd/user/*.d/*.conf, ~/.config/containers/systemd/*": _commands,
    "/etc/crontab, /etc/cron.d/*, ~/.config/autostart/*.desktop": _commands,
    # Agent tools' hooks and MCP servers
    "~/.claude/settings.json, ~/.claude/settings.local.json": _CLAUDE,
    "~/.claude.json, ~/.claude/.claude.json": _Settings("mcpServers projects.*.mcpServers"),
    "~/.codex/config.toml, ~/.codex/hooks.json": _Settings("mcp_servers notify hooks"),
    "~/.cursor/mcp.json, ~/.cursor/hooks.json": _SERVERS_AND_HOOKS,
    "~/.gemini/settings.json, ~/.qwen/settings.json": _SERVERS_AND_HOOKS,
    "~/.copilot/mcp-config.json, ~/.copilot/hooks/*.json": _SERVERS_AND_HOOKS,
    "~/.codeium/windsurf/mcp_config.json, ~/.codeium/windsurf/hooks.json": _SERVERS_AND_HOOKS,
    "~/.config/opencode/opencode.json, ~/.config/opencode/opencode.jsonc": _Settings("mcp plugin"),
    "~/.config/zed/settings.json": _Settings("context_servers agent_servers"),
    "APP_DATA/Claude/claude_desktop_config.json": _Settings("mcpServers"),
    "APP_DATA/Code/User/mcp.json, APP_DATA/Code - Insiders/User/mcp.json": _Settings("servers"),
    "APP_DATA/Code/User/settings.json, ~/.vscode/mcp.json": _Settings("servers mcp"),
    "~/.mcp.json, ~/.kiro/settings/mcp.json, ~/.factory/mcp.json": _Settings("mcpServers"),
    "~/.claude, ~/.claude/skills, ~/.claude/agents, ~/.claude/commands": _links,
    "~/.codex/skills, ~/.agents/skills": _links,
    # Scripts and dotfiles
    "~/bin, ~/.bin, ~/.local/bin, ~/scripts, /usr/local/bin, ~/.claude/hooks": _scripts,
    "~/.profile, ~/.bashrc, ~/.bash_profile, ~/.zshrc, ~/.zshenv, ~/.zprofile": _commands,
    "~/.bash_aliases, ~/.config/fish/config.fish, ~/.config/fish/conf.d/*.fish": _commands,
    "~": _dotfiles,
    "~/.config": _links,
    # Editable installs and `npm link`. Those on the PATH are added to these.
    "~/.local, ~/Library/Python/*, ~/.virtualenvs/*": _python,
    "~/.local/share/uv/tools/*, ~/.local/share/pipx/venvs/*, ~/.local/pipx/venvs/*": _python,
    "~/.pyenv/versions/*, ~/.asdf/installs/python/*, ~/.local/share/mise/installs/python/*": _python,
    "~/.conda/envs/*, ~/miniconda3/envs/*, ~/miniforge3/envs/*, ~/anaconda3/envs/*": _python,
    "~/.config/yarn/link, ~/.bun/install/global/node_modules, ~/AppData/Roaming/npm/node_modules": _npm,
}
_PATTERNS = [(pattern, read) for patterns, read in _PLACES.items() for pattern in patterns.split(", ")]
# Agent tools read the same settings files in the main checkout as in the home folder.
_SETTINGS_OF_A_PROJECT = [
    (pattern.removeprefix("~/"), read)
    for pattern, read in _PATTERNS
    if isinstance(read, _Settings) and pattern.startswith("~/.") and "*" not in pattern
]
# The variables that move a folder. The usual place is read as well.
_MOVED_BY = {
    "~/.config": "XDG_CONFIG_HOME",
    "~/.local/share": "XDG_DATA_HOME",
    "~/.claude": "CLAUDE_CONFIG_DIR",
    "~/.codex": "CODEX_HOME",
    "~/.copilot": "COPILOT_HOME",
    "~/.pyenv": "PYENV_ROOT",
    "~/.virtualenvs": "WORKON_HOME",
    "~/AppData/Roaming": "APPDATA",
}
_APP_DATA = ("~/.config", "~/Library/Application Support", "~/AppData/Roaming")


def _search_files() -> LinkSearch:
    search = LinkSearch()
    # What a pattern may begin with, and each folder that this stands for.
    tops = [(f"{usual}/", str(at)) for usual, name in _MOVED_BY.items() for at in moved_folders.places(name)]
    tops += [("~/", os.path.expanduser("~")), ("/", os.sep)]
    tops += [("APP_DATA/", path) for folder in _APP_DATA for path in _matches(folder, tops, search)]
    readings = [(path, read) for pattern, read in _PATTERNS for path in _matches(pattern, tops, search)]
    for path, read in dict.fromkeys((*readings, *_installs_in_use(search))):
        with contextlib.suppress(*_UNREADABLE):
            read(search, path)
        search.read[path] = None
        if os.path.islink(path):
            search.links.append(Link(path, path))
    return search


def in_main_checkout(search: LinkSearch, root: str) -> None:
    """Search the main checkout, and the agent tools' settings in it."""
    for name, read in _SETTINGS_OF_A_PROJECT:
        for file in _existing(root, name, search):
            search.read[file] = None
            with contextlib.suppress(*_UNREADABLE):
                read(search, file, root)
    search.in_main_checkout(root)


def _matches(pattern: str, tops: Iterable[tuple[str, str]], search: LinkSearch) -> Iterator[str]:
    for start, top in tops:
        if f"{pattern}/".startswith(start):
            yield from _existing(top, pattern[len(start) :], search)


def _existing(top: str, pattern: str, search: LinkSearch) -> list[str]:
    """Return the paths under `top` that match, and have `search` watch the places where more may appear."""
    paths = [top]
    for name in filter(None, pattern.split("/")):
        if "*" in name:
            search.read |= dict.fromkeys(paths)
            entries = (entry for folder in filter(os.path.isdir, paths) for entry in fs.children(folder))
            paths = [entry.path for entry in entries if fnmatch.fnmatch(entry.name, name)]
        else:
            named = [os.path.join(path, name) for path in paths]
            paths = list(filter(os.path.lexists, named))
            search.read |= dict.fromkeys(set(named).difference(paths))
    return paths


def _installs_in_use(search: LinkSearch) -> Iterator[tuple[str, Reader]]:
    """Yield the Python environments and npm's global folders that the PATH and other variables lead to."""
    npmrc = os.path.expanduser("~/.npmrc")
    search.read[npmrc] = None
    prefixes = re.findall(r"(?m)^prefix\s*=\s*(.+?)\s*$", fs.read_small_file(npmrc) or "")
    for name in ("NPM_CONFIG_PREFIX", "npm_config_prefix"):
        prefixes += map(str, moved_folders.places(name))
    environments = list(map(str, moved_folders.places("VIRTUAL_ENV")))
    for folder in _path_folders():
        if os.path.lexists(os.path.join(folder, "npm")):
            prefixes.append(os.path.dirname(folder))
        for python in filter(os.path.exists, (os.path.join(folder, name) for name in _PYTHONS)):
            for at in (folder, os.path.dirname(os.path.realpath(python))):
                environments += [at, os.path.dirname(at)]  # on Windows, it may lie at the top
    for prefix in filter(os.path.isabs, map(os.path.expanduser, prefixes)):
        yield os.path.join(prefix, "lib", "node_modules"), _npm
    yield from ((folder, _python) for folder in environments if os.path.isabs(folder))


def _path_folders() -> list[str]:
    """Return the PATH's folders, and the user's own ones with a Python that an earlier run had on it."""
    folders = list(filter(os.path.isabs, map(os.path.normpath, os.get_exec_path())))
    own = (Path(each) for each in folders if fs.is_inside(each, os.path.expanduser("~")))
    with_python = [each for each in own if any(os.path.exists(each / name) for name in _PYTHONS)]
    return [*folders, *map(str, moved_folders.remember("PATH", with_python))]


def _search_crontab() -> LinkSearch:
    search = LinkSearch()
    # A job starts in the home folder.
    jobs = re.sub(r"\bcd +(?=\w)", "cd ~/", programs.output_of("crontab", "-l"))
    search.in_text(f"cd ~/\n{jobs}", "your crontab")
    search.read |= dict.fromkeys(_CRON_SPOOLS)
    return search


_Reading = tuple[list[ResolvedLink], Iterable[str]]  # the links, and the files that they came from
_SEARCHES = {search: Memo[_Reading]() for search in (_search_files, _search_crontab)}


def _read(search: Callable[[], LinkSearch]) -> _Reading:
    done = search()
    return done.resolved(), done.read


@threads.shared
def links(*, reuse: bool) -> list[ResolvedLink]:
    """Return every link of the user's set-up."""
    variables, found = frozenset(os.environ.items()), []
    for search, memo in _SEARCHES.items():
        (resolved, _), _ = memo.get(variables, partial(_read, search), itemgetter(1), reuse=reuse)
        found += resolved
    return found
