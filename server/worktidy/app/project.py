"""One repository, and the pipeline over it: scan, judge, plan, apply."""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from worktidy import agents
from worktidy.app.online import Online
from worktidy.core import plan, wording
from worktidy.core.advice import Advice
from worktidy.core.errors import BadInput, DamagedFile
from worktidy.core.facts import Obstacle, Scan, item_id
from worktidy.core.hints import UndoHint
from worktidy.core.model import Control, FormerWorktree, Kind, Problem, Records, Unit
from worktidy.core.plan import Plan
from worktidy.core.pull_request import PullRequest
from worktidy.core.reasons import Reason, Why
from worktidy.core.results import Inventory, Outcome, UndoOutcome
from worktidy.core.selection import Items, Selection
from worktidy.core.settings import Settings
from worktidy.git.repository import Repository, discover
from worktidy.scan import settings_files
from worktidy.scan.scanner import Scanner, WatchedScan
from worktidy.scan.watch import Watch
from worktidy.trash import FOLDER

if TYPE_CHECKING:
    from worktidy.scan.close_look import CloseLook
    from worktidy.trash.apply import Recheck, Title
    from worktidy.trash.former import FormerWorktrees
    from worktidy.trash.store import Store

_SECONDS_BETWEEN_JUDGINGS = 30  # items grow idle, and processes come and go, with no file changing
_UNWATCHED = Control()


