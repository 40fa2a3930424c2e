"""What is not work does not stop a cleanup."""

import os
import shutil

import pytest

from support.repo import Tree, days_ago
from support.verdicts import cases, clean_up, clone, exclude, find, finished, scan, sweep

NOT_WORK = {}
not_work = cases(NOT_WORK)()


@not_work
def nothing_at_all(repo, tree):
    pass


@not_work
def ignored_rebuildable_folders(repo, tree):
    exclude(repo, ".venv/", "__pycache__/", "build/", "target/", "*.egg-info/")
    tree.commit({"pyproject.toml": ""})
    repo.land(tree.branch)
    for folder in ("node_modules/a", "web/node_modules", ".venv", "src/__pycache__", "build", "a.egg-info"):
        tree.write(f"{folder}/output")


@not_work
def ignored_output_of_common_tools(repo, tree):
    tree.commit({"package.json": "{}", "tsconfig.json": "{}"})
    repo.land(tree.branch)
    folders = ("out/", ".output/", "test-results/", "playwright-report/", ".terraform/", ".husky/_/")
    files = ("next-env.d.ts", "coverage.xml", "fast.cpython-311-x86_64-linux-gnu.so", "npm-debug.log")
    exclude(repo, *folders, *files, "env/", "tools/")
    for name in (*(f"{folder}file" for folder in folders), *files, "tools/node_modules/a.js"):
        tree.write(name)
    for name in ("pyvenv.cfg", "bin/activate", "lib/site.py"):
        tree.write(f"env/{name}")


@not_work
def folder_with_a_cache_tag(repo, tree):
    exclude(repo, "odd-name/")
    tree.write("odd-name/CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55\n")
    tree.write("odd-name/blob")


@not_work
def cache_that_ignores_itself(repo, tree):
    tree.write(".pytest_cache/.gitignore", "*\n")
    tree.write(".pytest_cache/v/cache/lastfailed")


@not_work
def ignored_compiled_files(repo, tree):
    exclude(repo, "*.pyc", "*.o")
    tree.write("src/app.pyc")
    tree.write("main.o")


@not_work
def ignored_copies_of_the_main_checkouts_files(repo, tree):
    exclude(repo, "certs/")
    for checkout in (repo, tree):
        checkout.write(".env", "KEY=1\n")
        checkout.write("certs/dev.pem", "key\n")


@not_work
def symlinks_in_place_of_either(repo, tree):
    for name in (".env", "node_modules"):
        (tree.path / name).symlink_to(repo.path / name)
    repo.write(".env")
    repo.write("node_modules/a/index.js")


@not_work
def known_litter(repo, tree):
    for name in (".claude/settings.local.json", "docs/.DS_Store", ".ralph/logs/loop.log", ".ralph_session"):
        tree.write(name)


@not_work
def commit_replaced_by_an_amend(repo, tree):
    tree.commit({"more.py": "draft\n"})
    tree.write("more.py", "final\n")
    tree.git("commit", "-qam", "More", "--amend")
    repo.land(tree.branch)


@not_work
def commits_replaced_by_a_rebase(repo, tree):
    tree.commit({"more.py": "more\n"})
    repo.commit({"other.py": "other\n"})
    tree.git("rebase", "-q", "main")
    repo.land(tree.branch)


@not_work
def commit_that_was_visited_and_later_rebased(repo, tree):
    tree.commit({"more.py": "draft\n"})
    tree.commit({"more.py": "final\n"})
    tree.git("switch", "-q", "--detach", "HEAD~")
    tree.git("switch", "-q", tree.branch)
    commits_replaced_by_a_rebase(repo, tree)


@not_work
def detached_commit_that_became_the_branch_and_was_squashed(repo, tree):
    tree.git("switch", "-q", "--detach")
    tree.commit({"more.py": "draft\n"})
    tree.git("switch", "-qC", tree.branch)
    tree.commit({"more.py": "final\n"})
    repo.land(tree.branch)


@not_work
def detached_commit_that_was_squashed(repo, tree):
    tree.git("switch", "-q", "--detach")
    repo.land(tree.commit({"more.py": "more\n"}))


@not_work
def detached_commit_that_a_tag_holds(repo, tree):
    tree.git("switch", "-q", "--detach")
    tree.git("tag", "kept", tree.commit({"more.py": "more\n"}))


@not_work
def ordinary_stash(repo, tree):
    tree.write("README.md", "edited\n")
    tree.git("stash", "-q")


@not_work
def sparse_checkout(repo, tree, *options):
    tree.commit({"web/app.js": "app\n", "docs/guide.md": "guide\n"})
    repo.land(tree.branch)
    tree.git("sparse-checkout", "set", *options, "web")
    assert not (tree.path / "docs").exists()


