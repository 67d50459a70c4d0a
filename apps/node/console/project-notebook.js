// The user's JupyterLab in a project: its state, and starting, opening and stopping it.

import { get, post, remove, url, webAddress } from "./api.js";
import { formDialog } from "./dialogs.js";
import { fill, h } from "./dom.js";
import { messageOf } from "./format.js";
import { liveRegion } from "./live.js";
import { isStarting, openNotebookTab, WAITING } from "./notebook-tab.js";
import { fileAddress } from "./project-files.js";
import { badge, button, card, muted, notice, padded, userText } from "./widgets.js";

/**
 * @typedef {import("./dom.js").Child} Child
 * @typedef {import("./types.js").Notebook} Notebook
 * @typedef {import("./types.js").ProjectVisit} ProjectVisit
 */

const OPENS = "Starting it opens a new tab.";

/** @type {Record<Notebook["state"], [string, import("./widgets.js").Tone, string]>} */
const STATES = {
  none: ["Not running", "plain", OPENS],
  queued: ["Queued", "plain", WAITING.queued],
  starting: ["Starting", "accent", WAITING.starting],
  running: ["Running", "good", "If no tab has opened, choose Open JupyterLab."],
  failed: ["Failed", "bad", ""],
  stopped: ["Stopped", "plain", OPENS],
};

/** @param {ProjectVisit} visit */
export async function notebookTab(visit) {
  const { project, signal, reload } = visit;
  const route = url`/v1/projects/${project.name}/notebook`;
  const refusal = h("div", { role: "alert" });
  let starting = false;

  async function start() {
    if (starting) return;
    starting = true;
    fill(refusal);
    const started = post(route, {});
    /** @param {unknown} error */
    const refused = (error) => ({ state: "failed", fault: messageOf(error) });
    openNotebookTab(() => started.then(() => get(route), refused));
    await started.then(reload, (error) => fill(refusal, notice("bad", messageOf(error))));
    starting = false;
  }

  const stop = () =>
    formDialog({
      title: "Stop JupyterLab?",
      content: h("p", {}, "Its kernels end. Saved notebooks stay, and unsaved changes are lost."),
      verb: "Stop",
      danger: true,
      action: () => remove(route),
      after: reload,
    });

  /** @param {Notebook} notebook */
  const draw = (notebook) => {
    const active = notebook.state === "running" || isStarting(notebook);
    return notebookCard(visit, notebook, [
      notebook.url && openLink(notebook.url),
      active
        ? button("Stop", stop, { kind: "danger", label: "Stop JupyterLab" })
        : button("Start JupyterLab", start, { kind: "primary", icon: "book" }),
    ]);
  };
  return [refusal, await liveRegion(signal, () => get(route, signal), draw)];
}

/** @param {string} address */
function openLink(address) {
  const link = button("Open JupyterLab", webAddress(address), { kind: "primary", icon: "book" });
  return Object.assign(link, { target: "_blank", rel: "noopener noreferrer" });
}

/** @type {(visit: ProjectVisit, notebook: Notebook, actions: Child) => HTMLElement} */
function notebookCard({ me, project }, { state, fault, log }, actions) {
  const [name, tone, advice] = STATES[state];
  /** @type {(text: string, path: string) => HTMLElement} */
  const link = (text, path) =>
    h("a", { class: "link", href: fileAddress(project.name, path), "data-focus": text }, text);
  const ending = me.token.kind === "session" ? "your session ends" : "your token ends";
  return card(
    "JupyterLab",
    { about: ["Your own, with ", h("code", {}, "hippos"), " and Spark ready."], actions },
    padded(
      h("p", { role: "status" }, badge(name, tone), " ", advice),
      fault && notice(state === "failed" ? "bad" : "accent", userText(fault)),
      muted(
        ["It saves to ", link("Notebooks", "Notebooks"), ". "],
        `It stops when it has been idle for a while, or when ${ending}. `,
        log && link("Read its log", log),
      ),
    ),
  );
}
