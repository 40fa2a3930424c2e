"""The usual source of a project's items: a scan of its repository. `strays.py` has the other source."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from worktidy.app import folders_elsewhere, leftovers
from worktidy.core.facts import Scan
from worktidy.core.model import Kind
from worktidy.core.plan import Plan
from worktidy.core.selection import AllOwned, Selection
from worktidy.core.settings import Settings
from worktidy.scan.scanner import Scanner
from worktidy.trash.store.trash_folder import Store

_SECONDS_BETWEEN_JUDGINGS = 30  # items grow idle, and processes come and go, with no file changing


class RepositoryItems:
    def __init__(self, scanner: Scanner, store: Store, busy: Callable[[], Mapping[Path, str]]) -> None:
        self.outputs: Mapping[Path, tuple[str, ...]] = {}  # tools' folders, by checkout, at the last scan
        self._scanner = scanner
        self._store = store
        self._busy = busy

    def list_items(self, settings: Settings) -> Scan:
        return self._scanner.list_items(settings, reuse=True).result

    def examine(self, settings: Settings, selection: Selection, *, reuse: bool) -> Scan:
        """Return every item with its cheap facts, and the selected ones with their costly facts too."""
        listed = self._scanner.list_items(
            settings, reuse=reuse, spare_caller=selection.spare_caller, extra=selection.edits
        )
        return self._scanner.examine(listed, settings, selection.among(listed.result), reuse=reuse).result

    def examine_all(
        self, settings: Settings, on_cheap_facts: Callable[[Scan], None], *, reuse: bool
    ) -> tuple[Scan, Callable[[], bool]]:
        """Return every item with all its facts, and a function that tells when those are outdated."""
        listed = self._scanner.list_items(settings, reuse=reuse)
        on_cheap_facts(listed.result)
        watched = self._scanner.examine(listed, settings, listed.result.facts, reuse=reuse)
        scan = watched.result
        checkouts = (facts for facts in scan.facts if facts.kind is not Kind.STATE and not facts.gone)
        self.outputs = {facts.path: facts.rebuildable for facts in checkouts if facts.path}
        return scan, lambda: time.time() - scan.time > _SECONDS_BETWEEN_JUDGINGS or watched.is_outdated()

    def with_extras(self, plan: Plan, scan: Scan) -> Plan:
        """Add what a plan's selection asks for besides the scan's items: processes, and folders elsewhere."""
        selection = plan.selection
        if selection.stop and isinstance(selection.scope, AllOwned):
            plan = replace(
                plan, other_leftovers=leftovers.of_removed_worktrees(scan, self._store, self._busy())
            )
        return folders_elsewhere.add_to(plan, scan, self._store) if selection.folders_elsewhere else plan
