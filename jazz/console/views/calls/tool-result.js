// What a tool gave, under its line: as the host draws it, or else as tables.

import { handlerArguments } from "../../state/asking/page-tools.js";
import { h, render } from "../../ui/dom.js";
import { recordsView } from "./records.js";
import { slotInto } from "./slotted.js";

/** @import { ToolCall } from "#schema" */
/** @import { App } from "../../state/app.js" */
/** @typedef {(call: {arguments: any, result: string, structuredResult: any}) => Node | string | null | undefined} Renderer */

/** Whether the host had a renderer when each was drawn. @type {WeakMap<Element, boolean>} */
const drawn = new WeakMap();

/** @param {ToolCall} call @param {string} title @param {App} app @param {string} [messageId] Once it is stored. */
export function toolResult(call, title, app, messageId) {
  if (call.status !== "SUCCEEDED" || call.arguments === null) return null; // A colleague's has none.
  const json = app.results.of(call);
  const renderer = rendererFor(app, call);
  /** @param {Element} element */
  const created = (element) => {
    if (!messageId) return;
    const options = { root: element.closest(".scroller"), rootMargin: "600px" };
    new IntersectionObserver((entries) => {
      if (entries.at(-1)?.isIntersecting) app.results.load(call, messageId);
    }, options).observe(element);
  };
  /** Drawn once, so that a page of a table, or the state of the host's node, outlasts a redraw. @param {Element} element */
  const updated = (element) => {
    if (json === undefined || !element.isConnected || drawn.get(element) === Boolean(renderer)) return;
    drawn.set(element, Boolean(renderer));
    const own = renderer && drawnByHost(renderer, call, json);
    if (own) slotInto(element, own);
    else render(element, json && recordsView(json, title));
  };
  return h("div.result", { opaque: true, created, updated });
}

/** @param {App} app @param {ToolCall} call */
function rendererFor(app, { server, name }) {
  const renderers = app.host.renderers();
  const key = [`${server}.${name}`, name].find((each) => Object.hasOwn(renderers, each));
  return key ? renderers[key] : undefined;
}

/** @param {Renderer} renderer @param {ToolCall} call @param {string | null} json */
function drawnByHost(renderer, call, json) {
  try {
    const structuredResult = JSON.parse(json ?? "null");
    const made = renderer({
      arguments: handlerArguments(call.arguments),
      result: call.result ?? "",
      structuredResult,
    });
    if (!made || typeof made === "string" || made instanceof Node) return made;
    throw new TypeError("A renderer must return a DOM node, a string or null.");
  } catch (error) {
    reportError(error); // It is the host's to fix, so it goes to the host's console and error tracking.
    return null;
  }
}
