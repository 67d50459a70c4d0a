// What is said before and after a change that ends tokens.

import { dataTable } from "./data-table.js";
import { messageDialog } from "./dialogs.js";
import { h } from "./dom.js";
import { plural } from "./format.js";
import { shown } from "./names.js";
import { signOut } from "./session.js";
import { muted, nameText, userText } from "./widgets.js";

/** @typedef {import("./types.js").Token} Token */

export const LAST_TOKEN =
  "Nothing was changed. Tokens end with the one that made them, so no administrator would be " +
  "left with a lasting token for all projects. To replace a token's secret, sign in with it and " +
  "choose Rotate under Tokens.";

/**
 * Lists the tokens that a change has ended, on the sign-in page if the session's is among them.
 * @param {import("./types.js").Visit} visit
 * @param {Token[]} ended
 */
export async function showEnded({ me, reload }, ended) {
  if (ended.some(({ id }) => id === me.token.id)) {
    const lines = ended.map(({ id, user, label }) => `\n${shown(user)}: ${label || id}`);
    return signOut(`You are signed out, as your token is among those that ended:${lines.join("")}`);
  }
  await reload();
  if (ended.length === 0) return;
  messageDialog(`${plural(ended.length, "token")} ended`, [
    h("p", {}, "Whoever still needs one of these must be given a new token."),
    dataTable("Ended tokens", ended, [
      { title: "User", cell: ({ user }) => nameText(user) },
      { title: "Label", cell: ({ label }) => (label ? userText(label) : muted("No label")) },
      { title: "Id", kind: "tight", cell: ({ id }) => h("code", {}, id) },
    ]),
  ]);
}
