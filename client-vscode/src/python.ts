// Finds a Python that can run the bundled server.
import { execFile, type ExecFileException } from "node:child_process";
import { existsSync } from "node:fs";
import path from "node:path";

import * as places from "./places";

/** Shuts out the working directory, PYTHONPATH and every site-packages. */
export const ISOLATED = ["-I", "-S"];

const NEEDED = "Worktidy needs Python 3.11 or newer";
const CHECK_TIMEOUT_MS = 60_000;
const POSIX_NAMES = ["python3", "python", ...[16, 15, 14, 13, 12, 11].map((minor) => `python3.${minor}`)];

export class NoPython extends Error {}

export interface Search extends places.Machine {
  launcher: string;
  setting: string;
  /** The Python extension's choice. That extension is started only if `wake` is true. */
  chosen(wake: boolean): Promise<string | undefined>;
}

export async function findPython(search: Search): Promise<string> {
  const setting = places.withHome(search.setting, search);
  const tried = new Set<string>();
  const obstacles = [];
  for await (const python of setting ? configured(setting, search) : candidates(search)) {
    if (tried.has(places.real(python))) continue;
    tried.add(places.real(python));
    const obstacle = whyNotToRun(python, search) ?? (await check(python, search));
    if (!obstacle) return python;
    obstacles.push(`${python} ${obstacle}`);
  }
  const found = obstacles.slice(0, 3).join("; ");
  throw new NoPython(
    setting
      ? `${NEEDED}, but ${found || `${setting} is not on the PATH`}. Correct or clear the setting worktidy.pythonPath.`
      : `${NEEDED}, but ${found || "found none outside this workspace"}. ${howToInstall(search)}, or set worktidy.pythonPath.`,
  );
}

function configured(setting: string, search: Search): string[] {
  if (path.isAbsolute(setting)) return [setting];
  if (path.basename(setting) === setting) {
    return places.programs([setting, `${setting}.exe`], places.pathFolders(search), search);
  }
  throw new NoPython(`The setting worktidy.pythonPath must be an absolute path, not ${setting}.`);
}

async function* candidates(search: Search): AsyncGenerator<string> {
  const names = search.platform === "win32" ? ["python.exe", "python3.exe"] : POSIX_NAMES;
  yield* ifSafe(await search.chosen(false), search);
  yield* places.programs(names, places.pathFolders(search), search);
  if (search.platform === "win32") yield* await listedByPy(search);
  for (const folder of places.pythonFolders(search)) yield* places.programs(names, [folder], search);
  // That extension makes a search of its own, which may run Apple's stub.
  if (!places.lacksApplesTools(search)) yield* ifSafe(await search.chosen(true), search);
}

/** A workspace can set the Python extension's choice, so it must at least be a Python, and from elsewhere. */
function ifSafe(chosen: string | undefined, search: Search): string[] {
  if (!chosen || !path.isAbsolute(chosen) || /^[\\/]{2}/.test(chosen)) return []; // the last is a network share
  const files = ["", "bin/python3", "python.exe", "Scripts/python.exe"].map((file) =>
    path.join(chosen, file),
  );
  return files
    .filter((file) => /^python[\d.]*(\.exe)?$/i.test(path.basename(file)))
    .flatMap((file) => places.programs([path.basename(file)], [path.dirname(file)], search))
    .map(places.real); // a server that ran from a virtual environment would keep its worktree in use
}

/** Only its list is asked for: told to run a Python that is missing, `py` may install one. */
async function listedByPy(search: Search): Promise<string[]> {
  const folders = [...places.pathFolders(search), ...places.pyLauncherFolders(search)];
  const [py] = places.programs(["py.exe"], folders, search);
  if (!py) return [];
  const { stdout } = await run(py, ["-0p"], search);
  const listed = [...stdout.matchAll(/^\s*(?:-\S+|\*)[\s*]+(.+\.exe)/gim)];
  return listed.flatMap(([, file]) => ifSafe(file, search));
}

function whyNotToRun(python: string, search: Search): string | undefined {
  if (places.isApplesStub(python, search)) return "is Apple's, which is too old";
  if (places.lacksApplesTools(search) && path.basename(path.dirname(python)) === "shims") {
    return "may open Apple's installer";
  }
  const isAlias = /[\\/]Microsoft[\\/]WindowsApps[\\/]python3?\.exe$/i.test(python);
  // Once Python is installed from the Store, a folder of its own lies beside the alias.
  const installed = () => places.pythonFolders(search).some((folder) => folder.includes("WindowsApps"));
  if (isAlias && !(search.setting.trim() && installed())) return "is only a shortcut to the Microsoft Store";
  return undefined;
}

function howToInstall({ platform, root }: Search): string {
  if (platform === "darwin") return 'Install it from python.org or with "brew install python"';
  if (platform === "win32") return 'Install it from python.org or with "winget install Python.Python.3.13"';
  if (existsSync(path.join(root, "etc/alpine-release"))) return 'Install it with "apk add python3"';
  return 'Install it with your package manager or with "uv python install"';
}

/** Says why this Python will not do, if it will not. */
async function check(python: string, search: Search): Promise<string | undefined> {
  const { error, stdout, stderr } = await run(python, [...ISOLATED, search.launcher, "--check"], search);
  const answer = /^worktidy: (.*)/m.exec(stdout)?.[1];
  if (answer) return answer === "ok" ? undefined : answer;
  if (error?.code === "ENOENT") return "does not exist";
  if (error?.killed) return "does not answer";
  if (typeof error?.code === "string") return "is not a program";
  return stderr.trim() ? `does not run (${stderr.trim().split(/\r?\n/)[0]})` : "is not Python 3";
}

interface Ran {
  error: ExecFileException | null;
  stdout: string;
  stderr: string;
}

function run(program: string, args: string[], { launcher }: Search): Promise<Ran> {
  const noInstalls = { PYTHON_MANAGER_AUTOMATIC_INSTALL: "false", PYLAUNCHER_ALLOW_INSTALL: undefined };
  const options = { cwd: path.dirname(launcher), timeout: CHECK_TIMEOUT_MS, windowsHide: true };
  return new Promise<Ran>((resolve) => {
    const env = { ...process.env, ...noInstalls };
    const child = execFile(program, args, { ...options, env }, (error, stdout, stderr) =>
      resolve({ error, stdout, stderr }),
    );
    child.stdin?.end();
    // Some refusals, such as that of a batch file on Windows, are thrown at once.
  }).catch((error: ExecFileException) => ({ error, stdout: "", stderr: "" }));
}
