// Nodes' colours, and the buttons that pick one node out of a chart.

import { h } from "./dom.js";
import { userText } from "./widgets.js";

const PALETTE = [
  "#7c62f0",
  "#17a99a",
  "#f0a028",
  "#e8609a",
  "#3f9bf0",
  "#86b833",
  "#e8683f",
  "#8a8fa8",
];

/**
 * @param {number} index In the cluster's list of nodes, so that a node has one colour everywhere.
 */
export const nodeColour = (index) => PALETTE[index] ?? `hsl(${(index * 137.5) % 360} 55% 55%)`;

/** @param {number} index */
const swatch = (index) => h("span", { class: "swatch", style: { background: nodeColour(index) } });

/** @type {(node: string, nodes: string[]) => HTMLElement} */
export const nodeName = (node, nodes) =>
  h("span", { class: "holder" }, swatch(nodes.indexOf(node)), userText(node));

/**
 * @param {string[]} nodes
 * @param {(node: string) => string} note
 * @param {(node: ?string) => void} onPick Given null when the picked node is pressed again.
 * @param {?string} picked
 */
export function nodePicker(nodes, note, onPick, picked = null) {
  const buttons = nodes.map((node, i) => {
    const onclick = () => {
      picked = picked === node ? null : node;
      buttons.forEach((each, j) => each.setAttribute("aria-pressed", String(nodes[j] === picked)));
      onPick(picked);
    };
    return h(
      "button",
      { type: "button", "aria-pressed": String(node === picked), onclick },
      swatch(i),
      userText(node),
      " ",
      h("small", {}, note(node)),
    );
  });
  return h(
    "div",
    { class: "node-picker", role: "group", "aria-label": "Highlight a node" },
    buttons,
  );
}
