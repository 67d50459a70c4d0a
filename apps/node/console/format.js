// Numbers, times and lists as text, and back.

export const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];

const whole = new Intl.NumberFormat("en");
const relative = new Intl.RelativeTimeFormat("en");

/** @param {number} number */
export const count = (number) => whole.format(number);

/** @type {(number: number, noun: string) => string} */
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @type {(part: number, total: number) => string} */
export const percent = (part, total) => `${total ? Math.round((100 * part) / total) : 0}%`;

/**
 * As `hh` prints sizes.
 * @param {number} size
 */
export function bytes(size) {
  let unit = 0;
  for (; size >= 1024 && unit + 1 < BYTE_UNITS.length; unit++) size /= 1024;
  return `${size.toFixed(unit ? 1 : 0)} ${BYTE_UNITS[unit]}`;
}

/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const TIME_UNITS = [
  ["day", 86400],
  ["hour", 3600],
  ["minute", 60],
];

/** @param {number} seconds */
export function duration(seconds) {
  const [unit, size] = TIME_UNITS.find(([, size]) => seconds >= size && seconds % size === 0) ?? [
    "second",
    1,
  ];
  return plural(seconds / size, unit);
}

/**
 * Rounded, in the largest unit of which there are about two or more.
 * @param {number} seconds
 */
export function roughDuration(seconds) {
  const [unit, size] = TIME_UNITS.find(([, size]) => seconds >= 1.9 * size) ?? ["second", 1];
  return plural(Math.round(seconds / size), unit);
}

/**
 * Measured time: "0.4 s", "12 min 5 s" or "100 h".
 * @param {number} seconds
 */
export function timeSpent(seconds) {
  if (seconds < 59.95) return `${Number(seconds.toFixed(seconds < 1 ? 2 : 1))} s`;
  const total = Math.round(seconds);
  const [number, unit, part] =
    total < 3600 ? [total, "min", "s"] : [Math.round(total / 60), "h", "min"];
  const rest = number % 60;
  return `${count(Math.floor(number / 60))} ${unit}${rest ? ` ${rest} ${part}` : ""}`;
}

/**
 * "3 hours ago" or "in 30 days".
 * @param {string} time
 */
export function fromNow(time) {
  const seconds = (Date.parse(time) - Date.now()) / 1000;
  const found = TIME_UNITS.find(([, size]) => Math.abs(seconds) >= size);
  if (found) return relative.format(Math.round(seconds / found[1]), found[0]);
  // A node's clock may be a little ahead of the browser's.
  return seconds > 5 ? "within a minute" : "just now";
}

/**
 * In UTC, like the times that `hh` takes.
 * @param {string} time
 */
export const utc = (time) => new Date(time).toISOString().slice(0, 19).replace("T", " ");

/**
 * Reads `a, b, "c,d"`.
 * @param {string} text
 */
export function splitList(text) {
  const items = [...text.matchAll(/\s*(?:"((?:[^"]|"")*)"\s*|([^,]*))(?:,|$)/g)];
  return items.flatMap(
    ([, quoted, plain]) => quoted?.replaceAll('""', '"') ?? (plain.trim() || []),
  );
}

/**
 * The inverse of splitList().
 * @param {string[]} items
 */
export function joinList(items) {
  const quote = (/** @type {string} */ item) => `"${item.replaceAll('"', '""')}"`;
  return items.map((item) => (/,|^["\s]|\s$/.test(item) ? quote(item) : item)).join(", ");
}

/**
 * JSON.parse(), but a number that a double would change, such as a 64-bit id, stays as it was
 * written when it is stringified again. Browsers without JSON.rawJSON() round it.
 * @param {string} text
 */
export function parseExactJson(text) {
  const { rawJSON } = /** @type {any} */ (JSON);
  /** @type {(key: string, value: unknown, context?: {source: string}) => unknown} */
  const keep = (_, value, context) =>
    rawJSON && context && typeof value === "number" && String(value) !== context.source
      ? rawJSON(context.source)
      : value;
  return JSON.parse(text, keep);
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/**
 * A table's project and its name there. Neither can hold a dot.
 * @param {string} name
 */
export function splitName(name) {
  const dot = name.indexOf(".");
  return { project: name.slice(0, dot), table: name.slice(dot + 1) };
}
