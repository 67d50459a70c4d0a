// A project's use of storage and CPU time, and the quotas that an administrator sets on them.

import { put, url } from "./api.js";
import { formDialog } from "./dialogs.js";
import { h } from "./dom.js";
import { BYTE_UNITS, bytes, timeSpent } from "./format.js";
import { amountFields, TIME_CHOICES } from "./forms.js";
import { shown } from "./names.js";
import { administers } from "./session.js";
import { badge, bar, button, card, muted, padded } from "./widgets.js";

/**
 * @typedef {import("./types.js").ListedProject} ListedProject
 * @typedef {import("./types.js").Visit} Visit
 */

const STORED = "Files count, and one replica of every part, also of old versions until a vacuum.";
const CHARGED = "Jobs, notebooks and SQL count. It starts afresh each calendar month, in UTC.";
const NO_QUOTA = "Leave it empty for no quota.";

/**
 * @param {number} used
 * @param {?number} quota
 * @param {(amount: number) => string} format
 * @param {{alone: string, of: string, near: string, over: string}} words
 */
function use(used, quota, format, words) {
  const fraction = quota === null ? 0 : quota === 0 ? 1 : used / quota;
  const tone = fraction >= 1 ? "bad" : fraction >= 0.85 ? "warn" : "accent";
  return h(
    "div",
    { class: "quota-use" },
    h(
      "p",
      {},
      h("strong", {}, format(used)),
      muted(quota === null ? [words.alone, ", with no quota"] : [" of ", format(quota), words.of]),
      tone !== "accent" && badge(tone === "bad" ? words.over : words.near, tone),
    ),
    bar(fraction, `var(--${tone})`),
  );
}

/** @param {ListedProject} project */
export function storageUse({ used_bytes, quota_bytes }) {
  const words = { alone: " used", of: "", near: "Nearly full", over: "Full" };
  return use(used_bytes, quota_bytes, bytes, words);
}

/** @param {ListedProject} project */
export function cpuUse({ cpu_used_s, cpu_quota_s }) {
  const words = { alone: " of CPU", of: " of CPU", near: "Nearly used up", over: "Used up" };
  return use(cpu_used_s, cpu_quota_s, timeSpent, words);
}

/** @type {(visit: Visit, project: ListedProject) => HTMLElement[]} */
export function quotaCards(visit, project) {
  const sets = administers(visit.me);
  return [
    card(
      "Storage",
      { actions: sets && button("Set quota", () => setStorageQuota(visit, project)) },
      padded(storageUse(project), h("p", { class: "muted" }, STORED)),
    ),
    card(
      "CPU time",
      { actions: sets && button("Set CPU quota", () => setCpuQuota(visit, project)) },
      padded(cpuUse(project), h("p", { class: "muted" }, CHARGED)),
    ),
  ];
}

/** @type {(amount: ?number, complaint: string) => ?number} */
function exact(amount, complaint) {
  if (amount !== null && !Number.isSafeInteger(amount)) throw new Error(complaint);
  return amount;
}

/** @type {(visit: Visit, project: ListedProject) => void} */
function setStorageQuota({ reload }, { name, quota_bytes: value }) {
  /** @type {[number, string][]} */
  const units = BYTE_UNITS.map((unit, power) => [1024 ** power, unit]);
  const size = amountFields({ label: "Size", hint: NO_QUOTA, units, usual: 1024 ** 3, value });
  const read = () => exact(size.read(), "The size must be under 8 PiB.");
  formDialog({
    title: `Quota of ${shown(name)}`,
    content: size.element,
    verb: "Save",
    action: async () => put(url`/v1/projects/${name}/quota`, { bytes: read() }),
    done: ({ quota_bytes: now }) => (now === null ? "No quota" : `Quota set to ${bytes(now)}`),
    after: reload,
  });
}

/** @type {(visit: Visit, project: ListedProject) => void} */
function setCpuQuota({ reload }, { name, cpu_quota_s: value }) {
  const label = "Time each month";
  const time = amountFields({ label, hint: NO_QUOTA, units: TIME_CHOICES, usual: 3600, value });
  const read = () => exact(time.read(), "That time is too long.");
  formDialog({
    title: `CPU quota of ${shown(name)}`,
    content: [
      h("p", {}, "Once it is used up, the project's new jobs, notebooks and queries are refused."),
      time.element,
    ],
    verb: "Save",
    action: async () => put(url`/v1/projects/${name}/quota`, { cpu_s: read() }),
    done: ({ cpu_quota_s: now }) =>
      now === null ? "No CPU quota" : `CPU quota set to ${timeSpent(now)}`,
    after: reload,
  });
}
