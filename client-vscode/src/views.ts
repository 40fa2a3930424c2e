// Keeps the two views, the badge and the status bar item in step with the session.
import * as vscode from "vscode";

import { Method, type Repository } from "./protocol";
import { inventoryRows, type Row, trashRows } from "./rows";
import type { Session } from "./session";
import { count, size } from "./text";

const AGE_TICK_MS = 60_000;

export function registerViews(session: Session): vscode.Disposable {
  const redraw = new vscode.EventEmitter<void>();
  const createView = (id: string, rowsOf: (repositories: Repository[]) => Row[], canSelectMany: boolean) =>
    vscode.window.createTreeView<Row>(id, {
      canSelectMany,
      treeDataProvider: {
        onDidChangeTreeData: redraw.event,
        getTreeItem: (row) => row,
        getChildren: (row) => (row ? row.children?.() : rowsOf(session.repositories)),
      },
    });
  const inventory = createView("worktidy.inventory", inventoryRows, true);
  const trash = createView("worktidy.trash", trashRows, false);

  const statusBar = vscode.window.createStatusBarItem("cleanable", vscode.StatusBarAlignment.Left);
  statusBar.name = "Worktidy";
  statusBar.command = "worktidy.inventory.focus";

  function update() {
    const { repositories, status } = session;
    const cleanable = sum(repositories.map((repository) => repository.cleanable));
    const toClean = `${count(cleanable, "item")} to clean`;
    const held = sum(repositories.flatMap(({ trash }) => trash.map(({ held }) => held ?? 0)));

    inventory.badge = { value: cleanable, tooltip: cleanable > 0 ? toClean : "" };
    trash.description = held > 0 ? size(held) : "";
    statusBar.text = `$(trash) ${cleanable.toLocaleString("en")} to clean`;
    statusBar.accessibilityInformation = { label: `Worktidy: ${toClean}` };
    statusBar.tooltip = repositories.map(({ name, summary }) => `${name}: ${summary}`).join("\n");
    if (cleanable > 0) statusBar.show();
    else statusBar.hide();

    const state = status.state === "ready" && repositories.length === 0 ? "noRepository" : status.state;
    void vscode.commands.executeCommand("setContext", "worktidy.state", state);
    redraw.fire();
  }

  const isVisible = () => inventory.visible || trash.visible;
  function onVisibility() {
    session.announce(Method.wantSizes, { wanted: isVisible() });
  }
  const ticker = setInterval(() => redraw.fire(), AGE_TICK_MS);

  update();
  onVisibility();
  return vscode.Disposable.from(
    inventory,
    trash,
    statusBar,
    redraw,
    session.onDidChange(update),
    inventory.onDidChangeVisibility(onVisibility),
    trash.onDidChangeVisibility(onVisibility),
    { dispose: () => clearInterval(ticker) },
  );
}

function sum(numbers: number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}
