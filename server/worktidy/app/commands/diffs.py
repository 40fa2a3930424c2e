"""What has changed in an item: a unified diff for a terminal, or a list of FileChange for a diff editor."""

import os
import stat
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from worktidy.app.project import Project
from worktidy.core import wording
from worktidy.core.errors import BadInput
from worktidy.core.facts import Facts
from worktidy.core.model import Kind
from worktidy.core.results import Details, FileState, OwnCommit
from worktidy.core.selection import Items, Selection
from worktidy.core.value import Value
from worktidy.git.checkouts import worktrees
from worktidy.git.commits import diffs
from worktidy.git.objects import stores
from worktidy.git.repository import Repository
from worktidy.git.runner import Git, GitError
from worktidy.scan.inspection import FilesAtRisk
from worktidy.system.files import fs

_COMMITS_SHOWN = 200
_LONGEST_FILE = 1_000_000
_LONGEST_TEXT = 8_000_000  # of a diff, of all files that are read, and of all blobs
_SHOWN_BY_GIT = (FileState.STAGED, FileState.MODIFIED, FileState.DELETED)
_Version = Path | str | None  # a file, a blob, or nothing


class _NoText(Exception):
    """Says why a file's content is not shown."""


class Diff:
    """A unified diff of an item's files and then its commits. It names all that it leaves out."""

    def __init__(
        self, repository: Repository, facts: Facts, commits: Sequence[OwnCommit], risks: FilesAtRisk
    ) -> None:
        self.left_out: list[str] = []
        self._parts: list[str] = []
        self._room = _LONGEST_TEXT
        if facts.entry and risks.folder:
            git = Git.for_git_dir(facts.entry, None if facts.gone else facts.path)
            if facts.tip and (facts.entry / "index").exists():
                self._add("the staged changes", partial(diffs.staged_patch, git, facts.tip))
            if not facts.gone:
                self._add("the unstaged changes", partial(diffs.unstaged_patch, git))
        for file in risks.files:
            if risks.folder and (file.state not in _SHOWN_BY_GIT or not facts.tip):
                self._add(file.name, partial(_new_file_patch, risks.folder / file.name, file.name))
        if ids := [commit.id for commit in commits]:
            self._add("the commits", partial(diffs.commits_patch, repository.git, ids[:_COMMITS_SHOWN]))
        if older := ids[_COMMITS_SHOWN:]:
            self._leave_out(wording.count(len(older), "older commit"), f"only {_COMMITS_SHOWN} are shown")

    @property
    def text(self) -> str:
        return fs.encode("".join(f"{part}\n" for part in self._parts)).decode(errors="replace")

    def _add(self, what: str, read: Callable[[], str]) -> None:
        if self._room <= 0:
            self._leave_out(what, "the diff is too long")
            return
        try:
            part = read()
        except (GitError, OSError, _NoText) as error:
            self._leave_out(what, wording.cause(error))
            return
        if part:
            self._parts.append(part[: self._room])
            self._room -= len(part)
        if self._room < 0:
            self._leave_out(f"the end of {what}", "the diff is too long")

    def _leave_out(self, what: str, why: str) -> None:
        self.left_out.append(f"{what} ({why})")
        self._parts.append(f"# Left out: {wording.printable(self.left_out[-1])}")


def _new_file_patch(path: Path, name: str) -> str:
    text, mode, name = _read_text(path, _LONGEST_FILE), os.lstat(path).st_mode, wording.printable(name)
    git_mode = "120000" if stat.S_ISLNK(mode) else "100755" if mode & stat.S_IXUSR else "100644"
    lines = [f"diff --git a/{name} b/{name}", f"new file mode {git_mode}"]
    if text:
        added = [f"+{line}" for line in text.removesuffix("\n").split("\n")]
        lines += ["--- /dev/null", f"+++ b/{name}", f"@@ -0,0 +1,{len(added)} @@", *added]
        lines += [] if text.endswith("\n") else ["\\ No newline at end of file"]
    return "\n".join(lines)


