// Tells the server which files have unsaved changes, so that their worktrees stay.
import * as vscode from "vscode";

import { Method } from "./protocol";
import type { Session } from "./session";

export function reportUnsaved(session: Session): vscode.Disposable {
  const report = () => {
    const uris = unsavedFiles();
    session.announce(Method.unsaved, { uris });
    if (uris.length > 0) session.need();
  };
  report();
  return vscode.Disposable.from(
    vscode.workspace.onDidChangeTextDocument(report),
    vscode.workspace.onDidSaveTextDocument(report),
    vscode.workspace.onDidCloseTextDocument(report),
    vscode.window.tabGroups.onDidChangeTabs(report),
  );
}

/** Tabs cover what is not a text document: notebooks, custom editors, and restored tabs not yet loaded. */
function unsavedFiles(): string[] {
  const documents = vscode.workspace.textDocuments.filter(({ isDirty }) => isDirty).map(({ uri }) => uri);
  const tabs = vscode.window.tabGroups.all
    .flatMap((group) => group.tabs)
    .filter(({ isDirty }) => isDirty)
    .flatMap(({ input }) => (input as { uri?: vscode.Uri } | undefined)?.uri ?? []);
  const files = [...documents, ...tabs].filter(({ scheme }) => scheme === "file");
  return [...new Set(files.map(String))].sort();
}
