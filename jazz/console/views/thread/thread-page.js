import { projectOf, titleOf } from "../../state/asking/replies.js";
import { conversationRoute, NEW } from "../../state/route.js";
import { button, emptyState, iconButton, loadFailure, more, skeleton } from "../../ui/controls.js";
import { directed } from "../../ui/direction.js";
import { h } from "../../ui/dom.js";
import { icon } from "../../ui/icons.js";
import { callout, composer } from "../composer/composer.js";
import { conversationMenu, restore } from "../history/conversation-actions.js";
import { forkLabel, forkNumber, isShared, shownTitle } from "../history/titles.js";
import { link } from "../link.js";
import { fork } from "./message-actions.js";
import { messageView, pendingExchange } from "./message.js";
import { keepPlace } from "./thread-scroll.js";
import { welcome } from "./welcome.js";

/** @import { Conversation } from "#schema" */
/** @import { App } from "../../state/app.js" */
/** @import { Pending } from "../../state/asking/replies.js" */
/** @import { Thread } from "../../state/history/thread.js" */
/** @import { Page } from "../shell/shell.js" */

/** @param {App} app @returns {Page} */
export function newPage(app) {
  const pending = app.replies.pending.get(app.place);
  if (pending) return beginningPage(app, pending);
  const { lookup } = app;
  if (lookup?.error && !lookup.loaded)
    return { title: "Conversation", body: loadFailure(lookup.error, () => app.refresh()) };
  const looking = lookup && !(lookup.loaded && app.overview.loaded);
  return {
    title: looking ? "Conversation" : "New conversation",
    body: h("div.scroller", { key: "new" }, looking ? h("div.column", {}, skeleton()) : welcome(app)),
    aboveDock: strayNote(app),
    dock: composer(app, `Ask ${app.assistants.name()} anything`),
  };
}

/** A first question, until the server has given its conversation an id. @param {App} app @param {Pending} pending @returns {Page} */
export function beginningPage(app, pending) {
  return {
    ...heading(app, null, pending),
    body: h("div.scroller", { key: "beginning" }, h("div.column.turns", {}, pendingExchange(app, pending))),
    aboveDock: sharedNote(app, null, pending),
    dock: composer(app, `Reply to ${app.assistants.name()}`),
  };
}

/** Beside the composer, because a narrow header has no room for the project.
 * @param {App} app @param {Conversation | null} conversation @param {Pending} [pending] */
export function sharedNote(app, conversation, pending) {
  const project = projectOf(app, conversation, pending) ?? app.overview.project(app.place);
  if (!project?.shared || (conversation && !(isShared(conversation) && conversation.viewerCanEdit)))
    return null;
  const name = link(app, { page: "project", id: project.id }, {}, directed("bdi", project.name));
  return [
    h("p.shared-note", {}, icon("people"), h("span.clip", {}, "Colleagues can read this, in ", name)),
    app.uploads.at(app.place).length > 0 && h("p.shared-note", {}, "They can open what you attach, too."),
  ];
}

/** The way back to the host's thread. @param {App} app */
function strayNote(app) {
  if (!app.strayed) return null;
  const back = link(app, app.home, { "aria-current": undefined }, "Go to this page’s conversation");
  return h("p.shared-note", {}, icon("page"), back);
}

/** @param {App} app @param {Conversation | null} conversation @param {Pending} [pending] */
function heading(app, conversation, pending) {
  const project = projectOf(app, conversation, pending);
  const name = project && [
    icon((conversation ? isShared(conversation) : project.shared) ? "people" : "folder"),
    directed("span.clip", project.name),
  ];
  return {
    title: titleOf(conversation && { title: shownTitle(conversation) }, pending),
    crumb: project && link(app, { page: "project", id: project.id }, {}, name),
    actions: conversation && [
      forkNumber(app, conversation) > 0 && h("span.badge", {}, forkLabel(app, conversation)),
      conversationMenu(app, conversation, "Conversation actions"),
    ],
  };
}

