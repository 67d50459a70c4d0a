// One table: its figures, and a tab for each view of it.

import { ApiError, get, remove, request, url } from "./api.js";
import { formDialog } from "./dialogs.js";
import { bytes, count, duration, parseExactJson, plural, splitName } from "./format.js";
import { h } from "./dom.js";
import { shown } from "./names.js";
import { historyTab } from "./table-history.js";
import { metadataTab } from "./table-metadata.js";
import { previewTab } from "./table-preview.js";
import { schemaTab } from "./table-schema.js";
import { sharesTab } from "./table-shares.js";
import { storageTab } from "./table-storage.js";
import {
  button,
  noSuchPage,
  notice,
  pageHeader,
  publicBadge,
  roleBadge,
  stats,
  tableName,
  tabs,
  tagList,
  userText,
} from "./widgets.js";

/**
 * @typedef {import("./types.js").Visit & {table: import("./types.js").Table,
 *   metadata: import("./types.js").TableMetadata}} TableVisit
 * @typedef {(visit: TableVisit) => Promise<import("./dom.js").Child>} Tab
 */

/** @type {[string, Tab][]} */
const TABS = [
  ["Schema", schemaTab],
  ["Preview", previewTab],
  ["Storage", storageTab],
  ["History", historyTab],
  ["Metadata", metadataTab],
  ["Shares", sharesTab],
];

/** @type {import("./types.js").Page} */
export async function tablePage(visit) {
  const { signal, path } = visit;
  const [name, wanted = "schema"] = path;
  /** @type {[TableVisit["table"], TableVisit["metadata"]]} */
  const [table, metadata] = await Promise.all([
    get(url`/v1/tables/${name}`, signal),
    request("GET", url`/v1/tables/${name}/meta`, { signal, parse: parseExactJson }),
  ]);
  // Only a table's own project sees whom it is shared with.
  const offered = TABS.filter(([, tab]) => tab !== sharesTab || table.access !== "shared");
  const current = offered.find(([title]) => title.toLowerCase() === wanted)?.[1];
  if (!current) throw noSuchPage();
  const content = await current({ ...visit, table, metadata }).catch((error) => {
    // The other tabs may still work, as when only the rows' nodes are down.
    if (!(error instanceof ApiError)) throw error;
    return h("div", { role: "alert" }, notice("bad", error.message));
  });

  const parts = splitName(table.name);
  const uploadAddress = url`#/upload?project=${parts.project}&table=${parts.table}`;
  return [
    pageHeader(tableName(table.name), {
      beside: [roleBadge(table.access), publicBadge(table), tagList(metadata.tags)],
      about:
        metadata.description && h("span", { class: "clamped" }, userText(metadata.description)),
      actions: [
        button("Query", url`#/sql?table=${table.name}`, { icon: "code" }),
        table.access === "owner" && [
          button("Add rows", uploadAddress, { icon: "upload" }),
          button("Drop table", () => dropTable(table), { kind: "danger" }),
        ],
      ],
    }),
    stats([
      ["Rows", count(table.rows)],
      ["Size", bytes(table.bytes)],
      ["Parts", count(table.parts)],
      ["Replicas", table.replicas],
      ["Version", table.version],
    ]),
    tabs(
      "Views of the table",
      offered.map(([title, tab]) => [
        title,
        url`#/tables/${table.name}/${title.toLowerCase()}`,
        tab === current,
      ]),
    ),
    content,
  ];
}

/** @param {import("./types.js").Table} table */
function dropTable({ name, rows, version, retention_s }) {
  const undoing = retention_s
    ? [h("code", {}, "hh undrop"), ` can bring it back for ${duration(retention_s)}.`]
    : "It retains no history, so this cannot be undone.";
  formDialog({
    title: `Drop ${shown(name)}, with its ${plural(rows, "row")}?`,
    content: h("p", {}, "Nobody can read it any more, and its name is free at once. ", undoing),
    verb: "Drop",
    danger: true,
    action: () => remove(url`/v1/tables/${name}?if_version=${version}`),
    done: `Dropped ${shown(name)}`,
    after: () => (location.hash = "#/tables"),
  });
}
