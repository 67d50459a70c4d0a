// The new tab in which JupyterLab opens.
//
// A browser lets a page open a tab only during a click, long before a server has started. So the
// click opens a page of the console that waits, and then replaces itself with JupyterLab. That tab
// is opened with `noopener`, so that a notebook's scripts get no handle on the console, and it has
// no token. It therefore asks the tab that opened it, on a channel that only this origin can use.

import { webAddress } from "./api.js";
import { fill, h } from "./dom.js";
import { messageOf } from "./format.js";
import { barePage } from "./page-sign-in.js";
import { session } from "./session.js";
import { notice, userText } from "./widgets.js";

/** @typedef {import("./types.js").Notebook} Notebook */

const ASK_MS = 1000;
const PATIENCE = 15; // In questions that got no answer.
const SILENT =
  "The console's tab does not answer. Go back to it, and open JupyterLab from the project's " +
  "Notebook tab.";

export const WAITING = {
  queued: "It is waiting for a node that has room for it.",
  starting: "The first start on a node installs JupyterLab, which can take a few minutes.",
};

/** @param {string} id */
const channelOf = (id) => new BroadcastChannel(`hh.notebook.${id}`);

/** @type {(notebook: Notebook) => boolean} */
export const isStarting = ({ state }) => state in WAITING;

/**
 * Call it during a click.
 * @param {() => Promise<Notebook>} look What it throws is shown in the new tab.
 */
export function openNotebookTab(look) {
  const id = crypto.getRandomValues(new Uint32Array(4)).join("_");
  const channel = channelOf(id);
  let open = true;
  const close = () => {
    open = false;
    channel.close();
  };
  channel.onmessage = async () => {
    const answer = await look().catch((error) => ({ state: "unknown", fault: messageOf(error) }));
    if (open) channel.postMessage(answer);
    if (answer.state !== "unknown" && !(answer.state in WAITING)) close();
  };
  session.addEventListener("change", close, { once: true });
  window.open(`${location.pathname}#notebook=${id}`, "_blank", "noopener");
}

/**
 * The page in the new tab.
 * @param {string} id
 */
export function waitForNotebook(id) {
  const news = h("div", { role: "status" }, h("p", { class: "loading" }, "Starting…"));
  const channel = channelOf(id);
  let [unanswered, last] = [0, ""];
  const ask = () => {
    channel.postMessage("?");
    if (++unanswered !== PATIENCE) return;
    last = "";
    fill(news, notice("warn", SILENT));
  };
  const timer = setInterval(ask, ASK_MS);
  channel.onmessage = ({ data }) => {
    unanswered = 0;
    if (last === (last = JSON.stringify(data))) return;
    const { state, url, fault } = data;
    if (isStarting(data)) {
      const why = WAITING[/** @type {keyof WAITING} */ (state)];
      return fill(news, h("p", { class: "loading" }, "Starting… ", why));
    }
    if (state !== "unknown") clearInterval(timer);
    if (state === "running") return location.replace(webAddress(url));
    fill(news, notice("bad", "It has not started: ", userText(fault ?? "it was stopped.")));
  };
  ask();
  return barePage("JupyterLab", news);
}
