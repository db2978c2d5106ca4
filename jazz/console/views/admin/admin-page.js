import { emptyState, iconButton, loadFailure, skeleton } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { count, dollars, number, utcMonth } from "../../ui/format.js";
import { insightCards } from "../quality/insights.js";
import { activityCard } from "./admin-activity.js";
import { settingRows, switches } from "./admin-settings.js";
import { barChart } from "./bar-chart.js";
import { card, figures, pagedCard, table } from "./cards.js";

/** @import { UsageRow, Workspace } from "#schema" */
/** @import { Admin } from "../../state/admin.js" */
/** @import { App } from "../../state/app.js" */
/** @import { PagedList } from "../../state/paged-list.js" */
/** @import { Insights } from "../../state/quality.js" */

/** @param {App} app @param {{admin: Admin, insights: Insights}} shown @returns {import("../shell/shell.js").Page} */
export function adminPage(app, { admin, insights }) {
  return {
    title: "Admin",
    body: h("div.scroller", { key: "admin" }, h("div.column.admin", {}, content(app, admin, insights))),
  };
}

/** @param {App} app @param {Admin} admin @param {Insights} insights */
function content(app, admin, insights) {
  const { workspace } = admin;
  if (app.overview.loaded && !app.overview.allows("workspace:admin")) {
    return emptyState("lock", "This page is for administrators", "It needs the workspace:admin permission.");
  }
  if (!workspace) return admin.error ? loadFailure(admin.error, () => admin.refresh()) : skeleton();
  const ratings = (workspace.feedbackTotals ?? []).map(({ model, up, down }) => [
    model ?? "Unknown",
    number(up),
    number(down),
  ]);
  return [
    usage(admin, workspace),
    card("Settings", [switches(app, workspace), settingRows(app, workspace)]),
    h(
      "div.pair",
      {},
      breakdown("By person", "Person", admin.report.people),
      breakdown("By model", "Model", admin.report.models),
    ),
    insightCards(insights),
    card("Feedback", table(["Model", "Good", "Bad"], ratings, "Nobody has rated an answer yet.")),
    activityCard(app, admin.activity),
  ];
}

/** @param {UsageRow} row */
const tokens = (row) => row.inputTokens + row.outputTokens;

/** @param {Admin} admin @param {Workspace} workspace */
function usage(admin, workspace) {
  const days = workspace.days?.nodes ?? [];
  /** @param {(row: UsageRow) => number} value */
  const total = (value) => days.reduce((sum, row) => sum + value(row), 0);
  const remainingTokens = workspace.usage?.remainingTokens ?? null;
  const current = admin.monthsBack === 0;
  const months = h(
    "div.months",
    {},
    iconButton("left", "Previous month", () => admin.stepBack(1)),
    h("span", { role: "status" }, utcMonth(admin.report.month)),
    iconButton("right", "Next month", () => admin.stepBack(-1), { "aria-disabled": current }),
  );
  const totals = figures({
    Tokens: number(total(tokens)),
    Requests: number(total((row) => row.requests)),
    Cost: days.some((row) => row.costUsd) ? dollars(total((row) => Number(row.costUsd))) : "—",
    "Tokens left": current && (remainingTokens === null ? "No limit" : number(remainingTokens)),
  });
  return card("Usage", [totals, usageChart(admin.report.month, days)], months);
}

/** @param {string} month As `2026-12`. @param {UsageRow[]} rows */
function usageChart(month, rows) {
  const [year, monthNumber] = month.split("-").map(Number);
  const length = new Date(Date.UTC(year, monthNumber, 0)).getUTCDate();
  const bars = Array.from({ length }, (_, index) => {
    const date = `${month}-${String(index + 1).padStart(2, "0")}`;
    const row = rows.find(({ key }) => key === date);
    if (!row) return { date, values: [0], label: "" };
    const label = `${number(row.inputTokens)} tokens in, ${number(row.outputTokens)} out, ${count(row.requests, "request")}`;
    return { date, values: [row.inputTokens, row.outputTokens], label };
  });
  return barChart("Tokens by day", ["Input tokens", "Output tokens"], bars, "No usage in this month.");
}

/** @param {string} title @param {string} heading @param {PagedList<UsageRow>} list */
function breakdown(title, heading, list) {
  const rows = list.items.map((row) => [
    row.key ?? "Erased people, and collections",
    number(row.requests),
    number(tokens(row)),
  ]);
  return pagedCard(title, list, table([heading, "Requests", "Tokens"], rows, "No usage in this month."));
}
