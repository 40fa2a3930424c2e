"""`worktidy mcp`, spoken to over stdio with the SDK's client, which checks each result against its schema."""

import contextlib
import json
import os
from unittest import mock

from support import forked
from support.repo import WORKTIDY


class Agent:
    def __init__(self, client, path):
        self.client, self.path = client, path

    async def __call__(self, tool, **arguments):
        """The result, or the text of the refusal."""
        result = await self.client.call_tool(tool, {"path": str(self.path), **arguments})
        [content] = result.content
        if result.is_error:
            return content.text
        assert json.loads(content.text) == result.structured_content
        return result.structured_content


@contextlib.asynccontextmanager
async def agent_of(repo, cwd=None, command=WORKTIDY, **options):
    from mcp import Client, StdioServerParameters
    from mcp.types import Implementation

    noise = []

    async def heard(message):
        if isinstance(message, Exception):
            noise.append(message)

    program, *words = map(str, command)
    server = StdioServerParameters(command=program, args=[*words, "mcp"], env=dict(os.environ), cwd=cwd)
    name = Implementation(name="test-agent", version="1")
    async with contextlib.AsyncExitStack() as stack:
        with _forking(command is WORKTIDY):
            client = Client(server, client_info=name, message_handler=heard, **options)
            await stack.enter_async_context(client)
        yield Agent(client, repo.path)
    assert noise == [], "something other than the protocol was on stdout"


def _forking(is_wanted):
    """Inside it, the SDK gets a fork for the process that it starts."""
    from anyio.abc import UNIXSocketStream

    async def connect(*sockets):
        return [await UNIXSocketStream.from_socket(each) for each in sockets]

    async def open_process(command, *, cwd, env, **_):
        return await forked.Server.start("mcp", command, cwd, env, connect)

    forks = is_wanted and forked.is_possible(os.environ)
    return mock.patch("anyio.open_process", open_process) if forks else contextlib.nullcontext()
