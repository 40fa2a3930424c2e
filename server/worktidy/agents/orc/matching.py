"""Which tasks a worktree belongs to: by stored path and by branch, or else by an id in its name."""

import functools
import logging
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from worktidy.agents.orc.tasks import Task
from worktidy.agents.paths import recorded_worktree
from worktidy.core.model import Checkout
from worktidy.core.wording import printable
from worktidy.system import fs, spelling

log = logging.getLogger(__name__)

_USUAL_ID = re.compile(r"TASK(-[A-Z][A-Z0-9]{0,15})?-[0-9]{3,}")
_WORD = re.compile(r"[^\W_]+")
_MOST_WORDS_IN_AN_ID = 5


class Matcher:
    def __init__(self, tasks: Mapping[str, Task], root: Path, folders: Collection[Path]) -> None:
        self._tasks = tasks
        self._folders = folders
        self._by_path: dict[Path, list[str]] = defaultdict(list)
        self._by_branch: dict[str, list[str]] = defaultdict(list)
        self._by_folder_name: dict[str, list[str]] = defaultdict(list)
        for task in tasks.values():
            if path := recorded_worktree(task.stored_path, root):
                self._by_path[spelling.real(path)].append(task.id)
            for branch in task.branches:
                self._by_branch[branch].append(task.id)
                self._by_folder_name[branch.replace("/", "-")].append(task.id)

    def owners(self, checkout: Checkout) -> list[str]:
        """The ids of its tasks. A task that the store does not hold may be among them."""
        is_in_orcs_folder = any(fs.inside(checkout.path.parent, folder) for folder in self._folders)
        recorded = list(self._by_path.get(checkout.path, ()))
        recorded += (task for name in checkout.branch_names for task in self._by_branch.get(name, ()))
        if is_in_orcs_folder:
            recorded += self._by_folder_name.get(checkout.path.name, ())
        if recorded or not is_in_orcs_folder:
            return list(dict.fromkeys(recorded))
        named = list(dict.fromkeys(self.ids_in(checkout.path.name)))
        for task in named:
            if task in self._tasks:
                _warn_once(task, checkout.path)
        return named

    def ids_in(self, name: str) -> Iterator[str]:
        """The ids that a name holds as whole words, so that TASK-002 is not found in TASK-0021."""
        name = name.upper()
        words = list(_WORD.finditer(name))
        for index, first in enumerate(words):
            runs = [name[first.start() : last.end()] for last in words[index : index + _MOST_WORDS_IN_AN_ID]]
            fitting = [run for run in runs if run in self._tasks] or list(filter(_USUAL_ID.fullmatch, runs))
            yield from fitting[-1:]


@functools.cache
def _warn_once(task: str, path: Path) -> None:
    message = f"no stored path or branch of {task} leads to {path}; it was matched by the id in its name"
    log.warning("%s", printable(message))
