"""What something else needs stays, and so does what is meant to last."""

import json
import os
import shlex
import subprocess

import pytest

from support.repo import WORKTIDY, Repo, Tree, days_ago
from support.trash import perform
from support.verdicts import cases, clean_up, clone, exclude, find, finished, reasons, scan, sweep, verdict
from worktidy.app.commands.cleanup import CleanUp
from worktidy.app.project import Project
from worktidy.core.selection import AllOwned

pytestmark = pytest.mark.slow

NEEDS = {}
needs = cases(NEEDS)
HARMLESS = {}
harmless = cases(HARMLESS)()
SITE = ".venv/lib/python3.12/site-packages"


def link(path, target, relative=False):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(os.path.relpath(target, path.parent) if relative else target)


@needs("shop's node_modules/@shop/lib")
def scoped_package(repo, tree):
    link(repo.path / "node_modules/@shop/lib", tree.path, relative=True)


@needs("shop's apps/web/node_modules/lib")
def package_of_a_monorepo(repo, tree):
    link(repo.path / "apps/web/node_modules/lib", tree.path)


@needs("shop's a/b/c/node_modules/lib")
def package_of_a_declared_workspace(repo, tree):
    repo.write("package.json", '{"workspaces": ["a/b/*"]}')
    link(repo.path / "a/b/c/node_modules/lib", tree.path)


@needs("busy's node_modules")
def whole_node_modules(repo, tree):
    link(repo.worktree("busy").path / "node_modules", tree.write("node_modules/x/index.js").parent.parent)


@needs("shop's .env")
def link_that_only_passes_through(repo, tree):
    link(tree.path / "node_modules/secrets", Tree(repo.path.parent).write("vault/secrets"))
    link(repo.path / ".env", tree.path / "node_modules/secrets")


@needs("shop's node_modules/lib")
def npm_link(repo, tree):
    registered = repo.path.parent / "prefix/lib/node_modules/lib"
    link(registered, tree.path, relative=True)
    link(repo.path / "node_modules/lib", registered, relative=True)


@needs("lib/node_modules/cli")
def global_npm_link(repo, tree):
    home = Tree(repo.path.parent / "home")
    home.write(".npmrc", "prefix=~/.npm-global\n")
    link(home.path / ".npm-global/lib/node_modules/cli", tree.path)


@needs("_shop.pth")
def editable_install(repo, tree):
    repo.write(".venv/pyvenv.cfg")
    repo.write(f"{SITE}/_shop.pth", f"{tree.path}\n")


@needs("shop-1.dist-info")
def editable_install_with_an_import_hook(repo, tree):
    repo.write(".venv/pyvenv.cfg")
    repo.write(f"{SITE}/__editable__.shop-1.pth", "import finder; finder.install()\n")
    origin = {"url": tree.path.as_uri(), "dir_info": {"editable": True}}
    repo.write(f"{SITE}/shop-1.dist-info/direct_url.json", json.dumps(origin))


@needs("shop's src/a/b/c/data")
def deep_link_in_the_main_checkout(repo, tree):
    link(repo.path / "src/a/b/c/data", tree.path / "done.txt", relative=True)


@needs("shop's go.work points")
def go_workspace(repo, tree):
    repo.write("go.work", "use (\n\t.\n\t../done\n)\n")


@needs("shop's .mcp.json points")
def server_of_an_agent(repo, tree):
    repo.write(".mcp.json", json.dumps({"args": [str(tree.path / "done.txt")]}))


@needs("hooks/pre-commit points")
def hook_that_was_installed_from_it(repo, tree):
    repo.write(".git/hooks/pre-commit", f"#!/bin/sh\nINSTALL_PYTHON={tree.write('.venv/bin/python')}\n")


@needs(".local/bin/shop")
def program_of_the_user(repo, tree):
    link(repo.path.parent / "home/.local/bin/shop", tree.path / "done.txt")


@needs("home/.vimrc")
def dotfile(repo, tree):
    link(repo.path.parent / "home/.vimrc", tree.path / "done.txt")


@needs("site-packages/_shop.pth")
def editable_tool_of_the_user(repo, tree):
    site = "home/.local/share/uv/tools/shop/lib/python3.12/site-packages"
    Tree(repo.path.parent).write(f"{site}/_shop.pth", f"{tree.path}\n")


@needs("core.hookspath")
def hooks_path(repo, tree):
    repo.git("config", "core.hooksPath", "../done")


@needs("hooks/pre-push")
def linked_hook(repo, tree):
    link(repo.path / ".git/hooks/pre-push", tree.path / "done.txt")


@needs("include.path")
def one_of_several_includes(repo, tree):
    tree.write("node_modules/gitconfig", "")
    repo.git("config", "--add", "include.path", "../../done/node_modules/gitconfig")
    repo.git("config", "--add", "include.path", "elsewhere")


