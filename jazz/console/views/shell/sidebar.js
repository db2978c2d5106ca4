import { titleOf } from "../../state/asking/replies.js";
import { conversationRoute, NEW } from "../../state/route.js";
import { button, iconButton, more, skeleton } from "../../ui/controls.js";
import { directed } from "../../ui/direction.js";
import { h } from "../../ui/dom.js";
import { number, period } from "../../ui/format.js";
import { icon } from "../../ui/icons.js";
import { keepScroll } from "../../ui/keep-scroll.js";
import { menuButton } from "../../ui/menu.js";
import { setDrawer } from "../focus.js";
import { conversationMenu } from "../history/conversation-actions.js";
import { editProject } from "../history/project-actions.js";
import { found, searchBox } from "../history/search.js";
import { forkTag, isShared, plainName, shownTitle } from "../history/titles.js";
import { exportHistory, importHistory } from "../history/transfer.js";
import { link } from "../link.js";
import { PAGES } from "../pages.js";

/** @import { ConversationEdge, Project } from "#schema" */
/** @import { App } from "../../state/app.js" */
/** @import { Child } from "../../ui/dom.js" */

const FEW_PROJECTS = 5; // Many more would push the recent conversations out of sight.

/** @param {App} app @param {import("../../ui/menu.js").MenuItems} extraItems */
export function sidebar(app, extraItems) {
  const { results, searched } = app.search;
  return h(
    "nav.sidebar",
    { "aria-label": "History" },
    h(
      "div.sidebar-top",
      {},
      h(
        "div.brand",
        {},
        h("span.logo", {}, icon("jazz")),
        h("strong", {}, app.name),
        iconButton("close", "Close history", () => setDrawer(app, false), { class: "close-drawer" }),
      ),
      link(app, NEW, { class: "button new", "aria-current": undefined }, icon("plus"), "New conversation"),
      searchBox(app.search, "Search conversations", ".sidebar"),
    ),
    results
      ? h(
          "div.scroller",
          { key: `results:${searched}`, ...keepScroll(results) },
          found(app.search, h("div.section-head", {}, h("h2", {}, "Results"))),
        )
      : h("div.scroller", { key: "browse", ...keepScroll(app.recent) }, browse(app)),
    footer(app, extraItems),
  );
}

/** @param {string} title @param {Child[]} rows @param {Child} [action] */
function section(title, rows, action) {
  const heading = h("div.section-head", {}, h("h2", {}, title), action);
  return h("section", { key: title }, heading, h("ul", { "aria-label": title }, rows));
}

/** @param {App} app */
function browse(app) {
  const { pinned, recent } = app;
  if (!recent.loaded) return recent.error ? h("p.hint", {}, "Your history did not load.") : skeleton();
  // The two lists load apart, so for a moment both can have a conversation.
  const pinnedIds = new Set(pinned.edges.map(({ node }) => node.id));
  const unpinned = recent.edges.filter(({ node }) => !pinnedIds.has(node.id));
  const periods = Map.groupBy(unpinned, ({ node }) => period(node.lastMessageAt));
  const beginning = firstReplies(app);
  const days = [...(beginning.length ? new Map([["Today", []], ...periods]) : periods)];
  return [
    pinned.edges.length > 0 &&
      section(
        "Pinned",
        pinned.edges.map((edge) => row(app, edge)),
      ),
    pinned.cursor && more("More pinned", pinned.cursor, () => pinned.loadMore()),
    projectSection(app),
    days.map(([title, edges]) =>
      section(title, [title === "Today" && beginning, edges.map((edge) => row(app, edge))]),
    ),
    !days.length && !pinned.edges.length && h("p.hint", {}, "Your conversations will appear here."),
    recent.cursor && more("Older conversations", recent.cursor, () => recent.loadMore()),
  ];
}

