// An upload under way, and the card that shows it. It goes on while other pages are open.

import { url } from "./api.js";
import { fill, h, saveFile } from "./dom.js";
import { bytes, messageOf, percent, plural } from "./format.js";
import { shown } from "./names.js";
import { session } from "./session.js";
import { toast } from "./toasts.js";
import { fileNames } from "./upload-fields.js";
import { commandFor, OPTIONS, REJECTS_FILE, sizeOf, upload } from "./upload.js";
import { button, card, notice, padded, step, tableName, userText } from "./widgets.js";

/** @typedef {import("./upload.js").Upload} Upload */

// Quoted values and commands are matched only to pass over the dashes in them.
const FLAG = /(?<!\w)'(?:[^'\\]|\\.)*'|`[^`]*`|(?<![\w-])--([a-z]+(?:-[a-z]+)*)(?: FILE)?/g;

/** @param {string} flag */
const labelOf = (flag) => OPTIONS.find((option) => option.flag === flag)?.label;

/**
 * The flags of `hh publish` that a node's message advises.
 * @param {string} message
 */
const flagsIn = (message) => [
  ...new Set([...message.matchAll(FLAG)].flatMap(([, flag]) => flag ?? [])),
];

/**
 * Names the form's field in the place of each flag, or else says whose flag it is.
 * @param {string} message
 */
const inFormsWords = (message) =>
  message.replace(FLAG, (text, flag) => {
    if (!flag) return text;
    return labelOf(flag) ? `“${labelOf(flag)}”` : `hh publish ${text}`;
  });

/** @type {(wanted: Upload, flags: string[]) => import("./dom.js").Child} */
function commandAdvice(wanted, flags) {
  const missing = flags.filter((flag) => !labelOf(flag)).map((flag) => `--${flag}`);
  return (
    missing.length > 0 && [
      h("p", {}, `For ${missing.join(" or ")}, add it to this command, in the files' folder:`),
      h("pre", { role: "group", "aria-label": "Command", tabindex: 0 }, commandFor(wanted)),
    ]
  );
}

/** @type {(wanted: Upload, result: import("./upload.js").Published) => string} */
function summary({ replaces }, { table: name, rows, version, created, already_published }) {
  const table = shown(name);
  if (already_published) return `${table} already has this upload, so nothing was added.`;
  if (created) return `Created ${table} with ${plural(rows, "row")}.`;
  if (replaces) {
    return (
      `Replaced the ${plural(replaces.rows, "row")} of ${table} with ${plural(rows, "row")}, ` +
      `as version ${version}. Its History can roll it back to version ${replaces.version}.`
    );
  }
  return `Published ${plural(rows, "row")} to ${table}, as version ${version}.`;
}

/** @type {(rows: number, text: Blob) => HTMLElement[]} */
function rejectedRows(rows, text) {
  const download = () => saveFile(REJECTS_FILE, text);
  return [
    notice("warn", `Set aside ${plural(rows, "row")} that could not be read. No copy is kept.`),
    button("Download the rejected rows", download),
  ];
}

export class UploadJob {
  /**
   * The latest of this session.
   * @type {?UploadJob}
   */
  static latest = null;

  running = true;
  /**
   * The flags that its error advised.
   * @type {string[]}
   */
  advised = [];
  /** Where the page may offer its fields for those. */
  remedies = h("div", { hidden: true });
  #target = h("span");
  #stop = new AbortController();
  #sending = step("Sending");
  #publishing = step("Publishing");
  #notes = h("ul", { class: "notes", "aria-label": "Notes", "aria-live": "polite" });
  #outcome = h("div", { class: "form", role: "status" });
  #cancel = button("Cancel", () => this.cancel(), { kind: "danger" });

  /** @param {Upload} wanted */
  constructor(wanted) {
    fill(this.#target, userText(wanted.table));
    this.element = card(
      "Progress",
      { about: [fileNames(wanted.files), " to ", this.#target], actions: this.#cancel },
      padded(this.#sending.element, this.#publishing.element, this.#notes, this.#outcome),
    );
    this.element.tabIndex = -1;
    UploadJob.latest = this;
    /** Resolves to the table's real name, or to null if the file was not published. */
    this.done = this.#run(wanted);
  }

  cancel() {
    this.#stop.abort();
  }

  /** @param {Upload} wanted */
  async #run(wanted) {
    /** @type {BlobPart[]} */
    const rejects = [];
    /** @type {import("./upload.js").Listener} */
    const listener = {
      sent: (size, total) => this.#sending.show(size / total, `${bytes(size)} of ${bytes(total)}`),
      progress: ({ bytes_done: done, bytes_total: total, rows }) =>
        this.#publishing.show(
          total && done / total,
          `${percent(done, total)} · ${plural(rows, "row")}`,
        ),
      note: (note) => this.#notes.append(h("li", {}, inFormsWords(note))),
      rejects: (piece) => rejects.push(piece),
    };
    try {
      const result = await upload(wanted, listener, this.#stop.signal);
      fill(this.#target, tableName(result.table));
      listener.sent(sizeOf(wanted.files), sizeOf(wanted.files));
      this.#publishing.show(1, plural(result.rows, "row"));
      const open = button("Open the table", url`#/tables/${result.table}/preview`, {
        icon: "table",
      });
      this.#finish("good", summary(wanted, result), [
        result.rejected_rows > 0 && rejectedRows(result.rejected_rows, new Blob(rejects)),
        open,
      ]);
      return result.table;
    } catch (error) {
      this.#publishing.show(0, "Stopped");
      this.advised = flagsIn(messageOf(error));
      const help = [this.remedies, commandAdvice(wanted, this.advised)];
      this.#finish("bad", inFormsWords(messageOf(error)), help);
      return null;
    }
  }

  /**
   * @param {"good" | "bad"} tone
   * @param {string} text
   * @param {import("./dom.js").Child} action
   */
  #finish(tone, text, action) {
    this.running = false;
    if (document.activeElement === this.#cancel) this.element.focus();
    this.#cancel.remove();
    fill(this.#outcome, notice(tone, text), action);
    if (UploadJob.latest === this && !this.element.isConnected) toast(text, tone);
  }
}

session.addEventListener("change", () => {
  UploadJob.latest?.cancel();
  UploadJob.latest = null;
});

addEventListener("beforeunload", (event) => {
  if (UploadJob.latest?.running) event.preventDefault();
});
