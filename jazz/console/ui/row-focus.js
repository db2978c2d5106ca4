import { focused } from "./dom.js";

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
    if (!area?.isConnected || focused(frame)) return;
    const links = [...area.querySelectorAll("a")];
    const [heir] = addresses.flatMap((address) => links.filter(({ href }) => href === address));
    heir?.focus({ preventScroll: true });
  };
}
