// Questions on their way to being answered. They are followed here, not in the open conversation,
// so that one that fails out of sight still hands its question back.

import { expected, idempotencyKey, JazzError } from "../../api/client.js";
import { REPLY_CANCEL, REPLY_EVENTS, THREAD } from "../../api/documents.js";
import { DELETE } from "../../api/list-documents.js";
import { editKey } from "../drafts.js";
import { conversationRoute, isConversation, placeOf, threadRoute } from "../route.js";
import { contextKey } from "./context.js";
import { declare } from "./page-tools.js";
import { applyEvent } from "./parts.js";
import { requestOf, send } from "./request.js";

/** @import { Conversation, Outcome, Part, Reply } from "#schema" */
/** @import { Refusal } from "../../api/client.js" */
/** @import { App } from "../app.js" */
/** @import { Request } from "./request.js" */

/**
 * @typedef {object} Progress
 * @property {Part[]} [parts]
 * @property {Reply["notices"]} [notices]
 * @property {boolean} [waits]
 * @property {boolean} [slow]
 * @property {boolean} [stopping]
 * @property {() => void} [unwatch]
 * @property {Pending} [replaces] The waiting reply that this one cancels, until that has ended.
 * @typedef {Request & Progress} Pending
 */

const SLOW_MS = 10_000;
const RESEND_WITHIN_MS = 10 * 60_000;
const LATEST_MESSAGES = 100;
const DEFAULT_TITLE = "New conversation";
const LONGEST_TITLE = 60;

/** A first question names its conversation as soon as it is asked, not only once it is stored.
 * @param {{title: string} | null} conversation @param {Pending} [pending] */
export function titleOf(conversation, pending) {
  const title = conversation?.title ?? DEFAULT_TITLE;
  if (title !== DEFAULT_TITLE || !pending?.question) return title;
  const characters = [...pending.question];
  return characters.slice(0, LONGEST_TITLE).join("") + (characters.length > LONGEST_TITLE ? "…" : "");
}

/** @param {App} app @param {Conversation | null} conversation @param {Pending} [pending] */
export function projectOf(app, conversation, pending) {
  const { origin } = pending?.replaces ?? pending ?? {};
  return conversation ? conversation.project : app.overview.project(origin);
}

/** Names the element that a new answer streams into. @param {Pending} pending */
export function viewKey({ key, replyId }) {
  return `reply:${key ?? replyId}`;
}

/** Whether the person would take them for the same. @param {Request} one @param {Request} other */
function looksAlike(one, other) {
  /** @param {Request} request */
  const look = ({ question, messageId, model, assistant, context = [], files = [] }) =>
    JSON.stringify([
      question,
      messageId,
      model,
      assistant,
      context.map(contextKey),
      files.map(({ id }) => id),
    ]);
  return look(one) === look(other);
}

export class Replies {
  /** By place. @type {Map<string, Pending>} */
  pending = new Map();
  /** How many replies have ended. */
  endings = 0;
  /** @type {Set<string>} */
  #seen = new Set();

  /** @param {App} app */
  constructor(app) {
    this.app = app;
  }

  /** Picks up what this tab had asked before a reload. */
  resume() {
    /** @type {Request[]} */
    const requests = this.app.storage.read("requests") ?? [];
    for (const request of requests) {
      if (request.replyId) this.#watch(request);
      else if (Date.now() - (request.askedAt ?? 0) < RESEND_WITHIN_MS) this.#start(request);
      else this.app.failures.add(request.origin, request, null); // Its key may have expired, and the moment passed.
    }
    this.save();
  }

