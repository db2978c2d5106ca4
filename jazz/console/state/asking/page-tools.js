// The tools that the host's page offers: how they are declared to the server, and how one is run.

/** @import { ContextItem } from "./context.js" */

/**
 * @typedef {object} PageTool
 * @property {string} name
 * @property {string} description
 * @property {object} [parameters] A JSON Schema. Default: none.
 * @property {boolean} [readOnly]
 * @property {(args: any, question: {context: ContextItem[]}) => unknown} handler
 *
 * @typedef {{name: string, description: string, parameters: string, readOnly: boolean}} Declaration
 * @typedef {{result: string, isError: boolean}} ToolOutcome
 */

const NO_PARAMETERS = { type: "object", properties: {} };
// More than the server keeps, so that it still says that the result was cut, and well within a request's limit.
const LONGEST_RESULT = 70_000;

/** @param {PageTool} tool @returns {Declaration} */
export function declare({ name, description, parameters, readOnly }) {
  return {
    name,
    description,
    parameters: JSON.stringify(parameters ?? NO_PARAMETERS),
    readOnly: readOnly === true,
  };
}

/** @param {string | null} text A call's arguments. */
export function handlerArguments(text) {
  return JSON.parse(text || "{}");
}

/** @param {PageTool | undefined} tool @param {string | null} text Its arguments.
 * @param {ContextItem[]} context The question's. @returns {Promise<ToolOutcome>} */
export async function runTool(tool, text, context) {
  if (!tool) return outcome("The person has left the page that offered this tool, so it did not run.", true);
  let value;
  try {
    value = await tool.handler(handlerArguments(text), { context });
  } catch (error) {
    return outcome(error instanceof Error ? error.message : String(error), true);
  }
  try {
    return outcome(typeof value === "string" ? value : (JSON.stringify(value) ?? ""), false);
  } catch {
    // Not an error, which would invite the model to do it again.
    return outcome("The tool ran, but its result cannot be written as JSON.", false);
  }
}

/** @param {string} text @param {boolean} isError */
function outcome(text, isError) {
  return { result: text.slice(0, LONGEST_RESULT).toWellFormed(), isError };
}
