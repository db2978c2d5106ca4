/**
 * @typedef {object} Route
 * @property {string} page Its name in views/pages.js.
 * @property {string} [id]
 * @property {string} [messageId]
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

// A place is where a composer sends to: a conversation's id, a project's id, or "new".

/** @param {string} place */
export const isProject = (place) => place.startsWith("proj_");

/** @param {string} place */
export const isConversation = (place) => place !== "new" && !isProject(place);

/** @param {string} place @returns {Route} */
export function routeOf(place) {
  if (isProject(place)) return { page: "project", id: place };
  return place === "new" ? NEW : conversationRoute(place);
}
