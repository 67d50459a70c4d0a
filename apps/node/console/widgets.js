// The pieces that pages are made of.

import { ApiError, url } from "./api.js";
import { h, uniqueId } from "./dom.js";
import { fromNow, splitName, utc } from "./format.js";
import { icon } from "./icons.js";
import { isOdd, shown } from "./names.js";

/**
 * @typedef {import("./dom.js").Child} Child
 * @typedef {import("./icons.js").IconName} IconName
 * @typedef {"plain" | "accent" | "good" | "warn" | "bad"} Tone
 */

export const ROLE_NAMES = { owner: "Data owner", scientist: "Data scientist", shared: "Shared" };

export const noSuchPage = () =>
  new ApiError({ code: "not_found", message: "There is no page at this address." });

/**
 * Text that a user wrote. It is isolated, so that its direction cannot reorder what is round it.
 * @param {string} text
 */
export const userText = (text) => h("bdi", {}, text);

const ODD_NAME = "This name has spaces or characters that would let it pass for another.";

/**
 * A user's or project's name, or either half of a table's.
 * @param {string} name
 */
export const nameText = (name) =>
  h("bdi", isOdd(name) ? { class: "odd-name", title: ODD_NAME } : {}, shown(name));

/** @param {Child[]} text */
export const muted = (...text) => h("span", { class: "muted" }, text);

export const brand = () => [h("img", { src: "/console/logo.svg", alt: "" }), "Hungry Hippos"];

export const spinner = () => h("p", { class: "loading", role: "status" }, "Loading…");

/** @param {string} name */
export const avatar = (name) =>
  h("span", { class: "avatar", "aria-hidden": "true" }, [...name][0]?.toUpperCase());

/** @param {string} name */
export const person = (name) =>
  h("span", { class: "with-icon strong" }, avatar(name), nameText(name));

/** @type {(text: Child, tone?: Tone) => HTMLElement} */
export const badge = (text, tone = "plain") => h("span", { class: `badge ${tone}` }, text);

/** @param {import("./types.js").Access} access */
export const roleBadge = (access) =>
  badge(ROLE_NAMES[access], access === "owner" ? "accent" : access === "shared" ? "good" : "plain");

/** @param {{public: boolean}} table */
export const publicBadge = (table) => table.public && badge("Public", "warn");

/** @param {string[]} tags */
export const tagList = (tags) =>
  tags.length > 0 &&
  h(
    "span",
    { class: "cluster-of" },
    tags.map((tag) => h("a", { class: "tag", href: url`#/search?q=${tag}` }, userText(tag))),
  );

/** @param {string} time */
export const relativeTime = (time) =>
  h("time", { datetime: time, title: `${utc(time)} UTC` }, fromNow(time));

/** @param {string} time */
export const exactTime = (time) => h("time", { datetime: time, title: fromNow(time) }, utc(time));

/** @param {string} name */
export function tableName(name) {
  const { project, table } = splitName(name);
  return [muted(nameText(project), "."), nameText(table)];
}

/** @param {string} name */
export const tableLink = (name) =>
  h("a", { class: "name", href: url`#/tables/${name}` }, tableName(name));

/** @param {string} name */
export const projectLink = (name) =>
  h("a", { class: "name", href: url`#/projects/${name}` }, nameText(name));

/**
 * @typedef {object} ButtonOptions
 * @property {string} [kind] Any of `primary`, `danger`, `quiet` and `small`.
 * @property {IconName} [icon]
 * @property {string} [label] The full name, where the text needs its row to make sense.
 */

/**
 * @param {string} text
 * @param {string | (() => unknown)} action An address makes it a link.
 * @param {ButtonOptions} options
 */
export function button(text, action, { kind = "", icon: image, label } = {}) {
  const common = { class: `button ${kind}`, "aria-label": label, "data-focus": label ?? text };
  const content = [image && icon(image), text];
  return typeof action === "string"
    ? h("a", { ...common, href: action }, content)
    : h("button", { ...common, type: "button", onclick: () => action() }, content);
}

