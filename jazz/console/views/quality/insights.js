// How answers are doing: by day, by assistant and by document.

import { LARGEST_PAGE } from "../../state/paged-list.js";
import { button, loadFailure, skeleton } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { count, number } from "../../ui/format.js";
import { barChart } from "../admin/bar-chart.js";
import { card, figures, picker, table } from "../admin/cards.js";
import { pageLink } from "../link.js";

/** @import { InsightCounts, ReplyCounts } from "#schema" */
/** @import { Insights, Reports } from "../../state/quality.js" */
/** @typedef {(row: ReplyCounts) => number} Measure */

const PERIODS = Object.entries({ 7: "Last 7 days", 30: "Last 30 days", 90: "Last 90 days" });
const ORDERS = Object.entries({ SENT: "Most sent", CITED: "Most cited", RATED_DOWN: "Most rated bad" });
const percent = new Intl.NumberFormat(undefined, { style: "percent" }).format;

/** Each has its series from the bottom up. @type {Record<string, Record<string, Measure>>} */
const CHARTS = {
  Answers: { Answers: (row) => row.replies },
  Ratings: { Good: (row) => row.up, Bad: (row) => row.down },
  Searches: {
    "Found passages": (row) => row.searches - row.searchesWithoutPassage,
    "Found none": (row) => row.searchesWithoutPassage,
  },
  "Failed tool calls": { Failed: (row) => row.failedToolCalls },
};

/** @param {ReplyCounts[]} rows @returns {Record<string, string>} */
function totals(rows) {
  /** @param {Exclude<keyof ReplyCounts, "key">} name */
  const sum = (name) => rows.reduce((total, row) => total + row[name], 0);
  return {
    Answers: number(sum("replies")),
    Good: number(sum("up")),
    Bad: number(sum("down")),
    "No passage": sum("searches") ? percent(sum("searchesWithoutPassage") / sum("searches")) : "—",
    "Failed calls": number(sum("failedToolCalls")),
  };
}

/** @param {Insights | Reports} loader @param {(string | null)[]} seen The keys of those that have answered. */
export function assistantPicker(loader, seen) {
  const keys = [...new Set([...seen, loader.choices.assistant])].flatMap((key) => key || []).sort();
  return (
    keys.length > 0 &&
    picker(loader, "assistant", "Assistant", [["", "All"], ...keys.map((key) => [key, key])])
  );
}

/** @param {Insights} insights */
export function insightCards(insights) {
  const { counts, error } = insights;
  if (!counts) return error ? loadFailure(error, () => insights.refresh()) : skeleton();
  const { days, assistants } = counts;
  const charts = Object.entries(CHARTS).map(([title, series]) => {
    const bars = days.map((row) => {
      const values = Object.values(series).map((measure) => measure(row));
      const words = Object.keys(series).map(
        (name, index) => `${number(values[index])} ${name.toLowerCase()}`,
      );
      return { date: row.key ?? "", values, label: values.some(Boolean) ? words.join(", ") : "" };
    });
    return h(
      "div",
      {},
      h("h3", {}, title),
      barChart(`${title} by day`, Object.keys(series), bars, "None in this period."),
    );
  });
  const byAssistant = assistants.map((row) => [row.key ?? "No assistant", ...Object.values(totals([row]))]);
  return [
    card("Insights", [
      h(
        "div.filters",
        {},
        picker(insights, "days", "Period", PERIODS),
        assistantPicker(
          insights,
          assistants.map(({ key }) => key),
        ),
      ),
      error && h("p.error", { role: "alert" }, error),
      figures(totals(days)),
      h("div.pair.charts", {}, charts),
    ]),
    assistants.some(({ key }) => key) &&
      card("By assistant", table(["Assistant", ...Object.keys(totals([]))], byAssistant, "")),
    documentsCard(insights, counts),
  ];
}

/** @param {Insights} insights @param {InsightCounts} counts */
function documentsCard(insights, { documents }) {
  const rows = documents.map(({ path, title, url, sent, cited, ratedDown }) => [
    [pageLink(url, title), h("p.hint", {}, path)],
    ...[sent, cited, ratedDown].map((amount) => number(amount)),
  ]);
  const showMore = () => {
    insights.documentsShown = LARGEST_PAGE;
    insights.refresh();
  };
  const mayBeMore = rows.length === insights.documentsShown && rows.length < LARGEST_PAGE;
  return card("By document", [
    rows.length > 1 && h("div.filters", {}, picker(insights, "orderBy", "Order", ORDERS)),
    table(["Document", "Sent", "Cited", "Rated bad"], rows, "No answer drew on a document in this period."),
    mayBeMore && button(`Show up to ${count(LARGEST_PAGE, "document")}`, showMore, { class: "quiet more" }),
  ]);
}
