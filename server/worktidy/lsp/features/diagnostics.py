"""A page's findings and problems as LSP diagnostics."""

from lsprotocol import types
from pygls.workspace import PositionCodec

from worktidy.core import wording
from worktidy.core.model import Problem
from worktidy.lsp.commands import next_steps
from worktidy.lsp.protocol import SOURCE, Code
from worktidy.lsp.workspace.findings import Finding
from worktidy.lsp.workspace.snapshot import Page

_Severity = types.DiagnosticSeverity


def of_page(page: Page, codec: PositionCodec) -> list[types.Diagnostic]:
    return [
        *(of_problem(problem, page, codec) for problem in page.problems),
        *(of_finding(finding, page, codec) for finding in page.findings),
    ]


def of_finding(finding: Finding, page: Page, codec: PositionCodec) -> types.Diagnostic:
    return types.Diagnostic(
        range=line_range(page, finding.anchor.line, codec),
        message=wording.printable(finding.message),
        severity=_Severity.Warning if finding.owner else _Severity.Information,
        code=finding.code.value,
        source=SOURCE,
    )


def of_problem(problem: Problem, page: Page, codec: PositionCodec) -> types.Diagnostic:
    return types.Diagnostic(
        range=line_range(page, problem.line, codec, problem.column),
        message=wording.printable(wording.sentence(next_steps.worded(problem))),
        severity=_Severity.Error,
        code=Code.DAMAGED_RECORD.value,
        source=SOURCE,
    )


def line_range(page: Page, line: int | None, codec: PositionCodec, column: int | None = None) -> types.Range:
    """From the column, or else the first word, to the end of the line, in the client's units."""
    row = page.row(line)
    text = page.lines[row]
    before = text[: column - 1] if column else text[: len(text) - len(text.lstrip())]
    return types.Range(
        start=types.Position(line=row, character=codec.client_num_units(before)),
        end=types.Position(line=row, character=codec.client_num_units(text)),
    )
