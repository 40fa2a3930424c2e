"""The settings that change verdicts."""

from support.repo import days_ago
from support.verdicts import clean_up, exclude, find, finished, reasons, user_settings, verdict


def test_protect_names_a_branch_a_folder_or_a_path(repo):
    patterns = {
        "a": "held/*",
        "b": "refs/heads/topic/b",
        "keep": "kee?",
        "c": "../c",
        "d": "../d/",
        "e": repo.path.parent / "e",
    }
    trees = {
        name: finished(repo, name, branch="held/2" if name == "a" else f"topic/{name}") for name in patterns
    }
    other = finished(repo)
    repo.write(".worktidy.toml", "protect = [" + ", ".join(f"'{each}'" for each in patterns.values()) + "]\n")
    run = clean_up(repo, "1", "--force")
    for name, tree in trees.items():
        assert verdict(find(run.json["kept"], tree)) == ("protected", "protected-by-setting"), patterns[name]
    assert find(run.json["removed"], other)
    assert set(repo.branches()) == {"main", *(tree.branch for tree in trees.values())}


def test_the_repository_adds_to_the_users_protections(repo, home):
    for name in ("mine", "ours"):
        finished(repo, name)
    user_settings(home, "protect = ['mine']\n")
    repo.write(".worktidy.toml", "protect = ['ours']\n")
    assert clean_up(repo, "--force").json["removed"] == []


def test_litter_covers_only_what_it_names(repo):
    repo.write(".worktidy.toml", "litter = ['*.log', 'tmp/', '/README.md', '.env']\n")
    tree = finished(repo)
    for name in ("run.log", "deep/run.log", "tmp/a/b", "README.md", ".env", "docs/README.md", "tmp.py"):
        tree.write(name)
    work = repo.item(tree)["work"]
    assert [reason["message"] for reason in work] == ["2 untracked files: docs/README.md, tmp.py"]


def test_litter_does_not_cover_what_was_staged(repo):
    repo.write(".worktidy.toml", "litter = ['*.log']\n")
    tree = finished(repo)
    tree.git("add", tree.write("run.log"))
    assert verdict(repo.item(tree)) == ("has-work", "staged-files")


def test_rebuildable_covers_only_what_git_ignores(repo, home):
    exclude(repo, "/generated/", "*.bundle")
    tree = finished(repo)
    for name in ("generated/api.py", "app.bundle", "src/generated/by_hand.py"):
        tree.write(name)
    assert "generated/api.py" in reasons(repo.item(tree))["ignored-files"]
    user_settings(home, "rebuildable = ['generated/', '*.bundle']\n")
    work = repo.item(tree)["work"]
    assert [reason["message"] for reason in work] == ["1 untracked file: src/generated/by_hand.py"]


def test_idle_days(repo):
    tree = repo.worktree("topic", env=days_ago(2))
    repo.write(".worktidy.toml", "idle_days = 1\n")
    assert verdict(repo.item(tree)) == ("safe", "idle")


def test_unreadable_settings_block_removal(repo):
    tree = finished(repo)
    repo.write(".worktidy.toml", "protect = ['done'\n")
    assert verdict(repo.item(tree)) == ("protected", "unreadable")
    assert repo.run("cleanup", "--force").code == 2
    assert tree.path.exists()
