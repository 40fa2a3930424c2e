"""Nothing is re-creatable without proof."""

import os
import random
import shutil
import subprocess
import sys

import pytest

from support.kinds import (
    BIG,
    INCIDENTAL,
    PACKAGE,
    PROGRAM,
    RECREATABLE,
    SITE,
    WORK,
    date,
    glance,
    kinds,
    next_tick,
    npm_install,
    pip_install,
    pnpm_install,
    rules_for,
    sort,
    work_in,
)
from support.repo import Repo, Tree
from support.verdicts import add_submodule, check_out_submodule, exclude
from worktidy.core.facts import ToolOutput
from worktidy.core.settings import Settings
from worktidy.git.runner import Git
from worktidy.scan.files.classify import classify_files, classify_leftover


@pytest.fixture
def tree(repo):
    repo.commit({"package.json": "{}", "Cargo.toml": "[package]", "src/a.py": "a = 1\n"})
    exclude(repo, "target/", "dist/")
    return repo.worktree("topic")


def test_every_entry_comes_once_and_after_its_folder(repo, tree):
    npm_install(tree, "a")
    Repo.create(tree.path / "node_modules/a/deep/fork")
    tree.git("init", "-q", "--bare", "target/x/y/backup.git")
    (tree.path / "outside").symlink_to(repo.path)
    (tree.path / "empty").mkdir()
    os.mkfifo(tree.path / "pipe")
    entry = tree.entry
    git = Git.for_git_dir(entry, tree.path)
    names = [file.name for file in classify_files(git, entry, rules_for(repo, tree))]
    on_disk = [f"{top}/{name}" for top, folders, files in os.walk(tree.path) for name in folders + files]
    assert sorted(names) == sorted(os.path.relpath(path, tree.path) for path in on_disk)
    assert all(names.index(os.path.dirname(name)) < at for at, name in enumerate(names) if "/" in name)
    found = sort(repo, tree)
    assert kinds(found, ".git", "pipe", "empty", "outside") == [INCIDENTAL, INCIDENTAL, INCIDENTAL, WORK]
    assert work_in(found) == {n for n in names if "/fork" in n or "backup.git" in n} | {"outside"}


def test_a_tracked_file_goes_only_if_git_holds_its_very_bytes(any_repo):
    repo = any_repo
    repo.git("config", "filter.strip.clean", "grep -v output")
    repo.git("config", "core.autocrlf", "input")
    repo.write(".git/info/attributes", "*.ipynb filter=strip\n")
    tree = repo.worktree("topic")
    files = {
        "a.ipynb": "cell\noutput\n",
        "crlf": "a\r\n",
        "edited": "1",
        "hidden": "2",
        "lost": "3",
        "ok": "4",
    }
    tree.commit(files)
    for name in files:
        date(tree.path / name, 60)
    tree.git("update-index", "--refresh")
    tree.git("update-index", "--assume-unchanged", "hidden")
    tree.write("edited", "5")
    tree.write("hidden", "6")
    lost = tree.git("rev-parse", ":lost")
    (repo.path / ".git/objects" / lost[:2] / lost[2:]).unlink()
    found = sort(repo, tree)
    assert kinds(found, *files) == [WORK, INCIDENTAL, WORK, WORK, WORK, RECREATABLE]
    assert [found[name].blob for name in files] == [None] * 5 + [tree.git("rev-parse", ":ok")]


@pytest.mark.needs("posix")
@pytest.mark.parametrize("setting", ["true", "false"])
def test_a_new_mode_is_an_edit_though_git_holds_the_bytes(repo, tree, setting):
    repo.git("config", "core.fileMode", setting)
    (tree.path / "src/a.py").chmod(0o755)
    assert kinds(sort(repo, tree), "src/a.py", "package.json") == [WORK, RECREATABLE]


@pytest.mark.needs("posix")
def test_each_tracked_file_gets_its_own_blob_whatever_its_name(repo, tree):
    names = ["a", "a b/c\td", "a b/e/f", "a b/g\n", "a b.x", "160000 0 0\tb", "z/100644 0 0\tc/d"]
    tree.commit({name: name for name in names})
    found = sort(repo, tree)
    assert [found[name].blob for name in names] == [tree.git("rev-parse", f":0:{name}") for name in names]


