"""Remembers proofs by commit pair, in the user's cache folder. A damaged cache is only a miss."""

import contextlib
import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import platformdirs

from worktidy.system import fs

_VERSION = 3  # raise it whenever a proof could come out differently
_HEADS_KEPT = 4


class Proof(NamedTuple):
    merged_at: str | None = None  # the tip itself, if that is in the target's history
    unmerged: int = 0
    examples: Sequence[str] = ()  # the newest unmerged commits, as "id subject"
    certain: bool = True  # False if the history needed for a proof is not here


class ProofCache:
    def __init__(self, git_dir: Path, drivers: Sequence[str]) -> None:
        name = hashlib.sha256(os.fsencode(repr((_VERSION, str(git_dir), list(drivers))))).hexdigest()[:32]
        self._file = platformdirs.user_cache_path("worktidy", appauthor=False) / "proofs" / name
        self.by_head = self._load()

    def _load(self) -> dict[str, dict[str, Proof]]:
        try:
            checksum, _, body = self._file.read_bytes().partition(b"\n")
        except OSError:
            return {}
        if checksum != _checksum(body):
            return {}
        return {
            head: {tip: Proof(*row) for tip, row in rows.items()} for head, rows in json.loads(body).items()
        }

    def add(self, head: str, proofs: Mapping[str, Proof]) -> None:
        self.by_head[head] = self.by_head.pop(head, {}) | {t: p for t, p in proofs.items() if p.certain}
        self.by_head = dict(list(self.by_head.items())[-_HEADS_KEPT:])
        body = json.dumps(self.by_head).encode()
        with contextlib.suppress(OSError):
            self._file.parent.mkdir(parents=True, exist_ok=True)
            fs.write_atomically(self._file, _checksum(body) + b"\n" + body, durable=False)


def _checksum(body: bytes) -> bytes:
    return hashlib.sha256(body).hexdigest().encode()
