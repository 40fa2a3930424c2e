"""What each tool writes into a checkout, and the sign that it is in use.

Every field is a list of globs, separated by spaces. A folder ends in "/". A name counts only where git
ignores it and its tool has a sign, unless it ends in "!": then no person uses it, and it is never work.
Bytes are dropped only with a sign, whatever the name.
"""

from typing import NamedTuple


class Tool(NamedTuple):
    name: str
    beside: str = ""  # manifests, in the folder from which the names below count
    inside: str = ""  # markers in one of its folders
    remake: str | None = None
    dependencies: str = ""
    build: str = ""
    cache: str = ""
    incidental: str = ""  # of a tool with no manifest, these need no sign
    marks: str = ""  # markers that make a folder of any name the tool's, like the first one that it lists
    members: str = ""  # all that it puts at the top of a marked folder
    installed: str = ""  # what it writes into its dependencies when an install ends
    unignored: str = ""  # files and links that need its sign, but no ignore rule
    rewrites: str = ""  # files that are not work even where git tracks them
    entries: str = ""  # all that its cache holds, where that is known
    databases: str = ""  # those in its folders that are its own
    state: str = ""  # paths in its folders that nothing would make again
    compiles: bool = False  # it leaves programs among the sources


_NODE = "package.json"
_PYTHON = "pyproject.toml setup.py setup.cfg"
_GRADLE = "build.gradle build.gradle.kts settings.gradle settings.gradle.kts"
_MAKE = "Makefile makefile GNUmakefile configure.ac"
_OBJECTS = "*.o *.a *.so *.so.[0-9]* *.dylib *.lo *.la *.d *.gch *.pch *.gcda *.gcno *.gcov *.dSYM/"

