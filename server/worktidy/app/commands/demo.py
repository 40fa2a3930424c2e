"""Builds sample repositories with what each agent tool leaves behind."""

import json
import os
import time
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path

from worktidy.core import wording
from worktidy.core.errors import BadInput, WorktidyError
from worktidy.git.sample import SampleRepository, isolated

_HOUR = 3600
_README = """\
# shop

A sample for worktidy. Coding agents have left worktrees, branches and state files in and beside it.

    worktidy                              # what is there, and what may go
    worktidy cleanup 3                    # phase 3 is merged; one worktree still holds a note
    worktidy remove --force ../shop-p3-03
    worktidy undo
    worktidy close                        # squash-merges the plan in progress

In an editor, open .ralph/worktree-registry.json.
"""
_SECOND_README = """\
# blog

A second sample for worktidy, to try several repositories at once.

    worktidy status --under .. --sizes
    worktidy cleanup --under ..
    worktidy undo --under ..
"""


def build(folder: Path) -> Path:
    """Fill a new or empty folder, and return the first repository inside it."""
    try:
        if os.path.lexists(folder) and (not folder.is_dir() or any(folder.iterdir())):
            raise BadInput(f"{folder} is not an empty folder; name a new one for the sample")
        folder.mkdir(parents=True, exist_ok=True)
        with isolated():
            sample = _Sample(folder.resolve() / "shop")
            for add in (_claude_code, _copilot, _orc, _gsd_ralph, _claude_pilot, _ralph):
                add(sample)
            _second_repository(_Sample(folder.resolve() / "blog", _SECOND_README))
    except OSError as error:
        raise WorktidyError(f"the sample could not be built in {folder}: {wording.cause(error)}") from None
    return sample.root


class _Sample(SampleRepository):
    def __init__(self, root: Path, readme: str = _README) -> None:
        self.root = root
        super().__init__(root, time.time() - 240 * _HOUR)
        ignored = "node_modules/\n.claude/worktrees/\n.orc/\n.pilot/\n.ralph/\n"
        self.write({"README.md": readme, ".gitignore": ignored})
        self.commit(root, f"Open the {root.name}")

    def set_clock(self, hours_ago: float) -> None:
        self.clock = time.time() - hours_ago * _HOUR

    def now(self, layout: str = "%Y-%m-%dT%H:%M:%SZ") -> str:
        return datetime.fromtimestamp(self.clock, UTC).strftime(layout)

    def write(self, files: Mapping[str, object], folder: Path | None = None) -> None:
        """What is not text is saved as JSON."""
        for name, content in files.items():
            path = (folder or self.root) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            text = content if isinstance(content, str) else json.dumps(content, indent=2) + "\n"
            path.write_bytes(text.encode(errors="surrogateescape"))
            os.utime(path, (self.clock, self.clock))

    def worktree(self, place: str, branch: str, feature: str, *, merged: bool = False) -> Path:
        """A worktree with one commit. `place` is relative to the main checkout."""
        path = Path(os.path.normpath(self.root / place))
        self.add_worktree(path, branch)
        self.write({f"src/{feature}.py": f'"""The {self.root.name}\'s {feature}."""\n'}, path)
        self.commit(path, f"Add {feature}")
        if merged:
            self.squash(branch, f"Add {feature} ({branch})")
        return path


def _claude_code(sample: _Sample) -> None:
    sample.set_clock(hours_ago=200)
    sample.add_branch("worktree-agent-a41c07e9")
    sample.worktree(".claude/worktrees/agent-a7f3b2d1", "worktree-agent-a7f3b2d1", "search", merged=True)


def _copilot(sample: _Sample) -> None:
    sample.set_clock(hours_ago=150)
    name = sample.now("copilot-worktree-%Y-%m-%dT%H-%M-%S")
    sample.worktree(f"../shop.worktrees/{name}", name, "reviews", merged=True)


