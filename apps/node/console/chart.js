// Draws a bar or line chart. A value that is not finite leaves a gap.

import { svg } from "./dom.js";

/**
 * @typedef {{name: string, labels: string[], positions?: number[]}} Axis With positions, to scale.
 * @typedef {{name: string, colour: string, values: number[]}} Series
 * @typedef {{row: number, x: number}} Place
 * @typedef {(value: number) => number} Scale
 */

const HEIGHT = 340;
const TOP = 30;
const BOTTOM = HEIGHT - 48;
const RIGHT_MARGIN = 12;
const CHARACTER_WIDTH = 7;
const LONGEST_LABEL = 26; // A timestamp fits.
const WIDEST_BAR = 56;
const MOST_DOTS = 60;

/** @type {(text: string, most: number) => string} */
function clipped(text, most) {
  const characters = [...text];
  return characters.length > most ? `${characters.slice(0, most - 1).join("")}…` : text;
}

/**
 * Values are halved, since the difference of two doubles can overflow.
 * @type {(low: number, high: number, from: number, to: number) => Scale}
 */
const scale = (low, high, from, to) => (value) =>
  from + (to - from) * ((value / 2 - low / 2) / (high / 2 - low / 2) || (low === high ? 0.5 : 0));

/**
 * About five round numbers that span the values.
 * @param {number} low
 * @param {number} high
 */
function roundTicks(low, high) {
  if (high - low <= Math.abs(high) * 1e-12) [low, high] = [Math.min(0, low), Math.max(0, high)];
  if (low === high) return [0, 1];
  const rough = high / 5 - low / 5;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((each) => each * power >= rough) ?? 10);
  const first = Math.floor(low / step);
  const length = Math.ceil(high / step) - first + 1;
  const ticks = step > 0 ? Array.from({ length }, (_, i) => (first + i) * step) : [];
  return ticks.length > 1 && ticks.every(Number.isFinite) ? ticks : [low, high];
}

/** @param {number[]} ticks */
function tickTexts(ticks) {
  const largest = Math.max(...ticks.map(Math.abs));
  const isExtreme = largest >= 1e15 || largest < 1e-4;
  const notation = isExtreme ? "scientific" : ticks[1] - ticks[0] >= 1e4 ? "compact" : "standard";
  const format = new Intl.NumberFormat("en", { notation, maximumSignificantDigits: 14 });
  return ticks.map((tick) => format.format(tick));
}

/**
 * Where each row goes, from left to right.
 * @type {(axis: Axis, left: number, right: number) => Place[]}
 */
function placeRows({ labels, positions }, left, right) {
  const band = (right - left) / labels.length;
  if (!positions) return labels.map((_, row) => ({ row, x: left + (row + 0.5) * band }));
  const known = positions.filter(Number.isFinite);
  const toX = scale(Math.min(...known), Math.max(...known), left + 8, right - 8);
  return positions
    .flatMap((position, row) => (Number.isFinite(position) ? [{ row, x: toX(position) }] : []))
    .sort((a, b) => a.x - b.x);
}

/**
 * As many rows' labels as fit without touching.
 * @type {(axis: Axis, places: Place[], width: number) => SVGElement[]}
 */
function xLabels({ labels, positions }, places, width) {
  // Text is shortened to give each bar a label, if that leaves enough of it to read.
  const room = Math.floor(((places[1]?.x ?? width) - places[0].x - 10) / CHARACTER_WIDTH);
  const most = !positions && room >= 11 ? Math.min(room, LONGEST_LABEL) : LONGEST_LABEL;
  let free = 0;
  return places.flatMap(({ row, x }) => {
    const text = clipped(labels[row], most);
    const half = (text.length * CHARACTER_WIDTH) / 2;
    const middle = Math.max(half, Math.min(x, width - half));
    if (middle - half < free) return [];
    free = middle + half + (positions ? 40 : 8);
    return [
      svg("line", { class: "axis", x1: x, x2: x, y1: BOTTOM, y2: BOTTOM + 4 }),
      svg("text", { class: "x", x: middle, y: BOTTOM + 16 }, text),
    ];
  });
}

