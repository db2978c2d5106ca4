// What <jazz-chat> and <jazz-panel> share: their settings, their styles and their app's lifetime.

import { App } from "../state/app.js";
import { askForHost } from "../state/asking/host-questions.js";
import { conversationRoute, NEW, threadRoute, toHash } from "../state/route.js";
import { forgetTab, recall } from "../state/saved.js";
import { copyMathsAsSource } from "../ui/copy-maths.js";
import { allowDialogs, redrawDialogs } from "../ui/dialog.js";
import { render } from "../ui/dom.js";
import { containTyping } from "../ui/keys.js";
import { holdRowFocus } from "../ui/row-focus.js";
import { dropUnslotted } from "../views/calls/slotted.js";
import { focus, focusComposer, giveFocus, setDrawer, wantsFocus } from "../views/focus.js";
import { PAGES } from "../views/pages.js";
import { awaitingToken, pageInSession, sessionNotice } from "../views/shell/session.js";
import { shell } from "../views/shell/shell.js";
import { offerLinks } from "./links.js";
import { themeSwitch } from "./theme.js";

/** @import { GetToken } from "../api/client.js" */
/** @import { GetContext } from "../state/asking/context.js" */
/** @import { PageTool } from "../state/asking/page-tools.js" */
/** @import { Route } from "../state/route.js" */
/** @import { Child } from "../ui/dom.js" */
/** @import { MenuItem } from "../ui/menu.js" */

const STYLE_SHEETS = [
  "theme",
  "controls",
  "overlays",
  "shell",
  "sidebar",
  "thread",
  "tools",
  "files",
  "markdown",
  "lists",
  "admin",
];
const NARROW_PX = 760;
const LOOK_AROUND_MS = 10_000;

export class JazzElement extends HTMLElement {
  static observedAttributes = ["endpoint", "theme", "assistant-name", "assistant", "thread"];

  /** @protected @type {App | null} */
  app = null;
  /** @protected */
  route = NEW;
  /** @protected Who opened the route. The next person starts afresh. */
  routeOwner = "";
  /** @protected Holds the frame, menus and dialogs. */
  root = Object.assign(document.createElement("div"), { className: "jazz", hidden: true });
  #frame = Object.assign(document.createElement("div"), { className: "frame" });
  /** Null until the host sets it. @type {GetToken | null} */
  #getToken = null;
  /** @type {MenuItem[]} */
  #menuItems = [];
  /** @type {GetContext | null} */
  #getContext = null;
  /** @type {PageTool[]} */
  #tools = [];
  /** @type {ReturnType<App["host"]["renderers"]>} */
  #renderers = {};
  /** The host's questions, until the app can take them. @type {import("../state/asking/host-questions.js").HostQuestion[]} */
  #questions = [];
  #connection = new AbortController();
  /** @type {(() => void) | null} */
  #closeDialogs = null;
  #starting = false;
  #title = "";
  /** The rejection that is drawn. */
  #rejection = "";
  /** Where the focus returns after signing in again. @type {HTMLElement | null} */
  #lastFocused = null;

