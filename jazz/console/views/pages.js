// The console's pages. A page is one entry here.

import { Admin } from "../state/admin.js";
import { OwnFiles, projectFiles } from "../state/files.js";
import { ConversationList } from "../state/history/list.js";
import { Search } from "../state/history/search.js";
import { ThreadLookup } from "../state/history/thread-lookup.js";
import { Thread } from "../state/history/thread.js";
import { Collections, Documents } from "../state/knowledge.js";
import { Insights, Reports } from "../state/quality.js";
import { NEW } from "../state/route.js";
import { adminPage } from "./admin/admin-page.js";
import { filesPage } from "./files-page.js";
import { archivePage, historyPage, projectPage } from "./history/list-page.js";
import { collectionPage, knowledgePage } from "./knowledge/knowledge-pages.js";
import { reportsPage } from "./quality/reports-page.js";
import { newPage, threadPage } from "./thread/thread-page.js";

/** @import { App } from "../state/app.js" */
/** @import { Route } from "../state/route.js" */

/**
 * @template Shown
 * @typedef {object} Entry
 * @property {(app: App, route: Route) => Shown} open Makes its loaders, which the app loads and keeps current.
 * @property {(app: App, shown: Shown) => import("./shell/shell.js").Page} view
 * @property {boolean} [hasId] Its address is `#/name/ID`.
 * @property {{icon: import("../ui/icons.js").IconName, label: string, title?: string, permission?: string}} [link] In the sidebar.
 */

/** @template {App["page"]} Shown @param {Entry<Shown>} entry @returns {Entry<any>} */
const page = (entry) => entry;

/** By the name in their address. @type {Record<string, Entry<any>>} */
export const PAGES = {
  new: page({
    open: (app, { threadKey }) =>
      /** @type {App["page"]} */ (threadKey ? { lookup: new ThreadLookup(app, threadKey) } : {}),
    view: newPage,
  }),
  conversation: page({
    open: (app, route) => ({ thread: new Thread(app, route) }),
    view: threadPage,
    hasId: true,
  }),
  project: page({
    open: (app, { id = "" }) => ({
      list: app.kept(ConversationList, { projectId: id }),
      search: app.kept(Search, { projectId: id }),
      files: projectFiles(app, id),
    }),
    view: projectPage,
    hasId: true,
  }),
  history: page({
    open: (app) => ({ list: app.kept(ConversationList, { archived: false }) }),
    view: historyPage,
    link: { icon: "chat", label: "All", title: "All conversations" },
  }),
  archive: page({
    open: (app) => ({ list: app.kept(ConversationList, { archived: true }) }),
    view: archivePage,
    link: { icon: "archive", label: "Archive" },
  }),
  files: page({ open: (app) => ({ files: new OwnFiles(app) }), view: filesPage }),
  knowledge: page({
    open: (app) => ({ collections: new Collections(app) }),
    view: knowledgePage,
    link: { icon: "book", label: "Knowledge" },
  }),
  collection: page({
    open: (app, { id = "" }) => ({ documents: app.kept(Documents, { id }) }),
    view: collectionPage,
    hasId: true,
  }),
  review: page({
    open: (app) => ({ reports: new Reports(app, "workspace"), insights: new Insights(app, "workspace") }),
    view: reportsPage,
    link: { icon: "flag", label: "Review", permission: "feedback:review" },
  }),
  platform: page({
    open: (app) => ({ reports: new Reports(app, "platform"), insights: new Insights(app, "platform") }),
    view: reportsPage,
    link: { icon: "people", label: "Platform", permission: "platform:admin" },
  }),
  admin: page({
    open: (app) => ({ admin: new Admin(app), insights: new Insights(app, "workspace") }),
    view: adminPage,
    link: { icon: "chart", label: "Admin", permission: "workspace:admin" },
  }),
};

/** @param {string} hash @returns {Route} */
export function fromHash(hash) {
  const [, page, id, messageId] = hash.split("/");
  return Object.hasOwn(PAGES, page) && Boolean(PAGES[page].hasId) === Boolean(id)
    ? { page, id, messageId }
    : NEW;
}
