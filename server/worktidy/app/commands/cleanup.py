"""Moves what is finished, or what is named, to the trash.

`CleanUp.removal` fetches, selects items and plans their removal. `Removal.propose` previews that plan and
asks, and `Removal.run` carries it out. `Remove` and `Archive` differ only in what they select.
"""

import contextlib
import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, replace
from functools import partial
from pathlib import Path

from worktidy import agents
from worktidy.app import before_remove, item_names, state_files
from worktidy.app.commands import free_space
from worktidy.app.discovery import SearchScope
from worktidy.app.flow import Answer, Batch, FlowState, Job, Proposal, Request
from worktidy.app.project import Project
from worktidy.core import wording
from worktidy.core.errors import BadRequest
from worktidy.core.facts import Facts
from worktidy.core.hints import Note, ShellHint
from worktidy.core.model import Control, Item, Kind, LeftoverProcess, Owner, StateRole
from worktidy.core.plan import DeleteBranch, Plan
from worktidy.core.results import Outcome
from worktidy.core.selection import AllOwned, Archiving, Items, OwnedAmong, Scope, Selection, StateOnRequest
from worktidy.core.value import Value
from worktidy.git import refs
from worktidy.git.commits import history
from worktidy.git.runner import Git, GitError
from worktidy.trash.remove.apply import Title

_EARLIER_TRASH = Note("the space of earlier cleanups is freed too; they can still be undone")


class UnitName(Value):
    """A unit as a user typed it."""

    noun: str
    text: str


CleanupScope = AllOwned | OwnedAmong | UnitName | Owner | StateOnRequest


def scope_from_options(
    *,
    owner: Owner | None = None,
    unowned: bool = False,
    state: bool = False,
    memory: bool = False,
    **units: str | None,
) -> CleanupScope:
    """Return the scope that a cleanup's options ask for. `units` are by noun, such as phase="3"."""
    options: dict[str, CleanupScope | None] = {
        **{noun: UnitName(noun, text) for noun, text in units.items() if text is not None},
        "owner": owner,
        "state": StateOnRequest(opt_in=memory) if state else None,
        "unowned": AllOwned(unowned_too=True) if unowned else None,
    }
    given = {name: each for name, each in options.items() if each}
    if len(given) > 1:
        raise BadRequest.clash(*list(given)[:2])
    if memory and not state:
        raise BadRequest("{} needs {}", "memory", "state")
    return next(iter(given.values()), AllOwned())


class RemovalRequest(Request, kw_only=True):
    """A request that moves items to the trash. Each kind says only what its removal is."""

    dry_run: bool = False

    @abstractmethod
    def removal(self, project: Project) -> "Removal":
        """Plan the removal, without changing anything."""

    def begin(self, project: Project) -> FlowState:
        notes = project.recover(dry_run=self.dry_run)
        removal = self.removal(project)
        plan = replace(removal.plan, notes=(*notes, *removal.plan.notes))
        return replace(removal, plan=plan).propose(dry_run=self.dry_run)


