import { isolated } from "../../ui/direction.js";
import { h } from "../../ui/dom.js";

/** @import { FeedbackPreview, FeedbackReport } from "#schema" */

/** What a report holds. The person who shares it and those who review it see this same view.
 * @param {FeedbackPreview | FeedbackReport} exchange */
export function exchangeView({ question, answer, assistantKey, model, toolNames, citedTitles }) {
  /** @param {string} text */
  const quote = (text) => text && h("blockquote.instruction", { tabindex: 0 }, text);
  const facts = {
    Question: quote(question),
    Answer: quote(answer),
    Cited: citedTitles.map(isolated).join("; ") || "No document",
    Tools: toolNames.map(isolated).join(", "),
    Assistant: assistantKey,
    Model: model,
  };
  const rows = Object.entries(facts).map(([name, value]) => value && [h("dt", {}, name), h("dd", {}, value)]);
  return h("dl.exchange", {}, rows);
}
