// Takes the user to a row's details page, or to a folder.
import * as vscode from "vscode";

/** Names a row of the inventory. */
export type Address = { root: string; id: string };

export interface ShowOptions {
  keepsFocus?: boolean;
  /** Also open all its changes in the diff editor. */
  withChanges?: boolean;
}

export const SHOW_DETAILS = "worktidy.ui.show";
export const SHOW_REASONS = "worktidy.ui.showReasons";

export async function showDetails(address: Address, options?: ShowOptions): Promise<void> {
  await vscode.commands.executeCommand(SHOW_DETAILS, address, options);
}

export async function openFolder(pathOrUri: string): Promise<void> {
  const uri = pathOrUri.startsWith("file:") ? vscode.Uri.parse(pathOrUri) : vscode.Uri.file(pathOrUri);
  await vscode.commands.executeCommand("vscode.openFolder", uri, { forceNewWindow: true });
}
