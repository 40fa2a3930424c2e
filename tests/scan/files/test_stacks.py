"""What tools write is not work, what people leave is, and the quick look and the deep sort agree."""

import pytest

from support.kinds import BIG, PROGRAM, RECREATABLE, glance, sort, work_in
from support.repo import days_ago
from support.verdicts import backdate, exclude, find, scan, user_settings, verdict
from worktidy.scan import settings_files

# The tracked manifests, the ignore rules, and what is written. "+" marks a large file that can be dropped,
# "-" a small one, and "*" a large one that is saved.
STACKS = {
    "logs": ("", "*.log *.out *.swp", "test.log *log/dev.log nohup.out src/.a.py.swp"),
    "editors": ("", ".idea/ .vs/ *~", ".idea/workspace.xml .vs/shop/v17/Browse.VC.db a.c~"),
    "forgotten": ("", "", "coverage.xml junit.xml .eslintcache tsconfig.tsbuildinfo .coverage.host.12"),
    "agents": ("", "", ".claude/ralph-loop.local.md .playwright-mcp/page.png .aider.input.history"),
    "no sign": ("", "", "src/__pycache__/a.pyc .dmypy.json .pytest_cache/v/nodeids"),
    "python": (
        "pyproject.toml",
        "dist/ build/",
        "+dist/shop.whl build/lib/a.py shop.egg-info/PKG-INFO uv.lock",
    ),
    "mypy": ("", ".mypy_cache/", ".mypy_cache/CACHEDIR.TAG +.mypy_cache/3.11/cache.1.db"),
    "next": ("package.json next.config.js", ".next/ out/", "+.next/cache/0.pack out/index.html"),
    "wrangler": ("wrangler.toml", ".wrangler/", ".wrangler/tmp/a.js .wrangler/state/v3/cache/a.sqlite"),
    "cargo": ("Cargo.toml", "/target", "+target/debug/shop target/debug/shop.d Cargo.lock"),
    "go": ("go.mod", "bin/", "+bin/shop coverage.out"),
    "maven": ("api/pom.xml", "target/", "+api/target/api.jar api/target/test-classes/test.jks"),
    "gradle": ("app/build.gradle.kts", "build/ .gradle/", "+app/build/app.apk -app/.gradle/8/a.bin"),
    "dotnet": ("Shop/Shop.csproj", "bin/ obj/", "+Shop/bin/Debug/Shop.dll Shop/obj/project.assets.json"),
    "cmake": ("CMakeLists.txt", "b/", "b/CMakeCache.txt +b/shop -b/CMakeFiles/shop.dir/link.txt"),
    "not ignored": ("CMakeLists.txt", "", "b/CMakeCache.txt *b/shop b/CMakeFiles/shop.dir/link.txt"),
    "cmake by marker": ("", "rel/", "rel/CMakeCache.txt +rel/shop rel/_deps/ssl-build/server.pem"),
    "make": ("Makefile", "*.o *.a", "+src/a.o src/liba.a"),
    "rails": ("Gemfile tmp/.keep log/.keep", "/tmp/* /log/*", "+tmp/cache/bootsnap/a tmp/pids/a log/a.log"),
    "laravel": ("artisan bootstrap/cache/.gitignore", "bootstrap/cache/*", "bootstrap/cache/services.php"),
    "composer": ("composer.json", "vendor/", "+vendor/a/b/big.phar -vendor/composer/installed.json"),
    "mix": ("mix.exs mix.lock", "_build/ deps/", "+_build/dev/a.beam -deps/manifest/mix.exs"),
    "xcode": ("Shop.xcodeproj/project.pbxproj", "xcuserdata/", "Shop.xcodeproj/xcuserdata/a/b.plist"),
    "swift": ("Package.swift", ".build/", "+.build/debug/Shop .build/build.db"),
    "flutter": (
        "pubspec.yaml",
        "build/ .dart_tool/",
        "+build/app.apk .dart_tool/package_config.json .flutter-plugins",
    ),
    "unity": ("ProjectSettings/a.asset", "Library/ Logs/ *.sln", "+Library/ArtifactDB Logs/a.txt Shop.sln"),
    "unreal": ("Shop.uproject", "Binaries/* Saved/*", "+Binaries/Win64/a.dll Saved/Logs/a.txt"),
    "godot": ("project.godot", ".godot/", "+.godot/imported/a.ctex"),
    "devenv": ("devenv.nix", ".devenv*", ".devenv/nix-eval-cache.db .devenv/tasks.db .devenv.flake.nix"),
    "tsc": ("src/a/b.ts c.ts", "lib/ c.js", "lib/a/b.js lib/a/b.d.ts.map lib/esm/a/b.mjs c.js"),
    "typedoc": ("", "docs/", "docs/hierarchy.html docs/assets/main.js"),
    "vitepress": ("", "dist/ cache/", "docs/.vitepress/dist/index.html docs/.vitepress/cache/deps/a.js"),
    "django": ("manage.py de/django.po", "staticfiles/ *.mo", "-staticfiles/admin/a.css de/django.mo"),
    "automake": ("configure.ac src/Makefile.am", "Makefile* *.trs", "src/Makefile src/Makefile.in src/a.trs"),
    "filled-in template": ("CMakeLists.txt run.sh.in", "asan/", "asan/CMakeCache.txt asan/run.sh"),
    "caches among fixtures": ("", "", "tests/fixtures/__pycache__/a.pyc tests/fixtures/.DS_Store"),
    "terraform": ("main.tf", ".terraform/", "+.terraform/providers/aws .terraform/terraform.tfstate"),
}

