import { Loader } from "../loader.js";
import { ConversationList } from "./list.js";

const TYPING_PAUSE_MS = 150;

/** Search as you type. The last results stay up until the next arrive. */
export class Search extends Loader {
  text = "";
  /** @type {ConversationList | null} */
  results = null;
  /** The text that `results` is for. */
  searched = "";
  #timer = 0;

  /** @param {import("../app.js").App} app @param {import("./list.js").Filter} filter Where to search. */
  constructor(app, filter) {
    super(app);
    this.filter = filter;
  }

  /** @override */
  async refresh() {
    await this.results?.refresh();
  }

  /** @override @param {import("../changes.js").Change[]} changes */
  async catchUp(changes) {
    await this.results?.catchUp(changes);
  }

  /** @param {string} text */
  type(text) {
    this.text = text;
    clearTimeout(this.#timer);
    if (text.trim()) this.#timer = setTimeout(() => this.#run(text), TYPING_PAUSE_MS);
    else [this.results, this.searched] = [null, ""];
    this.app.redraw();
  }

  /** Searches without waiting for a pause, and says whether the text has hits. */
  async submit() {
    const { text } = this;
    clearTimeout(this.#timer);
    if (text.trim() && text !== this.searched) await this.#run(text);
    return text === this.text && Boolean(this.results?.edges.length);
  }

  /** @param {string} search */
  async #run(search) {
    const results = new ConversationList(this.app, { ...this.filter, search });
    await results.refresh();
    if (this.text === search) [this.results, this.searched] = [results, search];
    this.app.redraw();
  }
}
