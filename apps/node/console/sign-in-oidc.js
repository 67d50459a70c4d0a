// Signing in at the company's OIDC provider: the browser goes there, and comes back with a code.

import { request, webAddress } from "./api.js";
import { signIn } from "./session.js";

const KEY = "hh.oidc";

export async function startOidc() {
  const { url, flow } = await request("POST", "/v1/sign-in/oidc/start", { body: {}, token: null });
  sessionStorage.setItem(KEY, JSON.stringify({ flow, page: location.hash }));
  location.assign(webAddress(url));
}

/** The provider's answer, if the address has one. It leaves the screen and the history. */
export function takeOidcReply() {
  const query = location.search.slice(1);
  const names = new URLSearchParams(query);
  if (!names.has("code") && !names.has("error")) return null;
  history.replaceState(null, "", location.pathname);
  return query;
}

/** @param {string} query */
export async function finishOidc(query) {
  const kept = sessionStorage.getItem(KEY);
  sessionStorage.removeItem(KEY);
  // Otherwise someone else's link could sign this browser in as them.
  if (!kept) throw new Error("that sign-in was not started in this tab. Try again.");
  const { flow, page } = JSON.parse(kept);
  history.replaceState(null, "", location.pathname + page);
  const body = { flow, query };
  signIn((await request("POST", "/v1/sign-in/oidc/finish", { body, token: null })).secret);
}
