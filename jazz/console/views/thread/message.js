import { callsIn } from "../../state/asking/parts.js";
import { projectOf, viewKey } from "../../state/asking/replies.js";
import { editKey } from "../../state/drafts.js";
import { button, copyButton, iconButton, singleClick } from "../../ui/controls.js";
import { direction, isolated, withNumbers } from "../../ui/direction.js";
import { h, render } from "../../ui/dom.js";
import { dateTime, when } from "../../ui/format.js";
import { icon } from "../../ui/icons.js";
import { menuButton } from "../../ui/menu.js";
import { questionBox, questionLength } from "../composer/composer.js";
import { contextLabels } from "../composer/context.js";
import { attachedFiles } from "../files.js";
import { focus, focusComposer } from "../focus.js";
import { comment, rate } from "../quality/rating.js";
import { citing, sourceChips } from "./citations.js";
import { noticeViews, showEvidence } from "./evidence.js";
import { fork, showVersion } from "./message-actions.js";
import { partViews } from "./parts.js";

/** @import { Message } from "#schema" */
/** @import { App } from "../../state/app.js" */
/** @import { Pending } from "../../state/asking/replies.js" */
/** @import { Thread } from "../../state/history/thread.js" */
/** @import { Child, Props } from "../../ui/dom.js" */

const SLOW_NOTE = "The model is taking a while to begin. You can leave this page; the answer will be here.";

/** Stored and streaming turns share this frame, so that nothing moves when one becomes the other.
 * @param {"question" | "answer"} kind @param {Props} props @param {Child} content @param {Child} [footer] */
function turn(kind, props, content, footer) {
  const label = kind === "question" ? "Question" : "Answer";
  return h(
    `article.turn.${kind}`,
    { "aria-label": label, ...props },
    content,
    h("div.turn-foot", {}, footer),
  );
}

/** Opaque, so that a search's mark in it outlasts a redraw. @param {string} text */
function bubble(text) {
  /** @param {HTMLElement} element */
  const updated = (element) => {
    if (element.textContent === text) return;
    element.replaceChildren();
    render(element, withNumbers(text));
  };
  return h("p.bubble", { dir: direction(text), opaque: true, updated });
}

/** @param {App} app @param {Pending} pending @param {string} key */
function growingAnswer(app, pending, key) {
  const { parts = [], slow } = pending;
  const shared = Boolean(projectOf(app, app.thread?.conversation ?? null, pending)?.shared);
  const views = partViews(parts, { app, pending, shared });
  const notices = noticeViews(pending.notices);
  // Screen readers may hold back what is busy, and a card has to be read.
  if (app.calls.holdUp(pending)) return turn("answer", { key }, [notices, views]);
  const thinking = h(
    "div.thinking",
    { role: "img", "aria-label": `${app.assistants.name(pending.assistant)} is thinking` },
    h("i"),
    h("i"),
    h("i"),
  );
  const props = { key, "aria-busy": true };
  const last = parts.at(-1);
  if (last?.__typename === "TextPart" && last.html)
    return turn("answer", props, [notices, views], h("span.pulse"));
  return turn("answer", props, [notices, views, thinking], slow && !parts.length && SLOW_NOTE);
}

/** @param {App} app @param {Pending} pending @returns {Child} */
export function pendingExchange(app, pending) {
  const { replaces, messageId, question, context, files } = pending;
  const key = viewKey(pending);
  return [
    replaces && pendingExchange(app, { ...replaces, stopping: true }),
    !messageId && [
      turn("question", { key: `question:${key}` }, [
        contextLabels(context),
        attachedFiles(app, files),
        bubble(question),
      ]),
      growingAnswer(app, pending, key),
    ],
  ];
}

/** @param {Thread} thread @param {Message} message */
export function messageView(thread, message) {
  const pending = thread.app.replies.pending.get(thread.id);
  const key = thread.viewKeys.get(message.id) ?? message.id;
  if (pending?.messageId === message.id) return growingAnswer(thread.app, pending, key);
  const last = !thread.hasNewer && message === thread.messages.at(-1) && !pending;
  const classes = [message.id === thread.target && "target", last && "last"].filter(Boolean).join(" ");
  const props = { key, "data-id": message.id, class: classes };
  return message.role === "USER" ? question(thread, message, props) : answer(thread, message, props, last);
}

/** @param {Thread} thread */
function mayAsk({ app, conversation }) {
  return Boolean(conversation?.viewerCanEdit && !conversation.scope && !app.overview.refusal);
}

/** @param {Message} message */
function stamp({ createdAt }) {
  return h("time", { datetime: createdAt, title: dateTime(createdAt) }, when(createdAt));
}

/** @param {Message} message */
function applied(message) {
  return message.applied && h("span.badge.good", {}, icon("check"), "Applied");
}

/** @param {Thread} thread @param {Message} message @param {Props} props */
function question(thread, message, props) {
  const { id, text } = message;
  const { app } = thread;
  const key = editKey(thread.id, id);
  if (app.drafts.has(key)) return turn("question", props, editor(thread, message));
  const edit = () => {
    app.drafts.set(key, text);
    focus(app, `[data-id="${id}"] textarea`);
  };
  const tools = [
    stamp(message),
    copyButton("Copy question", () => text),
    mayAsk(thread) && iconButton("edit", "Edit question", edit),
  ];
  const content = [contextLabels(message.context), attachedFiles(app, message.files), bubble(text)];
  return turn("question", props, content, [h("div.tools", {}, tools), applied(message)]);
}

