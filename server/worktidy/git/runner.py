"""Runs git in a named folder, offline, and shut off from the caller's repository variables."""

import contextlib
import functools
import logging
import math
import os
import re
import subprocess
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import field, replace
from pathlib import Path
from typing import IO

from worktidy.core.errors import BadInput, WorktidyError
from worktidy.core.value import Value
from worktidy.system import processes, threads, traits
from worktidy.system.files import fs
from worktidy.system.processes import programs

log = logging.getLogger(__name__)

OLDEST_GIT = (2, 39)
GITLINK = "160000"  # the mode of a submodule
LITERAL_PATHS = {"GIT_LITERAL_PATHSPECS": "1"}  # with this `env`, no path is taken for a pattern
_DEFAULT_TIMEOUT = 60.0
# Every other command takes longer as the history grows, and gets ten times the time limit.
_QUICK = ("config", "for-each-ref --format", "ls-files", "rev-parse", "status", "version", "worktree list")

# A git hook passes these on, and they would override -C.
INHERITED = re.compile(
    r"GIT_(DIR|COMMON_DIR|(IMPLICIT_)?WORK_TREE|INDEX_FILE|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES"
    r"|PREFIX|NAMESPACE|CONFIG|GRAFT_FILE|SHALLOW_FILE|QUARANTINE_PATH|DIFF_OPTS|EXTERNAL_DIFF"
    r"|REFLOG_ACTION|\w+_PATHSPECS)"
)
# Another encoding would make even the ids of commits unreadable.
_SETTINGS = ("-c", "core.fsmonitor=false", "-c", "i18n.logOutputEncoding=UTF-8")
# The trash lies deeper than most worktrees, and Git for Windows stops at 260 characters unless told.
_LONG_PATHS = ("-c", "core.longpaths=true") if traits.LIMITS_PATHS else ()
_OFFLINE = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1"}  # a partial clone must not fetch
_FIXED = {
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_FLUSH": "0",
    "LANGUAGE": "en",
}
OBJECT_ID = "[0-9a-f]{40}(?:[0-9a-f]{24})?"  # a pattern for SHA-1 and SHA-256


class GitError(WorktidyError):
    def __init__(self, message: str, stdout: bytes = b"") -> None:
        super().__init__(message)
        self.stdout = stdout


class GitTimeout(GitError):
    pass


class GitOutput:
    """The output of a running git. If git fails, the read that reaches the end raises GitError."""

    def __init__(self, pipe: IO[bytes], check_end: Callable[[], None]) -> None:
        self._pipe = pipe
        self._check_end = check_end
        self.waiting_since = math.inf

    def read(self, size: int) -> bytes:
        return self._wait(lambda: self._pipe.read(size), lambda data: len(data) == size)

    def line(self) -> bytes:
        return self._wait(self._pipe.readline, lambda data: data.endswith(b"\n"))

    def _wait(self, read: Callable[[], bytes], is_whole: Callable[[bytes], bool]) -> bytes:
        self.waiting_since = time.monotonic()
        if not is_whole(data := read()):
            self._check_end()
        self.waiting_since = math.inf
        return data


