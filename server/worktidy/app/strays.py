"""Worktrees whose repository is gone.

Every trash lies in a git folder, so an empty repository in the user's data folder holds theirs. They are a
`Project` on that repository with a scan of its own, and so share the code for removing, undoing and freeing.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from worktidy import agents
from worktidy.app.project import Context, Project
from worktidy.core import wording
from worktidy.core.facts import Facts, Obstacle, Scan, item_id
from worktidy.core.hints import Note
from worktidy.core.model import (
    Anchor,
    Checkout,
    Claim,
    Kind,
    LeftoverProcess,
    Owner,
    Records,
    RepositoryLayout,
    Unit,
    UnitStatus,
)
from worktidy.core.reasons import Reason, Why
from worktidy.core.selection import AllOwned, Selection
from worktidy.core.settings import Settings
from worktidy.git.checkouts import worktrees
from worktidy.git.repository import Repository
from worktidy.scan.checkouts import contents, location, search
from worktidy.scan.checkouts.search import FoundCheckout
from worktidy.scan.usage import in_use
from worktidy.scan.usage.in_use import UsageCheck
from worktidy.scan.usage.protection import by_pattern
from worktidy.scan.watch import Watch
from worktidy.system.files import fs, own_folders, path_identity

_ANOTHERS = Obstacle(Reason(Why.OUT_OF_REACH, "it belongs to another user"))


def root() -> Path:
    return path_identity.real(own_folders.in_home("data") / "strays.git")


class StraysProject(Project):
    """A project whose items are those of some folders that are strays when it looks."""

    of_strays = True

    def __init__(self, folders: Sequence[Path], context: Context, lock_timeout: float | None) -> None:
        super().__init__(Repository(root(), root(), "sha1", root()), context, lock_timeout)
        self.stray_folders = folders

    def update_from_network(self, *args: object, **options: object) -> None:
        """Do nothing, since a stray has no remote."""

    def start_expiry(self) -> None:
        """Do nothing, since a stray holds work, and never expires."""

    def recover(self, *, dry_run: bool = False) -> tuple[Note, ...]:
        if not (dry_run or self.has_trash):  # every request that changes something comes here first
            worktrees.create_bare_repository(self.git_dir)
        return super().recover(dry_run=dry_run)

    def list_items(self) -> Scan:
        return self._list(self.settings(), spare_caller=False)

    def examine(self, selection: Selection, *, reuse: bool = False) -> Scan:
        return _with_contents(self._list(self.settings(), spare_caller=selection.spare_caller), selection)

    def _examine_all(
        self, settings: Settings, on_cheap_facts: Callable[[Scan], None], *, reuse: bool
    ) -> tuple[Scan, Callable[[], bool]]:
        started = time.time_ns()
        scan = _with_contents(self._list(settings, spare_caller=False), Selection(AllOwned(unowned_too=True)))
        return scan, Watch(self.stray_folders, started).changed

    def _leftovers_of_removed_worktrees(self, scan: Scan) -> tuple[LeftoverProcess, ...]:
        return ()

    def _list(self, settings: Settings, *, spare_caller: bool) -> Scan:
        found = [each for each in map(search.checkout_at, self.stray_folders) if each and each.is_orphaned]
        usage = UsageCheck([each.folder for each in found], self._busy(), spare_caller=spare_caller)
        names = Counter(each.folder.name for each in found)
        recorded = _records_by_former_root(found)
        facts = []
        units: dict[Owner, Unit] = {}
        for each in found:
            path, tool = each.folder, agents.tool_at(each.folder)
            name = path.name if names[path.name] == 1 else f"{path.parent.name}/{path.name}"
            if owner := Owner(tool, name) if tool else None:
                units[owner] = _unit(owner, path, recorded[each.root])
            facts.append(
                Facts(
                    item_id(Kind.FOLDER, path),
                    Kind.FOLDER,
                    name,
                    path,
                    claims=(Claim(owner, path),) if owner else (),
                    anchor=Anchor(path / ".git"),
                    protections=_protections(path, settings.protect),
                    uses=tuple(usage.in_checkout(path, None)[0]),
                    only_when_named=_why_only_by_name(each),
                    remarks=(Reason(Why.STRAY, f"its repository is gone: {each.root}"),),
                )
            )
        facts = in_use.add_agent_activity(facts, (a for r in recorded.values() for a in r.activities), usage)
        problems = tuple(dict.fromkeys(problem for r in recorded.values() for problem in r.problems))
        return Scan(root(), time.time(), None, tuple(facts), units, frozenset(), problems)


def _protections(path: Path, protect: Sequence[str]) -> tuple[Obstacle, ...]:
    if not fs.is_owned_by_user(path):
        return (_ANOTHERS,)
    guests = (
        f"it holds another repository's worktree: {g.folder}" for g in search.foreign_worktrees_in(path)
    )
    return (*by_pattern(protect, path), *(Obstacle(Reason(Why.HOLDS_WORKTREE, said)) for said in guests))


def _records_by_former_root(found: Sequence[FoundCheckout]) -> dict[Path, Records]:
    """Read the agents' records, since a session may still be at work in a stray."""
    checkouts: dict[Path, list[Checkout]] = defaultdict(list)
    for each in found:
        checkouts[each.root].append(Checkout(each.folder, None, None))
    return {root: agents.read_all(RepositoryLayout(root, tuple(its))) for root, its in checkouts.items()}


def _unit(owner: Owner, path: Path, records: Records) -> Unit:
    claimants = {claim.owner for claim in records.claims if claim.worktree == path}
    unknown = Unit(owner, owner.unit, UnitStatus.SILENT, by_location=True)
    unit = next((each for each in records.units if each.owner in claimants), unknown)
    return replace(unknown, label=unit.label, stage=unit.stage, note=unit.note, title=unit.title)


def _with_contents(scan: Scan, selection: Selection) -> Scan:
    wanted = {facts.id for facts in selection.among(scan) if not facts.protections}
    return replace(scan, facts=tuple(_examined(f) if f.id in wanted else f for f in scan.facts))


def _examined(facts: Facts) -> Facts:
    assert facts.path
    found = contents.read_leftover(facts.path)
    stray, held = facts.remarks[0], f"; it holds {wording.short_list(found.files)}" if found.files else ""
    return replace(
        facts,
        examined=True,
        work=(replace(stray, message=stray.message + held),),
        remarks=(),
        work_files=found.files,
        touched=found.touched,
        fingerprint=found.fingerprint,
    )


def _why_only_by_name(stray: FoundCheckout) -> Reason | None:
    pointer = (fs.read_small_file(stray.folder / ".git") or "").removeprefix("gitdir: ")
    if worktrees.is_from_another_system(pointer) or location.may_be_unmounted(stray.root):
        return Reason(Why.OUT_OF_REACH, "its repository may be unmounted, or in a container")
    return None
