// Where each system keeps its programs. An editor that was not started from a shell has few of them on its PATH.
import { existsSync, lstatSync, readdirSync, realpathSync } from "node:fs";
import path from "node:path";

export interface Machine {
  platform: string;
  /** The top of the file system, under which macOS and Linux have their fixed folders. */
  root: string;
  home: string;
  env: Record<string, string | undefined>;
  workspaceFolders: string[];
}

/** A folder that may be unknown, and a pattern below it. */
type Place = [string | undefined, string];

const CONDAS = ["miniforge3", "miniconda3", "anaconda3"];

export function pythonFolders({ platform, root, home, env }: Machine): string[] {
  if (platform === "win32") {
    return expand([
      [env.LOCALAPPDATA, "Programs/Python/Python3*"],
      [env.LOCALAPPDATA, "Python/pythoncore-3*"],
      [env.ProgramFiles, "Python3*"],
      [env.LOCALAPPDATA, "Microsoft/WindowsApps/PythonSoftwareFoundation.Python.3*"],
      [env.PYENV_ROOT ?? path.join(home, ".pyenv/pyenv-win"), "versions/3*"],
      [env.UV_PYTHON_INSTALL_DIR, "cpython-3*"],
      [env.APPDATA, "uv/python/cpython-3*"],
      [env.APPDATA, "uv/data/python/cpython-3*"],
      ...CONDAS.map((name): Place => [home, name]),
    ]);
  }
  const data = env.XDG_DATA_HOME ?? path.join(home, ".local/share");
  const homebrews = platform === "darwin" ? ["opt/homebrew", "usr/local"] : ["home/linuxbrew/.linuxbrew"];
  return expand([
    ...homebrews.flatMap((prefix): Place[] => [
      [root, `${prefix}/bin`],
      [root, `${prefix}/opt/python@3*/bin`],
    ]),
    [root, "Library/Frameworks/Python.framework/Versions/3*/bin"],
    [root, "opt/local/bin"],
    [root, "usr/local/bin"],
    [root, "usr/bin"],
    [env.PYENV_ROOT ?? path.join(home, ".pyenv"), "versions/3*/bin"],
    [env.UV_PYTHON_INSTALL_DIR ?? path.join(data, "uv/python"), "cpython-3*/bin"],
    [env.MISE_DATA_DIR ?? path.join(data, "mise"), "installs/python/3*/bin"],
    [env.ASDF_DATA_DIR ?? path.join(home, ".asdf"), "installs/python/3*/bin"],
    ...CONDAS.map((name): Place => [home, `${name}/bin`]),
  ]);
}

export function pyLauncherFolders({ env }: Machine): string[] {
  return expand([
    [env.SystemRoot, "."],
    [env.LOCALAPPDATA, "Programs/Python/Launcher"],
    [env.LOCALAPPDATA, "Microsoft/WindowsApps"],
  ]);
}

export function gitFolders({ platform, root, env }: Machine): string[] {
  if (platform !== "win32") return expand(["opt/homebrew/bin", "usr/local/bin"].map((bin) => [root, bin]));
  return expand([
    [env.ProgramFiles, "Git/cmd"],
    [env.LOCALAPPDATA, "Programs/Git/cmd"],
  ]);
}

export function pathFolders({ env }: Machine): string[] {
  return (env.PATH ?? "").split(path.delimiter).filter((folder) => path.isAbsolute(folder));
}

/** The workspace's own programs are passed over: they are its code, and a cleanup may move them. */
export function programs(names: string[], folders: string[], machine: Machine): string[] {
  return names
    .flatMap((name) => folders.map((folder) => path.join(folder, name)))
    .filter((file) => isThere(file) && !inWorkspace(file, machine));
}

export function inWorkspace(file: string, { workspaceFolders }: Machine): boolean {
  const spellings = [file, real(path.dirname(file)), real(file)];
  return workspaceFolders
    .flatMap((folder) => [folder, real(folder)])
    .some((folder) => spellings.some((spelling) => holds(folder, spelling)));
}

/** Apple's /usr/bin/git and /usr/bin/python3 only pass a call on. With nothing behind them, they open an installer. */
export function isApplesStub(file: string, { platform, root }: Machine): boolean {
  return platform === "darwin" && path.dirname(real(file)) === real(path.join(root, "usr/bin"));
}

export function lacksApplesTools({ platform, root }: Machine): boolean {
  const homes = ["var/db/xcode_select_link", "Library/Developer/CommandLineTools"];
  const places = [...homes, "Applications/Xcode.app/Contents/Developer"];
  return platform === "darwin" && !places.some((place) => existsSync(path.join(root, place, "usr/bin/git")));
}

export function withHome(setting: string, { home }: Machine): string {
  return setting
    .trim()
    .replace(/^"(.*)"$/, "$1")
    .replace(/^~(?=[\\/])/, () => home);
}

export function real(file: string): string {
  return unlessRefused(() => realpathSync.native(file)) ?? file;
}

/** Not `existsSync`, which cannot follow the aliases that the Microsoft Store makes. */
function isThere(file: string): boolean {
  return unlessRefused(() => !lstatSync(file).isDirectory()) ?? false;
}

function holds(parent: string, child: string): boolean {
  const relative = path.relative(parent, child);
  return relative.split(path.sep)[0] !== ".." && !path.isAbsolute(relative);
}

/** A name that ends in `*` stands for each version that is installed, the newest first. */
function expand(places: Place[]): string[] {
  const step = (folder: string, name: string) =>
    name.endsWith("*")
      ? (unlessRefused(() => readdirSync(folder)) ?? [])
          .filter((entry) => entry.startsWith(name.slice(0, -1)))
          .sort((a, b) => b.localeCompare(a, "en", { numeric: true }))
          .map((entry) => path.join(folder, entry))
      : [path.join(folder, name)];
  return places.flatMap(([top, pattern]) =>
    top && path.isAbsolute(top)
      ? pattern.split("/").reduce((found, name) => found.flatMap((folder) => step(folder, name)), [top])
      : [],
  );
}

function unlessRefused<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