class Git(Value):
    """Where and how git is run: its folder, its options and its environment."""

    folder: Path
    options: tuple[str, ...] = ()  # they go before the subcommand
    env: Mapping[str, str] = field(default_factory=dict)
    is_offline: bool = True

    @classmethod
    def for_git_dir(cls, git_dir: Path, work_tree: Path | None = None) -> "Git":
        """Name the git folder and the work tree, so that git cannot discover some other repository."""
        if work_tree is None:
            return cls(git_dir, (f"--git-dir={git_dir}",))
        return cls(work_tree, (f"--git-dir={git_dir}", f"--work-tree={work_tree}"))

    def configured(self, *settings: str) -> "Git":
        """Return a copy with these `key=value` settings."""
        return replace(self, options=(*self.options, *(w for s in settings for w in ("-c", s))))

    def reading_from(self, stores: Iterable[Path]) -> "Git":
        """Return a copy that also reads objects from these folders."""
        listed = os.pathsep.join(quoted(os.path.abspath(store)) for store in stores)
        return replace(self, env={**self.env, "GIT_ALTERNATE_OBJECT_DIRECTORIES": listed}) if listed else self

    def writing_to(self, store: Path) -> "Git":
        """Return a copy that has this folder in place of the repository's object store."""
        return replace(self, env={**self.env, "GIT_OBJECT_DIRECTORY": os.path.abspath(store)})

    def run(
        self,
        *args: str,
        input: bytes = b"",
        env: Mapping[str, str] | None = None,
        ok: tuple[int, ...] = (0,),
        interactive: bool = False,
        fatal_warning: bytes | None = None,
    ) -> bytes:
        """Run git and return its output. Raise GitError unless its exit code is among `ok`.

        An `interactive` call keeps the terminal, for a signing prompt. If git's errors contain
        `fatal_warning`, the call has failed, whatever its exit code.
        """
        timeout = _time_limit_for(args)
        with self._start(args, env, interactive=interactive) as process:
            try:
                stdout, stderr = process.communicate(input, timeout)
            except subprocess.TimeoutExpired:
                programs.stop(process)
                raise self._no_answer(args, timeout) from None
            except BaseException:
                programs.stop(process)
                raise
        if process.returncode not in ok:
            raise GitError(f"git {args[0]} failed: {complaint(stderr, process.returncode)}", stdout)
        if fatal_warning and fatal_warning in stderr:
            raise GitError(fs.decode(stderr[stderr.index(fatal_warning) :].splitlines()[0]), stdout)
        return stdout

    @contextlib.contextmanager
    def stream(self, *args: str, input: Iterable[bytes] = ()) -> Iterator[GitOutput]:
        """Run git, and give its output to be read in pieces. The time limit applies to each read."""
        timeout = _time_limit_for(args)
        finished = threading.Event()
        with self._start(args) as process, ThreadPoolExecutor(3) as pool:
            assert process.stdin and process.stdout and process.stderr

            def stop_if_silent() -> None:
                while not finished.wait(timeout / 10):
                    if time.monotonic() - output.waiting_since > timeout:
                        programs.stop(process)
                        raise self._no_answer(args, timeout)

            def check_end() -> None:
                code = process.wait()
                finished.set()
                watchdog.result()
                if code:
                    raise GitError(f"git {args[0]} failed: {complaint(stderr.result(), code)}")
                fed.result()

            output = GitOutput(process.stdout, check_end)
            try:
                watchdog = pool.submit(stop_if_silent)
                stderr = pool.submit(process.stderr.read)
                fed = pool.submit(_feed, process.stdin, input)
                yield output
                while output.line():
                    pass
            except BaseException:
                if process.poll() is None:
                    programs.stop(process)
                raise
            finally:
                finished.set()

    def _start(
        self, args: tuple[str, ...], env: Mapping[str, str] | None = None, *, interactive: bool = False
    ) -> subprocess.Popen[bytes]:
        argv = [program(), "-C", str(self.folder), *_SETTINGS, *_LONG_PATHS, *self.options, *args]
        log.debug("git -C %s %s", self.folder, " ".join(args[:12]))
        offline = _OFFLINE if self.is_offline else {}
        # In its own session, git finishes its step when the user presses Ctrl-C.
        return programs.ShortLivedProcess(
            argv,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**_environment(), **offline, **self.env, **(env or {})},
            **({} if interactive else programs.detached_options()),
        )

    def _no_answer(self, args: tuple[str, ...], timeout: float) -> GitTimeout:
        return GitTimeout(
            f"git {args[0]} gave no answer in {timeout:g} seconds in {self.folder} "
            "(WORKTIDY_GIT_TIMEOUT sets the limit)"
        )

    def text(
        self, *args: str, input: bytes = b"", env: Mapping[str, str] | None = None, ok: tuple[int, ...] = (0,)
    ) -> str:
        """Run git, and return its output as text, without the last newline."""
        return fs.decode(self.run(*args, input=input, env=env, ok=ok)).removesuffix("\n")

    def rows(self, *args: str, input: bytes = b"") -> list[str]:
        """Run git, and return the lines of its output."""
        text = self.text(*args, input=input)
        return text.split("\n") if text else []

    def fields(self, *args: str, input: bytes = b"") -> list[str]:
        """Run git with `-z` among the arguments, and return the fields of its output."""
        return self.text(*args, input=input).split("\0")[:-1]

    def entries(self, command: str, *args: str) -> list[tuple[str, str, str, str]]:
        """List a tree as (mode, type, id, path) with `ls-tree`, or an index as (mode, id, stage, path)."""
        return re.findall(r"(\d+) (\w+) (\w+)\t([^\0]+)\0", self.text(command, "-z", *args))


