"""Keeps the manual in step with the product."""

import json
import re
from dataclasses import fields
from pathlib import Path

import click
import pytest

from worktidy.cli.root_command import worktidy
from worktidy.core.reasons import Why
from worktidy.core.settings import Settings

CHECKOUT = Path(__file__).parent.parent
COMMANDS = (CHECKOUT / "docs/commands.md").read_text("utf-8")
PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]


def leaves(group, prefix=""):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        yield from (
            leaves(command, f"{name} ") if isinstance(command, click.Group) else [(prefix + name, command)]
        )


def flags_of(command):
    options = (each for each in command.params if isinstance(each, click.Option) and not each.hidden)
    return {spelling for option in options for spelling in (*option.opts, *option.secondary_opts)}


def test_every_command_is_listed_and_its_help_explains_every_flag():
    for name, command in leaves(worktidy):
        assert f"`{name}`" in COMMANDS, name
        assert [
            each.name
            for each in command.params
            if isinstance(each, click.Option) and not each.hidden and not each.help
        ] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_flags_in_the_manual_exist(page):
    commands = dict(leaves(worktidy))
    calls = re.findall(rf"(?:`|worktidy )({'|'.join(commands)})( [^`#\n]*)", page.read_text("utf-8"))
    for name, rest in calls:
        assert set(re.findall(r" (--[\w-]+)", rest)) <= flags_of(commands[name]), name + rest


def test_every_reason_code_is_documented():
    assert set(Why) <= set(re.findall(r"`([a-z-]+)`", COMMANDS.partition("### Reason codes")[2]))


def test_the_sample_item_has_the_fields_of_a_real_one(repo):
    assert list(json.loads(re.search("```json(.*?)```", COMMANDS, re.DOTALL)[1])) == list(repo.items()[0])


def test_every_setting_is_documented():
    rows = re.findall(r"^\| `([a-z_]+)`", (CHECKOUT / "docs/settings.md").read_text(), re.MULTILINE)
    assert sorted(rows) == sorted({field.name for field in fields(Settings)} - {"repository_litter"})


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_architecture_page_names_files_and_folders_that_exist():
    page = (CHECKOUT / "docs/architecture.md").read_text("utf-8")
    named = set(re.findall(r"`(\w[\w-]*/[\w/.]*)`", page))
    tops = (CHECKOUT, CHECKOUT / "server/worktidy")
    assert named and [name for name in named if not any((top / name).exists() for top in tops)] == []


def test_the_source_points_at_pages_that_exist():
    sources = [*CHECKOUT.glob("server/**/*.py"), *CHECKOUT.glob("client-vscode/src/*.ts")]
    named = {name for file in sources for name in re.findall(r"docs/[\w-]+\.md", file.read_text("utf-8"))}
    assert named and [name for name in named if not (CHECKOUT / name).exists()] == []
