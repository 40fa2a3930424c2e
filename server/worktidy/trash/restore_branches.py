"""Puts branches back, with their reflogs and config. Doing so twice changes nothing."""

import os
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from worktidy.core.facts import Obstacle
from worktidy.core.hints import Hint, ShellHint
from worktidy.core.reasons import Reason, Why
from worktidy.git import branch_config, refs, runner
from worktidy.git.refs import HEADS, LogEntry
from worktidy.git.repository import Repository
from worktidy.git.runner import GitError
from worktidy.trash import drafts
from worktidy.trash.journal import Record

_WRITES_REFLOGS = (2, 52)


class Clash(Exception):
    """Something newer is in the way."""

    def __init__(self, message: str, hint: Hint | None = None) -> None:
        super().__init__(message)
        self.obstacle = Obstacle(Reason(Why.CLASH, message), hint)


class Branches:
    def __init__(self, repository: Repository, lost: Collection[str]) -> None:
        """`lost` are objects that git has pruned, for want of a pin."""
        self._repository = repository
        self._lost = lost
        self._tips = {name: ref.tip for name, ref in refs.read_refs(repository.git, HEADS).items()}

    def restore(self, records: Sequence[Record], *, recovering: bool) -> dict[str, Exception]:
        """Returns why some were not. After a crash, one that has moved on may never have been away."""
        missing = {_ref(record): record.tip or "" for record in records if _ref(record) not in self._tips}
        complaints = refs.each_that_can(refs.create, self._repository.git, missing)
        self._tips |= {name: tip for name, tip in missing.items() if name not in complaints}
        sections = branch_config.read_sections(self._repository) if records else {}
        errors: dict[str, Exception] = {}
        for record in records:
            branch = record.item.branch or ""
            try:
                if _ref(record) in complaints:
                    raise self._in_the_way(_ref(record)) or GitError(complaints[_ref(record)])
                if not (recovering and self._grew_from(record)):
                    self.require(record)
                self._restore_reflog(record)
                branch_config.restore_section(
                    self._repository, branch, record.config, sections.get(branch, [])
                )
            except (Clash, GitError, OSError) as error:
                errors[record.item.id] = error
        return errors

    def require(self, record: Record) -> None:
        """Have the branch at the recorded commit. At another, its worktree would show false changes."""
        name = record.ref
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
        assert record.tip
        refs.create(self._repository.git, {name: record.tip})
        self._tips[name] = record.tip

    def _index_matches(self, record: Record, tip: str) -> bool:
        """As it does when a commit that was under way reached the branch just after its worktree left."""
        if not (record.entry and record.tip):
            return False
        git = self._repository.git_for(record.entry.places[0])
        parents = git.text("rev-parse", f"{tip}^@").split()
        return record.tip in parents and not git.text("diff-index", "--cached", "--name-only", tip, "--")

    def _in_the_way(self, name: str) -> Clash | None:
        for other in self._tips:
            if other.startswith(f"{name}/") or name.startswith(f"{other}/"):
                said = f"git cannot have both it and the newer branch {other.removeprefix(HEADS)}"
                return Clash(said, _rename_hint(other))
        return None

    def _grew_from(self, record: Record) -> bool:
        name = _ref(record)
        if self._tips[name] == record.tip:
            return False
        return any(entry.old == record.tip for entry in refs.read_reflogs(self._repository, [name])[name])

    def _restore_reflog(self, record: Record) -> None:
        name = _ref(record)
        # An entry that names a missing object would make `git fsck` fail.
        rows = [
            row for row in record.reflog.split("\n") if not any(oid in self._lost for oid in row.split()[:2])
        ]
        if not self._repository.reftable:
            current = refs.raw_reflog(self._repository, name)
            present = set(current.split("\n"))
            if older := "".join(f"{row}\n" for row in rows if row and row not in present):
                file = Path(refs.reflog_file(self._repository, name))
                file.parent.mkdir(parents=True, exist_ok=True)
                drafts.write(file, os.fsencode(older + current))
        elif runner.version() >= _WRITES_REFLOGS:
            # Here a reflog can only be appended to.
            written = Counter(map(_event, refs.read_reflogs(self._repository, [name])[name]))
            for entry in refs.parse_reflog("\n".join(rows)):
                written[_event(entry)] -= 1
                if written[_event(entry)] < 0:
                    refs.append_reflog(self._repository.git, name, entry)


def _event(entry: LogEntry) -> tuple[str, int, str]:
    return entry.new, entry.time, entry.message


def _ref(record: Record) -> str:
    return f"{HEADS}{record.item.branch}"


def _rename_hint(ref: str) -> Hint:
    name = ref.removeprefix(HEADS)
    return ShellHint.of("git", "branch", "--move", "--", name, f"{name.replace('/', '-')}-new")
