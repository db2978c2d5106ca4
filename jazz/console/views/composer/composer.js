import { button, iconButton, singleClick } from "../../ui/controls.js";
import { direction, withNumbers } from "../../ui/direction.js";
import { h } from "../../ui/dom.js";
import { number } from "../../ui/format.js";
import { icon } from "../../ui/icons.js";
import { chooseFiles, uploadChips, uploadNotes } from "../files.js";
import { focus, focusComposer } from "../focus.js";
import { contextChoice, contextLabels } from "./context.js";

/** @import { App } from "../../state/app.js" */
/** @import { Child } from "../../ui/dom.js" */

const LONGEST_QUESTION = 4000;
const COUNT_FROM = 3500;
const COMPOSING_KEY_CODE = 229; // Safari ends a composition before the Enter that ended it arrives.

const REPLACES_WAITING = "Sending this cancels what is waiting above. It does not approve it.";

const ASK_ABOUT_FILES = "Ask a question about what is attached…";

const TOUCH_ONLY = matchMedia("(hover: none) and (pointer: coarse)");

/** @param {string} name @returns {Record<string, string>} */
const refusalTitles = (name) => ({
  FORBIDDEN: "You do not have access to answers",
  AI_DISABLED: `${name} is switched off`,
  ALLOWANCE_EXCEEDED: "This month’s allowance is used up",
});

/**
 * A text area that grows with its text, where Enter sends. A touch keyboard has no Shift+Enter, so there Enter starts a line.
 * @param {string} text @param {(text: string) => void} change @param {import("../../ui/dom.js").Props} props
 */
export function questionBox(text, change, props) {
  /** @param {KeyboardEvent & {currentTarget: HTMLTextAreaElement}} event */
  const onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === COMPOSING_KEY_CODE)
      return;
    if (TOUCH_ONLY.matches && !event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    event.currentTarget.form?.requestSubmit();
  };
  const enterkeyhint = TOUCH_ONLY.matches ? "enter" : "send";
  const box = { rows: 1, dir: "auto", enterkeyhint, value: text, onkeydown, ...props };
  return h(
    "div.grow",
    { "data-text": text },
    h("textarea", { ...box, oninput: (event) => change(event.target.value) }),
  );
}

/** @param {string} text */
export function questionLength(text) {
  const length = [...text.trim()].length;
  const tooLong = length > LONGEST_QUESTION;
  const limit = `${number(length)} of ${number(LONGEST_QUESTION)} characters`;
  const counter =
    length > COUNT_FROM && h("span.counter", { class: tooLong && "error", role: "status" }, limit);
  return { sendable: length > 0 && !tooLong, tooLong, counter };
}

/** @param {import("../../ui/icons.js").IconName} name @param {Child} title @param {Child} text @param {Child} [action] */
export function callout(name, title, text, action) {
  return h("div.callout", {}, icon(name), h("div", {}, h("strong", {}, title), h("p", {}, text)), action);
}

/** The composer for the page on show, or why there is none. @param {App} app @param {string} placeholder */
export function composer(app, placeholder) {
  const { replies, place } = app;
  const pending = replies.pending.get(place);
  const draft = app.drafts.get(place);
  const refused = !pending && refusal(app);
  if (refused && !app.drafts.has(place)) return refused;

  const { sendable, counter } = questionLength(draft);
  const waiting = app.calls.holdUp(pending);
  const free = !replies.busy(place) && !app.overview.refusal && app.overview.loaded;
  const placed = !app.assistants.unavailable && (app.lookup?.loaded ?? true);
  const ready = sendable && free && placed && app.uploads.areSettled(place);
  const options = [uploadChips(app, place), contextChoice(app), assistantPicker(app), modelPicker(app)];
  /** @param {SubmitEvent} event */
  const onsubmit = (event) => {
    event.preventDefault();
    if (!ready) return;
    replies.sendDraft(place);
    focusComposer(app);
  };
  const stop = () => {
    if (pending && !pending.stopping) replies.stop(pending);
    focusComposer(app);
  };
  return [
    refused || assistantNotice(app),
    failure(app),
    uploadNotes(app, place, "Send waits until this is attached or removed."),
    waiting && sendable && h("p.hint.waiting-note", { role: "status" }, REPLACES_WAITING),
    h(
      "form.composer",
      { onsubmit },
      questionBox(draft, (text) => app.drafts.set(place, text), {
        placeholder: app.uploads.at(place).length ? ASK_ABOUT_FILES : placeholder,
        "aria-label": `Message ${app.assistants.name()}`,
        onpaste: (event) => attachPasted(app, event),
        onfocus: () => app.context.changed(), // For a host that does not say when its page changes.
      }),
      options.some(Boolean) && h("div.options", {}, options),
      counter,
      iconButton("clip", "Attach files", () => chooseFiles((files) => app.uploads.attach(place, files)), {
        class: "attach",
      }),
      pending &&
        iconButton("stop", "Stop", singleClick(stop), {
          key: "stop",
          class: waiting ? "send secondary" : "send",
          "aria-disabled": Boolean(pending.stopping),
        }),
      // Not before there is text, so that Stop does not move from under the pointer when a reply waits.
      (!pending || (waiting && sendable)) &&
        h("button.icon-button.send", { "aria-label": "Send", title: "Send", disabled: !ready }, icon("up")),
    ),
  ];
}

