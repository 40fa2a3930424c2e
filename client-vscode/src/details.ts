// The details page: whether one row can go and why, its buttons, and all that it holds.
import * as vscode from "vscode";

import type { Page } from "../webview/messages";
import type { Documents } from "./documents";
import { type Address, SHOW_DETAILS, type ShowOptions } from "./navigation";
import { Panel } from "./panel";
import { Command, type Details, Method, type Row } from "./protocol";
import { KIND_ICONS, type Node, VERDICTS } from "./rows";
import type { Session } from "./session";

const TYPE = "worktidy.details";
/** The server does not watch inside a worktree that is still in use, so a visible page reads again. */
const LEAST_PAUSE_MS = 4000;
const PAUSE_PER_READING = 10;
const BUTTONS: Record<Row["actions"][number], { icon: string; title: string }> = {
  remove: { icon: "trash", title: "Remove" },
  forceRemove: { icon: "trash", title: "Force remove" },
  stop: { icon: "debug-stop", title: "Stop and remove" },
  archive: { icon: "archive", title: "Archive" },
  open: { icon: "empty-window", title: "Open in new window" },
  close: { icon: "git-merge", title: "Merge and close" },
};

export function registerDetails(
  session: Session,
  documents: Documents,
  extension: vscode.Uri,
): vscode.Disposable {
  let panel: Panel | undefined;
  let page: DetailsPage | undefined;

  function adopt(adopted: Panel): Panel {
    panel?.tab.dispose();
    adopted.tab.onDidChangeViewState(() => void page?.read());
    adopted.tab.onDidDispose(() => {
      page?.dispose();
      panel = page = undefined;
    });
    return (panel = adopted);
  }

  async function show({ root, id }: Address, { keepsFocus, withChanges }: ShowOptions = {}): Promise<void> {
    const shown = panel ?? adopt(Panel.open(TYPE, extension));
    if (page?.address.root !== root || page.address.id !== id) {
      page?.dispose();
      page = new DetailsPage({ root, id }, shown, session, documents);
      void documents.closeChanges();
    }
    const wanted = page;
    // A page takes the focus late, and would draw the changes into its own editor group.
    shown.tab.reveal(undefined, keepsFocus ?? withChanges);
    await wanted.read();
    if (withChanges && wanted === page) await wanted.showAllChanges();
  }

  return vscode.Disposable.from(
    vscode.commands.registerCommand(SHOW_DETAILS, show),
    vscode.commands.registerCommand(
      "worktidy.ui.showLoss",
      (node?: Node) => node?.row && show({ root: node.root, id: node.row.id }, { withChanges: true }),
    ),
    vscode.window.registerWebviewPanelSerializer(TYPE, {
      async deserializeWebviewPanel(tab, state?: { subject: Address }) {
        if (!state || panel) return void tab.dispose();
        page = new DetailsPage(state.subject, adopt(new Panel(tab, extension)), session, documents);
        await Promise.resolve(void page.read());
      },
    }),
    session.onDidChange(() => page?.followInventory()),
  );
}

/** Shows the inventory's row at once, and the rest when the server has read it. */
class DetailsPage {
  /** From the inventory or from the last reading, whichever came later. */
  private row?: Row;
  private listed?: string;
  /** Undefined until it is read, and null if the item has gone. */
  private details?: Details | null;
  private failure?: string;
  private reading = Promise.resolve();
  private isQueued = false;
  private isDisposed = false;
  private timer?: NodeJS.Timeout;

  constructor(
    readonly address: Address,
    private readonly panel: Panel,
    private readonly session: Session,
    private readonly documents: Documents,
  ) {
    this.takeListedRow();
    this.draw();
  }

  dispose(): void {
    this.isDisposed = true;
    clearTimeout(this.timer);
  }

  followInventory(): void {
    if (this.takeListedRow() || this.failure) void this.read();
    this.draw();
  }

