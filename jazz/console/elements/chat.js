import { NEW, toHash } from "../state/route.js";
import { focus } from "../views/focus.js";
import { fromHash } from "../views/pages.js";
import { JazzElement } from "./base.js";

/** @import { Route } from "../state/route.js" */

/** The full page. The address's fragment names what is open, unless `routing="none"`. */
export class JazzChat extends JazzElement {
  get #ownsAddress() {
    return this.getAttribute("routing") !== "none";
  }

  /** @override */
  connectedCallback() {
    if (this.#ownsAddress && this.route === NEW) this.route = fromHash(location.hash);
    super.connectedCallback();
    this.listen("hashchange", () => {
      if (!this.#ownsAddress) return;
      const route = fromHash(location.hash);
      this.app?.show(route);
      super.navigated(route, "replace");
    });
    this.listen("keydown", (event) => {
      if (event.key !== "k" || !(event.metaKey || event.ctrlKey) || event.defaultPrevented || !this.app)
        return;
      event.preventDefault();
      this.app.drawerOpen = this.narrow;
      /** @type {HTMLInputElement | null} */ (this.root.querySelector(".sidebar .search input"))?.select();
      focus(this.app, ".sidebar .search input");
    });
  }

  /** @protected @override @param {Route} route @param {"push" | "replace"} kind */
  navigated(route, kind) {
    const hash = toHash(route);
    if (this.#ownsAddress && hash !== location.hash)
      history[`${kind}State`](null, "", new URL(hash, location.href));
    super.navigated(route, kind);
  }
}
