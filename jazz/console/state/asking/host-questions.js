// Questions that the host asks for the person, with `ask(text)`.

import { NEW } from "../route.js";

/** @import { App } from "../app.js" */

/** Asks on the open page if its composer is free, and otherwise in a new conversation. False if it is too soon.
 * @param {App} app @param {string} question */
export function askForHost(app, question) {
  const { overview, thread, replies } = app;
  if (app.stopped) return false;
  if (app.signedOut) {
    app.drafts.append("new", question);
    return true;
  }
  if (!overview.loaded || (thread && !thread.loaded && !thread.error)) return false;
  if (replies.pending.get(app.place)?.question === question) return true; // A double click.
  if (!takesQuestions(app)) {
    if (replies.pending.has("new")) return false;
    app.navigate(NEW);
  }
  replies.ask(app.place, question);
  return true;
}

/** A waiting reply counts as busy: only the person may cancel it. @param {App} app */
function takesQuestions({ route, place, thread, overview, replies }) {
  if (replies.pending.has(place)) return false;
  if (thread) return Boolean(thread.conversation?.viewerCanEdit && !thread.conversation.scope);
  return route.page === "new" || Boolean(overview.project(place));
}