  /** Calls that overlap collapse into one more reading. */
  read(): Promise<void> {
    if (!this.isQueued) this.reading = this.reading.then(() => this.readNow());
    this.isQueued = true;
    return this.reading;
  }

  async showAllChanges(): Promise<void> {
    if (!this.details?.changes.length) return;
    await this.documents.showAllChanges(this.address, this.details.row.title, this.details.changes);
  }

  private get repository() {
    return this.session.repositories.find(({ root }) => root === this.address.root);
  }

  /** Tells whether the inventory's row has changed. */
  private takeListedRow(): boolean {
    const row = this.repository?.rows.find(({ id }) => id === this.address.id);
    const listed = JSON.stringify(row);
    if (listed === this.listed) return false;
    this.listed = listed;
    this.row = row ?? (this.row && { ...this.row, actions: [] });
    return true;
  }

  private async readNow(): Promise<void> {
    this.isQueued = false;
    clearTimeout(this.timer);
    if (this.isDisposed || !this.panel.tab.visible) return;
    const began = Date.now();
    try {
      this.details = await this.session.request<Details | null>(Method.details, this.address);
      this.row = this.details?.row ?? this.row;
      this.failure = undefined;
    } catch (error) {
      this.failure = (error as Error).message;
    }
    if (this.isDisposed) return;
    this.draw();
    if (this.details === null) return this.documents.closeChanges();
    if (this.details) this.documents.update(this.address, this.details.changes);
    const pause = Math.max(LEAST_PAUSE_MS, PAUSE_PER_READING * (Date.now() - began));
    this.timer = setTimeout(() => void this.read(), pause);
  }

  private draw(): void {
    const { address, row, details } = this;
    const labels = [
      { icon: "repo", text: this.repository?.name ?? "" },
      { icon: KIND_ICONS[row?.kind ?? "worktree"], text: row?.name ?? "" },
      { icon: "git-branch", text: (row?.kind === "worktree" && row.branch) || "" },
    ].filter(({ text }) => text);
    const page = { subject: address, title: row?.title ?? "Details", labels, ...this.body() };
    this.panel.show(page, {
      onButton: (id) => this.press(id),
      onChange: (index) =>
        details?.changes[index] && this.documents.showChange(address, details.changes[index]),
    });
  }

  private body(): Pick<Page, "banner" | "buttons" | "sections"> {
    const { row, details, failure } = this;
    const only = (icon: string, tone: string, text: string, buttons: Page["buttons"] = []) => ({
      banner: { icon, tone, text },
      buttons,
      sections: [],
    });
    if (failure) return only("error", "caution", failure);
    if (details === null && this.listed === undefined) {
      const restore = { id: "restore", icon: "discard", title: "Restore" };
      return this.trashedBy()
        ? only("trash", "plain", "This is now in the trash.", [restore])
        : only("circle-slash", "plain", "This no longer exists.");
    }
    if (!row) return only("ellipsis", "plain", "Waiting for the server…");
    const { icon, tone } = VERDICTS[row.verdict];
    const buttons: Page["buttons"] = row.actions.map((id) => ({ id, ...BUTTONS[id] }));
    if (details?.changes.length) buttons.push({ id: "changes", icon: "diff-multiple", title: "All changes" });
    return { banner: { icon, tone, text: row.conclusion }, buttons, sections: details?.sections ?? null };
  }

  private trashedBy() {
    const isIt = ({ id, stage }: { id: string; stage: string }) =>
      id === this.address.id && stage !== "saved";
    return this.repository?.trash.find(({ rows }) => rows.some(isIt));
  }

  private async press(button: string): Promise<unknown> {
    const { address, row } = this;
    const { root, id } = address;
    if (button === "changes") return this.showAllChanges();
    if (button === "restore") {
      return this.session.execute(Command.undo, { root, operation: this.trashedBy()?.id, only: id });
    }
    if (!row?.actions.some((action) => action === button)) return;
    const node: Node = { root, row, subjects: () => [{ root, row }] };
    return vscode.commands.executeCommand(`worktidy.ui.${button}`, node);
  }
}
