// The language server's life, and the last inventory that it sent.
import path from "node:path";
import * as vscode from "vscode";
import {
  ErrorCodes,
  LanguageClient,
  LSPErrorCodes,
  RevealOutputChannelOn,
  ShowMessageRequest,
  State,
  WorkDoneProgressCancelNotification,
} from "vscode-languageclient/node";

import { confirm } from "./confirm";
import { showDetails } from "./navigation";
import { offer } from "./offers";
import { ProgressToasts } from "./progress";
import { NoGit } from "./git";
import { findPrograms, type Programs } from "./programs";
import {
  Command,
  type ConfirmParams,
  type InventoryParams,
  type LeaveParams,
  Method,
  RECORD_FILES,
  type Repository,
} from "./protocol";
import { ISOLATED, NoPython } from "./python";
import { withoutLinks } from "./text";

/** After this the server is killed. It is long, so that a running cleanup can end first. */
const STOP_TIMEOUT_MS = 5 * 60_000;

export type Status =
  | { state: "starting" }
  | { state: "ready"; repositories: Repository[] }
  | { state: "noPython" | "failed"; reason: string };

const STOPPED: Status = { state: "failed", reason: "Worktidy's server has stopped. The log says why." };

/** The server reports the failures that it foresees, and VS Code would do so a second time. */
function tellUnlessTold(error: Error & { code?: number }): null {
  const told = error.code === ErrorCodes.InvalidParams || error.code === LSPErrorCodes.RequestFailed;
  if (!told && !(error instanceof vscode.CancellationError)) {
    void vscode.window.showErrorMessage(withoutLinks(`The command failed: ${error.message}`));
  }
  return null;
}

export class Session {
  status: Status = { state: "starting" };
  private readonly changed = new vscode.EventEmitter<Status>();
  readonly onDidChange = this.changed.event;
  private readonly lostFolders = new vscode.EventEmitter<LeaveParams>();
  readonly onDidLoseFolders = this.lostFolders.event;

  private client?: LanguageClient;
  private queue = Promise.resolve();
  private restartIsQueued = false;
  private isNeeded = false;
  /** The latest of each notification that describes the editor, for a server that starts later. */
  private readonly announced = new Map<string, object>();

  constructor(
    private readonly launcher: string,
    readonly log: vscode.LogOutputChannel,
  ) {}

  get repositories(): Repository[] {
    return this.status.state === "ready" ? this.status.repositories : [];
  }

  /** Calls that overlap collapse into one more run. */
  restart(): Promise<void> {
    if (!this.restartIsQueued) {
      this.restartIsQueued = true;
      this.queue = this.queue.then(async () => {
        this.restartIsQueued = false;
        this.set({ state: "starting" });
        await this.stopClient();
        await this.startClient();
      });
    }
    return this.queue;
  }

  /** Even a window with no folder needs a server, once it has something to tell other windows. */
  need(): void {
    if (this.isNeeded) return;
    this.isNeeded = true;
    if (!this.client && this.status.state === "ready") void this.restart();
  }

  stop(): Promise<void> {
    return (this.queue = this.queue.then(() => this.stopClient()));
  }

  /** Waits for the first inventory, or for the reason why none will come. */
  async settled(): Promise<Exclude<Status, { state: "starting" }>> {
    while (this.status.state === "starting") {
      await new Promise<void>((resolve) => {
        const listener = this.onDidChange(() => {
          listener.dispose();
          resolve();
        });
      });
    }
    return this.status;
  }

  /** Null if it failed, which the user has then been told. */
  async execute<T = unknown>(command: string, argument: object): Promise<T | null> {
    return (await this.running()) ? vscode.commands.executeCommand<T | null>(command, argument) : null;
  }

  /** For the custom requests. Nobody has told the user of a failure, so the caller must. */
  async request<T>(method: string, params: object): Promise<T> {
    const status = await this.settled();
    if (status.state !== "ready") throw new Error(status.reason);
    if (!this.client) throw new Error("No folder is open.");
    return this.client.sendRequest<T>(method, params);
  }

