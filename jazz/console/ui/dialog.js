import { expected } from "../api/client.js";
import { button } from "./controls.js";
import { h, render } from "./dom.js";

/**
 * @typedef {object} DialogOptions
 * @property {string} title
 * @property {() => import("./dom.js").Child} body
 * @property {string} [subject] The id of what it edits, which names its draft. Default: its title and first values.
 * @property {string} [action] The confirming button. Without one the dialog only informs.
 * @property {boolean} [danger]
 * @property {(values: Record<string, string>) => Promise<unknown>} [submit] A failure is shown, and the input kept.
 *
 * @typedef {object} DialogContext What an element gives all of its dialogs.
 * @property {Element} parent
 * @property {import("../state/drafts.js").Drafts} drafts
 * @property {() => import("./dom.js").Child} notice Shown under the form of the topmost dialog.
 * @property {() => void} onToggle
 */

const TEXT_FIELDS =
  "textarea[name], input[name]:not([type=checkbox], [type=radio], [type=file], [type=password])";
const RESTORED = "This is what you had typed, and not saved. Cancel discards it.";

/** @type {WeakMap<object, DialogContext>} */
const contexts = new WeakMap();
/** @type {WeakMap<Element, () => void>} */
const redraws = new WeakMap();

/** Lets `owner` open dialogs. The function that it gives closes them, and ends that.
 * @param {object} owner @param {DialogContext} context */
export function allowDialogs(owner, context) {
  contexts.set(owner, context);
  return () => {
    for (const dialog of context.parent.querySelectorAll("dialog")) dialog.close();
    contexts.delete(owner);
  };
}

/** @param {object} owner */
export function redrawDialogs(owner) {
  for (const dialog of contexts.get(owner)?.parent.querySelectorAll("dialog") ?? []) redraws.get(dialog)?.();
}

/** What is typed in it stays a draft until it is submitted or cancelled; Escape keeps it.
 * @param {object} owner @param {DialogOptions} options */
export function openDialog(owner, { title, subject, body, action, danger, submit }) {
  const context = contexts.get(owner);
  if (!context) return undefined; // Another person may have signed in since.
  const dialog = Object.assign(document.createElement("dialog"), { ariaLabel: title });
  let busy = false;
  let failure = "";
  /** @type {ReturnType<typeof keepDraft> | undefined} */
  let draft = undefined;

  function finish() {
    draft?.discard();
    dialog.close();
  }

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
      finish();
    } catch (error) {
      const { code, message } = expected(error);
      [busy, failure] = [false, code === "UNAUTHENTICATED" ? "" : message]; // The notice says that.
      redraw();
    }
  }

  function redraw() {
    const confirm = { class: danger ? "danger" : "primary", "aria-disabled": busy };
    const buttons = [
      button(action ? "Cancel" : "Close", finish),
      action && h("button.button", confirm, action),
    ];
    const alert = failure && h("p.error", { role: "alert" }, failure);
    const restored = draft?.restored && h("p.hint", {}, RESTORED);
    render(
      dialog,
      h("form", { onsubmit }, h("h2", {}, title), body(), restored, alert, h("div.buttons", {}, buttons)),
      dialog.matches(":last-of-type") && context?.notice(),
    );
  }

  dialog.addEventListener("close", () => {
    dialog.remove();
    redrawDialogs(owner);
    context.onToggle();
  });
  dialog.addEventListener("keydown", (event) => event.stopPropagation());
  redraws.set(dialog, redraw);
  context.parent.append(dialog);
  redrawDialogs(owner);
  draft = keepDraft(dialog, context.drafts, title, subject);
  if (draft.restored) redraw();
  dialog.showModal();
  context.onToggle();
  return { redraw, isOpen: () => dialog.open };
}

/** @param {Element} dialog @param {DialogContext["drafts"]} drafts @param {string} title @param {string} [subject] */
function keepDraft(dialog, drafts, title, subject) {
  const fields = /** @type {HTMLInputElement[]} */ ([...dialog.querySelectorAll(TEXT_FIELDS)]);
  const prefix = `dialog:${subject ?? JSON.stringify([title, ...fields.map(({ value }) => value)])}:`;
  const restored = fields.filter(
    ({ name, value }) => drafts.has(prefix + name) && drafts.get(prefix + name) !== value,
  );
  for (const field of restored) {
    field.value = drafts.get(prefix + field.name);
    field.dispatchEvent(new Event("input", { bubbles: true }));
  }
  for (const field of fields)
    field.addEventListener("input", () => drafts.set(prefix + field.name, field.value));
  return {
    restored: restored.length > 0,
    discard: () => fields.forEach(({ name }) => drafts.take(prefix + name)),
  };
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
