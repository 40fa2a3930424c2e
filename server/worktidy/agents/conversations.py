"""Picks the first prompt and the agent's last words out of a transcript in JSON lines."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from worktidy.agents import app_files
from worktidy.core.model import Conversation, Json
from worktidy.system import shell

_END_BYTES = 4 * 2**20  # a pasted image or a tool's output can fill megabytes
_LONGEST_TEXT = 2000
_SESSION_ID = re.compile(r"[0-9A-Za-z][0-9A-Za-z_-]{0,99}")


class TranscriptFormat(NamedTuple):
    """How one app writes its transcripts, and resumes a session."""

    app: str
    resume: Sequence[str]  # the words before the session's id
    prompt: Callable[[Json], str]  # what the user typed in this line, or ""
    reply: Callable[[Json], str]  # what the agent said in this line, or ""

    def read(
        self, file: Path, worktree: Path, session: str | None, time: float, known_prompt: str = ""
    ) -> Conversation | None:
        """Return a session's conversation, or None if nothing was said. The transcript may be missing."""
        parts = [
            app_files.json_lines([part], b"{") for part in app_files.read_ends(file, _END_BYTES, _END_BYTES)
        ]
        prompt = app_files.first_text(*map(self.prompt, parts[0] if parts else ()), known_prompt)
        reply = app_files.first_text(*map(self.reply, parts[-1][::-1] if parts else ()))
        if not (prompt or reply):
            return None
        return Conversation(
            self.app, _cut(prompt), _cut(reply), self._resume_command(worktree, session), time
        )

    def _resume_command(self, worktree: Path, session: str | None) -> str | None:
        if not (session and _SESSION_ID.fullmatch(session) and os.path.isdir(worktree)):
            return None
        commands = shell.command("cd", worktree), shell.command(*self.resume, session)
        return "; ".join(shell.chain_commands(*commands))


def _cut(text: str) -> str:
    text = text.strip()
    return text if len(text) <= _LONGEST_TEXT else f"{text[: _LONGEST_TEXT - 3]}..."
