// The passages that an answer cites.

import { PASSAGES } from "../../api/file-documents.js";
import { button } from "../../ui/controls.js";
import { openDialog } from "../../ui/dialog.js";
import { directed, withNumbers } from "../../ui/direction.js";
import { h } from "../../ui/dom.js";
import { icon } from "../../ui/icons.js";
import { download } from "../files.js";
import { pageLink } from "../link.js";

/** @import { Citation, MessageVersion } from "#schema" */
/** @import { App } from "../../state/app.js" */

const GONE =
  "This passage is no longer available. Its file has been deleted or read again, or is not shared with you.";

/** @param {Pick<Citation, "passage">} citation */
export function placeOf({ passage }) {
  return passage ? passage.title + (passage.page ? `, page ${passage.page}` : "") : "Unavailable";
}

/** @param {App} app @param {string} messageId @param {MessageVersion} shown @returns {import("../../ui/markdown.js").Citing} */
export function citing(app, messageId, shown) {
  /** @param {number} number */
  const open = (number) =>
    app.attempt(async () => {
      const { node } = await app.client.query(PASSAGES, { id: messageId });
      const versions = node && "versions" in node ? node.versions : [];
      const { citations = [] } = versions.find(({ version }) => version === shown.version) ?? {};
      const { passage = null } = citations.find((each) => each.number === number) ?? {};
      const body = () => passageView(app, passage);
      openDialog(app, { title: placeOf({ passage }), body });
    });
  return { numbers: shown.citations.map(({ number }) => number), open };
}

/** @param {App} app @param {import("#schema").Source["passage"]} passage */
export function passageView(app, passage) {
  if (!passage) return h("p", {}, GONE);
  return [
    h("blockquote.instruction", { tabindex: 0, dir: "auto" }, withNumbers(passage.text)),
    h(
      "div.buttons",
      {},
      passage.url &&
        pageLink(passage.url, [icon("link"), "Open the page"], { class: "button", dir: undefined }),
      button([icon("download"), "Download the file"], () => download(app, passage.file)),
    ),
  ];
}

/** @param {Citation[]} citations @param {(number: number) => unknown} open */
export function sourceChips(citations, open) {
  /** @param {Citation} citation */
  const chip = (citation) => {
    const label = [h("b", {}, citation.number), directed("span.clip", placeOf(citation))];
    const [url, title] = [citation.passage?.url, placeOf(citation)];
    return h(
      "li",
      {},
      url
        ? pageLink(url, [label, icon("link")], { class: "button chip", title })
        : button(label, () => open(citation.number), { class: "chip", title }),
    );
  };
  return citations.length > 0 && h("ul.chips.sources", { "aria-label": "Sources" }, citations.map(chip));
}
