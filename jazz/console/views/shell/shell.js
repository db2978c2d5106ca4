// The frame around every page.

import { button, iconButton, loadFailure } from "../../ui/controls.js";
import { directed } from "../../ui/direction.js";
import { h } from "../../ui/dom.js";
import { dropTarget } from "../files.js";
import { focus, focusComposer, setDrawer } from "../focus.js";
import { PAGES } from "../pages.js";
import { sidebar } from "./sidebar.js";

/** @import { App } from "../../state/app.js" */
/** @import { Child } from "../../ui/dom.js" */

/**
 * @typedef {object} Page
 * @property {string} title
 * @property {Child} body
 * @property {Child} [crumb]
 * @property {Child} [actions]
 * @property {Child} [aboveDock]
 * @property {Child} [dock] The composer, or what stands in its place.
 *
 * @typedef {object} Frame What the element adds.
 * @property {boolean} narrow The sidebar is a drawer.
 * @property {import("../../ui/menu.js").MenuItems} menuItems
 * @property {Child} [buttons]
 */

/** @param {App} app @returns {Page} */
export function currentPage(app) {
  const { overview } = app;
  if (!overview.loaded && overview.error)
    return { title: app.name, body: loadFailure(overview.error, () => app.refresh()) };
  return PAGES[app.route.page].view(app, app.page);
}

/** @param {App} app @param {Page} page @param {Frame} frame */
export function shell(app, page, { narrow, menuItems, buttons }) {
  const drawer = narrow && app.drawerOpen;
  const header = h(
    "div.header",
    {},
    narrow &&
      !app.signedOut &&
      iconButton("menu", "Open history", () => setDrawer(app, true), { class: "open-drawer" }),
    page.crumb && h("div.crumb", {}, page.crumb),
    directed("h1.clip", page.title),
    page.actions,
    buttons,
  );
  return h(
    "div.shell",
    { class: [narrow && "narrow", drawer && "drawer"].filter(Boolean).join(" ") },
    !narrow &&
      button("Skip to the page", () => focus(app, ".composer textarea, .page a, .page button"), {
        class: "skip",
      }),
    !app.signedOut && sidebar(app, menuItems),
    drawer && h("div.scrim", { onclick: () => setDrawer(app, false) }),
    h(
      "div.page",
      { inert: drawer, ...dropTarget((files, page) => attachDropped(app, files, page)) },
      header,
      app.socket.offline &&
        !app.signedOut &&
        h("p.offline", { role: "status" }, "Connection lost. Reconnecting…"),
      page.body,
      page.dock && h("div.dock", {}, page.aboveDock, page.dock),
    ),
    h("div.toasts", { role: "status" }, toast(app)),
    h("div.unseen", { "aria-live": "polite" }, app.announcement),
  );
}

/** @param {App} app @param {File[]} files @param {Element} page */
function attachDropped(app, files, page) {
  if (!page.querySelector(".composer")) return app.toast("Open a conversation of yours to attach a file.");
  app.uploads.attach(app.place, files);
  focusComposer(app);
}

/** @param {App} app */
function toast(app) {
  if (!app.notice) return null;
  const { text, action } = app.notice;
  const act = () => {
    app.dismissToast();
    action?.run();
  };
  return h(
    "div.toast",
    {},
    h("span", {}, text),
    action && button(action.label, act, { class: "quiet" }),
    iconButton("close", "Dismiss", () => app.dismissToast()),
  );
}
