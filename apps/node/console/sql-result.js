// What a statement gave: its rows or plan, what it read, and the downloads.

import { dataTable } from "./data-table.js";
import { fill, h } from "./dom.js";
import { bytes, count, plural } from "./format.js";
import { shown } from "./names.js";
import { isNumeric } from "./sql-api.js";
import { chartPanel } from "./sql-chart.js";
import { button, card, emptyState, facts, muted, notice, padded, userText } from "./widgets.js";

/**
 * @typedef {import("./sql-api.js").Result} Result
 * @typedef {{title: string, format: string, file: string}} Download
 */

/** @type {Download[]} Excel is first: a spreadsheet guesses at CSV's types, and makes 007 a 7. */
const DOWNLOADS = [
  { title: "Excel", format: "xlsx", file: "result.xlsx" },
  { title: "CSV", format: "spreadsheet", file: "result.csv" },
  { title: "Parquet", format: "parquet", file: "result.parquet" },
];

/** @type {Record<string, string>} */
const DONE_TO_ROWS = { INSERT: "Wrote", UPDATE: "Updated", DELETE: "Deleted", MERGE: "Merged" };

/** @param {Result} result */
export const isChange = ({ columns }) => columns.length === 0;

/** @param {string} command As PostgreSQL reports it: "DROP VIEW", "DELETE 3" or "INSERT 0 3". */
function outcomeOf(command) {
  const [verb, ...rest] = command.split(" ");
  const last = rest[rest.length - 1];
  if (verb in DONE_TO_ROWS) return `${DONE_TO_ROWS[verb]} ${plural(Number(last), "row")}.`;
  return `The ${last.toLowerCase()} was ${verb === "DROP" ? "dropped" : "saved"}.`;
}

/**
 * @param {Result} result
 * @param {(wanted: Download) => void} download
 */
export function resultView(result, download) {
  const { command, rows, truncated } = result;
  if (isChange(result)) return notice("good", outcomeOf(command));
  const cut =
    truncated &&
    notice("warn", `Only the first ${count(rows.length)} rows are shown. A download has them all.`);
  if (command === "EXPLAIN") {
    const plan = rows.map((row) => row.join("\n")).join("\n");
    return card("Plan", {}, padded(h("pre", { class: "verbatim", tabindex: 0 }, plan)));
  }
  const actions = [
    muted("Download"),
    DOWNLOADS.map((each) =>
      button(each.title, () => download(each), { kind: "small", label: `Download ${each.title}` }),
    ),
  ];
  return card(
    "Result",
    { actions },
    padded(readFacts(result), cut),
    rows.length ? views(result) : emptyState("table", "The query gave no rows"),
  );
}

/** @param {Result} result */
function readFacts({ rows, truncated, elapsed_ms, stats }) {
  const time =
    elapsed_ms < 999 ? `${Math.ceil(elapsed_ms)} ms` : `${(elapsed_ms / 1000).toFixed(1)} s`;
  /** @type {[string, string][]} */
  const pairs = [
    ["Time", time],
    ["Rows", (truncated ? "Over " : "") + count(rows.length)],
  ];
  if (stats) {
    pairs.push(
      ["Parts read", `${count(stats.parts_read)} of ${count(stats.parts_total)}`],
      ["Bytes read", bytes(stats.bytes_read)],
      ["Nodes", stats.nodes.length > 6 ? plural(stats.nodes.length, "node") : listed(stats.nodes)],
      ["From the cache", listed(stats.cached.map(shown))],
    );
  }
  const list = facts(pairs.map(([term, value]) => [term, userText(value)]));
  list.classList.add("in-a-row");
  return list;
}

/** @param {string[]} names */
const listed = (names) => names.join(", ") || "None";

/** @param {Result} result */
function grid({ columns, rows }) {
  const table = dataTable(
    "Rows",
    rows,
    columns.map((column, i) => ({
      title: [userText(column.name), h("small", {}, column.type)],
      kind: isNumeric(column) ? "number" : undefined,
      cell: (row) => {
        const value = row[i];
        return value === null ? h("span", { class: "null" }, "NULL") : userText(value);
      },
    })),
  );
  table.classList.add("preview");
  return table;
}

/**
 * Each is made when it is first shown, and then keeps its choices.
 * @param {Result} result
 */
function views(result) {
  const body = h("div");
  const buttons = Object.entries({ Table: grid, Chart: chartPanel }).map(([title, make]) => {
    /** @type {HTMLElement | undefined} */
    let view;
    const onclick = () => {
      for (const each of buttons) each.setAttribute("aria-pressed", String(each === own));
      fill(body, (view ??= make(result)));
    };
    /** @type {HTMLElement} */
    const own = h("button", { type: "button", onclick }, title);
    return own;
  });
  buttons[0].click();
  return [h("div", { class: "switch", role: "group", "aria-label": "Show as" }, buttons), body];
}
