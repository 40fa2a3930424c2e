"""An agent leaves what the user has restored."""

import pytest

from support.agent import agent_of

pytestmark = pytest.mark.slow


async def test_what_the_user_has_restored_stays(repo):
    tree = repo.worktree("login", phase=3, merged="squash")
    repo.run("cleanup", "--yes")
    repo.run("undo")

    async with agent_of(repo) as agent:
        for tool, ids in (("cleanup", {}), ("cleanup", {"ids": ["login"]}), ("archive", {"ids": ["login"]})):
            result = await agent(tool, **ids)
            assert (result["removed"], result["kept"][0]["reasons"][0]["code"]) == ([], "restored")

    assert tree.path.exists()