# Likewise. The last file is a person's, and large.
LEFT = {
    "source called build": ("pyproject.toml", "build/", "src/app/build/plan.py"),
    "no manifest": ("", "target/ vendor/", "target/labels.bin"),
    "not ignored": ("package.json", "", "dist/by-hand.js"),
    "among tracked sources": ("package.json build/rules.js", "*.bin", "build/data.bin"),
    "built in place": ("", "try/", "try/CMakeCache.txt try/CMakeLists.txt try/main.c"),
    "key": ("Cargo.toml", "target/", "target/debug/shop target/deploy/pay-keypair.json"),
    "database": ("package.json", "dist/", "dist/data/shop.sqlite3"),
    "database in a cache": ("", "", ".mypy_cache/CACHEDIR.TAG .mypy_cache/shop.db"),
    "notes": ("package.json", "", "node_modules/NOTES.md"),
    "state": ("main.tf", "*.tfstate", "terraform.tfstate"),
    "wrangler's data": ("wrangler.toml", ".wrangler/", ".wrangler/state/v3/d1/a/1.sqlite"),
    "devenv's data": ("devenv.nix", ".devenv*", ".devenv/state/postgres/base/1"),
    "shelf": ("", ".idea/", ".idea/shelf/try/shelved.patch"),
    "autosave": ("Shop.uproject", "Saved/", "Saved/Autosaves/Map.umap"),
    "beside a venv": ("", "lab/", "lab/pyvenv.cfg lab/data/run.bin"),
    "unignored log": ("", "", "experiment.log"),
    "script in a build": ("go.mod", "bin/", "bin/shop bin/deploy.sh"),
    "notebook in a build": ("package.json", "dist/", "dist/analysis.ipynb"),
    "patch among packages": ("package.json", "", "node_modules/fix.patch"),
    "token in a cache": ("package.json", ".cache/", ".cache/token.json"),
    "named like a build": ("CMakeLists.txt", "build*/", "build-scripts/ci/deploy.yml"),
    "named like a test program": ("go.mod", ".env.*", ".env.test"),
    "named like a temporary file": ("", ".env.*", ".env.tmp"),
    "named like a core dump": ("", "core", "core"),
    "named like coverage data": ("", "", ".coverage.config.yml"),
    "named like a package": ("package.json", "*.tgz", "uploads.tgz"),
    "named like LaTeX's": ("paper.tex", "*.out", "paper.out results.out"),
    "named like a source": ("src/index.ts", "scratch/", "scratch/index.js"),
    "source in an ignored lib": ("tsconfig.json src/a.ts", "lib/", "lib/a.js lib/utils.ts"),
    "new fixture": ("", "", "tests/fixtures/junit.xml"),
    "new packages as a fixture": ("", "", "testdata/app/bower_components/a/index.js"),
    "run configuration": ("", "", ".idea/workspace.xml .idea/runConfigurations/Deploy.xml"),
    "beside a marker": ("", "", "exp/CMakeCache.txt exp/scan.stl"),
    "in a cache that git does not ignore": ("", "", "tmp/CACHEDIR.TAG tmp/.rustc_info.json tmp/labels.bin"),
    "named like a link": ("MODULE.bazel", "", "bazel-notes"),
}


