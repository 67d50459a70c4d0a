// The audit log, of one project or of the cluster.

import { get, url } from "./api.js";
import { dataTable } from "./data-table.js";
import { fill, h } from "./dom.js";
import { messageOf } from "./format.js";
import { textInput } from "./forms.js";
import { revealed } from "./names.js";
import { toast } from "./toasts.js";
import {
  badge,
  button,
  card,
  emptyState,
  exactTime,
  muted,
  nameText,
  notice,
  pageHeader,
  userText,
} from "./widgets.js";

/** @typedef {import("./types.js").AuditEntry} AuditEntry */

const PAGE_ENTRIES = 100;
// A node does not filter, so a filter may have to read the whole log.
const BATCH_ENTRIES = { plain: 500, filtered: 10_000 };

/** @type {import("./types.js").Page} */
export async function auditPage({ signal }) {
  const about = "Changes of permissions and refusals, in all projects.";
  return [pageHeader("Audit log", { about }), await auditLog(null, signal)];
}

/** @type {(entry: AuditEntry, words: string[]) => boolean} */
function hasAll({ time, user, token, project, action, detail, node, refused }, words) {
  const fields = [time, user, token, project, action, detail, node, refused ? "refused" : ""];
  const text = fields.join(" ").toLowerCase();
  return words.every((word) => text.includes(word));
}

/** Reads the log backwards as far as is needed. Pages are cut from that, so they cannot overlap. */
class LogReader {
  /** @type {AuditEntry[]} */
  #entries = [];
  #ended = false;
  /** @type {?Promise<void>} */
  #reading = null;
  /** @type {Set<string>} */
  unreachable = new Set();

  /**
   * @param {?string} project
   * @param {AbortSignal} signal
   */
  constructor(project, signal) {
    this.project = project;
    this.signal = signal;
  }

  /**
   * The newest entries that have all the words: at least `wanted`, if there are so many.
   * @param {string[]} words
   * @param {number} wanted
   */
  async find(words, wanted) {
    for (;;) {
      const found = this.#entries.filter((entry) => hasAll(entry, words));
      if (found.length >= wanted || this.#ended) return found;
      const limit = BATCH_ENTRIES[words.length ? "filtered" : "plain"];
      await (this.#reading ??= this.#readMore(limit).finally(() => (this.#reading = null)));
    }
  }

  /** @param {number} limit */
  async #readMore(limit) {
    // A reply never ends in the middle of a millisecond, so nothing falls between two.
    const before = this.#entries.at(-1)?.time;
    /** @type {{entries: AuditEntry[], unreachable: string[]}} */
    const { entries, unreachable } = await get(
      url`/v1/audit?limit=${limit}` +
        (this.project ? url`&project=${this.project}` : "") +
        (before ? url`&before=${before}` : ""),
      this.signal,
    );
    this.#entries = this.#entries.concat(entries);
    this.#ended = entries.length < limit;
    for (const node of unreachable) this.unreachable.add(node);
  }
}

/**
 * @param {?string} project
 * @param {AbortSignal} signal
 */
export async function auditLog(project, signal) {
  const log = new LogReader(project, signal);
  const [warning, list] = [h("div", { role: "status" }), h("div")];
  const filter = textInput({ placeholder: "Filter by words", "aria-label": "Filter by words" });
  let start = 0;

  /** @param {number} from */
  async function load(from) {
    const typed = filter.value;
    const words = typed.toLowerCase().split(/\s+/).filter(Boolean);
    const end = from + PAGE_ENTRIES;
    const found = await log.find(words, end + 1);
    if (typed !== filter.value) return;
    start = from;
    const focused = document.activeElement;
    newer.hidden = start === 0;
    older.hidden = found.length <= end;
    if (focused === older && older.hidden) newer.focus();
    if (focused === newer && newer.hidden) older.focus();
    const missing = `Entries may be missing: ${[...log.unreachable].join(", ")} did not answer.`;
    fill(warning, log.unreachable.size > 0 && notice("warn", missing));
    const none = emptyState("log", words.length ? "No entry has all those words" : "No entries");
    fill(list, found.length ? entryList(found.slice(start, end), !project) : none);
  }

  /** @param {number} from */
  const turn = (from) =>
    load(from).catch((error) => signal.aborted || toast(messageOf(error), "bad"));
  const newer = button("Newer", () => turn(start - PAGE_ENTRIES));
  const older = button("Older", () => turn(start + PAGE_ENTRIES));
  filter.addEventListener("input", () => turn(0));
  await load(0);
  const actions = [filter, newer, older];
  return [warning, card("Entries", { about: "Newest first.", actions }, list)];
}

/** @type {(entries: AuditEntry[], withProjects: boolean) => HTMLElement} */
const entryList = (entries, withProjects) =>
  dataTable("Audit log", entries, [
    { title: "Time (UTC)", kind: "tight", cell: ({ time }) => muted(exactTime(time)) },
    { title: "User", cell: ({ user }) => (user ? nameText(user) : muted("–")) },
    withProjects && {
      title: "Project",
      cell: (e) => (e.project ? nameText(e.project) : muted("–")),
    },
    {
      title: "Action",
      cell: ({ action, refused }) =>
        h(
          "span",
          { class: "cluster-of" },
          refused && badge("Refused", "bad"),
          h("code", { class: "action" }, action),
        ),
    },
    { title: "Detail", kind: "wide", cell: ({ detail }) => userText(revealed(detail)) },
    {
      title: "Token",
      kind: "tight",
      cell: ({ token }) => (token ? h("code", {}, token) : muted("–")),
    },
    { title: "Node", kind: "tight", cell: ({ node }) => muted(node) },
  ]);
