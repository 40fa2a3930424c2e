"""One repository, and the pipeline over it: scan, judge, plan, apply."""

import contextlib
import copy
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import field, replace
from pathlib import Path
from typing import Any, Protocol

from worktidy import agents
from worktidy.app import before_remove, folders_elsewhere
from worktidy.app.state_files import BatchUndoLog
from worktidy.core import plan, wording
from worktidy.core.errors import BadInput, DamagedFile
from worktidy.core.facts import Obstacle, Scan, item_id
from worktidy.core.hints import Note, UndoHint
from worktidy.core.model import Control, Kind, LeftoverProcess, Problem, PullRequest, Records, Unit
from worktidy.core.plan import Plan
from worktidy.core.reasons import Reason, Why
from worktidy.core.results import Inventory, Outcome, UndoOutcome
from worktidy.core.selection import AllOwned, Items, Selection
from worktidy.core.settings import Settings
from worktidy.core.value import Value
from worktidy.git.repository import Repository, discover
from worktidy.scan import settings_files
from worktidy.scan.inspection import Inspection
from worktidy.scan.scanner import Scanner, WatchedScan
from worktidy.scan.watch import Watch
from worktidy.trash import history
from worktidy.trash.remove.apply import Recheck, Title, Trashing
from worktidy.trash.restore.operation import recover
from worktidy.trash.store import damage
from worktidy.trash.store.trash_folder import Store

_UNWATCHED = Control()
_SECONDS_BETWEEN_JUDGINGS = 30  # items grow idle, and processes come and go, with no file changing


class Network(Protocol):
    def update_from_network(
        self, project: "Project", names: Sequence[str] | None, cwd: Path | None, *, wants_fetch: bool
    ) -> Mapping[str, PullRequest] | None:
        """Fetch and ask about pull requests, as enabled. Return the latter, if they were asked about."""


class Context(Value):
    """What a front end supplies to every repository that it works in."""

    online: Network | None = None  # None keeps a command off the network
    busy: Callable[[], Mapping[Path, str]] = dict  # the unsaved files, each with a clause that says so
    editor_settings: Callable[[Path], Mapping[str, Any]] = lambda git_dir: {}
    pull_requests: Mapping[Path, Mapping[str, PullRequest]] = field(default_factory=dict)  # by git folder
    start_expiry: "Callable[[Project], object]" = lambda project: None  # called after each cleanup
    progress: Callable[[str, int, int], None] = Control().progress  # of working out a preview
    agent: str | None = None  # the agent that is asking, which the journal records
    undo_log: BatchUndoLog | None = None
    is_approved: bool = False  # nobody will be asked, so a preview needs no sizes
    is_unattended: bool = False  # nobody reads the result either, as in a hook or a nightly job


NO_FRONT_END = Context()


