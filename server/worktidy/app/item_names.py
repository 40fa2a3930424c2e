"""Turns the names that users type into items and units."""

import glob
import os
from fnmatch import fnmatchcase
from pathlib import Path

from worktidy import agents
from worktidy.core import wording
from worktidy.core.errors import BadInput, UnknownName
from worktidy.core.facts import Facts, Scan
from worktidy.core.hints import CommandHint, Note
from worktidy.core.model import Kind, Owner
from worktidy.git.checkouts import worktrees
from worktidy.git.refs import HEADS
from worktidy.system.files import fs, path_identity
from worktidy.system.files.path_identity import Key


def resolve(scan: Scan, name: str, cwd: Path) -> Facts:
    """Return the one item with this id, path or branch, or else with this name in the status."""
    if not name or "\0" in name:
        raise BadInput(f"{name!r} is not the name of a worktree or branch")
    found = called(scan, name, cwd)
    if len(found) > 1:
        choices = " or ".join(f"{f.id} for the {f.kind} {f.path or f.branch}" for f in found)
        raise BadInput(f"{name} could mean more than one item: use {choices}")
    if not found:
        place = fs.canonical(cwd / os.path.expanduser(name))
        names = {facts.path: facts.name for facts in scan.checkouts if facts.path}
        around = path_identity.innermost(place, names) if os.path.lexists(place) else None
        if around and around != scan.root:
            raise UnknownName(name, f"; it lies inside {names[around]}")
        known = (each for f in scan.facts if f.kind is not Kind.STATE for each in (f.name, f.branch) if each)
        short = os.path.basename(name.rstrip("/")) if os.path.isabs(name) else name
        raise UnknownName(name, wording.did_you_mean(short, known))
    return found[0]


def called(scan: Scan, name: str, cwd: Path) -> list[Facts]:
    """Return every item that the name could mean."""
    if by_id := [facts for facts in scan.facts if facts.id == name]:
        return by_id
    path, checkouts = cwd / os.path.expanduser(name), scan.checkouts
    place, known = fs.canonical(path), path_identity.by_name(f.path for f in checkouts if f.path)
    meant = path_identity.find_same(place, known) or path_identity.find_same(path_identity.real(path), known)
    at_path = [f for f in checkouts if meant and f.path == meant]
    if not at_path and (entry := worktrees.entry_of(path)):  # it was moved there
        at_path = [f for f in checkouts if path_identity.is_same(f.entry, entry) and f.protections]
    at_path = at_path or [f for f in scan.facts if f.state and place in f.state.paths]
    branches, by_name = _by_name(scan, name, str)
    if not (at_path or branches or by_name):
        branches, by_name = _by_name(scan, name, path_identity.key_at(scan.root / ".git"))
    found = at_path or by_name
    found += [branch for branch in branches if not any(each.branch == branch.branch for each in found)]
    return found


def _by_name(scan: Scan, name: str, key: Key) -> tuple[list[Facts], list[Facts]]:
    """Return the branches, and the checkouts, that have this name once `key` has folded it."""
    wanted, branch = key(name), key(name.removeprefix(HEADS))
    branches = [facts for facts in scan.of_kind(Kind.BRANCH) if key(facts.name) == branch]
    checkouts = (facts for facts in scan.checkouts if key(facts.name) == wanted)
    return branches, [f for f in checkouts if not branches or key(f.branch or "") == wanted]


def has_wildcard(name: str) -> bool:
    return any(sign in name for sign in "*?[")


def is_pattern(scan: Scan, name: str, cwd: Path) -> bool:
    """Return whether a name is a pattern. It is none if an item is really called that, such as `[id]`."""
    return has_wildcard(name) and not called(scan, name, cwd)


def matching(scan: Scan, pattern: str, cwd: Path) -> tuple[list[Facts], tuple[Note, ...]]:
    """Return the items whose name, branch or path fits, and a note on those that no pattern may take."""
    as_path = os.path.join(glob.escape(str(path_identity.real(cwd))), os.path.expanduser(pattern))
    is_path = os.path.isabs(pattern) or pattern.startswith(("~", "."))
    key = path_identity.key_at(scan.root / ".git")

    def fits(facts: Facts) -> bool:
        if any(fnmatchcase(key(name), key(pattern)) for name in (facts.name, facts.branch) if name):
            return True
        ways = path_identity.all_paths_to(facts.path) if is_path and facts.path else ()
        return any(fnmatchcase(key(way), key(os.path.normpath(as_path))) for way in ways)

    if not (found := [facts for facts in scan.facts if facts.kind is not Kind.STATE and fits(facts)]):
        raise BadInput(f"no worktree or branch of this repository fits the pattern {pattern}")
    spared = {facts.id: facts.name for facts in found if facts.protections or facts.only_when_named}
    names = wording.short_list([*spared.values()])
    note = Note(f"a pattern does not take what is protected or long-lived: {names}")
    return [facts for facts in found if facts.id not in spared], (note,) if spared else ()


def worktree(scan: Scan, name: str, cwd: Path) -> Facts:
    """Return the named worktree or folder. A branch stands for the worktree that it is checked out in."""
    found = resolve(scan, name, cwd)
    if found.kind.is_checkout:
        return found
    every = scan.of_kind(Kind.WORKTREE)
    holders = [facts for facts in every if found.branch and facts.branch == found.branch]
    holders = holders or [facts for facts in every if facts.name == name]
    if not holders and found.kind is Kind.BRANCH:
        raise BadInput(
            f"{name} is only a branch: it has no worktree, and its commits last as long as it does"
        )
    if len(holders) != 1 or found.kind is not Kind.BRANCH:
        raise BadInput(f"{name} is no worktree, nor the branch of exactly one")
    return holders[0]


def owner_of(scan: Scan, noun: str, text: str) -> Owner:
    """Return the unit that a user means, such as phase 3 by "phase" and "03"."""
    tool = agents.with_noun(noun)
    try:
        return Owner(tool.name, tool.unit_name(text) if tool.unit_name else text)
    except BadInput as error:
        guess = _meant_instead(scan, noun, text)
        raise BadInput(str(error).removesuffix(".") + guess.text, *guess.hints) from None


def note_if_unknown(scan: Scan, owner: Owner, noun: str) -> tuple[Note, ...]:
    known = [each.unit for each in scan.units if each.tool == owner.tool]
    if owner in scan.units or not known:
        return ()
    recorded = f"; there are records of {noun} {wording.short_list(known)}"
    hint = wording.did_you_mean(owner.unit, known) or recorded
    return (Note(f"nothing is recorded for {noun} {owner.unit}{hint}"),)


def _meant_instead(scan: Scan, noun: str, text: str) -> Note:
    for unit in scan.units.values():
        if unit.noun != noun and unit.owner.unit == text.upper() and agents.named(unit.owner.tool).unit_name:
            return Note(f"; it is {unit.label}", (CommandHint(("cleanup", f"--{unit.noun}", text)),))
    names = {name for facts in scan.facts if not facts.protections for name in (facts.name, facts.branch)}
    if text in names or Path(text).name in names:
        return Note("; it is a worktree or a branch", (CommandHint(("remove", text)),))
    known = [unit.owner.unit for unit in scan.units.values() if unit.noun == noun]
    number = text.lower().removeprefix(noun).strip(f"-/ {noun[0]}").replace(",", ".")
    return Note(wording.did_you_mean(number, known))
