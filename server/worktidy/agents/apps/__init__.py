"""Claims an agent app's worktrees by their place, and matches its sessions to worktrees and branches.

What each app's details rest on. "Run" was seen on Linux, "maker" is its source or documentation, and
"reports" are users' reports and programs.

Claude Code     run: folder, branch, lock, session file, a title set by the user. Maker: the other titles.
                Reports: agent-<hex> and its description
Claude Desktop  maker: that its folder and branch prefix are settings. Reports: its files.
                Guess: its folder on Linux
Codex           run: a moved folder, the thread, its title and lock file, the columns for pins.
                Maker: codex-thread.json, session_index.jsonl. Reports: codex/..., pinned-thread-ids
Gemini CLI      run: folder, branch, where its chats lie. Maker: the summary
OpenCode        run: folder, branch, title. Maker: OPENCODE_DB
Copilot         maker: folder, branch, session.db. Reports: the dated names, its folder in the home
claude-squad, vibe-kanban, Kilo   maker: folders, branches, records. Reports: Kilo's branchOwned
T3 Code         maker: the tables of threads, statev2.sqlite. Reports: folder, branch, pins, running sessions
Zed             maker: folder, setting, the table of threads. Reports: its database's place.
                Guess: <name>/<repo>
Conductor       maker: the folder. Reports: its database. Guess: pinned_at, the branch's name
Cursor          reports: folder and chats. Guess: the branch names
Windsurf        maker: the folder. Guess: the branch's name
treehouse       maker: the pool and its state file
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from worktidy.agents.paths import branch_name, has_no_symlink
from worktidy.agents.tool import AgentTool, Reading
from worktidy.core.errors import DamagedFile
from worktidy.core.model import AgentActivity, Checkout, Claim, Litter, Owner, Problem, Unit, UnitStatus
from worktidy.core.reasons import Reason, Why
from worktidy.core.value import Value
from worktidy.system import threads
from worktidy.system.files import fs, path_identity

RUNNING, OPEN, PINNED, PAUSED = "running", "open", "pinned", "paused"
_CODES = {RUNNING: Why.LIVE_SESSION, OPEN: Why.LIVE_SESSION, PINNED: Why.PINNED, PAUSED: Why.PAUSED_SESSION}
_BY_REPOSITORY = "[^/]+/([^/]+)"  # <repository>/<name>
_NameAt = Callable[[Path], str | None]  # gives the name of the unit that a folder belongs to
_real_home_folder = threads.shared(path_identity.real)


class Session(Value):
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


class App(Value):
    """An agent app: where its worktrees lie, how it names branches, and how to read its sessions."""

    name: str
    product: str
    makes_branch: Callable[[str, str], bool] = lambda name, branch: False  # given a unit's name and a branch
    home_folders: Callable[[], Iterable[Path]] = tuple  # its folders outside any repository
    inner_folders: tuple[str, ...] = ()  # its folders in the main checkout
    shared_folders: Callable[[Path], Sequence[Path]] = lambda root: ()  # people use these too
    path_pattern: str = _BY_REPOSITORY  # for a worktree's path below such a folder. The group is its name
    # Given a worktree whose path fits, and the unit's name: whether the app really made it
    confirms: Callable[[Reading, Checkout, str], bool] = lambda reading, checkout, name: True
    # Of the sessions of one worktree or branch, the first that has a title gives it
    sessions: Callable[[Reading], Iterable[Session]] = lambda reading: ()
    may_keep: bool = False  # its records can mark a session as live. If they are damaged, its worktrees stay
    label: str = ""  # what stands before a unit's name, if that is not "<product> session"
    litter: Litter = Litter()
    gives_no_sign_of_life: bool = True

    def tool(self) -> AgentTool:
        return AgentTool(
            self.name,
            self._read,
            worktree_folders=self._worktree_folders,
            home_folders=self.home_folders,
            unit_for_branch=lambda name, branch: self.unit(name) if self.makes_branch(name, branch) else None,
        )

    def unit(self, name: str) -> Unit:
        """Make the unit of a session. An app's records never say that the work is done."""
        return Unit(
            Owner(self.name, name),
            f"{self.label} {name}" if self.label else f"{self.product} session {name}",
            UnitStatus.SILENT,
            litter=self.litter,
            by_location=True,
            gives_no_sign_of_life=self.gives_no_sign_of_life,
        )

    def _worktree_folders(self, root: Path) -> Iterator[Path]:
        inner = (root / folder for folder in self.inner_folders)
        yield from (folder for folder in inner if fs.is_folder(folder) and has_no_symlink(folder))
        for top in map(path_identity.real, filter(os.path.isdir, self.home_folders())):
            if self.path_pattern == _BY_REPOSITORY:
                yield top / root.name
            else:
                buckets = (Path(entry.path) for entry in fs.children(top) if fs.is_folder(entry.path))
                yield from (bucket for bucket in buckets if fs.is_folder(bucket / root.name))

    def _read(self, reading: Reading) -> None:
        if not reading.layout.has_worktrees_or_branches:
            return
        inner = (reading.root / folder for folder in self.inner_folders)
        nearby = map(path_identity.real, (*inner, *self.shared_folders(reading.root)))
        name_at = partial(self._name_at, [*map(_real_home_folder, self.home_folders()), *nearby])
        for checkout in reading.layout.checkouts:
            if (name := name_at(checkout.path)) and self.confirms(reading, checkout, name):
                is_own = any(self.makes_branch(name, branch) for branch in checkout.branch_names)
                reading.claim(self.unit(name), checkout.path, checkout.branch if is_own else None)
        if reading.claims or self.may_keep:
            self.add_sessions(reading, name_at)

    def _name_at(self, folders: Sequence[Path], worktree: Path) -> str | None:
        parent = os.path.dirname(worktree)
        below = (worktree.relative_to(each).as_posix() for each in folders if fs.is_inside(parent, each))
        return next((match[1] for path in below if (match := re.fullmatch(self.path_pattern, path))), None)

    def claim_loose_branches(self, reading: Reading, pattern: str) -> None:
        """Claim the other branches whose name alone proves that the app made them. The group is the unit."""
        renamed = reading.layout.renamed
        claimed = {renamed.get(claim.branch or "", claim.branch) for claim in reading.claims}
        for branch in sorted(reading.layout.branches):
            if (match := re.fullmatch(pattern, branch)) and renamed.get(branch, branch) not in claimed:
                reading.claim(self.unit(match[1].replace("/", "-")), None, branch)

    def add_sessions(self, reading: Reading, name_at: _NameAt = lambda folder: folder.name) -> None:
        """Add the app's sessions, after the worktrees that it owns by their place have been claimed."""
        try:
            for session in self.sessions(reading):
                self._add_session(reading, session, name_at)
        except DamagedFile as error:
            if self.may_keep and reading.claims:
                reading.problems.append(Problem.from_error(error))
                note = f"{self.product}'s records cannot be read, so its session may not have ended"
                reading.mark_all_unfinished(note)

    def _add_session(self, reading: Reading, session: Session, name_at: _NameAt) -> None:
        """If a session is this repository's, claim what the app made for it, and add its activity."""
        worktree, branch_names = _worktree_of(reading, session), _branch_names(reading, session)
        branch = branch_names[0] if branch_names else None
        if not (worktree or branch):
            return
        owner, folder = reading.owner_of(worktree), worktree or reading.resolve(session.folder)
        name = owner.unit if owner else name_at(folder) if folder else None
        is_generated = any(name and self.makes_branch(name, each) for each in branch_names)
        if not (worktree or _was_here(reading, session, is_generated=is_generated)):
            return
        made_branch = is_generated if session.made_branch is None else session.made_branch
        own_branch = branch if made_branch else None
        # A session that only ran in someone else's worktree owns nothing.
        if not owner and (session.made_worktree if worktree else own_branch):
            unit = self.unit(name or (worktree.name if worktree else str(branch)))
            holders = (claim.owner for claim in reading.claims if own_branch and claim.branch == own_branch)
            owner = next(holders, None) or reading.units.setdefault(unit.owner, unit).owner
            if worktree:
                reading.claim(reading.units[owner], worktree, None)
        if owner and own_branch and own_branch not in _branches_of(reading, owner):
            reading.claims.append(Claim(owner, None, own_branch))
        if owner and session.title and not reading.units[owner].title:
            reading.units[owner] = replace(reading.units[owner], title=session.title)
        reading.activities += self._activities(reading, session, owner, worktree, branch)

    def _activities(
        self, reading: Reading, session: Session, owner: Owner | None, tree: Path | None, branch: str | None
    ) -> Iterator[AgentActivity]:
        """Yield the session's activity on its worktree and its branches. A live session keeps them all."""
        state = session.state
        hold = Reason(_CODES[state], f"its session is {state} in {self.product}") if state else None
        seen = AgentActivity("", hold, session.pid, session.active_at, started=session.started)
        if tree:
            yield replace(seen, subject=tree, title=None if owner else session.title)
        remark = Reason(Why.NEEDED_TO_RESUME, f"{self.product} cannot resume its session without this branch")
        kept = _branches_of(reading, owner) if hold else ()
        for name in filter(None, dict.fromkeys((branch, *kept))):
            is_needed = session.needs_branch and name == branch
            yield replace(seen, subject=name, remark=remark if is_needed else None)


