// Turns the inventory into the rows of the two views.
import path from "node:path";
import * as vscode from "vscode";

import type { Group, Item, Operation, Repository } from "./protocol";
import { age, count, dotted, size } from "./text";

/** What a row stands for. Commands get the row as their argument. */
export interface Row extends vscode.TreeItem {
  root: string;
  group?: Group;
  item?: Item;
  operation?: Operation;
  /** Built on demand, since a group may hold thousands of branches. */
  children?: () => Row[];
}

const { Collapsed, Expanded } = vscode.TreeItemCollapsibleState;
const MOST_ROWS_EXPANDED = 30;

const VERDICTS: Record<Item["verdict"], { icon: string; color: string; words: string }> = {
  safe: { icon: "pass", color: "charts.green", words: "safe to remove" },
  "has-work": { icon: "warning", color: "problemsWarningIcon.foreground", words: "holds work" },
  active: { icon: "circle-large-outline", color: "descriptionForeground", words: "active" },
  "in-use": { icon: "play-circle", color: "problemsInfoIcon.foreground", words: "in use" },
  protected: { icon: "lock", color: "descriptionForeground", words: "protected" },
};
const KIND_ICONS: Record<string, string> = {
  worktree: "root-folder",
  branch: "git-branch",
  folder: "folder",
};

export function verdictIcon({ verdict }: Item): vscode.ThemeIcon {
  return new vscode.ThemeIcon(VERDICTS[verdict].icon, new vscode.ThemeColor(VERDICTS[verdict].color));
}

export function inventoryRows(repositories: Repository[]): Row[] {
  return byRepository(
    repositories,
    ({ root, problems, groups }) => [
      ...problems.map((problem) => problemRow(root, problem)),
      ...groups.map((group) => groupRow(root, group)),
    ],
    ({ summary }) => summary,
  );
}

export function trashRows(repositories: Repository[]): Row[] {
  return byRepository(
    repositories,
    ({ root, trash }) => trash.map((operation) => operationRow(root, operation)),
    ({ trash }) => count(trash.length, "cleanup"),
  );
}

function byRepository(
  repositories: Repository[],
  rowsOf: (repository: Repository) => Row[],
  describe: (repository: Repository) => string,
): Row[] {
  if (repositories.length === 1) return repositories.flatMap(rowsOf);
  return repositories
    .map((repository) => ({
      root: repository.root,
      id: repository.root,
      label: repository.name,
      description: describe(repository),
      tooltip: repository.root,
      iconPath: new vscode.ThemeIcon("repo"),
      collapsibleState: Expanded,
      children: () => rowsOf(repository),
    }))
    .filter((row) => row.children().length > 0);
}

function problemRow(root: string, problem: Repository["problems"][number]): Row {
  return {
    root,
    label: path.basename(problem.path),
    description: problem.message,
    tooltip: `${problem.path}\n${problem.message}`,
    iconPath: new vscode.ThemeIcon("error", new vscode.ThemeColor("problemsErrorIcon.foreground")),
    command: reveal(problem.path, problem.line),
  };
}

function groupRow(root: string, group: Group): Row {
  const finished = group.items.some(({ verdict }) => verdict === "safe" || verdict === "has-work");
  return {
    root,
    group,
    id: JSON.stringify([root, group.id]),
    label: group.label,
    description: dotted(group.description, group.owner?.harness),
    tooltip: dotted(group.label, group.description, group.owner?.harness),
    iconPath: new vscode.ThemeIcon(group.owner ? "hubot" : "question"),
    contextValue: words(group.actions),
    collapsibleState: finished && group.items.length <= MOST_ROWS_EXPANDED ? Expanded : Collapsed,
    children: () => group.items.map((item) => itemRow(root, group, item)),
  };
}

function itemRow(root: string, group: Group, item: Item): Row {
  const measures = dotted(age(item.touched), size(item.size));
  // A side bar cuts off the end. What may go leads with its size, and what stays with the reason why.
  const facts = item.verdict === "safe" ? [measures, item.reason] : [item.reason, measures];
  const description = dotted((item.kind === "branch" || item.kind === "folder") && item.kind, ...facts);
  return {
    root,
    item,
    id: JSON.stringify([root, group.id, item.id]),
    label: item.name,
    description,
    // Its columns are padded for a fixed-width font.
    tooltip: item.tooltip.replace(/^([\w ]+:) +/gm, "$1 "),
    iconPath: verdictIcon(item),
    accessibilityInformation: { label: `${item.name}, ${VERDICTS[item.verdict].words}, ${description}` },
    contextValue: words(item.actions),
    command: item.anchor ? reveal(item.anchor.path, item.anchor.line) : undefined,
  };
}

function operationRow(root: string, operation: Operation): Row {
  const { id, title, time, held, automatic, items } = operation;
  return {
    root,
    operation,
    id: JSON.stringify([root, id]),
    label: title,
    description: dotted(count(items.length, "item"), age(time), size(held), automatic && "automatic"),
    tooltip: `${title}\n${new Date(time).toLocaleString()}`,
    iconPath: new vscode.ThemeIcon("history"),
    contextValue: words(["operation"]),
    collapsibleState: Collapsed,
    children: () =>
      items.map(({ name, kind }) => ({
        root,
        label: name,
        description: kind,
        iconPath: new vscode.ThemeIcon(KIND_ICONS[kind] ?? "files"),
      })),
  };
}

/** The menus in package.json match whole words of this. */
function words(actions: string[]): string {
  return actions.join(" ");
}

function reveal(file: string, line: number | null): vscode.Command {
  const row = (line ?? 1) - 1;
  const options = { selection: new vscode.Range(row, 0, row, 0) };
  return { command: "vscode.open", title: "Open", arguments: [vscode.Uri.file(file), options] };
}
