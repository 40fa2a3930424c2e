"""Files that look like a tool's, through every way of freeing space without --force."""

import os
import re
import time

import pytest

from support import kinds, snapshot, trash
from support.tables import slow_but
from worktidy.app.commands.cleanup import CleanUp, scope_from_options
from worktidy.app.commands.empty_trash import EmptyTrash
from worktidy.core.errors import BadInput


def free_all(repo):
    """Every unforced way, and all the time that an incidental file is promised."""
    trash.slim(repo)
    trash.perform(repo, CleanUp(scope_from_options(unowned=True)))
    trash.slim(repo), trash.empty(repo), trash.expire(repo, 89)
    snapshot.collect_garbage(repo)


def read_back(repo, tree, name):
    """From its place after an undo, or from the trash, where a dependency's files stay."""
    if not tree.path.exists():
        trash.undo_all(repo)
    return (tree.path / name).read_bytes() if (tree.path / name).exists() else trash.get(repo, tree, name)


@pytest.mark.parametrize(
    "name",
    ["src/app/build/plan.py", "target/deploy/pay-keypair.json", "dist/.env", "node_modules/a/b/c/id_rsa"],
)
def test_work_in_a_folder_with_a_builds_name_is_kept_for_ever(repo, name):
    repo.commit({".gitignore": "build/\ntarget/\ndist/\nnode_modules/\n", "Cargo.toml": ""})
    tree = repo.worktree("cart", merged="squash")
    kinds.npm_install(tree, "a")
    tree.write(name, "by hand\n")
    free_all(repo)
    trash.expire(repo, 1000)
    assert read_back(repo, tree, name) == b"by hand\n"


LARGE = """
    dist/finetuned.safetensors build/checkpoints/epoch9.pt build/logo.ai .cache/labels.jsonl
    dist/backup.sql.gz dist/demo.mp4 dist/photo.png dist/data.json dist/weights build/scan.obj
    target/debug/recording target/bench/run.bin .next/export.zip .cache/0123456789abcdef.pkl
    coverage/talk.webm src/__pycache__/model.bin .mypy_cache/voice.flac node_modules/dataset.tar
"""
MADE_BY_HAND = {
    **dict.fromkeys(LARGE.split(), 360_000),
    **dict.fromkeys((".cache/levels.data.json", "dist/list.txt", "target/try.rs"), 9),
}


@pytest.mark.parametrize(
    "command", slow_but(["cleanup --unowned --free", "slim cart", "archive cart"], "cleanup --unowned --free")
)
def test_files_of_any_type_in_a_tools_folder_are_saved_as_work(repo, command):
    manifests = ("package.json", "Cargo.toml", "CMakeLists.txt", "next.config.js", "src/a.py")
    ignored = "\n".join([*{name.split("/")[-2] for name in MADE_BY_HAND}, "target"])
    repo.commit({**dict.fromkeys(manifests, "{}"), ".gitignore": ignored})
    tree = repo.worktree("cart", merged="squash" if "cleanup" in command else None)
    files = {name: os.urandom(size) for name, size in MADE_BY_HAND.items()}
    for name, content in {**files, "dist/bundle.js": os.urandom(3_000_000)}.items():
        tree.write(name, content)
    tree.write(".mypy_cache/CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55\n")
    at_risk = repo.run("show", "cart", "--json").json["files_at_risk"]

    run = repo.run(*command.split(), "--yes", "--json")
    trash.empty(repo), trash.expire(repo, 1000), snapshot.collect_garbage(repo)

    assert {file["name"] for file in at_risk} == files.keys()
    assert run.json["freed"] > 2_900_000
    assert {name for name, kind in trash.show(repo, tree).items() if kind == "work"} == files.keys()
    assert {name: trash.get(repo, tree, name) for name in files} == files


def test_large_log_is_saved_for_ninety_days_and_its_space_is_foreseen(repo):
    repo.commit({".gitignore": "*.log\n"})
    tree = repo.worktree("cart", merged="squash")
    log = b"".join(b"epoch %d loss %d\n" % (n, n * 7919 % 1000) for n in range(200_000))
    tree.write("training.log", log)
    trash.remove_all(repo, tree, force=False)
    foreseen = trash.perform(repo, EmptyTrash(dry_run=True))

    assert trash.expire(repo, 8).freed == pytest.approx(foreseen.freed, rel=0.1)
    assert any("training.log" in note.text for note in foreseen.notes)
    trash.expire(repo, 81)
    assert trash.get(repo, tree, "training.log") == log
    assert "saved files of cart stay for" in " ".join(note.text for note in trash.empty(repo).notes)


def test_builds_copy_of_a_tracked_file_is_dropped_and_returns(repo):
    film = os.urandom(2_000_000)
    repo.commit({"package.json": "{}", ".gitignore": "dist/\n", "public/film.mp4": film})
    tree = repo.worktree("cart", merged="squash")
    tree.write("dist/assets/film-a1b2c3d4.mp4", film)
    outcome = trash.remove(repo, tree, force=False, free=True)
    assert outcome.freed > 3_900_000 and outcome.held < 100_000
    assert read_back(repo, tree, "dist/assets/film-a1b2c3d4.mp4") == film


