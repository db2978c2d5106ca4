import { h } from "../../ui/dom.js";
import { compact, utcDay } from "../../ui/format.js";

/** @typedef {{date: string, values: number[], label: string}} Bar A day with nothing has no label. */

const KINDS = ["lower", "upper"];
const TICKS = 5;

/** The next round number up, for an axis whose half is round too. @param {number} value */
function roundUp(value) {
  const magnitude = 10 ** Math.floor(Math.log10(Math.max(value, 10)));
  return magnitude * ([1, 2, 4, 6, 8].find((step) => step * magnitude >= value) ?? 10);
}

/** A stacked bar for every day.
 * @param {string} title @param {string[]} series One or two names, from the bottom up. @param {Bar[]} bars @param {string} empty */
export function barChart(title, series, bars, empty) {
  const top = roundUp(Math.max(0, ...bars.map(({ values }) => values.reduce((sum, value) => sum + value))));
  const tickEvery = Math.ceil(bars.length / TICKS);

  /** @param {number} value @param {number} index */
  const segment = (value, index) =>
    value > 0 &&
    h(`span.${KINDS[index]}`, { updated: (element) => (element.style.height = `${(100 * value) / top}%`) });

  /** @param {Bar} bar @param {number} index */
  const column = ({ date, values, label }, index) => {
    const tick = index % tickEvery === 0 ? utcDay(date) : undefined;
    const naming = label && { role: "img", "aria-label": `${utcDay(date)}: ${label}`, tabindex: 0 };
    return h("div.bar", { "data-tick": tick, ...naming }, values.map(segment).reverse());
  };

  return h(
    "div.chart",
    { role: "group", "aria-label": title },
    h(
      "div.axis",
      { "aria-hidden": true },
      [top, top / 2, 0].map((value) => h("span", {}, compact(value))),
    ),
    h("div.bars", {}, bars.map(column), !bars.some(({ label }) => label) && h("p.hint", {}, empty)),
    h("p.legend", {}, series.length > 1 && series.map((name, index) => [h(`i.${KINDS[index]}`), name])),
  );
}
