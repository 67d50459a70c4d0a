// One job: what it runs, the log of one run, and its history.

import { get, post, url } from "./api.js";
import { dataTable } from "./data-table.js";
import { formDialog } from "./dialogs.js";
import { h } from "./dom.js";
import { duration, timeSpent } from "./format.js";
import { liveLog } from "./job-log.js";
import { liveRegion } from "./live.js";
import { shown } from "./names.js";
import { fileAddress, pathText } from "./project-files.js";
import {
  badge,
  button,
  card,
  emptyState,
  exactTime,
  facts,
  muted,
  nameText,
  noSuchPage,
  padded,
  trail,
  userText,
} from "./widgets.js";

/**
 * @typedef {import("./dom.js").Child} Child
 * @typedef {import("./types.js").Job} Job
 * @typedef {import("./types.js").ProjectVisit} ProjectVisit
 * @typedef {import("./types.js").Run} Run
 */

/** @type {Record<Run["state"], [string, import("./widgets.js").Tone]>} */
const STATES = {
  queued: ["Queued", "plain"],
  running: ["Running", "accent"],
  succeeded: ["Succeeded", "good"],
  failed: ["Failed", "bad"],
  stopped: ["Stopped", "warn"],
};

/** @param {Run} run */
export const runBadge = ({ state }) => badge(...STATES[state]);

/** @param {Run} run */
export const isActive = ({ state }) => state === "queued" || state === "running";

/** @type {(project: string, job: string) => string} */
export const jobRoute = (project, job) => url`/v1/projects/${project}/jobs/${job}`;

/** @type {(project: string, job: string) => string} */
export const jobAddress = (project, job) => url`#/projects/${project}/jobs/${job}`;

/** @type {(visit: ProjectVisit, job: string, run: Run) => Child} */
export function stopButton({ me, project, reload }, job, { run, user }) {
  const which = `run ${run} of ${shown(job)}`;
  const confirm = () =>
    formDialog({
      title: `Stop ${which}?`,
      content: h("p", {}, "What it has committed stays, and so does its log."),
      verb: "Stop",
      danger: true,
      action: () => post(`${jobRoute(project.name, job)}/stop`, { run }),
      after: reload,
    });
  return (
    (project.role === "owner" || user === me.name) &&
    button("Stop", confirm, { kind: "small danger", label: `Stop ${which}` })
  );
}

/**
 * The address names the job, and perhaps a run. Without one, the log is that of the last run.
 * @param {ProjectVisit} visit
 * @param {(job: Job) => Child} buttons
 */
export async function jobView(visit, buttons) {
  const { project, path, signal } = visit;
  const [name, wanted] = path;
  const route = jobRoute(project.name, name);
  /** @type {[Job, Run[]]} */
  const [job, runs] = await Promise.all([get(route, signal), get(`${route}/runs`, signal)]);
  const chosen = wanted ? runs.find(({ run }) => String(run) === wanted) : runs[0];
  if (wanted && !chosen) throw noSuchPage();
  const [about, history] = await Promise.all([
    liveRegion(
      signal,
      () => get(route, signal),
      (now) => jobCard(project.name, now, buttons(now)),
    ),
    liveRegion(
      signal,
      () => get(`${route}/runs`, signal),
      (now) => historyCard(visit, job.name, now, chosen),
    ),
  ]);
  return [
    trail("Job", [
      ["All jobs", url`#/projects/${project.name}/jobs`],
      [nameText(job.name), jobAddress(project.name, job.name)],
    ]),
    about,
    chosen && liveLog(project.name, route, chosen, runBadge, signal),
    history,
  ];
}

/** @type {(project: string, job: Job, actions: Child) => HTMLElement} */
function jobCard(project, job, actions) {
  /** @type {(items: string[], show: (item: string) => Child) => Child} */
  const list = (items, show) =>
    items.length ? h("span", { class: "cluster-of" }, items.map(show)) : muted("None");
  /** @param {string} path */
  const link = (path) =>
    h("a", { class: "link", href: fileAddress(project, path), "data-focus": path }, pathText(path));
  /** @param {string} text */
  const code = (text) => h("code", {}, userText(text));
  const kind = job.spark ? "A Spark application" : "A Python script";
  const summary = facts([
    ["Files", list([job.file, ...job.with], link)],
    ["Arguments", list(job.arguments, code)],
    ["Schedule", job.schedule ? code(job.schedule) : muted("None")],
    ["Next run (UTC)", job.next_run ? exactTime(job.next_run) : muted("–")],
    ["Time limit", duration(job.timeout_s)],
  ]);
  summary.classList.add("in-a-row");
  const about = [kind, job.main_class && [" with the class ", code(job.main_class)]];
  return card(
    nameText(job.name),
    { about: [about, ", made by ", nameText(job.user)], actions },
    padded(summary),
  );
}

/** @param {Run} run */
const timeTaken = ({ started, ended }) =>
  started && ended ? timeSpent((Date.parse(ended) - Date.parse(started)) / 1000) : muted("–");

/** @type {(visit: ProjectVisit, job: string, runs: Run[], chosen?: Run) => HTMLElement} */
function historyCard(visit, job, runs, chosen) {
  /** @param {Run} run */
  const logLink = ({ run }) =>
    h(
      "a",
      {
        class: run === chosen?.run ? "name" : "link",
        href: `${jobAddress(visit.project.name, job)}/${run}`,
        "aria-current": run === chosen?.run && "true",
        "data-focus": `run ${run}`,
      },
      `Run ${run}`,
    );
  /** @param {Run} run */
  const starter = ({ user, scheduled }) => [nameText(user), scheduled && muted(" · scheduled")];
  return card(
    "History",
    { about: "The last 100 runs. Choose one to see its log." },
    runs.length === 0
      ? emptyState("play", "It has not run yet")
      : dataTable("Runs", runs, [
          { title: "Run", kind: "tight", cell: logLink },
          { title: "State", cell: runBadge },
          { title: "Queued (UTC)", cell: ({ queued }) => exactTime(queued) },
          { title: "Took", kind: "number", cell: timeTaken },
          { title: "CPU time", kind: "number", cell: (run) => timeSpent(run.cpu_seconds) },
          { title: "As", cell: starter },
          { title: "Node", cell: ({ node }) => muted(node ?? "–") },
          {
            title: "Actions",
            kind: "actions",
            cell: (run) => isActive(run) && stopButton(visit, job, run),
          },
        ]),
  );
}
