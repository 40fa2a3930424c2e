// The nodes of the Trash view: cleanups, their items, and the items' files.
import { randomUUID } from "node:crypto";
import { rename, rm } from "node:fs/promises";
import path from "node:path";
import * as vscode from "vscode";

import type { Documents } from "./documents";
import {
  Command,
  Method,
  type Operation,
  type Repository,
  type TrashedFile,
  type TrashRow,
  type UnreadableOperation,
} from "./protocol";
import { byRepository, HOLDS_WORK, labelled, type Node, rowIcon } from "./rows";
import type { Session } from "./session";
import { age, count, dotted, size, withoutLinks } from "./text";

type Item = Omit<TrashedFile, "file">;
type KeptFile = { name: string; kind: string; size: number };
type FileNode = Node & { file: TrashedFile; size: number };

const { Collapsed, None } = vscode.TreeItemCollapsibleState;
const STAGES: Record<TrashRow["stage"], string> = {
  trashed: "",
  packed: "",
  archived: "archived",
  saved: "saved files",
};

/** All that takes space in a repository's trash, whether or not it can be restored. */
export function inTrash({ trash, remains, unreadableTrash }: Repository): { held: number | null }[] {
  return [...trash, ...remains, ...unreadableTrash];
}

export function heldBy(repositories: Repository[]): string {
  return size(repositories.flatMap(inTrash).reduce((sum, { held }) => sum + (held ?? 0), 0) || null);
}

export class Trash {
  /** By node. The view is redrawn far more often than an item changes. */
  private readonly listings = new Map<string, Promise<KeptFile[] | undefined>>();

  constructor(
    private readonly session: Session,
    private readonly documents: Documents,
  ) {}

  register(): vscode.Disposable {
    return vscode.Disposable.from(
      vscode.commands.registerCommand("worktidy.ui.openTrashed", ({ file, size }: FileNode) =>
        this.documents.openTrashed(file, size),
      ),
      vscode.commands.registerCommand("worktidy.ui.saveTrashed", ({ file }: FileNode) => this.saveAs(file)),
    );
  }

  nodes(repositories: Repository[]): Node[] {
    if (repositories.flatMap(inTrash).length === 0) this.listings.clear();
    return byRepository(
      repositories,
      ({ root, trash, remains, unreadableTrash }) => [
        ...unreadableTrash.map((each) => unreadableNode(root, each)),
        ...[...trash, ...remains].map((operation) => this.operationNode(root, operation)),
      ],
      (repository) => ({
        description: dotted(heldBy([repository]), count(inTrash(repository).length, "cleanup")),
      }),
    );
  }

  /** The server overwrites nothing, so a file that the user chose to replace goes only once the new one is whole. */
  private async saveAs(file: TrashedFile): Promise<void> {
    const name = path.posix.basename(file.file);
    const folder = vscode.workspace.workspaceFolders?.[0]?.uri;
    const target = await vscode.window.showSaveDialog({
      title: "Save As",
      defaultUri: folder && vscode.Uri.joinPath(folder, name),
    });
    if (!target) return;
    const draft = path.join(path.dirname(target.fsPath), `.worktidy-${randomUUID()}`);
    try {
      if (target.scheme !== "file")
        throw new Error("Choose a folder on the machine that has the repository.");
      await this.session.request(Method.saveTrashed, { ...file, to: draft });
      await rename(draft, target.fsPath);
      void vscode.window.showInformationMessage(withoutLinks(`Saved ${target.fsPath}.`));
    } catch (error) {
      await rm(draft, { force: true }).catch(() => {});
      void vscode.window.showErrorMessage(withoutLinks(`${name} was not saved. ${(error as Error).message}`));
    }
  }

