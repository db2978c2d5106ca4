// What survives a reload. A browser may refuse storage (a setting, a full quota); the console works on without it.

/** @typedef {"sessionStorage" | "localStorage"} Area */

/** @param {string} key @param {Area} [area] @returns {any} */
export function recall(key, area = "sessionStorage") {
  try {
    return JSON.parse(window[area].getItem(`jazz:${key}`) ?? "null");
  } catch {
    return null;
  }
}

/** @param {string} key @param {unknown} value Null forgets it. @param {Area} [area] */
export function remember(key, value, area = "sessionStorage") {
  try {
    if (value === null) window[area].removeItem(`jazz:${key}`);
    else window[area].setItem(`jazz:${key}`, JSON.stringify(value));
  } catch {
    // See above.
  }
}
