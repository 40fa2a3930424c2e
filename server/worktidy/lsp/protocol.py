"""The names that clients rely on."""

from enum import StrEnum

SOURCE = "worktidy"


class Method(StrEnum):
    CONFIRM = "worktidy/confirm"
    INVENTORY = "worktidy/inventory"
    WANT_SIZES = "worktidy/wantSizes"
    UNSAVED = "worktidy/unsaved"
    LOSS = "worktidy/loss"
    LOG_FILE = "worktidy/logFile"


class Command(StrEnum):
    STATUS = "worktidy.status"
    REFRESH = "worktidy.refresh"
    CLEANUP_PHASE = "worktidy.cleanupPhase"
    CLEANUP = "worktidy.cleanup"
    CLEANUP_STATE = "worktidy.cleanupState"
    REMOVE = "worktidy.remove"
    UNDO = "worktidy.undo"
    START = "worktidy.start"
    CLOSE = "worktidy.close"
    SLIM = "worktidy.slim"
    TRASH_LIST = "worktidy.trash.list"
    TRASH_EMPTY = "worktidy.trash.empty"
    REGISTRY_LIST = "worktidy.registry.list"
    REGISTRY_ADD = "worktidy.registry.add"
    REGISTRY_REMOVE = "worktidy.registry.remove"
    REGISTRY_REPAIR = "worktidy.registry.repair"
    ANSWER = "worktidy.answer"


class Code(StrEnum):
    ORPHANED_WORKTREE = "orphaned-worktree"
    ORPHANED_BRANCH = "orphaned-branch"
    STALE_ENTRY = "stale-entry"
    LEFTOVER_FOLDER = "leftover-folder"
    STALE_STATE = "stale-state"
    DAMAGED_RECORD = "damaged-record"
