"""Scripts keep ids, and so does the trash, which never removes a restored item unasked."""

import hashlib
import os
import shutil

from contract import sample
from contract.shapes import label
from support import pilot

THE_SAME_EVERYWHERE = {
    "branch main": "branch-0d6e4079e3",
    "branch phase-3/login": "branch-29e87751c9",
    "branch café": "branch-850f7dc439",
    "state phase-3-complete": "state-bb12fcdbc9",
    "state merge-rollback.json": "state-06f99a7151",
    "state state.json": "state-28bb2bcb32",
    "state MEMORY.md": "state-df5928013e",
    "state add_coupons.md.lock": "state-49f421eba2",
    "entry of 2": "state-844757be26",
}


def by_path(kind, path):
    return f"{kind}-{hashlib.sha256(os.fsencode(path)).hexdigest()[:10]}"


def test_items_have_the_ids_that_the_release_gave_them(repo):
    for piece in (sample.complete_phase, sample.stale_entry, sample.complete_cycle):
        piece(repo)
    repo.git("branch", "café")
    repo.write(".ralph/merge-rollback.json", '{"phase": 3}\n')
    pilot.plan(repo, "add_coupons", "done")
    pilot.lock(repo, "add_coupons")
    forgotten, deleted = repo.worktree("forgotten", phase=3), repo.worktree("deleted")
    shutil.rmtree(forgotten.entry)
    shutil.rmtree(deleted.path)
    expected = THE_SAME_EVERYWHERE | {
        "worktree shop": by_path("worktree", repo.path),
        "worktree login": by_path("worktree", repo.path.parent / "login"),
        "worktree deleted": by_path("worktree", deleted.path),
        "folder forgotten": by_path("folder", forgotten.path),
    }

    ids = {label(item): item["id"] for item in repo.items()}

    assert {name: ids.get(name) for name in expected} == expected
