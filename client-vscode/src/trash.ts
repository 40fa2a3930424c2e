// The nodes of the Trash view: operations, their items, and the items' files.
import path from "node:path";
import * as vscode from "vscode";

import type { Documents } from "./documents";
import { Command, type Operation, type Repository, type TrashRow } from "./protocol";
import { byRepository, HOLDS_WORK, type Node, rowIcon } from "./rows";
import type { Session } from "./session";
import { age, count, dotted, size } from "./text";

type Address = { root: string; operation: string; item: string };
type KeptFile = { name: string; kind: string; size: number };

export const OPEN_FILE = "worktidy.ui.openTrashed";
const { Collapsed, None } = vscode.TreeItemCollapsibleState;

export class Trash {
  /** By node. The view is redrawn far more often than an item changes. */
  private readonly listings = new Map<string, Promise<KeptFile[]>>();

  constructor(
    private readonly session: Session,
    private readonly documents: Documents,
  ) {}

  nodes(repositories: Repository[]): Node[] {
    if (repositories.every(({ trash }) => trash.length === 0)) this.listings.clear();
    return byRepository(
      repositories,
      ({ root, trash }) => trash.map((operation) => this.operationNode(root, operation)),
      ({ trash }) => ({ description: count(trash.length, "cleanup") }),
    );
  }

  async open(address: Address, file: string): Promise<void> {
    type Content = { encoding: string; content: string };
    const got = await this.session.execute<Content>(Command.trashGet, { ...address, file });
    if (!got) return;
    const text =
      got.encoding === "utf-8" ? got.content : "This file is binary. Restore its item to get it back.";
    await vscode.window.showTextDocument(this.documents.shelf("trash")(file, text), { preserveFocus: true });
  }

  private operationNode(root: string, operation: Operation): Node {
    const { id, title, time, held, automatic, rows } = operation;
    const withWork = rows.filter(({ work }) => work).length;
    const facts = dotted(
      withWork > 0 && `${withWork} with work`,
      count(rows.length, "item"),
      size(held),
      age(time),
    );
    return {
      root,
      operation,
      id: JSON.stringify([root, id]),
      // An archive's own title has only the folders' names.
      label: rows.every(({ stage }) => stage === "archived")
        ? `Archive ${rows.map((row) => row.title).join(", ")}`
        : title,
      description: dotted(facts, automatic && "automatic"),
      tooltip: `${title}\n${facts}\n${new Date(time).toLocaleString()}`,
      iconPath: new vscode.ThemeIcon("history"),
      resourceUri: withWork > 0 ? HOLDS_WORK : undefined,
      contextValue: "operation",
      collapsibleState: Collapsed,
      children: () => rows.map((row) => this.itemNode(root, operation, row)),
    };
  }

  private itemNode(root: string, operation: Operation, trashed: TrashRow): Node {
    const { title, name, kind, work, stage } = trashed;
    const id = JSON.stringify([root, operation.id, operation.time, trashed.id, stage]);
    const description = dotted(work && "holds work", stage !== "trashed" && stage, name);
    return {
      root,
      operation,
      trashed,
      id,
      label: title,
      description,
      tooltip: [title, description, work].filter(Boolean).join("\n"),
      iconPath: rowIcon({ kind, verdict: work ? "has-work" : undefined }),
      resourceUri: work ? HOLDS_WORK : undefined,
      contextValue: "trashed",
      collapsibleState: trashed.hasFiles ? Collapsed : None,
      children: () => this.fileNodes(id, { root, operation: operation.id, item: trashed.id }),
    };
  }

  /** The work comes first, and all else folds away. */
  private async fileNodes(id: string, address: Address): Promise<Node[]> {
    const listing = this.listings.get(id) ?? this.list(address);
    this.listings.set(id, listing);
    const files = await listing;
    const others = files.filter(({ kind }) => kind !== "work");
    const folded: Node = {
      root: address.root,
      id: `${id} others`,
      label: count(others.length, others.length < files.length ? "other file" : "file"),
      collapsibleState: Collapsed,
      children: () => others.map((file) => fileNode(address, file)),
    };
    const work = files.filter(({ kind }) => kind === "work").map((file) => fileNode(address, file));
    return others.length > 0 ? [...work, folded] : work;
  }

  private async list(address: Address): Promise<KeptFile[]> {
    return (await this.session.execute<{ files: KeptFile[] }>(Command.trashShow, address))?.files ?? [];
  }
}

function fileNode(address: Address, file: KeptFile): Node {
  const folder = path.posix.dirname(file.name);
  return {
    root: address.root,
    label: path.posix.basename(file.name),
    description: dotted(folder !== "." && folder, size(file.size), file.kind),
    tooltip: file.name,
    iconPath: new vscode.ThemeIcon("file"),
    resourceUri: file.kind === "work" ? HOLDS_WORK : undefined,
    command: { command: OPEN_FILE, title: "Open", arguments: [address, file.name] },
  };
}