/** It is open for as long as its draft exists. @param {Thread} thread @param {Message} message */
function editor(thread, message) {
  const { app } = thread;
  const key = editKey(thread.id, message.id);
  const text = app.drafts.get(key);
  const { sendable, counter } = questionLength(text);
  /** @param {string} typed */
  const change = (typed) => app.drafts.set(key, typed);
  const cancel = () => {
    app.drafts.take(key);
    if (text.trim() && text !== message.text)
      app.toast("Your edit was discarded.", { label: "Undo", run: () => change(text) });
    focusComposer(app);
  };
  /** @param {SubmitEvent} event */
  const onsubmit = async (event) => {
    event.preventDefault();
    const files = message.files.filter(({ viewerCanEdit }) => viewerCanEdit);
    const edit = { question: text.trim(), context: message.context, files };
    if (sendable && (await fork(app, message.id, edit))) app.drafts.take(key);
  };
  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => {
    if (event.key !== "Escape" || event.isComposing) return;
    event.stopPropagation();
    cancel();
  };
  return h(
    "form.editor",
    { onsubmit, onkeydown },
    questionBox(text, change, { "aria-label": "Edited question" }),
    contextLabels(message.context),
    message.files
      .filter(({ viewerCanEdit }) => !viewerCanEdit)
      .map(({ name }) => h("p.hint", {}, `“${isolated(name)}” is a colleague’s, and will not be attached.`)),
    h(
      "div.buttons",
      {},
      counter || h("span.hint", {}, "Asks in a new conversation. This one stays as it is."),
      button("Cancel", cancel),
      h("button.button.primary", { disabled: !sendable }, "Ask"),
    ),
  );
}

/** @param {Thread} thread @param {Message} message @param {Props} props @param {boolean} last */
function answer(thread, message, props, last) {
  const { app } = thread;
  const own = Boolean(thread.conversation?.viewerCanEdit);
  const choosable = last && own && !hasWritten(message);
  const shown = (!choosable && thread.previews.get(message.id)) || message;
  const tools = [
    copyButton("Copy answer", () => shown.text),
    own && shown.version === message.version && feedback(thread, message),
    last && mayAsk(thread) && regenerate(thread, message),
    iconButton(
      "fork",
      "Fork from here",
      singleClick(() => fork(app, message.id, { version: shown.version })),
    ),
    own &&
      !thread.conversation?.scope &&
      iconButton("info", "How this answer was made", () => showEvidence(thread, message, shown)),
    app.models.names.length > 0 &&
      shown.version === message.version &&
      message.model &&
      h("bdi.model.clip", {}, message.model),
    stamp(message),
  ];
  const footer = [
    applied(message),
    shown.truncated &&
      h("span.badge", { title: "It was stopped, or reached the length limit." }, "Cut short"),
    message.versionCount > 1 && versions(thread, message, shown.version, choosable),
    h("div.tools", {}, tools),
  ];
  const cites = citing(app, message.id, shown);
  const content = [
    noticeViews(shown.version === message.version ? message.evidence?.notices : []),
    partViews(shown.parts, { app, messageId: message.id }, cites),
    sourceChips(shown.citations, cites.open),
  ];
  return turn("answer", props, content, footer);
}

/** Another version would hide what this one did, and might do it again. @param {Message} message */
function hasWritten(message) {
  return callsIn(message.parts).some(({ mayHaveWritten }) => mayHaveWritten);
}

/** @param {Thread} thread @param {Message} message */
function regenerate({ app, id }, message) {
  if (hasWritten(message)) return null;
  /** @param {string} [model] */
  const run = (model) => {
    app.replies.ask(id, "", { messageId: message.id, model });
    focusComposer(app);
  };
  const { names } = app.models;
  /** @type {import("../../ui/menu.js").MenuItems} */
  const items = () => names.map((name) => ({ icon: "retry", label: name, run: () => run(name) }));
  return [
    iconButton("retry", "Regenerate", () => run(app.models.chosen)),
    names.length > 0 && menuButton("Regenerate with a model", items, "choose"),
  ];
}

/** @param {Thread} thread @param {Message} message */
function feedback(thread, message) {
  const given = message.feedback;
  return [
    iconButton("thumbUp", "Good answer", () => rate(thread, message, "UP"), {
      "aria-pressed": given?.rating === "UP",
    }),
    iconButton("thumbDown", "Bad answer", () => rate(thread, message, "DOWN"), {
      "aria-pressed": given?.rating === "DOWN",
    }),
    given &&
      (given.shared
        ? iconButton("flag", "Edit or withdraw your report", () => comment(thread, message))
        : iconButton("chat", given.comment ? "Edit your comment" : "Add a comment", () =>
            comment(thread, message),
          )),
  ];
}

/** @param {Thread} thread @param {Message} message @param {number} version @param {boolean} choosable */
function versions(thread, message, version, choosable) {
  /** @param {"left" | "right"} name @param {string} label @param {number} to */
  const step = (name, label, to) => {
    const exists = to >= 1 && to <= message.versionCount;
    const go = () => exists && showVersion(thread, message, to, choosable);
    return iconButton(name, label, go, { "aria-disabled": !exists });
  };
  return h(
    "div.versions",
    {},
    step("left", "Previous version", version - 1),
    h("span", { role: "status" }, `${version} / ${message.versionCount}`),
    step("right", "Next version", version + 1),
    version !== message.version && h("span.badge", {}, "Not the version in use"),
  );
}
