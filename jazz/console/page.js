// The page at `/`: the smallest host there is. It asks for a token when the server wants one.

import "./jazz.js";
import { recall, remember } from "./state/saved.js";

/** @import { JazzChat } from "./jazz.js" */

const form = /** @type {HTMLFormElement} */ (document.querySelector(".sign-in"));
const rejection = /** @type {HTMLElement} */ (form.querySelector(".error"));
const input = /** @type {HTMLInputElement} */ (form.elements.namedItem("token"));
/** @type {JazzChat | undefined} */
let chat;

/** @param {string | null} token */
function openChat(token) {
  remember("token", token);
  chat = /** @type {JazzChat} */ (document.createElement("jazz-chat"));
  chat.getToken = () => token;
  chat.menuItems = token ? [{ icon: "lock", label: "Sign out", run: () => askForToken(false) }] : [];
  chat.addEventListener("jazz-unauthenticated", () => askForToken(token !== null));
  form.hidden = true;
  form.after(chat);
}

/** @param {boolean} rejected */
function askForToken(rejected) {
  remember("token", null);
  chat?.remove();
  document.title = "Jazz";
  [form.hidden, rejection.hidden, input.value] = [false, !rejected, ""];
  input.focus();
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  // People paste it from a terminal, a header or a JSON string.
  const token = input.value
    .replace(/["'“”]/g, "")
    .replace(/^\s*(authorization:)?\s*bearer\s/i, "")
    .replace(/\s/g, "");
  if (/^[\w.-]+$/.test(token)) openChat(token);
  else askForToken(true);
});

document.addEventListener("jazz-title", (event) => {
  const { title } = /** @type {CustomEvent} */ (event).detail;
  if (form.hidden) document.title = title === "Jazz" ? title : `${title} · Jazz`;
});

openChat(recall("token"));
