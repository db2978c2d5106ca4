import { withNumbers } from "../../ui/direction.js";
import { h } from "../../ui/dom.js";

const CONTEXT_BEFORE_HIT = 28; // More would push the hit out of a two-line excerpt.
const EMPHASIS_AND_HEADINGS = /\*\*|`|(?<!\S)#+ /g;
const TABLE_LINES = /\|[\s|]*(?::?-+:?\s*\|[\s|]*)*/g;

/** A search's hit, marked, between whole words and without an answer's Markdown signs.
 * @param {import("#schema").SearchMatch} match */
export function excerpt({ before, text, after, message }) {
  /** @param {string} part */
  const plain = (part) =>
    message?.role === "ASSISTANT" ? part.replace(EMPHASIS_AND_HEADINGS, "").replace(TABLE_LINES, " ") : part;
  const lead = [...plain(before).replace(/\s+/g, " ")];
  const kept = lead.slice(-CONTEXT_BEFORE_HIT).join("");
  const start = lead.length > CONTEXT_BEFORE_HIT ? `…${kept.replace(/^\S*\s+/, "")}` : kept;
  return withNumbers(start + text + plain(after), (piece, at) => {
    const [from, to] = [0, text.length].map((offset) => Math.max(0, start.length + offset - at));
    const hit = piece.slice(from, to);
    return [piece.slice(0, from), hit && h("mark", {}, hit), piece.slice(to)];
  });
}
