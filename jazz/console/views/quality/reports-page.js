// The reports that people have shared, for a workspace's reviewers or for the platform.

import { button, emptyState, loadFailure, more, skeleton } from "../../ui/controls.js";
import { directed, isolated } from "../../ui/direction.js";
import { h } from "../../ui/dom.js";
import { dateTime } from "../../ui/format.js";
import { icon } from "../../ui/icons.js";
import { picker } from "../admin/cards.js";
import { exchangeView } from "./exchange.js";
import { assistantPicker, insightCards } from "./insights.js";

/** @import { App } from "../../state/app.js" */
/** @import { Insights, Reports } from "../../state/quality.js" */

const SCOPES = {
  workspace: {
    title: "Review",
    permission: "feedback:review",
    none: "People can share an answer when they rate it.",
  },
  platform: {
    title: "Platform",
    permission: "platform:admin",
    none: "They come from the workspaces that share them with you.",
  },
};

/** @param {App} app @param {{reports: Reports, insights: Insights}} shown @returns {import("../shell/shell.js").Page} */
export function reportsPage(app, { reports, insights }) {
  const { title, permission } = SCOPES[reports.scope];
  if (app.overview.loaded && !app.overview.allows(permission))
    return {
      title,
      body: emptyState("lock", "This page is for reviewers", `It needs the ${permission} permission.`),
    };
  /** @param {string} label @param {boolean} inFront */
  const tab = (label, inFront) => {
    const show = () => {
      insights.inFront = inFront;
      (inFront ? insights : reports).refresh();
      app.redraw();
    };
    return button(label, show, { class: "quiet tab", "aria-pressed": insights.inFront === inFront });
  };
  const content = insights.inFront ? insightCards(insights) : reportCards(reports, insights);
  return {
    title,
    actions: [tab("Reports", false), tab("Insights", true)],
    body: h("div.scroller", { key: `${title}:${insights.inFront}` }, h("div.column.admin", {}, content)),
  };
}

/** @param {Reports} reports @param {Insights} insights */
function reportCards(reports, insights) {
  const { items, loaded, error, cursor, choices, scope } = reports;
  if (!loaded) return error ? loadFailure(error, () => reports.refresh()) : skeleton();
  const none = choices.rating || choices.assistant ? "None fits these filters." : SCOPES[scope].none;
  /** @param {Reports["items"][number]} report */
  const card = (report) =>
    h(
      "article.card",
      { key: report.id, "aria-label": "Report" },
      h(
        "div.card-head",
        {},
        report.rating === "UP"
          ? h("span.badge.good", {}, icon("thumbUp"), "Good")
          : h("span.badge.waiting", {}, icon("thumbDown"), "Bad"),
        h(
          "span.hint",
          {},
          scope === "platform" && `${isolated(report.workspaceId)} · `,
          dateTime(report.createdAt),
        ),
      ),
      report.comment && directed("p.comment", report.comment),
      exchangeView(report),
    );
  const ratings = Object.entries({ "": "All", DOWN: "Bad", UP: "Good" });
  return [
    h(
      "div.filters",
      {},
      picker(reports, "rating", "Rating", ratings),
      assistantPicker(reports, [
        ...items.map(({ assistantKey }) => assistantKey),
        ...(insights.counts?.assistants.map(({ key }) => key) ?? []),
      ]),
    ),
    error && h("p.error", { role: "alert" }, error),
    items.length ? items.map(card) : emptyState("flag", "No reports", none),
    cursor && more("Older reports", cursor, () => reports.loadMore()),
  ];
}
