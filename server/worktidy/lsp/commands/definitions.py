"""The server's commands: the request that each one makes, and its keys as docs/protocol.md lists them.

`arguments.py` has the type of each key. Its value goes to the request's field of the same name.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from worktidy.app.commands.browse_trash import GetTrashed, ListTrash, ShowTrashed
from worktidy.app.commands.cleanup import Archive, CleanUp, Remove, scope_from_options
from worktidy.app.commands.close import Close
from worktidy.app.commands.empty_trash import EmptyTrash
from worktidy.app.commands.free_space import Slim
from worktidy.app.commands.registry import ListRegistry, Register, RepairRegistry, Unregister
from worktidy.app.commands.rows import ArchiveRows, RemoveRows
from worktidy.app.commands.show import ShowItem
from worktidy.app.commands.start import Start
from worktidy.app.commands.status import ShowStatus
from worktidy.app.commands.undo import Undo
from worktidy.app.flow import Request
from worktidy.core.errors import BadRequest
from worktidy.core.model import Json
from worktidy.core.rows import Consent, RowChoice
from worktidy.core.value import Value
from worktidy.lsp import uris
from worktidy.lsp.commands import arguments

_FIELDS = {  # for the keys whose field has another name
    "aside": "move_aside",
    "ids": "names",
    "item": "name",
    "phase": "unit",
    "rows": "choices",
    "subject": "name",
}
_NOT_FOR_THE_REQUEST = ("root", "everywhere", "under", "fetch", "pull_requests")
_MAY_BE_PATHS = ("file", "ids", "item", "only", "subject")  # a request with one of these also takes `cwd`


class Command(Value):
    name: str
    function: Callable[..., Request] | None  # None if the server itself handles it
    keys: Sequence[str]  # besides `root`, which every command takes

    def make(self, cwd: Path, values: Json) -> Request:
        """Return the request for these checked arguments. Relative names count from `cwd`."""
        assert self.function
        fields = {_FIELDS.get(key, key): values[key] for key in values if key not in _NOT_FOR_THE_REQUEST}
        if any(key.removesuffix("?") in _MAY_BE_PATHS for key in self.keys):
            fields["cwd"] = cwd
        return self.function(**fields)


class ShowInEditor(ShowItem):
    """A `show` whose report is also opened as a document."""


COMMANDS: dict[str, Command] = {}


def parse(name: str, given: Sequence[object] | None) -> tuple[Command, Json]:
    """Return the named command and its checked arguments."""
    if name not in COMMANDS:
        raise BadRequest(f"{name} is not a command{arguments.alternatives(name, list(COMMANDS))}")
    if given and len(given) > 1:
        raise BadRequest(f"{name} takes one object, not {len(given)} arguments")
    return COMMANDS[name], arguments.checked(name, given[0] if given else None, "root?", *COMMANDS[name].keys)


def _command(name: str, function: Callable[..., Request] | None, *keys: str) -> Command:
    return COMMANDS.setdefault(f"worktidy.{name}", Command(f"worktidy.{name}", function, keys))


def _show(*, name: str, cwd: Path, diff: bool = False, open: bool = False) -> Request:
    return (ShowInEditor if open else ShowItem)(name, cwd, diff=diff or open)


def _cleanup(*, unit: str | None = None, **others: Any) -> Request:
    scope = {key: others.pop(key) for key in ("task", "owner", "unowned", "state", "memory") if key in others}
    return CleanUp(scope_from_options(phase=unit, **scope), **others)


def _remove_rows(*, choices: list[RowChoice], only_safe: bool = False) -> Request:
    if only_safe:
        choices = [replace(choice, consent=Consent.IF_SAFE) for choice in choices]
    return RemoveRows(choices, with_signals=True)


def _start(*, cwd: Path, unit: str = "", name: str = "", plan: bool = False, file: str = "") -> Request:
    if plan and not (unit or name):
        return Start("plan", [uris.dereference(file)] if file else [], cwd)
    if name and not (plan or file):
        return Start("phase", [unit, name], cwd) if unit else Start(None, [name], cwd)
    raise BadRequest("worktidy.start takes name, phase and name, or plan: true with an optional file")


_SEARCH = ("everywhere?", "under?")
_NETWORK = ("fetch?", "pullRequests?")
_WHAT_TO_CLEAN = ("task?", "owner?", "finished?", "failed?", "unowned?")
_HOW_TO_CLEAN = ("force?", "free?", "archive?", "stop?")
_HOW_TO_REMOVE = ("force?", "evenIfInUse?", "free?", "keepBranch?", "stop?")

STATUS = _command("status", ShowStatus, "sizes?", *_SEARCH, *_NETWORK)
SHOW = _command("show", _show, "item", "diff?", "open?", *_NETWORK)
REFRESH = _command("refresh", None, *_NETWORK)
CLEANUP_PHASE = _command("cleanupPhase", _cleanup, "phase", "finished?", *_HOW_TO_CLEAN, "dryRun?", *_NETWORK)
CLEANUP = _command(
    "cleanup", _cleanup, *_WHAT_TO_CLEAN, *_HOW_TO_CLEAN, "deep?", "dryRun?", *_SEARCH, *_NETWORK
)
CLEANUP_STATE = _command("cleanupState", partial(_cleanup, state=True), "memory?", "force?", "dryRun?")
REMOVE = _command("remove", Remove, "ids", *_HOW_TO_REMOVE, "dryRun?", *_NETWORK)
ARCHIVE = _command("archive", Archive, "ids", "dryRun?", *_NETWORK)
ROWS_REMOVE = _command("rows.remove", _remove_rows, "rows", "onlySafe?")
ROWS_ARCHIVE = _command("rows.archive", ArchiveRows, "rows")
UNDO = _command("undo", Undo, "operation?", "only?", "aside?", "dryRun?", *_SEARCH)
START = _command("start", _start, "phase?", "name?", "plan?", "file?")
CLOSE = _command("close", partial(Close, name=None), "subject?", "message?", "merge?", "dryRun?")
SLIM = _command("slim", partial(Slim, names=None), "ids?", "dryRun?", *_SEARCH, *_NETWORK)
TRASH_LIST = _command("trash.list", ListTrash, "sizes?", *_SEARCH)
TRASH_SHOW = _command("trash.show", ShowTrashed, "item", "operation?", *_SEARCH)
TRASH_GET = _command("trash.get", GetTrashed, "item", "file", "operation?", *_SEARCH)
TRASH_EMPTY = _command("trash.empty", EmptyTrash, "operation?", "force?", "dryRun?", *_SEARCH)
REGISTRY_LIST = _command("registry.list", ListRegistry)
REGISTRY_ADD = _command("registry.add", Register, "phase", "item")
REGISTRY_REMOVE = _command("registry.remove", partial(Unregister, name=None), "phase", "item?", "dryRun?")
REGISTRY_REPAIR = _command("registry.repair", RepairRegistry, "dryRun?")
ANSWER = _command("answer", None, "question", "action")  # to a question that the client could not show
