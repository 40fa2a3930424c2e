"""claude-pilot's plans, pointers and locks."""

from pathlib import Path

from support.repo import Tree


def section(tree, path=None):
    fields = f"- Branch: {tree.branch}\n- Worktree Path: {path or tree.path}\n- Main Branch: main\n"
    return f"\n## Worktree Info\n\n{fields}"


def plan(repo, name, state="pending", text=None, tree=None):
    text = f"# {name.replace('_', ' ').capitalize()}\n" if text is None else text
    return repo.write(f".pilot/plan/{state}/{name}.md", text + section(tree) if tree else text)


def lock(repo, name):
    path = repo.path / f".pilot/plan/.locks/{name}.md.lock"
    path.mkdir(parents=True)
    return path


def pointer(repo, key, target):
    return repo.write(f".pilot/plan/active/{key}.txt", str(target))


def marks(repo):
    folders = (repo.path / ".pilot/plan" / name for name in ("active", ".locks"))
    return sorted(path.name for folder in folders for path in folder.glob("*"))


def start(repo, *args):
    run = repo.run("start", *args, "--json")
    assert run.code == 0, run.err
    return Tree(Path(run.json["path"]), run.json["branch"])


def started(repo, name="add_login", files=None):
    """A plan in progress, whose worktree has one commit."""
    tree = start(repo, "--plan", plan(repo, name))
    tree.commit(files or {f"{name}.py": "pass\n"}, f"Write {name}")
    return tree
