"""Recovers the entries of a damaged registry, and lists the pieces that it cannot read."""

import json
import re
from pathlib import Path
from typing import Any

from worktidy.agents.gsd_ralph import registry_file
from worktidy.agents.gsd_ralph.registry_file import MAIN_WORKTREE, PHASE
from worktidy.agents.structured import MAX_VALUES, json_object
from worktidy.core.errors import BadInput
from worktidy.core.model import Json, RegistryEntry
from worktidy.system.files.textfile import Document, check_size

_FIELDS = ("worktree_path", "branch_name", "branch", "created_at")
_STRING = r'"(?:[^"\\\n]|\\.)*+"'
# The keys that gsd-ralph writes are known even without a quote or the colon.
_TOKEN = (
    rf'(?<![\w./-])"?(?P<phase>{PHASE})(?:"?\s*+:?\s*+\[|"\s*+:(?:\s*+null)?)'
    rf'|"?\b(?P<field>{"|".join(_FIELDS)})"?+\s*+:?\s*+(?P<text>{_STRING})(?![^\s,}}\]])'
    rf"|(?P<key>{_STRING})\s*+:\s*+"
    rf"|(?P<bracket>[][{{}}])|{_STRING}"
)
_LONGEST_VALUE = 2**14
_MOST_NAMED = 20


def salvage(raw: bytes, path: Path) -> tuple[bytes, list[str]]:
    """Return a valid registry with all that can be recovered, and a description of each lost piece."""
    check_size(len(raw), path)
    raw = re.sub(rb"\A\0{2,}", b"", raw)  # a crash may leave zeros, which would pass for UTF-32
    encoding = json.detect_encoding(raw)
    errors = "surrogateescape" if encoding.startswith("utf-8") else "ignore"
    document = Document(path, raw.decode(encoding, errors).replace("\0", ""))
    found = _Recovery(document)
    content = registry_file.to_json({"version": 1, **found.unknown, **found.phases}, "  ") + "\n"
    return document.encode(content), _describe_spans(document.source, found.dropped)


class _Recovery:
    """Reads damaged JSON from one recognisable token to the next, and collects the entries."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._source = source = document.source
        self._seen: set[object] = set()
        self.phases: dict[str, list[Json]] = {}
        self.unknown: Json = {}
        self.dropped: list[tuple[int, int]] = []
        self._phase: str | None = None  # whose list is open
        self._fields: Json = {}  # of a broken entry, read one by one
        self._span = 0, 0  # of those fields
        position = 0
        for _ in range(MAX_VALUES):
            if not (token := re.compile(_TOKEN).search(source, position)):
                break
            self._drop(position, token.start())
            position = self._read(token)
        self._end_entry()
        self._drop(position, len(source))

    def _read(self, token: re.Match[str]) -> int:
        """Take in one token, and return the position at which to go on."""
        start, end = token.span()
        if token["field"]:
            self._add_field(token["field"], _whole_value(token["text"], 0)[0], start, end)
        elif token["key"]:
            return self._read_other_key(str(_whole_value(token["key"], 0)[0]), start, end)
        elif token["bracket"] == "{" and self._phase:
            self._end_entry()
            fields, after = _whole_value(self._source, start)
            if fields is not None:
                self._add_entry(fields, start, after)
                return after
        elif token["phase"] or token["bracket"]:
            self._end_entry()
            if token["phase"] or token["bracket"] == "]":
                self._phase = token["phase"]
        else:
            self._drop(start, end)
        return end

    def _read_other_key(self, name: str, start: int, value_start: int) -> int:
        value, end = _whole_value(self._source, value_start)
        if name in _FIELDS or value is None:
            self._drop(start, value_start)
            return value_start
        if name == "version" and not self._fields:
            if registry_file.is_newer(value):
                cause = f"{registry_file.version_fault(value)}, so it is left as it is"
                raise self._document.damaged(cause, value_start)
        elif self._phase:
            self._add_field(name, value, start, end)
        else:
            self.unknown[name] = value
        return end

    def _add_field(self, name: str, value: object, start: int, end: int) -> None:
        if name in self._fields:
            self._end_entry()
        self._span = self._span[0] if self._fields else start, end
        self._fields[name] = value

    def _end_entry(self) -> None:
        fields, self._fields = self._fields, {}
        if fields.get("worktree_path") == MAIN_WORKTREE and not fields.keys() & {"branch", "branch_name"}:
            self._drop(*self._span)
        elif fields:
            self._add_entry(fields, *self._span)

    def _add_entry(self, fields: Json, start: int, end: int) -> None:
        if self._phase is None or registry_file.entry_fault(fields):
            self._drop(start, end)
        elif (identity := registry_file.entry_identity(RegistryEntry(self._phase, fields))) not in self._seen:
            self._seen.add(identity)
            self.phases.setdefault(self._phase, []).append(fields)

    def _drop(self, start: int, end: int) -> None:
        if re.search(r"\w", self._source[start:end]):
            self.dropped.append((start, end))


def _whole_value(source: str, start: int) -> tuple[Any, int]:
    """Return the JSON value at a position and its end, or None and the same position."""
    try:
        value, length = json.JSONDecoder().raw_decode(source[start : start + _LONGEST_VALUE])
        json_object(Document(Path(), f'{{"": [{source[start : start + length]}]}}'))  # within the limits
    except (ValueError, RecursionError, BadInput):
        return None, start
    return value, start + length


def _describe_spans(source: str, spans: list[tuple[int, int]]) -> list[str]:
    joined: list[list[int]] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1][1] = max(end, joined[-1][1])
        else:
            joined.append([start, end])
    pieces = []
    for start, end in joined[:_MOST_NAMED]:
        text = source[start:end].lstrip(", \t\r\n")
        line = source.count("\n", 0, end - len(text)) + 1
        pieces.append(f"line {line}: {' '.join(text[:1000].split()).rstrip(','):.200}")
    return pieces + [f"{len(joined) - _MOST_NAMED:,} more pieces"] * (len(joined) > _MOST_NAMED)
