"""Acts on rows that a user chose in a list, which may be out of date by now."""

from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from functools import partial
from pathlib import Path

from worktidy.app import removal, several
from worktidy.app.cleanup import Archive
from worktidy.app.flow import Request, Stage
from worktidy.app.machine import Opener
from worktidy.app.online import Online
from worktidy.app.project import Project
from worktidy.app.undo import Undo
from worktidy.core import wording
from worktidy.core.errors import BadInput
from worktidy.core.facts import Scan
from worktidy.core.model import Control, Item, Kind, StateRole
from worktidy.core.plan import Plan
from worktidy.core.selection import Among, Items, Selection
from worktidy.core.value import Value


class RemoveChosen(Request):
    """Each item goes on the terms that it was chosen on, and nothing goes that was not chosen."""

    if_safe: frozenset[str]
    named: frozenset[str] = frozenset()  # these need not be finished
    forced: frozenset[str] = frozenset()  # and these may hold work

    def begin(self, project: Project) -> Stage:
        notes = project.recover()
        ids = self.if_safe | self.named | self.forced
        project.consult(sorted(ids))
        followers = _followers(project.list_items(), ids)
        plan = self._plan(project, self.if_safe | followers)
        plan = replace(plan, kept=tuple(item for item in plan.kept if item.id in ids))
        return removal.propose(project, plan.with_notes(*notes), _title, lambda done: done, dry_run=False)

    def _plan(self, project: Project, if_safe: frozenset[str]) -> Plan:
        """A selection's terms hold for all of it, so stricter plans cut down the most lenient."""
        terms = [
            (if_safe, Selection(Among(if_safe | self.named | self.forced))),
            (self.named, Selection(Items((*if_safe, *self.named, *self.forced)))),
            (self.forced, Selection(Items((*if_safe, *self.named, *self.forced)), force=True)),
        ]
        allowed: set[str] = set()
        kept: dict[str, Item] = {}
        plan = Plan(terms[0][1])
        for ids, selection in (each for each in terms if each[0]):
            plan = project.plan(selection)
            allowed |= ids & {step.id for step in plan.steps}
            # What only waits for another item may go with that one.
            allowed |= ids & {item.id for item in plan.kept if item.role is StateRole.FOLLOWS_UNIT}
            kept |= {item.id: item for item in plan.kept if item.id in ids}
        plan = plan.narrowed(allowed)
        going = {step.id for step in plan.steps}
        kept = {item.id: item for item in plan.kept} | kept
        return replace(plan, kept=tuple(item for item in kept.values() if item.id not in going))


class ArchiveChosen(Request):
    ids: frozenset[str]

    def begin(self, project: Project) -> Stage:
        checkouts = (f for f in project.list_items().facts if f.kind in (Kind.WORKTREE, Kind.FOLDER))
        if not (ids := [facts.id for facts in checkouts if facts.id in self.ids]):
            raise BadInput("only a worktree or a folder can be archived, and there is none among these")
        return Archive(ids, project.root).begin(project)


class InEach(Value):
    """A request of its own for each repository, with one question and one result."""

    requests: Mapping[Path, Request]
    open: Opener
    online: Online = field(default_factory=Online)

    def begin(self, control: Control) -> Stage:
        sweep, self.online.control = several.Sweep(), control

        def begin(root: Path) -> Stage:
            request, project = self.requests[root], self.online.join(self.open(root))
            return request.begin(project if isinstance(request, Undo) else sweep.join(project))

        return several.joined({root: several.guarded(root, partial(begin, root)) for root in self.requests})


def _followers(scan: Scan, ids: frozenset[str]) -> frozenset[str]:
    """A unit's last worktree takes its signals along, or they would be the next warning."""
    owners = {owner for facts in scan.facts if facts.id in ids for owner in facts.owners}
    return frozenset(
        facts.id
        for facts in scan.facts
        if facts.state and facts.state.role is StateRole.FOLLOWS_UNIT and facts.owner in owners
    )


def _title(items: Sequence[Item]) -> str:
    checked_out = {item.branch for item in items if item.kind is Kind.WORKTREE}
    leads = [i for i in items if not (i.kind is Kind.BRANCH and i.branch in checked_out)]
    verb = "Force remove" if any(item.work for item in items) else "Remove"
    return f"{verb} {wording.listing([item.title or item.name for item in leads])}"
