"""Reads parts of an app's own files, which are large, often half-written, and of no promised format."""

import contextlib
import json
import os
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from worktidy.agents.structured import first_text, json_object, objects_in
from worktidy.core.errors import DamagedFile
from worktidy.core.model import Conversation, Json
from worktidy.core.value import Value
from worktidy.core.wording import shortened
from worktidy.system import shell
from worktidy.system.files import fs, textfile

_END_BYTES = 64 * 2**10
_CONVERSATION_END_BYTES = 4 * 2**20  # a pasted image or a tool's output can fill megabytes
_LONGEST_QUOTE = 2000
_SESSION_ID = r"[0-9A-Za-z][0-9A-Za-z_-]{0,99}"


def read_or_empty(path: Path) -> textfile.Document:
    """Return a text file, which counts as empty if it is missing, too large or unreadable."""
    with contextlib.suppress(DamagedFile):
        return textfile.decode(textfile.read_bytes(path) or b"", path)
    return textfile.Document(path, "")


def json_or_empty(path: Path) -> Json:
    """Return the JSON object in a file, or {} if the file is missing or damaged."""
    with contextlib.suppress(DamagedFile):
        return json_object(read_or_empty(path))
    return {}


def newest_first(folder: Path, prefix: str = "", suffix: str = "", most: int | None = None) -> list[Path]:
    """Return a folder's entries with this prefix and suffix, the last modified first."""
    files = (e.path for e in fs.children(folder) if e.name.startswith(prefix) and e.name.endswith(suffix))
    dated = sorted(((fs.modified_at(file) or 0, file) for file in files), reverse=True)
    return [Path(file) for _, file in dated[:most]]


def read_ends(path: Path, head: int = _END_BYTES, tail: int = _END_BYTES) -> list[bytes]:
    """Return a short file whole, or the start and end of a long one. Anything else gives [b""]."""
    if os.path.isfile(path):
        with contextlib.suppress(OSError), open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            if size <= head + tail:
                return [file.read(head + tail)]
            first = file.read(head)
            file.seek(size - tail)
            return [first, file.read(tail)]
    return [b""]


def json_lines(parts: Iterable[bytes], *keywords: bytes) -> list[Json]:
    """Parse the lines that hold one of the keywords, and skip those that are not whole JSON objects."""
    found = []
    for line in (line for part in parts for line in part.split(b"\n")):
        if any(word in line for word in keywords):
            with contextlib.suppress(ValueError, RecursionError):
                found.append(json.loads(line.removeprefix(BOM_UTF8).decode(errors="replace")))
    return objects_in(found)


def message_parts(content: object) -> list[str]:
    """Return the texts of a message, which is a string or a list of blocks."""
    candidates = (content, *(block.get("text") for block in objects_in(content)))
    return list(filter(None, map(first_text, candidates)))


def typed_prompt(content: object) -> str:
    """Return what the user typed in a message. Text that the app adds begins with a tag or a bracket."""
    added = ("<", "[Request interrupted")
    return first_text(*(text for text in message_parts(content) if not text.lstrip().startswith(added)))


class TranscriptFormat(Value):
    """How one app writes its transcripts in JSON lines, and resumes a session."""

    app: str
    resume: tuple[str, ...]  # the words before the session's id
    prompt: Callable[[Json], str]  # what the user typed in this line, or ""
    reply: Callable[[Json], str]  # what the agent said in this line, or ""

    def read(
        self, file: Path, worktree: Path, session: str = "", time: float = 0, known_prompt: str = ""
    ) -> Iterator[Conversation]:
        """Yield a session's conversation, unless nothing was said. The transcript may be missing."""
        ends = read_ends(file, _CONVERSATION_END_BYTES, _CONVERSATION_END_BYTES)
        parts = [json_lines([end], b"{") for end in ends]
        prompt = first_text(*map(self.prompt, parts[0]), known_prompt)
        reply = first_text(*map(self.reply, reversed(parts[-1])))
        resume = None
        if re.fullmatch(_SESSION_ID, session) and os.path.isdir(worktree):
            commands = shell.command("cd", worktree), shell.command(*self.resume, session)
            resume = "; ".join(shell.chain_commands(*commands))
        if prompt or reply:
            prompt, reply = (shortened(text.strip(), _LONGEST_QUOTE) for text in (prompt, reply))
            yield Conversation(self.app, prompt, reply, resume, time or fs.modified_at(file) or 0)
