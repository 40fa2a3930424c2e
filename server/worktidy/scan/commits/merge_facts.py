"""Turns a commit's merge status into an item's facts: its work, and remarks on where its commits are."""

from collections.abc import Iterator
from dataclasses import replace

from worktidy.core.facts import Facts
from worktidy.core.model import Kind, Merged
from worktidy.core.reasons import Reason, Why
from worktidy.git.refs import HEADS, REMOTES, short_name
from worktidy.scan.commits import reflogs
from worktidy.scan.commits.merges import MergeFinder, MergeStatus
from worktidy.scan.git_state import GitState


class MergeFacts:
    def __init__(self, state: GitState, merges: MergeFinder) -> None:
        self._state = state
        self._merges = merges
        self._remotes = merges.remotes
        self._checked_out = {worktree.branch for worktree in state.linked}
        self._refs_at: dict[str, list[str]] = {}
        for name, ref in state.refs.items():
            if not ref.points_to:
                self._refs_at.setdefault(ref.tip, []).append(name)

    def add(self, facts: Facts, status: MergeStatus) -> Facts:
        """Return the facts with what the merge status of their tip says."""
        has_commits, is_reopened = facts.made_commits, False
        if (merged := status.merged) and not has_commits:
            if merged.by_ancestry:
                has_commits = is_reopened = self._is_on_a_merged_branch(facts, merged.commit)
            else:
                has_commits = self._was_checked_out_for_review(facts) or self._predates_squash(facts, merged)
        remarks = [
            *self._merge_remarks(status, has_commits=has_commits),
            *self._remote_remarks(facts, status, has_commits=has_commits),
        ]
        return replace(
            facts,
            examined=True,
            merged=status.merged,
            made_commits=has_commits,
            is_reopened=is_reopened,
            work=status.work if facts.kind is Kind.BRANCH else (),
            remarks=(*facts.remarks, *remarks),
            merged_with=(status.part_of,) if status.part_of else (),
            merged_by=(status.pull_request,) if status.pull_request else (),
        )

    def _is_on_a_merged_branch(self, facts: Facts, tip: str) -> bool:
        """Return whether a worktree's branch came with commits of its own, which the target now has."""
        if not facts.branch or facts.branch not in self._checked_out or facts.branch in self._remotes.lasting:
            return False
        if tip in reflogs.own_tips(self._state.logs.get(HEADS + facts.branch, ())):
            return True
        return self._was_checked_out_for_review(facts) and self._merges.came_by_merge_commit(tip)

    def _was_checked_out_for_review(self, facts: Facts) -> bool:
        """Return whether the item exists for commits made elsewhere, and is no fresh start on them."""
        if facts.branch is None:
            names = self._refs_at.get(facts.tip or "", ())
            return not facts.claims and not any(n.startswith(HEADS) or self._lasts(n) for n in names)
        log = self._state.logs.get(HEADS + facts.branch)
        if not log or reflogs.was_fetched(log):
            return True
        source = reflogs.created_from(log)
        if source is None:  # it was pushed here, or imported
            return not reflogs.own_tips(log)
        full = REMOTES + source.removeprefix("refs/").removeprefix("remotes/")
        if not full.startswith(self._remotes.prefixes) or self._lasts(full):
            return False
        # An agent's own branch that starts from a remote one is yet to get its commits.
        return not facts.claims or full.endswith(f"/{facts.branch}")

    def _lasts(self, remote_ref: str) -> bool:
        return self._remotes.names.get(remote_ref) in self._remotes.lasting

    def _predates_squash(self, facts: Facts, merged: Merged) -> bool:
        """Return whether a worktree stood on another checkout's commits before they were squashed."""
        log = self._state.logs.get(f"{HEADS}{facts.branch}", ())
        if facts.touched is None or facts.tip not in reflogs.own_tips(log):
            return False
        times = [self._state.refs[name].committed_at for name in self._refs_at.get(merged.commit, ())]
        times += [e.time for e in self._state.logs.get(HEADS + merged.target, ()) if e.new == merged.commit]
        # Git's clock counts seconds. An agent may have resumed the branch within the same one.
        return bool(times) and facts.touched + bool(facts.claims) <= min(times)

    def _merge_remarks(self, status: MergeStatus, *, has_commits: bool) -> Iterator[Reason]:
        if status.merged is None:
            return
        target, commit = status.merged.target, status.merged.commit[:7]
        if not has_commits and not status.merged.by_ancestry:
            yield Reason(Why.PART_OF_MERGED, f"what it starts from was merged into {target} as {commit}")
        elif status.part_of:
            names = self._refs_at.get(status.part_of)
            whole = short_name(names[0]) if names else status.part_of[:7]
            yield Reason(Why.PART_OF_MERGED, f"it is part of {whole}, which was merged")
        if status.is_only_local and has_commits:
            yield Reason(Why.MERGED_LOCALLY, f"the merge is only local: {target} has not been pushed")

    def _remote_remarks(self, facts: Facts, status: MergeStatus, *, has_commits: bool) -> Iterator[Reason]:
        """Yield whether the branch is pushed, and whether its upstream was deleted."""
        if not (facts.branch and facts.tip and self._remotes.names) or (status.merged and not has_commits):
            return
        upstream = self._remotes.upstream_of(facts.branch)
        is_deleted = upstream is not None and upstream not in self._remotes.names
        if upstream and is_deleted:
            yield Reason(Why.UPSTREAM_DELETED, f"its upstream {short_name(upstream)} was deleted")
        holders = [
            name
            for tip in (facts.tip, *filter(None, [status.part_of]), *(status.contained_in or ()))
            for name in self._refs_at.get(tip, ())
            if name in self._remotes.names
        ]
        own = [name for name in holders if self._remotes.names[name] == facts.branch]
        is_known = status.contained_in is not None and self._remotes.would_show_a_push(facts.branch)
        is_on_server = facts.pull_request is not None and facts.pull_request.tip == facts.tip
        if pushed := own or ([] if status.merged else holders):
            yield Reason(Why.PUSHED, f"it is pushed to {short_name(pushed[0])}")
        elif has_commits and is_known and not (is_deleted or is_on_server):
            yield Reason(Why.NOT_PUSHED, "its newest commit is not pushed")
