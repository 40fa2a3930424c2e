"""`worktidy pick`, through Textual's pilot at 80 by 24, and once on a real terminal."""

import asyncio
import contextlib
import os
import select
import shlex
import shutil
import struct
import subprocess
import sys

import pytest

from support import snapshot
from support.repo import WORKTIDY, Repo, days_ago, worktidy
from worktidy.cli.options import Invocation
from worktidy.cli.picker import actions, words
from worktidy.cli.picker.row_state import candidates
from worktidy.cli.picker.screen import Picker
from worktidy.cli.picker.widgets import QuestionPage

pytestmark = pytest.mark.slow

PATIENCE = 60


class User:
    def __init__(self, pilot):
        self.app, self.press = pilot.app, pilot.press

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    @property
    def names(self):
        return [each.row.lead.name for each in self.app.board.shown]

    @property
    def ticked(self):
        return sorted(each.row.lead.name for each in self.app.board.ticked)

    async def until(self, is_so):
        try:
            async with asyncio.timeout(PATIENCE):
                while not is_so():
                    await asyncio.sleep(0.05)
        except TimeoutError:
            pytest.fail(f"it never came to that:\n{self.screen}")

    async def sees(self, text):
        await self.until(lambda: text in self.screen)

    async def go_to(self, name):
        await self.press("home", *["down"] * self.names.index(name))

    async def tick(self, name):
        await self.go_to(name)
        await self.press("space")

    async def ask(self, key):
        await self.press(key)
        await self.sees("n no")

    async def finish(self, key):
        await self.press(key)
        await self.until(lambda: not self.app.is_busy)


@contextlib.asynccontextmanager
async def picking(folder, **reach):
    async with Picker(actions.Actions(Invocation(folder, **reach))).run_test(size=(80, 24)) as pilot:
        user = User(pilot)
        await user.until(lambda: not user.app.is_scanning)
        yield user


def with_work(repo, name):
    tree = repo.worktree(name, merged="merge")
    tree.write("db/migration.sql", "alter table orders;\n")
    return tree


async def test_safe_rows_come_ticked_and_go_and_come_back(repo, sleeper):
    safe, work = repo.worktree("login", merged="squash"), with_work(repo, "vat")
    busy = repo.worktree("busy", merged="merge")
    sleeper(busy.path)
    before = snapshot.project(repo, safe, work, busy)

    async with picking(repo.path) as user:
        assert (user.names, user.ticked) == (["login", "vat", "busy"], ["login"])
        await user.tick("busy")
        await user.sees("It is in use")
        await user.go_to("vat")
        await user.until(lambda: any("db/migration.sql  (" in line.text for line in user.app.pane.lines))
        await user.press("enter", "end")
        await user.until(lambda: any("+alter table" in line.text for line in user.app.screen.pane.lines))
        await user.press("escape")

        await user.ask("r")
        await user.finish("n")
        assert snapshot.project(repo, safe, work, busy) == before
        await user.ask("r")
        assert "worktree login" in user.screen and "Remove 1 worktree and 1 branch?" in user.screen
        await user.finish("y")
        assert (user.names, repo.branches()) == (["vat", "busy"], ["busy", "main", "vat"])
        assert repo.run("undo", "--under", repo.path.parent).code == 0 and not safe.path.exists()  # no sweep

        await user.finish("u")
        assert (len(user.names), user.ticked) == (3, [])
        await user.finish("u")
        assert "Nothing that was done here" in user.app.news
    assert snapshot.project(repo, safe, work, busy) == before


async def test_force_is_for_rows_ticked_by_hand_and_has_its_own_key(repo, sleeper):
    work, fresh = with_work(repo, "vat"), repo.worktree("fresh", commit=False)
    edited, entered = repo.worktree("edited", merged="merge"), with_work(repo, "entered")

    async with picking(repo.path) as user:
        for name in ("vat", "fresh", "entered"):
            await user.tick(name)
        edited.write("late.md")
        sleeper(entered.path)
        await user.ask("r")
        for said in (
            "db/migration.sql",
            "not finished",
            "Left out",
            "late.md",
            "in use by",
            "2 rows need",
        ):
            assert said in user.screen
        await user.press("y", "enter")
        assert isinstance(user.app.screen, QuestionPage)
        await user.finish("f")

    assert [tree.path.exists() for tree in (work, fresh, edited, entered)] == [False, False, True, True]


