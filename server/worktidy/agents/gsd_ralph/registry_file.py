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
from worktidy.system.files.textfile import Document, read_parsed

MAIN_WORKTREE = "__MAIN_WORKTREE__"
PHASE = r"[0-9]{1,9}[A-Za-z]?(?:\.[0-9]{1,9}){0,9}"
BLANK = "it is empty, so any entries that it had are lost"
_EMPTY = '{\n  "version": 1\n}\n'

_DECODER = json.JSONDecoder()
_FILLER = re.compile(r"[ \t\r\n,:]*")


def registry_path(root: Path) -> Path:
    return root / ".ralph" / "worktree-registry.json"


def as_phase(text: str) -> str | None:
    """Normalise a phase, or return None if it is none: 03 is 3, but 3.10 is not 3.1."""
    text = text.strip()
    return re.sub(r"^0+(?=[0-9])", "", text).upper() if re.fullmatch(PHASE, text) else None


def phase_unit(text: str) -> str:
    """Normalise a phase that a user typed, or refuse it."""
    phase = as_phase(text)
    if phase is None:
        raise BadInput(f"{text!r} is not a phase: give a number such as 3 or 3.1.")
    return phase


class _JsonMember(Value):
    key: str  # empty in an array
    value: Any
    start: int
    value_start: int
    end: int


class _JsonContainer(Value):
    """An object or array in valid JSON text, whose members can be replaced without touching the rest."""

    source: str
    start: int
    end: int
    members: tuple[_JsonMember, ...]

    @classmethod
    def at(cls, source: str, start: int) -> "_JsonContainer":
        members = []
        position = _skip_filler(source, start + 1)
        while source[position] not in "]}":
            key, value_start = "", position
            if source[start] == "{":
                key, key_end = _DECODER.raw_decode(source, position)
                value_start = _skip_filler(source, key_end)
            value, end = _DECODER.raw_decode(source, value_start)
            members.append(_JsonMember(key, value, position, value_start, end))
            position = _skip_filler(source, end)
        return cls(source, start, position + 1, tuple(members))

    @property
    def lead(self) -> str:
        """Return the white space before the first member."""
        return self.source[self.start + 1 : self.members[0].start] if self.members else ""

    def text_of(self, member: _JsonMember) -> str:
        return self.source[member.start : member.end]

    def rewritten(self, texts: Sequence[str | None], added: Sequence[str] = ()) -> str:
        """Return its text with each member replaced, or dropped for None, and with `added` at the end."""
        pieces: list[str] = []
        previous_end = self.start + 1
        for member, text in zip(self.members, texts, strict=True):
            if text is not None:
                pieces.append((self.source[previous_end : member.start] if pieces else self.lead) + text)
            previous_end = member.end
        for text in added:
            pieces.append(("," if pieces else "") + self.lead + text)
        return self.source[self.start] + "".join(pieces) + self.source[previous_end : self.end]


def _skip_filler(source: str, position: int) -> int:
    filler = _FILLER.match(source, position)
    return filler.end() if filler else position


