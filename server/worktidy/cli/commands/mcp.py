"""`worktidy mcp`."""

import click

from worktidy.core.errors import BadInput


@click.command()
def mcp() -> None:
    """Run the MCP server on stdio, for an agent."""
    try:
        from worktidy.mcp.server import serve
    except ImportError as error:
        if (error.name or "").startswith("worktidy"):
            raise
        raise BadInput(
            "the MCP server needs the extra worktidy[mcp], so install worktidy again from its clone:"
            ' `pipx install --force ".[mcp]"`, or the same with pip or `uv tool`'
        ) from None
    serve()
