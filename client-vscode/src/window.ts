// Tells the server of this window's terminals, and moves the window when its folder has gone.
import * as vscode from "vscode";

import { Command, type LeaveParams, Method } from "./protocol";
import type { Session } from "./session";
import { withoutLinks } from "./text";

/** After this, a result that no window took up is no longer news. The Trash view still has it. */
const HANDOVER_MS = 5 * 60_000;

type Handover = LeaveParams & { version: 1; time: number };

export function followWindow(session: Session, storage: vscode.Uri): vscode.Disposable {
  // Moving ends this extension host. A file, unlike `globalState`, is sure to be written by then.
  const note = vscode.Uri.joinPath(storage, "handover.json");
  const reportTerminals = async () => {
    const all = await Promise.all(
      vscode.window.terminals.map(async (each) => ({ pid: (await each.processId) ?? 0, name: each.name })),
    );
    const running = all.filter(({ pid }) => pid > 0);
    session.announce(Method.terminals, {
      pids: running.map(({ pid }) => pid),
      names: running.map(({ pid, name }) => name.trim() || `pid ${pid}`),
    });
  };
  void reportTerminals();
  void arrive(session, note);
  return vscode.Disposable.from(
    vscode.window.onDidOpenTerminal(reportTerminals),
    vscode.window.onDidCloseTerminal(reportTerminals),
    // No event tells of a terminal's new name.
    vscode.window.onDidChangeTerminalState(reportTerminals),
    vscode.window.onDidChangeActiveTerminal(reportTerminals),
    session.onDidLoseFolders((params) => leave(params, note)),
    // If a window has the main checkout open already, VS Code brings that one forward.
    vscode.window.onDidChangeWindowState(({ focused }) => focused && arrive(session, note)),
  );
}

async function leave(params: LeaveParams, note: vscode.Uri): Promise<void> {
  const folders = vscode.workspace.workspaceFolders ?? [];
  const staying = folders.filter(({ uri }) => !params.folders.some((gone) => isSame(uri, gone)));
  const home = params.to === null ? undefined : vscode.Uri.parse(params.to);
  // Only a change of the first folder starts the extensions again.
  if (staying[0] !== folders[0]) {
    const handover: Handover = { ...params, version: 1, time: Date.now() };
    await vscode.workspace.fs
      .writeFile(note, Buffer.from(JSON.stringify(handover)))
      .then(undefined, () => {});
  }
  if (staying.length > 0) {
    const uris = staying.map(({ uri, name }) => ({ uri, name }));
    const added = home && !uris.some(({ uri }) => isSame(uri, home.toString())) ? [{ uri: home }] : [];
    vscode.workspace.updateWorkspaceFolders(0, folders.length, ...uris, ...added);
  } else if (home) {
    await vscode.commands.executeCommand("vscode.openFolder", home, { forceReuseWindow: true });
  } else {
    await vscode.commands.executeCommand("workbench.action.closeFolder");
  }
}

/** Says again what was done, with its Undo, in the window that has the main checkout. */
async function arrive(session: Session, note: vscode.Uri): Promise<void> {
  const handover = await take(note);
  if (!handover?.operation || Date.now() - handover.time > HANDOVER_MS) return;
  const { message, root, operation } = handover;
  if (await vscode.window.showInformationMessage(withoutLinks(message), "Undo")) {
    await session.settled();
    await session.execute(Command.undo, { root, operation });
  }
}

async function take(note: vscode.Uri): Promise<Handover | undefined> {
  try {
    const handover = JSON.parse(Buffer.from(await vscode.workspace.fs.readFile(note)).toString()) as Handover;
    const has = (folder: string | null) =>
      folder !== null && vscode.workspace.workspaceFolders?.some(({ uri }) => isSame(uri, folder));
    if (handover.version !== 1 || !has(handover.to) || handover.folders.some(has)) return undefined;
    await vscode.workspace.fs.delete(note);
    return handover;
  } catch {
    return undefined; // there is none, or another window was quicker
  }
}

function isSame(uri: vscode.Uri, other: string): boolean {
  return uri.fsPath === vscode.Uri.parse(other).fsPath;
}
