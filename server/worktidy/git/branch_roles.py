"""Works out which branch work is merged into, which branches are long-lived, and what they track."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

from worktidy.git.refs import HEADS, REMOTES, LogEntry, Ref
from worktidy.git.repository import Config, remote_urls

USUAL_TARGETS = ("main", "master", "trunk", "develop")
_CHANNELS = (
    "main|master|trunk|mainline|develop|development|devel|dev|next|canary|nightly|beta|unstable"
    "|staging|stage|qa|uat|preprod|production|prod|live"
)
_LINES = "releases|release|rel|stable|maintenance|maint|support|lts"
_VERSION = r"(?:v?\d+(?:\.\d+)*\.(?:\d+|[xy])|v\d+)"
_NUMBER = r"v?\d+(?:[-_.](?:\d+|[xy]))*"  # by itself, it could be a ticket or a date
_LINE = rf"(?:{_LINES})(?:-branch)?"
_LONG_LIVED = re.compile(
    rf"{_CHANNELS}|{_LINES}"
    rf"|(?:(?:{_CHANNELS}|branch|version)[-_/])?{_VERSION}(?:[-_/](?:{_CHANNELS}|branch))?"
    rf"|{_LINE}[-_/.]?{_NUMBER}(?:[-_/.]{_LINE})?|{_NUMBER}[-_/.]{_LINE}",
    re.IGNORECASE,
)
_TOOL_BRANCHES = {
    "gitbutler/*": "GitButler",
    "gh-pages": "GitHub Pages",
    "gl-pages": "GitLab Pages",
    "git-annex": "git-annex",
    "synced/*": "git-annex",
    "adjusted/*(*)": "git-annex",
    "beads-sync": "Beads",
    "beads-metadata": "Beads",
    "entire/*": "Entire",
    "pristine-tar": "pristine-tar",
    "pristine-lfs": "pristine-lfs",
    "patch-queue/*": "git-buildpackage",
    "*.stgit": "StGit",
}


def default_branches(refs: Mapping[str, Ref]) -> list[str]:
    """Return the names of the remotes' default branches, origin's first."""
    heads = sorted(
        (
            name
            for name, ref in refs.items()
            if name.startswith(REMOTES) and name.endswith("/HEAD") and ref.points_to
        ),
        key=lambda name: name != f"{REMOTES}origin/HEAD",
    )
    return [refs[name].points_to.removeprefix(name.removesuffix("HEAD")) for name in heads]


def guess_target(
    refs: Mapping[str, Ref],
    config: Mapping[str, str | None],
    current: str | None,
    head_log: Sequence[LogEntry],
    *,
    bare: bool,
) -> str | None:
    """Return the branch that work is most likely merged into.

    `current` and `head_log` are the main checkout's. Its branch counts only if it was the first.
    """
    usual = [name for name in (config.get("init.defaultbranch"), *USUAL_TARGETS) if name]
    first = _first_branch(current, head_log)
    # Nobody works in a bare repository, so its HEAD is a choice and not a feature in progress.
    chosen = current if bare else first if first in usual else None
    candidates = [*default_branches(refs), chosen, *usual, first]
    return next((name for name in candidates if name and target_refs(name, refs, config)), None)


def _first_branch(current: str | None, head_log: Sequence[LogEntry]) -> str | None:
    """Return the branch on which the repository's first commit was made, if the reflog tells."""
    if not head_log or not head_log[0].message.startswith("commit (initial)"):
        return None  # a clone, or the start of the log has expired
    moves = (
        entry.message.split() for entry in head_log if entry.message.startswith("checkout: moving from ")
    )
    return next((words[3] for words in moves), current)


def target_refs(setting: str, refs: Mapping[str, Ref], config: Mapping[str, str | None]) -> list[str]:
    """Return those of the target's local branch and remote-tracking branches that exist."""
    branch = local_target_name(setting, refs)
    remotes = {key[7:-4] for key in config if key.startswith("remote.") and key.endswith(".url")}
    namesake = f"{REMOTES}{remotes.pop() if len(remotes) == 1 else 'origin'}/{branch}"
    names = (HEADS + branch, _remote_ref(setting, refs), _configured_upstream(branch, config), namesake)
    return [name for name in dict.fromkeys(names) if name and name in refs]