@needs("remote.peer.url")
def remote_url(repo, tree):
    repo.git("remote", "add", "peer", tree.path.as_uri())


@needs("merge.lock.driver")
def program_in_a_command(repo, tree):
    repo.git("config", "merge.lock.driver", f"sh '{tree.path}/done.txt' %A")


@needs("busy's commit.template")
def another_worktrees_own_config(repo, tree):
    repo.git("config", "extensions.worktreeConfig", "true")
    repo.worktree("busy").git("config", "--worktree", "commit.template", tree.path / "done.txt")


@needs("alternates")
def borrowed_objects(repo, tree):
    repo.write(".git/objects/info/alternates", f"{tree.write('node_modules/objects/x').parent}\n")


@harmless
def link_out_of_it(repo, tree):
    repo.worktree("busy")
    link(tree.path / "node_modules/lib", repo.path)
    link(tree.path / "node_modules/self", tree.path)


@harmless
def dangling_link_and_loop(repo, tree):
    link(repo.path / "node_modules/lib", tree.path / "missing")
    link(repo.path / "node_modules/@loop", repo.path / "node_modules/@loop")


@harmless
def mention_in_config(repo, tree):
    repo.git("config", "--global", "safe.directory", tree.path)


@harmless
def short_cut_comment_and_hook_that_finds_itself(repo, tree):
    link(repo.path.parent / "home/current", tree.path)
    repo.write("go.work", "// use ../done\nuse ./other/../done\n")
    repo.write(".git/hooks/pre-commit", f"lefthook || {tree.path}/done.txt\n")


@harmless
def damaged_manifests(repo, tree):
    repo.write("package.json", '{"workspaces": 3}')
    repo.write(".venv/pyvenv.cfg")
    repo.write(f"{SITE}/odd.pth", b"import x\n\xff\n")
    repo.write(f"{SITE}/odd-1.dist-info/direct_url.json", "[")


@pytest.mark.parametrize("name", NEEDS)
def test_a_worktree_stays_while_it_is_needed(repo, name):
    arrange, clause = NEEDS[name]
    tree = finished(repo)
    arrange(repo, tree)
    result = sweep(repo)
    assert result["removed"] == []
    assert verdict(find(result["kept"], tree)) == ("in-use", "needed")
    assert clause in reasons(find(result["kept"], tree))["needed"]


@pytest.mark.parametrize("name", HARMLESS)
def test_what_is_no_need(repo, name):
    tree = finished(repo)
    HARMLESS[name][0](repo, tree)
    assert find(sweep(repo)["removed"], tree)


@pytest.mark.parametrize("holder", ["shop", "busy"])
def test_a_link_counts_at_any_depth_of_a_large_checkout(repo, holder):
    repo.commit({f"src/part{number:03}/web/app.js": "" for number in range(250)})
    exclude(repo, "data/", "dist/", ".venv/")
    tree = finished(repo)
    web = Tree((repo if holder == "shop" else repo.worktree("busy")).path / "src/part249/web")
    names = ("link", ".env", "new/a/link", "data/a/b/link", "dist/link", "node_modules/@shop/lib")
    for name in names:
        link(web.path / name, tree.path)
    web.write(".venv/pyvenv.cfg")
    web.write(f"{SITE}/_shop.pth", f"{tree.path}\n")
    sources = {web.path / name for name in (*names, f"{SITE}/_shop.pth")}
    items = scan(repo)
    identity = find(items, tree)["id"]
    for examined in ([identity], [item["id"] for item in items]):  # without the holder's status, and with it
        inspection = Project.open(repo.path).inspect()
        inspection.examine(examined)
        clauses = (each.clause for each in inspection.facts_of(identity).dependents)
        assert {repo.path.parent / holder / clause.split()[1] for clause in clauses} == sources
    assert sweep(repo)["removed"] == []


def test_worktrees_that_need_each_other_go_together_but_not_alone(repo):
    one, other = finished(repo, "one"), finished(repo, "other")
    link(one.path / "node_modules/other", other.path)
    link(other.path / "node_modules/one", one.path)
    assert repo.run("remove", "--force", one.path).code == 3
    assert clean_up(repo).json["kept"] == []


def test_a_link_that_is_made_after_the_preview(repo):
    tree = finished(repo)
    (repo.path / "node_modules").mkdir()
    late = perform(
        repo, CleanUp(AllOwned()), meanwhile=lambda: link(repo.path / "node_modules/lib", tree.path)
    )
    assert late.removed == ()


