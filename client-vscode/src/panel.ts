// An editor tab that shows a page. webview/page.ts draws it.
import * as vscode from "vscode";

import type { FromPage, Page, ToPage } from "../webview/messages";
import { showDetails } from "./navigation";
import { shortened } from "./text";

const LONGEST_TAB = 32;
const PAGES_KEPT = 10;

export interface Listeners {
  onButton?: (id: string) => unknown;
  onChange?: (index: number) => unknown;
}

export class Panel {
  /** The newest first. A click may come from a page that has just been replaced. */
  private pages: (ToPage & Listeners)[] = [];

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
    const [before, ...older] = this.pages;
    const isSame = before !== undefined && JSON.stringify(before.page) === JSON.stringify(page);
    const shown = { page, serial: (before?.serial ?? 0) + Number(!isSame), ...listeners };
    this.pages = [shown, ...(isSame ? older : this.pages)].slice(0, PAGES_KEPT);
    if (isSame) return;
    this.tab.title = shortened(page.title, LONGEST_TAB);
    this.post();
  }

  private post(): void {
    const { page, serial } = this.pages[0] ?? {};
    if (page) void this.tab.webview.postMessage({ page, serial });
  }

  private async receive(message: FromPage): Promise<unknown> {
    if (message === "ready") return this.post();
    const [current] = this.pages;
    const clicked = this.pages.find(({ serial }) => serial === message.serial);
    if (!current || !clicked) return;
    const { page, onChange } = clicked;
    if ("button" in message) return offer(page) === offer(current.page) && current.onButton?.(message.button);
    const entry = page.sections?.find(({ id }) => id === message.section)?.entries[message.entry];
    if (!entry) return;
    if (entry.row) return showDetails(entry.row);
    if (entry.change !== null) return onChange?.(entry.change);
    await vscode.env.clipboard.writeText(entry.description);
    vscode.window.setStatusBarMessage("Copied the command", 3000);
  }
}

/** What the user agrees to by pressing a button. If it has changed since, the press does nothing. */
function offer({ subject, banner, buttons }: Page): string {
  return JSON.stringify([subject, banner.tone, buttons[0]]);
}
