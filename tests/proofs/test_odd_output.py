"""No config changes a verdict, and output that cannot be parsed proves nothing."""

import os
import shutil

import pytest

from support.repo import Tree
from support.verdicts import find, reasons, scan, text

CONFIGS = {
    "log encoding": ["i18n.logOutputEncoding=UTF-16"],
    "commit encoding": ["i18n.commitEncoding=UTF-16"],
    "EBCDIC": ["i18n.logOutputEncoding=IBM037"],
    "presentation": [
        *(
            "color.ui=always",
            "core.abbrev=4",
            "log.showSignature=true",
            "log.decorate=full",
            "log.date=human",
        ),
        *("format.pretty=oneline", "diff.noprefix=true", "diff.external=false", "diff.interHunkContext=9"),
        *("status.showStash=true", "status.short=true", "column.ui=always", "diff.suppressBlankEmpty=true"),
    ],
}


def arrange(repo):
    repo.commit({"app.txt": text()})
    repo.worktree("open")
    repo.worktree("done", commit=False).commit({"app.txt": text(l5="done")})
    repo.land("done")
    repo.commit({"app.txt": text(l5="later")})


@pytest.mark.parametrize("name", CONFIGS)
def test_config_changes_no_verdict(any_repo, name):
    arrange(any_repo)
    for setting in CONFIGS[name]:
        any_repo.git("config", *setting.split("="))
    items = scan(any_repo)
    assert "Add open" in reasons(find(items, "open"))["unmerged-commits"]
    assert find(items, "done")["landed"]


@pytest.mark.parametrize("command", ["rev-list", "diff-tree", "merge-tree"])
def test_garbled_output_proves_nothing_and_is_not_cached(repo, tmp_path, command):
    arrange(repo)
    git = shutil.which("git")
    script = (
        f'#!/bin/sh\ncase "$*" in *" {command} "*) {git} "$@" | tr 0-9a-f g-v;; *) exec {git} "$@";; esac\n'
    )
    Tree(tmp_path).write("bin/git", script).chmod(0o755)
    run = repo.run("status", "--json", env={"PATH": f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}"})
    for name in ("open", "done"):
        assert "cannot be read" in reasons(find(run.json["items"], name))["no-proof"]
    assert [bool(find(scan(repo), name)["landed"]) for name in ("open", "done")] == [False, True]


def test_a_graft_cannot_make_a_branch_look_merged(repo):
    repo.worktree("open")
    repo.write(".git/info/grafts", f"{repo.commit({'a': 'a'})} {repo.git('rev-parse', 'open')}\n")
    assert find(scan(repo), "open")["landed"] is None
