// A table's retained versions.

import { get, post, url } from "./api.js";
import { dataTable } from "./data-table.js";
import { formDialog } from "./dialogs.js";
import { h } from "./dom.js";
import { bytes, count, plural } from "./format.js";
import { shown } from "./names.js";
import { badge, button, card, exactTime, muted, nameText, tableName, userText } from "./widgets.js";

/** @typedef {import("./types.js").Version} Version */

/** @type {Record<string, import("./widgets.js").Tone | undefined>} */
const TONES = {
  create: "accent",
  append: "good",
  overwrite: "warn",
  replace: "warn",
  rollback: "warn",
  delete: "bad",
  drop: "bad",
};

/** @type {import("./page-table.js").Tab} */
export async function historyTab({ table, signal, reload }) {
  /** @type {Version[]} */
  const versions = await get(url`/v1/tables/${table.name}/history`, signal);
  /** @type {(rows: number, sign: string, kind: string) => HTMLElement} */
  const change = (rows, sign, kind) =>
    rows ? h("span", { class: kind }, sign + count(rows)) : muted("–");
  const kept = table.access === "shared" ? "shared with you" : "retained";
  return card(
    "History",
    { about: `The versions that are ${kept}, newest first.` },
    dataTable("Versions", versions.reverse(), [
      { title: "Version", kind: "tight", cell: ({ version }) => h("strong", {}, version) },
      {
        title: "Change",
        cell: ({ change, name }) => [
          badge(change, TONES[change]),
          name !== table.name && muted(" as ", tableName(name)),
        ],
      },
      { title: "Time (UTC)", cell: ({ time }) => exactTime(time) },
      { title: "By", cell: ({ user }) => (user ? nameText(user) : muted("–")) },
      {
        title: "Publish id",
        cell: ({ id }) => (id ? h("code", { class: "publish-id" }, userText(id)) : muted("–")),
      },
      { title: "Added", kind: "number", cell: (v) => change(v.rows_added, "+", "added") },
      { title: "Removed", kind: "number", cell: (v) => change(v.rows_removed, "−", "removed") },
      { title: "Rows", kind: "number", cell: (version) => count(version.rows) },
      { title: "Size", kind: "number", cell: (version) => bytes(version.bytes) },
      table.access === "owner" && {
        title: "Actions",
        kind: "actions",
        cell: (old) =>
          old.version < table.version &&
          old.change !== "drop" &&
          button("Roll back", () => rollBack(table, old, reload), {
            kind: "small",
            label: `Roll back to version ${old.version}`,
          }),
      },
    ]),
  );
}

/** @type {(table: import("./types.js").Table, old: Version, reload: () => unknown) => void} */
function rollBack(table, { version, rows }, reload) {
  formDialog({
    title: `Roll ${shown(table.name)} back to version ${version}?`,
    content: h(
      "p",
      {},
      `It has ${plural(table.rows, "row")} now. A new version gets the ${plural(rows, "row")}, `,
      `the columns and the keys of version ${version}. You can roll that back too.`,
    ),
    verb: "Roll back",
    danger: true,
    action: () =>
      post(url`/v1/tables/${table.name}/rollback`, { version, if_version: table.version }),
    done: `Rolled back to version ${version}`,
    after: reload,
  });
}
