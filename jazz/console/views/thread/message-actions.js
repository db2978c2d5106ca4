// What can be done to a message.

import { idempotencyKey } from "../../api/client.js";
import { FORK, VERSION_CHOOSE, VERSIONS } from "../../api/documents.js";
import { conversationRoute } from "../../state/route.js";
import { focusComposer } from "../focus.js";

/** @import { Message, StoredFile } from "#schema" */
/** @import { App } from "../../state/app.js" */
/** @import { ContextItem } from "../../state/asking/context.js" */
/** @import { Thread } from "../../state/history/thread.js" */

/** Forks from that version of an answer. Given a question, forks just before the message and asks that instead.
 * @param {App} app @param {string} messageId @param {{version?: number, question?: string, context?: ContextItem[], files?: StoredFile[]}} [options] */
export async function fork(app, messageId, { version, question, context, files } = {}) {
  if (app.forking) return false;
  app.forking = true;
  const editOf = { conversationId: app.place, messageId };
  // Read now, since the host may have gone to another record by the time the fork is made.
  const asked = { context, files, editOf, assistant: app.assistants.key, about: app.about };
  return app.attempt(async () => {
    const input = { messageId, version, includeMessage: !question, idempotencyKey: idempotencyKey() };
    const { conversation } = await app.client.mutateOnce(FORK, input).finally(() => (app.forking = false));
    const show = () => {
      app.navigate(conversationRoute(conversation.id));
      focusComposer(app);
    };
    if (app.place === editOf.conversationId) show();
    else app.toast("Your fork is ready.", { label: "Show", run: show });
    if (question) app.replies.ask(conversation.id, question, { ...asked, contextOf: messageId });
    app.catchUp({ type: "Conversation" });
  });
}

/** @param {Thread} thread @param {Message} message @param {number} version @param {boolean} choose Otherwise it is only looked at. */
export function showVersion(thread, { id }, version, choose) {
  return thread.app.attempt(async () => {
    if (choose)
      return thread.update((await thread.app.client.mutate(VERSION_CHOOSE, { id, version })).message);
    const { node } = await thread.app.client.query(VERSIONS, { id });
    const versions = node && "versions" in node ? node.versions : [];
    const wanted = versions.find((each) => each.version === version);
    if (wanted) thread.previews.set(id, wanted);
  });
}