class CleanUp(RemovalRequest):
    wanted: CleanupScope
    _: KW_ONLY
    force: bool = False
    failed: bool = False
    free: bool = False
    archive: bool = False  # what is finished but holds work; it frees the space too
    subject: str | None = None  # what to call a scope that has no name of its own
    deep: bool = False  # fetch, archive, take the user's merged work, stop leftovers, and free all space
    finished: bool = False  # narrow to the unit without naming it, so that it stays unless it is finished
    stop: bool = False  # stop the leftover processes of what it takes

    def __post_init__(self) -> None:
        if self.deep and self.force:
            raise BadRequest.clash("deep", "force", "{0} archives work instead")
        if self.deep and self._narrowing_option:
            raise BadRequest.clash("deep", self._narrowing_option, "{0} cleans everything")
        if self.finished and not isinstance(self.wanted, UnitName | Owner):
            raise BadRequest("{} needs a phase or {}", "finished", "task")
        for option in ("free", "archive", "failed", "stop"):
            if getattr(self, option) and isinstance(self.wanted, StateOnRequest):
                raise BadRequest.clash("state", option, "{1} is for worktrees")

    @property
    def _narrowing_option(self) -> str | None:
        """The option that narrows it to a part of one repository, if there is one."""
        match self.wanted:
            case AllOwned():
                return None
            case UnitName(noun):
                return noun
        return "state" if isinstance(self.wanted, StateOnRequest) else "owner"

    def batch_in(self, scope: SearchScope, control: Control) -> Batch:
        if self._narrowing_option:
            raise scope.refusal("{}", self._narrowing_option)
        everything = AllOwned(unowned_too=True)
        if self.force and self.wanted == everything:
            said = "{} and {} take unmerged work of your own, so they cannot go with {}"
            raise BadRequest(said, "unowned", "force", scope.option)
        # A stray is a leftover, whoever made it.
        return Batch.of_all(scope, control, self, self if self.deep else replace(self, wanted=everything))

    def removal(self, project: Project) -> "Removal":
        if isinstance(self.wanted, StateOnRequest):
            return self._of_state(project, self.wanted)
        project.update_from_network(wants_fetch=self.deep)
        scope, subject, notes = self._resolve(project)
        selection = Selection(
            scope,
            force=self.force,
            failed=self.failed,
            archiving=Archiving.WITH_WORK if self.archive or self.deep else Archiving.NONE,
            all_merged=self.deep,
            stop=self.stop or self.deep,
            folders_elsewhere=self.deep,
        )
        return Removal(
            project,
            project.plan(selection).with_notes(*notes),
            lambda items: f"Clean up {subject or names_of(items)}",
            free=self.free or self.archive or self.deep,
            free_earlier=self.deep,
            subject=subject,
        )

    def _resolve(self, project: Project) -> tuple[Scope, str | None, tuple[Note, ...]]:
        """Return the scope of what is wanted, what to call it, and notes on a unit that is unknown."""
        if not isinstance(self.wanted, UnitName | Owner):
            return self.wanted, self.subject, ()
        scan, unit = project.list_items(), self.wanted
        owner = unit if isinstance(unit, Owner) else item_names.owner_of(scan, unit.noun, unit.text)
        tool = agents.named(owner.tool)
        scope, noun = tool.select(scan, owner), tool.noun or owner.tool
        subject = scan.units[owner].label if owner in scan.units else f"{noun} {owner.unit}"
        notes = () if scope.lookalikes else item_names.note_if_unknown(scan, owner, noun)
        of_unit = OwnedAmong(frozenset(facts.id for facts in scan.facts if owner in facts.owners))
        return of_unit if self.finished else scope, subject, notes

    def _of_state(self, project: Project, scope: StateOnRequest) -> "Removal":
        """Plan the files that need opting in too, so that the user can pick them."""
        menu = plan = project.plan(Selection(StateOnRequest(opt_in=True), force=self.force))
        if not scope.opt_in:
            menu = replace(menu, kept=tuple(item for item in menu.kept if item.role is not StateRole.OPT_IN))
            plan = menu.narrowed([step.id for step in menu.steps if step.item.role is not StateRole.OPT_IN])
        return Removal(project, plan, lambda _: "Clean up the state files", menu=menu)


class Removal(Value):
    """A plan on its way from the preview to the trash. Every request that removes something ends here."""

    project: Project
    plan: Plan
    title: Title  # names the operation after the items that it takes
    free: bool = False  # also give the space back
    free_earlier: bool = False  # and that of earlier cleanups too
    menu: Plan | None = None  # a larger plan, among whose steps the user may pick
    outcome_type: type[Outcome] = Outcome
    subject: str | None = None  # what to call its scope: "phase 3"

    def propose(self, *, dry_run: bool) -> FlowState:
        """Return the question to ask, or the result if this is a dry run or there is nothing to remove."""
        preview = self._described(replace(self.plan.preview, freed=0 if self.free else None))
        unchanged = replace(preview, removed=(), stopped=(), notes=self.plan.notes, dry_run=False)
        has_earlier = self.free_earlier and free_space.has_space_to_free(self.project)
        # Working out the sizes takes about as long as freeing the space.
        if self.free and (dry_run or not self.project.context.is_approved):
            preview = free_space.estimate_space(self.project, self.plan, preview, whole_trash=has_earlier)
        if has_earlier:
            preview = replace(preview, notes=(*preview.notes, _EARLIER_TRASH))
        if dry_run:
            return preview
        if not (self.plan.steps or self.plan.to_stop or has_earlier):
            self.project.start_expiry()
            return unchanged
        choices = self.menu.preview.removed if self.menu else ()
        return Proposal(preview, replace(unchanged, named_kept=False), self._accept, choices)

    def _accept(self, answer: Answer) -> Job:
        approved = self.plan
        if self.menu and answer.picked is not None:
            approved = replace(self.menu, notes=self.plan.notes).narrowed(answer.picked)
        title = self.title(approved.preview.removed) if approved.steps else "Clean up"
        return Job(title, partial(self.run, approved))

    def run(self, approved: Plan, control: Control) -> Outcome:
        """Stop leftover processes, move to the trash what has not changed since the preview, and free it."""
        stopped: tuple[LeftoverProcess, ...] = ()
        if approved.to_stop:
            current = self.project.plan(approved.selection)
            approved, stopped = before_remove.stop_leftovers(approved, current, control)
        if self.free:
            outcome = free_space.apply_and_pack(
                self.project, approved, self.title, control, whole_trash=self.free_earlier
            )
        else:
            outcome = self.project.apply(approved, self.title, control)
        if self.project.context.is_unattended:
            state_files.remember_unattended(self.project.store, outcome)
        self.project.start_expiry()
        return self._described(replace(outcome, stopped=stopped))

    def _described(self, outcome: Outcome) -> Outcome:
        left: tuple[Note, ...] = ()
        if any(item.branch for item in outcome.removed):
            with contextlib.suppress(GitError):  # the cleanup itself went well
                left = tuple(_left_to_git(self.project.repository.git, self.plan, outcome.removed))
        outcome = replace(outcome, subject=self.subject, passed_over=self.plan.passed_over, left_to_git=left)
        return self.outcome_type(**vars(outcome))


