"""Quick fixes and code lenses. Each runs one of the server's commands."""

from collections.abc import Iterator, Mapping, Sequence

from lsprotocol import types
from pygls.workspace import PositionCodec

from worktidy.core import rows, wording
from worktidy.core.model import Item, Kind, Owner, StateRole, Unit, Verdict
from worktidy.core.reasons import Why
from worktidy.core.results import Inventory
from worktidy.lsp.client import uris
from worktidy.lsp.client.editor import Parked
from worktidy.lsp.commands import definitions, next_steps
from worktidy.lsp.features import diagnostics
from worktidy.lsp.protocol import PHASE, Code
from worktidy.lsp.workspace.findings import Finding
from worktidy.lsp.workspace.snapshot import Page
from worktidy.present import json_output, phrases


def quick_fixes(
    page: Page, lines: range, inventory: Inventory, codec: PositionCodec
) -> list[types.CodeAction]:
    offered: list[tuple[types.Command, types.Diagnostic | None]] = []
    for problem in page.problems:
        # The error's place is often far from its cause, so the whole file offers the repair.
        for button in next_steps.of_hints(problem.hints, inventory.root):
            for step in button.steps:
                fix = _command(button.title, step.command, inventory, **step.values)
                offered.append((fix, diagnostics.of_problem(problem, page, codec)))
    for finding in page.findings:
        if page.row(finding.anchor.line) in lines:
            diagnostic = diagnostics.of_finding(finding, page, codec)
            offered += [(command, diagnostic) for command in _for_finding(finding, inventory)]
    # Not every editor shows lenses.
    offered += [(command, None) for line, command in _lenses(page, inventory) if page.row(line) in lines]

    actions: list[types.CodeAction] = []
    for command, cause in offered:
        if not any(_same(command, action.command) for action in actions):
            actions.append(_action(command, cause))
    return actions


def answers(parked: Mapping[str, Parked], *, asked_for: bool) -> list[types.CodeAction]:
    return [
        _action(
            types.Command(
                title=phrases.plain(f"{action}: {question.title}"),
                command=definitions.answer.name,
                arguments=[{"question": key, "action": action}],
            )
        )
        for key, question in reversed(list(parked.items()))
        if question.was_asked_for == asked_for
        for action in question.actions
    ]


def lenses(page: Page, inventory: Inventory, codec: PositionCodec) -> list[types.CodeLens]:
    return [
        types.CodeLens(range=diagnostics.line_range(page, line, codec), command=command)
        for line, command in _lenses(page, inventory)
    ]


def _is_closable(item: Item) -> bool:
    is_on_a_branch = item.kind is Kind.WORKTREE and item.branch is not None and not item.gone
    return is_on_a_branch and item.verdict is not Verdict.PROTECTED


def _for_finding(finding: Finding, inventory: Inventory) -> Iterator[types.Command]:
    subject = finding.items[0]
    if subject.role is StateRole.ON_REQUEST:
        noun = next(unit.noun for unit in inventory.units if unit.owner == subject.owner)
        yield _command(f"Remove the {noun}'s state files", definitions.cleanup_state, inventory)
        return
    if subject.has(Why.LEFTOVER_PROCESS):
        title = f"Stop and remove {phrases.named(subject)}"
        yield _command(title, definitions.remove, inventory, ids=[subject.id], stop=True)
    if subject.verdict is Verdict.IN_USE:
        return
    safe = [item for item in finding.items if item.verdict is Verdict.SAFE]
    if safe and (subject in safe or finding.code is Code.ORPHANED_BRANCH):
        yield _command(
            f"Remove {phrases.these(safe)}", definitions.remove, inventory, ids=_ids(safe, inventory)
        )
    if len(safe) < len(finding.items):
        yield from _for_work(finding.items, inventory)
    if all(item.owner == finding.owner for item in finding.items):
        yield from _for_unit_of(finding, inventory)
    if unit := inventory.registrable.get(subject.id):
        name = uris.reference(subject.path or inventory.root)
        yield _command(
            f"Register in {unit.label}", definitions.registry_add, inventory, phase=unit.owner.unit, item=name
        )


