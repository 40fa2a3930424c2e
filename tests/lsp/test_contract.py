"""docs/protocol.md, the server and the VS Code client name the same things."""

import json
import re
from pathlib import Path

from lsp.client import until
from worktidy.app.flow import Request
from worktidy.lsp.commands.definitions import COMMANDS, parse
from worktidy.lsp.protocol import Code, Method

ROOT = Path(__file__).parents[2]
DOC = (ROOT / "docs/protocol.md").read_text()
CLIENT = (ROOT / "client-vscode/src/protocol.ts").read_text()


def table(heading):
    """The rows of the first table under a heading, by the name in their first cell."""
    rows = re.search(rf"^## {heading}\n.*?^\|---.*?\n(.*?)\n\n", DOC, re.MULTILINE | re.DOTALL)[1]
    cells = [row.strip("|").split("|") for row in rows.splitlines()]
    return {first.strip(" `"): rest for first, *rest in cells}


def interfaces(source):
    """Each TypeScript interface's fields, with their types."""
    source = re.sub(r" *//.*|/\*\*.*\*/", "", source)
    return {
        name: dict(re.findall(r"^  (\w+): (.*);$", body, re.MULTILINE))
        for name, body in re.findall(r"interface (\w+) \{\n(.*?)^\}", source, re.MULTILINE | re.DOTALL)
    }


def test_commands_and_their_arguments():
    documented = {name: re.findall(r"`(\w+\??)`", row[0]) for name, row in table("Commands").items()}

    assert documented == {name: list(command.keys) for name, command in COMMANDS.items()}
    assert set(re.findall(r'"(worktidy\.[\w.]+)"', CLIENT)) == set(COMMANDS)


def test_every_key_reaches_its_request(tmp_path):
    samples = {
        **dict.fromkeys(("file", "item", "message", "name", "operation", "phase", "subject", "task"), "x"),
        "ids": ["x"],
        "only": "x",
        "owner": {"harness": "orc", "unit": "x"},
        "rows": [json.dumps([str(tmp_path), "safe", "x"])],
        "under": str(tmp_path),
    }
    for name, command in COMMANDS.items():
        needed = [key for key in command.keys if not key.endswith("?")]
        for key in command.keys if command.function else ():
            given = {each: samples.get(each, False) for each in (*needed, key.removesuffix("?"))}
            if name == "worktidy.start":
                given |= {"plan": True} if "file" in given else {"name": "x"}

            assert isinstance(command.make(tmp_path, parse(name, [given])[1]), Request)


def test_codes_and_custom_messages():
    assert set(table("Diagnostics")) == set(Code)
    assert set(re.findall(r"^### `(.+)`$", DOC, re.MULTILINE)) == set(Method)
    assert set(re.findall(r'"(worktidy/\w+)"', CLIENT)) == set(Method)


def test_the_client_has_the_documented_types_and_files():
    assert set(re.findall(r"`(\w+Params|Loss)`", DOC)) - {"InvalidParams"} <= set(interfaces(CLIENT))
    globs = re.search(r"### Documents to sync.*?```\n(.*?)```", DOC, re.DOTALL)[1].split()
    assert re.findall(r'"(.+)"', re.search(r"RECORD_FILES = \[(.*?)\];", CLIENT, re.DOTALL)[1]) == globs


async def test_a_running_server_sends_what_is_documented(repo, phase, editor):
    user = await editor(repo, custom=True)
    await user.run("cleanup")
    [repository] = await until(lambda: user.repositories)
    [listed], [operation] = repository["phases"], repository["trash"]
    documented = interfaces(CLIENT)

    assert set(user.initialized.capabilities.execute_command_provider.commands) == set(COMMANDS)
    assert set(user.questions[0]) == set(documented["ConfirmParams"])
    assert set(user.inventories[-1]) == set(documented["InventoryParams"])
    assert set(repository) == set(documented["Repository"])
    assert set(listed) == set(documented["Phase"])
    assert set(repository["rows"][0]) == set(documented["Row"])
    assert set(repository["byAction"][0]) == set(documented["Section"])
    assert set(operation["rows"][0]) == set(documented["TrashRow"])
    assert set(operation) == set(documented["Operation"])
    page = await user.request("worktidy/details", {"id": repository["rows"][0]["id"]})
    assert set(page) == set(documented["Details"])
    assert set(page["sections"][0]) == set(documented["PageSection"])
    assert set(page["sections"][0]["entries"][0]) == set(documented["Entry"])
    assert set(page["changes"][0]) == set(documented["Change"])
