// The pages that list conversations, where several can be selected: all, the archive, and a project.

import { LARGEST_SELECTION } from "../../state/history/list.js";
import { conversationRoute } from "../../state/route.js";
import { button, disclosure, emptyState, loadFailure, more, skeleton } from "../../ui/controls.js";
import { directed, direction, isolated } from "../../ui/direction.js";
import { h } from "../../ui/dom.js";
import { count, when } from "../../ui/format.js";
import { icon } from "../../ui/icons.js";
import { keepScroll } from "../../ui/keep-scroll.js";
import { composer } from "../composer/composer.js";
import { projectShelf } from "../files.js";
import { link } from "../link.js";
import { beginningPage, sharedNote } from "../thread/thread-page.js";
import { bulkActions, conversationMenu } from "./conversation-actions.js";
import { projectMenu } from "./project-actions.js";
import { found, searchBox } from "./search.js";
import { forkLabel, isShared, plainName, shownTitle } from "./titles.js";
import { importHistory } from "./transfer.js";

/** @import { Conversation } from "#schema" */
/** @import { App } from "../../state/app.js" */
/** @import { ConversationList } from "../../state/history/list.js" */
/** @import { Child } from "../../ui/dom.js" */
/** @import { Page } from "../shell/shell.js" */

/** @param {App} app @param {{list: ConversationList}} shown @returns {Page} */
export function archivePage(app, { list }) {
  const empty = emptyState(
    "archive",
    "The archive is empty",
    "Archive a conversation to hide it without losing it.",
  );
  return { title: "Archive", body: scroller(app, list, rows(app, list, empty)) };
}

/** @param {App} app @param {{list: ConversationList}} shown @returns {Page} */
export function historyPage(app, { list }) {
  const bring = button("Import conversations", () => importHistory(app));
  const empty = list.allArchived
    ? onlyArchived(app, "All your conversations are archived")
    : emptyState("chat", "No conversations yet", "Start one, or bring yours from ChatGPT or Claude.", bring);
  return { title: "All conversations", body: scroller(app, list, rows(app, list, empty)) };
}

/** @param {App} app @param {string} title */
function onlyArchived(app, title) {
  const open = link(app, { page: "archive" }, { class: "button" }, "Open the archive");
  return emptyState("archive", title, "Restore a conversation to see it here again.", open);
}

/** @param {App} app @param {ConversationList} list @param {Child[]} content */
function scroller(app, list, ...content) {
  return h("div.scroller", { key: app.place, ...keepScroll(list) }, h("div.column", {}, content));
}

/** @param {App} app @param {{list: ConversationList, files: Parameters<typeof projectShelf>[2], search: import("../../state/history/search.js").Search}} shown @returns {Page} */
export function projectPage(app, { list, files, search }) {
  if (!app.overview.loaded) return { title: "Project", body: scroller(app, list, skeleton()) };
  const project = app.overview.project(app.route.id);
  if (!project) {
    const text = "It was deleted, or it is no longer shared with you.";
    return { title: "Project", body: emptyState("folder", "This project is not here", text) };
  }
  const pending = app.replies.pending.get(project.id);
  if (pending) return beginningPage(app, pending);
  const { name, description, shared, viewerCanEdit, ownerId, archivedConversationCount: archived } = project;
  const sharing = `Shared${viewerCanEdit ? "" : ` by ${ownerId}`}: everyone in the workspace can read what is filed here.`;
  const about = h(
    "div.about",
    {},
    h("span.tile", {}, icon(shared ? "people" : "folder")),
    h(
      "div",
      {},
      directed("h2", name),
      description && directed("p", description),
      shared && h("p.hint", {}, sharing),
      project.instructions && disclosure("Instructions", project.instructions),
    ),
  );
  const empty = archived
    ? onlyArchived(app, `This project has only ${count(archived, "archived conversation")}`)
    : emptyState("chat", "No conversations yet", "Ask below, or move a conversation here.");
  return {
    title: name,
    actions: viewerCanEdit && projectMenu(app, project),
    body: scroller(
      app,
      list,
      about,
      projectShelf(app, project, files),
      (list.edges.length > 0 || search.text) && searchBox(search, "Search this project", ".page"),
      search.results ? found(search) : rows(app, list, empty),
    ),
    aboveDock: sharedNote(app, null),
    dock: composer(app, "Ask in this project"),
  };
}

/** @param {App} app @param {ConversationList} list @param {Child} empty */
function rows(app, list, empty) {
  if (!list.loaded) return list.error ? loadFailure(list.error, () => list.refresh()) : skeleton();
  if (!list.edges.length) return empty;
  return [
    selectionBar(app, list),
    h(
      "ul.listing",
      { "aria-label": "Conversations" },
      list.edges.map(({ node }) => row(app, list, node)),
    ),
    list.cursor && more("More conversations", list.cursor, () => list.loadMore()),
  ];
}

/** @param {App} app @param {ConversationList} list */
function selectionBar(app, list) {
  const { selection } = list;
  const selectable = list.edges.filter(({ node }) => node.viewerCanEdit).slice(0, LARGEST_SELECTION);
  const all = h("input", {
    type: "checkbox",
    "aria-label": "Select all",
    disabled: !selectable.length,
    checked: selection.length > 0 && selection.length === selectable.length,
    indeterminate: selection.length > 0 && selection.length < selectable.length,
    onchange(event) {
      list.selected = new Set(event.target.checked ? selectable.map(({ node }) => node.id) : []);
      app.redraw();
    },
  });
  const full = selection.length === LARGEST_SELECTION ? ", the most at once" : "";
  const total = `${list.cursor ? "Latest " : ""}${count(list.edges.length, "conversation")}`;
  const actions = bulkActions(app, selection).map(({ label, run, danger }) =>
    button(label, run, { class: danger && "warning" }),
  );
  return h(
    "div.selection",
    {},
    h("label.check", {}, all),
    h("span.clip", { role: "status" }, selection.length ? `${selection.length} selected${full}` : total),
    selection.length > 0 && actions,
  );
}

/** @param {App} app @param {ConversationList} list @param {Conversation} conversation */
function row(app, list, conversation) {
  const { id, title, project, scope, viewerCanEdit, ownerId, pinned, lastMessageAt } = conversation;
  const checked = list.selected.has(id);
  const box = h("input", {
    type: "checkbox",
    "aria-label": `Select ${plainName(app, conversation)}`,
    checked,
    disabled: !viewerCanEdit || (!checked && list.selected.size >= LARGEST_SELECTION),
    onchange() {
      if (!list.selected.delete(id)) list.selected.add(id);
      app.redraw();
    },
  });
  const details = [
    when(lastMessageAt),
    !viewerCanEdit && ownerId,
    project &&
      project.id !== app.route.id &&
      `${isolated(project.name)}${isShared(conversation) ? " (shared)" : ""}`,
    scope && isolated(scope.label),
    forkLabel(app, conversation),
  ];
  const text = [
    h("strong.clip", { dir: direction(title) }, pinned && icon("pin"), shownTitle(conversation)),
    h("span.hint.clip", {}, details.filter(Boolean).join(" · ")),
  ];
  return h(
    "li",
    { key: id, class: checked && "selected" },
    h("label.check", {}, box),
    link(app, conversationRoute(id), {}, text),
    conversationMenu(app, conversation),
  );
}
