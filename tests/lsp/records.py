"""The records that harnesses leave, written as they write them."""

import contextlib
import json
import sqlite3


def orc_task(repo, task, status, pid=0):
    (repo.path / ".orc").mkdir(exist_ok=True)
    with contextlib.closing(sqlite3.connect(repo.path / ".orc/orc.db")) as database, database:
        database.execute("PRAGMA journal_mode=WAL")
        database.execute(
            "CREATE TABLE IF NOT EXISTS tasks (id TEXT PRIMARY KEY, status, branch, executor_pid)"
        )
        database.execute("REPLACE INTO tasks VALUES (?, ?, ?, ?)", (task, status, f"orc/{task}", pid))


def orc_worktree(repo, task, status, **options):
    orc_task(repo, task, status)
    return repo.worktree(task, f"orc/{task}", at=repo.path / f".orc/worktrees/orc-{task}", **options)


def plan(repo, state, name, tree=None):
    text = f"# {name}\n\nSome steps.\n"
    if tree:
        text += f"\n## Worktree Info\n\n- Branch: {tree.branch}\n"
        text += f"- Worktree Path: {tree.path}\n- Main Branch: main\n"
    return repo.write(f".pilot/plan/{state}/{name}.md", text)


def ralph_cycle(repo, *, complete, number=1):
    task = {
        "id": "1",
        "description": "Add login",
        "priority": 1,
        "status": "complete" if complete else "pending",
    }
    repo.write(".ralph/implementation_plan.json", json.dumps({"tasks": [task]}))
    repo.write(".ralph/injections.json", "")
    repo.write(".ralph/MEMORY.md", "Lessons\n")
    state = {
        "project_root": str(repo.path),
        "current_phase": "validation" if complete else "building",
        "iteration_count": number,
        "completion_signals": {"validation": {"complete": complete}},
    }
    return repo.write(".ralph/state.json", json.dumps(state))
