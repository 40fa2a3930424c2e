"""Needs git-filter-repo on the PATH."""

import pytest

from support import snapshot, trash
from support.packs import Removed
from worktidy.trash import copies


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


@pytest.mark.parametrize("pinned", [True, False])
@pytest.mark.parametrize("how", ["path", "mailmap", "text", "path+mailmap"])
def test_all_of_history_is_rewritten(repo, feat, tmp_path, how, pinned):
    tip, files = feat.git("rev-parse", "HEAD"), snapshot.files(feat.path)
    secret = repo.git("rev-parse", "HEAD:conf/secret")
    removed = Removed(repo, feat)
    if not pinned:
        removed.drop_pins()
    rewrite(repo, tmp_path, how)
    assert not snapshot.has_object(repo, tip)
    first = removed.restore()
    snapshot.assert_sound(repo)

    restored = removed.undo()

    assert feat.git("rev-parse", "HEAD") == restored.stand_ins[tip] == first.stand_ins[tip]
    assert feat.git("rev-parse", "HEAD~2") == repo.git("rev-parse", "main")
    assert feat.git("diff", "--name-only", "main", "HEAD").split() == [
        "feat.txt",
        "lib/draft.txt",
        "lib/feat.py",
    ]
    assert feat.git("diff", "--cached", "--name-only") == "README.md"
    assert feat.git("show", ":README.md", "ORIG_HEAD:dropped.txt") == "staged in feat\ndropped in feat"
    assert snapshot.files(feat.path) == files
    assert snapshot.has_object(repo, secret) == ("path" not in how)
    assert removed.unstaged == {"mailmap": [], "text": ["conf/db.ini"]}.get(how, ["conf/secret"])
    feat.git("commit", "-qm", "Carry on")


def test_only_its_own_commits_are_rewritten(repo, feat):
    tip = feat.git("rev-parse", "HEAD")
    removed = Removed(repo, feat)
    repo.git("filter-repo", "--force", "--invert-paths", "--path", "lib/draft.txt")
    assert not snapshot.has_object(repo, tip)
    assert removed.undo() == copies.Restored()
    assert feat.git("rev-parse", "HEAD") == tip and feat.git("show", ":README.md") == "staged in feat"


def test_paused_rebase_goes_on_after_a_rewrite(repo, feat, tmp_path):
    feat.git("reset", "-q", "--hard")
    repo.commit({"feat.txt": "theirs\n"})
    feat.git("rebase", "main", check=False)
    removed = Removed(repo, feat)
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
