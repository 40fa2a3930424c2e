"""A worktree stays while the user's set-up runs something from it. A mere mention keeps nothing."""

import base64
import hashlib
import json
import os
import plistlib

import pytest

from support.repo import Repo, Tree
from support.trash import perform
from support.verdicts import clean_up, find, finished, reasons, scan, verdict
from worktidy.app.commands.cleanup import CleanUp
from worktidy.core.selection import AllOwned

pytestmark = pytest.mark.needs("scripts")

SITE = "lib/python3.12/site-packages"
# TREE stands for the worktree, which is ~/code/done.
NEEDS = {
    ".config/systemd/user/sync.service": "[Service]\nExecStart=/bin/sh %h/code/done/done.txt --all\n",
    ".config/systemd/user/sync.service.d/override.conf": "[Service]\nWorkingDirectory=TREE\n",
    ".claude/settings.json": '{"hooks": {"Stop": [{"hooks": [{"command": "TREE/done.txt; SECRET"}]}]}}',
    ".claude.json": '{"projects": {"/elsewhere": {"mcpServers": {"a": {"args": ["--dir=TREE"]}}}}}',
    ".codex/config.toml": '[mcp_servers.shop]\ncommand = "node"\nargs = ["TREE/done.txt"]\n',
    ".cursor/mcp.json": '\ufeff{"mcpServers": {"a": {"command": "${userHome}/code/done/done.txt"}}}\r\n',
    ".config/Code/User/mcp.json": '{\n// mine\n"servers": {"a": {"args": ["file://TREE",], /* x */}}}',
    ".local/bin/shop": '#!/bin/sh\r\nexec "$HOME"/code/done/done.txt "$@" # SECRET\r\n',
    ".local/bin/installed": "#!TREE/done.txt\nimport shop\n",
    "bin/job": "TREE/$1.sh>/dev/null\n",
    "bin/with-default": 'exec "${SHOP:-TREE/done.txt}"\n',
    "bin/by-variable": 'CODE="$HOME/code"\nexec "$CODE"/done/done.txt\n',
    "bin/after-cd": "cd ~/code || exit\nsh done/done.txt\n",
    ".kiro/settings/mcp.json": '{"mcpServers": {"a": {"cwd": "~/code", "args": ["./done/done.txt"]}}}',
    ".qwen/settings.json": '{"mcpServers": {"half-edited": {"command": "TREE/done.txt"',
    ".zprofile": 'export PATH="TREE:$PATH"\n',
    "bin/with-arguments": "make -C TREE $@\n",
    "bin/or-exit": "cd TREE || exit $?\n",
    "bin/with-braces": "cat TREE/{a,b}.txt\n",
    ".factory/mcp.json": '{"mcpServers": {"a": {"command": "uvx", "args": ["--from", "TREE[cli]"]}}}',
    ".zshrc": "source ~/code/done/done.txt\n",
    f".pyenv/versions/3.12.1/{SITE}/_shop.pth": "TREE\n",
}
MENTIONS = {
    ".bash_history": "cd TREE\nTREE/done.txt\n",
    ".bashrc": "alias shop='cd TREE'\n",
    ".claude/settings.json": '{"permissions": {"additionalDirectories": ["TREE"]}}',
    ".claude.json": '{"projects": {"TREE": {"mcpServers": {"own": {"command": "TREE"}}}, '
    '"/a": {"history": ["TREE"]}}}',
    ".codex/config.toml": '[projects."TREE"]\ntrust_level = "trusted"\n',
    ".config/systemd/user/a.service": "[Unit]\nDescription=Was in TREE\n[Service]\n# ExecStart=TREE\n",
    ".local/bin/commented": "#!/bin/sh\n# TREE/done.txt\ntrue # TREE\n",
    ".local/bin/namesakes": "TREE-2/run\nTREE/missing\ncurl https://example.invalidTREE\n./code/done\n",
    ".local/bin/compiled": "\x7fELF\0TREE/done.txt\n",
    ".cursor/mcp.json": '{"mcpServers": ',
    ".gemini/settings.json": '{"hooks": ' + "[" * 5000,
    "Library/LaunchAgents/damaged.plist": "<?xml version='1.0'?><plist><dict>",
}


@pytest.fixture
def tree(repo, home):
    return finished(repo, at=home / "code/done")


def need_of(repo, tree):
    return reasons(find(scan(repo), tree)).get("needed")


def program(home, monkeypatch, name, script):
    file = Tree(home.parent).write(name, f"#!/bin/sh\n{script}\n")
    file.chmod(0o755)
    monkeypatch.setenv("PATH", f"{file.parent}{os.pathsep}{os.environ['PATH']}")


def test_each_file_that_runs_something_is_named_and_its_contents_are_not(repo, home, tree):
    for name, text in NEEDS.items():
        file = Tree(home).write(name, text.replace("TREE", str(tree.path)))
        assert need_of(repo, tree) == f"{file} points into it"
        file.unlink()
    assert verdict(find(scan(repo), tree))[0] == "safe"


def test_mentions_and_unreadable_files_keep_nothing(repo, home, tree):
    for name, text in MENTIONS.items():
        Tree(home).write(name, text.replace("TREE", str(tree.path)))
    os.mkfifo(home / ".local/bin/pipe")
    os.mkfifo(home / ".codex/hooks.json")
    (home / ".local/bin/loop").symlink_to("loop")
    (home / ".zshrc").mkdir()
    assert need_of(repo, tree) is None
    assert find(clean_up(repo).json["removed"], tree)


