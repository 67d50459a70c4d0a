// Runs one statement or download at a time, and shows how it went.

import { fill, h, saveFile } from "./dom.js";
import { messageOf, plural } from "./format.js";
import { resultFile, runStatement } from "./sql-api.js";
import { isChange, resultView } from "./sql-result.js";
import { button, notice } from "./widgets.js";

/** @typedef {import("./sql-api.js").Statement} Statement */

const MOST_ROWS = 1000;

export class SqlRunner {
  status = h("span", { class: "muted", role: "status" });
  cancelButton = button("Cancel", () => this.#cancel(), { kind: "danger" });
  problem = h("div", { class: "sql-problem", role: "alert" });
  output = h("div", { class: "sql-output" });
  /** @type {?AbortController} */
  #running = null;

  /**
   * @param {AbortSignal} left Leaving the page cancels what runs.
   * @param {HTMLElement} home Takes the focus from the Cancel button, when that goes.
   * @param {() => void} onChange
   */
  constructor(left, home, onChange) {
    this.home = home;
    this.onChange = onChange;
    this.cancelButton.hidden = true;
    left.addEventListener("abort", () => this.#running?.abort());
  }

  /** @param {Statement} statement */
  run(statement) {
    fill(this.output); // The old rows could pass for this statement's.
    this.#attempt("Running…", async (signal) => {
      const result = await runStatement(statement, MOST_ROWS, signal);
      signal.throwIfAborted();
      fill(
        this.output,
        resultView(result, (wanted) => this.#download(statement, wanted)),
      );
      if (isChange(result)) this.onChange();
      if (isChange(result) || result.command === "EXPLAIN") return "Done.";
      return `${result.truncated ? "Over " : ""}${plural(result.rows.length, "row")}.`;
    });
  }

  /**
   * @param {Statement} statement The one that gave the result, whatever the editor holds by now.
   * @param {import("./sql-result.js").Download} wanted
   */
  #download(statement, { format, file }) {
    this.#attempt(`Making ${file}…`, async (signal) => {
      saveFile(file, await resultFile(statement, format, signal));
      return `Downloaded ${file}.`;
    });
  }

  /**
   * @param {string} meanwhile
   * @param {(signal: AbortSignal) => Promise<string>} work Gives the status to end with.
   */
  async #attempt(meanwhile, work) {
    this.#running?.abort();
    const { signal } = (this.#running = new AbortController());
    fill(this.problem);
    fill(this.status, meanwhile);
    this.cancelButton.hidden = false;
    try {
      this.#finish(await work(signal));
    } catch (error) {
      if (signal.aborted) return;
      const message = h("pre", { class: "verbatim", tabindex: 0 }, messageOf(error));
      fill(this.problem, notice("bad", message));
      this.#finish("");
    }
  }

  #cancel() {
    this.#running?.abort();
    this.#finish("Cancelled.");
  }

  /** @param {string} status */
  #finish(status) {
    this.#running = null;
    if (document.activeElement === this.cancelButton) this.home.focus();
    this.cancelButton.hidden = true;
    fill(this.status, status);
  }
}
