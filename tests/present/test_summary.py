from pathlib import Path

from worktidy.core.results import BatchResult, Outcome
from worktidy.present.summary import Summary


def test_a_deep_cleanup_that_only_packs_tiny_files_still_has_a_question():
    preview = BatchResult({Path("shop"): Outcome(freed=0, dry_run=True)}, is_single=True)

    assert Summary(preview, is_question=True).question == "Clean up?"
