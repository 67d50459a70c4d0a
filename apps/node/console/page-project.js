// One project: its quotas, members and shares, and a tab for each kind of thing that it holds.

import { get, remove, url } from "./api.js";
import { auditLog } from "./audit.js";
import { dataTable } from "./data-table.js";
import { formDialog } from "./dialogs.js";
import { h } from "./dom.js";
import { splitName } from "./format.js";
import { shown } from "./names.js";
import { tableList } from "./page-tables.js";
import { filesTab } from "./project-files.js";
import { jobsTab } from "./project-jobs.js";
import { membersCard } from "./project-members.js";
import { notebookTab } from "./project-notebook.js";
import { quotaCards } from "./project-quotas.js";
import { administers } from "./session.js";
import { unshareButton } from "./table-shares.js";
import {
  badge,
  button,
  card,
  emptyState,
  nameText,
  noSuchPage,
  notice,
  pageHeader,
  roleBadge,
  tableLink,
  tabs,
} from "./widgets.js";

/**
 * @typedef {import("./types.js").Project} Project
 * @typedef {import("./types.js").Visit} Visit
 */

/** @type {import("./types.js").Page} */
export async function projectPage(visit) {
  const { me, signal } = visit;
  const [name, wanted = "overview", ...path] = visit.path;
  /** @type {Project} */
  const project = await get(url`/v1/projects/${name}`, signal);
  const manages = administers(me) || project.role === "owner";
  const removable = administers(me) && project.name !== "default";
  const inside = { ...visit, project, path };

  const views = [
    {
      id: "overview",
      title: "Overview",
      allowed: true,
      show: () => overview(visit, project, manages),
    },
    {
      id: "tables",
      title: "Tables",
      allowed: project.role,
      show: () => tablesCard(project, signal),
    },
    { id: "files", title: "Files", allowed: project.role, show: () => filesTab(inside) },
    { id: "jobs", title: "Jobs", allowed: project.role, show: () => jobsTab(inside) },
    { id: "notebook", title: "Notebook", allowed: project.role, show: () => notebookTab(inside) },
    {
      id: "audit",
      title: "Audit log",
      allowed: manages,
      show: () => auditLog(project.name, signal),
    },
  ].filter((view) => view.allowed);
  const current = views.find((view) => view.id === wanted);
  if (!current) throw noSuchPage();
  return [
    pageHeader(nameText(project.name), {
      beside: project.role ? roleBadge(project.role) : badge("Not a member"),
      // Not above the buttons that remove a file or drop a job.
      actions: wanted === "overview" && removable && removeButton(project),
    }),
    tabs(
      "Views of the project",
      views.map(({ id, title }) => [title, url`#/projects/${project.name}/${id}`, id === wanted]),
    ),
    await current.show(),
  ];
}

/** @type {(visit: Visit, project: Project, manages: boolean) => import("./dom.js").Child} */
function overview(visit, project, manages) {
  return [
    !project.role &&
      notice("accent", "You see its tables and shares only as a member. Joining is audited."),
    h(
      "div",
      { class: "with-aside level" },
      membersCard(visit, project, manages),
      h("div", { class: "stack" }, quotaCards(visit, project)),
    ),
    project.role && sharesCard(visit, project),
  ];
}

/** @type {(visit: Visit, project: Project) => HTMLElement} */
function sharesCard({ reload }, project) {
  /** @param {import("./types.js").Share} share */
  const given = (share) => share.project !== project.name;
  return card(
    "Shares",
    { about: "To share a table, open it and go to Shares." },
    project.shares.length === 0
      ? emptyState("share", "Nothing is shared by or with this project")
      : dataTable("Shares", project.shares, [
          { title: "Table", cell: (share) => tableLink(share.table) },
          {
            title: "Direction",
            cell: (s) => (given(s) ? badge("Given", "accent") : badge("Received", "good")),
          },
          { title: "Read by", cell: (share) => nameText(share.project) },
          project.role === "owner" && {
            title: "Actions",
            kind: "actions",
            cell: (share) => given(share) && unshareButton(share, reload),
          },
        ]),
  );
}

/** @type {(project: Project, signal: AbortSignal) => Promise<HTMLElement>} */
async function tablesCard(project, signal) {
  /** @type {import("./types.js").ListedTable[]} */
  const all = await get("/v1/tables", signal);
  const own = all.filter(({ name }) => splitName(name).project === project.name);
  const upload =
    project.role === "owner" &&
    button("Upload a file", url`#/upload?project=${project.name}`, { icon: "upload" });
  return card(
    "Tables",
    { actions: upload },
    own.length ? tableList(own) : emptyState("table", "No tables yet"),
  );
}

/** @param {Project} project */
function removeButton({ name }) {
  const confirm = () =>
    formDialog({
      title: `Remove ${shown(name)}?`,
      content: [
        h("p", {}, "Its tables must be dropped and vacuumed first. Its members stay users."),
        notice(
          "warn",
          "The tokens that are limited to it end, and so do all shares of other projects' tables ",
          "with it. A new project of the same name gets none of them back.",
        ),
      ],
      verb: "Remove",
      danger: true,
      action: () => remove(url`/v1/projects/${name}`),
      done: "Project removed",
      after: () => (location.hash = "#/projects"),
    });
  return button("Remove project", confirm, { kind: "danger" });
}
