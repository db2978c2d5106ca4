import { h } from "../../ui/dom.js";

/** Shown before answers are published to colleagues. @param {string} place Where they are. */
export function restrictedWarning(place) {
  const text = `Answers in ${place} drew on a restricted collection. Colleagues will be able to read those answers, even without its permission.`;
  return h("div.callout.failure", { role: "alert" }, h("div", {}, text));
}
