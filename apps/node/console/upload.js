// Sends files. This uses XMLHttpRequest, since fetch() cannot tell how much has been sent.

import { ApiError, failure, url } from "./api.js";
import { splitList } from "./format.js";
import { currentToken } from "./session.js";
import { zip } from "./zip.js";

/**
 * @typedef {{table: string, version: number, rows: number, rejected_rows: number,
 *   created: boolean, already_published: boolean}} Published
 *
 * @typedef {object} Option
 * @property {string} flag Of `hh publish`. The route's parameter has `_` for each `-`.
 * @property {string} label
 * @property {string} [hint] An option without one is a switch.
 * @property {(text: string) => string[]} [split] For a list.
 *
 * @typedef {{option: Option, values: string[]}} Setting
 *
 * @typedef {object} Upload
 * @property {string} table
 * @property {File[]} files
 * @property {Setting[]} settings
 * @property {{version: number, rows: number}} [replaces] What the user agreed to overwrite.
 *   Version 0 is no table.
 *
 * @typedef {object} Listener
 * @property {(bytes: number, total: number) => void} sent
 * @property {(progress: {bytes_done: number, bytes_total: number, rows: number}) => void} progress
 * @property {(note: string) => void} note
 * @property {(piece: BlobPart) => void} rejects Of the rows that were set aside.
 */

/** @type {Option[]} */
export const OPTIONS = [
  { flag: "shard-by", label: "Shard by", hint: "Up to 4 columns, with commas.", split: splitList },
  { flag: "primary-key", label: "Primary key", hint: "Columns, with commas.", split: splitList },
  { flag: "order-column", label: "Order column", hint: "For one key, its greatest value wins." },
  { flag: "types", label: "Types", hint: "Such as id=int64, day=date", split: splitTypes },
  { flag: "null", label: "Texts that mean NULL", hint: "With commas.", split: splitList },
  { flag: "delimiter", label: "Delimiter", hint: "One character, or tab." },
  { flag: "encoding", label: "Encoding", hint: "Such as windows-1252" },
  { flag: "date-format", label: "Date format", hint: "Such as %d/%m/%Y" },
  { flag: "decimal-mark", label: "Decimal mark", hint: "A point or a comma." },
  { flag: "skip-lines", label: "Lines to skip", hint: "How many are above the table." },
  { flag: "escapes", label: "Backslash escapes", hint: "spark, postgres or none" },
  { flag: "records", label: "JSON key of the rows", hint: "Such as data" },
  { flag: "sheet", label: "Sheet", hint: "Its name, if the workbook has several." },
  { flag: "id", label: "Publish id", hint: "A repeat with this id adds nothing." },
  { flag: "header", label: "The first line holds names" },
  { flag: "no-header", label: "The first line is a row" },
  { flag: "no-quotes", label: "Read quotes as text" },
  { flag: "skip-blank-lines", label: "Skip blank lines" },
  { flag: "all-text", label: "Read all columns as text" },
  { flag: "add-columns", label: "Add columns that the table lacks" },
  { flag: "rejects", label: "Set bad rows aside" },
];

export const REJECTS_FILE = "rejected-rows.txt";

const MAX_BYTES = 4 * 2 ** 30;
const MAX_FILES = 0xffff; // In a zip archive.
// As in a folder: the node would pass over these among several files.
const SKIPPED_NAME = /^(\.|~\$|_[^=]*$)/;

const CUT_OFF = {
  code: "unavailable",
  message: "The connection was lost. Look at the table's history before you try again.",
};
const CANCELLED = {
  code: "cancelled",
  message: "Cancelled. The table is unchanged, unless its commit had already begun.",
};

/** @param {File[]} files */
export const sizeOf = (files) => files.reduce((sum, { size }) => sum + size, 0);

/**
 * Reads `a=int64, b=decimal(10,2)`.
 * @param {string} text
 */
function splitTypes(text) {
  const items = text.split(/,(?![^(<]*[)>])/).filter((item) => item.trim());
  return items.map((item) => {
    const [, column, type] = item.match(/^(.+)=(.+)$/) ?? [];
    if (!type) throw new Error(`Types: “${item.trim()}” is not COLUMN=TYPE.`);
    return `${column.trim()}=${type.trim()}`;
  });
}

/** @param {Setting} setting */
function parameterValue({ option, values }) {
  if (!option.split) return values[0] ?? "true";
  if (option.flag !== "types") return JSON.stringify(values);
  return JSON.stringify(Object.fromEntries(values.map((item) => item.split(/=(?=[^=]*$)/))));
}

