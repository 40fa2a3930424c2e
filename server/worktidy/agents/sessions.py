"""Matches the sessions that an app has recorded to a repository's worktrees and branches."""

import functools
import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from worktidy.agents import app_files, databases
from worktidy.agents.paths import branch_name, recorded_path
from worktidy.agents.records import RecordsBuilder
from worktidy.agents.structured import json_object
from worktidy.core.errors import DamagedFile
from worktidy.core.model import AgentActivity, Checkout, Claim, Json, Owner, Problem, RepositoryLayout, Unit
from worktidy.core.reasons import Reason, Why
from worktidy.system.files import path_identity, textfile

RUNNING, OPEN, PINNED, PAUSED = "running", "open", "pinned", "paused"
_CODES = {RUNNING: Why.LIVE_SESSION, OPEN: Why.LIVE_SESSION, PINNED: Why.PINNED, PAUSED: Why.PAUSED_SESSION}


class AppSession(NamedTuple):
    """One session as its app has recorded it. Its paths are not resolved yet."""

    folder: str  # where it works or worked
    title: str = ""
    branch: str = ""
    repository: str = ""
    state: str | None = None  # one of the four above, each of which keeps its worktree and branch
    pid: int | None = None  # its state holds only while this lives
    started: str = ""  # when that process began
    active_at: float = 0
    made_worktree: bool = False  # the record proves that the app made it, wherever it lies
    made_branch: bool | None = None  # None if only the branch's name can tell
    needs_branch: bool = False  # the app cannot resume the session without it


class RepositoryIndex:
    """Tells a session reader which of a repository's worktrees a recorded folder lies in."""

    def __init__(self, layout: RepositoryLayout, found: RecordsBuilder) -> None:
        self.layout = layout
        self.sources = found.sources
        self.owners = {claim.worktree: claim.owner for claim in found.claims if claim.worktree}
        self._checkouts = {checkout.path: checkout for checkout in layout.checkouts}
        self.path = functools.cache(self._resolve)  # thousands of sessions share a few folders
        self.checkout_at = functools.cache(self._checkout_at)

    @functools.cached_property
    def _names(self) -> set[str]:
        ways = (way for path in self._checkouts for way in path_identity.all_paths_to(path))
        return {path_identity.fold_name(os.path.basename(way)) for way in ways}

    def _checkout_at(self, folder: str) -> Checkout | None:
        """Return the innermost linked worktree that holds this folder, if any does."""
        # Most records are other projects'. Comparing names first saves resolving their paths.
        names = path_identity.fold_name(os.path.normcase(folder)).split(os.sep)
        if self._names.isdisjoint(names) or not (path := self.path(folder)):
            return None
        around = path_identity.innermost(path_identity.real(path), self._checkouts)
        return self._checkouts[around] if around else None

    def read_tables(self, database: Path, *tables: databases.Table) -> list[list[databases.Row]]:
        """Return each table's rows, and have the database watched for changes."""
        self.sources += databases.with_wal(database)
        return databases.read_tables(database, *tables)

    def read_json(self, file: Path) -> Json:
        """Return the JSON object in a file, or {} if it is missing or damaged, and have the file watched."""
        self.sources.append(file)
        return app_files.read_json_or_empty(file)

    def require_json(self, file: Path) -> Json:
        """Like `read_json`, for a file that can keep a worktree. If it is damaged, raise DamagedFile."""
        self.sources.append(file)
        return textfile.read_parsed(file, json_object) or {}

    def is_root(self, folder: str) -> bool:
        path = self.path(folder)
        return path is not None and path_identity.is_same(path_identity.real(path), self.layout.root)

    def _resolve(self, folder: str) -> Path | None:
        return recorded_path(path_identity.without_prefix(folder), self.layout.root)


# Of the sessions of one worktree or branch, the first that has a title gives it.
SessionReader = Callable[[RepositoryIndex], Iterable[AppSession]]


class AppNaming(NamedTuple):
    """How an app names its units and branches."""

    product: str
    unit: Callable[[str], Unit]
    makes_branch: Callable[[str, str], bool]  # given a unit's name and a branch
    name_at: Callable[[Path], str | None] = lambda folder: folder.name  # a unit's name from its folder

    def unit_for_branch(self, name: str, branch: str) -> Unit | None:
        return self.unit(name) if self.makes_branch(name, branch) else None


