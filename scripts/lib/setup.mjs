// Installs the locked dependencies into .venv and node_modules. A stamp in each makes a second call free.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";

import { attempt, fail, output, root, run, windows } from "./run.mjs";

const venv = path.join(root, ".venv");
const PYTHONS = [
  ["python3"],
  ["python"],
  ...(windows ? [["py", "-3"]] : []),
  ...[15, 14, 13, 12, 11].map((minor) => [`python3.${minor}`]),
];

export function fingerprint(...parts) {
  return createHash("sha256").update(parts.join("\0")).digest("hex");
}

export function read(file) {
  return readFileSync(path.resolve(root, file), "utf8");
}

/** Calls `make`, unless the stamp file says that it has already succeeded for this key. */
export function once(stamp, key, make) {
  if (existsSync(stamp) && read(stamp) === key) return;
  make();
  writeFileSync(stamp, key);
}

/** Returns the folder .tools/NAME, which `make` creates anew whenever the key changes. */
export function tool(name, key, make) {
  const folder = path.join(root, ".tools", name);
  once(path.join(folder, "worktidy.stamp"), key, () => {
    console.error(`Setting up .tools/${name}`);
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(path.dirname(folder), { recursive: true });
    make(folder);
  });
  return folder;
}

export function venvProgram(name) {
  return windows ? path.join(venv, "Scripts", `${name}.exe`) : path.join(venv, "bin", name);
}

function findPython() {
  const tooOld = new Set();
  for (const [program, ...args] of PYTHONS) {
    const { stdout } = spawnSync(program, [...args, "--version"], { encoding: "utf8" });
    const [version, minor] = /Python 3\.(\d+)/.exec(stdout ?? "") ?? [];
    if (Number(minor) >= 11) return [program, ...args];
    if (version) tooOld.add(version);
  }
  const found = tooOld.size > 0 ? `only ${[...tooOld].join(" and ")}` : "no Python 3";
  fail(`worktidy needs Python 3.11 or newer, and the PATH has ${found}. Install it, then run this again.`);
}

/** Returns the Python of .venv, which has the development tools and an editable install of worktidy. */
export function setUpPython() {
  const python = venvProgram("python");
  const stamp = path.join(venv, "worktidy.stamp");
  // The environment holds absolute paths, so a moved or copied checkout needs a new one.
  const moved = existsSync(stamp) && !read(stamp).startsWith(`${root}\n`);
  if (moved || !existsSync(python)) {
    const [program, ...args] = findPython();
    console.error("Creating .venv");
    if (attempt(program, [...args, "-m", "venv", "--clear", venv]).status !== 0) {
      rmSync(python, { force: true });
      fail("Python could not create .venv. On Debian and Ubuntu, install the package python3-venv.");
    }
  }
  once(stamp, `${root}\n${fingerprint(read("requirements/dev.txt"))}`, () => {
    console.error("Installing the Python dependencies");
    // An environment made by uv has no pip.
    if (!existsSync(venvProgram("pip3"))) output(python, ["-m", "ensurepip"]);
    pip("install", "--requirement", "requirements/dev.txt");
    pip("install", "--no-deps", "--editable", ".");
  });
  return python;
}

export function pip(...args) {
  run(venvProgram("python"), ["-m", "pip", "--quiet", "--disable-pip-version-check", ...args]);
}

export function setUpNode() {
  once(path.join(root, "node_modules", "worktidy.stamp"), fingerprint(read("package-lock.json")), () => {
    const npm = process.env.npm_execpath ?? fail("Start this script through npm: see docs/development.md.");
    console.error("Installing the Node dependencies");
    const options = ["--include=dev", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
    run(process.execPath, [npm, "ci", ...options]);
  });
}

/** The command line of a program in node_modules. Node runs it directly, since Windows needs a shell for .bin. */
export function nodeProgram(packageName, name) {
  const folder = path.join(root, "node_modules", packageName);
  const { bin } = JSON.parse(read(path.join(folder, "package.json")));
  return [process.execPath, path.join(folder, typeof bin === "string" ? bin : bin[name ?? packageName])];
}