def upstream_refs(setting: str, refs: Mapping[str, Ref], config: Mapping[str, str | None]) -> list[str]:
    """Return the target's upstream, or else origin's copy of it, and any remote ref that `setting` names."""
    branch = local_target_name(setting, refs)
    names = (_remote_ref(setting, refs), _configured_upstream(branch, config) or f"{REMOTES}origin/{branch}")
    return [name for name in names if name and name in refs]


def _configured_upstream(branch: str, config: Mapping[str, str | None]) -> str | None:
    remote, merge = config.get(f"branch.{branch}.remote"), config.get(f"branch.{branch}.merge")
    return f"{REMOTES}{remote}/{merge.removeprefix(HEADS)}" if remote and merge else None


def local_target_name(setting: str, refs: Mapping[str, Ref]) -> str:
    """Return the branch that a user means by "main", "refs/heads/main" or "origin/main"."""
    if remote := _remote_ref(setting, refs):
        return remote.removeprefix(REMOTES).partition("/")[2]
    return setting.removeprefix(HEADS)


def _remote_ref(setting: str, refs: Mapping[str, Ref]) -> str | None:
    """Return the remote-tracking ref that a setting such as "origin/main" names."""
    name = REMOTES + setting.removeprefix(REMOTES)
    return (refs[name].points_to or name) if HEADS + setting not in refs and name in refs else None


def is_long_lived(name: str) -> bool:
    """Return whether a name is just a channel or a release line: `develop`, `release/8.1`, `4.x`."""
    return _LONG_LIVED.fullmatch(name) is not None


def tool_that_owns(name: str) -> str | None:
    return next((tool for pattern, tool in _TOOL_BRANCHES.items() if fnmatchcase(name, pattern)), None)


class RemoteBranches:
    """The branches that the configured remotes had when they were last fetched.

    `lasting` names the default branches and the long-lived ones, into which a merge counts.
    """

    def __init__(self, refs: Mapping[str, Ref], config: Config, target_name: str | None) -> None:
        self._refs = refs
        self._config = dict(config)
        remotes = list(remote_urls(config))
        self._fully_tracked = {
            remote
            for remote in remotes
            for key, value in config
            if key == f"remote.{remote}.fetch"
            and (value or "").lstrip("+") == f"{HEADS}*:{REMOTES}{remote}/*"
        }
        self.names: dict[str, str] = {}  # each remote-tracking ref, with the name that it has on its remote
        self.prefixes = tuple(f"{REMOTES}{remote}/" for remote in remotes)
        for prefix in self.prefixes:
            self.names |= {
                name: name.removeprefix(prefix)
                for name, ref in refs.items()
                if name.startswith(prefix) and not ref.points_to
            }
        self._copies: dict[str, list[str]] = defaultdict(list)
        for full, name in self.names.items():
            self._copies[name].append(full)
        # A remote with no HEAD is taken to call its default branch what the others do.
        defaults = [name for name in (target_name, *default_branches(refs)) if name in self._copies]
        long_lived = sorted(filter(is_long_lived, self._copies), key=lambda n: (_has_number(n), n))
        self.lasting = dict.fromkeys(filter(None, (*defaults, *long_lived))).keys()

    def copies_of(self, branch: str) -> list[str]:
        """Return the remote-tracking refs of the branches that have this name on their remotes."""
        return self._copies.get(branch, [])

    def would_show_a_push(self, branch: str) -> bool:
        """Return whether a push would leave a remote-tracking ref, unlike in a single-branch clone."""
        remote = self._config.get(f"branch.{branch}.remote")
        return remote in self._fully_tracked if remote not in (None, ".") else bool(self._fully_tracked)

    def upstream_of(self, branch: str) -> str | None:
        """Return the remote-tracking ref that a branch follows, whether or not it still exists."""
        remote = self._config.get(f"branch.{branch}.remote")
        merge = self._config.get(f"branch.{branch}.merge") or ""
        name = f"{REMOTES}{remote}/{merge.removeprefix(HEADS)}"
        # Where a fetch would not bring it, as in a single-branch clone, its absence says nothing.
        is_fetched = name in self.names or (remote in self._fully_tracked and name not in self._refs)
        return name if merge.startswith(HEADS) and is_fetched else None


def _has_number(name: str) -> bool:
    return any(map(str.isdigit, name))