def loss_text(project: Project, identity: str) -> str:
    """Return the work that exists only in an item and its branch, as a commented unified diff."""
    inspection = project.inspect()
    ids = [facts.id for facts in Selection(Items((identity,))).among(inspection.scan)]
    if not ids:
        raise BadInput("that item is gone")
    inspection.examine(ids)
    with_work = [facts for facts in map(inspection.facts_of, ids) if facts.work]
    summary = [f"{facts.kind} {facts.name}: {reason.message}" for facts in with_work for reason in facts.work]
    parts = [_comments(summary or ["Nothing exists only here."])]
    for facts in with_work:
        history, risks = inspection.history(facts), inspection.risks(facts)
        commits = history.commits() if facts.kind is Kind.BRANCH else history.loose_commits()
        parts.append(_comments(map(wording.capitalize, risks.gaps)))
        parts.append(Diff(project.repository, facts, commits, risks).text)
    return "\n".join(filter(None, parts))


def _comments(lines: Iterable[str]) -> str:
    return "".join(f"# {wording.printable(line)}\n" for line in lines)


class FileChange(Value):
    """Both texts of one file. A side is None if it is missing, and a remark if it is binary or too long."""

    layer: str  # "not committed", "staged" or "committed"
    name: str
    before: str | None
    after: str | None


def file_changes(project: Project, shown: Details) -> list[FileChange]:
    """Return every change in an item, beginning with those that git does not have."""
    changed = list(_changed_versions(project, shown))
    versions = dict.fromkeys(version for _, _, *both in changed for version in both)
    texts: dict[_Version, str] = dict(_file_texts([each for each in versions if isinstance(each, Path)]))
    if blobs := [each for each in versions if isinstance(each, str)]:
        texts.update(_blob_texts(project.repository.git, blobs).items())
    return [FileChange(layer, name, texts.get(old), texts.get(new)) for layer, name, old, new in changed]


def _changed_versions(project: Project, shown: Details) -> Iterator[tuple[str, str, _Version, _Version]]:
    item = shown.item
    if shown.files and (folder := project.root if item.kind is Kind.STATE else item.path):
        entry = worktrees.entry_of(folder) if item.kind is Kind.WORKTREE else None
        indexed = diffs.index_blobs(Git.for_git_dir(entry, folder)) if entry else {}
        for file in shown.files:
            if file.state is not FileState.STAGED and not item.gone:
                on_disk = None if file.state is FileState.DELETED else folder / file.name
                yield "not committed", file.name, indexed.get(file.name), on_disk
        if entry:
            yield from (("staged", *each) for each in diffs.staged_blobs(Git.for_git_dir(entry, folder)))
    if shown.commits:
        by_tip = diffs.committed_blobs(project.repository.git, [commit.id for commit in shown.commits])
        for tip, blobs in by_tip.items():
            layer = "committed" if len(by_tip) == 1 else f"committed in {tip[:7]}"
            yield from ((layer, *each) for each in blobs)


def _file_texts(paths: Collection[Path]) -> Iterator[tuple[Path, str]]:
    room = _LONGEST_TEXT
    for path in paths:
        try:
            text = _read_text(path, min(room, _LONGEST_FILE))
            room -= len(text)
        except (OSError, _NoText) as error:
            text = f"({wording.printable(wording.cause(error))})"
        yield path, text


def _blob_texts(git: Git, blobs: Collection[str]) -> dict[str, str]:
    texts = dict.fromkeys(blobs, "(not in this clone)")
    wanted, room = [], _LONGEST_TEXT
    for blob, size in diffs.blob_sizes(git, blobs).items():
        if size > min(room, _LONGEST_FILE):
            texts[blob] = f"(too long to show: {wording.size(size)})"
        else:
            wanted.append(blob)
            room -= size
    for blob, pieces in zip(wanted, stores.contents(git, wanted), strict=True):
        try:
            texts[blob] = _as_text(b"".join(pieces or ()))
        except _NoText as error:
            texts[blob] = f"({error})"
    return texts


def _read_text(path: Path, limit: int) -> str:
    """Return a file's text, or a link's target. Pipes and devices are never opened."""
    status = os.lstat(path)
    if stat.S_ISLNK(status.st_mode):
        return _as_text(os.fsencode(os.readlink(path)))
    if not stat.S_ISREG(status.st_mode):
        raise _NoText("a folder" if stat.S_ISDIR(status.st_mode) else "no ordinary file")
    if status.st_size > limit:
        raise _NoText(f"too long to show: {wording.size(status.st_size)}")
    with path.open("rb") as file:
        return _as_text(file.read(limit))


def _as_text(content: bytes) -> str:
    if b"\0" in content:
        raise _NoText(f"binary: {wording.size(len(content))}")
    return content.decode(errors="replace")
