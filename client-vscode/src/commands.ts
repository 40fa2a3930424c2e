// The commands of the palette and the views. Each works out its subject and forwards it to the server.
import { basename } from "node:path";

import * as vscode from "vscode";

import { showFailure } from "./failure";
import { openFolder } from "./navigation";
import { pickMany, pickOne, pickRoot } from "./pickers";
import { Command, type Row } from "./protocol";
import { type Node, rowIcon, type Subject } from "./rows";
import type { Session } from "./session";
import { dotted, size } from "./text";

/** From a row, a command gets that row and the selection. From the palette it gets neither. */
type Handler = (node?: Node, selection?: Node[]) => Promise<unknown>;

export function registerCommands(session: Session): vscode.Disposable {
  const cleanUp: Handler = (node, selection) => remove(session, selected(node, selection), true);
  const refreshWith = (options: object) => () =>
    Promise.all(
      session.repositories.map(({ root }) => session.execute(Command.refresh, { root, ...options })),
    );
  const refresh = refreshWith({});

  // A view's title button gets the row that was clicked last, so those commands take no argument.
  const jobs: Record<string, Handler> = {
    cleanupPhase: () => cleanupPhase(session),
    cleanupAll: () => cleanupAll(session),
    // Without a root, these two cover every repository that the view shows.
    deepClean: () => session.execute(Command.cleanup, { deep: true }),
    undo: () => session.execute(Command.undo, {}),
    start: () => start(session),
    freeSpace: () => freeSpace(session),
    refresh,
    checkAgain: refresh,
    fetch: refreshWith({ fetch: true }),
    pullRequests: refreshWith({ pullRequests: true }),
    cleanupState: async (node) => {
      const root = node?.root ?? (await pickRoot("Clean up state", session.repositories));
      if (root) await session.execute(Command.cleanupState, { root });
    },
    cleanupGroup: cleanUp,
    choose: (node, selection) => pickAndRemove(session, "Remove", selected(node, selection)),
    remove: (node, selection) => removeSelection(session, node, selection, "remove"),
    forceRemove: (node, selection) => removeSelection(session, node, selection, "forceRemove"),
    stop: async (node) =>
      node?.row && session.execute(Command.remove, { root: node.root, ids: [node.row.id], stop: true }),
    archive: (node, selection) => archive(session, node, selection),
    close: (node) => close(session, node),
    open: async (node) => node?.row?.path && openFolder(node.row.path),
    restore: async (node) =>
      node?.operation &&
      session.execute(Command.undo, {
        root: node.root,
        operation: node.operation.id,
        only: node.trashed?.id,
      }),
    deleteForGood: async (node) =>
      node?.operation &&
      session.execute(Command.trashEmpty, { root: node.root, operation: node.operation.id, force: true }),
  };

  // The server's own commands take the names without "ui".
  const register = (name: string, handler: Handler) =>
    vscode.commands.registerCommand(`worktidy.ui.${name}`, handler);
  return vscode.Disposable.from(
    ...Object.entries(jobs).map(([name, job]) =>
      register(name, async (node, selection) => (await isReady(session)) && job(node, selection)),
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
function selectedNodes(node?: Node, selection: (Node | undefined)[] = []): Node[] {
  const nodes = node && selection.some((each) => each?.id === node.id) ? selection : [node];
  return nodes.filter((each) => each !== undefined);
}

function selected(node?: Node, selection?: Node[]): Subject[] {
  return distinct(selectedNodes(node, selection).flatMap((each) => each.subjects?.() ?? []));
}

function distinct(subjects: Subject[]): Subject[] {
  return [...new Map(subjects.map((subject) => [subject.row.ticket, subject])).values()];
}

function everything({ repositories }: Session): Subject[] {
  return repositories.flatMap(({ root, rows }) => rows.map((row) => ({ root, row })));
}

function offering(subjects: Subject[], ...actions: Row["actions"]): Subject[] {
  return subjects.filter(({ row }) => actions.some((action) => row.actions.includes(action)));
}

/** The largest worktrees come first, and the many branches last. */
function choices({ repositories }: Session, subjects: Subject[]): (Subject & vscode.QuickPickItem)[] {
  const names = new Map(repositories.length > 1 ? repositories.map(({ root, name }) => [root, name]) : []);
  const rank = ({ row }: Subject) => 2 * Number(row.kind === "branch") + Number(!row.isReady);
  return [...subjects]
    .sort((one, other) => rank(one) - rank(other) || (other.row.size ?? 0) - (one.row.size ?? 0))
    .map(({ root, row }) => ({
      root,
      row,
      label: row.title,
      description: dotted(names.get(root), row.name !== row.title && row.name, size(row.size), row.reason),
      iconPath: rowIcon(row),
      picked: row.isReady,
    }));
}

async function remove(session: Session, subjects: Subject[], onlySafe = false): Promise<void> {
  const rows = subjects.map(({ row }) => row.ticket);
  if (rows.length > 0) await session.execute(Command.rowsRemove, { root: subjects[0]?.root, rows, onlySafe });
}

async function pickAndRemove(session: Session, title: string, subjects: Subject[]): Promise<void> {
  if (subjects.length === 0) return tell("Nothing to clean.");
  const removable = offering(subjects, "remove", "forceRemove");
  // The server says why each one stays.
  if (removable.length === 0) return remove(session, subjects, true);
  const hint = "What is safe comes ticked. You will see the plan next.";
  await remove(session, await pickMany(title, choices(session, removable), hint));
}

/** Force and "not finished" are never waived for a row that was only swept up in a selection. */
async function removeSelection(
  session: Session,
  node: Node | undefined,
  selection: Node[] | undefined,
  action: "remove" | "forceRemove",
): Promise<void> {
  const subjects = node ? selected(node, selection) : everything(session);
  const areAlike = subjects.every(({ row }) => row.isReady);
  const isOneRow = subjects.length === 1 && offering(subjects, action).length === 1;
  if (node && (areAlike || isOneRow)) await remove(session, subjects);
  else await pickAndRemove(session, "Remove", subjects);
}

async function cleanupAll(session: Session): Promise<void> {
  const all = everything(session);
  const safe = all.filter(({ row }) => row.verdict === "safe");
  if (safe.length === 0 && all.length > 0) await remove(session, all, true);
  else await pickAndRemove(session, "Clean up all", safe);
}

async function archive(session: Session, node?: Node, selection?: Node[]): Promise<void> {
  const meant = selectedNodes(node, selection).flatMap(({ section, subjects }) =>
    (subjects?.() ?? []).filter(({ row }) => section?.action !== "archive" || row.verdict === "has-work"),
  );
  let subjects = offering(node ? distinct(meant) : everything(session), "archive");
  if (subjects.length === 0) return tell("Only a worktree or folder that is not in use can be archived.");
  if (!node) {
    const rows = choices(session, subjects).map((choice) => ({ ...choice, picked: false }));
    subjects = await pickMany("Archive", rows, "Each is saved with all its work, and its branch stays.");
  }
  const rows = subjects.map(({ row }) => row.ticket);
  if (rows.length > 0) await session.execute(Command.rowsArchive, { root: subjects[0]?.root, rows });
}

/** Phases that are read around a damaged registry may be wrong, so its repair is offered in their place. */
async function cleanupPhase(session: Session): Promise<void> {
  const { repositories } = session;
  const named = (name: string) => repositories.length > 1 && name;
  const repairs = repositories.flatMap(({ root, name, problems }) =>
    problems
      .filter(({ isRepairable }) => isRepairable)
      .map(({ path, message }) => ({
        label: "Repair the registry",
        description: dotted(named(name), "it is damaged, so its phases are not known"),
        detail: `${basename(path)}: ${message}`,
        iconPath: new vscode.ThemeIcon("error"),
        run: () => session.execute(Command.registryRepair, { root }),
      })),
  );
  const phases = repositories
    .filter(({ problems }) => !problems.some(({ isRepairable }) => isRepairable))
    .flatMap(({ root, name, phases }) =>
      phases.map(({ phase, label, tally, names }) => ({
        label,
        description: dotted(named(name), tally),
        detail: names.join(", "),
        run: () => session.execute(Command.cleanupPhase, { root, phase }),
      })),
    );
  const rows = [...repairs, ...phases];
  if (rows.length === 0) return tell("No phase has anything to clean.");
  await (await pickOne("Clean up phase", rows, "Which phase? You will see what goes before it does."))?.run();
}

async function close(session: Session, node?: Node): Promise<void> {
  // The rows may not show a commit that was made a moment ago.
  const near = node ? [] : session.repositories.filter(({ isElsewhere }) => !isElsewhere);
  await Promise.all(near.map(({ root }) => session.execute(Command.refresh, { root })));
  const own = new Set(session.repositories.flatMap(({ ownRows }) => ownRows));
  const all = choices(session, offering(everything(session), "close"));
  const rows = [
    ...all
      .filter(({ row }) => own.has(row.id))
      .map((each) => ({ ...each, description: dotted("this window", each.description) })),
    ...all.filter(({ row }) => !own.has(row.id)),
  ];
  if (rows.length === 0) return tell("No worktree has anything to merge.");
  const picked =
    node ?? (await pickOne("Close worktree", rows, "Which one should be squash-merged and cleaned up?"));
  if (picked?.row) await session.execute(Command.close, { root: picked.root, subject: picked.row.path });
}

async function start(session: Session): Promise<void> {
  const title = "Start worktree";
  const root = await pickRoot(title, session.repositories);
  const plans = session.repositories.find((each) => each.root === root)?.plans;
  if (!plans) return;
  const way = await pickOne<vscode.QuickPickItem & { file?: string; inPhase?: boolean }>(title, [
    ...plans.map(({ title, file }) => ({ label: title, description: "a pending plan", file })),
    { label: "For a phase", description: "registered in gsd-ralph's registry", inPhase: true },
    { label: "For something else", description: "a worktree and a branch, beside the repository" },
  ]);
  if (!way) return;
  if (way.file) return void (await session.execute(Command.start, { root, plan: true, file: way.file }));
  const ask = async (prompt: string) => (await vscode.window.showInputBox({ title, prompt }))?.trim();
  const phase = way.inPhase ? await ask("The phase, such as 3 or 3.1") : undefined;
  const name = (phase || !way.inPhase) && (await ask("A name, such as login"));
  if (name) await session.execute(Command.start, { root, phase, name });
}

async function freeSpace(session: Session): Promise<void> {
  const title = "Free space";
  const root = await pickRoot(title, session.repositories);
  if (!root) return;
  const way = await pickOne(title, [
    {
      label: "Free the space of the trash and of finished worktrees",
      detail: "Deletes only what can be made again, such as node_modules. Undo still works.",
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
