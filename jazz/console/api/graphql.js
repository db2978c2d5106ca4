// Builds the console's GraphQL documents. `npm run typecheck` generates a type for each one's result, and for
// each fragment. They are imported from "#schema".

/** @import { Results } from "#schema" */
/** @template Result @typedef {string & {result?: Result}} Document */

export const NEXT = "pageInfo { hasNextPage endCursor }";
export const ID = { id: "ID!" };

/** @type {Map<string, string>} */
const fragments = new Map();

/** Gives the spread that selects it. @param {string} name @param {string} selection */
export function fragment(name, selection, on = name) {
  fragments.set(name, `fragment ${name} on ${on} { ${selection} }`);
  return `...${name}`;
}

export const ERROR = fragment("UserError", "code message retryable");

/** @param {string} operation */
function withFragments(operation) {
  const definitions = new Set([operation]);
  for (const text of definitions)
    for (const [, name] of text.matchAll(/\.\.\.(\w+)/g)) definitions.add(fragments.get(name) ?? "");
  return [...definitions].join("\n");
}

/** @template {keyof Results} Name @param {Name} name @param {string} rest @returns {Document<Results[Name]>} */
export function query(name, rest) {
  return withFragments(`query ${name} ${rest}`);
}

/** @template {keyof Results} Name @param {Name} name @param {string} rest @returns {Document<Results[Name]>} */
export function subscription(name, rest) {
  return withFragments(`subscription ${name} ${rest}`);
}

/**
 * @template {keyof Results} Name
 * @param {Name} name @param {Record<string, string>} types Each argument's GraphQL type.
 * @returns {Document<Results[Name]>}
 */
export function mutation(name, types, selection = "") {
  const variables = Object.entries(types).map(([argument, type]) => `$${argument}: ${type}`);
  const given = Object.keys(types).map((argument) => `${argument}: $${argument}`);
  const payload = `payload: ${name}(${given}) { ${selection} userErrors { ${ERROR} field } }`;
  return withFragments(`mutation ${name}(${variables}) { ${payload} }`);
}
