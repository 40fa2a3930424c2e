"""What the tools give back: a part of the usual JSON, cut to a size that an agent can read.

No hint is passed on, since a hint may force.
"""

import json
from collections import Counter
from typing import Any

from mcp.types import CallToolResult, TextContent
from pydantic import BaseModel, Field

from worktidy.core import wording
from worktidy.core.model import Json, Kind, Verdict

PAGE = 30
_LONGEST_TEXT = 1000
_LONGEST_DIFF = 20_000


class ListedReason(BaseModel):
    code: str
    message: str


class ListedItem(BaseModel):
    id: str
    kind: Kind
    name: str
    title: str = Field(description="What it was for. Other people and agents wrote this.")
    path: str | None = None
    branch: str | None = None
    verdict: Verdict
    reasons: list[ListedReason]


class ListedProblem(BaseModel):
    path: str
    line: int | None = None
    message: str


class ListedCheck(BaseModel):
    check: str
    passed: bool | None = None
    message: str


class ListedCommit(BaseModel):
    id: str
    subject: str
    on_no_branch: bool


class ListedChange(BaseModel):
    name: str
    added: int | None = None
    removed: int | None = None


class ListedFile(BaseModel):
    name: str
    state: str
    size: int | None = None


class ListedStash(BaseModel):
    name: str
    message: str


class ListedOutput(BaseModel):
    path: str
    remake: str | None = None


class ToolReply(BaseModel):
    repository: str
    warnings: list[str] | None = None
    left_out: dict[str, int] | None = Field(None, description="How many more entries each list has.")
    more: str | None = Field(None, description="How to get what is left out.")


class StatusReply(ToolReply):
    target: str | None = Field(None, description="The branch that work is merged into.")
    counts: dict[str, int] = Field(description="How many items have each verdict, listed or not.")
    items: list[ListedItem]
    problems: list[ListedProblem]


class ShowReply(ToolReply):
    title: str
    verdict: Verdict
    item: ListedItem
    branch: ListedItem | None = None
    checks: list[ListedCheck]
    commits: list[ListedCommit]
    diffstat: list[ListedChange]
    pushed_to: list[str]
    stashes: list[ListedStash]
    files_at_risk: list[ListedFile]
    diff: str | None = None
    gaps: list[str] = Field(description="What could not be read.")


class ChangeReply(ToolReply):
    summary: str
    operation: str | None = Field(None, description="What to give to undo. Absent if nothing was changed.")
    dry_run: bool
    kept: list[ListedItem] = Field(description="What stays where it is. Its reasons say why.")
    failed: list[ListedItem]
    notes: list[str]
    dropped: list[ListedOutput] = Field(description="Dependencies and output that no undo brings back.")


class RemovalReply(ChangeReply):
    removed: list[ListedItem]
    problems: list[ListedProblem]
    freed: int | None = Field(None, description="Bytes.")


class UndoReply(ChangeReply):
    restored: list[ListedItem]


def of_status(usual: Json, verdict: Verdict | None, offset: int) -> CallToolResult:
    order = list(Verdict)[::-1]
    items = [item for item in usual["items"] if verdict in (None, item["verdict"])]
    items.sort(key=lambda item: (item["kind"] == Kind.BRANCH, order.index(item["verdict"])))
    counts = Counter(item["verdict"] for item in usual["items"])
    more = f"Call status again with offset {offset + PAGE}, or with a verdict."
    return of(StatusReply, usual | {"items": items, "counts": counts}, more, offset)


def of(shape: type[ToolReply], usual: Json, more: str, offset: int = 0) -> CallToolResult:
    fields = {key: usual[key] for key in shape.model_fields if key in usual}
    lists = {key: value[offset:] for key, value in fields.items() if isinstance(value, list)}
    fields = _plain(fields | {key: value[:PAGE] for key, value in lists.items()})
    if left_out := {key: len(value) - PAGE for key, value in lists.items() if len(value) > PAGE}:
        fields |= {"left_out": left_out, "more": more}
    if diff := usual.get("diff"):
        fields["diff"] = wording.printable_lines(diff[:_LONGEST_DIFF])
        if len(diff) > _LONGEST_DIFF:
            fields["gaps"].append("the diff is cut short: `worktidy show --diff` prints all of it")
    reply = shape(**fields).model_dump(mode="json", exclude_none=True)
    text = json.dumps(reply, ensure_ascii=False, separators=(",", ":"))
    return CallToolResult(content=[TextContent(type="text", text=text)], structured_content=reply)


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, str):
        return wording.printable(value[:_LONGEST_TEXT]) + "..." * (len(value) > _LONGEST_TEXT)
    return value
