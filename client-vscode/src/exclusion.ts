// Offers once to keep the worktrees inside the workspace out of search and file watching.
import path from "node:path";
import * as vscode from "vscode";

import type { Session } from "./session";
import { withoutLinks } from "./text";

const WAS_OFFERED = "exclusionWasOffered";
const SETTINGS = ["search.exclude", "files.watcherExclude"];
type Patterns = Record<string, unknown>;

export function offerExclusion(session: Session, memory: vscode.Memento): vscode.Disposable {
  let wasOffered = memory.get(WAS_OFFERED, false);
  return session.onDidChange(() => {
    const missing = wasOffered ? [] : session.repositories.flatMap(({ nests }) => nests).flatMap(unexcluded);
    if (missing.length === 0) return;
    wasOffered = true;
    void memory.update(WAS_OFFERED, true);
    offer(missing).catch((error: Error) =>
      vscode.window.showErrorMessage(withoutLinks(`The settings were not changed: ${error.message}`)),
    );
  });
}

function unexcluded(nest: string) {
  const uri = vscode.Uri.parse(nest);
  const folder = vscode.workspace.getWorkspaceFolder(uri);
  if (!folder) return [];
  const name = path.relative(folder.uri.fsPath, uri.fsPath).split(path.sep).join("/");
  const glob = name.replace(/[*?[{}]/g, "[$&]");
  const spellings = [glob, `**/${glob}`].flatMap((each) => [each, `${each}/**`]);
  const settings = vscode.workspace.getConfiguration(undefined, folder);
  const lacking = SETTINGS.filter(
    (key) => !spellings.some((each) => each in settings.get<Patterns>(key, {})),
  );
  return lacking.map((key) => ({ folder, name, key, pattern: `${glob}/**` }));
}

async function offer(missing: ReturnType<typeof unexcluded>): Promise<void> {
  const names = [...new Set(missing.map(({ name }) => name))];
  const where = names.slice(0, 3).join(", ") + (names.length > 3 ? ` and ${names.length - 3} more` : "");
  const message = `Worktrees lie inside this workspace, in ${where}. Exclude them from search and file watching, in the workspace's settings?`;
  if ((await vscode.window.showInformationMessage(withoutLinks(message), "Exclude", "No")) !== "Exclude")
    return;
  for (const { folder, key, pattern } of missing) {
    const settings = vscode.workspace.getConfiguration(undefined, folder);
    const patterns = { ...settings.inspect<Patterns>(key)?.workspaceFolderValue, [pattern]: true };
    await settings.update(key, patterns, vscode.ConfigurationTarget.WorkspaceFolder);
  }
}
