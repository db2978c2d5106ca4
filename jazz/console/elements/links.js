/**
 * Lets the host take over a plain click on any link that the element does not handle itself.
 * @param {HTMLElement} root @param {Element} host
 */
export function offerLinks(root, host) {
  root.addEventListener("click", (event) => {
    const link = event.composedPath().find((node) => node instanceof HTMLAnchorElement);
    const modified = event.metaKey || event.ctrlKey || event.shiftKey || event.altKey;
    if (!link?.href || link.hasAttribute("download") || modified || event.defaultPrevented) return;
    const options = { detail: { url: link.href }, bubbles: true, composed: true, cancelable: true };
    if (host.dispatchEvent(new CustomEvent("jazz-link", options))) return;
    event.preventDefault();
    link.closest("dialog")?.close(); // It would keep the person from the page that the host now shows.
  });
}
