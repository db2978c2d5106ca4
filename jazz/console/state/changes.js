// News from the server of what has changed, here or elsewhere.

import { CHANGES } from "../api/documents.js";

/**
 * @typedef {object} Change
 * @property {"Conversation" | "Project" | "Reply" | "File" | "Collection" | "Workspace"} type
 * @property {string} [id] Without one, anything of that type may have changed.
 * @property {import("#schema").ChangedNode | null} [node] As it is now. Null if it is gone.
 */

const GATHER_MS = 120;
/** By the prefix of an id. @type {Record<string, Change["type"] | undefined>} */
const TYPES = { conv: "Conversation", proj: "Project", reply: "Reply", file: "File", coll: "Collection" };

/** Refreshes what each burst of changes touches. @param {import("./app.js").App} app @param {(id: string) => void} onDeleted */
export function followChanges(app, onDeleted) {
  /** Null where changes may have been missed. @type {(Change | null)[]} */
  const burst = [];
  function flush() {
    const changes = burst.splice(0);
    if (changes.every((change) => change !== null)) app.catchUp(...changes);
    else app.refresh();
  }
  app.socket.subscribe({
    query: CHANGES,
    next({ changes: { kind, id, node } }) {
      if (id && kind === "DELETED") onDeleted(id);
      const type = id && TYPES[id.split("_")[0]];
      if (!burst.length) setTimeout(flush, GATHER_MS);
      burst.push(type ? { type, id, node } : null);
    },
  });
}
