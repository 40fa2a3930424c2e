"""Writing to the terminal, and reading from it. Names reach it only as printable text."""

import codecs
import contextlib
import io
import json
import logging
import os
import re
import shutil
import signal
import sys
import textwrap
import threading
import time
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, TextIO

import click

from worktidy.core.model import Control, Json
from worktidy.core.wording import printable, printable_lines
from worktidy.system import shell
from worktidy.system.files import fs

if TYPE_CHECKING:
    from rich.progress import Progress

INTERRUPTED = 130
_SECONDS_BEFORE_PROGRESS = 0.7
shows_progress = True


def prepare() -> None:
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


def styled(text: str, **style: Any) -> str:
    return click.style(printable(text), **style)


def write(lines: Iterable[str], *, err: bool = False) -> None:
    """Write lines that are printable already."""
    stream = sys.stderr if err else sys.stdout
    text = "".join(f"{line}\n" for line in lines)
    try:
        click.echo(text, file=stream, nl=False, color=_wants_colour(stream))
    except OSError as error:
        _ignore_broken_pipe(stream, error)


def _ignore_broken_pipe(stream: TextIO, error: OSError) -> None:
    """Discard further output after a broken pipe, so that the command still finishes."""
    if not shell.is_broken_pipe(error):
        raise error
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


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


def wrapped(text: str, indent: int = 0, *, hanging: int | None = None) -> list[str]:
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
    return [line.replace("\0", " ") for line in lines]


def paragraph(text: str) -> list[str]:
    """Wrap the text if a person reads it. A log or a program gets one line."""
    is_read = can_ask() or shell.is_terminal(sys.stdout)
    return wrapped(text) if is_read or not text else [printable(text)]


def say(text: str) -> None:
    write(paragraph(text))


def hint(text: str) -> None:
    write((styled(line, dim=True) for line in paragraph(text)), err=True)


def warn(text: str) -> None:
    _complain("warning:", text, "yellow")


def error(text: str) -> None:
    _complain("error:", text, "red")


def _complain(label: str, text: str, colour: str) -> None:
    first, *rest = paragraph(f"{label} {text}")
    write([styled(label, fg=colour, bold=True) + first.removeprefix(label), *rest], err=True)


def print_json(result: Json) -> None:
    write([json.dumps(result, indent=2 if shell.is_terminal(sys.stdout) else None)])


def can_ask() -> bool:
    return shell.is_terminal(sys.stdin)


def is_redirected() -> bool:
    """Whether a person at the terminal sees stderr, and not stdout."""
    return can_ask() and shell.is_terminal(sys.stderr) and not shell.is_terminal(sys.stdout)


def ask(question: str) -> str:
    """Ask, and return the answer in lower case. At the end of the input it is empty."""
    click.echo("\n".join(wrapped(question)) + " ", nl=False, err=True)
    answer = fs.decode(sys.stdin.buffer.readline())
    if not answer.endswith("\n"):
        click.echo(err=True)
    return answer.strip().lower()


def is_yes(answer: str) -> bool:
    return answer in ("y", "yes")


@contextlib.contextmanager
def working(message: str, *, stoppable: bool = True) -> Iterator[Control]:
    """Show progress if the work takes long. When `stoppable`, the first Ctrl-C only asks it to stop."""
    stop = threading.Event()
    bar = _Bar(message)
    signals = (signal.SIGINT, signal.SIGTERM) if stoppable else ()
    previous = {number: signal.getsignal(number) for number in signals}

    def restore_handlers() -> None:
        for number, handler in previous.items():
            signal.signal(number, handler)

    def on_signal(number: int, frame: object) -> None:
        stop.set()
        restore_handlers()

    for number in signals:
        signal.signal(number, on_signal)
    try:
        yield Control(bar.update, stop.is_set)
    finally:
        bar.close()
        restore_handlers()


class _Bar:
    """A progress bar that appears only if the work is slow, since importing rich takes long."""

    def __init__(self, message: str) -> None:
        self._state: tuple[str, int, int] = message, 0, 0
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._show, daemon=True)
        is_verbose = logging.getLogger("worktidy").isEnabledFor(logging.DEBUG)
        if shows_progress and shell.is_terminal(sys.stderr) and not is_verbose:
            self._thread.start()

    def update(self, message: str, done: int, total: int) -> None:
        self._state = message, done, total

    def close(self) -> None:
        self._closed.set()
        if self._thread.is_alive():
            self._thread.join()

    def _show(self) -> None:
        if self._closed.wait(_SECONDS_BEFORE_PROGRESS):
            return
        with _progress() as progress:
            task = progress.add_task("", total=None)
            while not self._closed.is_set():
                message, done, total = self._state
                count = f" ({done + 1:,} of {total:,})" if total > 1 else ""
                progress.update(task, description=printable(message) + count, refresh=True)
                time.sleep(0.1)


def _progress() -> "Progress":
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    return Progress(
        SpinnerColumn(),
        TextColumn("{task.description}", markup=False),
        TimeElapsedColumn(),
        console=Console(file=sys.stderr),
        transient=True,
        auto_refresh=False,
        redirect_stdout=False,
        redirect_stderr=False,
    )


def _wants_colour(stream: TextIO | None) -> bool:
    return shell.is_terminal(stream) and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
