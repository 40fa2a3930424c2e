"""Remembers, across restarts and windows, which finished state the user was already asked about."""

import hashlib
import logging
import os
from pathlib import Path

from worktidy.system import own_folders

log = logging.getLogger(__name__)


def is_first_offer(record: Path) -> bool:
    """True once for each content of this file."""
    folder = own_folders.in_home("state") / "offered"
    place = _digest(os.fsencode(record))
    try:
        mark = folder / f"{place}-{_digest(record.read_bytes())}"
        folder.mkdir(parents=True, exist_ok=True)
        try:
            mark.touch(exist_ok=False)
        except FileExistsError:
            return False
    except OSError as error:
        log.warning("The offer may be repeated at the next start, as it cannot be remembered: %s", error)
    return True


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
