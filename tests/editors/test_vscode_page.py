"""The details page, and the files in the trash."""

import base64
import re
import shutil
from pathlib import Path

from playwright.sync_api import expect

from editors.code_server import wait_for
from support import apps, trash
from support.repo import Repo, days_ago

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
MARKUP = "a <img src=x><b>bold [link](command:workbench.action.openSettings) $(bug) &amp;"


def session(repo, name, title, prompt="Please do it"):
    at = repo.path / ".claude/worktrees" / name
    tree = repo.worktree(name, f"worktree-{name}", at=at, env=days_ago(9), merged="squash")
    apps.transcript(at, apps.prompt(at, prompt), {"type": "ai-title", "aiTitle": title})
    return tree


def test_the_page_follows_its_row_survives_a_reload_and_works_by_keyboard(vscode, repo, tmp_path):
    blog = Repo.create(tmp_path / "blog")
    ours, theirs = session(repo, "a1", "Fix the build"), session(blog, "b2", "Fix the build", MARKUP)
    code = vscode(tmp_path)
    code.show_view()
    page, keys = code.details, code.page.keyboard

    code.click(code.row("a1"), page.locator(".labels", has_text="shop"))
    expect(page.locator("h1")).to_have_text("Fix the build")
    expect(page.get_by_role("status")).to_contain_text("can be removed: merged into main")
    expect(page.get_by_text("Nothing is using it")).to_be_hidden()
    code.click(code.row("b2"), page.locator(".labels", has_text="blog"))

    theirs.write(f"{MARKUP}.md", "only-here\n")
    expect(page.get_by_role("status")).to_contain_text("holds work")
    expect(page.locator(".buttons button").first).to_have_text("Archive")
    expect(page.locator(".quote")).to_contain_text(MARKUP)
    file = page.get_by_role("button", name=f"{MARKUP}.md")
    expect(file).to_be_visible()
    expect(page.locator("img, b, a, .codicon-bug")).to_have_count(0)
    policy = code.webview.locator("meta[http-equiv=Content-Security-Policy]").get_attribute("content")
    assert policy.startswith("default-src 'none'") and "unsafe" not in policy

    page.locator("summary", has_text="Files at risk").focus()
    keys.press("ArrowDown")
    expect(file).to_be_focused()
    keys.press("Enter")
    expect(code.diff).to_contain_text("only-here")
    theirs.write(f"{MARKUP}.md", "edited-since\n")
    expect(code.diff).to_contain_text("edited-since")
    page.locator("summary", has_text="Checks passed").press("Enter")
    expect(page.get_by_text("Nothing is using it")).to_be_visible()

    code.reload()
    expect(code.diff).to_contain_text("edited-since")
    expect(page.get_by_text("Nothing is using it")).to_be_visible()
    code.press("All changes", page)
    expect(code.changes).to_contain_text("edited-since")
    code.reload()
    expect(file).to_be_visible()
    expect(code.page.locator(".tab", has_text="Worktidy:")).to_have_count(0)

    page.get_by_role("button", name="Force remove").press("Enter")
    code.press("Force remove")
    expect(page.get_by_role("status")).to_contain_text("in the trash")
    assert (ours.path.exists(), theirs.path.exists()) == (True, False)
    code.press("Restore", page)
    expect(file).to_be_visible()

    shutil.rmtree(ours.path)
    expect(code.row("a1")).to_contain_text("deleted")
    code.click(code.row("a1"), page.get_by_text("this deleted worktree"))


def test_any_file_in_the_trash_opens_and_is_saved(workspace, repo):
    tree, latin = session(repo, "a1", "Draw a logo"), "café au lait\n".encode("latin-1")
    tree.write("logo.png", PNG)
    tree.write("menu.txt", latin)
    trash.archive(repo, tree)
    number = trash.archive(repo, repo.worktree("lost"))
    next(trash.folder(repo).glob(f"journal/*{number}.json")).unlink()
    code = workspace(repo.path)

    item = code.row("Draw a logo", code.trash)
    expect(item).to_contain_text(re.compile(r"\d kB"))
    code.click(item, code.row("menu.txt", code.trash))
    code.click(code.row("menu.txt", code.trash), code.line("lait"))
    code.click(code.row("logo.png", code.trash), code.webview.locator("img"))
    expect(code.webview.locator("img")).to_have_js_property("naturalWidth", 1)
    code.screenshot("trash-picture")

    code.act(code.row("menu.txt", code.trash), "Save As…", code.picker)
    expect(code.choice("..")).to_be_visible()
    expect(field := code.picker.locator("input[type=text]")).to_have_value(re.compile("/menu.txt$"))
    copy = Path(field.input_value())
    code.press("OK", code.picker)
    wait_for(lambda: copy.exists() and copy.read_bytes() == latin)

    code.act(code.row("Unreadable cleanup", code.trash), "Delete for good", code.dialog)
    code.press("Delete for good")
    expect(code.row("Unreadable cleanup", code.trash)).to_have_count(0)


def test_all_reasons_are_a_page_that_leads_to_each_row(workspace, repo):
    for name in ("cart", "login", "search"):
        repo.worktree(name, phase=3, merged="squash").write(f"{name}.md")
    code = workspace(repo.path)
    code.expect_warnings(3)

    code.run("Worktidy: Clean up phase")
    code.choice("phase 3").click()
    code.press("Show all reasons", code.notification("Kept"))

    expect(code.details.locator("h1")).to_have_text("What was kept")
    expect(code.details.get_by_role("button", name=re.compile("untracked file"))).to_have_count(3)
    code.screenshot("reasons")
    code.details.get_by_role("button", name="search.md").click()
    expect(code.details.locator("h1")).to_have_text("Add search")
