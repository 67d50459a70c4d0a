// Users, for administrators.

import { get, onConflict, post, put, remove, url } from "./api.js";
import { dataTable } from "./data-table.js";
import { formDialog, secretDialog } from "./dialogs.js";
import { fill, h } from "./dom.js";
import { plural } from "./format.js";
import { checkbox, field, textInput } from "./forms.js";
import { shown } from "./names.js";
import { lifetimeInput } from "./page-tokens.js";
import { administers } from "./session.js";
import { LAST_TOKEN, showEnded } from "./token-endings.js";
import { badge, button, card, muted, nameText, notice, pageHeader, person } from "./widgets.js";

/**
 * @typedef {import("./types.js").User} User
 * @typedef {import("./types.js").Visit} Visit
 */

const ADMIN_HINT = "Manages users, projects, quotas and nodes, and can join any project.";
const DEMOTION_WARNING =
  "The tokens that they made for other users end too, with all that were made with those. " +
  "That includes the first token of each user that they added.";

/** @type {(user: string, projects: string[]) => string} */
export const lastOwner = (user, projects) =>
  `Nothing was changed, as ${shown(user)} is the last data owner of ` +
  `${projects.map(shown).join(" and ")}. Make another member a data owner first.`;

/**
 * Names to suggest. Only administrators may list users.
 * @param {import("./types.js").Me} me
 * @param {AbortSignal} signal
 */
export async function userNames(me, signal) {
  /** @type {User[]} */
  const users = administers(me) ? await get("/v1/users", signal) : [];
  return users.map(({ name }) => name);
}

/** @type {import("./types.js").Page} */
export async function usersPage(visit) {
  /** @type {User[]} */
  const users = await get("/v1/users", visit.signal);

  const list = dataTable("Users", users, [
    {
      title: "Name",
      cell: ({ name, admin }) =>
        h("span", { class: "cluster-of" }, person(name), admin && badge("Administrator", "accent")),
    },
    { title: "Projects", cell: memberships },
    {
      title: "Actions",
      kind: "actions",
      cell: (user) => [
        button("Tokens", url`#/tokens?user=${user.name}`, {
          kind: "small",
          label: `Tokens of ${shown(user.name)}`,
        }),
        button("Edit", () => editUser(visit, user), {
          kind: "small",
          label: `Edit ${shown(user.name)}`,
        }),
        button("Remove", () => removeUser(visit, user), {
          kind: "small danger",
          label: `Remove ${shown(user.name)}`,
        }),
      ],
    },
  ]);
  return [
    pageHeader("Users", {
      about: "Everyone who can sign in to this cluster.",
      actions: button("Add user", () => addUser(visit), { kind: "primary", icon: "plus" }),
    }),
    card("All users", { about: plural(users.length, "user") }, list),
  ];
}

/** @param {User} user */
function memberships({ projects }) {
  if (projects.length === 0) return muted("None");
  return h(
    "span",
    { class: "cluster-of" },
    projects.map(({ name, role }) =>
      h("a", { class: "tag", href: url`#/projects/${name}` }, nameText(name), muted(` · ${role}`)),
    ),
  );
}

/** @param {Visit} visit */
function addUser({ reload }) {
  const [name, admin, lifetime] = [textInput({ required: true }), checkbox(), lifetimeInput()];
  formDialog({
    title: "Add a user",
    content: [
      field("Name", name),
      field("Their token expires", lifetime.input),
      field("Administrator", admin, ADMIN_HINT),
    ],
    verb: "Add",
    action: () =>
      post("/v1/users", {
        name: name.value,
        admin: admin.checked,
        expires_in_s: lifetime.seconds(),
      }),
    after: async ({ user, secret }) => {
      await reload();
      secretDialog(`Token of ${shown(user)}`, secret);
    },
  });
}

/** @type {(visit: Visit, user: User) => void} */
function editUser(visit, { name, admin: was }) {
  const admin = Object.assign(checkbox(), { checked: was });
  const warning = h("div", { role: "status" });
  admin.addEventListener("change", () =>
    fill(warning, was && !admin.checked && notice("warn", DEMOTION_WARNING)),
  );
  formDialog({
    title: `Edit ${shown(name)}`,
    content: [field("Administrator", admin, ADMIN_HINT), warning],
    verb: "Save",
    action: () =>
      put(url`/v1/users/${name}`, { admin: admin.checked }).catch(onConflict(() => LAST_TOKEN)),
    done: "User saved",
    after: (saved) => {
      // Setting the hash would close the dialog that follows.
      if (name === visit.me.name && !saved.admin) history.pushState(null, "", "#/tables");
      return showEnded(visit, saved.ended_tokens);
    },
  });
}

/**
 * Why a user could not be removed.
 * @param {string} name
 */
async function whyNeeded(name) {
  /** @type {User[]} */
  const users = await get("/v1/users");
  /** @param {User[]} some */
  const ownedBy = (some) =>
    some.flatMap(({ projects }) => projects.flatMap((p) => (p.role === "owner" ? p.name : [])));
  const byOthers = ownedBy(users.filter((user) => user.name !== name));
  const byThem = ownedBy(users.filter((user) => user.name === name));
  const alone = byThem.filter((project) => !byOthers.includes(project));
  return alone.length ? lastOwner(name, alone) : LAST_TOKEN;
}

/** @type {(visit: Visit, user: User) => void} */
function removeUser(visit, { name }) {
  formDialog({
    title: `Remove ${shown(name)}?`,
    content: [
      h("p", {}, "Their tokens and memberships go too. Tables stay in their projects."),
      notice("warn", "The tokens that were made with theirs end too, also those of other users."),
    ],
    verb: "Remove",
    danger: true,
    action: () => remove(url`/v1/users/${name}`).catch(onConflict(() => whyNeeded(name))),
    done: "User removed",
    after: (reply) => showEnded(visit, reply.ended_tokens),
  });
}
