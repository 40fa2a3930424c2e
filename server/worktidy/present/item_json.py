"""The JSON of an item and of its parts, which every result's JSON is made from."""

from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from worktidy.core.model import Anchor, Item, Json, Owner, PullRequest
from worktidy.core.reasons import Reason
from worktidy.present import hints

_LAST_DATE = 253402300799


def item(subject: Item) -> Json:
    return {
        "id": subject.id,
        "kind": subject.kind.value,
        "name": subject.name,
        "title": subject.title or subject.name,
        "path": path_text(subject.path),
        "branch": subject.branch,
        "owner": owner(subject.owner),
        "verdict": subject.verdict.value,
        "reasons": _reasons(subject.reasons),
        "work": _reasons(subject.work),
        "next_command": hints.next_command(subject),
        "landed": subject.merged and {"target": subject.merged.target, "commit": subject.merged.commit},
        "pull_request": subject.pull_request and _pull_request(subject.pull_request),
        "touched": timestamp(subject.touched),
        "size": subject.size,
        "gone": subject.gone,
        "files": [str(file) for file in subject.files],
        "role": subject.role and subject.role.value,
        "anchor": _anchor(subject.anchor),
    }


def _pull_request(each: PullRequest) -> Json:
    return {"number": each.number, "state": each.state.value, "title": each.title, "url": each.url}


def items(items: Iterable[Item]) -> list[Json]:
    return [item(each) for each in items]


def _reasons(reasons: Iterable[Reason]) -> list[Json]:
    return [{"code": reason.code.value, "message": reason.message} for reason in reasons]


def owner(of_item: Owner | None) -> Json | None:
    return {"harness": of_item.tool, "unit": of_item.unit} if of_item else None


def _anchor(anchor: Anchor | None) -> Json | None:
    return {"path": str(anchor.path), "line": anchor.line} if anchor else None


def path_text(path: Path | None) -> str | None:
    return str(path) if path else None


def timestamp(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return datetime.fromtimestamp(min(max(seconds, 0), _LAST_DATE), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
