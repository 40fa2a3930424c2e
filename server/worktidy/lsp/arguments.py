"""Checks the arguments of commands and custom messages. Nothing is coerced: "false" is not a flag."""

import difflib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from worktidy.core.errors import BadInput
from worktidy.core.model import Json
from worktidy.lsp.protocol import Command


class BadArgument(BadInput):
    """The client's message is malformed."""


@dataclass(frozen=True)
class Key:
    expected: str
    accepts: Callable[[Any], bool]
    required: bool = False
    nullable: bool = False  # where leaving it out cannot widen what a command takes


def required(key: Key) -> Key:
    return replace(key, required=True)


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip()) and "\0" not in value


def _is_texts(value: object) -> bool:
    return isinstance(value, list) and all(map(_is_text, value))


def _is_owner(value: object) -> bool:
    return isinstance(value, dict) and set(value) == {"harness", "unit"} and _is_texts([*value.values()])


FLAG = Key("true or false", lambda value: isinstance(value, bool), nullable=True)
TEXT = Key("a string that is not empty", _is_text)
ROOT = replace(TEXT, nullable=True)
TEXTS = Key("a list of strings", _is_texts)
_IDS = Key("a list of one or more strings", lambda value: _is_texts(value) and bool(value), required=True)
_PHASE = Key(
    "a string or a whole number", lambda value: _is_text(value) or (type(value) is int and value >= 0)
)
_OWNER = Key("an object with the strings harness and unit", _is_owner)
_REMOVAL = {"force": FLAG, "dryRun": FLAG}

KEYS: Mapping[Command, Mapping[str, Key]] = {
    Command.STATUS: {"sizes": FLAG},
    Command.REFRESH: {},
    Command.CLEANUP_PHASE: {"phase": required(_PHASE), **_REMOVAL},
    Command.CLEANUP: {"task": TEXT, "owner": _OWNER, "failed": FLAG, "unowned": FLAG, **_REMOVAL},
    Command.CLEANUP_STATE: {"memory": FLAG, **_REMOVAL},
    Command.REMOVE: {"ids": _IDS, "force": FLAG, "evenIfInUse": FLAG, "dryRun": FLAG},
    Command.UNDO: {"operation": TEXT},
    Command.START: {"phase": _PHASE, "name": TEXT, "plan": FLAG, "file": TEXT},
    Command.CLOSE: {"subject": TEXT, "message": TEXT, "merge": FLAG, "dryRun": FLAG},
    Command.SLIM: {"dryRun": FLAG},
    Command.TRASH_LIST: {"sizes": FLAG},
    Command.TRASH_EMPTY: {"operation": TEXT, **_REMOVAL},
    Command.REGISTRY_LIST: {},
    Command.REGISTRY_ADD: {"phase": required(_PHASE), "item": required(TEXT)},
    Command.REGISTRY_REMOVE: {"phase": required(_PHASE), "item": TEXT},
    Command.REGISTRY_REPAIR: {"dryRun": FLAG},
    Command.ANSWER: {"question": required(TEXT), "action": required(TEXT)},
}


def of_command(name: str, arguments: Sequence[object] | None) -> tuple[Command, Json]:
    if name not in KEYS:
        raise BadArgument(f"{name} is not a command; {_suggestion(name, list(KEYS))}")
    if arguments and len(arguments) > 1:
        raise BadArgument(f"{name} takes one object, not {len(arguments)} arguments")
    command = Command(name)
    values = checked(name, arguments[0] if arguments else None, {"root": ROOT, **KEYS[command]})
    if "phase" in values:
        values["phase"] = str(values["phase"])
    return command, values


def checked(name: str, given: object, keys: Mapping[str, Key]) -> Json:
    """The given object, without its nulls."""
    # Lua cannot tell an empty object from an empty list.
    given = {} if given in (None, []) else given
    if not isinstance(given, dict):
        raise BadArgument(f"{name} takes an object, not {_shown(given)}")
    for key, value in given.items():
        if key not in keys:
            raise BadArgument(f"{name} has no key {_shown(key)}; {_suggestion(key, list(keys))}")
        if not (keys[key].accepts(value) or (value is None and keys[key].nullable)):
            raise BadArgument(f"{name}: {key} must be {keys[key].expected}, not {_shown(value)}")
    values = {key: value for key, value in given.items() if value is not None}
    for key, rule in keys.items():
        if rule.required and key not in values:
            raise BadArgument(f"{name} needs {key}: {rule.expected}")
    return values


def _shown(value: object) -> str:
    return f"{json.dumps(value):.80}"


def _suggestion(word: str, known: list[str]) -> str:
    close = difflib.get_close_matches(word, known, 1)
    return f"did you mean {close[0]}?" if close else f"there are {', '.join(known)}"
