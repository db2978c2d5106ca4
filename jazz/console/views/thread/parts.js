// The parts of an answer, stored or streaming.

import { disclosure } from "../../ui/controls.js";
import { markdown } from "../../ui/markdown.js";
import { toolCall } from "../calls/tool-call.js";

/** @import { Part } from "#schema" */
/** @import { Citing } from "../../ui/markdown.js" */
/** @import { Setting } from "../calls/tool-call.js" */

/** @type {Record<string, ((part: any, setting: Setting, citing?: Citing) => import("../../ui/dom.js").Child) | undefined>} */
const VIEWS = {
  TextPart: ({ html }, _, citing) => html && markdown(html, citing),
  ReasoningPart: ({ text }) => disclosure("Reasoning", text.trimStart()),
  ToolCall: toolCall,
};

/** A kind that this console does not know is left out. @param {Part[]} parts @param {Setting} setting @param {Citing} [citing] */
export function partViews(parts, setting, citing) {
  return parts.map((part) => VIEWS[part.__typename]?.(part, setting, citing));
}
