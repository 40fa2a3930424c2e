"""The rows of a view, and what can be done with any selection of them."""

import json
import shutil

import pytest
from pygls.exceptions import JsonRpcException

from lsp import records
from lsp.client import line_of, until
from support import apps, pilot
from support.repo import Repo, days_ago

pytestmark = pytest.mark.slow


def rows(user):
    return {row["name"]: row for repository in user.repositories for row in repository["rows"]}


def tickets(user, *names):
    return [rows(user)[name]["ticket"] for name in names]


def outline(repository, key="byAction"):
    titles = {row["id"]: row["title"] for row in repository["rows"]}

    def of(child):
        return titles[child] if isinstance(child, str) else {child["label"]: list(map(of, child["children"]))}

    return {section["label"]: list(map(of, section["children"])) for section in repository[key]}


def flat(section):
    return [i for child in section["children"] for i in ([child] if isinstance(child, str) else flat(child))]


def session(repo, name, title, **options):
    at = repo.path / ".claude/worktrees" / name
    tree = repo.worktree(name, f"worktree-{name}", at=at, env=days_ago(9), **options)
    apps.record("claude-code", repo.path, tree, title)
    return tree


async def test_rows_are_grouped_by_what_to_do_and_by_owner(repo, phase, editor):
    repo.worktree("done", merged="squash")
    repo.worktree("going")
    for number in range(4):
        repo.git("branch", f"old-{number}", "done", env=days_ago(20))
    user = await editor(repo, custom=True)
    [shop] = user.repositories

    groups = outline(shop)
    assert list(groups) == ["Ready to remove", "Needs a look", "Still in use"]
    assert groups["Needs a look"] == ["Add search"]
    assert [next(iter(each)) if isinstance(each, dict) else each for each in groups["Ready to remove"]] == [
        "done",  # made by hand, so it goes by its branch
        "Add login",
        "4 branches",
    ]
    assert [(s["count"], s["amount"], s["tally"], s["action"]) for s in shop["byAction"]] == [
        (6, "6 items", "6 safe to remove", "cleanup"),
        (1, "1 worktree", "1 holds work", "archive"),
        (1, "1 worktree", "1 active", "refresh"),
    ]
    assert outline(shop, "byOwner")["gsd-ralph"] == [{"phase 3": ["Add login", "Add search"]}]
    assert list(outline(shop, "byOwner")) == ["gsd-ralph", "No owner"]
    assert (shop["cleanable"], shop["withWork"], shop["summary"]) == (6, 1, "6 safe to remove, 1 holds work")
    user.open(repo.registry_file)
    [lens] = await user.lenses(repo.registry_file)
    assert shop["phases"][0]["tally"] == "1 safe to remove, 1 holds work" in lens.command.title


async def test_each_heading_is_true_of_its_rows(repo, editor):
    records.orc_worktree(repo, "TASK-001", "failed")
    records.ralph_cycle(repo, complete=True)
    repo.worktree("release", merged="squash")
    user = await editor(repo, custom=True, settings={"protect": ["release"]})
    [shop] = user.repositories

    briefs = {row["id"]: row["brief"] for row in shop["rows"]}
    listed = {each["label"]: {briefs[child] for child in flat(each)} for each in shop["byAction"]}
    assert listed == {"Needs a look": {"failed"}, "State files": {"finished"}, "Protected": {"protected"}}


async def test_each_row_goes_on_the_terms_that_the_user_saw(repo, editor):
    safe, edited, dirty, resumed = (
        repo.worktree(n, merged="squash") for n in ("safe", "edited", "dirty", "resumed")
    )
    lasting = repo.worktree("lasting", "develop", merged="squash")
    dirty.write("notes.md")
    user = await editor(repo, custom=True)
    chosen = tickets(user, "safe", "edited", "dirty", "resumed")
    edited.write("new.md")
    resumed.commit({"more.txt": "more\n"})

    await user.run("rows.remove", rows=chosen)

    assert [tree.path.exists() for tree in (safe, edited, dirty, resumed, lasting)] == [
        False,
        True,
        False,
        True,
        True,
    ]
    assert repo.branches() == ["develop", "edited", "main", "resumed"]
    [question] = user.questions
    assert [each["title"] for each in question["atRisk"]] == ["dirty"]
    assert "new.md" in question["summary"]


