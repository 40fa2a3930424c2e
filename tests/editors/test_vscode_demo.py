"""The sample that `npm start` opens. Its screenshot, demo.png, is the one in docs/images."""

from pathlib import Path

from playwright.sync_api import expect

from support.repo import Repo, worktidy


def test_the_sample_shows_what_is_safe_and_what_holds_work(vscode, tmp_path):
    repo = Repo(Path(worktidy("demo", tmp_path / "sample", "--json", cwd=tmp_path).json["repository"]))
    # Relative paths mean the same, and keep this machine's folders out of the picture.
    repo.registry_file.write_text(repo.registry_file.read_text().replace(str(repo.path.parent), ".."))
    code = vscode(repo.path, scale=1.5, settings={"worktidy.autoCleanup": False})
    code.status_item.click()
    code.trash.locator(".pane-header").click()
    code.expect_verdict("shop-p3-01", "safe to remove")
    code.expect_verdict("shop-p3-03", "holds work")

    edge = code.page.locator(".part.sidebar").bounding_box()
    code.page.mouse.move(edge["x"] + edge["width"], 400)
    code.page.mouse.down()
    code.page.mouse.move(620, 400)
    code.page.mouse.up()
    code.open_file(repo.registry_file)
    expect(code.page.locator(".codelens-decoration").first).to_contain_text("Clean up phase")
    expect(code.row("shop-p3-01")).to_contain_text("B")
    code.quick_fixes("shop-p3-03", "Force remove")
    assert code.page.locator(".monaco-workbench").inner_text().count(str(tmp_path)) == 0
    code.screenshot("demo")
