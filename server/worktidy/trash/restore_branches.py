"""Puts branches back, with their reflogs and config. Doing so twice changes nothing."""

import os
from collections.abc import Sequence
from pathlib import Path

from worktidy import fs, wording
from worktidy.facts import Obstacle
from worktidy.git import branch_config, refs, runner
from worktidy.git.refs import HEADS
from worktidy.git.repository import Repository
from worktidy.git.runner import GitError
from worktidy.model import Reason
from worktidy.trash.journal import Record

_WRITES_REFLOGS = (2, 52)


class Clash(Exception):
    """Something newer is in the way."""

    def __init__(self, message: str, next_command: str | None = None) -> None:
        super().__init__(message)
        self.obstacle = Obstacle(Reason("clash", message), next_command)


class Branches:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._tips = {name: ref.tip for name, ref in refs.read_refs(repository.git, HEADS).items()}

    def restore(self, records: Sequence[Record], *, never_left: bool) -> dict[str, Exception]:
        """Returns why some were not. With `never_left`, one that has moved on may never have gone."""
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
                if never_left and self._grew_from(record):
                    continue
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
        name = _ref(record)
        if record.tip is None or self._tips.get(name) == record.tip:
            return
        if name in self._tips:
            now, then = self._tips[name][:7], record.tip[:7]
            said = f"the branch {record.item.branch} is now at {now}, and was at {then}"
            raise Clash(said, _rename_command(name))
        if clash := self._in_the_way(name):
            raise clash
        refs.create(self._repository.git, {name: record.tip})
        self._tips[name] = record.tip

    def _in_the_way(self, name: str) -> Clash | None:
        for other in self._tips:
            if other.startswith(f"{name}/") or name.startswith(f"{other}/"):
                said = f"git cannot have both it and the newer branch {other.removeprefix(HEADS)}"
                return Clash(said, _rename_command(other))
        return None

    def _grew_from(self, record: Record) -> bool:
        name = _ref(record)
        if self._tips[name] == record.tip:
            return False
        return any(entry.old == record.tip for entry in refs.read_reflogs(self._repository, [name])[name])

    def _restore_reflog(self, record: Record) -> None:
        name = _ref(record)
        if not self._repository.reftable:
            current = refs.raw_reflog(self._repository, name)
            present = set(current.split("\n"))
            if lost := "".join(f"{row}\n" for row in record.reflog.split("\n") if row and row not in present):
                file = Path(refs.reflog_file(self._repository, name))
                file.parent.mkdir(parents=True, exist_ok=True)
                fs.write_atomically(file, os.fsencode(lost + current), durable=False)
        elif runner.version() >= _WRITES_REFLOGS:
            saved, written = (
                refs.parse_reflog(record.reflog),
                refs.read_reflogs(self._repository, [name])[name],
            )
            for entry in saved[len(written) :] if saved[: len(written)] == written else ():
                refs.append_reflog(self._repository.git, name, entry)


def _ref(record: Record) -> str:
    return f"{HEADS}{record.item.branch}"


def _rename_command(ref: str) -> str:
    name = ref.removeprefix(HEADS)
    return wording.command("git", "branch", "--move", "--", name, f"{name.replace('/', '-')}-new")
