"""What an editor shows on a file's lines: diagnostics, and quick fixes and lenses that run our commands."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from lsprotocol import types
from lsprotocol.types import DiagnosticSeverity

from worktidy.core import rows, wording
from worktidy.core.model import Item, Kind, Owner, Problem, StateRole, Unit, Verdict
from worktidy.core.reasons import Why
from worktidy.core.results import Inventory
from worktidy.core.value import Value
from worktidy.lsp import uris
from worktidy.lsp.commands import definitions, messages
from worktidy.lsp.editor import Parked
from worktidy.lsp.protocol import PHASE, SOURCE, Code
from worktidy.lsp.workspace import snapshot
from worktidy.lsp.workspace.live_repository import LiveRepository
from worktidy.lsp.workspace.snapshot import Finding, Page
from worktidy.present import json_output, phrases


class OfFile(Value):
    """What one repository has to show in one file."""

    page: Page
    inventory: Inventory
    live: LiveRepository

    def range_of(self, line: int | None, column: int | None = None) -> types.Range:
        """Return the range from the column, or else the first word, to the end of the line."""
        row, length = self.page.row(line), self.live.editor.server.workspace.position_codec.client_num_units
        text = self.page.lines[row]
        before = text[: column - 1] if column else text[: len(text) - len(text.lstrip())]
        return types.Range(types.Position(row, length(before)), types.Position(row, length(text)))

    def items_at(self, row: int) -> list[Item]:
        """Return the items claimed on this line, with their branches; on a unit's line, all of its items."""
        page, every = self.page, self.inventory.items
        ids = {item.id for item in page.items if item.anchor and page.row(item.anchor.line) == row}
        ids |= {i.id for each in page.findings if page.row(each.anchor.line) == row for i in each.items}
        owners = {unit.owner for unit in page.units if unit.anchor and page.row(unit.anchor.line) == row}
        branches = {item.branch for item in every if item.id in ids and item.branch}
        items = [item for item in every if item.id in ids or item.owner in owners or item.branch in branches]
        return sorted(items, key=phrases.beside_its_branch)

    def diagnostics(self) -> list[types.Diagnostic]:
        return [*map(self._of_problem, self.page.problems), *map(self._of_finding, self.page.findings)]

    def _of_problem(self, problem: Problem) -> types.Diagnostic:
        at = self.range_of(problem.line, problem.column)
        said = wording.printable(wording.sentence(messages.with_remedy(problem)))
        return types.Diagnostic(at, said, DiagnosticSeverity.Error, Code.DAMAGED_RECORD.value, source=SOURCE)

    def _of_finding(self, finding: Finding) -> types.Diagnostic:
        at, said = self.range_of(finding.anchor.line), wording.printable(finding.message)
        severity = DiagnosticSeverity.Warning if finding.items[0].owner else DiagnosticSeverity.Information
        return types.Diagnostic(at, said, severity, finding.code.value, source=SOURCE)

    def quick_fixes(self, selected_rows: range) -> list[types.CodeAction]:
        offered: list[tuple[types.Command, types.Diagnostic | None]] = []
        for problem in self.page.problems:
            # The error's place is often far from its cause, so the whole file offers the repair.
            for button in messages.buttons_for(problem.hints, self.inventory.root):
                fix = self._command(button.title, button.steps[0].command, **button.steps[0].values)
                offered.append((fix, self._of_problem(problem)))
        for finding in self.page.findings:
            if self.page.row(finding.anchor.line) in selected_rows:
                offered += [(fix, self._of_finding(finding)) for fix in self._fixes_of(finding)]
        # Not every editor shows lenses.
        offered += [(fix, None) for line, fix in self._lenses() if self.page.row(line) in selected_rows]
        actions: dict[str, types.CodeAction] = {}  # one for each thing to run
        for fix, cause in offered:
            actions.setdefault(f"{fix.command} {fix.arguments}", _action(fix, cause))
        return list(actions.values())

    def lenses(self) -> list[types.CodeLens]:
        return [types.CodeLens(self.range_of(line), command) for line, command in self._lenses()]

    def _fixes_of(self, finding: Finding) -> Iterator[types.Command]:
        items, subject = finding.items, finding.items[0]
        unit = next((unit for unit in self.inventory.units if unit.owner == subject.owner), None)
        if unit and subject.role is StateRole.ON_REQUEST:
            yield self._command(f"Remove the {unit.noun}'s state files", definitions.CLEANUP_STATE)
            return
        if subject.has(Why.LEFTOVER_PROCESS):
            title = f"Stop and remove {phrases.named(subject)}"
            yield self._command(title, definitions.REMOVE, ids=[subject.id], stop=True)
        if subject.verdict is Verdict.IN_USE:
            return
        safe = [item for item in items if item.verdict is Verdict.SAFE]
        if safe and (subject in safe or finding.code is Code.ORPHANED_BRANCH):
            yield self._command(f"Remove {phrases.these(safe)}", definitions.REMOVE, ids=self._ids(safe))
        if len(safe) < len(items):
            yield from self._fixes_of_work(items)
        is_of_one_owner = all(item.owner == subject.owner for item in items)
        if unit and is_of_one_owner and (unit.is_group or len(self._items_of(unit.owner)) > len(items)):
            yield self._cleanup(f"Clean up {unit.label}", unit)
        if unit := self.inventory.registrable.get(subject.id):
            title, name = f"Register in {unit.label}", uris.reference(subject.path or self.inventory.root)
            yield self._command(title, definitions.REGISTRY_ADD, phase=unit.owner.unit, item=name)

    def _fixes_of_work(self, items: Sequence[Item]) -> Iterator[types.Command]:
        subject = items[0]
        if rows.Row(subject).is_archivable:
            yield self._command(f"Archive {phrases.named(subject)}", definitions.ARCHIVE, ids=[subject.id])
        title = f"Force remove {phrases.these(items)}"
        yield self._command(title, definitions.REMOVE, ids=self._ids(items), force=True)
        if subject.kind is not Kind.STATE and len(rows.from_items(items)) == 1:
            title = f"Show what would be lost in {subject.name}"
            yield self._command(title, definitions.SHOW, item=subject.id, open=True)

    def _lenses(self) -> Iterator[tuple[int, types.Command]]:
        """Yield each lens's line and command."""
        for unit in self.page.units:
            if unit.anchor and unit.is_group:
                items = self._items_of(unit.owner)
                title = f"Clean up {unit.label}" + (f" ({phrases.tally_of_rows(items)})" if items else "")
                yield unit.anchor.line, self._cleanup(title, unit)
        for unit in (unit for unit in self.inventory.units if unit.is_closable and not unit.is_group):
            items = [i for i in self.page.items if i.owner == unit.owner and i.kind is not Kind.STATE]
            if not items or not items[0].anchor:
                continue
            line = items[0].anchor.line
            if any(item.is_cleanable for item in items):
                yield line, self._cleanup(f"Clean up this {unit.noun} ({phrases.tally_of_rows(items)})", unit)
            if not all(item.verdict is Verdict.SAFE for item in items):
                title = f"Close this {unit.noun}: squash-merge and clean up"
                for path in (item.path for item in items if item.path and _is_closable(item)):
                    yield line, self._command(title, definitions.CLOSE, subject=uris.reference(path))

    def _cleanup(self, title: str, unit: Unit) -> types.Command:
        if unit.noun == PHASE:
            return self._command(title, definitions.CLEANUP_PHASE, phase=unit.owner.unit)
        return self._command(title, definitions.CLEANUP, owner=json_output.to_json(unit.owner))

    def _items_of(self, owner: Owner | None) -> list[Item]:
        return [item for item in self.inventory.items if owner and item.owner == owner]

    def _ids(self, items: Sequence[Item]) -> list[str]:
        """Return the ids to remove. A unit's last worktree takes its signals, or they would warn next."""
        ids = [item.id for item in items]
        rest = [item for item in self._items_of(items[0].owner) if item.id not in ids]
        if items[0].kind is not Kind.STATE and all(item.role is StateRole.FOLLOWS_UNIT for item in rest):
            ids += [item.id for item in rest]
        return ids

    def _command(self, title: str, command: definitions.Command, **values: object) -> types.Command:
        # VS Code draws `$(name)` in a lens as an icon.
        text = wording.printable(title).replace("$(", "$ (")
        argument = {"root": uris.reference(self.inventory.root), **values}
        return types.Command(text, command.name, arguments=[argument])


