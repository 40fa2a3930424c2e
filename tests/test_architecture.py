"""What docs/architecture.md promises, and the check of the imports cannot see."""

import ast
import functools
import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from worktidy import agents

SOURCE = Path(__file__).parent.parent / "server/worktidy"
TOOL_NAMES = {tool.name for tool in agents.TOOLS}
TOOL_FOLDERS = {glob.partition("/")[0] for glob in agents.WATCHED}


@functools.cache
def nodes_by_file():
    kinds = (ast.Attribute, ast.Call, ast.Constant, ast.ImportFrom)
    trees = {
        file.relative_to(SOURCE).as_posix(): ast.parse(file.read_bytes()) for file in SOURCE.rglob("*.py")
    }
    return {
        name: [node for node in ast.walk(tree) if isinstance(node, kinds)] for name, tree in trees.items()
    }


def offenders(is_offence):
    return [
        f"{name}:{node.lineno}"
        for name, nodes in nodes_by_file().items()
        for node in nodes
        if is_offence(node)
    ]


@functools.cache
def called(node):
    return ast.unparse(node.func) if isinstance(node, ast.Call) else ""


def runs_git(node):
    if re.search(r"\.(run|text|rows|stream)$", called(node)) and node.args:
        first = node.args[0]
        return isinstance(first, ast.Starred) or isinstance(getattr(first, "value", None), str)
    return False


def removes(node):
    if not (name := called(node)):
        return False
    is_path_replace = name.endswith(".replace") and len(node.args) == 1 and not node.keywords
    pattern = (
        r"\.(unlink|rmdir|rmtree|removedirs|rename|truncate)$|^(os\.(remove|replace|renames)|shutil\.move)$"
    )
    deletes_in_git = re.search(r"^(refs\.delete|branch_config\.drop_section)$", name)
    return bool(is_path_replace or re.search(pattern, name) or deletes_in_git)


def asks_for_the_system(node):
    asking = ("sys.platform", "os.name", "os.killpg", "platform.system")
    return isinstance(node, ast.Attribute) and f"{getattr(node.value, 'id', '')}.{node.attr}" in asking


def names_a_tool(node):
    is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
    return is_text and (node.value in TOOL_NAMES or node.value.partition("/")[0] in TOOL_FOLDERS)


@pytest.mark.parametrize(
    ("is_offence", "home", "exceptions"),
    [
        (runs_git, "git/", ()),
        # All but the last touch only their own drafts and records; that drops refs to objects that are gone.
        (
            removes,
            "trash/",
            (
                "system/files/fs.py",
                "system/files/own_folders.py",
                "git/remotes/fetch.py",
                "git/objects/recovery.py",
            ),
        ),
        # The sample is made of their files, and the table of all tools' junk has rows for theirs.
        (names_a_tool, "agents/", ("app/commands/demo.py", "scan/files/tools.py")),
        (asks_for_the_system, "system/", ()),
    ],
    ids=[
        "only git/ spells a git command",
        "only trash/ removes",
        "only agents/ knows a tool",
        "only system/ knows the system",
    ],
)
def test_one_package_does_it(is_offence, home, exceptions):
    places = offenders(is_offence)
    assert any(place.startswith(home) for place in places)
    assert [place for place in places if not place.startswith((home, *exceptions))] == []


def test_no_modules_import_each_other():
    """An import inside a function, or for types only, counts too."""
    modules = {
        f"worktidy/{name}".removesuffix(".py").removesuffix("/__init__").replace("/", "."): nodes
        for name, nodes in nodes_by_file().items()
    }
    imports = {
        module: {
            whole if (whole := f"{node.module}.{alias.name}") in modules else node.module
            for node in nodes
            if isinstance(node, ast.ImportFrom)
            for alias in node.names
        }
        for module, nodes in modules.items()
    }
    assert "worktidy.core.plan" in imports["worktidy.app.project"]
    TopologicalSorter(imports).prepare()  # its CycleError names the modules


def test_no_files_of_the_client_import_each_other():
    files = (SOURCE.parent.parent / "client-vscode/src").glob("*.ts")
    imports = {file.stem: re.findall(r'from "\./(\w+)"', file.read_text("utf-8")) for file in files}
    assert "session" in imports["extension"]
    TopologicalSorter(imports).prepare()


def test_no_message_or_page_uses_the_old_words():
    def says_them(node):
        is_prose = isinstance(node, ast.Constant) and isinstance(node.value, str) and " " in node.value
        return is_prose and re.search(
            r"\b(landed|lands|harness(es)?)\b(?! and unit)", node.value, re.IGNORECASE
        )

    assert offenders(says_them) == []
    top = SOURCE.parent.parent
    for page in (top / "README.md", top / "client-vscode/README.md", *top.glob("docs/*.md")):
        prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
        assert not re.search(r"\b(landed|lands|landing|harness(es)?)\b", prose, re.IGNORECASE), page
