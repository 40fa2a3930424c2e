"""Checks and converts the arguments that a client sends. A key has the same type in every message."""

import contextlib
import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from worktidy.core import wording
from worktidy.core.errors import BadRequest
from worktidy.core.model import Json, Owner
from worktidy.core.rows import Consent, RowChoice
from worktidy.core.value import Value
from worktidy.lsp import uris


def write_ticket(choice: RowChoice) -> str:
    """Return a choice as text. A client gets such a ticket with each row, and hands it back to act on it."""
    return json.dumps([uris.reference(choice.root), choice.consent.value, *choice.item_ids])


def _read_ticket(ticket: str) -> RowChoice | None:
    with contextlib.suppress(ValueError):
        match json.loads(ticket):
            case [root, consent, *ids] if _PATH.accepts(root) and _NAMES.accepts(ids):
                return RowChoice(_path(root), tuple(ids), Consent(consent))
    return None


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip()) and "\0" not in value


def _are_texts(value: object) -> bool:
    return isinstance(value, list) and all(map(_is_text, value))


def _path(text: str) -> Path:
    return Path(uris.dereference(text))


def _names(value: str | list[str]) -> tuple[str, ...]:
    return tuple(map(uris.dereference, value if isinstance(value, list) else [value]))


class _Type(Value):
    description: str
    accepts: Callable[[Any], object]
    convert: Callable[[Any], object] = lambda value: value


_FLAG = _Type("true or false", lambda v: isinstance(v, bool))
_TEXT = _Type("a string that is not empty", _is_text)
_NAME = _Type(_TEXT.description, _is_text, uris.dereference)  # a path may come as a URI
_NAMES = _Type("a list of one or more strings", lambda v: v and _are_texts(v), _names)
_PATH = _Type("an absolute path or a file: URI", lambda v: _is_text(v) and _path(v).is_absolute(), _path)
_TYPES: Mapping[str, _Type] = {  # every other key is a flag
    **dict.fromkeys(("action", "file", "id", "message", "name", "operation", "question", "task"), _TEXT),
    **dict.fromkeys(("item", "subject"), _NAME),
    **dict.fromkeys(("root", "to", "under"), _PATH),
    **dict.fromkeys(("names", "uris"), _Type("a list of strings", _are_texts)),
    "ids": _NAMES,
    "only": _Type("a string, or a list of one or more", lambda v: _is_text(v) or _NAMES.accepts(v), _names),
    "phase": _Type("a string or a whole number", lambda v: _is_text(v) or (type(v) is int and v >= 0), str),
    "pids": _Type("a list of whole numbers", lambda v: isinstance(v, list) and {*map(type, v)} <= {int}),
    "owner": _Type(
        "an object with the strings harness and unit",
        lambda v: isinstance(v, dict) and set(v) == {"harness", "unit"} and all(map(_is_text, v.values())),
        lambda v: Owner(v["harness"], v["unit"]),
    ),
    "rows": _Type(
        "a list of one or more tickets of the inventory's rows",
        lambda v: _NAMES.accepts(v) and all(map(_read_ticket, v)),
        lambda v: list(map(_read_ticket, v)),
    ),
}


def checked(name: str, given: object, *keys: str) -> Json:
    """Return the converted values by their keys in snake case. A key that ends in "?" is optional."""
    known = [key.removesuffix("?") for key in keys]
    # Lua cannot tell an empty object from an empty list.
    given = {} if given in (None, []) else given
    if not isinstance(given, dict):
        raise BadRequest(f"{name} takes an object, not {_shown(given)}")
    values = {}
    for key, value in given.items():
        if key not in known:
            raise BadRequest(f"{name} has no key {_shown(key)}{alternatives(key, known)}")
        expected = _TYPES.get(key, _FLAG)
        # Leaving out any other key could widen what a command takes.
        if value is None and (expected is _FLAG or key == "root"):
            continue
        if not expected.accepts(value):
            raise BadRequest(f"{name}: {key} must be {expected.description}, not {_shown(value)}")
        values[snake_case(key)] = expected.convert(value)
    for key in keys:
        if not key.endswith("?") and snake_case(key) not in values:
            raise BadRequest(f"{name} needs {key}: {_TYPES.get(key, _FLAG).description}")
    return values


def alternatives(word: str, known: list[str]) -> str:
    return wording.did_you_mean(word, known) or f"; there are {', '.join(known)}"


def camel_case(name: str) -> str:
    return re.sub("_(.)", lambda match: match[1].upper(), name)


def snake_case(name: str) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower()


def _shown(value: object) -> str:
    return f"{json.dumps(value):.80}"