def test_a_blob_that_git_lacks_is_missed_in_every_worktree(repo, tree):
    lost, known = repo.git("rev-parse", ":src/a.py"), {}
    trees = tree, repo.worktree("other")
    (repo.path / ".git/objects" / lost[:2] / lost[2:]).unlink()
    for each in trees:
        assert kinds(sort(repo, each, known=known), "src/a.py", "package.json") == [WORK, RECREATABLE]


def test_in_the_trash_the_index_is_the_guide_in_submodules_too(repo, tmp_path):
    add_submodule(repo)
    tree = repo.worktree("topic")
    library = check_out_submodule(tree)
    library.write("notes.md")
    library.write("node_modules/.package-lock.json", "")
    blob, rules = library.git("rev-parse", ":README.md"), rules_for(repo, tree)
    entry = tree.entry.rename(repo.path / ".git/entry")
    (entry / "commondir").write_text(f"{repo.path}/.git\n")
    folder = tree.path.rename(tmp_path / "trashed")
    repo.git("branch", "-D", "topic")
    git = Git.for_git_dir(entry, folder)
    found = {file.name: file for file in classify_files(git, entry, rules)}
    assert work_in(found) == {"lib/notes.md"}
    assert (found["lib/README.md"].blob, found["lib/README.md"].module) == (blob, "modules/lib")
    assert kinds(found, "topic.txt", "lib/.git") == [RECREATABLE, INCIDENTAL]
    inner = list(classify_files(git, entry, rules, "lib/node_modules"))
    assert [file.output for file in inner] == [ToolOutput("lib/node_modules", "npm install")] * 2


def test_a_patch_is_saved_even_after_a_later_install(repo, tree):
    npm_install(tree, "a", "@shop/b", seconds_ago=90)
    mine = ["node_modules/a/dist/bundle.js", "node_modules/@shop/b/package.json", "node_modules/a/added.js"]
    mine += ["node_modules/mine/package.json", "node_modules/a/moved-in.js"]
    for name in mine:
        date(tree.write(name, BIG), 5000 if "moved" in name else 80)
    npm_install(tree, "c", seconds_ago=70)
    found = sort(repo, tree)
    assert work_in(found) == set(mine)
    assert kinds(found, "node_modules/a/index.js", "node_modules/c/index.js") == [INCIDENTAL, RECREATABLE]


def test_files_linked_from_a_store(repo, tree, tmp_path):
    store = tmp_path / "store"
    home = pnpm_install(tree, store, "a")
    tree.write(f"{home}/dist/bundle.js", BIG + b"patched in place")
    (tree.path / home / "index.js").unlink()
    tree.write(f"{home}/index.js", "replaced")
    pnpm_install(tree, store, "b")
    os.link(store / "b1", tmp_path / "another-worktrees-link")
    found = sort(repo, tree)
    assert work_in(found) == {f"{home}/dist/bundle.js", f"{home}/index.js"}
    saved = {name for name, file in found.items() if file.output and file.kind != RECREATABLE}
    assert saved == {f"{home}/{name}" for name in PACKAGE}
    assert found["node_modules"].output == ToolOutput("node_modules", "pnpm install")


def test_a_venv_is_checked_against_its_records(repo, tree):
    pip_install(tree, "a")
    next_tick(tree.path / SITE / "a-1.dist-info/RECORD")
    date(tree.write(f"{SITE}/a/__init__.py", "edit"), 5000)  # of the same size
    tree.write(f"{SITE}/a/model.bin", BIG)
    tree.write(f"{SITE}/a/id_rsa")
    pip_install(tree, "b")
    found = sort(repo, tree)
    assert kinds(
        found, *(f"{SITE}/a/{name}" for name in ("__init__.py", "model.bin", "id_rsa", "core.so"))
    ) == [WORK, WORK, WORK, INCIDENTAL]
    assert kinds(found, ".venv/bin/b", f"{SITE}/b-1.dist-info/RECORD") == [RECREATABLE] * 2


