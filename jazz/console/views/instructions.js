// The field for a workspace's or a project's instructions.

import { JazzError } from "../api/client.js";
import { field } from "../ui/controls.js";
import { redrawDialogs } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { number } from "../ui/format.js";

const LONGEST = 8000;
const COUNT_FROM = 7000;

/** @param {string} text */
const lengthOf = (text) => [...text.trim()].length;

/**
 * Gives the view, for a dialog's body. It has no `maxlength`, which would cut a pasted text without a word.
 * @param {import("../state/app.js").App} app @param {string | null | undefined} saved
 * @param {{rows: number, hint: string}} options
 */
export function instructionsField(app, saved, { rows, hint }) {
  let length = lengthOf(saved ?? "");
  /** @param {{target: HTMLTextAreaElement}} event */
  const oninput = ({ target }) => {
    length = lengthOf(target.value);
    redrawDialogs(app);
  };
  /** Not selected, as one key would then replace a long text. @param {HTMLTextAreaElement} box */
  const created = (box) => (box.value = saved ?? "");
  const box = h("textarea", { name: "instructions", rows, dir: "auto", oninput, created });
  return () => {
    const counted = length > COUNT_FROM && `${number(length)} of ${number(LONGEST)} characters.`;
    const counter = h("span", { class: length > LONGEST && "error", role: "status" }, counted);
    return field("Instructions", box, [hint, " ", counter]);
  };
}

/** What a dialog adds to its input: nothing if they are as they were. @param {string} typed @param {string | null | undefined} saved */
export function changedInstructions(typed, saved) {
  const excess = lengthOf(typed) - LONGEST;
  if (excess > 0) {
    const message = `Instructions can have ${number(LONGEST)} characters. Remove ${number(excess)}.`;
    throw new JazzError({ code: "INVALID_INPUT", message });
  }
  // A text area gives every line break as one character, however it was saved.
  return typed === (saved ?? "").replace(/\r\n?/g, "\n") ? {} : { instructions: typed.trim() || null };
}
