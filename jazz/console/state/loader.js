import { explain } from "../api/client.js";

/** Something fetched. Its loads run in turn, so that an old response never lands on a newer one. */
export class Loader {
  loaded = false;
  error = "";
  #turn = Promise.resolve();
  /** @type {Map<string | symbol, Promise<void>>} */
  #waiting = new Map();

  /** @param {import("./app.js").App} app */
  constructor(app) {
    this.app = app;
  }

  /** @param {string | symbol} name A load of this name that has yet to start serves this call too. @param {() => Promise<void>} work */
  load(name, work) {
    const waiting = this.#waiting.get(name);
    if (waiting) return waiting;
    const run = async () => {
      this.#waiting.delete(name);
      try {
        await work();
        [this.loaded, this.error] = [true, ""];
      } catch (error) {
        this.error = explain(error);
        this.app.retryLater(error);
      }
      this.app.redraw();
    };
    this.#turn = this.#turn.then(run, run);
    this.#waiting.set(name, this.#turn);
    return this.#turn;
  }
}
