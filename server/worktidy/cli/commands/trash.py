"""`worktidy trash`."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator

import click

from worktidy.app.commands.browse_trash import GetTrashed, ListTrash, ShowTrashed
from worktidy.app.commands.empty_trash import EmptyTrash
from worktidy.cli import naming, options, running, terminal
from worktidy.cli.changing import carry_out
from worktidy.cli.options import Invocation
from worktidy.cli.terminal import styled, wrapped
from worktidy.core import results, rows, wording
from worktidy.core.facts import FileKind
from worktidy.core.hints import CommandHint, Note
from worktidy.core.results import BatchResult, FileContent, Result, TrashContents, TrashListing
from worktidy.present import batch_results, phrases
from worktidy.system import shell

_INDENT = 5
_OPERATIONS_SHOWN = 20
# How many files of each group are listed without --all. Work is always listed in full.
_FILE_GROUPS: tuple[tuple[str, int | None, Callable[[results.KeptFile], bool]], ...] = (
    ("Work", None, lambda file: file.kind is FileKind.WORK),
    ("Logs and other files", 40, lambda file: file.kind is FileKind.INCIDENTAL),
    ("Held by git", 0, lambda file: file.from_git and file.kind is not FileKind.WORK),
    ("Can be made again", 0, lambda file: file.kind is FileKind.RECREATABLE and not file.from_git),
    ("Git's entry", 0, lambda file: file.kind is None),
)


@click.group()
def trash() -> None:
    """Look into past cleanups, or delete them for good."""


@trash.command("list")
@click.option("--sizes", is_flag=True, help="Measure what each operation holds.")
@options.list_all("operation")
@options.reach
@options.common
def list_operations(call: Invocation, *, sizes: bool) -> None:
    """Show the operations, newest first.

    \b
    Example:
      worktidy trash list --sizes
    """
    _print(call, running.look(call, running.begin(call, ListTrash(sizes))))


@trash.command()
@click.argument("operation", required=False, shell_complete=options.operations)
@options.reach
@options.removal("Also delete what holds work. Implies --yes.")
def empty(call: Invocation, operation: str | None) -> int:
    """Delete what is in the trash, for good.

    Without --force, what holds work stays, and logs and small outputs stay for 90 days. An archive
    goes only with --force and its OPERATION. With --everywhere or --under, --force does not imply --yes.

    \b
    Examples:
      worktidy trash empty --dry-run
      worktidy trash empty --force 7
    """
    return carry_out(call, EmptyTrash(operation, force=call.force, dry_run=call.dry_run))


_operation_option = click.option(
    "--operation", metavar="NUMBER", shell_complete=options.operations, help="Look only in this operation."
)


@trash.command()
@click.argument("item", shell_complete=options.trashed)
@_operation_option
@options.list_all("file")
@options.reach
@options.common
def show(call: Invocation, item: str, operation: str | None) -> None:
    """List what is kept of an item.

    ITEM is its name, its branch, its id or its old path.

    \b
    Example:
      worktidy trash show ../shop-login
    """
    _print(call, running.look(call, naming.begin(call, ShowTrashed(item, call.cwd, operation))))


@trash.command()
@click.argument("item", shell_complete=options.trashed)
@click.argument("file")
@_operation_option
@options.reach
@options.common
def get(call: Invocation, item: str, file: str, operation: str | None) -> None:
    """Print one file of a removed or archived item.

    FILE is a name that `trash show` lists. .git/NAME is a file of git's entry.

    \b
    Example:
      worktidy trash get shop-login notes.md > notes.md
    """
    state = naming.begin(call, GetTrashed(item, file, call.cwd, operation))
    _print(call, running.look(call, state, even_if_quiet=True))


def _print(call: Invocation, result: Result | None) -> None:
    match result:
        case FileContent():
            terminal.write_bytes(result.pieces)
        case TrashContents():
            terminal.write(_contents(result, everything=call.lists_all))
        case BatchResult():
            terminal.write(_of_many(result, everything=call.lists_all))
        case TrashListing(operations, problems):
            shown = operations if call.lists_all else operations[:_OPERATIONS_SHOWN]
            terminal.write(line for operation in shown for line in _operation(operation))
            if rest := len(operations) - len(shown):
                terminal.say(f"and {wording.count(rest, 'older operation')} (--all lists them)")
            running.warn_of(problems)
            if shown:
                undo = CommandHint(("undo", "NUMBER"), effect="restores one")
                look = CommandHint(("trash", "show", "ITEM"), effect="looks inside")
                running.print_notes(call, [Note("", (undo, look))])
            elif not problems:
                terminal.say("The trash is empty.")


def _of_many(batch: BatchResult, *, everything: bool) -> list[str]:
    """Return each repository's operations that hold space, or what it keeps of one item."""
    lines = []
    for root, each in batch.by_repository.items():
        if isinstance(each, TrashContents):
            listed = list(_contents(each, everything=everything))
        else:
            assert isinstance(each, TrashListing)
            held = (o for o in each.operations if everything or any(i.holds_space for i in o.items))
            listed = [line for operation in held for line in _operation(operation)]
        if listed:
            of_strays = root == batch.strays_root
            way_in = styled(f" ({shell.command('worktidy', '-C', root)} ...)", "dim") if of_strays else ""
            lines += [styled(batch_results.place(root, of_strays=of_strays), "bold") + way_in, *listed, ""]
    return lines if lines or batch_results.problems(batch) else ["Every trash is empty."]


