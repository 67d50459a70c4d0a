// The user's tokens, or for an administrator anyone's.

import { get, onConflict, post, remove, url } from "./api.js";
import { dataTable } from "./data-table.js";
import { formDialog, secretDialog } from "./dialogs.js";
import { h } from "./dom.js";
import { plural } from "./format.js";
import { field, select, textInput } from "./forms.js";
import { shown } from "./names.js";
import { isUnlimited, keepRotated, signOut } from "./session.js";
import { LAST_TOKEN, showEnded } from "./token-endings.js";
import { findUser } from "./user-picker.js";
import {
  badge,
  button,
  card,
  emptyState,
  muted,
  nameText,
  notice,
  pageHeader,
  relativeTime,
  userText,
} from "./widgets.js";

/**
 * @typedef {import("./types.js").Token} Token
 * @typedef {import("./types.js").Visit} Visit
 */

const DAY_S = 86_400;
const COMPANY_DAYS = 90; // For the tokens that LDAP and OIDC users make for themselves.
const MARGIN_S = 60; // For the request's way, and clocks that differ.

/**
 * Asks when a new token expires.
 * @param {?string} expires That of the session's token, if the new one may not outlive it.
 * @param {boolean} capped Whether the node ends it after COMPANY_DAYS at the latest.
 */
export function lifetimeInput(expires = null, capped = false) {
  const left = () => (expires ? (Date.parse(expires) - Date.now()) / 1000 - MARGIN_S : Infinity);
  /** @type {[number, string][]} */
  const spans = [1, 7, 30, 90, 365]
    .filter((days) => days * DAY_S < left() && !(capped && days >= COMPANY_DAYS))
    .map((days) => [days * DAY_S, `In ${plural(days, "day")}`]);
  const latest = capped ? `In ${COMPANY_DAYS} days` : "Never";
  const input = select([[0, expires ? "Just before this session's token" : latest], ...spans]);
  const longest = () => (expires ? Math.max(1, Math.floor(left())) : undefined);
  return { input, seconds: () => Number(input.value) || longest() };
}

/** @type {import("./types.js").Page} */
export async function tokensPage(visit) {
  const { me, query, signal } = visit;
  const user = query.get("user") ?? me.name;
  const own = user === me.name;
  const manages = isUnlimited(me);
  /** @type {[Token[], import("./types.js").User | undefined]} */
  const [tokens, holder] = await Promise.all([
    own && !manages ? [me.token] : get(own ? "/v1/tokens" : url`/v1/tokens?user=${user}`, signal),
    own ? me : findUser(user, signal),
  ]);

  const create = () => createToken(visit, user, holder?.projects ?? []);
  return [
    pageHeader(own ? "Your tokens" : ["Tokens of ", nameText(tokens[0]?.user ?? user)], {
      about: ["A token signs in here, and in ", h("code", {}, "HH_TOKEN"), " for programs."],
      actions: manages && button("New token", create, { kind: "primary", icon: "plus" }),
    }),
    card(
      "Tokens",
      { about: manages ? plural(tokens.length, "token") : "A limited token sees only itself." },
      tokens.length
        ? tokenList(visit, tokens)
        : emptyState("key", "No tokens"),
    ),
  ];
}

/** @type {(visit: Visit, tokens: Token[]) => HTMLElement} */
function tokenList(visit, tokens) {
  const { me } = visit;
  return dataTable("Tokens", tokens, [
    {
      title: "Label",
      cell: ({ id, label, kind }) =>
        h(
          "span",
          { class: "cluster-of" },
          label ? h("span", { class: "strong" }, userText(label)) : muted("No label"),
          kind === "run" && badge("Job or notebook"),
          id === me.token.id && badge("This session", "accent"),
        ),
    },
    { title: "Id", cell: ({ id }) => h("code", {}, id) },
    {
      title: "Acts in",
      cell: ({ project }) => (project ? nameText(project) : muted("All projects")),
    },
    { title: "Made with", cell: (token) => maker(token, [me.token, ...tokens]) },
    { title: "Created", cell: ({ created }) => relativeTime(created) },
    { title: "Expires", cell: expiry },
    {
      title: "Actions",
      kind: "actions",
      cell: (token) => [
        token.id === me.token.id &&
          token.kind === "standing" &&
          button("Rotate", rotateToken, { kind: "small" }),
        isUnlimited(me) &&
          button("Revoke", () => revokeToken(visit, token), {
            kind: "small danger",
            label: `Revoke ${token.label || token.id}`,
          }),
      ],
    },
  ]);
}

