// Answers to the tool calls that a reply waits for: the person's, and the page's.
// Which handlers this tab may run is kept in memory alone, so a reload or a duplicated tab runs none again.

import { expected, explain, idempotencyKey } from "../../api/client.js";
import { CALL_APPROVE, CALL_COMPLETE, CALL_DENY } from "../../api/documents.js";
import { conversationRoute } from "../route.js";
import { hasMovedOn } from "./context.js";
import { runTool } from "./page-tools.js";
import { callsIn } from "./parts.js";
import { storedContext } from "./request.js";

/** @import { ToolCall } from "#schema" */
/** @import { ContextItem } from "./context.js" */
/** @import { ToolOutcome } from "./page-tools.js" */
/** @import { Pending } from "./replies.js" */

/**
 * @typedef {object} Handling What this tab has done about a call.
 * @property {boolean} [neededApproval]
 * @property {boolean} [mentioned]
 * @property {string} [key] Of this tab's approval.
 * @property {boolean} [ours] This tab is the one to run it.
 * @property {{asked: ContextItem[], now: ContextItem[]}} [moved] The page had moved on, so it was held back.
 * @property {boolean} [anyway] The person has said to run it on that page.
 * @property {boolean} [started] Its handler was called.
 * @property {boolean} [busy] An answer is being made or sent, or has been taken.
 * @property {ToolOutcome} [outcome] Kept until the server has it.
 * @property {string} [error] Why the last answer was not taken.
 */

const REASON = "reason:";
const SKIPPED = {
  result: "The page gave no result, and the person chose to go on without it.",
  isError: true,
};

/** The draft of a denial's reason. @param {Pending} pending @param {ToolCall} call */
export const reasonKey = (pending, call) => `${REASON}${pending.conversationId}:${call.id}`;

export class Calls {
  /** @type {Map<string, Handling>} */
  #handling = new Map();
  /** The index from which a reply's read-only calls are this tab's to run. @type {WeakMap<Pending, number>} */
  #oursFrom = new WeakMap();
  /** The reasons that are on their way to the server. @type {Set<string>} */
  #denying = new Set();

  /** @param {import("../app.js").App} app */
  constructor(app) {
    this.app = app;
  }

  /** @param {Pick<ToolCall, "id">} call */
  handling({ id }) {
    const handling = this.#handling.get(id) ?? {};
    this.#handling.set(id, handling);
    return handling;
  }

  /** @param {ToolCall} call */
  toolFor({ name }) {
    return this.app.host.tools().find((tool) => tool.name === name);
  }

  /** Whether the host now shows another record than the one that a reply is about. @param {Pending} pending */
  isElsewhere({ about }) {
    return Boolean(about) && about !== this.app.host.threadKey();
  }

  /** Whether it will get no further unless the person does something, here or in another tab. @param {ToolCall} call */
  needsPerson(call) {
    return call.status.startsWith("AWAITING_") && !this.handling(call).busy;
  }

  /** @param {Pending} [pending] */
  holdUp(pending) {
    return !pending?.stopping && callsIn(pending?.parts).some((call) => this.needsPerson(call));
  }

