"""Headless Neovim, with the very set-up that the docs give."""

import os
import re
import subprocess
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
NVIM = ROOT / ".tools/nvim/bin/nvim"


def test_warning_quick_fix_confirmation_and_undo(repo, tmp_path):
    assert NVIM.exists(), "Neovim is not installed: see docs/development.md"
    clean = repo.worktree("login", phase=3, merged="squash")
    dirty = repo.worktree("search", phase=3, merged="squash")
    notes = dirty.write("notes.md", "only here\n")
    repo.complete(3)
    [set_up] = re.findall(r"```lua\n(.*?)```", (ROOT / "docs/editors.md").read_text(), re.DOTALL)
    init = tmp_path / "init.lua"
    init.write_text(set_up)
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]

    done = subprocess.run(
        [
            NVIM,
            "--headless",
            "-n",
            "-i",
            "NONE",
            "-u",
            init,
            "-S",
            Path(__file__).with_name("neovim_story.lua"),
        ],
        cwd=repo.path,
        env=os.environ | {"PATH": path, "CLEAN": str(clean.path), "DIRTY": str(dirty.path)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
    )

    assert (done.returncode, done.stdout) == (0, "passed\n"), done.stdout + done.stderr
    assert "Error" not in done.stderr
    assert notes.read_text() == "only here\n"
    assert not clean.path.exists()
    assert repo.branches() == ["main", "search"]
    assert len(repo.run("trash", "list", "--json").json["operations"]) == 2
