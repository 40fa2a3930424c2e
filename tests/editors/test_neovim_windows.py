"""Headless Neovim in a worktree, started from a shell there, with an idle terminal."""

import os
import re
import subprocess
import sysconfig

from editors.code_server import ROOT, wait_for

STORY = """
vim.fn.inputlist = function() return 1 end
vim.fn.confirm = vim.fn.inputlist
vim.ui.select = function(items, _, choose) choose(items[1], 1) end
local function step(name)
  vim.fn.writefile({}, vim.env.STEPS .. "/" .. name)
  assert(vim.wait(120000, function() return vim.uv.fs_stat(vim.env.STEPS .. "/after-" .. name) ~= nil end))
end
vim.cmd.edit("login.txt")
vim.api.nvim_buf_set_lines(0, 0, 0, false, { "typed" })
step("typed")
vim.cmd("silent undo")
vim.cmd("terminal")
local function is_at_prompt() return table.concat(vim.fn.getline(1, "$")):match("[$#]") ~= nil end
assert(vim.wait(120000, is_at_prompt))
step("idle")
vim.cmd("Worktidy cleanup")
step("asked")
vim.cmd("qall!")
"""


def test_neovim_keeps_its_worktree_from_others_and_may_remove_it(repo, tmp_path):
    tree = repo.worktree("login", phase=3, merged="squash")
    [set_up] = re.findall(r"```lua\n(.*?)```", (ROOT / "docs/editors.md").read_text(), re.DOTALL)
    (init := tmp_path / "init.lua").write_text(set_up)
    (story := tmp_path / "story.lua").write_text(STORY)
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    nvim = [ROOT / ".tools/nvim/bin/nvim", "--headless", "-n", "-i", "NONE", "-u", init, "-S", story]
    env = os.environ | {"PATH": path, "STEPS": str(tmp_path), "SHELL": "/bin/sh"}

    def codes():
        return {reason["code"] for reason in repo.item(tree.path)["reasons"]}

    command = ["sh", "-c", '"$@"; true', "sh", *nvim]
    with subprocess.Popen(command, cwd=tree.path, env=env, stdin=subprocess.DEVNULL):
        try:
            wait_for(lambda: {"open-window", "unsaved-buffer"} <= codes())
            (tmp_path / "after-typed").touch()
            wait_for(lambda: (tmp_path / "idle").exists() and "unsaved-buffer" not in codes())
            (tmp_path / "after-idle").touch()
            wait_for(lambda: repo.branches() == ["main"])
        finally:
            for step in ("typed", "idle", "asked"):
                (tmp_path / f"after-{step}").touch()

    assert not tree.path.exists()