  /** Follows replies that were asked for elsewhere. @param {Reply[]} unfinished */
  adopt(unfinished) {
    const asking = [...this.pending.values()].filter(({ replyId }) => !replyId);
    for (const reply of unfinished) {
      const followed = this.pending.get(reply.conversationId);
      if (followed?.replyId === reply.id) followed.notices = reply.notices;
      const { id, question, context, files, conversationId, regeneratedMessageId: messageId } = reply;
      const mayBeOurs = asking.some((request) => request.question === question);
      if (this.#seen.has(id) || this.pending.has(conversationId) || mayBeOurs) continue;
      this.app.failures.supersede(conversationId, [question]);
      const starts = !reply.conversation && reply.threadKey;
      this.#watch({
        origin: starts ? placeOf(threadRoute(starts)) : (reply.project?.id ?? conversationId),
        assistant: reply.assistantKey ?? undefined,
        about: reply.threadKey ?? reply.conversation?.threadKey ?? undefined,
        question,
        context,
        files,
        contextOf: id,
        notices: reply.notices,
        messageId,
        replyId: id,
        conversationId,
      });
    }
  }

  /** Whether a question has to wait there. It need not for a reply that is itself waiting. @param {string} place */
  busy(place) {
    const pending = this.pending.get(place);
    return Boolean(pending) && !this.app.calls.holdUp(pending);
  }

  /**
   * @param {string} place @param {string} question
   * @param {Pick<Request, "messageId" | "context" | "contextOf" | "files" | "model" | "assistant" | "editOf">} [given] In place of the composer's.
   */
  ask(place, question, given = {}) {
    const { app } = this;
    if (this.busy(place)) return;
    const tools = app.host.tools().map(declare);
    /** @type {Request} */
    const request = {
      origin: place,
      question,
      context: given.messageId ? undefined : app.context.items,
      model: app.models.chosen,
      assistant: app.assistants.key,
      locale: app.host.locale(),
      about: app.about,
      tools: tools.length ? tools : undefined,
      key: idempotencyKey(),
      ...given,
    };
    // After a lost response the question may have been taken; sent as it was, it is not asked twice.
    const failure = app.failures.get(place);
    const unsure = failure?.error.code === "NETWORK" && looksAlike(failure.request, request);
    app.failures.clear(place);
    const pending = { ...(unsure ? failure.request : request), askedAt: Date.now() };
    this.#start(pending, !unsure && !given.messageId && !given.context);
    if (app.place === place) app.thread?.showLatest();
  }

  /** @param {string} place */
  sendDraft(place) {
    const { drafts, uploads } = this.app;
    if (!this.busy(place)) this.ask(place, drafts.take(place).trim(), { files: uploads.take(place) });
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

  /** @param {Pending} pending @param {boolean} [readPage] Whether to bring its context up to date first. */
  async #start(pending, readPage) {
    const { origin } = pending;
    pending.replaces = this.pending.get(origin);
    this.pending.set(origin, pending);
    this.app.calls.claim(pending);
    this.save();
    try {
      if (readPage) {
        Object.assign(pending, await this.app.context.forQuestion());
        this.save();
      }
      const reply = await send(this.app.client, pending);
      this.pending.delete(origin);
      this.#watch(
        Object.assign(pending, {
          replyId: reply.id,
          conversationId: reply.conversationId,
          notices: reply.notices,
        }),
      );
      if (this.app.place === origin && !isConversation(origin)) this.app.enter(reply.conversationId);
      if (pending.stopping) this.stop(pending);
    } catch (error) {
      if (pending.replaces) this.pending.set(origin, pending.replaces);
      else this.pending.delete(origin);
      let failure = expected(error);
      if (pending.model && !failure.retryable) await this.app.models.refresh();
      if (pending.model && this.app.models.lacks(pending.model)) {
        const message = `“${pending.model}” is no longer available. Try again asks another model.`;
        [failure, pending.model] = [
          new JazzError({ code: failure.code, message, retryable: true }),
          undefined,
        ];
      }
      // A refused token has a notice of its own.
      this.app.failures.add(origin, pending, failure.code === "UNAUTHENTICATED" ? null : failure);
      this.app.refresh();
    }
    this.save();
  }

  /** @param {Pending} pending */
  #watch(pending) {
    const { replyId = "", conversationId = "" } = pending;
    /** @type {string | null} */
    let after = null;
    pending.parts = [];
    this.#seen.add(replyId);
    this.pending.get(conversationId)?.unwatch?.();
    this.pending.set(conversationId, pending);
    setTimeout(() => {
      pending.slow = true;
      this.app.redraw();
    }, SLOW_MS);
    pending.unwatch = this.app.socket.subscribe({
      query: REPLY_EVENTS,
      variables: () => ({ id: replyId, after }),
      next: ({ replyEvents: event }) => {
        [pending.parts, after] = [applyEvent(pending.parts ?? [], event), event.cursor];
        if (event.reply && event.reply.status !== "WAITING") return this.#end(pending, event.reply);
        pending.waits = Boolean(event.reply);
        this.app.calls.follow(pending);
        if (event.reply) this.app.calls.mention(pending);
        this.app.redraw();
      },
      fail: (error) => this.#endUnwatched(pending, error),
    });
  }

  /** The reply cannot be watched, as when the server has forgotten it after a day. Its conversation says how it went.
   * @param {Pending} pending @param {Refusal} error */
  async #endUnwatched(pending, error) {
    const { app } = this;
    pending.unwatch?.();
    let conversation;
    try {
      ({ conversation } = await app.client.query(THREAD, {
        id: pending.conversationId,
        last: LATEST_MESSAGES,
      }));
    } catch (failure) {
      expected(failure);
      if (!app.stopped) setTimeout(() => this.#watch(pending), SLOW_MS);
      return;
    }
    const messages = conversation?.messages.nodes ?? [];
    const stored = messages.some(({ id, text }) => id === pending.messageId || text === pending.question);
    if (stored) {
      if (app.thread && app.place === conversation?.id) app.thread.conversation = conversation;
      this.#forget(pending);
    } else {
      const shown = error.code === "NOT_FOUND" ? null : error;
      this.#end(pending, { status: "FAILED", error: shown, conversation, messages: [] });
    }
  }

  /** @param {Pending} pending @param {Omit<Outcome, "error"> & {error: Refusal | null}} outcome */
  #end(pending, { status, error, conversation, messages }) {
    const { app } = this;
    const { replyId, conversationId = "", origin } = pending;
    const thread = app.thread?.id === conversationId ? app.thread : null;
    const replaced = this.pending.get(conversationId)?.replaces === pending;
    this.#forget(pending);
    app.calls.rescueReasons();
    if (messages.length) {
      if (thread && conversation) thread.conversation = conversation;
      thread?.put(messages);
      if (!pending.messageId) thread?.viewKeys.set(messages[messages.length - 1].id, viewKey(pending));
      if (conversation?.state === "ACTIVE" && !conversation.pinned) app.recent.putFirst(conversation);
      if (thread && messages.at(-1)?.text)
        app.announce(`${app.assistants.name(pending.assistant)} answered: ${messages.at(-1)?.text}`);
    } else if (pending.editOf && pending.stopping && status === "CANCELLED") {
      this.#undoEdit(pending, pending.editOf);
    } else if (!replaced) {
      const place = conversation ? conversationId : app.failures.leave(conversationId, origin);
      for (const reason of pending.reasons ?? []) app.drafts.append(place, reason);
      if (pending.stopping) app.toast("Stopped before any of the answer was written.");
      // A tab that only watched learns of a failure from the overview.
      if (pending.key || pending.stopping) app.failures.add(place, pending, error);
      if (pending.key && error && app.place !== place) app.failures.mention(place);
    }
    app.emit("jazz-reply", { replyId, conversationId, status });
  }

  /** The fork was made only to ask the edit, so it goes, and the editor opens again.
   * @param {Pending} pending @param {NonNullable<Request["editOf"]>} original */
  #undoEdit({ conversationId: fork = "", question }, { conversationId, messageId }) {
    const { app } = this;
    app.drafts.set(editKey(conversationId, messageId), question);
    app.moveDraft(fork, conversationId);
    if (app.place === fork) app.navigate(conversationRoute(conversationId), "replace");
    app.toast("Stopped before any of the answer was written.");
    app.attempt(() => app.change("Conversation", DELETE, { ids: [fork] }));
  }

  /** @param {Pending} pending */
  #forget(pending) {
    pending.unwatch?.();
    const { conversationId = "" } = pending;
    const latest = this.pending.get(conversationId);
    if (latest === pending) this.pending.delete(conversationId);
    else if (latest?.replaces === pending) latest.replaces = undefined;
    this.endings++;
    this.app.catchUp({ type: "Reply" }, { type: "Conversation", id: conversationId });
    this.save();
  }

  /** Saves what this tab asked, for after a reload. */
  save() {
    const asked = [...this.pending.values()].filter(({ key }) => key);
    this.app.storage.write("requests", asked.map(requestOf));
    this.app.redraw();
  }
}
