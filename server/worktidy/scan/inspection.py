"""Examines a few items in full, even protected ones. It changes nothing."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from worktidy.core.dependencies import Dependencies
from worktidy.core.facts import Facts, Scan
from worktidy.core.model import Kind
from worktidy.core.reasons import Why
from worktidy.core.settings import Settings
from worktidy.git import refs
from worktidy.git.repository import Repository
from worktidy.scan import at_risk
from worktidy.scan.at_risk import FilesAtRisk
from worktidy.scan.checkouts import contents
from worktidy.scan.commits.own_history import OwnHistory
from worktidy.scan.files.rules import FileRules, litter_of
from worktidy.scan.scanner import Scanner

# With these reasons, the files at an item's path may not be its own.
_MISPLACED = (Why.MOVED, Why.OUT_OF_REACH, Why.NOT_THIS_REPOSITORY, Why.NOT_A_WORKTREE)


class Inspection:
    def __init__(self, repository: Repository, scanner: Scanner, settings: Settings) -> None:
        self.repository = repository
        self.settings = settings
        self._scanner = scanner
        self._watched = scanner.list_items(settings, reuse=False)

    @property
    def scan(self) -> Scan:
        return self._watched.result

    def examine(self, ids: Collection[str]) -> None:
        """Examine these items and all that their verdicts depend on, to get a whole scan's verdicts."""
        seen: set[str] = set()
        pending = set(ids)
        while pending:
            seen |= pending
            wanted = [facts for facts in self.scan.facts if facts.id in pending]
            self._watched = self._scanner.examine(self._watched, self.settings, wanted, reuse=False)
            pending = set(self._related_ids(pending)) - seen

    def _related_ids(self, ids: Collection[str]) -> Iterator[str]:
        dependencies = Dependencies(self.scan, lambda _: True)
        branches = {f"{refs.HEADS}{f.branch}": f.id for f in self.scan.facts if f.kind is Kind.BRANCH}
        for facts in (facts for facts in self.scan.facts if facts.id in ids):
            yield from dependencies.needs_of(facts)
            yield from (dependent.id for dependent in facts.dependents)
            yield from (
                branches[ref] for held in facts.reachable_commits for ref in held.refs if ref in branches
            )

    def facts_of(self, identity: str) -> Facts:
        """Return an item's full facts, examining it now if the scan skipped it as protected."""
        facts = next(facts for facts in self.scan.facts if facts.id == identity)
        if facts.examined or _is_protected_by(facts, *_MISPLACED):
            return facts
        if _is_protected_by(facts, Why.MAIN_CHECKOUT):
            return self._examine_main_checkout(facts)
        unprotected = replace(facts, protections=())
        scan = self._scanner.examine(self._watched, self.settings, [unprotected], reuse=False).result
        found = next(each for each in scan.facts if each.id == identity)
        return replace(found, protections=(*facts.protections, *found.protections))

    def _examine_main_checkout(self, facts: Facts) -> Facts:
        entry = self.repository.git_dir
        facts = replace(facts, entry=entry, litter=litter_of(self.settings))
        found = contents.read_worktree(entry, self.repository.root, self._rules(facts))
        return replace(facts, examined=True, tip=found.head, work=found.work, work_files=found.files)

    def history(self, facts: Facts) -> OwnHistory:
        return OwnHistory(self.repository, self._watched.state, facts, self.scan.target)

    def risks(self, facts: Facts) -> FilesAtRisk:
        if facts.state:
            return at_risk.state_files_at_risk(facts.state.paths, self.repository.root)
        if facts.path is None:
            return FilesAtRisk()
        if _is_protected_by(facts, *_MISPLACED):
            return FilesAtRisk(gaps=(f"its files were not read: {facts.protections[0].reason.message}",))
        return at_risk.files_at_risk(self.repository, facts, self._rules(facts))

    def _rules(self, facts: Facts) -> FileRules:
        rules = self._scanner.rules_for(facts, self.settings)
        return replace(rules, main=None) if rules.main == rules.home else rules  # no file is its own copy


def _is_protected_by(facts: Facts, *codes: Why) -> bool:
    return any(obstacle.reason.code in codes for obstacle in facts.protections)
