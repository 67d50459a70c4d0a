// The token of this tab, and what its user may do. Nodes enforce that; this only hides controls.

/** @typedef {import("./types.js").Me} Me */

const KEY = "hh.token";

export const currentToken = () => sessionStorage.getItem(KEY);

/** Dispatches `change`, whose detail says why if the user did not ask for it. */
export const session = new EventTarget();

/** @param {string} token */
export function signIn(token) {
  sessionStorage.setItem(KEY, token);
  session.dispatchEvent(new CustomEvent("change", { detail: "" }));
}

/**
 * The session goes on, with its token's new secret.
 * @param {string} secret
 */
export const keepRotated = (secret) => sessionStorage.setItem(KEY, secret);

export function signOut(reason = "") {
  sessionStorage.removeItem(KEY);
  session.dispatchEvent(new CustomEvent("change", { detail: reason }));
}

/**
 * A token that is limited to a project neither administers nor manages tokens.
 * @param {Me} me
 */
export const isUnlimited = (me) => !me.token.project;

/** @param {Me} me */
export const administers = (me) => me.admin && isUnlimited(me);

/** @param {Me} me */
export const usableProjects = (me) =>
  me.projects
    .map(({ name }) => name)
    .filter((name) => isUnlimited(me) || name === me.token.project);

/** @param {Me} me */
export function ownedProjects(me) {
  return me.projects
    .filter(({ name, role }) => role === "owner" && (isUnlimited(me) || name === me.token.project))
    .map(({ name }) => name);
}
