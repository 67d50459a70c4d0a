// A table's columns and layout.

import { dataTable } from "./data-table.js";
import { h } from "./dom.js";
import { duration, joinList, plural } from "./format.js";
import { badge, card, facts, muted, notice, padded, tagList, userText } from "./widgets.js";

/** @type {import("./page-table.js").Tab} */
export async function schemaTab({ table, metadata }) {
  const described = new Map(metadata.columns.map((column) => [column.name, column]));
  const columns = dataTable("Columns", table.columns, [
    {
      title: "Name",
      cell: ({ name }) =>
        h(
          "span",
          { class: "cluster-of strong" },
          userText(name),
          table.keys.some((key) => key.column === name) && badge("Key", "accent"),
          table.sort_by.includes(name) && badge("Sorted"),
        ),
    },
    { title: "Type", cell: ({ type }) => h("code", {}, type) },
    {
      title: "Description",
      kind: "wide",
      cell: ({ name }) => {
        const { description, tags } = described.get(name) ?? { description: "", tags: [] };
        return h(
          "span",
          { class: "cluster-of" },
          description && muted(userText(description)),
          tagList(tags),
        );
      },
    },
  ]);
  const layout = facts([
    ["Sharded by", table.keys.length ? table.keys.map(describeKey) : "No key"],
    ["Primary key", userText(joinList(table.primary_key) || "None")],
    ["Sorted by", sortOrder(table)],
    ["Old versions are kept for", duration(table.retention_s)],
    ["Compaction", table.auto_compact ? "Automatic" : "On request"],
  ]);
  return [
    table.advice.map((sentence) => notice("warn", sentence)),
    h(
      "div",
      { class: "with-aside" },
      card("Columns", { about: plural(table.columns.length, "column") }, columns),
      card("Layout", {}, padded(layout)),
    ),
  ];
}

/** @param {import("./types.js").Table} table */
function sortOrder({ keys, sort_by }) {
  if (keys.length === 0) return userText(joinList(sort_by) || "Nothing");
  return ["Each copy's key", sort_by.length > 0 && [", then ", userText(joinList(sort_by))]];
}

/** @param {import("./types.js").Key} key */
function describeKey({ column, buckets, pins }) {
  const details = plural(buckets, "bucket") + (pins ? `, ${plural(pins, "pin")}` : "");
  return h("div", {}, userText(column), muted(` · ${details}`));
}
