"""Puts branches back, with their reflogs and config. Doing so twice changes nothing."""

import contextlib
import functools
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from worktidy.core.hints import Hint, ShellHint
from worktidy.git import config_files, refs, runner
from worktidy.git.checkouts import status
from worktidy.git.commits import history
from worktidy.git.refs import HEADS, LogEntry
from worktidy.git.repository import Repository
from worktidy.git.runner import Git, GitError
from worktidy.system.files import fs
from worktidy.trash.store import atomic_writes
from worktidy.trash.store.journal import BranchRecord, WorktreeRecord

_WRITES_REFLOGS = (2, 52)


class Clash(Exception):
    """Something newer is in the way."""

    def __init__(self, message: str, hint: Hint | None = None) -> None:
        super().__init__(message)
        self.hint = hint


class PathTaken(Clash):
    """Something new stands at an item's path."""


class Branches:
    """The repository's branches during one undo."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._tips = {name: ref.tip for name, ref in refs.read_refs(repository.git, HEADS).items()}
        self._cleared: set[Path] = set()
        self._key = refs.branch_key(repository)
        self._spell = refs.branch_name_resolver(repository, self._tips)

    def as_listed(self, branch: str) -> str:
        return self._spell(HEADS + branch).removeprefix(HEADS)

    @functools.cached_property
    def _sections(self) -> dict[str, config_files.Section]:
        return config_files.read_sections(self._repository)

    def restore(self, records: Sequence[BranchRecord], *, recovering: bool) -> dict[str, Exception]:
        """Restore branches, and return the errors by id. After a crash, one may have moved on in place."""
        missing = {record.ref: record.tip for record in records if self._spell(record.ref) not in self._tips}
        complaints = refs.change_where_possible(refs.create, self._repository.git, missing)
        self._tips |= {name: tip for name, tip in missing.items() if name not in complaints}
        self._append_sections([record for record in records if self._tips.get(record.ref) == record.tip])
        errors: dict[str, Exception] = {}
        for record in records:
            branch = record.item.branch or ""
            try:
                if record.ref in complaints:
                    raise self._in_the_way(record.ref) or GitError(complaints[record.ref])
                if not (recovering and self._grew_from(record)):
                    self.require(record)
                self._restore_reflog(record)
                config_files.restore_section(
                    self._repository, branch, record.config, self._sections.get(branch, [])
                )
            except (Clash, GitError, OSError) as error:
                errors[record.id] = error
        return errors

    def _append_sections(self, records: Sequence[BranchRecord]) -> None:
        """Restore many branches' config in one write. If that fails, git sets each variable."""
        saved = {record.item.branch or "": record.config for record in records if record.config}
        missing = {branch: section for branch, section in saved.items() if branch not in self._sections}
        if len(missing) >= config_files.MANY_SECTIONS:
            with contextlib.suppress(OSError):
                more = config_files.as_text(missing)
                atomic_writes.rewrite_under_gits_lock(
                    config_files.config_file(self._repository), lambda old: old + more
                )
                self._sections.update(missing)

    def require(self, record: BranchRecord | WorktreeRecord) -> None:
        self.check(record)
        if record.ref and record.tip and self._spell(record.ref) not in self._tips:
            refs.create(self._repository.git, {record.ref: record.tip})
            self._tips[record.ref] = record.tip

    def check(self, record: BranchRecord | WorktreeRecord) -> None:
        """Raise Clash if the branch is at another commit, where its worktree would show false changes."""
        name = record.ref and self._spell(record.ref)
        if name is None or self._tips.get(name) == record.tip:
            return
        if name in self._tips:
            if self._index_matches(record, self._tips[name]):
                return
            then = f"was at {record.tip[:7]}" if record.tip else "had no commit"
            said = f"the branch {record.item.branch} is now at {self._tips[name][:7]}, and {then}"
            raise Clash(said, _rename_hint(name))
        if clash := self._in_the_way(name):
            raise clash

    def _index_matches(self, record: BranchRecord | WorktreeRecord, tip: str) -> bool:
        """Return whether `tip` is a commit that was under way in the worktree while it was removed."""
        if not (isinstance(record, WorktreeRecord) and record.tip and record.entry.places[0].exists()):
            return False
        git = Git.for_git_dir(record.entry.places[0])
        return record.tip in history.parents(git, tip) and not status.staged_without_folder(git, tip)

    def _in_the_way(self, name: str) -> Clash | None:
        for other in self._tips:
            one, two = self._key(name), self._key(other)
            if two.startswith(f"{one}/") or one.startswith(f"{two}/"):
                said = f"git cannot have both it and the newer branch {other.removeprefix(HEADS)}"
                return Clash(said, _rename_hint(other))
        return None

    def _grew_from(self, record: BranchRecord) -> bool:
        name = self._spell(record.ref)
        if self._tips[name] == record.tip:
            return False
        return any(entry.old == record.tip for entry in refs.read_reflogs(self._repository, [name])[name])

    def _restore_reflog(self, record: BranchRecord) -> None:
        name = record.ref
        rows = record.reflog.split("\n")
        if not self._repository.reftable:
            current = refs.raw_reflog(self._repository, name)
            present = set(current.split("\n"))
            if older := "".join(f"{row}\n" for row in rows if row and row not in present):
                file = Path(refs.reflog_file(self._repository, name))
                file.parent.mkdir(parents=True, exist_ok=True)
                atomic_writes.write(file, fs.encode(older + current), is_cleared=file.parent in self._cleared)
                self._cleared.add(file.parent)
        elif runner.version() >= _WRITES_REFLOGS:
            # Here a reflog can only be appended to.
            written = Counter(map(_event, refs.read_reflogs(self._repository, [name])[name]))
            for entry in refs.parse_reflog("\n".join(rows)):
                written[_event(entry)] -= 1
                if written[_event(entry)] < 0:
                    refs.append_reflog(self._repository.git, name, entry)


def _event(entry: LogEntry) -> tuple[str, int, str]:
    return entry.new, entry.time, entry.message


def _rename_hint(ref: str) -> Hint:
    name = ref.removeprefix(HEADS)
    return ShellHint.from_words("git", "branch", "--move", "--", name, f"{name.replace('/', '-')}-new")
