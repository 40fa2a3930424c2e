-- A user's session, on top of the set-up in docs/editors.md. test_neovim.py runs it.
local dirty, clean = vim.env.DIRTY, vim.env.CLEAN
local said, prompts, picks = {}, {}, {}

vim.notify = function(message)
  table.insert(said, message)
end

-- Neovim asks both for a code action and for a server's question through this.
vim.ui.select = function(items, options, choose)
  local wanted = assert(table.remove(picks, 1), "an unexpected prompt: " .. options.prompt)
  table.insert(prompts, options.prompt)
  for index, item in ipairs(items) do
    if vim.startswith(options.format_item(item), wanted) then
      return choose(item, index)
    end
  end
  error(("%s is not among %s"):format(wanted, vim.inspect(vim.tbl_map(options.format_item, items))))
end

local function wait_for(what, condition)
  assert(vim.wait(60000, condition, 20), what .. " never came; Neovim showed " .. vim.inspect(said))
end

local function warning_on(name)
  return vim.iter(vim.diagnostic.get()):find(function(diagnostic)
    return diagnostic.message:find("worktree " .. name, 1, true)
  end)
end

local function was_said(text)
  return table.concat(said, "\n"):find(text, 1, true) ~= nil
end

local function story()
  wait_for("the notice", function()
    return was_said(":Worktidy lists it") and #vim.diagnostic.get() == 2
  end)
  assert(not vim.api.nvim_buf_is_loaded(warning_on("search").bufnr), "the registry should be closed")

  vim.cmd("Worktidy")
  assert(#vim.fn.getqflist() == 2)
  vim.cmd("cc 2")
  assert(vim.api.nvim_get_current_line():find(dirty, 1, true), "the list should lead to the entry")

  assert(warning_on("search").message:find("Add search", 1, true), "the warning should have the title")
  local place = { vim.api.nvim_get_current_buf(), vim.api.nvim_win_get_cursor(0) }
  picks = { "Show what would be lost" }
  vim.lsp.buf.code_action()
  wait_for("the diff", function()
    return vim.bo.filetype == "diff" and vim.fn.search("notes.md") > 0
  end)
  vim.api.nvim_set_current_buf(place[1])
  vim.api.nvim_win_set_cursor(0, place[2])
  prompts = {}

  picks = { "Force remove worktree search", "Cancel" }
  vim.lsp.buf.code_action()
  wait_for("the question", function()
    return #prompts == 2
  end)
  assert(prompts[2]:find("notes.md", 1, true), "the question should name the work")

  picks = { "Force remove worktree search", "Force remove" }
  vim.lsp.buf.code_action()
  wait_for("the removal", function()
    return #prompts == 4 and not warning_on("search")
  end)
  assert(not vim.uv.fs_stat(dirty))

  vim.cmd("Worktidy undo")
  wait_for("the undo", function()
    return warning_on("search") ~= nil
  end)

  vim.cmd.edit(clean .. "/no-file-type")
  vim.api.nvim_set_current_line("unsaved")
  wait_for("the unsaved buffer's effect", function()
    return not warning_on("login")
  end)
  vim.cmd("bdelete!")
  wait_for("the warning's return", function()
    return warning_on("login") ~= nil
  end)

  picks = { "Remove" }
  vim.cmd('Worktidy cleanupPhase {"phase": 3}')
  wait_for("the cleanup", function()
    return #prompts == 5 and not warning_on("login")
  end)
end

vim.api.nvim_create_autocmd("VimEnter", {
  callback = vim.schedule_wrap(function()
    local passed, failure = xpcall(story, debug.traceback)
    io.stdout:write(passed and "passed\n" or failure)
    vim.cmd(passed and "qall!" or "cquit!")
  end),
})
