// Shows a tool call's arguments so that nothing in them is hidden, rounded or reordered.

import { h } from "../../ui/dom.js";

// Whatever draws nothing, looks like a plain space, or changes the direction of what follows.
// A space that groups a number's digits stays: in right-to-left text, a mark would swap the groups.
const UNSEEN =
  /((?:(?![ \n\t]|(?<=\d)[\u00a0\u202f]\d)[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])+)/u;
// The joiners and selectors inside a standard emoji are part of what is seen.
const EMOJI = /(\p{RGI_Emoji})/v;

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

/** Labelled values, as text. @param {{label: string, value: string}[]} fields */
export function exactFields(fields) {
  return h(
    "dl.values",
    {},
    fields.map(({ label, value }) => [
      h("dt", {}, h("bdi", {}, revealed(label))),
      h(
        "dd",
        {},
        value.trim() ? h("span.value", { dir: "auto" }, revealed(value)) : literal(JSON.stringify(value)),
      ),
    ]),
  );
}

/** @param {string} text */
export function literal(text) {
  return h("code.value", { dir: "ltr" }, revealed(text));
}
