"""Finds and replaces the members of valid JSON text, leaving every other character as it is."""

import json
import re
from collections.abc import Sequence
from typing import Any

from worktidy.core.value import Value

_DECODER = json.JSONDecoder()
_FILLER = re.compile(r"[ \t\r\n,:]*")


class Member(Value):
    key: str  # empty in an array
    value: Any
    start: int
    value_start: int
    end: int


class Container(Value):
    """An object or an array."""

    source: str
    start: int
    end: int
    members: tuple[Member, ...]

    @classmethod
    def at(cls, source: str, start: int) -> "Container":
        members = []
        position = _skip(source, start + 1)
        while source[position] not in "]}":
            key, value_start = "", position
            if source[start] == "{":
                key, key_end = _DECODER.raw_decode(source, position)
                value_start = _skip(source, key_end)
            value, end = _DECODER.raw_decode(source, value_start)
            members.append(Member(key, value, position, value_start, end))
            position = _skip(source, end)
        return cls(source, start, position + 1, tuple(members))

    @property
    def lead(self) -> str:
        """The white space before the first member."""
        return self.source[self.start + 1 : self.members[0].start] if self.members else ""

    def text_of(self, member: Member) -> str:
        return self.source[member.start : member.end]

    def rewritten(self, texts: Sequence[str | None], added: Sequence[str] = ()) -> str:
        """Its text with each member replaced, or dropped for None, and with more at the end."""
        pieces: list[str] = []
        previous_end = self.start + 1
        for member, text in zip(self.members, texts, strict=True):
            if text is not None:
                pieces.append((self.source[previous_end : member.start] if pieces else self.lead) + text)
            previous_end = member.end
        for text in added:
            pieces.append(("," if pieces else "") + self.lead + text)
        return self.source[self.start] + "".join(pieces) + self.source[previous_end : self.end]


def _skip(source: str, position: int) -> int:
    filler = _FILLER.match(source, position)
    return filler.end() if filler else position
