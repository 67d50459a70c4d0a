// SQL's keywords, and names written so that DuckDB reads them as names.

/** @param {string} text */
const words = (text) => text.trim().split(/\s+/);

// SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category <> 'unreserved'
const RESERVED = new Set(
  words(`all analyse analyze and anti any array as asc asof asymmetric at authorization between
    bigint binary bit boolean both by case cast char character check coalesce collate collation
    column columns concurrently constraint create cross dec decimal default deferrable desc describe
    distinct do else end except exists extract false fetch float for foreign freeze from full
    generated glob group grouping grouping_id having ilike in initially inner inout int integer
    intersect interval into is isnull join lambda lateral leading left like limit map national
    natural nchar none not notnull null nullif numeric offset on only or order out outer overlaps
    overlay pivot pivot_longer pivot_wider placing position positional precision primary qualify
    real references returning right row select semi setof show similar smallint some struct
    substring summarize symmetric table tablesample then time timestamp to trailing treat trim true
    try_cast union unique unpack unpivot using values varchar variadic verbose when where window
    with xmlattributes xmlconcat xmlelement xmlexists xmlforest xmlnamespaces xmlparse xmlpi xmlroot
    xmlserialize xmltable`),
);

/** Those worth offering, the commonest first. */
export const KEYWORDS = words(`SELECT FROM WHERE GROUP ORDER BY HAVING LIMIT OFFSET JOIN LEFT RIGHT
  INNER FULL CROSS ASOF ON USING AS AND OR NOT NULL IS IN BETWEEN LIKE ILIKE DISTINCT CASE WHEN THEN
  ELSE END WITH UNION INTERSECT EXCEPT ALL DESC ASC CAST EXISTS OVER PARTITION QUALIFY FILTER
  INTERVAL TRUE FALSE COUNT SUM AVG MIN MAX COALESCE EXCLUDE EXPLAIN ANALYZE DESCRIBE SHOW TABLES
  CREATE REPLACE DROP VIEW VERSION TIMESTAMP`);

/**
 * DuckDB and the cluster both ignore the case of ASCII letters only.
 * @param {string} name
 */
export const fold = (name) => name.replace(/[A-Z]/g, (letter) => letter.toLowerCase());

/** @param {string} name */
export const quoted = (name) => `"${name.replaceAll('"', '""')}"`;

/** @param {string} name */
export const identifier = (name) =>
  /^[a-z_]\w*$/i.test(name) && !RESERVED.has(fold(name)) ? name : quoted(name);

/**
 * @typedef {object} Token
 * @property {"name" | "text" | "sign"} kind Strings and comments are text.
 * @property {string} value Without a name's quotes.
 * @property {number} start
 * @property {number} end
 * @property {boolean} isQuoted
 */

// Whatever is left open ends with the text, or a name with its line, as it is still being typed.
const TOKEN =
  /(--.*|\/\*[^]*?(?:\*\/|$)|'(?:[^']|'')*'?|\$\$[^]*?(?:\$\$|$))|"((?:[^"\n]|"")*)"?|([\p{L}_][\p{L}\p{M}\p{N}_$]*)|\d[\w.]*|\S/gu;

/**
 * @param {string} sql
 * @returns {Token[]}
 */
export const tokens = (sql) =>
  [...sql.matchAll(TOKEN)].map(({ 0: whole, 1: text, 2: inQuotes, 3: word, index = 0 }) => ({
    kind: text ? "text" : word || inQuotes !== undefined ? "name" : "sign",
    value: inQuotes?.replaceAll('""', '"') ?? whole,
    start: index,
    end: index + whole.length,
    isQuoted: inQuotes !== undefined,
  }));

/**
 * @param {Token | undefined} token
 * @param {string[]} keywords In lower case.
 */
export const isWord = (token, ...keywords) =>
  token?.kind === "name" && !token.isQuoted && keywords.includes(fold(token.value));

/** @param {string} query */
export function explained(query) {
  const first = tokens(query).find(({ kind }) => kind !== "text");
  return isWord(first, "explain") ? query : `EXPLAIN ${query}`;
}
