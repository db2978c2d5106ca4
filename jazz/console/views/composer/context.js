// A question's context, as chips.

import { button, iconButton } from "../../ui/controls.js";
import { directed } from "../../ui/direction.js";
import { h } from "../../ui/dom.js";
import { icon } from "../../ui/icons.js";
import { focusComposer } from "../focus.js";

/** @import { App } from "../../state/app.js" */
/** @import { ContextItem } from "../../state/asking/context.js" */

const WEB_ADDRESS = /^(https?:\/\/|\/)/i;

/** What the next question will carry. Empty if the page offers nothing. @param {App} app */
export function contextChoice(app) {
  const { context } = app;
  /** @param {() => void} change @param {string} news */
  const act = (change, news) => () => {
    change();
    app.announce(news);
    focusComposer(app);
  };
  /** @param {ContextItem} item */
  const chip = (item) => {
    const remove = act(() => context.leaveOut(item), `${item.label} will not be sent.`);
    return h(
      "li.chip",
      { title: item.label },
      icon("page"),
      directed("span.clip", item.label),
      iconButton("close", `Remove ${item.label}`, remove),
    );
  };
  const restore = act(() => context.restore(), "The page’s context will be sent.");
  const chips = [
    ...context.items.map(chip),
    context.anyLeftOut && h("li", {}, button([icon("plus"), "Add page context"], restore, { class: "chip" })),
    context.failed && h("li.hint", {}, `${app.name} cannot see this page just now.`),
  ];
  return chips.some(Boolean) && h("ul.chips", { "aria-label": "Sent with your question" }, chips);
}

/** What a question was sent with. @param {ContextItem[]} [items] */
export function contextLabels(items = []) {
  /** @param {ContextItem} item */
  const chip = ({ label, url }) => {
    const content = [icon("page"), directed("span.clip", label)];
    const linked = url && WEB_ADDRESS.test(url);
    return h(
      "li",
      {},
      h(linked ? "a.chip" : "span.chip", { href: linked ? url : null, title: label }, content),
    );
  };
  return items.length > 0 && h("ul.chips", { "aria-label": "Context" }, items.map(chip));
}
