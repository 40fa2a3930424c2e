"""The workspace's folders, their settings, and the repositories that they lie in."""

import asyncio
import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields
from functools import partial
from pathlib import Path

from lsprotocol import types

from worktidy.app import discovery, expiry, state_files
from worktidy.app.project import Context, Project
from worktidy.core import wording
from worktidy.core.errors import BadInput, BadRequest, NoRepository, WorktidyError
from worktidy.core.model import Json
from worktidy.core.settings import Settings
from worktidy.lsp import uris
from worktidy.lsp.commands.arguments import snake_case
from worktidy.lsp.editor import Editor
from worktidy.lsp.tasks import logging_failure, wait_at_most
from worktidy.lsp.workspace import watching
from worktidy.lsp.workspace.live_repository import LiveRepository, Origin
from worktidy.present import batch_results
from worktidy.system.files import fs, path_identity

log = logging.getLogger(__name__)

_POLL_SECONDS = 2
_SECTION = "worktidy"
_SETTINGS = frozenset(each.name for each in fields(Settings)) - {"roots", "repository_litter"}
_FOR_THE_CLIENT = frozenset({"python_path", "trace"})


@dataclass
class _Folder:
    uri: str
    spelt: Path
    real: Path
    project: Project | None = None  # the one that it lies in
    refusal: str | None = None  # why there is none
    below: list[Project] = field(default_factory=list)  # what it has instead
    stamp: object = None  # as it was when the folder was last read
    settings: Json = field(default_factory=dict)

    @property
    def git_dirs(self) -> list[Path]:
        return [self.project.git_dir] if self.project else [each.git_dir for each in self.below]

    def read_stamp(self) -> object:
        """Return a value that changes when the folder gains or loses a repository."""
        if self.project:
            return self.project.git_dir.is_dir()
        # A half-made repository is refused, so watch it until git accepts it.
        git = self.real / ".git"
        return fs.stamp(git), fs.stamp(git / "HEAD"), self.real.is_dir(), discovery.folder_stamp(self.real)