  constructor() {
    super();
    const links = STYLE_SHEETS.map((name) => {
      const href = new URL(`../styles/${name}.css`, import.meta.url);
      return Object.assign(document.createElement("link"), { rel: "stylesheet", href });
    });
    const loads = links.map((link) => new Promise((resolve) => (link.onload = link.onerror = resolve)));
    Promise.all(loads).then(() => {
      this.root.hidden = false;
      this.draw();
    });
    this.root.dataset.element = this.localName;
    this.root.append(this.#frame);
    this.root.addEventListener("keydown", (event) => this.onKey(event));
    containTyping(this.root);
    copyMathsAsSource(this.root);
    offerLinks(this.root, this);
    this.root.addEventListener("focusin", ({ target }) => {
      // A page that loads late must not take the focus from where the person has put it since.
      if (this.app) wantsFocus.delete(this.app);
      this.app?.session.look();
      if (!this.#signingIn && target instanceof HTMLElement) this.#lastFocused = target;
    });
    this.attachShadow({ mode: "open" }).append(...links, this.root);
    new ResizeObserver(() => this.app?.redraw()).observe(this.#frame);
  }

  /** Asked before every request, so it can renew a token. If a new one gives another person's token, the element starts afresh. */
  get getToken() {
    return this.#getToken ?? (() => null);
  }

  set getToken(getToken) {
    this.#getToken = getToken;
    if (this.app && !this.#starting) this.app.session.replace(getToken);
    else this.restart();
  }

  /** @protected */
  get assistantName() {
    return this.getAttribute("assistant-name")?.trim() || "Jazz";
  }

  /** @protected */
  get threadKey() {
    return this.getAttribute("thread")?.trim() || undefined;
  }

  /** Drops the token, and erases the unsent text and all else that this tab has saved. */
  signOut() {
    this.app?.stop();
    this.navigated(threadRoute(this.threadKey), "replace");
    forgetTab();
    this.#questions = [];
    this.#getToken = () => null;
    this.restart();
  }

  /** The host's own entries in the settings menu. */
  get menuItems() {
    return this.#menuItems;
  }

  set menuItems(items) {
    this.#menuItems = items;
  }

  /** Gives what the person is looking at. It is asked again for each question. */
  get getContext() {
    return this.#getContext;
  }

  set getContext(getContext) {
    this.#getContext = getContext ?? null;
    this.contextChanged();
  }

  /** Brings the chips up to date. */
  contextChanged() {
    this.app?.context.changed();
  }

  /** The tools that this page runs. A call goes to the latest handler of its name. */
  get tools() {
    return this.#tools;
  }

  set tools(tools) {
    const names = () => JSON.stringify(this.#tools.map(({ name }) => name));
    const before = names();
    this.#tools = tools ?? [];
    if (names() !== before) this.app?.redraw();
  }

  /** The host's own views of tools' results, by the tool's name. */
  get renderers() {
    return this.#renderers;
  }

  set renderers(renderers) {
    const before = Object.keys(this.#renderers).join();
    this.#renderers = renderers ?? {};
    if (Object.keys(this.#renderers).join() !== before) this.app?.redraw();
  }

  /** Asks as if the person had, and leaves what they are typing alone. @param {string} text */
  ask(text) {
    if (typeof text !== "string" || !text.trim()) throw new TypeError("ask() needs a question.");
    this.#questions.push({ text: text.trim(), threadKey: this.threadKey });
    this.app?.redraw();
  }

  /** The open conversation's id, or null. @returns {string | null} */
  get conversationId() {
    return this.route.page === "conversation" ? (this.route.id ?? null) : null;
  }

  set conversationId(id) {
    this.#open(id ? conversationRoute(id) : NEW, "push");
  }

  /** @param {Route} route The host's choice, so it holds for whoever turns out to be signed in. @param {"push" | "replace"} history */
  #open(route, history) {
    if (!this.app?.overview.loaded) this.routeOwner = "";
    this.app?.show(route);
    this.navigated(route, history);
  }

  connectedCallback() {
    // A host may have set these before the element was defined, which hides the accessors.
    for (const name of [
      "getToken",
      "getContext",
      "tools",
      "renderers",
      "menuItems",
      "conversationId",
      "open",
    ]) {
      if (!Object.hasOwn(this, name)) continue;
      const value = Reflect.get(this, name);
      Reflect.deleteProperty(this, name);
      Reflect.set(this, name, value);
    }
    this.#connection = new AbortController();
    // Settings that an administrator changed are not among a person's changes.
    this.listen("focus", () => this.app?.overview.loaded && this.app.refresh());
    // Nothing tells an idle page that the day has changed, or the person.
    const timer = setInterval(() => document.hidden || this.lookAround(), LOOK_AROUND_MS);
    this.#connection.signal.addEventListener("abort", () => clearInterval(timer));
    this.restart();
  }

  disconnectedCallback() {
    this.#connection.abort();
    this.app?.stop();
    this.app = null;
  }

  /** @param {string} name @param {string | null} [before] @param {string | null} [now] */
  attributeChangedCallback(name, before, now) {
    if (name === "endpoint") this.restart();
    else if (name === "thread" && (before ?? "") !== (now ?? ""))
      this.#open(threadRoute(this.threadKey), "replace");
    else this.draw();
  }

  /** @protected */
  lookAround() {
    this.app?.session.look();
    this.app?.redraw();
  }

  /** @protected @param {App} app Whose person the server has just named. */
  began(app) {
    const person = app.storage.viewerId;
    if (this.routeOwner && this.routeOwner !== person) app.navigate(app.home, "replace");
    this.routeOwner = person;
    if (app.drafts.editedIn(app.place).length) focus(app, ".editor textarea");
  }

  /** @protected Listens to the window while the element is in the page. @param {string} type @param {(event: any) => void} listener */
  listen(type, listener) {
    addEventListener(type, listener, { signal: this.#connection.signal });
  }

  /** @protected Waits a microtask, so that a host can set several things and cause one start. */
  async restart() {
    if (this.#starting) return;
    this.#starting = true;
    await null;
    this.#starting = false;
    this.app?.stop();
    this.app = this.isConnected && this.#getToken && this.wanted() ? this.#createApp() : null;
    const { app } = this;
    this.#closeDialogs?.();
    this.#closeDialogs =
      app &&
      allowDialogs(app, {
        parent: this.root,
        drafts: app.drafts,
        notice: () => sessionNotice(app),
        onToggle: () => app.redraw(),
      });
    app?.show(this.route);
    app?.refresh();
    focusComposer(this.app);
    this.draw();
  }

  #createApp() {
    const given = this.getAttribute("endpoint");
    const endpoint = given ? new URL(given, document.baseURI) : new URL("../../graphql", import.meta.url);
    /** @type {import("../state/app.js").Host} */
    const host = {
      name: this.localName,
      open: (app, route) => PAGES[route.page].open(app, route),
      began: (app) => this.began(app),
      visible: () => !document.hidden,
      draw: () => this.draw(),
      assistantName: () => this.assistantName,
      assistant: () => this.getAttribute("assistant")?.trim() || undefined,
      threadKey: () => this.threadKey,
      locale: () => this.lang || undefined,
      renderers: () => this.#renderers,
      restart: () => this.restart(),
      navigated: (route, history) => this.navigated(route, history),
      href: (route) => this.href(route),
      emit: (name, detail) => this.emit(name, detail),
      getContext: () => this.#getContext,
      tools: () => this.#tools,
    };
    return new App(host, endpoint, this.getToken);
  }

  /** @protected Whether to talk to the server yet. */
  wanted() {
    return true;
  }

  /** @protected @param {Route} route @param {"push" | "replace"} _history */
  navigated(route, _history) {
    this.route = route;
    this.emit("jazz-navigate", { page: route.page, id: route.id ?? null });
  }

  /** @protected @param {Route} route */
  href(route) {
    return toHash(route);
  }

  /** @protected @param {string} name @param {object} [detail] */
  emit(name, detail) {
    this.dispatchEvent(new CustomEvent(name, { detail, bubbles: true, composed: true }));
  }

  /** @protected @param {KeyboardEvent} event */
  onKey(event) {
    if (event.key === "Escape" && !event.isComposing && this.app?.drawerOpen) setDrawer(this.app, false);
  }

  /** @protected @returns {Child} Buttons at the end of the header. */
  buttons() {
    return null;
  }

  /** @protected @param {Child} content @returns {Child} */
  wrap(content) {
    return content;
  }

  /** @protected */
  get narrow() {
    return this.#frame.clientWidth < NARROW_PX;
  }

  /** @protected */
  draw() {
    if (this.root.hidden) return;
    const { app } = this;
    this.root.dataset.theme = this.getAttribute("theme") ?? recall("theme", "localStorage") ?? "";
    if (!app) return this.#render(!this.#getToken && awaitingToken(this.buttons()));
    if (!this.#starting) this.#askQuestions(app);
    const page = pageInSession(app, Boolean(this.root.querySelector("dialog[open]")));
    const signedInAgain = this.#signingIn && !app.session.rejection;
    const frame = { narrow: this.narrow, buttons: this.buttons(), menuItems: () => this.#settings() };
    const restoreRowFocus = holdRowFocus(this.#frame);
    this.#render(shell(app, page, frame));
    if (this.#rejection !== app.session.rejection) redrawDialogs(app);
    this.#rejection = app.session.rejection;
    if (signedInAgain) this.#lastFocused?.focus({ preventScroll: true });
    giveFocus(app, this.#frame);
    if (!wantsFocus.has(app)) restoreRowFocus();
    if (page.title !== this.#title) this.emit("jazz-title", { title: (this.#title = page.title) });
  }

  /** @param {Child} content */
  #render(content) {
    render(this.#frame, this.wrap(content));
    dropUnslotted(this);
  }

  /** Taken off the list first, as asking sends events, from which a host may ask or draw again. @param {App} app */
  #askQuestions(app) {
    const again = (/** @type {import("../state/asking/host-questions.js").HostQuestion} */ question) => {
      this.#questions.push(question);
      app.redraw();
    };
    const tooSoon = this.#questions.splice(0).filter((question) => !askForHost(app, question, again));
    this.#questions.unshift(...tooSoon);
  }

  get #signingIn() {
    return Boolean(this.root.querySelector(".session-notice:focus-within"));
  }

  /** @returns {(MenuItem | false)[]} */
  #settings() {
    const theme = !this.hasAttribute("theme") && themeSwitch(this.root.dataset.theme, () => this.draw());
    return [theme, ...this.#menuItems];
  }
}
