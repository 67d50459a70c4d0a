// Statements sent to /v1/sql. Aborting a request cancels its query on the node.

import { send } from "./api.js";

/**
 * @typedef {{project: string, query: string}} Statement
 * @typedef {{columns: import("./types.js").Column[], rows: (?string)[][], truncated: boolean}} Grid
 * @typedef {{parts_total: number, parts_read: number, bytes_read: number, nodes: string[],
 *   cached: string[]}} ReadStats
 * @typedef {Grid & {command: string, stats?: ReadStats, elapsed_ms: number}} Result
 */

/** @param {string} project */
export const actingIn = (project) => ({ "X-HH-Project": encodeURIComponent(project) });

/**
 * Values come as text, since JavaScript would round a large number.
 * @param {Statement} statement
 * @param {number} limit
 * @param {AbortSignal} signal
 * @returns {Promise<Result>}
 */
export async function runStatement({ project, query }, limit, signal) {
  const start = performance.now();
  const body = { query, format: "grid", limit };
  const reply = await send("POST", "/v1/sql", { body, signal, headers: actingIn(project) });
  const elapsed_ms = performance.now() - start;
  const { command, stats } = JSON.parse(reply.headers.get("X-HH-Result") ?? "{}");
  return { ...JSON.parse(await reply.content.text()), command, stats, elapsed_ms };
}

/**
 * The whole result, as a file.
 * @param {Statement} statement
 * @param {string} format
 * @param {AbortSignal} signal
 */
export async function resultFile({ project, query }, format, signal) {
  const options = { body: { query, format }, signal, headers: actingIn(project) };
  return (await send("POST", "/v1/sql", options)).content;
}

const NUMERIC =
  /^(U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)|BIGNUM|FLOAT|DOUBLE|DECIMAL\([\d, ]+\))$/;

/** @param {import("./types.js").Column} column */
export const isNumeric = ({ type }) => NUMERIC.test(type);

/** @param {import("./types.js").Column} column */
export const isTemporal = ({ type }) => /^(DATE|TIMESTAMP[\w ]*)$/.test(type);
