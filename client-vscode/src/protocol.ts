// The server's commands and custom messages, as docs/protocol.md defines them.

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

export interface ConfirmParams {
  title: string;
  summary: string;
  details: string | null;
  actions: { id: string; title: string }[];
  choices: { id: string; label: string; description: string; picked: boolean }[] | null;
  atRisk: { root: string; id: string; title: string }[];
  isFinal: boolean;
}

export type ConfirmResult = { action: string; choices?: string[] } | null;

export interface LeaveParams {
  folders: string[];
  to: string | null;
  root: string;
  operation: string | null;
  message: string;
}

export interface InventoryParams {
  repositories: Repository[];
}

export interface Repository {
  root: string;
  name: string;
  cleanable: number;
  summary: string;
  isElsewhere: boolean;
  rows: Row[];
  byAction: Section[];
  byOwner: Section[];
  groups: Group[];
  plans: { file: string; title: string }[];
  nests: string[];
  trash: Operation[];
  problems: { path: string; line: number | null; message: string }[];
}

export interface Row {
  id: string;
  ticket: string;
  title: string;
  name: string;
  kind: "worktree" | "branch" | "folder" | "state";
  verdict: "safe" | "has-work" | "active" | "in-use" | "protected";
  reason: string;
  path: string | null;
  size: number | null;
  touched: string | null;
  tooltip: string;
  isReady: boolean;
  actions: ("remove" | "forceRemove" | "archive" | "open" | "close")[];
}

export interface Section {
  id: string;
  kind: "ready" | "needsALook" | "inUse" | "owner" | "unit" | "more" | "branches";
  label: string;
  count: number;
  size: number | null;
  tally: string;
  action: "cleanup" | "cleanupState" | "archive" | "choose" | "refresh";
  isOpen: boolean;
  children: (Section | string)[];
}

export interface Group {
  id: string;
  label: string;
  description: string;
  owner: { harness: string; unit: string } | null;
  phase: string | null;
  actions: ("cleanup" | "cleanupState")[];
  items: Item[];
}

export interface Item {
  id: string;
  kind: "worktree" | "branch" | "folder" | "state";
  name: string;
  verdict: "safe" | "has-work" | "active" | "in-use" | "protected";
  path: string | null;
  branch: string | null;
  touched: string | null;
  size: number | null;
  anchor: { path: string; line: number } | null;
  reason: string;
  tooltip: string;
  actions: ("remove" | "forceRemove" | "open" | "diff" | "close")[];
}

export interface Operation {
  id: string;
  title: string;
  time: string;
  automatic: boolean;
  held: number | null;
  items: { id: string; kind: string; name: string }[];
  rows: TrashRow[];
}

export interface TrashRow {
  id: string;
  title: string;
  name: string;
  kind: "worktree" | "branch" | "folder" | "state";
  work: string | null;
  stage: "trashed" | "packed" | "archived";
  hasFiles: boolean;
}

export interface Loss {
  text: string;
  changes: { layer: string; name: string; before: string | null; after: string | null }[];
}

export interface Button {
  title: string;
  commands: { command: string; argument: object }[];
  folder: string | null;
}
