"""Parses JSON and YAML records within limits, and picks values out of them whatever their shape."""

import json
import re
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from worktidy.core.errors import DamagedFile
from worktidy.core.model import Json
from worktidy.system.files.textfile import Document

if TYPE_CHECKING:
    import yaml

MAX_DEPTH = 100
MAX_VALUES = 200_000
_TOO_DEEP = f"it is nested deeper than the limit of {MAX_DEPTH} levels"
_TOO_MANY = f"it holds more than the limit of {MAX_VALUES:,} values"
_JSON_STRUCTURE = r'"(?:[^"\\]++|\\.)*+"?|[][{},]'

# YAML refuses the surrogates that stand for bytes that are not UTF-8, so they pass as private-use characters.
_HIDE_BYTES = {0xDC00 + byte: 0x10FE00 + byte for byte in range(0x80, 0x100)}
_SHOW_BYTES = {private: surrogate for surrogate, private in _HIDE_BYTES.items()}


class Scalar(str):
    """A YAML value as it was typed, and its line."""

    line: int


def json_object(document: Document) -> Json:
    """Parse a JSON object. Any fault raises DamagedFile, with its line."""
    if not document.source.strip():
        raise DamagedFile(document.path, "it is empty", 1)
    _check_json_limits(document)
    try:
        value = json.loads(document.source)
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        raise document.damaged(f"it is not valid JSON: {cause[0].lower()}{cause[1:]}", error.pos) from None
    except ValueError:
        raise DamagedFile(document.path, "it holds a number that is too long") from None
    if not isinstance(value, dict):
        raise DamagedFile(document.path, "it should hold a JSON object", 1)
    return value


def _check_json_limits(document: Document) -> None:
    depth = values = 0
    for token in re.finditer(_JSON_STRUCTURE, document.source):
        first = document.source[token.start()]
        depth += (first in "[{") - (first in "]}")
        values += first in "[{,"
        if depth > MAX_DEPTH or values > MAX_VALUES:
            raise document.damaged(_TOO_DEEP if depth > MAX_DEPTH else _TOO_MANY, token.start())
        if depth < 0:
            return  # the parser names this fault


def yaml_mapping(document: Document) -> Json:
    """Parse YAML into dicts and lists of Scalars, with None for null. An empty file gives {}."""
    import yaml  # slow to import, and only orc needs it

    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    text = document.text if document.source.isascii() else document.text.translate(_HIDE_BYTES)
    try:
        _check_yaml_limits(document, yaml.parse(text, loader))
        node = yaml.compose(text, loader)
        value = _plain(node) if node else None
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        place = (mark.line + 1, mark.column + 1) if mark else (None, None)
        raise DamagedFile(document.path, f"it is not valid YAML: {error.problem}", *place) from None
    except (yaml.YAMLError, UnicodeError):
        refused = yaml.reader.Reader.NON_PRINTABLE.search(document.source.translate(_HIDE_BYTES))
        raise document.damaged("it holds a control character", refused.start() if refused else 0) from None
    except RecursionError:
        raise DamagedFile(document.path, _TOO_DEEP) from None
    if not isinstance(value, dict | None):
        raise DamagedFile(document.path, "it should hold `key: value` lines", 1)
    return value or {}


def _check_yaml_limits(document: Document, events: Any) -> None:
    """Count values as if every alias were spelled out, before anything is built."""
    import yaml

    values = 0
    sizes: dict[str | None, int] = {}
    unclosed: list[tuple[str | None, int]] = []
    for event in events:
        if isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, values))
            sizes[event.anchor] = MAX_VALUES  # an alias from within would never end
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = unclosed.pop()
            sizes[anchor] = values - before
        values += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if len(unclosed) > MAX_DEPTH or values > MAX_VALUES:
            cause = _TOO_MANY if values > MAX_VALUES else _TOO_DEEP
            raise DamagedFile(document.path, cause, event.start_mark.line + 1)


def _plain(node: "yaml.Node") -> Any:
    import yaml

    if isinstance(node, yaml.MappingNode):
        yaml.constructor.SafeConstructor().flatten_mapping(node)
        return {key.value: _plain(value) for key, value in node.value if isinstance(key, yaml.ScalarNode)}
    if isinstance(node, yaml.SequenceNode):
        return [_plain(member) for member in node.value]
    if node.tag.endswith(":null"):
        return None
    scalar = Scalar(node.value if node.value.isascii() else node.value.translate(_SHOW_BYTES))
    scalar.line = node.start_mark.line + 1
    return scalar


def value_at(value: Any, *keys: str) -> Any:
    """Return the value under these nested keys, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def list_at(record: Json, key: str, file: Path) -> list[Any]:
    """Return the list under a key, which may be missing. Any other value raises DamagedFile."""
    listed = record.get(key)
    if not isinstance(listed, list | None):
        raise DamagedFile(file, f"its {key} should be a list", 1)
    return listed or []


def objects_in(value: Any) -> list[Json]:
    """Return the JSON objects in a list, or among the values of an object."""
    members = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [member for member in members if isinstance(member, dict)]


def first_text(*values: object) -> str:
    """Return the first value that is a string and not blank, or else an empty one."""
    return next((value for value in values if isinstance(value, str) and value.strip()), "")


def timestamp(value: object) -> float:
    """Convert seconds, milliseconds or an ISO date to seconds. Anything else, or the future, gives 0."""
    try:
        seconds = float(str(value))
        seconds /= 1000 if seconds > 1e11 else 1
    except ValueError:
        try:
            date = datetime.fromisoformat(str(value))
            seconds = date.replace(tzinfo=date.tzinfo or UTC).timestamp()
        except (ValueError, OverflowError):
            return 0
    return seconds if 0 < seconds < time.time() + 60 else 0
