import assert from "node:assert/strict";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { afterEach, beforeEach, describe, test } from "node:test";

import { findGit } from "../src/git";
import { findPython, type Search } from "../src/python";

// Shell scripts stand in for the Pythons that a machine may have. tests/installs runs the real launcher.
const posix = { skip: process.platform === "win32" && "Windows cannot start a shell script as a program" };
const GOOD = "echo 'worktidy: ok'";
const OLD = "echo 'worktidy: is Python 3.9.6'";
const FORBIDDEN = `touch ran; ${GOOD}`;
const LOCAL = "home/AppData/Local";

let root: string;
const at = (file: string) => path.join(root, file);

function program(file: string, script = GOOD): string {
  mkdirSync(path.dirname(at(file)), { recursive: true });
  writeFileSync(at(file), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return at(file);
}

function link(file: string, target: string): string {
  mkdirSync(path.dirname(at(file)), { recursive: true });
  symlinkSync(target, at(file));
  return at(file);
}

function machine(platform: string, onPath: string[] = [], more: Partial<Search> = {}): Search {
  const windows = { LOCALAPPDATA: at(LOCAL), APPDATA: at("home/AppData/Roaming"), SystemRoot: at("Windows") };
  const PATH = onPath.map((file) => path.dirname(file)).join(path.delimiter);
  return {
    platform,
    root,
    home: at("home"),
    env: { PATH, ...windows, ProgramFiles: at("Program Files") },
    workspaceFolders: [at("project")],
    launcher: at("launch.py"),
    setting: "",
    chosen: () => Promise.resolve(undefined),
    ...more,
  };
}

const find = (...args: Parameters<typeof machine>) => findPython(machine(...args));
const choosing = (file: string) => ({ chosen: () => Promise.resolve(file) });

void describe("the search for Python and git", posix, () => {
  beforeEach(() => void (root = realpathSync(mkdtempSync(path.join(tmpdir(), "worktidy-")))));
  afterEach(() => {
    const ran = existsSync(at("ran"));
    rmSync(root, { recursive: true });
    assert.equal(ran, false, "a forbidden program was run");
  });

  test("old and broken Pythons are passed over, and the failure says what is wrong with each", async () => {
    const bad = [program("old/python3", OLD), program("shim/python3", "echo 'not found' >&2; exit 127")];
    await assert.rejects(find("linux", bad), /or newer, but .*old\/python3 is Python 3\.9\.6; .*not found/);
    const good = program("good one/python3.12");
    assert.equal(await find("linux", [...bad, good]), good);
  });

  test("a Python in the workspace, behind a link into it, or on a relative PATH, is not used", async () => {
    const local = program("project/.venv/bin/python3", FORBIDDEN);
    const relative = path.relative(process.cwd(), program("other/python3", FORBIDDEN));
    const onPath = [local, link("links/python3", local), relative];
    await assert.rejects(find("linux", onPath), /none outside this workspace/);
    const workspaceFolders = [link("alias", at("project"))];
    await assert.rejects(find("linux", [local], { workspaceFolders }), /none outside this workspace/);
  });

  test("the setting wins, and a wrong one does not fall back", async () => {
    const [good, local] = [program("good/python3.12"), program("project/.venv/bin/python3")];
    const set = (setting: string) => find("linux", [program("old/python3", OLD), good], { setting });
    assert.equal(await set(` "${local}" `), local);
    assert.equal(await set("python3.12"), good);
    await assert.rejects(set("~/gone"), /home\/gone does not exist\. Correct or clear/);
    await assert.rejects(set(root), /is not a program/);
    await assert.rejects(set(`${good}/below`), /is not a program/);
    await assert.rejects(set("python9"), /python9 is not on the PATH/);
    await assert.rejects(set(".venv/bin/python3"), /must be an absolute path/);
  });

  for (const [platform, file] of [
    ["darwin", "opt/homebrew/bin/python3"],
    ["darwin", "usr/local/opt/python@3.12/bin/python3.12"],
    ["darwin", "Library/Frameworks/Python.framework/Versions/3.13/bin/python3"],
    ["darwin", "home/.pyenv/versions/3.12.4/bin/python3"],
    ["darwin", "home/.local/share/uv/python/cpython-3.13.1-macos-aarch64-none/bin/python3"],
    ["linux", "home/linuxbrew/.linuxbrew/bin/python3"],
    ["linux", "home/.local/share/mise/installs/python/3.12.4/bin/python3"],
    ["linux", "usr/bin/python3.11"],
    ["win32", `${LOCAL}/Programs/Python/Python312/python.exe`],
    ["win32", `${LOCAL}/Python/pythoncore-3.14-64/python.exe`],
    ["win32", `${LOCAL}/Microsoft/WindowsApps/PythonSoftwareFoundation.Python.3.12_qbz5n2kfra8p0/python.exe`],
    ["win32", "Program Files/Python311/python.exe"],
    ["win32", "home/.pyenv/pyenv-win/versions/3.12.4/python.exe"],
    ["win32", "home/AppData/Roaming/uv/python/cpython-3.13.1-windows-x86_64-none/python.exe"],
  ] as const) {
    test(`${platform}: ${file} is found with no PATH`, async () => {
      const python = program(file);
      assert.equal(await find(platform), python);
    });
  }

  test("the newest of several versions is tried first", async () => {
    program("home/.pyenv/versions/3.9.18/bin/python3", FORBIDDEN);
    const newest = program("home/.pyenv/versions/3.12.4/bin/python3");
    assert.equal(await find("linux"), newest);
  });

  test("the Python extension's choice comes first, without its virtual environment", async () => {
    const [chosen, other] = [program("conda/bin/python3"), program("bin/python3")];
    for (const choice of [chosen, at("conda"), link("worktree/.venv/bin/python", chosen)]) {
      assert.equal(await find("linux", [other], choosing(choice)), chosen);
    }
  });

  test("a workspace cannot use that choice to run a program", async () => {
    const [own, other] = [program("project/python3", FORBIDDEN), program("bin/python3")];
    for (const choice of [own, link("links/python", own), program("bin/sh", FORBIDDEN), "python"]) {
      assert.equal(await find("linux", [other], choosing(choice)), other);
    }
  });

  test("the Python extension is started only when all else has failed", async () => {
    const [hidden, other] = [program("hidden/python"), program("bin/python3")];
    const chosen = (wake: boolean) => Promise.resolve(wake ? hidden : undefined);
    assert.equal(await find("linux", [other], { chosen }), other);
    assert.equal(await find("linux", [], { chosen }), hidden);
  });

  test("Apple's installer is not set off, even through a link, a shim or the setting", async () => {
    const stub = program("usr/bin/python3", FORBIDDEN);
    const onPath = [stub, link("links/python", stub), program("home/.pyenv/shims/python3", FORBIDDEN)];
    await assert.rejects(find("darwin", onPath, choosing(stub)), /is Apple's.*brew install python/);
    await assert.rejects(find("darwin", onPath, { setting: "python3" }), /is Apple's/);
  });

  test("the Store's shortcut is not run, and `py` is asked only for its list", async () => {
    const alias = program(`${LOCAL}/Microsoft/WindowsApps/python.exe`, FORBIDDEN);
    await assert.rejects(find("win32", [alias]), /shortcut to the Microsoft Store.*winget install/);
    await assert.rejects(find("win32", [alias], { setting: "python" }), /shortcut to the Microsoft Store/);

    const [old, good] = [program("a/python.exe", OLD), program("my tools/python.exe")];
    const list = ` -V:3.9 *        ${old}\\r\\n -V:3.12-arm64    ${good}\\r\\n`;
    program("Windows/py.exe", `[ "$*" = -0p ] || touch ran; printf '${list}'`);
    assert.equal(await find("win32", [alias]), good);
  });

  test("with none, Linux and Alpine are told how to get one", async () => {
    await assert.rejects(find("linux"), /package manager/);
    program("etc/alpine-release");
    await assert.rejects(find("linux"), /apk add python3/);
  });

  test("git is the first of git.path that exists, then the PATH's, then an installer's", () => {
    const [named, onPath] = [program("home/tools/git-2.50"), program("bin/git")];
    const linux = machine("linux", [program("project/bin/git"), onPath]);
    assert.equal(findGit(named, linux), named);
    assert.equal(findGit([at("gone"), root, 7, "~/tools/git-2.50"], linux), named);
    assert.equal(findGit(path.relative(process.cwd(), named), linux), onPath);
    assert.equal(findGit(null, machine("win32")), undefined);
    const installed = program("Program Files/Git/cmd/git.exe");
    assert.equal(findGit(null, machine("win32")), installed);
  });

  test("Apple's git is used only if its tools are installed", () => {
    const stub = program("usr/bin/git");
    assert.throws(() => findGit(null, machine("darwin", [stub])), /xcode-select --install/);
    const brewed = program("opt/homebrew/bin/git");
    assert.equal(findGit(null, machine("darwin", [stub])), brewed);
    program("Library/Developer/CommandLineTools/usr/bin/git");
    assert.equal(findGit(null, machine("darwin", [stub])), stub);
  });
});