@contextlib.contextmanager
def ignoring_failure(*, when: bool = True) -> Iterator[None]:
    """Leave the block quietly if git fails, as it does for a missing object. A timeout is still raised."""
    try:
        yield
    except GitError as error:
        if isinstance(error, GitTimeout) or not when:
            raise


def stdin_lines(rows: Iterable[str]) -> bytes:
    """Encode rows as git reads them from standard input."""
    return fs.encode("".join(f"{row}\n" for row in rows))


def stdin_fields(fields: Iterable[str]) -> bytes:
    """Encode fields as git reads them with `-z`."""
    return fs.encode("".join(f"{each}\0" for each in fields))


def quoted(path: Path | str) -> str:
    """Quote a path for git's line-based inputs, whatever characters it holds."""
    escaped = re.sub(r'["\\\x00-\x1f]', lambda match: f"\\{ord(match[0]):03o}", os.fspath(path))
    return f'"{escaped}"'


@functools.cache
def version() -> tuple[int, int]:
    """Return the version of git, or raise BadInput if it is too old."""
    said = Git(Path(program()).parent).text("version")
    found = re.search(r"(\d+)\.(\d+)", said)
    number = (int(found[1]), int(found[2])) if found else (0, 0)
    if number < OLDEST_GIT:
        needed = ".".join(map(str, OLDEST_GIT))
        raise BadInput(f"worktidy needs git {needed} or newer, but {program()} is {said}")
    return number


@functools.cache
def program() -> str:
    """Return the path of the git to run."""
    if named := os.environ.get("WORKTIDY_GIT"):
        if not programs.is_program(named):
            raise BadInput(f"WORKTIDY_GIT must be the absolute path of a program, not {named!r}")
        return named
    if found := programs.on_path("git"):
        return found
    raise BadInput("worktidy needs git, and there is none on the PATH")


def time_limit() -> float:
    """Return the seconds that one call of git may take."""
    return min(programs.seconds_set_by("WORKTIDY_GIT_TIMEOUT", _DEFAULT_TIMEOUT), 86400)


def users_environment() -> dict[str, str]:
    """Return this process's variables, without those by which a git hook names its repository."""
    return {name: value for name, value in os.environ.items() if not INHERITED.fullmatch(name)}


@threads.shared
def _environment() -> dict[str, str]:
    return users_environment() | _FIXED | processes.child_mark()


def _time_limit_for(args: tuple[str, ...]) -> float:
    return time_limit() * (1 if " ".join(args[:2]).startswith(_QUICK) else 10)


def _feed(pipe: IO[bytes], pieces: Iterable[bytes]) -> None:
    with contextlib.suppress(OSError), pipe:  # git has ended, and its exit code says why
        pipe.writelines(pieces)


def complaint(stderr: bytes, code: int) -> str:
    """Return the line of git's errors that names the cause, with a list that it introduces."""
    rows = [row.strip() for row in fs.decode(stderr).replace(":\n\t", ": ").splitlines() if row.strip()]
    first = next((n for n, row in enumerate(rows) if row.startswith(("fatal: ", "error: "))), len(rows) - 1)
    if first > 0 and "Could not read from remote" in rows[first]:  # ssh has given the cause just before
        first -= 1
    return re.sub("^(fatal|error): ", "", rows[first]) if rows else f"exit code {code}"


def require_output(condition: object, command: str) -> None:
    """Raise GitError unless a check of the output of `git <command>` holds."""
    if not condition:
        raise GitError(f"git {command} gave an answer that cannot be read") from None


@contextlib.contextmanager
def parsing(command: str) -> Iterator[None]:
    """Turn the errors of parsing the output of `git <command>` into GitError."""
    try:
        yield
    except (ValueError, LookupError, StopIteration):
        require_output(False, command)