async def test_each_row_is_archived_on_the_terms_that_the_user_saw(repo, editor):
    safe, edited, dirty, resumed = (
        repo.worktree(n, merged="squash") for n in ("safe", "edited", "dirty", "resumed")
    )
    going = repo.worktree("going", commit=False)
    dirty.write("notes.md")
    user = await editor(repo, custom=True)
    chosen = tickets(user, "safe", "edited", "dirty", "resumed", "going")
    edited.write("new.md")
    resumed.commit({"more.txt": "more\n"})

    result = await user.run("rows.archive", rows=chosen)

    assert sorted(item["name"] for item in result["kept"]) == ["edited", "resumed"]
    assert [tree for tree in (safe, edited, dirty, resumed, going) if tree.path.exists()] == [edited, resumed]
    assert repo.branches() == ["dirty", "edited", "going", "main", "resumed", "safe"]


async def test_force_on_one_row_takes_no_branch_that_was_not_chosen(repo, editor):
    dirty, staging = repo.worktree("dirty", merged="squash"), repo.worktree("trial", "staging")
    dirty.write("notes.md")
    user = await editor(repo, custom=True)
    [worktree] = [row for row in user.repositories[0]["rows"] if row["name"] == "trial"]
    # As it is given while the branch has a row of its own.
    ticket = json.dumps(json.loads(worktree["ticket"])[:3])

    await user.run("rows.remove", rows=[*tickets(user, "dirty"), ticket])

    assert (dirty.path.exists(), staging.path.exists(), repo.branches()) == (
        False,
        False,
        ["main", "staging"],
    )


async def test_a_group_takes_only_what_is_safe_and_its_last_row_takes_the_signals(repo, phase, editor):
    user = await editor(repo, custom=True)
    signal = repo.path / ".ralph/merge-signals/phase-3-complete"

    await user.run("rows.remove", rows=tickets(user, "login", "search"), onlySafe=True)
    assert ([tree.path.exists() for tree in phase], signal.exists()) == ([False, True], True)
    await user.run("rows.remove", rows=tickets(user, "search"))

    assert (rows(user), signal.exists()) == ({}, False)
    trashed = {row["title"]: row for each in user.repositories[0]["trash"] for row in each["rows"]}
    assert (trashed["Add login"]["work"], "notes.md" in trashed["Add search"]["work"]) == (None, True)
    for wrong in ([], ["login"], ['["/", "all", "x"]']):
        with pytest.raises(JsonRpcException, match="ticket"):
            await user.run("rows.remove", rows=wrong)


async def test_a_parent_folder_shows_what_is_below_with_one_question_and_one_undo(tmp_path, editor):
    one, two = (Repo.create(tmp_path / "src" / place / "shop") for place in ("mine", "theirs"))
    trees = [each.worktree(name, merged="squash") for each, name in ((one, "a"), (two, "b"), (two, "c"))]
    deleted = one.worktree("deleted", merged="squash")
    entry = deleted.entry
    shutil.rmtree(deleted.path)
    user = await editor(tmp_path / "src", custom=True, wait=False)
    await until(lambda: len(rows(user)) == 4 and all(row["actions"] for row in rows(user).values()))
    assert [each["name"] for each in user.repositories] == ["mine/shop", "theirs/shop"]

    await user.run("rows.archive", root=str(two.path), rows=tickets(user, "c"))
    assert user.questions[0]["title"].startswith("theirs/shop: Archive")
    await user.offer("theirs/shop: Archived")
    await user.run("rows.remove", rows=tickets(user, "a", "b"))
    assert "mine/shop: 1 worktree" in user.questions[1]["summary"]
    assert not any(tree.path.exists() for tree in trees)
    _, press = await user.offer("Removed 2 worktrees")
    press("Undo")

    await until(lambda: any("Restored 2 worktrees" in each for each in user.messages))
    assert [tree.path.exists() for tree in trees] == [True, True, False]
    assert entry.exists(), "nothing is automatic in a repository that is only shown"


