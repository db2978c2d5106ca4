// How a conversation is named on the page. Its stored title is never changed for this.

import { isolated } from "../../ui/direction.js";
import { h } from "../../ui/dom.js";

/** @import { Conversation } from "#schema" */
/** @import { App } from "../../state/app.js" */

/** @param {{title: string, titleTruncated?: boolean}} conversation */
export function shownTitle({ title, titleTruncated }) {
  return titleTruncated ? `${title}…` : title;
}

/**
 * Tells apart the listed forks that have one title, counting from the oldest. 0 where there is no need.
 * @param {App} app @param {Conversation} conversation
 */
export function forkNumber(app, conversation) {
  if (!conversation.forkedFrom) return 0;
  const namesakes = [conversation, ...app.listed.map(({ node }) => node)]
    .filter(({ title, forkedFrom }) => forkedFrom && title === conversation.title)
    .sort(
      (one, other) => Date.parse(one.createdAt) - Date.parse(other.createdAt) || (one.id < other.id ? -1 : 1),
    );
  const ids = [...new Set(namesakes.map(({ id }) => id))];
  return ids.length > 1 ? ids.indexOf(conversation.id) + 1 : 0;
}

/** "Fork 2", "Fork", or nothing. @param {App} app @param {Conversation} conversation */
export function forkLabel(app, conversation) {
  return conversation.forkedFrom ? `Fork ${forkNumber(app, conversation) || ""}`.trim() : "";
}

/** For a control's label. @param {App} app @param {Conversation} conversation */
export function plainName(app, conversation) {
  return shownTitle(conversation) + forkSuffix(app, conversation);
}

/** For a sentence. @param {App} app @param {Conversation} conversation */
export function quotedName(app, conversation) {
  return `“${isolated(shownTitle(conversation))}”${forkSuffix(app, conversation)}`;
}

/** @param {App} app @param {Conversation} conversation */
function forkSuffix(app, conversation) {
  return conversation.forkedFrom ? ` (${forkLabel(app, conversation).toLowerCase()})` : "";
}

/** Whether colleagues can read it. @param {Conversation} conversation */
export function isShared({ project, scope, state }) {
  return Boolean(project?.shared) && !scope && state !== "ARCHIVED";
}

/** Beside the title, not in it, where a narrow sidebar would cut it off. @param {App} app @param {Conversation} conversation */
export function forkTag(app, conversation) {
  return forkNumber(app, conversation) > 0 && h("span.count", {}, forkLabel(app, conversation));
}
