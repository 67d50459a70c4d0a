// The results of the top bar's search.

import { get, url } from "./api.js";
import { h } from "./dom.js";
import { bytes, plural } from "./format.js";
import {
  emptyState,
  muted,
  notice,
  pageHeader,
  relativeTime,
  roleBadge,
  tableLink,
  tagList,
  userText,
} from "./widgets.js";

/** @typedef {import("./types.js").FoundTable} FoundTable */

const MOST_RESULTS = 100; // A node gives no more, and does not say how many there were.
const SCOPE = "Search looks in the names, columns and metadata of the tables that you may read.";

/** @type {import("./types.js").Page} */
export async function searchPage({ query, signal }) {
  const text = query.get("q")?.trim() ?? "";
  const words = text.match(/[\p{L}\p{N}]+/gu) ?? [];
  /** @type {FoundTable[]} */
  const found = words.length ? await get(url`/v1/search?q=${text}`, signal) : [];
  const capped = found.length >= MOST_RESULTS;
  const tally = (capped ? "The best " : "") + plural(found.length, "table");
  const about = text && [tally, " for “", userText(text), "”"];
  return [
    pageHeader("Search", { about }),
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
}

/**
 * @param {FoundTable} table
 * @param {string[]} words
 */
function result({ name, access, description, excerpt, tags, rows, bytes: size, time }, words) {
  const repeats = [name, description, tags.join(" ")].includes(excerpt);
  return h(
    "li",
    {},
    h("div", { class: "cluster-of" }, h("h2", {}, tableLink(name)), roleBadge(access)),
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
