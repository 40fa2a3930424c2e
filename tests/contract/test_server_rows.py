"""The server's rows, its commands for the trash and for many repositories, and its windows."""

import subprocess

import pytest

from contract import sample, shapes
from contract.shapes import by_repository, checked, codes, find, labels, many, row
from lsp.client import until
from support.repo import Repo

FIX = {"worktree fix", "branch worktree-fix"}
NETWORK = {"fetch": False, "pullRequests": False}


def rows_in(section):
    children = section["children"]
    return {each for child in children for each in ([child] if isinstance(child, str) else rows_in(child))}


async def test_rows(repo, editor):
    vat, fix, late = sample.with_old_notes(repo), *(sample.agent_worktree(repo, n) for n in ("fix", "late"))
    user = await editor(repo, custom=True)
    await user.run("refresh", **NETWORK)
    await until(lambda: row(user, "vat").get("verdict") == "has-work")
    shown = [row(user, name)["ticket"] for name in ("vat", "fix", "late")]

    [repository] = checked(user.inventories[-1], shapes.INVENTORY)["repositories"]
    [ready] = [section for section in repository["byAction"] if section["kind"] == "ready"]
    assert (ready["action"], rows_in(ready)) == ("cleanup", {row(user, n)["id"] for n in ("fix", "late")})
    assert (row(user, "fix")["isReady"], row(user, "vat")["isReady"]) == (True, False)
    assert repository["nests"] == [vat.path.parent.as_uri()]
    item = {"root": repository["root"], "id": row(user, "vat")["id"]}
    loss = checked(await user.request("worktidy/loss", item | {"compare": True}), shapes.LOSS)
    assert ("notes.md", None, "only here\n") in [
        (c["name"], c["before"], c["after"]) for c in loss["changes"]
    ]

    late.write("notes.md", "written after it was shown as safe\n")
    done = checked(await user.run("rows.remove", rows=shown, onlySafe=True), shapes.REMOVAL)
    assert labels(done["removed"]) == FIX
    done = checked(await user.run("rows.remove", rows=[shown[0], shown[2]]), shapes.REMOVAL)
    assert labels(done["removed"]) == {"worktree vat", "branch worktree-vat"}
    question = checked(user.questions[-1], shapes.CONFIRM, isFinal=False)
    assert item["id"] in [each["id"] for each in question["atRisk"]]
    await user.run("refresh")
    await until(lambda: row(user, "late")["verdict"] == "has-work")
    done = checked(await user.run("rows.archive", rows=[row(user, "late")["ticket"]]), shapes.REMOVAL)
    assert "archived" in codes(find(done["removed"], "worktree late"))
    assert not any(tree.path.exists() for tree in (vat, fix, late))

    await until(lambda: len(user.repositories[0]["trash"]) == 3)
    trash = checked(user.inventories[-1], shapes.INVENTORY)["repositories"][0]["trash"]
    assert [each["rows"][0]["stage"] for each in trash] == ["archived", "trashed", "trashed"]
    checked(await user.run("undo", only=[trash[1]["rows"][0]["id"]]), shapes.UNDO, operation="2")
    assert (vat.path / "notes.md").read_text() == "only here\n"
    await user.run("trash.empty", operation="3", force=True)
    checked(user.questions[-1], shapes.CONFIRM, isFinal=True)


