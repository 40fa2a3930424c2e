"""The release's JSON. A dict names the least fields, a list its members' shape, and a tuple alternatives."""

import re

TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ")
PATH = re.compile(r"/.*")
COMMIT = re.compile(r"[0-9a-f]{40}")

OWNER = {"harness": str, "unit": str}
REASON = {"code": str, "message": str}
DROPPED = {"path": PATH, "remake": (str, None)}
PROBLEM = {"path": PATH, "line": (int, None), "message": str}
ITEM = {
    "id": str,
    "kind": str,
    "name": str,
    "title": str,
    "path": (PATH, None),
    "branch": (str, None),
    "owner": (OWNER, None),
    "verdict": str,
    "reasons": [REASON],
    "work": [REASON],
    "next_command": (str, None),
    "landed": ({"target": str, "commit": COMMIT}, None),
    "pull_request": ({"number": int, "state": str, "title": str, "url": str}, None),
    "touched": (TIME, None),
    "size": (int, None),
    "gone": bool,
    "files": [PATH],
    "role": (str, None),
    "anchor": ({"path": PATH, "line": int}, None),
}
STATUS = {
    "schema": 1,
    "repository": PATH,
    "target": (str, None),
    "items": [ITEM],
    "units": [{"owner": OWNER, "label": str, "stage": str, "note": str}],
    "problems": [PROBLEM],
}
_CHECK = {"check": str, "passed": (bool, None), "codes": [str], "message": str}
SHOW = {
    "schema": 1,
    "repository": PATH,
    "title": str,
    "verdict": str,
    "item": ITEM,
    "branch": (ITEM, None),
    "checks": [_CHECK],
    "files_at_risk": [{"name": str, "state": str, "size": (int, None)}],
    "commits": [{"id": COMMIT, "subject": str, "author": str, "time": TIME, "on_no_branch": bool}],
    "diffstat": [{"name": str, "added": (int, None), "removed": (int, None)}],
    "pushed": (bool, None),
    "pushed_to": [str],
    "stashes": [{"name": str, "commit": COMMIT, "message": str, "time": TIME}],
    "diff": (str, None),
    "gaps": [str],
}
_CHANGE = {
    "schema": 1,
    "operation": (str, None),
    "dry_run": bool,
    "kept": [ITEM],
    "failed": [ITEM],
    "cancelled": bool,
    "notes": [str],
    "dropped": [DROPPED],
}
REMOVAL = _CHANGE | {"removed": [ITEM], "problems": [PROBLEM], "freed": (int, None), "held": (int, None)}
CLOSE = REMOVAL | {
    "base": (str, None),
    "branch": (str, None),
    "commit": (COMMIT, None),
    "message": (str, None),
    "conflicts": [str],
}
UNDO = _CHANGE | {"restored": [ITEM]}
DISK = _CHANGE | {"removed": [ITEM], "freed": int, "held": int}
_OPERATION = {"id": str, "title": str, "time": TIME, "automatic": bool, "held": (int, None)}
TRASHED_ITEM = ITEM | {
    "state": str,
    "packed": bool,
    "archived": bool,
    "expires": (TIME, None),
    "kept_until": (TIME, None),
    "remains": [PATH],
}
TRASH = {
    "schema": 1,
    "operations": [_OPERATION | {"agent": (str, None), "items": [TRASHED_ITEM]}],
    "problems": [PROBLEM],
}
CONTENTS = {
    "schema": 1,
    "operation": str,
    "item": TRASHED_ITEM,
    "commit": (COMMIT, None),
    "pack": (PATH, None),
    "dropped": [DROPPED],
    "files": [{"name": str, "kind": str, "size": int, "from_git": bool}],
}
FILE = {"schema": 1, "name": str, "encoding": ("utf-8", "base64"), "content": str}
START = {
    "schema": 1,
    "path": PATH,
    "branch": str,
    "base": str,
    "owner": OWNER,
    "plan": (PATH, None),
    "notes": [str],
}
_ENTRY = {"phase": str, "path": (PATH, None), "branch": (str, None), "created_at": (str, None), "line": int}
REGISTRY = {"schema": 1, "path": PATH, "entries": [_ENTRY]}
REGISTERED = {"schema": 1, "added": bool, "entry": _ENTRY}
COMPLETION = {"schema": 1, "shell": str, "script": str}
ERROR = {"schema": 1, "error": {"message": str}}