/** @type {(axis: Axis, series: Series, row: number) => SVGElement} */
const tooltip = ({ labels }, { name, values }, row) =>
  svg("title", {}, `${labels[row]}\n${name}: ${values[row]}`);

/** @type {(axis: Axis, series: Series, places: Place[], toY: Scale) => SVGElement[]} */
function line(axis, series, places, toY) {
  const has = (/** @type {number} */ i) => Number.isFinite(series.values[places[i]?.row]);
  let d = "";
  const dots = places.flatMap(({ row, x }, i) => {
    if (!has(i)) return [];
    const y = toY(series.values[row]);
    d += `${has(i - 1) ? "L" : "M"}${x.toFixed(1)} ${y.toFixed(1)}`;
    // A point between two gaps has no line to show it.
    const isSeen = places.length <= MOST_DOTS || !(has(i - 1) || has(i + 1));
    const dot = { cx: x, cy: y, r: 3.5, class: !isSeen && "on-hover" };
    return [svg("circle", dot, tooltip(axis, series, row))];
  });
  return [svg("path", { d }), ...dots];
}

/**
 * @type {(axis: Axis, series: Series, places: Place[], toY: Scale, offset: number, width: number)
 *   => SVGElement[]}
 */
const bars = (axis, series, places, toY, offset, width) =>
  places.flatMap(({ row, x }) => {
    if (!Number.isFinite(series.values[row])) return [];
    const [zero, end] = [toY(0), toY(series.values[row])];
    const height = Math.max(1, Math.abs(end - zero));
    const box = { x: x + offset, y: Math.min(zero, end), width, height };
    return [svg("rect", box, tooltip(axis, series, row))];
  });

/**
 * At least one value must be finite.
 * @param {{isLine: boolean, axis: Axis, series: Series[], width: number}} chart
 */
export function plot({ isLine, axis, series, width }) {
  // A bar's length means something only from zero.
  let [low, high] = isLine ? [Infinity, -Infinity] : [0, 0];
  for (const value of series.flatMap(({ values }) => values).filter(Number.isFinite))
    [low, high] = [Math.min(low, value), Math.max(high, value)];
  const ticks = roundTicks(low, high);
  const texts = tickTexts(ticks);
  const toY = scale(ticks[0], ticks[ticks.length - 1], BOTTOM, TOP);
  const left = 12 + CHARACTER_WIDTH * Math.max(...texts.map((text) => text.length));
  const right = width - RIGHT_MARGIN;
  const places = placeRows(axis, left, right);
  const barWidth = Math.min(WIDEST_BAR, (0.8 * (right - left)) / places.length / series.length);

  const yName = series.map(({ name }) => name).join(", ");
  const label = `${isLine ? "Line" : "Bar"} chart of ${yName} by ${axis.name}`;
  const longestName = Math.floor((right - left) / CHARACTER_WIDTH);
  return svg(
    "svg",
    { viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": label },
    ticks.map(toY).map((y, i) => [
      svg("line", { class: ticks[i] === 0 && "axis", x1: left, x2: right, y1: y, y2: y }),
      svg("text", { class: "y", x: left - 8, y }, texts[i]),
    ]),
    xLabels(axis, places, width),
    svg("text", { class: "axis-name", x: 0, y: 9 }, clipped(yName, longestName)),
    svg(
      "text",
      { class: "axis-name x", x: (left + right) / 2, y: HEIGHT - 9 },
      clipped(axis.name, longestName),
    ),
    series.map((each, i) =>
      svg(
        "g",
        { style: { color: each.colour } },
        isLine
          ? line(axis, each, places, toY)
          : bars(axis, each, places, toY, (i - series.length / 2) * barWidth, barWidth),
      ),
    ),
  );
}