def _for_work(items: Sequence[Item], inventory: Inventory) -> Iterator[types.Command]:
    subject = items[0]
    if rows.Row(subject).is_archivable:
        yield _command(f"Archive {phrases.named(subject)}", definitions.archive, inventory, ids=[subject.id])
    title = f"Force remove {phrases.these(items)}"
    yield _command(title, definitions.remove, inventory, ids=_ids(items, inventory), force=True)
    if subject.kind is not Kind.STATE and len(rows.from_items(items)) == 1:
        title = f"Show what would be lost in {subject.name}"
        yield _command(title, definitions.show, inventory, item=subject.id, open=True)


def _for_unit_of(finding: Finding, inventory: Inventory) -> Iterator[types.Command]:
    for unit in inventory.units:
        if unit.owner == finding.owner and (
            unit.is_group or len(_items_of(unit.owner, inventory)) > len(finding.items)
        ):
            yield _cleanup(f"Clean up {unit.label}", unit, inventory)


def _lenses(page: Page, inventory: Inventory) -> Iterator[tuple[int, types.Command]]:
    for unit in page.units:
        if unit.anchor and unit.is_group:
            items = _items_of(unit.owner, inventory)
            title = f"Clean up {unit.label}" + (f" ({phrases.tally_of_rows(items)})" if items else "")
            yield unit.anchor.line, _cleanup(title, unit, inventory)
    for unit in (unit for unit in inventory.units if unit.is_closable and not unit.is_group):
        items = [item for item in page.items if item.owner == unit.owner and item.kind is not Kind.STATE]
        if not items or not items[0].anchor:
            continue
        line = items[0].anchor.line
        if any(item.is_cleanable for item in items):
            title = f"Clean up this {unit.noun} ({phrases.tally_of_rows(items)})"
            yield line, _cleanup(title, unit, inventory)
        if not all(item.verdict is Verdict.SAFE for item in items):
            title = f"Close this {unit.noun}: squash-merge and clean up"
            for path in (item.path for item in items if item.path and _is_closable(item)):
                yield line, _command(title, definitions.close, inventory, subject=uris.reference(path))


def _cleanup(title: str, unit: Unit, inventory: Inventory) -> types.Command:
    if unit.noun == PHASE:
        return _command(title, definitions.cleanup_phase, inventory, phase=unit.owner.unit)
    return _command(title, definitions.cleanup, inventory, owner=json_output.to_json(unit.owner))


def _items_of(owner: Owner, inventory: Inventory) -> list[Item]:
    return [item for item in inventory.items if item.owner == owner]


def _ids(items: Sequence[Item], inventory: Inventory) -> list[str]:
    """Return the ids to remove. A unit's last worktree takes its signal files, or they would warn next."""
    ids = [item.id for item in items]
    owner = items[0].owner
    rest = [item for item in _items_of(owner, inventory) if item.id not in ids] if owner else []
    if items[0].kind is not Kind.STATE and all(item.role is StateRole.FOLLOWS_UNIT for item in rest):
        ids += [item.id for item in rest]
    return ids


def _command(
    title: str, command: definitions.Command, inventory: Inventory, **values: object
) -> types.Command:
    # VS Code draws `$(name)` in a lens as an icon.
    text = wording.printable(title).replace("$(", "$ (")
    return types.Command(
        title=text, command=command.name, arguments=[{"root": uris.reference(inventory.root), **values}]
    )


def _same(command: types.Command, other: types.Command | None) -> bool:
    return other is not None and (command.command, command.arguments) == (other.command, other.arguments)


def _action(command: types.Command, cause: types.Diagnostic | None = None) -> types.CodeAction:
    return types.CodeAction(
        title=command.title,
        kind=types.CodeActionKind.QuickFix,
        diagnostics=[cause] if cause else None,
        command=command,
    )
