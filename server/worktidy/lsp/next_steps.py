"""The buttons on a message."""

import re
from collections.abc import Sequence
from dataclasses import field
from pathlib import Path

from worktidy.app.flow import Request
from worktidy.core.model import Json
from worktidy.core.results import Closed, Outcome, Result, Several, Started
from worktidy.core.value import Value
from worktidy.lsp import arguments, commands, messages, uris

UNDO = "Undo"
_COMMAND = re.compile("`worktidy ([^`]+)`")
# By the words that a terminal command begins with: its name in the editor, and its command there.
_IN_THE_EDITOR = {
    "undo": (UNDO, commands.undo),
    "slim": ("Free space", commands.slim),
    "registry repair": ("Repair the registry", commands.registry_repair),
    "trash empty": ("Delete for good", commands.trash_empty),
    "trash": ("the Trash view", None),
    "remove": ("Remove", None),
    "cleanup": ("Clean up", None),
}


class NextCommand(Value):
    command: commands.Command
    root: Path
    values: Json = field(default_factory=dict)  # with keys of one word, which a client spells the same

    @property
    def request(self) -> Request:
        request = self.command.make(commands.Places(self.root, self.root), **self.values)
        assert request
        return request


class Button(Value):
    title: str
    steps: Sequence[NextCommand] = ()
    text: str | None = None  # to show
    folder: Path | None = None  # for the client to open

    @property
    def for_the_client(self) -> Json:
        """With the commands, a button outlives the server that offered it."""
        steps = [
            {"command": step.command.name, "argument": {"root": uris.reference(step.root), **step.values}}
            for step in self.steps
        ]
        return {"commands": steps, "folder": self.folder and self.folder.as_uri()}


def undo(operations: Sequence[tuple[Path, str]]) -> list[Button]:
    steps = [NextCommand(commands.undo, root, {"operation": each}) for root, each in operations]
    return [Button(UNDO, steps)] if steps else []


def after(result: Result, root: Path | None) -> list[Button]:
    members = result.by_repository if isinstance(result, Several) else {root: result} if root else {}
    done = {place: each for place, each in members.items() if isinstance(each, Outcome) and each.removed}
    buttons = undo([(place, each.operation) for place, each in done.items() if each.operation])
    if text := messages.in_full(result):
        buttons.append(Button("Show all reasons", text=text))
    if isinstance(result, Started):
        buttons.append(Button("Open in new window", folder=result.path))
    if isinstance(result, Closed) and result.is_resolving and result.worktree:
        buttons.append(Button("Open in new window", folder=result.worktree))
    return buttons


def in_place_of_commands(message: str, root: Path | None) -> tuple[str, list[Button]]:
    """For an extension, which installs no command line. What a button starts asks as usual."""
    buttons = []

    def reword(match: re.Match[str]) -> str:
        start = next((start for start in _IN_THE_EDITOR if match[1].startswith(start)), None)
        if start is None:
            return match[0]
        title, command = _IN_THE_EDITOR[start]
        values: Json = {}
        for word in match[1].removeprefix(start).split():
            values |= {"force": True} if word == "--force" else {"operation": word}
        if command is commands.undo and "operation" in values:
            title = f"Restore cleanup {values['operation']}"
        if command and root and values.keys() <= arguments.keys_of(command.make).keys():
            buttons.append(Button(title, [NextCommand(command, root, values)]))
        return title if title.startswith("the ") else f'"{title}"'

    return _COMMAND.sub(reword, message), buttons


def reworded(message: str) -> str:
    return in_place_of_commands(message, None)[0]