def test_a_real_venv_is_not_work(repo, tree):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tree.path / "tools"], check=True)
    assert glance(repo, tree).rebuildable == ("tools",)
    assert work_in(sort(repo, tree)) == set()


def test_a_saved_patch_that_came_back_alone_is_saved_again(repo, tree):
    date(tree.write("node_modules/a/bundle.js", BIG), 60)
    assert kinds(sort(repo, tree), "node_modules/a/bundle.js") == [WORK]


def test_in_a_build_only_what_its_tool_writes_goes(repo, tree):
    files = {
        "target/debug/shop": (PROGRAM + BIG, RECREATABLE),
        "target/debug/incremental/shop-1a/s-2b/query-cache.bin": (b"small", RECREATABLE),
        "target/debug/incremental/shop-1a/s-2b/model.pt": (BIG, WORK),
        "target/debug/shop.d": (b"small", INCIDENTAL),
        "target/debug/run.log": (BIG, INCIDENTAL),
        "target/debug/recording": (BIG, WORK),
        "target/debug/try.rs": (b"small", WORK),
        "target/results.csv": (BIG, WORK),
        "target/debug/results.csv": (BIG, WORK),
        "target/debug/build/a-0123456789abcdef/sample.db": (BIG, INCIDENTAL),
        "target/a/store": (b"SQLite format 3\0" + BIG, WORK),
        "target/a/signer": (b"-----BEGIN EC PRIVATE KEY-----\n", WORK),
        "dist/tracked.js": (BIG + b"edited", WORK),
        "src/node_modules/a/big.js": (BIG, WORK),  # no sign
    }
    tree.commit({"dist/tracked.js": b"tracked"})
    for name, (content, _) in files.items():
        tree.write(name, content)
    found = sort(repo, tree)
    assert {name: found[name].kind for name in files} == {name: kind for name, (_, kind) in files.items()}
    assert found["src/node_modules"].output is None


def test_the_users_rebuildable_is_a_sign(repo, tree):
    exclude(repo, "generated/", "*.bundle")
    names = ("generated/big", "a.bundle", "generated/big.key")
    for name in names:
        tree.write(name, BIG)
    assert kinds(sort(repo, tree), *names) == [WORK] * 3
    found = sort(repo, tree, Settings(rebuildable=("generated/", "*.bundle")))
    assert kinds(found, *names) == [RECREATABLE, RECREATABLE, WORK]


@pytest.mark.parametrize("under", ["node_modules", "web/dist", ".venv"])
def test_one_folder_sorts_as_it_does_within_the_whole(repo, tree, under):
    tree.commit({"web/package.json": "{}"})
    npm_install(tree, "a")
    pip_install(tree, "a")
    tree.write("web/dist/app.js", BIG)
    tree.write(f"{under}/mine.js")
    whole = {n: (f.kind, f.output) for n, f in sort(repo, tree).items() if f"{n}/".startswith(f"{under}/")}
    assert whole[under][0] == RECREATABLE != whole[f"{under}/mine.js"][0]
    assert {n: (f.kind, f.output) for n, f in sort(repo, tree, under=under).items()} == whole


def test_a_link_on_the_way_is_not_followed(repo, tree):
    repo.write("dist/app.js", BIG)
    (tree.path / "web").symlink_to(repo.path)
    for under in ("web/dist", "../shop/dist"):
        with pytest.raises(OSError, match="not a folder"):
            sort(repo, tree, under=under)


def test_another_file_system_is_not_entered(repo, tree):
    (tree.path / "data").mkdir()
    mount = [
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        'mount -t tmpfs tmpfs data && exec "$@"',
        "-",
    ]
    if not shutil.which("unshare") or subprocess.run([*mount, "true"], cwd=tree.path).returncode:
        pytest.skip("this user may not mount in a private namespace")
    code = (
        "from pathlib import Path; from worktidy.scan.files.classify import FileRules, classify_leftover;"
        "list(classify_leftover(Path.cwd(), FileRules(Path.cwd(), None, None, ())))"
    )
    done = subprocess.run([*mount, sys.executable, "-c", code], cwd=tree.path, capture_output=True, text=True)
    assert "another file system is mounted there" in done.stderr