async def test_show_archive_and_the_trash(repo, editor):
    sample.installed_packages(repo)
    vat = sample.with_old_notes(repo)
    user = await editor(repo)

    shown = await user.run("show", item="worktree-vat", diff=True, open=True, **NETWORK)
    assert "+only here" in checked(shown, shapes.SHOW, verdict="has-work")["diff"]
    await until(lambda: user.client.shown_documents)
    slim = checked(await user.run("slim", ids=["../web"], dryRun=True, **NETWORK), shapes.DISK)
    assert labels(slim["removed"]) == {"folder node_modules"}
    for command, values in {
        "cleanupPhase": {"phase": 1},
        "cleanup": {},
        "remove": {"ids": ["../web"]},
    }.items():
        preview = await user.run(command, free=True, dryRun=True, **values, **NETWORK)
        assert checked(preview, shapes.REMOVAL)["freed"] > 300_000
    checked(await user.run("cleanupPhase", phase=1, archive=True, dryRun=True), shapes.REMOVAL)
    preview = checked(await user.run("cleanup", archive=True, dryRun=True), shapes.REMOVAL)
    assert "archived" in codes(find(preview["removed"], "worktree vat"))

    checked(await user.run("archive", ids=[str(vat.path)], **NETWORK), shapes.REMOVAL, operation="1")
    contents = checked(await user.run("trash.show", item="vat", operation="1"), shapes.CONTENTS)
    assert "notes.md" in [file["name"] for file in contents["files"]]
    file = await user.run("trash.get", item="vat", file="notes.md", operation="1")
    checked(file, shapes.FILE, content="only here\n")
    checked(await user.run("undo", dryRun=True), shapes.UNDO, dry_run=True)
    assert not vat.path.exists()
    started = checked(await user.run("start", name="login"), shapes.START | {"owner": (shapes.OWNER, None)})
    assert started["branch"] in repo.branches()


@pytest.mark.usefixtures("at_home")
async def test_many_repositories(home, editor):
    shop, blog = (Repo.create(home / "code" / name) for name in ("shop", "blog"))
    trees = [sample.agent_worktree(repo, "fix") for repo in (shop, blog)]
    both = {"shop": FIX, "blog": FIX}
    user = await editor(shop, custom=True)

    for scope in ({"everywhere": True}, {"under": (home / "code").as_uri()}):
        status = checked(await user.run("status", **scope, **NETWORK), many(shapes.STATUS))
        assert by_repository(status, "items").keys() == both.keys()
        done = checked(await user.run("cleanup", **scope), many(shapes.REMOVAL))
        assert by_repository(done, "removed") == both
        assert len(checked(await user.run("trash.list", **scope), many(shapes.TRASH))["repositories"]) == 2
        item = str(trees[1].path)
        assert checked(await user.run("trash.show", item=item, **scope), many(shapes.CONTENTS))[
            "repositories"
        ]
        checked(await user.run("trash.get", item=item, file="fix.txt", **scope), shapes.FILE, content="fix\n")
        for command in ("slim", "trash.empty"):
            preview = checked(await user.run(command, dryRun=True, **scope), many(shapes.DISK))
            assert by_repository(preview, "removed").keys() == both.keys()
        assert by_repository(checked(await user.run("undo", **scope), many(shapes.UNDO)), "restored") == both

    def rows():
        return [
            each for repository in user.repositories for each in repository["rows"] if each["name"] == "fix"
        ]

    user.notify("worktidy/wantSizes", {"wanted": True, "everywhere": True})
    await until(lambda: len(rows()) == 2)
    assert {each["name"]: each["isElsewhere"] for each in user.repositories} == {"shop": False, "blog": True}
    done = await user.run("rows.remove", rows=[each["ticket"] for each in rows()])
    assert by_repository(checked(done, many(shapes.REMOVAL)), "removed") == both


@pytest.mark.needs("scripts")
async def test_a_window_keeps_its_folder_but_may_remove_it(repo, home, editor, sleeper):
    tree = sample.unowned(repo)
    moves = []
    user = await editor(tree, custom=True, process_id=sleeper(home).pid)
    user.client.feature("worktidy/leave")(lambda params: moves.append(params))
    await until(lambda: "open-window" in codes(repo.item(tree)))

    with subprocess.Popen(["bash"], cwd=tree.path, stdin=subprocess.PIPE) as shell:
        checked(await user.run("remove", ids=[str(tree.path)], dryRun=True), shapes.REMOVAL, removed=[])
        user.notify("worktidy/terminals", {"pids": [shell.pid]})
        done = checked(await user.run("remove", ids=[str(tree.path)]), shapes.REMOVAL, operation="1")

    assert labels(done["removed"]) == sample.SPIKE
    [move] = await until(lambda: moves)
    checked(move, shapes.LEAVE, folders=[tree.path.as_uri()], to=repo.path.as_uri(), operation="1")
    checked(await user.run("undo", root=move["root"], operation=move["operation"]), shapes.UNDO)
    assert tree.path.exists()
