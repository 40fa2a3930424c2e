"""The reasons for an item's verdict. Decisions use a reason's code, and people read its message."""

from enum import StrEnum

from worktidy.core.value import Value


class Why(StrEnum):
    """The code of a reason. The values are public: add new ones, but never change or remove one."""

    # Protection
    MAIN_CHECKOUT = "main-checkout"
    DEFAULT_BRANCH = "default-branch"
    TARGET_BRANCH = "target-branch"
    SYMBOLIC_BRANCH = "symbolic-branch"
    PROTECTED_BY_SETTING = "protected-by-setting"
    HOLDS_WORKTREE = "holds-worktree"
    HOLDS_REPOSITORY = "holds-repository"
    MOVED = "moved"
    OUT_OF_REACH = "out-of-reach"
    NOT_THIS_REPOSITORY = "not-this-repository"
    NOT_A_WORKTREE = "not-a-worktree"
    UNREADABLE = "unreadable"

    # Use
    LIVE_PROCESS = "live-process"
    LEFTOVER_PROCESS = "leftover-process"
    LIVE_EXECUTOR = "live-executor"
    LIVE_SESSION = "live-session"
    PINNED = "pinned"
    PAUSED_SESSION = "paused-session"
    LIVE_LOCK = "live-lock"
    UNSEEN_PROCESS = "unseen-process"
    LOCKED = "locked"
    INDEX_LOCK = "index-lock"
    UNSAVED_BUFFER = "unsaved-buffer"
    OPEN_WINDOW = "open-window"
    CHECKED_OUT = "checked-out"
    NEEDED = "needed"

    # Not finished
    UNFINISHED = "unfinished"
    RECENTLY_TOUCHED = "recently-touched"
    NO_COMMITS = "no-commits"
    MAY_BE_RUNNING = "may-be-running"
    DEAD_EXECUTOR = "dead-executor"
    NOT_REGISTERED = "not-registered"
    NOT_CHECKED = "not-checked"
    WAITING = "waiting"
    OPEN_PULL_REQUEST = "open-pull-request"
    LONG_LIVED = "long-lived"
    TOOL_BRANCH = "tool-branch"
    HOME_CHECKOUT = "home-checkout"
    RESTORED = "restored"

    # Work
    UNMERGED_COMMITS = "unmerged-commits"
    NO_PROOF = "no-proof"
    DETACHED_COMMITS = "detached-commits"
    STAGED_FILES = "staged-files"
    MODIFIED_FILES = "modified-files"
    HIDDEN_EDITS = "hidden-edits"
    UNTRACKED_FILES = "untracked-files"
    IGNORED_FILES = "ignored-files"
    PAUSED_OPERATION = "paused-operation"
    NESTED_REPOSITORY = "nested-repository"
    SUBMODULE_WORK = "submodule-work"
    LEFTOVER_FOLDER = "leftover-folder"
    STRAY = "stray"
    UNIQUE_RECORD = "unique-record"

    # Finished
    FINISHED = "finished"
    MERGED = "landed"
    IDLE = "idle"
    NOTHING_UNIQUE = "nothing-unique"
    FOLDER_DELETED = "folder-deleted"
    STALE_ENTRY = "stale-entry"
    STALE_STATE = "stale-state"
    NAMED = "named"
    TO_BE_MERGED = "to-be-merged"
    REBUILDABLE = "rebuildable"
    ARCHIVED = "archived"
    PACKED = "packed"

    # Remarks
    STALE_LOCK = "stale-lock"
    TRACKED_BY_GIT = "tracked-by-git"
    PUSHED = "pushed"
    NOT_PUSHED = "not-pushed"
    UPSTREAM_DELETED = "upstream-deleted"
    MERGED_LOCALLY = "merged-locally"
    PART_OF_MERGED = "part-of-merged"
    PULL_REQUEST = "pull-request"
    NEEDED_TO_RESUME = "needed-to-resume"

    # A step not taken
    CHANGED = "changed"
    CANCELLED = "cancelled"
    FAILED = "failed"
    CLASH = "clash"
    DELETED = "deleted"


class Reason(Value):
    code: Why
    message: str
