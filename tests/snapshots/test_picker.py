"""What `worktidy pick` asks, and leaves behind, on a real terminal of 80 by 24."""

import contextlib
import os
import re
import select
import subprocess

from snapshots import stories
from support.repo import WORKTIDY

_TIMEOUT = 120
_CONTROL = re.compile(r"(\x1b\[[0-?]*[ -/]*[@-~]|\r|\n)")
_ASKS_FOR_FRAMES, _WANTS_FRAMES, _ENDS_FRAME = b"\x1b[?2026$p", b"\x1b[?2026;2$y", b"\x1b[?2026l"
_LEAVES_FULL_SCREEN = "\x1b[?1049l"


class Terminal:
    """Understands just what Textual needs to draw: moves of the cursor, and text."""

    def __init__(self, descriptor):
        self._descriptor = descriptor
        self._output = b""
        while _ASKS_FOR_FRAMES not in self._output:
            self._read()
        os.write(descriptor, _WANTS_FRAMES)  # so that a half-drawn screen is never read

    def _read(self):
        assert select.select([self._descriptor], [], [], _TIMEOUT)[0], self.screen
        self._output += os.read(self._descriptor, 65536)

    @property
    def screen(self):
        cells = [[" "] * 80 for _ in range(24)]
        row = column = 0
        for part in _CONTROL.split(self._output.rpartition(_ENDS_FRAME)[0].decode()):
            if move := re.fullmatch(r"\x1b\[(\d+);(\d+)H", part):
                row, column = int(move[1]) - 1, int(move[2]) - 1
            elif part == "\n":
                row, column = min(row + 1, 23), 0
            elif not _CONTROL.match(part):
                cells[row][column : column + len(part)] = part
                column += len(part)
        return "\n".join("".join(line).rstrip() for line in cells)

    def press(self, keys, *, until):
        """Type, and wait until the screen matches a pattern."""
        os.write(self._descriptor, keys.encode())
        while not re.search(until, self.screen, re.DOTALL):
            self._read()

    def quit(self):
        """Return what stays on the terminal afterwards."""
        os.write(self._descriptor, b"q")
        with contextlib.suppress(OSError):  # Linux reports the end as an error
            while True:
                self._read()
        rest = self._output.decode().rpartition(_LEAVES_FULL_SCREEN)[2]
        return _CONTROL.sub(lambda found: "\n" * (found[0] == "\n"), rest)


@contextlib.contextmanager
def picker(folder, *arguments):
    ours, theirs = os.openpty()
    environment = os.environ | {"TERM": "xterm", "LINES": "24"}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    process = subprocess.Popen([*WORKTIDY, "pick", *arguments], cwd=folder, env=environment, **streams)
    os.close(theirs)
    try:
        yield Terminal(ours)
    finally:
        process.kill()
        process.wait()
        os.close(ours)


def test_questions_and_farewell(home, transcript, snapshot):
    stories.shop(home)
    stories.blog(home)
    with picker(home, "--everywhere") as terminal:

        def ask(key):
            terminal.press(key, until=r"\A Will .*n no.*\)\Z")
            transcript.add(f"> {key}", re.sub(r"\n{3,}", "\n\n", terminal.screen), "")

        terminal.press("", until=r"\A(?![^\n]*scanning)[^\n]* 3 ticked")
        ask("r")
        terminal.press("y", until="u undoes it\\.")
        terminal.press("/vat\r", until=r"1 of \d+ rows")
        terminal.press(" ", until=" 1 ticked")
        ask("a")
        terminal.press("n", until=" 1 ticked")
        ask("r")
        terminal.press("f", until=r"Removed 1 worktree.*u undoes it\.")
        transcript.add("> q", terminal.quit())
    assert transcript.text == snapshot
