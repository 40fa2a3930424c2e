"""Just enough of an editor to see that an installed language server works."""

import asyncio

from lsprotocol import types
from pygls.lsp.client import LanguageClient


def first_warning(command, folder):
    return asyncio.run(asyncio.wait_for(_first_warning([*map(str, command)], folder), 120))


async def _first_warning(command, folder):
    client = LanguageClient("installs", "1")
    messages = asyncio.Queue()

    @client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
    def collect(params):
        for diagnostic in params.diagnostics:
            messages.put_nowait(diagnostic.message)

    await client.start_io(*command)
    try:
        params = types.InitializeParams(capabilities=types.ClientCapabilities(), root_uri=folder.as_uri())
        await client.initialize_async(params)
        client.initialized(types.InitializedParams())
        message = await messages.get()
        await client.shutdown_async(None)
        client.exit(None)
        return message
    finally:
        await client.stop()
