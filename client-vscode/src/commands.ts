// The commands of the palette and the views. Each works out its subject and forwards it to the server.
import * as vscode from "vscode";

import { showFailure } from "./failure";
import type { LossDocuments } from "./loss";
import { pickMany, pickOne, pickRoot } from "./pickers";
import { Command, type Item } from "./protocol";
import { type Row, verdictIcon } from "./rows";
import type { Session } from "./session";
import { dotted } from "./text";

/** From a view, a command gets the clicked row and the selection. From the palette it gets neither. */
type Handler = (row?: Row, selection?: Row[]) => Promise<unknown>;
type Subject = { root: string; item: Item };

export function registerCommands(session: Session, losses: LossDocuments): vscode.Disposable {
  const inRepository =
    (title: string, command: Command): Handler =>
    async (row) => {
      const root = row?.root ?? (await pickRoot(title, session.repositories));
      if (root) await session.execute(command, { root });
    };

  const jobs: Record<string, Handler> = {
    cleanupPhase: () => cleanupPhase(session),
    cleanupAll: inRepository("Clean up all", Command.cleanup),
    cleanupState: inRepository("Clean up state", Command.cleanupState),
    undo: inRepository("Undo last cleanup", Command.undo),
    remove: (row, selection) =>
      row ? remove(session, selected(row, selection), false) : pickAndRemove(session),
    forceRemove: (row, selection) => remove(session, selected(row, selection), true),
    close: (row) => close(session, row),
    start: () => start(session),
    freeSpace: () => freeSpace(session),
    refresh: () =>
      Promise.all(session.repositories.map(({ root }) => session.execute(Command.refresh, { root }))),
    cleanupGroup: async (row) =>
      row?.group && session.execute(Command.cleanup, { root: row.root, owner: row.group.owner }),
    restore: async (row) =>
      row?.operation && session.execute(Command.undo, { root: row.root, operation: row.operation.id }),
    deleteForGood: async (row) =>
      row?.operation &&
      session.execute(Command.trashEmpty, { root: row.root, operation: row.operation.id, force: true }),
    showLoss: async (row) => row?.item && losses.show(row.root, row.item),
    open: async (row) =>
      row?.item?.path &&
      vscode.commands.executeCommand("vscode.openFolder", vscode.Uri.file(row.item.path), {
        forceNewWindow: true,
      }),
  };

  // The server's own commands take the names without "ui".
  const register = (name: string, handler: Handler) =>
    vscode.commands.registerCommand(`worktidy.ui.${name}`, handler);
  return vscode.Disposable.from(
    ...Object.entries(jobs).map(([name, job]) =>
      register(name, async (row, selection) => (await isReady(session)) && job(row, selection)),
    ),
    register("showLog", () => showLog(session)),
    register("restart", () => restart(session)),
  );
}

async function isReady(session: Session): Promise<boolean> {
  const status = await session.settled();
  if (status.state !== "ready") void showFailure(status);
  else if (status.repositories.length === 0) tell("No folder here is in a git repository that can be read.");
  return session.repositories.length > 0;
}

function tell(message: string): void {
  void vscode.window.showInformationMessage(message);
}

/** A click outside the selection means only the clicked row. Rows are missing while the view is redrawn. */
function selected(row?: Row, selection: (Row | undefined)[] = []): Subject[] {
  const rows = row && selection.some((each) => each?.id === row.id) ? selection : [row];
  return rows.flatMap((each) => (each?.item ? [{ root: each.root, item: each.item }] : []));
}

/** Picker rows for the items that offer one of these actions. */
function offering(
  { repositories }: Session,
  ...actions: Item["actions"]
): (Subject & vscode.QuickPickItem)[] {
  return repositories.flatMap(({ root, name, groups }) =>
    groups.flatMap((group) =>
      group.items
        .filter((item) => actions.some((action) => item.actions.includes(action)))
        .map((item) => ({
          root,
          item,
          label: item.name,
          description: dotted(repositories.length > 1 && name, item.kind, group.label, item.reason),
          iconPath: verdictIcon(item),
        })),
    ),
  );
}