/** @param {App} app */
function projectSection(app) {
  const { projects, loaded } = app.overview;
  const many = projects.length > FEW_PROJECTS + 1;
  const shown = projects.filter(
    ({ id }, index) => !many || app.allProjectsShown || index < FEW_PROJECTS || id === app.route.id,
  );
  const toggle = () => {
    app.allProjectsShown = !app.allProjectsShown;
    app.redraw();
  };
  const label = app.allProjectsShown ? "Show fewer" : `Show all ${number(projects.length)}`;
  return [
    section(
      "Projects",
      shown.map((project) => projectRow(app, project)),
      iconButton("plus", "New project", () => editProject(app)),
    ),
    many && button(label, toggle, { class: "quiet unfold" }),
    loaded &&
      !projects.length &&
      h("p.hint", {}, `Projects group conversations and give ${app.name} context.`),
  ];
}

/** Rows for conversations that exist only as a first reply, running or waiting. @param {App} app */
function firstReplies(app) {
  const listed = new Set([...app.pinned.edges, ...app.recent.edges].map(({ node }) => node.id));
  return [...app.replies.pending.values()].flatMap((pending) => {
    const { conversationId: id, question, messageId } = pending.replaces ?? pending;
    if (!id || messageId || listed.has(id)) return [];
    return h(
      "li.row",
      { key: id },
      link(app, conversationRoute(id), {}, directed("span.clip", question), progress(app, id)),
    );
  });
}

/** @param {App} app @param {string} id */
function progress(app, id) {
  const pending = app.replies.pending.get(id);
  if (!pending) return null;
  if (app.calls.holdUp(pending)) return h("span.badge.waiting", {}, "Waiting");
  return h("span.pulse", { role: "img", "aria-label": "Answering" });
}

/** @param {App} app @param {ConversationEdge} edge */
function row(app, { node }) {
  const title = directed("span.clip", titleOf({ title: shownTitle(node) }, app.replies.pending.get(node.id)));
  const kind = node.scope ? icon("table") : node.forkedFrom && icon("fork");
  const shared =
    isShared(node) &&
    h(
      "span.count",
      { role: "img", "aria-label": "Shared", title: "Colleagues can read this" },
      icon("people"),
    );
  const content = [kind, title, forkTag(app, node), shared, progress(app, node.id)];
  const open = link(app, conversationRoute(node.id), { title: plainName(app, node) }, content);
  return h("li.row", { key: node.id }, open, conversationMenu(app, node));
}

/** @param {App} app @param {Project} project */
function projectRow(app, { id, name, shared, conversationCount }) {
  const content = [
    icon(shared ? "people" : "folder"),
    directed("span.clip", name),
    shared && h("span.unseen", {}, " (shared)"),
    h("span.count", {}, number(conversationCount)),
  ];
  return h("li.row", { key: id }, link(app, { page: "project", id }, { title: name }, content));
}

/** @param {App} app @param {import("../../ui/menu.js").MenuItems} extraItems */
function footer(app, extraItems) {
  const person = app.overview.viewer?.personId ?? "";
  const places = Object.entries(PAGES).map(([page, { link: entry }]) => {
    if (!entry || (entry.permission && !app.overview.allows(entry.permission))) return null;
    const naming = { "aria-label": entry.title, title: entry.title };
    return h("li.row", {}, link(app, { page }, naming, icon(entry.icon), entry.label));
  });
  /** @type {import("../../ui/menu.js").MenuItems} */
  const items = () => [
    { icon: "clip", label: "Your files", run: () => app.navigate({ page: "files" }) },
    { icon: "upload", label: "Import conversations", run: () => importHistory(app) },
    { icon: "download", label: "Export everything", run: () => exportHistory(app) },
    ...extraItems(),
  ];
  return h(
    "div.sidebar-foot",
    {},
    h("ul.places", {}, places),
    h(
      "div.person",
      {},
      h("span.avatar", { "aria-hidden": true }, [...person][0]),
      h("span.clip", {}, person),
      menuButton("Settings", items, "sliders"),
    ),
  );
}
