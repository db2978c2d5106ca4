import { ConversationList } from "./list.js";

const TYPING_PAUSE_MS = 150;

/** Search as you type. The last results stay up until the next arrive. */
export class Search {
  text = "";
  /** @type {ConversationList | null} */
  results = null;
  #timer = 0;

  /** @param {import("./app.js").App} app */
  constructor(app) {
    this.app = app;
  }

  /** @param {string} text */
  type(text) {
    this.text = text;
    clearTimeout(this.#timer);
    if (text.trim()) this.#timer = setTimeout(() => this.#run(text), TYPING_PAUSE_MS);
    else this.results = null;
    this.app.redraw();
  }

  /** @param {string} search */
  async #run(search) {
    const results = new ConversationList(this.app, { filter: { search, archived: null } });
    await results.refresh();
    if (this.text === search) this.results = results;
    this.app.redraw();
  }
}
