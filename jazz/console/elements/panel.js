import { NEW, toHash } from "../state/route.js";
import { recall, remember } from "../state/saved.js";
import { iconButton } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { focusComposer } from "../views/focus.js";
import { JazzElement } from "./base.js";

/** @import { Route } from "../state/route.js" */

/** A button for a host's header, which opens the same history in a side panel. */
export class JazzPanel extends JazzElement {
  /** @override */
  static observedAttributes = [...JazzElement.observedAttributes, "open", "label", "full-page"];

  /** @protected @override @type {Route} */
  route = recall("panel-route") ?? NEW;
  /** @protected @override */
  routeOwner = recall("panel-owner") ?? "";
  #everOpened = false;

  get open() {
    return this.hasAttribute("open");
  }

  set open(open) {
    this.toggleAttribute("open", open);
  }

  /** @override @param {string} text */
  ask(text) {
    super.ask(text);
    this.open = true;
  }

  /** @override A closed panel shows no chips, and reads the page when it opens. */
  contextChanged() {
    if (this.open) super.contextChanged();
  }

  /** @override @param {string} name @param {string | null} [before] @param {string | null} [now] */
  attributeChangedCallback(name, before, now) {
    super.attributeChangedCallback(name, before, now);
    if (name !== "open" || (before === null) === (now === null)) return;
    this.#everOpened ||= this.open;
    if (this.open && !this.app) this.restart();
    else if (this.open) focusComposer(this.app);
    this.lookAround();
    this.contextChanged();
    if (this.open && this.app?.overview.refusal) this.app.overview.refresh();
    this.emit("jazz-toggle", { open: this.open });
  }

  /** @protected @override A closed panel costs the host's page no request, unless a reply of its own is under way. */
  wanted() {
    return this.#everOpened || Boolean(recall("panel-busy"));
  }

  /** @protected @override */
  lookAround() {
    if (this.open) super.lookAround();
  }

  /** @protected @override @param {import("../state/app.js").App} app */
  began(app) {
    super.began(app);
    remember("panel-owner", this.routeOwner);
  }

  /** @protected @override */
  get narrow() {
    return true;
  }

  /** @protected @override @param {Route} route @param {"push" | "replace"} kind */
  navigated(route, kind) {
    // A record's thread must not follow the person to the host's next page.
    remember("panel-route", this.threadKey || route.threadKey ? null : route);
    super.navigated(route, kind);
  }

  /** @protected @override @param {Route} route */
  href(route) {
    return `${this.getAttribute("full-page") ?? ""}${toHash(route)}`;
  }

  /** @protected @override @param {KeyboardEvent} event */
  onKey(event) {
    if (event.key === "Escape" && !event.isComposing && !this.app?.drawerOpen) this.#close();
    else super.onKey(event);
  }

  /** @protected @override */
  buttons() {
    const label = "Open the full page";
    const expand = { href: this.href(this.route), "aria-label": label, title: label };
    const start = () => {
      this.app?.navigate(NEW);
      focusComposer(this.app);
    };
    return [
      iconButton("plus", "Start a new conversation", start),
      this.hasAttribute("full-page") && h("a.icon-button", expand, icon("expand")),
      iconButton("close", "Close", () => this.#close()),
    ];
  }

  /** @protected @override @param {import("../ui/dom.js").Child} content */
  wrap(content) {
    const label = this.getAttribute("label") ?? `Ask ${this.assistantName}`;
    const { app } = this;
    const replies = [...(app?.replies.pending.values() ?? [])];
    if (app?.overview.loaded && !app.stopped) remember("panel-busy", replies.length > 0 || null);
    const waiting = replies.filter((pending) => app?.calls.holdUp(pending)).length;
    const badge = !this.open && waiting > 0 && h("span.badge", { role: "status" }, `${waiting} waiting`);
    const trigger = {
      type: "button",
      part: "button",
      "aria-expanded": this.open,
      onclick: () => (this.open = !this.open),
    };
    // As a popover it is above everything, whatever the host's header clips or stacks.
    const panel = { popover: "manual", role: "dialog", "aria-label": label, part: "panel" };
    return [
      h("button.button.primary.trigger", trigger, icon("jazz"), label, badge),
      h(
        "div.panel",
        { ...panel, updated: (element) => element.isConnected && element.togglePopover(this.open) },
        this.open && content,
      ),
    ];
  }

  #close() {
    this.open = false;
    /** @type {HTMLElement | null} */ (this.root.querySelector(".trigger"))?.focus();
  }
}
