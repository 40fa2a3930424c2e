"""What the language server shows in an editor: dialogs, messages, rows and diagnostics."""

import contextlib
import json
import textwrap
from pathlib import Path

from pygls.exceptions import JsonRpcException

from lsp.client import FIRST, line_of, until
from snapshots import stories
from support.repo import Tree, days_ago


class User:
    """Runs an editor's commands, and writes what appears into the transcript."""

    def __init__(self, editor, transcript):
        self.editor, self.add = editor, transcript.add

    async def run(self, command, answer=FIRST, label=None, **arguments):
        editor = self.editor
        editor.answer = answer
        self.add(f"> {command} {label or json.dumps(arguments)}")
        with contextlib.suppress(JsonRpcException):  # the server shows the error as a message too
            await editor.run(command, **arguments)
        await editor.request("worktidy/logFile")  # one more round trip, for a message still on its way
        for question in editor.questions:
            self.add(*(_dialog(question) if editor.custom else _message("question", question)))
            self.add("  (the user declines)" if answer is None else "  (the user agrees)")
        for message in (*editor.client.messages, *(offer for offer, _ in editor.offers)):
            self.add(*_message("message", message))
        for shown in (editor.questions, editor.client.messages, editor.offers):
            shown.clear()
        self.add("")

    def tickets(self, *names):
        rows = (row for repository in self.editor.repositories for row in repository["rows"])
        return [row["ticket"] for row in rows if row["name"] in names]

    def look_at_view(self, *nestings):
        for repository in self.editor.repositories:
            rows = {row["id"]: row for row in repository["rows"]}
            self.add(f"view of {repository['name']}: {repository['summary']}")
            for nesting in nestings:
                self.add(*(line for node in repository[nesting] for line in _tree(node, rows, "  ")))
            for operation in repository["trash"]:
                self.add(f"  trash: {operation['title']}")
                for row in operation["rows"]:
                    self.add(f"    {row['title']} | {row['name']} | {row['stage']} | {row['work']}")
            self.add("")


def _tree(node, rows, indent):
    if isinstance(node, str):
        row = rows[node]
        yield f"{indent}{row['title']} | {row['name']} | {row['brief']} | {row['reason']} {row['actions']}"
        return
    yield f"{indent}{node['label']} ({node['amount']}): {node['tally']} [{node['action']}]"
    for child in node["children"]:
        yield from _tree(child, rows, indent + "  ")


def _dialog(question):
    yield f"{'final dialog' if question['isFinal'] else 'dialog'}: {question['title']}"
    yield textwrap.indent(question["summary"], "  ")
    for choice in question["choices"] or ():
        yield f"  [{'x' if choice['picked'] else ' '}] {choice['label']}: {choice['description']}"
    for each in question["atRisk"]:
        yield f"  at risk: {each['title']}"
    yield _buttons(action["title"] for action in question["actions"])


def _message(kind, params):
    yield f"{kind} ({params.type.name.lower()}): {params.message}"
    if actions := getattr(params, "actions", None):
        yield _buttons(action.title for action in actions)


def _buttons(titles):
    return "  " + " ".join(f"[{title}]" for title in titles)


async def test_the_view_and_its_dialogs(home, editor, transcript, snapshot):
    shop, blog = stories.shop(home), stories.blog(home)
    user, root = User(await editor(shop, blog, custom=True), transcript), str(shop.path)
    await until(lambda: len(user.editor.repositories) == 2)
    user.look_at_view("byAction", "byOwner")
    [vat] = (row for each in user.editor.repositories for row in each["rows"] if row["name"] == "vat")
    loss = await user.editor.request("worktidy/loss", {"root": root, "id": vat["id"]})
    transcript.add("tooltip of vat:", vat["tooltip"], "", "loss of vat:", loss["text"])

    await user.run("cleanup", None, root=root)
    await user.run("cleanup", root=root)
    await user.run("cleanup", root=root)
    await user.run("remove", root=root, ids=["vat"])
    await user.run("remove", root=root, ids=["checkout"], force=True)
    await user.run("remove", root=root, ids=["nothing"])
    await user.run("rows.remove", None, "cart", rows=user.tickets("cart"))
    await user.run("rows.remove", FIRST, "vat, feed", rows=user.tickets("vat", "feed"))
    await user.run("rows.archive", FIRST, "tags", rows=user.tickets("tags"))
    user.look_at_view("byAction")
    await user.run("slim", root=root)
    await user.run("undo", root=root)
    await user.run("trash.empty", root=root)
    await user.run("cleanup", everywhere=True, archive=True)
    await user.run("undo", everywhere=True)
    assert transcript.text == snapshot


async def test_an_editor_with_only_standard_messages(home, editor, transcript, snapshot):
    api = stories.phases(home)
    user = User(await editor(api), transcript)
    registry = api.registry_file
    transcript.add(*sorted(f"{each.code}: {each.message}" for each in user.editor.diagnostics()), "")
    transcript.add(*(f"lens: {lens.command.title}" for lens in await user.editor.lenses(registry)), "")
    line = line_of(registry, str(home / "code/tokens"))
    transcript.add(*(f"quick fix: {title}" for title in await user.editor.fixes(registry, line)), "")
    transcript.add("hover:", await user.editor.hover(registry, line), "")

    await user.run("cleanupPhase", None, phase=4)
    await user.run("cleanupPhase", phase=3)
    await user.run("cleanupPhase", phase=3, force=True)
    await user.run("cleanupPhase", phase=7)
    await user.run("undo")
    assert transcript.text == snapshot


async def test_starting_and_closing(home, editor, transcript, snapshot):
    site = stories.plans(home)
    user = User(await editor(site, custom=True), transcript)
    await user.run("start", plan=True, file=str(site.path / ".pilot/plan/pending/add_login.md"))
    tree = Tree(Path(next(home.rglob("*login*/.git")).parent))
    tree.commit({"README.md": "theirs\n"}, "Rewrite the README", days_ago(2))
    site.commit({"README.md": "ours\n"}, "Edit the README", days_ago(2))
    await user.run("close", None, subject=str(tree.path))
    site.git("reset", "-q", "--hard", "HEAD~")
    await user.run("close", subject=str(tree.path))
    assert transcript.text == snapshot
