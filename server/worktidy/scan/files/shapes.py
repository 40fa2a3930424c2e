"""Recognises kinds of file by their name and first bytes, wherever they lie."""

import functools
import hashlib
import os
import re
from collections.abc import Callable

from worktidy.system.files import storage

LARGE = 256 * 1024  # hand-written files are smaller. Size alone never lets a file be deleted
_CHUNK = 64 * 1024
PROGRAM_STARTS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"MZ\x90\0", b"MZx\0")


def _named(pattern: str, *, by_path: bool = False) -> Callable[[str], bool]:
    """Return a test of whether a file's own name, or else its whole path, matches in any case."""
    compiled = functools.cache(lambda: re.compile(pattern, re.IGNORECASE | re.DOTALL))
    return lambda name: compiled().fullmatch(name if by_path else name.rpartition("/")[2]) is not None


_ENVIRONMENT = r"(?!.*\.(example|sample|template)$)(\.env(\..*|rc)?|.*\.env|\.dev\.vars)"
_KEY = (
    r"(?!(cacert|roots|ca-bundle)\.pem).*\.(pem|key|p8|p12|pfx|jks|keystore|ppk|gpg|kdbx|tfvars|ovpn)"
    r"|id_(rsa|dsa|ecdsa|ed25519)([-_][^.]*)?|\.(netrc|npmrc|pypirc|pgpass)|(.*\.)?kubeconfig"
    r"|(client_secret.*|.*-adminsdk-.*|token|id)\.json"
    r"|(.*[-_.])?(keypair|credentials|secrets?|service[-_]account|wallet)\.(json|ya?ml|toml|txt)"
)
_NOTES = r"(?!release)(.*[-_. ])?(notes?|todo|ideas?|plan|findings)([-_. ].*)?\.(md|txt|org)|notes|todo"
_DOCUMENT = r".*\.(psd|xcf|kra|blend|sketch|fig|docx?|xlsx?|pptx?|od[tsp]|ipynb|csv|sql|patch|diff|dump)"
_LOG = r".*\.log(\.\d+)?(\.gz)?|nohup\.out"
_SECRET = rb"(?im)^(?![ \t]*#).*((key|token|secret|password)\w*\W?[ \t]*[=:]|^BUNDLE_\w+__\w+: .*\w:\w)"

is_environment = _named(_ENVIRONMENT)
is_key_or_notes = _named(f"{_KEY}|{_ENVIRONMENT}|{_NOTES}")
is_log = _named(_LOG)
# People keep documents or data in these types, and builds seldom write them.
is_document = _named(
    rf"{_DOCUMENT}|.*\.(safetensors|pt|pth|ckpt|gguf|onnx|h5|keras|npy|npz|pkl|parquet|arrow|jsonl|tsv"
    r"|stl|ai|pdf|mp4|mov|wav)"
)
# Scripts and documents. Builds put these deeper than their top folder, if they write any.
is_written_by_hand = _named(
    rf"(?!readme|change|licen[sc]e|.*notice|.*conan)({_DOCUMENT}|.*\.(sh|bash|zsh|py|rb|md|http))"
)
# Using or opening a file's neighbours can leave one of these behind.
is_side_effect = _named(rf"{_LOG}|.*\.py[co]|\..*\.sw[m-p]|\.DS_Store|Thumbs\.db")
# Compilers write these beside the sources.
is_compiled = _named(r".*\.(pyc|pyo|class|o|gch|pch|tsbuildinfo)")
# Logs and swap files, whose writer may run unseen, as in a container.
shows_activity = _named(r".*\.(log|sw[m-p])|nohup\.out")
# For these two, a folder's name must end in "/".
is_fixture = _named(r"(.*/)?(testdata|(__)?fixtures?(__)?|tests?/(data|resources))/.*", by_path=True)
# Tools fill these with other people's samples, and with copies of a project's resources.
is_among_samples = _named(
    r"(.*/)?(tests?|__tests__|testdata|test-classes|(__)?fixtures?(__)?|examples?|spec|_deps|node_modules"
    r"|site-packages|gems|intermediates|(debug|release)/build)/.*",
    by_path=True,
)
_is_database = _named(
    r"(?!thumbs\.db|.*cache).*\.((db|db3|sqlite3?|duckdb)(-wal|-shm|-journal)?|rdb|ibd|mdf|tfstate(\..*)?)"
    r"|pg_version"
)
_is_cache = _named(r".*cache.*|\.coverage.*")
_is_core_dump = _named(r"core(\.\d.*)?")
_is_local_config = _named(r"local\.properties|config")


def is_precious(name: str, start: bytes = b"") -> bool:
    """Return whether a file is a key, notes or a database, by its name or its first bytes."""
    if start.startswith(b"-----BEGIN ") and b"PRIVATE KEY" in start:
        return True
    if start.startswith(b"SQLite format 3\0") and not _is_cache(name):
        return True
    return is_key_or_notes(name) or _is_database(name)


def belies_its_name(name: str, path: str) -> bool:
    """Return whether a file that is named like a tool's is something else, or has had a secret added."""
    if _is_core_dump(name):
        start = first_bytes(path)
        return not (start.startswith(b"\x7fELF") and start[16:18] in (b"\4\0", b"\0\4"))  # of type ET_CORE
    if _is_local_config(name):
        return re.search(_SECRET, first_bytes(path, LARGE)) is not None
    return is_precious(name)


def first_bytes(path: str, count: int = 64) -> bytes:
    with storage.open_plain(path) as file:
        return file.read(count)


def digest(path: str, size: int, algorithm: str, prefix: bytes = b"", folder: int | None = None) -> bytes:
    """Hash a prefix and a file. `path` starts at the descriptor `folder`, if there is one."""
    hashed = getattr(hashlib, algorithm)(prefix)
    descriptor = os.open(path, storage.PLAIN_READING, dir_fd=folder)  # `open` would cost as much as the hash
    try:
        while chunk := os.read(descriptor, _CHUNK):
            hashed.update(chunk)
            if len(chunk) == size < _CHUNK:  # all that was expected, and no more: that saves a read
                break
            size -= len(chunk)
    finally:
        os.close(descriptor)
    return hashed.digest()  # type: ignore[no-any-return]


def blob_id(path: str, size: int, like: str, folder: int | None = None) -> str:
    """Return git's id for the file's unfiltered bytes, with the hash algorithm of the id `like`."""
    return digest(path, size, "sha1" if len(like) == 40 else "sha256", b"blob %d\0" % size, folder).hex()
