import { focused } from "./dom.js";

/** By link, the address of the row whose focus it took. That row may yet come, in a list that answers later.
 * @type {WeakMap<Element, string>} */
const standsInFor = new WeakMap();

/**
 * Call before a render, and call the result after it. If the row that had the focus was moved or removed,
 * the focus goes to its link in its new place, or to its neighbour's.
 * @param {HTMLElement} frame
 */
export function holdRowFocus(frame) {
  const row = focused(frame)?.closest(".sidebar li, .listing li");
  const area = row?.closest(".scroller");
  const addresses = [row, row?.nextElementSibling, row?.previousElementSibling].map(
    (each) => each?.querySelector("a")?.href,
  );
  return () => {
    if (!area?.isConnected) return;
    const holder = focused(frame);
    const links = [...area.querySelectorAll("a")];
    const wanted = holder ? [standsInFor.get(holder)] : addresses;
    const [heir] = wanted.flatMap((address) => links.filter(({ href }) => href === address));
    heir?.focus({ preventScroll: true });
    if (holder || !heir || !addresses[0] || heir.href === addresses[0]) return;
    standsInFor.set(heir, addresses[0]);
    heir.addEventListener("blur", () => standsInFor.delete(heir), { once: true });
  };
}
