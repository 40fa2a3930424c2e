"""Matches the sessions that an app has recorded to a repository's worktrees and branches."""

import functools
import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from worktidy.agents.paths import branch_name, recorded_path
from worktidy.agents.records import RecordsBuilder
from worktidy.core.errors import DamagedFile
from worktidy.core.model import Checkout, Claim, Layout, Owner, Problem, Sighting, Stage, Unit
from worktidy.core.reasons import Reason, Why
from worktidy.system import spelling

RUNNING, OPEN, PINNED, PAUSED = "running", "open", "pinned", "paused"
_CODES = {RUNNING: Why.LIVE_SESSION, OPEN: Why.LIVE_SESSION, PINNED: Why.PINNED, PAUSED: Why.PAUSED_SESSION}


class AppSession(NamedTuple):
    """What a record says, with paths as it spells them."""

    folder: str  # where it works or worked
    title: str = ""
    branch: str = ""
    repository: str = ""
    state: str | None = None  # one of the four above, each of which keeps its worktree and branch
    pid: int | None = None  # its state holds only while this lives
    started: str = ""  # when that process began
    active_at: float = 0
    made_worktree: bool = False  # the record proves it, wherever the worktree lies
    made_branch: bool | None = None  # None leaves it to the branch's name
    needs_branch: bool = False  # to be resumed


class Lookup:
    """What a reader of sessions may ask about the repository."""

    def __init__(self, layout: Layout, found: RecordsBuilder) -> None:
        self.layout = layout
        self.sources = found.sources
        self.owners = {claim.worktree: claim.owner for claim in found.claims if claim.worktree}
        self._checkouts = {checkout.path: checkout for checkout in layout.checkouts}
        self._paths: dict[str, Path | None] = {}
        self._found: dict[str, Checkout | None] = {}

    @functools.cached_property
    def _names(self) -> set[str]:
        ways = (way for path in self._checkouts for way in spelling.spellings(path))
        return {spelling.fold(os.path.basename(way)) for way in ways}

    def checkout_at(self, folder: str) -> Checkout | None:
        """The innermost. Most records are other projects', and their paths are never resolved."""
        names = spelling.fold(os.path.normcase(folder)).split(os.sep)
        if self._names.isdisjoint(names) or not (path := self.path(folder)):
            return None
        if folder not in self._found:
            around = spelling.innermost(spelling.real(path), self._checkouts)
            self._found[folder] = self._checkouts[around] if around else None
        return self._found[folder]

    def is_root(self, folder: str) -> bool:
        path = self.path(folder)
        return path is not None and spelling.same(spelling.real(path), self.layout.root)

    def path(self, folder: str) -> Path | None:
        if folder not in self._paths:
            self._paths[folder] = recorded_path(spelling.without_prefix(folder), self.layout.root)
        return self._paths[folder]


Reader = Callable[[Lookup], Iterable[AppSession]]  # the first title for a worktree or branch counts


class Naming(NamedTuple):
    """How an app names things."""

    product: str
    unit: Callable[[str], Unit]
    makes_branch: Callable[[str, str], bool]  # given a unit's name and a branch
    name_at: Callable[[Path], str | None] = lambda folder: folder.name


def add(found: RecordsBuilder, layout: Layout, naming: Naming, read: Reader, *, may_keep: bool) -> None:
    """`found` has the app's claims by place. With `may_keep`, its records can say that a session lives on."""
    lookup = Lookup(layout, found)
    try:
        for session in read(lookup):
            _add_session(found, lookup, naming, session)
    except DamagedFile as error:
        if may_keep and found.claims:
            found.problems.append(Problem.of(error))
            note = f"{naming.product}'s records cannot be read, so its session may not have ended"
            for owner, unit in found.units.items():
                found.units[owner] = replace(unit, stage=Stage.UNFINISHED, note=note)


def _add_session(found: RecordsBuilder, lookup: Lookup, naming: Naming, session: AppSession) -> None:
    layout = lookup.layout
    checkout = _checkout_of(lookup, session)
    branch = layout.branch_as_listed(branch_name(session.branch) or "") or None
    branch = layout.renamed.get(branch, branch) if branch and branch in layout.branches else None
    if not (checkout or branch):
        return
    worktree = checkout.path if checkout else None
    owner = lookup.owners.get(worktree) if worktree else None
    folder = worktree or lookup.path(session.folder)
    name = owner.unit if owner else naming.name_at(folder) if folder else None
    is_generated = bool(name and branch and _is_generated(layout, naming, name, branch))
    if not checkout and not _is_of_this_repository(lookup, session, is_generated):
        return

    claims: list[tuple[Path | None, str | None]] = []
    if worktree and session.made_worktree and not owner:
        claims.append((worktree, None))
    is_own = is_generated if session.made_branch is None else session.made_branch
    if branch and is_own and (owner or claims or not checkout):
        owner = owner or next((claim.owner for claim in found.claims if claim.branch == branch), None)
        claims.append((None, branch))
    if claims and not owner:
        unit = naming.unit(name or (worktree.name if worktree else str(branch)))
        owner = found.units.setdefault(unit.owner, unit).owner
    if owner:
        claimed = {claim.branch for claim in found.claims if claim.owner == owner}
        found.claims += [Claim(owner, path, each) for path, each in claims if path or each not in claimed]
        if worktree:
            lookup.owners[worktree] = owner
        if session.title and not found.units[owner].title:
            found.units[owner] = replace(found.units[owner], title=session.title)
    found.sightings += _sightings(found, naming.product, session, owner, worktree, branch)


def _checkout_of(lookup: Lookup, session: AppSession) -> Checkout | None:
    """A worktree that lay inside another, and is gone, says nothing of that other."""
    checkout = lookup.checkout_at(session.folder)
    path = checkout and lookup.path(session.folder)
    if not checkout or not path or spelling.same(spelling.real(path), checkout.path):
        return checkout
    return None if session.made_worktree or (session.branch and not os.path.isdir(path)) else checkout


def _is_generated(layout: Layout, naming: Naming, name: str, branch: str) -> bool:
    former = (old for old, new in layout.renamed.items() if new == branch)
    return any(naming.makes_branch(name, each) for each in (branch, *former))


def _is_of_this_repository(lookup: Lookup, session: AppSession, is_generated: bool) -> bool:
    """Its worktree is gone, and another repository may have a branch of the same name."""
    if session.repository:
        return lookup.is_root(session.repository)
    return is_generated and lookup.layout.root.name in Path(session.folder).parts


def _sightings(
    found: RecordsBuilder,
    product: str,
    session: AppSession,
    owner: Owner | None,
    worktree: Path | None,
    branch: str | None,
) -> Iterable[Sighting]:
    state = session.state
    hold = Reason(_CODES[state], f"its session is {state} in {product}") if state else None
    seen = Sighting("", hold, session.pid, session.active_at, started=session.started)
    if worktree:
        yield seen._replace(subject=worktree, title=None if owner else session.title)
    remark = Reason(Why.NEEDED_TO_RESUME, f"{product} cannot resume its session without this branch")
    kept = (claim.branch for claim in found.claims if claim.owner == owner) if hold else ()
    for name in filter(None, dict.fromkeys((branch, *kept))):
        is_needed = session.needs_branch and name == branch
        yield seen._replace(subject=name, remark=remark if is_needed else None)
