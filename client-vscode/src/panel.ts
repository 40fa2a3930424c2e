// An editor tab that shows a page. webview/page.ts draws it.
import * as vscode from "vscode";

import type { FromPage, Page, ToPage } from "../webview/messages";
import { showDetails } from "./navigation";
import { shortened } from "./text";

const LONGEST_TAB = 32;

export interface Listeners {
  onButton?: (id: string) => unknown;
  onChange?: (index: number) => unknown;
}

export class Panel {
  private shown?: ToPage & Listeners;

  constructor(
    readonly tab: vscode.WebviewPanel,
    extension: vscode.Uri,
  ) {
    const { webview } = tab;
    const folder = vscode.Uri.joinPath(extension, "webview");
    const file = (name: string) => webview.asWebviewUri(vscode.Uri.joinPath(folder, name)).toString();
    const own = webview.cspSource;
    webview.options = { enableScripts: true, enableForms: false, localResourceRoots: [folder] };
    webview.onDidReceiveMessage((message: FromPage) => this.receive(message));
    webview.html = `<!doctype html><html lang="en"><head>
      <meta http-equiv="Content-Security-Policy"
        content="default-src 'none'; base-uri 'none'; script-src ${own}; style-src ${own}; font-src ${own}">
      <link rel="stylesheet" href="${file("page.css")}">
      <script defer src="${file("page.js")}"></script>
      </head><body></body></html>`;
  }

  static open(type: string, extension: vscode.Uri): Panel {
    const where = { viewColumn: vscode.ViewColumn.One, preserveFocus: true };
    return new Panel(
      vscode.window.createWebviewPanel(type, "", where, { enableFindWidget: true }),
      extension,
    );
  }

  show(page: Page, listeners: Listeners = {}): void {
    const before = this.shown;
    const isSame = before !== undefined && JSON.stringify(before.page) === JSON.stringify(page);
    this.shown = { page, serial: (before?.serial ?? 0) + Number(!isSame), ...listeners };
    if (isSame) return;
    this.tab.title = shortened(page.title, LONGEST_TAB);
    this.post();
  }

  private post(): void {
    const { page, serial } = this.shown ?? {};
    if (page) void this.tab.webview.postMessage({ page, serial });
  }

  private async receive(message: FromPage): Promise<unknown> {
    if (message === "ready") return this.post();
    if (message.serial !== this.shown?.serial) return;
    const { page, onButton, onChange } = this.shown;
    if ("button" in message) return onButton?.(message.button);
    const entry = page.sections?.find(({ id }) => id === message.section)?.entries[message.entry];
    if (!entry) return;
    if (entry.row) return showDetails(entry.row);
    if (entry.change !== null) return onChange?.(entry.change);
    await vscode.env.clipboard.writeText(entry.description);
    vscode.window.setStatusBarMessage("Copied the command", 3000);
  }
}
