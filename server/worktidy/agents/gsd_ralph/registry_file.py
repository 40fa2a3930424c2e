"""gsd-ralph's worktree registry: reading it, and the bytes of an edited one.

It is {"version": 1, PHASE: [{"worktree_path", "branch", "created_at"}]}. `version` may be missing, and
`branch_name` may stand for `branch`. An entry for __MAIN_WORKTREE__ or the project's root claims only its
branch. A write keeps every byte that it does not change: layout, encoding and unknown fields.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from worktidy.agents.paths import branch_name, is_path, recorded_worktree
from worktidy.agents.structured import json_object
from worktidy.core.errors import BadInput
from worktidy.core.model import Registered, RegistryEntry
from worktidy.core.value import Value
from worktidy.system.files.textfile import Document

PATH = ".ralph/worktree-registry.json"
MAIN_WORKTREE = "__MAIN_WORKTREE__"
PHASE = r"[0-9]{1,9}[A-Za-z]?(?:\.[0-9]{1,9}){0,9}"
BLANK = "it is empty, so any entries that it had are lost"
_EMPTY = '{\n  "version": 1\n}\n'

_Edit = tuple[int, int, str]  # the start and end of a piece of the source, and what takes its place


def as_phase(text: str) -> str | None:
    """Normalise a phase, or return None if it is none: 03 is 3, but 3.10 is not 3.1."""
    text = text.strip()
    return re.sub(r"^0+(?=[0-9])", "", text).upper() if re.fullmatch(PHASE, text) else None


def phase_unit(text: str) -> str:
    """Normalise a phase that a user typed, or refuse it."""
    if phase := as_phase(text):
        return phase
    raise BadInput(f"{text!r} is not a phase: give a number such as 3 or 3.1.")


class _Member(Value):
    """A member of a JSON object or array, and its place in the source."""

    key: str  # empty in an array
    value: Any
    lead: str  # the white space, and any comma, before it
    start: int
    value_start: int
    end: int


def _members(source: str, bracket: int) -> list[_Member]:
    """Return the members of the object or array that opens at this offset of valid JSON."""
    decode = json.JSONDecoder().raw_decode
    members, end = [], bracket + 1
    while source[start := _skip_filler(source, end)] not in "]}":
        key, lead, value_start = "", source[end:start], start
        if source[bracket] == "{":
            key, key_end = decode(source, start)
            value_start = _skip_filler(source, key_end)
        value, end = decode(source, value_start)
        members.append(_Member(key, value, lead, start, value_start, end))
    return members


def _skip_filler(source: str, position: int) -> int:
    filler = re.compile(r"[ \t\r\n,:]*").match(source, position)
    return filler.end() if filler else position


def _removals(members: Sequence[_Member], doomed: Sequence[bool]) -> Iterator[_Edit]:
    """Remove each doomed member with the comma before it, or with the one after it if none stays before."""
    first_kept = next((index for index, is_doomed in enumerate(doomed) if not is_doomed), None)
    if first_kept is None:
        yield members[0].start - len(members[0].lead), members[-1].end, ""
        return
    yield members[0].start, members[first_kept].start, ""
    later = zip(members[first_kept:], doomed[first_kept:], strict=True)
    yield from ((each.start - len(each.lead), each.end, "") for each, is_doomed in later if is_doomed)


class RegistryFile:
    """One version of the registry's content. Making it raises DamagedFile."""

    def __init__(self, document: Document, root: Path) -> None:
        self.document = document
        self.is_blank = not document.source.strip()  # as after a write that was cut short. It can be used
        has_content = not self.is_blank and json_object(document)
        self._source = document.source if has_content else _EMPTY.replace("\n", document.newline)
        self.members = _members(self._source, self._source.index("{"))
        for member in self.members:
            if member.key == "version" and (fault := version_fault(member.value)):
                raise document.damaged(fault, member.value_start)
        self.entries = tuple(self._read_entries(root))

    def _phases(self) -> Iterator[tuple[_Member, list[_Member]]]:
        """Yield each phase that is not null, with its entries."""
        for phase in (each for each in self.members if as_phase(each.key) and each.value is not None):
            if not isinstance(phase.value, list):
                cause = f"phase {phase.key} should hold a list of entries"
                raise self.document.damaged(cause, phase.value_start)
            yield phase, _members(self._source, phase.value_start)

    def _read_entries(self, root: Path) -> Iterator[Registered]:
        line, counted = 1, 0
        for phase, elements in self._phases():
            for element in elements:
                if fault := entry_fault(element.value):
                    raise self.document.damaged(f"an entry of phase {phase.key} {fault}", element.start)
                path, branch = _path_and_branch(element.value)
                worktree = recorded_worktree(path, root) if path != MAIN_WORKTREE else None
                # The line that names the item says more than the line with the brace.
                field = re.compile('"worktree_path"' if worktree else '"branch(_name)?"')
                named = field.search(self._source, element.start, element.end)
                offset = named.start() if named else element.start
                line, counted = line + self._source.count("\n", counted, offset), offset
                entry, created = RegistryEntry(phase.key, element.value), element.value.get("created_at")
                yield Registered(phase_unit(phase.key), worktree, branch_name(branch), created, line, entry)

    def phase_lines(self) -> dict[str | None, int]:
        """Return the line of each phase's first key."""
        last_first = reversed(self.members)
        return {as_phase(each.key): self._source.count("\n", 0, each.start) + 1 for each in last_first}

    def with_entries(self, entries: Iterable[RegistryEntry]) -> bytes:
        """Return the file's content with those of the entries added that it lacks."""
        present = {entry_identity(known.entry) for known in self.entries}
        missing: dict[str, list[Mapping[str, Any]]] = {}
        for entry in entries:
            if entry_identity(entry) not in present:
                present.add(entry_identity(entry))
                missing.setdefault(entry.key, []).append(entry.fields)

        by_key = {member.key: member for member in self.members}  # of two equal keys, gsd-ralph sees the last
        edits: list[_Edit] = []
        for key, added in missing.items():
            if not (phase := by_key.get(key)):
                edits.append(self._appending(self.members, added, f"{json.dumps(key)}: "))
            elif phase.value:
                elements = _members(self._source, phase.value_start)
                edits += (self._appending(elements, fields) for fields in added)
            else:
                edits.append((phase.value_start, phase.end, self._dump(added, self.members[0].lead)))
        return self._edited(edits)

    def without_entries(self, entries: Iterable[RegistryEntry]) -> bytes:
        """Return the file's content without these entries. A phase that has none left loses its key."""
        identities = set(map(entry_identity, entries))
        edits: list[_Edit] = []
        emptied = set()
        for phase, elements in self._phases():
            doomed = [entry_identity(RegistryEntry(phase.key, each.value)) in identities for each in elements]
            if not all(doomed):
                edits += _removals(elements, doomed)
            elif elements:
                emptied.add(phase.start)
        edits += _removals(self.members, [each.start in emptied for each in self.members])
        return self._edited(edits)

    def _appending(self, siblings: Sequence[_Member], value: object, label: str = "") -> _Edit:
        lead, end = siblings[0].lead, siblings[-1].end
        return end, end, f",{lead}{label}{self._dump(value, lead)}"

    def _dump(self, value: object, lead: str) -> str:
        """Format a value like its neighbours, which follow the white space `lead`."""
        if "\n" not in lead:
            return to_json(value, None)
        margin = self.document.newline + lead.rpartition("\n")[2]
        return to_json(value, self.members[0].lead.rpartition("\n")[2]).replace("\n", margin)

    def _edited(self, edits: Iterable[_Edit]) -> bytes:
        pieces, position = [], 0
        for start, end, text in sorted(edits, key=lambda edit: edit[:2]):
            pieces += [self._source[position:start], text]
            position = end
        return self.document.encode("".join(pieces) + self._source[position:])


