// The server's commands, and the types of its custom messages. docs/protocol.md says when each is sent.

export const Method = {
  confirm: "worktidy/confirm",
  inventory: "worktidy/inventory",
  wantSizes: "worktidy/wantSizes",
  unsaved: "worktidy/unsaved",
  terminals: "worktidy/terminals",
  leave: "worktidy/leave",
  loss: "worktidy/loss",
  logFile: "worktidy/logFile",
} as const;

export const Command = {
  status: "worktidy.status",
  show: "worktidy.show",
  refresh: "worktidy.refresh",
  cleanupPhase: "worktidy.cleanupPhase",
  cleanup: "worktidy.cleanup",
  cleanupState: "worktidy.cleanupState",
  remove: "worktidy.remove",
  archive: "worktidy.archive",
  rowsRemove: "worktidy.rows.remove",
  rowsArchive: "worktidy.rows.archive",
  undo: "worktidy.undo",
  start: "worktidy.start",
  close: "worktidy.close",
  slim: "worktidy.slim",
  trashList: "worktidy.trash.list",
  trashShow: "worktidy.trash.show",
  trashGet: "worktidy.trash.get",
  trashEmpty: "worktidy.trash.empty",
  registryList: "worktidy.registry.list",
  registryAdd: "worktidy.registry.add",
  registryRemove: "worktidy.registry.remove",
  registryRepair: "worktidy.registry.repair",
  answer: "worktidy.answer",
} as const;
export type Command = (typeof Command)[keyof typeof Command];

/** The files that hold records, and so get hovers, lenses and quick fixes. */
export const RECORD_FILES = [
  "**/{.git,*.git,.ralph,.pilot,.cgcode,.claude-pilot}/**",
  "**/.orc/{tasks/**,*.yaml}",
  "**/.worktidy.toml",
];

/** After a conflict in a close, the actions are resolve (in the worktree) and keep (the branch, unmerged). */
export interface ConfirmParams {
  title: string;
  summary: string; // a few lines; a forced removal names the work here
  details: string | null; // the whole list, when the summary had to leave some out
  actions: { id: string; title: string }[]; // buttons, in order; the first goes ahead, and the client adds Cancel
  // Answer with the first action, and the ids that were picked.
  choices: { id: string; label: string; description: string; picked: boolean }[] | null;
  atRisk: { root: string; id: string; title: string }[]; // what holds work; offer worktidy/loss for each
  isFinal: boolean; // it cannot be undone, so Enter must not go ahead
}

export type ConfirmResult = { action: string; choices?: string[] } | null;

export interface LeaveParams {
  folders: string[]; // URIs, as the client gave them
  to: string | null; // the main checkout's URI; null in a bare repository that has none
  root: string;
  operation: string | null;
  message: string;
}

export interface InventoryParams {
  repositories: Repository[]; // empty if no folder is in a repository
}

export interface Repository {
  root: string; // pass it to every command
  name: string;
  cleanable: number; // for a badge; 0 when there is nothing to clean
  summary: string; // "4 safe to remove, 1 holds work"
  isElsewhere: boolean; // listed only because the whole machine is wanted
  rows: Row[]; // one for each piece of work; every count is of these
  byAction: Section[]; // two ways to nest the rows
  byOwner: Section[];
  groups: Group[]; // the separate items, by unit
  plans: { file: string; title: string }[]; // for worktidy.start, oldest first
  nests: string[]; // URIs of the folders inside the workspace that hold worktrees
  trash: Operation[]; // those with something left to restore, newest first
  problems: { path: string; line: number | null; message: string }[];
}

export interface Row {
  id: string; // that of its leading item
  ticket: string; // opaque: for worktidy.rows.*
  title: string;
  name: string;
  kind: "worktree" | "branch" | "folder" | "state";
  verdict: "safe" | "has-work" | "active" | "in-use" | "protected";
  reason: string;
  path: string | null;
  size: number | null;
  touched: string | null;
  tooltip: string;
  isReady: boolean; // it may come ticked
  isChecking: boolean; // it was safe, but has not been read since the view became visible
  actions: ("remove" | "forceRemove" | "archive" | "open" | "close")[];
}

export interface Section {
  id: string;
  kind: "ready" | "needsALook" | "inUse" | "owner" | "unit" | "more" | "branches";
  label: string;
  count: number;
  size: number | null;
  tally: string; // "3 safe to remove, 1 holds work"
  action: "cleanup" | "cleanupState" | "archive" | "choose" | "refresh"; // archive takes its rows with work
  isOpen: boolean;
  children: (Section | string)[]; // a string is the id of a row
}

/** One owner's unit, or the unowned items. Its actions run worktidy.cleanup with `owner`, or worktidy.cleanupState. */
export interface Group {
  id: string;
  label: string; // "phase 3"
  description: string; // "3 safe to remove, 1 holds work"
  owner: { harness: string; unit: string } | null;
  phase: string | null; // set for the groups that a phase picker lists
  actions: ("cleanup" | "cleanupState")[];
  items: Item[];
}

/** An item of `status --json`, and more. Its actions run worktidy.remove with its id; diff shows worktidy/loss. */
export interface Item {
  id: string;
  kind: "worktree" | "branch" | "folder" | "state";
  name: string;
  verdict: "safe" | "has-work" | "active" | "in-use" | "protected";
  path: string | null;
  branch: string | null;
  touched: string | null; // ISO 8601
  size: number | null; // bytes; see worktidy/wantSizes
  anchor: { path: string; line: number } | null; // lines count from 1
  reason: string; // one line
  tooltip: string; // the hover's text
  actions: ("remove" | "forceRemove" | "open" | "diff" | "close")[];
}

export interface Operation {
  id: string;
  title: string;
  time: string; // ISO 8601
  automatic: boolean;
  held: number | null; // bytes
  items: { id: string; kind: string; name: string }[];
  rows: TrashRow[];
}

export interface TrashRow {
  id: string; // for worktidy.undo's only, and worktidy.trash.show
  title: string;
  name: string;
  kind: "worktree" | "branch" | "folder" | "state";
  work: string | null; // what exists nowhere else
  stage: "trashed" | "packed" | "archived";
  hasFiles: boolean;
}

/** A side is null where there is no such file. One that is binary or over 1 MB is a line that says so. */
export interface Loss {
  text: string; // a line that begins with "# Left out:" names what is binary or too long
  changes: { layer: string; name: string; before: string | null; after: string | null }[];
}

/** An action of window/showMessageRequest. */
export interface Button {
  title: string;
  commands: { command: string; argument: object }[]; // run these only if the server has restarted since
  folder: string | null; // a URI to open in a new window
  save: string | null; // the URI of a file to save before the answer
}
