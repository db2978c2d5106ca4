// How a host keeps a query's history in Jazz: get or create its scoped conversation, then append each turn.

/** @typedef {{role: "USER" | "ASSISTANT", text: string, applied?: boolean}} Turn */

const SCOPE = {
  kind: "QUERY",
  subjectId: "query-overdue-invoices",
  label: "Overdue invoices",
  returnUrl: "/console/host.html",
};

const INVOICES = [
  { id: "INV-2041", customer: "Harbour Foods", daysLate: 64, amount: 12400 },
  { id: "INV-2057", customer: "Lumen Print", daysLate: 47, amount: 860 },
  { id: "INV-2063", customer: "Oakline Joinery", daysLate: 38, amount: 7250 },
  { id: "INV-2078", customer: "Tern Logistics", daysLate: 21, amount: 5900 },
  { id: "INV-2084", customer: "Juniper Dental", daysLate: 12, amount: 1480 },
  { id: "INV-2090", customer: "Kestrel Cycles", daysLate: 4, amount: 320 },
];

const RESULT =
  "conversation { id messages(last: 20) { nodes { role text applied } } } userErrors { message }";
const OPEN = `mutation ($scope: ScopeInput!) { payload: conversationCreate(input: { scope: $scope }) { ${RESULT} } }`;
const APPEND = `mutation ($id: ID!, $messages: [MessageInput!]!) {
  payload: messagesAppend(conversationId: $id, messages: $messages) { ${RESULT} }
}`;

/** @param {string} selector @returns {any} */
const find = (selector) => document.querySelector(selector);

/** @param {string} tag @param {string} className @param {(Node | string)[]} children */
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

/** Shows the history that a mutation leaves. @param {string} query @param {object} variables @returns {Promise<string>} Its id. */
async function record(query, variables) {
  const headers = { "Content-Type": "application/json" }; // A real host adds its person's Authorization.
  const response = await fetch("../graphql", {
    method: "POST",
    headers,
    body: JSON.stringify({ query, variables }),
  });
  const { data, errors } = await response.json();
  const [failure] = errors ?? data.payload.userErrors;
  if (failure) throw new Error(failure.message);
  const { id, messages } = data.payload.conversation;
  find("#turns").replaceChildren(...messages.nodes.map(turnItem));
  find("#turns").scrollTop = find("#turns").scrollHeight;
  /** @type {Turn | undefined} */
  const applied = messages.nodes.findLast((/** @type {Turn} */ turn) => turn.applied);
  showInvoices(INVOICES.filter(filterIn(applied?.text ?? "")?.keeps ?? (() => true)));
  return id;
}

/** @param {Turn} turn */
function turnItem({ role, text, applied }) {
  return element("li", role, text, applied ? element("span", "badge good", "Applied") : "");
}

/** @param {typeof INVOICES} invoices */
function showInvoices(invoices) {
  const rows = invoices.map(({ id, customer, daysLate, amount }) => {
    const cells = [id, customer, String(daysLate), `$${amount.toLocaleString("en")}`];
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
    name: byAge ? `more than ${least} days late` : `over $${least.toLocaleString("en")}`,
    /** @param {(typeof INVOICES)[number]} invoice */
    keeps: (invoice) => (byAge ? invoice.daysLate : invoice.amount) > least,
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
  Object.assign(find(".error"), { textContent: failure, hidden: !failure });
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

export {};
