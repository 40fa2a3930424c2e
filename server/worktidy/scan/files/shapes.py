"""Recognises kinds of file by their name and first bytes, wherever they lie."""

import functools
import hashlib
import os
import re

from worktidy.system.files import storage

LARGE = 256 * 1024  # hand-written files are smaller. Size alone never lets a file be deleted
_CHUNK = 64 * 1024
PROGRAM_STARTS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"MZ\x90\0", b"MZx\0")

_ENVIRONMENT = r"(?!.*\.(example|sample|template)$)(\.env(\..*|rc)?|.*\.env|\.dev\.vars)"
_KEY = (
    r"(?!(cacert|roots|ca-bundle)\.pem).*\.(pem|key|p8|p12|pfx|jks|keystore|ppk|gpg|kdbx|tfvars|ovpn)"
    r"|id_(rsa|dsa|ecdsa|ed25519)([-_][^.]*)?|\.(netrc|npmrc|pypirc|pgpass)|(.*\.)?kubeconfig"
    r"|(client_secret.*|.*-adminsdk-.*|token|id)\.json"
    r"|(.*[-_.])?(keypair|credentials|secrets?|service[-_]account|wallet)\.(json|ya?ml|toml|txt)"
)
_NOTES = r"(?!release)(.*[-_. ])?(notes?|todo|ideas?|plan|findings)([-_. ].*)?\.(md|txt|org)|notes|todo"
_DATABASE = (
    r"(?!thumbs\.db|.*cache).*\.((db|db3|sqlite3?|duckdb)(-wal|-shm|-journal)?|rdb|ibd|mdf|tfstate(\..*)?)"
    r"|pg_version"
)
_DOCUMENT = r".*\.(psd|xcf|kra|blend|sketch|fig|docx?|xlsx?|pptx?|od[tsp]|ipynb|csv|sql|patch|diff|dump)"
# Builds put these deeper, if they write any.
_BY_HAND = rf"(?!readme|change|licen[sc]e|.*notice|.*conan)({_DOCUMENT}|.*\.(sh|bash|zsh|py|rb|md|http))"
_LOCAL_CONFIG = r"local\.properties|config"
_SECRET = rb"(?im)^(?![ \t]*#).*((key|token|secret|password)\w*\W?[ \t]*[=:]|^BUNDLE_\w+__\w+: .*\w:\w)"
_FIXTURES = r"(.*/)?(testdata|(__)?fixtures?(__)?|tests?/(data|resources))/.*"
_DATA = (
    r".*\.(safetensors|pt|pth|ckpt|gguf|onnx|h5|keras|npy|npz|pkl|parquet|arrow|jsonl|tsv"
    r"|stl|ai|pdf|mp4|mov|wav)"
)
_LOG = r".*\.log(\.\d+)?(\.gz)?|nohup\.out"
_SIDE_EFFECT = rf"{_LOG}|.*\.py[co]|\..*\.sw[m-p]|\.DS_Store|Thumbs\.db"
_COMPILED = r".*\.(pyc|pyo|class|o|gch|pch|tsbuildinfo)"
_CORE = r"core(\.\d.*)?"
# Tools fill these with other people's samples, and with copies of a project's resources.
_SAMPLES = (
    r"(.*/)?(tests?|__tests__|testdata|test-classes|(__)?fixtures?(__)?|examples?|spec|_deps|node_modules"
    r"|site-packages|gems|intermediates|(debug|release)/build)/.*"
)


@functools.cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE | re.DOTALL)


def _name_matches(pattern: str, name: str) -> bool:
    return _compiled(pattern).fullmatch(name.rpartition("/")[2]) is not None


def is_environment(name: str) -> bool:
    return _name_matches(_ENVIRONMENT, name)


def is_key_or_notes(name: str) -> bool:
    return _name_matches(f"{_KEY}|{_ENVIRONMENT}|{_NOTES}", name)


def is_precious(name: str, start: bytes = b"") -> bool:
    """Return whether a file is a key, notes or a database, by its name or its first bytes."""
    if start.startswith(b"-----BEGIN ") and b"PRIVATE KEY" in start:
        return True
    if start.startswith(b"SQLite format 3\0") and not _name_matches(r".*cache.*|\.coverage.*", name):
        return True
    return is_key_or_notes(name) or _name_matches(_DATABASE, name)


def is_document(name: str) -> bool:
    """Return whether a file is of a type that people keep documents or data in, and builds seldom write."""
    return _name_matches(f"{_DOCUMENT}|{_DATA}", name)


def is_log(name: str) -> bool:
    return _name_matches(_LOG, name)


def is_side_effect(name: str) -> bool:
    """Return whether using or opening a file's neighbours can leave this one behind."""
    return _name_matches(_SIDE_EFFECT, name)


def is_compiled(name: str) -> bool:
    """Return whether a file is of a type that compilers write beside the sources."""
    return _name_matches(_COMPILED, name)


def is_written_by_hand(name: str) -> bool:
    """Return whether a file is named like a script or a document."""
    return _name_matches(_BY_HAND, name)


def is_fixture(name: str) -> bool:
    """Return whether a path lies among test fixtures. A folder's name must end in "/"."""
    return _compiled(_FIXTURES).fullmatch(name) is not None


def belies_its_name(name: str, path: str) -> bool:
    """Return whether a file that is named like a tool's is something else, or has had a secret added."""
    if _name_matches(_CORE, name):
        start = first_bytes(path)
        return not (start.startswith(b"\x7fELF") and start[16:18] in (b"\4\0", b"\0\4"))  # of type ET_CORE
    if _name_matches(_LOCAL_CONFIG, name):
        return re.search(_SECRET, first_bytes(path, LARGE)) is not None
    return is_precious(name)


def shows_activity(name: str) -> bool:
    """Return whether a file is a log or swap file, whose writer may run unseen, as in a container."""
    return _name_matches(r".*\.(log|sw[m-p])|nohup\.out", name)


def is_among_samples(name: str) -> bool:
    return _compiled(_SAMPLES).fullmatch(name) is not None


def first_bytes(path: str, count: int = 64) -> bytes:
    with storage.open_plain(path) as file:
        return file.read(count)


def digest(path: str, size: int, algorithm: str, prefix: bytes = b"", folder: int | None = None) -> bytes:
    """Hash a prefix and a file. `path` starts at the descriptor `folder`, if there is one."""
    hashed = getattr(hashlib, algorithm)(prefix)
    descriptor = os.open(
        path, storage.PLAIN_READING, dir_fd=folder
    )  # a file object costs as much as the hash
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
