import { copyButton } from "./controls.js";
import { h, render } from "./dom.js";

const SENTENCE_LENGTH = 30;

/** What the server sent for each element. @type {WeakMap<Element, string>} */
const sources = new WeakMap();

/** Shows `Message.html` or `ReplyEvent.html`, the only markup that the console takes from anywhere. @param {string} html */
export function markdown(html) {
  return h("div.markdown", { opaque: true, updated: (element) => show(element, html) });
}

/**
 * Replaces only the blocks that changed, so that a selection survives while the answer grows.
 * @param {Element} element @param {string} html
 */
function show(element, html) {
  if (sources.get(element) === html) return;
  sources.set(element, html);
  const template = document.createElement("template");
  template.innerHTML = html; // eslint-disable-line no-restricted-syntax
  const blocks = [...template.content.children];
  const shown = [...element.children];
  blocks.forEach((block, index) => {
    const source = block.outerHTML;
    const old = shown.at(index);
    if (old && sources.get(old) === source) return;
    const dressed = dress(block);
    sources.set(dressed, source);
    if (old) old.replaceWith(dressed);
    else element.append(dressed);
  });
  for (const extra of shown.slice(blocks.length)) extra.remove();
}

/** @param {Element} block */
function dress(block) {
  const holder = document.createElement("div");
  holder.append(block);
  for (const wide of holder.querySelectorAll("pre, table")) wide.setAttribute("tabindex", "0");
  for (const cell of holder.querySelectorAll("td")) {
    if ((cell.textContent ?? "").length > SENTENCE_LENGTH) cell.className = "sentence";
  }
  for (const pre of holder.querySelectorAll("pre")) {
    const language = pre.firstElementChild?.className.replace("language-", "");
    const frame = Object.assign(document.createElement("div"), { className: "code" });
    const copy = copyButton("Copy code", () => pre.textContent ?? "");
    render(frame, h("div.code-bar", {}, h("span", {}, language || "code"), copy));
    pre.replaceWith(frame);
    frame.append(pre);
  }
  return holder.children[0];
}
