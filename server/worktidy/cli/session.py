"""What all commands share: the folder, the output mode, and their options."""

import logging
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from worktidy.core.errors import BadInput

if TYPE_CHECKING:
    from worktidy.service.project import Project

F = TypeVar("F", bound=Callable[..., Any])


@dataclass
class Session:
    folder: Path | None = None
    json: bool = False
    dry_run: bool = False
    yes: bool = False
    force: bool = False

    @property
    def cwd(self) -> Path:
        try:
            return Path(os.path.abspath(self.folder or os.curdir))
        except FileNotFoundError:
            raise BadInput("the current folder has been deleted; name the repository with -C") from None

    def project(self) -> "Project":
        from worktidy.service.project import Project

        return Project.open(self.cwd)


pass_session = click.make_pass_decorator(Session, ensure=True)


def _flag(*names: str, help: str) -> Callable[[F], F]:
    """A flag that is kept in the session."""

    def keep(context: click.Context, option: click.Parameter, given: bool) -> None:
        if given and option.name == "verbose":
            logging.getLogger("worktidy").setLevel(logging.DEBUG)
        elif given and option.name:
            setattr(context.ensure_object(Session), option.name, True)

    return click.option(*names, is_flag=True, expose_value=False, callback=keep, help=help)


def common_options(command: F) -> F:
    command = _flag("-v", "--verbose", help="Log each step and git call to stderr.")(command)
    return _flag("--json", help="Print the result as JSON.")(command)


def removal_options(force_help: str = "Also take what holds work. Implies --yes.") -> Callable[[F], F]:
    def decorate(command: F) -> F:
        command = _flag("-f", "--force", help=force_help)(common_options(command))
        command = _flag("-y", "--yes", help="Do not ask.")(command)
        return _flag("-n", "--dry-run", help="Show what would happen, and change nothing.")(command)

    return decorate
