"""Reads and edits the registry, the file in which an agent tool lists its worktrees by phase."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from worktidy import agents
from worktidy.app import item_names
from worktidy.app.commands.cleanup import Removal, RemovalRequest
from worktidy.app.flow import Answer, FlowState, Job, Proposal, Request
from worktidy.app.project import Project
from worktidy.core.errors import BadInput
from worktidy.core.hints import Note
from worktidy.core.model import EntryDrop, Kind, Registered
from worktidy.core.plan import Plan
from worktidy.core.results import Registration, RegistryListing, Repaired, Unregistered
from worktidy.core.selection import Items, Selection
from worktidy.git.refs import HEADS
from worktidy.system.files import fs
from worktidy.trash.store import registry_edits

_NOTHING = Plan(Selection(Items()))


class ListRegistry(Request):
    def begin(self, project: Project) -> RegistryListing:
        registry = agents.registry(project.root)
        return RegistryListing(registry.path, tuple(registry.entries()))


class Register(Request):
    """Adds an entry for a worktree with its branch, or a branch alone. An existing entry stays as it is."""

    unit: str
    name: str
    cwd: Path

    def begin(self, project: Project) -> Job:
        return Job("Register", lambda _: self._run(project), stoppable=False)

    def _run(self, project: Project) -> Registration:
        registry = agents.registry(project.root)
        facts = item_names.resolve(project.list_items(), self.name, self.cwd)
        if facts.kind not in (Kind.WORKTREE, Kind.BRANCH):
            raise BadInput(f"{self.name} is no worktree or branch, so it cannot be registered")
        worktree, branch = facts.path if facts.entry else None, facts.branch
        if not (worktree or branch):
            raise BadInput("the main checkout is on no branch, so there is nothing to register")

        def matching() -> list[Registered]:
            return [e for e in registry.entries(self.unit) if (e.worktree, e.branch) == (worktree, branch)]

        with project.locked():
            if is_new := not matching():
                registry_edits.add(project.repository, [registry.new_entry(self.unit, worktree, branch)])
            return Registration(matching()[0], is_new)


class Unregister(RemovalRequest):
    """Drops entries. Their worktrees and branches stay, so it does not ask."""

    unit: str
    name: str | None  # None for all of the unit's entries
    cwd: Path

    def begin(self, project: Project) -> FlowState:
        state = super().begin(project)
        return state.accept(Answer()) if isinstance(state, Proposal) else state

    def removal(self, project: Project) -> Removal:
        registry = agents.registry(project.root)
        chosen = registry.entries(self.unit)
        label = f"{registry.noun} {self.unit}"
        if self.name is not None and not (chosen := self._entries_for(project, chosen, self.name)):
            raise BadInput(f"{label} has no registry entry for {self.name}")
        edits = tuple(map(registry.drop, chosen))
        plan = project.plan(Selection(Items(edits=edits))) if edits else _NOTHING
        title = f"Unregister from {label}"
        return Removal(project, plan, lambda _: title, outcome_type=Unregistered, subject=label)

    def _entries_for(self, project: Project, candidates: Sequence[Registered], item: str) -> list[Registered]:
        """Return the entries for an item. It may be gone, so their own paths and branches are tried first."""
        path = fs.canonical(self.cwd / item) if "\0" not in item else None
        branch = item.removeprefix(HEADS)
        if found := [e for e in candidates if e.branch == branch or (e.worktree and e.worktree == path)]:
            return found
        try:
            facts = item_names.resolve(project.list_items(), item, self.cwd)
        except BadInput:
            return []
        named = [facts.state.entry] if isinstance(facts.state, EntryDrop) else [c.entry for c in facts.claims]
        return [each for each in candidates if each.entry in named]


class RepairRegistry(RemovalRequest):
    """Moves a damaged registry to the trash, and writes a new one with the entries that can be read."""

    def removal(self, project: Project) -> Removal:
        plan = _NOTHING
        if repair := agents.registry(project.root).repair():
            made = project.plan(Selection(Items(edits=repair[:1]), force=True))
            plan = replace(made, notes=tuple(map(Note, repair[1])), problems=())
        return Removal(project, plan, lambda _: "Repair the registry", outcome_type=Repaired)
