// The public tables of other clusters that a search finds, and importing one.

import { exists, get, onConflict, post, url } from "./api.js";
import { formDialog } from "./dialogs.js";
import { h } from "./dom.js";
import { plural, splitName } from "./format.js";
import { checkbox, field, select, textInput } from "./forms.js";
import { shown } from "./names.js";
import { ownedProjects } from "./session.js";
import {
  badge,
  button,
  emptyState,
  muted,
  nameText,
  notice,
  tableName,
  userText,
} from "./widgets.js";

/**
 * @typedef {{peer: string, table: string, description: string, tags: string[], rows: number}} Hit
 */

const SCOPE = "This looks in the public tables of the peers that an administrator has listed.";

/**
 * @param {import("./types.js").Visit} visit
 * @param {string} text
 */
export async function peerResults({ me, signal }, text) {
  /** @type {{hits: Hit[], faults: {peer: string, message: string}[]}} */
  const { hits, faults } = text
    ? await get(url`/v1/peer-search?q=${text}`, signal)
    : { hits: [], faults: [] };
  const projects = ownedProjects(me);
  const none = text ? "No public table was found" : "Type some words above";
  const content = [
    faults.map(({ peer, message }) =>
      notice("warn", nameText(peer), " was not searched: ", userText(message)),
    ),
    hits.length
      ? h(
          "ol",
          { class: "card results", "aria-label": "Results" },
          hits.map((hit) => result(hit, projects)),
        )
      : h("div", { class: "card" }, emptyState("globe", none, SCOPE)),
    hits.length > 0 && projects.length === 0 && muted("A project's data owner can import these."),
  ];
  return { tally: plural(hits.length, "public table"), content };
}

/** @type {(hit: Hit, projects: string[]) => HTMLElement} */
function result(hit, projects) {
  const { peer, table: name, description, tags, rows } = hit;
  const label = `Import ${shown(name)} from ${shown(peer)}`;
  return h(
    "li",
    {},
    h(
      "div",
      { class: "tile-header" },
      h("div", { class: "cluster-of" }, h("h2", {}, tableName(name)), badge(nameText(peer))),
      projects.length > 0 &&
        button("Import", () => importTable(hit, projects), { kind: "small", label }),
    ),
    description && h("p", { class: "clamped" }, userText(description)),
    h(
      "div",
      { class: "cluster-of" },
      tags.map((tag) =>
        h("a", { class: "tag", href: url`#/search?q=${tag}&in=peers` }, userText(tag)),
      ),
      muted(plural(rows, "row")),
    ),
  );
}

/** @type {(hit: Hit, projects: string[]) => void} */
function importTable({ peer, table: name }, projects) {
  const project = select(projects.map((each) => [each, shown(each)]));
  const table = textInput({ required: true, value: splitName(name).table });
  const overwrite = checkbox();
  const target = () => `${project.value}.${table.value}`;
  const taken = async () =>
    !overwrite.checked && (await exists(url`/v1/tables/${target()}`))
      ? `${shown(target())} exists already. Choose another name, or tick Overwrite.`
      : undefined;
  formDialog({
    title: `Import ${shown(name)}`,
    content: [
      h("p", {}, "This copies it from ", nameText(peer), " once. A large table takes a while."),
      h("div", { class: "field-grid" }, field("Project", project), field("Table", table)),
      field("Overwrite", overwrite, "Replaces all rows of a table that has that name."),
    ],
    verb: "Import",
    action: () =>
      post(url`/v1/tables/${target()}/peer-import`, {
        peer,
        table: name,
        overwrite: overwrite.checked,
      }).catch(onConflict(taken)),
    done: (made) => `Imported ${plural(made.rows, "row")} into ${shown(made.table)}`,
    after: (made) => (location.hash = url`#/tables/${made.table}`),
  });
}
