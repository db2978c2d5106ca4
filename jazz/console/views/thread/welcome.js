// The empty page: who will answer, and what one might ask.

import { singleClick } from "../../ui/controls.js";
import { directed } from "../../ui/direction.js";
import { h } from "../../ui/dom.js";
import { icon } from "../../ui/icons.js";
import { focus, focusComposer } from "../focus.js";

/** @import { App } from "../../state/app.js" */

const STARTERS = [
  { title: "Draft a message", text: "Draft a short, friendly email to a customer about " },
  { title: "Make a plan", text: "Make a step-by-step plan for " },
  { title: "Summarize notes", text: "Summarize these notes in five bullet points:\n\n" },
  { title: "Weigh options", text: "Compare these options in a table, then recommend one: " },
];

/** @param {App} app */
export function welcome(app) {
  const { assistants, overview } = app;
  const { current } = assistants;
  const typed = app.drafts.get(app.place);
  const canAsk = overview.loaded && !overview.refusal && !assistants.unavailable;
  const offer = canAsk && (!typed || STARTERS.some(({ text }) => text === typed));
  // Jazz's own starters would not suit an assistant that was made for one job.
  const general = current === assistants.all.at(0) && !current?.starters.length;
  return h(
    "div.welcome",
    {},
    h("span.logo", {}, icon("jazz")),
    directed("h2", current && !general ? current.name : "What are you working on?"),
    directed(
      "p",
      current?.description ??
        (general ? `${assistants.name()} drafts, plans and thinks things through with you.` : ""),
    ),
    h(
      "div.starters",
      { inert: !offer },
      general
        ? STARTERS.map((each) => opening(app, each))
        : current?.starters.map((each) => question(app, each)),
    ),
  );
}

/** The first words of a question, for the person to finish. @param {App} app @param {(typeof STARTERS)[number]} starter */
function opening(app, { title, text }) {
  const onclick = () => {
    app.drafts.set(app.place, text);
    focus(app, ".composer textarea");
  };
  return h(
    "button.starter",
    { onclick },
    h("strong", {}, title),
    h("span.hint", {}, `${text.replace(/[:\s]+$/, "")}…`),
  );
}

/** A whole question, which is asked at once unless a file is still on its way. @param {App} app @param {string} text */
function question(app, text) {
  const ask = () => {
    app.drafts.set(app.place, text);
    if (app.uploads.areSettled(app.place)) app.replies.sendDraft(app.place);
    focusComposer(app);
  };
  return h("button.starter", { onclick: singleClick(ask) }, directed("span", text));
}
