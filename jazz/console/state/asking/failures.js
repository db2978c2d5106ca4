// Questions that were not answered. Each goes back to its composer if that is empty; otherwise it waits
// above the composer, so that two texts are never sent as one.

import { isConversation, placeOf, routeOf, threadRoute } from "../route.js";
import { requestOf } from "./request.js";

/** @import { Reply } from "#schema" */
/** @import { Refusal } from "../../api/client.js" */
/** @import { Request } from "./request.js" */

/**
 * @typedef {object} Failure
 * @property {Refusal} error
 * @property {Request} request
 * @property {boolean} waiting Its question has not been put in the composer.
 */

const NOT_ANSWERED = { code: "NOT_ANSWERED", message: "This question was not answered.", retryable: true };

export class Failures {
  /** @type {Map<string, Failure>} */
  #byPlace = new Map();
  /** The person's latest replies, newest first. @type {Reply[]} */
  #recent = [];
  /** Failed replies that were retried or dismissed, in this tab or another. @type {Set<string>} */
  #handled = new Set();

  /** @param {import("../app.js").App} app */
  constructor(app) {
    this.app = app;
  }

  resume() {
    this.#byPlace = new Map(this.app.storage.read("failures"));
  }

  places() {
    return [...this.#byPlace.keys()];
  }

  /** @param {string} place */
  get(place) {
    return this.#byPlace.get(place);
  }

  /** Without an error, as after Stop, the question just returns to an empty composer.
   * @param {string} place @param {Request} request @param {Refusal | null} error */
  add(place, request, error) {
    const { drafts } = this.app;
    const { messageId } = request;
    this.clear(place);
    const waiting = !messageId && !["", request.question].includes(drafts.get(place).trim());
    if (!messageId && !waiting) this.#handBack(place, request);
    if (!error && !waiting) return;
    const { code, message, retryable } = error ?? NOT_ANSWERED;
    const failure = { error: { code, message, retryable }, waiting };
    this.#set(place, { ...failure, request: requestOf(request) });
  }

  /** A first question left no conversation, so the person and what they typed go back to where it was asked.
   * @param {string} conversationId @param {string} origin @returns {string} That place. */
  leave(conversationId, origin) {
    const { app } = this;
    const place = isConversation(origin) ? "new" : origin;
    app.moveDraft(conversationId, place);
    if (app.place === conversationId) app.navigate(routeOf(place), "replace");
    return place;
  }

  /** Asks the failed question alone, with the context that it had. Anything else in the composer stays there. @param {string} place */
  retry(place) {
    const failure = this.get(place);
    if (!failure || this.app.replies.busy(place)) return;
    this.#removeQuestion(place, failure);
    const { question, messageId, context = [], contextOf, files, model } = failure.request;
    // A question goes to the model that is picked now, which may be the person's way round the failure.
    this.app.replies.ask(place, question, messageId ? { messageId, model } : { context, contextOf, files });
  }

  /** Removes the error, and leaves the question in the composer. @param {string} place */
  clear(place) {
    const failure = this.#take(place);
    if (failure?.waiting) this.#handBack(place, failure.request);
  }

  /** @param {string} place */
  dismiss(place) {
    const failure = this.#take(place);
    if (!failure?.waiting) return;
    const run = () => this.add(place, { ...failure.request, replyId: undefined }, failure.error);
    this.app.toast("The question was discarded.", { label: "Undo", run });
  }

  /** The person has gone on in another tab. @param {string} place @param {string[]} questions What they asked since. */
  supersede(place, questions) {
    const failure = this.get(place);
    if (!failure) return;
    // The tab where it was typed keeps the question, unless it has been asked again.
    if (!failure.request.key || questions.includes(failure.request.question))
      this.#removeQuestion(place, failure);
    this.clear(place);
  }

  /** Shows what failed while this tab was away, and drops what has been dealt with elsewhere.
   * @param {Reply[]} [recent] */
  sync(recent = this.#recent) {
    const { app } = this;
    this.#recent = recent;
    for (const id of app.storage.readShared("handled")) this.#handled.add(id);
    this.#recover();
    for (const [place, failure] of this.#byPlace) {
      const { request, error } = failure;
      if (request.replyId && this.#isSuperseded(request.replyId, Boolean(request.key))) {
        const questions = this.#after(request.replyId).map(({ question }) => question);
        this.supersede(place, questions);
      } else if (error.code === "AI_DISABLED" || error.code === app.overview.refusal?.code) {
        // The composer says so itself, and only for as long as it is true.
        if (failure.waiting) this.#set(place, { ...failure, error: NOT_ANSWERED });
        else this.clear(place);
      }
    }
  }

  /** Points to a failure that is not on the open page, if there is one. */
  mentionUnseen() {
    const shown = this.get(this.app.place)?.request.replyId;
    const reply = this.#unanswered().find(({ id }) => id !== shown);
    if (reply && this.#placeOf(reply) !== this.app.place) this.mention(this.#placeOf(reply));
  }

  /** @param {string} place */
  mention(place) {
    const { app } = this;
    app.toast("A question was not answered.", { label: "Show", run: () => app.navigate(routeOf(place)) });
  }

  /** @param {string} place @param {Request} request */
  #handBack(place, { question, files }) {
    this.app.drafts.prepend(place, question);
    this.app.uploads.putBack(place, files);
  }

  #recover() {
    const { app } = this;
    for (const reply of this.#unanswered()) {
      const { id: replyId, question, context, files, conversationId, error } = reply;
      const place = this.#placeOf(reply);
      const opened = place !== conversationId && app.place === conversationId;
      if (opened) this.leave(conversationId, place);
      const known = [...this.#byPlace.values()].some(({ request }) => request.replyId === replyId);
      const free = app.place === place && !this.get(place) && !app.replies.pending.has(place);
      const request = { origin: place, question, context, files, contextOf: replyId, replyId };
      if (known || !(opened || free)) continue;
      if (reply.assistantKey) app.assistants.choose(place, reply.assistantKey);
      this.add(place, request, error);
    }
  }

  #unanswered() {
    return this.#recent.filter(
      ({ id, status, regeneratedMessageId, conversationId }) =>
        status === "FAILED" &&
        !regeneratedMessageId &&
        !this.#isSuperseded(id) &&
        !this.app.replies.pending.has(conversationId),
    );
  }

  /** @param {Reply} reply */
  #placeOf({ conversation, project, threadKey }) {
    return conversation?.id ?? (project && !threadKey ? project.id : placeOf(threadRoute(threadKey)));
  }

  /** @param {string} replyId */
  #after(replyId) {
    const position = this.#recent.findIndex(({ id }) => id === replyId);
    return this.#recent.slice(0, Math.max(0, position));
  }

  /** @param {string} replyId @param {boolean} [askedHere] This tab saw what came next, and need not infer it. */
  #isSuperseded(replyId, askedHere) {
    const failed = this.#recent.find(({ id }) => id === replyId);
    /** It began a conversation from the same place. @param {Reply} later */
    const rewords = ({ conversation, project }) =>
      project?.id === failed?.project?.id &&
      Date.parse(conversation?.createdAt ?? "") >= Date.parse(failed?.createdAt ?? "");
    /** @param {Reply} later */
    const follows = (later) =>
      failed?.conversation
        ? later.conversationId === failed.conversationId
        : later.threadKey === failed?.threadKey &&
          (later.question === failed?.question || (!askedHere && rewords(later)));
    return this.#handled.has(replyId) || this.#after(replyId).some(follows);
  }

  /** @param {string} place @param {Failure} failure */
  #removeQuestion(place, failure) {
    failure.waiting = false;
    this.app.uploads.take(place, failure.request.files ?? []);
    if (this.app.drafts.get(place).trim() === failure.request.question) this.app.drafts.take(place);
  }

  /** @param {string} place */
  #take(place) {
    const failure = this.get(place);
    if (!failure) return undefined;
    const { replyId } = failure.request;
    if (replyId && !this.#handled.has(replyId)) {
      this.#handled.add(replyId);
      this.app.storage.addShared("handled", replyId);
    }
    this.#set(place, null);
    return failure;
  }

  /** @param {string} place @param {Failure | null} failure */
  #set(place, failure) {
    if (failure) this.#byPlace.set(place, failure);
    else this.#byPlace.delete(place);
    this.app.storage.write("failures", [...this.#byPlace]);
    this.app.redraw();
  }
}
