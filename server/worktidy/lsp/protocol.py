"""The names that clients rely on."""

from enum import StrEnum

SOURCE = "worktidy"
PHASE = "phase"  # the units that have a command and a picker of their own


class Method(StrEnum):
    CONFIRM = "worktidy/confirm"
    INVENTORY = "worktidy/inventory"
    WANT_SIZES = "worktidy/wantSizes"
    UNSAVED = "worktidy/unsaved"
    TERMINALS = "worktidy/terminals"
    LEAVE = "worktidy/leave"
    DETAILS = "worktidy/details"
    SAVE_TRASHED = "worktidy/saveTrashed"
    LOSS = "worktidy/loss"
    LOG_FILE = "worktidy/logFile"


class Code(StrEnum):
    ORPHANED_WORKTREE = "orphaned-worktree"
    ORPHANED_BRANCH = "orphaned-branch"
    STALE_ENTRY = "stale-entry"
    LEFTOVER_FOLDER = "leftover-folder"
    STALE_STATE = "stale-state"
    DAMAGED_RECORD = "damaged-record"
