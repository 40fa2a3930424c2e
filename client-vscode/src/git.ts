// Finds the git that the server is to run.
import { existsSync, statSync } from "node:fs";
import path from "node:path";

import * as places from "./places";

export class NoGit extends Error {}

/** `setting` is `git.path`: a path, or a list of which the first that exists counts. With none, the server says so. */
export function findGit(setting: unknown, machine: places.Machine): string | undefined {
  const ending = machine.platform === "win32" ? ".exe" : "";
  const named = [setting]
    .flat()
    .filter((entry) => typeof entry === "string")
    .map((entry) => places.withHome(entry, machine))
    .filter((file) => path.isAbsolute(file))
    .flatMap((file) => [file, file + ending]);
  const folders = [...places.pathFolders(machine), ...places.gitFolders(machine)];
  const found = [...named, ...places.programs([`git${ending}`], folders, machine)].filter(
    (file) => existsSync(file) && statSync(file).isFile(),
  );
  const git = found.find((file) => !(places.isApplesStub(file, machine) && places.lacksApplesTools(machine)));
  if (found.length > 0 && !git) {
    throw new NoGit('Worktidy needs git. Install it with "xcode-select --install" or "brew install git".');
  }
  return git;
}
