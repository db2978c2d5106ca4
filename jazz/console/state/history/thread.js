import { MATCHES, THREAD } from "../../api/documents.js";
import { Loader } from "../loader.js";
import { conversationRoute } from "../route.js";

/** @import { Message, MessageConnection, MessageVersion, OpenConversation } from "#schema" */

const PAGE = 40;

/** The open conversation, and a window on its messages. */
export class Thread extends Loader {
  /** Null if it is gone, or its first reply has yet to create it. @type {OpenConversation | null} */
  conversation = null;
  /** @type {Message[]} */
  messages = [];
  /** @override @type {Loader["shows"]} */
  shows = ["Conversation", "Project", "File"];
  hasOlder = false;
  hasNewer = false;
  /** Versions that are being looked at without being chosen, by message id. @type {Map<string, MessageVersion>} */
  previews = new Map();
  /** By message id. An answer keeps the element that it streamed into, with the reader's focus, selection and open blocks.
   * @type {Map<string, string>} */
  viewKeys = new Map();
  /** What the search that led here found, oldest first. @type {import("#schema").SearchMatch[]} */
  hits = [];
  #search;

  /** @param {import("../app.js").App} app @param {import("../route.js").Route} route */
  constructor(app, { id = "", messageId, search }) {
    super(app);
    this.id = id;
    /** A message to open at. */
    this.target = messageId ?? app.drafts.editedIn(id).at(0);
    // A list's copy gives the page a heading and a composer at once.
    const listed = app.listed.find(({ node }) => node.id === id)?.node;
    if (listed) this.conversation = { ...listed, origin: null };
    if (search) app.storage.write("search", { id, search });
    const saved = app.storage.read("search");
    this.#search = messageId && saved?.id === id ? saved.search : search;
    /** Whether the view keeps to the end as it grows. */
    this.following = !this.target;
  }

  /** @override */
  refresh() {
    return this.load("refresh", async () => {
      if (!this.loaded) return this.#open();
      const page = await this.#fetch({ last: PAGE });
      // A running reply brings its own messages, in the same frame as it ends; sooner would show them twice.
      if (!this.app.replies.pending.has(this.id)) this.#catchUp(page);
    });
  }

  /** @override @param {import("../changes.js").Change} change */
  touchedBy({ type, id }) {
    return id ? id === this.id || id === this.conversation?.project?.id : this.shows.includes(type);
  }

  get hit() {
    return this.hits.find(({ message }) => message?.id === this.target);
  }

  /** @param {string} messageId */
  goTo(messageId) {
    return this.load(Symbol(), async () => {
      if (!this.messages.some(({ id }) => id === messageId))
        this.#replace(await this.#fetch({ first: PAGE, around: messageId }));
      [this.target, this.following] = [messageId, false];
      if (this.app.thread === this) this.app.host.navigated(conversationRoute(this.id, messageId), "replace");
    });
  }

  loadOlder() {
    return this.load("older", async () => {
      if (!this.hasOlder) return;
      const { nodes, pageInfo } = await this.#fetch({ last: PAGE, before: this.messages[0].cursor });
      [this.messages, this.hasOlder] = [[...nodes, ...this.messages], pageInfo.hasPreviousPage];
    });
  }

  loadNewer() {
    return this.load("newer", async () => {
      if (!this.hasNewer) return;
      const { nodes, pageInfo } = await this.#fetch({ first: PAGE, after: this.messages.at(-1)?.cursor });
      this.hasNewer = false;
      this.put(nodes);
      this.hasNewer = pageInfo.hasNextPage;
    });
  }

  showLatest() {
    return this.load("latest", async () => {
      if (this.hasNewer) this.#replace(await this.#fetch({ last: PAGE }));
      this.following = true;
    });
  }

  /** Takes its turn, so that a load already under way cannot undo it. @param {Message} message */
  update(message) {
    return this.load(Symbol(), async () => this.put([message]));
  }

  /** Updates the messages that are showing, and adds the others if the window is at the end. @param {Message[]} messages */
  put(messages) {
    const known = new Map(this.messages.map((message) => [message.id, message]));
    for (const message of messages) {
      if (known.has(message.id) || !this.hasNewer) known.set(message.id, message);
    }
    this.messages = [...known.values()];
  }

  /** @param {string | null} [after] @returns {Promise<Thread["hits"]>} */
  async #findHits(after) {
    const { conversation } = await this.app.client.query(MATCHES, {
      id: this.id,
      search: this.#search,
      after,
    });
    if (!conversation) return [];
    const { nodes, pageInfo } = conversation.matches;
    return [...(pageInfo.hasNextPage ? await this.#findHits(pageInfo.endCursor) : []), ...nodes.toReversed()];
  }

  async #open() {
    if (this.#search) this.hits = await this.#findHits();
    const around = this.target && (await this.#fetch({ first: PAGE, around: this.target }).catch(() => null));
    this.following = !around;
    this.#replace(around || (await this.#fetch({ last: PAGE })));
  }

  /** @param {MessageConnection} latest */
  #catchUp(latest) {
    const overlap = this.messages.findIndex(({ id }) => id === latest.nodes[0]?.id);
    if (this.hasNewer) this.put(latest.nodes);
    else if (overlap >= 0) this.messages = [...this.messages.slice(0, overlap), ...latest.nodes];
    else this.#replace(latest);
  }

  /** @param {MessageConnection} page */
  #replace({ nodes, pageInfo }) {
    [this.messages, this.hasOlder, this.hasNewer] = [nodes, pageInfo.hasPreviousPage, pageInfo.hasNextPage];
  }

  /** @param {object} window @returns {Promise<MessageConnection>} */
  async #fetch(window) {
    const endings = this.app.replies.endings;
    const { conversation } = await this.app.client.query(THREAD, { id: this.id, ...window });
    if (endings !== this.app.replies.endings) return this.#fetch(window); // It may lack that reply's messages.
    this.conversation = conversation;
    return conversation?.messages ?? { nodes: [], pageInfo: { hasPreviousPage: false, hasNextPage: false } };
  }
}
