// A project's jobs, and the buttons that run, stop, change and drop one.

import { get, onConflict, post, remove, url } from "./api.js";
import { dataTable } from "./data-table.js";
import { formDialog } from "./dialogs.js";
import { h } from "./dom.js";
import { field } from "./forms.js";
import { editJob, linesInput } from "./job-form.js";
import { isActive, jobAddress, jobRoute, jobView, runBadge, stopButton } from "./job-runs.js";
import { liveRegion } from "./live.js";
import { shown } from "./names.js";
import { pathText } from "./project-files.js";
import {
  badge,
  button,
  card,
  emptyState,
  exactTime,
  muted,
  nameText,
  userText,
} from "./widgets.js";

/**
 * @typedef {import("./types.js").Job} Job
 * @typedef {import("./types.js").ProjectVisit} ProjectVisit
 */

const ABOUT = "A job runs a Python script or a Spark application, now or on a schedule.";

/** @param {ProjectVisit} visit */
export function jobsTab(visit) {
  const { project, path, signal } = visit;
  if (path.length > 0) return jobView(visit, (job) => jobButtons(visit, job, ""));
  /** @returns {Promise<Job[]>} */
  const load = () => get(url`/v1/projects/${project.name}/jobs`, signal);
  return liveRegion(signal, load, (jobs) =>
    card(
      "Jobs",
      { actions: button("New job", () => editJob(visit), { kind: "primary", icon: "plus" }) },
      jobs.length === 0 ? emptyState("play", "No jobs yet", ABOUT) : jobList(visit, jobs),
    ),
  );
}

/** @type {(visit: ProjectVisit, jobs: Job[]) => HTMLElement} */
function jobList(visit, jobs) {
  /** @param {Job} job */
  const nameAndFile = ({ name, file, spark }) => {
    const href = jobAddress(visit.project.name, name);
    const link = h("a", { class: "name", href, "data-focus": `job ${name}` }, nameText(name));
    return [
      h("div", { class: "cluster-of" }, link, spark && badge("Spark", "accent")),
      h("small", {}, pathText(file)),
    ];
  };
  return dataTable("Jobs", jobs, [
    { title: "Job", kind: "wide", cell: nameAndFile },
    { title: "Last run", cell: ({ last_run: run }) => (run ? runBadge(run) : muted("Never")) },
    {
      title: "Schedule",
      kind: "tight",
      cell: ({ schedule }) =>
        schedule ? h("code", { class: "cron" }, userText(schedule)) : muted("None"),
    },
    {
      title: "Next run (UTC)",
      cell: ({ next_run: time }) => (time ? exactTime(time) : muted("–")),
    },
    {
      title: "Actions",
      kind: "actions",
      cell: (job) => [
        job.last_run && isActive(job.last_run) && stopButton(visit, job.name, job.last_run),
        jobButtons(visit, job, "small"),
      ],
    },
  ]);
}

/** @type {(visit: ProjectVisit, job: Job, kind: string) => import("./dom.js").Child} */
function jobButtons(visit, job, kind) {
  const { me, project } = visit;
  const manages = project.role === "owner" || job.user === me.name;
  // A scientist's job acts as that scientist, so other scientists may not start it.
  const byOwner = project.members.some(({ user, role }) => user === job.user && role === "owner");
  /** @type {(verb: string, action: typeof runJob, tone?: string) => HTMLElement} */
  const offer = (verb, action, tone = "") =>
    button(verb, () => action(visit, job), {
      kind: `${kind} ${tone}`,
      label: `${verb} ${shown(job.name)}`,
    });
  return [
    (manages || byOwner) && offer("Run", runJob, kind ? "" : "primary"),
    manages && [offer("Edit", editJob), offer("Drop", dropJob, "danger")],
  ];
}

/** @type {(visit: ProjectVisit, job: Job) => void} */
function runJob({ project }, job) {
  const values = linesInput(job.arguments);
  formDialog({
    title: `Run ${shown(job.name)}`,
    content: field("Arguments", values.input, "One on each line. A change is for this run only."),
    verb: "Run",
    action: () => post(`${jobRoute(project.name, job.name)}/runs`, { arguments: values.read() }),
    after: ({ run }) => (location.hash = `${jobAddress(project.name, job.name)}/${run}`),
  });
}

/** @type {(visit: ProjectVisit, job: Job) => void} */
function dropJob({ project, path, reload }, { name }) {
  const route = jobRoute(project.name, name);
  const active = async () =>
    (await get(`${route}/runs`)).some(isActive) ? "Stop its runs before you drop it." : undefined;
  formDialog({
    title: `Drop ${shown(name)}?`,
    content: h("p", {}, "Its schedule and history go. Its program and its logs stay in Files."),
    verb: "Drop",
    danger: true,
    action: () => remove(route).catch(onConflict(active)),
    done: "Job dropped",
    after: () => (path.length ? (location.hash = url`#/projects/${project.name}/jobs`) : reload()),
  });
}
