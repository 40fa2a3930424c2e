"""Converts between `file:` URIs and paths. pygls's own helpers corrupt names that are not UTF-8."""

from pathlib import Path
from urllib.parse import unquote_to_bytes, urlsplit

from worktidy.core import wording
from worktidy.system import traits
from worktidy.system.files import fs


def to_path(uri: str) -> Path | None:
    """Return the path as the client spells it, or None if the URI names no local file."""
    try:
        parts = urlsplit(uri)
    except ValueError:
        return None
    name = fs.decode(unquote_to_bytes(parts.path.encode(errors="surrogatepass")))
    if parts.scheme != "file" or "\0" in name:
        return None
    if parts.netloc not in ("", "localhost"):
        name = f"//{parts.netloc}{name}"
    elif traits.HAS_DRIVES and name[2:3] == ":":
        name = name[1:]
    return Path(name) if Path(name).is_absolute() else None


def to_file(uri: str) -> Path | None:
    """Return the path as the inventory spells it."""
    path = to_path(uri)
    return fs.canonical(path) if path else None


def reference(path: Path) -> str:
    """Spell a path for a command's argument: as it is, or as a URI if JSON cannot carry it."""
    return str(path) if wording.printable(str(path)) == str(path) else path.as_uri()


def dereference(text: str) -> str:
    return str(to_path(text) or text)