def test_in_a_forgotten_folder_only_proved_output_is_not_work(repo, tree):
    npm_install(tree, "a")
    tree.write("dist/maybe-tracked.js", BIG)
    tree.write("src/node_modules/a.js")
    rules = rules_for(repo, tree)
    shutil.rmtree(tree.entry)
    found = {file.name: file for file in classify_leftover(tree.path, rules)}
    assert kinds(found, "README.md", "dist/maybe-tracked.js", "src/node_modules/a.js") == [WORK] * 3
    assert kinds(found, "node_modules/a/index.js") == [RECREATABLE]


@pytest.mark.parametrize("seed", range(6))
def test_planted_files_are_never_dropped(repo, tree, tmp_path, seed):
    chance = random.Random(seed)
    npm_install(tree, "a", "@shop/b")
    pnpm_install(Tree(tree.path / "web"), tmp_path / "store", "c")
    pip_install(tree, "d")
    for name in ("target/debug/deps/shop", "src/__pycache__/a.pyc", ".turbo/cache/0123456789abcdef.tar"):
        tree.write(name, BIG)
    before = sort(repo, tree)
    folders = [name for name in before if (tree.path / name).is_dir() and not (tree.path / name).is_symlink()]
    folders.remove(".turbo/cache")  # only its tool uses it
    installed = [n for n in before if n.endswith((".js", ".so", "__init__.py")) and before[n].output]
    planted = chance.sample(installed, 4)
    for name in planted:
        tree.write(name, (tree.path / name).read_bytes() + b"patch")
    for number in range(40):
        name = chance.choice(
            ["fix{}.js", "try{}.py", "notes-{}.md", "{}.key", "shop{}.db", "data{}", "{}.log"]
        )
        folder = chance.choice(folders)
        may_be_large = not name.endswith(".js") or "node_modules" in folder or ".venv" in folder
        planted.append(f"{folder}/{name.format(number)}")
        size = 300_000 if may_be_large and chance.random() < 0.3 else 200
        file = tree.write(planted[-1], chance.randbytes(size))
        if chance.random() < 0.3:
            date(file, 5000)
    after = sort(repo, tree)
    assert [name for name in planted if after[name].kind == RECREATABLE] == []
    assert set(glance(repo, tree).files) <= work_in(after)
    assert WORK not in {after[name].kind for name in installed if name not in planted}


def test_an_install_that_a_busy_machine_held_up_is_no_edit(repo, tree):
    many = [f"b/{number}.js" for number in range(40)]
    moments = {"a/package.json": 90, "b/package.json": 90, "a/late.js": 89, **dict.fromkeys(many, 88)}
    moments |= {"a/edited.js": 80, "c/package.json": 70}
    for name, seconds_ago in moments.items():
        date(tree.write(f"node_modules/{name}"), seconds_ago)
    date(tree.write("node_modules/.package-lock.json", '{"packages": {"a": 1, "b": 1, "c": 1}}'), 69)
    assert work_in(sort(repo, tree)) == {"node_modules/a/edited.js"}


@pytest.mark.parametrize("is_linked", [False, True])
def test_packages_with_no_marker_go_unless_they_were_edited(repo, tree, tmp_path, is_linked):
    names = [f"{package}/{number}.js" for package in "abc" for number in range(20)]
    cache = Tree(tmp_path / "cache")
    for name in names:
        date(cache.write(name), 5000)
    shutil.copytree(
        cache.path, tree.path / "node_modules", copy_function=os.link if is_linked else shutil.copy2
    )
    next_tick(tree.path / "node_modules/c")
    mine = {"node_modules/a/1.js", "node_modules/b/added.js"}
    for name in mine:
        tree.write(name, BIG)
    found = sort(repo, tree)
    assert work_in(found) == mine
    assert kinds(found, "node_modules/a/2.js", "node_modules/c/2.js") == [INCIDENTAL, RECREATABLE]