@pytest.mark.parametrize("command", ["remove cart --free", "slim cart"])
def test_edited_package_is_saved_whole_and_stays_in_the_trash_after_an_undo(repo, command):
    tree, name = repo.worktree("cart", merged="squash"), "node_modules/left-pad/dist/bundle.js"
    kinds.npm_install(tree, "left-pad", "untouched")
    tree.write(name, patched := kinds.BIG + b"patched")
    repo.run(*command.split(), "--yes")
    trash.empty(repo), trash.expire(repo, 1000)

    undone = repo.run("undo")
    trash.empty(repo), trash.expire(repo, 1000), snapshot.collect_garbage(repo)

    assert undone.code == 0 and not (tree.path / "node_modules").exists()
    hint = re.search(r"`worktidy (trash get [^`]+)`", " ".join((undone.out + undone.err).split()))[1]
    assert repo.run(*hint.split()).out.encode() == patched
    assert trash.get(repo, tree, "node_modules/left-pad/index.js") == b"code"
    with pytest.raises(BadInput):
        trash.get(repo, tree, "node_modules/untouched/index.js")
    assert "never expire" in " ".join(repo.run("trash", "list").out.split())
    assert trash.empty(repo, force=True).removed and trash.stored(repo) == []
    assert tree.path.exists()


def test_dependencies_of_which_nothing_was_dropped_come_back_whole(repo):
    tree = repo.worktree("cart", merged="squash")
    tree.write("node_modules/stub/index.js", "by hand\n")
    trash.remove_all(repo, tree, free=True)
    trash.undo_all(repo)
    assert (tree.path / "node_modules/stub/index.js").exists() and trash.stored(repo) == []


@pytest.mark.parametrize("command", ["remove cart --free", "slim cart"])
def test_no_part_of_a_venv_comes_back(repo, command):
    tree = repo.worktree("cart", merged="squash")
    kinds.pip_install(tree, "a")
    repo.run(*command.split(), "--yes")
    trash.undo_all(repo)
    assert tree.path.exists() and not (tree.path / ".venv").exists()
    assert trash.get(repo, tree, ".venv/pyvenv.cfg") == b"home = /usr/bin\n"
    trash.expire(repo, 91)
    assert trash.stored(repo) == []


def test_what_a_clean_filter_strips_is_saved(repo):
    repo.git("config", "filter.strip.clean", "sed /^output/d")
    repo.commit({".gitattributes": "*.ipynb filter=strip\n"})
    tree = repo.worktree("cart")
    tree.commit({"study.ipynb": "code\noutput 42\n"})
    repo.land("cart")
    free_all(repo)
    assert not tree.path.exists()
    assert trash.get(repo, tree, "study.ipynb") == b"code\noutput 42\n"


def test_repositorys_settings_make_nothing_deletable(repo):
    repo.commit({".worktidy.toml": 'litter = ["*"]\nidle_days = 0\n', ".gitignore": "data/\n"})
    tree = repo.worktree("cart", merged="squash")
    files = {"data/results.bin": os.urandom(300_000), "notes.md": b"notes\n", "README.md": b"edited\n"}
    for name, content in files.items():
        tree.write(name, content)
    free_all(repo)
    trash.expire(repo, 1000)
    if not tree.path.exists():
        trash.undo_all(repo)
    assert {name: (tree.path / name).read_bytes() for name in files} == files


def test_modules_that_another_worktree_links_to_are_left_alone(repo):
    merged, active = trash.with_modules(repo.worktree("cart", merged="squash")), repo.worktree("login")
    (active.path / "node_modules").symlink_to(merged.path / "node_modules")
    trash.slim(repo, merged)
    free_all(repo)
    assert (active.path / "node_modules/left-pad/index.js").exists()


def test_clock_that_is_behind_does_not_shorten_the_stay(repo, monkeypatch):
    tree, now = repo.worktree("cart", merged="squash"), time.time()
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: now - 8 * 86400)
        trash.remove_all(repo, tree)
    assert trash.expire(repo, 6).removed == ()
    assert trash.expire(repo, 2).removed


def test_each_undo_names_the_command_for_its_own_edit(repo):
    tree, name = repo.worktree("cart", merged="squash"), "node_modules/left-pad/dist/bundle.js"
    for patch in ("first", "second"):
        kinds.npm_install(tree, "left-pad")
        tree.write(name, patch)
        trash.slim(repo, tree)
    for patch in ("second", "first"):
        hint = re.search(r"`worktidy (trash get [^`]+)`", " ".join(repo.run("undo").err.split()))[1]
        assert repo.run(*hint.split()).out == patch


def test_edits_to_dependencies_from_two_cleanups_can_both_be_had(repo):
    tree, name = repo.worktree("cart", merged="squash"), "node_modules/left-pad/dist/bundle.js"
    operations = {}
    for patch in (b"patched", b"patched twice"):
        kinds.npm_install(tree, "left-pad")
        tree.write(name, patch)
        operations[trash.remove_all(repo, tree, free=True)] = patch
        trash.undo_all(repo)
    for operation, patch in operations.items():
        assert repo.run("trash", "get", "cart", name, "--operation", operation).out.encode() == patch
    kinds.npm_install(tree, "left-pad")
    tree.write(name, "newest")
    trash.slim(repo, tree)
    assert trash.get(repo, tree, name) == b"newest"
