import { copyButton } from "./controls.js";
import { h, render } from "./dom.js";

/** @typedef {{numbers: number[], open: (number: number) => unknown}} Citing */

const SENTENCE_LENGTH = 30;
// As the server reads a citation: a bracket that opens with a number, or with a word for a source and a number.
const BRACKET = /\[(?:(?:source|passage|ref|reference|doc|document)s?[.:]? ?#?)?\d{1,3}\b[^[\]\n]{0,80}\]/gi;
const PLACE_OR_NUMBER = /\b(?:pages?|pp?\.|slides?|sections?) ?\d[\d.]*(?: ?[-–] ?\d+)?|\b\d{1,3}\b/gi;
const BETWEEN_NUMBERS = /^(?:[\s,;:&()[\].#–-]|and|(?:source|passage|reference|ref|document|doc)s?)*$/i;

/** What the server sent for each element. @type {WeakMap<Node, string>} */
const sources = new WeakMap();

/** Shows `Message.html` or `ReplyEvent.html`, the only markup that the console takes from anywhere.
 * @param {string} html @param {Citing} [citing] */
export function markdown(html, citing) {
  /** @param {{target: HTMLElement}} event */
  const onclick = ({ target }) => {
    // Returning false would stop a link from opening.
    if (target.matches(".citation")) citing?.open(Number(target.textContent));
  };
  const updated = (/** @type {Element} */ element) => show(element, html, citing?.numbers ?? []);
  return h("div.markdown", { opaque: true, updated, onclick });
}

/**
 * Changes only what differs, so that a selection, a scroll position or a click survives while the answer grows.
 * @param {Element} element @param {string} html @param {number[]} cited
 */
function show(element, html, cited) {
  if (sources.get(element) === cited + html) return;
  sources.set(element, cited + html);
  const template = document.createElement("template");
  template.innerHTML = html; // eslint-disable-line no-restricted-syntax
  if (cited.length) markCitations(template.content, cited);
  const blocks = [...template.content.children];
  const shown = [...element.children];
  blocks.forEach((block, index) => {
    const source = block.outerHTML;
    const old = shown.at(index);
    if (old && sources.get(old) === source) return;
    const wanted = addControls(block);
    sources.set(old ? update(old, wanted) : element.appendChild(wanted), source);
  });
  for (const extra of shown.slice(blocks.length)) extra.remove();
}

/**
 * Makes `shown` like `wanted`, and returns whichever of the two is then in the page.
 * @param {ChildNode} shown @param {ChildNode} wanted
 */
function update(shown, wanted) {
  // A Copy button keeps its tick, and its code block is kept along with it.
  if ([shown, wanted].every((node) => node instanceof Element && node.matches(".icon-button"))) return shown;
  if (shown instanceof Text && wanted instanceof Text) {
    if (wanted.data.startsWith(shown.data)) shown.appendData(wanted.data.slice(shown.length));
    else shown.data = wanted.data;
    return shown;
  }
  if (!shown.cloneNode().isEqualNode(wanted.cloneNode())) {
    shown.replaceWith(wanted);
    return wanted;
  }
  const [children, wantedChildren] = [[...shown.childNodes], [...wanted.childNodes]];
  wantedChildren.forEach((child, index) => {
    if (index < children.length) update(children[index], child);
    else shown.appendChild(child);
  });
  for (const extra of children.slice(wantedChildren.length)) extra.remove();
  return shown;
}

/** @param {DocumentFragment} content @param {number[]} cited */
function markCitations(content, cited) {
  const texts = [...content.querySelectorAll(":not(pre, code, a, math, :is(pre, a, math) *)")].flatMap(
    (element) => [...element.childNodes].filter((node) => node instanceof Text),
  );
  for (const text of texts) {
    for (const { number, index } of citedNumbers(text.data).reverse()) {
      if (!cited.includes(Number(number))) continue;
      const marked = text.splitText(index);
      marked.splitText(number.length);
      const naming = { className: "citation", textContent: number, ariaLabel: `Source ${number}` };
      marked.replaceWith(Object.assign(document.createElement("button"), { type: "button", ...naming }));
    }
  }
}

/** "[3 days later]" has none. @param {string} text */
function citedNumbers(text) {
  return [...text.matchAll(BRACKET)]
    .filter(([bracket]) => BETWEEN_NUMBERS.test(bracket.replace(PLACE_OR_NUMBER, "")))
    .flatMap(({ 0: bracket, index: start }) =>
      [...bracket.matchAll(PLACE_OR_NUMBER)].map(({ 0: number, index }) => ({
        number,
        index: start + index,
      })),
    );
}

/** @param {Element} block */
function addControls(block) {
  const holder = document.createElement("div");
  holder.append(block);
  for (const wide of holder.querySelectorAll("pre, table")) wide.setAttribute("tabindex", "0");
  for (const box of holder.querySelectorAll("input")) box.ariaLabel = box.checked ? "Done" : "To do";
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
  // The server marks what is right to left. The rest must not follow a right-to-left host.
  const [result] = holder.children;
  if (!result.hasAttribute("dir")) result.setAttribute("dir", "ltr");
  return result;
}
