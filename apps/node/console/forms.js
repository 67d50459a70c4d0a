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
  return h(
    "datalist",
    { id },
    names.map((value) => h("option", { value, label: isOdd(value) && shown(value) })),
  );
}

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

/** @type {(text: string, kind?: string) => HTMLButtonElement} */
export const submitButton = (text, kind = "primary") =>
  h("button", { class: `button ${kind}`, type: "submit" }, text);
