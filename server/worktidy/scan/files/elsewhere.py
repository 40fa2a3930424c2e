"""The folders that tools keep for a project outside it, such as Poetry's environments.

Each is tied to its project by the tool's own record, never by a similar name. That record stands in for git's
ignoring the folder. A row's `Tool` says what is output, as in `tools.py`, and all else is saved. Its
`dependencies`, `incidental` and `own` name subfolders from the top, and "." is the whole folder.
"""

import base64
import contextlib
import hashlib
import os
import re
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import platformdirs

from worktidy.core.errors import DamagedFile
from worktidy.core.hints import CommandHint
from worktidy.core.model import Item
from worktidy.core.plan import TrashFiles
from worktidy.core.reasons import Reason, Why
from worktidy.core.value import Value
from worktidy.scan.files.tools import VENV_FILES, Tool
from worktidy.system import processes
from worktidy.system.files import folder_users, fs, moved_folders, path_identity, textfile

_POETRY_ENVIRONMENT = r".*-([\w-]{8})-py\d+\.\d+\w*"


class TrashToolFolder(TrashFiles):
    """Moves a folder that a tool keeps for a worktree to the trash."""

    tool: str
    worktree: Path

    def stopped_by(self, reason: Reason) -> Item:
        # No scan lists it, so no command can name it.
        return replace(super().stopped_by(reason), hint=CommandHint(("cleanup", "--deep")))

    def waiting(self) -> Item:
        return self.stopped_by(Reason(Why.WAITING, "its worktree was kept"))


class Row(Value):
    """Where one tool keeps its folders, and how it ties each to a project."""

    tool: Tool
    parents: Callable[[], Iterable[Path]]  # the folders in which it keeps one folder for each project
    record: str = ""  # the file there that names the project; without one, the folder's name has its hash
    parse: Callable[[bytes], object] = lambda content: fs.decode(content).strip("\r\n")
    pid_file: str = ""  # of the server that works in the folder

    def folders(self) -> Iterator[Path]:
        for parent in dict.fromkeys(map(path_identity.real, self.parents())):
            children = sorted(map(Path, fs.children(parent)))
            yield from (child for child in children if fs.is_folder(child) and fs.is_owned_by_user(child))

    def project_of(self, folder: Path, candidates: Callable[[], Iterable[Path]]) -> Path | None:
        """Return the path that a folder is kept for, if any. Raise DamagedFile at an unreadable record."""
        if not self.record:
            name = re.fullmatch(_POETRY_ENVIRONMENT, folder.name)
            return (
                next((path for path in candidates() if poetry_hash(path) == name[1]), None) if name else None
            )
        if (content := textfile.read_bytes(folder / self.record)) is None:
            return None
        path = self.parse(content)
        if not (isinstance(path, str) and os.path.isabs(path) and "\0" not in path):
            raise DamagedFile(folder / self.record, "it names no project")
        return path_identity.real(path)

    def server_in(self, folder: Path) -> int | None:
        """Return the pid of a folder's server, if it is alive. Raise DamagedFile if that cannot be told."""
        if not self.pid_file or (content := textfile.read_bytes(folder / self.pid_file)) is None:
            return None
        if not re.fullmatch(rb"[1-9]\d{0,8}", content.strip()):
            raise DamagedFile(folder / self.pid_file, "it names no process")
        return int(content) if processes.is_alive(int(content)) else None


def use_of(step: TrashToolFolder, stopping: Container[int] = ()) -> Reason | None:
    """Return why a folder may not be moved, if a process uses it that is not about to be stopped."""
    [folder] = step.paths
    try:
        server = ROWS[step.tool].server_in(folder)
    except DamagedFile as error:
        return Reason(Why.UNREADABLE, str(error))
    if server and server not in stopping:
        return Reason(Why.LIVE_PROCESS, f"{step.tool}'s server still runs: {folder_users.describe(server)}")
    pids = [pid for pid in folder_users.processes_in([folder]).get(folder, ()) if pid not in stopping]
    return Reason(Why.LIVE_PROCESS, f"{folder_users.describe(pids[0])} uses it") if pids else None


def _workspace_path(info_plist: bytes) -> object:
    import plistlib
    from xml.parsers.expat import ExpatError

    with contextlib.suppress(ValueError, ExpatError, LookupError, TypeError, AttributeError):
        return plistlib.loads(info_plist)["WorkspacePath"]
    return None


def poetry_hash(project: Path) -> str:
    digest = hashlib.sha256(fs.encode(os.path.normcase(os.path.realpath(project)))).digest()
    return base64.urlsafe_b64encode(digest).decode()[:8]


def _caches() -> list[Path]:
    return [*moved_folders.places("XDG_CACHE_HOME", Path.home() / ".cache"), Path.home() / "Library/Caches"]


def _bazel_parents() -> list[Path]:
    tops = (*(cache / "bazel" for cache in _caches()), Path("/private/var/tmp"))
    return [Path(child) for top in tops for child in fs.children(top) if child.name.startswith("_bazel_")]


def _poetry_parents() -> list[Path]:
    import tomllib

    usual = platformdirs.user_cache_path("pypoetry", appauthor=False)
    caches = [*moved_folders.places("POETRY_CACHE_DIR", usual), *(each / "pypoetry" for each in _caches())]
    parents = moved_folders.places("POETRY_VIRTUALENVS_PATH")
    settings = platformdirs.user_config_path("pypoetry", appauthor=False, roaming=True)
    for folder in moved_folders.places("POETRY_CONFIG_DIR", settings):
        with contextlib.suppress(OSError, ValueError, TypeError, KeyError, AttributeError):
            config = tomllib.loads((folder / "config.toml").read_text("utf-8"))
            caches.append(Path(os.path.expanduser(config.get("cache-dir", usual))))
            named = config["virtualenvs"]["path"].replace("{cache-dir}", str(caches[-1]))
            parents.append(Path(os.path.expanduser(named)))
    return list(filter(Path.is_absolute, [*parents, *(cache / "virtualenvs" for cache in caches)]))


def _pipenv_parents() -> list[Path]:
    data = moved_folders.places("XDG_DATA_HOME", Path.home() / ".local/share")
    return [
        *moved_folders.places("WORKON_HOME", Path.home() / ".virtualenvs"),
        *(d / "virtualenvs" for d in data),
    ]


_TABLE = (
    Row(
        Tool(
            "Xcode",
            remake="xcodebuild",
            incidental="Logs",
            own="Build/Products Build/Intermediates.noindex Index Index.noindex ModuleCache.noindex "
            "CompilationCache.noindex SDKStatCaches.noindex TextIndex SymbolCache SourcePackages/artifacts",
            databases=".noindex/* .xcresult/* /TextIndex/*",
        ),
        lambda: [Path.home() / "Library/Developer/Xcode/DerivedData"],
        "info.plist",
        _workspace_path,
    ),
    Row(
        Tool(
            "Bazel",
            remake="bazel build",
            dependencies="external",
            writes="README lock java.log* javalog.properties command*.profile.gz *.marker",
            own="execroot action_cache server sandbox bazel-workers modextwd",
        ),
        _bazel_parents,
        "DO_NOT_BUILD_HERE",
        pid_file="server/server.pid.txt",
    ),
    Row(Tool("Poetry", remake="poetry install", dependencies=".", writes=VENV_FILES), _poetry_parents),
    Row(
        Tool("Pipenv", remake="pipenv install", dependencies=".", writes=VENV_FILES),
        _pipenv_parents,
        ".project",
    ),
)
ROWS = {row.tool.name: row for row in _TABLE}
