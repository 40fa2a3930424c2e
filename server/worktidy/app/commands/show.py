"""All about one piece of work: what it was, and whether anything in it is worth keeping."""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, replace
from pathlib import Path
from typing import TypeVar

from worktidy import agents
from worktidy.app import item_names
from worktidy.app.commands import status
from worktidy.app.commands.diffs import Diff
from worktidy.app.flow import Request
from worktidy.app.project import Project
from worktidy.core import plan, rows, wording
from worktidy.core.facts import Facts, Scan
from worktidy.core.judge import Judge, list_checks
from worktidy.core.model import Item, Kind, Litter
from worktidy.core.results import Details
from worktidy.core.selection import Items, Selection
from worktidy.git.runner import GitError
from worktidy.scan.files.rules import FileRules
from worktidy.scan.inspection import FilesAtRisk, files_at_risk

T = TypeVar("T")
_Parts = list[tuple[Facts, Item]]  # an item, and then the branch that goes with it, if any


class ShowItem(Request):
    name: str  # an id, a path or a branch
    cwd: Path
    _: KW_ONLY
    diff: bool = False

    def begin(self, project: Project) -> Details:
        facts, risks, details = self._read_stray(project) if project.of_strays else self._read(project)
        if not self.diff:
            return details
        diff = Diff(project.repository, facts, details.commits, risks)
        left_out = [f"the diff leaves out {wording.short_list(diff.left_out)}"] if diff.left_out else []
        return replace(details, diff=diff.text, gaps=(*details.gaps, *left_out))

    def _read(self, project: Project) -> tuple[Facts, FilesAtRisk, Details]:
        project.update_from_network([self.name], self.cwd)
        inspected = project.inspect()
        named = item_names.resolve(inspected.scan, self.name, self.cwd)
        ids = _worktree_and_branch(inspected.scan, named)
        inspected.examine(ids)
        judge = Judge(inspected.scan, inspected.settings.idle_days)
        verdicts = {item.id: item for item in plan.judge_all(judge.scan, judge.idle_days)}
        if not rows.is_one_row(verdicts[ids[0]], verdicts[ids[-1]]):
            ids = [named.id]
        parts = [(inspected.facts_of(identity), verdicts[identity]) for identity in ids]
        facts, branch = parts[0][0], parts[-1][0]
        # The branch has the commits that are older than its worktree, and those that a rebase has set aside.
        made = facts.made_commits or branch.made_commits
        history = inspected.history(replace(facts, tip=branch.tip, merged=branch.merged, made_commits=made))
        risks = inspected.risks(facts)
        gaps = list(risks.gaps)

        def read(what: str, ask: Callable[[], Iterable[T]]) -> tuple[T, ...] | None:
            try:
                return tuple(ask())
            except GitError as error:
                gaps.append(f"{what} could not be read: {error}")
                return None

        details = replace(
            _without_history(judge, parts, risks),
            remarks=tuple(dict.fromkeys(remark for each, _ in parts for remark in each.remarks)),
            commits=read("its commits", history.commits) or (),
            diffstat=read("its diffstat", history.diffstat) or (),
            pushed_to=read("the remote branches", history.pushed_to) if facts.tip else None,
            stashes=read("the stashes", history.stashes) or (),
            conversation=agents.last_conversation(project.root, facts),
        )
        return facts, risks, replace(details, gaps=tuple(gaps))

    def _read_stray(self, project: Project) -> tuple[Facts, FilesAtRisk, Details]:
        """Read a worktree whose repository is gone. It has files, but no commits."""
        identity = item_names.resolve(project.list_items(), self.name, self.cwd).id
        scan, settings = project.examine(Selection(Items((identity,)))), project.settings()
        facts, judge = item_names.resolve(scan, identity, self.cwd), Judge(scan, settings.idle_days)
        assert facts.path
        rules = FileRules(facts.path, None, Litter(), settings.rebuildable)
        risks = files_at_risk(project.repository, facts, rules)
        return facts, risks, _without_history(judge, [(facts, judge.judge(facts))], risks)


def _without_history(judge: Judge, parts: _Parts, risks: FilesAtRisk) -> Details:
    scan, (facts, item) = judge.scan, parts[0]
    return Details(
        root=scan.root,
        time=scan.time,
        item=replace(item, size=status.measure_sizes([item]).get(item.id)),
        branch=parts[1][1] if len(parts) > 1 else None,
        units=tuple(scan.units[owner] for owner in facts.owners if owner in scan.units),
        checks=tuple(list_checks(judge, parts)),
        files=risks.files,
        gaps=risks.gaps,
        has_unread_files=bool(risks.gaps),
    )


def _worktree_and_branch(scan: Scan, named: Facts) -> list[str]:
    """Return the ids of a worktree and then its branch, whichever of them was named."""
    same = [facts for facts in scan.facts if named.branch and facts.branch == named.branch]
    worktrees = [named] if named.kind is Kind.WORKTREE else [f for f in same if f.kind is Kind.WORKTREE]
    branches = [facts for facts in same if facts.kind is Kind.BRANCH]
    if named.kind in (Kind.WORKTREE, Kind.BRANCH) and len(worktrees) == 1 and branches:
        return [worktrees[0].id, branches[0].id]
    return [named.id]
