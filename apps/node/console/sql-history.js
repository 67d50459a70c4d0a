// The statements that the user has run, and the one being written.
//
// Statements can hold secrets, so they are kept beside the token and end with it. Local storage
// would outlive a tab that is closed without signing out.

import { fill, h } from "./dom.js";
import { session } from "./session.js";
import { button, card, muted, nameText, padded, relativeTime, userText } from "./widgets.js";

/**
 * @typedef {import("./sql-api.js").Statement} Statement
 * @typedef {Statement & {time: string}} Entry
 */

const HISTORY_KEY = "hh.sql.history";
const DRAFT_KEY = "hh.sql.draft";
const MOST_ENTRIES = 50;

// A ticket can sign another user in with no sign-out between, so any change counts.
session.addEventListener("change", () => {
  for (const key of [HISTORY_KEY, DRAFT_KEY]) sessionStorage.removeItem(key);
});

/** @param {string} key */
const load = (key) => JSON.parse(sessionStorage.getItem(key) ?? "null");

/** @type {(key: string, value: unknown) => boolean} */
function store(key, value) {
  try {
    sessionStorage.setItem(key, JSON.stringify(value));
    return true;
  } catch {
    return false; // The storage is full, which must not stop a query.
  }
}

/** @returns {?Statement} */
export const savedDraft = () => load(DRAFT_KEY);

/** @param {Statement} draft */
export const saveDraft = (draft) => store(DRAFT_KEY, draft);

/** @returns {Entry[]} The newest first. */
const entries = () => load(HISTORY_KEY) ?? [];

/** @param {Statement} statement */
export function remember(statement) {
  const [project, query] = [statement.project, statement.query.trim()];
  const others = entries().filter((each) => each.query !== query || each.project !== project);
  const kept = [{ project, query, time: new Date().toISOString() }, ...others];
  kept.splice(MOST_ENTRIES);
  while (kept.length && !store(HISTORY_KEY, kept)) kept.pop();
}

export class SqlHistory {
  #body = h("div");
  #clear = button("Clear", () => this.#forget(), { kind: "small", label: "Clear the history" });
  element = card(
    "History",
    { about: "Kept until you sign out.", actions: this.#clear },
    this.#body,
  );

  /** @param {(statement: Statement) => void} pick */
  constructor(pick) {
    this.pick = pick;
    this.element.tabIndex = -1;
    this.#draw();
  }

  /** @param {Statement} statement */
  add(statement) {
    remember(statement);
    this.#draw();
  }

  #forget() {
    sessionStorage.removeItem(HISTORY_KEY);
    this.#draw();
    this.element.focus(); // The button has gone.
  }

  #draw() {
    const items = entries().map((entry) =>
      h(
        "li",
        {},
        h(
          "button",
          { type: "button", onclick: () => this.pick(entry) },
          h("span", { class: "clamped" }, userText(entry.query)),
          h("small", {}, nameText(entry.project), " · ", relativeTime(entry.time)),
        ),
      ),
    );
    this.#clear.hidden = items.length === 0;
    fill(
      this.#body,
      items.length ? h("ol", { class: "sql-history" }, items) : padded(muted("Nothing yet.")),
    );
  }
}
