const DAY_MS = 86_400_000;

export const number = new Intl.NumberFormat().format;
export const compact = new Intl.NumberFormat(undefined, { notation: "compact" }).format;
const money = new Intl.NumberFormat(undefined, { style: "currency", currency: "USD" }).format;
export const dollars = (/** @type {number} */ cost) =>
  cost > 0 && cost < 0.005 ? `<${money(0.01)}` : money(cost);

/** @param {Intl.DateTimeFormatOptions} options @returns {(time: string) => string} */
function dates(options) {
  const { format } = new Intl.DateTimeFormat(undefined, options);
  return (time) => format(new Date(time));
}

export const dateTime = dates({ dateStyle: "medium", timeStyle: "short" });
export const utcDay = dates({ month: "short", day: "numeric", timeZone: "UTC" });
export const utcMonth = dates({ month: "long", year: "numeric", timeZone: "UTC" });
const clock = dates({ timeStyle: "short" });
const date = dates({ dateStyle: "medium" });

/** @param {number} amount @param {string} noun */
export function count(amount, noun) {
  return `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}

/** `send_reminder` or `sendReminder` as "Send reminder". @param {string} name */
export function inWords(name) {
  const words = name
    .replace(/[_.-]+/g, " ")
    .replace(/([a-z])([A-Z])(?=[a-z])/g, (_, a, b) => `${a} ${b.toLowerCase()}`);
  return words.trim().replace(/^./, (first) => first.toUpperCase()) || name;
}

/** @param {string} time */
function daysAgo(time) {
  return Math.round((new Date().setHours(0, 0, 0, 0) - new Date(time).setHours(0, 0, 0, 0)) / DAY_MS);
}

/** @param {string} time */
export function period(time) {
  const days = daysAgo(time);
  if (days <= 0) return "Today";
  if (days === 1) return "Yesterday";
  if (days <= 7) return "Previous 7 days";
  return days <= 30 ? "Previous 30 days" : "Earlier";
}

/** @param {string} time */
export function when(time) {
  return daysAgo(time) === 0 ? clock(time) : date(time);
}

/** @param {number} bytes */
export function fileSize(bytes) {
  const [amount, unit] =
    bytes < 1e6 ? [Math.ceil(bytes / 1e3), "kB"] : bytes < 1e9 ? [bytes / 1e6, "MB"] : [bytes / 1e9, "GB"];
  return `${number(Math.round(amount * 10) / 10)} ${unit}`;
}
