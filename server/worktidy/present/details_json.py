"""The JSON of `show`.

`verdict` is the worse of `item`'s and `branch`'s, and `branch` is null unless it goes with a worktree. `diff`
is null without --diff. `gaps` has a sentence for each thing that could not be read, or that the diff leaves
out.

A `check` is protection, use, finished, commits, edits, new-files, nested-repositories, paused-operation or
other-work. Its `passed` is null if it could not be made. A file's `state` is staged, modified, deleted,
hidden-edit, untracked, ignored, nested, forgotten or state, and its `size` is null if it is not on the disk.
The diffstat's counts are null for a binary file, and `pushed` for an item with no commit.
"""

from worktidy.core.details import Details
from worktidy.core.model import Json
from worktidy.core.rows import Row
from worktidy.present import details, item_json
from worktidy.present.item_json import timestamp


def details_fields(shown: Details) -> Json:
    row = Row(shown.item, shown.branch)
    return {
        "repository": str(shown.root),
        "title": row.title,
        "verdict": row.verdict.value,
        "item": item_json.item(shown.item),
        "branch": shown.branch and item_json.item(shown.branch),
        "checks": [
            {
                "check": check.topic.value,
                "passed": check.passed,
                "codes": [reason.code.value for reason in check.reasons],
                "message": details.finding(check),
            }
            for check in shown.checks
        ],
        "commits": [
            {
                "id": each.id,
                "subject": each.subject,
                "author": each.author,
                "time": timestamp(each.time),
                "on_no_branch": each.is_loose,
            }
            for each in shown.commits
        ],
        "diffstat": [{"name": f.name, "added": f.added, "removed": f.removed} for f in shown.diffstat],
        "pushed": None if shown.pushed_to is None else bool(shown.pushed_to),
        "pushed_to": list(shown.pushed_to or ()),
        "stashes": [
            {"name": each.name, "commit": each.commit, "message": each.message, "time": timestamp(each.time)}
            for each in shown.stashes
        ],
        "files_at_risk": [{"name": f.name, "state": f.state.value, "size": f.size} for f in shown.files],
        "diff": shown.diff,
        "gaps": list(shown.gaps),
    }
