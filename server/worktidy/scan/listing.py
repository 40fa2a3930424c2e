"""Gathers the cheap facts: what exists, who owns it, and what protects or uses it."""

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from worktidy import agents
from worktidy.core import wording
from worktidy.core.facts import Facts, Obstacle, item_id, state_id
from worktidy.core.model import Anchor, Claim, FileRewrite, Kind, Litter, Owner, PullRequest, StateFiles, Unit
from worktidy.core.reasons import Reason, Why
from worktidy.core.value import Value
from worktidy.git.checkouts.worktrees import Worktree
from worktidy.git.refs import HEADS
from worktidy.git.repository import Repository
from worktidy.scan.checkouts.location import NearbyFolders
from worktidy.scan.commits import reflogs
from worktidy.scan.git_state import GitState
from worktidy.scan.usage.in_use import UsageCheck
from worktidy.scan.usage.protection import Protection
from worktidy.system.files import fs, path_identity


class Listing(Value):
    """Makes the cheap facts of every worktree, forgotten folder and branch."""

    repository: Repository
    state: GitState
    nearby: NearbyFolders
    claims: Sequence[Claim]
    units: Mapping[Owner, Unit]
    protection: Protection
    usage: UsageCheck
    litter: Litter  # from the settings

    @cached_property
    def _claims_by_subject(self) -> dict[Path | str | None, list[Claim]]:
        found: dict[Path | str | None, list[Claim]] = defaultdict(list)
        for claim in self.claims:  # they come in order of precedence
            found[claim.worktree].append(claim)
            found[claim.branch].append(claim)
        return found

    def facts(self) -> list[Facts]:
        leftovers = self.nearby.leftovers()
        checkouts = [
            *self._main(),
            *map(self._worktree, self.state.linked),
            *map(self._leftover, leftovers),
            *self._plain_folders({self.repository.root, *leftovers, *(w.path for w in self.state.linked)}),
        ]
        return [*_with_unique_names(checkouts), *self._branches()]

    def _main(self) -> Iterator[Facts]:
        main = self.state.main
        if not self.repository.bare:
            yield Facts(
                item_id(Kind.WORKTREE, main.path),
                Kind.WORKTREE,
                main.path.name,
                main.path,
                main.branch,
                protections=(Obstacle(Reason(Why.MAIN_CHECKOUT, "it is the main checkout")),),
                touched=reflogs.last_time(self.state.logs["HEAD"]),
                holds_branches=main.branches,
            )

    def _worktree(self, worktree: Worktree) -> Facts:
        location = self.nearby.locate(worktree)
        head_log = self.state.logs[worktree.head_ref]
        branch_log = self.state.logs.get(f"{HEADS}{worktree.branch}", [])
        # Commits that its branch had before it was made are not its own.
        made = reflogs.own_tips_on(worktree.branch, head_log) if head_log else reflogs.own_tips(branch_log)
        # Git writes a worktree's .git file once, so it dates one that has no reflog.
        created_at = None if head_log else fs.modified_at(worktree.path / ".git")
        returns_to = (name for name in sorted(worktree.returns_to) if HEADS + name in self.state.refs)
        branch = worktree.branch or next(returns_to, None)
        facts = self._checkout(Kind.WORKTREE, worktree.path, branch, worktree.entry)
        return replace(
            facts,
            id=item_id(Kind.WORKTREE, worktree.listed_path),
            anchor=facts.anchor or Anchor(worktree.entry / "gitdir"),
            protections=(*filter(None, [location.doubt]), *facts.protections),
            made_commits=worktree.head in made,
            touched=max(filter(None, (reflogs.last_time(head_log, branch_log), created_at)), default=None),
            tip=worktree.head,
            gone=location.gone,
            holds_branches=worktree.branches,
        )

    def _leftover(self, folder: Path) -> Facts:
        facts = self._checkout(Kind.FOLDER, folder, None, None)
        pointer = Anchor(folder / ".git") if os.path.isfile(folder / ".git") else None
        return replace(facts, anchor=facts.anchor or pointer)

    def _checkout(self, kind: Kind, path: Path, branch: str | None, entry: Path | None) -> Facts:
        claims = tuple(self._claims_by_subject.get(path, ()))
        units = self._units_of(claims)
        uses, remarks = self.usage.in_checkout(path, entry)
        litters = [agents.COMMON_LITTER, *(u.litter for u in units), *(c.litter for c in claims), self.litter]
        return Facts(
            item_id(kind, path),
            kind,
            path.name,
            path,
            branch,
            claims,
            _anchor(claims),
            protections=self.protection.of(branch, path),
            uses=(*(use for unit in units for use in self.usage.by_executor(unit)), *uses),
            left_unsaved=self.usage.left_unsaved(path),
            remarks=tuple(remarks),
            targets=_targets(units),
            entry=entry,
            litter=Litter(
                tuple(pattern for litter in litters for pattern in litter.untracked),
                tuple(pattern for litter in litters for pattern in litter.modified),
                self.litter.by_repository,
            ),
        )

    def _plain_folders(self, known: set[Path]) -> Iterator[Facts]:
        """Yield protected items for the folders that a record claims but that are not worktrees."""
        reason = Reason(Why.NOT_A_WORKTREE, "a record names it, but it is no worktree of this repository")
        refusal, listed = (Obstacle(reason),), path_identity.by_name(known)
        for path, claims in self._claims_by_subject.items():
            if not isinstance(path, Path) or path in known:
                continue
            if os.path.lexists(path) and not path_identity.find_same(path, listed):
                facts = Facts(item_id(Kind.FOLDER, path), Kind.FOLDER, path.name or str(path), path)
                yield replace(facts, claims=tuple(claims), anchor=_anchor(claims), protections=refusal)

    def _branches(self) -> Iterator[Facts]:
        made_in_worktrees = {
            (worktree.branch, tip)
            for worktree in self.state.linked
            for tip in reflogs.own_tips_on(worktree.branch, self.state.logs[worktree.head_ref])
        }
        for name, ref in self.state.branches.items():
            claims = tuple(self._claims_by_subject.get(name, ()))
            units, log = self._units_of(claims), self.state.logs[HEADS + name]
            yield Facts(
                item_id(Kind.BRANCH, name),
                Kind.BRANCH,
                name,
                branch=name,
                claims=claims,
                anchor=_anchor(claims),
                protections=self.protection.of(name),
                uses=tuple(use for unit in units for use in self.usage.by_executor(unit)),
                targets=_targets(units),
                made_commits=(name, ref.tip) in made_in_worktrees or ref.tip in reflogs.own_tips(log),
                touched=reflogs.last_time(log) or ref.committed_at,
                tip=ref.tip,
            )

    def _units_of(self, claims: Sequence[Claim]) -> list[Unit]:
        return [self.units[owner] for owner in dict.fromkeys(claim.owner for claim in claims)]


