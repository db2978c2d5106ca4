import { iconButton } from "./controls.js";
import { focused, h, render } from "./dom.js";
import { icon } from "./icons.js";

/** @typedef {{icon: import("./icons.js").IconName, label: string, run: () => unknown, danger?: boolean}} MenuItem */
/** @typedef {() => (MenuItem | false)[]} MenuItems */

const GAP = 6;

/** @param {string} label @param {MenuItems} items @param {MenuItem["icon"]} [name] */
export function menuButton(label, items, name = "more") {
  /** @type {import("./controls.js").OnClick} */
  const onclick = (event) => {
    const anchor = /** @type {HTMLButtonElement} */ (event.currentTarget);
    if (anchor.popoverTargetElement?.matches(":popover-open")) return; // The browser closes it.
    event.preventDefault();
    open(anchor, label, items);
  };
  return iconButton(name, label, onclick, { "aria-haspopup": "menu" });
}

/** @param {HTMLButtonElement} anchor @param {string} label @param {MenuItems} items */
function open(anchor, label, items) {
  const menu = Object.assign(document.createElement("div"), {
    className: "menu",
    popover: "auto",
    role: "menu",
    ariaLabel: label,
  });
  const close = () => {
    menu.hidePopover();
    anchor.focus();
  };
  /** @param {MenuItem} item */
  const entry = (item) => {
    const onclick = () => {
      close();
      item.run();
    };
    const props = { role: "menuitem", tabindex: -1, class: item.danger && "danger", onclick };
    return h("button", props, icon(item.icon), item.label);
  };
  render(
    menu,
    items().map((item) => item && entry(item)),
  );
  const entries = [...menu.querySelectorAll("button")];

  menu.addEventListener("keydown", (event) => {
    const at = entries.findIndex((entry) => entry === focused(menu));
    const next = { ArrowDown: (at + 1) % entries.length, ArrowUp: at - 1, Home: 0, End: -1 }[event.key];
    if (next !== undefined) entries.at(next)?.focus();
    else if (event.key === "Escape" || event.key === "Tab") close();
    else return;
    event.preventDefault();
    event.stopPropagation();
  });
  menu.addEventListener("toggle", () => {
    const showing = menu.matches(":popover-open");
    anchor.ariaExpanded = String(showing);
    if (!showing) menu.remove();
  });

  anchor.closest(".jazz")?.append(menu);
  anchor.popoverTargetElement = menu;
  menu.showPopover();
  place(menu, anchor.getBoundingClientRect());
  entries[0].focus();
}

/** @param {HTMLElement} menu @param {DOMRect} anchor */
function place(menu, anchor) {
  const fitsBelow = anchor.bottom + menu.offsetHeight + 2 * GAP < innerHeight;
  menu.style.top = `${Math.max(GAP, fitsBelow ? anchor.bottom + GAP : anchor.top - menu.offsetHeight - GAP)}px`;
  menu.style.left = `${Math.max(GAP, anchor.right - menu.offsetWidth)}px`;
}
