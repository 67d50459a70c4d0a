// Whether anyone may read a table, even without a token.

import { put, remove, url } from "./api.js";
import { formDialog } from "./dialogs.js";
import { h } from "./dom.js";
import { shown } from "./names.js";
import { button, card, notice, padded } from "./widgets.js";

const EXPOSURE =
  "Anyone who can reach this cluster over the network can find and read this table, with its " +
  "metadata, without signing in.";

/** @type {(table: import("./types.js").Table, reload: () => Promise<void>) => HTMLElement} */
export function publicCard(table, reload) {
  const route = url`/v1/tables/${table.name}/public`;
  const open = () =>
    formDialog({
      title: `Make ${shown(table.name)} public?`,
      content: [
        notice("warn", EXPOSURE),
        h("p", {}, "That includes rows that are added later. Copies cannot be taken back."),
      ],
      verb: "Make public",
      danger: true,
      action: () => put(route),
      done: "The table is public",
      after: reload,
    });
  const close = () =>
    formDialog({
      title: `Make ${shown(table.name)} private?`,
      content: h("p", {}, "Its shares with projects stay, and so do the copies that others made."),
      verb: "Make private",
      action: () => remove(route),
      done: "The table is private",
      after: reload,
    });
  const toggle = table.public ? button("Make private", close) : button("Make public", open);
  return card(
    "Public access",
    {
      about: "Other clusters can find a public table by search, and import it.",
      actions: table.access === "owner" && toggle,
    },
    padded(table.public ? notice("warn", EXPOSURE) : h("p", {}, "This table is not public.")),
  );
}
