"""Seeded property tests of the readers and writers."""

import json
from pathlib import Path

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from support.files import SAVED_AS, settled
from worktidy import agents
from worktidy.agents.claude_pilot import sections
from worktidy.agents.gsd_ralph.registry_file import RegistryFile
from worktidy.agents.gsd_ralph.salvage import salvage
from worktidy.agents.orc import Matcher
from worktidy.agents.orc.store import Task
from worktidy.core.model import Checkout, RegistryEntry, RepositoryLayout
from worktidy.system.files import textfile
from worktidy.system.files.textfile import Document

pytestmark = pytest.mark.slow

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=100, suppress_health_check=list(HealthCheck)
)
ROOT = Path("/nowhere/shop").absolute()
FILE = ROOT / "record"
RECORDS = {
    ".ralph/worktree-registry.json": '{"version": 1, "3": [{"worktree_path": "../tree", "branch": "a"}]}',
    ".ralph/merge-rollback.json": '{"phase": 03}',
    ".ralph/status.json": '{"phase": 3}',
    ".ralph/state.json": '{"project_root": ".", "current_phase": "validation", "completion_signals": {}}',
    ".ralph/implementation_plan.json": '{"tasks": [{"status": "complete"}]}',
    ".pilot/plan/done/a.md": "# A\n```\nx\n```\n## Worktree Info\n- Branch: a\n- Worktree Path: ../tree\n",
    ".pilot/plan/active/main.txt": ".pilot/plan/done/a.md",
    ".pilot/worktree_active.txt": "../tree\n  Branch: a\n",
    ".orc/config.yaml": "worktree:\n  dir: trees\n  cleanup_on_fail: true\ncompletion:\n  target_branch: b\n",
    ".orc/tasks/TASK-001/task.yaml": "id: TASK-001\nstatus: running\nbranch: a\nworktree_path: ../tree\n",
    ".orc/tasks/TASK-001/state.yaml": "execution:\n  pid: 12\n",
    "../home/.orc/projects.yaml": "projects:\n- id: abc\n  path: ../shop\n",
}

text = st.text(st.characters(exclude_characters="\0", exclude_categories=["Cs"]), min_size=1, max_size=12)
noise = st.binary(max_size=4) | st.sampled_from(
    [
        b"\\u0000",
        b"\\ud800",
        b'"\\0"',
        b"~/",
        b"<<: *a\n",
        b"!!x ",
        b"---\n",
        *(bytes([c]) for c in b'"[]{}:,`\n'),
    ]
)
keys = st.sampled_from(
    sorted({word for each in RECORDS.values() for word in each.replace('"', " ").replace(":", " ").split()})
)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | keys | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=4),
    max_leaves=8,
)
entries = st.builds(
    RegistryEntry,
    st.sampled_from(["3", "4.1", "30"]),
    st.fixed_dictionaries({"branch": text, "more": values}),
)


@st.composite
def spoiled(draw, original):
    raw = original.encode()
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(raw)))
        raw = raw[:start] + draw(noise) + raw[start + draw(st.integers(0, 8)) :]
    return raw


@st.composite
def with_a_wrong_value(draw, original):
    """Well-formed, but with any value in one place."""
    top = parent = {"": yaml.safe_load(original)}
    key = ""
    while isinstance(parent[key], dict | list) and parent[key] and draw(st.integers(0, 3)):
        parent = parent[key]
        key = draw(st.sampled_from(list(parent) if isinstance(parent, dict) else range(len(parent))))
    parent[key] = draw(values)
    return json.dumps(top[""]).encode()


