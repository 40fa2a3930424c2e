// Shows the server's questions.
import * as vscode from "vscode";

import { pickMany, pickOne } from "./pickers";
import type { ConfirmParams, ConfirmResult } from "./protocol";

export async function confirm(question: ConfirmParams): Promise<ConfirmResult> {
  const { title, summary, details, actions, choices } = question;
  if (choices && actions[0]) {
    const picked = await pickMany(title, choices, "What you tick goes to the trash. Undo brings it back.");
    return picked.length > 0 ? { action: actions[0].id, choices: picked.map(({ id }) => id) } : null;
  }
  const wholeList = { id: "", title: "Show whole list" };
  const buttons = details ? [...actions, wholeList] : actions;
  for (;;) {
    const pressed = await vscode.window.showWarningMessage(
      title,
      { modal: true, detail: summary },
      ...buttons,
    );
    if (pressed !== wholeList) return pressed ? { action: pressed.id } : null;
    // An editor tab would be hidden by the dialog when it returns. A picker scrolls, filters and closes.
    const lines = (details ?? "").split("\n").filter(Boolean);
    const rows = lines.map((label) => ({ label }));
    await pickOne(title, rows, "Type to filter. Enter or Escape goes back to the question.");
  }
}
