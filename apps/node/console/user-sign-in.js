// How a user signs in, as an administrator sees and sets it.

import { put, remove, url } from "./api.js";
import { formDialog } from "./dialogs.js";
import { h } from "./dom.js";
import { checkbox, field, passwordInput, select } from "./forms.js";
import { shown } from "./names.js";
import { badge, muted } from "./widgets.js";

/** @typedef {import("./types.js").User} User */

const METHODS = { none: "Tokens only", password: "Password", ldap: "LDAP", oidc: "OIDC" };
const METHOD_HINT =
  "With LDAP or OIDC, whoever next signs in there under this name becomes this user.";

/** @param {User} user */
export const signInSummary = ({ sign_in: method, totp }) =>
  h(
    "span",
    { class: "cluster-of" },
    method === "none" ? muted(METHODS.none) : METHODS[method],
    totp && badge("TOTP", "good"),
  );

/** Asks twice, since it cannot be seen. It reads as "" if both fields are left empty. */
export function newPasswordFields() {
  const [first, second] = [passwordInput("new-password"), passwordInput("new-password")];
  return {
    inputs: [first, second],
    fields: [
      field("New password", first, "At least 10 characters. Other sessions end."),
      field("New password again", second),
    ],
    read() {
      if (first.value !== second.value) throw new Error("The two new passwords differ.");
      return first.value;
    },
  };
}

/** @type {(visit: import("./types.js").Visit, user: User) => void} */
export function editSignIn({ reload }, { name, sign_in: was, totp }) {
  const route = url`/v1/users/${name}`;
  const method = select(Object.entries(METHODS), was);
  const [password, unlock, reset] = [newPasswordFields(), checkbox(), checkbox()];
  const keeping = was === "password" && muted("Leave both fields empty to keep the password.");
  const passwordPart = h("div", { class: "form" }, password.fields, keeping);
  const follow = () => {
    passwordPart.hidden = method.value !== "password";
    for (const input of password.inputs) input.required = !passwordPart.hidden && !keeping;
  };
  method.addEventListener("change", follow);
  follow();

  async function save() {
    if (method.value === "password") {
      if (password.read()) await put(`${route}/password`, { password: password.read() });
    } else if (method.value !== was) {
      await put(route, { sign_in: method.value });
    }
    if (reset.checked) await remove(`${route}/totp`);
    if (unlock.checked) await put(route, { unlock: true });
  }

  formDialog({
    title: `Sign-in of ${shown(name)}`,
    content: [
      field("Method", method, METHOD_HINT),
      passwordPart,
      field("Unlock", unlock, "Forgets the failed attempts. Five lock a name for 15 minutes."),
      totp && field("Reset TOTP", reset, "For a lost device. The password alone then signs in."),
    ],
    verb: "Save",
    action: save,
    done: "Sign-in saved",
    after: reload,
  });
}
