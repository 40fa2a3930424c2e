"""Answers `worktidy/loss`."""

from dataclasses import replace

from worktidy.app.commands import diffs
from worktidy.app.commands.show import ShowItem
from worktidy.app.project import Project
from worktidy.core import wording
from worktidy.core.errors import WorktidyError
from worktidy.core.model import Json
from worktidy.lsp.commands import messages


def of(project: Project, identity: str, compare: bool) -> Json:
    if not compare:
        return {"text": diffs.loss_text(project, identity)}
    shown = ShowItem(identity, project.root).begin(project)
    try:
        pairs = diffs.file_changes(project, shown)
    except WorktidyError as error:
        pairs, shown = [], replace(shown, gaps=(*shown.gaps, f"its changes could not be read: {error}"))
    changes = [each._asdict() | {"name": wording.printable(each.name)} for each in pairs]
    return {"text": messages.report_of(shown), "changes": changes}
