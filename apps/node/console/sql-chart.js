// The choices for a chart of a result: its kind, and which columns go on which axis.

import { plot } from "./chart.js";
import { fill, h } from "./dom.js";
import { plural } from "./format.js";
import { checkbox, field, select } from "./forms.js";
import { nodeColour } from "./node-picker.js";
import { isNumeric, isTemporal } from "./sql-api.js";
import { emptyState, muted, padded, userText } from "./widgets.js";

const ROW_NUMBER = -1;
const MOST_DEFAULT_BARS = 50;

/** @param {?string} text */
const toNumber = (text) => (text === null ? NaN : Number(text));

/**
 * A time without a zone is taken for UTC, so that the browser's own zone cannot move it.
 * @param {?string} text
 */
function toTime(text) {
  const parts = text?.match(/^(\d{4}-\d\d-\d\d)(?:[ T]([\d:.]+)(Z|[+-]\d\d)?(:\d\d)?)?$/);
  if (!parts) return NaN;
  const [, day, time = "00:00:00", zone = "Z", minutes = ":00"] = parts;
  return Date.parse(`${day}T${time}${zone === "Z" ? zone : zone + minutes}`);
}

/** @param {import("./sql-api.js").Grid} grid */
export function chartPanel({ columns, rows }) {
  const numeric = columns.flatMap((column, i) => (isNumeric(column) ? [i] : []));
  if (numeric.length === 0)
    return emptyState("chart", "Nothing to chart", "A chart needs a column of numbers.");

  const firstOther = columns.findIndex((column) => !isNumeric(column));
  const usualX = firstOther >= 0 ? firstOther : numeric.length > 1 ? 0 : ROW_NUMBER;
  const isOrdered = usualX !== ROW_NUMBER && isTemporal(columns[usualX]);
  const isLong = firstOther < 0 && rows.length > MOST_DEFAULT_BARS;
  const kind = select(
    Object.entries({ bar: "Bar", line: "Line" }),
    isOrdered || isLong ? "line" : "bar",
  );
  /** @type {[number, string][]} */
  const named = columns.map(({ name }, i) => [i, name]);
  const x = select([...named, [ROW_NUMBER, "Row number"]], usualX);
  // One series at first, as columns of different sizes would flatten each other.
  const usualY = numeric.find((i) => i !== usualX);
  const boxes = numeric.map((i) => Object.assign(checkbox(), { checked: i === usualY }));
  const figure = h("div", { class: "chart" });

  function draw() {
    const series = numeric
      .map((i, n) => ({ i, name: columns[i].name, colour: nodeColour(n) }))
      .filter((_, n) => boxes[n].checked)
      .map((each) => ({ ...each, values: rows.map((row) => toNumber(row[each.i])) }));
    if (series.length === 0) return fill(figure, emptyState("chart", "Choose a column for Y"));
    const isLine = kind.value === "line";
    const axis = xAxis(columns, rows, Number(x.value), isLine);
    const isDrawn = (/** @type {number} */ value, /** @type {number} */ row) =>
      Number.isFinite(value) && Number.isFinite(axis.positions?.[row] ?? 0);
    const drawn = series.reduce((sum, { values }) => sum + values.filter(isDrawn).length, 0);
    const missing = series.length * rows.length - drawn;
    fill(
      figure,
      drawn
        ? plot({ isLine, axis, series, width: figure.clientWidth })
        : emptyState("chart", "Nothing to chart"),
      missing > 0 && muted(`Left out: ${plural(missing, "point")} with NULL, NaN or infinity.`),
    );
  }

  let width = 0;
  new ResizeObserver(() => {
    if (figure.clientWidth === 0 || figure.clientWidth === width) return;
    width = figure.clientWidth;
    requestAnimationFrame(draw); // Drawing changes the height, which an observer must not do.
  }).observe(figure);

  const legend = numeric.map((i, n) => {
    boxes[n].style.accentColor = nodeColour(n);
    return h("label", { class: "holder" }, boxes[n], userText(columns[i].name));
  });
  return padded(
    h(
      "div",
      { class: "chart-choices", onchange: draw },
      field("Kind", kind),
      field("X", x),
      h("fieldset", {}, h("legend", {}, "Y"), h("div", { class: "cluster-of" }, legend)),
    ),
    figure,
  );
}

/**
 * A line over numbers or times is drawn to scale. Otherwise rows are spaced evenly, in their order.
 * @param {import("./types.js").Column[]} columns
 * @param {(?string)[][]} rows
 * @param {number} index
 * @param {boolean} isLine
 * @returns {import("./chart.js").Axis}
 */
function xAxis(columns, rows, index, isLine) {
  if (index === ROW_NUMBER) return { name: "Row number", labels: rows.map((_, i) => `${i + 1}`) };
  const column = columns[index];
  const read = isLine && (isNumeric(column) ? toNumber : isTemporal(column) && toTime);
  return {
    name: column.name,
    labels: rows.map((row) => row[index] ?? "NULL"),
    positions: read ? rows.map((row) => read(row[index])) : undefined,
  };
}
