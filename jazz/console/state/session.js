// The host's token: whether the server accepts it, and whether it is still the same person's.

import { Client, expected, JazzError } from "../api/client.js";
import { VIEWER_ID } from "../api/documents.js";

/** @import { GetToken } from "../api/client.js" */

const NO_TOKEN = "Sign in to continue.";

export class Session {
  /** Why the server refuses the token; empty while it accepts it. */
  rejection = "";
  #getToken;
  /** The token last used; undefined before the first. @type {string | null | undefined} */
  #token;
  /** @type {GetToken | null} */
  #unchecked = null;
  /** @type {Promise<void> | null} */
  #checking = null;
  /** The check of a token that `getToken` has begun to give. @type {{token: string | null, done: Promise<void>} | null} */
  #renewal = null;

  /** @param {import("./app.js").App} app @param {GetToken} getToken */
  constructor(app, getToken) {
    this.app = app;
    this.#getToken = getToken;
  }

  /** Waits for a check, so that nothing of one person's is sent with another's token. */
  async token() {
    await this.#checking;
    let token;
    try {
      token = (await this.#getToken()) ?? null;
    } catch (error) {
      if (!navigator.onLine) throw error;
      this.reject(NO_TOKEN);
      throw new JazzError({ code: "UNAUTHENTICATED", message: NO_TOKEN });
    }
    await this.#checkRenewed(token);
    if (this.app.stopped) throw new Error("The element has stopped, or started again.");
    return token;
  }

  /** Notices a change of person without waiting for a request. The next request says what fails. */
  async look() {
    if (!this.app.connected || !this.app.overview.viewer) return;
    try {
      await this.#checking;
      await this.#checkRenewed((await this.#getToken()) ?? null);
    } catch {
      // See above.
    }
  }

  /** Frameworks set a new function on every render, so this costs a request only if its token differs.
   * @param {GetToken} getToken */
  replace(getToken) {
    this.#unchecked = getToken;
    this.#checking ??= this.#checkLatest();
  }

  retry() {
    this.replace(this.#unchecked ?? this.#getToken);
  }

  /** @param {string} refusal */
  reject(refusal) {
    const { app } = this;
    if (app.stopped || this.rejection) return;
    const reason = this.#token ? refusal : NO_TOKEN;
    this.rejection = reason;
    app.socket.close();
    app.emit("jazz-unauthenticated", { reason, wasSignedIn: app.overview.loaded });
    app.redraw();
  }

  /** The same function gives another person's token once the host's session has changed. @param {string | null} token */
  async #checkRenewed(token) {
    if (this.#token === undefined) this.#token = token;
    if (token === this.#token || !this.app.overview.viewer) return;
    if (this.#renewal?.token !== token) {
      const done = this.#isSamePersons(token).then(
        (same) => void (same ? (this.#token = token) : this.app.restart()),
        (error) => {
          this.#renewal = null;
          if (expected(error).code !== "UNAUTHENTICATED") throw error;
          this.#token = token;
          this.reject(error.message);
        },
      );
      this.#renewal = { token, done };
    }
    await this.#renewal.done;
  }

  /** @param {string | null} token */
  async #isSamePersons(token) {
    const client = new Client(
      this.app.client.endpoint,
      () => token,
      () => {},
    );
    return (await client.query(VIEWER_ID)).viewer.id === this.app.overview.viewer?.id;
  }

  async #checkLatest() {
    await null; // One check serves all that a host sets in one go.
    while (this.#unchecked && !this.app.stopped) {
      const getToken = this.#unchecked;
      this.#unchecked = null;
      if (await this.#canCarryOn(getToken)) this.#getToken = getToken;
      else this.app.restart();
    }
    this.#checking = null;
  }

  /** @param {GetToken} getToken */
  async #canCarryOn(getToken) {
    const { app } = this;
    let token;
    try {
      token = (await getToken()) ?? null;
    } catch {
      return Boolean(this.rejection); // No second event: a host that renders on it would never stop.
    }
    if (this.#token === undefined) return false;
    const changed = token !== this.#token;
    if (!changed && !this.rejection) return true;
    this.#token = token;
    try {
      if (!(await this.#isSamePersons(token))) return false;
      this.rejection = "";
      app.resume();
      return true;
    } catch (error) {
      const { code, message } = expected(error);
      if (!changed) return true; // Nor here.
      if (code !== "UNAUTHENTICATED" || !token) return false;
      this.rejection = "";
      this.reject(message);
      return true;
    }
  }
}
