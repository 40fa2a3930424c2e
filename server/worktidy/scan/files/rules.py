"""What the user, the agent tools and the repository say about one checkout's files."""

from collections.abc import Mapping
from dataclasses import field, replace
from fnmatch import fnmatchcase
from pathlib import Path

from worktidy.core.model import Litter
from worktidy.core.settings import Settings
from worktidy.core.value import Value
from worktidy.git.refs import HEADS, REMOTES, Ref
from worktidy.scan.files.tool_lookup import matches

# A pattern that covers two of these names no kind of file in particular.
_UNRELATED_FILES = ("README.md", "notes.txt", "Makefile", "src/main.py", "lib/index.js", "app/ui/Cart.java")


class FileRules(Value):
    home: Path  # where the checkout belongs, even while it is in the trash
    main: Path | None  # the main checkout's matching folder
    litter: Litter
    rebuildable: tuple[str, ...]
    inner: frozenset[Path] = frozenset()  # worktrees inside it, which are items of their own
    # The target branch's tips. They are not compared, so that a new commit does not outdate every reading.
    targets: tuple[str, ...] = field(default=(), compare=False)

    def inside(self, submodule: str) -> "FileRules":
        """Return the rules for a submodule of this checkout."""
        return replace(self, home=self.home / submodule, main=self.main and self.main / submodule, targets=())

    def calls_rebuildable(self, name: str) -> bool:
        spellings = (name, name.rpartition("/")[2])
        return any(fnmatchcase(each, p.strip("/")) for p in self.rebuildable for each in spellings)


def litter_of(settings: Settings) -> Litter:
    own = _at_any_depth(settings.litter)
    return Litter(own, own, _at_any_depth(settings.repository_litter))


def _at_any_depth(patterns: tuple[str, ...]) -> tuple[str, ...]:
    """Make each pattern without a folder in it apply at any depth, as in a .gitignore."""
    deeper = (f"*/{pattern}" for pattern in patterns if "/" not in pattern.rstrip("/"))
    return (*(pattern.lstrip("/") for pattern in patterns), *deeper)


def is_catch_all(pattern: str) -> bool:
    patterns = _at_any_depth((pattern,))
    return sum(matches(name, patterns) for name in _UNRELATED_FILES) > 1


def target_tips(refs: Mapping[str, Ref], target: str | None) -> dict[str, str]:
    """Return the tip of the target branch, here and on each remote, by ref name."""
    return {
        name: ref.tip
        for name, ref in refs.items()
        if target and target in (name.removeprefix(HEADS), name.removeprefix(REMOTES).partition("/")[2])
        if name.startswith(REMOTES) or name == HEADS + target
    }