  /** A cleanup goes by its first row. If that is its only one, they share a line. */
  private operationNode(root: string, operation: Operation): Node {
    const { id, time, held, automatic, rows, markdown } = operation;
    const items = () => rows.map((row) => this.itemNode(root, operation, row));
    const isRestorable = rows.some(({ stage }) => stage !== "saved");
    const more = rows.length > 1 && `+${(rows.length - 1).toLocaleString("en")} more`;
    const leading = dotted(more, size(held));
    const facts = [leading, !isRestorable && STAGES.saved, age(time), automatic && "automatic"];
    const node = {
      root,
      operation,
      id: JSON.stringify([root, id]),
      ...labelled(rows[0]?.title ?? "", ...facts),
      contextValue: isRestorable ? "operation restorable" : "operation",
    };
    if (rows.length === 1) return { ...items()[0], ...node };
    return {
      ...node,
      tooltip: new vscode.MarkdownString(markdown),
      iconPath: new vscode.ThemeIcon(rows.every(({ stage }) => stage === "archived") ? "archive" : "history"),
      resourceUri: rows.some(({ work }) => work) ? HOLDS_WORK : undefined,
      collapsibleState: Collapsed,
      children: items,
    };
  }

  private itemNode(root: string, operation: Operation, trashed: TrashRow): Node {
    const { title, kind, work, stage } = trashed;
    const id = JSON.stringify([root, operation.id, operation.time, trashed.id, stage]);
    return {
      root,
      operation,
      trashed,
      id,
      ...labelled(title, size(trashed.size), STAGES[stage]),
      tooltip: new vscode.MarkdownString(trashed.markdown),
      iconPath: rowIcon({ kind, verdict: work ? "has-work" : undefined }),
      resourceUri: work ? HOLDS_WORK : undefined,
      contextValue: stage === "saved" ? "" : "restorable",
      collapsibleState: trashed.hasFiles ? Collapsed : None,
      children: () => this.fileNodes(id, { root, operation: operation.id, item: trashed.id }),
    };
  }

  /** The work comes first, and all else folds away. */
  private async fileNodes(id: string, item: Item): Promise<Node[]> {
    const listing = this.listings.get(id) ?? this.list(item);
    this.listings.set(id, listing);
    const files = await listing;
    if (!files) {
      this.listings.delete(id); // so that it is asked for again
      return [];
    }
    const nodes = (some: KeptFile[]) => some.map((file) => fileNode(item, file));
    const work = files.filter(({ kind }) => kind === "work");
    const others = files.filter(({ kind }) => kind !== "work");
    if (work.length === 0 || others.length === 0) return nodes(files);
    const folded: Node = {
      root: item.root,
      id: `${id} others`,
      label: count(others.length, "other file"),
      collapsibleState: Collapsed,
      children: () => nodes(others),
    };
    return [...nodes(work), folded];
  }

  private async list(item: Item): Promise<KeptFile[] | undefined> {
    return (await this.session.execute<{ files: KeptFile[] }>(Command.trashShow, item))?.files;
  }
}

function unreadableNode(root: string, { id, path: file, message, held }: UnreadableOperation): Node {
  return {
    root,
    operation: { id },
    label: "Unreadable cleanup",
    description: dotted(size(held), "may hold work"),
    tooltip: `${file}\n${message}`,
    iconPath: new vscode.ThemeIcon("error", new vscode.ThemeColor("problemsErrorIcon.foreground")),
    contextValue: "operation",
  };
}

function fileNode(item: Item, { name, kind, size: bytes }: KeptFile): FileNode {
  const folder = path.posix.dirname(name);
  const subject = { file: { ...item, file: name }, size: bytes };
  return {
    ...subject,
    root: item.root,
    label: path.posix.basename(name),
    description: dotted(size(bytes), folder !== "." && folder),
    tooltip: name,
    // With the name in its address, the file gets the icon of its type.
    iconPath: vscode.ThemeIcon.File,
    resourceUri: HOLDS_WORK.with({
      path: `/${name}`,
      ...(kind === "work" ? {} : { scheme: "worktidy-file" }),
    }),
    contextValue: "file",
    command: { command: "worktidy.ui.openTrashed", title: "Open", arguments: [subject] },
  };
}
