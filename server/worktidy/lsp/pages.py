"""What each file holds, with the editor's unsaved changes applied."""

from pathlib import Path

from worktidy.app.project import Project
from worktidy.core.results import Inventory
from worktidy.core.value import Value
from worktidy.lsp.workspace import snapshot
from worktidy.lsp.workspace.buffers import Buffers
from worktidy.lsp.workspace.live_repository import LiveRepository
from worktidy.lsp.workspace.snapshot import Page

_BLANK = Page()


class Shown(Value):
    page: Page
    inventory: Inventory
    live: LiveRepository


class RecordFiles:
    """Parses edited records, so call it from a thread. It never waits for a scan."""

    def __init__(self, buffers: Buffers) -> None:
        self._buffers = buffers
        self._parsed: dict[tuple[Path, Path], tuple[Page, str, Page]] = {}

    def at(self, path: Path, lives: list[LiveRepository]) -> list[Shown]:
        """One page per repository: several can share a file, such as the user's settings."""
        found = []
        for live in lives:
            taken = live.snapshot
            if taken and (path in taken.pages or is_record(path, live)):
                page = self._edited(taken.pages.get(path, _BLANK), path, live.project)
                found.append(Shown(page, taken.inventory, live))
        return found

    def forget(self, path: Path) -> None:
        self._parsed = {key: value for key, value in self._parsed.copy().items() if key[0] != path}

    def _edited(self, page: Page, path: Path, project: Project) -> Page:
        buffer = self._buffers.get(path)
        if buffer is None:
            return page
        known = self._parsed.get((path, project.root))
        if not (known and known[0] is page and known[1] == buffer.text):
            known = self._parsed[path, project.root] = (
                page,
                buffer.text,
                snapshot.edited(page, path, buffer.text, project),
            )
        return known[2]


def is_record(path: Path, live: LiveRepository) -> bool:
    """Whether typing in this file can change what is shown."""
    anchored = live.snapshot is not None and path in live.snapshot.pages
    folders = {live.project.root / glob.partition("/")[0] for glob in live.project.watched_records}
    return anchored or not folders.isdisjoint(path.parents)
