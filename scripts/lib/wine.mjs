// The stand-in for Windows: Wine, with Windows builds of Python, its libraries and git, kept in .tools/wine.
import { cpSync, existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import path from "node:path";

import { fail, output, retry, root, run } from "./run.mjs";
import { fingerprint, read, tool, venvProgram } from "./setup.mjs";

const PYTHON = "3.11.9";
const GIT = "2.39.5"; // Debian 12's; conda-forge has no usable build for Windows
const WINE = "/usr/lib/wine/wine64";
const WINESERVER = "/usr/lib/wine/wineserver";
const MINGW = "x86_64-w64-mingw32";
const MAKE_GIT = [
  ...["--silent", "uname_S=MINGW", "uname_R=3.0", "MSYSTEM=MINGW64", "CFLAGS=-O0", "LDFLAGS=-static -s"],
  ...[`CC=${MINGW}-gcc`, `AR=${MINGW}-ar`, `RC=${MINGW}-windres -O coff`],
  ...["GETTEXT", "OPENSSL", "CURL", "EXPAT", "ICONV", "PERL", "TCLTK"].map((part) => `NO_${part}=1`),
  ...["USE_GETTEXT_SCHEME=", "USE_LIBPCRE=", "HAVE_LIBCHARSET_H=", "USE_NED_ALLOCATOR="],
];
// Each of git's files includes windows.h through this header, and reading that takes longer than all the rest.
const PRECOMPILE = "--eval=header: ; $(CC) $(ALL_CFLAGS) -x c-header git-compat-util.h";
const NO_WINDOW_MESSAGES = `
#define MsgWaitForMultipleObjects(count, handles, all, ms, mask) WaitForMultipleObjects(count, handles, all, ms)
#define PeekMessageA(...) 0
#define TranslateMessage(message)
#define DispatchMessageA(message)`;
const quiet = { stdio: ["ignore", "ignore", "inherit"] };

/** Wine shows the whole file system as drive Z. */
const onDrive = (file) => `Z:${file.replaceAll("/", "\\")}`;

function installPython(folder) {
  const options = ["--yes", "--quiet", "--platform=win-64", "--override-channels", "--channel=conda-forge"];
  retry("micromamba", ["create", "--prefix", folder, ...options, `python==${PYTHON}`], {
    env: { ...process.env, CONDA_OVERRIDE_WIN: "10" },
  });
}

function installLibraries(folder) {
  retry(venvProgram("uv"), [
    ...["pip", "install", "--quiet", "--target", folder, "--python", venvProgram("python")],
    ...["--python-platform=windows", "--python-version=3.11", "--only-binary=:all:", "--link-mode=copy"],
    ...["--requirement=pyproject.toml", "--constraint=requirements/dev.txt"],
    ...["hypothesis", "pytest", "pytest-lsp", "pytest-xdist"],
  ]);
}

/** From the mirror that this machine uses, with lists of our own, so that the machine's stay as they are. */
function fetchGitSource(folder) {
  const format = ["--format", "deb-src $(REPO_URI) $(RELEASE) main", "Label: Debian", "Component: main"];
  const sources = new Set(output("apt-get", ["indextargets", ...format]).split("\n"));
  if (sources.size < 2) fail("apt knows no mirror of Debian. Run `apt-get update`, and then this again.");
  writeFileSync(path.join(folder, "sources.list"), [...sources].join("\n"));
  mkdirSync(path.join(folder, "lists", "partial"), { recursive: true });
  const options = [
    ...[`Dir::Etc::SourceList=${folder}/sources.list`, "Dir::Etc::SourceParts=-"],
    ...[`Dir::State::Lists=${folder}/lists`, `Dir::Cache=${folder}`, "APT::Sandbox::User=root"],
  ].flatMap((option) => ["-o", option]);
  retry("apt-get", [...options, "-qq", "--error-on=any", "update"]);
  retry("apt-get", [...options, "-qq", "source", "--tar-only", "git"], { cwd: folder });
  run("tar", ["-xf", `git_${GIT}.orig.tar.xz`, "--strip-components=1"], { cwd: folder });
}

function buildGit(folder) {
  const source = path.join(folder, "source");
  mkdirSync(source, { recursive: true });
  fetchGitSource(source);
  const edit = (file, change) =>
    writeFileSync(path.join(source, file), change(read(path.join(source, file))));
  // MinGW's headers have lower-case names, and the test for an MSYS terminal crashes under Wine.
  const win32 = readdirSync(path.join(source, "compat/win32")).map((name) => `compat/win32/${name}`);
  for (const file of ["wrapper.c", ...win32]) {
    edit(file, (text) => text.replace(/\b(NTSecAPI|Psapi|tlHelp32)\.h/g, (name) => name.toLowerCase()));
  }
  edit("compat/winansi.c", (text) => `#undef DETECT_MSYS_TTY\n${text}`);
  // Loading the window system and a cryptography provider would take most of each start under Wine.
  edit("compat/poll/poll.c", (text) => text.replace(/(?=^#include <time\.h>)/m, `${NO_WINDOW_MESSAGES}\n`));
  edit("config.mak.uname", (text) => text.replaceAll("-fstack-protector-strong", ""));
  // gcc uses a precompiled header only where a file includes it directly.
  for (const place of [".", "builtin"]) {
    for (const name of readdirSync(path.join(source, place)).filter((name) => name.endsWith(".c"))) {
      edit(`${place}/${name}`, (text) => `#include "git-compat-util.h"\n${text}`);
    }
  }
  run("make", [PRECOMPILE, "header", ...MAKE_GIT], { cwd: source, ...quiet });
  run("make", [`-j${availableParallelism()}`, "git.exe", ...MAKE_GIT], { cwd: source, ...quiet });
  for (const place of ["bin", "libexec/git-core"]) {
    cpSync(path.join(source, "git.exe"), path.join(folder, "mingw64", place, "git.exe"));
  }
  mkdirSync(path.join(folder, "mingw64/share/git-core/templates"), { recursive: true });
  run("rm", ["-r", source]);
}

const inPrefix = (prefix) => ({
  WINEPREFIX: prefix,
  WINEDEBUG: "-all",
  WINEDLLOVERRIDES: "mscoree,mshtml=;winedbg.exe,winemenubuilder.exe=d",
  LC_ALL: "C.UTF-8", // in which Wine spells file names
});

function createPrefix(folder) {
  const options = { env: { ...process.env, ...inPrefix(folder) }, ...quiet };
  run(WINE, ["winecfg", "-v", "win10"], options);
  run(WINESERVER, ["--wait"], options);
}

/** How to start Python there. */
export function wine(scratch, importPath) {
  // It reserves Windows' fixed addresses. Otherwise Linux may put the heap there, and that start fails.
  if (!existsSync(`${WINE}-preloader`)) {
    fail("Wine has no preloader, so programs would fail to start at random. Install wine64-preloader.");
  }
  const git = tool("wine/git", fingerprint(GIT, NO_WINDOW_MESSAGES, ...MAKE_GIT), buildGit);
  const python = tool("wine/python", PYTHON, installPython);
  const libraries = tool("wine/libraries", fingerprint(read("requirements/dev.txt")), installLibraries);
  const prefix = tool("wine/prefix", output(WINE, ["--version"]), createPrefix);
  // Wine hides /dev, and with it /dev/shm, so the temporary folders get a drive of their own.
  run("ln", ["-sfn", path.dirname(scratch), path.join(prefix, "dosdevices", "t:")]);
  const list = (...folders) => folders.map(onDrive).join(";");
  return {
    python: [WINE, onDrive(path.join(python, "python.exe"))],
    env: {
      ...inPrefix(prefix),
      WINEPATH: list(path.join(git, "mingw64/bin"), python, path.join(python, "Library/bin")),
      PYTHONPATH: list(...importPath, path.join(root, "server"), libraries),
      PYTEST_DEBUG_TEMPROOT: `T:\\${path.basename(scratch)}`,
    },
  };
}
