import { button, emptyState, iconButton, loadFailure, skeleton } from "../../ui/controls.js";
import { h } from "../../ui/dom.js";
import { dateTime, dollars, number, utcMonth } from "../../ui/format.js";
import { describeActor, describeEvent } from "./admin-activity.js";
import { settingRows, switches } from "./admin-settings.js";
import { usageChart } from "./usage-chart.js";

/** @import { UsageRow, Workspace } from "#schema" */
/** @import { Admin } from "../../state/admin.js" */
/** @import { App } from "../../state/app.js" */
/** @import { PagedList } from "../../state/paged-list.js" */
/** @import { Child } from "../../ui/dom.js" */

/** @param {App} app @param {{admin: Admin}} shown @returns {import("../shell/shell.js").Page} */
export function adminPage(app, { admin }) {
  return {
    title: "Admin",
    body: h("div.scroller", { key: "admin" }, h("div.column.admin", {}, content(app, admin))),
  };
}

/** @param {App} app @param {Admin} admin */
function content(app, admin) {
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
    card("Feedback", table(["Model", "Good", "Bad"], ratings, "Nobody has rated an answer yet.")),
    activity(app, admin),
  ];
}

/** @param {string} title @param {Child} body @param {Child} [action] */
function card(title, body, action) {
  return h("section.card", { "aria-label": title }, h("div.card-head", {}, h("h2", {}, title), action), body);
}

/** @param {UsageRow} row */
const tokens = (row) => row.inputTokens + row.outputTokens;

/** @param {Admin} admin @param {Workspace} workspace */
function usage(admin, workspace) {
  const days = workspace.days?.nodes ?? [];
  /** @param {(row: UsageRow) => number} value */
  const total = (value) => days.reduce((sum, row) => sum + value(row), 0);
  /** @param {string} label @param {string} value */
  const figure = (label, value) => h("div", {}, h("dt", {}, label), h("dd", {}, value));
  const remainingTokens = workspace.usage?.remainingTokens ?? null;
  const current = admin.monthsBack === 0;
  const months = h(
    "div.months",
    {},
    iconButton("left", "Previous month", () => admin.stepBack(1)),
    h("span", { role: "status" }, utcMonth(admin.report.month)),
    iconButton("right", "Next month", () => admin.stepBack(-1), { "aria-disabled": current }),
  );
  const figures = h(
    "dl.figures",
    {},
    figure("Tokens", number(total(tokens))),
    figure("Requests", number(total((row) => row.requests))),
    figure("Cost", days.some((row) => row.costUsd) ? dollars(total((row) => Number(row.costUsd))) : "—"),
    current && figure("Tokens left", remainingTokens === null ? "No limit" : number(remainingTokens)),
  );
  return card("Usage", [figures, usageChart(admin.report.month, days)], months);
}

/** @param {string} title @param {string} heading @param {PagedList<UsageRow>} list */
function breakdown(title, heading, list) {
  const rows = list.items.map((row) => [row.key ?? "Erased people, and collections", number(row.requests), number(tokens(row))]);
  return pagedCard(title, list, table([heading, "Requests", "Tokens"], rows, "No usage in this month."));
}

/** @param {App} app @param {Admin} admin */
function activity(app, admin) {
  const rows = admin.activity.items.map((event) => [
    describeEvent(event, app.overview.projects),
    describeActor(event),
    dateTime(event.createdAt),
  ]);
  const empty = "Nothing has been changed, shared or deleted yet.";
  return pagedCard(
    "Recent activity",
    admin.activity,
    h("div.activity", {}, table(["Action", "By", "When"], rows, empty)),
  );
}

/** @param {string} title @param {PagedList<any>} list @param {Child} rows */
function pagedCard(title, list, rows) {
  return card(title, [
    list.loaded && rows,
    list.error && h("p.error", { role: "alert" }, list.error),
    list.cursor && button("Show more", () => list.loadMore(), { class: "quiet more" }),
  ]);
}

/** @param {string[]} headings @param {string[][]} rows @param {string} empty */
function table(headings, rows, empty) {
  if (!rows.length) return h("p.hint", {}, empty);
  return h(
    "table.report",
    {},
    h(
      "thead",
      {},
      h(
        "tr",
        {},
        headings.map((text) => h("th", { scope: "col" }, text)),
      ),
    ),
    h(
      "tbody",
      {},
      rows.map((cells) =>
        h(
          "tr",
          {},
          cells.map((text) => h("td", {}, text)),
        ),
      ),
    ),
  );
}
