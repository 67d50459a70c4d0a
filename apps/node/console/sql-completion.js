// What could be meant by the word at the caret: a keyword, or one of a project's names.

import { runStatement } from "./sql-api.js";
import { fold, identifier, isWord, KEYWORDS, tokens } from "./sql-words.js";

/**
 * @typedef {import("./sql-words.js").Token} Token
 * @typedef {{project: string, name: string, columns: import("./types.js").Column[]}} Relation
 * @typedef {{project: string, relations: Relation[]}} Catalog Its tables, shared tables and views.
 * @typedef {{name: string, text: string, note: string}} Choice `text` is what gets inserted.
 * @typedef {{start: number, end: number, choices: Choice[]}} Offer
 */

const MOST_COLUMNS = 100_000;
const MOST_CHOICES = 50;
const LEAST_TYPED = 2;
const COLUMNS = `SELECT table_schema, table_name, column_name, data_type
FROM information_schema.columns ORDER BY table_schema, table_name, ordinal_position`;

/**
 * @param {string} project
 * @param {AbortSignal} signal
 * @returns {Promise<Catalog>}
 */
export async function loadCatalog(project, signal) {
  const { rows } = await runStatement({ project, query: COLUMNS }, MOST_COLUMNS, signal);
  /** @type {Relation[]} */
  const relations = [];
  for (const [schema, table, name, type] of /** @type {string[][]} */ (rows)) {
    const last = relations.at(-1);
    if (last?.project === schema && last.name === table) last.columns.push({ name, type });
    else relations.push({ project: schema, name: table, columns: [{ name, type }] });
  }
  return { project, relations };
}

/** @type {(token: Token | undefined, name: string) => boolean} */
const names = (token, name) => token?.kind === "name" && fold(token.value) === fold(name);

/** @param {Token | undefined} token */
const isDot = (token) => token?.kind === "sign" && token.value === ".";

/**
 * The relations that the text names, each with the word after it, which may be its alias.
 * @param {Token[]} all
 * @param {Catalog} catalog
 */
function mentions(all, { project, relations }) {
  const byName = new Map(relations.map((each) => [fold(`${each.project}.${each.name}`), each]));
  return all.flatMap(({ value }, i) => {
    const home = isDot(all[i - 1]) ? all[i - 2]?.value : project;
    const relation = byName.get(fold(`${home}.${value}`));
    return relation ? [{ relation, alias: all[i + (isWord(all[i + 1], "as") ? 2 : 1)] }] : [];
  });
}

/** @param {Relation} relation */
const columnChoices = ({ columns }) =>
  columns.map(({ name, type }) => ({ name, text: identifier(name), note: type }));

/** @type {(relation: Relation, within: string) => Choice} */
function relationChoice({ project, name }, within) {
  const prefix = fold(project) === fold(within) ? "" : `${identifier(project)}.`;
  return { name, text: prefix + identifier(name), note: "table or view" };
}

/**
 * @param {Token[]} all
 * @param {Token[]} before Those ahead of the word.
 * @param {Catalog} catalog
 * @returns {Choice[]} The likeliest first.
 */
function candidates(all, before, catalog) {
  const { project, relations } = catalog;
  const used = mentions(all, catalog);
  if (isDot(before.at(-1))) {
    const owner = before.at(-2);
    const inProject = relations.filter((each) => names(owner, each.project));
    const meant = used.filter(
      ({ relation, alias }) => names(owner, relation.name) || (alias && names(owner, alias.value)),
    );
    return [
      ...inProject.map((each) => relationChoice(each, each.project)),
      ...meant.flatMap(({ relation }) => columnChoices(relation)),
    ];
  }
  const tables = [
    ...relations.map((each) => relationChoice(each, project)),
    ...relations.map(({ project: name }) => ({ name, text: identifier(name), note: "project" })),
  ];
  if (isWord(before.at(-1), "from", "join", "describe", "view")) return tables;
  return [
    ...(used.length ? used.map(({ relation }) => relation) : relations).flatMap(columnChoices),
    ...KEYWORDS.map((name) => ({ name, text: name, note: "keyword" })),
    ...tables,
  ];
}

/**
 * @param {string} sql
 * @param {number} caret
 * @param {Catalog} catalog
 * @param {boolean} asked If not, it offers nothing until there is enough to go by.
 * @returns {?Offer}
 */
export function complete(sql, caret, catalog, asked) {
  const all = tokens(sql);
  const here = all.find(({ start, end }) => start < caret && caret <= end);
  if (here?.kind === "text") return null;
  const word = here?.kind === "name" ? here : null;
  const start = word?.start ?? caret;
  const typed = tokens(sql.slice(start, caret))[0]?.value.toLowerCase() ?? "";
  const code = all.filter(({ kind }) => kind !== "text");
  const before = code.filter(({ end }) => end <= start);
  const followsDot = isDot(before.at(-1)) && before.at(-1)?.end === start;
  if (!asked && !followsDot && typed.length < LEAST_TYPED) return null;

  // A quote that is still open seems to reach far past the caret, over text that must stay.
  const isOpen = word?.isQuoted && sql.slice(start).split("\n")[0].split('"').length % 2 === 0;
  const end = word && !isOpen ? word.end : caret;
  const whole = [...tokens(sql.slice(0, start)), ...tokens(sql.slice(end))];
  /** @type {Map<string, Choice>} */
  const choices = new Map();
  for (const choice of candidates(whole, before, catalog)) {
    if (choices.size === MOST_CHOICES) break;
    if (!choice.name.toLowerCase().startsWith(typed) || choices.has(choice.text)) continue;
    if (!word?.isQuoted || choice.note !== "keyword") choices.set(choice.text, choice);
  }
  const written = fold(sql.slice(start, end));
  const addsNothing = [...choices.keys()].every((text) => fold(text) === written);
  return addsNothing ? null : { start, end, choices: [...choices.values()] };
}
