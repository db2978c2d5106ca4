import { explain } from "../api/client.js";

/** @import { Change } from "./changes.js" */

/** Something fetched. Its loads run in turn, so that an old response never lands on a newer one. */
export class Loader {
  loaded = false;
  error = "";
  /** The kinds of change that can alter it. @type {Change["type"][]} */
  shows = [];
  /** What its reader has narrowed it to. @type {Record<string, string>} */
  choices = {};
  #running = false;
  #turn = Promise.resolve();
  /** @type {Map<string | symbol, Promise<void>>} */
  #waiting = new Map();

  /** @param {import("./app.js").App} app */
  constructor(app) {
    this.app = app;
  }

  async refresh() {}

  /** @param {Record<string, string>} choices */
  narrow(choices) {
    Object.assign(this.choices, choices);
    return this.refresh();
  }

  /** @param {Change} change */
  touchedBy({ type }) {
    return this.shows.includes(type);
  }

  /** What a load under way will bring is not known yet, so any change of its kind counts. @param {Change[]} changes */
  async catchUp(changes) {
    if (
      changes.some((change) => (this.#running && this.shows.includes(change.type)) || this.touchedBy(change))
    )
      await this.refresh();
  }

  /** @param {string | symbol} name A load of this name that has yet to start serves this call too. @param {() => Promise<void>} work */
  load(name, work) {
    const waiting = this.#waiting.get(name);
    if (waiting) return waiting;
    const run = async () => {
      this.#waiting.delete(name);
      this.#running = true;
      try {
        await work();
        [this.loaded, this.error] = [true, ""];
      } catch (error) {
        this.error = explain(error);
        this.app.retryLater(error);
      }
      this.#running = false;
      this.app.redraw();
    };
    this.#turn = this.#turn.then(run, run);
    this.#waiting.set(name, this.#turn);
    return this.#turn;
  }
}
