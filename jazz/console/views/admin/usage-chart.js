import { h } from "../../ui/dom.js";
import { compact, count, number, utcDay } from "../../ui/format.js";

/** @import { UsageRow } from "#schema" */

/** The next round number up, for an axis whose half is round too. @param {number} value */
function roundUp(value) {
  const magnitude = 10 ** Math.floor(Math.log10(Math.max(value, 10)));
  return magnitude * ([1, 2, 4, 6, 8].find((step) => step * magnitude >= value) ?? 10);
}

/** A stacked bar for every day of the month. @param {string} month As `2026-12`. @param {UsageRow[]} rows */
export function usageChart(month, rows) {
  const [year, monthNumber] = month.split("-").map(Number);
  const length = new Date(Date.UTC(year, monthNumber, 0)).getUTCDate();
  const top = roundUp(Math.max(0, ...rows.map((row) => row.inputTokens + row.outputTokens)));

  /** @param {string} kind @param {number} tokens */
  const segment = (kind, tokens) =>
    tokens > 0 &&
    h(`span.${kind}`, { updated: (element) => (element.style.height = `${(100 * tokens) / top}%`) });

  /** @param {number} day */
  const bar = (day) => {
    const date = `${month}-${String(day).padStart(2, "0")}`;
    const row = rows.find(({ key }) => key === date);
    const tick = day % 7 === 1 ? utcDay(date) : undefined;
    if (!row) return h("div.bar", { "data-tick": tick });
    const tokens = `${number(row.inputTokens)} tokens in, ${number(row.outputTokens)} out`;
    const label = `${utcDay(date)}: ${tokens}, ${count(row.requests, "request")}`;
    const props = { "data-tick": tick, role: "img", "aria-label": label, tabindex: 0 };
    return h("div.bar", props, segment("output", row.outputTokens), segment("input", row.inputTokens));
  };

  return h(
    "div.chart",
    { role: "group", "aria-label": "Tokens by day" },
    h(
      "div.axis",
      { "aria-hidden": true },
      [top, top / 2, 0].map((value) => h("span", {}, compact(value))),
    ),
    h(
      "div.bars",
      {},
      Array.from({ length }, (_, index) => bar(index + 1)),
      !rows.length && h("p.hint", {}, "No usage in this month."),
    ),
    h("p.legend", {}, h("i.input"), "Input tokens", h("i.output"), "Output tokens"),
  );
}
