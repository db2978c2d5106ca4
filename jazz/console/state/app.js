// Everything that one <jazz-chat> or <jazz-panel> knows. Views read it, and it asks for redraws.

import { Client, expected, explain } from "../api/client.js";
import { Socket } from "../api/socket.js";
import { Assistants } from "./asking/assistants.js";
import { Calls } from "./asking/calls.js";
import { PageContext } from "./asking/context.js";
import { Failures } from "./asking/failures.js";
import { Models } from "./asking/models.js";
import { Replies } from "./asking/replies.js";
import { Uploads } from "./asking/uploads.js";
import { followChanges } from "./changes.js";
import { Drafts } from "./drafts.js";
import { ConversationList } from "./history/list.js";
import { Results } from "./history/results.js";
import { Search } from "./history/search.js";
import { ThreadLookup } from "./history/thread-lookup.js";
import { Thread } from "./history/thread.js";
import { Ocr } from "./ocr.js";
import { Overview } from "./overview.js";
import { conversationRoute, isProject, NEW, placeOf, routeOf, threadRoute } from "./route.js";
import { PersonStorage } from "./saved.js";
import { Session } from "./session.js";

/** @import { Change } from "./changes.js" */
/** @import { Loader } from "./loader.js" */
/** @import { Route } from "./route.js" */

/**
 * @typedef {object} Host What the element does for the app.
 * @property {string} name Keeps what it saves apart from another kind of element's.
 * @property {(app: App, route: Route) => Record<string, Loader>} open Makes what a page shows.
 * @property {(app: App) => void} began The server has said who is signed in.
 * @property {() => boolean} visible
 * @property {() => void} draw
 * @property {() => void} restart
 * @property {() => string} assistantName
 * @property {() => string | undefined} assistant The key of the one that is to answer every question.
 * @property {() => string | undefined} threadKey Of the record that the host's page shows.
 * @property {() => string | undefined} locale
 * @property {() => Record<string, import("../views/calls/tool-result.js").Renderer>} renderers
 * @property {(route: Route, history: "push" | "replace") => void} navigated
 * @property {(route: Route) => string} href
 * @property {(name: string, detail?: object) => void} emit
 * @property {() => import("./asking/context.js").GetContext | null} getContext The latest that was set.
 * @property {() => import("./asking/page-tools.js").PageTool[]} tools
 * @typedef {{label: string, run: () => unknown}} ToastAction
 */

const RETRY_MS = 3000;
const TOAST_MS = 7000;

export class App {
  route = NEW;
  /** What the open page shows. @type {Record<string, Loader>} */
  page = {};
  overview = new Overview(this);
  pinned = new ConversationList(this, { pinned: true });
  recent = new ConversationList(this, { pinned: false });
  search = new Search(this, { archived: null });
  replies = new Replies(this);
  calls = new Calls(this);
  failures = new Failures(this);
  context = new PageContext(this);
  assistants = new Assistants(this);
  results = new Results(this);
  models = new Models(this);
  uploads = new Uploads(this);
  ocr = new Ocr(this);
  /** @type {{text: string, action?: ToastAction} | null} */
  notice = null;
  announcement = "";
  stopped = false;
  drawerOpen = false;
  allProjectsShown = false;
  forking = false;
  /** @type {Map<string, any>} */
  #kept = new Map();
  #drawing = false;
  #retryTimer = 0;

  /** @param {Host} host @param {URL} endpoint @param {import("../api/client.js").GetToken} getToken */
  constructor(host, endpoint, getToken) {
    this.host = host;
    this.emit = host.emit;
    this.storage = new PersonStorage(host.name);
    this.drafts = new Drafts(this.storage, () => this.redraw());
    this.session = new Session(this, getToken);
    this.client = new Client(
      endpoint,
      () => this.session.token(),
      (reason) => this.session.reject(reason),
    );
    this.socket = new Socket(this.client, () => {
      if (this.socket.offline) this.overview.refresh(); // Tells an expired token from a lost network.
      this.redraw();
    });
  }

  /** Runs once, when the server has said who is signed in. @param {string} viewerId */
  begin(viewerId) {
    this.drafts.signIn(viewerId);
    this.context.resume();
    this.models.resume();
    this.uploads.resume();
    this.failures.resume();
    this.replies.resume();
    // What the page opens at may depend on what this person had saved.
    if (this.drafts.editedIn(this.place).length || this.storage.read("search")?.id === this.place)
      this.show(this.route);
    followChanges(this, (id) => this.replies.pending.has(id) || this.#rescueDraft(id));
    this.host.began(this);
  }

  stop() {
    this.stopped = this.storage.closed = true;
    this.socket.close();
  }

  /** Gives way to a new app, because the token may be another person's. */
  restart() {
    if (this.stopped) return;
    this.stop();
    this.host.restart();
  }

  /** Carries on with the same person's new token. */
  resume() {
    if (this.stopped) return;
    this.socket.reopen();
    this.refresh();
    this.redraw();
  }

  /** The assistant's, as the host calls it. */
  get name() {
    return this.host.assistantName();
  }

  get connected() {
    return !this.stopped && !this.session.rejection;
  }

  /** The token was refused from the start, so there is nothing to show. */
  get signedOut() {
    return Boolean(this.session.rejection) && !this.overview.loaded;
  }

  get thread() {
    return this.page.thread instanceof Thread ? this.page.thread : null;
  }

  get lookup() {
    return this.page.lookup instanceof ThreadLookup ? this.page.lookup : null;
  }

  /** The host's thread or, without one, a new conversation. */
  get home() {
    return threadRoute(this.host.threadKey());
  }

  /** The thread that is open, if any. */
  get threadKey() {
    const pending = this.replies.pending.get(this.place);
    const { origin = this.place } = pending?.replaces ?? pending ?? {};
    return this.thread?.conversation?.threadKey ?? routeOf(origin).threadKey;
  }

  /** The key of the thread that a question asked now would concern, where the host has threads. */
  get about() {
    return this.host.threadKey() && (this.threadKey ?? this.host.threadKey());
  }

  /** The host names a thread, and something else is open. */
  get strayed() {
    const wanted = this.host.threadKey();
    return Boolean(wanted) && wanted !== this.threadKey;
  }

  /** The rows of every list that is showing. */
  get listed() {
    const lists = this.#shown.map((each) => (each instanceof Search ? each.results : each));
    return lists.flatMap((each) => (each instanceof ConversationList ? each.edges : []));
  }

  get #shown() {
    return [this.overview, this.pinned, this.recent, this.search, ...Object.values(this.page)];
  }

