"""The repositories that an editor follows besides its own: those below a folder, or all that are known."""

from pathlib import Path

from worktidy.app.batch.discovery import RepositorySearch, SearchScope, open_project
from worktidy.app.batch.running import in_each
from worktidy.app.project import Context, Project
from worktidy.core.model import Control
from worktidy.scan.checkouts import search
from worktidy.system.files import fs

_EDITOR_LEVELS = 3  # enough for host/owner/name. Nobody asked for this search, so it must end soon.


def projects_below(folder: Path, context: Context) -> list[Project]:
    found = RepositorySearch.among(search.checkouts_below(folder, _EDITOR_LEVELS), SearchScope(folder))
    return [project for project in _opened(found, context) if not project.of_strays]


def projects_everywhere(context: Context) -> list[Project]:
    return _opened(RepositorySearch.run(SearchScope(), Control()), context)


def folder_stamp(folder: Path) -> object:
    """Return a value that changes when a repository appears directly in the folder, or leaves it."""
    folders = (each for each in fs.children(folder) if each.is_dir(follow_symlinks=False))
    return {each.name for each in folders if fs.stamp(Path(each, ".git", "HEAD"))}


def _opened(found: RepositorySearch, context: Context) -> list[Project]:
    def open_at(root: Path) -> Project:
        return open_project(root, context, found.stray_folders, lock_timeout=None)

    projects = (each for _, each in in_each(found.roots, open_at, Control()) if isinstance(each, Project))
    return sorted(projects, key=lambda project: (project.of_strays, project.root))