class RegistryFile(Value):
    document: Document
    top: _JsonContainer
    entries: tuple[Registered, ...]

    @property
    def is_blank(self) -> bool:
        """Say whether the file is empty, as after a write that was cut short. It can still be used."""
        return not self.document.source.strip()

    def with_entries(self, entries: Iterable[RegistryEntry]) -> bytes:
        """Return the file's content with those of the entries added that it lacks."""
        present = {entry_identity(known.entry) for known in self.entries}
        missing: dict[str, list[Mapping[str, Any]]] = {}
        for entry in entries:
            if entry_identity(entry) not in present:
                present.add(entry_identity(entry))
                missing.setdefault(entry.key, []).append(entry.fields)

        texts = [self.top.text_of(member) for member in self.top.members]
        # Of two equal keys, gsd-ralph sees the last.
        for index, member in reversed(list(enumerate(self.top.members))):
            if added := missing.pop(member.key, None):
                value = self._dump(added, self.top.lead)
                if member.value:
                    array = _JsonContainer.at(self.top.source, member.value_start)
                    old = [array.text_of(element) for element in array.members]
                    value = array.rewritten(old, [self._dump(fields, array.lead) for fields in added])
                texts[index] = self.top.source[member.start : member.value_start] + value
        phases = [f"{json.dumps(key)}: {self._dump(added, self.top.lead)}" for key, added in missing.items()]
        return self._file(self.top.rewritten(texts, phases))

    def without_entries(self, entries: Iterable[RegistryEntry]) -> bytes:
        """Return the file's content without these entries. A phase that has none left loses its key."""
        doomed = {entry_identity(entry) for entry in entries}
        texts: list[str | None] = []
        for member in self.top.members:
            if as_phase(member.key) is None or not member.value:
                texts.append(self.top.text_of(member))
                continue
            array = _JsonContainer.at(self.top.source, member.value_start)
            kept = [
                None
                if entry_identity(RegistryEntry(member.key, each.value)) in doomed
                else array.text_of(each)
                for each in array.members
            ]
            label = self.top.source[member.start : member.value_start]
            texts.append(label + array.rewritten(kept) if any(kept) else None)
        return self._file(self.top.rewritten(texts))

    def phase_lines(self) -> dict[str | None, int]:
        """Return the line of each phase's first key."""
        keys = reversed(self.top.members)
        return {as_phase(key.key): self.top.source.count("\n", 0, key.start) + 1 for key in keys}

    def _dump(self, value: object, lead: str) -> str:
        """Format a value like its neighbours, which follow the white space `lead`."""
        if "\n" not in lead:
            return to_json(value, None)
        margin = self.document.newline + lead.rpartition("\n")[2]
        return to_json(value, self.top.lead.rpartition("\n")[2]).replace("\n", margin)

    def _file(self, top: str) -> bytes:
        source = self.top.source
        return self.document.encode(source[: self.top.start] + top + source[self.top.end :])


def load(root: Path) -> RegistryFile:
    """Read the registry, which is empty if its file is missing. Raises DamagedFile."""
    path = registry_path(root)
    return read_parsed(path, lambda document: parse(document, root)) or parse(Document(path, ""), root)


def parse(document: Document, root: Path) -> RegistryFile:
    has_content = document.source.strip() and json_object(document)
    source = document.source if has_content else _EMPTY.replace("\n", document.newline)
    top = _JsonContainer.at(source, source.index("{"))
    for member in top.members:
        if member.key == "version" and (fault := version_fault(member.value)):
            raise document.damaged(fault, member.value_start)
    return RegistryFile(document, top, tuple(_entries(document, top, root)))


def _entries(document: Document, top: _JsonContainer, root: Path) -> Iterator[Registered]:
    line, counted = 1, 0
    for member in top.members:
        phase = as_phase(member.key)
        if phase is None or member.value is None:
            continue
        if not isinstance(member.value, list):
            raise document.damaged(f"phase {member.key} should hold a list of entries", member.value_start)
        for element in _JsonContainer.at(top.source, member.value_start).members:
            if fault := entry_fault(element.value):
                raise document.damaged(f"an entry of phase {member.key} {fault}", element.start)
            path, branch = _path_and_branch(element.value)
            worktree = recorded_worktree(path, root) if path != MAIN_WORKTREE else None
            # The line that names the item says more than the line with the brace.
            named = re.search('"worktree_path"' if worktree else '"branch(_name)?"', top.text_of(element))
            offset = element.start + (named.start() if named else 0)
            line, counted = line + top.source.count("\n", counted, offset), offset
            entry = RegistryEntry(member.key, element.value)
            yield Registered(
                phase, worktree, branch_name(branch), entry.fields.get("created_at"), line, entry
            )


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
