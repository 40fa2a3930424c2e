"""Reads branches and reflogs, and changes refs. Names are always full, so none is taken for an option."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from worktidy.core.value import Value
from worktidy.git.repository import Repository
from worktidy.git.runner import Git, GitError, parsing, stdin_lines
from worktidy.system.files import fs, path_identity
from worktidy.system.files.path_identity import Key

HEADS = "refs/heads/"
REMOTES = "refs/remotes/"
PRIVATE = ("refs/worktree/", "refs/bisect/", "refs/rewritten/")  # each worktree has its own
_CHECKOUT = "checkout: moving from "
_REFLOG_LINE = r"(?m)^([0-9a-f]+) ([0-9a-f]+) (.*?>) (\d+) ([-+]\d+)(?:\t(.*))?$"


class Ref(Value):
    tip: str
    committed_at: float
    points_to: str  # of a symbolic ref; otherwise empty


class LogEntry(Value):
    old: str
    new: str
    who: str
    time: int
    zone: str
    message: str

    @property
    def switch(self) -> tuple[str, ...]:
        """The names or ids that a checkout moved HEAD from and to, or () for any other entry."""
        if not self.message.startswith(_CHECKOUT):
            return ()
        return self.message.removeprefix(_CHECKOUT).partition(" to ")[::2]


Log = Sequence[LogEntry]  # oldest first


def short_name(name: str) -> str:
    return name.removeprefix(HEADS if name.startswith(HEADS) else REMOTES)


def read_refs(git: Git, *prefixes: str) -> dict[str, Ref]:
    layout = "--format=%(refname)%00%(objectname)%00%(committerdate:unix)%00%(symref)"
    fields = (row.split("\0") for row in git.rows("for-each-ref", layout, *prefixes))
    with parsing("for-each-ref"):
        return {name: Ref(tip, float(date or 0), target) for name, tip, date, target in fields}


def resolve(git: Git, name: str) -> str | None:
    return git.text("rev-parse", "--quiet", "--verify", name, ok=(0, 1)) or None


def head_ref(git: Git) -> str:
    """Return the ref that HEAD names, or "" if it is detached."""
    return git.text("symbolic-ref", "--quiet", "HEAD", ok=(0, 1))


def read_reflogs(repository: Repository, names: Iterable[str]) -> dict[str, list[LogEntry]]:
    """Return the entries, oldest first, of refs such as refs/heads/x and worktrees/<id>/HEAD."""
    if repository.reftable:
        return read_reflogs_through_git(repository.git, names)
    return {name: parse_reflog(raw_reflog(repository, name)) for name in names}


def reflog_file(repository: Repository, name: str) -> str:
    if name.startswith("worktrees/"):
        return os.path.join(repository.git_dir, name.removesuffix("/HEAD"), "logs", "HEAD")
    return os.path.join(repository.git_dir, "logs", name)


def raw_reflog(repository: Repository, name: str) -> str:
    try:
        with open(reflog_file(repository, name), "rb") as file:
            return fs.decode(file.read())
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return ""


def parse_reflog(text: str) -> list[LogEntry]:
    rows = re.findall(_REFLOG_LINE, text)
    return [LogEntry(old, new, who, int(time), zone, said) for old, new, who, time, zone, said in rows]


def format_reflog(entries: Iterable[LogEntry]) -> str:
    return "".join(f"{e.old} {e.new} {e.who} {e.time} {e.zone}\t{e.message}\n" for e in entries)


def read_reflogs_through_git(git: Git, names: Iterable[str]) -> dict[str, list[LogEntry]]:
    logs: dict[str, list[LogEntry]] = {name: [] for name in names}
    if not logs:
        return logs
    rows = git.rows(
        *("log", "--walk-reflogs", "--no-show-signature", "--no-color", "--date=raw", "--ignore-missing"),
        *("--format=%gD%x00%H%x00%gn <%ge>%x00%gs", "--stdin"),
        input=stdin_lines(logs),
    )
    with parsing("log"):
        for row in reversed(rows):
            selector, new, who, message = row.split("\0")
            name, _, date = selector.removesuffix("}").rpartition("@{")
            time, zone = date.split()
            log = logs[name]
            log.append(LogEntry(log[-1].new if log else "0" * len(new), new, who, int(time), zone, message))
    return logs


def refs_containing(git: Git, commit: str) -> list[str]:
    """Return the branches, remote-tracking branches and tags whose history holds a commit."""
    return git.rows("for-each-ref", "--contains", commit, "--format=%(refname)", HEADS, REMOTES, "refs/tags/")


def create(git: Git, tips: Mapping[str, str]) -> None:
    """Create all the refs without reflogs, or none if one of them exists."""
    _transact(git, (f"create {name}\0{tip}\0" for name, tip in tips.items()))


def delete(git: Git, tips: Mapping[str, str]) -> None:
    """Delete all the refs, or none if one of them has moved. An empty tip matches any."""
    _transact(git, (f"delete {name}\0{tip}\0" for name, tip in tips.items()))


def update(git: Git, tips: Mapping[str, str]) -> None:
    _transact(git, (f"update {name}\0{tip}\0\0" for name, tip in tips.items()))


def change_where_possible(
    change: Callable[[Git, Mapping[str, str]], None], git: Git, tips: Mapping[str, str]
) -> dict[str, str]:
    """Make a change to as many of the refs as allow it, and return git's complaint about each of the rest."""
    try:
        change(git, tips)
    except GitError as error:
        names = list(tips)
        # A complaint that names none of the refs, such as one about a full disk, holds for them all.
        if len(names) == 1 or not any(name in str(error) for name in names):
            return dict.fromkeys(names, str(error))
        complaints: dict[str, str] = {}
        for half in (names[: len(names) // 2], names[len(names) // 2 :]):
            complaints |= change_where_possible(change, git, {name: tips[name] for name in half})
        return complaints
    return {}


def _transact(git: Git, commands: Iterable[str]) -> None:
    if script := "".join(commands):
        # With start and commit, git drops a script that was cut short.
        git.configured("core.logAllRefUpdates=false", "core.fsync=reference").run(
            "update-ref", "--no-deref", "-z", "--stdin", input=fs.encode(f"start\0{script}commit\0")
        )


def append_reflog(git: Git, name: str, entry: LogEntry) -> None:
    """Add an entry to a reflog, which needs git 2.52."""
    person, _, email = entry.who.removesuffix(">").partition(" <")
    identity = {
        "GIT_COMMITTER_NAME": person,
        "GIT_COMMITTER_EMAIL": email,
        "GIT_COMMITTER_DATE": f"@{entry.time} {entry.zone}",
    }
    git.run("reflog", "write", "--", name, entry.old, entry.new, entry.message, env=identity)


# Git keeps a branch as a file. Where the disk ignores case and Unicode form, so do branch names.


def branch_names_ignore_case(repository: Repository) -> bool:
    """Return whether names that differ only in case or Unicode form are one branch."""
    return path_identity.ignores_case(repository.git_dir / "HEAD") and not repository.reftable


def branch_key(repository: Repository) -> Key:
    """Return a function that gives the same key for all the spellings of one branch."""
    return path_identity.fold_name if branch_names_ignore_case(repository) else str


def branch_name_resolver(repository: Repository, listed: Iterable[str]) -> Key:
    """Return a function that respells a name as it is `listed`, and leaves an unknown name alone."""
    if not branch_names_ignore_case(repository):
        return str
    names = set(listed)
    by_fold = {path_identity.fold_name(name): name for name in sorted(names)}
    return lambda name: name if name in names else by_fold.get(path_identity.fold_name(name), name)
