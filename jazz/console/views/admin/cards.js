// What the pages of figures and settings are made of.

import { button, field } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";

/** @import { Loader } from "../../state/loader.js" */
/** @import { PagedList } from "../../state/paged-list.js" */
/** @import { Child } from "../../ui/dom.js" */

/** @param {string} title @param {Child} body @param {Child} [action] */
export function card(title, body, action) {
  return h("section.card", { "aria-label": title }, h("div.card-head", {}, h("h2", {}, title), action), body);
}

/** @param {string} title @param {PagedList<any>} list @param {Child} rows @param {Child} [action] */
export function pagedCard(title, list, rows, action) {
  return card(
    title,
    [
      list.loaded && rows,
      list.error && h("p.error", { role: "alert" }, list.error),
      list.cursor && button("Show more", () => list.loadMore(), { class: "quiet more" }),
    ],
    action,
  );
}

/** @param {string[]} headings @param {Child[][]} rows @param {string} empty */
export function table(headings, rows, empty) {
  if (!rows.length) return h("p.hint", {}, empty);
  return h(
    "table.report",
    {},
    h(
      "thead",
      {},
      h(
        "tr",
        {},
        headings.map((text) => h("th", { scope: "col" }, text)),
      ),
    ),
    h(
      "tbody",
      {},
      rows.map((cells) =>
        h(
          "tr",
          {},
          cells.map((text) => h("td", {}, text)),
        ),
      ),
    ),
  );
}

/** @param {Record<string, string | false>} values By their labels. */
export function figures(values) {
  const shown = Object.entries(values).filter(([, value]) => value);
  return h(
    "dl.figures",
    {},
    shown.map(([label, value]) => h("div", {}, h("dt", {}, label), h("dd", {}, value))),
  );
}

/** Sets one part of a loader's filter.
 * @param {Loader} loader @param {string} name @param {string} label @param {string[][]} options Each is a value and its words. */
export function picker(loader, name, label, options) {
  const select = h(
    "select",
    { value: loader.choices[name], onchange: (event) => loader.narrow({ [name]: event.target.value }) },
    options.map(([value, words]) => h("option", { key: value, value }, words)),
  );
  return field(label, select);
}
