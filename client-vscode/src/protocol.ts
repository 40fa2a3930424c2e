// The server's commands, and the types of its custom messages. docs/protocol.md says when each is sent.

export const Method = {
  confirm: "worktidy/confirm",
  inventory: "worktidy/inventory",
  wantSizes: "worktidy/wantSizes",
  unsaved: "worktidy/unsaved",
  terminals: "worktidy/terminals",
  leave: "worktidy/leave",
  details: "worktidy/details",
  saveTrashed: "worktidy/saveTrashed",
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
  atRisk: { root: string; id: string; title: string }[]; // what holds work; offer the details of each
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
  cleanable: number; // the rows that are safe to remove, for a badge
  withWork: number; // the rows that are finished, but hold work
  summary: string; // "4 safe to remove, 1 holds work"
  isElsewhere: boolean; // listed only because the whole machine is wanted
  rows: Row[]; // one for each piece of work; every count is of these
  byAction: Section[]; // two ways to nest the rows
  byOwner: Section[];
  phases: Phase[]; // those with something to clean come first
  plans: { file: string; title: string }[]; // for worktidy.start, oldest first
  ownRows: string[]; // the ids of the rows in which a folder of this window lies
  nests: string[]; // URIs of the folders inside the workspace that hold worktrees
  trash: Operation[]; // those with something left to restore, newest first
  remains: Operation[]; // those of which only saved files are left
  unreadableTrash: UnreadableOperation[];
  problems: { path: string; line: number | null; message: string; isRepairable: boolean }[]; // by worktidy.registry.repair
}

export interface Row {
  id: string; // that of its leading item
  ticket: string; // opaque: for worktidy.rows.*
  title: string;
  name: string;
  branch: string | null;
  kind: "worktree" | "branch" | "folder" | "state";
  verdict: "safe" | "has-work" | "active" | "in-use" | "protected";
  brief: string; // why it has that verdict, in a word or two
  reason: string; // the same in a line
  conclusion: string; // a sentence on whether it can go, and why
  path: string | null;
  size: number | null;
  touched: string | null;
  tooltip: string;
  markdown: string; // the tooltip as Markdown, with all names escaped
  isReady: boolean; // it may come ticked
  isChecking: boolean; // it was safe, but has not been read since the view became visible
  isDeleted: boolean; // its folder has gone
  actions: ("remove" | "archive" | "forceRemove" | "stop" | "open" | "close")[]; // the first is the one to prefer
}

export interface Section {
  id: string;
  kind: "ready" | "needsALook" | "state" | "inUse" | "protected" | "owner" | "unit" | "more" | "branches";
  label: string;
  count: number;
  amount: string; // "3 worktrees"
  size: number | null;
  tally: string; // "3 safe to remove, 1 holds work"
  action: "cleanup" | "cleanupState" | "archive" | "choose" | "refresh"; // archive takes its rows with work
  isOpen: boolean;
  children: (Section | string)[]; // a string is the id of a row
}

export interface Phase {
  phase: string; // for worktidy.cleanupPhase
  label: string; // "phase 3"
  tally: string;
  names: string[]; // of its rows
}

export interface Operation {
  id: string;
  title: string; // "Clean up phase 3"
  time: string; // ISO 8601
  automatic: boolean;
  held: number | null; // bytes
  markdown: string; // for a hover
  rows: TrashRow[]; // those with work come first, and then the largest
}

export interface TrashRow {
  id: string; // for worktidy.undo's only, and worktidy.trash.show
  title: string;
  name: string;
  kind: "worktree" | "branch" | "folder" | "state";
  work: string | null; // what exists nowhere else
  stage: "trashed" | "packed" | "archived" | "saved"; // the last cannot be restored, but has files to read
  size: number | null;
  hasFiles: boolean;
  markdown: string;
}

/** Its journal is damaged or missing. Only worktidy.trash.empty with force deletes it. */
export interface UnreadableOperation {
  id: string;
  path: string;
  message: string;
  held: number | null;
}

export interface TrashedFile {
  root: string;
  operation: string;
  item: string;
  file: string; // as worktidy.trash.show names it
}

export interface Details {
  row: Row; // as it is now, which the inventory may not know yet
  sections: PageSection[];
  changes: Change[];
}

export interface PageSection {
  id: string;
  title: string;
  count: number | null;
  note: string | null;
  isOpen: boolean;
  entries: Entry[];
}

type CheckResult = "passed" | "failed" | "unknown";

/** A fact, a quote or a shell command has its name in `label`, and its text in `description`. */
export interface Entry {
  kind: Row["kind"] | CheckResult | "file" | "commit" | "stash" | "fact" | "quote" | "command" | "note";
  label: string;
  description: string; // may have several lines
  status: string;
  tone: "plain" | "caution" | "added" | "modified" | "deleted"; // of the status
  change: number | null; // a click opens this one of `changes`
  row: { root: string; id: string } | null; // a click opens this row's details
}

/** A side is null where there is no such file. One that is binary or over 1 MB is a line that says so. */
export interface Change {
  layer: string; // "not committed", "staged" or "committed"
  name: string;
  before: string | null;
  after: string | null;
}

export interface Loss {
  text: string; // a line that begins with "# Left out:" names what is binary or too long
  changes: Change[];
}

/** An action of window/showMessageRequest. */
export interface Button {
  title: string;
  commands: { command: string; argument: object }[]; // run these only if the server has restarted since
  folder: string | null; // a URI to open in a new window
  save: string | null; // the URI of a file to save before the answer
  reasons: Reasons | null; // show these and answer null, or the server opens them as a file
}

export interface Reasons {
  title: string;
  sentence: string;
  sections: PageSection[];
}