def _anchor(claims: Sequence[Claim]) -> Anchor | None:
    return next((claim.anchor for claim in claims if claim.anchor), None)


def _targets(units: Sequence[Unit]) -> tuple[str, ...]:
    return tuple(unit.target_branch for unit in units if unit.target_branch)


def _with_unique_names(checkouts: list[Facts]) -> Iterator[Facts]:
    """Give each checkout its own id, and prefix a shared name with its parent folder's."""
    # Some apps name every worktree after the repository, and two of git's entries may name one folder.
    names = Counter(facts.name for facts in checkouts)
    seen = set()
    for facts in checkouts:
        if facts.id in seen:
            facts = replace(facts, id=item_id(facts.kind, f"{facts.path}\0{facts.entry}"))
        seen.add(facts.id)
        if names[facts.name] > 1 and facts.path and (facts.entry or facts.kind is Kind.FOLDER):
            facts = replace(facts, name=f"{facts.path.parent.name}/{facts.name}")
        yield facts


def with_pull_request(facts: Facts, known: Mapping[str, PullRequest]) -> Facts:
    """Attach the item's pull request: an open one always, any other only if its commit is the tip."""
    request = known.get(facts.branch or facts.tip or "")
    applies = request and facts.tip and (request.is_open or request.tip == facts.tip)
    return replace(facts, pull_request=request) if applies else facts


def state_fingerprint(state: StateFiles) -> int:
    members = (entry.path for path in state.paths if fs.is_folder(path) for entry in fs.walk(path))
    return hash(tuple(fs.stamp(path) for path in (*map(str, state.paths), *sorted(members))))


def state_facts(
    state: StateFiles, root: Path, tracked: Collection[str], usage: UsageCheck, unit: Unit | None = None
) -> Facts:
    in_git = [name for name in tracked if any(fs.is_inside(root / name, path) for path in state.paths)]
    names = wording.short_list(in_git)
    remark = Reason(Why.TRACKED_BY_GIT, f"tracked by git, which will show the change: {names}")
    return Facts(
        state_id(state),
        Kind.STATE,
        state.label,
        path=state.paths[0] if state.paths else None,
        anchor=state.anchor,
        uses=(*map(Obstacle, usage.unsaved(state.paths)), *(usage.by_executor(unit) if unit else ())),
        # Its removal would leave the checkout dirty. What needs a request is never swept anyway.
        only_when_named=remark if in_git and not state.role.needs_request else None,
        examined=True,
        work=(Reason(Why.UNIQUE_RECORD, state.loss),) if isinstance(state, FileRewrite) else (),
        remarks=(remark,) if in_git else (),
        touched=max(filter(None, map(fs.modified_at, state.paths)), default=None),
        fingerprint=state_fingerprint(state),
        state=state,
    )


def stale_entries(
    claims: Iterable[Claim], existing: Iterable[Facts], root: Path, usage: UsageCheck
) -> Iterator[Facts]:
    """Yield an item for each registry entry whose worktree and branch are both gone."""
    in_force = {id(claim) for facts in existing for claim in facts.claims}
    seen = set()
    for claim in claims:
        if claim.entry and id(claim) not in in_force:
            worktree = claim.worktree if claim.worktree != root else None
            name = claim.branch or (worktree.name if worktree else "the main checkout")
            state = agents.entry_drop(claim.owner, claim.entry, name, claim.anchor)
            if (identity := state_id(state)) not in seen:
                seen.add(identity)
                facts = state_facts(state, root, (), usage)
                yield replace(facts, path=worktree, branch=claim.branch, gone=True)
