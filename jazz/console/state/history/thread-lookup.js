import { THREAD_BY_KEY } from "../../api/documents.js";
import { Loader } from "../loader.js";

/** Finds the conversation that has a thread's key. It goes on looking, as another tab may start it. */
export class ThreadLookup extends Loader {
  /** @override @type {Loader["shows"]} */
  shows = ["Conversation"];
  /** @type {import("#schema").OpenConversation | undefined} */
  #found;

  /** @param {import("../app.js").App} app @param {string} threadKey */
  constructor(app, threadKey) {
    super(app);
    this.threadKey = threadKey;
  }

  /** @override */
  refresh() {
    return this.load("refresh", async () => {
      const { conversations } = await this.app.client.query(THREAD_BY_KEY, { threadKey: this.threadKey });
      this.#found = conversations.nodes.at(0);
    });
  }

  /** Goes on to the conversation, which may be no more than a first reply that has yet to be stored. */
  enter() {
    const { app } = this;
    const first = [...app.replies.pending.values()].find(
      (pending) => (pending.replaces ?? pending).origin === app.place,
    );
    const id = this.#found?.id ?? (first?.replaces ?? first)?.conversationId;
    if (!id) return;
    app.failures.clear(app.place);
    app.enter(id, this.#found);
  }
}
