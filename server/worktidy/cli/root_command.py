"""The `worktidy` command: its subcommands, and how errors reach the user."""

import importlib
import logging
import re
import sys
from pathlib import Path

import click

from worktidy import __version__
from worktidy.cli import commands
from worktidy.cli.options import Invocation, common_options, pass_invocation
from worktidy.cli.output import terminal
from worktidy.core import wording
from worktidy.core.errors import BadRequest, WorktidyError
from worktidy.core.hints import Note
from worktidy.present import hints
from worktidy.system.files import fs
from worktidy.system.processes import programs

log = logging.getLogger(__name__)

_SECTIONS = {
    "Look and clean up": ("status", "show", "pick", "cleanup", "remove", "archive", "undo"),
    "Space and the trash": ("slim", "trash"),
    "Start and finish work": ("start", "close"),
    "For gsd-ralph": ("registry",),
}


class _Commands(click.Group):
    """Each module of `commands` is one command, and is imported only when it is called."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        files = fs.children(commands.__path__[0])
        return sorted(
            file.name.removesuffix(".py") for file in files if re.fullmatch(r"[a-z]+\.py", file.name)
        )

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = getattr(importlib.import_module(f"{commands.__name__}.{cmd_name}"), cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        known = self.list_commands(ctx)
        others = [name for name in known if not any(name in names for names in _SECTIONS.values())]
        width = max(map(len, known))
        for title, names in (*_SECTIONS.items(), ("Set up and try out", others)):
            found = filter(None, (self.get_command(ctx, name) for name in names))
            with formatter.section(title):
                formatter.write_dl(
                    [(f"{c.name:<{width}}", c.get_short_help_str(formatter.width)) for c in found]
                )

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """The commands come first."""
        self.format_commands(ctx, formatter)
        click.Command.format_options(self, ctx, formatter)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        known = self.list_commands(ctx)
        if args[0] not in known and not args[0].startswith("-") and not ctx.resilient_parsing:
            ctx.fail(f"there is no command {args[0]!r}{wording.did_you_mean(args[0], known)}")
        return super().resolve_command(ctx, args)


@click.group(
    cls=_Commands, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.option(
    "-C", "folder", metavar="DIR", type=click.Path(path_type=Path), help="Run as if started in DIR."
)
@common_options
@click.version_option(__version__, message="worktidy %(version)s")
@pass_invocation
def worktidy(call: Invocation, folder: Path | None) -> None:
    """Find the worktrees, branches and state files that coding agents leave behind, and clear them.

    Every cleanup can be undone, a forced one too. With no command, it shows the status.

    \b
    Examples:
      worktidy                      what is there, and what can go
      worktidy status --everywhere  the same for the whole machine
      worktidy cleanup              preview, ask, and move it to the trash
      worktidy undo                 put it all back
    """
    call.folder = folder
    call.hint_folder = folder and call.cwd
    context = click.get_current_context()
    if context.invoked_subcommand is None:
        from worktidy.cli.commands.status import status

        context.invoke(status)


def run() -> int:
    """Returns the exit code."""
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
    log.debug("The command failed", exc_info=True)
    if call.json or "--json" in sys.argv:
        terminal.print_json({"schema": 1, "error": {"message": hints.of_note(note)}})
    terminal.error(hints.of_note(note, for_display=True))
    return code
