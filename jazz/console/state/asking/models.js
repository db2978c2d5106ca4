import { MODELS } from "../../api/documents.js";
import { Loader } from "../loader.js";

/** The models on offer. Nothing waits for them: a server that has just started is slow to list them. */
export class Models extends Loader {
  /** @type {import("#schema").Model[]} */
  #all = [];
  /** @type {string | undefined} */
  #chosen;

  resume() {
    this.#chosen = this.app.storage.read("model");
    this.refresh();
  }

  /** @override */
  refresh() {
    return this.load("refresh", async () => {
      this.#all = (await this.app.client.query(MODELS)).viewer.models;
    });
  }

  /** Empty unless there is a choice. */
  get names() {
    return this.#all.length > 1 ? this.#all.map(({ name }) => name) : [];
  }

  /** @param {string} model */
  lacks(model) {
    return this.loaded && !this.#all.some(({ name }) => name === model);
  }

  /** What a request names. Undefined leaves it to the server. */
  get chosen() {
    return !this.loaded || this.names.includes(this.#chosen ?? "") ? this.#chosen || undefined : undefined;
  }

  /** What the picker shows. */
  get current() {
    return this.chosen ?? this.#all.find(({ isDefault }) => isDefault)?.name;
  }

  /** @param {string} name */
  choose(name) {
    this.#chosen = name;
    this.app.storage.write("model", name);
    this.app.redraw();
  }
}
