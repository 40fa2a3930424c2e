import re

import pytest
from lsprotocol import types

from lsp import records
from lsp.client import line_of, until

pytestmark = pytest.mark.slow


async def test_a_hover_tells_all_about_a_claim(repo, editor):
    tree = repo.worktree("login", "phase-3/login", phase=3)
    commit = repo.land(tree.branch)
    tree.write("notes.md", "x" * 2_000_000)
    user = await editor(repo)
    row = user.diagnostics()[0].range.start.line

    async def measured():
        text = await user.hover(repo.registry_file, row)
        return "being measured" not in text and text

    text = await until(measured)

    names, verdict, reasons, facts = text.split("\n\n")
    assert names == "**Add login**  \nWorktree `login` on branch `phase-3/login`"
    assert (verdict, "notes.md" in reasons) == ("**Holds work**", True)
    assert re.fullmatch(r"gsd-ralph, phase 3 · .*touched .* · 2\.0 MB  \n`.*login`", facts)
    assert re.search(f"into main a[st] {commit[:7]}", text)
    assert await user.hover(repo.registry_file, 0) == ""


async def test_names_never_become_links(repo, editor):
    name = "```[x](command:quit)$(bug)"
    repo.worktree("odd", at=repo.path.parent / name, phase=3, merged="squash")
    user = await editor(repo)
    row = user.diagnostics()[0].range.start.line

    text = await user.hover(repo.registry_file, row)
    fixes = await user.fixes(repo.registry_file, row)
    await user.take(next(iter(fixes.values())))

    assert f"Worktree ```` {name} ````" in text
    assert not any("$(" in title for title in fixes)
    for said in (user.questions[0].message, user.messages[0]):
        assert "command:quit" in said
        assert "](" not in said


async def test_a_client_without_markdown_gets_plain_text(repo, phase, editor):
    wishes = types.HoverClientCapabilities(content_format=[types.MarkupKind.PlainText])
    capabilities = types.ClientCapabilities(text_document=types.TextDocumentClientCapabilities(hover=wishes))
    user = await editor(repo, capabilities=capabilities)

    text = await user.hover(repo.registry_file, user.warns_of("login")[0].range.start.line)

    assert text.startswith("Add login\nWorktree login on branch phase-3/login\n\nSafe to remove\n")


async def test_each_phase_has_a_lens_that_cleans_it_up(repo, phase, editor):
    going = repo.worktree("going", phase=4)
    user = await editor(repo)
    user.open(repo.registry_file)

    three, four = await user.lenses(repo.registry_file)

    assert three.command.title.startswith("Clean up phase 3 (")
    assert four.command.title == "Clean up phase 4 (1 active)"
    assert four.range.start.line == line_of(repo.registry_file, '"4"')
    assert "`going`\n\n**Active**" in await user.hover(repo.registry_file, four.range.start.line)
    await until(lambda: user.lens_refreshes == 1)
    await user.take(three)
    assert (phase[0].path.exists(), going.path.exists()) == (False, True)
    await until(lambda: user.lens_refreshes > 1)


async def test_a_done_plan_has_a_lens_that_cleans_up(repo, editor):
    tree = repo.worktree("login", merged="squash")
    plan = records.plan(repo, "done", "login", tree)
    user = await editor(repo)
    user.open(plan)
    user.type(plan, "A new first line\n")

    [lens] = await user.lenses(plan)

    assert lens.range.start.line == line_of(plan, "Worktree Path") + 1
    await user.take(lens)
    assert not tree.path.exists()
    assert plan.exists()
