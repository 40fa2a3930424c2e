"""What a file's name and first bytes say about it, wherever it lies."""

import functools
import hashlib
import os
import re
from typing import BinaryIO

LARGE = 256 * 1024  # what people write by hand is smaller
_CHUNK = 1024 * 1024
_PROGRAMS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"MZ\x90\0", b"MZx\0")

_ENVIRONMENT = r"\.env(\..*|rc)?|.*\.env|\.dev\.vars"
_KEY = (
    r"(?!(cacert|roots|ca-bundle)\.pem).*\.(pem|key|p8|p12|pfx|jks|keystore|ppk|gpg|kdbx)|id_(rsa|dsa|ecdsa|ed25519)|\.netrc"
    r"|(.*[-_.])?(keypair|credentials|secrets?|service[-_]account|wallet)\.(json|ya?ml|toml|txt)"
)
_NOTES = r"(?!release)(.*[-_. ])?(notes?|todo|ideas?|plan|findings)([-_. ].*)?\.(md|txt|org)|notes|todo"
_DATABASE = (
    r"(?!thumbs\.db|.*cache).*\.((db|db3|sqlite3?|duckdb)(-wal|-shm|-journal)?|rdb|ibd|tfstate(\..*)?)"
    r"|pg_version"
)
_DOCUMENT = r".*\.(psd|xcf|kra|blend|sketch|fig|docx?|xlsx?|pptx?|od[tsp]|ipynb|csv|sql|patch|diff|dump)"
# Databases number their write-ahead logs.
_THROWAWAY = r"(?!\d+\.log).*\.(log(\.\d+)?(\.gz)?|pyc|pyo|class|o|gch|pch|hprof|tsbuildinfo)|nohup\.out"
_CACHE_ENTRY = r".*\.(pyc|pyo|(data|meta)\.(json|ff)|pack|idx)|[0-9a-f]{16,}([-.].*)?"
# Tools fill these with other people's samples, and with copies of a project's resources.
_SAMPLES = (
    r"(.*/)?(tests?|__tests__|testdata|test-classes|(__)?fixtures?(__)?|examples?|spec|_deps|node_modules"
    r"|site-packages|gems|intermediates)/.*"
)


@functools.cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE | re.DOTALL)


def _is(pattern: str, name: str) -> bool:
    return _compiled(pattern).fullmatch(name.rpartition("/")[2]) is not None


def is_environment(name: str) -> bool:
    return _is(_ENVIRONMENT, name)


def is_key_or_notes(name: str) -> bool:
    return _is(f"{_KEY}|{_ENVIRONMENT}|{_NOTES}", name)


def is_precious(name: str, start: bytes = b"") -> bool:
    """A key, notes or a database, by its name or by its first bytes."""
    if start.startswith(b"-----BEGIN ") and b"PRIVATE KEY" in start:
        return True
    if start.startswith(b"SQLite format 3\0") and not _is(r".*cache.*|\.coverage.*", name):
        return True
    return is_key_or_notes(name) or _is(_DATABASE, name)


def is_document(name: str) -> bool:
    """People make large files of these types, and builds seldom do."""
    return _is(_DOCUMENT, name)


def is_cache_entry(name: str) -> bool:
    return _is(_CACHE_ENTRY, name)


def is_among_samples(name: str) -> bool:
    return _compiled(_SAMPLES).fullmatch(name) is not None


def is_throwaway(name: str, path: str) -> bool:
    if _is(r"core(\.\d+)?", name):
        start = first_bytes(path)
        return start.startswith(b"\x7fELF") and start[16:18] in (b"\4\0", b"\0\4")  # of type ET_CORE
    return _is(_THROWAWAY, name)


def is_program(path: str) -> bool:
    return first_bytes(path).startswith(_PROGRAMS)


def first_bytes(path: str) -> bytes:
    with opened(path) as file:
        return file.read(64)


def opened(path: str) -> BinaryIO:
    """Neither a link nor a pipe that has just taken the file's place can mislead or block the reader."""
    guards = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
    return open(path, "rb", buffering=0, opener=lambda name, flags: os.open(name, flags | guards))


def digest(path: str, algorithm: str, prefix: bytes = b"") -> bytes:
    hashed = hashlib.new(algorithm, prefix)
    with opened(path) as file:
        while chunk := file.read(_CHUNK):
            hashed.update(chunk)
    return hashed.digest()


def blob_id(path: str, size: int, like: str) -> str:
    """The id that git gives these very bytes, in the format of another id."""
    return digest(path, "sha1" if len(like) == 40 else "sha256", b"blob %d\0" % size).hex()
