"""What the MCP server answers."""

import json
import re

from snapshots import stories
from support.agent import agent_of


async def test_an_agent_cleans_up(home, transcript, snapshot):
    async with agent_of(stories.shop(home)) as agent:

        async def call(tool, **arguments):
            reply = await agent(tool, **arguments)
            text = reply if isinstance(reply, str) else json.dumps(reply, indent=2)
            text = re.sub(r'("(?:size|freed|held)": )[1-9]\d*', r"\1<bytes>", text)
            transcript.add(f"> {tool} {json.dumps(arguments)}", text, "")

        for tool in (await agent.client.list_tools()).tools:
            transcript.add(f"tool {tool.name}: {tool.description}", "")
        await call("status")
        await call("show", item="worktree-vat", diff=True)
        await call("show", item="nothing")
        await call("cleanup", ids=["worktree-vat", "worktree-checkout"], dry_run=True)
        await call("cleanup")
        await call("undo")
        await call("archive", ids=["worktree-vat"])
    assert transcript.text == snapshot
