"""What the commands print at 80 columns."""

from snapshots import stories
from support.repo import Tree, days_ago


def test_looking_and_being_refused(home, transcript, snapshot):
    run = transcript.run
    run("status")
    transcript.cd(stories.shop(home).path)
    run("status")
    run("status --all --sizes")
    run("show vat --diff")
    run("show search")
    run("show checkout")
    run("show vta")
    run("remove vat")
    run("remove checkout --force")
    run("remove main")
    run("remove cart --dry-run")
    run("archive checkout")
    run("cleanup 7")
    run("cleanup --dry-run --unowned --all")
    run("cleanup --dry-run --force")
    run("cleanup --dry-run --archive --free")
    run("undo")
    run("trash list")
    assert transcript.text == snapshot


def test_removing_and_restoring(home, transcript, snapshot):
    shop, run = stories.shop(home), transcript.run
    transcript.cd(shop.path)
    run("cleanup", "n")
    run("cleanup", "y")
    run("cleanup")
    run("remove vat --force")
    run("trash list")
    run("trash show vat")
    run("trash get vat notes.md")
    run("trash empty --dry-run")
    run("undo --dry-run")
    run("undo")
    shop.write(".claude/worktrees/coupons/in-the-way.txt")
    run("undo")
    run("undo 9")
    assert transcript.text == snapshot


def test_freeing_space(home, transcript, snapshot):
    run = transcript.run
    transcript.cd(stories.shop(home).path)
    run("remove coupons --yes")
    run("slim --dry-run")
    run("slim", "y")
    run("archive vat", "y")
    run("remove search --free --yes")
    run("trash show vat")
    run("undo --only coupons")
    run("trash empty", "y")
    run("trash empty --force")
    run("trash list")
    assert transcript.text == snapshot


def test_many_repositories(home, transcript, snapshot):
    run = transcript.run
    stories.shop(home)
    stories.blog(home)
    run("status --everywhere")
    run("cleanup 3 --everywhere")
    run("cleanup --under ~/code --dry-run")
    run("cleanup --everywhere", "y")
    run("trash list --everywhere")
    run("undo --everywhere")
    run("cleanup --everywhere --force", "n")
    run("cleanup --everywhere --archive", "y")
    run("slim --everywhere", "y")
    run("trash empty --everywhere", "y")
    run("-C code/shop remove checkout")
    assert transcript.text == snapshot


def test_phases(home, transcript, snapshot):
    api, run = stories.phases(home), transcript.run
    transcript.cd(api.path)
    run("status")
    run("registry list")
    run("cleanup 4", "n")
    run("cleanup 3", "y")
    run("cleanup 3 --force")
    run("start 5 billing")
    api.registry_file.write_text("{")
    run("cleanup 4 --dry-run")
    run("registry repair", "y")
    assert transcript.text == snapshot


def test_starting_and_closing(home, transcript, snapshot):
    site, run = stories.plans(home), transcript.run
    transcript.cd(site.path)
    run("close")
    run("start --plan add_login")
    run("start --plan new_readme")
    run("start --plan")
    login, readme = (Tree(next(home.rglob(f"*{name}*/.git")).parent) for name in ("login", "readme"))
    login.commit({"login.js": "login()\n"}, "Add a login", days_ago(2))
    readme.commit({"README.md": "theirs\n"}, "Rewrite the README", days_ago(2))
    site.commit({"README.md": "ours\n"}, "Edit the README", days_ago(2))
    run("close add_login --dry-run")
    run("close add_login", "y")
    run("close new_readme --yes")
    run("close new_readme --no-merge --yes")
    run("undo")
    assert transcript.text == snapshot