# fmt: off
TOOLS = (
    # JavaScript
    Tool("pnpm", "pnpm-lock.yaml", ".modules.yaml", "pnpm install", dependencies="node_modules/!",
         cache=".pnpm-store/!", installed=".modules.yaml", incidental=".pnpm-debug.log!",
         databases=".pnpm-store/*"),
    Tool("Yarn", "yarn.lock", ".yarn-integrity .yarn-state.yml", "yarn install",
         dependencies="node_modules/! .yarn/unplugged/", cache=".yarn/cache/",
         installed=".yarn-integrity .yarn-state.yml",
         incidental="yarn-error.log! yarn-debug.log! .yarn/install-state.gz! .pnp.cjs .pnp.loader.mjs"),
    Tool("Bun", "bun.lock bun.lockb", remake="bun install", dependencies="node_modules/!"),
    Tool("Deno", "deno.json deno.jsonc", ".deno", "deno install", dependencies="node_modules/!",
         unignored="deno.lock"),
    Tool("npm", _NODE, ".package-lock.json", "npm install", dependencies="node_modules/!",
         installed=".package-lock.json",
         incidental="npm-debug.log*! lerna-debug.log! *-[0-9]*.[0-9]*.[0-9]*.tgz *.vsix",
         unignored="package-lock.json pnpm-lock.yaml yarn.lock bun.lock"),
    Tool("Bower", "bower.json", remake="bower install", dependencies="bower_components/!"),
    Tool("JavaScript bundlers", _NODE, remake="npm run build",
         build="dist/ build/ .output/ storybook-static/! .svelte-kit/! .nuxt/! .docusaurus/! .astro/! "
               ".vercel/output/ .open-next/! .react-router/! .nitro/! .vinxi/! .wxt/! .plasmo/! .quasar/! "
               ".webpack/ .contentlayer/! dist-electron/! dist-ssr/! web-build/",
         cache=".cache/ .turbo/! .parcel-cache/! .vite/! .swc/! .angular/! .nx/! .sass-cache/! .rpt2_cache/! "
               ".vscode-test/! .wireit/! .rollup.cache/! .jest-cache/! .tanstack/ playwright/.cache/",
         incidental=".eslintcache! .stylelintcache! .cspellcache! .prettiercache! vite.config.*.timestamp-*!",
         databases=".nx/* .astro/* .vscode-test/*"),
    Tool("VitePress", incidental=".vitepress/dist/! .vitepress/cache/! .vuepress/dist/! .vuepress/.temp/! "
                                 ".vuepress/.cache/!"),
    Tool("Gatsby", "gatsby-config.*", remake="gatsby build", build="public/"),
    Tool("Tauri", "tauri.conf.json", remake="tauri build", build="gen/schemas/"),
    Tool("hosting", incidental=".vercel/project.json .vercel/README.txt .vercel/cache/ .netlify/ .firebase/"),
    Tool("caches among packages", "node_modules", cache="node_modules/.cache/! node_modules/.vite/!"),
    Tool("TypeScript", "tsconfig.json", remake="tsc", build="out/ dist/", incidental="*.tsbuildinfo!",
         rewrites="*.tsbuildinfo"),
    Tool("Next.js", "next.config.*", "BUILD_ID build-manifest.json", "next build", build=".next/! out/",
         incidental="next-env.d.ts!", rewrites="next-env.d.ts"),
    Tool("Expo", "app.json app.config.*", cache=".expo/!", incidental="expo-env.d.ts! .metro-health-check*!"),
    Tool("JavaScript tests", _NODE, "lcov.info coverage-final.json .last-run.json", "npm test",
         build="coverage/ .nyc_output/! test-results/ playwright-report/! blob-report/ cypress/videos/ "
               "cypress/screenshots/ .stryker-tmp/! reports/mutation/ .lighthouseci/!"),
    Tool("Wrangler", "wrangler.*", incidental=".wrangler/!", databases=".wrangler/state/*",
         state=".wrangler/state/*/d1 .wrangler/state/*/kv .wrangler/state/*/r2 .wrangler/state/*/do"),
    Tool("Husky", incidental=".husky/_/!"),
    Tool("Elm", "elm.json", cache="elm-stuff/!"),
    # Python
    Tool("uv", "uv.lock", remake="uv sync", dependencies=".venv/!"),
    Tool("Poetry", "poetry.lock", remake="poetry install", dependencies=".venv/!"),
    Tool("venv", remake="python -m venv, then pip install", dependencies=".venv/!", marks="pyvenv.cfg",
         members="bin Scripts lib Lib lib64 include Include share etc man src pyvenv.cfg .gitignore "
                 "CACHEDIR.TAG .lock .tox-info.json log tmp"),
    Tool("conda", remake="conda env create", dependencies=".conda/", marks="conda-meta",
         installed="conda-meta/history"),
    Tool("Pixi", "pixi.toml pixi.lock", remake="pixi install", build=".pixi/!"),
    Tool("Python", "*.py", "*.pyc", cache="__pycache__/!", entries="*.pyc *.pyo *.nbi *.nbc",
         incidental="*.pyc! *.pyo! *.cpython-*.so! *.abi3.so *.cp3*.pyd!"),
    Tool("Python packaging", _PYTHON, "*.whl PKG-INFO bdist.*", "python -m build",
         build="build/ dist/ *.egg-info/! .eggs/! .pdm-build/!", incidental=".pdm-python!",
         unignored="uv.lock poetry.lock"),
    Tool("Python checkers", inside="CACHEDIR.TAG",
         cache=".pytest_cache/! .mypy_cache/! .ruff_cache/! .import_linter_cache/! .pytype/! .pyre/! "
               ".complexipy_cache/!",
         incidental=".dmypy.json! .hypothesis/! .benchmarks/! .testmondata*! .ropeproject/! .mutmut-cache!"),
    Tool("tox and nox", "tox.ini noxfile.py pyproject.toml", remake="tox or nox", build=".tox/! .nox/!"),
    Tool("coverage.py", inside="status.json", remake="coverage html", build="htmlcov/!",
         incidental=".coverage! .coverage.*.*[0-9]*! .coverage.* *.py,cover!"),
    Tool("Django", "manage.py", remake="manage.py collectstatic", build="staticfiles/",
         incidental="celerybeat-schedule"),
    Tool("Jupyter", incidental=".ipynb_checkpoints/! .virtual_documents/!"),
    # Other languages
    Tool("Cargo", "Cargo.toml", ".rustc_info.json", "cargo build", build="target/", marks=".rustc_info.json",
         incidental="*.rs.bk! rustc-ice-*.txt! mutants.out/! mutants.out.old/! tarpaulin-report.*!",
         unignored="Cargo.lock"),
    Tool("Go", "go.mod", remake="go build", build="bin/ dist/", compiles=True,
         incidental="go.work.sum __debug_bin*! c.out cover*.out cpu.out mem.out profile.out trace.out"),
    Tool("Go modules", "go.mod", "modules.txt", "go mod vendor", dependencies="vendor/",
         installed="modules.txt"),
    Tool("Maven", "pom.xml", "maven-status maven-archiver", "mvn package", build="target/",
         incidental="dependency-reduced-pom.xml! .flattened-pom.xml! pom.xml.versionsBackup! "
                    ".mvn/wrapper/maven-wrapper.jar"),
    Tool("Gradle", _GRADLE, remake="gradle build", build="build/ out/ bin/", cache=".gradle/! .kotlin/!"),
    Tool("Java", incidental="*.class! hs_err_pid*.log! replay_pid*.log! *.hprof"),
    Tool("sbt", "build.sbt build.properties", remake="sbt compile", build="target/ project/project/",
         cache=".bloop/! .metals/! .bsp/! .scala-build/!", databases=".metals/*"),
    Tool("Clojure", "project.clj deps.edn shadow-cljs.edn", remake="lein compile", build="target/",
         cache=".cpcache/! .shadow-cljs/! .clj-kondo/.cache/! .lsp/.cache/!",
         incidental=".nrepl-port! .lein-repl-history! .lein-failures!"),
    Tool(".NET", "*.csproj *.fsproj *.vbproj *.vcxproj", "project.assets.json", "dotnet build",
         build="bin/ obj/ TestResults/", incidental="*.binlog *.nupkg"),
    Tool(".NET solutions", "*.sln *.slnx", remake="dotnet build",
         build="TestResults/ artifacts/bin/ artifacts/obj/ BenchmarkDotNet.Artifacts/!",
         incidental="_ReSharper*/!"),
    Tool("Composer", "composer.json", remake="composer install", dependencies="vendor/",
         installed="composer/installed.json", cache=".phpunit.cache/! .phpstan.cache/!",
         incidental=".phpunit.result.cache! .php-cs-fixer.cache!", unignored="composer.lock"),
    Tool("Laravel", "artisan", remake="npm run build", build="public/build/",
         incidental="public/hot storage/framework/sessions/ storage/framework/testing/ storage/debugbar/ "
                    "_ide_helper.php .phpstorm.meta.php",
         cache="bootstrap/cache/ storage/framework/cache/ storage/framework/views/"),
    Tool("Symfony", "symfony.lock", remake="bin/console assets:install", build="public/bundles/",
         cache="var/cache/"),
    Tool("Bundler", "Gemfile", remake="bundle install", dependencies="vendor/bundle/",
         incidental=".bundle/config .rspec_status! spec/examples.txt .byebug_history! .yardoc/! *.gem "
                    ".ruby-lsp/!",
         unignored="Gemfile.lock"),
    Tool("Rails", "Gemfile", ".resultset.json", "rails assets:precompile",
         build="public/assets/ public/packs/ public/packs-test/ app/assets/builds/ coverage/",
         cache="tmp/cache/", incidental="tmp/pids/ tmp/sockets/ tmp/screenshots/ tmp/restart.txt "
                                        "tmp/local_secret.txt! tmp/development_secret.txt! tmp/storage/ "
                                        "tmp/miniprofiler/"),
    Tool("Mix", "mix.exs", remake="mix deps.get, then mix compile", dependencies="deps/",
         build="_build/ cover/ priv/static/assets/ priv/plts/", cache=".elixir_ls/! .lexical/! .expert/!",
         incidental="erl_crash.dump!"),
    Tool("rebar3", "rebar.config", remake="rebar3 compile", build="_build/", incidental="*.beam"),
    Tool("Cabal", "*.cabal cabal.project", remake="cabal build", build="dist-newstyle/!", incidental="*.hi"),
    Tool("Stack", "stack.yaml", remake="stack build", build=".stack-work/!", databases="*/stack.sqlite3*"),
    Tool("Dune", "dune-project", remake="dune build", build="_build/", dependencies="_opam/!"),
    Tool("Zig", "build.zig", remake="zig build", build="zig-out/!", cache=".zig-cache/! zig-cache/!"),
    Tool("Nim", "*.nimble", cache="nimcache/!", compiles=True),
    Tool("Gleam", "gleam.toml", remake="gleam build", build="build/"),
    Tool("Lean", "lakefile.*", remake="lake build", build=".lake/build/"),
    Tool("D", "dub.json dub.sdl", cache=".dub/!", compiles=True),
    Tool("R", "renv.lock", remake="renv::restore()", dependencies="renv/library/ renv/staging/",
         incidental=".Rhistory! .Rproj.user/! *.Rcheck/!"),
    Tool("Julia", "Project.toml", incidental="*.jl.cov! *.jl.*.cov! *.jl.mem! Manifest.toml"),
    Tool("Perl", "Makefile.PL Build.PL", remake="make", build="blib/", incidental="MYMETA.* pm_to_blib"),
    Tool("Foundry", "foundry.toml", remake="forge build", build="out/", cache="cache/"),
    Tool("Hardhat", "hardhat.config.*", remake="hardhat compile", build="artifacts/ typechain-types/",
         cache="cache/"),
    # Build systems
    Tool("CMake", "CMakeLists.txt", remake="cmake, then cmake --build", marks="CMakeCache.txt",
         build="build/ build-debug/ build-release/ _build/ out/build/ cmake-build-*/! CMakeFiles/!",
         dependencies="vcpkg_installed/!", compiles=True,
         incidental=f"{_OBJECTS} CMakeCache.txt! cmake_install.cmake! CTestTestfile.cmake! Makefile "
                    "install_manifest.txt Testing/Temporary/", unignored="compile_commands.json"),
    Tool("Meson", "meson.build", remake="meson setup, then meson compile", build="builddir/ build/",
         marks="meson-private", cache="subprojects/packagecache/"),
    Tool("Make", _MAKE, remake="make", build="build/ obj/", cache="autom4te.cache/!", compiles=True,
         incidental=f"{_OBJECTS} .deps/ .libs/ config.status config.log stamp-h1 aclocal.m4 .dirstamp",
         unignored="compile_commands.json"),
    Tool("Autotools", "configure.ac",
         incidental="configure Makefile Makefile.in config.h config.h.in libtool ltmain.sh install-sh "
                    "depcomp missing compile config.guess config.sub test-driver ar-lib ylwrap "
                    "*.trs *-[0-9]*.[0-9]*.tar.gz", compiles=True),
    Tool("compilers", incidental="*.o a.out .ninja_log! .ninja_deps! .ccls-cache/! .cache/clangd/!"),
    Tool("Bazel", "MODULE.bazel WORKSPACE WORKSPACE.bazel", unignored="bazel-* MODULE.bazel.lock"),
    Tool("Buck", ".buckconfig", remake="buck2 build", build="buck-out/!", databases="buck-out/*"),
    Tool("Nix", "flake.nix default.nix shell.nix", incidental="result result-*", unignored="flake.lock"),
    Tool("direnv", ".envrc", cache=".direnv/!"),
    Tool("devenv", "devenv.nix devenv.yaml", incidental=".devenv/! .devenv.flake.nix!",
         databases=".devenv/*", state=".devenv/state"),
    Tool("Terraform", "*.tf", remake="terraform init", dependencies=".terraform/!",
         cache=".terragrunt-cache/!", databases="*.terraform/terraform.tfstate",
         unignored=".terraform.lock.hcl"),
    Tool("cloud deployers", "cdk.json serverless.* samconfig.toml", remake="cdk synth, or the like",
         build="cdk.out/! .serverless/! .aws-sam/!"),
    Tool("Helm", "Chart.yaml", incidental="charts/*.tgz"),
    Tool("Ansible", "ansible.cfg", incidental="*.retry .ansible/"),
    Tool("dbt", "dbt_project.yml", remake="dbt deps, then dbt compile", build="target/",
         dependencies="dbt_packages/!"),
    Tool("PlatformIO", "platformio.ini", remake="pio run", build=".pio/!"),
    # Mobile and games
    Tool("Android", _GRADLE, remake="gradle build", build=".cxx/! .externalNativeBuild/!",
         incidental="local.properties *.apk *.aab"),
    Tool("Xcode", "*.xcodeproj *.xcworkspace", remake="xcodebuild", build="DerivedData/! build/",
         incidental="xcuserdata/! *.xcuserstate! *.xcresult/! *.ipa fastlane/test_output/",
         databases="*/build.db*"),
    Tool("SwiftPM", "Package.swift", "workspace-state.json", "swift build", build=".build/",
         incidental=".swiftpm/!", unignored="Package.resolved", databases="*/build.db*"),
    Tool("CocoaPods", "Podfile", "Manifest.lock", "pod install", dependencies="Pods/",
         installed="Manifest.lock"),
    Tool("Carthage", "Cartfile", remake="carthage bootstrap", build="Carthage/Build/"),
    Tool("Flutter", "pubspec.yaml", remake="flutter build", build="build/ coverage/",
         cache=".dart_tool/! .fvm/",
         incidental=".flutter-plugins! .flutter-plugins-dependencies! Flutter/Generated.xcconfig! "
                    "flutter_export_environment.sh! ios/.symlinks/ ios/Flutter/ephemeral/ "
                    "*/flutter/ephemeral/ macos/Flutter/ephemeral/ GeneratedPluginRegistrant.*!",
         unignored="pubspec.lock"),
    Tool("Unity", "ProjectSettings", remake="open the project in Unity", cache="Library/ Temp/ obj/",
         build="Build/ Builds/", incidental="Logs/ UserSettings/ *.csproj *.sln", databases="*Library/*"),
    Tool("Unreal", "*.uproject *.uplugin", remake="build the project in Unreal", build="Binaries/",
         cache="Intermediate/ DerivedDataCache/ Saved/Cooked/",
         incidental="Saved/Logs/ Saved/Config/ Saved/Crashes/ *.sln"),
    Tool("Godot", "project.godot", cache=".godot/! .import/ .mono/", state=".godot/export_credentials.cfg"),
    # Documents
    Tool("Sphinx", "conf.py", remake="sphinx-build", build="_build/"),
    Tool("TypeDoc", inside="hierarchy.html", remake="typedoc", build="docs/"),
    Tool("ExDoc", inside=".build", remake="mix docs", build="doc/"),
    Tool("Doxygen", inside="doxygen.css", remake="doxygen", build="html/"),
    Tool("MkDocs", "mkdocs.yml mkdocs.yaml", remake="mkdocs build", build="site/"),
    Tool("Jekyll and Eleventy", "_config.yml .eleventy.js eleventy.config.*", remake="build the site",
         build="_site/", cache=".jekyll-cache/!", incidental=".jekyll-metadata!"),
    Tool("Hugo", "hugo.toml hugo.yaml", remake="hugo", build="public/ resources/_gen/",
         incidental=".hugo_build.lock!"),
    Tool("Quarto", "_quarto.yml", remake="quarto render", build="_site/ _book/", cache=".quarto/!"),
    Tool("mdBook", "book.toml", remake="mdbook build", build="book/"),
    Tool("LaTeX", "*.tex", incidental="*.aux *.toc *.bbl *.blg *.fls *.fdb_latexmk! *.synctex.gz!"),
    # Any project
    Tool("logs", incidental="*.log *.log.[0-9]* *.log.gz nohup.out! *.pid core core.[0-9]* *.stackdump! "
                            "*.tmp logs/.*-audit.json"),
    Tool("reports", incidental="coverage.xml! cobertura.xml! junit.xml! junit-*.xml! *.junit.xml! TEST-*.xml "
                               "nosetests.xml! lcov.info! *.lcov! coverage.json coverage.out! cover.out! "
                               "coverage.html coverage.txt *.coverprofile! *.profraw! *.profdata *.prof "
                               "*.cpuprofile! test-results.xml! report.xml *.sarif allure-results/! "
                               "*.pprof perf.data perf.data.old flamegraph.svg"),
    Tool("other checkers", incidental=".scannerwork/! .task/checksum/! .lycheecache! .trunk/out/"),
    Tool("operating systems", incidental=".DS_Store! ._* Thumbs.db! [Dd]esktop.ini! .directory .nfs0*!",
         rewrites=".DS_Store"),
    # Editors
    Tool("Vim and Emacs", incidental=".*.sw[m-p]! *.sw[op] *~ .#*! #*# Session.vim .netrwhist! tags TAGS "
                                     "tags.lock tags.temp GTAGS! GRTAGS! GPATH! cscope*.out!"),
    Tool("JetBrains", incidental=".idea/! .idea/workspace.xml! *.iml *.iws",
         state=".idea/shelf .idea/runConfigurations .idea/scratches .idea/queries .idea/codeStyles",
         rewrites=".idea/workspace.xml"),
    Tool("VS Code", incidental=".vscode/settings.json .vscode/extensions.json .vscode/ipch/! .history/ "
                               "browse.vc.db*!"),
    Tool("Visual Studio", incidental=".vs/! *.suo! *.*proj.user! *.DotSettings.user!", databases="*.vs/*"),
    Tool("Eclipse", incidental=".classpath .project .factorypath .settings/"),
    Tool("other editors", incidental="*.sublime-workspace! nbproject/private/! *.kate-swp! .~lock.*#! "
                                     ".zed/settings.json .fleet/settings.json"),
    # Agents
    Tool("Claude Code", rewrites=".claude/scheduled_tasks.lock",
         incidental=".claude/settings.local.json! .claude/scheduled_tasks.lock! .claude/scheduled_tasks.json "
                    ".claude/ralph-loop.local.md! .claude/routines/.state/! .claude/checkpoints/ "
                    ".claude/mailbox/ .claude/agent-registry.json! .claude/first-run! "
                    ".claude/assistant-daemon-state.json!"),
    Tool("Aider", incidental=".aider.chat.history.md! .aider.input.history! .aider.llm.history! "
                             ".aider.tags.cache.v*/!"),
    Tool("other agent tools", incidental=".playwright-mcp/! .serena/cache/! .gemini-clipboard/! "
                                         "gemini-debug.log! .vibe-attachments/! .crush/logs/! "
                                         ".serena/.gitignore! .serena/project.yml .opencode/.gitignore "
                                         ".opencode/package.json .opencode/bun.lock .cursorindexingignore! "
                                         ".claude-flow/metrics/!"),
    # Last, since tools that are known better leave this tag too.
    Tool("tagged caches", cache=".cache/", marks="CACHEDIR.TAG"),
)
# fmt: on