def lay_out(repo, manifests, rules, written):
    tree = repo.worktree("topic", commit=False)
    if manifests:
        tree.commit(dict.fromkeys(manifests.split(), "# manifest\n"))
    exclude(repo, *rules.split())
    for name in written.split():
        is_program = "." not in name.rpartition("/")[2] and "/" in name
        tree.write(name.lstrip("+-*"), PROGRAM * is_program + (BIG if name[0] in "+*" else name.encode()))
    return tree


@pytest.mark.parametrize("name", STACKS)
def test_what_a_tool_writes_is_not_work(repo, name):
    tree = lay_out(repo, *STACKS[name])
    assert glance(repo, tree).work == ()
    found = sort(repo, tree)
    assert work_in(found) == set()
    written = STACKS[name][2].split()
    dropped = {each for each in written if found[each.lstrip("+-*")].kind == RECREATABLE}
    assert dropped == {each for each in written if each[0] in "+-"}


@pytest.mark.parametrize("name", LEFT)
def test_what_a_person_leaves_is_work(repo, name):
    tree = lay_out(repo, *LEFT[name])
    left = LEFT[name][2].split()[-1]
    tree.write(left, BIG)
    files = glance(repo, tree).files
    assert left in files
    assert work_in(sort(repo, tree)) == set(files)


# A manifest, and large ignored files: a person's that are named much like its tool's, and then the tool's.
LOOKALIKES = {
    "Cargo.toml": (
        "target/debug/deps/dump-20260101.bin target/ml/build/run-20260101120000/out.bin",
        "target/debug/deps/shop-0123456789abcdef.bin target/debug/build/a-0123456789abcdef/out.bin",
    ),
    "pubspec.yaml": ("build/20260101/shop.zip", f"build/{'0a' * 16}/a.bin"),
    "Gemfile": (
        "tmp/cache/users-20260101.json",
        f"public/packs/a-{'0a' * 10}.png public/assets/a-0123abcd.png",
    ),
    "manage.py": ("staticfiles/users.20260101.json", "staticfiles/logo.0123456789ab.png"),
    "setup.py": (
        "build/temp.json build/library/mine.py",
        "build/temp.linux-x86_64-cpython-311/a.cpp build/lib.win-amd64/a.py",
    ),
    "a.xcodeproj/project.pbxproj": (
        "build/Release-1.0.zip",
        "build/Release-iphoneos/a.car build/Debug-iphonesimulator/a.car",
    ),
    "hugo.toml": ("public/rated_human_eval.json", "public/a_hu_0123456789abcdef.jpg"),
    "package.json": (
        "dist/train_manifest.json dist/assets/logo-original.svg",
        "dist/asset-manifest.json .wireit/6275696c64/fingerprint "
        ".nyc_output/01234567-89ab-cdef-0123-456789abcdef.json",
    ),
}


