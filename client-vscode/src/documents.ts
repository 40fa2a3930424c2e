// Read-only documents whose texts came from the server.
import * as vscode from "vscode";

export const SCHEME = "worktidy";

export class Documents implements vscode.TextDocumentContentProvider {
  private readonly shelves = new Map<string, Map<string, string>>();
  private serial = 0;

  register(): vscode.Disposable {
    return vscode.workspace.registerTextDocumentContentProvider(SCHEME, this);
  }

  /** Lets go of what the shelf held. Each text gets a new address, since VS Code keeps what it has read. */
  shelf(name: string): (path: string, text: string) => vscode.Uri {
    const texts = new Map<string, string>();
    this.shelves.set(name, texts);
    return (path, text) => {
      const query = `${Date.now()}-${this.serial++}`;
      texts.set(query, text);
      return vscode.Uri.from({ scheme: SCHEME, authority: name, path: `/${path}`, query });
    };
  }

  provideTextDocumentContent({ authority, query }: vscode.Uri): string {
    return this.shelves.get(authority)?.get(query) ?? "This is out of date. Click its row to see it again.";
  }
}