def _operation(operation: results.PastOperation) -> Iterator[str]:
    now = time.time()
    by = f", by the agent {operation.agent}" if operation.agent else ", automatic" * operation.automatic
    when = f"({wording.age(now - operation.time)} ago{by})"
    title = wrapped(operation.title, _INDENT) or [""]
    title[0] = f"{operation.id:>3}  {title[0].lstrip()}"
    heading = [styled(line, "bold") for line in title]
    if len(title[-1]) + len(when) >= terminal.width():
        heading.append(" " * (_INDENT - 1))
    heading[-1] += f" {styled(when, 'dim')}"
    yield from heading
    by_stage = defaultdict(list)
    for each in operation.items:
        by_stage[phrases.stage(each, now)].append(each)
    for stage, members in by_stage.items():
        items = [each.item for each in members]
        size = sum(item.size or 0 for item in items)
        leads = (row.lead for row in rows.from_items(items))
        names = [f"{i.name} ({i.title})" if i.title and i.title != i.name else i.name for i in leads]
        amount = phrases.counted(items) + (f", {wording.size(size)}," if size else "")
        colour = "yellow" if members[0].state == "trashed" and items[0].work else ""
        yield from wrapped(f"{amount} {stage}: {wording.short_list(names)}", _INDENT, colour)
    for path in (path for each in operation.items for path in each.remains):
        yield from wrapped(f"not yet erased: {path}", _INDENT, "red")


def _contents(found: TrashContents, *, everything: bool) -> Iterator[str]:
    item = found.subject.item
    yield f"{styled(phrases.named(item), 'bold')} {styled(f'(operation {found.operation})', 'dim')}"
    facts = {
        "State": phrases.stage(found.subject, time.time()),
        "Was at": item.path,
        "Branch": item.branch and f"{item.branch}{f' at {found.commit[:7]}' if found.commit else ''}",
        "Commit": None if item.branch or not found.commit else f"{found.commit[:7]}, on a detached HEAD",
        "Work": phrases.clauses(item.work),
        "Saved": found.pack,
    }
    yield from (styled(f"{label + ':':<8}{value}") for label, value in facts.items() if value)
    for title, most, fits in _FILE_GROUPS:
        if not (files := [file for file in found.files if fits(file)]):
            continue
        shown = files if everything else files[:most]
        total = f"({wording.count(len(files), 'file')}, {wording.size(sum(file.size for file in files))})"
        yield from ("", f"{styled(title, 'bold')} {styled(total, 'dim')}")
        yield from (styled(f"  {wording.size(file.size):>8}  {file.name}") for file in shown)
        if rest := len(files) - len(shown):
            yield styled(f"  {f'and {rest:,} more; ' if shown else ''}--all lists them", "dim")
    if found.dropped:
        yield from ("", styled("Deleted to free space", "bold"))
        yield from wrapped(", ".join(dict.fromkeys(each.folder for each in found.dropped)), 2)
        yield from (line for said in phrases.to_remake(found.dropped) for line in wrapped(said, 2))
