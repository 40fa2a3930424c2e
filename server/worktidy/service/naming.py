"""Turns the names that users type into items and units."""

import os
from dataclasses import replace
from pathlib import Path

from worktidy.agents import gsd_ralph, orc
from worktidy.agents.gsd_ralph import registry_file as registry
from worktidy.core import wording
from worktidy.core.errors import BadInput, DamagedFile
from worktidy.core.facts import Facts, Scan, item_id
from worktidy.core.model import Kind, Owner, Selection
from worktidy.git import worktrees
from worktidy.git.refs import HEADS
from worktidy.system import fs, shell


def resolve(scan: Scan, name: str, cwd: Path) -> Facts:
    """By id, path or branch, or else by the short name that the status shows."""
    if not name or "\0" in name:
        raise BadInput(f"{name!r} is not the name of a worktree or branch")
    checkouts = [facts for facts in scan.facts if facts.kind in (Kind.WORKTREE, Kind.FOLDER)]
    path = cwd / os.path.expanduser(name)
    at_path = [f for f in checkouts if f.path == fs.canonical(path)]
    at_path = at_path or [f for f in checkouts if f.path == Path(os.path.realpath(path))]
    if not at_path and (entry := worktrees.entry_of(path)):  # it was moved there
        at_path = [f for f in checkouts if f.entry == entry and f.protections]
    branches = [f for f in scan.facts if f.kind is Kind.BRANCH and f.branch == name.removeprefix(HEADS)]
    by_name = [f for f in checkouts if f.name == name and (not branches or f.branch == name)]
    found = [f for f in scan.facts if f.id == name] or at_path or by_name
    found += [branch for branch in branches if not any(each.branch == branch.branch for each in found)]
    if len(found) > 1:
        choices = " or ".join(f"{f.id} for the {f.kind} {f.path or f.branch}" for f in found)
        raise BadInput(f"{name} could mean more than one item: use {choices}")
    if not found:
        known = (each for f in scan.facts if f.kind is not Kind.STATE for each in (f.name, f.branch) if each)
        hint = wording.suggestion(os.path.basename(name.rstrip("/")) if os.path.isabs(name) else name, known)
        raise BadInput(f"{name} is no worktree, branch or item id of this repository{hint}")
    return found[0]


def complete(scan: Scan, selection: Selection) -> tuple[Selection, tuple[str, ...]]:
    """The selection with its phase or task as an owner, and notes for the user."""
    if selection.task is not None:
        owner = Owner(orc.NAME, orc.task_unit(selection.task))
        return replace(selection, owner=owner), _on_unknown(scan, owner, "task")
    if selection.phase is None and selection.owner and selection.owner.tool == gsd_ralph.NAME:
        selection = replace(selection, phase=selection.owner.unit)
    if selection.phase is None:
        return selection, ()
    try:
        owner = Owner(gsd_ralph.NAME, registry.phase_unit(selection.phase))
    except BadInput as error:
        raise BadInput(str(error).removesuffix(".") + _instead_of_phase(scan, selection.phase)) from None
    for problem in scan.problems:
        if problem.path == registry.registry_path(scan.root):
            cause = f"{problem.message}; `worktidy registry repair` salvages what it can"
            raise DamagedFile(problem.path, cause, problem.line, problem.column)
    selection = replace(selection, owner=owner)
    if not selection.automatic and not _has_entries(scan, owner):
        loose = [f.branch for f in scan.facts if f.kind is Kind.BRANCH and f.branch and not f.claims]
        if names := gsd_ralph.lookalike_branches(owner.unit, loose):
            return replace(selection, lookalikes=frozenset(item_id(Kind.BRANCH, name) for name in names)), ()
    return selection, _on_unknown(scan, owner, "phase")


def _has_entries(scan: Scan, owner: Owner) -> bool:
    return any(
        (facts.state and facts.state.owner == owner and facts.state.entries)
        or any(claim.owner == owner and claim.entry for claim in facts.claims)
        for facts in scan.facts
    )


def _on_unknown(scan: Scan, owner: Owner, noun: str) -> tuple[str, ...]:
    known = [each.unit for each in scan.units if each.tool == owner.tool]
    if owner in scan.units or not known:
        return ()
    hint = wording.suggestion(owner.unit, known) or f"; there is something of {wording.listing(known)}"
    return (f"nothing is recorded for {noun} {owner.unit}{hint}",)


def _instead_of_phase(scan: Scan, text: str) -> str:
    if any(owner.tool == orc.NAME and owner.unit == text.upper() for owner in scan.units):
        return f"; did you mean `{shell.command('worktidy', 'cleanup', '--task', text)}`?"
    if any(text in (facts.name, facts.branch) for facts in scan.facts):
        return f"; did you mean `{shell.command('worktidy', 'remove', text)}`?"
    phases = [owner.unit for owner in scan.units if owner.tool == gsd_ralph.NAME]
    return wording.suggestion(text.lower().removeprefix("phase").strip("-/ p").replace(",", "."), phases)
