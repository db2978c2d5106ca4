// A tool call in an answer: a line that opens, or a card while it needs the person.

import { reasonKey } from "../../state/asking/calls.js";
import { handlerArguments } from "../../state/asking/page-tools.js";
import { callsIn } from "../../state/asking/parts.js";
import { button, singleClick } from "../../ui/controls.js";
import { isolated } from "../../ui/direction.js";
import { focused, h, render } from "../../ui/dom.js";
import { inWords } from "../../ui/format.js";
import { icon } from "../../ui/icons.js";
import { focus, focusComposer } from "../focus.js";
import { exactFields, literal, revealed } from "./exact.js";
import { toolResult } from "./tool-result.js";

/** @import { ToolCall } from "#schema" */
/** @import { App } from "../../state/app.js" */
/** @import { Pending } from "../../state/asking/replies.js" */
/** @import { OnClick } from "../../ui/controls.js" */
/** @import { Child } from "../../ui/dom.js" */
/** @typedef {{app: App, pending: Pending, shared: boolean}} Live The reply that a call is part of, until it ends. */
/** @typedef {Live | {app: App, messageId: string}} Setting */

/** @type {Record<ToolCall["status"] | "QUEUED", string>} */
const STATUSES = {
  AWAITING_APPROVAL: "Needs approval",
  AWAITING_RESULT: "Waiting for the page",
  QUEUED: "Approved, not sent yet",
  RUNNING: "Running…",
  SUCCEEDED: "Done",
  FAILED: "Failed",
  DENIED: "Not approved",
  UNKNOWN: "Outcome unknown",
};
const SHARED =
  "This is a shared project: colleagues will read the answer, and whatever it repeats from this.";
const NOT_HERE = "This page cannot run it. Approve it on the page where you asked, or deny it.";
const OTHER_RECORD = "This was asked about another record than the page shows now.";
const GO_BACK = `${OTHER_RECORD} Go back to that one to run it.`;
const MAY_HAVE_RUN = "It may have run. Check before you ask for it again.";

/** What each opened call shows. @type {WeakMap<Element, ToolCall>} */
const drawn = new WeakMap();

/** @param {ToolCall} call @param {Setting} setting */
export function toolCall(call, setting) {
  const live = "pending" in setting ? setting : undefined;
  const name = plainTitle(call);
  const props = { key: call.id, "data-call": call.id, role: "group", "aria-label": name, tabindex: -1 };
  if (live && call.status === "AWAITING_APPROVAL")
    return h(
      "div.call",
      { ...props, class: "asking", "aria-label": `Approval: ${name}` },
      approval(call, live),
    );
  const handledHere = call.status === "AWAITING_RESULT" && live?.app.calls.handling(call).busy;
  // It is sent once the other calls of its step are answered too.
  const queued = call.status === "RUNNING" && live?.pending.waits;
  return h(
    "div.call",
    props,
    line(call, handledHere ? "RUNNING" : queued ? "QUEUED" : call.status),
    toolResult(call, name, setting.app, "messageId" in setting ? setting.messageId : undefined),
    call.status === "UNKNOWN" && call.mayHaveWritten && h("p.hint", {}, MAY_HAVE_RUN),
    live?.app.calls.needsPerson(call) && wayOn(call, live),
  );
}

/** A tool without a title has a name such as `send_reminder` or `sendReminder`. @param {Pick<ToolCall, "name" | "title">} call */
function plainTitle({ name, title }) {
  return title === name ? inWords(name) : title;
}

/** @param {ToolCall} call */
function source({ name, server }) {
  const where = server === null ? " in the page" : [" on ", h("bdi", {}, revealed(server))];
  return h("p.hint", {}, h("code", { dir: "ltr" }, revealed(name)), where);
}

