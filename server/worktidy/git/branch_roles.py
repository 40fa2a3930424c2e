"""Works out which branch work is merged into, which branches are long-lived, and what they track."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

from worktidy.core.value import Value
from worktidy.git.refs import HEADS, REMOTES, LogEntry, Ref
from worktidy.git.repository import Config

USUAL_TARGETS = ("main", "master", "trunk", "develop")
_CHANNELS = (
    "main|master|trunk|mainline|develop|development|devel|dev|next|canary|nightly|beta|unstable"
    "|staging|stage|qa|uat|preprod|production|prod|live"
)
_LINES = "releases|release|rel|stable|maintenance|maint|support|lts"
_VERSION = r"(?:v?\d+(?:\.\d+)*\.(?:\d+|[xy])|v\d+)"
_NUMBER = r"v?\d+(?:[-_.](?:\d+|[xy]))*"  # by itself, it could be a ticket or a date
_LINE = rf"(?:{_LINES})(?:-branch)?"
_LONG_LIVED = (
    rf"{_CHANNELS}|{_LINES}"
    rf"|(?:(?:{_CHANNELS}|branch|version)[-_/])?{_VERSION}(?:[-_/](?:{_CHANNELS}|branch))?"
    rf"|{_LINE}[-_/.]?{_NUMBER}(?:[-_/.]{_LINE})?|{_NUMBER}[-_/.]{_LINE}"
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


class Target(Value):
    """A branch that work is merged into, with those of its refs that exist."""

    name: str  # without a remote's
    refs: list[str]  # its local branch and its remote-tracking branches
    upstreams: list[str]  # its upstream, or else origin's copy, and any remote ref that the setting names


def find_target(setting: str, refs: Mapping[str, Ref], config: Config) -> Target:
    """Return the branch that a user means by "main", "refs/heads/main" or "origin/main"."""
    name, named = setting.removeprefix(HEADS), ""
    if HEADS + setting not in refs and (full := REMOTES + setting.removeprefix(REMOTES)) in refs:
        named = refs[full].points_to or full
        name = named.removeprefix(REMOTES).partition("/")[2]
    remote, merge = config.get(f"branch.{name}.remote"), config.get(f"branch.{name}.merge")
    upstream = f"{REMOTES}{remote}/{merge.removeprefix(HEADS)}" if remote and merge else ""
    usual_remote = next(iter(config.remote_urls)) if len(config.remote_urls) == 1 else "origin"
    copies = dict.fromkeys((HEADS + name, named, upstream, f"{REMOTES}{usual_remote}/{name}"))
    upstreams = (named, upstream or f"{REMOTES}origin/{name}")
    return Target(name, [ref for ref in copies if ref in refs], [ref for ref in upstreams if ref in refs])


def default_branches(refs: Mapping[str, Ref]) -> list[str]:
    """Return the names of the remotes' default branches, origin's first."""
    heads = [n for n, ref in refs.items() if ref.points_to and n.startswith(REMOTES) and n.endswith("/HEAD")]
    heads.sort(key=lambda name: name != f"{REMOTES}origin/HEAD")
    return [refs[name].points_to.removeprefix(name.removesuffix("HEAD")) for name in heads]


def guess_target(
    refs: Mapping[str, Ref], config: Config, current: str | None, head_log: Sequence[LogEntry], *, bare: bool
) -> str | None:
    """Return the branch that work is most likely merged into.

    `current` and `head_log` are the main checkout's. Its branch counts only if it was the first.
    """
    usual = [name for name in (config.get("init.defaultbranch"), *USUAL_TARGETS) if name]
    first = None  # unknown in a clone, and once the start of the log has expired
    if head_log and head_log[0].message.startswith("commit (initial)"):
        first = next((entry.switch[0] for entry in head_log if entry.switch), current)
    # Nobody works in a bare repository, so its HEAD is a choice and not a feature in progress.
    chosen = current if bare else first if first in usual else None
    candidates = [*default_branches(refs), chosen, *usual, first]
    return next((name for name in candidates if name and find_target(name, refs, config).refs), None)


def is_long_lived(name: str) -> bool:
    """Return whether a name is just a channel or a release line: `develop`, `release/8.1`, `4.x`."""
    return re.fullmatch(_LONG_LIVED, name, re.IGNORECASE) is not None


def tool_that_owns(name: str) -> str | None:
    # Few patterns begin like the name, and each that is tried must be compiled.
    likely = (pattern for pattern in _TOOL_BRANCHES if name.startswith(pattern.partition("*")[0]))
    return next((_TOOL_BRANCHES[pattern] for pattern in likely if fnmatchcase(name, pattern)), None)


class RemoteBranches:
    """The branches that the configured remotes had when they were last fetched.

    `lasting` names the default branches and the long-lived ones, into which a merge counts.
    """

    def __init__(self, refs: Mapping[str, Ref], config: Config, target_name: str | None) -> None:
        self._refs = refs
        self._config = config
        self._fully_tracked = {
            remote
            for remote in config.remote_urls
            if f"{HEADS}*:{REMOTES}{remote}/*" in (spec.lstrip("+") for spec in config.refspecs(remote))
        }
        self.prefixes = tuple(f"{REMOTES}{remote}/" for remote in config.remote_urls)
        self.names = {  # each remote-tracking ref, with the name that it has on its remote
            name: name.removeprefix(prefix)
            for prefix in self.prefixes
            for name, ref in refs.items()
            if name.startswith(prefix) and not ref.points_to
        }
        self._copies: dict[str, list[str]] = defaultdict(list)
        for full, name in self.names.items():
            self._copies[name].append(full)
        # A remote with no HEAD is taken to call its default branch what the others do.
        defaults = [name for name in (target_name, *default_branches(refs)) if name in self._copies]
        long_lived = filter(is_long_lived, self._copies)
        channels_first = sorted(long_lived, key=lambda name: (any(map(str.isdigit, name)), name))
        self.lasting = dict.fromkeys(filter(None, (*defaults, *channels_first))).keys()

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


class TrackedRefs:
    """Says which refs of a remote are tracked here, and under which names."""

    def __init__(self, config: Config, remote: str) -> None:
        configured = config.refspecs(remote)
        own = [
            (source if source.startswith("refs/") or source == "HEAD" else HEADS + source, local)
            for source, _, local in (spec.removeprefix("+").partition(":") for spec in configured)
            if local.startswith(REMOTES)
        ]
        self.follow_pushes = bool(own)  # in a bare clone, `git push` moves no remote-tracking ref
        self._specs = own or [(f"{HEADS}*", f"{REMOTES}{remote}/*")]
        self._excluded = [spec[1:] for spec in configured if spec.startswith("^")]
        self.are_all_branches = all(source.startswith(HEADS) for source, _ in self._specs)

    def local_names(self, on_remote: str) -> list[str]:
        """Return the remote-tracking refs that follow this ref of the remote."""
        if any(_translate(on_remote, pattern, pattern) for pattern in self._excluded):
            return []
        return [name for source, local in self._specs if (name := _translate(on_remote, source, local))]

    def cover(self, name: str) -> bool:
        """Return whether a remote-tracking ref follows some ref of this remote."""
        sources = (_translate(name, local, source) for source, local in self._specs)
        return any(map(self.local_names, filter(None, sources)))


def _translate(name: str, pattern: str, to: str) -> str | None:
    """Map a name from one side of a refspec to the other, or return None if it does not match."""
    start, star, end = pattern.partition("*")
    if not star:
        return to if name == pattern else None
    fits = name.startswith(start) and name[len(start) :].endswith(end)
    return to.replace("*", name[len(start) :].removesuffix(end)) if fits else None
