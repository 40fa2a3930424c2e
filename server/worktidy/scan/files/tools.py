"""The table of build tools: what each one writes into a checkout, and the sign that it is in use.

Every text field is a list of globs, separated by spaces. A folder ends in "/". A name counts only where git
ignores it and its tool has a sign, unless it ends in "!": then no person uses it, and it needs neither.

Inside a tool's folder, only `writes` and `own` can prove that a file is output. Name there only what the tool
makes again by itself, and no type that people keep data in, such as *.json, *.bin or *.png.
"""

from typing import NamedTuple

PROGRAM = "<program>"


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
    # A path in these two begins with the name of one of its folders.
    writes: str = ""  # the names or paths of the files that it writes there; PROGRAM is any compiled program
    own: str = ""  # the paths that only it uses
    locks: str = ""  # the files that list the packages in its dependencies
    package_depth: int = 1  # how many folders deep in its dependencies a package lies
    databases: str = ""  # those in its folders that are its own
    state: str = ""  # paths in its folders that nothing would make again
    compiles: bool = False  # it leaves programs among the sources


_NODE = "package.json"
_PYTHON = "pyproject.toml setup.py setup.cfg"
_GRADLE = "build.gradle build.gradle.kts settings.gradle settings.gradle.kts"
_MAKE = "Makefile makefile GNUmakefile configure.ac"
_OBJECTS = "*.o *.a *.so *.so.[0-9]* *.dylib *.lo *.la *.d *.gch *.pch *.gcda *.gcno *.gcov *.dSYM/"
_HEX = "[0-9a-f]"
_HASH = _HEX * 16 + "*"  # a shorter one would match the dates that people put in names
_SCRIPTS = "*.js *.mjs *.cjs *.d.ts *.d.mts *.d.cts *.[cm]js.map *.js.map *.ts.map *.[cm]ts.map *.tsbuildinfo"
_PAGES = (
    f"{_SCRIPTS} *.html *.css *.css.map *.woff *.woff2 *.eot *.js.gz *.js.br *.css.gz *.css.br *.html.gz "
    "*.html.br *.LICENSE.txt *.webmanifest manifest.json *[-.]manifest.json sitemap*.xml robots.txt "
    f".nojekyll */assets/*-????????.ttf */static/media/*.{_HEX * 8}*.*"
)
_NATIVE = (
    f"{PROGRAM} *.o *.a *.so *.so.[0-9]* *.dylib *.dll *.exe *.lib *.pdb *.ilk *.exp *.lo *.la *.d *.dwo "
    "*.gch *.pch *.gcda *.gcno"
)
_JVM = "*.class *.jar *.war *.ear *.jar.original *.kotlin_module *.tasty *.semanticdb MANIFEST.MF TEST-*.xml"
_TOOL_CACHES = (
    ".cache/babel-loader .cache/webpack .cache/terser-webpack-plugin .cache/default-development "
    ".cache/default-production .cache/eslint .cache/prettier .cache/storybook .cache/turbo .cache/nx "
    ".cache/jiti .cache/vite .cache/clangd .cache/ccache .cache/go-build .cache/pip .cache/uv .cache/ruff"
)
_NODE_LOCKS = "package-lock.json npm-shrinkwrap.json pnpm-lock.yaml yarn.lock bun.lock deno.lock"
VENV_FILES = (
    "pyvenv.cfg .gitignore CACHEDIR.TAG .lock .tox-info.json [Aa]ctivate [Aa]ctivate.* activate_this.py "
    "deactivate.* pydoc.bat python python[0-9w]* python.exe lib64 _virtualenv.*"
)