/** @param {App} app @param {{thread: Thread}} shown @returns {Page} */
export function threadPage(app, { thread }) {
  const { conversation } = thread;
  const pending = app.replies.pending.get(thread.id);
  if (!thread.loaded && thread.error)
    return { title: "Conversation", body: loadFailure(thread.error, () => app.refresh()) };
  if (!thread.loaded || !app.overview.loaded) {
    const known = conversation && { ...heading(app, conversation, pending), dock: dock(app, thread).dock };
    return { title: "Conversation", body: h("div.scroller", {}, h("div.column", {}, skeleton())), ...known };
  }
  if (!conversation && !pending) {
    const start = link(app, NEW, { class: "button" }, "Start a new one");
    const text = "It was deleted, or it belongs to someone else.";
    return {
      title: "Conversation",
      body: emptyState("search", "This conversation is not here", text, start),
    };
  }
  return {
    ...heading(app, conversation, pending),
    body: [
      hitSteps(thread),
      h(
        "div.scroller",
        { key: thread.id, tabindex: 0, role: "region", "aria-label": "Messages", ...keepPlace(thread) },
        turns(app, thread),
      ),
    ],
    ...dock(app, thread),
  };
}

/** Goes through the messages that a search found. @param {Thread} thread */
function hitSteps(thread) {
  const { hits, hit } = thread;
  const at = hit ? hits.indexOf(hit) : -1;
  if (at < 0 || hits.length < 2) return null;
  /** @param {"up" | "down"} name @param {string} label @param {string | undefined} id */
  const step = (name, label, id) =>
    iconButton(name, label, () => id && thread.goTo(id), { "aria-disabled": !id });
  return h(
    "div.hit-steps",
    {},
    h("span", { role: "status" }, `Match ${at + 1} of ${hits.length}`),
    step("up", "Previous match", hits[at - 1]?.message?.id),
    step("down", "Next match", hits[at + 1]?.message?.id),
  );
}

/** @param {App} app @param {Thread} thread */
function turns(app, thread) {
  const { messages, conversation, hasOlder, hasNewer } = thread;
  const pending = app.replies.pending.get(thread.id);
  return h(
    "div.column.turns",
    {},
    hasOlder ? more("Earlier messages", messages[0].id, () => thread.loadOlder()) : origin(app, conversation),
    messages.map((message) => messageView(thread, message)),
    !messages.length &&
      !pending &&
      emptyState("chat", "Nothing here yet", "Messages will appear as they are sent."),
    hasNewer
      ? more("Later messages", `${messages.length}`, () => thread.loadNewer())
      : pending && pendingExchange(app, pending),
  );
}

/** @param {App} app @param {Thread["conversation"]} conversation */
function origin(app, conversation) {
  if (!conversation?.origin) return null;
  const { conversation: source, messageId } = conversation.origin;
  const name = source
    ? link(app, conversationRoute(source.id, messageId), {}, directed("bdi", shownTitle(source)))
    : "a conversation that is gone";
  return h("p.origin", {}, icon("fork"), h("span.clip", {}, "Forked from ", name));
}

/** @param {App} app @param {Thread} thread */
function dock(app, thread) {
  const { conversation } = thread;
  const archived = conversation?.state === "ARCHIVED" && conversation.viewerCanEdit;
  return {
    aboveDock: [
      !thread.following &&
        iconButton("down", "Go to the latest message", () => thread.showLatest(), { class: "to-end" }),
      sharedNote(app, conversation, app.replies.pending.get(thread.id)),
      strayNote(app),
      archived &&
        callout(
          "archive",
          "Archived",
          "It is hidden from your lists.",
          button("Restore", () => restore(app, [conversation])),
        ),
    ],
    dock:
      (conversation && (scopeNotice(conversation) || readOnlyNotice(app, thread))) ||
      composer(app, `Reply to ${app.assistants.name()}`),
  };
}

/** @param {Conversation} conversation */
function scopeNotice({ scope }) {
  if (!scope) return null;
  const subject = scope.kind.toLowerCase();
  const back =
    scope.returnUrl && h("a.button.primary", { href: scope.returnUrl }, `Open the ${subject}`, icon("link"));
  return callout(
    "table",
    directed("bdi", scope.label),
    `This history belongs to a ${subject}, and continues there.`,
    back,
  );
}

/** @param {App} app @param {Thread} thread */
function readOnlyNotice(app, { conversation, messages, hasNewer }) {
  if (!conversation || conversation.viewerCanEdit) return null;
  const last = !hasNewer && messages.at(-1);
  const copy =
    last &&
    button("Continue in a copy", () =>
      fork(app, last.id, last.role === "ASSISTANT" ? { version: last.version } : {}),
    );
  return callout(
    "people",
    `Shared by ${conversation.ownerId}`,
    "You can read it, but only they can add to it.",
    copy,
  );
}
