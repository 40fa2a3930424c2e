"""Works out which branch work is merged into."""

from collections.abc import Mapping, Sequence

from worktidy.git.refs import HEADS, REMOTES, LogEntry, Ref

USUAL_TARGETS = ("main", "master", "trunk", "develop")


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
