// Shows the server's messages that have buttons, which must work even if it has restarted since.
import * as vscode from "vscode";
import { type MessageActionItem, MessageType, type ShowMessageRequestParams } from "vscode-languageclient";

import { openFolder, SHOW_REASONS } from "./navigation";
import type { Button } from "./protocol";

export async function offer(
  { type, message, actions = [] }: ShowMessageRequestParams,
  isStillAsked: () => boolean,
  execute: (command: string, argument: object) => Promise<unknown>,
): Promise<MessageActionItem | null> {
  const { showErrorMessage, showWarningMessage, showInformationMessage } = vscode.window;
  const show =
    type === MessageType.Error
      ? showErrorMessage
      : type === MessageType.Warning
        ? showWarningMessage
        : showInformationMessage;
  const pressed = await show(message, ...actions);
  if (!pressed) return null;
  const { commands = [], folder, save, reasons } = pressed as Partial<Button>;
  if (reasons) {
    await vscode.commands.executeCommand(SHOW_REASONS, reasons);
    return null;
  }
  if (save && !(await vscode.workspace.save(vscode.Uri.parse(save)))) return null;
  if (folder) await openFolder(folder);
  else if (!isStillAsked()) {
    if (commands.length === 0) tellOfRestart();
    for (const { command, argument } of commands) await execute(command, argument);
  }
  return { title: pressed.title };
}

export function tellOfRestart(): void {
  void vscode.window.showWarningMessage(
    "Nothing was done: Worktidy's server has restarted since it asked. Please run the command again.",
  );
}
