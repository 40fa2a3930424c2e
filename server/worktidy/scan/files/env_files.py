"""Tells whether a `.env` file adds nothing to its original but the ports that a worktree was given."""

import os
import re
from codecs import BOM_UTF8
from pathlib import Path

from worktidy.scan.files import shapes

_HOST = (
    rb"(?:(?:[a-z0-9-]{1,63}\.){0,3}localhost|127(?:\.\d{1,3}){3}|0\.0\.0\.0|\[::1\]|host\.docker\.internal)"
)
_PORT_OF_HOST = re.compile(rb"(?<![\w.-])(%s):\d{1,5}\b" % _HOST)
# A password, a query or a long part of a path could be a secret, so an address that has one does not match.
_ADDRESS = rb"(?:[a-z0-9+]{1,20}://)?%s(?::\d{1,5})?(?:/[a-z0-9_.-]{0,20}){0,3}" % _HOST
_SETS_AN_ADDRESS = re.compile(
    rb"""(?:export\s+)?(?:
        (?:\w*_|PG|DB|HTTP)?PORT(?:_\w*|\d*)\s*=\s*(["']?)\d{1,5}\1
        |\w+\s*=\s*(["']?)%s(?:,\s*%s)*\2
    )"""
    % (_ADDRESS, _ADDRESS),
    re.VERBOSE | re.IGNORECASE,
)
_LONGEST_ADDRESS_LINE = 300


def adds_only_addresses(path: str, original: str | None = None) -> bool:
    """Return whether each line is the original's but for a local port, or sets a port or a local address."""
    ours, theirs = _lines(path), _lines(original) if original else set()
    if ours is None or theirs is None:
        return False
    # A comment may be a person's note or an old key, so it is held to the same rule as a setting.
    added = {line.lstrip(b"# ") for line in ours - theirs} - theirs - {b""}
    return all(len(line) < _LONGEST_ADDRESS_LINE and _SETS_AN_ADDRESS.fullmatch(line) for line in added)


def _lines(path: str) -> set[bytes] | None:
    """Return a file's lines without the ports of local hosts, or None if it is large or unreadable."""
    try:
        if not os.path.isfile(path) or os.path.getsize(path) > shapes.LARGE:
            return None
        content = Path(path).read_bytes().removeprefix(BOM_UTF8)
    except OSError:
        return None
    return {line.strip() for line in _PORT_OF_HOST.sub(rb"\1", content).splitlines()} - {b""}
