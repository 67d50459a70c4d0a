// How a table is stored: how much of it is sorted, and which nodes hold its files.

import { get, url } from "./api.js";
import { dataTable } from "./data-table.js";
import { h } from "./dom.js";
import { bytes, count, plural } from "./format.js";
import { nodeColour, nodeName } from "./node-picker.js";
import { bucketCards } from "./table-buckets.js";
import { bar, card, emptyState, facts, muted, notice, padded, userText } from "./widgets.js";

/**
 * @typedef {import("./types.js").Part} Part
 * @typedef {import("./types.js").Table} Table
 */

/** @type {import("./page-table.js").Tab} */
export async function storageTab({ table, signal }) {
  if (table.rows === 0) return card("Storage", {}, emptyState("table", "This table has no rows"));
  /** @type {[Part[], {nodes: {name: string}[]}]} */
  const [parts, cluster] = await Promise.all([
    get(url`/v1/tables/${table.name}/parts`, signal),
    get("/v1/cluster", signal),
  ]);
  const nodes = cluster.nodes.map(({ name }) => name);
  return [
    missingCopies(table, parts),
    h("div", { class: "with-aside level" }, filesByNode(table, parts, nodes), copies(table)),
    table.keys.length > 0 && bucketCards(table, nodes),
  ];
}

/** @type {(table: Table, parts: Part[]) => HTMLElement | false} */
function missingCopies({ keys, replicas }, parts) {
  // With several keys, the other copies of a run's or a guard's rows are in other files.
  const short = parts.filter(
    ({ layout, copies }) => copies.length < (layout !== "fresh" && keys.length > 1 ? 1 : replicas),
  );
  const text = `Files that lack a copy on the nodes that are up: ${count(short.length)}.`;
  return short.length > 0 && notice("warn", text);
}

/** @param {Table} table */
function copies({ keys, sort_by, rows, unsorted_rows, files, stored_bytes }) {
  const sorting = [
    h("p", {}, unsorted_rows ? `${count(unsorted_rows)} of ${count(rows)}` : "None"),
    bar(unsorted_rows / rows),
  ];
  return card(
    "All copies",
    {},
    padded(
      facts([
        ["Size", bytes(stored_bytes)],
        ["Files", count(files)],
        keys.length + sort_by.length > 0
          ? ["Rows yet to be sorted", h("div", { class: "storage" }, sorting)]
          : ["Sorted copies", "None, as the table has no key"],
      ]),
    ),
  );
}

/** @param {Part[]} parts */
const sizeOf = (parts) => parts.reduce((sum, part) => sum + part.bytes, 0);

/** @type {(table: Table, parts: Part[], nodes: string[]) => HTMLElement} */
function filesByNode({ keys }, parts, nodes) {
  /** @type {Map<string, Part[]>} */
  const held = new Map(nodes.map((node) => [node, []]));
  for (const part of parts) for (const { node } of part.copies) held.get(node)?.push(part);
  const fullest = Math.max(...[...held.values()].map(sizeOf));

  /**
   * @param {import("./dom.js").Child} title
   * @param {(part: Part) => boolean} belongs
   * @returns {import("./data-table.js").TableColumn<[string, Part[]]>}
   */
  const column = (title, belongs) => ({
    title,
    kind: "number",
    cell: ([, all]) => {
      const files = all.filter(belongs);
      if (files.length === 0) return muted("–");
      return [bytes(sizeOf(files)), " ", h("small", {}, plural(files.length, "file"))];
    },
  });
  const list = dataTable(
    "Files by node",
    [...held],
    [
      { title: "Node", kind: "tight", cell: ([node]) => nodeName(node, nodes) },
      ...keys.map((key) => column(["By ", userText(key.column)], (p) => p.key === key.column)),
      keys.length > 1 && column("Guards", (part) => part.layout === "guard"),
      column("Fresh", (part) => part.layout === "fresh"),
      {
        title: "Against the fullest",
        cell: ([node, all]) => bar(sizeOf(all) / fullest, nodeColour(nodes.indexOf(node))),
      },
    ],
  );
  list.classList.add("short", "holdings");
  const about = [
    keys.length ? "Compaction turns fresh parts into runs, " : "With no key, parts are just spread.",
    keys.length === 1 && "sorted by the key.",
    keys.length > 1 && "sorted by each key. Guards are the further copies that some rows need.",
  ];
  return card("Files by node", { about }, list);
}
