"""Ralph: one cycle's state files in `.ralph/`, a folder that it shares with gsd-ralph."""

import os
from typing import Any

from worktidy.agents.paths import is_direct
from worktidy.agents.records import RecordsBuilder
from worktidy.agents.structured import json_object, lookup
from worktidy.agents.tool import AgentTool
from worktidy.core.errors import DamagedFile
from worktidy.core.model import Anchor, Layout, Owner, Records, Stage, StateFiles, StateRole, Unit
from worktidy.core.wording import count
from worktidy.system.textfile import Document

_OWNER = Owner("ralph", "cycle")
_FILES = {
    "state.json": StateRole.ON_REQUEST,
    "implementation_plan.json": StateRole.ON_REQUEST,
    "injections.json": StateRole.ON_REQUEST,
    "progress.txt": StateRole.ON_REQUEST,
    "MEMORY.md": StateRole.OPT_IN,
    "memory": StateRole.OPT_IN,
}


def _read(layout: Layout) -> Records:
    folder = layout.root / ".ralph"
    found = RecordsBuilder(sources=[folder / name for name in _FILES])
    present = [path for path in found.sources if os.path.lexists(path)]
    if not present or not is_direct(folder):
        return found.records()
    for path in present:
        anchor = Anchor(path) if os.path.isfile(path) else None
        label = f".ralph/{path.name}"
        found.state.append(StateFiles(_OWNER, path.name, label, _FILES[path.name], (path,), anchor))

    state = found.read(folder / "state.json", _parse_state)
    statuses = found.read(folder / "implementation_plan.json", _parse_task_statuses)
    lack = "its state cannot be read" if found.problems else _what_is_lacking(state, statuses or [])
    stage = Stage.UNFINISHED if lack else Stage.FINISHED
    note = f"the Ralph cycle is not complete: {lack}" if lack else "the Ralph cycle is complete"
    if all(group.role is StateRole.OPT_IN for group in found.state):
        note = "no Ralph cycle is under way, and its memory is kept for the next"
    found.units[_OWNER] = Unit(_OWNER, "the Ralph cycle", stage, note, found.state[0].anchor, noun="cycle")
    return found.records()


def _parse_state(document: Document) -> dict[str, Any]:
    state = json_object(document)
    if "project_root" not in state:
        raise DamagedFile(document.path, "it has no project_root, which Ralph's state always has", 1)
    return state


def _parse_task_statuses(document: Document) -> list[str]:
    tasks = json_object(document).get("tasks") or []
    if not isinstance(tasks, list):
        raise DamagedFile(document.path, "its tasks should be a list", 1)
    return [_word(lookup(task, "status")) for task in tasks]


def _what_is_lacking(state: dict[str, Any] | None, statuses: list[str]) -> str | None:
    """Ralph stores no "done", and its validation signal outlives a cycle. So every sign must agree."""
    if state is None:
        return "there is no state.json"
    if state.get("paused"):
        return "it is paused"
    if (phase := _word(state.get("current_phase") or "building")) != "validation":
        return f"it is in its {phase} phase"
    if not statuses:
        return "its plan has no tasks"
    if unfinished := sum(status != "complete" for status in statuses):
        return f"{count(unfinished, 'task is', 'tasks are')} open"
    if lookup(state, "completion_signals", "validation", "complete") is not True:
        return "validation has not passed"
    return None


def _word(value: object) -> str:
    return str(value).strip().lower()


TOOL = AgentTool(_OWNER.tool, _read, watched=(".ralph/*",))
