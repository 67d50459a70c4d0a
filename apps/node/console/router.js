// Shows the page that the address names: #/PAGE/SEGMENT...?QUERY, each segment percent-encoded.

import { ApiError, get } from "./api.js";
import { auditPage } from "./audit.js";
import { fill, h } from "./dom.js";
import { messageOf } from "./format.js";
import { accountPage } from "./page-account.js";
import { clusterPage } from "./page-cluster.js";
import { peersPage } from "./page-peers.js";
import { projectPage } from "./page-project.js";
import { projectsPage } from "./page-projects.js";
import { searchPage } from "./page-search.js";
import { sqlPage } from "./page-sql.js";
import { streamsPage } from "./page-streams.js";
import { tablePage } from "./page-table.js";
import { tablesPage } from "./page-tables.js";
import { tokensPage } from "./page-tokens.js";
import { uploadPage } from "./page-upload.js";
import { usersPage } from "./page-users.js";
import { Shell } from "./shell.js";
import { button, emptyState, noSuchPage, pageHeader, spinner } from "./widgets.js";

/** @type {Map<string, import("./types.js").Page>} */
const PAGES = new Map([
  ["tables", (visit) => (visit.path.length ? tablePage : tablesPage)(visit)],
  ["projects", (visit) => (visit.path.length ? projectPage : projectsPage)(visit)],
  ["search", searchPage],
  ["sql", sqlPage],
  ["upload", uploadPage],
  ["streams", streamsPage],
  ["cluster", clusterPage],
  ["tokens", tokensPage],
  ["users", usersPage],
  ["account", accountPage],
  ["peers", peersPage],
  ["audit", auditPage],
]);

const ERROR_TITLES = new Map([
  ["forbidden", "No access"],
  ["not_found", "Not found"],
  ["unavailable", "Unavailable"],
]);

function parseAddress() {
  const [, path, query] = location.hash.match(/^#?([^?]*)(.*)/) ?? [];
  try {
    const [name = "tables", ...rest] = path.split("/").filter(Boolean).map(decodeURIComponent);
    return { name, path: rest, query: new URLSearchParams(query) };
  } catch {
    throw noSuchPage();
  }
}

export class Router {
  shell = new Shell(() => this.show());
  #visit = new AbortController();
  #address = "";
  #stopped = false;

  constructor() {
    fill(this.shell.main, spinner());
  }

  stop() {
    this.#stopped = true;
    this.#visit.abort();
  }

  /** The old page stays, dimmed, until the new one is whole; so quick loads do not flicker. */
  async show() {
    this.#visit.abort();
    const { signal } = (this.#visit = new AbortController());
    const { main } = this.shell;
    const focusKey = document.activeElement?.getAttribute("data-focus");
    main.setAttribute("aria-busy", "true");
    const content = await this.#load(signal);
    if (signal.aborted) return;
    fill(main, content);
    main.removeAttribute("aria-busy");

    const heading = main.querySelector("h1");
    document.title = `${heading?.textContent} · Hungry Hippos`;
    if (this.#address !== location.href) scrollTo(0, 0);
    // A control that is drawn again, such as a tab, keeps the focus. On the first page, the
    // focus starts before the skip link, as in any document.
    const again = focusKey && main.querySelector(`[data-focus="${CSS.escape(focusKey)}"]`);
    if (this.#address)
      /** @type {?HTMLElement} */ (again || heading)?.focus({ preventScroll: true });
    this.#address = location.href;
  }

  /** @param {AbortSignal} signal */
  async #load(signal) {
    // A dialog may outlive this drawing of its page, so the signal does not tell if it was left.
    const address = location.href;
    const reload = async () => {
      if (!this.#stopped && (!signal.aborted || location.href === address)) await this.show();
    };
    try {
      // Asked each time, since roles change while the console is open.
      const me = await get("/v1/me", signal);
      this.shell.showUser(me);
      const { name, path, query } = parseAddress();
      this.shell.showPlace(name, query);
      const page = PAGES.get(name);
      if (!page) throw noSuchPage();
      return await page({ me, path, query, signal, reload });
    } catch (error) {
      if (!signal.aborted && !(error instanceof ApiError)) console.error(error);
      const title = ERROR_TITLES.get(error instanceof ApiError ? error.code : "");
      const retry = button("Try again", reload, { icon: "refresh" });
      return [
        pageHeader(title ?? "Something went wrong"),
        h(
          "div",
          { class: "card", role: "alert" },
          emptyState("alert", "This page cannot be shown", messageOf(error), retry),
        ),
      ];
    }
  }
}
