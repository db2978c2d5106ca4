/**
 * Makes a selected formula copy as its LaTeX. Its characters alone would turn √16 into 16.
 * @param {HTMLElement} root
 */
export function copyMathsAsSource(root) {
  root.addEventListener("copy", (event) => {
    const shadow = /** @type {ShadowRoot & {getSelection?: () => Selection | null}} */ (root.getRootNode());
    const selection = shadow.getSelection?.() ?? getSelection(); // Only Chromium's shadow roots have their own.
    if (!selection?.rangeCount || selection.isCollapsed || !event.clipboardData) return;
    const range = selection.getRangeAt(0).cloneRange();
    const formulas = [...root.querySelectorAll("math[alttext]")].filter((math) => range.intersectsNode(math));
    if (!formulas.length) return;
    for (const math of formulas) {
      if (math.contains(range.startContainer)) range.setStartBefore(math);
      if (math.contains(range.endContainer)) range.setEndAfter(math);
    }
    const copy = document.createElement("div");
    copy.append(range.cloneContents());
    for (const math of copy.querySelectorAll("math[alttext]"))
      math.replaceWith(`$${math.getAttribute("alttext")}$`);
    root.append(copy); // `innerText` gives line breaks only for what is in the page.
    event.clipboardData.setData("text/plain", copy.innerText);
    copy.remove();
    event.preventDefault();
  });
}
