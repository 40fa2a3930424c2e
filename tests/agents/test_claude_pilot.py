import pytest

from support import pilot
from support.files import picture, settled
from support.repo import Tree
from worktidy import agents
from worktidy.core.model import Checkout, RepositoryLayout

DECOY = "## Worktree Info\n\n- Branch: decoy\n- Worktree Path: ../decoy\n"
PROGRESS = (
    "Creating worktree at: ../shop-wt\nPreparing worktree (new branch 'feature/a')\n"
    "HEAD is now at 1a2b3c4 Branch: a subject\n"
)
START = "## Worktree Info\n\n- Branch: feature/a\n- Worktree Path: "
FORMS = {
    "clean": START + "{path}\n- Main Branch: main\n",
    "polluted": START + PROGRESS + "{path}\n- Main Branch: main",
    "polluted-relative": START + PROGRESS + "../shop-wt\n",
    "prose-after": START + "{path}\nDo not edit this.\n",
    "metadata": "## Worktree Metadata\n- Branch: feature/a\n- Worktree: {root}/../shop-wt\n",
    "directory": "## Worktree Metadata\n- Main Branch: main\n- Branch: feature/a\n"
    "- Worktree Directory: {path}/\n- Created: $(date -u)\n",
    "bold": "### WORKTREE INFO:\n* **branch**: `feature/a` (new)\n* **Worktree path:** `{path}`\n",
    "no-bullets": "## 7. Worktree Info\nBranch: feature/a\nWorktree Path: {path}\nMain Branch: main\n",
    "indented": '## Worktree Info\n\n    Branch:\tfeature/a\n    Worktree Path: "{path}"  \n',
    "pasted": (START + "{path}\n").replace(" ", "\xa0"),
    "table": "## Worktree Info\n| | |\n|---|---|\n| Branch | feature/a |\n| **Worktree** | {path} |\n",
}
SURROUNDINGS = {
    "alone": "{}",
    "mid-file": "# Plan\n\n{}\n\n## Notes\n\n- Branch: other\n- Worktree Path: /other\n",
    "after-a-fence": f"```markdown\n{DECOY}```\n\n{{}}",
    "before-a-fence": f"{{}}\n~~~\n{DECOY}~~~\n",
    "after-a-longer-fence": f"````\n```\n{DECOY}```\n````\n{{}}",
    "after-a-fence-in-a-list": "1. Write:\n\n    ```\n    " + DECOY.replace("\n", "\n    ") + "```\n\n{}",
    "after-a-fence-on-a-bullet": "- ```\n  " + DECOY.replace("\n", "\n  ") + "```\n\n{}",
    "after-a-comment": f"<!--\n{DECOY}-->\n{{}}",
    "after-a-tag": "<details>\nNotes\n</details>\n{}",
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_the_section_is_read_and_no_decoy(tmp_path, form):
    root, path = tmp_path / "shop", tmp_path / "shop-wt"
    checkouts = tuple(Checkout(folder, None, root / "entry") for folder in (path, tmp_path / "decoy"))
    layout = RepositoryLayout(root, checkouts, frozenset(["feature/a", "decoy", "other"]), lambda *_: False)
    for name, around in SURROUNDINGS.items():
        text = around.format(FORMS[form].format(root=root, path=path))

        file = pilot.plan(Tree(root), "a", "done", text)

        [claim] = agents.read_all(layout).claims
        assert agents.claims_in(file, text, root).claims == (claim,)

        assert (claim.worktree, claim.branch) == (path, "feature/a"), name
        assert "shop-wt" in text.split("\n")[claim.anchor.line - 1]
        assert "Creating" not in text.split("\n")[claim.anchor.line - 1]


def test_a_done_plan_is_cleaned_with_its_lock_and_pointers_and_undo_restores_them(repo, tmp_path):
    tree = repo.worktree("shop-wt", "feature/a", merged="squash")
    decoy = repo.worktree("decoy", merged="squash")
    pilot.plan(repo, "a", "done", f"```\n{DECOY}```\n" + FORMS["polluted-relative"])
    pilot.lock(repo, "a")
    pilot.pointer(repo, "main", repo.path / ".pilot/plan/in_progress/a.md")
    pilot.pointer(repo, "feature_a", ".pilot/plan/in_progress/a.md\r\n")
    before = picture(repo.path, tree.path)

    assert repo.run("cleanup", "--yes", cwd=repo.path / ".pilot").code == 0

    assert (tree.path.exists(), decoy.path.exists()) == (False, True)
    assert (repo.branches(), pilot.marks(repo)) == (["decoy", "main"], [])
    assert repo.run("undo").code == 0
    assert picture(repo.path, tree.path) == before


@pytest.mark.parametrize(
    ("file", "verdict"),
    [
        (".pilot/plan/done/20260301/a.md", "safe"),
        (".pilot/plan/done/a/plan.md", "safe"),
        (".pilot/plan/done/a_closed_20260301_090000.md", "safe"),
        (".cgcode/plan/done/a.md", "safe"),
        (".claude-pilot/.pilot/plan/done/a.md", "safe"),
        (".pilot/plan/in_progress/a/plan.md", "active"),
        (".pilot/plan/draft/a.md", "active"),
    ],
)
def test_the_folder_is_the_state(repo, file, verdict):
    tree = repo.worktree("shop-wt", merged="squash")
    repo.write(file, pilot.section(tree))

    item = repo.item(tree)

    assert (item["owner"], item["verdict"]) == ({"harness": "claude-pilot", "unit": "a"}, verdict)


@pytest.mark.parametrize("done_as", ["a", "a_20260301"])
def test_a_plan_in_two_states_is_unfinished(repo, done_as):
    tree = repo.worktree("shop-wt", merged="squash")
    pilot.plan(repo, done_as, "done", tree=tree)
    pilot.plan(repo, "a", "in_progress", tree=tree)

    assert repo.item(tree)["verdict"] == "active"


def test_only_the_marks_of_plans_that_are_done_or_gone_are_stale(repo):
    pilot.plan(repo, "done", "done")
    running = pilot.plan(repo, "running", "in_progress")
    repo.write(".pilot/plan/in_progress/folder/plan.md")
    for name in ("done", "gone", "running", "plan"):
        pilot.lock(repo, name)
    pilot.pointer(repo, "to-done", ".pilot/plan/in_progress/done.md")
    pilot.pointer(repo, "to-gone", "/nowhere/gone.md")
    settled(pilot.pointer(repo, "to-nothing", ""))
    pilot.pointer(repo, "to-running", running)
    pilot.pointer(repo, "to-running-as-it-was", ".pilot/plan/pending/running.md")
    pilot.pointer(repo, "to-folder", ".pilot/plan/in_progress/folder/")
    pilot.pointer(repo, "to-elsewhere", repo.write("docs/done.md"))

    run = repo.run("cleanup", "--force", "--json")

    assert {item["reasons"][0]["code"] for item in run.json["removed"]} == {"stale-state"}
    assert pilot.marks(repo) == [
        "plan.md.lock",
        "running.md.lock",
        "to-elsewhere.txt",
        "to-folder.txt",
        "to-running-as-it-was.txt",
        "to-running.txt",
    ]


def test_the_active_worktree_stays_while_a_plan_may_be_using_it(repo):
    tree = repo.worktree("claude-pilot-wt-wt_17", "wt_17", merged="squash")
    file = repo.write(".pilot/worktree_active.txt", f"{tree.path}\n  Branch: wt/17\n  Main Branch: main\n")
    plan = pilot.plan(repo, "a", "in_progress")
    assert repo.run("cleanup", "--yes", "--json").json["removed"] == []

    plan.unlink()
    assert repo.run("cleanup", "--yes", "--json").names("removed") == [tree.path.name, file.name, "wt_17"]


def test_a_stale_pointer_that_git_tracks_goes_only_when_named(repo):
    repo.commit({".pilot/plan/active/main.txt": ".pilot/plan/in_progress/gone.md"})

    [kept] = repo.run("cleanup", "--force", "--json").json["kept"]

    assert [reason["code"] for reason in kept["reasons"]] == ["tracked-by-git"]
    assert repo.git("status", "--porcelain") == ""
    assert repo.run("remove", "--yes", ".pilot/plan/active/main.txt").code == 0
    assert pilot.marks(repo) == []


def test_an_active_file_whose_worktree_is_gone_is_stale(repo):
    file = repo.write(".pilot/worktree_active.txt", "../gone\n  Branch: wt/17\n")
    pilot.plan(repo, "a", "in_progress")

    assert repo.run("cleanup", "--yes", "--json").names("removed") == [file.name]


def test_a_plan_that_cannot_be_read_is_a_problem_and_keeps_its_lock(repo):
    file = settled(pilot.plan(repo, "a", "done", "# A\n\0"))
    lock = pilot.lock(repo, "a")

    [problem] = repo.run("cleanup", "--force", "--json").json["problems"]

    assert (problem["path"], problem["line"]) == (str(file), 2)
    assert lock.exists()


def test_a_done_plan_does_not_own_a_later_worktree_in_the_same_place(repo, tmp_path):
    renamed = repo.worktree("renamed")
    pilot.plan(repo, "earlier", "done", tree=Tree(renamed.path, "its-first-name"))
    pilot.plan(repo, "old", "done", tree=Tree(tmp_path / "scratch", "feature/old"))
    mine = repo.worktree("mine", at=tmp_path / "scratch", commit=False)

    assert repo.run("cleanup", "--yes").code == 0

    assert (mine.path.exists(), renamed.path.exists()) == (True, False)


def test_a_plan_may_be_named_like_a_report(repo):
    pilot.plan(repo, "summary", "in_progress")
    lock = pilot.lock(repo, "summary")

    assert repo.run("cleanup", "--yes").code == 0

    assert lock.exists()
