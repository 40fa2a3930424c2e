"""The server's commands. Each turns its arguments into a request; docs/protocol.md lists them.

A command that has the keys `everywhere` and `under` leaves them to `lsp/machine.py`, and `fetch` and
`pull_requests` go to its call.
"""

from collections.abc import Callable, Sequence
from pathlib import Path

from worktidy.app import cleanup as cleaning
from worktidy.app import registry
from worktidy.app.close import Close
from worktidy.app.emptying import EmptyTrash
from worktidy.app.flow import Request
from worktidy.app.freeing import Slim
from worktidy.app.history import GetTrashed, ListTrash, ShowTrashed
from worktidy.app.showing import ShowItem
from worktidy.app.start import Start
from worktidy.app.status import ShowStatus
from worktidy.app.undo import Undo
from worktidy.core.errors import BadRequest
from worktidy.core.model import Json, Owner
from worktidy.core.value import Value
from worktidy.lsp import arguments, tickets
from worktidy.lsp.arguments import Name, Names, Number, OneOrMore


class Places(Value):
    root: Path  # the main checkout, from which relative names count
    folder: Path  # what stands for a terminal's current folder


class Command(Value):
    name: str
    make: Callable[..., Request | None]  # None for what concerns the server itself


class ShowInEditor(ShowItem):
    """Its result is also opened as a document."""


COMMANDS: dict[str, Command] = {}


def parse(name: str, given: Sequence[object] | None) -> tuple[Command, Json]:
    """The values include `root`, if it was given."""
    if name not in COMMANDS:
        raise BadRequest(f"{name} is not a command{arguments.alternatives(name, list(COMMANDS))}")
    if given and len(given) > 1:
        raise BadRequest(f"{name} takes one object, not {len(given)} arguments")
    return COMMANDS[name], arguments.checked(name, given[0] if given else None, _of_all, COMMANDS[name].make)


def _of_all(*, root: str | None = None) -> None:
    """The keys that every command takes."""


def _command(name: str) -> Callable[[Callable[..., Request | None]], Command]:
    return lambda make: COMMANDS.setdefault(f"worktidy.{name}", Command(f"worktidy.{name}", make))


@_command("status")
def status(
    at: Places,
    *,
    sizes: bool = False,
    everywhere: bool = False,
    under: Name | None = None,
    fetch: bool | None = None,
    pull_requests: bool | None = None,
) -> Request:
    return ShowStatus(sizes)


@_command("show")
def show(
    at: Places,
    *,
    item: Name,
    diff: bool = False,
    open: bool = False,
    fetch: bool | None = None,
    pull_requests: bool | None = None,
) -> Request:
    return (ShowInEditor if open else ShowItem)(item, at.root, diff or open)


@_command("refresh")
def refresh(at: Places, *, fetch: bool | None = None, pull_requests: bool | None = None) -> None:
    """Reads everything again."""


@_command("cleanupPhase")
def cleanup_phase(
    at: Places,
    *,
    phase: Number,
    finished: bool = False,
    force: bool = False,
    free: bool = False,
    archive: bool = False,
    dry_run: bool = False,
    fetch: bool | None = None,
    pull_requests: bool | None = None,
) -> Request:
    wanted = cleaning.wanted(phase=phase)
    return cleaning.CleanUp(wanted, force, dry_run=dry_run, free=free, archive=archive, finished=finished)


@_command("cleanup")
def cleanup(
    at: Places,
    *,
    task: str | None = None,
    owner: Owner | None = None,
    finished: bool = False,
    failed: bool = False,
    unowned: bool = False,
    force: bool = False,
    free: bool = False,
    archive: bool = False,
    dry_run: bool = False,
    everywhere: bool = False,
    under: Name | None = None,
    fetch: bool | None = None,
    pull_requests: bool | None = None,
) -> Request:
    wanted = cleaning.wanted(task=task, owner=owner, unowned=unowned)
    return cleaning.CleanUp(wanted, force, failed, dry_run, free, archive, finished=finished)


@_command("cleanupState")
def cleanup_state(at: Places, *, memory: bool = False, force: bool = False, dry_run: bool = False) -> Request:
    return cleaning.CleanUp(cleaning.wanted(state=True, memory=memory), force, dry_run=dry_run)