def test_a_name_that_only_resembles_a_tools_proves_nothing(repo):
    exclude(repo, "/*/*/", "!*.xcodeproj/")
    tree = repo.worktree("topic", commit=False)
    tree.commit({f"{number}/{manifest}": "" for number, manifest in enumerate(LOOKALIKES)})
    mine, its = (
        {f"{number}/{name}" for number, row in enumerate(LOOKALIKES.values()) for name in row[side].split()}
        for side in (0, 1)
    )
    for name in mine | its:
        tree.write(name, BIG)
    found = sort(repo, tree)
    assert work_in(found) == mine
    assert {name for name in its if found[name].kind != RECREATABLE} == set()


def test_a_new_file_among_committed_dependencies_is_work(repo):
    repo.commit({".gitignore": ""})
    tree = lay_out(repo, "package.json node_modules/a/a.js", "", "node_modules/a/b.js")
    assert set(glance(repo, tree).files) == work_in(sort(repo, tree)) == {"node_modules/a/b.js"}


def test_links_and_programs_count_only_with_their_tool(repo):
    tree = repo.worktree("topic")
    (tree.path / "bazel-out").symlink_to("/nowhere")
    tree.write("shop", b"\x7fELF" + BIG).chmod(0o755)
    assert set(glance(repo, tree).files) == work_in(sort(repo, tree)) == {"bazel-out", "shop"}
    tree.commit({"MODULE.bazel": "", "go.mod": ""})
    tree.write("deploy", "#!/bin/sh\n").chmod(0o755)
    assert set(glance(repo, tree).files) == work_in(sort(repo, tree)) == {"deploy"}


# An ignored file, its text, and whether it is work.
TEXTS = [
    ("a/_version.py", "# file generated by setuptools-scm\n# don't change, don't track\n", False),
    ("a/api.pb.go", "// Code generated by protoc-gen-go. DO NOT EDIT.\n", False),
    ("a/user.g.dart", "// GENERATED CODE - DO NOT MODIFY BY HAND\n", False),
    ("a/query.ts", "/**\n * @generated\n */\n", False),
    ("a/local.py", "# Generated by 'django-admin startproject'\nDEBUG = True\n", True),
    ("a/prompt.txt", "Do not edit generated files.\n", True),
    ("a/.env.local", "# Generated. Do not edit.\nKEY=1\n", True),
    ("a/local.properties", "sdk.dir=/opt/sdk\n", False),
    ("b/local.properties", "sdk.dir=/opt/sdk\nMAPS_API_KEY=1\n", True),
    ("a/.bundle/config", 'BUNDLE_PATH: "vendor/bundle"\n', False),
    ("b/.bundle/config", 'BUNDLE_GEMS__EXAMPLE__INVALID: "me:word"\n', True),
    ("a/.env", "# manifest\n", False),
    ("b/.env", "# manifest\nKEY=1\n", True),
    ("a/db.yml", "# manifest\n", False),
]


def test_what_a_files_text_says(repo):
    beside = "build.gradle Gemfile .env.example db.example.yml"
    manifests = " ".join(f"{folder}/{name}" for folder in "ab" for name in beside.split())
    tree = lay_out(repo, manifests, "/a/* /b/*", "")
    for name, text, _ in TEXTS:
        tree.write(name, text)
    work = {name for name, _, is_work in TEXTS if is_work}
    assert set(glance(repo, tree).files) == work_in(sort(repo, tree)) == work


def test_an_ignored_link_to_a_shared_file_is_not_work(repo, home):
    tree = lay_out(repo, "", "lost", "")
    for name, target in {".env": ".gitconfig", "new": ".gitconfig", "lost": "missing"}.items():
        (tree.path / name).symlink_to(home / target)
    assert set(glance(repo, tree).files) == work_in(sort(repo, tree)) == {"new", "lost"}


