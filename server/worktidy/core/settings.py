"""What users can set. docs/settings.md explains each."""

from worktidy.core.value import Value


class Settings(Value):
    target_branch: str | None = None
    protect: tuple[str, ...] = ()
    litter: tuple[str, ...] = ()
    rebuildable: tuple[str, ...] = ()
    idle_days: float = 3
    trash_days: float = 7
    auto_cleanup: bool | None = None
    roots: tuple[str, ...] | None = None  # None for the usual folders
    fetch: bool = False
    pull_requests: bool = False
    before_remove: str | None = None  # a shell command
    repository_litter: tuple[str, ...] = ()  # `litter` from .worktidy.toml or an editor, trusted less