@_command("remove")
def remove(
    at: Places,
    *,
    ids: Names,
    force: bool = False,
    even_if_in_use: bool = False,
    free: bool = False,
    keep_branch: bool = False,
    dry_run: bool = False,
    fetch: bool | None = None,
    pull_requests: bool | None = None,
) -> Request:
    return cleaning.Remove(
        ids, at.root, force, even_if_in_use, dry_run=dry_run, free=free, keep_branch=keep_branch
    )


@_command("archive")
def archive(
    at: Places,
    *,
    ids: Names,
    dry_run: bool = False,
    fetch: bool | None = None,
    pull_requests: bool | None = None,
) -> Request:
    return cleaning.Archive(ids, at.root, dry_run=dry_run)


@_command("rows.remove")
def rows_remove(at: Places, *, rows: list[str], only_safe: bool = False) -> Request:
    return tickets.removal(rows, only_safe)


@_command("rows.archive")
def rows_archive(at: Places, *, rows: list[str]) -> Request:
    return tickets.archiving(rows)


@_command("undo")
def undo(
    at: Places,
    *,
    operation: str | None = None,
    only: OneOrMore | None = None,
    dry_run: bool = False,
    everywhere: bool = False,
    under: Name | None = None,
) -> Request:
    return Undo(operation, only or (), at.root, dry_run)


@_command("start")
def start(
    at: Places,
    *,
    phase: Number | None = None,
    name: str | None = None,
    plan: bool = False,
    file: Name | None = None,
) -> Request:
    if plan and not (phase or name):
        return Start("plan", [file] if file else [], at.root)
    if name and not (plan or file):
        return Start("phase", [phase, name], at.root) if phase else Start(None, [name], at.root)
    raise BadRequest("worktidy.start takes name, phase and name, or plan: true with an optional file")


@_command("close")
def close(
    at: Places,
    *,
    subject: Name | None = None,
    message: str | None = None,
    merge: bool = True,
    dry_run: bool = False,
) -> Request:
    return Close(subject, at.folder, message, merge, dry_run)


@_command("slim")
def slim(
    at: Places,
    *,
    ids: Names | None = None,
    dry_run: bool = False,
    everywhere: bool = False,
    under: Name | None = None,
    fetch: bool | None = None,
    pull_requests: bool | None = None,
) -> Request:
    return Slim(ids, at.root, dry_run=dry_run)


@_command("trash.list")
def trash_list(
    at: Places, *, sizes: bool = False, everywhere: bool = False, under: Name | None = None
) -> Request:
    return ListTrash(sizes)


@_command("trash.show")
def trash_show(
    at: Places,
    *,
    item: Name,
    operation: str | None = None,
    everywhere: bool = False,
    under: Name | None = None,
) -> Request:
    return ShowTrashed(item, at.root, operation)


@_command("trash.get")
def trash_get(
    at: Places,
    *,
    item: Name,
    file: str,
    operation: str | None = None,
    everywhere: bool = False,
    under: Name | None = None,
) -> Request:
    return GetTrashed(item, file, at.root, operation)


@_command("trash.empty")
def trash_empty(
    at: Places,
    *,
    operation: str | None = None,
    force: bool = False,
    dry_run: bool = False,
    everywhere: bool = False,
    under: Name | None = None,
) -> Request:
    return EmptyTrash(operation, force, dry_run)


@_command("registry.list")
def registry_list(at: Places) -> Request:
    return registry.ListRegistry()


@_command("registry.add")
def registry_add(at: Places, *, phase: Number, item: Name) -> Request:
    return registry.Register(phase, item, at.root)


@_command("registry.remove")
def registry_remove(at: Places, *, phase: Number, item: Name | None = None, dry_run: bool = False) -> Request:
    return registry.Unregister(phase, item, at.root, dry_run)


@_command("registry.repair")
def registry_repair(at: Places, *, dry_run: bool = False) -> Request:
    return registry.RepairRegistry(dry_run)


@_command("answer")
def answer(at: Places, *, question: str, action: str) -> None:
    """Answers a question that the client could not show."""
