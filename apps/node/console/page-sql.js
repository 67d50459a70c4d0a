// Writes and runs SQL in one project. #/sql?table=NAME starts with a query of that table.

import { ApiError, request, url } from "./api.js";
import { fill, h } from "./dom.js";
import { messageOf, splitName } from "./format.js";
import { field, select } from "./forms.js";
import { shown } from "./names.js";
import { usableProjects } from "./session.js";
import { actingIn } from "./sql-api.js";
import { loadCatalog } from "./sql-completion.js";
import { SqlEditor } from "./sql-editor.js";
import { remember, saveDraft, savedDraft, SqlHistory } from "./sql-history.js";
import { SqlRunner } from "./sql-runner.js";
import { explained, identifier } from "./sql-words.js";
import { button, card, emptyState, padded, pageHeader } from "./widgets.js";

/** @typedef {import("./sql-api.js").Statement} Statement */

const ABOUT = "Query a project's tables and views, and the tables shared with it.";
const KEYS = "Ctrl-Enter or ⌘-Enter runs it, or just the selection.";

/** @type {import("./types.js").Page} */
export async function sqlPage({ me, query, signal }) {
  const header = pageHeader("SQL", { about: ABOUT });
  const projects = usableProjects(me);
  if (projects.length === 0) {
    const hint = "A query runs in a project. Ask a data owner to add you to one.";
    return [header, h("div", { class: "card" }, emptyState("code", "You are in no project", hint))];
  }
  const table = query.get("table");
  const draft = savedDraft();
  const start = table ? await queryOf(table, projects, signal) : draft;
  signal.throwIfAborted();
  if (table && start) {
    if (draft?.query.trim() && draft.query !== start.query) remember(draft);
    saveDraft(start);
    history.replaceState(null, "", "#/sql"); // Or reloading would undo the user's edits.
  }
  return [header, workbench(projects, start, signal)];
}

/**
 * @param {string} name
 * @param {string[]} projects
 * @param {AbortSignal} signal
 * @returns {Promise<Statement>}
 */
async function queryOf(name, projects, signal) {
  const { project: home, table } = splitName(name);
  const query = `SELECT *\nFROM ${identifier(home)}.${identifier(table)}\nLIMIT 100`;
  if (projects.includes(home)) return { project: home, query };
  // A shared table does not tell its readers which of their projects it is shared with.
  for (const project of projects) {
    try {
      await request("GET", url`/v1/tables/${name}`, { signal, headers: actingIn(project) });
      return { project, query };
    } catch (error) {
      if (!(error instanceof ApiError && ["forbidden", "not_found"].includes(error.code)))
        throw error;
    }
  }
  return { project: projects[0], query };
}

/**
 * @param {string[]} projects
 * @param {?Statement} start
 * @param {AbortSignal} signal
 */
function workbench(projects, start, signal) {
  const picker = select(
    projects.map((name) => [name, shown(name)]),
    start?.project,
  );
  const editor = new SqlEditor(() => run());
  const names = nameLoader(editor, picker, signal);
  const runner = new SqlRunner(signal, editor.input, names.reload);
  const past = new SqlHistory(({ project, query }) => {
    if (project !== picker.value && projects.includes(project)) {
      picker.value = project;
      names.reload();
    }
    editor.replace(query);
  });

  /** @returns {void} */
  function run(rewrite = (/** @type {string} */ query) => query) {
    const [project, query] = [picker.value, editor.statement];
    if (!query) return editor.input.focus();
    past.add({ project, query });
    runner.run({ project, query: rewrite(query) });
  }

  const keep = () => saveDraft({ project: picker.value, query: editor.input.value });
  editor.input.value = start?.query ?? "";
  editor.input.addEventListener("input", keep);
  picker.addEventListener("change", keep);
  picker.addEventListener("change", names.reload);

  const buttons = h(
    "div",
    { class: "cluster-of" },
    button("Run", run, { kind: "primary", icon: "play" }),
    button("Explain", () => run(explained)),
    runner.cancelButton,
    runner.status,
  );
  const writing = card(
    "Query",
    { about: KEYS, actions: field("Project", picker) },
    padded(editor.element, names.problem, buttons),
  );
  return h("div", { class: "sql-page" }, writing, runner.problem, runner.output, past.element);
}

/**
 * Gives the editor the project's names. That takes a query, so it waits until the editor is used.
 * @param {SqlEditor} editor
 * @param {HTMLSelectElement} picker
 * @param {AbortSignal} left
 */
function nameLoader(editor, picker, left) {
  const problem = h("small", { "aria-live": "polite" });
  /** @type {?AbortController} */
  let loading = null;

  async function reload() {
    loading?.abort();
    const { signal } = (loading = new AbortController());
    editor.useCatalog({ project: picker.value, relations: [] });
    try {
      const catalog = await loadCatalog(picker.value, signal);
      signal.throwIfAborted();
      editor.useCatalog(catalog);
      fill(problem);
    } catch (error) {
      if (signal.aborted) return;
      loading = null;
      fill(problem, `Names cannot be completed: ${messageOf(error)}`);
    }
  }

  editor.input.addEventListener("focus", () => loading || reload());
  left.addEventListener("abort", () => loading?.abort());
  return { problem, reload };
}
