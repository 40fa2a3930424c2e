"""The server's commands. Each turns its arguments into a request; docs/protocol.md lists them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from worktidy.app.commands import cleanup as cleaning
from worktidy.app.commands import registry
from worktidy.app.commands.browse_trash import GetTrashed, ListTrash, ShowTrashed
from worktidy.app.commands.close import Close
from worktidy.app.commands.empty_trash import EmptyTrash
from worktidy.app.commands.free_space import Slim
from worktidy.app.commands.rows import ArchiveRows, RemoveRows
from worktidy.app.commands.show import ShowItem
from worktidy.app.commands.start import Start
from worktidy.app.commands.status import ShowStatus
from worktidy.app.commands.undo import Undo
from worktidy.app.flow import Request
from worktidy.core.errors import BadRequest
from worktidy.core.model import Json, Owner
from worktidy.core.rows import Consent
from worktidy.core.value import Value
from worktidy.lsp.commands import arguments, tickets
from worktidy.lsp.commands.arguments import Name, Names, Number, OneOrMore


class Command(Value):
    name: str
    function: Callable[..., Request | None]
    shared_keys: tuple[Callable[..., None], ...]

    def make(self, cwd: Path, **values: object) -> Request:
        """Return the request for these checked arguments. Relative names count from `cwd`."""
        own = {parameter.name for parameter in arguments.keys_of(self.function).values()}
        request = self.function(cwd, **{name: value for name, value in values.items() if name in own})
        assert request, f"the server itself handles {self.name}"
        return request


class ShowInEditor(ShowItem):
    """A `show` whose report is also opened as a document."""


COMMANDS: dict[str, Command] = {}


def parse(name: str, given: Sequence[object] | None) -> tuple[Command, Json]:
    """Return the named command and its checked arguments, `root` among them if it was given."""
    if name not in COMMANDS:
        raise BadRequest(f"{name} is not a command{arguments.alternatives(name, list(COMMANDS))}")
    if given and len(given) > 1:
        raise BadRequest(f"{name} takes one object, not {len(given)} arguments")
    command, values = COMMANDS[name], given[0] if given else None
    return command, arguments.checked(name, values, _root_key, command.function, *command.shared_keys)


def _root_key(*, root: str | None = None) -> None:
    """The keys that every command takes."""


def _search_keys(*, everywhere: bool = False, under: Name | None = None) -> None:
    """The keys that choose many repositories."""


def _network_keys(*, fetch: bool | None = None, pull_requests: bool | None = None) -> None:
    """The keys that allow the network."""


def _command(name: str, *shared: Callable[..., None]) -> Callable[[Callable[..., Request | None]], Command]:
    name = f"worktidy.{name}"
    return lambda function: COMMANDS.setdefault(name, Command(name, function, shared))


@_command("status", _search_keys, _network_keys)
def status(cwd: Path, *, sizes: bool = False) -> Request:
    return ShowStatus(sizes=sizes)


@_command("show", _network_keys)
def show(cwd: Path, *, item: Name, diff: bool = False, open: bool = False) -> Request:
    return (ShowInEditor if open else ShowItem)(item, cwd, diff or open)


@_command("refresh", _network_keys)
def refresh(cwd: Path) -> None:
    """Reads everything again."""


@_command("cleanupPhase", _network_keys)
def cleanup_phase(
    cwd: Path,
    *,
    phase: Number,
    finished: bool = False,
    force: bool = False,
    free: bool = False,
    archive: bool = False,
    stop: bool = False,
    dry_run: bool = False,
) -> Request:
    wanted = cleaning.scope_from_options(phase=phase)
    return cleaning.CleanUp(
        wanted, force=force, dry_run=dry_run, free=free, archive=archive, finished=finished, stop=stop
    )


@_command("cleanup", _search_keys, _network_keys)
def cleanup(
    cwd: Path,
    *,
    task: str | None = None,
    owner: Owner | None = None,
    finished: bool = False,
    failed: bool = False,
    unowned: bool = False,
    force: bool = False,
    free: bool = False,
    archive: bool = False,
    stop: bool = False,
    deep: bool = False,
    dry_run: bool = False,
) -> Request:
    wanted = cleaning.scope_from_options(task=task, owner=owner, unowned=unowned)
    return cleaning.CleanUp(
        wanted,
        force=force,
        failed=failed,
        dry_run=dry_run,
        free=free,
        archive=archive,
        deep=deep,
        finished=finished,
        stop=stop,
    )


@_command("cleanupState")
def cleanup_state(cwd: Path, *, memory: bool = False, force: bool = False, dry_run: bool = False) -> Request:
    return cleaning.CleanUp(
        cleaning.scope_from_options(state=True, memory=memory), force=force, dry_run=dry_run
    )


@_command("remove", _network_keys)
def remove(
    cwd: Path,
    *,
    ids: Names,
    force: bool = False,
    even_if_in_use: bool = False,
    free: bool = False,
    keep_branch: bool = False,
    stop: bool = False,
    dry_run: bool = False,
) -> Request:
    return cleaning.Remove(
        ids,
        cwd,
        force=force,
        even_if_in_use=even_if_in_use,
        dry_run=dry_run,
        free=free,
        keep_branch=keep_branch,
        stop=stop,
    )


@_command("archive", _network_keys)
def archive(cwd: Path, *, ids: Names, dry_run: bool = False) -> Request:
    return cleaning.Archive(ids, cwd, dry_run=dry_run)


@_command("rows.remove")
def rows_remove(cwd: Path, *, rows: list[str], only_safe: bool = False) -> Request:
    choices = [tickets.read(ticket) for ticket in rows]
    if only_safe:
        choices = [replace(choice, consent=Consent.IF_SAFE) for choice in choices]
    return RemoveRows(choices, with_signals=True)


@_command("rows.archive")
def rows_archive(cwd: Path, *, rows: list[str]) -> Request:
    return ArchiveRows([tickets.read(ticket) for ticket in rows])


@_command("undo", _search_keys)
def undo(
    cwd: Path,
    *,
    operation: str | None = None,
    only: OneOrMore | None = None,
    aside: bool = False,
    dry_run: bool = False,
) -> Request:
    return Undo(operation, only or (), cwd, dry_run=dry_run, move_aside=aside)


@_command("start")
def start(
    cwd: Path,
    *,
    phase: Number | None = None,
    name: str | None = None,
    plan: bool = False,
    file: Name | None = None,
) -> Request:
    if plan and not (phase or name):
        return Start("plan", [file] if file else [], cwd)
    if name and not (plan or file):
        return Start("phase", [phase, name], cwd) if phase else Start(None, [name], cwd)
    raise BadRequest("worktidy.start takes name, phase and name, or plan: true with an optional file")


@_command("close")
def close(
    cwd: Path,
    *,
    subject: Name | None = None,
    message: str | None = None,
    merge: bool = True,
    dry_run: bool = False,
) -> Request:
    return Close(subject, cwd, message, merge=merge, dry_run=dry_run)


@_command("slim", _search_keys, _network_keys)
def slim(cwd: Path, *, ids: Names | None = None, dry_run: bool = False) -> Request:
    return Slim(ids, cwd, dry_run=dry_run)


@_command("trash.list", _search_keys)
def trash_list(cwd: Path, *, sizes: bool = False) -> Request:
    return ListTrash(sizes)


@_command("trash.show", _search_keys)
def trash_show(cwd: Path, *, item: Name, operation: str | None = None) -> Request:
    return ShowTrashed(item, cwd, operation)


@_command("trash.get", _search_keys)
def trash_get(cwd: Path, *, item: Name, file: str, operation: str | None = None) -> Request:
    return GetTrashed(item, file, cwd, operation)


@_command("trash.empty", _search_keys)
def trash_empty(
    cwd: Path, *, operation: str | None = None, force: bool = False, dry_run: bool = False
) -> Request:
    return EmptyTrash(operation, force=force, dry_run=dry_run)


@_command("registry.list")
def registry_list(cwd: Path) -> Request:
    return registry.ListRegistry()


@_command("registry.add")
def registry_add(cwd: Path, *, phase: Number, item: Name) -> Request:
    return registry.Register(phase, item, cwd)


@_command("registry.remove")
def registry_remove(cwd: Path, *, phase: Number, item: Name | None = None, dry_run: bool = False) -> Request:
    return registry.Unregister(phase, item, cwd, dry_run=dry_run)


@_command("registry.repair")
def registry_repair(cwd: Path, *, dry_run: bool = False) -> Request:
    return registry.RepairRegistry(dry_run=dry_run)


@_command("answer")
def answer(cwd: Path, *, question: str, action: str) -> None:
    """Answers a question that the client could not show."""
