"""Remembers proofs by commit pair, in the user's cache folder. A damaged cache is only a miss.

Each repository has one file, named by a hash of the version, the git folder and the custom merge drivers. Its
first line is the SHA-256 of the rest, which is JSON: `proofs` is {target commit: {tip: Proof}}, and `surveys`
is {name: {key, found}}. A result for which a shallow or partial clone lacked history is not stored.
"""

import contextlib
import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from worktidy.system.files import fs, own_folders

_VERSION = 8  # raise it whenever a proof could come out differently
_HEADS_KEPT = 128
_FULL_HEADS_KEPT = 4  # the target's have a row for every branch, and would make the file slow to read

Survey = dict[str, list[str]]  # the commits that a search found for each tip
SurveyKey = list[list[str]]  # the commits on which all of its answers depend


class Proof(NamedTuple):
    """Whether a tip is merged into a head, and which commits are missing if it is not."""

    merged_at: str | None = None  # the tip itself, if that is in the target's history
    unmerged: int = 0
    examples: Sequence[str] = ()  # the newest unmerged commits, as "id subject"
    certain: bool = True  # False if the history needed for a proof is not here


class ProofCache:
    def __init__(self, git_dir: Path, drivers: Sequence[str]) -> None:
        name = hashlib.sha256(os.fsencode(repr((_VERSION, str(git_dir), list(drivers))))).hexdigest()[:32]
        self._file = own_folders.in_home("cache") / "proofs" / name
        stored = self._load()
        self.by_head: dict[str, dict[str, Proof]] = {
            head: {tip: Proof(*row) for tip, row in rows.items()}
            for head, rows in stored.get("proofs", {}).items()
        }
        self._surveys: dict[str, Any] = stored.get("surveys", {})
        self._is_saved = True

    def _load(self) -> dict[str, Any]:
        try:
            checksum, _, body = self._file.read_bytes().partition(b"\n")
        except OSError:
            return {}
        return dict(json.loads(body)) if checksum == _checksum(body) else {}

    def add(self, head: str, proofs: Mapping[str, Proof]) -> None:
        self.by_head[head] = self.by_head.pop(head, {}) | {t: p for t, p in proofs.items() if p.certain}
        self._is_saved = False

    def survey(self, name: str, key: SurveyKey) -> Survey:
        """Return the last survey of that name, or an empty one if that had another key."""
        last = self._surveys.get(name)
        return last["found"] if last and last["key"] == key else {}

    def set_survey(self, name: str, key: SurveyKey, found: Survey) -> None:
        self._surveys[name] = {"key": key, "found": found}
        self._is_saved = False

    def save(self) -> None:
        if self._is_saved:
            return
        self._is_saved = True
        self._drop_old_heads()
        body = json.dumps({"proofs": self.by_head, "surveys": self._surveys}).encode()
        with contextlib.suppress(OSError):
            self._file.parent.mkdir(parents=True, exist_ok=True)
            fs.write_atomically(self._file, _checksum(body) + b"\n" + body, durable=False)

    def _drop_old_heads(self) -> None:
        """Forget the least recently used heads, so that the file stays small."""
        rows_left = _HEADS_KEPT + _FULL_HEADS_KEPT * max(map(len, self.by_head.values()), default=0)
        for age, head in enumerate(reversed(list(self.by_head))):
            if age < _HEADS_KEPT and len(self.by_head[head]) <= rows_left:
                rows_left -= len(self.by_head[head])
            else:
                del self.by_head[head]


def _checksum(body: bytes) -> bytes:
    return hashlib.sha256(body).hexdigest().encode()
