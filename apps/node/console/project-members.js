// A project's members and their roles.

import { ApiError, get, onConflict, put, remove, url } from "./api.js";
import { dataTable } from "./data-table.js";
import { formDialog } from "./dialogs.js";
import { h } from "./dom.js";
import { field, select, textInput } from "./forms.js";
import { meant, shown } from "./names.js";
import { lastOwner } from "./page-users.js";
import { administers } from "./session.js";
import { userSuggestions } from "./user-picker.js";
import { button, card, emptyState, nameText, person, ROLE_NAMES, roleBadge } from "./widgets.js";

/** @typedef {import("./types.js").Project["members"][number]} Member */

const ROLES_HINT =
  "Scientists read tables and run jobs. Owners also publish, change, share and manage members.";

/** @param {import("./types.js").Role} chosen */
const roleSelect = (chosen) =>
  select(
    [
      ["scientist", ROLE_NAMES.scientist],
      ["owner", ROLE_NAMES.owner],
    ],
    chosen,
  );

/** @param {import("./types.js").Role} role */
const asRole = (role) => `a ${ROLE_NAMES[role].toLowerCase()}`;

/** @type {(typed: string, members: Member[]) => Member | undefined} */
function memberMeant(typed, members) {
  const names = members.map(({ user }) => user);
  return members[names.indexOf(meant(typed, names) ?? "")];
}

/**
 * It goes by the reply, since another manager may have changed the member since the page loaded.
 * @param {string} typed
 * @param {{members: Member[], previous_role: ?import("./types.js").Role}} reply
 */
function roleOutcome(typed, { members, previous_role: before }) {
  const member = memberMeant(typed, members);
  if (!member) return "Saved";
  const [user, role] = [shown(member.user), asRole(member.role)];
  if (!before) return `Added ${user} as ${role}`;
  if (before === member.role) return `${user} was ${role} already`;
  return `${user} is now ${role}, and no longer ${asRole(before)}`;
}

/** @type {(project: string, typed: string) => Promise<string | undefined>} */
async function alreadyMember(project, typed) {
  const member = memberMeant(typed, (await get(url`/v1/projects/${project}`)).members);
  if (!member) return undefined;
  const fact = `${shown(member.user)} is ${asRole(member.role)} here already`;
  return `${fact}, so nothing was changed. For another role, use Change role.`;
}

/**
 * @param {import("./types.js").Visit} visit
 * @param {import("./types.js").Project} project
 * @param {boolean} manages
 */
export function membersCard({ me, reload }, { name, members }, manages) {
  /** @param {string} user */
  const route = (user) => url`/v1/projects/${name}/members/${user}`;
  /** @param {string} user */
  const ifLastOwner = (user) => onConflict(() => lastOwner(user, [name]));

  const add = () => {
    const [user, role] = [textInput({ required: true }), roleSelect("scientist")];
    const outsiders = userSuggestions(me, user, new Set(members.map((member) => member.user)));
    formDialog({
      title: `Add a member to ${shown(name)}`,
      content: [field("User", user), outsiders, field("Role", role, ROLES_HINT)],
      verb: "Add",
      action: () =>
        put(route(user.value), { role: role.value, only_new: true }).catch(
          onConflict(() => alreadyMember(name, user.value)),
        ),
      done: (reply) => roleOutcome(user.value, reply),
      after: reload,
    });
  };

  /** @param {Member} member */
  const changeRole = (member) => {
    const role = roleSelect(member.role);
    formDialog({
      title: `Role of ${shown(member.user)}`,
      content: field("Role", role, ROLES_HINT),
      verb: "Save",
      action: async () => {
        // The same request adds a member, so it would bring back one who has been removed.
        /** @type {import("./types.js").Project} */
        const now = await get(url`/v1/projects/${name}`);
        if (!now.members.some(({ user }) => user === member.user)) {
          const message = `${shown(member.user)} is no longer a member.`;
          throw new ApiError({ code: "not_found", message });
        }
        return put(route(member.user), { role: role.value }).catch(ifLastOwner(member.user));
      },
      done: (reply) => roleOutcome(member.user, reply),
      after: reload,
    });
  };

  /** @param {Member} member */
  const dismiss = ({ user }) =>
    formDialog({
      title: `Remove ${shown(user)}?`,
      content: h("p", {}, "They lose access to ", nameText(name), " at once."),
      verb: "Remove",
      danger: true,
      action: () => remove(route(user)).catch(ifLastOwner(user)),
      done: "Member removed",
      after: () =>
        user === me.name && !administers(me) ? (location.hash = "#/projects") : reload(),
    });

  return card(
    "Members",
    { actions: manages && button("Add member", add, { kind: "primary", icon: "plus" }) },
    members.length === 0
      ? emptyState("users", "No members yet")
      : dataTable("Members", members, [
          { title: "User", cell: ({ user }) => person(user) },
          { title: "Role", cell: ({ role }) => roleBadge(role) },
          manages && {
            title: "Actions",
            kind: "actions",
            cell: (member) => [
              button("Change role", () => changeRole(member), {
                kind: "small",
                label: `Change role of ${shown(member.user)}`,
              }),
              button("Remove", () => dismiss(member), {
                kind: "small danger",
                label: `Remove ${shown(member.user)}`,
              }),
            ],
          },
        ]),
  );
}
