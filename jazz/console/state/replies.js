// Questions on their way to being answered. They are followed here, not in the open conversation,
// so that one that fails out of sight still hands its question back.

import { expected, idempotencyKey } from "../api/client.js";
import { REGENERATE, REPLY_CANCEL, REPLY_START, REPLY_STREAM } from "../api/documents.js";
import { conversationRoute, NEW } from "./route.js";
import { recall, remember } from "./saved.js";

/** @import { Outcome, Reply, UserError } from "../api/types.js" */

/**
 * A place is where a composer is: a conversation's id, a project's id, or "new".
 * @typedef {object} Request
 * @property {string} origin The place that it was asked from.
 * @property {string} question
 * @property {string | null} [messageId] The answer being regenerated.
 * @property {string} [key] Set if this tab asked.
 * @property {string} [replyId]
 * @property {string} [conversationId]
 * @typedef {Request & {html?: string, slow?: boolean, stopping?: boolean, unwatch?: () => void}} Pending
 * @typedef {{error: UserError, request: Request}} Failure
 */

const SLOW_MS = 10_000;
const DEFAULT_TITLE = "New conversation";
const LONGEST_TITLE = 60;

/** @param {string} place */
const isProject = (place) => place.startsWith("proj_");
/** @param {string} place */
const isConversation = (place) => place !== "new" && !isProject(place);

/** @param {string} place @returns {import("./route.js").Route} */
function routeOf(place) {
  if (isProject(place)) return { page: "project", id: place };
  return place === "new" ? NEW : conversationRoute(place);
}

/** A first question names its conversation as soon as it is asked, not only once it is stored.
 * @param {{title: string} | null} conversation @param {Pending} [pending] */
export function titleOf(conversation, pending) {
  const title = conversation?.title ?? DEFAULT_TITLE;
  return title === DEFAULT_TITLE && pending?.question
    ? [...pending.question].slice(0, LONGEST_TITLE).join("")
    : title;
}

export class Replies {
  /** By place. @type {Map<string, Pending>} */
  pending = new Map();
  /** By place. @type {Map<string, Failure>} */
  failures = new Map();
  /** By place. @type {Map<string, string>} */
  drafts = new Map();
  /** How many replies have ended. */
  endings = 0;
  /** @type {Set<string>} */
  #seen = new Set();
  #savedAs = "";

  /** @param {import("./app.js").App} app */
  constructor(app) {
    this.app = app;
  }

  /** Picks up what this tab had typed and asked before a reload. @param {string} savedAs */
  resume(savedAs) {
    this.#savedAs = savedAs;
    /** @type {{drafts: [string, string][], requests: Request[]} | null} */
    const saved = recall(savedAs);
    this.drafts = new Map([...(saved?.drafts ?? []), ...this.drafts]); // Typing need not wait for the server.
    for (const request of saved?.requests ?? []) {
      if (request.replyId) this.#watch(request);
      else this.#start(request);
    }
  }

