// Shows a tool call's arguments so that nothing in them is hidden, rounded or reordered.

import { h } from "./dom.js";

/** @import { Child } from "./dom.js" */

// Whatever draws nothing, looks like a plain space, or changes the direction of what follows.
// A space that groups a number's digits stays: in right-to-left text, a mark would swap the groups.
const UNSEEN =
  /((?:(?![ \n\t]|(?<=\d)[\u00a0\u202f]\d)[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])+)/u;
// The joiners and selectors inside a standard emoji are part of what is seen.
const EMOJI = /(\p{RGI_Emoji})/v;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const DEEPEST = 5;

/** Text, with a mark such as U+202E in place of each character that cannot be seen. @param {string} text */
export function revealed(text) {
  if (!UNSEEN.test(text)) return [text];
  return text.split(EMOJI).flatMap((piece, index) => (index % 2 ? [piece] : marked(piece)));
}

/** @param {string} text */
function marked(text) {
  return text
    .split(UNSEEN)
    .map((piece, index) =>
      index % 2 ? h("mark.code-point", { dir: "ltr" }, [...piece].map(codePoint).join(" ")) : piece,
    );
}

/** @param {string} character */
function codePoint(character) {
  return `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;
}

/** JSON as nested lists, or as it was written if it is not JSON or too deep to lay out. @param {string} json */
export function exactJson(json) {
  try {
    JSON.parse(json);
    // Parsing would round long numbers and sort keys that are digits, so each token becomes a tagged string.
    const tagged = json.replace(STRING_OR_NUMBER, (token) =>
      token[0] === '"' ? `"s${token.slice(1)}` : `"n${token}"`,
    );
    return valueView(JSON.parse(tagged), 0);
  } catch {
    return h("code.value", { dir: "ltr" }, revealed(json));
  }
}

/** @param {unknown} value @param {number} depth @returns {Child} */
function valueView(value, depth) {
  if (depth > DEEPEST) throw new RangeError("Too deep to lay out.");
  if (typeof value === "string") {
    const text = value.slice(1);
    if (value[0] === "n") return literal(text);
    return text.trim() ? h("span.value", { dir: "auto" }, revealed(text)) : literal(JSON.stringify(text));
  }
  const entries = Object.entries(value ?? {});
  if (!entries.length) return literal(JSON.stringify(value));
  if (Array.isArray(value))
    return h(
      "ol.values",
      {},
      value.map((item) => h("li", {}, valueView(item, depth + 1))),
    );
  return h(
    "dl.values",
    {},
    entries.map(([key, item]) => [
      h("dt", {}, h("bdi", {}, revealed(key.slice(1)))),
      h("dd", {}, valueView(item, depth + 1)),
    ]),
  );
}

/** @param {string} text */
function literal(text) {
  return h("code.value", { dir: "ltr" }, revealed(text));
}
