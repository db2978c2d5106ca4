// What the person is looking at in the host's page, and which of it they have left out.

/** @typedef {{label: string, text?: string, url?: string | null}} ContextItem The page's, or a question's. Lists have no `text`. */
/** @typedef {() => ContextItem[] | null | undefined | Promise<ContextItem[] | null | undefined>} GetContext */

const GATHER_MS = 100;
const PATIENCE_MS = 5000;

/** Not its text, so that an item stays left out while its record changes. @param {ContextItem} item */
export const contextKey = ({ label, url }) => JSON.stringify([label, url ?? null]);

/**
 * Whether the page has moved on from what a question was about. Without an address, only an item's text tells
 * one record from another, which matters for a tool that writes.
 * @param {ContextItem[]} asked @param {ContextItem[]} now @param {boolean} writes
 */
export function hasMovedOn(asked, now, writes) {
  const key = (/** @type {ContextItem} */ item) => contextKey(item) + (writes && !item.url ? item.text : "");
  return asked.length ? asked.some((item) => !now.map(key).includes(key(item))) : writes && now.length > 0;
}

export class PageContext {
  /** The host's function threw, or did not answer in time. */
  failed = false;
  /** What the page last gave, whether left out or not. @type {ContextItem[]} */
  offered = [];
  /** @type {string[]} */
  #leftOut = [];
  #reads = 0;
  #timer = 0;

  /** @param {import("../app.js").App} app */
  constructor(app) {
    this.app = app;
  }

  resume() {
    this.#leftOut = this.app.storage.read("leftOut") ?? [];
    this.read();
  }

  /** What the next question carries. */
  get items() {
    return this.#included(this.offered);
  }

  get anyLeftOut() {
    return this.items.length < this.offered.length;
  }

  /** @param {ContextItem} item */
  leaveOut(item) {
    this.#setLeftOut([...this.#leftOut, contextKey(item)]);
  }

  restore() {
    this.#setLeftOut([]);
  }

  /** A framework says so on every render, so a burst costs the host one call. */
  changed() {
    if (this.#timer) return;
    this.#timer = setTimeout(() => {
      this.#timer = 0;
      if (this.app.overview.loaded && !this.app.stopped) this.read();
    }, GATHER_MS);
  }

  /** The page as it is now or, if that cannot be read, as the person last saw it listed. */
  async forQuestion() {
    const shown = this.items;
    const current = await this.read();
    return { context: current ? this.#included(current) : shown, page: current ?? undefined };
  }

  /** @param {ContextItem[]} items */
  #included(items) {
    return items.filter((item) => !this.#leftOut.includes(contextKey(item)));
  }

  /** All that the page gives now, or null if it cannot be read. */
  async read() {
    const turn = ++this.#reads;
    const items = await readFrom(this.app.host.getContext()).catch((error) => {
      reportError(error); // It is the host's to fix, so it goes to the host's console and error tracking.
      return null;
    });
    if (turn !== this.#reads) return items;
    [this.offered, this.failed] = [items ?? [], !items];
    const keys = this.offered.map(contextKey);
    // An empty list is often a page that is still loading.
    this.#setLeftOut(this.#leftOut.filter((key) => !keys.length || keys.includes(key)));
    return items;
  }

  /** @param {string[]} keys */
  #setLeftOut(keys) {
    if (keys.length !== this.#leftOut.length) this.app.storage.write("leftOut", keys);
    this.#leftOut = keys;
    this.app.redraw();
  }
}

/** @param {GetContext | null} getContext @returns {Promise<ContextItem[]>} */
async function readFrom(getContext) {
  let timer = 0;
  /** @type {Promise<never>} */
  const tooSlow = new Promise((_, reject) => {
    timer = setTimeout(reject, PATIENCE_MS, new Error(`getContext took over ${PATIENCE_MS / 1000} s.`));
  });
  try {
    const items = (await Promise.race([getContext?.(), tooSlow])) ?? [];
    if (!Array.isArray(items) || !items.every(isItem))
      throw new TypeError(
        "getContext must give a list of { label, text, url }, all strings; url is optional.",
      );
    return items.map(({ label, text, url }) => ({ label, text, url }));
  } finally {
    clearTimeout(timer);
  }
}

/** @param {ContextItem | null} item */
function isItem(item) {
  return [item?.label, item?.text, item?.url ?? ""].every((value) => typeof value === "string");
}
