"""Checks a client's arguments against a function's keyword parameters. Nothing is coerced."""

import inspect
import json
import re
from collections.abc import Callable, Mapping
from types import NoneType
from typing import Any, NewType, get_args

from worktidy.core import wording
from worktidy.core.errors import BadRequest
from worktidy.core.model import Json, Owner
from worktidy.core.value import Value
from worktidy.lsp.client import uris

Name = NewType("Name", str)  # a path may come as a URI
Number = NewType("Number", str)  # "3" or 3
Names = NewType("Names", tuple[Name, ...])
OneOrMore = NewType("OneOrMore", tuple[Name, ...])


class _Type(Value):
    description: str
    accepts: Callable[[Any], object]
    convert: Callable[[Any], object] = lambda value: value


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip()) and "\0" not in value


def _are_texts(value: object) -> bool:
    return isinstance(value, list) and all(map(_is_text, value))


def _names(value: str | list[str]) -> tuple[str, ...]:
    return tuple(map(uris.dereference, value if isinstance(value, list) else [value]))


_TYPES: Mapping[object, _Type] = {
    bool: _Type("true or false", lambda v: isinstance(v, bool)),
    str: _Type("a string that is not empty", _is_text),
    Name: _Type("a string that is not empty", _is_text, uris.dereference),
    Number: _Type("a string or a whole number", lambda v: _is_text(v) or (type(v) is int and v >= 0), str),
    Names: _Type("a list of one or more strings", lambda v: v and _are_texts(v), _names),
    OneOrMore: _Type(
        "a string, or a list of one or more", lambda v: _is_text(v) or (v and _are_texts(v)), _names
    ),
    list[str]: _Type("a list of strings", _are_texts),
    list[int]: _Type("a list of whole numbers", lambda v: isinstance(v, list) and {*map(type, v)} <= {int}),
    Owner: _Type(
        "an object with the strings harness and unit",
        lambda v: isinstance(v, dict) and set(v) == {"harness", "unit"} and all(map(_is_text, v.values())),
        lambda v: Owner(v["harness"], v["unit"]),
    ),
}


def keys_of(function: Callable[..., object]) -> dict[str, inspect.Parameter]:
    """Return the function's keyword-only parameters, by the names that a client uses."""
    parameters = inspect.signature(function).parameters.values()
    return {camel_case(each.name): each for each in parameters if each.kind is each.KEYWORD_ONLY}


def camel_case(name: str) -> str:
    return re.sub("_(.)", lambda match: match[1].upper(), name)


def checked(name: str, given: object, *functions: Callable[..., object]) -> Json:
    """Return the keyword arguments for the functions, or raise BadRequest with the cause."""
    keys = {key: parameter for function in functions for key, parameter in keys_of(function).items()}
    # Lua cannot tell an empty object from an empty list.
    given = {} if given in (None, []) else given
    if not isinstance(given, dict):
        raise BadRequest(f"{name} takes an object, not {_shown(given)}")
    values = {}
    for key, value in given.items():
        if key not in keys:
            raise BadRequest(f"{name} has no key {_shown(key)}{alternatives(key, list(keys))}")
        expected = _type_of(keys[key])
        # Leaving out any other key could widen what a command takes.
        if value is None and (expected is _TYPES[bool] or key == "root"):
            continue
        if not expected.accepts(value):
            raise BadRequest(f"{name}: {key} must be {expected.description}, not {_shown(value)}")
        values[keys[key].name] = expected.convert(value)
    for key, parameter in keys.items():
        if parameter.default is parameter.empty and parameter.name not in values:
            raise BadRequest(f"{name} needs {key}: {_type_of(parameter).description}")
    return values


def alternatives(word: str, known: list[str]) -> str:
    return wording.did_you_mean(word, known) or f"; there are {', '.join(known)}"


def _type_of(parameter: inspect.Parameter) -> _Type:
    members = get_args(parameter.annotation)
    return _TYPES[members[0] if NoneType in members else parameter.annotation]


def _shown(value: object) -> str:
    return f"{json.dumps(value):.80}"
