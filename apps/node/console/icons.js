// Line icons on a 24 by 24 grid.

import { svg } from "./dom.js";

/** @type {(x: number, y: number, r: number) => string} */
const circle = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const PATHS = {
  table: "M6 4h12a2 2 0 0 1 2 2v12a2 2 0 0 1-2 2H6a2 2 0 0 1-2-2V6a2 2 0 0 1 2-2zM4 10h16M10 10v10",
  search: `${circle(11, 11, 6.5)}M16 16l4.5 4.5`,
  upload: "M12 15V4M7.5 8.5L12 4l4.5 4.5M4 15v3a2 2 0 0 0 2 2h12a2 2 0 0 0 2-2v-3",
  folder: "M3 7a2 2 0 0 1 2-2h4l2 2.5h8a2 2 0 0 1 2 2V17a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2z",
  cluster: `${circle(12, 5.5, 2.5)}${circle(5.5, 18, 2.5)}${circle(18.5, 18, 2.5)}M10.5 8l-3.8 7.5M13.5 8l3.8 7.5M8 18h8`,
  users: `${circle(9, 8, 3.5)}M3 20a6 6 0 0 1 12 0M16 4.7a3.5 3.5 0 0 1 0 6.6M18 15a6 6 0 0 1 3 5`,
  key: `${circle(8, 16, 4)}M11 13l8.5-8.5M16.5 7.5l3 3`,
  log: "M9 6h11M9 12h11M9 18h11M4.5 6h.01M4.5 12h.01M4.5 18h.01",
  share: `${circle(6, 12, 2.5)}${circle(18, 6, 2.5)}${circle(18, 18, 2.5)}M8.3 10.9l7.4-3.8M8.3 13.1l7.4 3.8`,
  sun: `${circle(12, 12, 4)}M12 2.5v2M12 19.5v2M2.5 12h2M19.5 12h2M5.3 5.3l1.4 1.4M17.3 17.3l1.4 1.4M5.3 18.7l1.4-1.4M17.3 6.7l1.4-1.4`,
  moon: "M20 14.5A8.5 8.5 0 0 1 9.5 4A8.5 8.5 0 1 0 20 14.5z",
  leave: "M10 4H6a2 2 0 0 0-2 2v12a2 2 0 0 0 2 2h4M10 12h10M16 8l4 4-4 4",
  plus: "M12 5v14M5 12h14",
  edit: "M4 20l1-4.5L16.5 4L20 7.5L8.5 19zM14 6.5l3.5 3.5",
  check: `${circle(12, 12, 9)}M8 12.5l2.8 2.8L16 9.5`,
  alert: "M12 3.5l9.5 16.5h-19zM12 10v4M12 17h.01",
  info: `${circle(12, 12, 9)}M12 11v5M12 8h.01`,
  code: "M8 7l-5 5 5 5M16 7l5 5-5 5M13.5 5l-3 14",
  play: "M7 4.5v15l12-7.5z",
  stream: "M3 7c3-3 6 3 9 0s6 3 9 0M3 12.5c3-3 6 3 9 0s6 3 9 0M3 18c3-3 6 3 9 0s6 3 9 0",
  chart: "M4 4v16h16M9 16v-4M13.5 16V7M18 16v-6",
  file: "M7 3h7l5 5v11a2 2 0 0 1-2 2H7a2 2 0 0 1-2-2V5a2 2 0 0 1 2-2zM14 3v5h5",
  book: "M7 3h11a1 1 0 0 1 1 1v16a1 1 0 0 1-1 1H7a2 2 0 0 1-2-2V5a2 2 0 0 1 2-2zM9 3v18M12.5 8h3",
  globe: `${circle(12, 12, 9)}M3 12h18M12 3c-5 5-5 13 0 18M12 3c5 5 5 13 0 18`,
  refresh: "M20 12a8 8 0 1 1-2.5-5.8L20 8.5M20 4v4.5h-4.5",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export function icon(name) {
  const attributes = { class: `icon icon-${name}`, viewBox: "0 0 24 24", "aria-hidden": "true" };
  return svg("svg", attributes, svg("path", { d: PATHS[name] }));
}
