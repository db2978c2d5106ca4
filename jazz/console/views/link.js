import { h } from "../ui/dom.js";
import { focusComposer } from "./focus.js";

/** @import { App } from "../state/app.js" */

/**
 * A real link, so that it can be copied or opened in a tab; a plain click stays in the element.
 * @param {App} app @param {import("../state/route.js").Route} route
 * @param {import("../ui/dom.js").Props} props @param {import("../ui/dom.js").Child[]} children
 */
export function link(app, route, props, ...children) {
  /** @param {MouseEvent} event */
  const onclick = (event) => {
    if (event.metaKey || event.ctrlKey || event.shiftKey) return;
    event.preventDefault();
    app.navigate(route);
    if (route.page === "new" || route.page === "conversation") focusComposer(app);
  };
  const { page, id } = app.route;
  const current = page === route.page && id === route.id ? "page" : undefined;
  return h("a", { href: app.host.href(route), onclick, "aria-current": current, ...props }, children);
}

/** A link to a document's own page, where it has one. As in an answer, a path stays in the host's tab.
 * @param {string | null} url @param {import("../ui/dom.js").Child} label @param {import("../ui/dom.js").Props} [props] */
export function pageLink(url, label, props = { class: "page-link" }) {
  if (!url) return h("bdi", {}, label);
  const elsewhere = !url.startsWith("/") && { target: "_blank", rel: "noopener noreferrer" };
  return h("a", { href: url, dir: "auto", ...elsewhere, ...props }, label);
}