class Project:
    """A repository's items, and the trash that they can go into."""

    of_strays = False  # see `strays.py`
    stray_folders: Sequence[Path] = ()
    watched_records = agents.WATCHED

    def __init__(self, repository: Repository, context: Context, lock_timeout: float | None = None) -> None:
        self.repository = repository
        self.root = repository.root
        self.git_dir = repository.git_dir
        self.context = context
        self.store = Store(repository, lock_timeout)
        self.outputs: Mapping[Path, tuple[str, ...]] = {}  # tools' folders, by checkout, at the last status
        self._busy = context.busy
        self._scanner = Scanner(repository, context.busy, history.FormerWorktrees(self.store))
        self._scanner.pull_requests = context.pull_requests.get(self.git_dir, {})
        self._is_outdated: Callable[[], bool] = lambda: True

    @classmethod
    def open(cls, folder: Path, context: Context = NO_FRONT_END) -> "Project":
        """Open the repository that the folder lies in."""
        return cls(discover(folder), context)

    def with_context(self, context: Context) -> "Project":
        """Return this project for one command. The two share their locks and what they have read."""
        project = copy.copy(self)
        project.context = context
        return project

    @property
    def has_trash(self) -> bool:
        return os.path.exists(self.store.folder)

    def settings(self) -> Settings:
        return settings_files.load(self.root, self.context.editor_settings(self.git_dir))

    def update_from_network(
        self, names: Sequence[str] | None = None, cwd: Path | None = None, *, wants_fetch: bool = False
    ) -> None:
        """Go to the network, if that is asked for or set. Nothing else here does."""
        if self.context.online:
            answers = self.context.online.update_from_network(self, names, cwd, wants_fetch=wants_fetch)
            self._scanner.pull_requests = self.pull_requests if answers is None else answers

    def update_in_background(self, online: Network) -> None:
        """Like `update_from_network`, but another thread may scan meanwhile."""
        known = {self.git_dir: self.pull_requests}
        twin = Project(self.repository, replace(self.context, online=online, busy=dict, pull_requests=known))
        twin.update_from_network()
        self._scanner.pull_requests = twin.pull_requests

    @property
    def pull_requests(self) -> Mapping[str, PullRequest]:
        """The pull requests that the network last reported, which every later scan and plan goes by."""
        return self._scanner.pull_requests

    def forget_pull_requests(self) -> None:
        self._scanner.pull_requests = {}

    def status(self) -> Inventory:
        """Read everything anew, and return every item with its verdict."""
        return self._scan(reuse=False)[0]

    def refresh(
        self, changed: Iterable[Path] = (), on_cheap_facts: Callable[[Inventory], None] | None = None
    ) -> Inventory:
        """Like `status`, but it reads again only what has changed, or holds one of these paths."""
        self._scanner.forget(changed)
        started = time.time_ns()
        inventory, is_outdated = self._scan(reuse=True, on_cheap_facts=on_cheap_facts)
        own_files = (*settings_files.files(self.root), self.store.journals, self.store.pending_folder)
        watch = Watch(own_files, started)
        self._is_outdated = lambda: watch.changed() or is_outdated()
        return inventory

    def has_changed(self) -> bool:
        """Return whether the last `refresh` is outdated. It runs no git."""
        return self._is_outdated()

    def claims_in(self, path: Path, unsaved_text: str) -> Records | None:
        """Return what an agent tool's file would record if it had this text, or None for any other file."""
        return agents.claims_in(path, unsaved_text, self.root)

    def list_items(self) -> Scan:
        """Return every item with its cheap facts alone."""
        return self.listing().result

    def listing(self) -> WatchedScan:
        """Like `list_items`, with the refs and config that were read. Strays have none."""
        return self._scanner.list_items(self.settings(), reuse=True)

    def examine(self, selection: Selection, *, reuse: bool = False) -> Scan:
        """Return every item with its cheap facts, and the selected ones with their costly facts too."""
        settings = self.settings()
        listed = self._scanner.list_items(
            settings, reuse=reuse, spare_caller=selection.spare_caller, extra=selection.edits
        )
        return self._scanner.examine(listed, settings, selection.among(listed.result), reuse=reuse).result

    def inspect(self) -> Inspection:
        """Begin a fresh scan, in which single items can then be read in full."""
        return Inspection(self.repository, self._scanner, self.settings())

    def plan(self, selection: Selection, *, reuse: bool = False) -> Plan:
        scan, settings = self.examine(selection, reuse=reuse), self.settings()
        made = plan.make_plan(scan, settings.idle_days, selection)
        is_forced_by_name = selection.force and isinstance(selection.scope, Items)
        if (self.context.is_unattended or self.context.agent) and not is_forced_by_name:
            made = history.without_restored(made, self.store)
        if selection.stop and isinstance(selection.scope, AllOwned):
            made = replace(made, other_leftovers=self._leftovers_of_removed_worktrees(scan))
        if selection.folders_elsewhere:
            made = folders_elsewhere.add_to(made, scan, self.store)
        return replace(made, before_remove=settings.before_remove)

    def run_hook(self, approved: Plan, control: Control) -> Plan:
        """Run the user's `before_remove` command, and return the plan without the steps that it stopped."""
        if not approved.before_remove_steps:
            return approved
        return before_remove.run_command(approved, control, self._recheck(approved.selection))

    def _recheck(self, selection: Selection, exempt: Set[str] = frozenset()) -> Recheck:
        settings = self.settings()
        return lambda items: self._scanner.changes(
            [facts for facts in items if facts.id not in exempt],
            settings,
            spare_caller=selection.spare_caller,
            even_if_in_use=selection.even_if_in_use,
        )

    def apply(
        self,
        approved: Plan,
        title: Title,
        control: Control = _UNWATCHED,
        *,
        automatic: bool = False,
        just_confirmed: Set[str] = frozenset(),
    ) -> Outcome:
        """Take the lock, plan again, and move to the trash each approved item that has not changed.

        `just_confirmed` are items that the caller checked a moment ago, and has since taken files from.
        """
        if not approved.steps:
            return replace(approved.preview, dry_run=False)
        with self.locked(control) as recovered:
            if not just_confirmed:
                approved = approved.confirmed_by(self.plan(approved.selection, reuse=True))
            ready = self.run_hook(approved, control).with_notes(*recovery_notes(recovered))
            recheck = self._recheck(approved.selection, just_confirmed)
            trashing = Trashing(self.store, ready, title, control, recheck)
            if log := None if automatic else self.context.undo_log:
                log.begin(self.root, trashing.operation.name)
            done = trashing.run(automatic=automatic, agent=self.context.agent)
            notes = [*done.notes, *(log.end(self.root, took_something=bool(done.operation)) if log else ())]
        ran = {step.id for step in approved.before_remove_steps} & {step.id for step in ready.steps}
        if staying := [item.name for item in (*done.kept, *done.failed) if item.id in ran]:
            notes.append(Note(f"your before_remove command had already run in {wording.short_list(staying)}"))
        return replace(done, notes=tuple(notes))

    def start_expiry(self) -> None:
        """Have the front end delete, in the background, what has expired in the trash."""
        if self.has_trash:
            self.context.start_expiry(self)

    def recover(self, *, dry_run: bool = False) -> tuple[Note, ...]:
        """Deal with an interrupted command, if there is one, and say what was done."""
        if dry_run or not self.store.pending():
            return ()
        with self.locked() as recovered:
            return recovery_notes(recovered)

    @contextlib.contextmanager
    def locked(self, control: Control = _UNWATCHED) -> Iterator[UndoOutcome | None]:
        """Hold the repository's lock, which a thread may take again. It yields what it had to recover."""
        with self.store.locked(control) as is_outermost:
            yield recover(self.store, self.discard) if is_outermost else None

    def discard(self, worktree: Path, *, force: bool) -> bool:
        """Move the worktree of a `start` that failed to the trash. Return whether it went."""
        scope = Items((item_id(Kind.WORKTREE, worktree),))
        made = self.plan(Selection(scope, force=force, keep_branches=True, even_if_in_use=force))
        made = replace(made, before_remove=None)  # nothing was started in it
        return bool(self.apply(made, lambda _: f"Failed start of {worktree.name}", automatic=True).removed)

    def _scan(
        self, *, reuse: bool, on_cheap_facts: Callable[[Inventory], None] | None = None
    ) -> tuple[Inventory, Callable[[], bool]]:
        settings, faults = Settings(), []
        try:
            settings = self.settings()
        except DamagedFile as error:
            faults.append(Problem.from_error(error))
        except BadInput as error:
            faults.append(Problem(self.root, str(error)))

        def report_early(scan: Scan) -> None:
            if on_cheap_facts:
                on_cheap_facts(self._inventory(scan, settings, faults))

        scan, is_outdated = self._examine_all(settings, report_early, reuse=reuse)
        inventory = self._inventory(scan, settings, faults)
        of_items = (process for item in inventory.items for process in item.processes)
        processes = (*of_items, *self._leftovers_of_removed_worktrees(scan))
        return replace(inventory, processes=processes, of_strays=self.of_strays), is_outdated

    def _examine_all(
        self, settings: Settings, on_cheap_facts: Callable[[Scan], None], *, reuse: bool
    ) -> tuple[Scan, Callable[[], bool]]:
        """Return every item with all its facts, and a function that tells when those are outdated."""
        listed = self._scanner.list_items(settings, reuse=reuse)
        on_cheap_facts(listed.result)
        watched = self._scanner.examine(listed, settings, listed.result.facts, reuse=reuse)
        scan = watched.result
        checkouts = (facts for facts in scan.checkouts if not facts.gone)
        self.outputs = {facts.path: facts.rebuildable for facts in checkouts if facts.path}
        return scan, lambda: time.time() - scan.time > _SECONDS_BETWEEN_JUDGINGS or watched.is_outdated()

    def _leftovers_of_removed_worktrees(self, scan: Scan) -> tuple[LeftoverProcess, ...]:
        return history.leftovers_of_removed_worktrees(scan, self.store, self._busy())

    def _inventory(self, scan: Scan, settings: Settings, faults: Sequence[Problem]) -> Inventory:
        """Judge every item. While the settings have `faults`, all are protected."""
        if faults:
            blocked = (Obstacle(Reason(Why.UNREADABLE, "the settings cannot be read, and may protect it")),)
            protected = (replace(facts, protections=facts.protections or blocked) for facts in scan.facts)
            scan = replace(scan, facts=tuple(protected))
        problems = (*faults, *scan.problems, *(damage.problems(self.store) if self.has_trash else ()))
        items, units = tuple(plan.judge_all(scan, settings.idle_days)), tuple(scan.units.values())
        return Inventory(self.root, scan.target, items, units, problems, _registrable(scan))


def _registrable(scan: Scan) -> dict[str, Unit]:
    """Return, by id, the unit under which each unregistered worktree could be registered."""
    registry = agents.registry(scan.root)
    unregistered = (f for f in scan.facts if f.entry and not f.gone and not any(c.entry for c in f.claims))
    units = scan.units.values()
    return {facts.id: unit for facts in unregistered if (unit := registry.unit_for(facts, units))}


def recovery_notes(recovered: UndoOutcome | None) -> tuple[Note, ...]:
    """Return the notes that tell the user what became of an interrupted command."""
    if not recovered:
        return ()
    remains = Note("a part of it is still in the trash", (UndoHint(recovered.operation),))
    return (*recovered.notes, remains) if recovered.kept or recovered.failed else recovered.notes
