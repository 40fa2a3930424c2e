// Draws a page inside its webview. Texts become text nodes, and are never parsed as HTML.
import type { Entry, PageSection } from "../src/protocol";
import type { Click, FromPage, Page, ToPage } from "./messages";

/** What outlives a reload: the page's subject, and which sections the user opened, closed or extended. */
type State = { subject: object; isOpen: Record<string, boolean>; isWhole: Record<string, boolean> };

declare function acquireVsCodeApi(): {
  postMessage(message: FromPage): void;
  getState(): State | undefined;
  setState(state: State): void;
};

const ENTRIES_AT_FIRST = 8;
const ICONS: Partial<Record<Entry["kind"], string>> = {
  file: "file",
  commit: "git-commit",
  stash: "git-stash",
  passed: "check",
  failed: "warning",
  unknown: "question",
  command: "terminal",
  note: "info",
  worktree: "root-folder",
  branch: "git-branch",
  folder: "folder",
  state: "files",
};

const editor = acquireVsCodeApi();
let state = editor.getState() ?? { subject: {}, isOpen: {}, isWhole: {} };
let shown: ToPage;

function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className: string,
  ...children: (Node | string | false | null | undefined)[]
): HTMLElementTagNameMap[Tag] {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children.filter((child): child is Node | string => Boolean(child)));
  return made;
}

function icon(name: string): HTMLElement {
  return Object.assign(element("span", `codicon codicon-${name}`), { ariaHidden: "true" });
}

/** The id is how the focus finds its way back after a redraw. */
function button(id: string, className: string, onclick: () => void): HTMLButtonElement {
  return Object.assign(element("button", className), { id, onclick });
}

function send(click: { button: string } | { section: string; entry: number }): void {
  editor.postMessage({ ...click, serial: shown.serial } satisfies Click);
}

function header({ title, labels, banner, buttons }: Page): HTMLElement {
  const actions = buttons.map((each, index) => {
    const made = button(each.id, index === 0 ? "primary" : "secondary", () => send({ button: each.id }));
    made.append(icon(each.icon), each.title);
    return made;
  });
  const sentence = element("p", `banner ${banner.tone}`, icon(banner.icon), element("span", "", banner.text));
  return element(
    "header",
    "",
    element("h1", "", title),
    element("p", "labels", ...labels.map((each) => element("span", "", icon(each.icon), each.text))),
    Object.assign(sentence, { role: "status" }),
    actions.length > 0 && element("p", "buttons", ...actions),
  );
}

function entryOf(section: PageSection, entry: Entry, index: number): HTMLElement {
  const className = `entry ${entry.kind}`;
  const id = `${section.id}/${entry.label}/${entry.description}`;
  const isLink = entry.change !== null || entry.row !== null || entry.kind === "command";
  const made = isLink
    ? button(id, className, () => send({ section: section.id, entry: index }))
    : element("div", className);
  const name = ICONS[entry.kind];
  const text = element(
    "span",
    "text",
    element("span", "label", entry.label),
    " ",
    element("span", "description", entry.description),
  );
  if (entry.kind === "command") made.title = entry.description;
  const status = entry.kind === "command" ? "Copy the command" : entry.status;
  made.append(...(name ? [icon(name)] : []), text, element("span", `status ${entry.tone}`, status));
  return element("li", "", made);
}

function sectionOf(section: PageSection): HTMLElement {
  const { id, title, count, note, entries } = section;
  const isWhole = state.isWhole[id] || entries.length <= ENTRIES_AT_FIRST + 2;
  const items = entries
    .slice(0, isWhole ? undefined : ENTRIES_AT_FIRST)
    .map((entry, index) => entryOf(section, entry, index));
  if (!isWhole) {
    const more = button(`${id}/more`, "entry more", () => {
      state.isWhole[id] = true;
      draw();
      document.getElementById(id)?.querySelectorAll("li")[ENTRIES_AT_FIRST]?.querySelector("button")?.focus();
    });
    more.append(icon("ellipsis"), `Show ${(entries.length - ENTRIES_AT_FIRST).toLocaleString("en")} more`);
    items.push(element("li", "", more));
  }
  const badge = count !== null && element("span", "count", count.toLocaleString("en"));
  const summary = element("summary", "", icon("chevron-right"), element("h2", "", title), badge);
  const made = element(
    "details",
    "",
    summary,
    note && element("p", "note", note),
    element("ul", "", ...items),
  );
  summary.id = `${id}/heading`;
  summary.onclick = () => {
    state.isOpen[id] = !made.open;
    editor.setState(state);
  };
  return Object.assign(made, { id, open: state.isOpen[id] ?? section.isOpen });
}

function draw(): void {
  const { page } = shown;
  const focused = document.activeElement?.id;
  const sections = page.sections?.map(sectionOf) ?? [
    element("p", "waiting", "Reading its files and commits…"),
  ];
  document.body.replaceChildren(element("main", "", header(page), ...sections));
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  editor.setState(state);
}

window.addEventListener("message", ({ data }: MessageEvent<ToPage>) => {
  shown = data;
  if (JSON.stringify(data.page.subject) !== JSON.stringify(state.subject)) {
    state = { subject: data.page.subject, isOpen: {}, isWhole: {} };
    document.body.replaceChildren(); // so that no button of the new page inherits the focus
  }
  draw();
});

// The arrow keys move through the sections, as in a tree.
document.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const stops = [...document.querySelectorAll<HTMLElement>("summary, details[open] button")];
  const at = stops.findIndex((each) => each === document.activeElement);
  const next = step && at >= 0 && stops[at + step];
  if (!next) return;
  event.preventDefault();
  next.focus();
});

editor.postMessage("ready");