# fmt: off
TOOLS = (
    # JavaScript
    Tool("pnpm", "pnpm-lock.yaml", ".modules.yaml", "pnpm install", dependencies="node_modules/!",
         cache=".pnpm-store/!", installed=".modules.yaml .pnpm-workspace-state*.json .pnpm/lock.yaml",
         incidental=".pnpm-debug.log!",
         databases=".pnpm-store/*", own=".pnpm-store/v[0-9]*", locks=_NODE_LOCKS),
    Tool("Yarn", "yarn.lock", ".yarn-integrity .yarn-state.yml", "yarn install",
         dependencies="node_modules/! .yarn/unplugged/", cache=".yarn/cache/",
         installed=".yarn-integrity .yarn-state.yml .package-map.json",
         incidental="yarn-error.log! yarn-debug.log! .yarn/install-state.gz! .pnp.cjs .pnp.loader.mjs",
         writes="*-npm-*.zip *-patch-*.zip", locks=_NODE_LOCKS),
    Tool("Bun", "bun.lock bun.lockb", remake="bun install", dependencies="node_modules/!", locks=_NODE_LOCKS),
    Tool("Deno", "deno.json deno.jsonc", ".deno", "deno install", dependencies="node_modules/!",
         unignored="deno.lock", locks=_NODE_LOCKS),
    Tool("npm", _NODE, ".package-lock.json", "npm install", dependencies="node_modules/!",
         installed=".package-lock.json",
         incidental="npm-debug.log*! lerna-debug.log! *-[0-9]*.[0-9]*.[0-9]*.tgz *.vsix",
         unignored="package-lock.json pnpm-lock.yaml yarn.lock bun.lock", locks=_NODE_LOCKS),
    Tool("Bower", "bower.json", remake="bower install", dependencies="bower_components/!",
         locks="bower.json"),
    Tool("JavaScript bundlers", _NODE, remake="npm run build",
         build="dist/ build/ .output/ storybook-static/! .svelte-kit/! .nuxt/! .docusaurus/! .astro/! "
               ".vercel/output/ .open-next/! .react-router/! .nitro/! .vinxi/! .wxt/! .plasmo/! .quasar/! "
               ".webpack/ .contentlayer/! dist-electron/! dist-ssr/! web-build/",
         cache=".cache/ .turbo/! .parcel-cache/! .vite/! .swc/! .angular/! .nx/! .sass-cache/! .rpt2_cache/! "
               ".vscode-test/! .wireit/! .rollup.cache/! .jest-cache/! .tanstack/ playwright/.cache/",
         incidental=".eslintcache! .stylelintcache! .cspellcache! .prettiercache! vite.config.*.timestamp-*!",
         databases=".nx/* .astro/* .vscode-test/*", writes=f"{_PAGES} *.wasm stats.json",
         own=".output/server/chunks .output/nitro.json .output/public/_nuxt .svelte-kit/generated "
             ".svelte-kit/output .svelte-kit/types .svelte-kit/tsconfig.json .nuxt/*/* .nuxt/*.json "
             ".docusaurus/*/* .docusaurus/*.json .astro/*.json .astro/collections output/functions "
             "output/config.json output/builds.json .open-next/*/* .react-router/types .nitro/*/* "
             ".vinxi/*/* .wxt/*/* .wxt/tsconfig.json .plasmo/*/* .quasar/*/* .contentlayer/*/* "
             "storybook-static/sb-* storybook-static/index.json storybook-static/project.json dist/.vite "
             f"build/.vite .turbo/cache .turbo/daemon .turbo/cookies .turbo/runs .parcel-cache/{_HASH} "
             ".parcel-cache/*.mdb .parcel-cache/snapshot-* .vite/deps* .swc/plugins .angular/cache "
             f".nx/cache .nx/workspace-data .sass-cache/{_HASH} .rpt2_cache/rpt2_* .vscode-test/vscode-* "
             f".vscode-test/user-data .vscode-test/extensions .wireit/{_HEX}*/* .rollup.cache/*/* "
             f".jest-cache/jest-* .jest-cache/haste-map-* .tanstack/tmp {_TOOL_CACHES}"),
    Tool("VitePress", incidental=".vitepress/dist/! .vitepress/cache/! .vuepress/dist/! .vuepress/.temp/! "
                                 ".vuepress/.cache/!"),
    Tool("Gatsby", "gatsby-config.*", remake="gatsby build", build="public/", writes=_PAGES,
         own="public/page-data public/~partytown"),
    Tool("Tauri", "tauri.conf.json", remake="tauri build", build="gen/schemas/",
         writes="*-schema.json acl-manifests.json capabilities.json"),
    Tool("hosting", incidental=".vercel/project.json .vercel/README.txt .vercel/cache/ .netlify/ .firebase/"),
    Tool("caches among packages", "node_modules", cache="node_modules/.cache/! node_modules/.vite/! "
         "node_modules/.vite-temp/! node_modules/.vitest/! node_modules/.tmp/! node_modules/.prisma/! "
         "node_modules/.astro/!",
         writes=f"{_SCRIPTS} {_HASH}.json {_HASH}.json.gz *.pack *.pack.gz",
         own=".vite/deps* .vite/vitest .vitest/deps* .prisma/client .astro/assets .astro/data-store.json "
             f"{_TOOL_CACHES}"),
    Tool("TypeScript", "tsconfig.json", remake="tsc", build="out/ dist/", incidental="*.tsbuildinfo!",
         rewrites="*.tsbuildinfo", writes=_SCRIPTS),
    Tool("Next.js", "next.config.*", "BUILD_ID build-manifest.json", "next build", build=".next/! out/",
         incidental="next-env.d.ts!", rewrites="next-env.d.ts",
         writes=f"{_PAGES} BUILD_ID trace trace-build package.json *.nft.json export-*.json "
                "required-server-files.json index.txt __next.*.txt *.rsc",
         own=".next/cache .next/server .next/static .next/types .next/build .next/dev .next/diagnostics "
             ".next/standalone/.next out/_next"),
    Tool("Expo", "app.json app.config.*", cache=".expo/!", incidental="expo-env.d.ts! .metro-health-check*!",
         writes="README.md devices.json settings.json packager-info.json *.d.ts",
         own=".expo/web .expo/prebuild"),
    Tool("JavaScript tests", _NODE, "lcov.info coverage-final.json .last-run.json", "npm test",
         build="coverage/ .nyc_output/! test-results/ playwright-report/! blob-report/ cypress/videos/ "
               "cypress/screenshots/ .stryker-tmp/! reports/mutation/ .lighthouseci/!",
         writes=f"{_PAGES} lcov.info clover.xml coverage-*.json .last-run.json favicon.png "
                "sort-arrow-sprite.png trace.zip video.webm video-[0-9]*.webm test-f*-[0-9]*.png "
                "*-actual.png *-expected.png *-diff.png error-context.md *.cy.*.mp4 *(failed)*.png "
                "report-*.zip mutation.json lhr-*.json",
         own=".nyc_output/*-????-????-????-*.json .nyc_output/processinfo playwright-report/data "
             "playwright-report/trace .stryker-tmp/sandbox*"),
    Tool("Wrangler", "wrangler.*", incidental=".wrangler/!", databases=".wrangler/state/*",
         state=".wrangler/state/*/d1 .wrangler/state/*/kv .wrangler/state/*/r2 .wrangler/state/*/do"),
    Tool("Husky", incidental=".husky/_/!"),
    Tool("Elm", "elm.json", cache="elm-stuff/!", own="elm-stuff/[0-9]* elm-stuff/generated-code"),
    # Python
    Tool("uv", "uv.lock", remake="uv sync", dependencies=".venv/!", writes=VENV_FILES),
    Tool("Poetry", "poetry.lock", remake="poetry install", dependencies=".venv/!", writes=VENV_FILES),
    Tool("venv", remake="python -m venv, then pip install", dependencies=".venv/!", marks="pyvenv.cfg",
         members="bin Scripts lib Lib lib64 include Include share etc man pyvenv.cfg .gitignore "
                 "CACHEDIR.TAG .lock .tox-info.json log tmp",
         writes=VENV_FILES),
    Tool("conda", remake="conda env create", dependencies=".conda/", marks="conda-meta",
         installed="conda-meta/history"),
    Tool("Pixi", "pixi.toml pixi.lock", remake="pixi install", build=".pixi/!",
         writes=".gitignore .condapackageignore", own=".pixi/task-cache-v*"),
    Tool("Python", "*.py", "*.pyc", cache="__pycache__/!",
         incidental="*.pyc! *.pyo! *.cpython-*.so! *.abi3.so *.cp3*.pyd!",
         own="__pycache__/*.py[co] __pycache__/*.nb[ic]"),
    Tool("Python packaging", _PYTHON, "*.whl PKG-INFO bdist.*", "python -m build",
         build="build/ dist/ *.egg-info/! .eggs/! .pdm-build/!", incidental=".pdm-python!",
         unignored="uv.lock poetry.lock",
         writes="*.whl *-[0-9]*.[0-9]*.[0-9]*.tar.gz *.egg *.o *.so *.pyd PKG-INFO SOURCES.txt "
                "requires.txt top_level.txt entry_points.txt dependency_links.txt not-zip-safe .gitignore "
                "build/lib/*.py build/lib.*/*.py",
         own="build/bdist.* build/temp.linux-* build/temp.macosx-* build/temp.win* "
             ".eggs/*.egg .eggs/README.txt .pdm-build/*.dist-info"),
    Tool("Python checkers", inside="CACHEDIR.TAG",
         cache=".pytest_cache/! .mypy_cache/! .ruff_cache/! .import_linter_cache/! .pytype/! .pyre/! "
               ".complexipy_cache/!",
         incidental=".dmypy.json! .hypothesis/! .benchmarks/! .testmondata*! .ropeproject/! .mutmut-cache!",
         writes="CACHEDIR.TAG .gitignore README.md missing_stubs",
         own=".pytest_cache/v .pytest_cache/d .mypy_cache/[0-9].[0-9]* .ruff_cache/[0-9]* "
             ".ruff_cache/content .pytype/pyi .pytype/imports .pyre/resource_cache .complexipy_cache/v"),
    Tool("tox and nox", "tox.ini noxfile.py pyproject.toml", remake="tox or nox", build=".tox/! .nox/!",
         writes="CACHEDIR.TAG .gitignore file.lock *.whl", own=".tox/.pkg/dist .tox/.tmp"),
    Tool("coverage.py", inside="status.json", remake="coverage html", build="htmlcov/!",
         incidental=".coverage! .coverage.*.*[0-9]*! .coverage.* *.py,cover!",
         writes=f"{_PAGES} status.json .gitignore keybd_*.png favicon_32*.png"),
    Tool("Django", "manage.py", remake="manage.py collectstatic", build="staticfiles/",
         incidental="celerybeat-schedule", writes=f"{_PAGES} staticfiles.json *.{_HEX * 12}.*",
         own="staticfiles/admin staticfiles/rest_framework"),
    Tool("Jupyter", incidental=".ipynb_checkpoints/! .virtual_documents/!"),
    # Other languages
    Tool("Cargo", "Cargo.toml", ".rustc_info.json", "cargo build", build="target/", marks=".rustc_info.json",
         incidental="*.rs.bk! rustc-ice-*.txt! mutants.out/! mutants.out.old/! tarpaulin-report.*!",
         unignored="Cargo.lock",
         writes=f"{_NATIVE} *.rlib *.rmeta *.wasm *.crate .rustc_info.json .rustdoc_fingerprint.json "
                f".gitignore CACHEDIR.TAG .cargo-*lock {_PAGES}",
         own=f"*/incremental/*-*/s-* */.fingerprint */build/*-{_HASH} */deps/*-{_HASH} */doc/static.files "
             "*/doc/search.* */flycheck[0-9]* */cargo-timings *.dSYM"),
    Tool("Go", "go.mod", remake="go build", build="bin/ dist/", compiles=True,
         incidental="go.work.sum __debug_bin*! c.out cover*.out cpu.out mem.out profile.out trace.out",
         writes=f"{PROGRAM} *.exe *.wasm"),
    Tool("Go modules", "go.mod", "modules.txt", "go mod vendor", dependencies="vendor/",
         installed="modules.txt"),
    Tool("Maven", "pom.xml", "maven-status maven-archiver", "mvn package", build="target/",
         incidental="dependency-reduced-pom.xml! .flattened-pom.xml! pom.xml.versionsBackup! "
                    ".mvn/wrapper/maven-wrapper.jar",
         writes=f"{_JVM} jacoco.exec target/classes/* target/test-classes/*",
         own="target/maven-status target/maven-archiver target/generated-*sources target/surefire* "
             "target/failsafe-reports target/site/jacoco"),
    Tool("Gradle", _GRADLE, remake="gradle build", build="build/ out/ bin/", cache=".gradle/! .kotlin/!",
         writes=f"{_JVM} *.apk *.aab *.aar *.dex *.klib output-metadata.json build/resources/*",
         own="build/classes build/generated build/intermediates build/kotlin build/kspCaches "
             "build/outputs/logs build/outputs/mapping build/reports/tests build/reports/problems "
             "build/test-results build/jacoco build/tmp/compile* build/tmp/kotlin-classes build/tmp/kapt* "
             ".gradle/[0-9]* .gradle/buildOutputCleanup .gradle/configuration-cache .gradle/caches "
             ".gradle/vcs-1 .gradle/kotlin .gradle/file-system.probe .kotlin/sessions .kotlin/metadata"),
    Tool("Java", incidental="*.class! hs_err_pid*.log! replay_pid*.log! *.hprof"),
    Tool("sbt", "build.sbt build.properties", remake="sbt compile", build="target/ project/project/",
         cache=".bloop/! .metals/! .bsp/! .scala-build/!", databases=".metals/*", writes=_JVM,
         own="target/streams target/scala-*/zinc target/scala-*/sync target/scala-*/update "
             "target/config-classes target/global-logging target/task-temp-directory project/target "
             ".bloop/* .metals/* .bsp/*.json .scala-build/*/*"),
    Tool("Clojure", "project.clj deps.edn shadow-cljs.edn", remake="lein compile", build="target/",
         cache=".cpcache/! .shadow-cljs/! .clj-kondo/.cache/! .lsp/.cache/!",
         incidental=".nrepl-port! .lein-repl-history! .lein-failures!", writes=f"{_JVM} {_SCRIPTS}",
         own="target/stale .cpcache/[0-9A-F]* .shadow-cljs/* .cache/v[0-9]* .cache/db.transit.json"),
    Tool(".NET", "*.csproj *.fsproj *.vbproj *.vcxproj", "project.assets.json", "dotnet build",
         build="bin/ obj/ TestResults/", incidental="*.binlog *.nupkg",
         writes=f"{PROGRAM} *.dll *.exe *.pdb *.so *.dylib *.nupkg *.trx *.deps.json *.runtimeconfig.json "
                "*.staticwebassets.*.json project.assets.json project.nuget.cache *.nuget.* "
                "coverage.cobertura.xml",
         own="obj/Debug obj/Release bin/*/runtimes"),
    Tool(".NET solutions", "*.sln *.slnx", remake="dotnet build",
         build="TestResults/ artifacts/bin/ artifacts/obj/ BenchmarkDotNet.Artifacts/!",
         incidental="_ReSharper*/!",
         writes=f"{PROGRAM} *.dll *.exe *.pdb *.trx *.deps.json *.runtimeconfig.json project.assets.json "
                "project.nuget.cache *.nuget.* coverage.cobertura.xml",
         own="obj/*/debug* obj/*/release*"),
    Tool("Composer", "composer.json", remake="composer install", dependencies="vendor/",
         installed="composer/installed.json", cache=".phpunit.cache/! .phpstan.cache/!",
         incidental=".phpunit.result.cache! .php-cs-fixer.cache!", unignored="composer.lock",
         writes="autoload.php test-results",
         own=".phpunit.cache/code-coverage .phpstan.cache/cache .phpstan.cache/resultCache.php",
         locks="composer.lock", package_depth=2),
    Tool("Laravel", "artisan", remake="npm run build", build="public/build/",
         incidental="public/hot storage/framework/sessions/ storage/framework/testing/ storage/debugbar/ "
                    "_ide_helper.php .phpstorm.meta.php",
         cache="bootstrap/cache/ storage/framework/cache/ storage/framework/views/",
         writes=f"{_PAGES} packages.php services.php config.php events.php routes-v*.php",
         own=f"views/{_HASH}.php cache/data cache/facade-*"),
    Tool("Symfony", "symfony.lock", remake="bin/console assets:install", build="public/bundles/",
         cache="var/cache/", writes=_PAGES, own="cache/dev cache/prod cache/test"),
    Tool("Bundler", "Gemfile", remake="bundle install", dependencies="vendor/bundle/",
         incidental=".bundle/config .rspec_status! spec/examples.txt .byebug_history! .yardoc/! *.gem "
                    ".ruby-lsp/!",
         unignored="Gemfile.lock", writes="*.gem *.gemspec",
         own="bundle/ruby/*/bin bundle/ruby/*/extensions", locks="Gemfile.lock", package_depth=4),
    Tool("Rails", "Gemfile", ".resultset.json", "rails assets:precompile",
         build="public/assets/ public/packs/ public/packs-test/ app/assets/builds/ coverage/",
         cache="tmp/cache/", incidental="tmp/pids/ tmp/sockets/ tmp/screenshots/ tmp/restart.txt "
                                        "tmp/local_secret.txt! tmp/development_secret.txt! tmp/storage/ "
                                        "tmp/miniprofiler/",
         writes=f"{_PAGES} .sprockets-manifest-*.json .resultset.json* .last_run.json *-{_HASH}.* "
                f"assets/*-{_HEX * 8}.*",
         own="cache/bootsnap* cache/assets cache/webpacker cache/shakapacker coverage/assets"),
    Tool("Mix", "mix.exs", remake="mix deps.get, then mix compile", dependencies="deps/",
         build="_build/ cover/ priv/static/assets/ priv/plts/", cache=".elixir_ls/! .lexical/! .expert/!",
         incidental="erl_crash.dump!", writes=f"{_PAGES} *.beam *.app *.plt *.plt.hash *.coverdata",
         own="_build/*/lib .elixir_ls/* .lexical/* .expert/*", locks="mix.lock"),
    Tool("rebar3", "rebar.config", remake="rebar3 compile", build="_build/", incidental="*.beam",
         writes="*.beam *.app", own="_build/*/lib/*/ebin _build/*/lib/*/.rebar3"),
    Tool("Cabal", "*.cabal cabal.project", remake="cabal build", build="dist-newstyle/!", incidental="*.hi",
         own="dist-newstyle/build dist-newstyle/cache dist-newstyle/packagedb dist-newstyle/tmp"),
    Tool("Stack", "stack.yaml", remake="stack build", build=".stack-work/!", databases="*/stack.sqlite3*",
         writes="stack.sqlite3*", own=".stack-work/dist .stack-work/install"),
    Tool("Dune", "dune-project", remake="dune build", build="_build/", dependencies="_opam/!",
         writes=".db .digest-db .filesystem-clock .lock log",
         own="_build/default _build/install _build/.actions _build/.sandbox"),
    Tool("Zig", "build.zig", remake="zig build", build="zig-out/!", cache=".zig-cache/! zig-cache/!",
         writes=f"{_NATIVE} *.wasm", own="*zig-cache/[hoz] *zig-cache/tmp"),
    Tool("Nim", "*.nimble", cache="nimcache/!", compiles=True, writes="*.nim.c *.nim.cpp *.o"),
    Tool("Gleam", "gleam.toml", remake="gleam build", build="build/", writes="*.lock",
         own="build/dev build/prod build/lsp"),
    Tool("Lean", "lakefile.*", remake="lake build", build=".lake/build/", own="build/lib build/ir build/bin"),
    Tool("D", "dub.json dub.sdl", cache=".dub/!", compiles=True, own=".dub/build .dub/obj"),
    Tool("R", "renv.lock", remake="renv::restore()", dependencies="renv/library/ renv/staging/",
         incidental=".Rhistory! .Rproj.user/! *.Rcheck/!", locks="renv.lock", package_depth=4),
    Tool("Julia", "Project.toml", incidental="*.jl.cov! *.jl.*.cov! *.jl.mem! Manifest.toml"),
    Tool("Perl", "Makefile.PL Build.PL", remake="make", build="blib/", incidental="MYMETA.* pm_to_blib",
         writes=".exists *.so *.bs *.[13]pm"),
    Tool("Foundry", "foundry.toml", remake="forge build", build="out/", cache="cache/",
         writes="solidity-files-cache.json", own="out/*.sol/*.json out/build-info"),
    Tool("Hardhat", "hardhat.config.*", remake="hardhat compile", build="artifacts/ typechain-types/",
         cache="cache/", writes="solidity-files-cache.json artifacts.d.ts",
         own="artifacts/*.sol/*.json artifacts/build-info typechain-types/*.ts"),
    # Build systems
    Tool("CMake", "CMakeLists.txt", remake="cmake, then cmake --build", marks="CMakeCache.txt",
         build="build/ build-debug/ build-release/ _build/ out/build/ cmake-build-*/! CMakeFiles/!",
         compiles=True,
         incidental=f"{_OBJECTS} CMakeCache.txt! cmake_install.cmake! CTestTestfile.cmake! Makefile "
                    "install_manifest.txt Testing/Temporary/", unignored="compile_commands.json",
         writes=f"{_NATIVE} *.cmake CMakeCache.txt Makefile build.ninja .ninja_* compile_commands.json "
                "install_manifest.txt DartConfiguration.tcl *.pc *.vcxproj* *.sln",
         own="CMakeFiles */CMakeFiles */.cmake/api */_deps/*-build */_deps/*-subbuild */*_autogen *.dSYM"),
    Tool("vcpkg", "vcpkg.json CMakeLists.txt", remake="vcpkg install", dependencies="vcpkg_installed/!"),
    Tool("CMake's FetchContent", "CMakeCache.txt", remake="cmake", dependencies="_deps/*-src/"),
    Tool("Meson", "meson.build", remake="meson setup, then meson compile", build="builddir/ build/",
         marks="meson-private", cache="subprojects/packagecache/",
         writes=f"{_NATIVE} build.ninja .ninja_* compile_commands.json .gitignore .hgignore CACHEDIR.TAG",
         own="*/meson-private */meson-info */meson-uninstalled */*.p/*.o"),
    Tool("Make", _MAKE, remake="make", build="build/ obj/", cache="autom4te.cache/!", compiles=True,
         incidental=f"{_OBJECTS} .deps/ .libs/ config.status config.log stamp-h1 aclocal.m4 .dirstamp",
         unignored="compile_commands.json", writes=_NATIVE,
         own="autom4te.cache/output.* autom4te.cache/traces.* autom4te.cache/requests *.dSYM"),
    Tool("Autotools", "configure.ac",
         incidental="configure Makefile Makefile.in config.h config.h.in libtool ltmain.sh install-sh "
                    "depcomp missing compile config.guess config.sub test-driver ar-lib ylwrap "
                    "*.trs *-[0-9]*.[0-9]*.tar.gz", compiles=True),
    Tool("compilers", incidental="*.o a.out .ninja_log! .ninja_deps! .ccls-cache/! .cache/clangd/!"),
    Tool("Bazel", "MODULE.bazel WORKSPACE WORKSPACE.bazel", unignored="bazel-* MODULE.bazel.lock"),
    Tool("Buck", ".buckconfig", remake="buck2 build", build="buck-out/!", databases="buck-out/*",
         own="buck-out/v2 buck-out/gen buck-out/bin"),
    Tool("Nix", "flake.nix default.nix shell.nix", incidental="result result-*", unignored="flake.lock"),
    Tool("direnv", ".envrc", cache=".direnv/!", writes="*.rc", own=".direnv/flake-inputs .direnv/bin"),
    Tool("devenv", "devenv.nix devenv.yaml", incidental=".devenv/! .devenv.flake.nix!",
         databases=".devenv/*", state=".devenv/state"),
    Tool("Terraform", "*.tf", remake="terraform init", dependencies=".terraform/!",
         cache=".terragrunt-cache/!", databases="*.terraform/terraform.tfstate",
         unignored=".terraform.lock.hcl",
         writes="terraform-provider-* terraform.tfstate environment modules.json",
         own=".terraform/providers", package_depth=2),
    Tool("cloud deployers", "cdk.json serverless.* samconfig.toml", remake="cdk synth, or the like",
         build="cdk.out/! .serverless/! .aws-sam/!",
         writes="*.template.json *.assets.json manifest.json tree.json cdk.out "
                "cloudformation-template-*.json serverless-state.json build.toml",
         own=f"cdk.out/asset.{_HASH} cdk.out/.cache .aws-sam/build .aws-sam/cache .aws-sam/deps"),
    Tool("Helm", "Chart.yaml", incidental="charts/*.tgz"),
    Tool("Ansible", "ansible.cfg", incidental="*.retry .ansible/"),
    Tool("dbt", "dbt_project.yml", remake="dbt deps, then dbt compile", build="target/",
         dependencies="dbt_packages/!",
         writes="*manifest.json run_results.json catalog.json graph_summary.json graph.gpickle "
                "partial_parse.msgpack index.html",
         own="target/compiled target/run", locks="package-lock.yml"),
    Tool("PlatformIO", "platformio.ini", remake="pio run", build=".pio/!", own=".pio/build"),
    # Mobile and games
    Tool("Android", _GRADLE, remake="gradle build", build=".cxx/! .externalNativeBuild/!",
         incidental="local.properties *.apk *.aab", own=".cxx/*/* .externalNativeBuild/*/*"),
    Tool("Xcode", "*.xcodeproj *.xcworkspace", remake="xcodebuild", build="DerivedData/! build/",
         incidental="xcuserdata/! *.xcuserstate! *.xcresult/! *.ipa fastlane/test_output/",
         databases="*/build.db*", writes=f"{_NATIVE} info.plist",
         own="*/Build/Intermediates.noindex */Build/Products */*.noindex */XCBuildData */*.build "
             "build/Debug-*os build/Release-*os build/*-*simulator build/*-maccatalyst"),
    Tool("SwiftPM", "Package.swift", "workspace-state.json", "swift build", build=".build/",
         incidental=".swiftpm/!", unignored="Package.resolved", databases="*/build.db*",
         writes="build.db* *.yaml workspace-state.json .lock",
         own=".build/*-*/debug .build/*-*/release .build/debug .build/release .build/index-build "
             ".build/artifacts"),
    Tool("CocoaPods", "Podfile", "Manifest.lock", "pod install", dependencies="Pods/",
         installed="Manifest.lock", locks="Podfile.lock"),
    Tool("Carthage", "Cartfile", remake="carthage bootstrap", build="Carthage/Build/", writes="*.version",
         own="Build/*.*framework"),
    Tool("Flutter", "pubspec.yaml", remake="flutter build", build="build/ coverage/",
         cache=".dart_tool/! .fvm/",
         incidental=".flutter-plugins! .flutter-plugins-dependencies! Flutter/Generated.xcconfig! "
                    "flutter_export_environment.sh! ios/.symlinks/ ios/Flutter/ephemeral/ "
                    "*/flutter/ephemeral/ macos/Flutter/ephemeral/ GeneratedPluginRegistrant.*!",
         unignored="pubspec.lock",
         writes=f"{_PAGES} *.apk *.aab *.dill *.wasm *.stamp lcov.info package_config* package_graph.json "
                "version",
         own="build/*/intermediates build/*/generated build/*/kotlin build/*/tmp build/*/flutter_assets "
             f"build/{_HASH} build/test_cache build/ios/*-iphone* build/web/canvaskit .dart_tool/*/* "
             ".fvm/versions"),
    Tool("Unity", "ProjectSettings", remake="open the project in Unity", cache="Library/ Temp/ obj/",
         build="Build/ Builds/", incidental="Logs/ UserSettings/ *.csproj *.sln", databases="*Library/*",
         writes=f"{PROGRAM} *.dll *.exe *.apk *.aab",
         own="Library/Artifact* Library/SourceAssetDB* Library/*Cache* Library/Bee Library/*Assemblies "
             "Library/PackageManager Library/Search Library/*.asset obj/Debug Build*/*_Data"),
    Tool("Unreal", "*.uproject *.uplugin", remake="build the project in Unreal", build="Binaries/",
         cache="Intermediate/ DerivedDataCache/ Saved/Cooked/",
         incidental="Saved/Logs/ Saved/Config/ Saved/Crashes/ *.sln", writes=f"{_NATIVE} *.modules *.target",
         own="Intermediate/*/* DerivedDataCache/*/* Cooked/*/*"),
    Tool("Godot", "project.godot", cache=".godot/! .import/ .mono/", state=".godot/export_credentials.cfg",
         writes=".gdignore *.cfg *_cache.bin",
         own=".godot/imported .godot/shader_cache .godot/editor .godot/exported .godot/mono "
             f".import/*-{_HASH} .mono/*/*"),
    # Documents
    Tool("Sphinx", "conf.py", remake="sphinx-build", build="_build/",
         writes=f"{_PAGES} *.doctree environment.pickle objects.inv .buildinfo*",
         own="_build/*/_static _build/*/_sources"),
    Tool("TypeDoc", inside="hierarchy.html", remake="typedoc", build="docs/", writes=f"{_PAGES} icons.svg"),
    Tool("ExDoc", inside=".build", remake="mix docs", build="doc/", writes=f"{_PAGES} *.epub .build"),
    Tool("Doxygen", inside="doxygen.css", remake="doxygen", build="html/",
         writes=f"{_PAGES} tab_?.png nav_?.png"),
    Tool("MkDocs", "mkdocs.yml mkdocs.yaml", remake="mkdocs build", build="site/",
         writes=f"{_PAGES} search_index.json sitemap.xml.gz objects.inv favicon.*"),
    Tool("Jekyll and Eleventy", "_config.yml .eleventy.js eleventy.config.*", remake="build the site",
         build="_site/", cache=".jekyll-cache/!", incidental=".jekyll-metadata!",
         writes=f"{_PAGES} feed.xml", own=".jekyll-cache/Jekyll"),
    Tool("Hugo", "hugo.toml hugo.yaml", remake="hugo", build="public/ resources/_gen/",
         incidental=".hugo_build.lock!", writes=f"{_PAGES} index.xml *_hu{_HASH} *_hu_{_HEX * 12}*",
         own="_gen/assets _gen/images"),
    Tool("Quarto", "_quarto.yml", remake="quarto render", build="_site/ _book/", cache=".quarto/!",
         writes=f"{_PAGES} search.json",
         own="*/site_libs .quarto/idx .quarto/xref .quarto/cites .quarto/preview"),
    Tool("mdBook", "book.toml", remake="mdbook build", build="book/",
         writes=f"{_PAGES} searchindex.json favicon.*", own="book/FontAwesome book/fonts"),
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
    Tool("tagged caches", cache=".cache/", marks="CACHEDIR.TAG", writes="CACHEDIR.TAG .gitignore",
         own=_TOOL_CACHES),
)
# fmt: on