/** @param {ToolCall} call @param {keyof typeof STATUSES} status */
function line(call, status) {
  const heading = [
    icon("tool"),
    h("bdi.clip", {}, revealed(plainTitle(call))),
    h("span.badge", { class: status.toLowerCase() }, STATUSES[status]),
  ];
  if (call.arguments === null) return h("div.call-line", {}, heading); // A colleague's.
  /** Results are long, so one is drawn only once it is opened. @param {HTMLDetailsElement} details */
  const fill = (details) => {
    if (!details.open || drawn.get(details) === call) return;
    drawn.set(details, call);
    render(/** @type {Element} */ (details.lastElementChild), particulars(call));
  };
  return h(
    "details",
    { updated: fill, ontoggle: (event) => fill(event.target) },
    h("summary.call-line", {}, heading, icon("right")),
    h("div.particulars", { opaque: true }),
  );
}

/** @param {ToolCall} call */
function particulars(call) {
  const result = { dir: "auto", tabindex: 0, role: "group", "aria-label": "Result" };
  return [
    source(call),
    argumentsView(call),
    call.result && [h("strong", {}, "Result"), h("pre", result, call.result)],
  ];
}

/** Malformed ones have no fields, and are shown as they were written. @param {Pick<ToolCall, "arguments" | "fields">} call */
function argumentsView({ arguments: json, fields }) {
  if (!json || fields?.length === 0) return h("p.hint", {}, "No arguments.");
  return h("div.arguments", {}, fields ? exactFields(fields) : literal(json));
}

/** A handler is given JavaScript's numbers. Where that rounds one, the fields would not show what runs. @param {ToolCall} call */
function asHandled(call) {
  let rounded = false;
  const json = JSON.stringify(handlerArguments(call.arguments), (_, value) => {
    rounded ||= typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER;
    return value;
  });
  return rounded ? { arguments: json, fields: null } : call;
}

/** It never takes the focus, and its arguments are never cut or folded away. @param {ToolCall} call @param {Live} live */
function approval(call, live) {
  const { app, pending, shared } = live;
  const { busy, error } = app.calls.handling(call);
  const inPage = call.server === null;
  const elsewhere = app.calls.isElsewhere(pending);
  const runnable = !inPage || (Boolean(app.calls.toolFor(call)) && !elsewhere);
  const key = reasonKey(pending, call);
  const moved = !elsewhere && app.calls.moved(call);
  const off = Boolean(busy || pending.stopping);
  /** @param {SubmitEvent & {currentTarget: Element}} event */
  const onsubmit = (event) => {
    event.preventDefault();
    if (!off) answer(event, call, live, () => app.calls.deny(pending, call));
  };
  /** @type {OnClick} */
  const approve = (event) =>
    off || !runnable || answer(event, call, live, () => app.calls.approve(pending, call));
  /** The second half of a double click may land on the next card. @param {MouseEvent} event */
  const onclick = (event) => void (event.detail > 1 && event.preventDefault());
  const reason = h("input", {
    "aria-label": "Reason, if you deny",
    placeholder: "Reason, if you deny",
    dir: "auto",
    autocomplete: "off",
    value: app.drafts.get(key),
    oninput: (event) => app.drafts.set(key, event.target.value),
  });
  return [
    h("p.call-kind", {}, icon("tool"), `${app.assistants.name(pending.assistant)} asks for your approval`),
    h("div", {}, h("strong", {}, h("bdi", {}, revealed(plainTitle(call)))), source(call)),
    argumentsView(inPage ? asHandled(call) : call),
    shared && note("people", SHARED),
    !runnable && note("info", elsewhere && app.host.threadKey() ? GO_BACK : NOT_HERE),
    runnable && elsewhere && app.host.threadKey() && note("alert", OTHER_RECORD),
    moved && movedNotice(call, live, () => app.calls.approve(pending, call)),
    error && h("p.error", { role: "alert" }, error),
    h(
      "form.buttons.field",
      { onsubmit },
      reason,
      h(
        "div.buttons",
        {},
        h("button.button", { onclick, "aria-disabled": off }, "Deny"),
        !moved &&
          button("Approve", singleClick(approve), { class: "primary", "aria-disabled": off || !runnable }),
      ),
    ),
  ];
}

