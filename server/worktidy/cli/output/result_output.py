"""Prints any result as text. With --json or --quiet, it prints only what goes to stderr."""

import os
import sys

import click

from worktidy.cli.options import Invocation
from worktidy.cli.output import show_output, status_output, summary_output, terminal, trash_output
from worktidy.core import results, wording
from worktidy.core.model import Registered
from worktidy.core.results import BatchResult, Closed, Report, Result
from worktidy.present import batch_results, phrases
from worktidy.present.summary import Summary, summarize


def print_result(batch: BatchResult, call: Invocation, shown: Summary | None) -> None:
    """`shown` is a preview that the user has just read, and need not read again."""
    first = next(iter(batch.by_repository.values()), None)
    if call.quiet and not isinstance(first, results.Started | results.FileContent):  # which scripts read
        summary_output.failures(summarize(batch))
        if isinstance(first, Closed) and first.conflicts:
            terminal.error(phrases.merge_of(first))
    elif isinstance(first, Closed) and first.is_resolving:
        terminal.hint(phrases.merge_of(first))
    elif isinstance(first, Closed) and first.conflicts:
        summary_output.conflicts(first, err=call.json)
        summary_output.ways_out_of_conflicts(first, call)
    elif isinstance(first, Report):
        summary_output.result(summarize(batch, reach=call.reach), call, shown)
    elif not batch.is_single:
        _print_many(batch, first, call)
    elif first and not call.json:
        _print_one(first, call)


def _print_one(result: Result, call: Invocation) -> None:
    match result:
        case results.Details():
            terminal.write(show_output.lines(result))
        case results.Inventory():
            terminal.write(status_output.lines(result, call.hint_folder, everything=call.lists_all))
        case results.Started():
            _print_started(result, call)
        case results.TrashListing():
            trash_output.print_listing(result, call)
        case results.TrashContents():
            terminal.write(trash_output.contents(result, everything=call.lists_all))
        case results.FileContent():
            terminal.write_bytes(result.pieces)
        case results.RegistryListing():
            terminal.write([*map(_entry, result.entries)] or ["The registry is empty."])
        case results.Registration(entry, is_new):
            terminal.write([f"{'Registered' if is_new else 'Already registered'}: {_entry(entry)}"])


def _print_many(batch: BatchResult, first: Result | None, call: Invocation) -> None:
    for problem in batch_results.problems(batch):
        terminal.warn(phrases.located(problem))
    summary_output.notes(batch.notes, call)
    if call.json:
        return
    if isinstance(first, results.Inventory):
        terminal.write(status_output.of_many(batch, call))
    elif first:
        terminal.write(trash_output.of_many(batch, call))
    elif not (batch.notes or batch.problems or batch.cancelled):
        terminal.say(f"No repository was found{f' under {call.under}' if call.under else ''}.")
        if not call.under:
            terminal.hint("Name their folder with --under DIR, or with `roots` in your config.toml.")
    if call.under and batch.notes and not (batch.repositories or batch.problems):
        terminal.hint("--under goes by where a repository is; --everywhere also follows apps' worktrees.")


def _print_started(started: results.Started, call: Invocation) -> None:
    if sys.stdout.isatty():
        terminal.write([wording.printable(str(started.path))])
    else:
        click.echo(os.fsencode(started.path))  # `cd` needs the very bytes
    if not call.quiet:
        terminal.hint(
            f"Started {started.branch} from {started.base}. There, `worktidy close` merges it back."
        )
        summary_output.notes(started.notes, call)


def _entry(each: Registered) -> str:
    branch, worktree = each.branch or "(no branch)", each.worktree or "(main checkout)"
    return wording.printable(f"phase {each.unit}  {branch}  {worktree}")
