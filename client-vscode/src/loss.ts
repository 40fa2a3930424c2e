// Shows what exists only in one item, as a read-only diff.
import * as vscode from "vscode";

import type { Item } from "./protocol";
import type { Session } from "./session";

const SCHEME = "worktidy-loss";

export class LossDocuments implements vscode.TextDocumentContentProvider {
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;

  constructor(private readonly session: Session) {}

  register(): vscode.Disposable {
    return vscode.workspace.registerTextDocumentContentProvider(SCHEME, this);
  }

  async show(root: string, { id, name }: Item): Promise<void> {
    const uri = vscode.Uri.from({
      scheme: SCHEME,
      path: `/Only in ${name.replaceAll("/", "\u2215")}.diff`,
      query: JSON.stringify([root, id]),
    });
    // VS Code keeps the text from an earlier look.
    this.changed.fire(uri);
    await vscode.window.showTextDocument(uri);
  }

  async provideTextDocumentContent(uri: vscode.Uri): Promise<string> {
    const [root, id] = JSON.parse(uri.query) as [string, string];
    await this.session.settled();
    try {
      return (await this.session.loss(root, id)) ?? "Worktidy's server is not running.";
    } catch (error) {
      return (error as Error).message;
    }
  }
}
