// The page behind "Show all reasons": all that a command kept, and why.
import * as vscode from "vscode";

import { SHOW_REASONS } from "./navigation";
import { Panel } from "./panel";
import type { Reasons } from "./protocol";

export function registerReasons(extension: vscode.Uri): vscode.Disposable {
  let panel: Panel | undefined;
  return vscode.commands.registerCommand(SHOW_REASONS, ({ title, sentence, sections }: Reasons) => {
    panel?.tab.dispose();
    panel = Panel.open("worktidy.reasons", extension);
    const banner = { icon: "info", tone: "plain", text: sentence };
    panel.show({ subject: {}, title, labels: [], banner, buttons: [], sections });
    panel.tab.reveal();
  });
}
