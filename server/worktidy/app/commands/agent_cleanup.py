"""A cleanup that an agent asks for. Naming an item only narrows it, and waives nothing."""

import functools
from collections.abc import Sequence
from dataclasses import KW_ONLY, replace
from pathlib import Path

from worktidy.app import item_names
from worktidy.app.commands.cleanup import Removal, RemovalRequest, names_of
from worktidy.app.commands.undo import Undo
from worktidy.app.flow import FlowState
from worktidy.app.online import Online
from worktidy.app.project import Project
from worktidy.core.errors import BadInput
from worktidy.core.hints import Note
from worktidy.core.model import Control, Verdict
from worktidy.core.plan import Plan
from worktidy.core.reasons import Reason, Why
from worktidy.core.results import Outcome, UndoOutcome
from worktidy.core.selection import AllOwned, Archiving, Items, OwnedAmong, Selection
from worktidy.core.settings import Settings
from worktidy.scan import settings_files
from worktidy.system.files import path_identity

_ASKED_FROM = Reason(Why.LIVE_PROCESS, "in use: the request came from it, and not from the main checkout")
_FOR_A_PERSON = Reason(Why.LONG_LIVED, "it goes only when a person asks for it")
_NONE_OF_ITS_OWN = Note("nothing of this session's is left to undo; any other operation must be named")
# Each agent starts a process of its own. These are its operations, wherever it has asked for a removal.
_made: dict[Path, set[str | None]] = {}


@functools.cache
def settings_at_startup() -> Settings:
    """The user's, as they were when agents were told whether the network is used."""
    try:
        return settings_files.load_user_settings()
    except BadInput:  # each request reports it
        return Settings()


def network() -> Online:
    """Return the network access for one request. It goes no further than agents were told at the start."""
    told = settings_at_startup()
    return Online(fetch=None if told.fetch else False, pull_requests=None if told.pull_requests else False)


class _AgentsRemoval(Removal):
    """A removal that is remembered as this agent's, for its undo."""

    def run(self, approved: Plan, control: Control) -> Outcome:
        outcome = super().run(approved, control)
        _made[self.project.git_dir].add(outcome.operation)
        return outcome


class AgentCleanup(RemovalRequest):
    names: Sequence[str] | None  # None for all that agent tools own
    cwd: Path  # where the agent says that it is, although none of its processes may stand there
    _: KW_ONLY
    archive: bool = False

    def removal(self, project: Project) -> Removal:
        project.update_from_network(self.names, self.cwd)
        plan = project.plan(Selection(AllOwned())) if self.names is None else self._of(self.names, project)
        if unowned := sum(item.has(Why.NOT_CHECKED) for item in plan.passed_over):
            said = f"items that no agent tool owns go only by their ids, and there are {unowned:,}"
            plan = plan.with_notes(Note(said))
        here = path_identity.real(self.cwd)
        own = (s for s in plan.steps if s.item.path and path_identity.is_within(here, s.item.path))
        plan = plan.without({step.id: step.stopped_by(_ASKED_FROM) for step in own})
        if not self.dry_run:
            _made.setdefault(project.git_dir, set())
        verb = "Archive" if self.archive else "Clean up"
        return _AgentsRemoval(project, plan, lambda items: f"{verb} {names_of(items)}", free=self.archive)

    def _of(self, names: Sequence[str], project: Project) -> Plan:
        scan = project.list_items()
        resolve = item_names.worktree if self.archive else item_names.resolve
        ids = tuple(resolve(scan, name, self.cwd).id for name in names)
        wanted = Selection(Items(ids), keep_branches=self.archive).among(scan)
        scope = OwnedAmong(frozenset(facts.id for facts in wanted))
        archiving = Archiving.ALL if self.archive else Archiving.NONE
        plan = project.plan(Selection(scope, keep_branches=self.archive, archiving=archiving))
        if not (on_request := tuple(facts.id for facts in wanted if facts.needs_request)):
            return plan
        # These need a person's request, so the plan does not list them.
        preview = project.plan(Selection(Items(on_request)), reuse=True).preview
        unasked = (replace(i, verdict=Verdict.ACTIVE, reasons=(_FOR_A_PERSON,)) for i in preview.removed)
        return replace(plan, kept=(*plan.kept, *unasked, *preview.kept))


class AgentUndo(Undo):
    """An agent that has cleaned up means its own last operation, and not one that another has made since."""

    def begin(self, project: Project) -> FlowState:
        if self.operation or project.git_dir not in _made:
            return super().begin(project)
        for operation in project.store.operations():
            if operation.id in _made[project.git_dir] and operation.trashed:
                return replace(self, operation=operation.id).begin(project)
        return UndoOutcome(notes=(_NONE_OF_ITS_OWN,), dry_run=self.dry_run)
