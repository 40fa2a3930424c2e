"""The hooks that docs/agent-tools.md suggests."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

from support import pilot
from support.repo import WORKTIDY

MANUAL = Path(__file__).parents[2] / "docs/agent-tools.md"
PROGRAM = shlex.join(WORKTIDY)


def test_claude_codes_hook_cleans_and_adds_nothing_to_the_agents_context(repo, home):
    tree = repo.worktree("a", "worktree-a", at=repo.path / ".claude/worktrees/a", merged="squash")
    settings = json.loads(re.search("```json(.+?)```", MANUAL.read_text("utf-8"), re.DOTALL)[1])
    command = settings["hooks"]["SessionStart"][0]["hooks"][0]["command"].replace("worktidy", PROGRAM, 1)
    env = {**os.environ, "CLAUDE_PROJECT_DIR": str(repo.path)}

    done = subprocess.run(["sh", "-c", command], cwd=home, env=env, input=b"{}", capture_output=True)

    assert (done.returncode, done.stdout, tree.path.exists()) == (0, b"", False)


def test_a_post_merge_hook_clears_what_has_landed_and_does_not_block_a_close(repo):
    repo.write(".git/hooks/post-merge", f"#!/bin/sh\n{PROGRAM} cleanup --yes\n").chmod(0o755)

    tree = repo.worktree("shop-p3", phase=3)
    repo.land(tree.branch, "merge")
    assert not tree.path.exists()

    pilot.started(repo)
    assert repo.run("close", "--yes").code == 0
