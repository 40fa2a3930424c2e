// Turns the inventory into the nodes of the Orphaned Worktrees view.
import path from "node:path";
import * as vscode from "vscode";

import { SHOW_DETAILS } from "./navigation";
import type { Operation, Repository, Row, Section, TrashRow } from "./protocol";
import { age, dotted, shortened, size } from "./text";

export type Subject = { root: string; row: Row };

/** A line of either view, and what it stands for. Commands get it as their argument. */
export interface Node extends vscode.TreeItem {
  root: string;
  row?: Row;
  section?: Section;
  operation?: Pick<Operation, "id">;
  trashed?: TrashRow;
  /** All the rows at or below it. */
  subjects?: () => Subject[];
  /** Built on demand, since a section may hold thousands of branches. */
  children?: () => Node[] | Promise<Node[]>;
}

const { Collapsed, Expanded } = vscode.TreeItemCollapsibleState;
const MOST_REPOSITORIES_EXPANDED = 3;
/** About what fits on a line of the side bar, at its default width. */
const CHARACTERS_IN_A_LINE = 31;
const SHORTEST_LABEL = 18;

export const HOLDS_WORK = vscode.Uri.from({ scheme: "worktidy-work", path: "/" });
const DELETED = vscode.Uri.from({ scheme: "worktidy-deleted", path: "/" });
const MARKS: Record<string, vscode.FileDecoration> = {
  [HOLDS_WORK.scheme]: { badge: "!", tooltip: "Holds work" },
  [DELETED.scheme]: {
    badge: "D",
    tooltip: "Its folder was deleted",
    color: new vscode.ThemeColor("gitDecoration.deletedResourceForeground"),
  },
};
/** A mark at the right edge is never cut off, and needs no eye for colour. */
export const marks: vscode.FileDecorationProvider = { provideFileDecoration: ({ scheme }) => MARKS[scheme] };

/** The colour is that of a row's icon. The icon and the tone are for a page. */
export const VERDICTS: Record<Row["verdict"], { color: string; words: string; icon: string; tone: string }> =
  {
    safe: { color: "charts.green", words: "safe to remove", icon: "pass", tone: "good" },
    "has-work": {
      color: "problemsWarningIcon.foreground",
      words: "holds work",
      icon: "warning",
      tone: "caution",
    },
    active: { color: "problemsInfoIcon.foreground", words: "active", icon: "play-circle", tone: "busy" },
    "in-use": { color: "problemsInfoIcon.foreground", words: "in use", icon: "play-circle", tone: "busy" },
    protected: { color: "descriptionForeground", words: "protected", icon: "shield", tone: "plain" },
  };
export const KIND_ICONS: Record<Row["kind"], string> = {
  worktree: "root-folder",
  branch: "git-branch",
  folder: "folder",
  state: "files",
};
const SECTION_ICONS: Record<Section["kind"], [string, Row["verdict"]?]> = {
  ready: ["pass", "safe"],
  needsALook: ["warning", "has-work"],
  inUse: ["play-circle", "in-use"],
  state: ["files"],
  protected: ["shield"],
  owner: ["hubot"],
  unit: ["layers"],
  more: ["ellipsis"],
  branches: ["git-branch"],
};

export function rowIcon({
  kind,
  verdict,
}: {
  kind: Row["kind"];
  verdict?: Row["verdict"];
}): vscode.ThemeIcon {
  return icon(KIND_ICONS[kind], verdict);
}

function icon(name: string, verdict?: Row["verdict"]): vscode.ThemeIcon {
  return new vscode.ThemeIcon(name, verdict && new vscode.ThemeColor(VERDICTS[verdict].color));
}

/** A side bar cuts off the end of a line, so a long title gives way to the first fact. The hover has all of it. */
export function labelled(
  title: string,
  ...facts: Parameters<typeof dotted>
): { label: string; description: string } {
  const room = CHARACTERS_IN_A_LINE - (facts.find(Boolean) || "").length;
  return { label: shortened(title, Math.max(room, SHORTEST_LABEL)), description: dotted(...facts) };
}

