"""What exists only in one item, as commits and a unified diff."""

from collections.abc import Iterator

from worktidy.app.commands.diffs import Diff
from worktidy.app.flow import Request
from worktidy.app.project import Project
from worktidy.core import wording
from worktidy.core.errors import BadInput
from worktidy.core.facts import Facts
from worktidy.core.model import Kind
from worktidy.core.results import Loss
from worktidy.core.selection import Items, Selection
from worktidy.scan.inspection import Inspection


class ShowLoss(Request):
    id: str

    def begin(self, project: Project) -> Loss:
        look = project.close_look()
        ids = [facts.id for facts in Selection(Items((self.id,))).among(look.scan)]
        if not ids:
            raise BadInput("that item is gone")
        look.examine(ids)
        items = [look.facts_of(identity) for identity in ids]
        summary = [f"{facts.kind} {facts.name}: {reason.message}" for facts in items for reason in facts.work]
        heading = "".join(map(_comment, summary or ["Nothing exists only here."]))
        parts = (part for facts in items if facts.work for part in _patches(look, facts) if part)
        return Loss("\n".join([heading, *parts]))


def _patches(look: Inspection, facts: Facts) -> Iterator[str]:
    history, risks = look.history(facts), look.risks(facts)
    commits = history.commits() if facts.kind is Kind.BRANCH else history.loose_commits()
    yield "".join(_comment(wording.capitalize(gap)) for gap in risks.gaps)
    yield Diff(look.repository, facts, commits, risks).text


def _comment(text: str) -> str:
    return f"# {wording.printable(text)}\n"
