/** @import { Part, ReplyPartEvent, ToolCall } from "#schema" */

/** An answer's parts after one event of `replyEvents`. @param {Part[]} before @param {ReplyPartEvent} event */
export function applyEvent(before, { partCount, index, part, delta, htmlPatches }) {
  const parts = before.slice(0, partCount);
  if (index !== null) {
    const current = parts[index];
    if (part) parts[index] = part;
    else if (current?.__typename === "ReasoningPart")
      parts[index] = { ...current, text: current.text + delta };
  }
  for (const { index, keep, append } of htmlPatches) {
    const current = parts[index];
    if (current.__typename === "TextPart")
      parts[index] = { ...current, html: [...current.html].slice(0, keep).join("") + append };
  }
  return parts;
}

/** @param {Part[]} [parts] */
export function callsIn(parts = []) {
  return parts.filter((part) => part.__typename === "ToolCall");
}
