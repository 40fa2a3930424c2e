"""The MCP server comes with its extra, and only with it."""

import subprocess

from installs.test_python_package import with_uv
from support.agent import agent_of


async def test_the_extra_brings_the_server(sources, installer, repo, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    program = with_uv(installer, sources["wheel"], tmp_path / "plain") / "worktidy"
    done = subprocess.run([program, "mcp"], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert "worktidy[mcp]" in done.stderr

    program = with_uv(installer, f"{sources['wheel']}[mcp]", tmp_path / "extra") / "worktidy"
    merged = repo.worktree("shop-p3-01", phase=3, merged="squash")
    async with agent_of(repo, command=[program]) as agent:
        assert (await agent("cleanup"))["operation"] == "1"
    assert not merged.path.exists()


def test_the_extension_ships_no_sdk(root):
    assert "\nmcp==" in (root / "requirements/dev.txt").read_text()
    assert "\nmcp==" not in (root / "requirements/bundle.txt").read_text()
