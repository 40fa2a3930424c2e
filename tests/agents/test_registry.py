import json

import pytest

from support.files import SAVED_AS, settled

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
