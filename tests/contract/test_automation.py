"""The names that agents and hooks rely on."""

import pytest

from contract import shapes
from support.agent import agent_of

pytestmark = pytest.mark.slow

ARGUMENTS = {
    "status": {"path", "verdict", "offset"},
    "show": {"path", "item", "diff", "offset"},
    "cleanup": {"path", "ids", "dry_run"},
    "archive": {"path", "ids", "dry_run"},
    "undo": {"path", "operation", "dry_run"},
}


async def test_the_mcp_tools_and_the_agent_in_the_trash(repo):
    for name in ("one", "two"):
        repo.worktree(name, merged="merge")

    async with agent_of(repo) as agent:
        tools = {tool.name: tool for tool in (await agent.client.list_tools()).tools}
        await agent("cleanup", ids=["one"])
    assert repo.run("remove", "two", "--yes", "--quiet").out == ""

    for name, arguments in ARGUMENTS.items():
        assert arguments <= tools[name].input_schema["properties"].keys()
    operations = shapes.printed(repo.run("trash", "list", "--json"), {"operations": [{"agent": (str, None)}]})
    assert [each["agent"] for each in operations["operations"]] == [None, "test-agent"]