def ends_in_name(name: str, branch: str) -> bool:
    """Say whether a worktree is named after a branch, or after that branch's last part."""
    return name in (branch.rpartition("/")[2], branch.replace("/", "-"))


def _worktree_of(reading: Reading, session: Session) -> Path | None:
    if not (checkout := reading.checkout_at(session.folder)) or not (path := reading.resolve(session.folder)):
        return None
    # If a deeper folder was a worktree of its own, the session says nothing of the outer one.
    was_a_worktree = session.made_worktree or (session.branch and not os.path.isdir(path))
    return None if was_a_worktree and not path_identity.is_same(path, checkout.path) else checkout.path


def _branch_names(reading: Reading, session: Session) -> list[str]:
    """Return today's name of the session's branch and then its former ones, or [] if it is gone."""
    layout = reading.layout
    recorded = layout.branch_as_listed(branch_name(session.branch) or "")
    if recorded not in layout.branches:
        return []
    branch = layout.renamed.get(recorded, recorded)
    return [branch, *(old for old, new in layout.renamed.items() if new == branch)]


def _was_here(reading: Reading, session: Session, *, is_generated: bool) -> bool:
    """Say whether a session without a worktree was here. Another repository may have a branch of its name."""
    if session.repository:
        return reading.is_root(session.repository)
    return is_generated and reading.root.name in Path(session.folder).parts


def _branches_of(reading: Reading, owner: Owner | None) -> list[str]:
    return [claim.branch for claim in reading.claims if claim.owner == owner and claim.branch]
