// The cluster's health, nodes, ring and repair.

import { get } from "./api.js";
import { dataTable } from "./data-table.js";
import { fill, h } from "./dom.js";
import { bytes, count, messageOf, percent, plural, roughDuration } from "./format.js";
import { nodeColour, nodeName } from "./node-picker.js";
import { RingCard } from "./ring.js";
import {
  badge,
  bar,
  button,
  card,
  facts,
  muted,
  notice,
  padded,
  pageHeader,
  stats,
  tableName,
  userText,
} from "./widgets.js";

/** @typedef {import("./types.js").Status} Status */

// Each status makes every node list all of its files.
const PAUSE_MS = { healthy: 30_000, unhealthy: 10_000 };
const PAUSE_PER_REQUEST_TIME = 10;

const MAX_SKEW_S = 5; // As in `hh status`.

const STATES = /** @type {const} */ ({
  up: ["Up", "good"],
  down: ["Down", "bad"],
  leaving: ["Leaving", "warn"],
});

/** @type {import("./types.js").Page} */
export async function clusterPage({ signal }) {
  const health = h("span", { role: "status" });
  const problem = h("div", { role: "alert" });
  const clocks = h("div", { role: "status" });
  const outage = h("div", { role: "status", "aria-label": "Unreadable tables" });
  const [updated, figures, nodes, repair] = [h("span"), h("div"), h("div"), padded()];
  const ring = new RingCard(signal);
  let mostLeft = 0;
  let due = 0;
  let busy = false;

  async function load() {
    const started = Date.now();
    /** @type {Status} */
    const status = await get("/v1/status", signal);
    const pause = PAUSE_MS[status.healthy ? "healthy" : "unhealthy"];
    due = Date.now() + Math.max(pause, PAUSE_PER_REQUEST_TIME * (Date.now() - started));
    const left = status.repair.bytes_left;
    mostLeft = left && Math.max(mostLeft, left);

    const verdict = status.healthy ? badge("Healthy", "good") : badge("Not healthy", "warn");
    fillIfChanged(health, verdict);
    fill(updated, `As of ${new Date().toLocaleTimeString()}`);
    fill(problem);
    fillIfChanged(outage, outageWarning(status));
    fillIfChanged(clocks, clockWarning(status));
    fill(figures, headline(status));
    fill(nodes, nodeList(status.nodes));
    fill(repair, repairProgress(status, mostLeft));
    await ring.update(status.nodes.map(({ name }) => name));
  }

  async function refresh() {
    if (busy) return;
    busy = true;
    try {
      await load();
    } catch (error) {
      due = Date.now() + PAUSE_MS.healthy;
      fill(health, badge("Unknown"));
      fill(problem, notice("bad", `These figures are out of date: ${messageOf(error)}`));
    }
    busy = false;
  }

  await load();
  signal.throwIfAborted();
  const timer = setInterval(() => !document.hidden && Date.now() >= due && refresh(), 1000);
  signal.addEventListener("abort", () => clearInterval(timer));
  return [
    pageHeader("Cluster", {
      beside: health,
      about: updated,
      actions: button("Refresh", refresh, { icon: "refresh" }),
    }),
    problem,
    outage,
    clocks,
    figures,
    h("div", { class: "with-aside level" }, ring.element, card("Repair", {}, repair)),
    card("Nodes", {}, nodes),
  ];
}

/** @param {Status} status */
function outageWarning({ unreadable_tables: names }) {
  if (names.length === 0) return null;
  return notice(
    "bad",
    h("strong", {}, `${plural(names.length, "table")} cannot be read until nodes return: `),
    names.map((name, i) => [i > 0 && ", ", tableName(name)]),
  );
}

/**
 * A live region is read aloud whenever it is filled.
 * @param {HTMLElement} region
 * @param {?HTMLElement} content
 */
function fillIfChanged(region, content) {
  if ((content?.textContent ?? "") !== region.textContent) fill(region, content);
}

/** @param {Status} status */
function headline({ nodes, under_replicated, misplaced }) {
  const up = nodes.filter(({ state }) => state !== "down").length;
  return stats([
    ["Nodes up", [up, muted(` of ${nodes.length}`)]],
    ["Stored, with replicas", bytes(nodes.reduce((sum, node) => sum + node.bytes, 0))],
    ["Under-replicated parts", count(under_replicated)],
    ["Misplaced parts", count(misplaced)],
  ]);
}

/**
 * "8 days ahead", or null for a clock that is right or unknown.
 * @param {number} [seconds]
 */
function skewText(seconds = 0) {
  if (Math.abs(seconds) <= MAX_SKEW_S) return null;
  return `${roughDuration(Math.abs(seconds))} ${seconds > 0 ? "ahead" : "behind"}`;
}

/** @param {Status} status */
function clockWarning({ nodes, zookeeper_clock_skew_s }) {
  const wrong = [...nodes, { name: "ZooKeeper", clock_skew_s: zookeeper_clock_skew_s }].flatMap(
    ({ name, clock_skew_s }) => {
      const skew = skewText(clock_skew_s);
      return skew ? `The clock of ${name} is ${skew}. ` : [];
    },
  );
  const remedy = "The cluster goes by the median of all clocks. Set each one right, as with NTP.";
  return wrong.length ? notice("warn", h("strong", {}, wrong), remedy) : null;
}

/** @param {Status["nodes"][number]} node */
function clockCell({ clock_skew_s }) {
  const skew = skewText(clock_skew_s);
  return skew ? badge(skew, "warn") : muted(clock_skew_s === undefined ? "–" : "In step");
}

/** @param {Status["nodes"]} nodes */
function nodeList(nodes) {
  const fullest = Math.max(...nodes.map((node) => node.bytes));
  const names = nodes.map(({ name }) => name);
  return dataTable("Nodes", nodes, [
    { title: "Name", cell: ({ name }) => h("span", { class: "strong" }, nodeName(name, names)) },
    nodes.some(({ zone }) => zone) && {
      title: "Zone",
      cell: ({ zone }) => (zone ? userText(zone) : muted("–")),
      sortBy: ({ zone }) => zone ?? "",
    },
    { title: "State", cell: ({ state }) => badge(STATES[state][0], STATES[state][1]) },
    { title: "URL", kind: "tight", cell: (node) => muted(node.url) },
    { title: "Clock", kind: "tight", cell: clockCell },
    { title: "Weight", kind: "number", cell: (node) => node.weight },
    { title: "Stored", kind: "number", cell: (node) => bytes(node.bytes) },
    {
      title: "Against the fullest",
      kind: "wide",
      cell: (node) => bar(node.bytes / fullest, nodeColour(nodes.indexOf(node))),
    },
  ]);
}

/**
 * @param {Status} status
 * @param {number} mostLeft Nodes do not know where a repair began, so this page's peak stands in.
 */
function repairProgress({ healthy, repair }, mostLeft) {
  const done = mostLeft - repair.bytes_left;
  const idle = healthy
    ? notice("good", "Every copy is where it belongs.")
    : notice("warn", "No bytes are waiting to move.");
  return [
    repair.bytes_left === 0
      ? idle
      : h(
          "div",
          { class: "storage" },
          h("p", {}, h("strong", {}, percent(done, mostLeft)), muted(" done while on this page")),
          h("progress", { max: mostLeft, value: done, "aria-label": "Repair" }),
        ),
    facts([
      ["Left to move", bytes(repair.bytes_left)],
      ["Least possible", bytes(repair.least_bytes_left)],
      ["Moved since the nodes started", bytes(repair.bytes_moved)],
    ]),
  ];
}
