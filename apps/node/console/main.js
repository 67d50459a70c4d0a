// Starts the console, and chooses between the sign-in page and the shell.

import { request } from "./api.js";
import { changes, closeDialogs } from "./dialogs.js";
import { fill } from "./dom.js";
import { messageOf } from "./format.js";
import { Router } from "./router.js";
import { currentToken, session, signIn } from "./session.js";
import { signInPage } from "./page-sign-in.js";
import { clearToasts, toast } from "./toasts.js";

const app = /** @type {HTMLElement} */ (document.getElementById("app"));

/** @type {?Router} */
let router = null;

/**
 * Starts from nothing, so that no trace of an earlier user stays on the page.
 * @param {string} problem Why the user must sign in.
 */
function start(problem = "") {
  router?.stop();
  closeDialogs();
  clearToasts();
  router = currentToken() ? new Router() : null;
  fill(app, router ? router.shell.element : signInPage(problem));
  if (router) {
    router.show();
  } else {
    document.title = "Sign in · Hungry Hippos";
    app.querySelector("input")?.focus();
  }
}

/** @param {string} ticket */
async function redeem(ticket) {
  try {
    const headers = { "X-HH-Ticket": ticket };
    signIn((await request("GET", "/v1/tickets/redeem", { token: null, headers })).secret);
  } catch (error) {
    const problem = `That link did not sign you in (${messageOf(error)}). Run hh console again.`;
    start(problem);
    if (router) toast(problem, "bad");
  }
}

function followAddress() {
  const ticket = location.hash.match(/^#ticket=(.*)/)?.[1];
  if (ticket !== undefined) {
    // First of all, so that it stays out of the tab's history and off the screen.
    history.replaceState(null, "", location.pathname);
    redeem(ticket);
  } else if (router) {
    closeDialogs();
    router.show();
  } else {
    start();
  }
}

session.addEventListener("change", (event) => start(/** @type {CustomEvent} */ (event).detail));
changes.addEventListener("stale", () => router?.show());
addEventListener("hashchange", followAddress);
// A file that misses the upload page's target would otherwise replace the console.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => {
    if (/** @type {DragEvent} */ (event).dataTransfer?.types.includes("Files"))
      event.preventDefault();
  });
}
followAddress();
