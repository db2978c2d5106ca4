import { Loader } from "./loader.js";

/** @typedef {{hasNextPage: boolean, endCursor: string | null}} PageInfo */

export const LARGEST_PAGE = 100;

/**
 * @template Item
 * @typedef {object} Paging
 * @property {number} step How many are shown at first, and added each time.
 * @property {(item: Item) => unknown} keyOf
 * @property {import("./changes.js").Change["type"][]} [shows] The kinds of change that can alter it.
 * @property {(first: number, after: string | null) => Promise<{items: Item[], pageInfo?: PageInfo}>} fetchPage
 */

/** A list that is fetched a page at a time. @template Item */
export class PagedList extends Loader {
  /** @type {Item[]} */
  items = [];
  /** Set while there is more. @type {string | null} */
  cursor = null;
  #paging;

  /** @param {import("./app.js").App} app @param {Paging<Item>} paging */
  constructor(app, paging) {
    super(app);
    this.#paging = paging;
    this.shows = paging.shows ?? [];
  }

  /** Fetches again as much as was showing. One that was read to its end keeps that end, if it has grown. @override */
  refresh() {
    return this.load("refresh", () => {
      const [{ step }, shown] = [this.#paging, this.items.length];
      return this.fill([], null, shown > step && !this.cursor ? shown + step : Math.max(step, shown));
    });
  }

  loadMore() {
    return this.load("more", async () => {
      if (this.cursor) await this.fill(this.items, this.cursor, this.items.length + this.#paging.step);
    });
  }

  /** @protected @param {Item[]} kept @param {string | null} after @param {number} size */
  async fill(kept, after, size) {
    const { keyOf, fetchPage } = this.#paging;
    const found = new Map(kept.map((item) => [keyOf(item), item]));
    do {
      const { items, pageInfo } = await fetchPage(Math.min(LARGEST_PAGE, size - found.size), after);
      for (const item of items) found.set(keyOf(item), item);
      after = pageInfo?.hasNextPage ? pageInfo.endCursor : null;
    } while (after && found.size < size);
    [this.items, this.cursor] = [[...found.values()], after];
  }
}

/** All of a list. @template Item @param {Paging<Item>["fetchPage"]} fetchPage @param {string | null} [after] @returns {Promise<Item[]>} */
export async function everything(fetchPage, after = null) {
  const { items, pageInfo } = await fetchPage(LARGEST_PAGE, after);
  return pageInfo?.hasNextPage ? [...items, ...(await everything(fetchPage, pageInfo.endCursor))] : items;
}
