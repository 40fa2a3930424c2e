"""The workspace's folders, and the repositories that they lie in."""

import asyncio
import logging
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from worktidy.app import expiry
from worktidy.app.batch import known_repositories, nearby
from worktidy.app.project import Context, Project
from worktidy.core import wording
from worktidy.core.errors import BadInput, BadRequest, NoRepository, WorktidyError
from worktidy.core.model import Json
from worktidy.lsp.client import uris
from worktidy.lsp.client.editor import Editor
from worktidy.lsp.tasks import Tasks, wait_at_most
from worktidy.lsp.workspace import editor_settings, watching
from worktidy.lsp.workspace.buffers import Buffers
from worktidy.lsp.workspace.live_repository import LiveRepository, Origin
from worktidy.present import batch_results
from worktidy.system.files import fs, path_identity

log = logging.getLogger(__name__)

_POLL_SECONDS = 2


@dataclass
class _Folder:
    uri: str
    spelt: Path
    real: Path
    git_dir: Path | None = None
    refusal: str | None = None
    marker: object = None  # the state of its .git when it was last looked at
    settings: Json = field(default_factory=dict)
    below: list[Project] = field(default_factory=list)  # if it lies in no repository itself

    @property
    def git_dirs(self) -> list[Path]:
        return [self.git_dir] if self.git_dir else [project.git_dir for project in self.below]

    def read_marker(self) -> object:
        """Return a value that changes when the folder gains or loses a repository."""
        marker = self.real / ".git"
        # A half-made repository is refused, so watch it until git accepts it.
        if self.git_dir is None:
            return (
                fs.stamp(marker),
                fs.stamp(marker / "HEAD"),
                self.real.is_dir(),
                nearby.folder_stamp(self.real),
            )
        return self.git_dir.is_dir()


