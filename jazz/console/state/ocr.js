import { expected } from "../api/client.js";

/** @import { StoredFile } from "#schema" */

/** How often to ask about work whose progress the server does not announce. */
export const POLL_MS = 2000;

/** Follows text recognition in the files that are being drawn. */
export class Ocr {
  /** By a file's id. @type {Map<string, Partial<StoredFile>>} */
  #progress = new Map();
  /** @type {Set<string>} */
  #drawn = new Set();

  /** @param {import("./app.js").App} app */
  constructor(app) {
    this.app = app;
  }

  /** The file as it was last seen. Until it is read, another drawing follows. @param {StoredFile} file */
  current(file) {
    const current = file.ocrPagesLeft ? { ...file, ...this.#progress.get(file.id) } : file;
    if (current.ocrPagesLeft) {
      if (!this.#drawn.size) setTimeout(() => this.#poll(), POLL_MS);
      this.#drawn.add(file.id);
    }
    return current;
  }

  async #poll() {
    const [{ app }, ids] = [this, [...this.#drawn]];
    if (app.connected && app.host.visible()) {
      const files = await app.client.nodes(ids, "File", "unreadPages ocrPagesLeft").catch((error) => {
        expected(error); // The next drawing asks again.
        return [];
      });
      files.forEach((file, index) => this.#progress.set(ids[index], file ?? { ocrPagesLeft: 0 }));
    }
    this.#drawn.clear();
    if (!app.stopped) app.redraw();
  }
}
