// A tool's JSON as fields and tables. However large it is, only a bounded part of it is in the page.

import { button, iconButton } from "../../ui/controls.js";
import { h, render } from "../../ui/dom.js";
import { inWords, number } from "../../ui/format.js";
import { exactFields } from "./exact.js";

/** @import { Child } from "../../ui/dom.js" */
/** @typedef {Record<string, unknown>} Row Tagged, as by `parseExactly`. */

const ROWS = 10;
const MOST_COLUMNS = 20;
const MOST_FIELDS = 20;
const MOST_TABLES = 5;
const DEEPEST = 3;
const LONGEST_VALUE = 300;
const SENTENCE_LENGTH = 30;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** Parsing would round long numbers and sort keys that are digits, so each string or number becomes a string
 * that starts with "s" or "n". @param {string} json @returns {unknown} */
function parseExactly(json) {
  const tag = (/** @type {string} */ token) => (token[0] === '"' ? `"s${token.slice(1)}` : `"n${token}"`);
  return JSON.parse(json.replace(STRING_OR_NUMBER, tag));
}

/** @param {unknown} value @returns {value is Row} */
const isRecord = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

/** @param {string} key */
const labelOf = (key) => shorten(inWords(key.slice(1)));

/** @param {string} text */
const shorten = (text) =>
  text.length > LONGEST_VALUE ? `${text.slice(0, LONGEST_VALUE).toWellFormed()}…` : text;

/** @param {unknown} value @returns {string} */
function textOf(value, depth = 0) {
  if (typeof value === "string") return shorten(value.slice(1));
  if (typeof value !== "object" || !value) return String(value ?? "");
  if (depth === DEEPEST) return "…";
  const members = Object.entries(value).map(
    ([key, member]) => (Array.isArray(value) ? "" : `${labelOf(key)}: `) + textOf(member, depth + 1),
  );
  return shorten(members.join(Array.isArray(value) && value.some(isRecord) ? "; " : ", "));
}

/** @param {unknown} value @param {string[]} path @returns {{label: string, value: unknown}[]} */
function leaves(value, path) {
  if (!isRecord(value) || path.length === DEEPEST) return [{ label: path.join(" › "), value }];
  return Object.entries(value).flatMap(([key, member]) => leaves(member, [...path, labelOf(key)]));
}

/** Null unless it is a record or a list of them. @param {string} json @param {string} name What it is the result of. */
export function recordsView(json, name) {
  /** @param {unknown} value @returns {value is Row[]} */
  const isTable = (value) =>
    Array.isArray(value) && value.every(isRecord) && value.some((row) => Object.keys(row).length);
  const whole = parseExactly(json);
  const all = isRecord(whole) || isTable(whole) ? leaves(whole, []) : [];
  const tables = all.flatMap(({ label, value }) => (isTable(value) ? [{ label, rows: value }] : []));
  if (!all.length) return null;
  const fields = all.filter(({ value }) => !isTable(value));
  const shown = fields
    .slice(0, MOST_FIELDS)
    .map(({ label, value }) => ({ label, value: textOf(value) || "–" }));
  const isShortened = shown.some(({ value }) => value.endsWith("…"));
  const isCut = isShortened || fields.length > MOST_FIELDS || tables.length > MOST_TABLES;
  const download = () => {
    const href = URL.createObjectURL(new Blob([json], { type: "application/json" }));
    Object.assign(document.createElement("a"), { href, download: `${name}.json` }).click();
    setTimeout(() => URL.revokeObjectURL(href));
  };
  return [
    shown.length > 0 && exactFields(shown),
    tables
      .slice(0, MOST_TABLES)
      .map(({ label, rows }) => [
        all.length > 1 && h("strong", {}, h("bdi", {}, label)),
        h("div.records", { opaque: true, created: (element) => showTable(element, label || name, rows) }),
      ]),
    isCut && h("p.hint", {}, "There is more in the download."),
    (isCut || tables.length > 0) && button("Download as JSON", download, { class: "quiet" }),
  ];
}

/** @param {Element} element @param {string} name @param {Row[]} rows */
function showTable(element, name, rows) {
  const keys = [...new Set(rows.flatMap(Object.keys))];
  const columns = keys.slice(0, MOST_COLUMNS).map((key) => {
    const numeric = rows.every((row) => String(row[key] ?? "n")[0] === "n" && !Array.isArray(row[key]));
    return { key, class: numeric && "number" };
  });
  /** @param {Row} row @returns {Child} */
  const cells = (row) =>
    columns.map(({ key, class: kind }) => {
      const text = textOf(row[key]);
      return h("td", { class: kind || (text.length > SENTENCE_LENGTH && "sentence") }, h("bdi", {}, text));
    });
  const headings = columns.map(({ key, class: kind }) =>
    h("th", { scope: "col", class: kind }, h("bdi", {}, labelOf(key))),
  );
  /** @param {number} from */
  function show(from) {
    const page = rows.slice(from, from + ROWS);
    /** @param {"left" | "right"} arrow @param {string} label @param {number} to */
    const step = (arrow, label, to) =>
      iconButton(arrow, label, () => to in rows && show(to), { "aria-disabled": !(to in rows) });
    const range = `${number(from + 1)}–${number(from + page.length)} of ${number(rows.length)}`;
    const body = page.map((row) => h("tr", {}, cells(row)));
    render(
      element,
      h(
        "table",
        { "aria-label": name, tabindex: 0 },
        h("thead", {}, h("tr", {}, headings)),
        h("tbody", {}, body),
      ),
      rows.length > ROWS &&
        h(
          "div.versions",
          {},
          step("left", "Previous rows", from - ROWS),
          h("span", { role: "status" }, range),
          step("right", "Next rows", from + ROWS),
        ),
      keys.length > MOST_COLUMNS &&
        h("p.hint", {}, `${MOST_COLUMNS} of ${number(keys.length)} columns. The download has them all.`),
    );
  }
  show(0);
}
