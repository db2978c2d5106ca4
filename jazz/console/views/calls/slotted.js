// The host's own nodes. They stay in the host's tree, where its style sheets reach them, and show through a slot.

let made = 0;

/** Shows `content` in `place`, which is in a shadow root. @param {Element} place @param {Node | string} content */
export function slotInto(place, content) {
  const name = `jazz-result-${++made}`;
  const holder = Object.assign(document.createElement("div"), { slot: name });
  holder.append(content);
  /** @type {ShadowRoot} */ (place.getRootNode()).host.append(holder);
  place.replaceChildren(Object.assign(document.createElement("slot"), { name }));
}

/** Removes those whose place has gone. @param {Element} host */
export function dropUnslotted(host) {
  for (const holder of host.querySelectorAll(":scope > [slot^=jazz-result-]"))
    if (!holder.assignedSlot) holder.remove();
}