def of(path: Path, lives: Iterable[LiveRepository]) -> list[OfFile]:
    """Return what each repository shows in a file. This may parse its buffer, so call it from a thread."""
    found = []
    for live in lives:
        if (taken := live.snapshot) and live.is_record(path):
            page = taken.pages.get(path, Page())
            if buffer := live.editor.buffers.get(path):
                page = snapshot.edited(page, path, buffer.text, live.project)
            found.append(OfFile(page, taken.inventory, live))
    return found


def answers(parked: Mapping[str, Parked], *, asked_for: bool) -> list[types.CodeAction]:
    """Return a code action for each answer to the questions that the client could not show, newest first."""
    commands = []
    for key, question in reversed(list(parked.items())):
        for action in question.actions if question.was_asked_for == asked_for else ():
            title, values = phrases.plain(f"{action}: {question.title}"), {"question": key, "action": action}
            commands.append(types.Command(title, definitions.ANSWER.name, arguments=[values]))
    return list(map(_action, commands))


def _is_closable(item: Item) -> bool:
    is_on_a_branch = item.kind is Kind.WORKTREE and item.branch is not None and not item.gone
    return is_on_a_branch and item.verdict is not Verdict.PROTECTED


def _action(command: types.Command, cause: types.Diagnostic | None = None) -> types.CodeAction:
    kind = types.CodeActionKind.QuickFix
    return types.CodeAction(command.title, kind, diagnostics=[cause] if cause else None, command=command)
