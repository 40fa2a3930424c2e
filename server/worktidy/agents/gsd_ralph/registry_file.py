"""gsd-ralph's worktree registry: reading it, and the bytes of an edited one."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from worktidy.agents.gsd_ralph.jsonspans import Container
from worktidy.agents.paths import branch_name, is_path, recorded_worktree
from worktidy.agents.structured import MAX_VALUES, json_object
from worktidy.core.errors import BadInput
from worktidy.core.model import RegistryEntry
from worktidy.system.textfile import Document, check_size, detect_encoding, read_parsed

MAIN_WORKTREE = "__MAIN_WORKTREE__"
PHASE = r"[0-9]{1,9}[A-Za-z]?(?:\.[0-9]{1,9}){0,9}"
_EMPTY = '{\n  "version": 1\n}\n'


def registry_path(root: Path) -> Path:
    return root / ".ralph" / "worktree-registry.json"


def as_phase(text: str) -> str | None:
    """The one spelling of a phase: 03 is 3, but 3.10 is not 3.1. None if it is no phase."""
    text = text.strip()
    return re.sub(r"^0+(?=[0-9])", "", text).upper() if re.fullmatch(PHASE, text) else None


def phase_unit(text: str) -> str:
    phase = as_phase(text)
    if phase is None:
        raise BadInput(f"{text!r} is not a phase: give a number such as 3 or 3.1.")
    return phase


@dataclass(frozen=True)
class Registered:
    phase: str
    worktree: Path | None  # None for the main checkout
    branch: str | None
    line: int
    entry: RegistryEntry


@dataclass(frozen=True)
class Registry:
    document: Document
    top: Container
    entries: tuple[Registered, ...]

    def with_entries(self, entries: Iterable[RegistryEntry]) -> bytes:
        """The file with those of the entries added that it lacks."""
        present = {_identity(known.entry) for known in self.entries}
        missing: dict[str, list[Mapping[str, Any]]] = {}
        for entry in entries:
            if _identity(entry) not in present:
                present.add(_identity(entry))
                missing.setdefault(entry.key, []).append(entry.fields)

        texts = [self.top.text_of(member) for member in self.top.members]
        # Of two equal keys, gsd-ralph sees the last.
        for index, member in reversed(list(enumerate(self.top.members))):
            if added := missing.pop(member.key, None):
                array = Container.at(self.top.source, member.value_start)
                old = [array.text_of(element) for element in array.members]
                new = [self._dump(fields, array.lead) for fields in added]
                value = array.rewritten(old, new) if old else self._dump(added, self.top.lead)
                texts[index] = self.top.source[member.start : member.value_start] + value
        phases = [f"{json.dumps(key)}: {self._dump(added, self.top.lead)}" for key, added in missing.items()]
        return self._file(self.top.rewritten(texts, phases))

    def without_entries(self, entries: Iterable[RegistryEntry]) -> bytes:
        """The file with every entry dropped that equals one of these. An emptied phase loses its key."""
        doomed = {_identity(entry) for entry in entries}
        texts: list[str | None] = []
        for member in self.top.members:
            if as_phase(member.key) is None or not member.value:
                texts.append(self.top.text_of(member))
                continue
            array = Container.at(self.top.source, member.value_start)
            kept = [
                None if _identity(RegistryEntry(member.key, each.value)) in doomed else array.text_of(each)
                for each in array.members
            ]
            label = self.top.source[member.start : member.value_start]
            texts.append(label + array.rewritten(kept) if any(kept) else None)
        return self._file(self.top.rewritten(texts))

    def _dump(self, value: object, lead: str) -> str:
        """A value laid out like its neighbours, which follow the white space `lead`."""
        if "\n" not in lead:
            return _json(value, None)
        margin = self.document.newline + lead.rpartition("\n")[2]
        return _json(value, self.top.lead.rpartition("\n")[2]).replace("\n", margin)

    def _file(self, top: str) -> bytes:
        source = self.top.source
        return self.document.encode(source[: self.top.start] + top + source[self.top.end :])


def load(root: Path) -> Registry:
    """The registry, which is empty if its file is missing. Raises DamagedFile."""
    path = registry_path(root)
    return read_parsed(path, lambda document: parse(document, root)) or parse(Document(path, ""), root)


def parse(document: Document, root: Path) -> Registry:
    has_content = document.source.strip() and json_object(document)
    source = document.source if has_content else _EMPTY.replace("\n", document.newline)
    top = Container.at(source, source.index("{"))
    for member in top.members:
        if member.key == "version" and (fault := _version_fault(member.value)):
            raise document.damaged(fault, member.value_start)
    return Registry(document, top, tuple(_entries(document, top, root)))


def _entries(document: Document, top: Container, root: Path) -> Iterator[Registered]:
    line, counted = 1, 0
    for member in top.members:
        phase = as_phase(member.key)
        if phase is None or member.value is None:
            continue
        if not isinstance(member.value, list):
            raise document.damaged(f"phase {member.key} should hold a list of entries", member.value_start)
        for element in Container.at(top.source, member.value_start).members:
            if fault := _entry_fault(element.value):
                raise document.damaged(f"an entry of phase {member.key} {fault}", element.start)
            path, branch = _path_and_branch(element.value)
            worktree = recorded_worktree(path, root) if path != MAIN_WORKTREE else None
            # The line that names the item says more than the line with the brace.
            named = re.search('"worktree_path"' if worktree else '"branch(_name)?"', top.text_of(element))
            offset = element.start + (named.start() if named else 0)
            line, counted = line + top.source.count("\n", counted, offset), offset
            yield Registered(
                phase, worktree, branch_name(branch), line, RegistryEntry(member.key, element.value)
            )


def _path_and_branch(fields: Mapping[str, Any]) -> tuple[Any, Any]:
    return fields.get("worktree_path") or "", fields.get("branch") or fields.get("branch_name") or ""


def _entry_fault(fields: object) -> str | None:
    if not isinstance(fields, dict):
        return "is not an object"
    path, branch = _path_and_branch(fields)
    if not path and not branch:
        return "has neither a worktree_path nor a branch"
    for name, value in (("worktree_path", path), ("branch", branch)):
        if not isinstance(value, str) or (value and not is_path(value)):
            return f"has a {name} that is not a valid name"
    return None


def _is_newer(version: object) -> bool:
    return bool(re.fullmatch(r"[0-9]+(\.[0-9]+)?", str(version))) and float(str(version)) > 1


def _version_fault(version: object) -> str | None:
    if _is_newer(version):
        return f"it is version {version}, and this worktidy reads only version 1"
    return None if version is None or str(version) in ("1", "1.0") else "its version should be 1"


def new_entry(registry: Registry, phase: str, worktree: Path | None, branch: str | None) -> RegistryEntry:
    unit = phase_unit(phase)
    keys = (member.key for member in registry.top.members if as_phase(member.key) == unit)
    fields = {
        "worktree_path": str(worktree) if worktree else MAIN_WORKTREE,
        "branch": branch or "",
        "created_at": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
    }
    return RegistryEntry(next(keys, unit), fields)


def _identity(entry: RegistryEntry) -> tuple[str | None, str]:
    return as_phase(entry.key), json.dumps(dict(entry.fields), sort_keys=True)


def _json(value: object, indent: str | None) -> str:
    """Other scripts stay readable. Bytes that are not UTF-8 are escaped, to keep the file valid."""
    text = json.dumps(value, indent=indent, ensure_ascii=False)
    return re.sub("[\ud800-\udfff]", lambda match: f"\\u{ord(match[0]):04x}", text)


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
                if name == "version" and _is_newer(value):
                    raise document.damaged(f"{_version_fault(value)}, so it is left as it is", start)
                if value is not None and name not in ("version", "worktree_path", "branch", "created_at"):
                    unknown[name] = value
        elif landmark[0] in "[]":
            key = None
        elif landmark[0] == "{" and key:
            fields, position = _salvage_entry(source, landmark.start())
            if not _entry_fault(fields):
                entries.setdefault(_identity(RegistryEntry(key, fields)), RegistryEntry(key, fields))
    phases: dict[str, list[Mapping[str, Any]]] = {}
    for entry in entries.values():
        phases.setdefault(entry.key, []).append(entry.fields)
    return document.encode(_json({"version": 1, **unknown, **phases}, "  ") + "\n")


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