def _left_to_git(git: Git, plan: Plan, removed: Sequence[Item]) -> Iterator[Note]:
    """Name the stashes and remote branches of what is removed, which a cleanup never touches."""
    branches = {item.branch for item in removed}
    for stash in reversed(history.stashes(git)):  # so that dropping one does not renumber the next
        if (found := re.match(r"(?:WIP on|On) ([^:]+):", stash.message)) and found[1] in branches:
            drop = ShellHint(("git", "stash", "drop", stash.name), effect="deletes it")
            yield Note(f"the stash that was made on {found[1]} stays", (drop,))
    # A remote's branch of the same name counts only at the very commit that was proved merged.
    merged = {item.id for item in removed if item.merged}
    tips = {s.branch: s.tip for s in plan.steps if isinstance(s, DeleteBranch) and s.id in merged}
    for name, ref in refs.read_refs(git, refs.REMOTES).items() if tips else ():
        remote, _, branch = refs.short_name(name).partition("/")
        if ref.tip == tips.get(branch):
            delete = ShellHint(("git", "push", remote, "--delete", branch), effect="deletes it")
            yield Note(f"the merged branch {remote}/{branch} stays", (delete,))


class Remove(RemovalRequest):
    names: Sequence[str]  # ids, paths, branches or patterns
    cwd: Path
    _: KW_ONLY
    force: bool = False
    even_if_in_use: bool = False
    spare_caller: bool = False
    free: bool = False
    keep_branch: bool = False
    stop: bool = False

    def __post_init__(self) -> None:
        if self.even_if_in_use and not self.force:
            raise BadRequest("{0} needs {1}: it works only together with {1}", "even_if_in_use", "force")

    def removal(self, project: Project) -> Removal:
        project.update_from_network(self.names, self.cwd)
        scan = project.list_items()
        resolve = item_names.worktree if self.keep_branch else item_names.resolve
        named: list[Facts] = []
        notes: list[Note] = []
        for name in self.names:
            if item_names.is_pattern(scan, name, self.cwd):
                found, spared = item_names.matching(scan, name, self.cwd)
                named += [facts for facts in found if not (self.keep_branch and facts.kind is Kind.BRANCH)]
                notes += spared
            else:
                named.append(resolve(scan, name, self.cwd))
        ids = tuple(dict.fromkeys(facts.id for facts in named))
        selection = Selection(
            Items(ids),
            force=self.force,
            keep_branches=self.keep_branch,
            even_if_in_use=self.even_if_in_use,
            spare_caller=self.spare_caller,
            stop=self.stop,
        )

        def title(items: Sequence[Item]) -> str:
            return f"{removal_verb(items)} {names_of([item for item in items if item.id in ids] or items)}"

        return Removal(project, project.plan(selection).with_notes(*notes), title, free=self.free)


class Archive(RemovalRequest):
    """Takes the named worktrees off the disk, and keeps all their work. It leaves their branches."""

    names: Sequence[str]
    cwd: Path
    _: KW_ONLY
    spare_caller: bool = False
    stop: bool = False

    def removal(self, project: Project) -> Removal:
        project.update_from_network(self.names, self.cwd)
        scan = project.list_items()
        scope = Items(tuple(item_names.worktree(scan, name, self.cwd).id for name in self.names))
        wanted = Selection(
            scope, keep_branches=True, spare_caller=self.spare_caller, archiving=Archiving.ALL, stop=self.stop
        )
        return Removal(project, project.plan(wanted), archive_title, free=True)


def archive_title(items: Sequence[Item]) -> str:
    return f"Archive {names_of(items)}"


def removal_verb(items: Sequence[Item]) -> str:
    return "Force remove" if any(item.work for item in items) else "Remove"


def names_of(items: Sequence[Item]) -> str:
    """List the items, but no branch whose worktree is among them."""
    checked_out = {item.branch for item in items if item.path and item.branch}
    return wording.short_list([item.name for item in items if item.path or item.branch not in checked_out])
