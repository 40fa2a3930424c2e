"""One repository, and the pipeline over it: scan, judge, plan, apply, undo."""

import contextlib
import functools
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from worktidy.core import plan
from worktidy.core.errors import BadInput, DamagedFile
from worktidy.core.facts import Obstacle, Scan
from worktidy.core.model import (
    Control,
    Inventory,
    Item,
    Kind,
    Outcome,
    Problem,
    Selection,
    StateFiles,
    UndoOutcome,
)
from worktidy.core.plan import Plan
from worktidy.core.reasons import Reason, Why
from worktidy.core.settings import Settings
from worktidy.git.repository import Repository, discover
from worktidy.scan import settings_files as settings
from worktidy.scan import state_files
from worktidy.scan.scanner import Scanner, WatchedScan
from worktidy.scan.watch import Watch
from worktidy.service import naming
from worktidy.system import fs, processes
from worktidy.trash.store import Store

if TYPE_CHECKING:
    from worktidy.service.history import Entry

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
        self.store = Store(repository)
        self._scanner = Scanner(repository, busy)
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

    def settings(self) -> Settings:
        return settings.load(self.root, self.editor_settings)

    def status(self, sizes: bool = False) -> Inventory:
        inventory = self._scan(reuse=False)[0]
        if not sizes:
            return inventory
        measured = self.sizes(inventory.items)
        return replace(inventory, items=tuple(replace(i, size=measured.get(i.id)) for i in inventory.items))

    def refresh(
        self, changed: Iterable[Path] = (), on_cheap_facts: Callable[[Inventory], None] | None = None
    ) -> Inventory:
        """Like `status`, but it reads again only what has changed, or holds one of these paths."""
        self._scanner.forget(changed)
        started = time.time_ns()
        inventory, watched = self._scan(reuse=True, on_cheap_facts=on_cheap_facts)
        own_files = (*settings.files(self.root), self.store.journals, self.store.pending_folder)
        self._shown = watched, Watch(own_files, started)
        return inventory

    def has_changed(self) -> bool:
        """Whether the last `refresh` is outdated. It runs no git."""
        if self._shown is None:
            return True
        watched, own_files = self._shown
        is_old = time.time() - watched.result.time > _SECONDS_BETWEEN_JUDGINGS
        return is_old or own_files.changed() or watched.is_outdated()

    def sizes(self, items: Iterable[Item]) -> dict[str, int]:
        """Of what could be cleaned: the main checkout and folders that are no worktrees are left out."""
        measurable = (
            item
            for item in items
            if item.kind is not Kind.BRANCH
            and item.path
            and not any(reason.code in (Why.MAIN_CHECKOUT, Why.NOT_A_WORKTREE) for reason in item.reasons)
        )
        return {item.id: fs.disk_size(item.files or filter(None, [item.path])) for item in measurable}

    def list_items(self) -> Scan:
        """The cheap facts alone."""
        return self._scanner.list_items(self.settings(), reuse=True).result

    def resolve(self, names: Iterable[str], cwd: Path) -> tuple[str, ...]:
        """The ids of the items that these paths, branches or ids name."""
        scan = self.list_items()
        return tuple(naming.resolve(scan, name, cwd).id for name in names)

    def loss(self, identity: str) -> str:
        """What exists only in an item, as text to read."""
        from worktidy.service import loss

        current = self.settings()
        watched = self._scanner.list_items(current, reuse=True)
        scan = self._scanner.examine(
            watched, current, plan.selected(watched.result, Selection(ids=(identity,))), reuse=False
        ).result
        return loss.describe(self.repository, scan, identity)

    def plan(self, selection: Selection, recover: bool = True, extra: Sequence[StateFiles] = ()) -> Plan:
        """`extra` is state that goes too. Without `recover`, nothing is written."""
        notes = self.recover() if recover else ()
        made = self._plan(selection, tuple(extra), reuse=False)
        return replace(made, notes=(*notes, *made.notes))

    def recover(self) -> tuple[str, ...]:
        """Deal with an interrupted operation, if there is one, and say what was done."""
        if not self.store.pending():
            return ()
        with self.locked() as recovered:
            return _told(recovered)

    def apply(self, approved: Plan, title: str, control: Control = _UNWATCHED) -> Outcome:
        from worktidy.trash.apply import apply

        if not approved.steps:
            return replace(approved.preview, dry_run=False)
        selection = approved.selection
        with self.locked(control) as recovered:
            confirmed = approved.confirmed_by(self._plan(selection, approved.extra, reuse=True))
            recheck = functools.partial(
                self._scanner.changes,
                settings=self.settings(),
                spare_caller=selection.spare_caller,
                even_if_in_use=selection.even_if_in_use,
            )
            confirmed = replace(confirmed, notes=(*_told(recovered), *confirmed.notes))
            return apply(self.store, confirmed, title, control, recheck)

    def undo(self, operation: str | None = None, control: Control = _UNWATCHED) -> UndoOutcome:
        from worktidy.trash.undo import undo

        if not self.store.folder.exists():
            return undo(self.store, operation, control)
        with self.locked(control) as recovered:
            if recovered and operation in (None, recovered.operation):
                return recovered
            outcome = undo(self.store, operation, control)
            return replace(outcome, notes=(*_told(recovered), *outcome.notes))

    def operations(self, sizes: bool = False) -> "list[Entry]":
        from worktidy.service import history

        return history.entries(self.store, sizes)

    @contextlib.contextmanager
    def locked(self, control: Control = _UNWATCHED) -> Iterator[UndoOutcome | None]:
        """Hold the repository's lock, which a thread may take again. It yields what it had to recover."""
        from worktidy.trash.undo import recover

        with self.store.locked(control) as is_outermost:
            yield recover(self.store) if is_outermost else None

    def _plan(self, selection: Selection, extra: tuple[StateFiles, ...], *, reuse: bool) -> Plan:
        current = self.settings()
        watched = self._scanner.list_items(
            current, reuse=reuse, spare_caller=selection.spare_caller, extra=extra
        )
        selection, notes = naming.complete(watched.result, selection)
        selection = replace(
            selection, ids=tuple(dict.fromkeys((*selection.ids, *map(state_files.id_of, extra))))
        )
        scan = self._scanner.examine(
            watched, current, plan.selected(watched.result, selection), reuse=reuse
        ).result
        made = plan.make(scan, current.idle_days, selection)
        return replace(made, notes=notes, extra=extra)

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
        return self._inventory(watched.result, current, fault), watched

    def _inventory(self, scan: Scan, current: Settings, fault: Problem | None) -> Inventory:
        problems = [*filter(None, [fault]), *scan.problems]
        if fault:
            blocked = Obstacle(Reason(Why.UNREADABLE, "the settings cannot be read, and may protect it"))
            scan = replace(
                scan, facts=tuple(replace(f, protections=f.protections or (blocked,)) for f in scan.facts)
            )
        for pending in self.store.pending():
            if not processes.is_alive(pending.pid):
                said = f"{'an undo' if pending.is_undo else 'a cleanup'} was interrupted; run `worktidy undo`"
                problems.append(Problem(pending.path, said))
        items = tuple(plan.assess(scan, current.idle_days))
        return Inventory(self.root, scan.target, items, tuple(scan.units.values()), tuple(problems))


def _told(recovered: UndoOutcome | None) -> tuple[str, ...]:
    if recovered and (recovered.kept or recovered.failed):
        return (
            *recovered.notes,
            f"a part of it is still in the trash: see `worktidy undo {recovered.operation}`",
        )
    return recovered.notes if recovered else ()