def _path_and_branch(fields: Mapping[str, Any]) -> tuple[Any, Any]:
    return fields.get("worktree_path") or "", fields.get("branch") or fields.get("branch_name") or ""


def entry_fault(fields: object) -> str | None:
    """Say what is wrong with an entry, or return None."""
    if not isinstance(fields, dict):
        return "is not an object"
    path, branch = _path_and_branch(fields)
    if not path and not branch:
        return "has neither a worktree_path nor a branch"
    for name, value in (("worktree_path", path), ("branch", branch)):
        if not isinstance(value, str) or (value and not is_path(value)):
            return f"has a {name} that is not a valid name"
    return None


def is_newer(version: object) -> bool:
    return bool(re.fullmatch(r"[0-9]+(\.[0-9]+)?", str(version))) and float(str(version)) > 1


def version_fault(version: object) -> str | None:
    if is_newer(version):
        return f"it is version {version}, and this worktidy reads only version 1"
    return None if version is None or str(version) in ("1", "1.0") else "its version should be 1"


def entry_identity(entry: RegistryEntry) -> tuple[str | None, str]:
    return as_phase(entry.key), json.dumps(dict(entry.fields), sort_keys=True)


def to_json(value: object, indent: str | None) -> str:
    """Format JSON with readable non-ASCII text. Only bytes that are not UTF-8 are escaped."""
    text = json.dumps(value, indent=indent, ensure_ascii=False)
    return re.sub("[\ud800-\udfff]", lambda match: f"\\u{ord(match[0]):04x}", text)
