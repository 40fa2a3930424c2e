"""Writing to the terminal, and reading from it. Names reach it only as printable text."""

import codecs
import io
import json
import logging
import os
import re
import shutil
import sys
import textwrap
import threading
from collections.abc import Iterable
from typing import Any, TextIO

import click

from worktidy.core.model import Control, Json
from worktidy.core.wording import printable, printable_lines
from worktidy.system import shell
from worktidy.system.files import fs

INTERRUPTED = 130
_SECONDS_BEFORE_PROGRESS = 0.7
_SECONDS_BETWEEN_FRAMES = 0.1


def prepare() -> None:
    """Let the streams take any text, and send the log to stderr."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    handler = logging.StreamHandler()
    handler.setFormatter(_LogFormat())
    logging.getLogger("worktidy").addHandler(handler)


class _LogFormat(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return f"{record.levelname.lower()}: {printable(record.message)}"


def width() -> int:
    return max(shutil.get_terminal_size().columns, 40)


def styled(text: str, *styles: str) -> str:
    """Make text printable, in these styles: a colour, "bold", "dim" or "underline"."""
    options: dict[str, Any] = {each: True for each in styles if each in ("bold", "dim", "underline")}
    colour = next((each for each in styles if each not in options), None)
    return click.style(printable(text), fg=colour, **options) if any(styles) else printable(text)


def wrapped(text: str, indent: int = 0, style: str = "", *, hanging: int | None = None) -> list[str]:
    """Break text between words, but never inside a name or a `command`, so that it can be copied."""
    whole = re.sub("`[^`]*`", lambda command: command[0].replace(" ", "\0"), printable(text))
    lines = textwrap.wrap(
        whole,
        width(),
        initial_indent=" " * indent,
        subsequent_indent=" " * (hanging or indent),
        break_on_hyphens=False,
        break_long_words=False,
    )
    return [styled(line.replace("\0", " "), style) for line in lines]


def paragraph(text: str) -> list[str]:
    """Wrap the text if a person reads it. A log or a program gets one line."""
    is_read = can_ask() or shell.is_terminal(sys.stdout)
    return wrapped(text) if is_read or not text else [printable(text)]


def write(lines: Iterable[str], *, err: bool = False) -> None:
    """Write lines that are printable already."""
    stream = sys.stderr if err else sys.stdout
    text = "".join(f"{line}\n" for line in lines)
    allows_colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    try:
        click.echo(text, file=stream, nl=False, color=allows_colour and shell.is_terminal(stream))
    except OSError as error:
        _ignore_broken_pipe(stream, error)


def write_bytes(pieces: Iterable[bytes]) -> None:
    """Write bytes as they are, but spell out control characters for a terminal, which would act on them."""
    decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
    try:
        for piece in pieces:
            if shell.is_terminal(sys.stdout):
                piece = printable_lines(decoder.decode(piece)).encode()
            sys.stdout.buffer.write(piece)
        sys.stdout.buffer.flush()
    except OSError as error:
        _ignore_broken_pipe(sys.stdout, error)


def _ignore_broken_pipe(stream: TextIO, error: OSError) -> None:
    """Discard further output after a broken pipe, so that the command still finishes."""
    if not shell.is_broken_pipe(error):
        raise error
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def say(text: str) -> None:
    write(paragraph(text))


def hint(text: str) -> None:
    write((styled(line, "dim") for line in paragraph(text)), err=True)


def warn(text: str, *, is_error: bool = False) -> None:
    label, colour = ("error:", "red") if is_error else ("warning:", "yellow")
    first, *rest = paragraph(f"{label} {text}")
    write([styled(label, colour, "bold") + first.removeprefix(label), *rest], err=True)


def print_json(result: Json) -> None:
    write([json.dumps(result, indent=2 if shell.is_terminal(sys.stdout) else None)])


def can_ask() -> bool:
    return shell.is_terminal(sys.stdin)


def is_redirected() -> bool:
    """Return whether a person at the terminal sees stderr, and not stdout."""
    return can_ask() and shell.is_terminal(sys.stderr) and not shell.is_terminal(sys.stdout)


def ask(question: str) -> str:
    """Ask, and return the answer in lower case. At the end of the input it is empty."""
    click.echo("\n".join(wrapped(question)) + " ", nl=False, err=True)
    answer = fs.decode(sys.stdin.buffer.readline())
    if not answer.endswith("\n"):
        click.echo(err=True)
    return answer.strip().lower()


def progress_text(message: str, done: int, total: int) -> str:
    return printable(message) + (f" ({done + 1:,} of {total:,})" if total > 1 else "")


class Spinner:
    """Shows the progress of a `with` block. It appears only if that is slow, since rich is slow to import."""

    def __init__(self, message: str) -> None:
        self._state = message, 0, 0

    def __enter__(self) -> Control:
        self._stopped = threading.Event()
        self._thread = threading.Timer(_SECONDS_BEFORE_PROGRESS, self._spin)
        self._thread.daemon = True
        is_quiet_or_verbose = logging.getLogger("worktidy").level != logging.NOTSET  # only -q and -v set it
        if shell.is_terminal(sys.stderr) and not is_quiet_or_verbose:
            self._thread.start()
        return Control(self._update)

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self._thread.cancel()
        if self._thread.is_alive():
            self._thread.join()

    def write(self, lines: Iterable[str]) -> None:
        """Write lines while it runs. It would draw over them, so it stops meanwhile."""
        self.__exit__()
        write(lines)
        self.__enter__()

    def _update(self, message: str, done: int, total: int) -> None:
        self._state = message, done, total

    def _spin(self) -> None:
        from rich.console import Console
        from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

        columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
        with Progress(
            *columns,
            console=Console(file=sys.stderr),
            transient=True,
            auto_refresh=False,
            redirect_stdout=False,
            redirect_stderr=False,
        ) as progress:
            task = progress.add_task(progress_text(*self._state), total=None)
            while not self._stopped.wait(_SECONDS_BETWEEN_FRAMES):
                progress.update(task, description=progress_text(*self._state), refresh=True)
