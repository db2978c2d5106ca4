// How a host keeps a query's history in Jazz: get or create its scoped conversation, then append each turn.

import { dollars, element, find, graphql, loadInvoices } from "./shared.js";

/** @import { Invoice } from "./shared.js" */
/** @typedef {{role: "USER" | "ASSISTANT", text: string, applied?: boolean}} Turn */

const SCOPE = {
  kind: "QUERY",
  subjectId: "query-overdue-invoices",
  label: "Overdue invoices",
  returnUrl: "/console/host.html",
};

const RESULT =
  "conversation { id messages(last: 20) { nodes { role text applied } } } userErrors { message }";
const OPEN = `mutation ($scope: ScopeInput!) { payload: conversationCreate(input: { scope: $scope }) { ${RESULT} } }`;
const APPEND = `mutation ($id: ID!, $messages: [MessageInput!]!) {
  payload: messagesAppend(conversationId: $id, messages: $messages) { ${RESULT} }
}`;

/** Shows the history that a mutation leaves. @param {string} query @param {object} variables @returns {Promise<string>} Its id. */
async function record(query, variables) {
  const [{ payload }, invoices] = await Promise.all([graphql(query, variables), loadInvoices()]);
  if (payload.userErrors.length) throw new Error(payload.userErrors[0].message);
  const { id, messages } = payload.conversation;
  find("#turns").replaceChildren(...messages.nodes.map(turnItem));
  find("#turns").scrollTop = find("#turns").scrollHeight;
  /** @type {Turn | undefined} */
  const applied = messages.nodes.findLast((/** @type {Turn} */ turn) => turn.applied);
  const overdue = invoices.filter((invoice) => invoice.days_late);
  showInvoices(overdue.filter(filterIn(applied?.text ?? "")?.keeps ?? (() => true)));
  return id;
}

/** @param {Turn} turn */
function turnItem({ role, text, applied }) {
  return element("li", role, text, applied ? element("span", "badge good", "Applied") : "");
}

/** @param {Invoice[]} invoices */
function showInvoices(invoices) {
  const rows = invoices.map((invoice) => {
    const cells = [invoice.number, invoice.customer, String(invoice.days_late), dollars(invoice.dollars)];
    return element("tr", "", ...cells.map((text) => element("td", "", text)));
  });
  find("tbody").replaceChildren(...rows);
}

/** This host knows two filters. @param {string} text */
function filterIn(text) {
  const figure = /\d[\d,]*/.exec(text)?.[0].replaceAll(",", "");
  if (!figure) return null;
  const byAge = /day/i.test(text);
  const least = Number(figure);
  return {
    name: byAge ? `more than ${least} days late` : `over ${dollars(least)}`,
    /** @param {Invoice} invoice */
    keeps: (invoice) => (byAge ? invoice.days_late : invoice.dollars) > least,
  };
}

/** The host's own assistant. @param {string} request @returns {Turn} */
function refine(request) {
  const filter = filterIn(request);
  if (filter) return { role: "ASSISTANT", text: `Showing invoices ${filter.name}.`, applied: true };
  return { role: "ASSISTANT", text: "I can filter by amount or by days late. Try “over 5,000”." };
}

/** @param {() => Promise<unknown>} action */
async function attempt(action) {
  const buttons = [...find("form").querySelectorAll("button")];
  for (const button of buttons) button.disabled = true;
  const failure = await action().then(
    () => "",
    (error) => error.message,
  );
  Object.assign(find("#failure"), { textContent: failure, hidden: !failure });
  for (const button of buttons) button.disabled = false;
}

// Asked for before each use: the person may have deleted it in Jazz since the page loaded.
const openHistory = () => record(OPEN, { scope: SCOPE });

find("form").addEventListener("submit", (/** @type {Event} */ event) => {
  event.preventDefault();
  const text = find("input").value;
  attempt(async () => {
    await record(APPEND, { id: await openHistory(), messages: [{ role: "USER", text }, refine(text)] });
    find("form").reset();
  });
});

find("#show").addEventListener("click", () =>
  attempt(async () => Object.assign(find("jazz-panel"), { conversationId: await openHistory(), open: true })),
);

attempt(openHistory);
