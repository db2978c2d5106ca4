// What can be done to a message.

import { idempotencyKey } from "../../api/client.js";
import { FEEDBACK_SET, FORK, VERSION_CHOOSE, VERSIONS } from "../../api/documents.js";
import { conversationRoute } from "../../state/route.js";
import { field } from "../../ui/controls.js";
import { initially, openDialog } from "../../ui/dialog.js";
import { h } from "../../ui/dom.js";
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
  return app.attempt(async () => {
    const input = { messageId, version, includeMessage: !question, idempotencyKey: idempotencyKey() };
    const { conversation } = await app.client.mutateOnce(FORK, input).finally(() => (app.forking = false));
    app.navigate(conversationRoute(conversation.id));
    focusComposer(app);
    if (question)
      app.replies.ask(conversation.id, question, { context, files, contextOf: messageId, editOf });
    app.catchUp({ type: "Conversation" });
  });
}

/** @param {Thread} thread @param {import("../../api/client.js").Mutation<{message: Message | null}>} document @param {object} variables */
async function changeMessage(thread, document, variables) {
  await thread.update((await thread.app.client.mutate(document, variables)).message);
}

/** Pressing the rating that is already given clears it; the other one keeps the comment.
 * @param {Thread} thread @param {Message} message @param {"UP" | "DOWN"} rating */
export async function rate(thread, { id, version, feedback }, rating) {
  const { app } = thread;
  /** @param {object} given */
  const set = (given) => app.attempt(() => changeMessage(thread, FEEDBACK_SET, { id, version, ...given }));
  if (feedback?.rating !== rating) await set({ rating, comment: feedback?.comment });
  else if ((await set({ rating: null })) && feedback.comment)
    app.toast("Your rating and comment were removed.", { label: "Undo", run: () => set(feedback) });
}

/** @param {Thread} thread @param {Message} message */
export function comment(thread, { id, version, feedback }) {
  openDialog(thread.app, {
    title: feedback?.rating === "UP" ? "What was good about it?" : "What went wrong?",
    subject: `${id}:${version}`,
    body: () =>
      field(
        "Comment",
        h("textarea", { name: "comment", rows: 4, ...initially(feedback?.comment) }),
        "Administrators see totals only, never your comment or the conversation.",
      ),
    action: "Save",
    submit: ({ comment }) =>
      changeMessage(thread, FEEDBACK_SET, { id, version, rating: feedback?.rating, comment }),
  });
}

/** @param {Thread} thread @param {Message} message @param {number} version @param {boolean} choose Otherwise it is only looked at. */
export function showVersion(thread, { id }, version, choose) {
  return thread.app.attempt(async () => {
    if (choose) return changeMessage(thread, VERSION_CHOOSE, { id, version });
    const { node } = await thread.app.client.query(VERSIONS, { id });
    const versions = node && "versions" in node ? node.versions : [];
    const wanted = versions.find((each) => each.version === version);
    if (wanted) thread.previews.set(id, wanted);
  });
}