async function cleanupPhase(session: Session): Promise<void> {
  const { repositories } = session;
  const rows = repositories.flatMap(({ root, name, groups }) =>
    groups
      .filter(({ phase }) => phase !== null)
      .map(({ phase, label, description, items }) => ({
        root,
        phase,
        label,
        description: dotted(repositories.length > 1 && name, description),
        detail: items.map((item) => item.name).join(", "),
      })),
  );
  if (rows.length === 0) return tell("No phase has anything to clean.");
  const picked = await pickOne("Clean up phase", rows, "Which phase? You will see what goes before it does.");
  if (picked) await session.execute(Command.cleanupPhase, { root: picked.root, phase: picked.phase });
}

async function pickAndRemove(session: Session): Promise<void> {
  const rows = offering(session, "remove", "forceRemove");
  if (rows.length === 0) return tell("There is nothing to remove.");
  const picked = await pickMany("Remove", rows, "Tick what should go. You will see the plan before it does.");
  await remove(
    session,
    picked,
    picked.some(({ item }) => !item.actions.includes("remove")),
  );
}

async function remove(session: Session, subjects: Subject[], force: boolean): Promise<void> {
  for (const root of new Set(subjects.map((subject) => subject.root))) {
    const ids = subjects.filter((subject) => subject.root === root).map(({ item }) => item.id);
    await session.execute(Command.remove, { root, ids, force });
  }
}

async function close(session: Session, row?: Row): Promise<void> {
  const rows = offering(session, "close");
  if (rows.length === 0) return tell("There is no worktree to close.");
  const picked =
    row ?? (await pickOne("Close worktree", rows, "Which one should be squash-merged and cleaned up?"));
  if (picked?.item) await session.execute(Command.close, { root: picked.root, subject: picked.item.path });
}

async function start(session: Session): Promise<void> {
  const title = "Start worktree";
  const root = await pickRoot(title, session.repositories);
  if (!root) return;
  const kind = await pickOne(title, [
    { label: "For a phase", description: "registered in gsd-ralph's registry", plan: false },
    { label: "For the oldest pending plan", description: "recorded in claude-pilot's plan", plan: true },
  ]);
  if (!kind) return;
  if (kind.plan) return session.execute(Command.start, { root, plan: true });
  const phase = (await vscode.window.showInputBox({ title, prompt: "The phase, such as 3 or 3.1" }))?.trim();
  const name =
    phase && (await vscode.window.showInputBox({ title, prompt: "A name, such as login" }))?.trim();
  if (name) await session.execute(Command.start, { root, phase, name });
}

async function freeSpace(session: Session): Promise<void> {
  const title = "Free space";
  const root = await pickRoot(title, session.repositories);
  if (!root) return;
  const way = await pickOne(title, [
    {
      label: "Pack the trash, and slim finished worktrees",
      detail: "Drops only what can be made again, such as node_modules. Undo still works.",
      run: () => session.execute(Command.slim, { root }),
    },
    {
      label: "Empty the trash, but keep work",
      detail: "Ends the undo of what holds no work.",
      run: () => session.execute(Command.trashEmpty, { root }),
    },
    {
      label: "Empty the whole trash",
      detail: "Also deletes work that exists nowhere else. Archives stay.",
      run: () => session.execute(Command.trashEmpty, { root, force: true }),
    },
  ]);
  await way?.run();
}

/** The server's log file, or the client's channel when the server did not get that far. */
async function showLog(session: Session): Promise<void> {
  const file = await session.logFile();
  if (file) await vscode.window.showTextDocument(file);
  else session.log.show();
}

async function restart(session: Session): Promise<void> {
  const before = session.status;
  await session.restart();
  const after = session.status;
  // A new reason is reported as it arises.
  if ("reason" in before && "reason" in after && before.reason === after.reason) void showFailure(after);
}
