/**
 * @typedef {object} Route
 * @property {string} page Its name in views/pages.js.
 * @property {string} [id]
 * @property {string} [messageId]
 * @property {string} [threadKey] On the new page: the thread to open or, if there is none yet, to start.
 * @property {string} [search] What found that message. It stays out of the address.
 */

/** @type {Route} */
export const NEW = { page: "new" };

/** @param {string} id @param {string} [messageId] @returns {Route} */
export function conversationRoute(id, messageId) {
  return { page: "conversation", id, messageId };
}

/** @param {Route} route */
export function toHash({ page, id, messageId }) {
  return page === "new" ? "#/" : `#/${[page, id, messageId].filter(Boolean).join("/")}`;
}

// A place is where a composer sends to: a conversation's id, a project's id, "new", or a thread that
// has no conversation yet.

const THREAD = "thread:";

/** @param {Route} route */
export const placeOf = ({ page, id, threadKey }) => (threadKey ? THREAD + threadKey : (id ?? page));

/** @param {string | null | undefined} threadKey @returns {Route} */
export const threadRoute = (threadKey) => (threadKey ? { ...NEW, threadKey } : NEW);

/** @param {string} place */
export const isProject = (place) => place.startsWith("proj_");

/** @param {string} place */
export const isConversation = (place) => routeOf(place).page === "conversation";

/** @param {string} place @returns {Route} */
export function routeOf(place) {
  if (isProject(place)) return { page: "project", id: place };
  if (place.startsWith(THREAD)) return threadRoute(place.slice(THREAD.length));
  return place === "new" ? NEW : conversationRoute(place);
}
