"""The commonest case, at the default size. Its screenshot crowd-changes.png is the one in docs/images."""

import itertools
import json
import re
from pathlib import Path

from playwright.sync_api import expect

from contract.sample import backdate
from editors.code_server import wait_for
from editors.workbench import FOR_DOCS
from support import apps
from support.repo import Repo, days_ago
from support.trash import with_modules

VERBS = ("Speed up", "Add tests for", "Translate", "Refactor")
THINGS = ("the cart", "product search", "the checkout", "order emails", "invoices", "the login page")
LAST_WORDS = "Totals now round to whole cents. I began a test, and have not committed it."
VAT = """RATE = Decimal("0.19")


def gross(net):
    return {}
"""


def crowd(repo):
    """27 sessions of Claude Code, and 200 old branches."""
    old = days_ago(9)
    repo.commit({"shop/vat.py": VAT.format("net * (1 + RATE)"), ".gitignore": "node_modules/\n.claude/\n"})

    def session(number, title, env=old, **options):
        name = f"agent-a{number * 2654435761 % 16**7:07x}"
        tree = repo.worktree(
            name, f"worktree-{name}", at=repo.path / ".claude/worktrees" / name, env=env, **options
        )
        apps.record("claude-code", repo.path, tree, title)
        return tree

    titles = (" ".join(words) for words in itertools.product(VERBS, THINGS))
    trees = [session(number, title, merged="merge") for number, title in enumerate(titles, 1)]
    for number, tree in enumerate(trees[:3]):
        with_modules(tree, 3_000_000 * (number + 1))
    vat = session(30, "Fix the VAT rounding", commit=False)
    repo.land(
        vat.commit({"shop/vat.py": VAT.format("round(net * (1 + RATE), 2)")}, "Round to cents", old), "merge"
    )
    vat.write("tests/test_vat.py", "def test_half_a_cent():\n    assert gross(D('0.5')) == D('0.60')\n")
    said = {"role": "assistant", "content": [{"type": "text", "text": LAST_WORDS}]}
    apps.transcript(
        vat.path,
        apps.prompt(vat.path, "Invoices are a cent off when the VAT ends in half a cent. Please fix it."),
        {"type": "assistant", "cwd": str(vat.path), "message": said},
        {"type": "ai-title", "aiTitle": "Fix the VAT rounding"},
    )
    session(31, "Try a new price table", merged="merge").write("notes.md", "only here\n")
    session(32, "Dark mode", env=None)
    start = repo.git("rev-list", "--max-parents=0", "main")
    updates = "".join(f"create refs/heads/worktree-agent-b{number:07x} {start}\n" for number in range(200))
    repo.git("update-ref", "--stdin", input=updates, env=old)
    for folder in (repo.path / ".claude", repo.path / ".git/worktrees", Path.home() / ".claude"):
        backdate(folder, 9)
    return trees, vat


def test_dozens_of_sessions_and_hundreds_of_branches(vscode, repo, home):
    trees, vat = crowd(repo)
    Repo.create(home / "src/blog").worktree("draft", merged="squash")
    code = vscode(repo.path)
    code.show_view()

    code.press("Exclude", code.notification("Exclude them from search"))
    settings = repo.path / ".vscode/settings.json"
    wait_for(lambda: settings.exists() and "watcherExclude" in settings.read_text())
    assert json.loads(settings.read_text())["search.exclude"] == {".claude/worktrees/**": True}
    code.page.keyboard.press("Escape")
    expect(code.row("Ready to remove")).to_contain_text(re.compile(r"224 items · \d.* MB"))
    expect(code.row("Still in use")).to_be_in_viewport()

    file = code.details.get_by_role("button", name="test_vat.py")
    code.click(code.row("Fix the VAT rounding"), file)
    expect(code.details).to_contain_text(LAST_WORDS)
    expect(code.details.get_by_role("status")).to_contain_text("holds work")
    code.hover(code.row("Try a new price table"), "notes.md")
    code.screenshot("crowd-dark")
    code.page.mouse.move(1000, 700)
    if FOR_DOCS:
        code.use_theme("Default High Contrast", "hc-black")
        expect(code.webview.locator("body.vscode-high-contrast")).to_be_visible()
        code.screenshot("crowd-contrast")
        code.use_theme("Light Modern", "vs")
        expect(code.webview.locator("body.vscode-light")).to_be_visible()
        code.screenshot("crowd-light")
    code.press("All changes", code.details)
    expect(code.changes).to_contain_text("test_half_a_cent")
    expect(code.changes).to_contain_text("round(net")
    code.screenshot("crowd-changes")

    code.use_title_button("Clean up all")
    expect(code.picker).to_contain_text("224 Selected")
    code.screenshot("crowd-untick")
    code.choice("Speed up the cart").click()
    code.press("OK", code.picker)
    code.press("Remove")
    code.expect_told("Removed 23 worktrees")
    assert [tree for tree in trees if tree.path.exists()] == trees[:1]

    code.act(code.row("Needs a look"), "Archive", code.dialog)
    code.screenshot("crowd-archive")
    code.press("Archive")
    code.expect_told("Archived")
    expect(code.changes).to_be_hidden()
    item = code.row("Fix the VAT rounding", code.trash).and_(code.page.locator("[aria-level='2']"))
    code.click(code.trash.get_by_role("treeitem").first, item)
    code.click(item, code.row("test_vat.py", code.trash))
    code.click(code.row("test_vat.py", code.trash), code.line("test_half_a_cent"))
    code.screenshot("crowd-trash")
    code.act(item, "Restore", code.row("Needs a look"))
    code.expect_told("Restored")
    assert (vat.path / "tests/test_vat.py").exists()
    expect(code.row("Try a new price table", code.trash).first).to_be_visible()

    code.run("Worktidy: Group by owner")
    expect(code.row("claude-code")).to_be_visible()
    code.use_title_button("Show the whole machine")
    expect(code.row("draft")).to_be_visible()
    code.screenshot("crowd-machine")
