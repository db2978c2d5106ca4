import { button, iconButton, singleClick } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { number } from "../ui/format.js";
import { icon } from "../ui/icons.js";

/** @import { App } from "../state/app.js" */
/** @import { Child } from "../ui/dom.js" */

const LONGEST_QUESTION = 4000;
const COUNT_FROM = 3500;
const COMPOSING_KEY_CODE = 229; // Safari ends a composition before the Enter that ended it arrives.

/** @type {Record<string, string>} */
const REFUSALS = {
  FORBIDDEN: "You do not have access to answers",
  AI_DISABLED: "Jazz is switched off",
  ALLOWANCE_EXCEEDED: "This month’s allowance is used up",
};

/**
 * A text area that grows with its text, where Enter sends.
 * @param {string} text @param {(text: string) => void} change @param {import("../ui/dom.js").Props} props
 */
export function questionBox(text, change, props) {
  /** @param {KeyboardEvent & {currentTarget: HTMLTextAreaElement}} event */
  const onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === COMPOSING_KEY_CODE)
      return;
    event.preventDefault();
    event.currentTarget.form?.requestSubmit();
  };
  const box = { rows: 1, dir: "auto", enterkeyhint: "send", value: text, onkeydown, ...props };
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
  return { sendable: length > 0 && !tooLong, counter };
}

/** @param {import("../ui/icons.js").IconName} name @param {string} title @param {Child} text @param {Child} [action] */
export function callout(name, title, text, action) {
  return h("div.callout", {}, icon(name), h("div", {}, h("strong", {}, title), h("p", {}, text)), action);
}

/** The composer for the page on show, or why there is none. @param {App} app @param {string} placeholder */
export function composer(app, placeholder) {
  const { replies, place } = app;
  const pending = replies.pending.get(place);
  const draft = replies.drafts.get(place) ?? "";
  const refused = !pending && refusal(app);
  if (refused && !draft) return refused;

  const { sendable, counter } = questionLength(draft);
  const ready = sendable && !pending && !refused && app.overview.loaded;
  /** @param {SubmitEvent} event */
  const onsubmit = (event) => {
    event.preventDefault();
    if (!ready) return;
    replies.sendDraft(place);
    app.focusComposer();
  };
  const stop = () => {
    if (pending && !pending.stopping) replies.stop(pending);
    app.focusComposer();
  };
  return [
    refused || failure(app),
    h(
      "form.composer",
      { onsubmit },
      questionBox(draft, (text) => replies.setDraft(place, text), {
        placeholder,
        "aria-label": "Message Jazz",
      }),
      counter,
      pending
        ? iconButton("stop", "Stop", singleClick(stop), {
            key: "stop",
            class: "send",
            "aria-disabled": Boolean(pending.stopping),
          })
        : h("button.icon-button.send", { "aria-label": "Send", title: "Send", disabled: !ready }, icon("up")),
    ),
  ];
}

/** @param {App} app */
function refusal(app) {
  const { refusal } = app.overview;
  return refusal && callout("lock", REFUSALS[refusal.code] ?? "Jazz cannot answer just now", refusal.message);
}

/** @param {App} app */
function failure(app) {
  const { replies, place } = app;
  const error = replies.failures.get(place)?.error;
  if (!error) return null;
  const dismiss = () => {
    replies.failures.delete(place);
    app.focus(".composer textarea");
  };
  const retry = () => {
    replies.retry(place);
    app.focusComposer();
  };
  return h(
    "div.callout.failure",
    { role: "alert" },
    icon("alert"),
    h("div", {}, error.message),
    error.retryable && button("Try again", retry),
    iconButton("close", "Dismiss", dismiss),
  );
}