export function themeToggle() {
  const label = "Switch between light and dark";
  const onclick = () => dispatchEvent(new Event("toggletheme"));
  return h(
    "button",
    { class: "button quiet theme-toggle", "aria-label": label, title: label, onclick },
    icon("sun"),
    icon("moon"),
  );
}

/**
 * @param {Child} title
 * @param {{about?: Child, beside?: Child, actions?: Child}} options
 */
export function pageHeader(title, { about, beside, actions } = {}) {
  return h(
    "div",
    { class: "page-header" },
    h(
      "div",
      {},
      h("div", { class: "cluster-of" }, h("h1", { tabindex: -1 }, title), beside),
      about ? h("p", { class: "about" }, about) : null,
    ),
    actions && h("div", { class: "cluster-of" }, actions),
  );
}

/**
 * @param {Child} title
 * @param {{about?: Child, actions?: Child}} options
 * @param {Child[]} content
 */
export function card(title, { about, actions }, ...content) {
  const id = uniqueId();
  return h(
    "section",
    { class: "card", "aria-labelledby": id },
    h(
      "div",
      { class: "card-header" },
      h("div", {}, h("h2", { id }, title), about && h("p", { class: "about" }, about)),
      actions && h("div", { class: "cluster-of" }, actions),
    ),
    content,
  );
}

/** @param {Child[]} content */
export const padded = (...content) => h("div", { class: "padded" }, content);

/** @type {(image: IconName, title: string, text?: Child, action?: Child) => HTMLElement} */
export const emptyState = (image, title, text, action) =>
  h(
    "div",
    { class: "empty" },
    icon(image),
    h("strong", {}, title),
    text && h("p", {}, text),
    action,
  );

/** @type {(tone: Tone, ...text: Child[]) => HTMLElement} */
export function notice(tone, ...text) {
  const image = tone === "good" ? "check" : tone === "warn" || tone === "bad" ? "alert" : "info";
  return h("div", { class: `notice ${tone}` }, icon(image), h("div", {}, text));
}

/** @type {(kind: string, pairs: [Child, Child][]) => HTMLElement} */
const definitions = (kind, pairs) =>
  h(
    "dl",
    { class: kind },
    pairs.map(([term, value]) => h("div", {}, h("dt", {}, term), h("dd", {}, value))),
  );

/**
 * A row of headline figures.
 * @param {[Child, Child][]} pairs
 */
export const stats = (pairs) => definitions("stats", pairs);

/** @param {[Child, Child][]} pairs */
export const facts = (pairs) => definitions("facts", pairs);

/**
 * A bar that repeats a figure printed beside it, so screen readers skip it.
 * @param {number} fraction
 * @param {string} colour
 */
export function bar(fraction, colour = "var(--accent)") {
  const style = { width: `${100 * Math.min(1, fraction || 0)}%`, background: colour };
  return h("span", { class: "bar", "aria-hidden": "true" }, h("span", { style }));
}

/**
 * A labelled progress bar.
 * @param {string} title
 */
export function step(title) {
  const meter = h("progress", { value: 0, max: 1, "aria-label": title });
  const figures = muted("Waiting");
  const heading = h("p", {}, h("strong", {}, userText(title)), figures);
  return {
    element: h("div", { class: "step" }, heading, meter),
    /** @type {(fraction: number, text: string) => void} */
    show(fraction, text) {
      meter.value = fraction || 0;
      figures.textContent = text;
    },
  };
}

/**
 * Where a view is, within a tab. The last entry is the view itself.
 * @param {string} label
 * @param {[text: Child, address: string][]} entries
 */
export const trail = (label, entries) =>
  h(
    "nav",
    { class: "trail", "aria-label": label },
    entries.map(([text, href], i) =>
      h("a", { href, "aria-current": i === entries.length - 1 && "location" }, text),
    ),
  );

/**
 * @param {string} label
 * @param {[text: string, address: string, current: boolean][]} entries
 */
export const tabs = (label, entries) =>
  h(
    "nav",
    { class: "tabs", "aria-label": label },
    entries.map(([text, href, current]) =>
      h("a", { href, "aria-current": current && "page", "data-focus": `tab ${text}` }, text),
    ),
  );
