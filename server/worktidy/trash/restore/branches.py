"""Puts branches back, with their reflogs and config. Doing so twice changes nothing."""

import contextlib
import functools
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from worktidy.core.errors import WorktidyError
from worktidy.core.hints import Hint, ShellHint
from worktidy.git import config_files, refs, runner
from worktidy.git.checkouts import index
from worktidy.git.checkouts.worktrees import Worktree
from worktidy.git.commits import history
from worktidy.git.refs import HEADS, LogEntry
from worktidy.git.repository import Repository
from worktidy.git.runner import Git, GitError
from worktidy.system.files import fs
from worktidy.trash.store import atomic_writes
from worktidy.trash.store.journal import BranchRecord, WorktreeRecord

_WRITES_REFLOGS = (2, 52)


class Clash(WorktidyError):
    """Something newer is in the way. Its hint, if it has one, clears the way."""


class Branches:
    """The repository's branches during one undo."""

    def __init__(self, repository: Repository, *, recovering: bool) -> None:
        self._recovering = recovering
        self._repository = repository
        self._tips = {name: ref.tip for name, ref in refs.read_refs(repository.git, HEADS).items()}
        self._clear_drafts = functools.cache(atomic_writes.clear)  # once in each folder
        self._key = refs.branch_key(repository)
        self._spell = refs.branch_name_resolver(repository, self._tips)

    @functools.cached_property
    def _sections(self) -> dict[str, config_files.Section]:
        return config_files.read_sections(self._repository)

    def restore(self, records: Sequence[BranchRecord]) -> Iterator[tuple[BranchRecord, Exception]]:
        """Restore branches, and yield those that cannot be restored, each with its error."""
        missing = {record.ref: record.tip for record in records if self._spell(record.ref) not in self._tips}
        complaints = refs.change_where_possible(refs.create, self._repository.git, missing)
        self._tips |= {name: tip for name, tip in missing.items() if name not in complaints}
        self._append_sections([record for record in records if self._tips.get(record.ref) == record.tip])
        for record in records:
            branch = record.item.branch or ""
            try:
                if not (self._recovering and self._grew_from(record)):  # it may have moved on in place
                    self.check(record)
                if record.ref in complaints:
                    raise GitError(complaints[record.ref])
                self._restore_reflog(record)
                current = self._sections.get(branch, [])
                config_files.restore_section(self._repository, branch, record.config, current)
            except (Clash, GitError, OSError) as error:
                yield record, error

    def _append_sections(self, records: Sequence[BranchRecord]) -> None:
        """Restore many branches' config in one write. If that fails, git sets each variable."""
        saved = {record.item.branch or "": record.config for record in records if record.config}
        missing = {branch: section for branch, section in saved.items() if branch not in self._sections}
        if len(missing) >= config_files.MANY_SECTIONS:
            with contextlib.suppress(OSError):
                file, more = config_files.config_file(self._repository), config_files.as_text(missing)
                atomic_writes.rewrite_under_gits_lock(file, lambda old: old + more)
                self._sections.update(missing)

    def create_if_missing(self, record: WorktreeRecord) -> None:
        if record.ref and record.tip and self._spell(record.ref) not in self._tips:
            refs.create(self._repository.git, {record.ref: record.tip})
            self._tips[record.ref] = record.tip

    def require_not_checked_out(self, record: WorktreeRecord, checkouts: Sequence[Worktree]) -> None:
        branch = record.ref and self._spell(record.ref).removeprefix(HEADS)
        for other in checkouts:
            if branch in other.branches and other.path not in record.sharers:
                leave = ShellHint.from_words("git", "-C", other.path, "switch", "--detach")
                raise Clash(f"its branch {record.item.branch} is now checked out in {other.path}", leave)

    def check(self, record: BranchRecord | WorktreeRecord) -> None:
        """Raise Clash if the branch is at another commit, where its worktree would show false changes."""
        name = record.ref and self._spell(record.ref)
        if name is None or self._tips.get(name) == record.tip:
            return
        if name not in self._tips:
            self._require_free_name(name)
        elif not self._index_matches(record, self._tips[name]):
            then = f"was at {record.tip[:7]}" if record.tip else "had no commit"
            said = f"the branch {record.item.branch} is now at {self._tips[name][:7]}, and {then}"
            raise Clash(said, self._rename_hint(name))

    def _index_matches(self, record: BranchRecord | WorktreeRecord, tip: str) -> bool:
        """Return whether `tip` is a commit that was under way in the worktree while it was removed."""
        if not (isinstance(record, WorktreeRecord) and record.tip and record.entry.places[0].exists()):
            return False
        git = Git.for_git_dir(record.entry.places[0])
        return record.tip in history.parents(git, tip) and not index.staged_without_folder(git, tip)

    def _require_free_name(self, name: str) -> None:
        for other in self._tips:
            one, two = self._key(name), self._key(other)
            if two.startswith(f"{one}/") or one.startswith(f"{two}/"):
                said = f"git cannot have both it and the newer branch {other.removeprefix(HEADS)}"
                raise Clash(said, self._rename_hint(other))

    def _rename_hint(self, ref: str) -> Hint:
        name = ref.removeprefix(HEADS)
        wanted = (f"{name.replace('/', '-')}-new{number or ''}" for number in itertools.count())
        free = next(each for each in wanted if self._spell(HEADS + each) not in self._tips)
        return ShellHint.from_words("git", "branch", "--move", "--", name, free)

    def _grew_from(self, record: BranchRecord) -> bool:
        name = self._spell(record.ref)
        if self._tips.get(name, record.tip) == record.tip:
            return False
        return any(entry.old == record.tip for entry in refs.read_reflogs(self._repository, [name])[name])

    def _restore_reflog(self, record: BranchRecord) -> None:
        name, rows = record.ref, record.reflog.split("\n")
        if not self._repository.reftable:
            current = refs.raw_reflog(self._repository, name)
            present = set(current.split("\n"))
            if older := "".join(f"{row}\n" for row in rows if row and row not in present):
                file = Path(refs.reflog_file(self._repository, name))
                file.parent.mkdir(parents=True, exist_ok=True)
                self._clear_drafts(file.parent)
                fs.write_atomically(file, fs.encode(older + current))
        elif runner.version() >= _WRITES_REFLOGS:
            # Here a reflog can only be appended to.
            written = Counter(map(_event, refs.read_reflogs(self._repository, [name])[name]))
            for entry in refs.parse_reflog(record.reflog):
                written[_event(entry)] -= 1
                if written[_event(entry)] < 0:
                    refs.append_reflog(self._repository.git, name, entry)


def _event(entry: LogEntry) -> tuple[str, int, str]:
    return entry.new, entry.time, entry.message
