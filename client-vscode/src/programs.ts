// Asks the editor which Python and which git the user wants, and finds them.
import { homedir } from "node:os";
import * as vscode from "vscode";

import { findGit } from "./git";
import { findPython } from "./python";

/** A change of one of these needs a new server. */
export const PROGRAM_SETTINGS = ["worktidy.pythonPath", "git.path"];

const WAKE_TIMEOUT_MS = 15_000;

interface PythonExtension {
  environments: { getActiveEnvironmentPath(resource?: vscode.Uri): { path: string } };
}

export interface Programs {
  python: string;
  /** The server's environment, which names its git. */
  env: NodeJS.ProcessEnv;
}

export async function findPrograms(launcher: string, folders: vscode.Uri[]): Promise<Programs> {
  const machine = {
    platform: process.platform,
    root: "/",
    home: homedir(),
    env: process.env,
    workspaceFolders: folders.map((uri) => uri.fsPath),
  };
  const settings = vscode.workspace.getConfiguration();
  const python = await findPython({
    ...machine,
    launcher,
    setting: String(settings.get<string>("worktidy.pythonPath") ?? ""),
    chosen: (wake) => chosenPython(folders[0], wake).catch(() => undefined),
  });
  // The user's own value only: without the Git extension, nothing stops a workspace from setting it.
  const git = findGit(settings.inspect("git.path")?.globalValue ?? process.env.WORKTIDY_GIT, machine);
  return { python, env: { ...process.env, WORKTIDY_GIT: git ?? "" } };
}

async function chosenPython(folder: vscode.Uri | undefined, wake: boolean): Promise<string | undefined> {
  const extension = vscode.extensions.getExtension<PythonExtension>("ms-python.python");
  if (extension && wake) {
    await Promise.race([
      extension.activate(),
      new Promise((resolve) => setTimeout(resolve, WAKE_TIMEOUT_MS)),
    ]);
  }
  return extension?.isActive
    ? extension.exports.environments.getActiveEnvironmentPath(folder).path
    : undefined;
}
