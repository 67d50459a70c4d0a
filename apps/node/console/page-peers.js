// The other clusters whose public tables users may search and import, for administrators.

import { get, put, remove, url } from "./api.js";
import { dataTable } from "./data-table.js";
import { formDialog } from "./dialogs.js";
import { h } from "./dom.js";
import { plural } from "./format.js";
import { field, textInput } from "./forms.js";
import { shown } from "./names.js";
import { administers } from "./session.js";
import { button, card, emptyState, nameText, pageHeader, userText } from "./widgets.js";

/**
 * @typedef {import("./types.js").Peer} Peer
 * @typedef {import("./types.js").Visit} Visit
 */

/** @type {import("./types.js").Page} */
export async function peersPage(visit) {
  /** @type {Peer[]} */
  const peers = await get("/v1/peers", visit.signal);
  const manages = administers(visit.me);
  const add = button("Add peer", () => addPeer(visit), { kind: "primary", icon: "plus" });
  const about = "Other clusters, whose public tables every user here can search.";
  return [
    pageHeader("Peers", { about, actions: manages && add }),
    card(
      "All peers",
      { about: plural(peers.length, "peer") },
      peers.length === 0
        ? emptyState("globe", "No peers", "Search looks only in this cluster.")
        : dataTable("Peers", peers, [
            { title: "Name", cell: ({ name }) => h("strong", {}, nameText(name)) },
            { title: "URL", kind: "wide", cell: (peer) => userText(peer.url) },
            manages && {
              title: "Actions",
              kind: "actions",
              cell: ({ name }) =>
                button("Remove", () => removePeer(visit, name), {
                  kind: "small danger",
                  label: `Remove ${shown(name)}`,
                }),
            },
          ]),
    ),
  ];
}

/** @param {Visit} visit */
function addPeer({ reload }) {
  const name = textInput({ required: true });
  const address = textInput({ required: true, inputmode: "url" });
  const ca = h("textarea", { class: "code", rows: 4, spellcheck: "false" });
  formDialog({
    title: "Add a peer",
    content: [
      field("Name", name, "Search results show it. A peer of the same name is replaced."),
      field("URL", address, "Of one of its nodes. It is sent the words that users search it for."),
      field("CA certificate", ca, "In PEM, if the peer has TLS with a CA of its own."),
    ],
    verb: "Add",
    action: () =>
      put(url`/v1/peers/${name.value}`, {
        url: address.value.trim(),
        ca: ca.value.trim() ? ca.value : undefined,
      }),
    done: "Peer added",
    after: reload,
  });
}

/** @type {(visit: Visit, name: string) => void} */
function removePeer({ reload }, name) {
  formDialog({
    title: `Remove ${shown(name)}?`,
    content: h("p", {}, "It is no longer searched. The tables that were imported from it stay."),
    verb: "Remove",
    danger: true,
    action: () => remove(url`/v1/peers/${name}`),
    done: "Peer removed",
    after: reload,
  });
}
