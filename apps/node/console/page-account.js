// The user's own password and second factor.

import { post, put, url } from "./api.js";
import { formDialog } from "./dialogs.js";
import { h } from "./dom.js";
import { messageOf } from "./format.js";
import { codeInput, field, passwordInput } from "./forms.js";
import { administers, isUnlimited } from "./session.js";
import { toast } from "./toasts.js";
import { newPasswordFields } from "./user-sign-in.js";
import { badge, button, card, facts, nameText, notice, padded, pageHeader } from "./widgets.js";

/** @typedef {import("./types.js").Visit} Visit */

const ABOUT_PASSWORD = {
  none: "You have no password, and sign in with a token. Only an administrator sets a first one.",
  password: "You sign in with a password that this cluster checks.",
  ldap: "You sign in with the password of your company's directory. Change it there.",
  oidc: "You sign in through your company's provider, which also asks for any second factor.",
};

/** @type {import("./types.js").Page} */
export async function accountPage(visit) {
  const { me } = visit;
  const has = me.sign_in === "password";
  const sets = has ? isUnlimited(me) : me.sign_in === "none" && administers(me);
  const change = button(has ? "Change password" : "Set a password", () => setPassword(visit));
  return [
    pageHeader("Your account", { about: ["You are signed in as ", nameText(me.name), "."] }),
    !isUnlimited(me) && notice("accent", "A limited token cannot change how you sign in."),
    card("Password", { actions: sets && change }, padded(h("p", {}, ABOUT_PASSWORD[me.sign_in]))),
    (has || me.sign_in === "ldap") && totpCard(visit),
  ];
}

/** @param {Visit} visit */
function setPassword({ me, reload }) {
  const current = me.sign_in === "password" ? passwordInput("current-password") : null;
  const wanted = newPasswordFields();
  formDialog({
    title: current ? "Change your password" : "Set a password",
    content: [current && field("Current password", current), wanted.fields],
    verb: "Save",
    action: async () =>
      put(url`/v1/users/${me.name}/password`, { password: wanted.read(), current: current?.value }),
    done: "Password saved",
    after: reload,
  });
}

/** @param {Visit} visit */
function totpCard(visit) {
  const { me } = visit;
  const begin = () =>
    post("/v1/me/totp", {}).then(
      (offer) => visit.signal.aborted || document.querySelector("dialog") || turnOn(visit, offer),
      (error) => toast(messageOf(error), "bad"),
    );
  const toggle = me.totp
    ? button("Turn off", () => turnOff(visit), { kind: "danger", label: "Turn off TOTP" })
    : button("Turn on", begin, { kind: "primary", label: "Turn on TOTP" });
  const effect = me.totp
    ? "Signing in takes your password and a code from your authenticator app."
    : "Your password alone signs you in.";
  return card(
    "Second factor (TOTP)",
    { actions: isUnlimited(me) && toggle },
    padded(h("p", {}, me.totp ? badge("On", "good") : badge("Off"), " ", effect)),
  );
}

/** @type {(visit: Visit, offer: {secret: string, uri: string}) => void} */
function turnOn({ reload }, { secret, uri }) {
  const [code, password] = [codeInput(), passwordInput("current-password")];
  const link = uri.startsWith("otpauth://") && h("a", { class: "link", href: uri }, uri);
  formDialog({
    title: "Turn on TOTP",
    content: [
      h("p", {}, "Type this secret into an authenticator app, or open the link with one."),
      facts([
        ["Secret", h("code", { class: "secret" }, secret)],
        ["Link", h("small", {}, link)],
      ]),
      field("Code", code.input, "The six digits that the app then shows."),
      field("Password", password),
    ],
    verb: "Turn on",
    action: () => put("/v1/me/totp", { secret, code: code.read(), password: password.value }),
    done: "TOTP is on",
    after: reload,
  });
  code.input.focus();
}

/** @param {Visit} visit */
function turnOff({ reload }) {
  const [code, password] = [codeInput(), passwordInput("current-password")];
  formDialog({
    title: "Turn off TOTP?",
    content: [
      field("Password", password),
      field("Code", code.input, "If you have lost the app, ask an administrator to reset TOTP."),
    ],
    verb: "Turn off",
    danger: true,
    action: () => post("/v1/me/totp/off", { password: password.value, code: code.read() }),
    done: "TOTP is off",
    after: reload,
  });
}
