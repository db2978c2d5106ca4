// The direction of a short text that a person wrote: a title, a name, an excerpt.

import { h } from "./dom.js";

const RIGHT_TO_LEFT =
  /(?=\p{L})[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}\p{sc=Adlam}\p{sc=Hanifi_Rohingya}]/u;
const WORD = /\p{L}[\p{L}\p{M}]*/gu;
// As in a phone or card number. The server finds them alike in answers.
const GROUPED_NUMBER =
  /(?<![\p{L}\p{N}+])((?:\+|\(\+?\p{Nd}+\) ?|(?=[0٠۰]\p{Nd}|\p{Nd}+[ -]\p{Nd}+[ -]\p{Nd}))\p{Nd}+(?:[ -]\p{Nd}+| ?\(\p{Nd}+\) ?\p{Nd}+)*)/u;

/**
 * A value for `dir`. The browser's "auto" goes by the first letter alone, which is wrong for an Arabic
 * title that starts with a product's name.
 * @param {string} text
 */
export function direction(text) {
  const words = text.match(WORD) ?? [];
  const rightToLeft = words.filter((word) => RIGHT_TO_LEFT.test(word)).length;
  return rightToLeft > 0 && rightToLeft >= words.length / 2 ? "rtl" : "auto";
}

/**
 * Among Arabic words a number's groups would run from right to left, so each such number gets an element.
 * @param {string} text
 * @param {(piece: string, start: number) => import("./dom.js").Child} show
 */
export function withNumbers(text, show = (piece) => piece) {
  let start = 0;
  return (RIGHT_TO_LEFT.test(text) ? text.split(GROUPED_NUMBER) : [text]).map((piece, index) => {
    const shown = show(piece, start);
    start += piece.length;
    return index % 2 ? h("bdo", { dir: "ltr" }, shown) : shown;
  });
}

/** An element with that text in its own direction. @param {string} selector @param {string} text */
export function directed(selector, text) {
  return h(selector, { dir: direction(text) }, withNumbers(text));
}

/** For use inside a sentence, which then neither reorders the text nor is reordered by it. @param {string} text */
export function isolated(text) {
  if (direction(text) === "rtl") return `\u2067${text}\u2069`;
  return RIGHT_TO_LEFT.test(text) || /\p{Bidi_Control}/u.test(text) ? `\u2068${text}\u2069` : text;
}
