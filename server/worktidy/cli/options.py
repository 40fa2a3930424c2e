"""The options that commands share, their shell completions, and the folder that a command runs in."""

import functools
import logging
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import click

from worktidy.app import expiry
from worktidy.app.batch import known_repositories
from worktidy.app.batch.discovery import SearchScope
from worktidy.app.online import Online
from worktidy.app.project import Context, Project
from worktidy.core.errors import BadInput, NoRepository, WorktidyError
from worktidy.core.model import Kind
from worktidy.core.wording import printable

F = TypeVar("F", bound=Callable[..., Any])
Completer = Callable[[click.Context, click.Parameter, str], list[str]]


@dataclass(eq=False, repr=False)
class Invocation:
    folder: Path | None = None
    json: bool = False
    quiet: bool = False
    dry_run: bool = False
    yes: bool = False
    force: bool = False
    lists_all: bool = False
    names_items: bool = False  # each item was asked for, so each gets a row
    everywhere: bool = False
    under: Path | None = None
    has_shared_undo: bool = False  # it names strays, or items of several repositories
    hint_folder: Path | None = None  # the -C that a suggested command needs
    fetch: bool | None = None
    pull_requests: bool | None = None

    @functools.cached_property
    def online(self) -> Online:
        return Online(fetch=self.fetch, pull_requests=self.pull_requests)

    @functools.cached_property
    def context(self) -> Context:
        return Context(
            self.online,
            start_expiry=expiry.expire_in_background,
            is_approved=self.is_approved,
            is_unattended=self.is_approved and self.quiet,
        )

    @functools.cached_property
    def scope(self) -> SearchScope | None:
        """None for the current repository alone."""
        under = self.under and self.path_of(self.under)
        return SearchScope.from_options(everywhere=self.everywhere, under=under)

    @property
    def reach(self) -> tuple[str, ...]:
        """The options that a suggested command needs in order to reach as far."""
        if self.under:
            return "--under", str(self.path_of(self.under))
        return ("--everywhere",) if self.everywhere or self.has_shared_undo else ()

    @property
    def is_approved(self) -> bool:
        """Across repositories, --force is too much to do unseen."""
        return self.yes or (self.force and not (self.everywhere or self.under))

    def path_of(self, given: Path | str) -> Path:
        path = Path(os.path.expanduser(given))
        return path if path.is_absolute() else self.cwd / path

    @functools.cached_property
    def cwd(self) -> Path:
        try:
            return Path(os.path.abspath(os.path.expanduser(self.folder or os.curdir)))
        except FileNotFoundError:
            raise BadInput("the current folder has been deleted; name the repository with -C") from None

    def project(self) -> Project:
        try:
            project = Project.open(self.cwd, self.context)
        except NoRepository as error:
            flags = (
                "`worktidy status --everywhere` looks in all of your repositories, and `--under DIR` in some"
            )
            raise NoRepository(f"{error}; {flags}") from None
        known_repositories.remember(project.root)
        return project


pass_invocation = click.make_pass_decorator(Invocation, ensure=True)


def _flag(*names: str, help: str) -> Callable[[F], F]:
    """A flag that is kept in the invocation."""

    def keep(context: click.Context, option: click.Parameter, given: bool) -> None:
        logger = logging.getLogger("worktidy")
        if given and option.name == "verbose":
            logger.setLevel("DEBUG")
        elif given and option.name:
            setattr(context.ensure_object(Invocation), option.name, True)
        if given and option.name == "quiet":
            logger.setLevel(logger.level or "ERROR")

    return click.option(*names, is_flag=True, expose_value=False, callback=keep, help=help)


stop_option = click.option(
    "--stop", is_flag=True, help="Stop the servers and watchers that an agent left running in what goes."
)


def all_option(what: str) -> Callable[[F], F]:
    return _flag("--all", "lists_all", help=f"List every {what}, however many.")


def common_options(command: F) -> F:
    command = _flag("-v", "--verbose", help="Log each step and git call to stderr.")(command)
    command = _flag("-q", "--quiet", help="Print only failures.")(command)
    return _flag("--json", help="Print the result as JSON.")(command)


def reach_options(command: F) -> F:
    def keep(context: click.Context, _: click.Parameter, given: str | None) -> None:
        if given == "":  # an unset shell variable must not mean the current folder
            raise click.BadParameter("it is empty")
        if given:
            context.ensure_object(Invocation).under = Path(given)

    under = click.option(
        "--under",
        metavar="DIR",
        type=click.Path(readable=False),
        expose_value=False,
        callback=keep,
        help="In every repository below DIR.",
    )
    return _flag("--everywhere", help="In every repository that worktidy can find.")(under(command))


def online_options(command: F) -> F:
    def keep(context: click.Context, option: click.Parameter, given: bool | None) -> None:
        setattr(context.ensure_object(Invocation), option.name or "", given)

    for name, help in (("pull-requests", "Ask gh about pull requests."), ("fetch", "Fetch first.")):
        flags = f"--{name}/--no-{name}"
        command = click.option(flags, default=None, expose_value=False, callback=keep, help=help)(command)
    return command


def dry_run_option(command: F) -> F:
    return _flag("-n", "--dry-run", help="Show what would happen, and change nothing.")(command)


def removal_options(force_help: str = "Also take what holds work. Implies --yes.") -> Callable[[F], F]:
    def decorate(command: F) -> F:
        command = _flag("-f", "--force", help=force_help)(common_options(command))
        command = _flag("-y", "--yes", help="Do not ask.")(command)
        return dry_run_option(command)

    return decorate


# What a shell offers for an argument. A repository that cannot be read offers nothing.


def _offering(candidates: Callable[[Project], Iterable[str]]) -> Completer:
    def complete(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
        try:
            names = candidates(Invocation(context.find_root().params.get("folder")).project())
            return sorted({name for name in names if name.startswith(typed) and name == printable(name)})
        except (WorktidyError, OSError):
            return []

    return complete


def complete_units(noun: str) -> Completer:
    return _offering(
        lambda project: (u.owner.unit for u in project.list_items().units.values() if u.noun == noun)
    )


operations = _offering(lambda project: project.store.ids())
trashed = _offering(
    lambda project: (r.item.name for each in project.store.operations() for r in each.trashed)
)
items = _offering(
    lambda project: (
        f.name for f in project.list_items().facts if f.kind is not Kind.STATE and not f.protections
    )
)