def test_force_does_not_reach_a_row_that_gains_work_at_the_last_moment(repo):
    with_work(repo, "vat")
    late = repo.worktree("late", merged="merge")

    class Racing(actions.Actions):
        def scan(self, root):
            found = super().scan(root)
            late.write("late.md")
            return found

    call = Invocation(repo.path)
    rows = {each.row.lead.name: each for each in candidates(actions.Actions(call).scan(repo.path)).values()}
    offer = Racing(call).offer(actions.Verb.REMOVE, list(rows.values()), {rows["vat"].key})

    assert {item.name for item in offer.preview.by_repository[repo.path].removed} == {"vat"}
    assert [(each.row.lead.name, "late.md" in why) for each, why in offer.left_out] == [("late", True)]


async def test_search_sorting_and_archiving(repo):
    title = "[b]VAT[/] [@click=app.quit]x \x1b[2J"
    repo.worktree("old", env=days_ago(40))
    repo.worktree("able", merged="merge")
    big = repo.worktree("big", commit=False)
    big.commit({"big.bin": os.urandom(300_000)}, title)
    repo.land("big", "merge")

    async with picking(repo.path) as user:
        await user.press("s")
        await user.until(lambda: len(user.app.board.sizes) == 3 and user.names[0] == "big")
        await user.press("s")
        assert user.names[0] == "old"
        await user.press("p", "slash", *"vat", "enter")
        assert (user.names, user.ticked) == (["big"], ["big"])
        await user.sees("[b]VAT[/] [@click=app.quit]x \\x1b[2J")
        await user.ask("a")
        assert "[b]VAT[/]" in user.screen and "\x1b" not in user.screen
        await user.finish("y")
        await user.press("escape")
        assert sorted(user.names) == ["able", "big", "old"]

    [operation] = repo.run("trash", "list", "--json").json["operations"]
    assert [(item["name"], item["archived"]) for item in operation["items"]] == [("big", True)]


async def test_titles_are_whole_merged_work_is_told_from_abandoned_and_a_key_frees_space(repo):
    title = "Round the VAT of credit notes for each line"
    repo.worktree("old", commit=False, env=days_ago(40)).commit({"a.txt": "a\n"}, title, days_ago(40))
    with_work(repo, "vat")
    repo.worktree("done", merged="merge")
    repo.write(".worktidy.toml", "idle_days = 0\n")

    async with picking(repo.path) as user:
        await user.sees(f"unmerged    {title}")
        await user.sees("merged+work Add vat")
        await user.ask("r")
        await user.finish("y")
        await user.ask("f")
        await user.finish("y")
        assert "Freed " in user.app.news

    assert repo.run("trash", "list", "--json").json["operations"][-1]["items"][0]["packed"]


async def test_one_question_and_one_undo_for_several_repositories(tmp_path):
    top = tmp_path / "code"
    repos = [Repo.create(top / name / name) for name in ("blog", "shop", "lost")]
    for repo in repos[:2]:
        repo.worktree("done", merged="merge")
        repo.git("branch", "twin", "HEAD^", env=days_ago(30))  # it has the same id in both
    stray = repos[2].worktree("stray")
    shutil.rmtree(repos[2].path)

    async with picking(tmp_path, under=top) as user:
        assert user.ticked == ["done", "done", "twin", "twin"]
        await user.tick("twin")
        await user.tick("stray")
        await user.until(lambda: any("stray.txt  (" in line.text for line in user.app.pane.lines))
        await user.ask("r")
        await user.finish("f")
        assert [repo.branches() for repo in repos[:2]] == [["main", "twin"], ["main"]]
        assert not stray.path.exists()

        await user.finish("u")
        assert [repo.branches() for repo in repos[:2]] == [["done", "main", "twin"]] * 2
        assert (stray.path / "stray.txt").exists()

        await user.press("t")
        await user.tick("stray")
        await user.ask("a")
        await user.finish("y")
        assert not stray.path.exists()

    closing_report = words.closing_report(user.app.actions.history, None)
    commands = [shlex.split(line)[1:] for line in closing_report if line.startswith("  worktidy ")]
    assert [worktidy(*command, cwd=tmp_path).code for command in commands] == [0, 0, 0]
    assert all((top / name).is_dir() for name in ("blog/done", "shop/done", "lost/stray"))


