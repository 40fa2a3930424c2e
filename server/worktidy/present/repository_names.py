"""Short names for repositories."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path


def unique_folder_names(roots: Iterable[Path]) -> dict[Path, str]:
    """Each folder's name, with as many of its parents as it takes to be the only one so called."""
    names = {root: root.name or str(root) for root in roots}
    for depth in range(2, max((len(root.parts) for root in names), default=0) + 1):
        times = Counter(names.values())
        names |= {root: Path(*root.parts[-depth:]).as_posix() for root in names if times[names[root]] > 1}
    return names