async def test_the_whole_machine_is_shown_while_it_is_wanted(repo, home, editor):
    blog, gone = Repo.create(home / "src/blog"), Repo.create(home / "src/gone")
    draft, stray = blog.worktree("draft", merged="squash"), gone.worktree("idea")
    shutil.rmtree(gone.path)
    user = await editor(repo, custom=True)

    user.notify("worktidy/wantSizes", {"wanted": True, "everywhere": True})
    await until(lambda: len(rows(user)) == 2 and all(row["actions"] for row in rows(user).values()))
    assert [each["isElsewhere"] for each in user.repositories] == [False, True, True]
    assert user.diagnostics() == []
    assert (await user.run("status"))["repository"] == str(repo.path)
    about = {"root": user.repositories[2]["root"], "id": rows(user)["idea"]["id"], "compare": True}
    assert "idea.txt" in [each["name"] for each in (await user.request("worktidy/loss", about))["changes"]]
    await user.run("rows.archive", rows=tickets(user, "draft", "idea"))
    assert (draft.path.exists(), stray.path.exists(), "idea" in rows(user)) == (False, False, False)

    user.notify("worktidy/wantSizes", {"wanted": True})
    await until(lambda: len(user.repositories) == 1)


async def test_every_change_comes_as_two_texts(repo, editor):
    tree = repo.worktree("vat")
    repo.commit({"later.txt": "on main\n"})
    tree.git("merge", "-q", "main")
    tree.write("README.md", "staged\n")
    tree.git("add", "README.md")
    tree.write("README.md", "edited\n")
    (tree.path / "vat.txt").unlink()
    tree.write("logo.png", b"\0\1")
    for number in range(261):
        tree.write(f"new/{number}.py", f"{number}\n")
    user = await editor(repo, custom=True)

    loss = await user.request("worktidy/loss", {"id": rows(user)["vat"]["id"], "compare": True})

    changes = {(each["layer"], each["name"]): (each["before"], each["after"]) for each in loss["changes"]}
    assert [changes.pop(("not committed", f"new/{n}.py")) for n in range(261)] == [
        (None, f"{n}\n") for n in range(261)
    ]
    assert changes == {
        ("not committed", "README.md"): ("staged\n", "edited\n"),
        ("not committed", "logo.png"): (None, "(binary: 2 B)"),
        ("not committed", "vat.txt"): ("vat\n", None),
        ("staged", "README.md"): ("shop\n", "staged\n"),
        ("committed", "vat.txt"): (None, "vat\n"),
    }
    assert loss["text"].startswith("Add vat\n")
    assert ("new/260.py" in loss["text"], "worktidy " in loss["text"]) == (True, False)


async def test_any_editor_gets_the_title_archive_and_show(repo, phase, editor):
    user = await editor(repo)
    row = line_of(repo.registry_file, str(phase[1].path))
    assert user.warns_of('"Add search"')
    assert "Add search" in await user.hover(repo.registry_file, row)
    fixes = await user.fixes(repo.registry_file, row)

    await user.take(fixes["Show what would be lost in search"])
    [shown] = user.client.shown_documents
    with open(shown.uri.removeprefix("file://")) as file:
        assert "+only here" in file.read()
    await user.take(fixes["Archive worktree search"])
    assert (phase[1].path.exists(), phase[1].branch in repo.branches()) == (False, True)


async def test_a_running_phase_is_said_first_and_all_reasons_are_a_click_away(repo, editor):
    repo.worktree("merged", phase=4, merged="squash")
    for name in "abc":
        repo.worktree(name, phase=4).write(f"{name}.md")
    user = await editor(repo, custom=True)

    await user.run("cleanupPhase", phase=4)
    assert user.questions[0]["title"].startswith("Phase 4 is still running.")
    _, press = await user.offer("Kept")
    press("Show all reasons")

    [shown] = await until(lambda: user.client.shown_documents)
    with open(shown.uri.removeprefix("file://").replace("%20", " ")) as file:
        text = file.read()
    assert all(f"{name}.md" in text for name in "abc")


