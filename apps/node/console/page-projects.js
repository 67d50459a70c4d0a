// The user's projects, or for an administrator all.

import { get, post } from "./api.js";
import { formDialog } from "./dialogs.js";
import { h } from "./dom.js";
import { field, textInput } from "./forms.js";
import { icon } from "./icons.js";
import { shown } from "./names.js";
import { cpuUse, storageUse } from "./project-quotas.js";
import { administers } from "./session.js";
import { userSuggestions } from "./user-picker.js";
import { badge, button, emptyState, pageHeader, projectLink, roleBadge } from "./widgets.js";

/** @type {import("./types.js").Page} */
export async function projectsPage({ me, signal, reload }) {
  /** @type {import("./types.js").ListedProject[]} */
  const projects = await get("/v1/projects", signal);

  const create = () => {
    const [name, owner] = [textInput({ required: true }), textInput()];
    formDialog({
      title: "New project",
      content: [
        field("Name", name, "It comes before the dot in its tables' names, and cannot change."),
        field("Data owner", owner, "A user's name. You can also add members later."),
        userSuggestions(me, owner),
      ],
      verb: "Create",
      action: () => post("/v1/projects", { name: name.value, owner: owner.value || undefined }),
      done: (made) => `Project ${shown(made.name)} created`,
      after: reload,
    });
  };

  const tiles = projects.map((project) =>
    h(
      "li",
      { class: "card" },
      h(
        "div",
        { class: "tile-header" },
        h("h2", { class: "with-icon" }, icon("folder"), projectLink(project.name)),
        project.role ? roleBadge(project.role) : badge("Not a member"),
      ),
      h("div", { class: "form" }, storageUse(project), cpuUse(project)),
    ),
  );
  const hint = "Ask a data owner or an administrator to add you to one.";
  return [
    pageHeader("Projects", {
      about: "A project holds tables, files, jobs and notebooks, for its members.",
      actions: administers(me) && button("New project", create, { kind: "primary", icon: "plus" }),
    }),
    tiles.length
      ? h("ul", { class: "tiles", "aria-label": "Projects" }, tiles)
      : h("div", { class: "card" }, emptyState("folder", "You are in no project", hint)),
  ];
}