class Workspace:
    def __init__(self, editor: Editor, on_open: Callable[[LiveRepository], object]) -> None:
        self.editor = editor
        self.names: dict[Path, str] = {}  # what to call each repository, while there are several
        self.ready = asyncio.Event()  # clear while folders or settings are being read
        self.changed = asyncio.Event()  # set while the client may lack something that is known here
        self._on_open = on_open
        self._folders: dict[Path, _Folder] = {}
        self._lives: dict[Path, LiveRepository] = {}  # by git folder
        self._initial_settings: Json = {}
        self._pushed_settings: Json = {}
        self._wants_everywhere = False
        self._everywhere: list[Project] | None = None
        self._outdated = asyncio.Event()

    @property
    def lives(self) -> list[LiveRepository]:
        return list(self._lives.values())

    @property
    def folders(self) -> dict[str, Path]:
        """The real path of each workspace folder, by the client's URI."""
        return {folder.uri: folder.real for folder in list(self._folders.values())}

    def folders_in(self, checkout: Path) -> list[str]:
        """Return the URIs of the workspace folders that lie in a checkout."""
        return [uri for uri, folder in self.folders.items() if path_identity.is_within(folder, checkout)]

    def only_folder_in(self, project: Project) -> Path | None:
        """Return the workspace folder that lies in a repository, if just one does."""
        folders = [f.real for f in self._folders.values() if f.project and project.git_dir in f.git_dirs]
        return folders[0] if len(folders) == 1 else None

    def uri_of(self, path: Path) -> str:
        """Return a file's URI as the client spells it, which may be through a symlink."""
        if buffer := self.editor.buffers.get(path):
            return buffer.uri
        for folder in list(self._folders.values()):
            if fs.is_inside(path, folder.real):
                return (folder.spelt / path.relative_to(folder.real)).as_uri()
        return path.as_uri()

    def busy(self) -> dict[Path, str]:
        """Map each unsaved file of this window to a clause that says so."""
        unsaved = self.editor.buffers.unsaved()
        return {path: f"{path.name} has unsaved changes in the editor" for path in unsaved}

    def context(self) -> Context:
        """Return what the editor supplies to every repository, in the workspace or beyond it."""
        loop = asyncio.get_running_loop()

        def start_expiry(project: Project) -> None:
            live = self._lives.get(project.git_dir)
            # Another process would not know the editor's settings.
            if live and live.origin is not Origin.ELSEWHERE:
                loop.call_soon_threadsafe(live.expiry_is_wanted.set)
            else:
                expiry.expire_in_background(project)

        return Context(
            busy=self.busy,
            editor_settings=self._settings_of,
            pull_requests={live.project.git_dir: live.project.pull_requests for live in self.lives},
            start_expiry=start_expiry,
        )

    async def find(self, root: Path | None) -> LiveRepository:
        """Return the repository that a command's `root` names."""
        while not self.ready.is_set():
            await self.ready.wait()
        if root:
            for live in self.lives:
                if live.project.root == root:
                    return live
            if (git_dir := (await asyncio.to_thread(Project.open, root)).git_dir) in self._lives:
                return self._lives[git_dir]
            raise BadInput(f"{root} is not in a repository of this workspace")
        lives = [live for live in self.lives if live.origin is not Origin.ELSEWHERE]
        if len(lives) > 1:
            names = ", ".join(str(live.project.root) for live in lives)
            raise BadRequest(f"the workspace has several repositories, so root must name one of {names}")
        if not lives:
            refusals = (folder.refusal for folder in self._folders.values() if folder.refusal)
            raise BadInput(next(refusals, "no folder of this workspace is in a git repository"))
        return lives[0]

    def change_folders(self, added: Iterable[str], removed: Iterable[str] = ()) -> None:
        for path in filter(None, map(uris.to_path, removed)):
            self._folders.pop(path, None)
        for uri in added:
            if (spelt := uris.to_path(uri)) and spelt not in self._folders:
                self._folders[spelt] = _Folder(uri, spelt, path_identity.real(spelt))
        self._outdate()

    def set_initial_settings(self, given: object) -> None:
        """Take the settings of `initializationOptions`, with or without their section's name."""
        if isinstance(given, dict):
            self._initial_settings = _spelt_for_app(given.get(_SECTION, given))

    def change_settings(self, pushed: object) -> None:
        if pushed is not None:
            self._pushed_settings = _spelt_for_app(pushed.get(_SECTION) if isinstance(pushed, dict) else None)
        self._outdate()

    def change_view(self, *, is_visible: bool, everywhere: bool) -> None:
        self.editor.is_view_visible = is_visible
        for live in self.lives:
            live.sizes_are_outdated.set()
        if everywhere != self._wants_everywhere:
            self._wants_everywhere, self._everywhere = everywhere, None
            self._outdate()

    def _outdate(self) -> None:
        self.ready.clear()
        self._outdated.set()

    async def follow(self) -> None:
        """Read the folders again whenever they have changed, until cancelled."""
        while True:
            changed = [] if self._outdated.is_set() else await asyncio.to_thread(self._changed_folders)
            if changed or self._outdated.is_set():
                self._outdated.clear()
                with logging_failure("Reading the workspace"):
                    await self._update()
                if not self._outdated.is_set():
                    self.ready.set()
                self.changed.set()
            await wait_at_most(_POLL_SECONDS, self._outdated)

    def _changed_folders(self) -> list[_Folder]:
        return [folder for folder in list(self._folders.values()) if folder.read_stamp() != folder.stamp]

    async def _update(self) -> None:
        folders = list(self._folders.values())
        for folder in self._changed_folders():
            await self._open(folder)
        # Before the first scan, since they may protect something or stop what is automatic.
        await self._read_settings([folder for folder in folders if folder.git_dirs])
        if self._wants_everywhere and self._everywhere is None:
            self._everywhere = await self._search(discovery.projects_everywhere)
        found = [(folder.project, Origin.OPEN) for folder in folders if folder.project]
        found += [(project, Origin.BELOW) for folder in folders for project in folder.below]
        found += [(project, Origin.ELSEWHERE) for project in self._everywhere or () if self._wants_everywhere]
        origins = {project.git_dir: origin for project, origin in reversed(found)}  # the first one counts
        for git_dir in self._lives.keys() - origins.keys():
            self._lives.pop(git_dir).tasks.cancel()
            watching.unregister_watchers(self.editor, git_dir)
        for project, _ in found:
            live = self._lives.get(project.git_dir) or self._start_following(project)
            live.origin = origins[project.git_dir]
            settings = [folder.settings for folder in folders if project.git_dir in folder.git_dirs]
            live.configure(_merged(settings) if settings else self._protection())
        roots = [live.project.root for live in self.lives]
        names = batch_results.unique_folder_names(roots) if len(roots) > 1 else {}
        self.names = names | {project.root: batch_results.STRAYS for project, _ in found if project.of_strays}

    def _start_following(self, project: Project) -> LiveRepository:
        live = self._lives[project.git_dir] = LiveRepository(project, self.editor, self.changed.set)
        live.tasks.spawn(watching.follow_deep_edits(live))
        watching.register_watchers(self.editor, project)
        self._on_open(live)
        return live

    async def _open(self, folder: _Folder) -> None:
        folder.project, folder.below = None, []
        folder.stamp = folder.read_stamp()
        try:
            project = await asyncio.to_thread(Project.open, folder.real, self.context())
        except (WorktidyError, OSError) as error:
            folder.refusal = str(error)
            log.info("%s", error)
            if folder.real.is_dir() and isinstance(error, NoRepository):
                folder.below = await self._search(partial(discovery.projects_below, folder.real))
            elif folder.real.is_dir():
                self.editor.warn_once(wording.sentence(f"worktidy leaves {folder.spelt.name} alone: {error}"))
            return
        await asyncio.to_thread(state_files.remember_repository, project.root)
        folder.project, folder.refusal, folder.stamp = project, None, True

    async def _search(self, find: Callable[[Context], list[Project]]) -> list[Project]:
        try:
            return await asyncio.to_thread(find, self.context())
        except (WorktidyError, OSError) as error:
            self.editor.warn_once(wording.sentence(f"worktidy cannot look for repositories: {error}"))
            return []

    async def _read_settings(self, folders: list[_Folder]) -> None:
        answers: list[object] = []
        if folders and self.editor.capability("workspace.configuration"):
            items = [types.ConfigurationItem(folder.uri, _SECTION) for folder in folders]
            params = types.ConfigurationParams(items)
            answers += await self.editor.request(types.WORKSPACE_CONFIGURATION, params) or ()
        for folder in folders:
            answer = answers.pop(0) if answers else None
            own = self._pushed_settings if answer is None else _spelt_for_app(answer)
            folder.settings = self._initial_settings | own
            for key in (key for key in folder.settings if key not in _SETTINGS):
                self.editor.warn_once(_complaint(key))

    def _settings_of(self, git_dir: Path) -> Json:
        live = self._lives.get(git_dir)
        return live.settings if live else self._protection()

    def _protection(self) -> Json:
        """Return the settings for repositories beyond the workspace: what the editor protects anywhere."""
        folders = list(self._folders.values())
        settings = _merged([self._initial_settings, *(folder.settings for folder in folders)])
        return {"protect": settings["protect"]} if "protect" in settings else {}


def _spelt_for_app(settings: object) -> Json:
    """Return the editor's settings that are set, with keys in snake case. `app/` checks their values."""
    values = {snake_case(key): value for key, value in settings.items()} if isinstance(settings, dict) else {}
    return {key: each for key, each in values.items() if each is not None and key not in _FOR_THE_CLIENT}


def _complaint(key: str) -> str:
    if key == "roots":
        return "roots can be set in your own config.toml, but not in the editor."
    return f"{key} is not a setting of worktidy; there are {', '.join(sorted(_SETTINGS))}."


def _merged(of_folders: Iterable[Json]) -> Json:
    """Merge the settings of folders that share a repository. The first wins, but all protections add up."""
    settings: Json = {}
    for each in of_folders:
        if "protect" in each and "protect" in settings and each["protect"] != settings["protect"]:
            settings["protect"] = [*_as_list(settings["protect"]), *_as_list(each["protect"])]
        settings = each | settings
    return settings


def _as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]
