// What an answer was made from, and what it had to do without.

import { EVIDENCE } from "../../api/documents.js";
import { storedContext } from "../../state/asking/request.js";
import { openDialog } from "../../ui/dialog.js";
import { directed, isolated } from "../../ui/direction.js";
import { h } from "../../ui/dom.js";
import { count } from "../../ui/format.js";
import { icon } from "../../ui/icons.js";
import { unreadPages } from "../files.js";
import { passageView, placeOf } from "./citations.js";

/** @import { Evidence, Message, MessageVersion, ReplyNotice } from "#schema" */
/** @import { App } from "../../state/app.js" */
/** @import { ContextItem } from "../../state/asking/context.js" */
/** @import { Thread } from "../../state/history/thread.js" */

/** @type {Record<ReplyNotice, string>} */
const NOTICES = {
  PROJECT_UNAVAILABLE:
    "The project was no longer available, so this is not filed in it, and had none of its files or instructions.",
  TOOLS_UNAVAILABLE:
    "Some tools were unavailable for this answer, because their server could not be reached.",
};
const EXTENTS = {
  WHOLE: "was given whole.",
  PASSAGES: "was given in part.",
  LEFT_OUT: "was left out, for lack of room or because the model cannot see images.",
};
const NO_EVIDENCE =
  "There is no record, because this answer was copied, imported or written by another assistant.";

/** @param {ReplyNotice[]} [notices] */
export function noticeViews(notices = []) {
  return notices.map((notice) => h("p.call-note.notice", {}, icon("alert"), NOTICES[notice]));
}

/** @param {Thread} thread @param {Message} message @param {MessageVersion} shown */
export function showEvidence({ app, messages }, message, shown) {
  const question = messages[messages.indexOf(message) - 1];
  return app.attempt(async () => {
    const [{ node }, context] = await Promise.all([
      app.client.query(EVIDENCE, { id: message.id }),
      question?.context.length ? storedContext(app.client, question.id) : [],
    ]);
    const versions = node && "versions" in node ? node.versions : [];
    const { evidence } = versions.find(({ version }) => version === shown.version) ?? {};
    const body = () =>
      evidence
        ? [evidenceView(evidence, context ?? []), passagesView(app, evidence, shown)]
        : h("p", {}, NO_EVIDENCE);
    openDialog(app, { title: "How this answer was made", body });
  });
}

/** @param {Evidence} evidence @param {ContextItem[]} context */
function evidenceView(evidence, context) {
  const { models, instruction, messageIds, toolNames } = evidence;
  const earlier = messageIds.length ? `, ${count(messageIds.length, "earlier message")}` : "";
  /** Focusable, so that the dialog opens at its top and scrolls by keyboard. @param {string} [text] */
  const quote = (text) => h("blockquote.instruction", { tabindex: 0 }, text);
  const tools = toolNames.map((name) => h("li.chip", {}, h("code.clip", { title: name }, name)));
  return [
    h(
      "p",
      {},
      h("strong", {}, models.join(", then ")),
      ` was given your question${earlier} and this instruction:`,
    ),
    quote(instruction),
    noticeViews(evidence.notices),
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
function sourceNotes({ recalledMessageCount: recalled, omittedMessageCount: omitted, files, resultsCut }) {
  return [
    recalled && `Recalled from earlier in the conversation: ${count(recalled, "message")}.`,
    omitted && `Left out: ${count(omitted, "earlier message")}.`,
    ...files.map(
      ({ file, extent }) =>
        `${file ? isolated(file.name) : "A deleted file"} ${EXTENTS[extent]} ${file ? unreadPages(file) : ""}`,
    ),
    resultsCut && "Some tool results were cut, for lack of room.",
  ].filter(Boolean);
}

/** @param {App} app @param {Evidence} evidence @param {MessageVersion} shown */
function passagesView(app, { passages }, { citations }) {
  const opening = passages.map((source) => {
    const cited = citations.some(({ number }) => number === source.number);
    const badge = h(
      "span.badge",
      { class: cited && "good" },
      cited ? `Cited as [${source.number}]` : "Not cited",
    );
    const summary = h("summary", {}, icon("right"), directed("span.clip", placeOf(source)), badge);
    return h("details.disclosure.passage", {}, summary, passageView(app, source.passage));
  });
  return (
    passages.length > 0 &&
    h("div", {}, h("p", {}, `It was given ${count(passages.length, "passage")}:`), opening)
  );
}
