// The names of users, projects and tables. Nodes clean new ones, but 0.1.0 stored any.

const SPACES = /[\p{Z}\u2800]+/gu;
const INVISIBLE = /[\p{Default_Ignorable_Code_Point}\u0080-\u009f]/gu;
// Those, but for a single plain space.
const UNSEEN = new RegExp(`(?<= ) |(?! )[\\p{Z}\\u2800]|${INVISIBLE.source}`, "gu");

/**
 * As clean_name() in runtime/model/table/table_name.cpp.
 * @param {string} name
 */
const cleaned = (name) =>
  name.replace(INVISIBLE, "").replace(SPACES, " ").replace(/^ | $/g, "").normalize("NFC");

/** @param {string} character */
const escaped = (character) => `\\u{${character.codePointAt(0)?.toString(16).toUpperCase()}}`;

/**
 * With each character that cannot be seen spelled out.
 * @param {string} text
 */
export const revealed = (text) => text.replace(UNSEEN, escaped);

/** @param {string} name */
export const isOdd = (name) => name !== cleaned(name);

/** @param {string} name */
function quotedIfOdd(name) {
  // A name that begins with a quote of its own could pass for a quoted one.
  if (!isOdd(name) && !name.startsWith('"')) return name;
  const text = revealed(name.replace(/["\\]/g, "\\$&"));
  return `"${name === name.normalize("NFC") ? text : text.replace(/[^ -~]/gu, escaped)}"`;
}

/**
 * A name, or `project.table`, as text that no other name has.
 * @param {string} name
 */
export const shown = (name) => name.split(".").map(quotedIfOdd).join(".");

/**
 * Which of the stored names a node takes a typed one for, if any.
 * @param {string} typed
 * @param {string[]} stored
 */
export function meant(typed, stored) {
  const fold = (/** @type {string} */ name) => name.replace(/[A-Z]/g, (c) => c.toLowerCase());
  const find = (/** @type {string} */ name) => stored.find((each) => fold(each) === fold(name));
  return find(typed) ?? find(cleaned(typed));
}
