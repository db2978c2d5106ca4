// Questions that the host asks for the person, with `ask(text)`.

import { NEW, placeOf, threadRoute } from "../route.js";

/** @import { App } from "../app.js" */

/**
 * @typedef {object} HostQuestion
 * @property {string} text
 * @property {string} [threadKey] The host's, when it asked.
 * @property {boolean} [isNew] It is known not to be a double click.
 * @property {boolean} [wentHome] The host's thread has been opened for it.
 */

const DOUBLE_CLICK_MS = 1000;

/** Asks on the open page if it is private and its composer is free, and otherwise in a new conversation.
 * @param {App} app @param {HostQuestion} question @param {(question: HostQuestion) => void} again
 * @returns {boolean} False if it is too soon. */
export function askForHost(app, question, again) {
  const { text, threadKey, isNew } = question;
  const { overview, thread, lookup, replies } = app;
  if (app.stopped) return false;
  if (app.signedOut || (threadKey && threadKey !== app.host.threadKey())) {
    app.drafts.append(placeOf(threadRoute(threadKey)), text);
    return true;
  }
  if (!overview.loaded || (thread && !thread.loaded && !thread.error) || (lookup && !lookup.loaded))
    return false;
  const last = replies.pending.get(app.place);
  if (!isNew && last?.question === text && Date.now() - (last.askedAt ?? 0) < DOUBLE_CLICK_MS) {
    app.context.read().then((page) => {
      if (page && JSON.stringify(page) !== JSON.stringify(last.page ?? page))
        again({ ...question, isNew: true });
    });
    return true;
  }
  if (app.strayed && !question.wentHome) {
    question.wentHome = true;
    app.navigate(app.home);
    return false;
  }
  if (!takesQuestions(app)) {
    if (replies.pending.has("new")) return false;
    app.navigate(NEW);
  }
  replies.ask(app.place, text);
  return true;
}

/** A waiting reply counts as busy: only the person may cancel it. @param {App} app */
function takesQuestions({ route, place, thread, overview, replies }) {
  if (replies.pending.has(place)) return false;
  if (!thread) return route.page === "new" || overview.project(place)?.shared === false;
  const { conversation } = thread;
  return Boolean(conversation?.viewerCanEdit && !conversation.scope && !conversation.project?.shared);
}
