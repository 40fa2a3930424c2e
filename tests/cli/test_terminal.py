import os
import subprocess

import pytest

from support.repo import WORKTIDY, days_ago, worktidy
from support.terminal import at_terminal
from worktidy import __version__

COMMANDS = [
    "status",
    "cleanup",
    "remove",
    "archive",
    "undo",
    "trash list",
    "trash empty",
    "slim",
    "start",
    "close",
    "demo",
]


def add_branches(repo, count):
    script = "".join(f"create refs/heads/worktree-agent-{number:08x} HEAD\n" for number in range(count))
    repo.git("update-ref", "--stdin", input=script, env=days_ago(9))


def test_the_bare_command_fits_80_columns_and_ends_with_the_next_command(repo):
    add_branches(repo, 2000)
    repo.worktree("a-worktree-with-a-rather-long-name-of-its-own", phase=3, merged="squash").write("notes.md")

    title, *rows = repo.run(env={"COLUMNS": "80"}).out.splitlines()

    assert str(repo.path) in title
    assert len(rows) < 40 and max(map(len, rows)) <= 80
    assert [row for row in rows if row.startswith("  2,000 branches: ")]
    assert rows[-1] == "Next: worktidy cleanup"
    assert repo.run("status", "--all").out.count("worktree-agent-") == 2000


def test_it_says_what_a_bare_cleanup_leaves(repo):
    repo.worktree("owned", phase=3, merged="merge")
    repo.worktree("mine", merged="merge")
    owned, unowned = repo.run().out.split("Ready to remove, with cleanup --unowned")
    assert "Add owned" in owned and "Add mine" in unowned
    repo.run("cleanup", "--yes")
    assert "Kept: 1 worktree and 1 branch, with no owner" in repo.run("cleanup").out


def test_colour_is_for_terminals_without_no_color(repo):
    repo.worktree("login")
    assert "\x1b[36m\x1b[1mAdd login" in at_terminal(cwd=repo.path).out
    assert "\x1b[36m" not in at_terminal(cwd=repo.path, env={"NO_COLOR": "1"}).out
    assert "\x1b" not in repo.run().out


@pytest.mark.parametrize("args", [["status"], ["status", "--json"], ["cleanup", "3", "--yes"], ["--help"]])
@pytest.mark.slow
def test_a_closed_pipe_is_quiet(repo, args):
    tree = repo.worktree("login", phase=3, merged="merge")
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*WORKTIDY, *args], cwd=repo.path, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert "pipe" not in done.stderr.lower() and "Traceback" not in done.stderr
    assert tree.path.exists() is ("cleanup" not in args)


@pytest.mark.slow
def test_long_work_shows_progress_at_a_terminal(repo, tmp_path):
    repo.worktree("login", phase=3, merged="merge")
    repo.write(".git/hooks/reference-transaction", '#!/bin/sh\n[ "$1" != committed ] || sleep 1.5\n').chmod(
        0o755
    )
    assert "Removing login" in at_terminal("cleanup", "3", "--yes", cwd=repo.path).out


def test_verbose_logs_git_calls_to_stderr(repo):
    run = repo.run("--verbose", "status", "--json")
    assert "for-each-ref" in run.err and run.json["schema"] == 1


def test_version(repo):
    assert repo.run("--version").out == f"worktidy {__version__}\n"


def test_help_has_examples(tmp_path):
    for command in ("", *COMMANDS):
        out = worktidy(*command.split(), "--help", cwd=tmp_path).out
        assert "Example" in out and "--json" in out, command


MISTYPED = [
    ("cleanup 31", 0, "did you mean 3.1?"),
    ("cleanup phase-3.1", 2, "did you mean 3.1?"),
    ("cleanup login", 2, "try `worktidy remove login`"),
    ("clenup", 2, "did you mean cleanup?"),
    ("cleanup 3 --state", 2, "cannot be used together"),
    ("cleanup --memory", 2, "--memory needs --state"),
    ("remove --even-if-in-use login", 2, "needs --force"),
]


def test_a_mistyped_call_gets_a_way_on(repo):
    tree = repo.worktree("login", phase="3.1", merged="merge")
    for typed, code, said in MISTYPED:
        run = repo.run(*typed.split(), "--yes")
        assert (run.code, said in run.err, tree.path.exists()) == (code, True, True), (typed, run)


@pytest.mark.slow
def test_bash_completes_commands_phases_and_items(repo, tmp_path):
    repo.worktree("login", phase=3)
    program = tmp_path / "worktidy"
    program.write_text(f'#!/bin/sh\nexec {subprocess.list2cmdline(WORKTIDY)} "$@"\n')
    program.chmod(0o755)
    script = repo.run("completion", "bash").out
    for words in ("cle", "cleanup ''", "remove lo"):
        script += f"""
            COMP_WORDS=(worktidy {words}); COMP_CWORD={len(words.split())}; COMPREPLY=()
            _worktidy_completion {program}; echo "${{COMPREPLY[@]}}"
        """
    offered = subprocess.check_output(["bash", "-c", script], cwd=repo.path, text=True)
    assert offered.splitlines() == ["cleanup", "3", "login"]
