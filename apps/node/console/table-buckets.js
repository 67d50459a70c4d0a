// Each key's buckets: who owns them, and how evenly the rows are spread.

import { dataTable } from "./data-table.js";
import { fill, h, svg } from "./dom.js";
import { bytes, count, plural } from "./format.js";
import { nodeColour, nodeName, nodePicker } from "./node-picker.js";
import { card, emptyState, muted, padded, userText } from "./widgets.js";

/**
 * @typedef {object} Bucket
 * @property {string} key
 * @property {number} number
 * @property {string} owner
 * @property {number} rows
 * @property {number} bytes
 * @property {number} skew Its rows, as a multiple of the mean of its key's buckets.
 */

const MAX_SPACED_BARS = 128;

/** @param {Bucket} bucket */
const skewText = ({ skew }) => `${skew.toFixed(2)}×`;

/**
 * A chart for each key and a list of all buckets, which follow the same choice of node.
 * @param {import("./types.js").Table} table
 * @param {string[]} nodes
 */
export function bucketCards(table, nodes) {
  const byKey = table.keys.map((key) =>
    key.rows.map((rows, number) => ({
      key: key.column,
      number,
      owner: key.owners[number],
      rows,
      bytes: key.bytes[number],
      skew: (rows * key.buckets) / table.rows,
    })),
  );
  const all = byKey.flat().sort((a, b) => b.skew - a.skew);
  const charts = byKey.map((buckets) => chart(buckets, nodes));
  const list = h("div");

  /** @param {?string} node */
  const ownedBy = (node) => all.filter(({ owner }) => node === null || owner === node);
  /** @param {?string} node */
  const pick = (node) => {
    for (const { highlight } of charts) highlight(node);
    fill(list, bucketList(ownedBy(node), node, nodes));
  };
  pick(null);
  const picker = nodePicker(nodes, (node) => plural(ownedBy(node).length, "bucket"), pick);
  const about = "A bar for each bucket's rows, in its owner's colour. The dashed line is the mean.";
  const figures = charts.map(({ element }) => element);
  return [card("Buckets", { about }, padded(picker, figures)), list];
}

/**
 * One path for each owner, since a key can have thousands of buckets.
 * @param {Bucket[]} buckets
 * @param {string[]} nodes
 */
function chart(buckets, nodes) {
  const largest = buckets.reduce((a, b) => (b.rows > a.rows ? b : a));
  const gap = buckets.length <= MAX_SPACED_BARS ? 0.1 : 0;
  /** @type {Map<string, string>} */
  const shapes = new Map();
  for (const { number, owner, rows } of buckets.filter(({ rows }) => rows > 0)) {
    const shape = `M${number + gap},1v${-rows / largest.rows}h${1 - 2 * gap}V1z`;
    shapes.set(owner, (shapes.get(owner) ?? "") + shape);
  }
  const paths = [...shapes].map(([owner, d]) => ({
    owner,
    path: svg("path", { d, style: { color: nodeColour(nodes.indexOf(owner)) } }),
  }));

  const reading = muted();
  /** @param {Bucket} bucket */
  const show = (bucket) =>
    fill(
      reading,
      `${bucket === largest ? "Largest: bucket" : "Bucket"} ${bucket.number} on `,
      userText(bucket.owner),
      `, ${plural(bucket.rows, "row")}, ${bytes(bucket.bytes)}, ${skewText(bucket)} the mean`,
    );
  show(largest);
  const mean = 1 - 1 / largest.skew;
  const drawing = svg(
    "svg",
    {
      viewBox: `0 0 ${buckets.length} 1`,
      preserveAspectRatio: "none",
      role: "img",
      "aria-label": `Rows by bucket of ${largest.key}`,
      onpointermove: ({ clientX }) => {
        const { left, width } = drawing.getBoundingClientRect();
        show(buckets[Math.floor(((clientX - left) / width) * buckets.length)] ?? largest);
      },
      onpointerleave: () => show(largest),
    },
    paths.map(({ path }) => path),
    svg("line", { x2: buckets.length, y1: mean, y2: mean }),
  );
  const title = [
    h("strong", {}, userText(largest.key)),
    muted(` · ${plural(buckets.length, "bucket")}`),
  ];
  const caption = h("figcaption", {}, h("span", {}, title), " ", reading);
  return {
    element: h("figure", { class: "bucket-chart" }, drawing, caption),
    /** @param {?string} node */
    highlight: (node) => {
      for (const { owner, path } of paths)
        path.classList.toggle("faded", node !== null && owner !== node);
    },
  };
}

/**
 * The charts' figures as text.
 * @param {Bucket[]} buckets
 * @param {?string} picked
 * @param {string[]} nodes
 */
function bucketList(buckets, picked, nodes) {
  const list = dataTable("Buckets", buckets, [
    { title: "Key", cell: (b) => userText(b.key), sortBy: (b) => b.key },
    { title: "Bucket", cell: (b) => b.number, sortBy: (b) => b.number },
    { title: "Owner", cell: (b) => nodeName(b.owner, nodes), sortBy: (b) => b.owner },
    { title: "Rows", kind: "number", cell: (b) => count(b.rows), sortBy: (b) => b.rows },
    { title: "Size", kind: "number", cell: (b) => bytes(b.bytes), sortBy: (b) => b.bytes },
    { title: "Against the mean", kind: "number", cell: skewText, sortBy: (b) => b.skew },
  ]);
  list.classList.add("short");
  return card(
    picked === null ? "All buckets" : `Buckets of ${picked}`,
    {},
    buckets.length ? list : emptyState("cluster", "It owns no bucket of this table"),
  );
}
