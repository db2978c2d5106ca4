// A request for a reply: what goes with the question, and how it is sent.

import { expected, JazzError } from "../../api/client.js";
import { CONTEXT, REGENERATE, REPLY_START } from "../../api/documents.js";
import { routeOf } from "../route.js";

/** @import { StoredFile } from "#schema" */
/** @import { Client } from "../../api/client.js" */
/** @import { ContextItem } from "./context.js" */

/**
 * @typedef {object} Request
 * @property {string} origin The place that it was asked from.
 * @property {string} question
 * @property {string | null} [messageId] The answer being regenerated.
 * @property {ContextItem[]} [context]
 * @property {string} [contextOf] The reply or message that has the texts, where `context` has only labels.
 * @property {ContextItem[]} [page] All that the page gave when it was asked, with what the person left out.
 * @property {{conversationId: string, messageId: string}} [editOf] The question that it rewords, in a fork made for it.
 * @property {string[]} [reasons] Why the person denied its calls.
 * @property {StoredFile[]} [files]
 * @property {string} [model]
 * @property {string} [assistant]
 * @property {string} [locale]
 * @property {string} [about] The key of the host's thread that it concerns. The page's tools run only there.
 * @property {import("./page-tools.js").Declaration[]} [tools]
 * @property {string} [key] Set if this tab asked.
 * @property {number} [askedAt]
 * @property {string} [replyId]
 * @property {string} [conversationId]
 */

const CONTEXT_GONE = "What this question was sent with is no longer stored. Send it again from here.";

/** Leaves out the state of its reply, so that it can be saved. @param {Request} request @returns {Request} */
export function requestOf(request) {
  const { origin, question, messageId, context, contextOf, files, model, tools } = request;
  const { key, askedAt, replyId, conversationId, page, editOf, reasons, assistant, locale, about } = request;
  const asked = { origin, question, messageId, context, contextOf, files, model, tools, assistant, locale };
  return { ...asked, key, askedAt, replyId, conversationId, page, editOf, reasons, about };
}

/** Lists carry only labels, as the texts are long. @param {Client} client @param {string} id A reply's or a question's.
 * @returns {Promise<ContextItem[] | undefined>} */
export async function storedContext(client, id) {
  const { node } = await client.query(CONTEXT, { id });
  return node && "context" in node ? node.context : undefined;
}

/** @param {Client} client @param {Request} request */
export async function send(client, request) {
  const { origin, question, messageId, model, assistant, locale, tools, key = "" } = request;
  const { page, id, threadKey } = routeOf(origin);
  const place = page === "conversation" ? { conversationId: id } : { projectId: id, threadKey };
  const subject = messageId
    ? { messageId }
    : {
        question,
        ...place,
        fileIds: request.files?.map(({ id }) => id),
        context: await contextFor(client, request),
      };
  const input = { ...subject, model, assistant, tools, canApprove: true, idempotencyKey: key };
  const document = messageId ? REGENERATE : REPLY_START;
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  const hints = new Map(Object.entries({ timeZone, locale }));
  for (;;) {
    try {
      return (await client.mutateOnce(document, { ...input, ...Object.fromEntries(hints) })).reply;
    } catch (error) {
      // The server may not know the browser's zone or the page's language, which the person could do nothing about.
      if (!expected(error).field?.some((name) => hints.delete(name))) throw error;
    }
  }
}

/** @param {Client} client @param {Request} request */
async function contextFor(client, { context, contextOf }) {
  if (!context?.length || !contextOf) return context;
  const stored = await storedContext(client, contextOf);
  if (!stored) throw new JazzError({ code: "NOT_FOUND", message: CONTEXT_GONE });
  return stored;
}
