// How a host keeps a thread for each record, tells Jazz what the person is looking at, asks a question for them,
// and shows what a tool changed.

import { dollars, element, find, graphql, loadInvoices } from "./shared.js";

/** @import { Invoice, Reminder } from "./shared.js" */

const panel = find("jazz-panel");
panel.getToken = () => null; // The demo needs no sign-in. A real host gives its person's token.
/** @type {Invoice[]} */
let invoices = [];

const customers = () => [...new Set(invoices.map((invoice) => invoice.customer))];
/** @param {string} customer */
const addressOf = (customer) => `#${encodeURIComponent(customer)}`;
const openCustomer = () => customers().find((each) => addressOf(each) === location.hash) ?? customers()[0];

function getContext() {
  const customer = openCustomer();
  if (!customer) return [];
  const url = new URL(addressOf(customer), location.href).href;
  return [{ label: `Customer: ${customer}`, text: `The open customer is ${customer}.`, url }];
}

function draw() {
  const open = openCustomer();
  const theirs = invoices.filter((invoice) => invoice.customer === open);
  const reminders = theirs.flatMap((invoice) => invoice.reminders.map((each) => reminderItem(invoice, each)));
  if (!find("nav a")) find("nav").append(...customers().map(customerLink));
  for (const link of find("nav").children) link.ariaCurrent = link.textContent === open ? "page" : null;
  find("#customer").textContent = open;
  find("#invoices").replaceChildren(...theirs.map(invoiceItem));
  find("#reminders").replaceChildren(
    ...(reminders.length ? reminders : [element("li", "hint", "None yet.")]),
  );
  panel.setAttribute("thread", `customer:${open}`); // A real host would use the record's id.
  panel.getContext = getContext; // Setting it again brings the panel's chip up to date.
}

/** @param {string} customer */
function customerLink(customer) {
  return Object.assign(element("a", "", customer), { href: addressOf(customer) });
}

/** @param {Invoice} invoice */
function invoiceItem(invoice) {
  const state = invoice.days_late
    ? element("span", "badge", `${invoice.days_late} days overdue`)
    : element("span", "badge good", "Paid");
  return element("li", "", invoice.number, state, element("span", "amount", dollars(invoice.dollars)));
}

/** @param {Invoice} invoice @param {Reminder} reminder */
function reminderItem(invoice, { message, sent_by, sent_at }) {
  const time = new Date(sent_at).toLocaleTimeString([], { timeStyle: "short" });
  return element("li", "", element("p", "hint", `${invoice.number}, by ${sent_by} at ${time}`), message);
}

async function refresh() {
  try {
    invoices = await loadInvoices();
    draw();
    find("#trouble").hidden = true;
  } catch {
    sayNotAnswering();
  }
}

function sayNotAnswering() {
  Object.assign(find("#trouble"), { textContent: "The demo is not answering.", hidden: false });
}

async function sayIfTheModelCannotCallTools() {
  const { viewer } = await graphql("{ viewer { models { callsTools } } }");
  find("#no-tools").hidden = viewer.models.some((/** @type {any} */ model) => model.callsTools);
}

find("#ask").addEventListener("click", () => panel.ask(find("#ask").textContent.trim()));
panel.addEventListener("jazz-reply", refresh); // A tool may have changed the records.
addEventListener("hashchange", () => invoices.length && draw());
addEventListener("focus", refresh);

await refresh();
await sayIfTheModelCannotCallTools().catch(sayNotAnswering);
