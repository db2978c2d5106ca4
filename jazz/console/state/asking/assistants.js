/** Who answers on the open page: the host's choice, else the person's, else whoever answered there last. */
export class Assistants {
  /** @param {import("../app.js").App} app */
  constructor(app) {
    this.app = app;
  }

  /** Those that the person may use, the default first. Empty where the server has none. */
  get all() {
    return this.app.overview.viewer?.assistants ?? [];
  }

  /** What a request names. Undefined leaves it to the server. @returns {string | undefined} */
  get key() {
    const { host, place, replies, thread } = this.app;
    const fixed = host.assistant();
    if (fixed || !this.all.length) return fixed;
    const picked = this.#find(this.#picks[place])?.key;
    return picked ?? replies.pending.get(place)?.assistant ?? thread?.conversation?.assistantKey ?? undefined;
  }

  get current() {
    const { key } = this;
    return key ? this.#find(key) : this.all.at(0);
  }

  /** It has been removed, or the person may not use it. No other stands in for it unasked. */
  get unavailable() {
    return this.app.overview.loaded && Boolean(this.key) && !this.current;
  }

  /** Empty unless the person has a choice to make. */
  get choices() {
    return !this.app.host.assistant() && (this.all.length > 1 || this.unavailable) ? this.all : [];
  }

  /** @param {string} [key] Default: the one that answers on the open page. */
  name(key) {
    return (key ? this.#find(key) : this.current)?.name ?? this.app.name;
  }

  /** @param {string} place @param {string} key */
  choose(place, key) {
    this.app.storage.write("assistants", { ...this.#picks, [place]: key });
    this.app.redraw();
  }

  /** By place. @returns {Record<string, string | undefined>} */
  get #picks() {
    return this.app.storage.read("assistants") ?? {};
  }

  /** @param {string | undefined} key */
  #find(key) {
    return this.all.find((assistant) => assistant.key === key);
  }
}
