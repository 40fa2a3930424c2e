// Says why the server is not running.
import * as vscode from "vscode";

import type { Session, Status } from "./session";
import { withoutLinks } from "./text";

const LAST_TOLD = "lastPythonFailure";
const OPEN_SETTING = "worktidy.ui.openPythonSetting";

export async function showFailure({ state, reason }: Extract<Status, { reason: string }>): Promise<void> {
  const buttons: vscode.Command[] = [
    state === "noPython"
      ? { title: "Open setting", command: OPEN_SETTING }
      : { title: "Show log", command: "worktidy.ui.showLog" },
    { title: "Try again", command: "worktidy.ui.restart" },
  ];
  const pressed = await vscode.window.showErrorMessage(withoutLinks(reason), ...buttons);
  if (pressed) await vscode.commands.executeCommand(pressed.command);
}

/** The setting belongs to a machine, so a remote window has it only on the remote's tab. */
function openSetting(): Thenable<unknown> {
  const command = vscode.env.remoteName ? "openRemoteSettings" : "openSettings";
  return vscode.commands.executeCommand(`workbench.action.${command}`, { query: "worktidy.pythonPath" });
}

/** Tells of a missing Python once, not in every window. The view and the commands go on saying it. */
export function reportMissingPython(session: Session, memory: vscode.Memento): vscode.Disposable {
  const listener = session.onDidChange((status) => {
    if (status.state === "noPython" && memory.get(LAST_TOLD) !== status.reason) {
      void memory.update(LAST_TOLD, status.reason);
      void showFailure(status);
    } else if (session.repositories.length > 0 && memory.get(LAST_TOLD)) {
      void memory.update(LAST_TOLD, undefined);
    }
  });
  return vscode.Disposable.from(listener, vscode.commands.registerCommand(OPEN_SETTING, openSetting));
}