async def test_a_terminal_command_becomes_a_button(repo, editor):
    deleted = repo.worktree("deleted", phase=3, merged="squash")
    entry = deleted.entry
    shutil.rmtree(deleted.path)
    user = await editor(repo, custom=True)
    await user.offer("deleted by hand")

    await user.run("undo")

    offer, press = await user.offer("there is an automatic cleanup")
    assert "worktidy" not in offer.message
    press("Restore")
    await until(entry.exists)


async def test_an_undo_that_meets_a_clash_offers_to_try_again(repo, editor):
    tree = repo.worktree("login", merged="squash")
    repo.run("remove", "login", "--yes")
    tree.write("newer.txt")
    user = await editor(repo, custom=True)

    await user.run("undo")

    offer, press = await user.offer("exists again")
    assert "worktidy " not in offer.message
    shutil.rmtree(tree.path)
    press("Try again")
    await until((tree.path / "login.txt").exists)


async def test_an_undo_offers_to_move_aside_what_the_editor_saved(repo, editor):
    tree = repo.worktree("login", merged="squash")
    repo.run("remove", "login", "--yes")
    tree.write("login.txt", "saved too late")
    user = await editor(repo, custom=True)

    await user.run("undo")

    _, press = await user.offer("exists again")
    press("Move it aside and restore")
    await until((tree.path / ".git").exists)
    assert (tree.path.with_name("login-new") / "login.txt").read_text() == "saved too late"


async def test_the_force_dialog_has_a_line_for_each_file_with_its_state(repo, editor):
    tree = repo.worktree("login", merged="squash")
    tree.write("notes.md")
    (tree.path / "login.txt").unlink()
    user = await editor(repo, custom=True)

    await user.run("remove", ids=["login"], force=True)

    assert "\n    login.txt (deleted)\n    notes.md (untracked)\n" in user.questions[0]["summary"]


async def test_the_dialog_shows_the_before_remove_command_as_it_will_run(repo, editor):
    repo.worktree("login", phase=3, merged="squash")
    settings = {"autoCleanup": False, "beforeRemove": "echo `pwd`"}
    user = await editor(repo, custom=True, settings=settings, answer=None, env={"WORKTIDY_TRUST_EDITOR": "1"})

    await user.run("cleanup")

    assert "First echo `pwd` (before_remove) runs" in user.questions[0]["summary"]


async def test_a_refusal_offers_its_way_on_without_a_flag(repo, editor):
    tree = pilot.started(repo, "login")
    tree.git("switch", "-c", "other")
    user = await editor(repo, custom=True)

    with pytest.raises(Exception, match="close it without merging"):
        await user.run("close", subject="login")

    offer, press = await user.offer("was started on")
    assert "--" not in offer.message
    press("Close without merging")
    await until(lambda: not tree.path.exists())


async def test_a_title_that_looks_like_a_command_stays_text(repo, editor):
    title = "Run `worktidy trash empty --force`"
    tree = repo.worktree("login", phase=3, commit=False)
    repo.land(tree.commit({"login.txt": "x\n"}, title), "merge")
    repo.complete(3)
    user = await editor(repo, custom=True, settings={"autoCleanup": False})

    await user.run("remove", ids=["login"])

    assert title in user.questions[0]["summary"]
    assert [action.title for action in (await user.offer("Removed"))[0].actions] == ["Undo"]


async def test_plans_to_start_worktrees_to_close_and_folders_to_exclude(repo, editor):
    pilot.plan(repo, "add_cart", text="# A cart\n")
    session(repo, "a1f", "Fix the VAT")
    repo.worktree("beside")
    user = await editor(repo, custom=True)

    [shop] = user.repositories
    assert [plan["title"] for plan in shop["plans"]] == ["A cart"]
    assert (rows(user)["a1f"]["title"], "close" in rows(user)["a1f"]["actions"]) == ("Fix the VAT", True)
    assert shop["nests"] == [(repo.path / ".claude/worktrees").as_uri()]