async def test_everywhere_goes_on_past_a_broken_repository_and_leaving_is_no_yes(home):
    tree = Repo.create(home / "code/shop").worktree("done", merged="merge")
    Repo.create(home / "code/broken").write(".git/config", "[")

    async with picking(home, everywhere=True) as user:
        assert user.ticked == ["done"]
        await user.sees("! 1 problem")
        await user.press("exclamation_mark")
        await user.sees("Problems")
        assert "broken" in user.app.screen.pane.lines[0].text
        await user.press("escape")
        await user.ask("r")
        await user.finish("ctrl+q")
        assert user.app.return_code == 0

    assert tree.path.exists() and user.app.actions.history == []


async def test_two_thousand_rows(repo):
    script = "".join(f"create refs/heads/old/{number:04} HEAD\n" for number in range(2000))
    repo.git("update-ref", "--stdin", input=script, env=days_ago(30))

    async with picking(repo.path) as user:
        await user.sees("2,000 ticked")
        await user.press("end", "space")
        await user.sees("[ ] safe   old/1999")
        await user.ask("r")
        assert "Remove 1,999 branches?" in user.screen and "branch old/0000" in user.screen
        await user.press("end")
        await user.sees("branch old/1998")
        await user.finish("n")
        await user.press("slash", *"/012", "enter")
        await user.ask("r")
        await user.finish("y")

    assert len(repo.branches()) == 1991


@pytest.mark.needs("terminal")
def test_on_a_real_terminal(repo):
    import fcntl
    import termios

    tree = repo.worktree("login", merged="squash")
    ours, theirs = os.openpty()
    fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 80, 0, 0))
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    process = subprocess.Popen(
        [*WORKTIDY, "pick"], cwd=repo.path, env={**os.environ, "TERM": "xterm"}, **streams
    )
    os.close(theirs)

    def read_until(text):
        shown = b""
        while text not in shown:
            assert select.select([ours], [], [], PATIENCE)[0], shown
            shown += os.read(ours, 65536)
        return shown

    try:
        # The search comes in one burst, as over a slow line. Its q and n are no commands.
        for awaited, key in (
            (b"1 ticked", b"/qn"),
            (b"No row matches", b"\x1b"),
            (b"1 ticked", b"r"),
            (b"n no", b"y"),
            (b"u undoes it.", b"q"),
        ):
            read_until(awaited)
            os.write(ours, key)
        after = read_until(b"keeps the undo.").rpartition(b"\x1b[?1049l")[2].decode()
        assert process.wait(PATIENCE) == 0
    finally:
        process.kill()
        os.close(ours)

    assert "Removed 1 worktree and 1 branch." in after and "worktidy undo 1" in after
    assert not tree.path.exists()
    assert repo.run("undo", "1").code == 0 and tree.path.exists()


def test_without_a_terminal_or_with_json_it_says_what_to_use(repo):
    piped, as_json = repo.run("pick"), repo.run("pick", "--json")

    assert (piped.code, as_json.code) == (2, 2)
    assert "needs a terminal" in piped.err and "has no JSON" in as_json.json["error"]["message"]


def test_not_even_the_help_loads_textual(repo):
    run = subprocess.run([sys.executable, "-X", "importtime", *WORKTIDY[1:], "--help"], capture_output=True)

    assert b"pick" in run.stdout and b"click" in run.stderr and b"textual" not in run.stderr
