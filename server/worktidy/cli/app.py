"""The `worktidy` command: its subcommands, and how errors reach the user."""

import importlib
import logging
import sys
from pathlib import Path

import click

from worktidy import __version__
from worktidy.cli import terminal
from worktidy.cli.session import Session, common_options, pass_session
from worktidy.core import wording
from worktidy.core.errors import WorktidyError

# Each command's module is imported only when it is called.
_MODULES = {
    "status": "status",
    "cleanup": "cleanup",
    "remove": "cleanup",
    "undo": "cleanup",
    "trash": "trash",
    "slim": "trash",
    "start": "lifecycle",
    "close": "lifecycle",
    "registry": "registry",
    "serve": "tools",
    "demo": "tools",
    "completion": "tools",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        command: click.Command = getattr(
            importlib.import_module(f"worktidy.cli.{_MODULES[cmd_name]}"), cmd_name
        )
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _MODULES and not args[0].startswith("-") and not ctx.resilient_parsing:
            ctx.fail(f"there is no command {args[0]!r}{wording.suggestion(args[0], _MODULES)}")
        return super().resolve_command(ctx, args)


@click.group(
    cls=_Commands, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.option(
    "-C", "folder", metavar="DIR", type=click.Path(path_type=Path), help="Run as if started in DIR."
)
@common_options
@click.version_option(__version__, message="worktidy %(version)s")
@pass_session
def worktidy(session: Session, folder: Path | None) -> None:
    """Find the worktrees, branches and state files that coding agents leave behind, and clear them.

    Every cleanup can be undone, a forced one too. With no command, it shows the status.

    \b
    Examples:
      worktidy                    what is there, and what can go
      worktidy cleanup --dry-run  what a cleanup would take
      worktidy cleanup 3          clean up phase 3
      worktidy undo               put it all back
    """
    session.folder = folder
    context = click.get_current_context()
    if context.invoked_subcommand is None:
        from worktidy.cli.status import status

        context.invoke(status)


def run() -> None:
    terminal.prepare()
    session = Session()
    try:
        code = worktidy.main(prog_name="worktidy", obj=session, standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        code = error.exit_code
    except click.UsageError as error:
        code = _fail(session, error.format_message(), error.exit_code)
        terminal.hint(f"See `{error.ctx.command_path if error.ctx else 'worktidy'} --help`.")
    except WorktidyError as error:
        code = _fail(session, str(error), error.exit_code)
    except OSError as error:
        code = _fail(session, wording.cause(error), 1)
    except MemoryError:
        code = _fail(session, "there is not enough memory", 1)
    except click.Abort:
        code = terminal.INTERRUPTED
    sys.exit(code or 0)


def _fail(session: Session, message: str, code: int) -> int:
    logging.getLogger(__name__).debug("The command failed", exc_info=True)
    if session.json or "--json" in sys.argv:
        terminal.print_json({"schema": 1, "error": {"message": message}})
    terminal.error(message)
    return code
