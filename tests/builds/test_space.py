"""On real installs and builds, the space comes back, and an edit to a package can always be had."""

import json
import os
import time

import pytest

from support import snapshot, trash

PACKAGES = {"lodash": "4.17.21", "react": "18.3.1", "react-dom": "18.3.1", "vite": "6.0.7"}
NODE = {
    "package.json": json.dumps({"name": "shop", "private": True, "dependencies": PACKAGES}),
    "index.html": '<script type="module" src="/main.js"></script>',
    "main.js": 'import _ from "lodash"; import * as dom from "react-dom/server"; console.log(_, dom);',
    "public/film.mp4": os.urandom(2_000_000),
}
PYTHON = {
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.11"\n'
    'dependencies = ["pygments==2.19.2", "numpy==2.3.4"]\n[tool.poetry]\npackage-mode = false\n'
}
RUST = {
    "Cargo.toml": '[package]\nname = "shop"\nversion = "1.0.0"\nedition = "2021"\n',
    "build.rs": "fn main() {}",
    "src/main.rs": 'fn main() { println!("shop") }\n#[test]\nfn works() {}',
}
CPP = {
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(shop CXX)\n"
    "add_executable(shop shop.cpp)\nadd_library(parts STATIC shop.cpp)\n",
    "shop.cpp": '#include <regex>\nint main() { return std::regex_match("a", std::regex("a+")); }',
}
BERRY = (
    'touch yarn.lock; YARN_NODE_LINKER=node-modules YARN_NPM_REGISTRY_SERVER="$REGISTRY" '
    'YARN_GLOBAL_FOLDER="$CACHES/berry" YARN_ENABLE_IMMUTABLE_INSTALLS=false berry'
)
# Each project's files, and the commands that fill it. A copy from the cache is space that only it holds.
BUILDS = {
    "npm and Vite": (NODE, "npm install; npx vite build --sourcemap"),
    "a copy of npm's": (NODE, "npm install; mv node_modules ../first; cp -r ../first node_modules"),
    "pnpm": (NODE, 'pnpm install --store-dir "$CACHES/pnpm" --package-import-method copy'),
    "pnpm, linked": (NODE, 'pnpm install --store-dir "$CACHES/pnpm"'),
    "Yarn 1": (NODE, 'yarn --registry "$REGISTRY" --cache-folder "$CACHES/yarn"'),
    "Yarn 4": (NODE, BERRY),
    "Bun": (NODE, "bun install --backend copyfile"),
    "Bun, linked": (NODE, "bun install"),
    "pip": (PYTHON, '"$PYTHON" -m venv .venv; .venv/bin/pip install pygments==2.19.2 numpy==2.3.4'),
    "uv": (PYTHON, 'uv sync --python "$PYTHON" --link-mode copy; .venv/bin/python -c "import numpy"'),
    "Poetry": (PYTHON, "poetry install"),
    "cargo": (RUST, "cargo build; cargo test"),
    "CMake": (CPP, "cmake -B build -DCMAKE_BUILD_TYPE=Debug; cmake --build build"),
}
IGNORED = "node_modules/\ndist/\n.venv/\ntarget/\nbuild/\n.yarn/\n*.lock\n*-lock.*\n"


def built(repo, shell, name):
    files, commands = BUILDS[name]
    repo.commit({**files, ".gitignore": IGNORED})
    tree = repo.worktree("cart", merged="squash")
    shell(tree, f"{commands}; git checkout .")  # Yarn 4 rewrites package.json
    return tree


def held_alone(folder):
    """The space of the files that have no hard link outside the folder."""
    statuses = [
        os.lstat(f"{top}/{name}") for top, folders, files in os.walk(folder) for name in folders + files
    ]
    seen = {}
    for status in statuses:
        seen.setdefault(status.st_ino, []).append(status)
    whole = (same[0] for same in seen.values() if len(same) >= same[0].st_nlink or same[0].st_mode & 0o40000)
    return sum(status.st_blocks * 512 for status in whole)


@pytest.mark.parametrize("name", BUILDS)
def test_the_space_comes_back_as_foreseen(repo, shell, name):
    tree = built(repo, shell, name)
    alone, before = held_alone(tree.path), held_alone(repo.path)

    foreseen = repo.run("remove", "cart", "--free", "--dry-run", "--json").json
    done = repo.run("remove", "cart", "--free", "--yes", "--json").json

    assert not [note for note in done["notes"] if "work turned up" in note]
    assert not tree.path.exists() and held_alone(repo.path) - before < 0.05 * alone
    assert done["freed"] >= 0.95 * alone
    assert foreseen["freed"] == pytest.approx(done["freed"], rel=0.1)
    assert ("linked" in name) == any("shared" in note for note in done["notes"])
    trash.undo_all(repo)
    assert not (tree.path / "node_modules").exists() and not (tree.path / ".venv").exists()


ADDS = {
    "npm and Vite": "npm install --no-save is-number@7.0.0",
    "pnpm": 'pnpm add --store-dir "$CACHES/pnpm" --package-import-method copy is-number@7.0.0',
    "Bun": "bun add --backend copyfile is-number@7.0.0",
    "Bun, linked": "bun add is-number@7.0.0",
    "pip": ".venv/bin/pip install six==1.17.0",
}


@pytest.mark.parametrize("name", ADDS)
def test_a_model_and_an_edit_outlast_a_later_install_and_every_unforced_command(repo, shell, name):
    tree = built(repo, shell, name)
    [package] = [
        *tree.path.glob("node_modules/lodash"),
        *tree.path.glob(".venv/lib/*/site-packages/pygments"),
    ]
    edited = (package / ("lodash.js" if package.name == "lodash" else "lexer.py")).resolve()
    time.sleep(1.5)  # as quick as an agent
    patched = edited.read_bytes() + b"\n"
    if name == "Bun, linked":  # or the edit would reach the cache, and the other tests
        edited.unlink()
    edited.write_bytes(patched)
    model = tree.write("dist/finetuned.safetensors", os.urandom(360_000)).read_bytes()
    time.sleep(0.5)
    shell(tree, f"{ADDS[name]}; git checkout .")

    assert repo.run("cleanup", "--unowned", "--free", "--yes").code == 0
    assert repo.run("trash", "empty", "--yes").code == 0
    snapshot.collect_garbage(repo)

    assert trash.get(repo, tree, "dist/finetuned.safetensors") == model
    assert trash.get(repo, tree, edited.relative_to(tree.path).as_posix()) == patched
    assert trash.show(repo, tree)[edited.relative_to(tree.path).as_posix()] == "work"


def test_what_an_install_script_writes_is_part_of_the_install(repo, shell):
    script = "sleep 1 && head -c 3000000 /dev/urandom > engine.bin"
    manifest = {"name": "engine", "version": "1.0.0", "scripts": {"postinstall": script}}
    repo.commit({"package.json": "{}", "engine/package.json": json.dumps(manifest), ".gitignore": IGNORED})
    tree = repo.worktree("cart", merged="squash")
    shell(tree, 'yarn add --registry "$REGISTRY" --cache-folder "$CACHES/yarn" file:./engine; git checkout .')
    assert (tree.path / "node_modules/engine/engine.bin").exists()
    assert trash.remove(repo, tree, force=False, free=True).freed > 3_000_000
