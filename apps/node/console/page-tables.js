// Every table that the user may read.

import { get } from "./api.js";
import { dataTable } from "./data-table.js";
import { fill, h } from "./dom.js";
import { bytes, count, plural, splitName } from "./format.js";
import { textInput } from "./forms.js";
import { icon } from "./icons.js";
import { ownedProjects } from "./session.js";
import {
  button,
  card,
  emptyState,
  pageHeader,
  publicBadge,
  relativeTime,
  roleBadge,
  stats,
  tableLink,
} from "./widgets.js";

/** @typedef {import("./types.js").ListedTable} ListedTable */

/** @type {import("./types.js").Page} */
export async function tablesPage({ me, signal }) {
  /** @type {ListedTable[]} */
  const tables = await get("/v1/tables", signal);
  const upload =
    ownedProjects(me).length > 0 &&
    button("Upload a file", "#/upload", { kind: "primary", icon: "upload" });
  const about = "Those of your projects, and those shared with them.";
  if (tables.length === 0) {
    const hint = upload
      ? ["Upload a file here, or run ", h("code", {}, "hh publish"), "."]
      : "Ask a data owner to add you to a project, or to share a table with yours.";
    return [
      pageHeader("Tables", { about }),
      h("div", { class: "card" }, emptyState("table", "No tables yet", hint, upload)),
    ];
  }

  const list = h("div", {}, tableList(tables));
  const shown = h("span", { role: "status" }, plural(tables.length, "table"));
  const filter = textInput({ placeholder: "Filter by name", "aria-label": "Filter by name" });
  filter.addEventListener("input", () => {
    const text = filter.value.toLowerCase();
    const matching = tables.filter(({ name }) => name.toLowerCase().includes(text));
    shown.textContent = plural(matching.length, "table");
    fill(list, matching.length ? tableList(matching) : emptyState("search", "No name has that"));
  });
  /** @param {"rows" | "bytes"} what */
  const total = (what) => tables.reduce((sum, table) => sum + table[what], 0);
  return [
    pageHeader("Tables", { about, actions: upload }),
    stats([
      ["Tables", count(tables.length)],
      ["Projects", count(new Set(tables.map(({ name }) => splitName(name).project)).size)],
      ["Rows", count(total("rows"))],
      ["Size of one replica", bytes(total("bytes"))],
    ]),
    card("All tables", { about: shown, actions: filter }, list),
  ];
}

/** @param {ListedTable[]} tables */
export const tableList = (tables) =>
  dataTable("Tables", tables, [
    {
      title: "Name",
      kind: "wide",
      cell: ({ name }) => h("span", { class: "with-icon" }, icon("table"), tableLink(name)),
      sortBy: (table) => table.name,
    },
    {
      title: "Access",
      cell: (t) => h("span", { class: "cluster-of" }, roleBadge(t.access), publicBadge(t)),
    },
    { title: "Rows", kind: "number", cell: (t) => count(t.rows), sortBy: (t) => t.rows },
    { title: "Size", kind: "number", cell: (t) => bytes(t.bytes), sortBy: (t) => t.bytes },
    { title: "Version", kind: "number", cell: (table) => table.version },
    { title: "Changed", kind: "number", cell: (t) => relativeTime(t.time), sortBy: (t) => t.time },
  ]);
