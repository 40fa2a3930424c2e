"""The options that commands share, their shell completions, and the folder that a command runs in."""

import functools
import logging
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from worktidy.app import state_files
from worktidy.app.discovery import SearchScope
from worktidy.app.online import Online
from worktidy.app.project import Context, Project
from worktidy.core.errors import BadInput, NoRepository, WorktidyError
from worktidy.core.model import Kind
from worktidy.core.value import Value
from worktidy.core.wording import printable

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
Completer = Callable[[click.Context, click.Parameter, str], list[str]]

_LOOK_FURTHER = "`worktidy status --everywhere` looks in all of your repositories, and `--under DIR` in some"


class Invocation(Value, frozen=False):
    """One run of the command line: the shared options that it was given, and where it works."""

    folder: Path | None = None  # of -C
    json: bool = False
    quiet: bool = False
    verbose: bool = False
    dry_run: bool = False
    yes: bool = False
    force: bool = False
    lists_all: bool = False
    everywhere: bool = False
    under: Path | None = None
    fetch: bool | None = None
    pull_requests: bool | None = None
    names_items: bool = False  # each item was asked for, so each gets a row
    widening: tuple[str, ...] = ()  # the flags by which a cleanup takes more than usual
    has_shared_undo: bool = False  # it names strays, or items of several repositories
    hint_folder: Path | None = None  # the -C that a suggested command needs
    root: Path | None = None  # of its repository, once it has begun in just one

    @functools.cached_property
    def cwd(self) -> Path:
        try:
            return Path(os.path.abspath(os.path.expanduser(self.folder or os.curdir)))
        except FileNotFoundError:
            raise BadInput("the current folder has been deleted; name the repository with -C") from None

    @functools.cached_property
    def online(self) -> Online:
        return Online(fetch=self.fetch, pull_requests=self.pull_requests)

    @functools.cached_property
    def context(self) -> Context:
        return Context(
            self.online, is_approved=self.is_approved, is_unattended=self.is_approved and self.quiet
        )

    @functools.cached_property
    def scope(self) -> SearchScope | None:
        """None for the current repository alone."""
        under = self.under and Path(os.path.expanduser(self.under))
        if under and not under.is_absolute():
            under = self.cwd / under
        return SearchScope.from_options(everywhere=self.everywhere, under=under)

    @property
    def reach(self) -> tuple[str, ...]:
        """The options that a suggested command needs in order to reach as far."""
        if self.scope and self.scope.under:
            return "--under", str(self.scope.under)
        return ("--everywhere",) if self.everywhere or self.has_shared_undo else ()

    @property
    def is_approved(self) -> bool:
        """Whether nobody is to be asked. Across repositories, --force is too much to do unseen."""
        return self.yes or (self.force and not (self.everywhere or self.under))

    def project(self) -> Project:
        try:
            project = Project.open(self.cwd, self.context)
        except NoRepository as error:
            raise NoRepository(f"{error}; {_LOOK_FURTHER}") from None
        state_files.remember_repository(project.root)
        return project


def _keep(context: click.Context, option: click.Parameter, given: object) -> None:
    """Store an option in the invocation's attribute of its name. One that was not given is None."""
    if given == "":  # an unset shell variable must not mean the current folder
        raise click.BadParameter("it is empty")
    call = context.ensure_object(Invocation)
    if given is not None and option.name:
        setattr(call, option.name, Path(given) if isinstance(given, str) else given)
    if call.verbose or call.quiet:
        logging.getLogger("worktidy").setLevel("DEBUG" if call.verbose else "ERROR")


# An option whose value goes to the invocation, and not to the command's function
_option = functools.partial(click.option, default=None, expose_value=False, callback=_keep)
_flag = functools.partial(_option, is_flag=True)


def _together(*decorators: Decorator) -> Decorator:
    """Return one decorator that does what these do when they are stacked in this order."""
    return lambda command: functools.reduce(lambda inner, outer: outer(inner), reversed(decorators), command)


common = _together(
    _flag("--json", help="Print the result as JSON."),
    _flag("-q", "--quiet", help="Print only failures."),
    _flag("-v", "--verbose", help="Log each step and git call to stderr."),
    click.make_pass_decorator(Invocation, ensure=True),  # as the function's first argument
)
reach = _together(
    _flag("--everywhere", help="In every repository that worktidy can find."),
    _option("--under", metavar="DIR", type=click.Path(readable=False), help="In every repository below DIR."),
)
online = _together(
    _flag("--fetch/--no-fetch", help="Fetch first."),
    _flag("--pull-requests/--no-pull-requests", help="Ask gh about pull requests."),
)
dry_run = _flag("-n", "--dry-run", help="Show what would happen, and change nothing.")
stop = click.option(
    "--stop", is_flag=True, help="Stop the servers and watchers that an agent left running in what goes."
)
free = click.option("--free", is_flag=True, help="Free the space at once, and keep the undo.")


def list_all(what: str) -> Decorator:
    return _flag("--all", "lists_all", help=f"List every {what}, however many.")


def removal(force_help: str = "Also take what holds work. Implies --yes.") -> Decorator:
    yes, force = _flag("-y", "--yes", help="Do not ask."), _flag("-f", "--force", help=force_help)
    return _together(dry_run, yes, force, common)


# What a shell offers for an argument. A repository that cannot be read offers nothing.


def _offering(candidates: Callable[[Project], Iterable[str]]) -> Completer:
    def complete(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
        try:
            names = candidates(Invocation(context.find_root().params.get("folder")).project())
            return sorted({name for name in names if name.startswith(typed) and name == printable(name)})
        except (WorktidyError, OSError):
            return []

    return complete


def units(noun: str) -> Completer:
    return _offering(lambda here: (u.owner.unit for u in here.list_items().units.values() if u.noun == noun))


operations = _offering(lambda here: here.store.ids())
trashed = _offering(lambda here: (r.item.name for each in here.store.operations() for r in each.trashed))
items = _offering(
    lambda here: (f.name for f in here.list_items().facts if f.kind is not Kind.STATE and not f.protections)
)