def test_bytes_that_exist_elsewhere_are_not_work(repo):
    lock = ".claude/scheduled_tasks.lock"
    repo.commit({"a.py": "1", "b.py": "1", "c.py": "1", "package.json": "{}", lock: "pid 1"})
    exclude(repo, "dist/", ".env.*")
    tree = repo.worktree("topic")
    repo.commit({"a.py": "new a", "b.py": "new b"})
    for name, content in {
        ".env": "A=1\nB=2\n",
        ".env.test": "A=1\n",
        "try.py": "try",
        "dev.key": "k",
    }.items():
        repo.write(name, content)
    copies = {
        "a.py": "new a",
        "b.py": "new b",
        "try.py": "try",
        ".env": "A=1\n",
        "empty.py": "",
        lock: "pid 2",
    }
    copies |= {"README.old": "shop\n", "dist/server/dev.key": "k"}
    for name, content in {**copies, "c.py": "new a", ".env.test": "A=1\nC=3\n"}.items():
        tree.write(name, content)
    tree.git("add", "b.py")
    assert set(glance(repo, tree).files) == work_in(sort(repo, tree)) == {"c.py", ".env.test"}


def test_a_scan_compares_with_the_target_branch(repo):
    tree = repo.worktree("topic", merged="merge")
    tree.write("README.md", "newer\n")
    assert find(scan(repo), tree)["verdict"] == "has-work"
    repo.commit({"README.md": "newer\n"})
    assert find(scan(repo), tree)["verdict"] == "safe"


def test_a_build_is_a_touch_but_no_change_of_work(repo):
    repo.commit({"Cargo.toml": "", ".gitignore": "target/\n"}, env=days_ago(30))
    tree = repo.worktree("topic", env=days_ago(30))
    program = tree.write("target/debug/shop")
    for path in (program, *program.parents[:2]):
        backdate(path, 30)
    before = glance(repo, tree)
    assert before.rebuildable == ("target",)
    assert verdict(find(scan(repo), tree)) == ("safe", "idle")
    program.write_text("built again")
    assert verdict(find(scan(repo), tree)) == ("active", "recently-touched")
    assert glance(repo, tree).fingerprint == before.fingerprint


@pytest.mark.parametrize("name", ["log/dev.log", ".README.md.swp"])
def test_a_log_or_a_swap_file_is_a_touch(repo, name):
    exclude(repo, "log/")
    tree = repo.worktree("topic", env=days_ago(30))
    backdate(tree.write(name), 30)
    tree.write(".DS_Store")
    assert verdict(find(scan(repo), tree)) == ("safe", "idle")
    tree.write(name, "more")
    assert verdict(find(scan(repo), tree)) == ("active", "recently-touched")


@pytest.mark.parametrize("pattern", ["*", "**", "*.*", "?*", "[a-z]*", "/*", "*.py"])
def test_a_repository_cannot_make_new_work_safe(repo, pattern):
    repo.commit({".worktidy.toml": f"litter = ['{pattern}']\nidle_days = 0\n"})
    tree = repo.worktree("topic", commit=False, env=days_ago(9))
    tree.write("feature.py")
    assert find(scan(repo), tree)["verdict"] == "active"
    assert work_in(sort(repo, tree, settings_files.load(repo.path, {}))) == {"feature.py"}


def test_only_the_users_own_litter_can_expire(repo, home):
    user_settings(home, "litter = ['*.mine']\n")
    repo.write(".worktidy.toml", "litter = ['*.theirs', '*.log']\n")
    exclude(repo, "*.log")
    tree = repo.worktree("topic")
    for name in ("a.mine", "a.theirs", "a.editors", "a.log"):
        tree.write(name)
    settings = settings_files.load(repo.path, {"litter": ["*.editors"]})
    assert glance(repo, tree, settings).work == ()
    assert work_in(sort(repo, tree, settings)) == {"a.theirs", "a.editors"}
