// The upload form's controls: the files, the table that they go to, and the options.

import { fill, h } from "./dom.js";
import { bytes, plural, splitName } from "./format.js";
import { checkbox, field, select, suggestions, textInput } from "./forms.js";
import { icon } from "./icons.js";
import { meant, shown } from "./names.js";
import { OPTIONS, sizeOf } from "./upload.js";
import { muted, userText } from "./widgets.js";

const FORMATS = "CSV, JSON, .xlsx, Parquet, ORC or Arrow, also compressed. Up to 4 GiB.";

/**
 * @typedef {import("./types.js").ListedTable} ListedTable
 * @typedef {import("./upload.js").Option} Option
 */

/**
 * "a.csv", or "7 files: a.csv, b.csv, c.csv, …".
 * @param {File[]} files
 */
export const fileNames = (files) => [
  files.length > 1 && `${plural(files.length, "file")}: `,
  files.slice(0, 3).map(({ name }, i) => [i > 0 && ", ", userText(name)]),
  files.length > 3 && ", …",
];

/**
 * @param {string[]} projects
 * @param {ListedTable[]} tables
 * @param {URLSearchParams} query
 */
export function tablePicker(projects, tables, query) {
  const project = select(
    projects.map((name) => [name, shown(name)]),
    query.get("project") ?? undefined,
  );
  const table = textInput({ required: true, value: query.get("table") });
  const existing = h("div", { hidden: true });
  const namesHere = () =>
    tables
      .map(({ name }) => splitName(name))
      .filter((each) => each.project === project.value)
      .map((each) => each.table);
  // The name may be a guess from the file's, so say when it would change an existing table.
  const verdict = h("span");
  const find = () => {
    const stored = meant(table.value, namesHere());
    return tables.find(({ name }) => stored && name === `${project.value}.${stored}`);
  };
  const judgeName = () => {
    const found = find();
    const exists = found && h("strong", {}, `It exists, with ${plural(found.rows, "row")}.`);
    fill(verdict, exists ?? "A new name makes a table.");
  };
  const refresh = () => {
    fill(existing, suggestions(table, namesHere()));
    judgeName();
  };
  project.addEventListener("change", refresh);
  table.addEventListener("input", judgeName);
  refresh();

  let guessed = "";
  return {
    fields: [field("Project", project), field("Table", table, verdict)],
    existing,
    find,
    name: () => `${project.value}.${table.value}`,
    /** @param {File} file */
    guessFrom(file) {
      if (table.value !== guessed) return; // The user has typed a name.
      table.value = guessed = file.name.split(".")[0].replace(/[\s-]+/g, "_");
      judgeName();
    },
    /** @param {string} name What the node made of the one in the form. */
    respell(name) {
      const real = splitName(name).table;
      if (table.value === guessed) guessed = real;
      table.value = real;
    },
    /** @param {?ListedTable[]} latest Null if they could not be listed. */
    update(latest) {
      tables = latest ?? tables;
      refresh();
    },
  };
}

/**
 * @param {(files: File[]) => void} onChoose
 * @param {string} accepted What it says of the files that it takes.
 */
export function filePicker(onChoose, accepted = FORMATS) {
  const input = h("input", {
    type: "file",
    multiple: true,
    required: true,
    class: "unseen",
    "aria-label": "File",
  });
  const [title, hint] = [h("strong"), muted()];
  const files = () => [...(input.files ?? [])];
  const chosen = () => {
    const any = files().length > 0;
    fill(title, any ? fileNames(files()) : "Choose files, or drop them here");
    fill(hint, any ? bytes(sizeOf(files())) : accepted);
    if (any) onChoose(files());
  };
  input.addEventListener("change", chosen);
  // Choosing the same path again counts as no change, though the file may have been corrected.
  input.addEventListener("cancel", chosen);
  /** @type {HTMLElement} */
  const element = h(
    "label",
    {
      class: "drop-zone",
      ondragover: () => element.classList.add("over"),
      ondragleave: () => element.classList.remove("over"),
      ondrop: (/** @type {DragEvent} */ { dataTransfer }) => {
        element.classList.remove("over");
        if (!dataTransfer?.files.length) return;
        input.files = dataTransfer.files;
        chosen();
      },
    },
    input,
    icon("upload"),
    title,
    hint,
  );
  /** @param {File[]} some */
  const holds = (some) => input.files?.[0] === some[0];
  /** @param {File[]} some */
  const forget = (some) => {
    if (holds(some)) input.value = "";
    chosen();
  };
  chosen();
  return { element, files, holds, forget };
}

/** @param {Option} option */
const controlFor = ({ hint }) => (hint ? textInput() : checkbox());

/** @param {HTMLInputElement} input */
const isSet = (input) => (input.type === "checkbox" ? input.checked : input.value !== "");

/** The controls for the upload's options. */
export function publishOptions() {
  const mode = select([
    ["append", "Add to its rows"],
    ["overwrite", "Replace all of its rows"],
  ]);
  const controls = OPTIONS.map((option) => ({ option, input: controlFor(option) }));
  const [shardBy, ...folded] = controls.map(({ option, input }) =>
    field(option.label, input, option.hint),
  );
  const summary = h("summary");
  const nameFolded = () => {
    const set = controls.slice(1).filter(({ input }) => isSet(input));
    const labels = set.map(({ option }) => option.label).join(", ");
    fill(summary, "More options", labels && h("strong", {}, `: ${labels}`));
  };
  nameFolded();
  return {
    common: [shardBy, field("If the table exists", mode)],
    rare: h("details", { oninput: nameFolded }, summary, h("div", { class: "field-grid" }, folded)),
    overwrites: () => mode.value === "overwrite",
    /** @returns {import("./upload.js").Setting[]} */
    read: () =>
      controls
        .filter(({ input }) => isSet(input))
        .map(({ option, input }) => ({
          option,
          values: option.hint ? (option.split?.(input.value) ?? [input.value]) : [],
        }))
        .filter(({ option, values }) => !option.hint || values.length > 0),
    reset() {
      mode.value = "append";
      for (const { input } of controls) Object.assign(input, { value: "", checked: false });
      nameFolded();
    },
    /**
     * Second controls for some options, to show beside an error. Each pair keeps one value.
     * @param {string[]} flags
     */
    fieldsFor: (flags) =>
      controls
        .filter(({ option }) => flags.includes(option.flag))
        .map(({ option, input }) => {
          const twin = controlFor(option);
          /** @type {(from: HTMLInputElement, to: HTMLInputElement) => void} */
          const copy = ({ value, checked }, to) => {
            Object.assign(to, { value, checked });
            nameFolded();
          };
          copy(input, twin);
          input.oninput = () => copy(input, twin);
          twin.oninput = () => copy(twin, input);
          return field(option.label, twin, option.hint);
        }),
  };
}
