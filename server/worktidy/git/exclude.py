"""The repository's own, unshared ignore list."""

from collections.abc import Sequence
from pathlib import Path

from worktidy.core.changes import WriteFile
from worktidy.git.repository import Repository
from worktidy.system import fs


def hiding(repository: Repository, paths: Sequence[Path]) -> WriteFile | None:
    """The write that hides these files or folders of the main checkout, if one is needed."""
    if repository.bare:
        return None
    file = repository.git_dir / "info" / "exclude"
    old = file.read_bytes() if file.exists() else b""
    names = (fs.encode(path.relative_to(repository.root).as_posix()) for path in paths)
    lines = (b"/" + b"".join(b"\\" * (byte in b"\\*?[ ") + bytes([byte]) for byte in name) for name in names)
    new = b"".join(line + b"\n" for line in lines if line not in old.splitlines())
    return WriteFile(file, old + (b"" if old[-1:] in (b"", b"\n") else b"\n") + new) if new else None
