// Pickers whose texts stay plain.
import * as vscode from "vscode";

import type { Repository } from "./protocol";
import { withoutIcons } from "./text";

export async function pickOne<T extends vscode.QuickPickItem>(
  title: string,
  rows: T[],
  placeHolder?: string,
): Promise<T | undefined> {
  return vscode.window.showQuickPick(rows.map(plain), options(title, placeHolder));
}

export async function pickMany<T extends vscode.QuickPickItem>(
  title: string,
  rows: T[],
  placeHolder?: string,
): Promise<T[]> {
  const many = { ...options(title, placeHolder), canPickMany: true } as const;
  return (await vscode.window.showQuickPick(rows.map(plain), many)) ?? [];
}

/** Asks only when there is a choice. */
export async function pickRoot(title: string, repositories: Repository[]): Promise<string | undefined> {
  if (repositories.length < 2) return repositories[0]?.root;
  const rows = repositories.map(({ name, summary, root }) => ({
    label: name,
    description: summary,
    detail: root,
    root,
  }));
  return (await pickOne(title, rows, "Which repository?"))?.root;
}

function options(title: string, placeHolder?: string): vscode.QuickPickOptions {
  return { title: withoutIcons(title), placeHolder, matchOnDescription: true };
}

function plain<T extends vscode.QuickPickItem>(row: T): T {
  return {
    ...row,
    label: withoutIcons(row.label),
    description: row.description && withoutIcons(row.description),
    detail: row.detail && withoutIcons(row.detail),
  };
}
