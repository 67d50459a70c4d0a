// The log of a run, which grows on the page while the run lasts.

import { ApiError, get, url } from "./api.js";
import { fill, h } from "./dom.js";
import { downloadButton, textBox } from "./file-preview.js";
import { messageOf, timeSpent } from "./format.js";
import { card, muted, notice, padded, userText } from "./widgets.js";

/** @typedef {import("./types.js").Run} Run */

// A log may have 64 MiB, and a browser is slow to lay out even one.
const MOST_SHOWN = 256 * 1024;
const WAIT_S = 5;
const PAUSE_MS = { more: 200, failed: 2000 };
const CUT = "Only the end of this log is shown. Download it for the rest.";

/** A box that keeps the end of a text, and follows it unless the reader has scrolled up. */
function tailBox() {
  const [element, cut] = [textBox("Log"), notice("accent", CUT)];
  cut.hidden = true;
  let length = 0;
  /** @param {string} text */
  function append(text) {
    const following = element.scrollHeight - element.scrollTop - element.clientHeight < 8;
    // Adding a node, unlike setting the text, leaves the reader's selection alone.
    element.append(text);
    length += text.length;
    while (length > MOST_SHOWN && element.firstChild instanceof Text) {
      const first = element.firstChild;
      const excess = Math.min(first.length, length - MOST_SHOWN);
      if (excess === first.length) first.remove();
      else first.deleteData(0, excess);
      length -= excess;
      cut.hidden = false;
    }
    if (following) element.scrollTop = element.scrollHeight;
  }
  return { element, cut, append };
}

/** @type {(project: string, run: Run, signal: AbortSignal) => Promise<number>} */
async function firstOffset(project, { log }, signal) {
  /** @type {import("./types.js").StoredFile[]} */
  const [stored] = await get(url`/v1/projects/${project}/files?path=${log}`, signal);
  return Math.max(0, (stored?.bytes ?? 0) - MOST_SHOWN);
}

/**
 * @param {string} project
 * @param {string} route The job's.
 * @param {Run} run
 * @param {(run: Run) => HTMLElement} stateOf
 * @param {AbortSignal} signal
 */
export function liveLog(project, route, run, stateOf, signal) {
  const box = tailBox();
  const [state, figures] = [h("span", { role: "status" }), h("span")];
  const [fault, problem] = [h("div", { role: "status" }), h("div", { role: "alert" })];
  const silence = muted("Loading…");
  const download = downloadButton(project, run.log);
  let shownState = "";

  /** @param {Run} now */
  function describe(now) {
    const status = now.exit_status ? ` · exit status ${now.exit_status}` : "";
    fill(figures, ` ${timeSpent(now.cpu_seconds)} of CPU time${status}`);
    if (shownState === (shownState = now.state)) return;
    fill(state, stateOf(now));
    const tone = now.state === "failed" ? "bad" : "warn";
    fill(fault, now.fault && notice(tone, userText(now.fault)));
  }

  /** @type {?number} */
  let offset = null;
  /** Gives whether there may be more. */
  async function readMore() {
    const wait = offset === null ? 0 : WAIT_S;
    offset ??= await firstOffset(project, run, signal);
    if (!wait && offset > 0) box.cut.hidden = false;
    /** @type {{text: string, next: number, ended: boolean, run: Run}} */
    const reply = await get(`${route}/runs/${run.run}/log?offset=${offset}&wait_s=${wait}`, signal);
    offset = reply.next;
    fill(problem);
    describe(reply.run);
    silence.textContent = reply.ended ? "There is no output." : "No output yet.";
    silence.hidden = offset > 0;
    box.element.hidden = download.hidden = offset === 0;
    if (reply.text) box.append(reply.text);
    return !reply.ended;
  }

  async function follow() {
    try {
      if (await readMore()) setTimeout(follow, PAUSE_MS.more);
    } catch (error) {
      if (signal.aborted) return;
      silence.hidden = true;
      fill(problem, notice("bad", `This log is out of date: ${messageOf(error)}`));
      const final = error instanceof ApiError && ["not_found", "forbidden"].includes(error.code);
      if (!final) setTimeout(follow, PAUSE_MS.failed);
    }
  }

  box.element.hidden = download.hidden = true;
  describe(run);
  follow();
  return card(
    `Log of run ${run.run}`,
    { about: [state, figures], actions: download },
    padded(problem, fault, box.cut, silence, box.element),
  );
}
