// What the extension and a page's script say to each other.
import type { PageSection } from "../src/protocol";

/** All that a page shows. Every text in it is plain, and every icon is the name of a codicon. */
export interface Page {
  /** Tells one page from the next, and comes back after a reload. */
  subject: object;
  title: string;
  labels: { icon: string; text: string }[];
  banner: { icon: string; tone: string; text: string };
  buttons: { id: string; icon: string; title: string }[]; // the first is the one to prefer
  /** Null while they are being read. */
  sections: PageSection[] | null;
}

/** `serial` names the page that was on the screen, which a newer one may have replaced since. */
export type Click = { serial: number } & ({ button: string } | { section: string; entry: number });

export type FromPage = Click | "ready";
export type ToPage = { serial: number; page: Page };
