"""`--fetch`, from local paths, a stand-in for ssh, and a server of the test's own."""

import base64
import os
import random
import signal
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import psutil
import pytest

from support import trash
from support.repo import WORKTIDY, Repo, Tree, worktidy
from support.verdicts import clone, user_settings
from worktidy.system.processes import is_alive

pytestmark = pytest.mark.slow
posix = pytest.mark.skipif(sys.platform == "win32", reason="the stand-ins are shell scripts")


def refs(repo, *prefixes):
    return dict(
        map(str.split, repo.git("for-each-ref", "--format=%(refname) %(objectname)", *prefixes).splitlines())
    )


def fetch(repo, **options):
    run = repo.run("status", "--fetch", **options)
    assert (run.code, run.err) == (0, "")


def script(folder, name, body):
    file = Tree(folder).write(f"bin/{name}", f"#!/bin/sh\n{body}\n")
    file.chmod(0o755)
    return file


def warning_of(run):
    assert run.code == 0
    [warning] = run.err.splitlines()
    assert warning.startswith("warning: could not fetch ")
    return warning


@pytest.mark.parametrize("how", ["flag", "setting"])
def test_a_merge_on_the_server_is_seen_only_after_a_fetch(any_repo, home, how):
    mine = clone(any_repo, "mine")
    tree = mine.worktree("vat")
    tree.git("push", "-qu", "origin", "vat")
    any_repo.land("vat")
    any_repo.git("branch", "-D", "vat")
    before = refs(mine)
    assert mine.item("vat")["work"]
    if how == "setting":
        user_settings(home, "fetch = true\n")
        mine.run("status", "--no-fetch")
    assert refs(mine) == before

    run = mine.run("cleanup", "--unowned", "--yes", "--json", *["--fetch"] * (how == "flag"))

    assert run.names("removed") == ["vat", "vat"]
    assert "upstream-deleted" in [reason["code"] for reason in run.json["removed"][1]["reasons"]]
    assert refs(mine, "refs/heads") == {"refs/heads/main": before["refs/heads/main"]}


@pytest.mark.parametrize(
    ("options", "refspec"),
    [
        ((), "+refs/*:refs/*"),
        ((), "+refs/heads/*:refs/heads/*"),
        ((), "+refs/heads/*:refs/worktidy/*"),
        (("--bare",), None),
    ],
)
def test_no_config_makes_it_touch_a_branch_a_tag_or_a_pin(repo, options, refspec):
    repo.git("branch", "shared")
    mine = clone(repo, "mine", *options)
    mine.git("tag", "only-here")
    mine.git("branch", "mine-alone")
    mine.git("branch", "-f", "shared", "main")
    mine.git("symbolic-ref", "refs/remotes/origin/shared", "refs/heads/shared")
    mine.git("update-ref", "refs/worktidy/1-00000000/pin", "main")
    for key in ("fetch.prune", "fetch.pruneTags", "remote.origin.prune", "remote.origin.pruneTags"):
        mine.git("config", key, "true")
    mine.git("config", "remote.origin.tagOpt", "--tags")
    if refspec:
        mine.git("config", "--add", "remote.origin.fetch", refspec)
    newest = repo.commit({"news.txt": "news"})
    repo.git("branch", "-f", "shared")
    repo.git("tag", "v1")
    before = refs(mine, "refs/heads", "refs/tags", "refs/worktidy")

    fetch(mine)

    assert any(name.startswith("refs/worktidy/") for name in before)
    assert refs(mine, "refs/heads", "refs/tags", "refs/worktidy") == before
    assert refs(mine)["refs/remotes/origin/main"] == newest


def test_a_mirror_gains_no_ref_that_a_push_would_publish(repo):
    mirror = clone(repo, "mirror", "--mirror")
    repo.commit({"news.txt": "news"})
    before = refs(mirror)
    fetch(mirror)
    assert refs(mirror) == before

    mirror.worktree("vat")
    assert "this is a mirror" in warning_of(mirror.run("status", "--fetch"))
    assert refs(mirror, "refs/remotes") == {}


def test_no_commit_is_lost(repo):
    tips = {name: repo.worktree(name).git("rev-parse", "HEAD") for name in ("deleted", "rewritten", "fix")}
    tips["main"] = repo.commit({"mistake.txt": "oops"})
    mine = clone(repo, "mine")
    mine.git("reset", "-q", "--hard", "main~")
    mine.git("config", "core.logAllRefUpdates", "false")
    mine.git("reflog", "expire", "--expire=all", "--all")
    repo.git("update-ref", "-d", "refs/heads/deleted")
    repo.git("branch", "-m", "fix", "fix/vat")
    for name in ("main", "rewritten"):
        repo.git("update-ref", f"refs/heads/{name}", f"{name}~")

    fetch(mine)

    mine.git("gc", "-q", "--prune=now")
    assert mine.git("log", "-1", "--format=%H", tips["main"]) == tips.pop("main")
    assert all(mine.git("for-each-ref", "--contains", tip) for tip in tips.values())
    assert refs(mine, "refs/worktidy") == {}
    assert mine.git("rev-parse", "origin/main") == repo.git("rev-parse", "main")
    assert mine.git("rev-parse", "origin/fix/vat") == tips["fix"]