def add_sessions(
    found: RecordsBuilder, layout: RepositoryLayout, naming: AppNaming, read: SessionReader, *, may_keep: bool
) -> None:
    """Add an app's sessions to `found`, which already holds the worktrees that it owns by their place.

    `may_keep` means that its records can mark a session as live. If they are damaged, its worktrees stay.
    """
    repository = RepositoryIndex(layout, found)
    try:
        for session in read(repository):
            _add_session(found, repository, naming, session)
    except DamagedFile as error:
        if may_keep and found.claims:
            found.problems.append(Problem.from_error(error))
            note = f"{naming.product}'s records cannot be read, so its session may not have ended"
            found.mark_all_unfinished(note)


def _add_session(
    found: RecordsBuilder, repository: RepositoryIndex, naming: AppNaming, session: AppSession
) -> None:
    """Claim what the app made for a session, and add its title and activity, if it is this repository's."""
    layout = repository.layout
    worktree, branch = _worktree_of(repository, session), _branch_of(layout, session)
    if not (worktree or branch):
        return
    owner = repository.owners.get(worktree) if worktree else None
    folder = worktree or repository.path(session.folder)
    name = owner.unit if owner else naming.name_at(folder) if folder else None
    is_generated = bool(name and branch and _is_generated(layout, naming, name, branch))
    if not (worktree or _was_here(repository, session, is_generated=is_generated)):
        return
    made_branch = is_generated if session.made_branch is None else session.made_branch
    own_branch = branch if made_branch else None
    # A session that only ran in someone else's worktree owns nothing.
    if not owner and (session.made_worktree if worktree else own_branch):
        unit = naming.unit(name or (worktree.name if worktree else str(branch)))
        holders = (claim.owner for claim in found.claims if own_branch and claim.branch == own_branch)
        owner = next(holders, None) or found.units.setdefault(unit.owner, unit).owner
        if worktree:
            found.claims.append(Claim(owner, worktree, None))
            repository.owners[worktree] = owner
    if owner and own_branch and own_branch not in _branches_of(found, owner):
        found.claims.append(Claim(owner, None, own_branch))
    if owner and session.title and not found.units[owner].title:
        found.units[owner] = replace(found.units[owner], title=session.title)
    found.activities += _activities(found, naming.product, session, owner, worktree, branch)


def _was_here(repository: RepositoryIndex, session: AppSession, *, is_generated: bool) -> bool:
    """Say whether a session without a worktree was here. Another repository may have a branch of its name."""
    if session.repository:
        return repository.is_root(session.repository)
    return is_generated and repository.layout.root.name in Path(session.folder).parts


def _worktree_of(repository: RepositoryIndex, session: AppSession) -> Path | None:
    checkout = repository.checkout_at(session.folder)
    if not checkout or not (path := repository.path(session.folder)):
        return None
    if path_identity.is_same(path_identity.real(path), checkout.path):
        return checkout.path
    # The folder lies deeper. If it was a worktree of its own, the session says nothing of the outer one.
    was_a_worktree = session.made_worktree or (session.branch and not os.path.isdir(path))
    return None if was_a_worktree else checkout.path


def _branch_of(layout: RepositoryLayout, session: AppSession) -> str | None:
    """Return today's name of the session's branch, or None if it is gone."""
    branch = layout.branch_as_listed(branch_name(session.branch) or "")
    return layout.renamed.get(branch, branch) if branch in layout.branches else None


def _is_generated(layout: RepositoryLayout, naming: AppNaming, name: str, branch: str) -> bool:
    former = (old for old, new in layout.renamed.items() if new == branch)
    return any(naming.makes_branch(name, each) for each in (branch, *former))


def _branches_of(found: RecordsBuilder, owner: Owner | None) -> list[str]:
    return [claim.branch for claim in found.claims if claim.owner == owner and claim.branch]


def _activities(
    found: RecordsBuilder,
    product: str,
    session: AppSession,
    owner: Owner | None,
    worktree: Path | None,
    branch: str | None,
) -> Iterable[AgentActivity]:
    """Yield the session's activity on its worktree and its branches. A live session keeps them all."""
    state = session.state
    hold = Reason(_CODES[state], f"its session is {state} in {product}") if state else None
    seen = AgentActivity("", hold, session.pid, session.active_at, started=session.started)
    if worktree:
        yield seen._replace(subject=worktree, title=None if owner else session.title)
    remark = Reason(Why.NEEDED_TO_RESUME, f"{product} cannot resume its session without this branch")
    kept = _branches_of(found, owner) if hold else ()
    for name in filter(None, dict.fromkeys((branch, *kept))):
        is_needed = session.needs_branch and name == branch
        yield seen._replace(subject=name, remark=remark if is_needed else None)
