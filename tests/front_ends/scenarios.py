"""One table for every front end. An option is spelt as the terminal's flag or argument is, in snake case."""

from contract import sample
from contract.sample import (
    CART,
    COMPLETED_TASK,
    CYCLE,
    FAILED_TASK,
    LOGIN,
    MEMORY,
    OWNED_AND_SAFE,
    SEARCH,
    SIGNAL,
    SPIKE,
    STALE_ENTRY,
)
from front_ends.steps import Refusal, Scenario, do
from support.repo import Tree

MALFORMED, IMPOSSIBLE = Refusal.MALFORMED, Refusal.IMPOSSIBLE
NOTHING = set()
OLD = {"branch old"}
WEB = {"worktree web", "branch phase-1/web"}
WEB_SIGNAL = {"state phase-1-complete"}


def commit_in(name):
    return lambda repo: Tree(repo.path.parent / name).commit({"new.py": "pass\n"}, "Write the code")


def write_in(name):
    return lambda repo: Tree(repo.path.parent / name).write("notes.md", "only here\n")


def settings(text):
    return lambda repo: sample.user_settings(text)


def old_branch_in_the_trash(repo):
    repo.git("branch", "old")
    assert repo.run("remove", "old", "--yes").code == 0


SCENARIOS = {
    "looking, dry runs, and declining": Scenario(
        [sample.everything],
        [
            do("status").gives(target="main", problems=[]),
            do("status", sizes=True).gives(target="main"),
            do("show", item="../search", diff=True).gives(verdict="has-work", pushed=False, gaps=[]),
            do("show", item="nothing").refused(IMPOSSIBLE),
            do("trash list").gives(operations=[]),
            do("undo").gives(operation=None, restored=NOTHING),
            do("cleanup", dry_run=True).gives(removed=OWNED_AND_SAFE, dry_run=True),
            do("cleanup", phase="3", force=True, dry_run=True).gives(removed=LOGIN | SEARCH | SIGNAL),
            do("cleanup", task="TASK-002", dry_run=True).gives(removed=FAILED_TASK),
            do("cleanup", state=True, dry_run=True).gives(removed=CYCLE),
            do("remove", items=["../spike"], dry_run=True).gives(removed=SPIKE),
            do("close", subject="../cart", dry_run=True).gives(base="main", commit=None),
            do("cleanup").declined(),
            do("cleanup", phase="3").declined(),
            do("cleanup", state=True).declined(),
            do("remove", items=["../login"]).declined(),
            do("close", subject="../cart").declined(),
        ],
        trashed=NOTHING,
    ),
    "cleanup, wider and wider": Scenario(
        [sample.everything],
        [
            do("cleanup").gives(removed=OWNED_AND_SAFE, operation="1"),
            do("cleanup").gives(removed=NOTHING, operation=None),
            do("cleanup", failed=True).gives(removed=FAILED_TASK),
            do("cleanup", unowned=True).gives(removed=SPIKE),
            do("cleanup", force=True).gives(removed=SEARCH | SIGNAL),
            do("undo", operation="1").gives(restored=OWNED_AND_SAFE),
        ],
        trashed=FAILED_TASK | SPIKE | SEARCH | SIGNAL,
    ),
    "cleanup of a phase or a task": Scenario(
        [sample.complete_phase, sample.stale_entry, sample.tasks],
        [
            do("cleanup", phase="3").gives(removed=LOGIN, kept=SEARCH | SIGNAL),
            do("cleanup", phase="3", force=True).gives(removed=SEARCH | SIGNAL),
            do("undo").gives(restored=SEARCH | SIGNAL, operation="2"),
            do("cleanup", phase="2").gives(removed=STALE_ENTRY),
            do("cleanup", task="TASK-001").gives(removed=COMPLETED_TASK),
        ],
        trashed=LOGIN | STALE_ENTRY | COMPLETED_TASK,
    ),
    "cleanup of a cycle's state": Scenario(
        [sample.complete_cycle],
        [
            do("cleanup", state=True).gives(removed=CYCLE),
            do("undo").gives(restored=CYCLE),
            do("cleanup", state=True, memory=True).gives(removed=CYCLE | MEMORY),
        ],
        trashed=CYCLE | MEMORY,
    ),
    "remove, and an undo that meets a clash": Scenario(
        [sample.running_phase, sample.unowned, write_in("cart")],
        [
            do("remove", items=["../cart"]).gives(removed=NOTHING, kept=CART),
            do("remove", items=["../cart", "../spike"], force=True, even_if_in_use=True).gives(
                removed=CART | SPIKE
            ),
            write_in("spike"),
            do("undo").gives(kept={"worktree spike"}),
        ],
        trashed={"worktree spike"},
    ),
    "emptying the trash": Scenario(
        [sample.complete_phase],
        [
            do("cleanup", phase="3", force=True).gives(operation="1"),
            do("trash list", sizes=True),
            do("trash empty", dry_run=True).gives(kept=SEARCH, dry_run=True),
            do("trash empty").declined(),
            do("trash empty").gives(kept=SEARCH),
            do("trash empty", operation="1", force=True).gives(kept=NOTHING),
            do("undo", operation="1").gives(restored=NOTHING),
        ],
        trashed=NOTHING,
    ),
    "slim": Scenario(
        [sample.installed_packages],
        [
            do("slim", dry_run=True).gives(removed={"folder node_modules"}, dry_run=True),
            do("slim").declined(),
            do("slim").gives(removed={"folder node_modules"}),
        ],
    ),
    "freeing space, and looking into the trash": Scenario(
        [sample.installed_packages, sample.running_phase, write_in("cart")],
        [
            do("cleanup", free=True, dry_run=True).gives(removed=WEB | WEB_SIGNAL),
            do("cleanup", free=True).gives(removed=WEB | WEB_SIGNAL, operation="1"),
            do("remove", items=["../cart"], force=True, free=True).gives(removed=CART),
            do("trash show", item="../web").gives(operation="1"),
            do("trash get", item="../cart", file="notes.md").gives(content="only here\n"),
            do("trash get", item="../cart", file="other.md").refused(IMPOSSIBLE),
            do("undo", operation="1", dry_run=True).gives(restored=WEB | WEB_SIGNAL, dry_run=True),
            do("undo", operation="1", only="phase-1/web").gives(restored=WEB),
        ],
        trashed=CART | WEB_SIGNAL,
    ),
    "archives, and a branch that is kept": Scenario(
        [sample.complete_phase, sample.running_phase, sample.unowned],
        [
            do("cleanup", phase="3", archive=True).gives(removed=LOGIN | {"worktree search"} | SIGNAL),
            do("archive", items=["../cart"], dry_run=True).gives(removed={"worktree cart"}),
            do("archive", items=["../cart"]).declined(),
            do("archive", items=["../cart"]).gives(removed={"worktree cart"}),
            do("archive", items=[]).refused(MALFORMED),
            do("remove", items=["../spike"], keep_branch=True).gives(removed={"worktree spike"}),
            do("trash empty", force=True).gives(kept={"worktree search", "worktree cart"}),
        ],
        trashed={"worktree search", "worktree cart"},
    ),
    "slim of a named worktree": Scenario(
        [sample.installed_packages, sample.running_phase],
        [
            do("slim", items=["../cart"]).gives(removed=NOTHING),
            do("slim", items=["../web"]).gives(removed={"folder node_modules"}),
        ],
    ),
    "start and close a phase and a plan": Scenario(
        [sample.pending_plan],
        [
            do("start", phase="3", name="vat").gives(branch="phase-3/vat", base="main"),
            commit_in("shop-p3-vat"),
            do("close", subject="../shop-p3-vat", message="Add VAT").gives(
                removed={"worktree shop-p3-vat", "branch phase-3/vat"}
            ),
            do("start", plan=True).gives(branch="feature/add-wishlist"),
            do("close", merge=False).gives(commit=None, branch="feature/add-wishlist"),
        ],
    ),
    "start without a phase, and remove by pattern": Scenario(
        [sample.unowned],
        [
            do("start", name="try/vat").gives(branch="try/vat", base="main", owner=None),
            do("start", name="try/vat").refused(IMPOSSIBLE),
            do("remove", items=["fix/*"]).refused(IMPOSSIBLE),
            do("remove", items=["try/*"]).gives(removed={"worktree shop-try-vat", "branch try/vat"}),
        ],
    ),
    "a conflict, after which the branch is kept": Scenario(
        [sample.conflicting_phase],
        [
            do("close", subject="../cart", dry_run=True).gives(conflicts=["cart.txt"], dry_run=True),
            do("close", subject="../cart").answering("no").gives(conflicts=["cart.txt"], operation=None),
            do("close", subject="../cart")
            .answering("keep", "yes")
            .gives(removed={"worktree cart"}, commit=None),
        ],
        trashed={"worktree cart"},
    ),
    "a conflict, which is then resolved": Scenario(
        [sample.conflicting_phase],
        [
            do("close", subject="../cart")
            .answering("resolve")
            .gives(conflicts=["cart.txt"], removed=NOTHING),
            lambda repo: Tree(repo.path.parent / "cart").commit({"cart.txt": "both carts\n"}),
            do("close", subject="../cart").gives(conflicts=[], removed=CART),
        ],
        trashed=CART,
    ),
    "the registry": Scenario(
        [sample.running_phase, sample.unowned, sample.damaged_registry],
        [
            do("registry list").refused(IMPOSSIBLE),
            do("registry repair", dry_run=True).gives(removed={"state worktree-registry.json"}),
            do("registry repair").declined(),
            do("registry repair").gives(removed={"state worktree-registry.json"}),
            do("registry add", phase="05", item="../spike").gives(added=True),
            do("registry add", phase="5", item="../spike").gives(added=False),
            do("registry remove", phase="4", item="phase-4/cart").gives(removed={"entry of 4"}),
            do("registry list"),
        ],
        trashed={"state worktree-registry.json", "entry of 4"},
    ),
    "bad requests": Scenario(
        [sample.running_phase, sample.tasks],
        [
            do("cleanup", phase="4", task="TASK-001").refused(MALFORMED),
            do("cleanup", phase="4", unowned=True).refused(MALFORMED),
            do("cleanup", state=True, task="TASK-001").refused(MALFORMED),
            do("cleanup", task="TASK-001", unowned=True).refused(MALFORMED),
            do("cleanup", memory=True).refused(MALFORMED),
            do("remove", items=[], force=True).refused(MALFORMED),
            do("remove", items=["../cart"], even_if_in_use=True).refused(MALFORMED),
            do("start", phase="4").refused(MALFORMED),
            do("start", phase="4", name="vat", plan=True).refused(MALFORMED),
            do("close", subject="../cart", merge=False, message="Text").refused(MALFORMED),
            do("cleanup", phase="four").refused(IMPOSSIBLE),
            do("remove", items=["nothing"]).refused(IMPOSSIBLE),
            do("undo", operation="99").refused(IMPOSSIBLE),
            do("start", plan=True).refused(IMPOSSIBLE),
        ],
        trashed=NOTHING,
    ),
    "auto_cleanup = false stops expiry": Scenario(
        [old_branch_in_the_trash, sample.unowned, settings("trash_days = 0\nauto_cleanup = false\n")],
        [do("remove", items=["../spike"]).gives(removed=SPIKE)],
        trashed=OLD | SPIKE,
    ),
    # The notes keep what the close takes from expiring too.
    "close starts expiry": Scenario(
        [old_branch_in_the_trash, sample.running_phase, write_in("cart"), settings("trash_days = 0\n")],
        [do("close", subject="../cart").gives(removed=CART)],
        trashed=CART,
    ),
}