@pytest.mark.parametrize("form", [plistlib.FMT_XML, plistlib.FMT_BINARY], ids=["xml", "binary"])
def test_a_launchd_job_whose_path_has_a_space(repo, home, form):
    namesake, tree = finished(repo, "one", at=home / "shop"), finished(repo, at=home / "shop copy")
    job = {"Label": "sync", "ProgramArguments": ["/bin/sh", str(tree.path / "done.txt")]}
    file = Tree(home).write("Library/LaunchAgents/sync.plist", plistlib.dumps(job, fmt=form))
    assert (need_of(repo, tree), need_of(repo, namesake)) == (f"{file} points into it", None)


@pytest.mark.parametrize("name", ["shop(2)", "a,b", "señal"])
def test_a_path_with_punctuation_or_accents_even_in_an_ascii_locale(repo, home, name):
    tree = finished(repo, at=home / name)
    file = Tree(home).write(".cursor/mcp.json", json.dumps({"mcpServers": {"a": {"args": [str(tree.path)]}}}))
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    items = repo.run("status", "--json", env=ascii_only).json["items"]
    assert f"{file} points into it" in [reasons(item).get("needed") for item in items]


def test_the_settings_of_the_main_checkout_and_paths_relative_to_it(repo, home):
    tree = finished(repo, at=repo.path / ".claude/worktrees/done")
    servers = {"mcpServers": {"a": {"args": [".claude/worktrees/done/done.txt"]}}}
    hook = {"hooks": {"Stop": [{"command": '"$CLAUDE_PROJECT_DIR"/.claude/worktrees/done/done.txt'}]}}
    repo.write(".claude/settings.json", json.dumps({"permissions": {"allow": [f"Read({tree.path})"]}}))
    repo.write("pyproject.toml", 'exclude = [".claude/worktrees/done"]\n')
    assert need_of(repo, tree) is None
    for file, content in (
        (repo.path / ".mcp.json", servers),
        (repo.path / ".claude/settings.local.json", hook),
        (home / ".claude.json", {"projects": {str(repo.path): servers}}),
    ):
        file.write_text(json.dumps(content))
        assert need_of(repo, tree).endswith(f"{file.name} points into it")
        file.unlink()


def test_a_job_runs_a_path_relative_to_the_home(repo, home, tree, monkeypatch):
    program(home, monkeypatch, "fake/bin/crontab", "echo '@daily sh code/done/done.txt'")
    assert need_of(repo, tree) == "your crontab points into it"


def test_the_crontab_is_read_once_for_all_repositories(repo, home, tree, monkeypatch, tmp_path):
    finished(Repo.create(tmp_path / "other"), "other-done")
    jobs = "0 3 * * * cd code/done && make sync"
    program(home, monkeypatch, "fake/bin/crontab", f"echo >>'{tmp_path}/calls'; echo '{jobs}'")
    run = repo.run("cleanup", "--under", tmp_path, "--yes")
    assert tree.path.exists() and not (tmp_path / "other-done").exists(), run.out
    assert (tmp_path / "calls").read_text() == "\n"
    assert need_of(repo, tree) == "your crontab points into it"


def test_a_job_that_is_added_after_the_preview(repo, home, tree):
    late = perform(
        repo, CleanUp(AllOwned()), meanwhile=lambda: Tree(home).write("bin/job", f"cd {tree.path}")
    )
    assert late.removed == ()


def test_settings_in_a_moved_folder_and_a_path_through_a_link(repo, home, tree, monkeypatch, tmp_path):
    (home / "current").symlink_to(tree.path)
    file = Tree(tmp_path).write(
        "claude/settings.json", json.dumps({"statusLine": {"command": "~/current/done.txt"}})
    )
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(file.parent))
    assert need_of(repo, tree) == f"{file} points into it"


def test_an_editable_install_in_the_python_on_the_path(repo, home, tree, monkeypatch, tmp_path):
    file = Tree(tmp_path).write(f"conda/{SITE}/_shop.pth", f"{tree.path}\n")
    assert need_of(repo, tree) is None
    program(home, monkeypatch, "conda/bin/python3", "")
    assert need_of(repo, tree) == f"{file} points into it"


def test_a_run_with_a_bare_path_still_knows_the_users_python(repo, home, tree):
    file = Tree(home).write(f"envs/work/{SITE}/_shop.pth", f"{tree.path}\n")
    with pytest.MonkeyPatch.context() as shell:
        program(home, shell, f"{home.name}/envs/work/bin/python3", "")
        repo.run("status")
    assert need_of(repo, tree) == f"{file} points into it"


@pytest.mark.parametrize("tool", ["pipenv", "poetry"])
def test_an_environment_holds_nothing_of_its_own_project(repo, home, tree, tool):
    def environment_of(project):
        digest = base64.urlsafe_b64encode(hashlib.sha256(bytes(project)).digest())[:8].decode()
        folder = Tree(home / ".virtualenvs" / (f"shop-{digest}-py3.12" if tool == "poetry" else project.name))
        if tool == "pipenv":
            folder.write(".project", str(project))
        return folder.write(f"{SITE}/shop.pth", f"{tree.path}\n")

    environment_of(tree.path)
    assert need_of(repo, tree) is None
    of_main_checkout = environment_of(repo.path)
    assert need_of(repo, tree) == f"{of_main_checkout} points into it"
