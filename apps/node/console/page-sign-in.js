// Signing in: with a name and a password, at the company's provider, or with a pasted token.

import { ApiError, request } from "./api.js";
import { fill, h } from "./dom.js";
import { messageOf } from "./format.js";
import { codeInput, field, form, passwordInput, submitButton, textInput } from "./forms.js";
import { signIn } from "./session.js";
import { startOidc } from "./sign-in-oidc.js";
import { brand, notice, themeToggle, userText } from "./widgets.js";

/** @typedef {import("./dom.js").Child} Child */

const REFUSED = "That token is wrong, expired or revoked.";

/**
 * A page without the shell.
 * @param {string} title
 * @param {Child} content
 * @param {Child} [footer]
 */
export function barePage(title, content, footer) {
  document.title = `${title} · Hungry Hippos`;
  return h(
    "main",
    { class: "sign-in" },
    h("div", { class: "brand" }, brand()),
    h("div", { class: "card" }, h("h1", {}, title), content),
    footer,
    themeToggle(),
  );
}

/** @param {string} problem Why the user is here, if not by choice. */
export const signInPage = (problem) =>
  barePage(
    "Sign in",
    [
      problem && h("div", { role: "alert" }, notice("warn", problem)),
      passwordForm(),
      providerForm(),
      h("p", { class: "or" }, "or"),
      tokenForm(),
    ],
    h("p", { class: "muted" }, "Or run ", h("code", {}, "hh console"), ", which signs you in."),
  );

function passwordForm() {
  const user = textInput({ required: true, autocomplete: "username" });
  const [password, code] = [passwordInput("current-password"), codeInput()];
  const codeField = field("Code", code.input, "The six digits in your authenticator app.");
  /** @param {boolean} asked */
  const askForCode = (asked) => {
    codeField.hidden = code.input.disabled = !asked;
    code.input.value = "";
    if (asked) code.input.focus();
  };
  askForCode(false);
  user.addEventListener("input", () => askForCode(false));

  const submit = async () => {
    const body = { user: user.value, password: password.value, code: code.read() || undefined };
    try {
      const reply = await request("POST", "/v1/sign-in", { body, token: null });
      if (reply.needs_code) askForCode(true);
      else signIn(reply.secret);
    } catch (error) {
      const wrong = codeField.hidden ? password : code.input;
      wrong.focus();
      wrong.select();
      throw error;
    }
  };
  const fields = [field("Name", user), field("Password", password), codeField];
  return form(fields, submitButton("Sign in"), submit);
}

/** It appears once the node has named a provider. The other ways need not wait for that. */
function providerForm() {
  const place = h("div", { hidden: true });
  /** @param {Child} content */
  const show = (content) => {
    fill(place, content);
    place.hidden = !content;
  };
  /** @param {import("./types.js").SignInOffer} offer */
  const offered = ({ oidc }) =>
    oidc &&
    form([], submitButton(h("span", {}, "Sign in with ", userText(oidc.label)), ""), startOidc);
  request("GET", "/v1/sign-in", { token: null }).then(
    (offer) => show(offered(offer)),
    (error) => show(notice("warn", `There may be other ways to sign in: ${messageOf(error)}`)),
  );
  return place;
}

function tokenForm() {
  const input = h("input", { type: "password", required: true, autocomplete: "off" });
  const submit = async () => {
    const token = input.value.trim();
    input.select();
    if (!/^[!-~]+$/.test(token)) throw new Error(REFUSED); // No header could carry it.
    try {
      await request("GET", "/v1/me", { token });
    } catch (error) {
      throw error instanceof ApiError && error.code === "unauthenticated"
        ? new Error(REFUSED)
        : error;
    }
    signIn(token);
  };
  const hint = "It is kept in this tab until you sign out or close it.";
  return form(field("Token", input, hint), submitButton("Sign in with a token", ""), submit);
}
