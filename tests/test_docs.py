"""Keeps the manual in step with the product."""

import json
import re
from dataclasses import fields
from pathlib import Path

import click
import pytest

from worktidy.cli.app import worktidy
from worktidy.core.reasons import Why
from worktidy.core.settings import Settings

CHECKOUT = Path(__file__).parent.parent
COMMANDS = (CHECKOUT / "docs/commands.md").read_text()


def leaves(group, prefix=""):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        yield from (
            leaves(command, f"{name} ") if isinstance(command, click.Group) else [(prefix + name, command)]
        )


def flags_of(command):
    options = (each for each in command.params if isinstance(each, click.Option) and not each.hidden)
    return {spelling for option in options for spelling in (*option.opts, *option.secondary_opts)}


def test_every_command_and_flag_is_documented():
    documented = set(re.findall(r"(?<![\w-])--?\w[\w-]*", COMMANDS))
    assert {*flags_of(worktidy), *worktidy.context_settings["help_option_names"]} - documented == set()
    for name, command in leaves(worktidy):
        assert re.search(rf"`{name}[ `]", COMMANDS), name
        assert flags_of(command) - documented == set(), name


def test_every_reason_code_is_documented():
    assert set(Why) <= set(re.findall(r"`([a-z-]+)`", COMMANDS.partition("### Reason codes")[2]))


def test_the_sample_item_has_the_fields_of_a_real_one(repo):
    assert list(json.loads(re.search("```json(.*?)```", COMMANDS, re.DOTALL)[1])) == list(repo.items()[0])


def test_every_setting_is_documented():
    rows = re.findall(r"^\| `([a-z_]+)`", (CHECKOUT / "docs/settings.md").read_text(), re.MULTILINE)
    assert sorted(rows) == sorted({field.name for field in fields(Settings)} - {"repository_litter"})


@pytest.mark.parametrize(
    "page", [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