CONFIRM = {
    "title": str,
    "summary": str,
    "details": (str, None),
    "actions": [{"id": str, "title": str}],
    "choices": ([{"id": str, "label": str, "description": str, "picked": bool}], None),
    "atRisk": [{"root": str, "id": str, "title": str}],
    "isFinal": bool,
}
_ROW = {
    "id": str,
    "ticket": str,
    "title": str,
    "name": str,
    "kind": str,
    "verdict": str,
    "reason": str,
    "path": (str, None),
    "size": (int, None),
    "touched": (TIME, None),
    "tooltip": str,
    "isReady": bool,
    "isChecking": bool,
    "actions": [str],
}
_SECTION = {
    "id": str,
    "kind": str,
    "label": str,
    "count": int,
    "size": (int, None),
    "tally": str,
    "action": str,
    "isOpen": bool,
    "children": [(str, {"id": str})],
}
_TRASH_ROW = {
    "id": str,
    "title": str,
    "name": str,
    "kind": str,
    "work": (str, None),
    "stage": str,
    "hasFiles": bool,
}
_REPOSITORY = {
    "root": str,
    "name": str,
    "cleanable": int,
    "summary": str,
    "isElsewhere": bool,
    "rows": [_ROW],
    "byAction": [_SECTION],
    "byOwner": [_SECTION],
    "plans": [{"file": str, "title": str}],
    "nests": [str],
    "trash": [_OPERATION | {"rows": [_TRASH_ROW]}],
    "problems": [PROBLEM],
}
LOSS = {"text": str, "changes": [{"layer": str, "name": str, "before": (str, None), "after": (str, None)}]}
LEAVE = {"folders": [str], "to": (str, None), "root": str, "operation": (str, None), "message": str}
INVENTORY = {"repositories": [_REPOSITORY]}


def many(shape, stray=ITEM):
    """The result of a command for many repositories, given its result for one."""
    repositories = [shape | {"repository": PATH}]
    return {"schema": 1, "repositories": repositories, "strays": [stray], "problems": [PROBLEM]}


def misfits(value, shape, place="result"):
    if isinstance(shape, tuple):
        found = [misfits(value, each, place) for each in shape]
        return found[0] if all(found) else []
    if isinstance(shape, dict) and isinstance(value, dict):
        missing = [f"{place}.{key} is missing" for key in shape if key not in value]
        present = (key for key in shape if key in value)
        return missing + [m for key in present for m in misfits(value[key], shape[key], f"{place}.{key}")]
    if isinstance(shape, list) and isinstance(value, list):
        return [m for at, each in enumerate(value) for m in misfits(each, shape[0], f"{place}[{at}]")]
    if isinstance(shape, re.Pattern):
        fits = isinstance(value, str) and shape.fullmatch(value)
    else:
        fits = type(value) is shape or (type(value) is type(shape) and value == shape)
    return [] if fits else [f"{place} is {value!r}, not {shape}"]


def checked(value, shape, **exactly):
    """The value, once it is known to have this shape and these fields."""
    assert misfits(value, shape) == []
    assert {key: value.get(key) for key in exactly} == exactly
    return value


def printed(run, shape, code=0, **exactly):
    assert run.code == code, run
    return checked(run.json, shape, **exactly)


def label(item):
    """Tells an item by its fields, since its name is wording."""
    if item["kind"] == "branch":
        return f"branch {item['branch']}"
    if item["kind"] == "state" and not item["files"]:
        return f"entry of {item['owner']['unit']}"
    return f"{item['kind']} {item['path'].rpartition('/')[2]}"


def labels(items):
    return set(map(label, items))


def codes(item, key="reasons"):
    return {reason["code"] for reason in item[key]}


def find(items, wanted):
    [found] = [item for item in items if label(item) == wanted]
    return found


def by_repository(result, key):
    """The labels in one list of each repository's result, by the repository's name, unless it is empty."""
    found = {each["repository"].rpartition("/")[2]: labels(each[key]) for each in result["repositories"]}
    return {name: items for name, items in found.items() if items}


def outcomes(result):
    return {label(stray): stray["outcome"] for stray in result["strays"]}


def row(user, name):
    """The row of this name in the editor's newest inventory, or {}."""
    rows = (each for repository in user.repositories for each in repository["rows"])
    return next((each for each in rows if each["name"] == name), {})
