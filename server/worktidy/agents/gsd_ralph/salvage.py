"""Makes out what it can in a damaged registry."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from worktidy.agents.gsd_ralph.registry_file import (
    as_phase,
    entry_fault,
    entry_identity,
    is_newer,
    to_json,
    version_fault,
)
from worktidy.agents.structured import MAX_VALUES, json_object
from worktidy.core.errors import BadInput
from worktidy.core.model import RegistryEntry
from worktidy.system.textfile import Document, check_size, detect_encoding

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_LANDMARK = re.compile(rf"(?P<key>{_STRING})\s*+:\s*+(?P<array>\[)?|{_STRING}|[][{{]")
_TEXT_FIELD = re.compile(rf"({_STRING})\s*+:\s*+({_STRING})")
_UP_TO_A_BRACKET = re.compile(rf"(?:{_STRING}|[^][{{}}])*+")
_LONGEST_VALUE = 2**14


def salvage(raw: bytes, path: Path) -> bytes:
    """A valid registry with all that can still be made out in a damaged one."""
    check_size(len(raw), path)
    mark, encoding = detect_encoding(raw)
    errors = "surrogateescape" if encoding == "utf-8" else "ignore"
    document = Document(path, raw[len(mark) :].decode(encoding, errors).replace("\0", ""))
    source = document.source
    unknown: dict[str, Any] = {}
    entries: dict[object, RegistryEntry] = {}
    key: str | None = None  # of the phase whose list is open
    position = 0
    for _ in range(MAX_VALUES):
        if not (landmark := _LANDMARK.search(source, position)):
            break
        position = landmark.end()
        if landmark["key"]:
            name = str(_whole_value(landmark["key"], 0)[0])
            key = name if as_phase(name) else None
            if key is None:
                start = landmark.start("array") if landmark["array"] else position
                value, position = _whole_value(source, start)
                if name == "version" and is_newer(value):
                    raise document.damaged(f"{version_fault(value)}, so it is left as it is", start)
                if value is not None and name not in ("version", "worktree_path", "branch", "created_at"):
                    unknown[name] = value
        elif landmark[0] in "[]":
            key = None
        elif landmark[0] == "{" and key:
            fields, position = _salvage_entry(source, landmark.start())
            if not entry_fault(fields):
                entries.setdefault(entry_identity(RegistryEntry(key, fields)), RegistryEntry(key, fields))
    phases: dict[str, list[Mapping[str, Any]]] = {}
    for entry in entries.values():
        phases.setdefault(entry.key, []).append(entry.fields)
    return document.encode(to_json({"version": 1, **unknown, **phases}, "  ") + "\n")


def _whole_value(source: str, start: int) -> tuple[Any, int]:
    """The JSON value here and its end, or None and the same place."""
    try:
        value, length = json.JSONDecoder().raw_decode(source[start : start + _LONGEST_VALUE])
        json_object(Document(Path(), f'{{"": [{source[start : start + length]}]}}'))  # within the limits
    except (ValueError, RecursionError, BadInput):
        return None, start
    return value, start + length


def _salvage_entry(source: str, start: int) -> tuple[dict[str, Any], int]:
    fields, end = _whole_value(source, start)
    if fields is not None:
        return fields, end
    body = _UP_TO_A_BRACKET.match(source, start + 1, start + _LONGEST_VALUE)
    pairs = list(_TEXT_FIELD.finditer(source, start, body.end() if body else start))
    fields = {str(_whole_value(pair[1], 0)[0]): _whole_value(pair[2], 0)[0] for pair in pairs}
    return fields, pairs[-1].end() if pairs else start + 1
