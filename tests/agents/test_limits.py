"""Past a limit of size or nesting comes a clear refusal, also with little memory."""

import json
import os
import subprocess

import pytest

from support.files import settled
from support.orc import Orc
from support.repo import WORKTIDY
from support.verdicts import find

pytestmark = pytest.mark.slow

resource = pytest.importorskip("resource")

MEMORY = 400 * 2**20
JSON = (".ralph/worktree-registry.json", ".ralph/merge-rollback.json", ".ralph/state.json")
YAML = (".orc/config.yaml", ".orc/tasks/TASK-001/task.yaml")
PLANS = (".pilot/plan/in_progress/a.md",)
POINTERS = (".pilot/plan/active/main.txt", ".pilot/worktree_active.txt")
ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))
HEADING = "## Worktree Info\n"


def status_under_a_cap(repo):
    done = subprocess.run(
        [*WORKTIDY, "status", "--json"],
        cwd=repo.path,
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY)),
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def problems_under_a_cap(repo):
    problems = status_under_a_cap(repo)["problems"]
    return {os.path.relpath(each["path"], repo.path): each["message"] for each in problems}


@pytest.mark.parametrize(
    ("files", "content", "cause"),
    [
        pytest.param(JSON + YAML, lambda: '{"a": ' + "[" * 10**6, "nest", id="deep"),
        pytest.param(JSON + YAML, lambda: '{"a": [' + "{}," * 2 * 10**6 + "0]}", "200,000 values", id="wide"),
        pytest.param(JSON, lambda: '{"a": ' + "9" * 10**6 + "}", "too long", id="number"),
        pytest.param(YAML, lambda: ALIASES, "200,000 values", id="aliases"),
        pytest.param(YAML, lambda: "a: &a [*a]\n", "200,000 values", id="cycle"),
        pytest.param(PLANS, lambda: HEADING + "\n" * 8 * 10**6, "20,000 lines", id="lines"),
    ],
)
def test_content_past_a_limit(repo, files, content, cause):
    for name in files:
        settled(repo.write(name, content()))

    problems = problems_under_a_cap(repo)

    assert sorted(problems) == sorted(files)
    assert all(cause in message for message in problems.values()), problems


@pytest.mark.parametrize(("kind", "cause"), [("huge", "8 MiB"), ("pipe", "not a regular file")])
def test_a_huge_file_or_a_pipe_is_never_opened(repo, kind, cause):
    files = (*JSON, *YAML, *PLANS, *POINTERS)
    for name in files:
        file = repo.write(name)
        if kind == "huge":
            os.truncate(file, 2 * MEMORY)
        else:
            file.unlink()
            os.mkfifo(file)

    problems = problems_under_a_cap(repo)

    assert sorted(problems) == sorted(files)
    assert all(cause in message for message in problems.values())


@pytest.mark.parametrize("line", ["- " * 190, "> " * 190, "*" * 380 + "a", "[" * 380, "- Path: ../a"])
def test_the_largest_plans_are_read_whatever_they_hold(repo, line):
    tree = repo.worktree("work")
    repo.write(PLANS[0], HEADING + f"{line}\n" * 19_000 + f"\n{HEADING}- Worktree: {tree.path}\n")

    status = status_under_a_cap(repo)

    assert (status["problems"], find(status["items"], tree)["owner"]["unit"]) == ([], "a")


@pytest.mark.parametrize(
    ("statement", "cause"),
    [("CREATE VIEW tasks AS {}", "no table of tasks"), ("CREATE TABLE tasks AS {} LIMIT 200001", "200,000")],
)
def test_a_database_without_end(repo, home, statement, cause):
    orc = Orc(repo, home)
    orc.sql("DROP TABLE tasks")
    endless = "WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n) SELECT id, 'x' status FROM n"
    orc.sql(statement.format(endless))

    assert cause in problems_under_a_cap(repo)[".orc/orc.db"]
