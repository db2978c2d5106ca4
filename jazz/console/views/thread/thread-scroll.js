// Keeps the reader's place: at the end while an answer grows, unless they scrolled up, and on the
// same message when older ones arrive above it.

import { markHit } from "../../ui/mark.js";

/** @import { Thread } from "../../state/history/thread.js" */

const NEAR_END_PX = 32;

/** @type {WeakMap<Thread, {top: number, first?: HTMLElement | null, firstOffset: number, arrivedAt?: string}>} */
const places = new WeakMap();

/** Not `scrollIntoView`, which would scroll the host's page too. @param {HTMLElement} scroller @param {HTMLElement} mark */
function reveal(scroller, mark) {
  const [view, box] = [scroller.getBoundingClientRect(), mark.getBoundingClientRect()];
  scroller.scrollTop += Math.max(0, box.top - view.top - view.height / 2);
  const wide = mark.closest("pre, table");
  if (wide && (box.right > wide.getBoundingClientRect().right || box.left < view.left))
    wide.scrollLeft += box.left - view.left - view.width / 2;
}

/** @param {Thread} thread @returns {import("../../ui/dom.js").Props} */
export function keepPlace(thread) {
  const place = places.get(thread) ?? { top: 0, firstOffset: 0 };
  places.set(thread, place);

  /** @param {HTMLElement} scroller */
  function noteScroll({ scrollTop, scrollHeight, clientHeight }) {
    const atEnd = scrollHeight - scrollTop - clientHeight < NEAR_END_PX && !thread.hasNewer;
    const following = atEnd || (thread.following && scrollTop >= place.top);
    place.top = scrollTop;
    if (following === thread.following) return;
    thread.following = following;
    thread.app.redraw();
  }

  /** @param {HTMLElement} scroller */
  function updated(scroller) {
    // A scroll's event comes a frame late; without this a redraw in between would undo the scroll.
    if (scroller.scrollTop < place.top) noteScroll(scroller);
    const target = /** @type {HTMLElement | null} */ (
      (place.arrivedAt !== thread.target && scroller.querySelector(".target")) || null
    );
    if (target) {
      scroller.scrollTop = target.offsetTop - scroller.clientHeight / 5;
      for (const old of scroller.querySelectorAll("mark.hit")) old.replaceWith(...old.childNodes);
      const mark = thread.hit && markHit(target, thread.hit);
      if (mark) reveal(scroller, mark);
      place.arrivedAt = thread.target;
      noteScroll(scroller);
    } else if (thread.following) {
      scroller.scrollTop = scroller.scrollHeight;
    } else if (place.first?.isConnected && place.first.offsetTop !== place.firstOffset) {
      scroller.scrollTop += place.first.offsetTop - place.firstOffset;
    }
    place.first = scroller.querySelector("article");
    [place.top, place.firstOffset] = [scroller.scrollTop, place.first?.offsetTop ?? 0];
  }

  /** Someone who opens a finished answer's block means to read it, not to be taken to the end. @param {HTMLElement} scroller */
  function created(scroller) {
    /** @param {Event} event */
    const toggled = ({ target }) => {
      if (!(target instanceof HTMLDetailsElement) || !target.open || target.closest("[aria-busy]")) return;
      thread.following = false;
      noteScroll(scroller);
      thread.app.redraw();
    };
    scroller.addEventListener("toggle", toggled, { capture: true });
  }

  return { created, updated, onscroll: (event) => noteScroll(event.target) };
}
