// Finds users by the start of their names, since a cluster may have too many to list.

import { get, url } from "./api.js";
import { fill } from "./dom.js";
import { suggestion, suggestions } from "./forms.js";
import { meant } from "./names.js";
import { administers } from "./session.js";

/** @typedef {import("./types.js").User} User */

const MOST_SUGGESTIONS = 20;

/**
 * In the order of their names. Only administrators may list users.
 * @param {string} prefix
 * @param {number} limit
 * @param {string} [after]
 * @param {AbortSignal} [signal]
 * @returns {Promise<User[]>}
 */
export const listUsers = (prefix, limit, after, signal) =>
  get(url`/v1/users?prefix=${prefix}&limit=${limit}` + (after ? url`&after=${after}` : ""), signal);

/**
 * @param {string} name
 * @param {AbortSignal} [signal]
 */
export async function findUser(name, signal) {
  // A name sorts before all others that start with it.
  const [first] = await listUsers(name, 1, undefined, signal);
  return first && meant(name, [first.name]) ? first : undefined;
}

/**
 * Offers an administrator the names that start with what is typed.
 * @param {import("./types.js").Me} me
 * @param {HTMLInputElement} input
 * @param {Set<string>} unwanted
 */
export function userSuggestions(me, input, unwanted = new Set()) {
  if (!administers(me)) return null;
  const list = suggestions(input, []);
  async function offer() {
    const typed = input.value;
    // A name can be typed without them, and sending the form reports any fault of the node.
    const users = await listUsers(typed, MOST_SUGGESTIONS).catch(() => []);
    const names = users.map(({ name }) => name).filter((name) => !unwanted.has(name));
    if (typed === input.value) fill(list, names.map(suggestion));
  }
  input.addEventListener("input", offer);
  offer();
  return list;
}
