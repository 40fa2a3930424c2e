"""Answers `worktidy/loss`."""

from dataclasses import replace

from worktidy.app.commands import diffs
from worktidy.app.commands.show import ShowItem
from worktidy.app.project import Project
from worktidy.core import wording
from worktidy.core.errors import WorktidyError
from worktidy.core.model import Json
from worktidy.core.results import Details
from worktidy.lsp.commands import messages


def of(project: Project, identity: str, *, compare: bool) -> Json:
    if not compare:
        return {"text": diffs.loss_text(project, identity)}
    shown, changes = with_changes(project, ShowItem(identity, project.root).begin(project))
    return {"text": messages.report_of(shown), "changes": list(map(change_json, changes))}


def with_changes(project: Project, shown: Details) -> tuple[Details, list[diffs.FileChange]]:
    """Read an item's changes. If that fails, the details that are returned say so."""
    try:
        return shown, diffs.file_changes(project, shown)
    except WorktidyError as error:
        return replace(shown, gaps=(*shown.gaps, f"its changes could not be read: {error}")), []


def change_json(change: diffs.FileChange) -> Json:
    return change._asdict() | {"name": wording.printable(change.name)}