/** @param {import("../../ui/icons.js").IconName} name @param {Child} text */
function note(name, text) {
  return h("p.call-note", {}, icon(name), text);
}

/** Its button is new and away from Approve, so that a repeated click or key cannot press it.
 * @param {ToolCall} call @param {Live} live @param {() => Promise<boolean>} run */
function movedNotice(call, live, run) {
  const { asked = [], now = [] } = live.app.calls.moved(call) ?? {};
  const [before, after] = [asked, now].map((items) =>
    items.map(({ label }) => `“${isolated(label)}”`).join(", "),
  );
  const change =
    before === after
      ? `${after} has changed since you asked.`
      : `You asked ${before ? `about ${before}` : "on another page"}, and this page now shows ${after || "something else"}.`;
  /** @type {OnClick} */
  const anyway = (event) => {
    live.app.calls.handling(call).anyway = true;
    answer(event, call, live, run);
  };
  const text = h("p", { role: "alert" }, `${change} The tool may act on what is showing now.`);
  return h(
    "div.callout",
    {},
    icon("alert"),
    h("div", {}, text),
    button("Run it on this page", singleClick(anyway)),
  );
}

/** For a call whose result this tab is not about to give. @param {ToolCall} call @param {Live} live */
function wayOn(call, live) {
  const { app, pending } = live;
  const { outcome, error, ours, key } = app.calls.handling(call);
  /** @type {OnClick} */
  const complete = (event) => answer(event, call, live, () => app.calls.complete(call));
  const stop = () => {
    if (!pending.stopping) app.replies.stop(pending);
    focusComposer(app);
  };
  // It is this tab's to run, or may be: the response to its approval never came.
  if (!outcome && (ours || key)) {
    const skip = ours && button("Go on without it", singleClick(complete));
    if (app.calls.isElsewhere(pending)) return [note("info", GO_BACK), h("div.buttons", {}, skip)];
    const run = () => (ours ? app.calls.run(pending, call) : app.calls.approve(pending, call));
    return [
      app.calls.moved(call) && movedNotice(call, live, run),
      error && h("p.error", { role: "alert" }, error),
      h(
        "div.buttons",
        {},
        skip,
        !app.calls.moved(call) &&
          button(
            "Run it",
            singleClick((event) => answer(event, call, live, run)),
          ),
      ),
    ];
  }
  const lost = "If that tab was closed or reloaded, no result will come.";
  // Going on would record a write as failed. Stopping records the truth, that nobody knows.
  const [text, action] = outcome
    ? [
        `It ran, but ${app.name} does not have its result yet.`,
        button("Send the result", singleClick(complete)),
      ]
    : call.mayHaveWritten
      ? [`It runs in the tab that approved it. ${lost}`, button("Stop waiting", singleClick(stop))]
      : [`It runs in the tab that asked. ${lost}`, button("Go on without it", singleClick(complete))];
  return h(
    "div.callout",
    {},
    h("div", {}, h("p", {}, text), error && h("p.error", { role: "alert" }, error)),
    action,
  );
}

/**
 * The focus rests on the call, as its buttons are about to go. Then it moves to the next card, never to
 * its button, which a held key would press.
 * @param {{currentTarget: Element}} event @param {ToolCall} call @param {Live} live @param {() => Promise<boolean>} send
 */
async function answer({ currentTarget }, call, { app, pending }, send) {
  const root = currentTarget.getRootNode();
  /** @param {ToolCall} call */
  const selector = ({ id }) => `[data-call="${CSS.escape(id)}"]`;
  focus(app, selector(call));
  if (!(await send()) || !focused(root)?.matches(selector(call))) return;
  const next = callsIn(pending.parts).find((other) => other.id !== call.id && app.calls.needsPerson(other));
  if (next) focus(app, selector(next));
  else focusComposer(app);
}
