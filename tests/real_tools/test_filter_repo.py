"""Needs git-filter-repo on the PATH."""

import pytest

from support import snapshot, trash
from support.packs import Removed, files_for

each_stage = pytest.mark.parametrize("stage", trash.STAGES)


@pytest.fixture
def feat(repo):
    repo.commit({"conf/secret": "hunter2\n", "conf/app.ini": "app\n", "conf/db.ini": "password=swordfish\n"})
    repo.commit({"lib/util.py": "util\n"}, "Add a library")
    repo.commit({"conf/secret": "hunter3\n"}, "Change only the secret")
    tree = repo.worktree("feat")
    tree.commit({"lib/feat.py": "feat\n", "lib/draft.txt": "draft\n"}, "Go on")
    trash.add_work(tree).git("write-tree")
    return tree


def rewrite(repo, tmp_path, how):
    (tmp_path / "mailmap").write_text("New <new@example.invalid> <test@example.invalid>\n")
    (tmp_path / "words").write_text("swordfish\n")
    options = {
        "path": ("--invert-paths", "--path", "conf/secret"),
        "mailmap": ("--mailmap", tmp_path / "mailmap"),
        "text": ("--replace-text", tmp_path / "words"),
    }
    for each in how.split("+"):
        repo.git("filter-repo", "--force", *options[each])


@each_stage
@pytest.mark.parametrize("collected", [True, False])
@pytest.mark.parametrize("how", ["path", "mailmap", "text", "path+mailmap"])
def test_all_of_history_is_rewritten(repo, feat, tmp_path, how, collected, stage):
    tip, files = feat.git("rev-parse", "HEAD"), files_for(stage, feat)
    secret = repo.git("rev-parse", "HEAD:conf/secret")
    removed = Removed(repo, feat, stage)
    if collected:
        removed.collect_garbage()
    rewrite(repo, tmp_path, how)
    assert not snapshot.has_object(repo, tip)

    notes = removed.undo()

    assert "history was rewritten" in notes[0]
    assert feat.git("rev-parse", "HEAD~2") == repo.git("rev-parse", "main")
    changed = feat.git("diff", "--name-only", "main", "HEAD").split()
    assert changed == ["feat.txt", "lib/draft.txt", "lib/feat.py"]
    assert feat.git("diff", "--cached", "--name-only") == "README.md"
    assert feat.git("show", ":README.md", "ORIG_HEAD:dropped.txt") == "staged in feat\ndropped in feat"
    assert snapshot.has_object(repo, secret) == ("path" not in how)
    purged = {"mailmap": [], "text": ["conf/db.ini"]}.get(how, ["conf/secret"])
    assert [note.rpartition(" ")[2] for note in notes if "what was staged" in note] == purged
    # A pack counts on git for tracked files, so one that was purged from history may be gone.
    gone = [note.rpartition(" ")[2] for note in notes if "no longer has" in note]
    assert gone in ([], purged if stage != "trashed" else [])
    assert files_for(stage, feat) == {name: facts for name, facts in files.items() if name not in gone}
    feat.git("commit", "-qm", "Carry on")


@pytest.mark.parametrize("stage", ["trashed", "packed"])
def test_only_its_own_commits_are_rewritten(repo, feat, stage):
    tip = feat.git("rev-parse", "HEAD")
    removed = Removed(repo, feat, stage)
    repo.git("filter-repo", "--force", "--invert-paths", "--path", "lib/draft.txt")
    assert not snapshot.has_object(repo, tip)
    assert removed.undo() == ()
    assert feat.git("rev-parse", "HEAD") == tip and feat.git("show", ":README.md") == "staged in feat"


def test_failed_undo_drops_nothing(repo, feat, tmp_path):
    removed = Removed(repo, feat)
    rewrite(repo, tmp_path, "path")
    feat.path.mkdir()
    assert trash.undo(repo).kept
    snapshot.collect_garbage(repo)
    feat.path.rmdir()
    removed.undo()
    assert feat.git("show", ":README.md", "HEAD:lib/feat.py") == "staged in feat\nfeat"


@each_stage
def test_paused_rebase_goes_on_after_a_rewrite(repo, feat, tmp_path, stage):
    feat.git("reset", "-q", "--hard")
    repo.commit({"feat.txt": "theirs\n"})
    feat.git("rebase", "main", check=False)
    removed = Removed(repo, feat, stage)
    rewrite(repo, tmp_path, "path")
    removed.undo()

    assert "AA feat.txt" in feat.git("status", "--short")
    feat.write("feat.txt", "resolved\n")
    feat.git("add", "feat.txt")
    feat.git("rebase", "--continue")
    assert feat.git("log", "--format=%s", "main..feat").split("\n") == ["Go on", "Add feat"]


@pytest.mark.parametrize("index", ["--no-sparse-index", "--sparse-index"])
def test_staged_rename_and_sparse_checkout_outlast_a_rewrite(repo, feat, tmp_path, index):
    feat.git("sparse-checkout", "set", index, "lib")
    feat.git("mv", "lib/util.py", "lib/tools.py")
    feat.write("lib/planned.py")
    feat.git("add", "--intent-to-add", "lib/planned.py")
    before = feat.git("status", "--short")
    removed = Removed(repo, feat)
    rewrite(repo, tmp_path, "text")
    removed.undo()
    if index == "--sparse-index":  # there the mark is given up
        feat.git("add", "--intent-to-add", "lib/planned.py")
    assert feat.git("status", "--short") == before
