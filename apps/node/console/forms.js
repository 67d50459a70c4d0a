// Labelled controls, and forms that show their own failures.

import { fill, h, uniqueId } from "./dom.js";
import { messageOf } from "./format.js";
import { isOdd, shown } from "./names.js";
import { notice } from "./widgets.js";

/** @typedef {import("./dom.js").Child} Child */

/** @param {import("./dom.js").Attributes} attributes */
export const textInput = (attributes = {}) =>
  h("input", {
    type: "text",
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
    ...attributes,
  });

/** @param {"current-password" | "new-password"} autocomplete */
export const passwordInput = (autocomplete) =>
  h("input", { type: "password", required: true, autocomplete });

/** For the six digits of an authenticator app, which may show a space among them. */
export function codeInput() {
  const input = textInput({ required: true, inputmode: "numeric", autocomplete: "one-time-code" });
  return { input, read: () => input.value.replace(/\s/g, "") };
}

/**
 * @param {[value: string | number, text: string][]} options
 * @param {string | number} [chosen]
 */
export const select = (options, chosen) =>
  h(
    "select",
    {},
    options.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
  );

/**
 * Offers names for an input. Others can still be typed.
 * @param {HTMLInputElement} input
 * @param {string[]} names
 */
export function suggestions(input, names) {
  const id = uniqueId();
  input.setAttribute("list", id);
  return h("datalist", { id }, names.map(suggestion));
}

/** @param {string} value */
export const suggestion = (value) => h("option", { value, label: isOdd(value) && shown(value) });

/**
 * @param {string} label
 * @param {HTMLElement} control
 * @param {Child} [hint]
 */
export function field(label, control, hint) {
  control.id = uniqueId();
  const help = hint && h("small", { id: uniqueId() }, hint);
  if (help) control.setAttribute("aria-describedby", help.id);
  const kind = control.getAttribute("type") === "checkbox" ? "field check" : "field";
  return h("div", { class: kind }, h("label", { for: control.id }, label), control, help);
}

export const checkbox = () => h("input", { type: "checkbox" });

/**
 * A number and its unit. It reads as a whole number of the smallest unit, or null if it is empty.
 * @param {object} options
 * @param {string} options.label
 * @param {string} options.hint
 * @param {[size: number, name: string][]} options.units The smallest first.
 * @param {number} options.usual The size of the unit to start with, if there is no value.
 * @param {?number} options.value
 */
export function amountFields({ label, hint, units, usual, value }) {
  // The largest unit that shows the value exactly, so that saving it unchanged keeps it.
  const size = units.filter(([each]) => value && value % each === 0).at(-1)?.[0] ?? usual;
  // A number field would drop the characters that it does not like, and so change the number.
  const amount = textInput({ inputmode: "decimal", value: value === null ? "" : value / size });
  const unit = select(units, size);
  function read() {
    const text = amount.value.trim();
    if (!text) return null;
    if (!/^(\d+\.?\d*|\.\d+)$/.test(text))
      throw new Error(`“${text}” is not a number. Write only digits and a point, as in 1.5.`);
    return Math.round(Number(text) * Number(unit.value));
  }
  const fields = [field(label, amount, hint), field("Unit", unit)];
  return { element: h("div", { class: "field-grid" }, fields), read };
}

/** @type {[number, string][]} */
export const TIME_CHOICES = [
  [1, "seconds"],
  [60, "minutes"],
  [3600, "hours"],
];

/**
 * @param {Child} content
 * @param {Child} buttons
 * @param {() => Promise<unknown>} submit What it throws is shown above the buttons.
 */
export function form(content, buttons, submit) {
  const problem = h("div", { role: "alert" });
  /** @param {Event} event */
  const onsubmit = async (event) => {
    event.preventDefault();
    // The button is not disabled meanwhile, as that would drop the keyboard's focus.
    if (element.hasAttribute("aria-busy")) return;
    element.setAttribute("aria-busy", "true");
    fill(problem);
    try {
      await submit();
    } catch (error) {
      fill(problem, notice("bad", messageOf(error)));
      problem.scrollIntoView({ block: "nearest" }); // A tall dialog scrolls.
    } finally {
      element.removeAttribute("aria-busy");
    }
  };
  const element = h(
    "form",
    { class: "form", onsubmit },
    content,
    problem,
    h("div", { class: "form-buttons" }, buttons),
  );
  return element;
}

/** @type {(text: Child, kind?: string) => HTMLButtonElement} */
export const submitButton = (text, kind = "primary") =>
  h("button", { class: `button ${kind}`, type: "submit" }, text);
