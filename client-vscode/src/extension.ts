import * as vscode from "vscode";

import { registerCommands } from "./commands";
import { registerDetails } from "./details";
import { Documents } from "./documents";
import { offerExclusion } from "./exclusion";
import { reportMissingPython } from "./failure";
import { PROGRAM_SETTINGS } from "./programs";
import { registerReasons } from "./reasons";
import { Session } from "./session";
import { reportUnsaved } from "./unsaved";
import { registerViews } from "./views";
import { followWindow } from "./window";

let running: Session | undefined;

/** Never called in an untrusted workspace, where git's configuration could start programs: see package.json. */
export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("Worktidy", { log: true });
  const session = (running = new Session(context.asAbsolutePath("server/launch.py"), log));
  const documents = new Documents(session);
  context.subscriptions.push(
    log,
    documents.register(),
    registerDetails(session, documents, context.extensionUri),
    registerReasons(context.extensionUri),
    registerViews(session, documents, context.workspaceState),
    registerCommands(session),
    offerExclusion(session, context.workspaceState),
    reportUnsaved(session),
    followWindow(session, context.globalStorageUri),
    reportMissingPython(session, context.globalState),
    vscode.workspace.onDidChangeConfiguration((event) => {
      if (PROGRAM_SETTINGS.some((name) => event.affectsConfiguration(name))) void session.restart();
    }),
    vscode.workspace.onDidChangeWorkspaceFolders(() => {
      // A running server follows the folders by itself, but none is started for an empty workspace.
      if (session.repositories.length === 0) void session.restart();
    }),
  );
  void session.restart();
}

export function deactivate(): Promise<void> | undefined {
  return running?.stop();
}
