// What a refused token does to the page.

import { button, emptyState } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { icon } from "../../ui/icons.js";
import { currentPage } from "./shell.js";

/** @import { App } from "../../state/app.js" */

/** The host's own way to sign in, if it has put one in the slot. @param {App} app */
function signIn(app) {
  const retry = button("Try again", () => app.session.retry());
  return h("slot", { name: "sign-in" }, retry);
}

/** Shown beside the page or in the open dialog, which stay as they are: the person may be typing. @param {App} app */
export function sessionNotice(app) {
  const { rejection } = app.session;
  if (!rejection) return null;
  const text = [h("strong", {}, "You are not signed in"), h("p", {}, `${rejection} What you type is kept.`)];
  return h("div.callout.session-notice", {}, icon("lock"), h("div", { role: "alert" }, text), signIn(app));
}

/** @param {App} app @param {boolean} dialogIsOpen @returns {import("./shell.js").Page} */
export function pageInSession(app, dialogIsOpen) {
  if (app.signedOut)
    return {
      title: app.name,
      body: emptyState("lock", "You are not signed in", app.session.rejection, signIn(app)),
    };
  const page = currentPage(app);
  return { ...page, body: [!dialogIsOpen && sessionNotice(app), page.body] };
}

/** Until the host has given `getToken`. The style sheet holds it back for a moment, as most hosts are about to.
 * @param {import("../../ui/dom.js").Child} buttons */
export function awaitingToken(buttons) {
  const notice = emptyState(
    "lock",
    "You are not signed in",
    "Sign in to continue.",
    h("slot", { name: "sign-in" }),
  );
  return h("div.shell", {}, h("div.page.awaiting", {}, buttons && h("div.header", {}, buttons), notice));
}