def _orc(sample: _Sample) -> None:
    sample.set_clock(hours_ago=70)
    # The first is complete, but its pull request is still open.
    for task, status, branch, feature in (
        ("TASK-007", "completed", "feature/billing-TASK-007", "invoices"),
        ("TASK-008", "failed", "orc/TASK-008", "refunds"),
    ):
        sample.worktree(f".orc/worktrees/{branch.replace('/', '-')}", branch, feature)
        record = f"id: {task}\ntitle: Add {feature}\nstatus: {status}\nbranch: {branch}\n"
        sample.write({f".orc/tasks/{task}/task.yaml": record})


def _gsd_ralph(sample: _Sample) -> None:
    def plan(phase: int, number: int, feature: str, *, merged: bool) -> dict[str, str]:
        branch = f"phase/{phase}/plan-{number:02}"
        path = sample.worktree(f"../shop-p{phase}-{number:02}", branch, feature, merged=merged)
        return {"worktree_path": str(path), "branch": branch, "created_at": sample.now()}

    sample.set_clock(hours_ago=26)
    third = [plan(3, number, name, merged=True) for number, name in enumerate(("cart", "checkout", "tax"), 1)]
    installed = {
        "node_modules/cents/index.js": "exports.perUnit = 100;\n",
        "node_modules/.package-lock.json": '{"packages": {"node_modules/cents": {}}}\n',
    }
    sample.write(installed, Path(third[0]["worktree_path"]))
    sample.write({"notes.md": "Round the tax per line, not per order.\n"}, Path(third[2]["worktree_path"]))
    signal = {"phase": 3, "completed_at": sample.now(), "main_sha": sample.head}
    sample.write({".ralph/merge-signals/phase-3-complete": signal})
    sample.set_clock(hours_ago=1)
    fourth = [plan(4, 1, "shipping", merged=False)]
    sample.write({".ralph/worktree-registry.json": {"version": 1, "3": third, "4": fourth}})


def _claude_pilot(sample: _Sample) -> None:
    for hours_ago, state, feature in ((0.8, "done", "coupons"), (0.5, "in_progress", "wishlists")):
        sample.set_clock(hours_ago)
        name = sample.now(f"%Y%m%d_%H%M%S_add_{feature}")
        slug = name.replace("_", "-")
        path = sample.worktree(f"../shop-wt-{feature}", f"feature/{slug}", feature, merged=state == "done")
        section = f"- Branch: feature/{slug}\n- Worktree Path: {path}\n- Main Branch: main\n"
        sample.write(
            {
                f".pilot/plan/{state}/{name}.md": f"# Add {feature}\n\n## Worktree Info\n\n{section}",
                f".pilot/plan/active/feature_{slug}.txt": f".pilot/plan/in_progress/{name}.md",
            }
        )
    sample.write({sample.now(".pilot/plan/pending/%Y%m%d_%H%M%S_add_gift_cards.md"): "# Add gift cards\n"})


def _ralph(sample: _Sample) -> None:
    sample.set_clock(hours_ago=5)
    state = {
        "project_root": str(sample.root),
        "current_phase": "validation",
        "completion_signals": {"validation": {"complete": True}},
    }
    task = {"id": "1", "description": "Add search", "priority": 1, "status": "complete"}
    sample.write(
        {
            ".ralph/state.json": state,
            ".ralph/implementation_plan.json": {"tasks": [task]},
            ".ralph/MEMORY.md": "Prices are whole cents.\n",
        }
    )


def _second_repository(sample: _Sample) -> None:
    for hours_ago, name, feature in ((120, "agent-b52e90c4", "comments"), (96, "agent-c08d1f37", "feeds")):
        sample.set_clock(hours_ago)
        path = sample.worktree(f".claude/worktrees/{name}", f"worktree-{name}", feature, merged=True)
    sample.write({"draft.md": "Why the feed has full posts.\n"}, path)