  /** Makes the read-only calls that are yet to come this tab's. @param {Pending} pending */
  claim(pending) {
    if (!this.#oursFrom.has(pending)) this.#oursFrom.set(pending, pending.parts?.length ?? 0);
  }

  /** Runs after each of a reply's events. @param {Pending} pending */
  follow(pending) {
    const from = this.#oursFrom.get(pending) ?? Infinity;
    for (const call of callsIn(pending.parts?.slice(from))) {
      const handling = this.handling(call);
      if (call.status === "AWAITING_APPROVAL") handling.neededApproval = true;
      // One that needed approval belongs to the tab that gave it, even if this one never saw it wait.
      const readOnly = pending.tools?.some(({ name, readOnly }) => name === call.name && readOnly);
      if (call.status !== "AWAITING_RESULT" || handling.neededApproval || !readOnly) continue;
      if (!handling.ours) this.run(pending, call);
    }
  }

  /** Tells of new approval cards, which never take the focus. @param {Pending} pending */
  mention(pending) {
    const { app } = this;
    const unmentioned = callsIn(pending.parts).filter(
      (call) => call.status === "AWAITING_APPROVAL" && !this.handling(call).mentioned,
    );
    if (!unmentioned.length) return;
    for (const call of unmentioned) this.handling(call).mentioned = true;
    const { conversationId = "" } = pending;
    const show = { label: "Show", run: () => app.navigate(conversationRoute(conversationId)) };
    const name = app.assistants.name(pending.assistant);
    if (app.place !== conversationId) app.toast(`${name} is waiting for your approval.`, show);
    else app.announce(`${name} asks for your approval: ${unmentioned.map(({ title }) => title).join(", ")}.`);
  }

  /** @param {Pending} pending @param {ToolCall} call */
  async approve(pending, call) {
    const handling = this.handling(call);
    if (pending.key) this.claim(pending); // The tab that asked, after a reload.
    const answer = await this.#answer(call, async () => {
      if (call.server === null && !(await this.#contextFor(pending, call))) return null;
      handling.neededApproval = true;
      handling.key ??= idempotencyKey();
      return this.app.client.mutateAgainIfLost(CALL_APPROVE, { id: call.id, idempotencyKey: handling.key });
    });
    if (!answer || call.server !== null) return Boolean(answer);
    const awaited = callsIn(answer.reply.parts).some(
      ({ id, status }) => id === call.id && status === "AWAITING_RESULT",
    );
    [handling.busy, handling.key] = [false, undefined];
    // Of two tabs that approve at once, the server tells one that it was first.
    if (awaited && !answer.alreadyAnswered) this.run(pending, call);
    this.app.redraw();
    return true;
  }

  /** What held a call back, while the page still shows that. @param {ToolCall} call */
  moved(call) {
    const { moved } = this.handling(call);
    return moved && !hasMovedOn(moved.now, this.app.context.offered, true) ? moved : undefined;
  }

  /** @param {Pending} pending @param {ToolCall} call */
  async deny(pending, call) {
    const { client, drafts } = this.app;
    const key = reasonKey(pending, call);
    const reason = drafts.get(key).trim() || null;
    const deny = async () => {
      const earlier = pending.reasons ?? [];
      if (reason) pending.reasons = [...earlier, reason]; // The reply may fail, even before this is answered.
      const answer = await client.mutateAgainIfLost(CALL_DENY, { id: call.id, reason }).catch((error) => {
        pending.reasons = earlier;
        throw error;
      });
      drafts.take(key);
      this.app.replies.save();
      return answer;
    };
    this.#denying.add(key);
    return Boolean(await this.#answer(call, deny).finally(() => this.#denying.delete(key)));
  }

  /** Sends the handler's result, or says that there is none. @param {ToolCall} call */
  async complete(call) {
    const handling = this.handling(call);
    const variables = { id: call.id, ...(handling.outcome ?? SKIPPED) };
    const answer = await this.#answer(call, () =>
      this.app.client.mutateAgainIfLost(CALL_COMPLETE, variables),
    );
    if (answer) handling.outcome = undefined;
    return Boolean(answer);
  }

  /** A reason that was typed for a call that has since been settled without it moves to the composer. */
  rescueReasons() {
    const { drafts, replies } = this.app;
    for (const key of drafts.keys()) {
      if (!key.startsWith(REASON) || this.#denying.has(key)) continue;
      const [, place] = key.split(":");
      const pending = replies.pending.get(place);
      const call = pending && callsIn(pending.parts).find((call) => reasonKey(pending, call) === key);
      if (pending && (!call || call.status === "AWAITING_APPROVAL")) continue;
      const text = drafts.take(key);
      if (text.trim()) drafts.append(place, text);
    }
  }

  /** Runs the page's handler for a call that is this tab's. @param {Pending} pending @param {ToolCall} call */
  async run(pending, call) {
    const handling = this.handling(call);
    handling.ours = true;
    if (handling.started) return false;
    const context = await this.#answer(call, () => this.#contextFor(pending, call));
    if (!context || this.app.stopped) return false;
    const tool = this.toolFor(call);
    handling.started = true;
    handling.outcome = await runTool(
      handling.neededApproval || tool?.readOnly ? tool : undefined,
      call.arguments,
      context,
    );
    handling.busy = false;
    return this.complete(call);
  }

  /** The question's context, or null if the page has moved on and the person has to be asked.
   * @param {Pending} pending @param {ToolCall} call */
  async #contextFor(pending, call) {
    const { app } = this;
    const handling = this.handling(call);
    const isStored = pending.contextOf || pending.messageId;
    const context =
      (isStored ? await storedContext(app.client, pending.replyId ?? "") : pending.context) ?? [];
    const [asked, now] = [pending.page ?? context, (await app.context.read()) ?? []];
    const tool = this.toolFor(call);
    if (this.isElsewhere(pending)) {
      handling.busy = false;
      return null;
    }
    if (!tool || !hasMovedOn(asked, now, !tool.readOnly)) return context;
    if (handling.anyway && handling.moved && !hasMovedOn(handling.moved.now, now, true)) return context;
    Object.assign(handling, { moved: { asked, now }, anyway: false, busy: false });
    return null;
  }

  /** Gives the payload, or null if the answer was not taken. @param {ToolCall} call @param {() => Promise<any>} send */
  async #answer(call, send) {
    const handling = this.handling(call);
    if (handling.busy) return null;
    [handling.busy, handling.error] = [true, ""];
    this.app.redraw();
    try {
      return await send();
    } catch (error) {
      const { code } = expected(error); // A refused token has a notice of its own.
      [handling.busy, handling.error] = [false, code === "UNAUTHENTICATED" ? "" : explain(error)];
      // The card is about to go, and its message with it.
      if (code === "CONFLICT") this.app.toast(handling.error);
      this.app.overview.refresh();
      return null;
    } finally {
      this.app.redraw();
    }
  }
}