  /** A dialog or a button may be older than the server. */
  private async running(): Promise<LanguageClient | undefined> {
    const status = await this.settled();
    if (status.state === "ready") return this.client;
    void vscode.window.showErrorMessage(withoutLinks(`Nothing was done. ${status.reason}`));
    return undefined;
  }

  async logFile(): Promise<vscode.Uri | undefined> {
    if (!this.client?.isRunning()) return undefined;
    return vscode.Uri.parse((await this.client.sendRequest<{ uri: string }>(Method.logFile)).uri);
  }

  announce(method: (typeof Method)[keyof typeof Method], params: object): void {
    if (JSON.stringify(params) === JSON.stringify(this.announced.get(method))) return;
    this.announced.set(method, params);
    this.notify(method, params);
  }

  private notify(method: string, params: object): void {
    if (!this.client?.isRunning()) return;
    this.client.sendNotification(method, params).catch((error: Error) => this.log.warn(error.message));
  }

  private set(status: Status): void {
    this.status = status;
    if ("reason" in status) this.log.error(status.reason);
    this.changed.fire(status);
  }

  private async startClient(): Promise<void> {
    const folders = vscode.workspace.workspaceFolders?.filter(({ uri }) => uri.scheme === "file") ?? [];
    if (folders.length === 0 && !this.isNeeded) return this.set({ state: "ready", repositories: [] });
    try {
      const programs = await findPrograms(
        this.launcher,
        folders.map(({ uri }) => uri),
      );
      this.log.info(`Starting the server with ${programs.python}`);
      this.client = this.createClient(programs);
      await this.client.start();
    } catch (error) {
      if (error instanceof NoPython) return this.set({ state: "noPython", reason: error.message });
      if (error instanceof NoGit) return this.set({ state: "failed", reason: error.message });
      this.log.error(String(error));
      this.set(STOPPED);
    }
  }

  private async stopClient(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    await client?.dispose(STOP_TIMEOUT_MS).catch((error: Error) => this.log.warn(error.message));
  }

  private createClient({ python, env }: Programs): LanguageClient {
    const progress = new ProgressToasts(
      (token) => void client.sendNotification(WorkDoneProgressCancelNotification.type, { token }),
    );
    let runs = 0;
    /** Tells later whether the server that is running now still is. */
    const thisRun =
      (began = runs) =>
      () =>
        client === this.client && runs === began;
    const client: LanguageClient = new LanguageClient(
      "worktidy",
      "Worktidy",
      // A server whose working directory lay in a worktree would keep it in use.
      {
        command: python,
        args: [...ISOLATED, this.launcher],
        options: { cwd: path.dirname(this.launcher), env },
      },
      {
        documentSelector: RECORD_FILES.map((pattern) => ({ scheme: "file", pattern })),
        initializationOptions: { customMessages: true },
        synchronize: { configurationSection: "worktidy" },
        outputChannel: this.log,
        revealOutputChannelOn: RevealOutputChannelOn.Never,
        middleware: {
          executeCommand: (command, args, next) => {
            const { root, item, open } = (args[0] ?? {}) as { root?: string; item?: string; open?: boolean };
            if (command === Command.show && open && root && item)
              return showDetails({ root, id: item }, { withChanges: true });
            return Promise.resolve(next(command, args)).catch(tellUnlessTold);
          },
          handleWorkDoneProgress: (token, report, next) => {
            progress.follow(token, report);
            next(token, report);
          },
        },
      },
    );
    client.onRequest(Method.confirm, (question: ConfirmParams) => confirm(question, thisRun()));
    client.onRequest(ShowMessageRequest.type, (params) =>
      offer(params, thisRun(), (command, argument) => this.execute(command, argument)),
    );
    client.onNotification(Method.inventory, ({ repositories }: InventoryParams) => {
      if (client === this.client) this.set({ state: "ready", repositories });
    });
    client.onNotification(Method.leave, (params: LeaveParams) => this.lostFolders.fire(params));
    client.onDidChangeState(({ newState }) => {
      runs += newState === State.Running ? 0 : 1;
      progress.endAll();
      if (client !== this.client) return;
      if (newState === State.Running) this.announced.forEach((params, method) => this.notify(method, params));
      else this.set(newState === State.Starting ? { state: "starting" } : STOPPED);
    });
    return client;
  }
}
