"""`worktidy serve`."""

import click


@click.command()
@click.option("--stdio", is_flag=True, expose_value=False, hidden=True)  # many clients pass it
def serve() -> None:
    """Run the language server on stdio."""
    from worktidy.lsp import server

    server.serve()