export function inventoryNodes(repositories: Repository[], byOwner: boolean): Node[] {
  return byRepository(
    repositories,
    (repository) => {
      const { root, unreadableTrash } = repository;
      // The Trash view lists those.
      const problems = repository.problems.filter(
        (each) => !unreadableTrash.some(({ path }) => path === each.path),
      );
      const rows = new Map(repository.rows.map((row) => [row.id, row]));
      const sections = byOwner ? repository.byOwner : repository.byAction;
      return [
        ...problems.map((problem) => problemNode(root, problem)),
        ...sections.map((section) => sectionNode(root, section, rows)),
      ];
    },
    ({ root, rows, summary }) => ({
      description: dotted(size(rows.reduce((sum, row) => sum + (row.size ?? 0), 0) || null), summary),
      contextValue: rows.some((row) => row.isReady) ? "section cleanup" : "section",
      subjects: () => rows.map((row) => ({ root, row })),
    }),
  );
}

export function byRepository(
  repositories: Repository[],
  nodesOf: (repository: Repository) => Node[],
  describe: (repository: Repository) => Partial<Node>,
): Node[] {
  if (repositories.length === 1) return repositories.flatMap(nodesOf);
  const listed = repositories.filter((repository) => nodesOf(repository).length > 0);
  return listed.map((repository) => ({
    root: repository.root,
    id: repository.root,
    label: repository.name,
    tooltip: repository.root,
    iconPath: new vscode.ThemeIcon("repo"),
    collapsibleState: listed.length <= MOST_REPOSITORIES_EXPANDED ? Expanded : Collapsed,
    children: () => nodesOf(repository),
    ...describe(repository),
  }));
}

function problemNode(root: string, problem: Repository["problems"][number]): Node {
  const line = (problem.line ?? 1) - 1;
  const options = { selection: new vscode.Range(line, 0, line, 0) };
  return {
    root,
    label: path.basename(problem.path),
    description: problem.message,
    tooltip: `${problem.path}\n${problem.message}`,
    iconPath: new vscode.ThemeIcon("error", new vscode.ThemeColor("problemsErrorIcon.foreground")),
    command: { command: "vscode.open", title: "Open", arguments: [vscode.Uri.file(problem.path), options] },
  };
}

function sectionNode(root: string, section: Section, rows: Map<string, Row>): Node {
  const rowsIn = (child: Section | string): Row[] =>
    typeof child === "string" ? [rows.get(child) ?? []].flat() : child.children.flatMap(rowsIn);
  const amount = !["more", "branches"].includes(section.kind) && section.amount;
  return {
    root,
    section,
    id: JSON.stringify([root, section.id]),
    label: section.label,
    description: dotted(
      amount,
      size(section.size),
      ["unit", "owner"].includes(section.kind) && section.tally,
    ),
    tooltip: `${section.label}\n${section.tally}`,
    iconPath: icon(...SECTION_ICONS[section.kind]),
    // The menus in package.json match whole words of this.
    contextValue: `section ${section.action}`,
    collapsibleState: section.isOpen ? Expanded : Collapsed,
    subjects: () => rowsIn(section).map((row) => ({ root, row })),
    children: () =>
      section.children.flatMap((child) =>
        typeof child === "string"
          ? rowsIn(child).map((row) => rowNode(root, row))
          : sectionNode(root, child, rows),
      ),
  };
}

function rowNode(root: string, row: Row): Node {
  const measure = size(row.size) || age(row.touched);
  const { label, description } = labelled(row.title, row.isChecking ? "checking…" : row.brief, measure);
  const verdict = row.isChecking ? "being checked" : VERDICTS[row.verdict].words;
  return {
    root,
    row,
    id: JSON.stringify([root, "row", row.id]),
    label,
    description,
    tooltip: new vscode.MarkdownString(row.markdown),
    iconPath: row.isDeleted ? icon("circle-slash") : rowIcon(row.isChecking ? { kind: row.kind } : row),
    resourceUri: row.verdict === "has-work" ? HOLDS_WORK : row.isDeleted ? DELETED : undefined,
    accessibilityInformation: {
      label: `${row.title}, ${verdict}, ${row.kind} ${row.name}, ${dotted(row.reason, measure)}`,
    },
    contextValue: ["row", ...row.actions].join(" "),
    subjects: () => [{ root, row }],
    command: {
      command: SHOW_DETAILS,
      title: "Show",
      arguments: [{ root, id: row.id }, { keepsFocus: true }],
    },
  };
}
