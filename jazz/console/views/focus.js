// Where the focus goes once the page has been drawn.

/** @import { App } from "../state/app.js" */

/** By app, a selector for what is to take the focus. @type {WeakMap<App, string>} */
export const wantsFocus = new WeakMap();

/** @param {App | null} app @param {string} selector */
export function focus(app, selector) {
  if (app) wantsFocus.set(app, selector);
  app?.redraw();
}

/** Not on a touch screen, where it would raise the keyboard over what was opened. @param {App | null} app */
export function focusComposer(app) {
  if (matchMedia("(hover: hover)").matches) focus(app, ".composer textarea");
}

/** @param {App} app @param {boolean} open */
export function setDrawer(app, open) {
  app.drawerOpen = open;
  focus(app, open ? ".close-drawer" : ".open-drawer");
}

/** A target that is missing is waited for while the page loads. @param {App} app @param {Element} frame */
export function giveFocus(app, frame) {
  const selector = wantsFocus.get(app);
  const target = selector && frame.querySelector(selector);
  if (target instanceof HTMLElement) target.focus({ preventScroll: true });
  if (target || (app.overview.loaded && (app.thread?.loaded ?? true))) wantsFocus.delete(app);
}