class Project:
    def __init__(
        self,
        repository: Repository,
        editor_settings: Mapping[str, Any],
        busy: Callable[[], Mapping[Path, str]],
    ) -> None:
        self.repository = repository
        self.root = repository.root
        self.git_dir = repository.git_dir
        self.editor_settings = editor_settings
        # Called after each cleanup. A front end sets it, since only it knows how to work in the background.
        self.start_expiry: Callable[[], object] = lambda: None
        # Hears the number of each new operation, and returns notes for the user.
        self.on_operation: Callable[[str], tuple[str, ...]] = lambda _: ()
        self.patience: float | None = None  # seconds to wait for a lock; None for as long as it takes
        self.agent: str | None = None  # the agent that is asking, which the journal records
        self.online = Online()  # a front end that outlives a command sets a new one for each
        self.outputs: Mapping[Path, tuple[str, ...]] = {}  # tools' folders, by checkout, at the last scan
        self.watched_records = agents.WATCHED
        self._scanner = Scanner(repository, busy, self._former_worktrees)
        self._opening = threading.Lock()
        self._store: Store | None = None
        self._former: FormerWorktrees | None = None
        self._shown: tuple[WatchedScan, Watch] | None = None

    @classmethod
    def open(
        cls,
        folder: Path,
        editor_settings: Mapping[str, Any] | None = None,
        busy: Callable[[], Mapping[Path, str]] = dict,
    ) -> "Project":
        """`busy` gives the files with unsaved changes, each with a clause that says so."""
        return cls(discover(folder), editor_settings or {}, busy)

    @property
    def has_trash(self) -> bool:
        """Without one, a status need not import the trash's code."""
        return os.path.exists(self.git_dir / FOLDER)

    @property
    def store(self) -> "Store":
        from worktidy.trash.store import Store

        with self._opening:  # two stores would not share their locks
            self._store = self._store or Store(self.repository, self.patience)
        return self._store

    def settings(self) -> Settings:
        return settings_files.load(self.root, self.editor_settings)

    def consult(self, names: Sequence[str] | None = None, cwd: Path | None = None) -> None:
        """Go to the network, if that is asked for or set. Nothing else here does."""
        self.online.consult(self, names, cwd)

    @property
    def pull_requests(self) -> Mapping[str, PullRequest]:
        """The last answers, which every later scan and plan goes by."""
        return self._scanner.pull_requests

    @pull_requests.setter
    def pull_requests(self, known: Mapping[str, PullRequest]) -> None:
        self._scanner.pull_requests = known

    def status(self) -> Inventory:
        return self._scan(reuse=False)[0]

    def refresh(
        self, changed: Iterable[Path] = (), on_cheap_facts: Callable[[Inventory], None] | None = None
    ) -> Inventory:
        """Like `status`, but it reads again only what has changed, or holds one of these paths."""
        self._scanner.forget(changed)
        started = time.time_ns()
        inventory, watched = self._scan(reuse=True, on_cheap_facts=on_cheap_facts)
        own_files = (*settings_files.files(self.root), self.store.journals, self.store.pending_folder)
        self._shown = watched, Watch(own_files, started)
        return inventory

    def has_changed(self) -> bool:
        """Whether the last `refresh` is outdated. It runs no git."""
        if self._shown is None:
            return True
        watched, own_files = self._shown
        is_old = time.time() - watched.result.time > _SECONDS_BETWEEN_JUDGINGS
        return is_old or own_files.changed() or watched.is_outdated()

    def claims_in(self, path: Path, unsaved_text: str) -> Records | None:
        return agents.claims_in(path, unsaved_text, self.root)

    def list_items(self) -> Scan:
        """The cheap facts alone."""
        return self.listing().result

    def listing(self) -> WatchedScan:
        return self._scanner.list_items(self.settings(), reuse=True)

    def examine(self, selection: Selection, *, reuse: bool = False) -> Scan:
        """The cheap facts, and the costly ones of what is selected."""
        settings = self.settings()
        watched = self._scanner.list_items(
            settings, reuse=reuse, spare_caller=selection.spare_caller, extra=selection.edits
        )
        return self._scanner.examine(watched, settings, selection.among(watched.result), reuse=reuse).result

    def close_look(self) -> "CloseLook":
        from worktidy.scan.close_look import CloseLook

        return CloseLook(self.repository, self._scanner, self.settings())

    def plan(self, selection: Selection, *, reuse: bool = False) -> Plan:
        scan, settings = self.examine(selection, reuse=reuse), self.settings()
        return replace(plan.make(scan, settings.idle_days, selection), before_remove=settings.before_remove)

    def run_hook(self, approved: Plan, control: Control) -> Plan:
        """What is left of the plan once `before_remove` has run."""
        if not approved.hooked:
            return approved
        from worktidy.app import before_remove

        return before_remove.run(approved, control, self._recheck(approved.selection))

    def _recheck(self, selection: Selection, exempt: Set[str] = frozenset()) -> "Recheck":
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
        title: "Title",
        control: Control = _UNWATCHED,
        *,
        automatic: bool = False,
        just_confirmed: Set[str] = frozenset(),
    ) -> Outcome:
        """`just_confirmed` are items that the caller checked a moment ago, and has since taken files from."""
        from worktidy.trash.apply import apply

        if not approved.steps:
            return replace(approved.preview, dry_run=False)
        selection = approved.selection
        with self.locked(control) as recovered:
            confirmed = (
                approved if just_confirmed else approved.confirmed_by(self.plan(selection, reuse=True))
            )
            ready = self.run_hook(confirmed, control)
            done = apply(
                self.store,
                ready.with_notes(*told(recovered)),
                title,
                control,
                self._recheck(selection, just_confirmed),
                automatic=automatic,
                agent=self.agent,
            )
            notes = [*done.notes, *(self.on_operation(done.operation) if done.operation else ())]
            ran = {step.id for step in confirmed.hooked} & {step.id for step in ready.steps}
            if staying := [item.name for item in (*done.kept, *done.failed) if item.id in ran]:
                notes.append(f"your before_remove command had already run in {wording.listing(staying)}")
            return replace(done, notes=tuple(notes))

    def expire_in_background(self) -> None:
        if self.has_trash:
            from worktidy.app import expiry

            expiry.expire_in_background(self)

    def recover(self, dry_run: bool = False) -> tuple[str, ...]:
        """Deal with an interrupted command, if there is one, and say what was done."""
        if dry_run or not (self.has_trash and self.store.pending()):
            return ()
        with self.locked() as recovered:
            return told(recovered)

    @contextlib.contextmanager
    def locked(self, control: Control = _UNWATCHED) -> Iterator[UndoOutcome | None]:
        """Hold the repository's lock, which a thread may take again. It yields what it had to recover."""
        from worktidy.trash.undo import recover

        with self.store.locked(control) as is_outermost:
            yield recover(self.store, self.discard) if is_outermost else None

    def discard(self, worktree: Path, force: bool) -> bool:
        """Take back the worktree of a `start` that failed."""
        scope = Items((item_id(Kind.WORKTREE, worktree),))
        made = self.plan(Selection(scope, force, keep_branches=True, even_if_in_use=force))
        made = replace(made, before_remove=None)  # nothing was started in it
        return bool(self.apply(made, lambda _: f"Failed start of {worktree.name}", automatic=True).removed)

    def _former_worktrees(self) -> list[FormerWorktree]:
        if not self.has_trash:
            return []
        from worktidy.trash.former import FormerWorktrees

        self._former = self._former or FormerWorktrees(self.store)
        return self._former()

    def _scan(
        self, *, reuse: bool, on_cheap_facts: Callable[[Inventory], None] | None = None
    ) -> tuple[Inventory, WatchedScan]:
        try:
            current, fault = self.settings(), None
        except BadInput as error:
            current = Settings()
            fault = Problem.of(error) if isinstance(error, DamagedFile) else Problem(self.root, str(error))
        watched = self._scanner.list_items(current, reuse=reuse)
        if on_cheap_facts:
            on_cheap_facts(self._inventory(watched.result, current, fault))
        watched = self._scanner.examine(watched, current, watched.result.facts, reuse=reuse)
        checkouts = (f for f in watched.result.facts if f.kind is not Kind.STATE and not f.gone)
        self.outputs = {f.path: f.rebuildable for f in checkouts if f.path}
        return self._inventory(watched.result, current, fault), watched

    def trash_problems(self) -> list[Problem]:
        if not self.has_trash:
            return []
        from worktidy.trash import damage

        return list(damage.problems(self.store))

    def _inventory(self, scan: Scan, current: Settings, fault: Problem | None) -> Inventory:
        problems = [*filter(None, [fault]), *scan.problems]
        if fault:
            blocked = Obstacle(Reason(Why.UNREADABLE, "the settings cannot be read, and may protect it"))
            scan = replace(
                scan, facts=tuple(replace(f, protections=f.protections or (blocked,)) for f in scan.facts)
            )
        problems += self.trash_problems()
        items, units = tuple(plan.assess(scan, current.idle_days)), tuple(scan.units.values())
        return Inventory(self.root, scan.target, items, units, tuple(problems), _registrable(scan))


def _registrable(scan: Scan) -> dict[str, Unit]:
    registry = agents.registry(scan.root)
    unregistered = (f for f in scan.facts if f.entry and not f.gone and not any(c.entry for c in f.claims))
    return {
        facts.id: unit for facts in unregistered if (unit := registry.unit_for(facts, scan.units.values()))
    }


def told(recovered: UndoOutcome | None) -> tuple[str, ...]:
    if recovered and (recovered.kept or recovered.failed):
        rest = "a part of it is still in the trash"
        way = f": see `worktidy undo {recovered.operation}`"
        return (*recovered.notes, Advice(rest, way, UndoHint(recovered.operation)))
    return recovered.notes if recovered else ()
