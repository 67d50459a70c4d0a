// One project: its storage, members, shares, tables and audit log.

import { get, put, remove, url } from "./api.js";
import { auditLog } from "./audit.js";
import { dataTable } from "./data-table.js";
import { formDialog } from "./dialogs.js";
import { h } from "./dom.js";
import { BYTE_UNITS, bytes, splitName } from "./format.js";
import { field, select, textInput } from "./forms.js";
import { shown } from "./names.js";
import { tableList } from "./page-tables.js";
import { membersCard } from "./project-members.js";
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
  padded,
  pageHeader,
  roleBadge,
  storageUse,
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
  const [name, wanted = "overview"] = visit.path;
  /** @type {Project} */
  const project = await get(url`/v1/projects/${name}`, signal);
  const manages = administers(me) || project.role === "owner";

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
      actions: administers(me) && project.name !== "default" && removeButton(project),
    }),
    tabs(
      "Views of the project",
      views.map(({ id, title }) => [title, url`#/projects/${project.name}/${id}`, id === wanted]),
    ),
    await current.show(),
  ];
}

/** @type {(visit: Visit, project: Project, manages: boolean) => Promise<import("./dom.js").Child>} */
async function overview(visit, project, manages) {
  const quota = administers(visit.me) && button("Set quota", () => setQuota(visit, project));
  const counted = "One replica of every part counts, with those of old versions until a vacuum.";
  return [
    !project.role &&
      notice("accent", "You see its tables and shares only as a member. Joining is audited."),
    h(
      "div",
      { class: "with-aside level" },
      await membersCard(visit, project, manages),
      card(
        "Storage",
        { actions: quota },
        padded(storageUse(project), h("p", { class: "muted" }, counted)),
      ),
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

/** @type {(text: string, unitBytes: number) => ?number} */
function readSize(text, unitBytes) {
  if (!text) return null;
  if (!/^(\d+\.?\d*|\.\d+)$/.test(text))
    throw new Error(`“${text}” is not a size. Write only digits and a point, as in 1.5 or 1500.`);
  const size = Math.round(Number(text) * unitBytes);
  if (!Number.isSafeInteger(size)) throw new Error("The size must be under 8 PiB.");
  return size;
}

/** @type {(visit: Visit, project: Project) => void} */
function setQuota({ reload }, { name, quota_bytes: quota }) {
  // The largest unit that shows the quota exactly, so that saving it unchanged keeps it.
  const exact = BYTE_UNITS.filter((_, power) => quota && quota % 1024 ** power === 0).length - 1;
  const power = quota ? exact : BYTE_UNITS.indexOf("GiB");
  const value = quota === null ? "" : quota / 1024 ** power;
  // A number field would drop the characters that it does not like, and so change the number.
  const amount = textInput({ inputmode: "decimal", value });
  const unit = select(
    BYTE_UNITS.map((text, each) => [each, text]),
    power,
  );
  const size = () => readSize(amount.value.trim(), 1024 ** Number(unit.value));
  formDialog({
    title: `Quota of ${shown(name)}`,
    content: h(
      "div",
      { class: "field-grid" },
      field("Size", amount, "Leave it empty for no quota."),
      field("Unit", unit),
    ),
    verb: "Save",
    action: async () => put(url`/v1/projects/${name}/quota`, { bytes: size() }),
    done: ({ quota_bytes: now }) => (now === null ? "No quota" : `Quota set to ${bytes(now)}`),
    after: reload,
  });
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
