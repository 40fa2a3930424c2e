"""docs/guide.md, run on a sample machine: its first section, and then the rest on a fresh one.

With RENEW_DOCS=1, these tests write the page's output and the picker's screenshot anew, at full size.
"""

import asyncio
import contextlib
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from support import sample_machine
from support.repo import WORKTIDY, Tree
from worktidy.cli.options import Invocation
from worktidy.cli.picker import actions
from worktidy.cli.picker.screen import Picker

pytestmark = [pytest.mark.slow, pytest.mark.needs("linux", "terminal")]

DOCS = Path(__file__).parents[3] / "docs"
RENEW = "RENEW_DOCS" in os.environ
BLOCK = re.compile(r"(?<=```console\n).*?(?=```)", re.DOTALL)
VARYING = {
    "ID": r"\b[0-9a-f]{7}\b|(?<=pid )\d+",
    "SIZE": r" *\b[\d.]+ [kMG]?B\b",
    "TIME": r"\b(now|\d+m)\b",
}


@pytest.fixture(autouse=True)
def machine(home, sleeper):
    sample_machine.build(home, sleeper(home).pid, megabyte=10**6 if RENEW else 10**3)


def typed(command, folder):
    """What a user sees who answers y. Only the input is a terminal, so no progress bar is drawn."""
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"y\n")
    done = subprocess.run(
        ["sh", "-c", f"{command} 2>&1"], cwd=folder, stdin=terminal, stdout=subprocess.PIPE, text=True
    )
    os.close(keyboard)
    os.close(terminal)
    assert done.returncode == 0, done.stdout
    return done.stdout.replace("[y/N] ", "[y/N] y\n")


def steady(text):
    for name, pattern in VARYING.items():
        text = re.sub(pattern, f" {name}", text)
    return text


@pytest.mark.parametrize(
    ("part", "least_blocks", "undo", "restored"),
    [(0, 1, "undo --everywhere", "5 worktrees"), (2, 4, "undo", "1 worktree")],
    ids=["deep", "steps"],
)
def test_each_command_prints_what_the_guide_shows(home, monkeypatch, part, least_blocks, undo, restored):
    Tree(home).write(".local/bin/worktidy", f'#!/bin/sh\nexec {shlex.join(WORKTIDY)} "$@"\n').chmod(0o755)
    monkeypatch.setenv("PATH", str(home / ".local/bin"), prepend=os.pathsep)
    monkeypatch.setenv("COLUMNS", "100")
    parts = list((DOCS / "guide.md").read_text("utf-8").partition("## Take smaller steps"))
    page, folder = parts[part], home

    def run(block):
        nonlocal folder
        shown = ""
        for command in re.findall(r"^\$ (.+)", block[0], re.MULTILINE):
            shown += f"$ {command}\n"
            if command.startswith("cd ~/"):
                folder = home / command.removeprefix("cd ~/")
            else:
                shown += typed(command, folder).replace(str(home.resolve()), "/home/me")
        return shown.rstrip("\n") + "\n"

    real, blocks = BLOCK.subn(run, page)

    assert blocks >= least_blocks
    undone = typed(f"worktidy {undo}", folder)  # as the page says that one still can
    assert f"Restored {restored}" in undone and "npm install" in undone
    if RENEW:
        parts[part] = real
        (DOCS / "guide.md").write_text("".join(parts), "utf-8")
    else:
        assert steady(real) == steady(page)


async def test_the_picker_shows_what_its_screenshot_does(home):
    def words(svg):
        text = " ".join(re.findall(r">([^<]+)</text>", svg)).replace("&#160;", " ")
        return re.sub("[\u2580-\u259f]", "", text)  # a scroll bar's ends, which move as the rows arrive

    def compared(svg):
        return steady(words(svg)).split()

    image = DOCS / "images/pick.svg"
    async with Picker(actions.Actions(Invocation(home, everywhere=True))).run_test(size=(80, 24)) as pilot:
        app = pilot.app

        async def until(is_so):
            async with asyncio.timeout(180):
                while not is_so():
                    await asyncio.sleep(0.05)

        def screenshot():
            svg = app.export_screenshot(title="worktidy pick --everywhere")
            return re.sub(r"@font-face \{.*?\}", "", svg, flags=re.S)  # they would come from the network

        await until(lambda: app.board.shown and not app.is_scanning)
        # The cursor has stayed on whichever row came first.
        rows = [each.row.lead.name for each in app.board.shown]
        await pilot.press("home", *["down"] * rows.index("vat"))
        for sign in (r"Files at risk \(1\).*notes", r"(\d [kM]B.*){7}", "quit"):
            await until(lambda sign=sign: re.search(sign, words(screenshot()), re.S))
        if RENEW:
            image.write_text(screenshot(), "utf-8")
        with contextlib.suppress(TimeoutError):  # the screen may still be settling
            await until(lambda: compared(screenshot()) == compared(image.read_text("utf-8")))
        assert compared(screenshot()) == compared(image.read_text("utf-8"))