@pytest.mark.parametrize("name", RECORDS)
def test_any_content_is_read_or_blamed_on_its_file(tmp_path, name):
    root = tmp_path / "shop"
    for other, content in RECORDS.items():
        (root / other).resolve().parent.mkdir(parents=True, exist_ok=True)
        settled_write((root / other).resolve(), content.encode())
    file = (root / name).resolve()
    checkouts = (Checkout(tmp_path / "tree", "a", root / "entry"), Checkout(root, None, root / "entry"))
    layout = RepositoryLayout(root, checkouts, frozenset("a"), lambda checkout, name: False)
    is_structured = name.endswith((".json", ".yaml"))

    @seeded
    @given(spoiled(RECORDS[name]) | (with_a_wrong_value(RECORDS[name]) if is_structured else st.binary()))
    def check(content):
        settled_write(file, content)

        records = agents.read_all(layout)

        assert {problem.path for problem in records.problems} <= {file}
        assert {each.owner for each in (*records.claims, *records.state)} <= {u.owner for u in records.units}
        assert all(path.is_relative_to(root) for state in records.state for path in state.paths)
        assert file in records.sources

    check()


def settled_write(file, content):
    file.write_bytes(content)
    settled(file)


@seeded
@given(text, st.sampled_from(list(SAVED_AS)))
def test_decoding_and_encoding_again_changes_no_byte(content, saved_as):
    raw = SAVED_AS[saved_as](f"# {content}\n")

    document = textfile.decode(raw, FILE)

    assert document.encode(document.source) == raw
    assert document.source.startswith("# ")


def parsed(raw):
    return RegistryFile(textfile.decode(raw, FILE), ROOT)


def saved(known, indent):
    phases = {}
    for entry in known:
        phases.setdefault(entry.key, []).append(entry.fields)
    return json.dumps({"version": 1, **phases}, indent=indent).encode()


unique_entries = st.lists(entries, min_size=1, max_size=5, unique_by=lambda entry: entry.fields["branch"])


@seeded
@given(unique_entries, st.sampled_from([None, 0, 2, "\t"]))
def test_adding_an_entry_and_dropping_it_again_changes_no_byte(known, indent):
    original = saved(known[1:], indent)

    grown = parsed(original).with_entries(known[:1])

    assert json.loads(grown) == json.loads(saved([*known[1:], known[0]], None))
    assert parsed(grown).without_entries(known[:1]) == original


@seeded
@given(unique_entries, st.integers(0, 600))
def test_salvage_saves_every_entry_that_was_written_whole(known, length):
    raw = saved(known, None)[:length]

    salvaged = [each.entry for each in parsed(salvage(raw, FILE)[0]).entries]

    assert all(entry in salvaged for entry in known if json.dumps(entry.fields).encode() in raw)
    assert {each.fields["branch"] for each in salvaged} <= {entry.fields["branch"] for entry in known}


@seeded
@given(spoiled(RECORDS[".ralph/worktree-registry.json"].replace('"version": 1', '"note": [1]')))
def test_salvage_always_gives_a_registry_that_can_be_read(raw):
    assert json.loads(parsed(salvage(raw, FILE)[0]).document.source)["version"] == 1


markdown = st.lists(
    st.sampled_from(["```", "~~~~", "<!--", "-->", "<pre>", "- ", "> ", "    ", "# ", "\n", "\r\n", "\r"])
    | text
)


@seeded
@given(markdown.map("".join), text)
def test_an_appended_section_is_read_back_whatever_the_plan_holds(plan, name):
    path = ROOT.parent / f"x{name.replace('/', '-')}"

    raw = sections.appended(Document(FILE, plan), {"Branch": "a", "Worktree Path": str(path)})

    assert raw.startswith(plan.encode())
    assert sections.parse(Document(FILE, raw.decode()), ROOT)[-1].worktree == path


@seeded
@given(st.sets(st.integers(1, 30), min_size=2), st.sampled_from(["orc-{}", "a-b-{}-am", "{}_2"]), st.data())
def test_a_task_id_is_found_only_as_a_whole_word(numbers, pattern, data):
    ids = [f"TASK-{prefix}00{number}" for number in sorted(numbers) for prefix in ("", "AM-")]
    chosen = data.draw(st.sampled_from(ids))
    matcher = Matcher({each: Task(each, "completed") for each in ids}, ROOT, [ROOT])

    assert matcher.owners(Checkout(ROOT / pattern.format(chosen), None, None)) == [chosen]
