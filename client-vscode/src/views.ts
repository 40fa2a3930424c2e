// Keeps the two views, the badge and the status bar item in step with the session.
import * as vscode from "vscode";

import type { Documents } from "./documents";
import { Method, type Repository } from "./protocol";
import { inventoryNodes, marks, type Node } from "./rows";
import type { Session } from "./session";
import { count } from "./text";
import { heldBy, inTrash, Trash } from "./trash";

const AGE_TICK_MS = 60_000;

export function registerViews(
  session: Session,
  documents: Documents,
  memory: vscode.Memento,
): vscode.Disposable {
  const redraw = new vscode.EventEmitter<void>();
  const toggles = { byOwner: memory.get("byOwner", false), everywhere: memory.get("everywhere", false) };
  const trashed = new Trash(session, documents);
  const createView = (id: string, nodesOf: (repositories: Repository[]) => Node[], canSelectMany: boolean) =>
    vscode.window.createTreeView<Node>(id, {
      canSelectMany,
      treeDataProvider: {
        onDidChangeTreeData: redraw.event,
        getTreeItem: (node) => node,
        getChildren: (node) => (node ? node.children?.() : nodesOf(session.repositories)),
      },
    });
  const inventory = createView("worktidy.inventory", (all) => inventoryNodes(all, toggles.byOwner), true);
  const trash = createView("worktidy.trash", (all) => trashed.nodes(all), false);

  const statusBar = vscode.window.createStatusBarItem("cleanable", vscode.StatusBarAlignment.Left);
  statusBar.name = "Worktidy";
  statusBar.command = "worktidy.inventory.focus";

  function update() {
    const { repositories, status } = session;
    const near = repositories.filter(({ isElsewhere }) => !isElsewhere);
    const cleanable = sum(near.map((repository) => repository.cleanable));
    const withWork = sum(near.map((repository) => repository.withWork));
    const counts = [
      cleanable > 0 && `${cleanable.toLocaleString("en")} to clean`,
      withWork > 0 && `${withWork.toLocaleString("en")} with work`,
    ]
      .filter(Boolean)
      .join(", ");

    inventory.badge = {
      value: cleanable,
      tooltip: cleanable > 0 ? `${count(cleanable, "item")} to clean` : "",
    };
    inventory.description = toggles.everywhere ? "whole machine" : "";
    trash.description = heldBy(repositories);
    statusBar.text = `$(trash) ${counts}`;
    statusBar.accessibilityInformation = { label: `Worktidy: ${counts}` };
    statusBar.tooltip = near.map(({ name, summary }) => `${name}: ${summary}`).join("\n");
    if (counts) statusBar.show();
    else statusBar.hide();

    const state = status.state === "ready" && repositories.length === 0 ? "noRepository" : status.state;
    const hasTrash = repositories.flatMap(inTrash).length > 0;
    for (const [name, value] of Object.entries({ ...toggles, state, hasTrash })) {
      void vscode.commands.executeCommand("setContext", `worktidy.${name}`, value);
    }
    redraw.fire();
  }

  const isVisible = () => inventory.visible || trash.visible;
  function onVisibility() {
    session.announce(Method.wantSizes, {
      wanted: isVisible(),
      everywhere: isVisible() && toggles.everywhere,
    });
  }
  const toggle = (command: string, name: keyof typeof toggles, isOn: boolean) =>
    vscode.commands.registerCommand(`worktidy.ui.${command}`, async () => {
      toggles[name] = isOn;
      update();
      onVisibility();
      await memory.update(name, isOn);
      await vscode.commands.executeCommand("worktidy.inventory.focus");
    });
  const ticker = setInterval(() => redraw.fire(), AGE_TICK_MS);

  update();
  onVisibility();
  return vscode.Disposable.from(
    inventory,
    trash,
    statusBar,
    redraw,
    toggle("groupByOwner", "byOwner", true),
    toggle("groupByAction", "byOwner", false),
    toggle("showMachine", "everywhere", true),
    toggle("showWorkspace", "everywhere", false),
    trashed.register(),
    vscode.window.registerFileDecorationProvider(marks),
    session.onDidChange(update),
    inventory.onDidChangeVisibility(onVisibility),
    trash.onDidChangeVisibility(onVisibility),
    { dispose: () => clearInterval(ticker) },
  );
}

function sum(numbers: number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}