/** @param {Upload} upload */
function routeOf({ table, settings, replaces }) {
  const query = settings.map(
    (setting) => url`${setting.option.flag.replaceAll("-", "_")}=${parameterValue(setting)}`,
  );
  if (replaces) query.push(url`overwrite=true&if_version=${replaces.version}`);
  return url`/v1/tables/${table}/upload` + (query.length ? `?${query.join("&")}` : "");
}

/**
 * The same upload, for a POSIX shell.
 * @param {Upload} upload
 */
export function commandFor({ table, files, settings, replaces }) {
  /** @param {string} word */
  const quoted = (word) =>
    /^[\w./,=-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
  const flags = settings.flatMap(({ option: { flag }, values }) => {
    if (flag === "rejects") return ["--rejects", REJECTS_FILE];
    return values.length ? values.flatMap((value) => [`--${flag}`, value]) : `--${flag}`;
  });
  if (replaces) flags.push("--overwrite", "--if-version", String(replaces.version));
  const paths = files.map(({ name }) => name.replace(/^-/, "./-"));
  return ["hh", "publish", table, ...paths, ...flags].map(quoted).join(" ");
}

/** @param {File[]} files */
export function checkFits(files) {
  if (files.length > MAX_FILES || sizeOf(files) > MAX_BYTES) {
    throw new Error("An upload takes up to 4 GiB, in up to 65,535 files. Use hh publish.");
  }
  const skipped = files.length > 1 && files.find(({ name }) => SKIPPED_NAME.test(name));
  if (skipped) {
    throw new Error(
      `${skipped.name} would be skipped, since names that start with ., _ or ~$ mark files ` +
        "with no rows. Rename it, or choose the files without it.",
    );
  }
}

/**
 * A browser refuses to read a file that has changed since it was chosen.
 * @param {File} file
 */
export async function checkReadable(file) {
  try {
    await file.slice(0, 1).arrayBuffer();
  } catch {
    throw new Error(
      `${file.name} has changed or moved since you chose it, or is a folder. Choose it again.`,
    );
  }
}

/**
 * @param {Upload} wanted
 * @param {Listener} listener
 * @param {AbortSignal} signal
 * @returns {Promise<Published>}
 */
export async function upload(wanted, listener, signal) {
  const { files } = wanted;
  const explainFailure = async () => {
    if (signal.aborted) throw new ApiError(CANCELLED);
    await Promise.all(files.map(checkReadable));
    throw new ApiError(CUT_OFF);
  };
  const body = files.length === 1 ? files[0] : await zip(files, signal).catch(explainFailure);
  if (signal.aborted) throw new ApiError(CANCELLED);
  return new Promise((resolve, reject) => {
    const token = currentToken();
    const xhr = new XMLHttpRequest();
    let consumed = 0;
    let allSent = false;

    const readLines = () => {
      if (xhr.status !== 200) return;
      const end = xhr.responseText.lastIndexOf("\n") + 1;
      const lines = xhr.responseText.slice(consumed, end).split("\n").filter(Boolean);
      consumed = end;
      for (const line of lines) {
        const { progress, note, rejects, result, error } = JSON.parse(line);
        if (progress) listener.progress(progress);
        if (note) listener.note(note);
        if (rejects) listener.rejects(Uint8Array.from(atob(rejects), (c) => c.charCodeAt(0)));
        if (result) resolve(result);
        if (error) reject(new ApiError(error));
      }
    };

    xhr.upload.onprogress = (event) => listener.sent(event.loaded, body.size);
    xhr.upload.onload = () => (allSent = true);
    xhr.onprogress = readLines;
    xhr.onload = () => {
      if (xhr.status === 200) readLines();
      else reject(failure(xhr.status, xhr.responseText, token));
    };
    // This comes last, and counts only if nothing has settled the promise.
    xhr.onloadend = () => {
      // A file that changes while it is sent looks like a network's failure.
      if (allSent && !signal.aborted) reject(new ApiError(CUT_OFF));
      else explainFailure().catch(reject);
    };
    signal.addEventListener("abort", () => xhr.abort());

    xhr.open("POST", routeOf(wanted));
    xhr.setRequestHeader("Authorization", `Bearer ${token}`);
    xhr.setRequestHeader("Content-Type", "application/octet-stream");
    xhr.send(body);
  });
}