  /** Follows replies that were asked for elsewhere. @param {Reply[]} running */
  adopt(running) {
    const asking = [...this.pending.values()].filter(({ replyId }) => !replyId);
    for (const { id, question, conversationId, regeneratedMessageId: messageId } of running) {
      const mayBeOurs = asking.some((request) => request.question === question);
      if (this.#seen.has(id) || this.pending.has(conversationId) || mayBeOurs) continue;
      this.#watch({ origin: conversationId, question, messageId, replyId: id, conversationId });
    }
  }

  /** @param {string} place @param {string} text */
  setDraft(place, text) {
    if (text) this.drafts.set(place, text);
    else this.drafts.delete(place);
    this.#changed();
  }

  /** @param {string} place @param {string} question @param {string} [messageId] To regenerate that answer. */
  ask(place, question, messageId) {
    if (this.pending.has(place)) return;
    // After a lost response the question may have been taken; under the same key it is not asked twice.
    const { error, request } = this.failures.get(place) ?? {};
    const unsure =
      error?.code === "NETWORK" && request?.question === question && request.messageId === messageId;
    this.#start({ origin: place, question, messageId, key: (unsure && request.key) || idempotencyKey() });
    this.app.thread?.showLatest();
  }

  /** @param {string} place */
  sendDraft(place) {
    const question = this.drafts.get(place)?.trim();
    if (!question || this.pending.has(place)) return;
    this.drafts.delete(place);
    this.ask(place, question);
  }

  /** @param {string} place */
  retry(place) {
    const messageId = this.failures.get(place)?.request.messageId;
    if (messageId) this.ask(place, "", messageId);
    else this.sendDraft(place);
  }

  /** @param {Pending} pending */
  async stop(pending) {
    pending.stopping = true;
    this.app.redraw();
    if (!pending.replyId) return; // It is stopped as soon as it has an id.
    const cancel = () => this.app.client.mutate(REPLY_CANCEL, { id: pending.replyId });
    pending.stopping = await this.app.attempt(cancel);
    this.app.redraw();
  }

  /** @param {Pending} pending */
  async #start(pending) {
    const { origin, question, messageId, key = "" } = pending;
    this.failures.delete(origin);
    this.pending.set(origin, pending);
    this.#changed();
    const place = isConversation(origin)
      ? { conversationId: origin }
      : isProject(origin) && { projectId: origin };
    const input = { ...(messageId ? { messageId } : { question, ...place }), idempotencyKey: key };
    try {
      const { reply } = await this.app.client.mutateOnce(messageId ? REGENERATE : REPLY_START, input);
      this.pending.delete(origin);
      this.#watch(Object.assign(pending, { replyId: reply.id, conversationId: reply.conversationId }));
      if (this.app.place === origin && !isConversation(origin)) this.app.enter(reply.conversationId);
      if (pending.stopping) this.stop(pending);
    } catch (error) {
      this.pending.delete(origin);
      this.#handBack(pending, origin, expected(error));
      this.app.refresh();
    }
    this.#changed();
  }

  /** @param {Pending} pending */
  #watch(pending) {
    const { replyId = "", conversationId = "" } = pending;
    let after = 0;
    this.#seen.add(replyId);
    this.failures.delete(conversationId);
    this.pending.get(conversationId)?.unwatch?.();
    this.pending.set(conversationId, pending);
    setTimeout(() => {
      pending.slow = true;
      this.app.redraw();
    }, SLOW_MS);
    pending.unwatch = this.app.socket.subscribe({
      query: REPLY_STREAM,
      variables: () => ({ id: replyId, after }),
      next: ({ replyStream: { html, position, reply } }) => {
        [pending.html, after] = [html, position];
        if (reply) this.#end(pending, reply);
        this.app.redraw();
      },
      fail: (error) => this.#end(pending, { status: "FAILED", error, conversation: null, messages: [] }),
    });
  }

  /** @param {Pending} pending @param {Outcome} outcome */
  #end(pending, { status, error, conversation, messages }) {
    const { app } = this;
    const { replyId, conversationId = "", origin } = pending;
    const thread = app.thread?.id === conversationId ? app.thread : null;
    pending.unwatch?.();
    this.pending.delete(conversationId);
    this.endings++;
    if (messages.length) {
      if (thread && conversation) thread.conversation = conversation;
      thread?.put(messages);
      if (conversation?.state === "ACTIVE" && !conversation.pinned) app.recent.putFirst(conversation);
      if (thread) app.announce(`Jazz answered: ${messages.at(-1)?.text}`);
    } else if (thread || pending.key) {
      // With nothing stored, a conversation that this reply was to create does not exist.
      const place = conversation ? conversationId : isProject(origin) ? origin : "new";
      this.#handBack(pending, place, error);
      if (thread && !conversation) app.navigate(routeOf(place), "replace");
      if (!thread && error)
        app.toast("A question was not answered.", { label: "Show", run: () => app.navigate(routeOf(place)) });
    }
    app.emit("jazz-reply", { replyId, conversationId, status });
    app.refresh();
    this.#changed();
  }

  /** @param {Request} request @param {string} place @param {UserError | null} error */
  #handBack(request, place, error) {
    if (error) this.failures.set(place, { error, request });
    if (request.messageId) return;
    this.drafts.set(place, [request.question, this.drafts.get(place)].filter(Boolean).join("\n\n"));
  }

  #changed() {
    const asked = [...this.pending.values()].filter(({ key }) => key);
    const requests = asked.map((pending) => ({ ...pending, html: undefined, stopping: undefined }));
    if (this.#savedAs) remember(this.#savedAs, { drafts: [...this.drafts], requests });
    this.app.redraw();
  }
}