  /** Makes a page's list once, so that going back finds it as it was left.
   * @template Kept, Filter @param {new (app: App, filter: Filter) => Kept} Kind @param {Filter} filter @returns {Kept} */
  kept(Kind, filter) {
    const key = Kind.name + JSON.stringify(filter);
    if (!this.#kept.has(key)) this.#kept.set(key, new Kind(this, filter));
    return this.#kept.get(key);
  }

  /** Where the composer on show sends to. */
  get place() {
    return placeOf(this.route);
  }

  /** @param {Route} route @param {"push" | "replace"} [history] */
  navigate(route, history = "push") {
    this.show(route);
    this.host.navigated(route, history);
  }

  /** @param {Route} route */
  show(route) {
    this.route = route;
    this.drawerOpen = false;
    this.results = new Results(this);
    this.page = this.host.open(this, route);
    for (const each of Object.values(this.page)) each.refresh();
    if (this.overview.loaded) queueMicrotask(() => this.failures.sync()); // It may navigate in its turn.
    this.redraw();
  }

  /** With its files. Says whether there was any text. @param {string} from @param {string} to */
  moveDraft(from, to) {
    this.uploads.move(from, to);
    return this.drafts.move(from, to);
  }

  /** Opens the conversation that a first question has just begun, or that a thread's key has led to.
   * @param {string} id @param {Thread["conversation"]} [stored] */
  enter(id, stored) {
    this.moveDraft(this.place, id);
    this.navigate(conversationRoute(id), this.lookup ? "replace" : "push");
    if (this.thread?.id !== id) return; // The host has heard, and gone elsewhere.
    if (stored) this.thread.conversation = stored;
    else this.thread.loaded = true;
  }

  /** Loads everything that is showing. */
  async refresh() {
    if (!this.connected) return;
    if (this.models.error) this.models.refresh();
    await Promise.all(this.#shown.map((each) => each.refresh()));
  }

  /** Loads what these changes touch. @param {Change[]} changes */
  async catchUp(...changes) {
    if (this.connected) await Promise.all(this.#shown.map((each) => each.catchUp(changes)));
  }

  /** @param {unknown} error Why a load failed. */
  retryLater(error) {
    if (!expected(error).retryable || this.#retryTimer) return;
    this.#retryTimer = setTimeout(() => {
      this.#retryTimer = 0;
      this.refresh();
    }, RETRY_MS);
  }

  /** Changes something, and shows the result without waiting to be told of it.
   * @param {Change["type"]} type @param {string} document @param {object} variables */
  async change(type, document, variables) {
    await this.client.mutate(document, variables);
    await this.catchUp({ type });
  }

  /** Says why an action failed, if it does. @param {() => Promise<unknown>} action */
  async attempt(action) {
    try {
      await action();
      return true;
    } catch (error) {
      this.toast(explain(error));
      return false;
    } finally {
      this.redraw();
    }
  }

  /** @param {string} text @param {ToastAction} [action] */
  toast(text, action) {
    const notice = { text, action };
    this.notice = notice;
    this.redraw();
    setTimeout(() => this.notice === notice && this.dismissToast(), TOAST_MS);
  }

  dismissToast() {
    this.notice = null;
    this.redraw();
  }

  /** For screen readers, which are not read a stream. @param {string} text */
  announce(text) {
    this.announcement = text;
  }

  redraw() {
    if (this.#drawing) return;
    this.#drawing = true;
    queueMicrotask(() => {
      if (this.overview.loaded && !this.stopped) this.lookup?.enter();
      this.#rescueDrafts();
      this.#drawing = false;
      this.host.draw();
    });
  }

  /** Runs before each drawing, so that a composer is never taken away from someone who is typing in it. */
  #rescueDrafts() {
    const { overview, thread, replies } = this;
    if (!overview.loaded || this.stopped) return;
    this.calls.rescueReasons();
    const gone = [...this.drafts.keys(), ...this.failures.places()].filter(
      (place) => isProject(place) && !overview.project(place),
    );
    if (thread?.loaded && (!thread.conversation?.viewerCanEdit || thread.conversation.scope))
      gone.push(thread.id);
    for (const place of gone) if (!replies.pending.has(place)) this.#rescueDraft(place);
  }

  /** Moves unsent text from a place that can no longer take it. @param {string} place */
  #rescueDraft(place) {
    this.failures.clear(place);
    if (!this.moveDraft(place, "new")) return;
    if (this.place === place) this.navigate(NEW);
    const kind = isProject(place) ? "project" : "conversation";
    this.toast(`You can no longer write in that ${kind}. Your unsent text is now in a new conversation.`);
  }
}
