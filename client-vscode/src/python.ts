// Finds a Python that can run the bundled server.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";

/** Shuts out the working directory, PYTHONPATH and every site-packages. */
export const ISOLATED = ["-I", "-S"];

const NEEDED = "Worktidy needs Python 3.11 or newer";
const CHECK_TIMEOUT_MS = 60_000;
const NAMES =
  process.platform === "win32"
    ? ["py.exe", "python.exe", "python3.exe"]
    : ["python3", "python", ...[16, 15, 14, 13, 12, 11].map((minor) => `python3.${minor}`)];

export class NoPython extends Error {}

export interface Search {
  launcher: string;
  setting: string;
  searchPath: string;
  workspaceFolders: string[];
}

export async function findPython(search: Search): Promise<string> {
  const setting = search.setting.trim().replace(/^"(.*)"$/, "$1");
  const obstacles = [];
  for (const python of setting ? configured(setting, search) : onPath(NAMES, search)) {
    const obstacle = await check(python, search.launcher);
    if (!obstacle) return python;
    obstacles.push(`${python} ${obstacle}`);
  }
  const found = obstacles.slice(0, 3).join("; ");
  throw new NoPython(
    setting
      ? `${NEEDED}, but ${found || `${setting} is not on the PATH`}. Correct or clear the setting worktidy.pythonPath.`
      : `${NEEDED}, but ${found || "the PATH has none outside this workspace"}. Install it, or set worktidy.pythonPath.`,
  );
}

function configured(setting: string, search: Search): string[] {
  const expanded = setting.replace(/^~(?=[\\/])/, () => homedir());
  if (path.isAbsolute(expanded)) return [expanded];
  if (path.basename(expanded) === expanded) return onPath([expanded, `${expanded}.exe`], search);
  throw new NoPython(`The setting worktidy.pythonPath must be an absolute path, not ${setting}.`);
}

/** A workspace's own environment is passed over: it is the workspace's code, and a cleanup may move it. */
function onPath(names: string[], { searchPath, workspaceFolders }: Search): string[] {
  const folders = [...new Set(searchPath.split(path.delimiter))].filter(
    (folder) => path.isAbsolute(folder) && !workspaceFolders.some((workspace) => holds(workspace, folder)),
  );
  return names.flatMap((name) => folders.map((folder) => path.join(folder, name))).filter(existsSync);
}

function holds(parent: string, child: string): boolean {
  const relative = path.relative(parent, child);
  return relative.split(path.sep)[0] !== ".." && !path.isAbsolute(relative);
}

/** Says why this Python will not do, if it will not. */
function check(python: string, launcher: string): Promise<string | undefined> {
  const options = { cwd: path.dirname(launcher), timeout: CHECK_TIMEOUT_MS, windowsHide: true };
  return new Promise((resolve) => {
    const child = execFile(python, [...ISOLATED, launcher, "--check"], options, (error, stdout, stderr) => {
      const answer = /^worktidy: (.*)/m.exec(stdout)?.[1];
      if (answer) resolve(answer === "ok" ? undefined : answer);
      else if (error?.code === "ENOENT") resolve("does not exist");
      else if (error?.code === "EACCES") resolve("is not a program");
      else if (error?.killed) resolve("does not answer");
      else if (stderr.trim()) resolve(`does not run (${stderr.trim().split(/\r?\n/)[0]})`);
      else resolve("is not Python 3");
    });
    child.stdin?.end();
  });
}