@not_work
def sparse_index(repo, tree):
    sparse_checkout(repo, tree, "--sparse-index")


@not_work
def unwatched_files_that_are_unchanged(repo, tree):
    tree.git("update-index", "--assume-unchanged", "README.md")
    tree.git("update-index", "--skip-worktree", ".gitignore")


@not_work
def file_that_was_only_touched(repo, tree):
    os.utime(tree.path / "README.md", (1e9, 1e9))


@not_work
def deleted_folder(repo, tree):
    shutil.rmtree(tree.path)


@pytest.mark.parametrize("name", NOT_WORK)
def test_it_goes_without_force(repo, name):
    tree = finished(repo)
    NOT_WORK[name][0](repo, tree)
    result = sweep(repo)
    assert result["kept"] == []
    assert find(result["removed"], tree)["verdict"] == "safe"
    assert not tree.path.exists()
    assert repo.branches() == ["main"]


def test_what_lies_outside_or_is_shared_stays(repo):
    tree = finished(repo)
    symlinks_in_place_of_either(repo, tree)
    ordinary_stash(repo, tree)
    assert find(clean_up(repo).json["removed"], tree)
    assert (repo.path / "node_modules/a/index.js").exists()
    assert repo.git("show", "stash:README.md") == "edited"


def test_bytes_that_git_cannot_see_go_to_the_trash_all_the_same(repo):
    repo.git("config", "filter.strip.clean", "grep -v secret")
    repo.git("config", "core.autocrlf", "input")
    repo.write(".git/info/attributes", "README.md filter=strip\n")
    tree = finished(repo)
    unseen = {"README.md": b"shop\nsecret\n", "done.txt": b"done\r\n"}
    for name, content in unseen.items():
        tree.write(name, content)
    tree.git("add", *unseen)
    (tree.path / "empty").mkdir()
    os.mkfifo(tree.path / "pipe")
    assert find(clean_up(repo).json["removed"], tree)["verdict"] == "safe"
    assert repo.run("undo").code == 0
    assert {name: (tree.path / name).read_bytes() for name in unseen} == unseen
    assert (tree.path / "empty").is_dir()
    assert (tree.path / "pipe").is_fifo()


def test_in_a_bare_repository_ignored_files_are_compared_with_the_targets_worktree(repo, tmp_path):
    bare = clone(repo, "shop.git", "--bare")
    main = Tree(tmp_path.resolve() / "main")
    bare.git("worktree", "add", main.path, "main")
    trees = [bare.worktree(name, env=days_ago(9)) for name in ("same", "other")]
    for tree, content in zip((main, *trees), ("KEY=1", "KEY=1", "KEY=2"), strict=True):
        tree.write(".env", content)
    assert [bool(bare.item(tree)["work"]) for tree in trees] == [False, True]


MAIN_ENV = "KEY=1\nPORT=3000\nDATABASE_URL=postgres://shop:secret@localhost:5432/shop\n"
ADDRESSES = (
    *("APP_PORT=4321", 'export PORT="3001"\r', "API=http://localhost:4321/api/v1", "HOST=127.0.0.2"),
    *(
        "DATABASE_URL=postgres://shop:secret@localhost:5433/shop",
        "ORIGINS='http://[::1]:1,http://a.localhost'",
    ),
    *("# KEY=1", "#PORT=4321"),
)
OTHER_LINES = (
    *("PIN=4321", "SUPPORT=4321", "PORT=4321 # keep KEY=2", "API=http://localhost.example.invalid:1"),
    *("DATABASE_URL=postgres://shop:other@localhost:5433/shop", "API=http://localhost:1/?token=a"),
    "HOOK=http://localhost:1/0123456789abcdef0123456789abcdef",
    *("# KEY=2", "# ask Ann for the new key"),
)


def test_a_port_or_a_local_address_in_an_env_file_is_saved_and_keeps_nothing(repo):
    repo.write(".env", MAIN_ENV)
    tree = finished(repo)
    for line in (*OTHER_LINES, *ADDRESSES):
        content = tree.write(".env", f"{MAIN_ENV}{line}\n").read_bytes()
        assert bool(find(scan(repo), tree)["work"]) == (line in OTHER_LINES), line
    assert find(clean_up(repo, "--free").json["removed"], tree)
    assert repo.run("undo").code == 0
    assert (tree.path / ".env").read_bytes() == content


@pytest.mark.parametrize("template", ["", "KEY=\n"])
def test_so_it_is_where_the_main_checkout_has_no_env_file(repo, template):
    repo.commit({".env.example": template})
    tree = finished(repo)
    tree.write(".env", f"{template}PORT=4321\n")
    assert repo.item(tree)["verdict"] == "safe"
