// A search box and its results, in the sidebar or on a project's page.

import { conversationRoute } from "../../state/route.js";
import { more } from "../../ui/controls.js";
import { direction } from "../../ui/direction.js";
import { h } from "../../ui/dom.js";
import { icon } from "../../ui/icons.js";
import { focus } from "../focus.js";
import { link } from "../link.js";
import { excerpt } from "./excerpt.js";
import { forkTag, isShared, shownTitle } from "./titles.js";

/** @import { ConversationEdge } from "#schema" */
/** @import { Search } from "../../state/history/search.js" */

const NO_MATCH = "No conversation matches. All the words must be in its title, or in one message.";
const COLLEAGUES = " To find a colleague’s, search on its project’s page.";

/** @param {Search} search @param {string} label @param {string} area A selector for where its results are. */
export function searchBox(search, label, area) {
  /** @param {KeyboardEvent} event */
  const onkeydown = async (event) => {
    if (event.isComposing) return;
    if (event.key === "Escape" && search.text) {
      event.stopPropagation();
      search.type("");
    } else if (event.key === "Enter") {
      event.preventDefault();
      if (await search.submit()) focus(search.app, `${area} li.hit a`);
    }
  };
  const input = h("input", {
    type: "search",
    placeholder: search.filter.projectId ? label : "Search",
    "aria-label": label,
    value: search.text,
    dir: direction(search.text),
    oninput: (event) => search.type(event.target.value),
    onkeydown,
  });
  return h("div.search", { role: "search" }, icon("search"), input);
}

/** @param {Search} search @param {import("../../ui/dom.js").Child} [heading] */
export function found(search, heading) {
  const { app, results, filter } = search;
  if (!results?.loaded) return h("p.error", { role: "alert" }, results?.error);
  const othersShare = !filter.projectId && app.overview.projects.some(({ shared }) => shared);
  if (!results.edges.length) return h("p.hint", { role: "status" }, NO_MATCH, othersShare && COLLEAGUES);
  return [
    heading,
    h(
      "ul",
      { "aria-label": "Results" },
      results.edges.map((edge) => hit(search, edge)),
    ),
    results.cursor && more("More results", results.cursor, () => results.loadMore()),
  ];
}

/** @param {Search} search @param {ConversationEdge} edge */
function hit({ app, searched }, { node, match }) {
  const marked = match && excerpt(match);
  const content = [
    h(
      "span.hit-title",
      {},
      h(
        "span.clip",
        { dir: direction(node.title) },
        match && !match.message ? [marked, node.titleTruncated && "…"] : shownTitle(node),
      ),
      forkTag(app, node),
      isShared(node) && h("span.badge", {}, node.viewerCanEdit ? "Shared" : node.ownerId),
      node.state === "ARCHIVED" && h("span.badge", {}, "Archived"),
    ),
    match?.message && h("span.excerpt", { dir: direction(match.before + match.text + match.after) }, marked),
  ];
  return h(
    "li.row.hit",
    { key: node.id },
    link(app, { ...conversationRoute(node.id, match?.message?.id), search: searched }, {}, content),
  );
}