/** @type {(token: Token, known: Token[]) => import("./dom.js").Child} */
function maker({ made_by: id, user }, known) {
  if (!id) return muted("–");
  if (id.startsWith("@")) return ["A sign-in of ", nameText(id.slice(1))];
  const found = known.find((token) => token.id === id);
  const note = found?.user === user ? userText(found.label) : found && nameText(found.user);
  return [h("code", {}, id), note && h("div", {}, h("small", {}, note))];
}

/** @param {Token} token */
function expiry({ expires }) {
  if (!expires) return muted("Never");
  return Date.parse(expires) <= Date.now() ? badge("Expired", "bad") : relativeTime(expires);
}

/** @type {(visit: Visit, user: string, memberships: {name: string}[]) => void} */
function createToken({ me, reload }, user, memberships) {
  const own = user === me.name;
  const signedIn = me.token.kind === "session";
  const capped = own && signedIn && ["ldap", "oidc"].includes(me.sign_in);
  const label = textInput();
  const lifetime = lifetimeInput(own && !signedIn ? me.token.expires : null, capped);
  const ending = signedIn
    ? "It goes on working after you sign out."
    : "It also ends if this session's token is revoked.";
  /** @type {[string, string][]} */
  const projects = memberships.map(({ name }) => [name, `Only ${shown(name)}`]);
  const project = select([["", "All projects"], ...projects]);
  formDialog({
    title: "New token",
    content: [
      field("Label", label, "What it is for."),
      field("Acts in", project, "A limited token cannot administer, or manage tokens."),
      field("Expires", lifetime.input, ending),
    ],
    verb: "Create",
    action: () =>
      post("/v1/tokens", {
        user: own ? undefined : user,
        label: label.value,
        project: project.value || undefined,
        expires_in_s: lifetime.seconds(),
      }),
    after: async (made) => {
      await reload();
      secretDialog(`Token of ${shown(made.user)}`, made.secret);
    },
  });
}

function rotateToken() {
  formDialog({
    title: "Rotate this session's token?",
    content: [
      h("p", {}, "It gets a new secret. You stay signed in, and the tokens made with it stay."),
      notice(
        "warn",
        "Whatever has the old secret is refused at once. If ",
        h("code", {}, "hh console"),
        " signed you in, that includes ",
        h("code", {}, "hh"),
        ", until you give it the new one.",
      ),
    ],
    verb: "Rotate",
    action: () => post("/v1/me/rotate", {}),
    after: ({ user, secret }) => {
      keepRotated(secret);
      secretDialog(`Token of ${shown(user)}`, secret);
    },
  });
}

/** @type {(visit: Visit, token: Token) => void} */
function revokeToken(visit, token) {
  const { id, label } = token;
  const inUse = id === visit.me.token.id;
  formDialog({
    title: `Revoke ${label || id}?`,
    content: [
      h(
        "p",
        {},
        "Whatever uses it is refused at once.",
        inUse && " You are signed in with it, and will be signed out.",
      ),
      notice("warn", "The tokens that were made with it end too, also those of other users."),
    ],
    verb: "Revoke",
    danger: true,
    action: () => remove(url`/v1/tokens/${id}`).catch(onConflict(() => LAST_TOKEN)),
    done: "Token revoked",
    after: (/** @type {{ended_tokens: Token[]}} */ reply) => {
      const others = reply.ended_tokens.filter((each) => each.id !== id);
      if (others.length > 0) return showEnded(visit, [token, ...others]);
      return inUse ? signOut("You revoked the token that you were using.") : visit.reload();
    },
  });
}
