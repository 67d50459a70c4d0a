// Requests to the node that served the page.

import { currentToken, signOut } from "./session.js";

export class ApiError extends Error {
  /** @param {{code: string, message: string}} error */
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

/**
 * A template tag that percent-encodes each value: url`/v1/tables/${name}/meta`.
 * @param {TemplateStringsArray} texts
 * @param {(string | number)[]} values
 */
export const url = (texts, ...values) => String.raw(texts, ...values.map(encodeURIComponent));

/**
 * For an address from a reply that the browser is to visit: any other scheme could run a script.
 * @param {string} address
 */
export function webAddress(address) {
  if (!/^https?:\/\//i.test(address)) throw new Error(`${address} is not a web address.`);
  return address;
}

export const unreachable = () =>
  new ApiError({ code: "unavailable", message: "The node did not answer. It may be down." });

/**
 * The error in a failed reply. If the node no longer takes the session's token, the session ends.
 * @param {number} status
 * @param {string} body
 * @param {?string} token The one that was sent.
 */
export function failure(status, body, token) {
  if (status === 401 && token && token === currentToken()) {
    signOut("Your session or token has expired or was revoked. Sign in again.");
  }
  try {
    return new ApiError(JSON.parse(body).error);
  } catch {
    // A proxy's page, perhaps.
    return new ApiError({ code: "internal", message: `The reply had the status ${status}.` });
  }
}

/**
 * For `.catch()`: puts a conflict in the console's words, since the node's advise `hh` commands.
 * @param {() => string | undefined | Promise<string | undefined>} words None keeps the node's.
 * @returns {(error: unknown) => Promise<never>}
 */
export const onConflict = (words) => async (error) => {
  if (!(error instanceof ApiError) || error.code !== "conflict") throw error;
  throw new ApiError({ code: error.code, message: (await words()) ?? error.message });
};

/**
 * @typedef {object} Options
 * @property {unknown} [body]
 * @property {AbortSignal} [signal]
 * @property {?string} [token] Instead of the session's; null for none.
 * @property {Record<string, string>} [headers]
 * @property {(text: string) => unknown} [parse]
 */

/**
 * For a reply that is a file, or whose headers matter.
 * @param {string} method
 * @param {string} path
 * @param {Options} options
 */
export const send = (method, path, options) =>
  exchange(method, path, options, (reply) => reply.blob());

/**
 * @param {string} method
 * @param {string} path
 * @param {Options} options
 * @returns {Promise<any>}
 */
export async function request(method, path, options = {}) {
  const { parse = JSON.parse } = options;
  return parse((await exchange(method, path, options, (reply) => reply.text())).content);
}

/**
 * @template Content
 * @param {string} method
 * @param {string} path
 * @param {Options} options
 * @param {(reply: Response) => Promise<Content>} read
 */
async function exchange(method, path, options, read) {
  const { body, signal, token = currentToken() } = options;
  const headers = new Headers(options.headers);
  if (token) headers.set("Authorization", `Bearer ${token}`);
  if (body !== undefined) headers.set("Content-Type", "application/json");
  let reply, text;
  try {
    const json = JSON.stringify(body);
    reply = await fetch(path, { method, headers, body: json, signal, cache: "no-store" });
    if (reply.ok) return { headers: reply.headers, content: await read(reply) };
    text = await reply.text();
  } catch (error) {
    throw signal?.aborted ? error : unreachable();
  }
  throw failure(reply.status, text, token);
}

/** @type {(path: string, signal?: AbortSignal) => Promise<any>} */
export const get = (path, signal) => request("GET", path, { signal });

/**
 * Whether it can be read. For explaining a conflict, so a failure only means no.
 * @param {string} path
 */
export const exists = (path) => get(path).then(Boolean, () => false);

/** @type {(path: string, body: unknown) => Promise<any>} */
export const post = (path, body) => request("POST", path, { body });

/** @type {(path: string, body?: unknown) => Promise<any>} */
export const put = (path, body = {}) => request("PUT", path, { body });

/** @type {(path: string) => Promise<any>} */
export const remove = (path) => request("DELETE", path);