@pytest.mark.parametrize("option", ["--single-branch", "--depth=1", "--filter=blob:none"])
def test_a_narrow_clone_gets_what_git_itself_would_fetch(repo, option):
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.commit({"old.txt": "old"})
    clones = clone(repo, "mine", option), clone(repo, "twin", option)
    for each in clones:
        each.git("config", "--add", "remote.origin.fetch", "^refs/heads/huge/*")
        each.git("config", "--add", "remote.origin.fetch", "+refs/pull/*/head:refs/remotes/origin/pr/*")
    repo.worktree("other")
    repo.worktree("huge", "huge/data")
    repo.git("update-ref", "refs/pull/7/head", repo.commit({"news.txt": "news"}))

    fetch(clones[0])

    clones[1].git("fetch")
    assert refs(clones[0]) == refs(clones[1])
    clones[0].git("fsck", "--connectivity-only")


def test_a_hooks_variables_do_not_lead_it_to_another_repository(repo, tmp_path):
    mine, other = clone(repo, "mine"), Repo.create(tmp_path / "other")
    newest = repo.commit({"news.txt": "news"})
    git_dir = other.path / ".git"
    fetch(mine, env={"GIT_DIR": str(git_dir), "GIT_OBJECT_DIRECTORY": str(git_dir / "objects")})
    assert mine.git("rev-parse", "origin/main^{commit}") == newest


def test_failures_in_many_repositories_are_one_warning_and_stop_no_other(repo, tmp_path):
    clones = [clone(repo, f"src/{name}") for name in "abc"]
    for each in clones[:2]:
        each.git("remote", "set-url", "origin", tmp_path / "nowhere")
    newest = repo.commit({"news.txt": "news"})

    run = worktidy("status", "--under", "src", "--fetch", "--json", cwd=tmp_path)

    assert "origin of a, origin of b" in warning_of(run) and "nowhere" in run.err
    assert len(run.json["repositories"]) == 3
    assert clones[2].git("rev-parse", "origin/main") == newest


@posix
def test_it_never_asks_for_a_password(repo, tmp_path):
    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="shop"')
            self.end_headers()

    asked = tmp_path / "asked"
    askpass = str(script(tmp_path, "askpass", f"touch {asked}; echo secret"))
    helper = script(tmp_path, "helper", f'[ "$GCM_INTERACTIVE" = never ] || touch {asked}')
    repo.git("config", "core.askPass", askpass)
    repo.git("config", "credential.helper", helper)
    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        repo.git("remote", "add", "origin", f"http://127.0.0.1:{server.server_port}/shop.git")
        env = {"SSH_ASKPASS": askpass, "no_proxy": "*", "NO_PROXY": "*"}
        run = repo.run("status", "--fetch", env=env)
        server.shutdown()
    assert "Username" in warning_of(run) or "password" in run.err
    assert not asked.exists()


@posix
def test_a_git_askpass_gives_the_password(repo, tmp_path):
    sent = []

    class Asking(BaseHTTPRequestHandler):
        def do_GET(self):
            sent.append(self.headers["Authorization"])
            self.send_response(200 if sent[-1] else 401)  # with no body, it is an empty repository
            self.send_header("WWW-Authenticate", 'Basic realm="shop"')
            self.end_headers()

    askpass = str(script(tmp_path, "askpass", "echo token"))
    with HTTPServer(("127.0.0.1", 0), Asking) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        repo.git("remote", "add", "origin", f"http://127.0.0.1:{server.server_port}/shop.git")
        run = repo.run("status", "--fetch", env={"GIT_ASKPASS": askpass, "no_proxy": "*", "NO_PROXY": "*"})
        server.shutdown()
    assert (run.code, run.err) == (0, "")
    assert sent[-1] == f"Basic {base64.b64encode(b'token:token').decode()}"


@pytest.mark.parametrize("ahead", [1, 3])
@pytest.mark.parametrize("has_whole_branch", [False, True])
def test_a_shallow_remote_gives_no_ref_that_git_would_refuse(repo, ahead, has_whole_branch):
    mine, twin = clone(repo, "mine"), clone(repo, "twin")
    for number in range(ahead):
        repo.commit({"news.txt": str(number)})
    shallow = clone(repo, "shallow", "--depth=1")
    if has_whole_branch:
        shallow.git("switch", "-q", "--orphan", "pages")
        shallow.commit({"index.html": "hello"})
    for each in (mine, twin):
        each.git("remote", "set-url", "origin", shallow.path.as_uri())

    assert "shallow clone, so git refuses to update origin/main" in warning_of(mine.run("status", "--fetch"))

    twin.git("fetch")
    assert refs(mine) == refs(twin)
    assert ("refs/remotes/origin/pages" in refs(mine)) == has_whole_branch
    mine.run("status", "--fetch")  # now it may find the refused commit among its own objects
    for command in ("fsck", "log --all", "gc -q"):
        mine.git(*command.split())


