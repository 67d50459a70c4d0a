// The results of the top bar's search.

import { get, url } from "./api.js";
import { h } from "./dom.js";
import { bytes, plural } from "./format.js";
import { peerResults } from "./peer-search.js";
import {
  emptyState,
  muted,
  notice,
  pageHeader,
  publicBadge,
  relativeTime,
  roleBadge,
  tableLink,
  tabs,
  tagList,
  userText,
} from "./widgets.js";

/**
 * @typedef {import("./types.js").FoundTable} FoundTable
 * @typedef {{tally: string, content: import("./dom.js").Child}} Results
 */

const MOST_RESULTS = 100; // A node gives no more, and does not say how many there were.
const SCOPE = "Search looks in the names, columns and metadata of the tables that you may read.";

/** @type {import("./types.js").Page} */
export async function searchPage(visit) {
  const { query, signal } = visit;
  const text = query.get("q")?.trim() ?? "";
  const inPeers = query.get("in") === "peers";
  /** @type {[import("./types.js").Peer[], Results]} */
  const [peers, { tally, content }] = await Promise.all([
    get("/v1/peers", signal),
    inPeers ? peerResults(visit, text) : localResults(text, signal),
  ]);
  return [
    pageHeader("Search", { about: text && [tally, " for “", userText(text), "”"] }),
    (inPeers || peers.length > 0) &&
      tabs("Where to search", [
        ["This cluster", url`#/search?q=${text}`, !inPeers],
        ["Other clusters", url`#/search?q=${text}&in=peers`, inPeers],
      ]),
    content,
  ];
}

/** @type {(text: string, signal: AbortSignal) => Promise<Results>} */
async function localResults(text, signal) {
  const words = text.match(/[\p{L}\p{N}]+/gu) ?? [];
  /** @type {FoundTable[]} */
  const found = words.length ? await get(url`/v1/search?q=${text}`, signal) : [];
  const capped = found.length >= MOST_RESULTS;
  const tally = (capped ? "The best " : "") + plural(found.length, "table");
  const content = [
    capped && notice("accent", "More tables may match. Add a word to narrow the search."),
    found.length
      ? h(
          "ol",
          { class: "card results", "aria-label": "Results" },
          found.map((table) => result(table, words)),
        )
      : h(
          "div",
          { class: "card" },
          emptyState(
            "search",
            text ? "No table has all those words" : "Type some words above",
            SCOPE,
          ),
        ),
  ];
  return { tally, content };
}

/**
 * @param {FoundTable} table
 * @param {string[]} words
 */
function result(table, words) {
  const { name, access, description, excerpt, tags, rows, bytes: size, time } = table;
  const badges = [roleBadge(access), publicBadge(table)];
  const repeats = [name, description, tags.join(" ")].includes(excerpt);
  return h(
    "li",
    {},
    h("div", { class: "cluster-of" }, h("h2", {}, tableLink(name)), badges),
    description && h("p", { class: "clamped" }, marked(description, words)),
    excerpt && !repeats && h("p", { class: "excerpt clamped" }, marked(excerpt, words)),
    h(
      "div",
      { class: "cluster-of" },
      tagList(tags),
      muted(`${plural(rows, "row")} · ${bytes(size)} · changed `, relativeTime(time)),
    ),
  );
}

/**
 * Marks the words where they stand as typed. The node also matches other forms of them.
 * @param {string} text
 * @param {string[]} words Of letters and digits only, so they need no escaping.
 */
function marked(text, words) {
  const pieces = text.split(new RegExp(`(${words.join("|")})`, "iu"));
  return h(
    "bdi",
    {},
    pieces.map((piece, i) => (i % 2 ? h("mark", {}, piece) : piece)),
  );
}
