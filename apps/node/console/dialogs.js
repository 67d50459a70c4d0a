// Modal dialogs. The browser's own keep the focus inside, close on Escape and give the focus back.

import { ApiError } from "./api.js";
import { fill, h, uniqueId } from "./dom.js";
import { messageOf } from "./format.js";
import { field, form, submitButton, textInput } from "./forms.js";
import { toast } from "./toasts.js";
import { button, muted, notice } from "./widgets.js";

/** @typedef {import("./dom.js").Child} Child */

// These do not prove that a change was not made.
const UNSURE = ["unavailable", "io", "cancelled", "internal"];
// These suggest that someone else has changed what the page shows.
const OVERTAKEN = ["conflict", "not_found"];

/** Dispatches `stale` when a failed change has put the page in doubt. */
export const changes = new EventTarget();

/**
 * @param {string} title
 * @param {(close: () => void) => Child} content
 */
function openDialog(title, content) {
  const id = uniqueId();
  const dialog = h("dialog", { "aria-labelledby": id });
  const opener = document.activeElement?.getAttribute("data-focus");
  dialog.addEventListener("close", () => {
    const lostFocus = document.activeElement === document.body || dialog.matches(":focus-within");
    dialog.remove();
    // The page behind may have been drawn again, with a new copy of the button.
    const again = opener && document.querySelector(`main [data-focus="${CSS.escape(opener)}"]`);
    if (lostFocus && again instanceof HTMLElement) again.focus();
  });
  const close = () => dialog.close();
  dialog.append(h("div", {}, h("h2", { id }, title), content(close)));
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.remove();
}

/**
 * Asks for a change, or for its confirmation, and makes it. A refusal keeps the dialog open.
 * @template Result
 * @param {object} options
 * @param {string} options.title
 * @param {Child} options.content
 * @param {string} options.verb
 * @param {boolean} [options.danger]
 * @param {() => Promise<Result>} options.action
 * @param {string | ((result: Result) => string)} [options.done] A confirmation to show.
 * @param {(result: Result) => unknown} options.after
 */
export function formDialog({ title, content, verb, danger, action, done, after }) {
  const cancel = button("Cancel", () => element.close());
  const tooLate = h("span", { role: "status" });
  /** @param {boolean} sent A node makes a change that it has been sent, whoever still waits. */
  const markSent = (sent) => {
    cancel.toggleAttribute("disabled", sent);
    fill(tooLate, sent && muted("Sent, so it cannot be cancelled"));
  };
  /** @type {(error: unknown) => never} */
  const report = (error) => {
    const code = error instanceof ApiError ? error.code : "";
    if ([...UNSURE, ...OVERTAKEN].includes(code)) changes.dispatchEvent(new Event("stale"));
    const doubt = "\nThe change may have been made all the same. Check before you repeat it.";
    const message = messageOf(error) + (UNSURE.includes(code) ? doubt : "");
    // Going back, or a second Escape, closes a dialog regardless.
    if (!element.isConnected) toast(message, "bad");
    throw new Error(message);
  };
  const submit = async () => {
    markSent(true);
    const result = await action()
      .catch(report)
      .finally(() => markSent(false));
    element.close();
    if (done) toast(typeof done === "string" ? done : done(result));
    await after(result);
  };
  const buttons = [tooLate, cancel, submitButton(verb, danger ? "primary danger" : "primary")];
  /** @type {HTMLDialogElement} */
  const element = openDialog(title, () => form(content, buttons, submit));
  element.addEventListener("cancel", (event) => {
    if (cancel.hasAttribute("disabled")) event.preventDefault();
  });
}

/**
 * Shows an outcome that is too long, or matters too much, for a toast.
 * @param {string} title
 * @param {Child} content
 */
export function messageDialog(title, content) {
  openDialog(title, (close) =>
    h(
      "div",
      { class: "form" },
      content,
      h("div", { class: "form-buttons" }, button("Done", close, { kind: "primary" })),
    ),
  );
}

/**
 * Shows a new token. It leaves the page with the dialog.
 * @param {string} title
 * @param {string} secret
 */
export function secretDialog(title, secret) {
  const input = textInput({ class: "code", readonly: true, value: secret });
  input.addEventListener("focus", () => input.select());
  const outcome = h("span", { class: "muted", role: "status" });
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(secret);
      outcome.textContent = "Copied";
    } catch {
      // There is no clipboard without TLS, except on loopback.
      input.focus();
      outcome.textContent = "Press Ctrl+C or ⌘C";
    }
  };
  openDialog(title, (close) =>
    h(
      "div",
      { class: "form" },
      notice("warn", "Copy it now. Nodes keep only its hash, so it cannot be shown again."),
      field("Token", input),
      h(
        "div",
        { class: "form-buttons" },
        outcome,
        button("Copy", copy),
        button("Done", close, { kind: "primary" }),
      ),
    ),
  );
}
