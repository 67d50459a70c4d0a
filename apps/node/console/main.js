// Starts the console, and chooses between the sign-in page and the shell.

import { request } from "./api.js";
import { changes, closeDialogs } from "./dialogs.js";
import { fill } from "./dom.js";
import { messageOf } from "./format.js";
import { waitForNotebook } from "./notebook-tab.js";
import { Router } from "./router.js";
import { currentToken, session, signIn } from "./session.js";
import { barePage, signInPage } from "./page-sign-in.js";
import { finishOidc, takeOidcReply } from "./sign-in-oidc.js";
import { clearToasts, toast } from "./toasts.js";
import { spinner } from "./widgets.js";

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
    app.querySelector("input")?.focus();
  }
}

/** @param {string} ticket */
async function redeem(ticket) {
  try {
    const headers = { "X-HH-Ticket": ticket };
    signIn((await request("GET", "/v1/tickets/redeem", { token: null, headers })).secret);
  } catch (error) {
    startAfterFailure(`That link did not sign you in (${messageOf(error)}). Run hh console again.`);
  }
}

/** @param {string} problem */
function startAfterFailure(problem) {
  start(problem);
  if (router) toast(problem, "bad");
}

function begin() {
  const reply = takeOidcReply();
  const notebook = location.hash.match(/^#notebook=(\w+)$/)?.[1];
  if (reply) {
    fill(app, barePage("Signing in", spinner()));
    finishOidc(reply).catch((error) =>
      startAfterFailure(`You were not signed in: ${messageOf(error)}`),
    );
  } else if (notebook) {
    fill(app, waitForNotebook(notebook));
  } else {
    followAddress();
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
begin();
