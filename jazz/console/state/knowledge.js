// Collections, their documents, and files on their way into one.

import { explain, JazzError } from "../api/client.js";
import { COLLECTIONS, DOCUMENTS, FOUND } from "../api/knowledge-documents.js";
import { LARGEST_FILE, TOO_LARGE } from "./asking/uploads.js";
import { Loader } from "./loader.js";
import { POLL_MS } from "./ocr.js";
import { everything, PagedList } from "./paged-list.js";

/** @import { Collection, Passage, StoredDocument } from "#schema" */
/** @import { App } from "./app.js" */
/** @typedef {{path: string, source: File, url?: string | null}} Page A file, and the document that it is to be. */

const AT_ONCE = 4;
const UNREADABLE = "It could not be opened. If it is a folder, use Add a folder.";

/** Says whether the loader's page is open, and so worth keeping current. @param {Loader} loader */
const isOpen = (loader) => loader.app.connected && Object.values(loader.app.page).includes(loader);

/** @type {WeakMap<Loader, number>} */
const timers = new WeakMap();

/** Indexing is not announced. @param {Loader} loader @param {Collection[]} collections */
function pollWhileIndexing(loader, collections) {
  clearTimeout(timers.get(loader));
  const poll = () => (loader.app.host.visible() ? loader.refresh() : pollWhileIndexing(loader, collections));
  if (collections.some(({ indexingCount }) => indexingCount))
    timers.set(
      loader,
      setTimeout(() => isOpen(loader) && poll(), POLL_MS),
    );
}

export class Collections extends Loader {
  /** @type {Collection[]} */
  items = [];
  /** @override @type {Loader["shows"]} */
  shows = ["Collection"];

  /** @override */
  refresh() {
    return this.load("refresh", async () => {
      this.items = (await this.app.client.query(COLLECTIONS)).collections;
      pollWhileIndexing(this, this.items);
    });
  }
}

/** One collection's. It is kept, so that uploads go on while another page is open. @extends {PagedList<StoredDocument>} */
export class Documents extends PagedList {
  /** Null if it is gone. @type {Collection | null} */
  collection = null;
  /** @override */
  choices = { search: "" };
  /** Of the uploads since there were last none. */
  progress = { done: 0, total: 0 };
  /** By path. @type {Map<string, {page: Page, reason: string}>} */
  failures = new Map();
  question = "";
  /** What the question that was last tried found. @type {Passage[] | null} */
  found = null;
  /** @type {Page[]} */
  #waiting = [];
  #sending = 0;

  /** @param {App} app @param {{id: string}} collection */
  constructor(app, { id }) {
    super(app, {
      step: 30,
      shows: ["Collection"],
      keyOf: (document) => document.path,
      fetchPage: (first, after) => this.#fetch(this.choices.search, first, after),
    });
    this.id = id;
  }

  /** @param {string} search @param {number} first @param {string | null} after */
  async #fetch(search, first, after) {
    const variables = { id: this.id, search: search.trim() || null, first, after };
    const { node } = await this.app.client.query(DOCUMENTS, variables);
    const collection = node?.__typename === "Collection" ? node : null;
    this.collection = collection;
    pollWhileIndexing(this, collection ? [collection] : []);
    return { items: collection?.documents.nodes ?? [], pageInfo: collection?.documents.pageInfo };
  }

  /** Gives those whose path is taken the `url` that is there, which a replacement would otherwise lose.
   * @param {Page[]} pages */
  async sortOut(pages) {
    const search = pages.length === 1 ? pages[0].path : "";
    const stored = await everything((first, after) => this.#fetch(search, first, after));
    const urls = new Map(stored.map(({ path, url }) => [path, url]));
    return {
      fresh: pages.filter(({ path }) => !urls.has(path)),
      taken: pages
        .filter(({ path }) => urls.has(path))
        .map((page) => ({ ...page, url: urls.get(page.path) })),
    };
  }

  /** @param {Page[]} pages */
  upload(pages) {
    if (!this.#sending) this.progress = { done: 0, total: 0 };
    for (const { path } of pages) this.failures.delete(path);
    this.found = null;
    this.progress.total += pages.length;
    this.#waiting.push(...pages);
    while (this.#sending < AT_ONCE && this.#waiting.length) this.#sendWaiting();
    this.app.redraw();
  }

  /** Those under way still arrive. */
  stop() {
    this.progress.total -= this.#waiting.splice(0).length;
    this.app.redraw();
  }

  async #sendWaiting() {
    const { app } = this;
    this.#sending += 1;
    for (let page; !app.stopped && (page = this.#waiting.shift());) {
      try {
        await this.#send(page);
      } catch (error) {
        this.failures.set(page.path, { page, reason: explain(error) });
      }
      this.progress.done += 1;
      app.redraw();
    }
    this.#sending -= 1;
    if (this.#sending || app.stopped) return;
    if (isOpen(this)) this.refresh();
    else if (this.failures.size)
      app.toast("Some documents were not added.", {
        label: "Details",
        run: () => app.navigate({ page: "collection", id: this.id }),
      });
  }

  /** @param {Page} page */
  async #send({ path, source, url }) {
    /** @param {string} message */
    const refuse = (message) => Promise.reject(new JazzError({ code: "INVALID_INPUT", message }));
    if (!this.collection) return refuse("The collection is gone.");
    if (source.size > LARGEST_FILE) return refuse(TOO_LARGE);
    await source
      .slice(0, 1)
      .arrayBuffer()
      .catch(() => refuse(UNREADABLE));
    const address = this.#address(path) + (url ? `?${new URLSearchParams({ url })}` : "");
    await this.app.client.upload(address, source, () => {}, { method: "PUT" });
  }

  /** @param {string} path */
  async remove(path) {
    await this.app.client.remove(this.#address(path));
    this.found = null;
    await this.refresh();
  }

  /** @param {string} path */
  #address(path) {
    const segments = path.toWellFormed().split("/").map(encodeURIComponent);
    return `collections/${this.collection?.key}/documents/${segments.join("/")}`;
  }

  async tryQuestion() {
    const { question, collection } = this;
    const { knowledge } = await this.app.client.query(FOUND, { question, key: collection?.key });
    // A key can also name one of the platform's collections.
    if (question === this.question)
      this.found = knowledge.filter((passage) => passage.collection?.id === this.id);
  }
}
