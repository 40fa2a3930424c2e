import json
import re

import pytest

from support.files import SAVED_AS, settled
from support.verdicts import find, scan
from worktidy.agents.gsd_ralph.salvage import salvage

HAND_WRITTEN = """\
{
\t"note":   {"kept": [1.50, 1e3, "\\u00e9 é"]},
\t"03": [
\t\t{"branch_name": "old", "owner": "x", "created_at": "1 March 2026"}
\t],
\t"3.1": [ {"worktree_path": "__MAIN_WORKTREE__", "branch": "tenth"}, {"branch": "tenth"} ],
\t"3.10": [{"branch": "hundredth"}]
}
"""


def listed(repo):
    return [
        (entry["phase"], entry["branch"]) for entry in repo.run("registry", "list", "--json").json["entries"]
    ]


@pytest.mark.parametrize("saved_as", ["plain", "bom", "no-last-newline", "powershell"])
def test_a_write_back_keeps_what_it_did_not_change(repo, saved_as):
    original = SAVED_AS[saved_as](HAND_WRITTEN)
    repo.write(repo.registry_file, original).chmod(0o640)
    tree = repo.worktree("new")

    assert repo.run("registry", "add", "3", "../new").code == 0

    assert listed(repo) == [
        ("3", "old"),
        ("3", "new"),
        ("3.1", "tenth"),
        ("3.1", "tenth"),
        ("3.10", "hundredth"),
    ]
    assert json.loads(repo.registry_file.read_bytes())["03"][1]["worktree_path"] == str(tree.path)
    assert repo.run("registry", "remove", "3", "new", "--yes").code == 0
    assert repo.registry_file.read_bytes() == original
    assert repo.registry_file.stat().st_mode & 0o777 == 0o640
    assert tree.path.exists()


def test_a_phase_is_a_name_and_not_a_number(repo):
    repo.write(repo.registry_file, HAND_WRITTEN)
    for branch in ("old", "tenth", "hundredth"):
        repo.git("branch", branch)
    signals = [repo.complete(phase) for phase in ("3.1", "3.10", "03", "30")]
    rollback = repo.write(".ralph/merge-rollback.json", '{"phase": 3.10}')

    repo.run("cleanup", "3.1", "--yes")
    repo.run("cleanup", "3", "--yes")

    assert (repo.branches(), listed(repo)) == (["hundredth", "main"], [("3.10", "hundredth")])
    assert [file.exists() for file in (*signals, rollback)] == [False, True, False, True, True]


@pytest.mark.parametrize(
    ("text", "line", "saved"),
    [
        ('{"3": [\n{"branch": "a"},\n{"branch": "b", "created_at": "20', 3, ["a", "b"]),
        ('{"3": [\n{"branch": "a"},],}', 2, ["a"]),
        ('{"3": [\n<<<<<<< HEAD\n{"branch": "a"}\n=======\n{"branch": "b"}\n>>>>>>> x\n]}', 2, ["a", "b"]),
        ('{"3": [{"branch": "a"}]}\n{"3": [{"branch": "a"}, {"branch": "b"}]}', 2, ["a", "b"]),
        ('{"3": [\n{"branch": 7},\n{"branch": "b"}]}', 2, ["b"]),
        ('{"3": [{"branch": "a"}]}\0\0\0', 1, ["a"]),
    ],
    ids=["cut-short", "trailing-comma", "conflict", "written-twice", "wrong-type", "crash"],
)
def test_each_kind_of_damage_is_located_and_salvaged(repo, text, line, saved):
    settled(repo.write(repo.registry_file, text))

    assert repo.run("status", "--json").json["problems"][0]["line"] == line
    assert repo.registry_file.read_text() == text

    assert repo.run("registry", "repair", "--yes").code == 0
    assert listed(repo) == [("3", branch) for branch in saved]
    assert repo.run("undo").code == 0
    assert repo.registry_file.read_text() == text


@pytest.mark.parametrize("indent", [2, None])
def test_no_entry_is_lost_with_one_bracket_quote_or_colon_and_what_is_lost_is_named(tmp_path, indent):
    def entry(name):
        return {"worktree_path": f"/src/{name}", "branch": name, "created_at": "2026-03-01T09:00:00Z"}

    whole = {"version": 1, "3": [entry("cart"), entry("login")], "4.1": [entry("tax"), entry("vat")]}
    text = json.dumps(whole, indent=indent)
    in_values = {index for match in re.finditer(r'(?<=: )"[^"]*"', text) for index in range(*match.span())}
    for index in (index for index, character in enumerate(text) if character in '{}[]":,'):
        content, dropped = salvage((text[:index] + text[index + 1 :]).encode(), tmp_path)
        saved = json.loads(content)
        if index not in in_values:
            assert saved == whole, index
        else:
            intact = [each for key in ("3", "4.1") for each in saved[key] if each in whole[key]]
            assert (len(intact), bool(dropped) or text[index] == ":") == (3, True), index


