"""The details page and the view of the trash, as the server sends them."""

import shutil

import pytest
from pygls.exceptions import JsonRpcException

from lsp.client import until
from support import apps, trash
from support.repo import days_ago
from worktidy.core.model import Problem
from worktidy.core.results import BatchResult
from worktidy.lsp.commands import messages
from worktidy.present.summary import Summary


async def details(user, name):
    return await user.request("worktidy/details", {"id": user.row(name)["id"]})


def sections(page):
    return {each["title"]: each for each in page["sections"]}


async def test_the_page_leads_with_what_decides_and_each_file_has_its_diff(repo, editor):
    tree = repo.worktree("vat", "worktree-vat", at=repo.path / ".claude/worktrees/vat", env=days_ago(9))
    apps.transcript(tree.path, apps.prompt(tree.path, "Round the VAT\nper line"))
    tree.write("docs/notes.md", "only here\n")
    (tree.path / "README.md").unlink()
    user = await editor(repo, custom=True)

    page = await details(user, "vat")

    found = sections(page)
    assert list(found)[:4] == ["Files at risk", "Commits", "Committed changes", "What the agent was asked"]
    assert page["row"]["conclusion"].startswith("This worktree is not finished: touched")
    assert found["Checks passed"]["isOpen"] is False
    files = found["Files at risk"]["entries"] + found["Committed changes"]["entries"]
    changes = [page["changes"][each["change"]] for each in files]
    assert [
        (f["label"], f["status"], c["before"], c["after"]) for f, c in zip(files, changes, strict=True)
    ] == [
        ("README.md", "deleted", "shop\n", None),
        ("notes.md", "untracked", None, "only here\n"),
        ("vat.txt", "+1 -0", None, "vat\n"),
    ]
    asked, resume = found["What the agent was asked"]["entries"]
    assert (asked["description"], resume["kind"]) == ("Round the VAT\nper line", "command")


async def test_a_page_corrects_the_view_and_is_null_once_its_item_has_gone(repo, editor):
    repo.commit({"src/deep/app.py": "1\n"})
    tree = repo.worktree("login", phase=3, merged="squash")
    user = await editor(repo, custom=True)
    identity = user.row("login")["id"]
    assert user.row("login")["conclusion"].startswith("This worktree can be removed: merged into main")

    tree.write("src/deep/app.py", "edited\n")
    assert (await details(user, "login"))["row"]["actions"][:2] == ["archive", "forceRemove"]
    await until(lambda: user.row("login")["brief"] == "edited files")

    await user.run("remove", ids=["login"], force=True)
    assert await user.request("worktidy/details", {"id": identity}) is None


async def test_a_worktree_that_was_deleted_by_hand_says_so(repo, editor):
    shutil.rmtree(repo.worktree("login", phase=3, merged="squash").path)
    user = await editor(repo, custom=True, settings={"autoCleanup": False})

    row = (await details(user, "login"))["row"]

    assert (row["brief"], row["isDeleted"], row["actions"]) == ("deleted", True, ["remove"])
    assert row["conclusion"].startswith("What is left of this deleted worktree can be removed")


async def test_all_reasons_come_as_a_page_whose_rows_have_details(repo, editor):
    for name in "abc":
        repo.worktree(name, phase=3, merged="squash").write(f"{name}.md")
    page = messages.reasons_as_page(
        Summary(BatchResult({repo.path: trash.cleanup(repo, "3", force=False)}, is_single=True))
    )
    user = await editor(repo, custom=True)

    entries = [entry for section in page["sections"] for entry in section["entries"]]

    assert [(each["label"], each["description"].split("\n")[0]) for each in entries] == [
        (f"Add {name}", f"1 untracked file: {name}.md") for name in "abc"
    ]
    assert (await user.request("worktidy/details", entries[0]["row"]))["row"]["name"] == "a"


def test_all_reasons_name_every_repository_that_was_skipped(tmp_path):
    skipped = tuple(Problem(tmp_path / name, f"{name} cannot be read") for name in "abcd")
    batch = BatchResult({}, skipped)

    [button] = messages.buttons_after(batch)

    [notes] = button.fields["reasons"]["sections"]
    assert [each["label"].split(": ")[-1] for each in notes["entries"]] == [
        f"{name} cannot be read." for name in "abcd"
    ]
    assert "d cannot be read" in messages.reasons_as_markdown(button.reasons)


async def test_the_trash_lists_all_that_takes_space(repo, editor):
    emptied, orphaned, kept = (
        repo.worktree(n, phase=3, merged="squash") for n in ("emptied", "lost", "kept")
    )
    repo.git("config", "core.excludesFile", str(repo.write(".git/ignored", "*.log\n")))
    emptied.write("build.log", "saved\n")
    trash.take_to("deleted", repo, emptied)
    number = trash.archive(repo, orphaned)
    for journal in trash.folder(repo).glob(f"journal/*{number}.json"):
        journal.unlink()
    user = await editor(repo, custom=True)
    await user.run("remove", ids=[str(kept.path)])

    user.notify("worktidy/wantSizes", {"wanted": True})
    await until(lambda: user.repositories[0]["trash"][0]["held"])

    [shop] = user.repositories
    [restorable], [remains], [unreadable] = shop["trash"], shop["remains"], shop["unreadableTrash"]
    assert [(each["rows"][0]["title"], each["rows"][0]["stage"]) for each in (restorable, remains)] == [
        ("Add kept", "trashed"),
        ("Add emptied", "saved"),
    ]
    assert all(
        (restorable["rows"][0]["size"], remains["held"], remains["rows"][0]["size"], unreadable["held"])
    )
    for each in (remains, unreadable):
        await user.run("trash.empty", operation=each["id"], force=True)
    assert (user.repositories[0]["remains"], user.repositories[0]["unreadableTrash"]) == ([], [])


async def test_any_file_is_saved_from_the_trash_and_none_is_overwritten(repo, editor, tmp_path):
    tree, content = repo.worktree("model"), b"\xff\0caf\xe9" * 3_000_000  # more than JSON carries
    tree.write("weights.bin", content)
    file = {"operation": trash.archive(repo, tree), "item": "model", "file": "weights.bin"}
    user = await editor(repo, custom=True)

    await user.request("worktidy/saveTrashed", file | {"to": str(tmp_path / "copy")})

    for wrong, cause in (
        ({"file": "model.txt", "to": str(tmp_path / "copy")}, "File exists"),
        ({"file": "none.txt", "to": str(tmp_path / "other")}, "none.txt"),
        ({"to": "relative"}, "absolute"),
    ):
        with pytest.raises(JsonRpcException, match=cause):
            await user.request("worktidy/saveTrashed", file | wrong)
    assert ((tmp_path / "copy").read_bytes() == content, (tmp_path / "other").exists()) == (True, False)
