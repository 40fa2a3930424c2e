"""Checks a client's arguments against a function's keyword parameters. Nothing is coerced."""

import inspect
import json
import re
from collections.abc import Callable, Mapping
from typing import Any, NewType

from cattrs import Converter

from worktidy.core import wording
from worktidy.core.errors import BadRequest
from worktidy.core.model import Json, Owner
from worktidy.lsp.client import uris

Name = NewType("Name", str)  # a path may come as a URI
Number = NewType("Number", str)  # "3" or 3
Names = NewType("Names", tuple[Name, ...])
OneOrMore = NewType("OneOrMore", tuple[Name, ...])

_EXPECTED: Mapping[object, str] = {
    bool: "true or false",
    bool | None: "true or false",
    Number: "a string or a whole number",
    Names: "a list of one or more strings",
    Names | None: "a list of one or more strings",
    OneOrMore | None: "a string, or a list of one or more",
    list[str]: "a list of strings",
    list[int]: "a list of whole numbers",
    Owner | None: "an object with the strings harness and unit",
    Number | None: "a string or a whole number",
}


def keys_of(function: Callable[..., object]) -> dict[str, inspect.Parameter]:
    parameters = inspect.signature(function).parameters.values()
    return {camel_case(each.name): each for each in parameters if each.kind is each.KEYWORD_ONLY}


def camel_case(name: str) -> str:
    return re.sub("_(.)", lambda match: match[1].upper(), name)


def checked(name: str, given: object, *functions: Callable[..., object]) -> Json:
    """The values to call the functions with."""
    keys = {key: parameter for function in functions for key, parameter in keys_of(function).items()}
    # Lua cannot tell an empty object from an empty list.
    given = {} if given in (None, []) else given
    if not isinstance(given, dict):
        raise BadRequest(f"{name} takes an object, not {_shown(given)}")
    values = {}
    for key, value in given.items():
        if key not in keys:
            raise BadRequest(f"{name} has no key {_shown(key)}{alternatives(key, list(keys))}")
        kind = keys[key].annotation
        # Leaving out any other key could widen what a command takes.
        if value is None and (kind in (bool, bool | None) or key == "root"):
            continue
        try:
            values[keys[key].name] = _CONVERTER.structure(_require(value, value is not None), kind)
        except ValueError:
            raise BadRequest(f"{name}: {key} must be {_expected(kind)}, not {_shown(value)}") from None
    for key, parameter in keys.items():
        if parameter.default is parameter.empty and parameter.name not in values:
            raise BadRequest(f"{name} needs {key}: {_expected(parameter.annotation)}")
    return values


def alternatives(word: str, known: list[str]) -> str:
    return wording.did_you_mean(word, known) or f"; there are {', '.join(known)}"


def _expected(kind: object) -> str:
    return _EXPECTED.get(kind, "a string that is not empty")


def _shown(value: object) -> str:
    return f"{json.dumps(value):.80}"


def _require(value: Any, is_valid: object) -> Any:
    if not is_valid:
        raise ValueError(value)
    return value


def _text(value: object, _: object = None) -> str:
    return str(_require(value, isinstance(value, str) and value.strip() and "\0" not in value))


def _texts(value: object, _: object = None) -> list[str]:
    return list(map(_text, _require(value, isinstance(value, list))))


def _owner(value: Any, _: object) -> Owner:
    _require(value, isinstance(value, dict) and set(value) == {"harness", "unit"})
    return Owner(_text(value["harness"]), _text(value["unit"]))


_CONVERTER = Converter(detailed_validation=False)
_HOOKS: Mapping[object, Callable[[Any, Any], object]] = {
    bool: lambda value, _: _require(value, isinstance(value, bool)),
    str: _text,
    list[str]: _texts,
    list[int]: lambda value, _: _require(value, isinstance(value, list) and {*map(type, value)} <= {int}),
    Owner: _owner,
    Name: lambda value, _: uris.dereference(_text(value)),
    Names: lambda value, _: tuple(map(uris.dereference, _texts(_require(value, value)))),
    OneOrMore: lambda value, _: _HOOKS[Names](value if isinstance(value, list) else [value], Names),
    Number: lambda value, _: str(value) if type(value) is int and value >= 0 else _text(value),
}
_CONVERTER.register_structure_hook_factory(lambda kind: kind in _HOOKS, lambda kind: _HOOKS[kind])
_CONVERTER.register_structure_hook(bool, _HOOKS[bool])
_CONVERTER.register_structure_hook(str, _text)
