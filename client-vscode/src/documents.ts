// Read-only files from the server: both sides of a change, and the files in the trash.
// Each address says all that is needed to read it, so its tab works again after a reload.
import { createHash } from "node:crypto";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import * as vscode from "vscode";

import type { Address } from "./navigation";
import { type Change, type Details, Method, type TrashedFile } from "./protocol";
import type { Session } from "./session";

const SCHEME = "worktidy";
const ALL_CHANGES = "Worktidy: ";

type Side = Address & { layer: string; name: string; side: "before" | "after" };

export class Documents implements vscode.FileSystemProvider {
  private readonly changed = new vscode.EventEmitter<vscode.FileChangeEvent[]>();
  readonly onDidChangeFile = this.changed.event;
  /** Those of the details page, so that its diffs open at once. */
  private known?: Address & { changes: Change[] };
  private time = Date.now();

  constructor(private readonly session: Session) {}

  register(): vscode.Disposable {
    void closeAllChanges(); // VS Code restores that tab without its files
    const options = { isReadonly: true, isCaseSensitive: true };
    return vscode.workspace.registerFileSystemProvider(SCHEME, this, options);
  }

  /** Brings the row's open diffs up to date. */
  update(address: Address, changes: Change[]): void {
    const known = { ...address, changes };
    if (JSON.stringify(known) === JSON.stringify(this.known)) return;
    this.known = known;
    this.time = Date.now();
    const uris = changes.flatMap((change) => sidesOf(address, change));
    this.changed.fire(uris.map((uri) => ({ uri, type: vscode.FileChangeType.Changed })));
  }

  async showChange(address: Address, change: Change): Promise<void> {
    const title = `${path.posix.basename(change.name)} (${change.layer})`;
    const options = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true };
    await vscode.commands.executeCommand("vscode.diff", ...sidesOf(address, change), title, options);
  }

  async showAllChanges(address: Address, title: string, changes: Change[]): Promise<void> {
    const files = changes.map((change) => {
      const [before, after] = sidesOf(address, change);
      return [after, change.before === null ? undefined : before, change.after === null ? undefined : after];
    });
    await closeAllChanges();
    await vscode.commands.executeCommand("workbench.action.focusSecondEditorGroup");
    await vscode.commands.executeCommand("vscode.changes", ALL_CHANGES + title, files);
  }

  /** They would pass for the changes of the next row, or of one that has gone. */
  async closeChanges(): Promise<void> {
    await closeAllChanges();
    await closeTabs(
      ({ input }) => input instanceof vscode.TabInputTextDiff && input.modified.scheme === SCHEME,
    );
  }

  /** VS Code picks the editor. Its picture viewer cannot load an address that has a query, so this has none. */
  async openTrashed({ root, operation, item, file }: TrashedFile, size: number): Promise<void> {
    const authority = `${digest(root)}-${size}`;
    const uri = vscode.Uri.from({ scheme: SCHEME, authority, path: `/${operation}/${item}/${file}` });
    await vscode.commands.executeCommand("vscode.open", uri, { preserveFocus: true });
  }

  async stat(uri: vscode.Uri): Promise<vscode.FileStat> {
    const size = uri.authority ? Number(uri.authority.split("-")[1]) : (await this.readFile(uri)).length;
    return { type: vscode.FileType.File, ctime: 0, mtime: uri.authority ? 0 : this.time, size };
  }

  async readFile(uri: vscode.Uri): Promise<Uint8Array> {
    if (!uri.authority) return this.readSide(JSON.parse(uri.query) as Side);
    await this.session.settled();
    const repository = this.session.repositories.find(({ root }) => uri.authority.startsWith(digest(root)));
    const [, operation, item, ...file] = uri.path.split("/");
    if (!repository || !operation || !item) throw vscode.FileSystemError.FileNotFound(uri);
    return this.readTrashed({ root: repository.root, operation, item, file: file.join("/") });
  }

  private async readSide({ root, id, layer, name, side }: Side): Promise<Uint8Array> {
    const isKnown = this.known?.root === root && this.known.id === id;
    const found = isKnown
      ? this.known
      : await this.session.request<Details | null>(Method.details, { root, id });
    const change = found?.changes.find((each) => each.layer === layer && each.name === name);
    if (!change) throw vscode.FileSystemError.FileNotFound(name);
    return Buffer.from(change[side] ?? "");
  }

  private async readTrashed(trashed: TrashedFile): Promise<Uint8Array> {
    const folder = await mkdtemp(path.join(tmpdir(), "worktidy-"));
    try {
      const to = path.join(folder, "file");
      await this.session.request(Method.saveTrashed, { ...trashed, to });
      return await readFile(to);
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  }

  watch = () => new vscode.Disposable(() => {});
  readDirectory = () => [];
  createDirectory = refuse;
  writeFile = refuse;
  delete = refuse;
  rename = refuse;
}

function refuse(uri: vscode.Uri): never {
  throw vscode.FileSystemError.NoPermissions(uri);
}

function digest(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 16);
}

function sidesOf({ root, id }: Address, { layer, name }: Change): vscode.Uri[] {
  return (["before", "after"] as const).map((side) => {
    const query = JSON.stringify({ root, id, layer, name, side } satisfies Side);
    return vscode.Uri.from({ scheme: SCHEME, path: `/${layer}/${name}`, query });
  });
}

/** The stable API knows the tab of several diffs only by its label. */
function closeAllChanges(): Promise<void> {
  return closeTabs(({ label, isDirty }) => !isDirty && label.startsWith(ALL_CHANGES));
}

async function closeTabs(isMeant: (tab: vscode.Tab) => boolean): Promise<void> {
  const { tabGroups } = vscode.window;
  await tabGroups.close(tabGroups.all.flatMap(({ tabs }) => tabs).filter(isMeant), true);
}
