"""The MCP tools, and what an agent may not do with them."""

from contract import sample, shapes
from contract.shapes import checked, codes, find, labels
from support.agent import agent_of

ARGUMENTS = {
    "status": {"path", "verdict", "offset"},
    "show": {"path", "item", "diff", "offset"},
    "cleanup": {"path", "ids", "dry_run"},
    "archive": {"path", "ids", "dry_run"},
    "undo": {"path", "operation", "dry_run"},
}
REQUIRED = {"show": {"item"}, "archive": {"ids"}}
# A reply has a part of the usual JSON, and leaves out what is null.
ITEM = {key: shapes.ITEM[key] for key in ("id", "kind", "name", "title", "verdict", "reasons")}
STATUS = {"repository": shapes.PATH, "target": "main", "counts": {"safe": int}, "items": [ITEM]}
SHOW = {
    "repository": shapes.PATH,
    "title": str,
    "verdict": str,
    "item": ITEM,
    "branch": ITEM,
    "checks": [{"check": str, "passed": bool, "message": str}],
    "commits": [{"id": shapes.COMMIT, "subject": str, "on_no_branch": bool}],
    "diffstat": [{"name": str, "added": int, "removed": int}],
    "pushed_to": [str],
    "stashes": [{"name": str, "message": str}],
    "files_at_risk": [{"name": str, "state": str, "size": int}],
    "gaps": [str],
}
CHANGE = {
    "repository": shapes.PATH,
    "dry_run": bool,
    "kept": [ITEM],
    "failed": [ITEM],
    "notes": [str],
    "dropped": [{"path": shapes.PATH}],
}
REMOVAL = CHANGE | {"removed": [ITEM], "problems": [{"path": shapes.PATH, "message": str}]}
UNDO = CHANGE | {"restored": [ITEM]}
FIX = {"worktree fix", "branch worktree-fix"}


async def test_the_tools_that_look(repo):
    sample.with_old_notes(repo)
    sample.agent_worktree(repo, "fix")
    repo.git("update-ref", "--stdin", input="".join(f"create refs/heads/b{n} main\n" for n in range(30)))

    async with agent_of(repo) as agent:
        tools = {tool.name: tool.input_schema for tool in (await agent.client.list_tools()).tools}
        first, rest = await agent("status"), await agent("status", offset=30)
        with_work = await agent("status", verdict="has-work")
        shown = await agent("show", item="worktree-vat", diff=True)
        refusal = await agent("show", item="nothing")

    for name, arguments in ARGUMENTS.items():
        assert arguments <= tools[name]["properties"].keys()
        assert set(tools[name]["required"]) <= {"path", *REQUIRED.get(name, ())}
    checked(first, STATUS | {"more": str}, problems=[], left_out={"items": len(rest["items"])})
    assert (len(first["items"]), len(labels(first["items"] + rest["items"]))) == (30, 36)
    assert labels(with_work["items"]) == {"worktree vat"}
    assert "+only here" in checked(shown, SHOW, verdict="has-work")["diff"]
    assert [file["name"] for file in shown["files_at_risk"]] == ["notes.md"]
    assert isinstance(refusal, str)


async def test_the_tools_that_change_things(repo):
    vat, fix = sample.with_old_notes(repo), sample.agent_worktree(repo, "fix")
    unfinished, spike = repo.worktree("cart", commit=False), sample.unowned(repo)

    async with agent_of(repo) as agent:
        checked(await agent("cleanup", ids=[]), REMOVAL, removed=[])
        kept = checked(await agent("cleanup", ids=["cart", str(vat.path), "main"]), REMOVAL, removed=[])[
            "kept"
        ]
        assert "untracked-files" in codes(find(kept, "worktree vat"))
        checked(await agent("archive", ids=["cart"]), REMOVAL, removed=[])
        checked(await agent("cleanup", ids=["spike"], path=str(spike.path)), REMOVAL, removed=[])
        assert labels(checked(await agent("cleanup", dry_run=True), REMOVAL, dry_run=True)["removed"]) == FIX
        assert labels(checked(await agent("cleanup"), REMOVAL, operation="1")["removed"]) == FIX
        checked(await agent("archive", ids=[str(vat.path)]), REMOVAL | {"freed": int}, operation="2")
        assert repo.run("remove", "spike", "--yes").code == 0
        assert [tree.path.exists() for tree in (vat, fix, spike, unfinished)] == [False, False, False, True]

        assert checked(await agent("undo", dry_run=True), UNDO, dry_run=True)["restored"]
        checked(await agent("undo"), UNDO, operation="2")  # its own last one, not the user's
        assert labels(checked(await agent("undo", operation="1"), UNDO)["restored"]) == FIX

    assert (vat.path / "notes.md").read_text() == "only here\n"
    operations = shapes.printed(repo.run("trash", "list", "--json"), shapes.TRASH)["operations"]
    assert [each["agent"] for each in operations] == [None, "test-agent", "test-agent"]
