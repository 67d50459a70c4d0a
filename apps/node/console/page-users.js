// Users, for administrators.

import { get, onConflict, post, put, remove, url } from "./api.js";
import { dataTable } from "./data-table.js";
import { formDialog, secretDialog } from "./dialogs.js";
import { fill, h } from "./dom.js";
import { messageOf, plural } from "./format.js";
import { checkbox, field, textInput } from "./forms.js";
import { shown } from "./names.js";
import { lifetimeInput } from "./page-tokens.js";
import { toast } from "./toasts.js";
import { LAST_TOKEN, showEnded } from "./token-endings.js";
import { findUser, listUsers } from "./user-picker.js";
import { editSignIn, signInSummary } from "./user-sign-in.js";
import {
  badge,
  button,
  card,
  emptyState,
  muted,
  nameText,
  notice,
  pageHeader,
  person,
} from "./widgets.js";

/**
 * @typedef {import("./types.js").User} User
 * @typedef {import("./types.js").Visit} Visit
 */

const PAGE_USERS = 200;
const ADMIN_HINT = "Manages users, projects, quotas and nodes, and can join any project.";
const DEMOTION_WARNING =
  "The tokens that they made for other users end too, with all that were made with those. " +
  "That includes the first token of each user that they added.";

/** @type {(user: string, projects: string[]) => string} */
export const lastOwner = (user, projects) =>
  `Nothing was changed, as ${shown(user)} is the last data owner of ` +
  `${projects.map(shown).join(" and ")}. Make another member a data owner first.`;

/** @type {import("./types.js").Page} */
export async function usersPage(visit) {
  const { query, signal } = visit;
  const search = textInput({
    placeholder: "Name starts with",
    "aria-label": "Name starts with",
    "data-focus": "prefix",
    value: query.get("prefix"),
  });
  const [list, tally] = [h("div"), h("span", { role: "status" })];
  /** @type {string[]} The last name of each page before this one. */
  let passed = history.state?.passed ?? [];
  let last = "";
  let asked = 0;

  /** @param {string[]} wanted */
  async function load(wanted) {
    const [prefix, turn] = [search.value, ++asked];
    const found = await listUsers(prefix, PAGE_USERS + 1, wanted.at(-1), signal);
    if (turn !== asked || signal.aborted) return;
    const users = found.slice(0, PAGE_USERS);
    [passed, last] = [wanted, users.at(-1)?.name ?? ""];
    // The page is drawn afresh after each change, and should then show the same users.
    if (turn > 1) history.replaceState({ passed }, "", url`#/users?prefix=${prefix}`);
    const focused = document.activeElement;
    previous.hidden = passed.length === 0;
    next.hidden = found.length <= PAGE_USERS;
    if (focused === next && next.hidden) previous.focus();
    if (focused === previous && previous.hidden) next.focus();
    const paged = !(previous.hidden && next.hidden);
    fill(tally, paged && `Page ${passed.length + 1}: `, plural(users.length, "user"));
    const none = emptyState("search", passed.length ? "No more users" : "No name starts with that");
    fill(list, users.length ? userList(visit, users) : none);
  }

  /** @param {string[]} wanted */
  const show = (wanted) =>
    load(wanted).catch((error) => signal.aborted || toast(messageOf(error), "bad"));
  const previous = button("Previous", () => show(passed.slice(0, -1)));
  const next = button("Next", () => show([...passed, last]));
  search.addEventListener("input", () => show([]));
  await load(passed);
  return [
    pageHeader("Users", {
      about: "Everyone who can sign in to this cluster.",
      actions: button("Add user", () => addUser(visit), { kind: "primary", icon: "plus" }),
    }),
    card("All users", { about: tally, actions: [search, previous, next] }, list),
  ];
}

/** @type {(visit: Visit, users: User[]) => HTMLElement} */
const userList = (visit, users) =>
  dataTable("Users", users, [
    {
      title: "Name",
      cell: ({ name, admin }) =>
        h("span", { class: "cluster-of" }, person(name), admin && badge("Administrator", "accent")),
    },
    { title: "Projects", cell: memberships },
    { title: "Signs in with", cell: signInSummary },
    {
      title: "Actions",
      kind: "actions",
      cell: (user) => [
        button("Tokens", url`#/tokens?user=${user.name}`, {
          kind: "small",
          label: `Tokens of ${shown(user.name)}`,
        }),
        button("Sign-in", () => editSignIn(visit, user), {
          kind: "small",
          label: `Sign-in of ${shown(user.name)}`,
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
  const owned = (await findUser(name))?.projects.filter(({ role }) => role === "owner") ?? [];
  /** @type {import("./types.js").Project[]} */
  const projects = await Promise.all(owned.map((each) => get(url`/v1/projects/${each.name}`)));
  const alone = projects
    .filter(({ members }) => members.filter(({ role }) => role === "owner").length === 1)
    .map((project) => project.name);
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