/** Pasted files are attached, and so is a text that would make the question too long.
 * @param {App} app @param {ClipboardEvent & {target: HTMLTextAreaElement}} event */
function attachPasted(app, event) {
  const { value, selectionStart, selectionEnd } = event.target;
  const text = event.clipboardData?.getData("text/plain") ?? "";
  const files = [...(event.clipboardData?.files ?? [])];
  // Cells that are copied from a spreadsheet come with a picture of themselves. A copied file may come with its name.
  const isText = text && !files.some(({ name }) => text.includes(name));
  const result = value.slice(0, selectionStart) + text + value.slice(selectionEnd);
  if (isText ? !questionLength(result).tooLong : !files.length) return;
  event.preventDefault();
  if (isText) app.uploads.attachText(app.place, text);
  else app.uploads.attach(app.place, files);
}

/** @param {App} app */
function assistantPicker({ assistants, place }) {
  const { choices, current } = assistants;
  if (!choices.length) return null;
  return h(
    "select",
    {
      "aria-label": "Assistant",
      value: current?.key ?? "",
      onchange: (event) => assistants.choose(place, event.target.value),
    },
    !current && h("option", { value: "", disabled: true }, "Choose an assistant"),
    choices.map(({ key, name, description }) => h("option", { key, value: key, title: description }, name)),
  );
}

/** @param {App} app */
function assistantNotice({ assistants }) {
  if (!assistants.unavailable) return null;
  return assistants.choices.length
    ? callout(
        "info",
        "This conversation’s assistant is no longer available",
        "Choose another below to go on.",
      )
    : callout(
        "lock",
        "This page’s assistant is not available to you",
        "You can still read your conversations.",
      );
}

/** @param {App} app */
function modelPicker({ models, assistants }) {
  const { names } = models;
  if (!names.length) return null;
  // An assistant may have a model of its own, which answers only while none is picked.
  const automatic = assistants.all.length > 0;
  const current = automatic ? (models.chosen ?? "") : models.current;
  return h(
    "select",
    { "aria-label": "Model", value: current, onchange: (event) => models.choose(event.target.value) },
    automatic && h("option", { value: "" }, "Usual model"),
    names.map((name) => h("option", { key: name, value: name }, name)),
  );
}

/** @param {App} app */
function refusal(app) {
  const { refusal } = app.overview;
  if (!refusal) return null;
  const check = refusal.code !== "FORBIDDEN" && button("Check again", () => app.overview.refresh());
  return callout(
    "lock",
    refusalTitles(app.name)[refusal.code] ?? `${app.name} cannot answer just now`,
    refusal.message,
    check,
  );
}

/** @param {App} app */
function failure(app) {
  const { failures, place } = app;
  const failed = failures.get(place);
  if (!failed) return null;
  const { error, request, waiting } = failed;
  /** @param {"retry" | "clear" | "dismiss"} action */
  const act = (action) => () => {
    failures[action](place);
    if (action === "retry") focusComposer(app);
    else focus(app, ".composer textarea");
  };
  const differs = !request.messageId && app.drafts.get(place).trim() !== request.question;
  return h(
    "div.callout.failure",
    {},
    icon("alert"),
    h(
      "div",
      {},
      h("div", { role: "alert" }, error.message),
      (waiting || (differs && error.retryable)) &&
        h(
          "blockquote.unanswered",
          { dir: direction(request.question), tabindex: 0 },
          withNumbers(request.question),
        ),
      error.retryable && contextLabels(request.context),
    ),
    error.retryable && button("Try again", act("retry")),
    waiting && button("Edit", act("clear"), { title: "Put the question in the composer" }),
    iconButton("close", "Dismiss", act("dismiss")),
  );
}