def test_a_repair_names_what_it_drops(repo):
    settled(
        repo.write(repo.registry_file, '{"3": [\n{"branch": "a"},\n{"branch": 7}],\nx: [{"branch": "b"}]}')
    )

    said = repo.run("registry", "repair", "--yes").err

    assert 'line 3: {"branch": 7}' in said and 'line 4: "branch": "b"' in said
    assert listed(repo) == [("3", "a")]


def test_an_empty_registry_is_a_warning_that_stops_nothing(repo):
    settled(repo.write(repo.registry_file, ""))

    run = repo.run("cleanup", "3", "--yes", "--json")

    assert (run.code, ["is empty" in problem["message"] for problem in run.json["problems"]]) == (0, [True])
    assert repo.run("registry", "repair", "--yes").code == 0
    assert (repo.registry, repo.run("status", "--json").json["problems"]) == ({"version": 1}, [])


@pytest.mark.parametrize("value", ["null", "[]"])
def test_a_phase_that_holds_nothing_can_gain_an_entry(repo, value):
    repo.write(repo.registry_file, f'{{"4": {value}, "5": {value}}}')

    assert repo.run("start", "4", "api").code == 0
    assert listed(repo) == [("4", "phase-4/api")]
    assert repo.run("cleanup", "4", "--yes").code == 0
    assert listed(repo) == []


def test_a_newer_version_is_refused_and_left_untouched(repo):
    text = '{"version": 2, "3": [{"branch": "a"}]}'
    settled(repo.write(repo.registry_file, text))

    for words in (["cleanup", "3", "--force"], ["registry", "repair", "--yes"], ["start", "3", "a"]):
        run = repo.run(*words)
        assert (run.code, "version 2" in run.err) == (2, True)
    assert repo.registry_file.read_text() == text


def test_an_unregistered_worktree_is_known_by_its_own_status_file(repo):
    own = repo.worktree("shop-p3-01", "phase/3/plan-01", merged="merge")
    own.write(".ralph/status.json", '{"phase": 03, "status": "complete"}')
    own.write("@fix_plan.md")
    inherited = repo.worktree("inherited")
    inherited.commit({".ralph/status.json": '{"phase": 3}'})

    assert repo.run("cleanup", "3", "--yes", "--json").names("removed") == [own.branch, own.path.name]


def test_a_scripts_worktree_stays_its_phases_after_the_loop_has_run_in_it(repo):
    copied = {".ralphrc": "MAX_CALLS=100\n", ".ralph/AGENT.md": "# Build\n"}
    tree = repo.worktree("shop-p3-01", "phase/3/plan-01", merged="merge")
    mere_name = repo.worktree("shop-p3-02", "phase/3/plan-02", merged="merge")
    for name, text in copied.items():
        repo.write(name, text)
        tree.write(name, text)
    for name in (".call_count", ".last_reset", ".exit_signals", ".ralph_session_history"):
        tree.write(f".ralph/{name}")
    tree.write(".ralph/status.json", '{"loop_count": 3}')
    items = scan(repo)
    assert (find(items, tree)["owner"]["unit"], find(items, tree)["verdict"]) == ("3", "safe")
    assert (find(items, tree.branch)["owner"]["unit"], find(items, mere_name)["owner"]) == ("3", None)

    (tree.path / ".ralph/status.json").unlink()
    assert (repo.item(tree)["owner"]["unit"], repo.item(tree)["verdict"]) == ("3", "safe")

    tree.write(".ralph/AGENT.md", "# Build\nRun make first.\n")
    assert find(scan(repo), tree)["verdict"] == "has-work"


@pytest.mark.parametrize("zeros", [2, 3, 4096])
def test_entries_are_salvaged_after_the_zeros_that_a_crash_left(tmp_path, zeros):
    content, _ = salvage(bytes(zeros) + '"3": [{"branch": "caf\u00e9"}]}'.encode(), tmp_path)

    assert json.loads(content) == {"version": 1, "3": [{"branch": "caf\u00e9"}]}
