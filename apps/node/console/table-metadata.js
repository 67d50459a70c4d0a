// The descriptions, tags and JSON of a table and its columns.

import { ApiError, post, request, url } from "./api.js";
import { dataTable } from "./data-table.js";
import { formDialog } from "./dialogs.js";
import { h } from "./dom.js";
import { joinList, messageOf, parseExactJson, splitList } from "./format.js";
import { field, textInput } from "./forms.js";
import { shown } from "./names.js";
import { button, card, facts, muted, padded, tagList, userText } from "./widgets.js";

/** @typedef {import("./types.js").Metadata} Metadata */

const MOST_TRIES = 5;

/** @param {unknown} value */
const pretty = (value) =>
  value === null || value === undefined ? "" : JSON.stringify(value, null, 2);

/** @param {unknown} value */
const jsonBlock = (value) => pretty(value) && h("pre", {}, pretty(value));

/** @type {(title: string, value: unknown) => import("./dom.js").Child} */
const foldedJson = (title, value) =>
  pretty(value) && h("details", {}, h("summary", {}, title), jsonBlock(value));

/** @type {import("./page-table.js").Tab} */
export async function metadataTab(visit) {
  const { table, metadata } = visit;
  const owns = table.access === "owner";
  const none = () => muted("None");
  const edit = button("Edit", () => editMetadata(visit, metadata), {
    icon: "edit",
    label: "Edit the table's metadata",
  });
  const summary = facts([
    ["Description", metadata.description ? userText(metadata.description) : none()],
    ["Tags", tagList(metadata.tags) || none()],
    ["Data", jsonBlock(metadata.data) || none()],
    ["JSON Schema", jsonBlock(metadata.schema) || none()],
  ]);
  summary.classList.add("two-columns");
  const columns = dataTable("Columns' metadata", metadata.columns, [
    { title: "Column", cell: ({ name }) => h("span", { class: "strong" }, userText(name)) },
    { title: "Description", kind: "wide", cell: ({ description }) => userText(description ?? "") },
    { title: "Tags", cell: ({ tags }) => tagList(tags) },
    { title: "JSON", cell: (c) => [foldedJson("Data", c.data), foldedJson("Schema", c.schema)] },
    owns && {
      title: "Actions",
      kind: "actions",
      cell: (column) =>
        button("Edit", () => editMetadata(visit, column, column.name), {
          kind: "small",
          label: `Edit ${column.name}`,
        }),
    },
  ]);
  return [card("Table", { actions: owns && edit }, padded(summary)), card("Columns", {}, columns)];
}

/**
 * @param {string} what
 * @param {string} text
 */
function readJson(what, text) {
  try {
    return text.trim() ? parseExactJson(text) : null;
  } catch (error) {
    throw new Error(`${what} is not JSON: ${messageOf(error)}`);
  }
}

/**
 * Applies to the latest tags only what the user added and removed.
 * @type {(seen: string[], typed: string[], latest: string[]) => string[]}
 */
function mergedTags(seen, typed, latest) {
  const kept = typed.filter((tag) => latest.includes(tag) || !seen.includes(tag));
  return [...kept, ...latest.filter((tag) => !seen.includes(tag) && !typed.includes(tag))];
}

/**
 * Saves edits without erasing what others have saved since the page was drawn.
 * @param {string} table
 * @param {string | undefined} column
 * @param {Metadata} seen It takes in the others' values that the user is told of.
 * @param {Partial<Metadata>} edits
 */
async function saveEdits(table, column, seen, edits) {
  const route = url`/v1/tables/${table}/meta`;
  for (let tries = 1; ; tries++) {
    /** @type {import("./types.js").TableMetadata} */
    const all = await request("GET", route, { parse: parseExactJson });
    const latest = column === undefined ? all : all.columns.find(({ name }) => name === column);
    if (!latest) throw new ApiError({ code: "not_found", message: "The column has gone." });
    for (const name of /** @type {const} */ (["description", "data", "schema"])) {
      const theirs = pretty(latest[name]);
      if (edits[name] === undefined || [seen[name], edits[name]].map(pretty).includes(theirs))
        continue;
      Object.assign(seen, { [name]: latest[name] });
      const message =
        `Nothing was saved. Someone has changed the ${name} meanwhile, to:\n` +
        `${theirs.slice(0, 500) || "nothing"}\nSave again to replace that with yours.`;
      throw new ApiError({ code: "conflict", message });
    }
    const tags = edits.tags && mergedTags(seen.tags, edits.tags, latest.tags);
    try {
      return await post(route, { column, ...edits, tags, if_version: all.version });
    } catch (error) {
      // Any commit moves the version, also one of rows.
      if (!(error instanceof ApiError) || error.code !== "conflict" || tries === MOST_TRIES)
        throw error;
    }
  }
}

/**
 * @param {import("./page-table.js").TableVisit} visit
 * @param {Metadata} current
 * @param {string} [column]
 */
function editMetadata({ table, reload }, current, column) {
  /** @param {unknown} value */
  const jsonInput = (value) =>
    h("textarea", { class: "code", rows: 4, spellcheck: "false" }, pretty(value));
  const description = h("textarea", { rows: 3 }, current.description);
  const tags = textInput({ value: joinList(current.tags) });
  const data = jsonInput(current.data);
  const schema = jsonInput(current.schema);
  const before = new Map([description, tags, data, schema].map((input) => [input, input.value]));
  const seen = { ...current };
  /**
   * Only what was edited is sent, so that someone else's change to another field survives.
   * @type {<T>(input: typeof tags | typeof data, read: (text: string) => T) => T | undefined}
   */
  const edited = (input, read) =>
    input.value === before.get(input) ? undefined : read(input.value);

  formDialog({
    title: `Metadata of ${column ?? shown(table.name)}`,
    content: [
      field("Description", description),
      field("Tags", tags, "Separated by commas."),
      field("Data", data, "Any JSON."),
      field("JSON Schema", schema, "Draft 7. If there is one, the data must fit it."),
    ],
    verb: "Save",
    action: async () => {
      const edits = {
        description: edited(description, String),
        tags: edited(tags, splitList),
        data: edited(data, (text) => readJson("The data", text)),
        schema: edited(schema, (text) => readJson("The schema", text)),
      };
      if (Object.values(edits).some((value) => value !== undefined))
        await saveEdits(table.name, column, seen, edits);
    },
    done: "Metadata saved",
    after: reload,
  });
}
