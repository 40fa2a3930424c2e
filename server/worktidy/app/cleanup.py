"""Moves what is finished, or what is named, to the trash."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from worktidy import agents
from worktidy.app import naming, removal
from worktidy.app.flow import Request, Stage
from worktidy.app.project import Project
from worktidy.core import wording
from worktidy.core.errors import BadRequest
from worktidy.core.facts import Facts
from worktidy.core.model import Item, Kind, Owner, StateRole
from worktidy.core.results import Outcome
from worktidy.core.selection import AllOwned, Among, Archiving, Items, Selection, StateOnRequest
from worktidy.core.value import Value


class UnitName(Value):
    """A unit as a user typed it."""

    noun: str
    text: str


Wanted = AllOwned | Among | UnitName | Owner | StateOnRequest


def wanted(
    *,
    owner: Owner | None = None,
    unowned: bool = False,
    state: bool = False,
    memory: bool = False,
    **units: str | None,
) -> Wanted:
    """What a cleanup's options ask for. `units` are by noun."""
    options: dict[str, Wanted | None] = {
        **{noun: UnitName(noun, text) for noun, text in units.items() if text is not None},
        "owner": owner,
        "state": StateOnRequest(memory) if state else None,
        "unowned": AllOwned(unowned_too=True) if unowned else None,
    }
    given = {name: each for name, each in options.items() if each}
    if len(given) > 1:
        raise BadRequest("{} and {} cannot be used together: give one, not both", *list(given)[:2])
    if memory and not state:
        raise BadRequest("{} needs {}", "memory", "state")
    return next(iter(given.values()), AllOwned())


class CleanUp(Request):
    wanted: Wanted
    force: bool = False
    failed: bool = False
    dry_run: bool = False
    free: bool = False
    archive: bool = False  # what is finished but holds work; it frees the space too
    subject: str | None = None  # what to call a scope that has no name of its own
    finished: bool = False  # narrow to the unit without naming it, so that it stays unless it is finished

    def __post_init__(self) -> None:
        if self.finished and not isinstance(self.wanted, UnitName | Owner):
            raise BadRequest("{} needs a phase or {}", "finished", "task")

    def begin(self, project: Project) -> Stage:
        notes = project.recover(self.dry_run)
        if isinstance(self.wanted, StateOnRequest):
            return self._of_state(project, self.wanted, notes)
        project.consult()
        subject = self.subject
        if isinstance(self.wanted, UnitName | Owner):
            scan, unit = project.list_items(), self.wanted
            owner = unit if isinstance(unit, Owner) else naming.owner_of(scan, unit.noun, unit.text)
            tool = agents.named(owner.tool)
            scope = tool.select(scan, owner)
            subject = (
                scan.units[owner].label if owner in scan.units else f"{tool.noun or owner.tool} {owner.unit}"
            )
            notes += () if scope.lookalikes else naming.on_unknown(scan, owner, tool.noun or owner.tool)
            own = Among(frozenset(facts.id for facts in scan.facts if owner in facts.owners))
            selection = Selection(own if self.finished else scope, self.force, self.failed)
        else:
            selection = Selection(self.wanted, self.force, self.failed)
        selection = replace(selection, archiving=Archiving.WITH_WORK) if self.archive else selection
        plan = project.plan(selection).with_notes(*notes)
        is_fruitless = self.wanted == AllOwned() and not plan.steps
        unowned = plan.unowned if is_fruitless else 0
        return removal.propose(
            project,
            plan,
            lambda items: f"Clean up {subject or names_of(items)}",
            lambda outcome: replace(outcome, subject=subject, unowned=unowned),
            dry_run=self.dry_run,
            free=self.free or self.archive,
        )

    def _of_state(self, project: Project, scope: StateOnRequest, notes: Sequence[str]) -> Stage:
        """What needs opting in is planned too, so that it can be offered."""
        menu = plan = project.plan(Selection(StateOnRequest(opt_in=True), self.force)).with_notes(*notes)
        if not scope.opt_in:
            menu = replace(menu, kept=tuple(item for item in menu.kept if item.role is not StateRole.OPT_IN))
            plan = menu.narrowed([step.id for step in menu.steps if step.item.role is not StateRole.OPT_IN])
        return removal.propose(
            project, plan, lambda _: "Clean up the state files", _as_it_is, dry_run=self.dry_run, menu=menu
        )


class Remove(Request):
    names: Sequence[str]  # ids, paths, branches or patterns
    cwd: Path
    force: bool = False
    even_if_in_use: bool = False
    spare_caller: bool = False
    dry_run: bool = False
    free: bool = False
    keep_branch: bool = False
    may_name_strays = True

    def __post_init__(self) -> None:
        if self.even_if_in_use and not self.force:
            raise BadRequest("{0} needs {1}: it works only together with {1}", "even_if_in_use", "force")

    def begin(self, project: Project) -> Stage:
        notes = project.recover(self.dry_run)
        project.consult(self.names, self.cwd)
        scan = project.list_items()
        resolve = naming.worktree if self.keep_branch else naming.resolve
        named: list[Facts] = []
        for name in self.names:
            if naming.is_pattern(scan, name, self.cwd):
                found, spared = naming.matching(scan, name, self.cwd)
                named += [facts for facts in found if not (self.keep_branch and facts.kind is Kind.BRANCH)]
                notes += spared
            else:
                named.append(resolve(scan, name, self.cwd))
        ids = tuple(dict.fromkeys(facts.id for facts in named))
        selection = Selection(
            Items(ids),
            self.force,
            keep_branches=self.keep_branch,
            even_if_in_use=self.even_if_in_use,
            spare_caller=self.spare_caller,
        )

        def title(items: Sequence[Item]) -> str:
            verb = "Force remove" if any(item.work for item in items) else "Remove"
            return f"{verb} {names_of([item for item in items if item.id in ids] or items)}"

        plan = project.plan(selection).with_notes(*notes)
        return removal.propose(project, plan, title, _as_it_is, dry_run=self.dry_run, free=self.free)


class Archive(Request):
    """Packs worktrees, whatever they hold, to be kept. Their branches stay."""

    names: Sequence[str]
    cwd: Path
    spare_caller: bool = False
    dry_run: bool = False
    may_name_strays = True

    def begin(self, project: Project) -> Stage:
        notes = project.recover(self.dry_run)
        project.consult(self.names, self.cwd)
        scan = project.list_items()
        scope = Items(tuple(naming.worktree(scan, name, self.cwd).id for name in self.names))
        selection = Selection(
            scope, keep_branches=True, spare_caller=self.spare_caller, archiving=Archiving.ALL
        )
        plan = project.plan(selection).with_notes(*notes)
        return removal.propose(
            project,
            plan,
            lambda items: f"Archive {names_of(items)}",
            _as_it_is,
            dry_run=self.dry_run,
            free=True,
        )


def names_of(items: Sequence[Item]) -> str:
    branches = {item.branch for item in items if item.path}
    return wording.listing(
        [item.name for item in items if item.path or item.branch not in branches or not item.branch]
    )


def _as_it_is(outcome: Outcome) -> Outcome:
    return outcome
