"""The `worktidy` command: its subcommands, and how errors reach the user."""

import importlib
import logging
import sys
from pathlib import Path

import click

from worktidy import __version__
from worktidy.cli import options, terminal
from worktidy.cli.options import Invocation
from worktidy.core import wording
from worktidy.core.errors import BadRequest, WorktidyError
from worktidy.core.hints import Note
from worktidy.present import hints
from worktidy.system.processes import programs

_SECTIONS = {
    "Look and clean up": ("status", "show", "pick", "cleanup", "remove", "archive", "undo"),
    "Space and the trash": ("slim", "trash"),
    "Start and finish work": ("start", "close"),
    "For gsd-ralph": ("registry",),
    "Set up and try out": ("completion", "demo", "mcp", "serve"),
}
_NAMES = sorted(name for names in _SECTIONS.values() for name in names)
# The commands that are not in a module of their own name
_MODULES = {"archive": "remove", "slim": "remove", "completion": "setup", "mcp": "setup", "serve": "setup"}


def _load(name: str) -> click.Command:
    module = importlib.import_module(f"worktidy.cli.commands.{_MODULES.get(name, name)}")
    command: click.Command = getattr(module, name)
    return command


class _Commands(click.Group):
    """Imports a command only when it is called, and lists the commands in sections."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return _NAMES

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _NAMES:
            return _load(cmd_name)
        if not (cmd_name.startswith("-") or ctx.resilient_parsing):
            ctx.fail(f"there is no command {cmd_name!r}{wording.did_you_mean(cmd_name, _NAMES)}")
        return None

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Write the commands, and then the options."""
        width = max(map(len, _NAMES))
        for title, names in _SECTIONS.items():
            rows = [(name.ljust(width), _load(name).get_short_help_str(formatter.width)) for name in names]
            with formatter.section(title):
                formatter.write_dl(rows)
        click.Command.format_options(self, ctx, formatter)


@click.group(
    cls=_Commands, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.option("-C", "folder", metavar="DIR", type=click.Path(), help="Run as if started in DIR.")
@options.common
@click.version_option(__version__, message="worktidy %(version)s")
def worktidy(call: Invocation, folder: str | None) -> None:
    """Find the worktrees, branches and state files that coding agents leave behind, and clear them.

    Every cleanup can be undone, a forced one too. With no command, it shows the status.

    \b
    Examples:
      worktidy                              what is there, and what can go
      worktidy cleanup                      preview, ask, and remove it
      worktidy undo                         put it all back
      worktidy cleanup --everywhere --deep  clear the machine, and free space
    """
    if folder is not None:
        call.folder = Path(folder)
        call.hint_folder = call.cwd
    context = click.get_current_context()
    if context.invoked_subcommand is None:
        context.invoke(_load("status"))


def run() -> int:
    """Run the command line, and return its exit code."""
    terminal.prepare()
    call = Invocation()
    try:
        code = worktidy.main(prog_name="worktidy", obj=call, standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        code = error.exit_code
    except click.UsageError as error:
        code = _fail(call, error.format_message(), error.exit_code)
        terminal.hint(_way_on(error))
    except BadRequest as error:
        code = _fail(call, error.format_options(_spelled), error.exit_code)
    except WorktidyError as error:
        code = _fail(call, hints.of_error(error), error.exit_code)
    except OSError as error:
        code = _fail(call, wording.cause(error), 1)
    except MemoryError:
        code = _fail(call, "there is not enough memory", 1)
    except click.Abort:
        code = terminal.INTERRUPTED
    except RuntimeError as error:
        if not isinstance(error.__cause__, KeyboardInterrupt):
            raise
        code = terminal.INTERRUPTED  # Python 3.11 wraps a Ctrl-C that comes while an import makes a class
    finally:
        programs.stop_unfinished()
    return code or 0


def _way_on(error: click.UsageError) -> str:
    option = error.option_name if isinstance(error, click.NoSuchOption) else None
    if error.ctx and not error.ctx.parent and option in ("--everywhere", "--under", "--sizes", "--all"):
        return f"It goes after a command, as in `worktidy status {option}{' DIR' * (option == '--under')}`."
    return f"See `{error.ctx.command_path if error.ctx else 'worktidy'} --help`."


def _spelled(option: str) -> str:
    return "PHASE" if option == "phase" else f"--{option.replace('_', '-')}"


def _fail(call: Invocation, message: str | Note, code: int) -> int:
    note = hints.in_folder(Note(message) if isinstance(message, str) else message, call.hint_folder)
    logging.getLogger(__name__).debug("The command failed", exc_info=True)
    if call.json or "--json" in sys.argv:
        terminal.print_json({"schema": 1, "error": {"message": hints.of_note(note)}})
    terminal.warn(hints.of_note(note, for_display=True), is_error=True)
    return code
