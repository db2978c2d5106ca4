// Marks a search's hit in text that is already in the page.

/** @typedef {{before: string, text: string, after: string}} Hit */

const WORDS = /[\p{L}\p{M}\p{N}]+/gu;
const BETWEEN_WORDS = "[^\\p{L}\\p{M}\\p{N}]*";
const NEAR = 100;
const PROSE = ".bubble, .markdown";
const NOT_PROSE = ".code-bar, math";

/**
 * @param {Element} message
 * @param {Hit} hit As it is stored, so it may hold Markdown signs and line breaks that the page does not.
 * @returns {HTMLElement | undefined} The first mark; a hit that crosses elements gets several.
 */
export function markHit(message, hit) {
  const nodes = textNodes(message);
  const [start, end] = locate(nodes.map(({ data }) => data).join(""), hit);
  const marks = [];
  let offset = 0;
  for (const node of nodes) {
    const [from, to] = [Math.max(0, start - offset), Math.min(node.length, end - offset)];
    offset += node.length;
    if (!node.data.slice(from, Math.max(from, to)).trim()) continue;
    const [range, mark] = [new Range(), document.createElement("mark")];
    mark.className = "hit";
    range.setStart(node, from);
    range.setEnd(node, to);
    range.surroundContents(mark);
    marks.push(mark);
  }
  return marks[0];
}

/** @param {Element} message */
function textNodes(message) {
  const walker = document.createTreeWalker(message, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) {
    const node = /** @type {Text} */ (walker.currentNode);
    if (node.parentElement?.closest(PROSE) && !node.parentElement.closest(NOT_PROSE)) nodes.push(node);
  }
  return nodes;
}

/** Of the places that have the hit, the one with most of the same words around it. @param {string} page @param {Hit} hit */
function locate(page, { before, text, after }) {
  const wordsOf = (/** @type {string} */ part) => part.match(WORDS) ?? [];
  /** How many are the same, from the start. @param {string[]} some @param {string[]} others */
  const shared = (some, others) => [...some, null].findIndex((word, index) => word !== others[index]);
  const pattern = page.includes(text)
    ? text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")
    : wordsOf(text).join(BETWEEN_WORDS);
  const [lead, tail] = [wordsOf(before + text).toReversed(), wordsOf(text + after)];
  let best = { score: -1, place: [0, 0] };
  for (const { 0: found, index: start } of pattern ? page.matchAll(new RegExp(pattern, "gu")) : []) {
    const end = start + found.length;
    const score =
      shared(lead, wordsOf(page.slice(Math.max(0, start - NEAR), end)).toReversed()) +
      shared(tail, wordsOf(page.slice(start, end + NEAR)));
    if (score > best.score) best = { score, place: [start, end] };
  }
  return best.place;
}
