// Short forms of ages and sizes, and guards that keep names plain.

const AGES: [number, string][] = [
  [365 * 86400, "y"],
  [86400, "d"],
  [3600, "h"],
  [60, "min"],
];
const SIZES: [number, string][] = [
  [1e12, "TB"],
  [1e9, "GB"],
  [1e6, "MB"],
  [1e3, "kB"],
];

export function age(time: string | null, now = Date.now()): string {
  if (time === null) return "";
  const seconds = (now - Date.parse(time)) / 1000;
  const [length, unit] = AGES.find(([length]) => seconds >= length) ?? [];
  return length ? `${Math.floor(seconds / length)} ${unit}` : "now";
}

export function size(bytes: number | null): string {
  if (bytes === null) return "";
  // From 999.5 of a unit on, rounding gives 1 of the next.
  const [scale, unit] = SIZES.find(([scale]) => bytes >= scale * 0.9995) ?? [1, "B"];
  return `${Number((bytes / scale).toPrecision(bytes < scale * 10 ? 2 : 3))} ${unit}`;
}

export function count(number: number, noun: string): string {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

export function dotted(...parts: (string | false | null | undefined)[]): string {
  return parts.filter(Boolean).join(" · ");
}

/** Cuts by whole characters, so that no emoji is split. */
export function shortened(text: string, length: number): string {
  const letters = Array.from(new Intl.Segmenter().segment(text), ({ segment }) => segment);
  return letters.length <= length
    ? text
    : `${letters
        .slice(0, length - 1)
        .join("")
        .trimEnd()}…`;
}

/** Pickers draw `$(name)` as an icon. A zero-width space stops that, whatever comes before the dollar. */
export function withoutIcons(text: string): string {
  return text.replaceAll("$(", () => "$\u200b(");
}

/** Notifications draw `[a](b)` as a link, which may run a command. */
export function withoutLinks(text: string): string {
  return text.replaceAll("](", "] (");
}
