// What can be done to a message.

import { idempotencyKey } from "../../api/client.js";
import { EVIDENCE, FEEDBACK_SET, FORK, VERSION_CHOOSE, VERSIONS } from "../../api/documents.js";
import { storedContext } from "../../state/asking/request.js";
import { conversationRoute } from "../../state/route.js";
import { field } from "../../ui/controls.js";
import { initially, openDialog } from "../../ui/dialog.js";
import { isolated } from "../../ui/direction.js";
import { h } from "../../ui/dom.js";
import { count } from "../../ui/format.js";
import { focusComposer } from "../focus.js";
import { placeOf } from "./citations.js";

/** @import { Evidence, Message, StoredFile } from "#schema" */
/** @import { App } from "../../state/app.js" */
/** @import { ContextItem } from "../../state/asking/context.js" */
/** @import { Thread } from "../../state/history/thread.js" */

const EXTENTS = {
  WHOLE: "was given whole.",
  PASSAGES: "was too long: only some passages were given, and the rest was left out.",
  LEFT_OUT: "was left out, for lack of room or because the model cannot see images.",
};
const NO_EVIDENCE =
  "There is no record, because this answer was copied, imported or written by another assistant.";

/** Forks from that version of an answer. Given a question, forks just before the message and asks that instead.
 * @param {App} app @param {string} messageId @param {{version?: number, question?: string, context?: ContextItem[], files?: StoredFile[]}} [options] */
export async function fork(app, messageId, { version, question, context, files } = {}) {
  if (app.forking) return false;
  app.forking = true;
  return app.attempt(async () => {
    const input = { messageId, version, includeMessage: !question, idempotencyKey: idempotencyKey() };
    const { conversation } = await app.client.mutateOnce(FORK, input).finally(() => (app.forking = false));
    app.navigate(conversationRoute(conversation.id));
    focusComposer(app);
    if (question) app.replies.ask(conversation.id, question, { context, files, contextOf: messageId });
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

/** @param {Thread} thread @param {Message} message */
export function showEvidence({ app, messages }, message) {
  const question = messages[messages.indexOf(message) - 1];
  return app.attempt(async () => {
    const [{ node }, context] = await Promise.all([
      app.client.query(EVIDENCE, { id: message.id }),
      question?.context.length ? storedContext(app.client, question.id) : [],
    ]);
    const evidence = node && "evidence" in node && node.evidence;
    const body = () => (evidence ? evidenceView(evidence, context ?? []) : h("p", {}, NO_EVIDENCE));
    openDialog(app, { title: "How this answer was made", body });
  });
}

/** @param {Evidence} evidence @param {ContextItem[]} context */
function evidenceView(evidence, context) {
  const { model, instruction, messageIds, toolNames } = evidence;
  const earlier = messageIds.length ? `, ${count(messageIds.length, "earlier message")}` : "";
  /** Focusable, so that the dialog opens at its top and scrolls by keyboard. @param {string} [text] */
  const quote = (text) => h("blockquote.instruction", { tabindex: 0 }, text);
  const tools = toolNames.map((name) => h("li.chip", {}, h("code.clip", { title: name }, name)));
  return [
    h("p", {}, h("strong", {}, model), ` was given your question${earlier} and this instruction:`),
    quote(instruction),
    sourceNotes(evidence).map((note) => h("p", {}, note)),
    context.map(({ label, text }) => [
      h("p", {}, "From the page, ", h("strong", {}, h("bdi", {}, label)), ":"),
      quote(text),
    ]),
    tools.length > 0 && [
      h("p", {}, `It was offered ${count(tools.length, "tool")}:`),
      h("ul.chips", { "aria-label": "Tools offered" }, tools),
    ],
  ];
}

/** @param {Evidence} evidence */
function sourceNotes({ recalledMessageCount: recalled, omittedMessageCount: omitted, files, passages }) {
  const places = [...new Set(passages.map(placeOf))].map(isolated).join("; ");
  return [
    recalled && `Recalled from earlier in the conversation: ${count(recalled, "message")}.`,
    omitted && `Left out: ${count(omitted, "earlier message")}.`,
    ...files.map(({ file, extent }) => `${file ? isolated(file.name) : "A deleted file"} ${EXTENTS[extent]}`),
    places && `It was given ${count(passages.length, "passage")}, from: ${places}.`,
  ].filter(Boolean);
}
