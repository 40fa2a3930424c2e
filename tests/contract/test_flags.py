"""Every command still takes each of its flags. The other files test what the flags do."""

import pytest

from support.repo import worktidy

OUTPUT = "--json -q --quiet -v --verbose"
CONSENT = "-n --dry-run -y --yes -f --force"
MANY = "--everywhere --under ."
NETWORK = "--fetch --no-fetch --pull-requests --no-pull-requests"
FLAGS = {
    "": f"-C . {OUTPUT}",
    "status": f"--sizes --all {MANY} {NETWORK} {OUTPUT}",
    "show": f"--diff {NETWORK} {OUTPUT}",
    "cleanup": "--task T --finished --failed --unowned --state --memory --free --archive --all "
    f"{MANY} {NETWORK} {CONSENT} {OUTPUT}",
    "remove": f"--even-if-in-use --free --keep-branch {NETWORK} {CONSENT} {OUTPUT}",
    "archive": f"{NETWORK} {CONSENT} {OUTPUT}",
    "pick": f"{MANY} {NETWORK} {OUTPUT}",
    "undo": f"--only login -n --dry-run -y --yes {MANY} {OUTPUT}",
    "trash list": f"--sizes --all {MANY} {OUTPUT}",
    "trash show": f"--operation 1 --all {MANY} {OUTPUT}",
    "trash get": f"--operation 1 {MANY} {OUTPUT}",
    "trash empty": f"{MANY} {CONSENT} {OUTPUT}",
    "slim": f"{MANY} {NETWORK} {CONSENT} {OUTPUT}",
    "start": f"--plan {OUTPUT}",
    "close": f"-m Text --message Text --no-merge {CONSENT} {OUTPUT}",
    "registry list": OUTPUT,
    "registry add": OUTPUT,
    "registry remove": f"{CONSENT} {OUTPUT}",
    "registry repair": f"{CONSENT} {OUTPUT}",
    "demo": OUTPUT,
    "completion": OUTPUT,
    "mcp": "-h",
    "serve": "--stdio",
}


@pytest.mark.parametrize("command", FLAGS)
def test_a_command_takes_its_flags(tmp_path, command):
    run = worktidy(*command.split(), *FLAGS[command].split(), "--help", cwd=tmp_path)
    assert run.code == 0, run.err


def test_help_does_not_hide_an_unknown_flag(tmp_path):
    assert worktidy("status", "--nonsense", "--help", cwd=tmp_path).code == 2
