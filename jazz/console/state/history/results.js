import { expected } from "../../api/client.js";
import { RESULTS } from "../../api/documents.js";

/** @import { ToolCall } from "#schema" */

/** The whole results of the open page's tool calls. Each can be 1 MB, so they are not loaded with the messages. */
export class Results {
  /** JSON, by call. Null where a tool gave none. @type {Map<string, string | null>} */
  #byCall = new Map();
  /** @type {Set<string>} */
  #askedFor = new Set();

  /** @param {import("../app.js").App} app */
  constructor(app) {
    this.app = app;
  }

  /** Undefined until it is loaded. A running reply's calls bring theirs.
   * @param {ToolCall & {structuredResult?: string | null}} call */
  of({ id, structuredResult }) {
    if (structuredResult !== undefined) this.#byCall.set(id, structuredResult);
    return this.#byCall.get(id);
  }

  /** @param {ToolCall} call @param {string} messageId */
  async load(call, messageId) {
    if (this.#byCall.has(call.id) || this.#askedFor.has(messageId)) return;
    this.#askedFor.add(messageId);
    try {
      const { node } = await this.app.client.query(RESULTS, { id: messageId });
      for (const part of node && "versions" in node ? node.versions.flatMap(({ parts }) => parts) : [])
        if (part.__typename === "ToolCall") this.#byCall.set(part.id, part.structuredResult);
      this.app.redraw();
    } catch (error) {
      expected(error); // The call's line still opens to its text. Scrolling back to it tries again.
    } finally {
      this.#askedFor.delete(messageId);
    }
  }
}
