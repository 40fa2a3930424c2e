// Shows the server's questions.
import * as vscode from "vscode";

import { showDetails } from "./navigation";
import { tellOfRestart } from "./offers";
import { pickMany, pickOne } from "./pickers";
import type { ConfirmParams, ConfirmResult } from "./protocol";
import { withoutLinks } from "./text";

export async function confirm(question: ConfirmParams, isStillAsked: () => boolean): Promise<ConfirmResult> {
  const answer = await ask(question);
  if (answer && !isStillAsked()) tellOfRestart();
  return answer;
}

async function ask(question: ConfirmParams): Promise<ConfirmResult> {
  const { title, summary, details, actions, choices, atRisk, isFinal } = question;
  if (choices && actions[0]) {
    const picked = await pickMany(title, choices, "What you tick goes to the trash. Undo brings it back.");
    return picked.length > 0 ? { action: actions[0].id, choices: picked.map(({ id }) => id) } : null;
  }
  const wholeList = { id: "", title: "Show whole list" };
  const inspect = { id: "", title: "Show what would be lost" };
  // Enter presses the first button.
  const buttons = [
    ...(isFinal ? [{ id: "", title: "Keep everything" }] : []),
    ...actions,
    ...(atRisk.length > 0 ? [inspect] : []),
    ...(details ? [wholeList] : []),
  ];
  for (;;) {
    const pressed = await vscode.window.showWarningMessage(
      title,
      { modal: true, detail: summary },
      ...buttons,
    );
    if (pressed === inspect) {
      if (await inspectAndReturn(question)) continue;
      return null;
    }
    if (pressed !== wholeList) return pressed?.id ? { action: pressed.id } : null;
    // An editor tab would be hidden by the dialog when it returns. A picker scrolls, filters and closes.
    const lines = (details ?? "").split("\n").filter(Boolean);
    const rows = lines.map((label) => ({ label }));
    await pickOne(title, rows, "Type to filter. Enter or Escape goes back to the question.");
  }
}

/** A dialog would cover the diff, so the question waits in a notification. */
async function inspectAndReturn({ title, atRisk }: ConfirmParams): Promise<boolean> {
  const rows = atRisk.map((subject) => ({ label: subject.title, subject }));
  const picked = rows.length > 1 ? await pickOne("Show what would be lost", rows) : rows[0];
  if (!picked) return true;
  await showDetails(picked.subject, { withChanges: true });
  return Boolean(await vscode.window.showWarningMessage(withoutLinks(title), "Back to the question"));
}