def test_a_branch_stays_while_another_tracks_it(repo):
    repo.git("branch", "base", env=days_ago(9))
    repo.git("branch", "--track", "top", "base")
    kept = find(repo.run("remove", "--yes", "--json", "base").json["kept"], "base")
    assert reasons(kept) == {"needed": "the branch top tracks it"}
    assert repo.run("remove", "--yes", "base", "top").code == 0


def test_long_lived_and_tool_owned_branches_go_only_when_named(repo, tmp_path):
    vague = ("testing", "env/prod", "release/2.0-rc1")
    for name in ("dev", "release/8.1", *vague):
        repo.git("branch", name)
    local, old = clone(repo, "local"), days_ago(9)
    lasting = {
        "dev": "origin/dev",
        "eight": "origin/release/8.1",
        "stable": "main",
        "their-main": "origin/main",
        **{name: f"origin/{name}" for name in vague},
    }
    tools = dict.fromkeys(("gitbutler/target", "gh-pages", "entire/checkpoints/v1"), "main")
    for name, start in {**lasting, **tools, "topic": "origin/main", "dev-notes": "main"}.items():
        local.git("branch", name, start, env=old)
    local.git("worktree", "add", "-q", tmp_path / "site", "gh-pages", env=old)
    run = clean_up(local, "--unowned", "--force")
    assert run.names("removed") == ["dev-notes", "topic"]
    assert {verdict(find(run.json["kept"], name)) for name in lasting} == {("active", "long-lived")}
    assert verdict(find(run.json["kept"], tmp_path / "site")) == ("active", "tool-branch")
    assert local.run("remove", "--yes", "dev", "gitbutler/target", tmp_path / "site").code == 0


def bare_layout(repo):
    top = repo.path.parent / "project"
    repo.git("clone", "-q", "--bare", repo.path, top / ".bare")
    Tree(top).write(".git", "gitdir: ./.bare\n")
    return Repo(top)


@pytest.mark.parametrize(("folder", "others"), [("work", []), ("main", ["other"])])
def test_the_home_checkout_of_a_bare_layout(repo, folder, others):
    top = bare_layout(repo)
    home, *_ = (
        top.worktree(f"on-{n}", at=top.path / n, commit=False, env=days_ago(9)) for n in (folder, *others)
    )
    run = clean_up(top, "--unowned")
    assert verdict(find(run.json["kept"], home)) == ("active", "home-checkout")
    assert len(run.json["removed"]) == 2 * len(others)


def test_a_bare_layout_opens_from_its_root_where_git_forbids_that(repo):
    top = bare_layout(repo)
    top.git("config", "--global", "safe.bareRepository", "explicit")
    root = Project.open(top.path).root
    assert Project.open(root).git_dir == top.path / ".bare"
    started = top.run("start", "4", "api")
    assert started.code == 0, started.err
    repo.git("clone", "-q", "--bare", repo.path, repo.path.parent / "stranger.git")
    assert "safe.bareRepository" in repo.run("-C", repo.path.parent / "stranger.git", "status").err


@pytest.mark.parametrize("value", ["true", "yes"])
def test_a_stray_core_bare_changes_no_verdict(repo, value):
    repo.write(".worktidy.toml", "protect = ['precious']\n")
    finished(repo, "precious"), finished(repo)
    repo.git("switch", "-qc", "feature")
    repo.worktree("on-feature", merged="merge")

    def verdicts():
        return {item["id"]: (verdict(item), item["owner"], item["landed"]) for item in scan(repo)}

    before = verdicts()
    repo.git("config", "core.bare", value)
    assert verdicts() == before
    assert clean_up(repo).names("removed") == ["done", "done"]
    assert repo.run("undo").code == 0


def test_a_bare_clone_in_a_dot_git_folder_is_still_bare(repo, tmp_path):
    repo.git("clone", "-q", "--bare", repo.path, tmp_path / "project/.git")
    assert Project.open(tmp_path / "project").repository.bare


def test_the_folder_that_worktidy_is_called_from_stays(repo):
    tree = finished(repo)
    command = f"cd {shlex.quote(str(tree.path))} && exec {shlex.join(WORKTIDY)} cleanup --yes --json"
    result = json.loads(subprocess.run(["bash", "-c", command], capture_output=True).stdout)
    assert "called from it" in reasons(find(result["kept"], tree))["live-process"]
    assert repo.run("remove", "--yes", ".", cwd=tree.path).code == 0


def test_no_hint_lifts_a_lock_or_hides_a_missing_disk(repo, tmp_path):
    locked, away = finished(repo), finished(repo, "away", at=tmp_path / "disk/away")
    repo.git("worktree", "lock", locked.path)
    (tmp_path / "drawer").mkdir()
    (tmp_path / "disk").rename(tmp_path / "drawer/unplugged")
    items = scan(repo)
    assert [find(items, each)["next_command"] for each in (locked, away, "done", "away")] == [None] * 4
