// A text area for SQL, with a list of completions at the caret.

import { fill, h, uniqueId } from "./dom.js";
import { revealed } from "./names.js";
import { complete } from "./sql-completion.js";
import { userText } from "./widgets.js";

export class SqlEditor {
  #list = h("ul", {
    id: uniqueId(),
    class: "completions",
    role: "listbox",
    "aria-label": "Completions",
    tabindex: -1,
    hidden: true,
    onmousedown: (event) => event.preventDefault(), // The text keeps the focus.
  });
  // An unseen copy of the text, since a text area does not say where its caret is drawn.
  #mirror = h("div", { class: "mirror", "aria-hidden": "true" });
  /** @type {import("./sql-completion.js").Catalog} */
  #catalog = { project: "", relations: [] };
  /** @type {?import("./sql-completion.js").Offer} */
  #offer = null;
  #active = -1;
  /** @type {?{asked: boolean}} Set while the user would still welcome an offer. */
  #wanted = null;

  input = h("textarea", {
    rows: 8,
    placeholder: "SELECT … (Ctrl-Space completes names)",
    spellcheck: "false",
    autocapitalize: "off",
    autocomplete: "off",
    "aria-label": "Statement",
    "aria-autocomplete": "list",
    "aria-controls": this.#list.id,
    oninput: (event) => {
      const goesOn = event.inputType === "insertText" || this.#offer;
      if (goesOn && !event.isComposing) this.#suggest(false);
      else this.#close();
    },
    onkeydown: (event) => this.#onKey(event),
    onblur: () => this.#close(),
    onpointerdown: () => this.#close(),
    onscroll: () => this.#offer && this.#place(this.#offer.start),
  });
  element = h("div", { class: "sql-editor" }, this.input, this.#mirror, this.#list);

  /** @param {() => void} run */
  constructor(run) {
    this.run = run;
  }

  /** The selection, or else all of the text. */
  get statement() {
    const { value, selectionStart, selectionEnd } = this.input;
    return value.slice(selectionStart, selectionEnd).trim() || value.trim();
  }

  /** @param {import("./sql-completion.js").Catalog} catalog */
  useCatalog(catalog) {
    this.#catalog = catalog;
    if (this.#wanted) this.#suggest(this.#wanted.asked);
  }

  /** @param {string} text */
  replace(text, start = 0, end = this.input.value.length) {
    this.input.focus();
    this.input.setSelectionRange(start, end);
    // Deprecated, but no other way of editing can be undone with Ctrl-Z.
    if (!document.execCommand("insertText", false, text)) {
      this.input.setRangeText(text, start, end, "end");
      this.input.dispatchEvent(new Event("input"));
    }
    this.#close();
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const { key, ctrlKey, metaKey, shiftKey } = event;
    if (event.isComposing) return;
    const size = this.#offer?.choices.length ?? 0;
    if (key === "Enter" && (ctrlKey || metaKey)) {
      this.#close();
      this.run();
    } else if (key === " " && ctrlKey) {
      this.#suggest(true);
    } else if (size && !shiftKey && key === "ArrowDown") {
      this.#activate((this.#active + 1) % size);
    } else if (size && !shiftKey && key === "ArrowUp") {
      this.#activate((this.#active > 0 ? this.#active : size) - 1);
    } else if (size && !shiftKey && (key === "Tab" || (key === "Enter" && this.#active >= 0))) {
      this.#accept(Math.max(0, this.#active));
    } else {
      if (/^(Escape|Enter|Arrow|Home|End|Page)/.test(key)) this.#close();
      return;
    }
    event.preventDefault();
  }

  /** @param {boolean} asked */
  #suggest(asked) {
    const { value, selectionStart } = this.input;
    this.#close();
    this.#wanted = { asked };
    this.#offer = complete(value, selectionStart, this.#catalog, asked);
    if (!this.#offer) return;
    const options = this.#offer.choices.map(({ text, note }, i) =>
      h(
        "li",
        { id: uniqueId(), role: "option", onclick: () => this.#accept(i) },
        userText(revealed(text)),
        h("small", {}, note),
      ),
    );
    fill(this.#list, options);
    this.#list.hidden = false;
    this.#list.scrollTop = 0;
    this.#place(this.#offer.start);
    // Unasked, none is chosen, so that Enter still starts a new line.
    if (asked) this.#activate(0);
  }

  /** @param {number} offset In the text. */
  #place(offset) {
    const { value, clientWidth, offsetHeight, scrollTop } = this.input;
    const marker = h("span", {}, value.slice(offset).match(/^\S+/)?.[0] ?? ".");
    this.#mirror.style.width = `${clientWidth}px`;
    fill(this.#mirror, value.slice(0, offset), marker);
    const top = Math.min(marker.offsetTop + marker.offsetHeight - scrollTop, offsetHeight);
    const left = Math.min(marker.offsetLeft, clientWidth - this.#list.offsetWidth);
    fill(this.#mirror);
    this.#list.style.top = `${Math.max(0, top)}px`;
    this.#list.style.left = `${Math.max(0, left)}px`;
  }

  /** @param {number} index */
  #activate(index) {
    const options = [...this.#list.children];
    this.#active = index;
    options.forEach((option, i) => option.setAttribute("aria-selected", String(i === index)));
    this.input.setAttribute("aria-activedescendant", options[index].id);
    options[index].scrollIntoView({ block: "nearest" });
  }

  /** @param {number} index */
  #accept(index) {
    if (!this.#offer) return;
    const { choices, start, end } = this.#offer;
    this.replace(choices[index].text, start, end);
  }

  #close() {
    this.#offer = this.#wanted = null;
    this.#active = -1;
    this.#list.hidden = true;
    this.input.removeAttribute("aria-activedescendant");
  }
}