RELAY = """
import os, sys, time
sent = 0
while piece := os.read(0, 8192):
    sent += os.write(1, piece)
    time.sleep(600 if sent > int(sys.argv[1]) else 0.05)
"""


def behind_a_slow_line(repo, *, stalls_after):
    """A clone that lacks 600 kB, which take about four seconds. Another git's download lies in it."""
    mine = clone(repo, "src/mine")
    repo.commit({"video.bin": random.Random(1).randbytes(600_000)})
    relay = Tree(repo.path.parent).write("relay.py", RELAY)
    body = f'git upload-pack "$@" | {sys.executable} {relay} {stalls_after}'
    mine.git("config", "remote.origin.uploadPack", script(repo.path.parent, "upload-pack", body))
    mine.write(".git/objects/pack/tmp_pack_theirs")
    return mine


def object_store(repo):
    walk = os.walk(repo.path / ".git/objects")  # unlike a glob, it survives a folder that vanishes
    return sorted(Path(top, name) for top, folders, files in walk for name in folders + files)


@posix
def test_a_fetch_that_keeps_receiving_outlasts_the_time_limit(repo):
    mine = behind_a_slow_line(repo, stalls_after=10**9)
    fetch(mine, env={"WORKTIDY_GIT_TIMEOUT": "2.5"})
    assert mine.git("rev-parse", "origin/main") == repo.git("rev-parse", "main")
    assert [path.name for path in object_store(mine) if "tmp" in path.name] == ["tmp_pack_theirs"]
    mine.git("fsck")


@posix
def test_a_download_that_stalls_times_out_and_leaves_nothing(repo):
    mine = behind_a_slow_line(repo, stalls_after=200_000)
    before = object_store(mine)
    run = mine.run("status", "--fetch", env={"WORKTIDY_GIT_TIMEOUT": "2.5"})
    assert "gave no answer in 2.5 seconds" in warning_of(run)
    assert object_store(mine) == before


@posix
@pytest.mark.parametrize(("name", "flags"), [("SIGINT", ()), ("SIGINT", ("--under", "..")), ("SIGKILL", ())])
def test_a_download_that_is_stopped_leaves_nothing(repo, name, flags):
    mine = behind_a_slow_line(repo, stalls_after=200_000)
    clone(repo, "src/other")
    before = object_store(mine)
    with subprocess.Popen([*WORKTIDY, "status", "--fetch", *flags], cwd=mine.path) as command:
        trash.wait_until(lambda: sum(path.name.startswith("tmp_pack") for path in object_store(mine)) > 1)
        command.send_signal(getattr(signal, name))
    assert command.returncode == (130 if name == "SIGINT" else -signal.SIGKILL)
    trash.wait_until(lambda: object_store(mine) == before)


@pytest.fixture
def hanging(repo, tmp_path, monkeypatch):
    """Its ssh never answers, and ignores a request to end. Gives the process id of that, once it runs."""
    noted = tmp_path / "ssh.pid"
    note = f'echo $$ "$@" > {noted}.new; mv {noted}.new {noted}'
    ssh = script(tmp_path, "ssh", f'[ "$1" = -G ] && exit; trap "" TERM; {note}; exec sleep 600')
    monkeypatch.setenv("PATH", f"{ssh.parent}{os.pathsep}{os.environ['PATH']}")
    repo.git("remote", "add", "origin", "server.invalid:shop.git")

    def pid():
        trash.wait_until(noted.exists)
        assert "BatchMode=yes" in noted.read_text()
        return int(noted.read_text().split()[0])

    return pid


@posix
def test_a_silent_server_meets_the_time_limit(repo, hanging):
    run = repo.run("status", "--fetch", env={"WORKTIDY_GIT_TIMEOUT": "4"})
    assert "gave no answer in 4 seconds" in warning_of(run)
    ssh = hanging()
    trash.wait_until(lambda: not is_alive(ssh))


@posix
@pytest.mark.parametrize(("name", "flags"), [("SIGINT", ()), ("SIGINT", ("--under", ".")), ("SIGKILL", ())])
def test_nothing_outlives_the_command(repo, hanging, name, flags):
    with subprocess.Popen([*WORKTIDY, "status", "--fetch", *flags], cwd=repo.path) as command:
        ssh = hanging()
        # git, and the watchdog that starts a moment after it.
        trash.wait_until(lambda: len(psutil.Process(command.pid).children()) >= 2)
        command.send_signal(getattr(signal, name))
    assert command.returncode == (130 if name == "SIGINT" else -signal.SIGKILL)
    trash.wait_until(lambda: not is_alive(ssh))
