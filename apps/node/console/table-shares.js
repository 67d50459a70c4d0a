// The projects that a table is shared with.

import { get, put, remove, url } from "./api.js";
import { dataTable } from "./data-table.js";
import { formDialog } from "./dialogs.js";
import { h } from "./dom.js";
import { splitName } from "./format.js";
import { field, suggestions, textInput } from "./forms.js";
import { icon } from "./icons.js";
import { shown } from "./names.js";
import { publicCard } from "./table-public.js";
import { button, card, emptyState, muted, nameText } from "./widgets.js";

const SHARE_HINT =
  "All of its members can then read the table, and so copy it. " +
  "They see no earlier version, and no dropped column.";

/** @type {import("./page-table.js").Tab} */
export async function sharesTab({ table, signal, reload }) {
  const home = splitName(table.name).project;
  /** @type {[import("./types.js").Project, import("./types.js").ListedProject[]]} */
  const [project, known] = await Promise.all([
    get(url`/v1/projects/${home}`, signal),
    get("/v1/projects", signal),
  ]);
  const shares = project.shares.filter((share) => share.table === table.name);
  const owns = table.access === "owner";

  const share = () => {
    const target = textInput({ required: true });
    const taken = [home, ...shares.map((each) => each.project)];
    const others = known.map(({ name }) => name).filter((name) => !taken.includes(name));
    formDialog({
      title: `Share ${shown(table.name)}`,
      content: [
        field("Project", target, SHARE_HINT),
        suggestions(target, others),
      ],
      verb: "Share",
      action: () => put(url`/v1/tables/${table.name}/shares/${target.value}`),
      done: (made) => `Shared with ${shown(made.project)}`,
      after: reload,
    });
  };

  const alone = !table.public && ["Only members of ", nameText(home), " can read it."];
  const projects = card(
    "Shares",
    {
      about: "Other projects that can read this table. Nothing is copied.",
      actions: owns && button("Share with a project", share, { kind: "primary", icon: "share" }),
    },
    shares.length === 0
      ? emptyState("share", table.public ? "No share with a project" : "Not shared", alone)
      : dataTable("Shares", shares, [
          {
            title: "Project",
            cell: (each) =>
              h("span", { class: "with-icon strong" }, icon("folder"), nameText(each.project)),
          },
          { title: "Can read", cell: () => muted("Rows and metadata, since it was shared") },
          owns && {
            title: "Actions",
            kind: "actions",
            cell: (each) => unshareButton(each, reload),
          },
        ]),
  );
  return [projects, publicCard(table, reload)];
}

/**
 * @param {import("./types.js").Share} share
 * @param {() => Promise<void>} reload
 */
export function unshareButton({ table, project }, reload) {
  const confirm = () =>
    formDialog({
      title: `Stop sharing ${shown(table)}?`,
      content: h("p", {}, "Members of ", nameText(project), " lose access, even in running reads."),
      verb: "Unshare",
      danger: true,
      action: () => remove(url`/v1/tables/${table}/shares/${project}`),
      done: "Table unshared",
      after: reload,
    });
  return button("Unshare", confirm, {
    kind: "small danger",
    label: `Unshare ${shown(table)} from ${shown(project)}`,
  });
}
