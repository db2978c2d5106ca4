import { explain } from "../api/client.js";
import { button } from "./controls.js";
import { h, render } from "./dom.js";

/**
 * @typedef {object} DialogOptions
 * @property {string} title
 * @property {() => import("./dom.js").Child} body
 * @property {string} [action] The confirming button. Without one the dialog only informs.
 * @property {boolean} [danger]
 * @property {(values: Record<string, string>) => Promise<unknown>} [submit] A failure is shown, and the input kept.
 */

/** @param {Element} parent @param {DialogOptions} options */
export function openDialog(parent, { title, body, action, danger, submit }) {
  const dialog = Object.assign(document.createElement("dialog"), { ariaLabel: title });
  let busy = false;
  let failure = "";

  /** @param {SubmitEvent & {currentTarget: HTMLFormElement}} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (busy || !submit) return;
    const values = /** @type {Record<string, string>} */ (
      Object.fromEntries(new FormData(event.currentTarget))
    );
    [busy, failure] = [true, ""];
    redraw();
    try {
      await submit(values);
      dialog.close();
    } catch (error) {
      [busy, failure] = [false, explain(error)];
      redraw();
    }
  }

  function redraw() {
    const confirm = { class: danger ? "danger" : "primary", "aria-disabled": busy };
    const buttons = [
      button(action ? "Cancel" : "Close", () => dialog.close()),
      action && h("button.button", confirm, action),
    ];
    const alert = failure && h("p.error", { role: "alert" }, failure);
    render(dialog, h("form", { onsubmit }, h("h2", {}, title), body(), alert, h("div.buttons", {}, buttons)));
  }

  dialog.addEventListener("close", () => dialog.remove());
  dialog.addEventListener("keydown", (event) => event.stopPropagation());
  parent.append(dialog);
  redraw();
  dialog.showModal();
  return { redraw, isOpen: () => dialog.open };
}

/** A text control's first value, selected when it has the focus. @param {string | null | undefined} text */
export function initially(text) {
  return {
    autocomplete: "off",
    /** @param {HTMLInputElement} input */
    created(input) {
      input.value = text ?? "";
      input.setSelectionRange(0, input.value.length);
    },
  };
}
