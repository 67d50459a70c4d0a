// The frame round every page: navigation, the search box and the user.

import { ApiError, request, url } from "./api.js";
import { fill, h } from "./dom.js";
import { messageOf } from "./format.js";
import { icon } from "./icons.js";
import { shown } from "./names.js";
import { administers, currentToken, ownedProjects, signOut } from "./session.js";
import { toast } from "./toasts.js";
import { avatar, brand, nameText, themeToggle } from "./widgets.js";

/** @typedef {import("./types.js").Me} Me */

/** @type {[string, string, import("./icons.js").IconName, (me: Me) => boolean][]} */
const PLACES = [
  ["tables", "Tables", "table", () => true],
  ["sql", "SQL", "code", () => true],
  ["upload", "Upload", "upload", (me) => ownedProjects(me).length > 0],
  ["streams", "Streams", "stream", () => true],
  ["projects", "Projects", "folder", () => true],
  ["cluster", "Cluster", "cluster", () => true],
  ["tokens", "Tokens", "key", () => true],
  ["users", "Users", "users", administers],
  ["peers", "Peers", "globe", administers],
  ["audit", "Audit log", "log", administers],
];

addEventListener("keydown", (event) => {
  const typing = /** @type {Element} */ (event.target).closest("input, textarea, select, dialog");
  if (event.key !== "/" || typing || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  document.getElementById("search")?.focus();
});

/**
 * The tab forgets its token at once, so that signing out works while the node is down.
 * @param {?Me} me Null if the node has not yet said what kind of token it is.
 */
async function leave(me) {
  const token = currentToken();
  history.replaceState(null, "", location.pathname);
  signOut();
  if (me && me.token.kind !== "session") return;
  try {
    await request("DELETE", "/v1/me/token", { token });
  } catch (error) {
    if (error instanceof ApiError && ["invalid", "unauthenticated"].includes(error.code)) return;
    const outcome = "This tab is signed out, but the cluster may keep the session until it expires";
    toast(`${outcome}: ${messageOf(error)}`, "bad");
  }
}

export class Shell {
  main = h("main", { id: "main", tabindex: -1 });
  /** @type {?Me} */
  #me = null;
  #inPeers = false;
  #user = h("a", { class: "user", href: "#/account", title: "Your account", hidden: true });
  #links = PLACES.map(([name, label, image]) =>
    h("a", { href: `#/${name}`, hidden: true }, icon(image), label),
  );
  #search = h("input", {
    id: "search",
    type: "search",
    placeholder: "Search tables, columns and tags",
    "aria-label": "Search",
    "aria-keyshortcuts": "/",
    autocomplete: "off",
  });

  /** @param {() => void} reload */
  constructor(reload) {
    /** @param {Event} event */
    const skip = (event) => {
      event.preventDefault(); // The address's fragment belongs to the router.
      this.main.focus();
    };
    /** @param {Event} event */
    const search = (event) => {
      event.preventDefault();
      const before = location.hash;
      const scope = this.#inPeers ? "&in=peers" : "";
      location.hash = url`#/search?q=${this.#search.value.trim()}` + scope;
      if (location.hash === before) reload();
    };
    const onclick = () => leave(this.#me);
    this.element = h(
      "div",
      { class: "shell" },
      h("a", { class: "skip-link", href: "#main", onclick: skip }, "Skip to content"),
      h(
        "aside",
        { class: "sidebar" },
        h("a", { class: "brand", href: "#/tables" }, brand()),
        h("nav", { "aria-label": "Main" }, this.#links),
      ),
      h(
        "header",
        { class: "topbar" },
        h(
          "form",
          { role: "search", onsubmit: search },
          icon("search"),
          this.#search,
          h("kbd", { "aria-hidden": "true" }, "/"),
        ),
        this.#user,
        themeToggle(),
        h(
          "button",
          { class: "button quiet", "aria-label": "Sign out", title: "Sign out", onclick },
          icon("leave"),
        ),
      ),
      this.main,
    );
  }

  /** @param {Me} me */
  showUser(me) {
    this.#me = me;
    this.#user.hidden = false;
    PLACES.forEach(([, , , allowed], i) => (this.#links[i].hidden = !allowed(me)));
    const { project } = me.token;
    const note = project ? `Only in ${shown(project)}` : me.admin && "Administrator";
    fill(
      this.#user,
      h("span", { class: "unseen" }, "Your account: "),
      avatar(me.name),
      h("div", {}, nameText(me.name), note && h("small", {}, note)),
    );
  }

  /**
   * @param {string} page
   * @param {URLSearchParams} query
   */
  showPlace(page, query) {
    PLACES.forEach(([name], i) => {
      if (name === page) this.#links[i].setAttribute("aria-current", "page");
      else this.#links[i].removeAttribute("aria-current");
    });
    this.#inPeers = page === "search" && query.get("in") === "peers";
    if (document.activeElement !== this.#search) this.#search.value = query.get("q") ?? "";
  }
}