class Workspace:
    def __init__(
        self, editor: Editor, on_open: Callable[[LiveRepository], None], on_change: Callable[[], None]
    ) -> None:
        self.initial_settings: Json = {}
        self.ready = asyncio.Event()  # clear while folders or settings are being read
        self.editor = editor
        self.buffers = Buffers()
        self.wants_sizes = False  # it is set while the client's view is visible
        self._on_change = on_change
        self._on_open = on_open
        self._folders: dict[Path, _Folder] = {}
        self._lives: dict[Path, LiveRepository] = {}  # by git folder
        self._pushed_settings: Json = {}
        self._wants_everywhere = False
        self._everywhere: list[Project] | None = None
        self._outdated = asyncio.Event()
        self._tasks = Tasks()

    @property
    def lives(self) -> list[LiveRepository]:
        return list(self._lives.values())

    @property
    def folders(self) -> dict[str, Path]:
        """The real path of each workspace folder, by the client's URI."""
        return {folder.uri: folder.real for folder in list(self._folders.values())}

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

    def _settings_of(self, git_dir: Path) -> Mapping[str, Any]:
        live = self._lives.get(git_dir)
        return live.settings if live else self._protection()

    def change_folders(self, added: Iterable[str], removed: Iterable[str] = ()) -> None:
        for path in filter(None, map(uris.to_path, removed)):
            self._folders.pop(path, None)
        for uri in added:
            if (spelt := uris.to_path(uri)) and spelt not in self._folders:
                self._folders[spelt] = _Folder(uri, spelt, path_identity.real(spelt))
        self._outdate()

    def change_settings(self, pushed: object) -> None:
        if pushed is not None:
            self._pushed_settings = editor_settings.read(
                pushed.get(editor_settings.SECTION) if isinstance(pushed, dict) else None
            )
        self._outdate()

    def change_view(self, *, wants_sizes: bool, everywhere: bool) -> None:
        self.wants_sizes = wants_sizes
        for live in self.lives:
            live.sizes.want(wanted=wants_sizes)
        if everywhere != self._wants_everywhere:
            self._wants_everywhere, self._everywhere = everywhere, None
            self._outdate()

    def nests(self, worktrees: Iterable[Path]) -> list[str]:
        """Return the URIs of the folders inside the workspace that are these worktrees, or only hold them."""
        opened = self.folders.values()
        places = {path.parent if path.parent.name.endswith("worktrees") else path for path in worktrees}
        return sorted(
            self.uri_of(place)
            for place in places
            if any(top in place.parents for top in opened)
            and not any(fs.is_inside(top, place) for top in opened)
        )

    def folder_of(self, live: LiveRepository, root: str | None) -> Path | None:
        """Return the folder that a command runs in, as a terminal's current folder would be."""
        if root is not None:
            return Path(uris.dereference(root))
        folders = [folder.real for folder in self._folders.values() if folder.git_dir == live.project.git_dir]
        return folders[0] if len(folders) == 1 else None

    def uri_of(self, path: Path) -> str:
        """Return a file's URI as the client spells it, which may be through a symlink."""
        if buffer := self.buffers.get(path):
            return buffer.uri
        for folder in list(self._folders.values()):
            if fs.is_inside(path, folder.real):
                return (folder.spelt / path.relative_to(folder.real)).as_uri()
        return path.as_uri()

    async def find(self, root: str | None) -> LiveRepository:
        """Return the repository that a command's `root` names."""
        while not self.ready.is_set():
            await self.ready.wait()
        if root is None:
            return self._only_repository()
        path = Path(uris.dereference(root))
        if not path.is_absolute():
            raise BadRequest(f"root must be an absolute path or a file: URI, not {root}")
        for live in self.lives:
            if live.project.root == path:
                return live
        git_dir = (await asyncio.to_thread(Project.open, path)).git_dir
        if git_dir not in self._lives:
            raise BadInput(f"{path} is not in a repository of this workspace")
        return self._lives[git_dir]

    async def follow(self) -> None:
        while True:
            if self._outdated.is_set() or await asyncio.to_thread(self._has_changed):
                self._outdated.clear()
                try:
                    await self._update()
                except Exception:
                    log.exception("Reading the workspace failed")
                if not self._outdated.is_set():
                    self.ready.set()
                self._on_change()
            await wait_at_most(_POLL_SECONDS, self._outdated)

    def _outdate(self) -> None:
        self.ready.clear()
        self._outdated.set()

    def _has_changed(self) -> bool:
        return any(folder.read_marker() != folder.marker for folder in list(self._folders.values()))

    def _only_repository(self) -> LiveRepository:
        lives = [live for live in self.lives if live.origin is not Origin.ELSEWHERE]
        if len(lives) > 1:
            names = ", ".join(str(live.project.root) for live in lives)
            raise BadRequest(f"the workspace has several repositories, so root must name one of {names}")
        if not lives:
            refusals = (folder.refusal for folder in self._folders.values() if folder.refusal)
            raise BadInput(next(refusals, "no folder of this workspace is in a git repository"))
        return lives[0]

    async def _update(self) -> None:
        folders = list(self._folders.values())
        opened = [await self._open(folder) for folder in folders if folder.read_marker() != folder.marker]
        # Before the first scan, since they may protect something or stop what is automatic.
        await self._read_settings([folder for folder in folders if folder.git_dirs])
        if self._wants_everywhere and self._everywhere is None:
            self._everywhere = await self._search(nearby.projects_everywhere)
        everywhere = (self._everywhere or []) if self._wants_everywhere else []
        below = [project for folder in folders for project in folder.below]
        origins = {project.git_dir: Origin.ELSEWHERE for project in everywhere}
        origins |= {project.git_dir: Origin.BELOW for project in below}
        origins |= {folder.git_dir: Origin.OPEN for folder in folders if folder.git_dir}
        self._follow_only(origins.keys(), [*filter(None, opened), *everywhere, *below])
        for git_dir, live in self._lives.items():
            live.origin = origins[git_dir]
            settings = [folder.settings for folder in folders if git_dir in folder.git_dirs]
            live.configure(editor_settings.merged(settings) if settings else self._protection())
        roots = [live.project.root for live in self.lives]
        names = batch_results.unique_folder_names(roots) if len(roots) > 1 else {}
        self.editor.places = names | {
            live.project.root: batch_results.STRAYS for live in self.lives if live.project.of_strays
        }

    def _follow_only(self, git_dirs: Set[Path], projects: Iterable[Project]) -> None:
        """Stop following all other repositories, and start following the projects that are new."""
        for git_dir in self._lives.keys() - git_dirs:
            self._lives.pop(git_dir).tasks.cancel()
            self._tasks.spawn(watching.unregister_watchers(self.editor, git_dir))
        for project in projects:
            if project.git_dir not in self._lives:
                live = self._lives[project.git_dir] = LiveRepository(
                    project, self.editor, self.buffers, self._on_change
                )
                live.sizes.want(wanted=self.wants_sizes)
                self._tasks.spawn(watching.register_watchers(self.editor, project))
                self._on_open(live)

    def _protection(self) -> Json:
        """Return the settings for repositories beyond the workspace: what the editor protects anywhere."""
        folders = list(self._folders.values())
        settings = editor_settings.merged([self.initial_settings, *(folder.settings for folder in folders)])
        return {"protect": settings["protect"]} if "protect" in settings else {}

    async def _search(self, find: Callable[[Context], list[Project]]) -> list[Project]:
        try:
            return await asyncio.to_thread(find, self.context())
        except (WorktidyError, OSError) as error:
            self.editor.warn_once(wording.sentence(f"worktidy cannot look for repositories: {error}"))
            return []

    async def _open(self, folder: _Folder) -> Project | None:
        folder.git_dir, folder.below = None, []
        folder.marker = folder.read_marker()
        try:
            project = await asyncio.to_thread(Project.open, folder.real, self.context())
        except (WorktidyError, OSError) as error:
            folder.refusal = str(error)
            if isinstance(error, NoRepository) or not folder.real.is_dir():
                log.info("%s", error)
                if folder.real.is_dir():
                    folder.below = await self._search(partial(nearby.projects_below, folder.real))
            else:
                self.editor.warn_once(wording.sentence(f"worktidy leaves {folder.spelt.name} alone: {error}"))
            return None
        await asyncio.to_thread(known_repositories.remember, project.root)
        folder.git_dir, folder.refusal, folder.marker = project.git_dir, None, True
        return project

    def busy(self) -> dict[Path, str]:
        """Map each unsaved file of this window to a clause that says so."""
        return {
            path: f"{path.name} has unsaved changes in the editor" for path in sorted(self.buffers.unsaved())
        }

    async def _read_settings(self, folders: list[_Folder]) -> None:
        answers: list[object] = []
        if folders and self.editor.supports("workspace.configuration"):
            items = [
                types.ConfigurationItem(scope_uri=folder.uri, section=editor_settings.SECTION)
                for folder in folders
            ]
            try:
                answers += (
                    await self.editor.server.workspace_configuration_async(types.ConfigurationParams(items))
                    or ()
                )
            except JsonRpcException as error:
                log.warning("The client gave no settings: %s", error)
        for index, folder in enumerate(folders):
            answer = answers[index] if index < len(answers) else None
            folder.settings = self.initial_settings | (
                self._pushed_settings if answer is None else editor_settings.read(answer)
            )
            for complaint in editor_settings.complaints(folder.settings):
                self.editor.warn_once(complaint)
