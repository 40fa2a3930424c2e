// All about one row: what `show` says, beside its changes in VS Code's diff editor.
import * as vscode from "vscode";

import { type Documents, SCHEME } from "./documents";
import type { Row } from "./protocol";
import type { Node } from "./rows";
import type { Session } from "./session";

type Address = { root: string; id: string };

const SHOW = "worktidy.ui.show";
const LANGUAGE = "worktidy-report";
const CHANGES = "Worktidy: ";
const LENSES: Record<Row["actions"][number], string> = {
  remove: "Remove",
  forceRemove: "Force remove",
  archive: "Archive",
  open: "Open in new window",
  close: "Merge and close",
};

export async function showDetails(address: Address): Promise<void> {
  await vscode.commands.executeCommand(SHOW, address);
}

export function registerDetails(session: Session, documents: Documents): vscode.Disposable {
  let wanted: Address | undefined;
  let shown: (Address & { report: vscode.Uri; verdict?: Row["verdict"] }) | undefined;
  let drawing = Promise.resolve();
  const lensesChanged = new vscode.EventEmitter<void>();
  const rowAt = ({ root, id }: Address) =>
    session.repositories.find((each) => each.root === root)?.rows.find((row) => row.id === id);

  async function show(address: Address, keepsFocus = false): Promise<void> {
    if (wanted !== address) return; // a later click has overtaken it
    const options = { location: { viewId: "worktidy.inventory" } };
    const loss = await vscode.window.withProgress(options, () => session.loss(address.root, address.id));
    if (!loss || wanted !== address) return;

    await closeOwnTabs();
    const put = documents.shelf("details");
    const title = (loss.text.split("\n", 1)[0] ?? "").replaceAll("/", "\u2215").slice(0, 60);
    shown = { ...address, report: put(title, loss.text), verdict: rowAt(address)?.verdict };
    const report = await vscode.workspace.openTextDocument(shown.report);
    await vscode.languages.setTextDocumentLanguage(report, LANGUAGE);
    await vscode.window.showTextDocument(report, { viewColumn: vscode.ViewColumn.One, preview: true });
    if (loss.changes.length > 0) {
      const files = loss.changes.map(({ layer, name, before, after }) => {
        const sides = [before, after].map((text) =>
          text === null ? undefined : put(`${layer}/${name}`, text),
        );
        return [sides[1] ?? sides[0], ...sides];
      });
      await vscode.commands.executeCommand("workbench.action.focusSecondEditorGroup");
      await vscode.commands.executeCommand("vscode.changes", CHANGES + title, files);
    }
    if (keepsFocus) await vscode.commands.executeCommand("worktidy.inventory.focus");
  }

  function enqueue(address: Address, keepsFocus?: boolean): Promise<void> {
    wanted = address;
    const next = () => show(address, keepsFocus);
    return (drawing = drawing.then(next, next));
  }

  return vscode.Disposable.from(
    lensesChanged,
    vscode.commands.registerCommand(SHOW, enqueue),
    vscode.commands.registerCommand(
      "worktidy.ui.showLoss",
      (node?: Node) => node?.row && enqueue({ root: node.root, id: node.row.id }),
    ),
    session.onDidChange(({ state }) => {
      lensesChanged.fire();
      if (state !== "ready" || !shown?.verdict) return;
      const now = rowAt(shown)?.verdict;
      if (now && (shown.verdict !== "safe" || now === "safe")) return;
      shown = undefined; // it has gone, or its report would be a stale "safe"
      void closeOwnTabs();
    }),
    vscode.languages.registerCodeLensProvider(LANGUAGE, {
      onDidChangeCodeLenses: lensesChanged.event,
      provideCodeLenses: ({ uri }) => {
        const row = shown?.report.query === uri.query ? rowAt(shown) : undefined;
        if (!shown || !row) return [];
        const { root } = shown;
        const node: Node = { root, row, subjects: () => [{ root, row }] };
        return row.actions.map((action) => {
          const command = { title: LENSES[action], command: `worktidy.ui.${action}`, arguments: [node] };
          return new vscode.CodeLens(new vscode.Range(0, 0, 0, 0), command);
        });
      },
    }),
  );
}

/** The stable API knows the diff editor's tab only by its label. */
async function closeOwnTabs(): Promise<void> {
  const tabs = vscode.window.tabGroups.all
    .flatMap((group) => group.tabs)
    .filter(({ input, label, isDirty }) =>
      input instanceof vscode.TabInputText
        ? input.uri.scheme === SCHEME && input.uri.authority === "details"
        : !isDirty && label.startsWith(CHANGES),
    );
  await vscode.window.tabGroups.close(tabs, true);
}
