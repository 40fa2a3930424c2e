"""Runs a survey of one repository, and remembers enough to make the next one cheap."""

import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from worktidy import fs, harnesses, textfile
from worktidy.facts import Facts, Survey
from worktidy.git import index, worktrees
from worktidy.git.repository import Repository
from worktidy.git.runner import GitError
from worktidy.model import Checkout, Kind, Problem, Reason, Records, Scene, StateFiles
from worktidy.settings import Settings
from worktidy.settings import files as settings_files
from worktidy.survey import examiner, git_state, location, processes, state_files
from worktidy.survey.examiner import Examiner
from worktidy.survey.git_state import GitState
from worktidy.survey.landings import Landings
from worktidy.survey.liveness import Liveness
from worktidy.survey.location import Neighbourhood
from worktidy.survey.outline import Outline
from worktidy.survey.protection import Protection
from worktidy.survey.watch import Memo, Watch


@dataclass(frozen=True)
class Scan:
    """A survey, and what would outdate it."""

    survey: Survey
    state: GitState
    landings: Landings
    watches: tuple[Watch, ...]
    pids: frozenset[int]

    def is_outdated(self) -> bool:
        return any(watch.changed() for watch in self.watches) or not all(map(processes.is_alive, self.pids))


class Surveyor:
    def __init__(self, repository: Repository, busy: Callable[[], Mapping[Path, str]]) -> None:
        self._repository = repository
        self._busy = busy
        self._examiner = Examiner(repository)
        self._state: Memo[GitState] = Memo()
        self._landings: Memo[Landings] = Memo()
        self._records: Memo[Records] = Memo()
        self._tracked: Memo[list[str]] = Memo()

    def forget(self, changed: Iterable[Path]) -> None:
        self._examiner.forget(changed)

    def outline(
        self, settings: Settings, *, reuse: bool, spare_caller: bool = False, extra: Sequence[StateFiles] = ()
    ) -> Scan:
        """The cheap facts. With `reuse`, what seems unchanged is not read again."""
        repository, root = self._repository, self._repository.root
        started = time.time_ns()
        state, state_watch = self._state.get(
            None,
            lambda: git_state.read(repository),
            lambda read: git_state.sources(repository, read),
            reuse=reuse,
        )
        landings, _ = self._landings.get(
            (state, settings.target_branch),
            lambda: Landings(repository, state, settings.target_branch),
            lambda _: (),
            reuse=True,
        )
        neighbourhood, records, records_watch = self._read_records(state, reuse)
        units = {unit.owner: unit for unit in records.units}
        folders = [*(worktree.path for worktree in state.linked), *neighbourhood.leftovers()]
        self._examiner.set_checkouts(state.reference_checkout(landings.target), folders)
        liveness = Liveness(folders, self._busy(), spare_caller=spare_caller)
        protection = Protection(root, state, landings.target, records.units, settings.protect)
        facts = Outline(
            repository, state, neighbourhood, records.claims, units, protection, liveness, settings.litter
        ).facts()
        facts += list(state_files.stale_entries(records.claims, facts, root, liveness))
        groups = list({state_files.id_of(group): group for group in (*records.state, *extra)}.values())
        tracked = self._tracked_among([path for group in groups for path in group.paths], reuse)
        facts += [state_files.describe(group, root, tracked, liveness) for group in groups]

        problems = records.problems
        if settings.target_branch and not landings.target_exists():
            problems += (_missing_target(root, settings.target_branch),)
        executors = [
            (unit.owner, unit.executor_pid) for unit in records.units if unit.executor_pid is not None
        ]
        dead = frozenset(owner for owner, pid in executors if not processes.is_alive(pid))
        survey = Survey(root, time.time(), landings.target, tuple(facts), units, dead, problems)
        places = Watch((*neighbourhood.folders, *(os.path.join(f, ".git") for f in folders)), started)
        return Scan(survey, state, landings, (state_watch, records_watch, places), frozenset(liveness.alive))

    def examine(self, scan: Scan, settings: Settings, wanted: Iterable[Facts], *, reuse: bool) -> Scan:
        """Add the costly facts of the wanted items. What is protected needs none."""
        survey = scan.survey
        needed = [facts for facts in wanted if not facts.examined and not facts.protections]
        examined, watches = self._examiner.examine(
            needed, scan.state, scan.landings, settings.rebuildable, reuse=reuse
        )
        by_id = {facts.id: facts for facts in examined}
        survey = replace(survey, facts=tuple(by_id.get(facts.id, facts) for facts in survey.facts))
        return replace(scan, survey=survey, watches=(*scan.watches, *watches))

    def changes(
        self, items: Sequence[Facts], settings: Settings, *, spare_caller: bool, even_if_in_use: bool
    ) -> dict[str, Reason]:
        """Why each of these checkouts or state items is no longer as it was surveyed."""
        checkouts = [facts for facts in items if facts.kind is not Kind.STATE]
        with ThreadPoolExecutor(examiner.workers()) as pool:
            found = list(pool.map(lambda facts: self._change_in(facts, settings, even_if_in_use), items))
        changes = {facts.id: reason for facts, reason in zip(items, found, strict=True) if reason}
        if checkouts and not even_if_in_use:
            paths = [facts.path for facts in checkouts if facts.path]
            liveness = Liveness(paths, self._busy(), spare_caller=spare_caller)
            for facts, path in zip(checkouts, paths, strict=True):
                if uses := liveness.in_checkout(path, facts.entry)[0]:
                    changes[facts.id] = uses[0].reason
        return changes

    def _change_in(self, facts: Facts, settings: Settings, even_if_in_use: bool) -> Reason | None:
        if facts.state:
            same = state_files.fingerprint(facts.state) == facts.fingerprint
            return None if same else Reason("changed", "it changed after the preview")
        assert facts.path
        if facts.gone:
            in_place = not os.path.lexists(facts.path)
        else:
            in_place = (
                location.is_in_place(facts.path, facts.entry) if facts.entry else fs.is_folder(facts.path)
            )
        if not in_place:
            return Reason("changed", "its folder was moved or replaced after the preview")
        if even_if_in_use and facts.uses:
            return None  # it never stands still
        reading = self._examiner.read(facts, self._examiner.rules_for(facts, settings.rebuildable))
        if reading.failure:
            return Reason("unreadable", f"it could not be read: {reading.failure}")
        if reading.contents.head != facts.tip:
            return Reason("changed", "it is at another commit than in the preview")
        if reading.contents.fingerprint != facts.fingerprint:
            now = "".join(f"; {reason.message}" for reason in reading.contents.work)
            return Reason("changed", f"its files changed after the preview{now}")
        return None

    def _read_records(self, state: GitState, reuse: bool) -> tuple[Neighbourhood, Records, Watch]:
        """Harnesses claim forgotten folders too, and their records may point to more of them."""
        branches = frozenset(state.branches)
        linked = [Checkout(w.path, w.branch, w.entry, w.lock_reason) for w in state.linked]
        neighbourhood = Neighbourhood(self._repository, state.linked)
        checkouts = (*linked, *(Checkout(path, None, None) for path in neighbourhood.leftovers()))
        scene = Scene(self._repository.root, checkouts, branches, self._tracks)
        records, watch = self._records.get(
            (checkouts, branches), lambda: harnesses.read_all(scene), lambda read: read.sources, reuse=reuse
        )
        neighbourhood.include(claim.worktree for claim in records.claims if claim.worktree)
        return neighbourhood, records, watch

    def _tracks(self, checkout: Path, name: str) -> bool:
        entry = (
            self._repository.git_dir if checkout == self._repository.root else worktrees.entry_of(checkout)
        )
        try:
            return entry is not None and index.tracks(self._repository.git_for(entry, checkout), entry, name)
        except GitError:
            return False

    def _tracked_among(self, paths: Sequence[Path], reuse: bool) -> list[str]:
        root = self._repository.root
        # By top folder, since a command line cannot hold every path.
        tops = sorted({path.relative_to(root).parts[0] for path in paths if fs.inside(path, root)})
        if not tops or self._repository.bare:
            return []
        return self._tracked.get(
            tuple(tops),
            lambda: index.tracked(self._repository.git, *tops),
            lambda _: [self._repository.git_dir / "index"],
            reuse=reuse,
        )[0]


def _missing_target(root: Path, branch: str) -> Problem:
    """It points at the line that sets it. The editor's settings have none."""
    said = f"target_branch is set to {branch}, and there is no such branch"
    for file in reversed(settings_files(root)):
        for number, row in enumerate((textfile.read_text(file) or "").split("\n"), 1):
            if row.lstrip(" \t\"'").startswith("target_branch") and branch in row:
                return Problem(file, said, number)
    return Problem(root, said)
