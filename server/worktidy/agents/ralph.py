"""Ralph: one cycle's state files in `.ralph/`, a folder that it shares with gsd-ralph."""

import os
from pathlib import Path

from worktidy.agents.paths import has_no_symlink
from worktidy.agents.structured import json_object, list_at, value_at
from worktidy.agents.tool import AgentTool, Reading
from worktidy.core.model import Anchor, Json, Owner, StateFiles, StateRole, Unit, UnitStatus
from worktidy.core.wording import count
from worktidy.system.files import fs
from worktidy.system.files.textfile import Document

_NAME = "ralph"
_MEMORY = ("MEMORY.md", "memory")
_FILES = ("state.json", "implementation_plan.json", "injections.json", "progress.txt", *_MEMORY)
_LASTING_FILES = ("config.yaml", "session_history")  # these outlive a cycle
_USUAL_KEYS = {"current_phase", "iteration_count", "circuit_breaker", "completion_signals", "paused"}


def _read(reading: Reading) -> None:
    project = _project_of_caller(reading)
    folder = project / ".ralph"
    reading.sources += [folder / name for name in _FILES]
    present = [folder / name for name in _FILES if os.path.lexists(folder / name)]
    if not present or not has_no_symlink(folder):
        return
    state = reading.parse(folder / "state.json", json_object)
    if state is not None and not _is_ralphs(state):
        return
    is_main = project == reading.root
    owner = Owner(_NAME, "cycle" if is_main else f"cycle in {project}")
    cycle = "the Ralph cycle" if is_main else f"the Ralph cycle in {project.name}"
    for path in present:
        anchor = Anchor(path) if os.path.isfile(path) else None
        label = path.relative_to(project if is_main else project.parent).as_posix()
        role = StateRole.OPT_IN if path.name in _MEMORY else StateRole.ON_REQUEST
        reading.state.append(StateFiles(owner, path.name, label, role, (path,), anchor))

    statuses = reading.parse(folder / "implementation_plan.json", _parse_task_statuses)
    reason = "its state cannot be read" if reading.problems else _why_unfinished(state, statuses or [])
    stage = UnitStatus.UNFINISHED if reason else UnitStatus.FINISHED
    note = f"{cycle} is not complete: {reason}" if reason else f"{cycle} is complete"
    if all(group.role is StateRole.OPT_IN for group in reading.state):
        note = "no Ralph cycle is under way, and its memory is kept for the next"
    reading.units[owner] = Unit(owner, cycle, stage, note, reading.state[0].anchor, noun="cycle")


def _project_of_caller(reading: Reading) -> Path:
    """Return the nearest folder around the caller in which Ralph has run, or else its checkout."""
    around = [caller, *caller.parents] if (caller := reading.layout.caller) else []
    tops = {reading.root, *(checkout.path for checkout in reading.layout.checkouts)}
    depth = next((index + 1 for index, folder in enumerate(around) if folder in tops), 0)
    for project in around[:depth]:
        reading.sources.append(folder := project / ".ralph")
        names = {entry.name for entry in fs.children(folder)}
        # An emptied folder counts too, or a second cleanup would go on to the cycle above it.
        if names.intersection((*_FILES, *_LASTING_FILES)) or (not names and fs.is_folder(folder)):
            return project
    return around[depth - 1] if depth else reading.root


def _is_ralphs(state: Json) -> bool:
    """Say whether a `.ralph/state.json` is Ralph's. Several other tools keep a file of that name."""
    return "project_root" in state and (len(state) == 1 or not _USUAL_KEYS.isdisjoint(state))


def _parse_task_statuses(document: Document) -> list[str]:
    tasks = list_at(json_object(document), "tasks", document.path)
    return [_lower_case(value_at(task, "status")) for task in tasks]


def _why_unfinished(state: Json | None, statuses: list[str]) -> str | None:
    """Say why a cycle is unfinished, or return None. Ralph stores no "done", so every sign must agree."""
    if state is None:
        return "there is no state.json"
    if state.get("paused"):
        return "it is paused"
    if (phase := _lower_case(state.get("current_phase") or "building")) != "validation":
        return f"it is in its {phase} phase"
    if not statuses:
        return "its plan has no tasks"
    if unfinished := sum(status not in ("complete", "blocked") for status in statuses):  # Ralph skips those
        return f"{count(unfinished, 'task is', 'tasks are')} open"
    if value_at(state, "completion_signals", "validation", "complete") is not True:
        return "validation has not passed"
    if value_at(state, "circuit_breaker", "failure_count") not in (None, 0, "0"):  # each success resets it
        return "its last iteration failed"
    return None


def _lower_case(value: object) -> str:
    return str(value).strip().lower()


TOOL = AgentTool(_NAME, _read, watched=(".ralph/*",))
