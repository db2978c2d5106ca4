// What the sample host's two halves share.

/** @typedef {{message: string, sent_by: string, sent_at: string}} Reminder */
/** @typedef {{number: string, customer: string, dollars: number, days_late: number, reminders: Reminder[]}} Invoice */

/** @param {string} selector @returns {any} */
export const find = (selector) => document.querySelector(selector);

/** @param {number} amount */
export const dollars = (amount) => `$${amount.toLocaleString("en")}`;

/** @param {string} tag @param {string} className @param {(Node | string)[]} children */
export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

/** From the host's own back end. @returns {Promise<Invoice[]>} */
export const loadInvoices = async () => (await fetch("invoices.json")).json();

/** Asks Jazz. @param {string} query @param {object} [variables] @returns {Promise<any>} */
export async function graphql(query, variables) {
  const headers = { "Content-Type": "application/json" }; // A real host adds its person's Authorization.
  const response = await fetch("../graphql", {
    method: "POST",
    headers,
    body: JSON.stringify({ query, variables }),
  });
  const { data, errors } = await response.json();
  if (errors) throw new Error(errors[0].message);
  return data;
}
